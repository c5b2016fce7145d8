//! What facts can name through pointers: numbers such as `s->size`, and arrays such as `a[]`.

use std::collections::{BTreeMap, BTreeSet};

use invaria_logic::{Element, Op, Sort, Term, Var};
use invaria_program::{PointKind, Variable, View};
use itertools::Itertools;

use super::Lowering;
use super::value::{Pointer, shift};
use crate::c::memory::Fate;
use crate::c::tree::{Expr, ExprKind, ObjectId};
use crate::c::types::Type;

/// What is read through pointer variables. It outlasts a pass.
#[derive(Default)]
pub struct Views {
    /// The numbers, such as `*p` and `s->size`.
    numbers: BTreeMap<ObjectId, BTreeMap<String, Expr>>,
    /// The fields that are indexed, such as `s->items`.
    arrays: BTreeMap<ObjectId, BTreeMap<String, Expr>>,
    /// The pointers that are assigned after their declarations.
    moving: BTreeSet<ObjectId>,
}

/// An array that a point could show, before it is known what the function writes.
pub struct Reached {
    /// The pointer as the source spells it.
    pub name: String,
    /// The variable of the pointer that the way to it starts from.
    pub root: Var,
    pub element: Term,
    pub address: Term,
    pub object: Term,
    ty: Type,
}

impl Reached {
    /// The variables that hold its elements.
    pub fn contents(&self) -> impl Iterator<Item = Var> {
        let way = &self.address.variables() | &self.object.variables();
        self.element.occurrences().filter(move |var| !way.contains(var))
    }
}

impl Lowering<'_, '_> {
    /// The pointer variable that `place` lies behind, and how the source spells `place`.
    fn path_to(&self, place: &Expr) -> Option<(ObjectId, String)> {
        let (mut base, mut path) = (place, Vec::new());
        while let ExprKind::Member(whole, number) = &base.kind {
            path.push(self.tree.types.record(&whole.ty)?.fields[*number].name.as_str());
            base = whole;
        }
        let ExprKind::Deref(pointer) = &base.kind else { return None };
        let ExprKind::Object(id) = pointer.kind else { return None };
        let own = &self.tree.objects[id].name;
        let path = path.iter().rev().filter(|own| !own.is_empty()).join(".");
        let name = if path.is_empty() { format!("*{own}") } else { format!("{own}->{path}") };
        place.pure.then_some((id, name))
    }

    /// Notes that the function uses `place`, in case it is a number behind a pointer variable.
    pub(super) fn note_view(&mut self, place: &Expr) {
        let array = match &place.kind {
            ExprKind::Index(array, _) => Some(&**array),
            ExprKind::Deref(sum) if let ExprKind::Offset(_, base, _) = &sum.kind => Some(&**base),
            _ => None,
        };
        let named = array.unwrap_or(place);
        if let Some((id, name)) = place.ty.integer().and_then(|_| self.path_to(named)) {
            let Views { numbers, arrays, .. } = self.views;
            let known = if array.is_some() { arrays } else { numbers };
            let is_new = known.entry(id).or_default().insert(name, named.clone()).is_none();
            self.memory.learn(is_new);
        }
    }

    pub(super) fn note_move(&mut self, target: &Expr) {
        if let (ExprKind::Object(id), Some(_)) = (&target.kind, target.ty.pointee()) {
            let is_new = self.views.moving.insert(*id);
            self.memory.learn(is_new);
        }
    }

    fn is_still(&self, id: ObjectId) -> bool {
        !self.views.moving.contains(&id) && !self.tree.objects[id].address_taken
    }

    /// The ghosts of the numbers behind `objects`, each with its present value.
    pub(super) fn numbers_behind(&mut self, objects: &[ObjectId]) -> Vec<(Var, Term)> {
        let mut ghosts = Vec::new();
        for &id in objects {
            let numbers = self.views.numbers.get(&id).filter(|_| self.is_still(id)).cloned();
            for (name, expr) in numbers.into_iter().flatten() {
                let place = self.unchecked(|own| own.place(&expr));
                let is_shared =
                    place.choices.iter().any(|own| self.memory.has(own.cell, Fate::Shared));
                if place.choices.is_empty() || is_shared {
                    continue;
                }
                let (value, key) = (self.load(&place).term(), (id, name));
                let known = self.points.ghosts.get(&key).map(|(ghost, _)| *ghost);
                let ghost = known.unwrap_or_else(|| self.variable(&key.1, &expr.ty, false));
                self.points.ghosts.insert(key, (ghost, value.variables()));
                ghosts.push((ghost, value));
            }
        }
        ghosts
    }

    /// The arrays of integers behind `objects`. Of the pointers that move, only `parameters` count.
    pub(super) fn arrays_behind(
        &mut self,
        objects: &[ObjectId],
        parameters: &[ObjectId],
    ) -> Vec<Reached> {
        let mut found = Vec::new();
        for &id in objects {
            let object = &self.tree.objects[id];
            let is_fixed = self.is_still(id) || parameters.contains(&id) && !object.address_taken;
            let Some(pointee) = object.ty.pointee().filter(|_| is_fixed && !object.ty.volatile)
            else {
                continue;
            };
            let place = self.object(id);
            let pointer = self.load(&place).pointer();
            let Some(root) = pointer.address.as_var() else { continue };
            found.extend(self.reached(object.name.clone(), root, pointer, pointee));
            let fields = self.views.arrays.get(&id).filter(|_| self.is_still(id)).cloned();
            for (name, field) in fields.into_iter().flatten().filter(|own| own.0.contains("->")) {
                let edges = self.body.graph.edges.len();
                let place = self.unchecked(|own| own.place(&field));
                let (pointer, ty) = match field.ty.pointee() {
                    Some(ty) => (self.load(&place).pointer(), ty),
                    None => (self.address(place), field.ty.element()),
                };
                // A value that took commands to compute may be an approximation.
                if self.body.graph.edges.len() == edges {
                    found.extend(self.reached(name, root, pointer, ty));
                }
            }
        }
        found
    }

    /// The elements of type `ty` from `pointer` on, if all its targets are modelled as such.
    fn reached(&mut self, name: String, root: Var, pointer: Pointer, ty: &Type) -> Option<Reached> {
        let integer = ty.integer().filter(|_| !ty.volatile)?;
        let mut element = None;
        for (when, cell) in self.cases(&pointer)?.into_iter().rev() {
            let own = self.memory.cells[cell].ty.element();
            let is_plain = own.integer() == Some(integer) && !own.volatile;
            if !is_plain || self.memory.has(cell, Fate::Shared) {
                return None;
            }
            let contents = Term::from(self.store(cell).value);
            let index = shift(pointer.address.clone() + View::index(), -self.memory.base(cell));
            let is_array = contents.sort().element().is_some();
            let own = if is_array { contents.with(Op::Select, index) } else { contents };
            element = Some(element.map_or(own.clone(), |rest| Term::ite(when, own, rest)));
        }
        let Pointer { address, tag: object, .. } = pointer;
        Some(Reached { name, root, element: element?, address, object, ty: ty.clone() })
    }

    /// The views of `array` now and, if it changes, at the entry, when its variables had the values
    /// of their copies `at_entry`. A parameter that moves is followed from where it pointed then.
    pub(super) fn views_of(
        &mut self,
        array: &Reached,
        at_entry: impl Fn(Var) -> Option<Var>,
        written: &BTreeSet<Var>,
        kind: PointKind,
    ) -> Vec<View> {
        let (name, contents) = (&array.name, array.contents().collect_vec());
        let has_moved = at_entry(array.root).is_some();
        let start = |var| at_entry(var).filter(|_| has_moved && !contents.contains(&var));
        let now = if has_moved && kind != PointKind::Exit {
            format!("orig({name})[]")
        } else {
            format!("{name}[]")
        };

        let mut views = vec![self.view(&now, array, start)];
        let is_known = |var: Var| !written.contains(&var) || at_entry(var).is_some();
        if contents.iter().any(|var| written.contains(var))
            && array.element.occurrences().all(is_known)
        {
            views.push(self.view(&format!("orig({name}[])"), array, at_entry));
        }
        views
    }

    fn view(&mut self, name: &str, array: &Reached, copy: impl Fn(Var) -> Option<Var>) -> View {
        let range = array.ty.integer().map(|own| own.range());
        let variable = Variable { range, ..Variable::default() };
        let var = self.program.declare(name, Sort::Array(Element::Int), variable);
        let [element, address, object] = [&array.element, &array.address, &array.object]
            .map(|term| term.substitute(|var| copy(var).map(Term::from)));
        View { var, element, address, object }
    }
}
