//! The types that a keyword builds: `struct`, `union`, `enum` and `typeof`.

use invaria_math::Int;

use super::attribute::Attributes;
use super::{Parsed, Parser, Symbol};
use crate::c::types::{Field, Integer, Kind, Rank, Record, Type};

/// The most fields in a struct, with those of the structs in it.
const MAX_PARTS: usize = 100_000;

impl Parser<'_> {
    pub(super) fn compound_type(&mut self) -> Parsed<Type> {
        let keyword = self.advance();
        if !matches!(keyword, "struct" | "union" | "enum") {
            self.expect("(")?;
            let ty = if self.starts_type(0) {
                self.type_name()?
            } else {
                self.expression().and_then(|own| self.type_of(own))?
            };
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
            let last = self.lookup(self.tree.tokens.list[self.at - 1].text);
            let is_typedef = matches!(last, Some(Symbol::Typedef(_)));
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
                    || record.is_some_and(|record| record.tag.is_empty() && !is_typedef)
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
