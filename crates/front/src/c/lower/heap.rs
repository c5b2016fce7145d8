//! Objects that are made at run time, and operations on blocks of bytes.
//!
//! No address is used twice, so a pointer to a freed block stays invalid.

use invaria_logic::{Element, Formula, Op, Sort, Term, Var};
use invaria_math::Int;
use invaria_program::{CheckKind, Command, Variable};

use super::access::Source;
use super::value::{Pointer, Value, filled};
use super::{Lowering, between};
use crate::c::lexer::Span;
use crate::c::memory::{Cell, CellId, Fate, Origin, Target, Targets};
use crate::c::tree::ObjectId;
use crate::c::types::{Kind, Type};

/// What has been freed of a root.
#[derive(Clone, Copy)]
pub struct Freed {
    /// 0 while nothing has, which most proofs can do with.
    any: Var,
    /// 1 at the first address of each freed block.
    blocks: Var,
}

/// `bytes / size`, if that is known to leave nothing over.
fn divide_exactly(bytes: &Term, size: &Int) -> Option<Term> {
    let divide = |term: &Term| divide_exactly(term, size);
    match bytes.as_app() {
        _ if size.is_one() => Some(bytes.clone()),
        Some((Op::Mod, [inner, modulus])) => Some(divide(inner)?.with(Op::Mod, divide(modulus)?)),
        Some((op @ (Op::Add | Op::Sub), parts)) => {
            Some(Term::app(op, parts.iter().map(divide).collect::<Option<Vec<_>>>()?))
        }
        Some((Op::Mul, parts)) => parts.iter().enumerate().find_map(|(at, part)| {
            let mut parts = parts.to_vec();
            parts[at] = divide(part)?;
            Some(Term::app(Op::Mul, parts))
        }),
        _ => bytes.as_int().filter(|own| (*own % size).is_zero()).map(|own| Term::int(own / size)),
    }
}

impl Lowering<'_, '_> {
    fn global(&mut self, name: &str, sort: Sort) -> Var {
        let var =
            self.program.declare(name, sort, Variable { global: true, ..Variable::default() });
        self.variables.exposed.insert(var);
        var
    }

    fn freed(&mut self, root: CellId) -> Freed {
        let known = self.variables.freed.get(&root).copied();
        let freed = known.unwrap_or_else(|| Freed {
            any: self.global("\\any_freed", Sort::Int),
            blocks: self.global("\\freed", Sort::Array(Element::Int)),
        });
        *self.variables.freed.entry(root).or_insert(freed)
    }

    /// Whether the object in `cell` that starts at `low` still exists.
    pub(super) fn is_alive(&mut self, cell: CellId, low: &Term) -> Formula {
        let Cell { root, origin, .. } = self.memory.cells[cell];
        let has = |fate| self.memory.has(cell, fate);
        let is_lost = has(Fate::Lost) || has(Fate::Escaped);
        if has(Fate::Dangling) {
            return self.doubt();
        } else if matches!(origin, Origin::Object(_)) || !is_lost && !has(Fate::Freed) {
            return Term::TRUE;
        }
        let Freed { any, blocks } = self.freed(root);
        let is_spared = if is_lost || cell != root {
            self.doubt()
        } else {
            Term::from(blocks).with(Op::Select, low).with(Op::Eq, 0)
        };
        Term::any([Term::from(any).with(Op::Eq, 0), is_spared])
    }

    /// When `pointer` is known to point to a block that was freed.
    pub(super) fn is_freed(&mut self, pointer: &Pointer) -> Formula {
        let mut parts = Vec::new();
        for (when, cell) in self.cases(pointer).unwrap_or_default() {
            if self.memory.has(cell, Fate::Freed) && self.memory.cells[cell].root == cell {
                let Freed { any, blocks } = self.freed(cell);
                let flag = Term::from(blocks).with(Op::Select, &pointer.low);
                parts.push(Term::all([
                    when,
                    Term::from(any).with(Op::Ne, 0),
                    flag.with(Op::Ne, 0),
                ]));
            }
        }
        Term::any(parts)
    }

    /// Notes that any block of those in `targets` may have been freed.
    pub(super) fn lose(&mut self, targets: &Targets) {
        for target in targets {
            if let Target::Cell(cell) | Target::Within(cell) = *target
                && !matches!(self.memory.cells[cell].origin, Origin::Object(_))
            {
                self.memory.mark(cell, Fate::Lost);
                self.note(|usage| usage.writes.extend([cell]));
                let any = self.freed(self.memory.cells[cell].root).any;
                self.set(any, 1);
            }
        }
    }

    /// The address of `count` new elements of a dynamic root.
    pub(super) fn reserve(&mut self, root: CellId, count: Term) -> Term {
        let known = self.variables.next.get(&root).copied();
        let next = known.unwrap_or_else(|| self.global("\\next", Sort::Pointer));
        self.variables.next.insert(root, next);
        let address = self.snapshot(next.into());
        self.set(next, address.clone() + count + 1);
        address
    }

    /// Holds the address that a local of a recursive function has in the present call.
    pub(super) fn frame_address(&mut self, id: ObjectId) -> Var {
        let known = self.body.jumps.frame.get(&id).copied();
        let var = known.unwrap_or_else(|| self.temporary(Sort::Pointer, None));
        *self.body.jumps.frame.entry(id).or_insert(var)
    }

    /// Allocates `bytes`, which the environment may refuse unless they are on the stack.
    pub(super) fn allocate(&mut self, name: &str, bytes: Term, span: Span) -> Pointer {
        let root = self.memory.heap(span.start);
        let size = Int::from(self.tree.types.size(&self.memory.cells[root].ty).unwrap_or(1));
        let count = divide_exactly(&bytes, &size).unwrap_or_else(|| {
            let whole = bytes.with(Op::EuclidDiv, size.clone());
            if self.tree.types.record(&self.memory.cells[root].ty).is_none() {
                return whole;
            }
            // Of a struct that is cut short, some fields are there and some are not.
            let is_whole = bytes.with(Op::Mod, size).with(Op::Eq, 0);
            self.exact_if(is_whole, whole.clone(), |own| whole + own.some_integer(between(0, 1)))
        });
        let count = self.snapshot(count);
        let mut succeeds = Term::TRUE;
        if name == "alloca" {
            self.memory.mark(root, Fate::Dangling);
        } else {
            let var = self.flag();
            self.emit(Command::Input { var, name: format!("{name}() != NULL") });
            let most = self.tree.types.machine.word(true).range().high;
            succeeds = Term::all([
                Term::from(var).with(Op::Eq, 1),
                self.within(&bytes, &between(0, most), false),
            ]);
        }
        self.variables.zeroed.extend((name == "calloc").then_some(root));
        let first = self.reserve(root, count.clone());
        let address = self.snapshot(Term::ite(succeeds.clone(), first.clone(), Term::int(0)));
        let high = self.snapshot(Term::ite(succeeds, first + count, Term::int(0)));
        let targets = [Target::Cell(root)].into();
        Pointer { low: address.clone(), address, tag: Term::int(root), high, targets }
    }

    pub(super) fn release(&mut self, pointer: &Pointer, span: Span) {
        let Some(cases) = self.cases(pointer) else {
            let is_live = self.doubt();
            self.check(CheckKind::Bounds, Term::any([pointer.is_null(), is_live]), span);
            if pointer.targets.iter().any(|own| matches!(own, Target::Foreign | Target::Untyped(_)))
            {
                self.clobber(&[Target::Foreign].into());
            }
            return self.lose(&pointer.targets);
        };
        let mut parts = vec![pointer.address.with(Op::Eq, &pointer.low)];
        let (mut updates, mut lost) = (Vec::new(), Targets::new());
        for (when, cell) in cases {
            let Cell { root, origin, .. } = self.memory.cells[cell];
            let is_live = if matches!(origin, Origin::Object(_)) {
                Term::FALSE
            } else if root != cell {
                lost.insert(Target::Cell(cell));
                self.doubt()
            } else {
                self.memory.mark(cell, Fate::Freed);
                self.note(|usage| usage.writes.extend([cell]));
                let Freed { any, blocks } = self.freed(cell);
                let set = |old: Term| Term::ite(when.clone(), Term::int(1), old);
                let flag = set(Term::from(blocks).with(Op::Select, &pointer.low));
                updates.push((
                    blocks,
                    Term::app(Op::Store, [blocks.into(), pointer.low.clone(), flag]),
                ));
                updates.push((any, set(any.into())));
                self.is_alive(cell, &pointer.low)
            };
            parts.push(when.with(Op::Implies, is_live));
        }
        let nothing = self.split(!pointer.is_null());
        self.check(CheckKind::Bounds, Term::all(parts), span);
        self.emit(Command::Assign(updates));
        self.lose(&lost);
        self.enter(nothing);
    }

    pub(super) fn reallocate(&mut self, old: Pointer, bytes: Term, span: Span) -> Pointer {
        let is_empty = bytes.with(Op::Eq, 0);
        let mut new = self.allocate("realloc", bytes, span);
        if let Some(ty) = self.element_behind(&old) {
            new.targets = self.memory.view(&new.targets, &ty);
        }
        let refused = self.split(!new.is_null());
        match self.element_behind(&new).filter(|_| self.element_behind(&old).is_some()) {
            Some(ty) if self.memory.view(&old.targets, &ty) == old.targets => {
                let length = |own: &Pointer| own.high.clone() - &own.low;
                let count = length(&old).with(Op::Min, length(&new));
                self.copy_elements(new.clone(), old.clone(), &ty, &count);
            }
            _ => {
                self.blurred(&(&old.targets | &new.targets));
            }
        }
        self.enter(refused);
        // Asked for no bytes, glibc frees the block and returns null.
        let kept = self.split(Term::any([!new.is_null(), is_empty]));
        self.release(&old, span);
        self.enter(kept);
        new
    }

    /// The one type of all that `pointer` may point to.
    pub(super) fn element_behind(&self, pointer: &Pointer) -> Option<Type> {
        let cells = self.memory.choices(&pointer.targets)?;
        let mut types = cells.iter().map(|&cell| self.memory.cells[cell].ty.element());
        let first = types.next().filter(|first| first.kind != Kind::Void)?;
        types.all(|other| self.tree.types.alike(first, other)).then(|| first.unqualified())
    }

    /// The type and the number of the elements in `bytes` at each of `pointers`, if they are whole.
    /// The first pointer is the one that is written through.
    fn elements(
        &mut self,
        pointers: &[&Pointer],
        bytes: &Term,
        span: Span,
    ) -> Option<(Type, Term)> {
        let all = pointers.iter().flat_map(|own| own.targets.iter().copied()).collect();
        let ty = self.element_behind(&Pointer::bare(Term::int(0), all));
        let count = ty.as_ref().and_then(|ty| {
            let count =
                divide_exactly(bytes, &self.tree.types.size(ty).filter(|&size| size > 0)?.into())?;
            // Programs do clear several fields from the address of the first.
            let spills = |target: &Target| {
                let Target::Cell(id) = *target else { return false };
                let cell = &self.memory.cells[id];
                cell.root != id && count.as_int() > cell.ty.count().map(Int::from).as_ref()
            };
            (!pointers.iter().any(|own| own.targets.iter().any(spills))).then_some(count)
        });
        let mut writable = self.is_writable(self.cases(pointers[0]).unwrap_or_default());
        for pointer in pointers {
            let valid = match &count {
                Some(count) => Term::all([
                    self.is_valid(pointer, count.clone()),
                    std::mem::replace(&mut writable, Term::TRUE),
                ]),
                None => self.doubt(),
            };
            let is_empty = count.as_ref().unwrap_or(bytes).with(Op::Eq, 0);
            self.check(CheckKind::Bounds, Term::any([is_empty, valid]), span);
        }
        ty.zip(count)
    }

    /// `targets` as bytes.
    pub(super) fn blurred(&mut self, targets: &Targets) -> Targets {
        let blur = |target: &Target| match *target {
            Target::Cell(cell) => self.memory.blur(cell),
            other => other,
        };
        targets.iter().map(blur).collect()
    }

    /// Forgets what a write of bytes at `pointer` may change. In an array of numbers, it stays there.
    pub(super) fn clobber_bytes(&mut self, pointer: &Pointer) {
        let is_buffer = |target: &Target| match *target {
            Target::Cell(id) => {
                let cell = &self.memory.cells[id];
                cell.ty.element().is_arithmetic() && (cell.ty.is_array() || cell.root == id)
            }
            _ => false,
        };
        let (buffers, others): (Targets, Targets) =
            pointer.targets.iter().partition(|own| is_buffer(own));
        let others = self.blurred(&others);
        self.clobber(&(&buffers | &others));
    }

    fn copy_elements(&mut self, to: Pointer, from: Pointer, ty: &Type, count: &Term) {
        let count = Some(count).filter(|count| **count != Term::int(1));
        let (from, to) = (self.pointee(from, ty), self.pointee(to, ty));
        let block = self.load_block(&from, count);
        self.write_block(&to, block, count);
    }

    pub(super) fn copy_bytes(&mut self, to: &Pointer, from: &Pointer, bytes: &Term, span: Span) {
        if let Some((ty, count)) = self.elements(&[to, from], bytes, span) {
            return self.copy_elements(to.clone(), from.clone(), &ty, &count);
        }
        self.blurred(&from.targets);
        self.clobber_bytes(to);
    }

    pub(super) fn fill_bytes(&mut self, to: &Pointer, byte: Term, bytes: &Term, span: Span) {
        let Some((ty, count)) = self.elements(&[to], bytes, span) else {
            return self.clobber_bytes(to);
        };
        let block = match (ty.integer(), byte.as_int()) {
            (_, Some(byte)) if byte.is_zero() => self.arbitrary(&ty, true, Source::Zero),
            (Some(own), _) if own.bits % 8 == 0 => {
                let ones = (Int::power_of_two(own.bits) - Int::ONE) / Int::from(255);
                let byte =
                    if own.bits == 8 { byte } else { byte.with(Op::Mod, 256) * Term::int(ones) };
                Value::Number(filled(self.wrap(byte, own)))
            }
            _ => self.arbitrary(&ty, true, Source::Unmodelled),
        };
        let place = self.pointee(to.clone(), &ty);
        self.write_block(&place, block, Some(&count));
    }

    /// The length of the string at `pointer`, found by a loop.
    pub(super) fn string_length(&mut self, pointer: Pointer, span: Span) -> Term {
        let machine = self.tree.types.machine;
        let (ty, range) = (Type::from(machine.char()), between(0, machine.word(true).range().high));
        if !self.element_behind(&pointer).is_some_and(|own| self.tree.types.alike(&own, &ty)) {
            let valid = Term::all([!pointer.is_null(), self.doubt()]);
            self.check(CheckKind::Bounds, valid, span);
            return self.some_integer(range);
        }
        let length = self.temporary(Sort::Int, Some(range.clone()));
        self.set(length, 0);
        let head = self.location();
        self.enter(head);
        let cursor = Pointer { address: pointer.address.clone() + length, ..pointer };
        let valid = self.is_valid(&cursor, Term::int(1));
        self.check(CheckKind::Bounds, valid, span);
        let place = self.pointee(cursor, &ty);
        let goes_on = self.load(&place).is_true();
        let end = self.split(goes_on);
        self.assume(Term::from(length).with(Op::Lt, range.high));
        self.set(length, Term::from(length) + 1);
        self.enter(head);
        self.body.here = end;
        length.into()
    }
}
