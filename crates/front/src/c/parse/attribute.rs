//! Attributes, of which only those are kept that change what a program means.

use super::specifier::is_attribute;
use super::{Parsed, Parser};
use crate::c::types::{Integer, Kind, Rank, Type};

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

impl Parser<'_> {
    pub(super) fn attributes(&mut self, found: &mut Attributes) -> Parsed<()> {
        loop {
            let start = self.at;
            match self.peek() {
                "_Noreturn" => self.at += 1,
                "[" if self.ahead(1) == "[" => self.skip_brackets()?,
                text if is_attribute(text)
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
                    "section" if let Some(name) = operand => {
                        found.is_implicit |=
                            ["_array", "tors"].iter().any(|own| name.text.contains(own));
                    }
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

    pub(super) fn sized(&self, bits: u32, signed: bool) -> Integer {
        match bits {
            ..=8 => self.machine.integer(Rank::Byte, signed),
            9..=16 => self.machine.integer(Rank::Short, signed),
            _ => self.machine.at_least(bits, signed),
        }
    }
}
