//! The variables that hold a cell of memory.
//!
//! A cell with one element is a scalar variable, and any other is an array. A pointer has hidden
//! variables beside its address, where its targets alone do not tell them.

use invaria_logic::{Element, Sort, Term, Var};
use invaria_math::Int;
use invaria_program::Variable;

use super::pointer::usual_tag;
use super::value::{Pointer, Value};
use super::{Lowering, between, integer};
use crate::c::memory::{CellId, Origin, Target, Targets};
use crate::c::types::{Kind, Type};

#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub value: Var,
    pub tag: Option<Var>,
    pub extent: Option<(Var, Var)>,
}

impl Store {
    pub fn vars(self) -> impl Iterator<Item = Var> {
        let extent = self.extent.into_iter().flat_map(|(low, high)| [low, high]);
        [self.value].into_iter().chain(self.tag).chain(extent)
    }

    /// What each variable receives of `value`.
    pub fn parts(self, value: Value) -> impl Iterator<Item = (Var, Term)> {
        let Pointer { address, tag, low, high, .. } = value.pointer();
        let extent = self.extent.map(|(own_low, own_high)| [(own_low, low), (own_high, high)]);
        let tag = self.tag.map(|own| (own, tag));
        [(self.value, address)].into_iter().chain(tag).chain(extent.into_iter().flatten())
    }
}

impl Lowering<'_, '_> {
    /// A variable for a number or an address of type `ty`, or for an array of those.
    pub(super) fn variable(&mut self, name: &str, ty: &Type, is_array: bool) -> Var {
        let mut variable = Variable::default();
        let element = match ty.kind {
            Kind::Int(own) => {
                variable.range = Some(own.range());
                variable.may_overflow =
                    integer::may_overflow(own, self.tree.types.machine.int_bits);
                Element::Int
            }
            Kind::Float(_) => Element::Real,
            _ => {
                variable.usual = Some(between(1 << 16, 1 << 24));
                Element::Pointer
            }
        };
        let array = Sort::Array(element);
        let sort = array.element().filter(|_| !is_array).unwrap_or(array);
        let var = self.program.declare(name, sort, variable);
        if let Kind::Float(precision) = ty.kind {
            if self.is_exact() {
                self.assumptions.insert("floating point is exact arithmetic");
            } else if !is_array {
                let faithful = self.is_finite(&var.into(), precision);
                self.program.variables[var.index()].faithful = Some(faithful);
            }
        }
        var
    }

    /// New variables for a scalar of type `ty`, or for an array of those.
    pub(super) fn new_store(
        &mut self,
        name: &str,
        ty: &Type,
        is_array: bool,
        targets: &Targets,
    ) -> Store {
        let value = self.variable(name, ty, is_array);
        self.size += 1;
        let Some(pointee) = ty.pointee() else { return Store { value, tag: None, extent: None } };
        let types = &self.tree.types;
        if !types.is_untyped(pointee) && !pointee.is_array() && pointee.signature().is_none() {
            let (regions, key) =
                (&mut self.variables.regions, (targets.clone(), types.size(pointee)));
            let next = regions.len() as u32;
            self.program.variables[value.index()].region =
                Some(*regions.entry(key).or_insert(next));
        }
        let region = self.program.variable(value).region;
        let cells = self.memory.choices(targets).unwrap_or_default();
        let needs_all = is_array || targets.iter().any(|own| matches!(own, Target::Untyped(_)));
        let varies = cells.iter().any(|&cell| self.memory.fixed_extent(cell).is_none());
        let mut ghost = |role: &str, element, usual: Int| {
            let array = Sort::Array(element);
            let sort = array.element().filter(|_| !is_array).unwrap_or(array);
            let usual = Some(between(usual.clone(), usual));
            let region = region.filter(|_| element == Element::Pointer);
            let variable = Variable { usual, region, is_hidden: true, ..Variable::default() };
            self.program.declare(&format!("\\{role}({name})"), sort, variable)
        };
        let usual = usual_tag(&cells);
        let tag =
            (needs_all || cells.len() > 1).then(|| ghost("target", Element::Int, usual.into()));
        let extent = (needs_all || varies).then(|| {
            let low = ghost("start", Element::Pointer, Int::ONE);
            (low, ghost("end", Element::Pointer, Int::power_of_two(32)))
        });
        Store { value, tag, extent }
    }

    /// The variables of a cell of scalars.
    pub(super) fn store(&mut self, id: CellId) -> Store {
        if let Some(store) = self.variables.stores.get(&id) {
            return *store;
        }
        let (targets, is_dynamic) = (self.memory.contents(id), self.memory.is_dynamic(id));
        let cell = &self.memory.cells[id];
        let (name, ty, origin) = (cell.name.clone(), cell.ty.element().clone(), cell.origin);
        let name =
            if name.is_empty() { format!("tmp{}", self.program.variables.len()) } else { name };
        let store = self.new_store(&name, &ty, cell.is_repeated || is_dynamic, &targets);
        let (is_lasting, is_exposed) = match origin {
            Origin::Object(id) => {
                (self.tree.objects[id].is_static, self.tree.objects[id].address_taken)
            }
            _ => (true, true),
        };
        for var in store.vars() {
            self.program.variables[var.index()].global = is_lasting || is_dynamic;
            self.variables.exposed.extend((is_lasting || is_exposed).then_some(var));
        }
        self.variables.stores.insert(id, store);
        store
    }

    /// The value in `store`, of whose variables `read` gives the wanted part.
    pub(super) fn assemble(
        &self,
        store: Store,
        targets: Option<Targets>,
        read: impl Fn(Var) -> Term,
    ) -> Value {
        let Some(targets) = targets else { return Value::Number(read(store.value)) };
        let cells = self.memory.choices(&targets).unwrap_or_default();
        let address = read(store.value);
        let tag = match cells[..] {
            [only] if address.sort().is_number() => Term::int(only),
            _ => store.tag.map_or(Term::int(0), &read),
        };
        let (low, high) =
            store.extent.map(|(low, high)| (read(low), read(high))).unwrap_or_else(|| {
                let bound = |is_end: bool| {
                    let of = |&cell: &CellId| {
                        let length = self.memory.fixed_extent(cell).filter(|_| is_end).unwrap_or(0);
                        (
                            tag.with(invaria_logic::Op::Eq, Int::from(cell)),
                            Term::int(self.memory.base(cell) + Int::from(length)),
                        )
                    };
                    let cases = cells.iter().map(of).rev();
                    cases.reduce(|(_, rest), (test, own)| (Term::TRUE, Term::ite(test, own, rest)))
                };
                [false, true]
                    .map(|is_end| bound(is_end).map_or(Term::int(0), |(_, term)| term))
                    .into()
            });
        Value::Pointer(Pointer { address, tag, low, high, targets })
    }

    /// The cells of scalars that make up `cell`, in order.
    pub(super) fn leaves(&mut self, cell: CellId) -> Vec<CellId> {
        let ty = self.memory.cells[cell].ty.element();
        let Some(record) = self.tree.types.record(ty) else {
            return Vec::from_iter(ty.is_scalar().then_some(cell));
        };
        let fields: Vec<_> =
            (0..record.fields.len()).filter_map(|at| self.memory.field(cell, at)).collect();
        fields.into_iter().flat_map(|field| self.leaves(field)).collect()
    }

    /// The variables of all that is in `cell`, in order.
    pub(super) fn vars_of(&mut self, cell: CellId) -> Vec<Var> {
        self.leaves(cell).into_iter().flat_map(|leaf| self.store(leaf).vars()).collect()
    }

    /// The variables that a write to `cell` may change, of those that exist.
    pub(super) fn vars_behind(&self, cell: CellId) -> Vec<Var> {
        if self.memory.is_constant(cell) {
            return Vec::new();
        }
        let family = self.memory.family(cell).into_iter();
        family
            .filter_map(|cell| self.variables.stores.get(&cell))
            .flat_map(|own| own.vars())
            .collect()
    }
}
