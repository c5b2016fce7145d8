//! What comes before a declarator: storage classes, attributes, and the base type.

use invaria_math::Int;

use super::{Parsed, Parser, Symbol};
use crate::c::types::{Field, Integer, Kind, Precision, Rank, Record, Type};

/// The most fields in a struct, with those of the structs in it.
const MAX_PARTS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Word {
    Storage,
    Constant,
    Volatile,
    Ignored,
    Attribute,
    Basic,
    Compound,
}

fn classify(text: &str) -> Option<Word> {
    Some(match text {
        "typedef" | "extern" | "static" | "auto" | "register" => Word::Storage,
        "const" | "__const" | "__const__" => Word::Constant,
        "volatile" | "__volatile" | "__volatile__" => Word::Volatile,
        "inline" | "__inline" | "__inline__" | "restrict" | "__restrict" | "__restrict__"
        | "_Thread_local" | "__thread" | "_Nullable" | "_Nonnull" | "_Null_unspecified" => {
            Word::Ignored
        }
        "__attribute__" | "__attribute" | "__declspec" | "_Alignas" | "_Noreturn" => {
            Word::Attribute
        }
        "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed" | "__signed"
        | "__signed__" | "unsigned" | "_Bool" | "__int128" | "_Complex" | "__complex"
        | "__complex__" | "__auto_type" => Word::Basic,
        "struct" | "union" | "enum" | "typeof" | "__typeof" | "__typeof__" | "_Atomic" => {
            Word::Compound
        }
        _ => return None,
    })
}

pub fn is_keyword(text: &str) -> bool {
    const OTHERS: [&str; 19] = [
        "__real", "__real__", "__imag", "__imag__", "if", "else", "while", "do", "for", "switch",
        "case", "default", "break", "continue", "goto", "return", "sizeof", "__asm", "__asm__",
    ];
    classify(text).is_some() || OTHERS.contains(&text)
}

/// What the attributes of a declaration say that matters here.
#[derive(Clone, Copy, Default)]
pub struct Attributes {
    pub never_returns: bool,
    pub is_implicit: bool,
    pub changes_layout: bool,
    pub is_packed: bool,
    pub is_vector: bool,
    pub has_cleanup: bool,
    /// Whether a function of the program chooses its code when it is loaded.
    pub is_indirect: bool,
    /// The token of the name that it stands for.
    pub alias: Option<usize>,
    pub is_weak: bool,
    /// The token of the name that `asm` gives it for the linker.
    pub label: Option<usize>,
    /// The width that `mode` gives to an integer.
    pub bits: Option<u32>,
}

pub struct Specifiers<'a> {
    /// None for `__auto_type`.
    pub base: Option<Type>,
    pub storage: &'a str,
    pub attributes: Attributes,
}

impl<'a> Parser<'a> {
    /// Whether the token `ahead` of this one starts a type or a declaration.
    pub(super) fn starts_type(&self, ahead: usize) -> bool {
        let text = self.ahead(ahead);
        classify(text).is_some() || matches!(self.lookup(text), Some(Symbol::Typedef(_)))
    }

    pub(super) fn attributes(&mut self, found: &mut Attributes) -> Parsed<()> {
        loop {
            let start = self.at;
            match self.peek() {
                "_Noreturn" => self.at += 1,
                "[" if self.ahead(1) == "[" => self.skip_brackets()?,
                text if classify(text) == Some(Word::Attribute)
                    || matches!(text, "asm" | "__asm" | "__asm__") && self.ahead(1) == "(" =>
                {
                    self.at += 1;
                    self.skip_brackets()?;
                }
                _ => return Ok(()),
            }
            if self.tree.tokens.list[start].text.trim_matches('_') == "asm"
                && !self.tree.tokens.is_system(start)
            {
                found.label = Some(self.at - 2);
            }
            let tokens = &self.tree.tokens.list[start..self.at];
            for (number, token) in tokens.iter().enumerate() {
                let has_operand = tokens.get(number + 1).is_some_and(|next| next.text == "(");
                let operand = tokens.get(number + 2).filter(|_| has_operand);
                match token.text.trim_matches('_') {
                    "noreturn" | "Noreturn" => found.never_returns = true,
                    "constructor" | "destructor" => found.is_implicit = true,
                    "aligned" | "Alignas" | "ms_struct" => found.changes_layout = true,
                    "packed" => (found.changes_layout, found.is_packed) = (true, true),
                    "vector_size" | "ext_vector_type" => found.is_vector = true,
                    "cleanup" => found.has_cleanup = true,
                    "ifunc" => found.is_indirect = true,
                    "weak" | "weak_import" => found.is_weak = true,
                    word @ ("alias" | "weakref") => {
                        found.is_weak |= word == "weakref";
                        found.alias = operand.map(|_| start + number + 2).or(found.alias);
                    }
                    "mode" if let Some(mode) = operand => {
                        found.bits = match mode.text.trim_matches('_') {
                            "QI" | "byte" => Some(8),
                            "HI" => Some(16),
                            "SI" => Some(32),
                            "DI" => Some(64),
                            "TI" => Some(128),
                            "word" | "pointer" | "unwind_word" => Some(self.machine.pointer_bits),
                            _ => None,
                        };
                        found.is_vector |= found.bits.is_none();
                    }
                    _ => {}
                }
            }
        }
    }

    /// `ty` as its attributes change it.
    pub(super) fn attributed(&self, ty: Type, attributes: &Attributes) -> Type {
        match (ty.integer(), attributes.bits) {
            _ if attributes.is_vector => Kind::Unsupported("a vector type").into(),
            (Some(own), Some(bits)) => Type { kind: Kind::Int(self.sized(bits, own.signed)), ..ty },
            _ => ty,
        }
    }

    fn sized(&self, bits: u32, signed: bool) -> Integer {
        match bits {
            ..=8 => self.machine.integer(Rank::Byte, signed),
            9..=16 => self.machine.integer(Rank::Short, signed),
            _ => self.machine.at_least(bits, signed),
        }
    }

    /// Reads the qualifiers after a `*`.
    pub(super) fn qualifiers(&mut self, mut ty: Type) -> Parsed<Type> {
        loop {
            self.attributes(&mut Attributes::default())?;
            match classify(self.peek()) {
                Some(Word::Constant) => ty.constant = true,
                Some(Word::Volatile) => ty.volatile = true,
                Some(Word::Ignored) => {}
                _ if self.peek() == "_Atomic" => {}
                _ => return Ok(ty),
            }
            self.at += 1;
        }
    }

    /// Reads the specifiers. Without a type among them, the type is `int`.
    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers<'a>> {
        let (mut storage, mut attributes) = ("", Attributes::default());
        let (mut constant, mut volatile) = (false, false);
        let (mut words, mut named) = (Vec::new(), None);
        loop {
            self.attributes(&mut attributes)?;
            let text = self.peek();
            match classify(text) {
                Some(Word::Storage) => storage = text,
                Some(Word::Constant) => constant = true,
                Some(Word::Volatile) => volatile = true,
                Some(Word::Basic) => words.push(text.trim_matches('_')),
                Some(Word::Compound) if text != "_Atomic" || self.ahead(1) == "(" => {
                    named = Some(self.nested(Self::compound_type)?);
                    continue;
                }
                Some(_) => {}
                None if text == "__extension__" => {}
                None => match self.lookup(text) {
                    Some(Symbol::Typedef(ty))
                        if named.is_none() && words.iter().all(|word| *word == "Complex") =>
                    {
                        named = Some(ty.clone());
                        attributes.changes_layout |= self.realigned.contains(text);
                    }
                    _ => break,
                },
            }
            self.at += 1;
        }
        let has = |word: &str| words.contains(&word);
        let longs = words.iter().filter(|word| **word == "long").count();
        let rank = match () {
            () if has("Bool") => Rank::Bool,
            () if has("char") && words.len() == 1 => Rank::Char,
            () if has("char") => Rank::Byte,
            () if has("short") => Rank::Short,
            () if has("int128") => Rank::Int128,
            () => [Rank::Int, Rank::Long, Rank::LongLong][longs.min(2)],
        };
        let signed = match rank {
            Rank::Char => self.machine.char_signed,
            _ => rank != Rank::Bool && !has("unsigned"),
        };
        let base: Type = match named {
            _ if has("Complex") || has("complex") => Kind::Unsupported("a complex number").into(),
            Some(ty) => ty,
            None if has("void") => Type::VOID,
            None if has("float") => Kind::Float(Precision::Single).into(),
            None if has("double") && longs == 0 => Kind::Float(Precision::Double).into(),
            None if has("double") => Kind::Float(Precision::Extended).into(),
            None => self.machine.integer(rank, signed).into(),
        };
        let base = (!has("auto_type")).then(|| base.qualified(constant, volatile));
        Ok(Specifiers { base, storage, attributes })
    }

    fn compound_type(&mut self) -> Parsed<Type> {
        let keyword = self.advance();
        if !matches!(keyword, "struct" | "union" | "enum") {
            self.expect("(")?;
            let ty = if self.starts_type(0) { self.type_name()? } else { self.expression()?.ty };
            self.expect(")")?;
            return Ok(ty);
        }
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = if self.peek() == "{" { "" } else { self.name()? };
        let declares = matches!(self.peek(), "{" | ";");
        let mut scopes = self.scopes.iter().rev().take(if declares { 1 } else { usize::MAX });
        let known = scopes.find_map(|scope| scope.tags.get(tag)).filter(|_| !tag.is_empty());
        let mut ty = match known {
            Some(ty) => ty.clone(),
            None if keyword == "enum" => self.machine.integer(Rank::Int, false).into(),
            None => {
                let is_union = keyword == "union";
                let records = &mut self.tree.types.records;
                records.push(Record { tag: tag.into(), is_union, ..Record::default() });
                let ty = Type::from(Kind::Record(records.len() - 1));
                self.scope().tags.insert(tag, ty.clone());
                ty
            }
        };
        if self.eat("{") {
            match ty.kind {
                Kind::Record(id) if !self.tree.types.records[id].is_complete => {
                    self.fields(id, attributes)?;
                }
                Kind::Int(_) if keyword == "enum" => {
                    ty = self.enumerators(attributes)?.into();
                    self.scope().tags.insert(tag, ty.clone());
                }
                _ => return Err(self.error_at(self.at - 1, format!("`{tag}` is defined twice"))),
            }
        }
        Ok(ty)
    }

    fn fields(&mut self, id: usize, mut attributes: Attributes) -> Parsed<()> {
        let mut fields = Vec::new();
        while !self.eat("}") {
            if self.eat(";") || self.static_assertion()?.is_some() {
                continue;
            } else if !self.starts_type(0) && self.peek() != "__extension__" {
                return Err(self.expected("a type"));
            }
            let specifiers = self.specifiers()?;
            loop {
                let at = self.at;
                let mut declared = self.declarator(&specifiers)?;
                let is_bit_field = self.eat(":");
                if is_bit_field {
                    let width = self.constant()?.to_i64().filter(|bits| (0..=128).contains(bits));
                    let (Kind::Int(integer), Some(width)) = (&mut declared.ty.kind, width) else {
                        return Err(self.error_at(at, "this is not a valid bit-field"));
                    };
                    integer.bits = width as u32;
                    integer.signed &= width > 0;
                    self.attributes(&mut declared.attributes)?;
                }
                attributes.changes_layout |= declared.attributes.changes_layout;
                let record = self.tree.types.record(declared.ty.element());
                if record.is_some_and(|record| !record.is_complete) {
                    return Err(self.error_at(at, "this field has an incomplete type"));
                } else if is_bit_field
                    || !declared.name.is_empty()
                    || record.is_some_and(|record| record.tag.is_empty())
                {
                    fields.push(Field {
                        name: declared.name.into(),
                        ty: declared.ty,
                        is_bit_field,
                        is_flexible: false,
                    });
                }
                if !self.eat(",") {
                    break;
                }
            }
            if self.peek() != "}" {
                self.expect(";")?;
            }
        }
        self.attributes(&mut attributes)?;
        if let [_, .., last] = &mut fields[..] {
            last.is_flexible = last.ty.is_array() && last.ty.count() <= Some(1);
        }
        let types = &self.tree.types;
        let inner = fields.iter().filter_map(|field| types.record(field.ty.element()));
        let parts = fields.len() + inner.map(|record| record.parts).sum::<usize>();
        let depth = 1 + fields.iter().map(|field| types.depth(&field.ty)).max().unwrap_or(0);
        if parts > MAX_PARTS {
            let message =
                format!("with those of its members, this has more than {MAX_PARTS} fields");
            return Err(self.error_at(self.at - 1, message));
        }
        let laid_out = types.lay_out(&fields, types.records[id].is_union);
        let record = &mut self.tree.types.records[id];
        (record.parts, record.depth) = (parts, depth);
        (record.fields, record.is_complete) = (fields, true);
        if let Some((layout, offsets)) = laid_out
            && !attributes.changes_layout
            && !self.unit.packs
        {
            (record.layout, record.offsets) = (Some(layout), offsets);
        }
        Ok(())
    }

    /// Declares the constants of an `enum`, and returns the type that GCC and Clang give to it.
    fn enumerators(&mut self, mut attributes: Attributes) -> Parsed<Integer> {
        let (mut next, mut signed, mut bits) = (Int::ZERO, false, 0);
        let mut wide = Vec::new();
        while !self.eat("}") {
            let name = self.name()?;
            self.attributes(&mut Attributes::default())?;
            let value = if self.eat("=") { self.constant()? } else { next };
            next = &value + Int::ONE;
            signed |= value.is_negative();
            let own_bits = if value.is_negative() { next.bits() } else { value.bits() } as u32;
            bits = bits.max(own_bits);
            let own_signed = value.is_negative() || own_bits < self.machine.int_bits;
            let ty = self.machine.at_least(own_bits + u32::from(own_signed), own_signed);
            wide.extend((ty != self.machine.int()).then(|| (name, value.clone())));
            self.scope().names.insert(name, Symbol::Constant(value, ty));
            if self.peek() != "}" {
                self.expect(",")?;
            }
        }
        self.attributes(&mut attributes)?;
        let is_short = attributes.is_packed || self.unit.has_short_enums;
        let least = attributes.bits.unwrap_or(if is_short { 8 } else { self.machine.int_bits });
        let ty = self.sized(least.max(bits + u32::from(signed)), signed);
        // From here on, the constants that do not fit an `int` have the type of the `enum`.
        let wide = wide.into_iter().map(|(name, value)| (name, Symbol::Constant(value, ty)));
        self.scope().names.extend(wide);
        Ok(ty)
    }
}
