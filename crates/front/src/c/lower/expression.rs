//! Expressions: their effects become edges, and their values terms.

use invaria_logic::{Formula, Op, Term};
use invaria_program::{CheckKind, Command, Location};
use itertools::Itertools;

use super::access::Source;
use super::float::real;
use super::library::is_stream;
use super::pointer::routine_address;
use super::value::{Pointer, Value};
use super::{Lowering, MAX_SIZE, between};
use crate::c::lexer::Span;
use crate::c::memory::Target;
use crate::c::tree::{Binary, Body, Expr, ExprKind, Object};
use crate::c::types::{Kind, Type};

/// A larger value gets a variable, so that no term grows faster than its source.
const MAX_NODES: usize = 400;

impl Lowering<'_, '_> {
    /// Lowers `expr` for its effects and its checks.
    pub(super) fn effect(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Assign(..) | ExprKind::Update { .. } => drop(self.assignment(expr, false)),
            ExprKind::Cast(inner) if expr.ty.kind == Kind::Void => self.effect(inner),
            ExprKind::Comma(first, second) => {
                self.effect(first);
                self.effect(second);
            }
            ExprKind::Conditional(test, a, b) if a.pure && self.tree.is_failure(b) => {
                self.assert(test);
                self.effect(a);
            }
            _ => drop(self.value(expr)),
        }
    }

    pub(super) fn assert(&mut self, condition: &Expr) {
        let holds = self.value(condition).is_true();
        self.check(CheckKind::Assert, holds, condition.span);
    }

    /// Goes to `yes` or to `no`.
    pub(super) fn branch(&mut self, test: &Expr, yes: Location, no: Location) {
        match &test.kind {
            ExprKind::Not(inner) => self.branch(inner, no, yes),
            ExprKind::And(a, b) | ExprKind::Or(a, b) if !b.pure => {
                let middle = self.location();
                match test.kind {
                    ExprKind::And(..) => self.branch(a, middle, no),
                    _ => self.branch(a, yes, middle),
                }
                self.body.here = middle;
                self.branch(b, yes, no);
            }
            _ => {
                let holds = self.value(test).is_true();
                self.exit_if(holds.clone(), yes);
                self.exit_if(!holds, no);
            }
        }
        self.stop();
    }

    fn pair(&mut self, a: &Expr, b: &Expr) -> (Value, Value) {
        self.values(&[a, b]).into_iter().next_tuple().unwrap_or((Value::Void, Value::Void))
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        if self.size > MAX_SIZE {
            return Value::Void;
        }
        let value = self.compute(expr);
        let is_large = |term: &Term| term.subterms().nth(MAX_NODES).is_some();
        if self.body.unchecked || !expr.ty.is_scalar() || !is_large(&value.term()) {
            return value;
        }
        value.map(&mut |term| self.snapshot(term))
    }

    fn compute(&mut self, expr: &Expr) -> Value {
        let (ty, span) = (&expr.ty, expr.span);
        match &expr.kind {
            ExprKind::Int(value) => Value::Number(Term::int(value.clone())),
            ExprKind::Float(value) => match ty.kind {
                Kind::Float(precision) => {
                    Value::Number(self.round(Term::real(value.clone()), precision))
                }
                _ => Value::Void,
            },
            ExprKind::Object(id) if is_stream(&self.tree.objects[*id]) => Value::Pointer(
                Pointer::bare(self.some_address(Term::FALSE), [Target::Opaque].into()),
            ),
            ExprKind::Object(_)
            | ExprKind::Deref(_)
            | ExprKind::Member(..)
            | ExprKind::Index(..)
            | ExprKind::Temporary(..) => {
                let place = self.place(expr);
                self.load(&place)
            }
            ExprKind::Operand(number) => self.body.updating[*number].clone(),
            ExprKind::Routine(id) => {
                let (is_weak, id) =
                    (self.tree.routines[*id].is_weak, self.tree.linked_routine(*id));
                let pointer = Pointer::bare(routine_address(id), [Target::Routine(id)].into());
                self.linked(
                    pointer,
                    is_weak && matches!(self.tree.routines[id].body, Body::Missing),
                )
            }
            ExprKind::Address(inner) if inner.ty.signature().is_some() => self.value(inner),
            ExprKind::Address(inner) => {
                let place = self.place(inner);
                let pointer = self.address(place);
                let is_absent = |object: &Object| object.is_weak && !object.is_defined;
                self.linked(
                    pointer,
                    matches!(inner.kind, ExprKind::Object(id) if is_absent(&self.tree.objects[id])),
                )
            }
            ExprKind::Cast(inner) => self.cast(inner, ty, span),
            ExprKind::Negate(inner) | ExprKind::Complement(inner) => {
                let operand = self.value(inner).term();
                Value::Number(match (&expr.kind, ty.integer()) {
                    (ExprKind::Negate(_), Some(own)) => self.result(-operand, own, span),
                    (_, Some(own)) if own.signed => -operand - 1,
                    (_, Some(own)) => Term::int(own.range().high) - operand,
                    (_, None) => -operand,
                })
            }
            ExprKind::Not(inner) => Value::truth(!self.value(inner).is_true()),
            ExprKind::Binary(op, a, b) => {
                let (a, b) = self.pair(a, b);
                let (a, b) = (a.term(), b.term());
                match ty.kind {
                    Kind::Int(own) => Value::Number(self.integer_binary(*op, a, b, own, span)),
                    Kind::Float(own) => Value::Number(self.float_binary(*op, a, b, own, span)),
                    _ => Value::Void,
                }
            }
            ExprKind::Compare(op, a, b) => Value::truth(self.compare(*op, a, b)),
            ExprKind::Offset(op, pointer, count) => {
                let (pointer, count) = self.pair(pointer, count);
                let mut pointer = self.counted_in(pointer.pointer(), ty);
                let step = count.term() * self.count(ty.pointee().unwrap_or(ty));
                pointer.address =
                    pointer.address.with(if *op == Binary::Add { Op::Add } else { Op::Sub }, step);
                Value::Pointer(pointer)
            }
            ExprKind::Distance(a, b) => Value::Number(self.distance(a, b, ty)),
            ExprKind::And(a, b) | ExprKind::Or(a, b) if b.pure => {
                let is_and = matches!(expr.kind, ExprKind::And(..));
                let first = self.value(a).is_true();
                let guard = if is_and { first.clone() } else { !first.clone() };
                let second = self.guarded(guard, |own| own.value(b).is_true());
                Value::truth(first.with(if is_and { Op::And } else { Op::Or }, second))
            }
            ExprKind::And(..) | ExprKind::Or(..) => {
                self.either(expr, |_| Value::truth(Term::TRUE), |_| Value::truth(Term::FALSE))
            }
            ExprKind::Conditional(test, a, b) if a.pure && b.pure => {
                let test = self.value(test).is_true();
                let a = self.guarded(test.clone(), |own| own.value(a));
                let b = self.guarded(!test.clone(), |own| own.value(b));
                a.zip(b, &mut |a, b| Term::ite(test.clone(), a, b))
            }
            ExprKind::Conditional(test, a, b) => {
                self.either(test, |own| own.value(a), |own| own.value(b))
            }
            ExprKind::Comma(first, second) => {
                self.effect(first);
                self.value(second)
            }
            ExprKind::Assign(..) | ExprKind::Update { .. } => self.assignment(expr, true),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, expr),
            ExprKind::Block(statements, value) => self.scoped(|own| {
                statements.iter().for_each(|statement| own.statement(statement));
                value.as_ref().map_or(Value::Void, |value| own.value(value))
            }),
            ExprKind::Unknown => self.arbitrary(ty, false, Source::Unmodelled),
            ExprKind::Valid(slice) => Value::truth(self.valid_slice(slice)),
            ExprKind::Separated(slices) => Value::truth(self.separated(slices)),
        }
    }

    /// The address of a symbol, which is null if the linker leaves it out.
    fn linked(&mut self, mut pointer: Pointer, is_optional: bool) -> Value {
        if is_optional {
            pointer.address = Term::ite(self.toss(), pointer.address, Term::int(0));
        }
        Value::Pointer(pointer)
    }

    fn either(
        &mut self,
        test: &Expr,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (yes, no) = (self.location(), self.location());
        self.branch(test, yes, no);
        self.body.here = yes;
        let first = then(self);
        let first_end = std::mem::replace(&mut self.body.here, no);
        let second = otherwise(self);
        self.merge(first_end, first, second)
    }

    /// Joins the path at `other`, which has the value `theirs`, with this one.
    pub(super) fn merge(&mut self, other: Location, theirs: Value, ours: Value) -> Value {
        let (mut their_updates, mut our_updates) = (Vec::new(), Vec::new());
        let value = theirs.zip(ours, &mut |theirs, ours| {
            if theirs == ours && matches!(ours, Term::Const(_)) {
                return ours;
            }
            let var = self.temporary_for(&[&theirs, &ours]);
            their_updates.push((var, theirs));
            our_updates.push((var, ours));
            var.into()
        });
        self.emit(Command::Assign(our_updates));
        self.connect(other, self.body.here, Command::Assign(their_updates));
        value
    }

    fn assignment(&mut self, expr: &Expr, is_used: bool) -> Value {
        let (place, mut value, mut result) = match &expr.kind {
            ExprKind::Update { target, operand, value, yields_previous } => {
                self.note_move(target);
                // C reads the target of `x += f()` after the call.
                let (place, operand) = self.place_and_value([operand, target], 1);
                let mut previous = self.load(&place);
                let is_kept = is_used && *yields_previous;
                if is_kept {
                    previous = previous.map(&mut |term| self.snapshot(term));
                }
                self.body.updating = [previous.clone(), operand];
                (place, self.value(value), is_kept.then_some(previous))
            }
            ExprKind::Assign(target, value) => {
                self.note_move(target);
                let (place, value) = self.place_and_value([value, target], 1);
                (place, value, None)
            }
            _ => return Value::Void,
        };
        if is_used && result.is_none() {
            value = value.map(&mut |term| self.snapshot(term));
            result = Some(value.clone());
        }
        let cells = place.choices.iter().map(|own| (own.when.clone(), own.cell));
        self.check(CheckKind::Bounds, self.is_writable(cells), expr.span);
        self.write(&place, value);
        result.unwrap_or(Value::Void)
    }

    fn compare(&mut self, op: Op, a: &Expr, b: &Expr) -> Formula {
        let (first, second) = self.pair(a, b);
        match a.ty.kind {
            Kind::Pointer(_) => self.compare_pointers(op, &first.pointer(), &second.pointer()),
            Kind::Float(precision) => {
                self.on_finite([first.term(), second.term()], precision, |_, [a, b]| {
                    (Term::TRUE, a.with(op, b))
                })
            }
            _ if matches!(op, Op::Eq | Op::Ne) && second.term() == Term::int(0) => {
                if op == Op::Ne {
                    first.is_true()
                } else {
                    !first.is_true()
                }
            }
            _ => first.term().with(op, second.term()),
        }
    }

    fn distance(&mut self, a: &Expr, b: &Expr, ty: &Type) -> Term {
        let (p, q) = self.pair(a, b);
        let (p, q) = (self.counted_in(p.pointer(), &a.ty), self.counted_in(q.pointer(), &b.ty));
        let each = self.count(a.ty.pointee().unwrap_or(ty));
        let apart = p.address.clone() - &q.address;
        let apart = if each == Term::int(1) { apart } else { apart.with(Op::Quot, each) };
        let range = ty.integer().map_or(between(0, 0), |own| own.range());
        let distance =
            self.exact_if(self.share_origin(&p, &q), apart, |own| own.some_integer(range.clone()));
        // No object is so large that this could fail.
        self.assume(range.contains(&distance));
        distance
    }

    fn cast(&mut self, inner: &Expr, to: &Type, span: Span) -> Value {
        if to.kind == Kind::Void {
            self.effect(inner);
            return Value::Void;
        } else if let (Some(to), Some(n)) = (to.integer(), self.integer_under_root(inner)) {
            let n = self.value(n).term();
            return Value::Number(self.whole_square_root(n, to, span));
        }
        let value = self.value(inner);
        self.convert(value, &inner.ty, to, span)
    }

    pub(super) fn convert(&mut self, value: Value, from: &Type, to: &Type, span: Span) -> Value {
        Value::Number(match (&from.kind, &to.kind) {
            (Kind::Int(from), Kind::Int(to)) if to.includes(*from) => return value,
            (Kind::Int(_), Kind::Int(to)) => self.wrap(value.term(), *to),
            (Kind::Int(_), Kind::Float(to)) => self.round(real(value.term()), *to),
            (Kind::Float(from), Kind::Float(to)) => self.float_to_float(value.term(), *from, *to),
            (Kind::Float(from), Kind::Int(to)) => {
                self.float_to_integer(value.term(), *from, *to, span)
            }
            (Kind::Pointer(_), Kind::Int(to)) if to.bits == 1 => {
                return Value::truth(value.is_true());
            }
            (Kind::Pointer(_), Kind::Int(own)) => {
                self.memory.escape(&value.targets());
                let number = self.some_integer(own.range());
                if own.bits < self.tree.types.machine.pointer_bits {
                    return Value::Number(number);
                }
                let nonzero = Term::ite(number.with(Op::Eq, 0), Term::int(1), number);
                Term::ite(value.is_true(), nonzero, Term::int(0))
            }
            (Kind::Int(_), Kind::Pointer(_)) => {
                let is_null = !value.is_true();
                let targets =
                    (is_null != Term::TRUE).then_some(Target::Foreign).into_iter().collect();
                return Value::Pointer(Pointer::bare(self.some_address(is_null), targets));
            }
            (Kind::Pointer(from), Kind::Pointer(to)) => {
                return Value::Pointer(self.convert_pointer(value.pointer(), from, to));
            }
            _ if self.tree.types.alike(from, to) => return value,
            _ => {
                self.memory.escape(&value.targets());
                return self.arbitrary(to, false, Source::Unmodelled);
            }
        })
    }
}
