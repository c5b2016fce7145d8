//! Floating point, as rationals that each operation rounds.
//!
//! A value beyond the largest finite one of its type stands for an infinity or a NaN. Whatever is
//! computed from such a value is approximated.

use invaria_logic::{Formula, Op, Sort, Term};
use invaria_math::{Int, Rat};
use invaria_program::{CheckKind, Command};

use super::value::Value;
use super::{Lowering, between};
use crate::c::Floats;
use crate::c::lexer::Span;
use crate::c::tree::Binary;
use crate::c::types::{Integer, Precision, Rank};

/// The bits of the significand, and the power of two that is the first to overflow.
fn format(precision: Precision) -> (u32, i64) {
    if precision == Precision::Single { (24, 128) } else { (53, 1024) }
}

pub fn real(term: Term) -> Term {
    Term::app(Op::ToReal, [term])
}

/// The integer that `term` is known to equal.
fn as_whole(term: &Term) -> Option<Term> {
    match term.as_app() {
        Some((Op::ToReal, [whole])) => Some(whole.clone()),
        _ => term.as_number().filter(Rat::is_integer).map(|value| Term::int(value.floor())),
    }
}

pub fn floor(term: Term) -> Term {
    as_whole(&term).unwrap_or_else(|| Term::app(Op::Floor, [term]))
}

/// Rounds towards zero.
pub fn truncate(term: Term) -> Term {
    as_whole(&term).unwrap_or_else(|| {
        Term::ite(term.with(Op::Ge, 0), floor(term.clone()), -floor(-term.clone()))
    })
}

impl Lowering<'_, '_> {
    pub(super) fn is_exact(&self) -> bool {
        self.options.floats == Floats::Real
    }

    /// When `term` is the value that the program has. A `long double` is not modelled.
    pub(super) fn is_finite(&self, term: &Term, precision: Precision) -> Formula {
        let (bits, limit) = format(precision);
        let largest = Rat::power_of_two(limit) - Rat::power_of_two(limit - i64::from(bits));
        let unrounded = match term.as_app() {
            Some((Op::ToFloat | Op::ToDouble, [inner])) => inner,
            _ => term,
        };
        let range = as_whole(unrounded).and_then(|whole| self.range(&whole, true));
        if !self.is_exact() && precision == Precision::Extended {
            Term::FALSE
        } else if self.is_exact()
            || range.is_some_and(|own| own.low.bits().max(own.high.bits()) < 127)
        {
            Term::TRUE
        } else {
            let largest = Term::real(largest);
            Term::all([term.with(Op::Ge, -largest.clone()), term.with(Op::Le, largest)])
        }
    }

    pub(super) fn some_real(&mut self) -> Term {
        let var = self.temporary(Sort::Real, None);
        self.emit(Command::Approximate(var));
        var.into()
    }

    pub(super) fn round(&mut self, term: Term, precision: Precision) -> Term {
        if self.is_exact() {
            self.assumptions.insert("floating point is exact arithmetic");
            return term;
        }
        let limit = Int::power_of_two(format(precision).0);
        let range = between(-&limit, limit);
        match precision {
            _ if as_whole(&term)
                .is_some_and(|own| self.within(&own, &range, true) == Term::TRUE) =>
            {
                term
            }
            Precision::Single => Term::app(Op::ToFloat, [term]),
            Precision::Double => Term::app(Op::ToDouble, [term]),
            Precision::Extended => self.some_real(),
        }
    }

    /// What `compute` gives for finite operands.
    pub(super) fn on_finite<const N: usize>(
        &mut self,
        operands: [Term; N],
        precision: Precision,
        compute: impl FnOnce(&mut Self, [Term; N]) -> (Formula, Term),
    ) -> Term {
        let operands =
            operands.map(|operand| if self.is_exact() { operand } else { self.compact(operand) });
        let finite = Term::all(operands.iter().map(|operand| self.is_finite(operand, precision)));
        let (is_defined, exact) = compute(self, operands);
        let is_truth = exact.sort() == Sort::Bool;
        let approximate = |own: &mut Self| if is_truth { own.toss() } else { own.some_real() };
        self.exact_if(Term::all([finite, is_defined]), exact, approximate)
    }

    pub(super) fn float_binary(
        &mut self,
        op: Binary,
        a: Term,
        b: Term,
        precision: Precision,
        span: Span,
    ) -> Term {
        self.on_finite([a, b], precision, |own, [a, b]| {
            let mut is_defined = if op == Binary::Div { b.with(Op::Ne, 0) } else { Term::TRUE };
            if own.is_exact() {
                own.check(
                    CheckKind::Division,
                    std::mem::replace(&mut is_defined, Term::TRUE),
                    span,
                );
            }
            let exact = match op {
                Binary::Add => a + b,
                Binary::Sub => a - b,
                Binary::Mul => a * b,
                _ => a.with(Op::Div, b),
            };
            (is_defined, own.round(exact, precision))
        })
    }

    pub(super) fn float_to_float(&mut self, term: Term, from: Precision, to: Precision) -> Term {
        if self.is_exact() || from == to {
            term
        } else if from == Precision::Extended {
            self.some_real()
        } else if to < from {
            self.round(term, to)
        } else {
            let term = self.compact(term);
            let infinite = Term::real(Rat::power_of_two(format(to).1));
            Term::ite(self.is_finite(&term, from), term, infinite)
        }
    }

    pub(super) fn float_to_integer(
        &mut self,
        term: Term,
        from: Precision,
        to: Integer,
        span: Span,
    ) -> Term {
        let term = if self.is_exact() || from != Precision::Extended {
            self.compact(term)
        } else {
            self.some_real()
        };
        if to.rank == Rank::Bool {
            return Value::truth(term.with(Op::Ne, 0)).term();
        }
        let finite = self.is_finite(&term, from.min(Precision::Double));
        let whole = truncate(term);
        self.check(CheckKind::Overflow, self.within(&whole, &to.range(), true), span);
        let unbounded = super::integer::may_overflow(to, self.tree.types.machine.int_bits);
        let fits = if unbounded { finite } else { self.within(&whole, &to.range(), false) };
        self.exact_if(fits, whole, |own| own.some_integer(to.range()))
    }

    /// A root between the two whole numbers that enclose it.
    pub(super) fn square_root(&mut self, term: Term, precision: Precision) -> Term {
        let fraction = self.some_real();
        self.on_finite([term], precision, |own, [term]| {
            let whole = Term::app(Op::Isqrt, [floor(term.clone())]);
            let is_square = real(whole.clone() * &whole).with(Op::Eq, &term);
            let inside = Term::all([fraction.with(Op::Gt, 0), fraction.with(Op::Lt, 1)]);
            let fraction = Term::ite(inside, fraction, Term::real(Rat::power_of_two(-1)));
            let root = Term::ite(is_square, real(whole.clone()), real(whole) + fraction);
            (term.with(Op::Ge, 0), own.round(root, precision))
        })
    }

    /// `(to) sqrt(n)` for an integer `n`. Rounding cannot reach the next whole number below 2^52.
    pub(super) fn whole_square_root(&mut self, n: Term, to: Integer, span: Span) -> Term {
        let n = self.compact(n);
        let is_natural = self.within(&n, &between(0, Int::power_of_two(52)), true);
        let root = self.wrap(Term::app(Op::Isqrt, [n]), to);
        self.exact_if(is_natural, root, |own| {
            // Converting a NaN is undefined, but real programs go on with whatever they get.
            let converts = own.doubt();
            own.check(CheckKind::Overflow, converts, span);
            own.some_integer(to.range())
        })
    }
}
