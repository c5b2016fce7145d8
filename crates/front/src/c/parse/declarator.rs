//! Declarators: the name, and the pointers, arrays and parameter lists around it.

use std::rc::Rc;

use super::attribute::Attributes;
use super::specifier::Specifiers;
use super::{Parsed, Parser, Symbol};
use crate::c::tree::{Stmt, StmtKind};
use crate::c::types::{Kind, Length, Signature, Type};

pub struct Declared<'a> {
    /// Empty in a type name.
    pub name: &'a str,
    /// The token of the name.
    pub at: usize,
    pub ty: Type,
    pub attributes: Attributes,
    /// For a function, the token that opens its own parameter list, and the names in that.
    pub parameters: Option<(usize, Vec<&'a str>)>,
}

impl<'a> Parser<'a> {
    pub(super) fn type_name(&mut self) -> Parsed<Type> {
        let specifiers = self.specifiers()?;
        Ok(self.declarator(&specifiers)?.ty)
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Parsed<Declared<'a>> {
        let mut declared = Declared {
            name: "",
            at: self.at,
            ty: specifiers.base.clone().unwrap_or(Type::VOID),
            attributes: specifiers.attributes,
            parameters: None,
        };
        self.nested(|parser| parser.derive(&mut declared))?;
        self.attributes(&mut declared.attributes)?;
        declared.ty = self.attributed(declared.ty, &declared.attributes);
        self.limit_depth(&declared.ty, declared.at)?;
        Ok(declared)
    }

    fn derive(&mut self, declared: &mut Declared<'a>) -> Parsed<()> {
        self.attributes(&mut declared.attributes)?;
        while self.eat("*") {
            self.deepen()?;
            declared.ty =
                self.qualifiers(declared.ty.clone().pointer(), &mut declared.attributes)?;
        }
        let groups = self.ahead(1).starts_with("__attribute") || !self.starts_type(1);
        if self.peek() == "(" && groups && !matches!(self.ahead(1), ")" | "...") {
            // What follows the parentheses binds first, so they are read last.
            let inner = self.at + 1;
            self.skip_brackets()?;
            self.suffixes(declared)?;
            let end = std::mem::replace(&mut self.at, inner);
            self.nested(|parser| parser.derive(declared))?;
            self.expect(")")?;
            self.at = end;
            return Ok(());
        }
        if self.is_name() {
            (declared.at, declared.name) = (self.at, self.advance());
        }
        self.suffixes(declared)
    }

    fn suffixes(&mut self, declared: &mut Declared<'a>) -> Parsed<()> {
        let start = self.at;
        if self.peek() == "(" {
            let (lengths, function) = (self.lengths.len(), self.function.take());
            let listed = self.scoped(Self::parameters);
            self.function = function;
            self.lengths.truncate(lengths);
            let (names, parameters) = listed?;
            let result = declared.ty.unqualified();
            declared.ty = Kind::Function(Rc::new(Signature { result, parameters })).into();
            declared.parameters = Some((start, names));
        } else if self.peek() == "[" && self.ahead(1) != "[" {
            self.at += 1;
            let length = self.length()?;
            self.expect("]")?;
            self.nested(|parser| parser.suffixes(declared))?;
            declared.ty = declared.ty.clone().array(length);
        }
        Ok(())
    }

    fn length(&mut self) -> Parsed<Length> {
        self.eat("static");
        self.qualifiers(Type::VOID, &mut Attributes::default())?;
        self.eat("static");
        if self.peek() == "]" || self.ahead(1) == "]" && self.eat("*") {
            return Ok(Length::Open);
        }
        let length = self.assignment()?;
        let length = self.promote(length)?;
        let span = length.span;
        if let Some(value) = self.tree.types.constant(&length) {
            let fixed = value.to_i64().and_then(|value| u64::try_from(value).ok());
            let invalid = || self.error_at(span.start, "this is not a valid length of an array");
            return fixed.map(Length::Fixed).ok_or_else(invalid);
        } else if self.function.is_none() {
            return Ok(Length::Unknown);
        }
        let holder = self.add_object("", length.ty.unqualified());
        let set = self.assign(self.object(holder, span), length)?;
        self.lengths.push(Stmt { kind: StmtKind::Declare(holder, Some(vec![set])), span });
        Ok(Length::Variable(holder))
    }

    /// Declares the parameters in the present scope. An old-style list has names, but no types.
    pub(super) fn parameters(&mut self) -> Parsed<(Vec<&'a str>, Option<Vec<Type>>)> {
        self.expect("(")?;
        let (mut names, mut types) = (Vec::new(), Vec::new());
        let has_types = self.starts_type(0) || matches!(self.peek(), "..." | "[");
        while self.peek() != ")" && !self.eat("...") {
            if has_types {
                self.refuse_unknown_type()?;
                let specifiers = self.specifiers()?;
                let declared = self.declarator(&specifiers)?;
                if declared.ty.kind != Kind::Void {
                    names.push(declared.name);
                    types.push(self.add_parameter(declared.name, &declared.ty).unqualified());
                }
            } else {
                self.refuse_unknown_type()?;
                names.push(self.name()?);
            }
            if !self.eat(",") {
                break;
            }
        }
        self.expect(")")?;
        Ok((names, has_types.then_some(types)))
    }

    /// Declares a parameter, and returns its adjusted type.
    pub(super) fn add_parameter(&mut self, name: &'a str, ty: &Type) -> Type {
        let ty = match &ty.kind {
            Kind::Array(element, _) => Kind::Pointer(element.clone()).into(),
            Kind::Function(_) => ty.clone().pointer(),
            _ => ty.clone(),
        };
        let id = self.add_object(name, ty.clone());
        self.scope().names.insert(name, Symbol::Object(id));
        ty
    }

    /// Two names in a row are a declaration whose header was forgotten.
    pub(super) fn refuse_unknown_type(&mut self) -> Parsed<()> {
        if self.is_name() && self.lookup(self.peek()).is_none() && self.peek() != "__extension__" {
            self.at += 1;
            let is_declaration = self.is_name();
            self.at -= 1;
            if is_declaration {
                return Err(self.error_at(self.at, format!("unknown type `{}`", self.peek())));
            }
        }
        Ok(())
    }
}
