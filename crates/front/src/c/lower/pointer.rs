//! Pointers: their validity, comparison and conversion, and those that the environment provides.

use invaria_logic::{Formula, Op, Sort, Term};
use invaria_math::Int;
use invaria_program::{Command, Range, Variable};

use super::value::Pointer;
use super::{Lowering, between};
use crate::c::memory::{Cell, CellId, Origin, Target};
use crate::c::tree::{RoutineId, Slice};
use crate::c::types::Type;

/// The address of a function, which lies below that of any object.
pub fn routine_address(id: RoutineId) -> Term {
    Term::int(Int::power_of_two(39) + Int::from(id))
}

/// The tag of a pointer to the environment's own memory, which is the last choice and so takes any.
pub fn usual_tag(cells: &[CellId]) -> CellId {
    cells.last().copied().unwrap_or(1 << 20)
}

impl Lowering<'_, '_> {
    /// Whether `count` elements from `pointer` on may be accessed, for a positive `count`.
    pub(super) fn is_valid(&mut self, pointer: &Pointer, count: Term) -> Formula {
        let Some(cases) = self.cases(pointer) else {
            return Term::all([!pointer.is_null(), self.doubt()]);
        };
        let mut parts =
            vec![self.is_inside(pointer, Term::int(0), count), Term::from(!cases.is_empty())];
        for (when, cell) in cases {
            let alive = self.is_alive(cell, &pointer.low);
            parts.push(when.with(Op::Implies, alive));
        }
        Term::all(parts)
    }

    /// Whether the one of `cases` that applies is no string literal and no `const` object.
    pub(super) fn is_writable(
        &self,
        cases: impl IntoIterator<Item = (Formula, CellId)>,
    ) -> Formula {
        let fixed = cases.into_iter().filter(|(_, cell)| self.memory.is_constant(*cell));
        Term::all(fixed.map(|(when, _)| !when))
    }

    /// Whether the elements from `first` up to `end` lie in the extent of `pointer`.
    fn is_inside(&self, pointer: &Pointer, first: Term, end: Term) -> Formula {
        let Pointer { address, low, high, .. } = pointer;
        let from_start = match first.as_int() {
            Some(first) if address == low => Term::from(!first.is_negative()),
            _ => low.with(Op::Le, address.clone() + first),
        };
        let to_end = match end.as_int() {
            Some(end) if end.is_one() => address.with(Op::Lt, high),
            _ => (address.clone() + end).with(Op::Le, high),
        };
        Term::all([from_start, to_end])
    }

    /// The pointer of `slice`, and its first offset and the one after its last, in elements.
    fn bounds(&mut self, slice: &Slice) -> (Pointer, Term, Term) {
        let pointer = self.value(&slice.pointer).pointer();
        let each = self.count(slice.pointer.ty.pointee().unwrap_or(&Type::VOID));
        let (first, last) = (self.value(&slice.first).term(), self.value(&slice.last).term());
        let end = match last.as_app() {
            Some((Op::Sub, [end, one])) if *one == Term::int(1) => end.clone(),
            _ => last + 1,
        };
        (pointer, first * &each, end * each)
    }

    pub(super) fn valid_slice(&mut self, slice: &Slice) -> Formula {
        let (mut pointer, first, end) = self.bounds(slice);
        let is_empty = end.with(Op::Le, &first);
        pointer.address = pointer.address + &first;
        Term::any([is_empty, self.is_valid(&pointer, end - first)])
    }

    pub(super) fn separated(&mut self, slices: &[Slice]) -> Formula {
        let bounds: Vec<_> = slices.iter().map(|slice| self.bounds(slice)).collect();
        let mut parts = Vec::new();
        for (at, (p, p_first, p_end)) in bounds.iter().enumerate() {
            for (q, q_first, q_end) in &bounds[..at] {
                let precedes = |p: &Pointer, end: &Term, q: &Pointer, first: &Term| {
                    (p.address.clone() + end).with(Op::Le, q.address.clone() + first)
                };
                // Cells of different types may share bytes. To assume less is harmless.
                let is_required = self.body.routine.is_none();
                let cells = self.memory.choices(&(&p.targets | &q.targets));
                let is_exact = cells.is_some_and(|cells| is_required || self.is_uniform(&cells));
                let apart = if is_exact { p.tag.with(Op::Ne, &q.tag) } else { self.doubt() };
                let empty = [p_end.with(Op::Le, p_first), q_end.with(Op::Le, q_first)];
                let ordered = [precedes(p, p_end, q, q_first), precedes(q, q_end, p, p_first)];
                let ordered = ordered.into_iter().filter(|_| is_exact || is_required);
                parts.push(Term::any([apart].into_iter().chain(empty).chain(ordered)));
            }
        }
        Term::all(parts)
    }

    /// When the addresses of `p` and `q` are counted from one origin.
    pub(super) fn share_origin(&self, p: &Pointer, q: &Pointer) -> Formula {
        match self.memory.choices(&(&p.targets | &q.targets)) {
            Some(cells) if cells.len() > 1 && !p.targets.is_empty() && !q.targets.is_empty() => {
                p.tag.with(Op::Eq, &q.tag)
            }
            _ => Term::TRUE,
        }
    }

    /// When `pointer` points into a cell that passes `test`.
    fn points_into(&self, pointer: &Pointer, test: impl Fn(&Cell) -> bool) -> Formula {
        let cases = self.cases(pointer).unwrap_or_default().into_iter();
        Term::any(cases.filter(|(_, cell)| test(&self.memory.cells[*cell])).map(|(when, _)| when))
    }

    /// When the comparison of `p` and `q` depends on where objects lie, which is not modelled.
    fn depends_on_layout(&mut self, p: &Pointer, q: &Pointer) -> Formula {
        let (p_is_freed, q_is_freed) = (self.is_freed(p), self.is_freed(q));
        let is_allocated = |cell: &Cell| matches!(cell.origin, Origin::Heap(_));
        let is_constant = |cell: &Cell| cell.ty.element().constant;
        let is_literal = |cell: &Cell| is_constant(cell) && cell.name.is_empty();
        let is_outside = |cell: &Cell| cell.origin == Origin::Outside;
        // The cell of a field leaves out what lies between one struct's field and the next one's.
        let has_gaps = |cell: &Cell| {
            !std::ptr::eq(cell, &self.memory.cells[cell.root]) && cell.total != cell.ty.count()
        };
        let apart = !self.share_origin(p, q);
        let one_way = |p: &Pointer, q: &Pointer, is_freed: Formula| {
            let over_gap = Term::all([self.points_into(p, has_gaps), p.high.with(Op::Eq, &q.low)]);
            let adjoins = Term::all([
                Term::any([apart.clone(), over_gap]),
                p.address.with(Op::Eq, &p.high),
                q.address.with(Op::Eq, &q.low),
            ]);
            // The environment's own memory also stands for the constants that it can point to.
            let stands_in =
                [self.points_into(p, is_outside), self.points_into(q, is_constant), apart.clone()];
            let is_reused =
                [is_freed, self.points_into(q, is_allocated), p.low.with(Op::Ne, &q.low)];
            Term::any([adjoins, Term::all(stands_in), Term::all(is_reused)])
        };
        let merged =
            [self.points_into(p, is_literal), self.points_into(q, is_literal), apart.clone()];
        let reasons =
            Term::any([one_way(p, q, p_is_freed), one_way(q, p, q_is_freed), Term::all(merged)]);
        Term::all([reasons, !p.is_null(), !q.is_null()])
    }

    /// Whether `cells` have one type. A struct and its first field have one address, but are two cells.
    fn is_uniform(&self, cells: &[CellId]) -> bool {
        let types = cells.iter().map(|&cell| &self.memory.cells[cell].ty);
        types.clone().zip(types.skip(1)).all(|(a, b)| self.tree.types.alike(a, b))
    }

    pub(super) fn compare_pointers(&mut self, op: Op, p: &Pointer, q: &Pointer) -> Formula {
        let (by_address, together) = (p.address.with(op, &q.address), self.share_origin(p, q));
        let targets = &p.targets | &q.targets;
        let Some(cells) = self.memory.choices(&targets) else {
            // Without tags, only addresses tell objects apart, and for these they do not.
            let is_ambiguous = |target: &Target| {
                let Target::Cell(id) = *target else { return matches!(target, Target::Untyped(_)) };
                let Cell { ty, root, name, .. } = &self.memory.cells[id];
                *root != id || name.is_empty() || self.tree.types.record(ty.element()).is_some()
            };
            let is_exact = !targets.iter().any(is_ambiguous);
            let is_exact = Term::any([is_exact.into(), p.is_null(), q.is_null()]);
            return self.exact_if(is_exact, by_address, Self::toss);
        };
        let is_uniform = self.is_uniform(&cells);
        let is_modelled = !self.depends_on_layout(p, q);
        if !matches!(op, Op::Eq | Op::Ne) || !is_uniform {
            let is_exact = Term::any([together, p.is_null(), q.is_null()]);
            return self.exact_if(Term::all([is_exact, is_modelled]), by_address, Self::toss);
        } else if cells.iter().all(|&cell| self.memory.fixed_extent(cell).is_some()) {
            return self.exact_if(is_modelled, by_address, Self::toss);
        }
        let equal =
            Term::all([p.address.with(Op::Eq, &q.address), Term::any([p.is_null(), together])]);
        self.exact_if(is_modelled, if op == Op::Eq { equal } else { !equal }, Self::toss)
    }

    /// An address that is not modelled, but for whether it is null.
    pub(super) fn some_address(&mut self, is_null: Formula) -> Term {
        if is_null == Term::TRUE {
            return Term::int(0);
        }
        let (range, usual) = (between(1, Int::power_of_two(64)), between(1 << 16, 1 << 24));
        let variable = Variable { range: Some(range), usual: Some(usual), ..Variable::default() };
        let var = self.program.declare("address", Sort::Pointer, variable);
        self.emit(Command::Approximate(var));
        Term::ite(is_null, 0, var)
    }

    pub(super) fn convert_pointer(&mut self, pointer: Pointer, from: &Type, to: &Type) -> Pointer {
        let targets = self.memory.view(&pointer.targets, to);
        let is_counted =
            |own: &Target| matches!(own, Target::Cell(_) | Target::Routine(_) | Target::Untyped(_));
        if targets.iter().all(is_counted) || self.tree.types.alike(from, to) {
            return Pointer { targets, ..pointer };
        }
        // The unit of the address changes, and its origin is not known.
        Pointer::bare(self.some_address(pointer.is_null()), targets)
    }

    /// `pointer`, which has type `ty`, with its address in units of that. It may have been stored as another.
    pub(super) fn counted_in(&mut self, pointer: Pointer, ty: &Type) -> Pointer {
        let Some(pointee) = ty.pointee() else { return pointer };
        let differs = |target: &Target| matches!(*target, Target::Cell(cell) if !self.tree.types.alike(&self.memory.cells[cell].ty, pointee));
        if pointer.targets.iter().any(differs) {
            self.convert_pointer(pointer, &Type::VOID, pointee)
        } else {
            pointer
        }
    }

    /// That `pointer` points into one of `cells`, with an extent that fits.
    fn is_among(&self, pointer: &Pointer, cells: &[CellId]) -> Formula {
        let fits = |&cell: &CellId| {
            Term::all([pointer.tag.with(Op::Eq, Int::from(cell)), self.extent_in(pointer, cell)])
        };
        if cells.len() > 1 { Term::any(cells.iter().map(fits)) } else { Term::TRUE }
    }

    /// What is known of the extent of `pointer` if it points into `cell`.
    fn extent_in(&self, pointer: &Pointer, cell: CellId) -> Formula {
        let Pointer { low, high, .. } = pointer;
        let (own, base) = (&self.memory.cells[cell], Term::int(self.memory.base(cell)));
        match (self.memory.fixed_extent(cell), own.ty.count()) {
            (Some(length), _) => {
                Term::all([low.with(Op::Eq, &base), high.with(Op::Eq, base + Term::int(length))])
            }
            (_, Some(length)) if own.root != cell => {
                high.with(Op::Le, low.clone() + Term::int(length))
            }
            _ => Term::TRUE,
        }
    }

    /// The parts of a pointer in an array of inputs are drawn apart, and only some fit together.
    pub(super) fn assume_well_formed(&mut self, pointer: &Pointer) {
        let Pointer { low, high, targets, .. } = pointer;
        // What a point shows takes no commands.
        if self.body.unchecked && self.body.routine.is_some() {
            return;
        }
        let Some(cells) = self.memory.choices(targets) else { return };
        let is_proper = Term::all([low.with(Op::Gt, 0), self.is_among(pointer, &cells)]);
        self.assume(Term::any([is_proper, high.with(Op::Le, low)]));
    }

    fn input(&mut self, name: String, sort: Sort, range: Range, usual: Range) -> Term {
        let variable = Variable { range: Some(range), usual: Some(usual), ..Variable::default() };
        let var = self.program.declare(&name, sort, variable);
        self.emit(Command::Input { var, name });
        var.into()
    }

    /// A pointer from the environment: null, or into an object of any size, which others may share.
    pub(super) fn input_pointer(&mut self, name: &str, pointee: &Type) -> Pointer {
        let source = format!("{} {name} {}", self.body.graph.name, self.body.call);
        let targets = self.memory.environment(pointee, &source);
        if !self.memory.sees_bytes(pointee) {
            self.assumptions
                .insert("a pointer from the environment points to objects of its own type");
        }
        let limit = Int::power_of_two(63);
        let all = between(0, limit - Int::ONE);
        let address =
            self.input(name.into(), Sort::Pointer, all.clone(), between(1 << 16, 1 << 24));
        let is_untyped = self.tree.types.is_untyped(pointee);
        let Some(cells) = self.memory.choices(&targets).or(is_untyped.then(Vec::new)) else {
            return Pointer::bare(address, targets);
        };
        let after = self.input(
            format!("\\length({name})"),
            Sort::Int,
            all.clone(),
            between(1 << 20, 1 << 24),
        );
        let before = self.input(format!("\\offset({name})"), Sort::Int, all.clone(), between(0, 0));
        let (low, high) = (address.clone() - before, address.clone() + after);
        let is_null = Term::all([address.with(Op::Eq, 0), low.with(Op::Eq, &high)]);
        self.assume(Term::any([low.with(Op::Gt, 0), is_null]));
        let usual = usual_tag(&cells);
        let mut pointer = Pointer { address, tag: Term::int(usual), low, high, targets };
        if cells.len() != 1 {
            let name = format!("\\target({name})");
            pointer.tag = self.input(name, Sort::Int, all, between(usual, usual));
        }
        self.assume(self.is_among(&pointer, &cells));
        pointer
    }
}
