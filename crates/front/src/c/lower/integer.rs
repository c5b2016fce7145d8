//! Integer arithmetic: exact terms, with a wrap or a check only where a range calls for it.

use invaria_logic::{Formula, Op, Term};
use invaria_math::Int;
use invaria_program::{CheckKind, Range};
use itertools::Itertools;

use super::value::{Value, shift};
use super::{Lowering, between};
use crate::c::lexer::Span;
use crate::c::tree::Binary;
use crate::c::types::{Integer, Rank};

pub fn hull(a: Range, b: Range) -> Range {
    between(a.low.min(b.low), a.high.max(b.high))
}

fn magnitude(range: &Range) -> Int {
    range.low.abs().max(range.high.abs())
}

fn span_of(values: impl IntoIterator<Item = Int>) -> Option<Range> {
    values.into_iter().minmax().into_option().map(|(low, high)| between(low, high))
}

/// Whether a value of `ty` is left unbounded by a failed overflow check.
pub fn may_overflow(ty: Integer, int_bits: u32) -> bool {
    ty.signed && ty.bits >= int_bits
}

/// A term that equals `term` modulo `modulus`, without the wraps that this makes needless.
fn congruent(term: &Term, modulus: &Int) -> Term {
    match term.as_app() {
        Some((Op::Mod, [inner, own]))
            if own.as_int().is_some_and(|own| (own % modulus).is_zero()) =>
        {
            congruent(inner, modulus)
        }
        Some((op @ (Op::Add | Op::Sub | Op::Mul | Op::Neg), parts)) => {
            let parts = parts.iter().map(|part| congruent(part, modulus)).collect_vec();
            match (op, &parts[..]) {
                (Op::Sub, [a, b])
                    if let Some(b) = b.as_int()
                        && a.operands_of(Op::Add).len() > 1 =>
                {
                    shift(a.clone(), -b)
                }
                _ => Term::app(op, parts),
            }
        }
        _ => match term.as_int().map(|value| value.rem_euclid(modulus)) {
            Some(rest) if &rest + &rest > *modulus => Term::int(rest - modulus),
            Some(rest) => Term::int(rest),
            None => term.clone(),
        },
    }
}

impl Lowering<'_, '_> {
    /// Bounds on an integer term. Unless `trusting`, they hold past failed overflow checks too.
    pub(super) fn range(&self, term: &Term, trusting: bool) -> Option<Range> {
        let of = |term: &Term| self.range(term, trusting);
        let Some((op, parts)) = term.as_app() else {
            let Some(var) = term.as_var() else { return span_of(term.as_int().cloned()) };
            let variable = self.program.variable(var);
            return variable.range.clone().filter(|_| trusting || !variable.may_overflow);
        };
        let fold = |join: fn(Range, Range) -> Option<Range>| {
            parts[1..].iter().try_fold(of(&parts[0])?, |all, part| join(all, of(part)?))
        };
        let natural = |term: &Term| of(term).filter(|range| !range.low.is_negative());
        match (op, parts) {
            (Op::Add, _) => fold(|a, b| Some(between(a.low + b.low, a.high + b.high))),
            (Op::Sub, _) => fold(|a, b| Some(between(a.low - b.high, a.high - b.low))),
            (Op::Mul, _) => fold(|a, b| {
                span_of([&a.low * &b.low, &a.low * &b.high, &a.high * &b.low, &a.high * &b.high])
            }),
            (Op::Neg, [a]) => of(a).map(|a| between(-a.high, -a.low)),
            (Op::Abs, [a]) => Some(between(0, magnitude(&of(a)?))),
            (Op::Isqrt, [a]) => Some(between(0, magnitude(&of(a)?).isqrt())),
            (Op::Ite, [_, a, b]) => Some(hull(of(a)?, of(b)?)),
            (Op::Select, [array, _]) => of(array),
            (Op::Mod, [_, b]) => Some(between(0, (magnitude(&of(b)?) - Int::ONE).max(Int::ZERO))),
            (Op::Rem, [a, b]) => {
                let limit = (magnitude(&of(b)?) - Int::ONE).max(Int::ZERO);
                let a = of(a).unwrap_or(between(-&limit, limit.clone()));
                Some(between(a.low.clamp(-&limit, Int::ZERO), a.high.clamp(Int::ZERO, limit)))
            }
            (Op::Quot | Op::EuclidDiv, [a, b]) => {
                let a = of(a)?;
                if let Some(b) = b.as_int().filter(|b| !b.is_zero()) {
                    let divide = |a: Int| if op == Op::Quot { a / b } else { a.div_euclid(b) };
                    span_of([a.low, a.high].map(divide))
                } else if matches!(b.as_app(), Some((Op::Pow, _))) || natural(b).is_some() {
                    Some(hull(a, between(0, 0)))
                } else {
                    Some(between(-magnitude(&a), magnitude(&a)))
                }
            }
            (Op::BitAnd | Op::BitOr | Op::BitXor, [a, b]) => {
                let (a, b) = (of(a), of(b));
                let naturals = [&a, &b].into_iter().flatten().filter(|own| !own.low.is_negative());
                if let Some(high) = naturals.map(|own| &own.high).min().filter(|_| op == Op::BitAnd)
                {
                    return Some(between(0, high.clone()));
                }
                let both = hull(a?, b?);
                let limit =
                    Int::power_of_two(both.high.bits().max((&both.low + Int::ONE).bits()) as u32);
                let low = if both.low.is_negative() { -&limit } else { Int::ZERO };
                Some(between(low, limit - Int::ONE))
            }
            _ => None,
        }
    }

    /// The formula that `term` lies in `range`, without what types already say.
    pub(super) fn within(&self, term: &Term, range: &Range, trusting: bool) -> Formula {
        let known = self.range(term, trusting);
        let low = known.as_ref().is_none_or(|own| own.low < range.low);
        let high = known.as_ref().is_none_or(|own| own.high > range.high);
        let low = low.then(|| term.with(Op::Ge, range.low.clone()));
        Term::all(low.into_iter().chain(high.then(|| term.with(Op::Le, range.high.clone()))))
    }

    /// `term` brought into the range of `ty`, modulo its size.
    pub(super) fn wrap(&self, term: Term, ty: Integer) -> Term {
        let (range, modulus) = (ty.range(), Int::power_of_two(ty.bits));
        let trusting = may_overflow(ty, self.tree.types.machine.int_bits);
        let fits = |term: &Term| self.within(term, &range, trusting) == Term::TRUE;
        if ty.rank == Rank::Bool {
            return Value::truth(Value::Number(term).is_true()).term();
        } else if ty.rank == Rank::Exact || fits(&term) {
            return term;
        }
        let term = congruent(&term, &modulus);
        if fits(&term) {
            return term;
        }
        let raised = if ty.signed { shift(term, -&range.low) } else { term };
        raised.with(Op::Mod, modulus) - Term::int(-range.low)
    }

    /// The result of an operation in `ty`, whose exact value is `term`.
    pub(super) fn result(&mut self, term: Term, ty: Integer, span: Span) -> Term {
        if !ty.signed {
            return self.wrap(term, ty);
        }
        if ty.rank != Rank::Exact {
            self.check(CheckKind::Overflow, self.within(&term, &ty.range(), true), span);
        }
        term
    }

    pub(super) fn integer_binary(
        &mut self,
        op: Binary,
        a: Term,
        b: Term,
        ty: Integer,
        span: Span,
    ) -> Term {
        match op {
            Binary::Add => self.result(a + b, ty, span),
            Binary::Sub => self.result(a - b, ty, span),
            Binary::Mul => self.result(a * b, ty, span),
            Binary::Div | Binary::Rem => {
                let may_be = |term: &Term, value: Int| match self.range(term, false) {
                    Some(range) if value < range.low || value > range.high => Term::FALSE,
                    _ => term.with(Op::Eq, value),
                };
                let is_zero = may_be(&b, Int::ZERO);
                let is_extreme = Term::all([may_be(&a, ty.range().low), may_be(&b, (-1).into())]);
                self.check(CheckKind::Division, !is_zero, span);
                self.check(CheckKind::Overflow, !is_extreme, span);
                a.with(if op == Binary::Div { Op::Quot } else { Op::Rem }, b)
            }
            Binary::Shl | Binary::Shr => self.shifted(op, a, b, ty, span),
            Binary::And => self.masked(a, b, ty),
            Binary::Or | Binary::Xor => match (self.as_truth(&a), self.as_truth(&b)) {
                (Some(a), Some(b)) if op == Binary::Or => Value::truth(Term::any([a, b])).term(),
                (Some(a), Some(b)) => Value::truth(!a.with(Op::Eq, b)).term(),
                _ => a.with(if op == Binary::Or { Op::BitOr } else { Op::BitXor }, b),
            },
        }
    }

    /// The formula that `term` stands for, if it is 0 or 1.
    fn as_truth(&self, term: &Term) -> Option<Formula> {
        let is_flag = self.within(term, &between(0, 1), false) == Term::TRUE;
        is_flag.then(|| Value::Number(term.clone()).is_true())
    }

    fn shifted(&mut self, op: Binary, a: Term, count: Term, ty: Integer, span: Span) -> Term {
        let is_defined = self.within(&count, &between(0, ty.bits - 1), false);
        self.check(CheckKind::Overflow, is_defined.clone(), span);
        if is_defined == Term::FALSE {
            return self.some_integer(ty.range());
        }
        let scale = Term::int(2).with(Op::Pow, count);
        if op == Binary::Shr {
            return a.with(Op::EuclidDiv, scale);
        } else if let Some(product) = (a.clone() * &scale).as_int()
            && product.bits() <= ty.bits as usize
        {
            // Compilers agree on `1 << 31`, and headers rely on it.
            return Term::int(ty.wrap(product));
        } else if ty.signed && ty.rank != Rank::Exact {
            let fits = self.within(&(a.clone() * &scale), &between(0, ty.range().high), true);
            self.check(CheckKind::Overflow, fits, span);
            return a * scale;
        }
        self.wrap(a * scale, ty)
    }

    fn masked(&self, a: Term, b: Term, ty: Integer) -> Term {
        if let (Some(a), Some(b)) = (self.as_truth(&a), self.as_truth(&b)) {
            return Value::truth(Term::all([a, b])).term();
        }
        let (a, b) = if a.as_int().is_some() { (b, a) } else { (a, b) };
        let Some(mask) = b.as_int().filter(|mask| !mask.is_zero()) else {
            return a.with(Op::BitAnd, b);
        };
        // A run of ones keeps what lies between two powers of two.
        let lowest = mask & &-mask;
        let above = mask + &lowest;
        let below = |limit: &Int| match self.within(&a, &between(0, limit - Int::ONE), false) {
            fits if fits == Term::TRUE => a.clone(),
            _ if limit.is_one() => Term::int(0),
            _ => congruent(&a, limit).with(Op::Mod, limit.clone()),
        };
        if above.is_zero() || !ty.signed && above == Int::power_of_two(ty.bits) {
            if lowest.is_one() {
                a
            } else {
                a.with(Op::EuclidDiv, lowest.clone()) * Term::int(lowest)
            }
        } else if above.is_positive() && (&above & &(&above - Int::ONE)).is_zero() {
            let kept = below(&above);
            if lowest.is_one() {
                kept
            } else {
                kept.with(Op::EuclidDiv, lowest.clone()) * Term::int(lowest)
            }
        } else {
            a.with(Op::BitAnd, b)
        }
    }
}
