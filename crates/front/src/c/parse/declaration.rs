//! Declarations and function definitions.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use super::declarator::Declared;
use super::statement::Context;
use super::{Fault, Parsed, Parser, Scope, Symbol};
use crate::c::lexer::{Class, Span};
use crate::c::tree::{Body, Definition, ObjectId, Routine, RoutineId, Stmt, StmtKind};
use crate::c::types::{Kind, Length, Precision, Rank, Signature, Type};

/// The functions whose bodies have yet to be read, from the parameter list to the closing brace.
type Pending = BTreeMap<RoutineId, Span>;

impl<'a> Parser<'a> {
    pub(super) fn translation_unit(&mut self) -> Parsed<()> {
        self.scopes = vec![self.predefined()];
        let mut bodies = Pending::new();
        while self.token().class != Class::End {
            self.attributes_of_file()?;
            if !self.eat(";") && self.static_assertion()?.is_none() {
                self.declaration(Some(&mut bodies), &mut Vec::new())?;
            }
        }
        for (id, span) in bodies.into_iter().sorted_by_key(|(_, span)| span.start) {
            (self.at, self.routine) = (span.start, Some(id));
            let result = self.scoped(|parser| parser.definition(id, span));
            self.function = None;
            self.lengths.clear();
            self.tree.routines[id].body = match result {
                Ok(definition) => Body::Defined(definition),
                Err(Fault::Syntax(error)) if !self.tree.tokens.is_system(span.start) => {
                    return Err(Fault::Syntax(error));
                }
                Err(fault) => self.unsupported_body(span, fault),
            };
        }
        self.routine = None;
        self.contracts.clear();
        self.apply_pragmas();
        Ok(())
    }

    /// Passes assembly at file scope.
    fn attributes_of_file(&mut self) -> Parsed<()> {
        if matches!(self.peek(), "asm" | "__asm" | "__asm__") {
            self.at += 1;
            self.skip_brackets()?;
        }
        Ok(())
    }

    /// The types that compilers know without a header, and `bool`, which a file may redefine.
    fn predefined(&self) -> Scope<'a> {
        let integer = |rank, signed| Type::from(self.machine.integer(rank, signed));
        let float = |precision| Type::from(Kind::Float(precision));
        let types = [
            ("__builtin_va_list", Type::VOID.pointer()),
            ("__int128_t", integer(Rank::Int128, true)),
            ("__uint128_t", integer(Rank::Int128, false)),
            ("bool", integer(Rank::Bool, false)),
            ("_Float32", float(Precision::Single)),
            ("_Float64", float(Precision::Double)),
            ("_Float32x", float(Precision::Double)),
            ("_Float64x", float(Precision::Extended)),
            ("_Float128", float(Precision::Extended)),
            ("__float128", float(Precision::Extended)),
            ("__float80", float(Precision::Extended)),
            ("_Float16", Kind::Unsupported("a half-precision number").into()),
        ];
        let truth = |value: i32| Symbol::Constant(value.into(), self.machine.int());
        let names = types.into_iter().map(|(name, ty)| (name, Symbol::Typedef(ty)));
        let names = names.chain([("false", truth(0)), ("true", truth(1))]).collect();
        Scope { names, ..Scope::default() }
    }

    pub(super) fn local_declaration(&mut self, out: &mut Vec<Stmt>) -> Parsed<()> {
        self.declaration(None, out)
    }

    /// Reads a declaration. At file scope, `bodies` receives the function that it defines.
    fn declaration(&mut self, bodies: Option<&mut Pending>, out: &mut Vec<Stmt>) -> Parsed<()> {
        let start = self.at;
        self.refuse_unknown_type()?;
        let specifiers = self.specifiers()?;
        while !self.eat(";") {
            let mut declared = self.declarator(&specifiers)?;
            out.append(&mut self.lengths);
            self.realigned.extend(declared.attributes.changes_layout.then_some(declared.name));
            self.unit.weak.extend(declared.attributes.is_weak.then_some(declared.name));
            if declared.name.is_empty() {
                return Err(self.expected("a declaration"));
            } else if specifiers.storage == "typedef" {
                self.scope().names.insert(declared.name, Symbol::Typedef(declared.ty));
            } else if declared.ty.signature().is_some() {
                let id = self.declare_routine(&declared, specifiers.storage == "static");
                self.note_contract(id, start, &declared);
                if let Some((list, _)) = declared.parameters
                    && (self.peek() == "{" || self.starts_type(0))
                {
                    let nested = || self.unsupported(declared.at, "a nested function");
                    let Some(bodies) = bodies else { return Err(nested()) };
                    self.tree.routines[id].start = start;
                    return self.postpone(id, &declared, list, bodies);
                }
            } else {
                if specifiers.base.is_none() {
                    let at = self.at;
                    self.expect("=")?;
                    let value = self.assignment()?;
                    (declared.ty, self.at) = (self.rvalue(value)?.ty.unqualified(), at);
                }
                self.declare_object(&declared, specifiers.storage, start, out)?;
            }
            if !self.eat(",") {
                return self.expect(";");
            }
        }
        Ok(())
    }

    pub(super) fn declare_routine(&mut self, declared: &Declared<'a>, private: bool) -> RoutineId {
        let Declared { name, at, ty, attributes, parameters } = declared;
        let id = if let Some(Symbol::Routine(id)) = self.redeclared(declared, private) {
            id
        } else {
            self.tree.routines.push(Routine {
                name: (*name).into(),
                ty: ty.clone(),
                at: *at,
                start: *at,
                is_undeclared: false,
                is_static: private,
                is_system: false,
                never_returns: false,
                is_implicit: false,
                is_weak: false,
                alias: None,
                is_used: false,
                parameter_names: Vec::new(),
                body: Body::Missing,
            });
            let id = self.tree.routines.len() - 1;
            if !private {
                self.linked.insert(self.link_name(declared), Symbol::Routine(id));
            }
            id
        };
        let routine = &mut self.tree.routines[id];
        routine.is_system |= self.tree.tokens.is_system(*at);
        routine.is_undeclared = false;
        routine.never_returns |= attributes.never_returns;
        routine.is_implicit |= attributes.is_implicit;
        routine.is_weak |= attributes.is_weak && matches!(routine.body, Body::Missing);
        if matches!(routine.body, Body::Missing)
            && ty.signature().is_some_and(|signature| signature.parameters.is_some())
        {
            routine.ty = ty.clone();
            let names = parameters.iter().flat_map(|(_, names)| names);
            routine.parameter_names = names.map(|name| (*name).into()).collect();
        }
        if attributes.is_indirect {
            // It may stand for any function of this file.
            let span = Span { start: self.unit.start, end: self.at };
            let fault = self.unsupported(*at, "`ifunc`");
            self.tree.routines[id].body = self.unsupported_body(span, fault);
        }
        self.scope().names.insert(name, Symbol::Routine(id));
        self.note_alias(declared, Symbol::Routine(id));
        id
    }

    fn declare_object(
        &mut self,
        declared: &Declared<'a>,
        storage: &str,
        start: usize,
        out: &mut Vec<Stmt>,
    ) -> Parsed<()> {
        let &Declared { name, at, ref ty, attributes, .. } = declared;
        if attributes.has_cleanup {
            return Err(self.unsupported(at, "the attribute `cleanup`"));
        }
        let (is_linked, private) =
            (self.function.is_none() || storage == "extern", storage == "static");
        let id = match self.redeclared(declared, private) {
            Some(Symbol::Object(id)) if is_linked => id,
            _ => {
                let id = self.add_object(name, ty.clone());
                let object = &mut self.tree.objects[id];
                object.is_static |= is_linked || private;
                if is_linked {
                    (object.owner, object.is_defined, object.is_external) = (None, false, !private);
                    let link = (self.link_name(declared), Symbol::Object(id));
                    self.linked.extend((!private).then_some(link));
                }
                id
            }
        };
        let is_new_here = self.scope().names.insert(name, Symbol::Object(id)).is_none();
        self.note_alias(declared, Symbol::Object(id));
        let (has_value, is_weak) = (self.eat("="), is_linked && self.unit.weak.contains(name));
        let object = &mut self.tree.objects[id];
        let defines = (has_value || storage != "extern") && attributes.alias.is_none();
        // Of two files that define it, one that does so weakly gives way.
        let gives_way = is_linked && is_new_here && is_weak && object.is_defined;
        if defines && object.is_weak && !is_weak {
            object.initializer.clear();
        }
        object.is_weak = if defines {
            is_weak && !gives_way
        } else {
            object.is_weak || is_weak && !object.is_defined
        };
        object.is_defined |= defines;
        if !matches!(ty.kind, Kind::Array(_, Length::Open)) && storage != "extern" {
            object.ty = ty.clone();
        }
        let mut assignments = None;
        if has_value && object.is_static {
            // A literal in it lives as long as the program.
            let function = self.function.take();
            let read = self.initializer(id, at);
            self.function = function;
            match read {
                Err(Fault::Unsupported(cause)) if is_linked => {
                    self.tree.objects[id].is_defined = false;
                    self.tree.warnings.push(cause);
                    self.at = at;
                    while !matches!(self.peek(), ";" | "") {
                        self.skip_brackets()?;
                    }
                }
                read if gives_way => drop(read?),
                read => self.tree.objects[id].initializer = read?,
            }
        } else if has_value {
            assignments = Some(self.initializer(id, at)?);
        }
        if attributes.is_implicit {
            // The run time calls the functions in this section.
            for token in &self.tree.tokens.list[at..self.at] {
                if let Some(&Symbol::Routine(id)) = self.lookup(token.text) {
                    self.tree.routines[id].is_implicit = true;
                }
            }
        }
        if !is_linked {
            out.push(Stmt { kind: StmtKind::Declare(id, assignments), span: self.since(start) });
        }
        Ok(())
    }

    /// Passes the body of a function, and notes it for later.
    fn postpone(
        &mut self,
        id: RoutineId,
        declared: &Declared<'a>,
        list: usize,
        bodies: &mut Pending,
    ) -> Parsed<()> {
        let body = self.at;
        while self.peek() != "{" {
            if self.advance().is_empty() {
                return Err(self.error_at(body - 1, "expected `;` or the body of a function"));
            }
        }
        self.skip_brackets()?;
        let (routine, is_weak) = (&self.tree.routines[id], self.unit.weak.contains(declared.name));
        if !matches!(routine.body, Body::Missing) || bodies.contains_key(&id) {
            // An inline function of a header is defined by each file that includes that.
            let first = self.tree.tokens.position(routine.at);
            if first == self.tree.tokens.position(declared.at) || is_weak {
                return Ok(());
            } else if !self.tree.tokens.is_system(routine.at) && !routine.is_weak {
                let message = format!("`{}` is already defined at {first}", declared.name);
                return Err(self.error_at(declared.at, message));
            }
        }
        let routine = &mut self.tree.routines[id];
        (routine.at, routine.is_system) = (declared.at, self.tree.tokens.is_system(declared.at));
        routine.is_weak = is_weak;
        if routine.ty.signature().is_some_and(|signature| signature.parameters.is_none()) {
            routine.ty = declared.ty.clone();
        }
        bodies.insert(id, self.since(list));
        Ok(())
    }

    fn definition(&mut self, id: RoutineId, span: Span) -> Parsed<Definition> {
        self.function = Some(Context::new(id, 0));
        let returned = self.tree.routines[id].ty.signature().map(|own| own.result.clone());
        let result = self.add_object("return", returned.unwrap_or(Type::VOID));
        self.function = Some(Context::new(id, result));
        let first = self.tree.objects.len();
        let (names, types) = self.parameters()?;
        while self.peek() != "{" && !(types.is_none() && self.starts_type(0)) {
            self.skip_brackets()?;
        }
        while self.peek() != "{" {
            let specifiers = self.specifiers()?;
            while !self.eat(";") {
                let declared = self.declarator(&specifiers)?;
                if declared.name.is_empty() {
                    return Err(self.expected("a parameter"));
                }
                self.add_parameter(declared.name, &declared.ty);
                self.eat(",");
            }
        }
        let mut unnamed = (first..self.tree.objects.len()).collect_vec().into_iter();
        let mut parameters = Vec::new();
        for name in &names {
            if !self.scope().names.contains_key(name) {
                self.add_parameter(name, &self.machine.int().into());
            }
            parameters.extend(match self.lookup(name) {
                Some(Symbol::Object(id)) if !name.is_empty() => Some(*id),
                _ => unnamed.find(|&id| self.tree.objects[id].name.is_empty()),
            });
        }
        let mut statements = std::mem::take(&mut self.lengths);
        statements.append(&mut self.block()?);
        statements.splice(0..0, self.stray_assertions(span));
        let looping = self.finish_labels()?;
        for parameter in &mut parameters {
            statements.splice(0..0, self.copy_if_addressed(parameter, span.start)?);
        }
        let requires = self.requirements(id, &parameters);
        let routine = &mut self.tree.routines[id];
        routine.parameter_names = names.into_iter().map(String::from).collect();
        if types.is_some() {
            let result = self.tree.objects[result].ty.clone();
            routine.ty = Kind::Function(Rc::new(Signature { result, parameters: types })).into();
        }
        Ok(Definition {
            parameters,
            result,
            statements,
            looping,
            requires,
            assumed: Vec::new(),
            span,
        })
    }

    /// A call sets plain variables, so a parameter whose address is taken starts as a copy of one.
    fn copy_if_addressed(&mut self, parameter: &mut ObjectId, at: usize) -> Parsed<Option<Stmt>> {
        let object = &self.tree.objects[*parameter];
        if !object.address_taken {
            return Ok(None);
        }
        let (name, ty, span) =
            (object.name.clone(), object.ty.clone(), Span { start: at, end: at });
        let local = std::mem::replace(parameter, self.add_object(&name, ty));
        let copy = self.assign(self.object(local, span), self.object(*parameter, span))?;
        Ok(Some(Stmt { kind: StmtKind::Declare(local, Some(vec![copy])), span }))
    }

    fn unsupported_body(&mut self, span: Span, fault: Fault) -> Body {
        let (mut objects, mut routines) = (Vec::new(), Vec::new());
        for at in span.start..span.end {
            let name = self.tree.tokens.list[at].text;
            match self.earlier(name, false) {
                Some(Symbol::Object(id)) => objects.push(id),
                Some(Symbol::Routine(id)) => routines.push(id),
                None if self.tree.tokens.list[at + 1].text == "(" => {
                    self.at = at;
                    if self.is_name() {
                        routines.push(self.declare_implicitly(name, at));
                    }
                }
                _ => {}
            }
        }
        routines.iter().for_each(|&id| self.tree.routines[id].is_used = true);
        self.at = span.end;
        Body::Unsupported { objects, routines, cause: fault.into_diagnostic() }
    }
}
