//! Reading and writing places, one element or a block at a time.

use invaria_logic::{Op, Sort, Term, Var};
use invaria_program::Command;

use super::Lowering;
use super::place::{Choice, Place};
use super::value::{Pointer, Value, filled, zero_of};
use crate::c::memory::{CellId, Fate, Origin, Target};
use crate::c::types::{Kind, Type};

/// Where a value comes from that the program does not compute.
#[derive(Clone, Copy)]
pub enum Source<'s> {
    Zero,
    Input(&'s str),
    Unmodelled,
}

impl Lowering<'_, '_> {
    pub(super) fn load(&mut self, place: &Place) -> Value {
        self.load_block(place, None)
    }

    /// The number of elements in `count` objects of type `ty`. None stands for one scalar or struct.
    fn block_length(&mut self, ty: &Type, count: Option<&Term>) -> Option<Term> {
        let each = self.count(ty);
        count.map(|count| count.clone() * &each).or(ty.is_array().then_some(each))
    }

    /// The value of `place` or, with a `count`, of so many objects from there on.
    pub(super) fn load_block(&mut self, place: &Place, count: Option<&Term>) -> Value {
        let length = self.block_length(&place.ty, count);
        let ty = place.ty.element();
        if let Some(record) = self.tree.types.record(ty).filter(|record| !record.is_union) {
            let field = |number| {
                let field = self.member(place, number);
                self.load_block(&field, length.as_ref())
            };
            return Value::Record((0..record.fields.len()).map(field).collect());
        } else if !ty.is_scalar() {
            return Value::Void;
        }
        let cells = || place.choices.iter().map(|choice| choice.cell);
        self.note(|usage| usage.reads.extend(cells()));
        let mut value: Option<Value> = None;
        for choice in place.choices.iter().rev() {
            let own = self.read(choice, ty, length.as_ref());
            value = Some(match value {
                Some(rest) => {
                    own.zip(rest, &mut |own, rest| Term::ite(choice.when.clone(), own, rest))
                }
                None => own,
            });
        }
        let is_shared = cells().any(|cell| {
            self.memory.has(cell, Fate::Shared) || self.body.order.contested.contains(&cell)
        });
        let name = place.choices.first().map(|own| self.memory.cells[own.cell].name.clone());
        let source = match (&name, value) {
            (Some(name), _) if ty.volatile && !is_shared && ty.is_arithmetic() => {
                Source::Input(name)
            }
            (_, Some(value)) if !is_shared && !ty.volatile => return value,
            _ => Source::Unmodelled,
        };
        let mut value = self.arbitrary(ty, length.is_some(), source);
        if let Value::Pointer(pointer) = &mut value {
            pointer.targets.clear();
            let known = place.choices.iter().map(|choice| Target::Cell(choice.cell));
            for target in known.chain(place.vague.iter().copied()) {
                pointer.targets.extend(match target {
                    Target::Cell(cell) => &self.memory.contents(cell) | &[Target::Opaque].into(),
                    _ => [Target::Foreign].into(),
                });
            }
        }
        value
    }

    fn read(
        &mut self,
        Choice { when, cell, index }: &Choice,
        ty: &Type,
        length: Option<&Term>,
    ) -> Value {
        let own = self.memory.cells[*cell].ty.element().clone();
        if let Some(constant) = self.constant_in(*cell).filter(|_| length.is_none()) {
            return Value::Number(self.reinterpret(constant, &own, ty));
        }
        let store = self.store(*cell);
        let targets = ty.pointee().map(|_| self.memory.contents(*cell));
        let value = self.assemble(store, targets, |var| match (var.sort.element(), length) {
            (None, None) => var.into(),
            (None, Some(_)) => filled(var.into()),
            (Some(_), None) => Term::from(var).with(Op::Select, index),
            (Some(_), Some(_)) if *index == Term::int(0) => var.into(),
            (Some(_), Some(length)) => {
                let operands =
                    [zero_of(var.sort), Term::int(0), var.into(), index.clone(), length.clone()];
                Term::app(Op::Copy, operands)
            }
        });
        match (value, &own.kind) {
            // The elements of an input were not rounded when it was drawn.
            (Value::Number(term), Kind::Float(precision))
                if length.is_none() && !store.value.sort.is_number() =>
            {
                Value::Number(self.round(term, *precision))
            }
            (Value::Number(term), _) => Value::Number(self.reinterpret(term, &own, ty)),
            (Value::Pointer(pointer), _)
                if length.is_none()
                    && !store.value.sort.is_number()
                    && self.memory.is_input(*cell) =>
            {
                self.guarded(when.clone(), |own| own.assume_well_formed(&pointer));
                Value::Pointer(pointer)
            }
            (pointer, _) => pointer,
        }
    }

    /// The value of a static `const` integer.
    pub(super) fn constant_in(&self, cell: CellId) -> Option<Term> {
        let Origin::Object(id) = self.memory.cells[cell].origin else { return None };
        let object = &self.tree.objects[id];
        let [first] = &object.initializer[..] else { return None };
        let crate::c::tree::ExprKind::Assign(_, value) = &first.kind else { return None };
        let is_fixed = object.ty.constant && object.ty.integer().is_some();
        self.tree.types.constant(value).filter(|_| is_fixed).map(Term::int)
    }

    /// The same bits, with the other signedness.
    fn reinterpret(&mut self, term: Term, from: &Type, to: &Type) -> Term {
        match (from.integer(), to.integer()) {
            (Some(from), Some(own)) if from.signed != own.signed => match term.sort() {
                Sort::Array(_) if term == zero_of(term.sort()) => term,
                Sort::Array(_) => self.arbitrary(to, true, Source::Unmodelled).term(),
                _ => self.wrap(term, own),
            },
            _ => term,
        }
    }

    pub(super) fn write(&mut self, place: &Place, value: Value) {
        self.write_block(place, value, None);
    }

    pub(super) fn write_block(&mut self, place: &Place, value: Value, count: Option<&Term>) {
        let mut updates = Vec::new();
        self.updates(place, value, count, &mut updates);
        self.emit(Command::Assign(updates));
        let cells = || place.choices.iter().map(|choice| choice.cell);
        self.note(|usage| usage.writes.extend(cells()));
        self.overlap(cells());
        self.clobber(&place.vague);
    }

    /// Adds the assignments that put `value` in `place` to `out`.
    pub(super) fn updates(
        &mut self,
        place: &Place,
        value: Value,
        count: Option<&Term>,
        out: &mut Vec<(Var, Term)>,
    ) {
        let length = self.block_length(&place.ty, count);
        let ty = place.ty.element();
        if let Value::Record(fields) = value {
            for (number, value) in fields.into_iter().enumerate() {
                let field = self.member(place, number);
                self.updates(&field, value, length.as_ref(), out);
            }
            return;
        } else if !ty.is_scalar() {
            return;
        }
        let targets = value.targets();
        for target in &place.vague {
            match *target {
                Target::Cell(cell) => self.memory.receive(cell, &targets),
                _ => self.memory.escape(&targets),
            }
        }
        for Choice { when, cell, index } in &place.choices {
            self.memory.receive(*cell, &targets);
            let own = self.memory.cells[*cell].ty.element().clone();
            let value = match value.clone() {
                Value::Number(term) => Value::Number(self.reinterpret(term, ty, &own)),
                pointer => pointer,
            };
            let total = self.memory.cells[*cell].total.filter(|_| !self.memory.is_dynamic(*cell));
            let is_whole = *index == Term::int(0) && length == total.map(Term::int);
            for (var, new) in self.store(*cell).parts(value) {
                let old = Term::from(var);
                let updated = match (var.sort.element(), &length) {
                    (None, None) => Term::ite(when.clone(), new, old),
                    (None, Some(length)) => {
                        let applies = Term::all([when.clone(), length.with(Op::Gt, 0)]);
                        Term::ite(applies, first_of(new), old)
                    }
                    (Some(_), None) => {
                        let new = Term::ite(when.clone(), new, old.with(Op::Select, index));
                        Term::app(Op::Store, [old, index.clone(), new])
                    }
                    (Some(_), Some(_)) if is_whole => Term::ite(when.clone(), new, old),
                    (Some(_), Some(length)) => {
                        let (source, from) = match new.as_app() {
                            Some((Op::Copy, [_, _, source, from, _])) => {
                                (source.clone(), from.clone())
                            }
                            _ => (new, Term::int(0)),
                        };
                        let length = Term::ite(when.clone(), length.clone(), Term::int(0));
                        Term::app(Op::Copy, [old, index.clone(), source, from, length])
                    }
                };
                out.push((var, updated));
            }
        }
    }

    /// Gives `var` a value from `source`.
    pub(super) fn draw(&mut self, var: Var, ty: &Type, source: Source) {
        match source {
            Source::Zero => self.set(var, zero_of(var.sort)),
            Source::Unmodelled => self.emit(Command::Approximate(var)),
            Source::Input(name) => {
                self.emit(Command::Input { var, name: name.into() });
                if let (Kind::Float(precision), Sort::Real) = (&ty.kind, var.sort) {
                    let rounded = self.round(var.into(), *precision);
                    if rounded != var.into() {
                        self.set(var, rounded);
                    }
                }
            }
        }
    }

    /// A value of type `ty`, or a block of such values, from `source`.
    pub(super) fn arbitrary(&mut self, ty: &Type, is_block: bool, source: Source) -> Value {
        let (is_block, ty) = (is_block || ty.is_array(), ty.element());
        if let Some(record) = self.tree.types.record(ty).filter(|record| !record.is_union) {
            let fields = record.fields.iter().map(|field| match source {
                Source::Input(name) => self.arbitrary(
                    &field.ty,
                    is_block,
                    Source::Input(&format!("{name}.{}", field.name)),
                ),
                _ => self.arbitrary(&field.ty, is_block, source),
            });
            return Value::Record(fields.collect());
        }
        let spread = |value: Value| if is_block { value.map(&mut filled) } else { value };
        match (&ty.kind, source) {
            _ if !ty.is_scalar() => Value::Void,
            (Kind::Pointer(_), Source::Zero) => spread(Value::Pointer(Pointer::null())),
            (Kind::Float(_), Source::Zero) => spread(Value::Number(zero_of(Sort::Real))),
            (_, Source::Zero) => spread(Value::Number(Term::int(0))),
            (Kind::Pointer(pointee), Source::Input(name)) if !is_block => {
                Value::Pointer(self.input_pointer(name, pointee))
            }
            _ => {
                let var =
                    self.variable(&format!("tmp{}", self.program.variables.len()), ty, is_block);
                self.draw(var, ty, source);
                if ty.is_arithmetic() {
                    return Value::Number(var.into());
                }
                let mut pointer = spread(Value::Pointer(Pointer::null())).pointer();
                (pointer.address, pointer.targets) = (var.into(), [Target::Foreign].into());
                Value::Pointer(pointer)
            }
        }
    }
}

fn first_of(block: Term) -> Term {
    match block.as_app() {
        Some((Op::Filled, [element])) => element.clone(),
        Some((Op::Copy, [_, _, source, from, _])) => source.with(Op::Select, from),
        _ => block.with(Op::Select, 0),
    }
}
