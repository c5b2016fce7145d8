//! What comes before a declarator: storage classes, qualifiers and the base type.

use super::attribute::Attributes;
use super::{Parsed, Parser, Symbol};
use crate::c::types::{Kind, Precision, Rank, Type};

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

pub fn is_attribute(text: &str) -> bool {
    classify(text) == Some(Word::Attribute)
}

pub fn is_keyword(text: &str) -> bool {
    const OTHERS: [&str; 19] = [
        "__real", "__real__", "__imag", "__imag__", "if", "else", "while", "do", "for", "switch",
        "case", "default", "break", "continue", "goto", "return", "sizeof", "__asm", "__asm__",
    ];
    classify(text).is_some() || OTHERS.contains(&text)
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

    /// Reads the qualifiers after a `*`.
    pub(super) fn qualifiers(&mut self, mut ty: Type, found: &mut Attributes) -> Parsed<Type> {
        loop {
            self.attributes(found)?;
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
        let (mut words, mut named, mut is_atomic) = (Vec::new(), None, false);
        loop {
            self.attributes(&mut attributes)?;
            let text = self.peek();
            is_atomic |= text == "_Atomic";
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
        attributes.changes_layout |= is_atomic && !base.is_scalar();
        let base = (!has("auto_type")).then(|| base.qualified(constant, volatile));
        Ok(Specifiers { base, storage, attributes })
    }
}
