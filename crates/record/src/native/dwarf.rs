//! The tree of debugging information (DWARF 4 and 5), with references resolved. An attribute that
//! cannot be read counts as absent.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use gimli::{AttributeValue, DwAt, DwTag, EndianSlice, LittleEndian, Operation, UnitOffset};
use rustc_hash::FxHashMap;

use super::Failure;
use super::split::Split;

pub type Reader<'a> = EndianSlice<'a, LittleEndian>;
pub type Operations<'a> = Vec<Operation<Reader<'a>>>;

/// The unit and the offset of an entry.
pub type DieId = (usize, UnitOffset);

/// Scopes and chains of references are cut off here, in case they form a loop.
pub const MAX_NESTING: usize = 64;

pub struct Unit<'a> {
    dwarf: Rc<gimli::Dwarf<Reader<'a>>>,
    inner: gimli::Unit<Reader<'a>>,
    /// Where it, or its skeleton, starts in the file.
    offset: usize,
    files: Vec<Option<PathBuf>>,
    pub source: PathBuf,
    pub producer: String,
    pub is_c: bool,
    pub is_cpp: bool,
    /// Whether the real information is, or should be, in a `.dwo` file.
    pub is_split: bool,
}

/// The debugging information of one file.
pub struct Info<'a> {
    pub units: Vec<Unit<'a>>,
    parents: FxHashMap<DieId, DieId>,
    records: Vec<DieId>,
    /// Those by qualified name, unless the name stands for several.
    definitions: OnceCell<FxHashMap<String, Option<DieId>>>,
    /// The functions that have code, and the variables that have a place.
    pub functions: Vec<DieId>,
    pub variables: Vec<DieId>,
}

pub fn reader(bytes: &[u8]) -> Reader<'_> {
    EndianSlice::new(bytes, LittleEndian)
}

/// Whether a source file belongs to the compiler or to an installed library.
pub fn is_system(path: &Path) -> bool {
    let folders = ["/usr/include", "/usr/lib", "/usr/local/include", "/usr/local/lib"];
    let text = path.to_string_lossy();
    folders.iter().any(|folder| path.starts_with(folder))
        || ["/include/c++/", "/lib/gcc/", "/lib/clang/"].iter().any(|part| text.contains(part))
}

impl<'a> Info<'a> {
    /// Reads the heads of the units.
    pub fn new(dwarf: gimli::Dwarf<Reader<'a>>, split: &'a Split) -> Result<Info<'a>, Failure> {
        let dwarf = Rc::new(dwarf);
        let units = dwarf.units().map(|header| Unit::new(&dwarf, dwarf.unit(header?)?, split));
        let units = units.collect::<Result<_, _>>()?;
        let (parents, records, definitions, functions, variables) = Default::default();
        Ok(Info { units, parents, records, definitions, functions, variables })
    }

    /// Finds the functions, variables and records of the units in C and C++.
    pub fn index(&mut self) -> Result<(), Failure> {
        for (number, unit) in self.units.iter().enumerate().filter(|(_, it)| it.is_c || it.is_cpp) {
            let mut above = Vec::new();
            let mut cursor = unit.inner.entries();
            while let Some(entry) = cursor.next_dfs()? {
                let id = (number, entry.offset());
                above.truncate(entry.depth() as usize);
                let has = |name| entry.has_attr(name);
                match entry.tag() {
                    gimli::DW_TAG_subprogram
                        if has(gimli::DW_AT_low_pc) || has(gimli::DW_AT_ranges) =>
                    {
                        self.functions.push(id);
                    }
                    gimli::DW_TAG_variable if has(gimli::DW_AT_location) => self.variables.push(id),
                    tag if is_record(tag) && has(gimli::DW_AT_byte_size) => self.records.push(id),
                    _ => {}
                }
                if entry.tag() != gimli::DW_TAG_formal_parameter && above.len() > 1 {
                    self.parents.extend(above.last().map(|&parent| (id, parent)));
                }
                above.push(id);
            }
        }
        Ok(())
    }

    pub fn die(&'a self, id: DieId) -> Option<Die<'a>> {
        let entry = self.units[id.0].inner.entry(id.1).ok()?;
        Some(Die { info: self, id, entry })
    }

    pub fn definition(&'a self, name: &str) -> Option<Die<'a>> {
        let traits = |id| {
            let die = self.die(id)?;
            Some([gimli::DW_AT_byte_size, gimli::DW_AT_decl_line].map(|name| die.number(name)))
        };
        let definitions = self.definitions.get_or_init(|| {
            let mut definitions = FxHashMap::default();
            for &id in &self.records {
                if let Some(name) = self.die(id).and_then(|die| die.qualified_name()) {
                    let first = definitions.entry(name).or_insert(Some(id));
                    first.take_if(|first| traits(*first) != traits(id));
                }
            }
            definitions
        });
        self.die((*definitions.get(name)?)?)
    }
}

pub fn is_record(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type
    )
}

impl<'a> Unit<'a> {
    fn new(
        dwarf: &Rc<gimli::Dwarf<Reader<'a>>>,
        inner: gimli::Unit<Reader<'a>>,
        split: &'a Split,
    ) -> gimli::Result<Self> {
        let text =
            |value| Some(dwarf.attr_string(&inner, value).ok()?.to_string_lossy().into_owned());
        let path =
            |text: Option<Reader>| PathBuf::from(&*text.unwrap_or_default().to_string_lossy());
        let folder = path(inner.comp_dir);
        let files = inner.line_program.iter().flat_map(|program| {
            let header = program.header();
            (0..=header.file_names().len() as u64).map(|index| {
                let file = header.file(index)?;
                let below = file.directory(header).and_then(text).unwrap_or_default();
                Some(folder.join(below).join(text(file.path_name())?))
            })
        });
        let (files, offset) = (files.collect(), inner.header.offset().0);
        let (dwarf, inner) = match split.unit(dwarf, &inner) {
            Some((dwarf, full)) => (Rc::new(dwarf), full),
            None => (dwarf.clone(), inner),
        };
        let text =
            |value| Some(dwarf.attr_string(&inner, value).ok()?.to_string_lossy().into_owned());
        let root = inner.entry(inner.header.root_offset())?;
        let language = match root.attr_value(gimli::DW_AT_language) {
            Some(AttributeValue::Language(language)) => {
                language.static_string().unwrap_or_default()
            }
            _ => "",
        };
        let dialect = language.strip_prefix("DW_LANG_C");
        Ok(Unit {
            files,
            source: folder.join(path(inner.name)),
            producer: root.attr_value(gimli::DW_AT_producer).and_then(text).unwrap_or_default(),
            is_c: dialect.is_some_and(|year| year.chars().all(|c| c.is_ascii_digit())),
            is_cpp: dialect.is_some_and(|rest| rest.starts_with("_plus_plus")),
            is_split: inner.dwo_id.is_some(),
            offset,
            inner,
            dwarf,
        })
    }

    pub fn is_gcc(&self) -> bool {
        self.producer.starts_with("GNU ")
    }
}

/// An entry of the tree.
#[derive(Clone)]
pub struct Die<'a> {
    pub info: &'a Info<'a>,
    pub id: DieId,
    entry: gimli::DebuggingInformationEntry<Reader<'a>>,
}

impl<'a> Die<'a> {
    pub fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    pub fn unit(&self) -> &'a Unit<'a> {
        &self.info.units[self.id.0]
    }

    fn context(&self) -> gimli::UnitRef<'a, Reader<'a>> {
        self.unit().inner.unit_ref(&self.unit().dwarf)
    }

    /// An attribute of this very entry.
    pub fn own(&self, name: DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.entry.attr_value(name)
    }

    /// This entry, then the abstract one and the declaration that it completes.
    fn lineage(&self) -> impl Iterator<Item = Die<'a>> + use<'a> {
        let origin = |die: &Die<'a>| {
            die.follow(
                die.own(gimli::DW_AT_abstract_origin).or(die.own(gimli::DW_AT_specification))?,
            )
        };
        std::iter::successors(Some(self.clone()), origin).take(MAX_NESTING)
    }

    /// Reads an attribute from the first entry of the lineage that has it.
    fn find<T>(
        &self,
        name: DwAt,
        read: impl FnOnce(&Die<'a>, AttributeValue<Reader<'a>>) -> Option<T>,
    ) -> Option<T> {
        if let Some(value) = self.own(name) {
            return read(self, value);
        }
        let (value, die) = self.lineage().find_map(|die| Some((die.own(name)?, die)))?;
        read(&die, value)
    }

    fn follow(&self, reference: AttributeValue<Reader<'a>>) -> Option<Die<'a>> {
        let units = &self.info.units;
        self.info.die(match reference {
            AttributeValue::UnitRef(offset) => (self.id.0, offset),
            AttributeValue::DebugInfoRef(offset) if !self.unit().is_split => {
                let unit = units.partition_point(|unit| unit.offset <= offset.0);
                let unit = unit.checked_sub(1)?;
                (unit, offset.to_unit_offset(&units[unit].inner.header)?)
            }
            _ => return None,
        })
    }

    pub fn has(&self, name: DwAt) -> bool {
        self.find(name, |_, value| (value != AttributeValue::Flag(false)).then_some(())).is_some()
    }

    pub fn number(&self, name: DwAt) -> Option<u64> {
        let die = self.lineage().find(|die| die.entry.has_attr(name))?;
        let value = die.entry.attr_value_raw(name)?;
        value.udata_value().or_else(|| Some(value.sdata_value()? as u64))
    }

    pub fn name(&self) -> Option<&'a str> {
        self.find(gimli::DW_AT_name, |die, name| {
            die.context().attr_string(name).ok()?.to_string().ok()
        })
    }

    /// The entry of its type. There is none for `void`.
    pub fn type_die(&self) -> Option<Die<'a>> {
        self.find(gimli::DW_AT_type, Die::follow)
    }

    /// The file that declares it.
    pub fn file(&self) -> Option<&'a Path> {
        self.find(gimli::DW_AT_decl_file, |die, index| match index {
            AttributeValue::FileIndex(index) => die.unit().files.get(index as usize)?.as_deref(),
            _ => None,
        })
    }

    /// Whether it is declared in the user's source. GCC gives no file for a lambda.
    pub fn is_own(&self) -> bool {
        let outwards = std::iter::successors(Some(self.clone()), Die::scope);
        outwards.take(MAX_NESTING).find_map(|die| die.file()).is_some_and(|file| !is_system(file))
    }

    pub fn children(&self) -> Vec<Die<'a>> {
        let mut found = Vec::new();
        if let Ok(mut tree) = self.unit().inner.entries_tree(Some(self.id.1))
            && let Ok(root) = tree.root()
        {
            let mut children = root.children();
            while let Ok(Some(child)) = children.next() {
                let entry = child.entry().clone();
                found.push(Die { info: self.info, id: (self.id.0, entry.offset()), entry });
            }
        }
        found
    }

    /// The namespace, record, function or block that declares it.
    pub fn scope(&self) -> Option<Die<'a>> {
        self.info.die(*self.info.parents.get(&self.lineage().last()?.id)?)
    }

    /// Its name, behind those of its scopes.
    pub fn qualified_name(&self) -> Option<String> {
        let scopes = std::iter::successors(self.scope(), Die::scope).take(MAX_NESTING);
        let names = scopes.filter_map(|scope| scope.name());
        Some(names.fold(self.name()?.to_owned(), |inner, outer| format!("{outer}::{inner}")))
    }

    /// The code that it covers.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        let ranges = self.context().die_ranges(&self.entry).unwrap_or_default();
        ranges.map_while(Result::ok).map(|range| range.begin..range.end).collect()
    }

    /// The expressions of one of its own attributes, each with the code in which it holds.
    pub fn locations(&self, name: DwAt) -> Vec<(Range<u64>, Operations<'a>)> {
        let context = self.context();
        let parse = |expression: gimli::Expression<Reader<'a>>| {
            let operations = expression.operations(context.encoding()).map(|it| match it? {
                Operation::AddressIndex { index } => {
                    Ok(Operation::Address { address: context.address(index)? })
                }
                operation => Ok(operation),
            });
            operations.collect::<gimli::Result<Vec<_>>>().unwrap_or_default()
        };
        let Some(value) = self.own(name) else { return Vec::new() };
        if let Some(expression) = value.exprloc_value() {
            return vec![(0..u64::MAX, parse(expression))];
        }
        let entries = context.attr_locations(value).into_iter().flatten().flatten();
        entries
            .map_while(Result::ok)
            .map(|it| (it.range.begin..it.range.end, parse(it.data)))
            .collect()
    }
}
