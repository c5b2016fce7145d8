//! Class files, as chapter 4 of the Java Virtual Machine Specification lays them out.
//!
//! What the recorder does not change is kept as bytes.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

pub const PRIVATE: u16 = 0x0002;
pub const STATIC: u16 = 0x0008;
pub const FINAL: u16 = 0x0010;
pub const INTERFACE: u16 = 0x0200;
pub const SYNTHETIC: u16 = 0x1000;

const UTF8: u8 = 1;
const INTEGER: u8 = 3;
const CLASS: u8 = 7;
const FIELD: u8 = 9;
const METHOD: u8 = 10;
const NAME_AND_TYPE: u8 = 12;

/// Takes big-endian numbers from the start of some bytes.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    pub fn u8(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn u16(&mut self) -> Option<u16> {
        Some(u16::from_be_bytes(self.bytes(2)?.try_into().ok()?))
    }

    pub fn i32(&mut self) -> Option<i32> {
        Some(i32::from_be_bytes(self.bytes(4)?.try_into().ok()?))
    }

    /// A count, and that many items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.u16()?).map(|_| item(self)).collect()
    }

    /// A count, and that many rows of numbers.
    pub fn table<const N: usize>(&mut self) -> Option<Vec<[u16; N]>> {
        self.list(|reader| {
            (0..N).map(|_| reader.u16()).collect::<Option<Vec<_>>>()?.try_into().ok()
        })
    }

    pub fn attributes(&mut self) -> Option<Vec<Attribute<'a>>> {
        self.list(|reader| {
            let (name, length) = (reader.u16()?, reader.i32()?);
            Some(Attribute { name, data: reader.bytes(usize::try_from(length).ok()?)?.into() })
        })
    }
}

pub fn put(out: &mut Vec<u8>, numbers: impl IntoIterator<Item = u16>) {
    out.extend(numbers.into_iter().flat_map(u16::to_be_bytes));
}

pub fn put_table<const N: usize>(out: &mut Vec<u8>, rows: &[[u16; N]]) {
    put(out, [rows.len() as u16].into_iter().chain(rows.iter().flatten().copied()));
}

pub fn put_attributes(out: &mut Vec<u8>, attributes: &[Attribute<'_>]) {
    put(out, [attributes.len() as u16]);
    for Attribute { name, data } in attributes {
        put(out, [*name]);
        out.extend((data.len() as u32).to_be_bytes());
        out.extend(&**data);
    }
}

#[derive(Clone)]
pub struct Attribute<'a> {
    pub name: u16,
    pub data: Cow<'a, [u8]>,
}

/// The constants, each as its tag and its body. The slot after a long or a double is empty.
pub struct Pool<'a> {
    constants: Vec<Cow<'a, [u8]>>,
    added: FxHashMap<Vec<u8>, u16>,
}

impl<'a> Pool<'a> {
    fn parse(reader: &mut Reader<'a>) -> Option<Pool<'a>> {
        let count = usize::from(reader.u16()?);
        let mut constants = vec![Cow::default()];
        while constants.len() < count {
            let mut ahead = *reader;
            let size = match ahead.u8()? {
                UTF8 => 2 + usize::from(ahead.u16()?),
                7 | 8 | 16 | 19 | 20 => 2,
                15 => 3,
                3 | 4 | 9..=12 | 17 | 18 => 4,
                5 | 6 => 8,
                _ => return None,
            };
            let constant = reader.bytes(1 + size)?;
            constants.push(constant.into());
            constants.extend(matches!(constant[0], 5 | 6).then(Cow::default));
        }
        Some(Pool { constants, added: FxHashMap::default() })
    }

    /// The constant that the one at `index` refers to first (0) or second (1).
    pub fn part(&self, index: u16, which: usize) -> Option<u16> {
        Reader(self.constants.get(usize::from(index))?.get(1 + 2 * which..)?).u16()
    }

    pub fn text(&self, index: u16) -> Cow<'_, str> {
        let constant = self.constants.get(usize::from(index));
        String::from_utf8_lossy(constant.and_then(|constant| constant.get(3..)).unwrap_or_default())
    }

    /// The name of the field or method that the constant at `index` refers to.
    pub fn member_name(&self, index: u16) -> Option<Cow<'_, str>> {
        Some(self.text(self.part(self.part(index, 1)?, 0)?))
    }

    pub fn mentions(&self, package: &str) -> bool {
        let texts = self.constants.iter().filter(|constant| constant.first() == Some(&UTF8));
        texts
            .map(|text| text[3..].strip_prefix(b"L").unwrap_or(&text[3..]))
            .any(|text| text.starts_with(package.as_bytes()))
    }

    pub fn find<'b>(&self, attributes: &'b [Attribute<'_>], name: &str) -> Option<Reader<'b>> {
        attributes
            .iter()
            .find(|attribute| self.text(attribute.name) == name)
            .map(|found| Reader(&found.data))
    }

    /// A pool that overflows gives nonsense here, and is refused when the class is written.
    fn add(&mut self, constant: Vec<u8>) -> u16 {
        *self.added.entry(constant).or_insert_with_key(|constant| {
            self.constants.push(constant.clone().into());
            (self.constants.len() - 1) as u16
        })
    }

    fn add_parts<const N: usize>(&mut self, tag: u8, parts: [u16; N]) -> u16 {
        let mut constant = vec![tag];
        put(&mut constant, parts);
        self.add(constant)
    }

    pub fn add_text(&mut self, ascii: &str) -> u16 {
        self.add([&[UTF8][..], &(ascii.len() as u16).to_be_bytes(), ascii.as_bytes()].concat())
    }

    pub fn add_integer(&mut self, number: i32) -> u16 {
        self.add([&[INTEGER][..], &number.to_be_bytes()].concat())
    }

    pub fn add_class(&mut self, name: &str) -> u16 {
        let name = self.add_text(name);
        self.add_parts(CLASS, [name])
    }

    pub fn add_field(&mut self, class: u16, field: &Member<'_>) -> u16 {
        let signature = self.add_parts(NAME_AND_TYPE, [field.name, field.descriptor]);
        self.add_parts(FIELD, [class, signature])
    }

    pub fn add_method(&mut self, class: &str, name: &str, descriptor: &str) -> u16 {
        let parts = [self.add_text(name), self.add_text(descriptor)];
        let parts = [self.add_class(class), self.add_parts(NAME_AND_TYPE, parts)];
        self.add_parts(METHOD, parts)
    }
}

/// A field or a method.
#[derive(Clone)]
pub struct Member<'a> {
    pub access: u16,
    pub name: u16,
    pub descriptor: u16,
    pub attributes: Vec<Attribute<'a>>,
}

pub struct Class<'a> {
    pub version: u16,
    pub pool: Pool<'a>,
    pub access: u16,
    pub this: u16,
    pub fields: Vec<Member<'a>>,
    pub methods: Vec<Member<'a>>,
    pub attributes: Vec<Attribute<'a>>,
    start: &'a [u8],
    superclass: u16,
    interfaces: Vec<[u16; 1]>,
}

impl<'a> Class<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Class<'a>> {
        let member = |reader: &mut Reader<'a>| {
            let (access, name, descriptor) = (reader.u16()?, reader.u16()?, reader.u16()?);
            Some(Member { access, name, descriptor, attributes: reader.attributes()? })
        };
        let mut reader = Reader(bytes);
        let start = reader.bytes(8)?;
        Some(Class {
            start,
            version: Reader(&start[6..]).u16()?,
            pool: Pool::parse(&mut reader)?,
            access: reader.u16()?,
            this: reader.u16()?,
            superclass: reader.u16()?,
            interfaces: reader.table()?,
            fields: reader.list(member)?,
            methods: reader.list(member)?,
            attributes: reader.attributes()?,
        })
    }

    /// The name, with dots.
    pub fn name(&self) -> Option<String> {
        Some(self.pool.text(self.pool.part(self.this, 0)?).replace('/', "."))
    }

    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let mut out = self.start.to_vec();
        put(&mut out, [u16::try_from(self.pool.constants.len()).ok()?]);
        self.pool.constants.iter().for_each(|constant| out.extend(&**constant));
        put(&mut out, [self.access, self.this, self.superclass]);
        put_table(&mut out, &self.interfaces);
        for members in [&self.fields, &self.methods] {
            put(&mut out, [members.len() as u16]);
            for member in members {
                put(&mut out, [member.access, member.name, member.descriptor]);
                put_attributes(&mut out, &member.attributes);
            }
        }
        put_attributes(&mut out, &self.attributes);
        Some(out)
    }
}

/// The descriptors of a method's parameters, and that of its result.
pub fn signature(descriptor: &str) -> Option<(Vec<&str>, &str)> {
    let (mut rest, mut parameters) = (descriptor.strip_prefix('(')?, Vec::new());
    while !rest.starts_with(')') {
        let base = rest.find(|c| c != '[')?;
        let last = if rest[base..].starts_with('L') { rest.find(';')? } else { base };
        let (first, after) = rest.split_at_checked(last + 1)?;
        parameters.push(first);
        rest = after;
    }
    Some((parameters, &rest[1..]))
}

/// The type that `descriptor` stands for, as Java spells it.
pub fn type_name(descriptor: &str) -> String {
    let base = descriptor.trim_start_matches('[');
    let name = match base {
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "Z" => "boolean",
        _ => base.strip_prefix('L').unwrap_or(base).trim_end_matches(';'),
    };
    name.replace('/', ".") + &"[]".repeat(descriptor.len() - base.len())
}
