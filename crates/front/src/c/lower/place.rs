//! Lvalues: which elements of which cells an expression may stand for.

use invaria_logic::{Formula, Op, Term};
use invaria_math::Int;
use invaria_program::CheckKind;

use super::entry::Work;
use super::value::{Pointer, Value, shift};
use super::{Lowering, between};
use crate::c::memory::{CellId, Target, Targets};
use crate::c::tree::{Expr, ExprKind, ObjectId};
use crate::c::types::{Kind, Length, Type};

#[derive(Clone, Debug)]
pub struct Place {
    pub ty: Type,
    /// Exactly one of them applies. There are none if the place is not modelled.
    pub choices: Vec<Choice>,
    /// Where a place that is not modelled may be.
    pub vague: Targets,
}

#[derive(Clone, Debug)]
pub struct Choice {
    pub when: Formula,
    pub cell: CellId,
    /// Of the first element. It means nothing in a cell that has only one.
    pub index: Term,
}

impl Place {
    pub fn opaque(ty: Type) -> Place {
        Place { ty, choices: Vec::new(), vague: [Target::Opaque].into() }
    }
}

impl Lowering<'_, '_> {
    pub(super) fn place(&mut self, expr: &Expr) -> Place {
        let place = match &expr.kind {
            ExprKind::Object(id) => self.object(*id),
            ExprKind::Temporary(id, declaration) => {
                self.statement(declaration);
                self.object(*id)
            }
            ExprKind::Member(base, number) => {
                self.note_view(expr);
                let base = self.place(base);
                self.member(&base, *number)
            }
            ExprKind::Index(array, index) => {
                self.note_view(expr);
                self.element(array, index, expr)
            }
            ExprKind::Deref(pointer) => {
                self.note_view(expr);
                let mut pointer = self.value(pointer).pointer();
                pointer.targets = self.memory.view(&pointer.targets, &expr.ty);
                if !self.body.unchecked {
                    // Of an array, this checks the first element; the others have their own checks.
                    let valid = self.is_valid(&pointer, Term::int(1));
                    self.check(CheckKind::Bounds, valid, expr.span);
                }
                self.pointee(pointer, &expr.ty)
            }
            _ => Place::opaque(expr.ty.clone()),
        };
        Place { ty: expr.ty.clone(), ..place }
    }

    pub(super) fn object(&mut self, id: ObjectId) -> Place {
        let id = self.tree.linked_object(id);
        let object = &self.tree.objects[id];
        let (ty, cell) = (object.ty.clone(), self.memory.object(id));
        if object.is_static && !self.initializers.contains_key(&id) {
            self.initializers.insert(id, invaria_program::Function::new(""));
            self.waiting.push(Work::Initialize(id));
        }
        if matches!(ty.kind, Kind::Array(_, Length::Open | Length::Unknown)) {
            return Place { ty, choices: Vec::new(), vague: [Target::Cell(cell)].into() };
        }
        let is_dynamic = self.memory.is_dynamic(cell);
        let index = if is_dynamic { self.frame_address(id).into() } else { Term::int(0) };
        Place { ty, choices: vec![Choice { when: Term::TRUE, cell, index }], vague: Targets::new() }
    }

    pub(super) fn member(&mut self, base: &Place, number: usize) -> Place {
        let record = self.tree.types.record(base.ty.element());
        let ty = record.map_or(Type::VOID, |record| record.fields[number].ty.clone());
        let ty = ty.qualified(false, base.ty.element().volatile);
        let mut place = Place { ty, choices: Vec::new(), vague: Targets::new() };
        if record.is_some_and(|record| record.fields[number].is_flexible) {
            // It lies over whatever follows its struct.
            let known = base.choices.iter().map(|choice| Target::Cell(choice.cell));
            place.vague = self.blurred(&known.chain(base.vague.iter().copied()).collect());
            return place;
        }
        let is_union = record.is_some_and(|record| record.is_union);
        let unmodelled = |cell| if is_union { Target::Within(cell) } else { Target::Opaque };
        for Choice { when, cell, index } in &base.choices {
            let Some(cell) = self.memory.field(*cell, number) else {
                place.choices.clear();
                place.vague = base.choices.iter().map(|choice| unmodelled(choice.cell)).collect();
                return place;
            };
            let index = index.clone() * self.count(&place.ty);
            place.choices.push(Choice { when: when.clone(), cell, index });
        }
        let mut field = |target: &Target| match *target {
            Target::Cell(cell) => {
                self.memory.field(cell, number).map_or(unmodelled(cell), Target::Cell)
            }
            other => other,
        };
        place.vague = base.vague.iter().map(&mut field).collect();
        place
    }

    fn element(&mut self, array: &Expr, index: &Expr, whole: &Expr) -> Place {
        let (mut place, index) = self.place_and_value([array, index], 0);
        let index = self.compact(index.term());
        let inside = match array.ty.kind {
            _ if self.body.unchecked => Term::TRUE,
            Kind::Array(_, Length::Fixed(1)) if place.choices.is_empty() => {
                Term::any([index.with(Op::Eq, 0), self.doubt()])
            }
            Kind::Array(_, Length::Fixed(length @ 1..)) => {
                self.within(&index, &between(0, length - 1), false)
            }
            Kind::Array(_, Length::Variable(holder)) => {
                Term::all([index.with(Op::Ge, 0), index.with(Op::Lt, self.length(holder))])
            }
            _ => self.doubt(),
        };
        self.check(CheckKind::Bounds, inside, whole.span);
        let offset = index * self.count(&whole.ty);
        for choice in &mut place.choices {
            choice.index = choice.index.clone() + &offset;
        }
        place
    }

    fn length(&mut self, holder: ObjectId) -> Term {
        let place = self.object(holder);
        self.load(&place).term()
    }

    /// The number of elements in `ty`, over all its dimensions.
    pub(super) fn count(&mut self, ty: &Type) -> Term {
        let Kind::Array(element, length) = &ty.kind else { return Term::int(1) };
        let length = match *length {
            Length::Fixed(length) => Term::int(length),
            Length::Variable(holder) => self.length(holder),
            Length::Open | Length::Unknown => self.some_integer(between(1, i64::MAX)),
        };
        length * self.count(element)
    }

    /// For each cell that `pointer` may point into, when it does.
    pub(super) fn cases(&self, pointer: &Pointer) -> Option<Vec<(Formula, CellId)>> {
        let cells = self.memory.choices(&pointer.targets)?;
        let is = |cell: &CellId| pointer.tag.with(Op::Eq, Int::from(*cell));
        let Some((last, others)) = cells.split_last() else { return Some(Vec::new()) };
        // The last takes any other tag, so that a proof need not know which ones there can be.
        let otherwise = Term::all(others.iter().map(|cell| !is(cell)));
        Some(others.iter().map(|cell| (is(cell), *cell)).chain([(otherwise, *last)]).collect())
    }

    /// What `pointer` points to, which is not checked.
    pub(super) fn pointee(&mut self, mut pointer: Pointer, ty: &Type) -> Place {
        if pointer.targets.len() > 1 {
            pointer.address = self.compact(pointer.address);
            pointer.tag = self.compact(pointer.tag);
        }
        let Some(cases) = self.cases(&pointer).filter(|_| !self.tree.types.is_untyped(ty)) else {
            return Place { ty: ty.clone(), choices: Vec::new(), vague: pointer.targets };
        };
        let choice = |(when, cell)| Choice {
            when,
            cell,
            index: shift(pointer.address.clone(), -self.memory.base(cell)),
        };
        Place {
            ty: ty.clone(),
            choices: cases.into_iter().map(choice).collect(),
            vague: Targets::new(),
        }
    }

    pub(super) fn address(&mut self, place: Place) -> Pointer {
        let count = self.count(&place.ty);
        let pointers = place.choices.into_iter().rev().map(|Choice { when, cell, index }| {
            let (low, tag) = (shift(index, self.memory.base(cell)), Term::int(cell));
            let high = shift(low.clone() + &count, Int::ZERO);
            let targets = [Target::Cell(cell)].into();
            (when, Value::Pointer(Pointer { address: low.clone(), tag, low, high, targets }))
        });
        let joined = pointers.reduce(|(_, rest), (when, own)| {
            (Term::TRUE, own.zip(rest, &mut |own, rest| Term::ite(when.clone(), own, rest)))
        });
        joined.map(|(_, pointer)| pointer.pointer()).unwrap_or_else(|| {
            // An empty place is one that no run reaches.
            let opaque = (!place.vague.is_empty()).then_some(Target::Opaque);
            let address = self.some_address(Term::FALSE);
            Pointer::bare(address, place.vague.into_iter().chain(opaque).collect())
        })
    }
}
