//! What is known of the operations beyond polynomials, as ground formulas about their uses.
//!
//! Every formula made here must be valid: proofs rest on them.

use invaria_math::{Int, Rat};

use crate::Op::{self, *};
use crate::{Formula, SequenceOp, Sort, Term};

/// How many earlier uses of an operation a new one is related to. It bounds a quadratic cost.
const MAX_LINKS: usize = 16;
/// A remainder with at most this many values is also stated case by case.
const MAX_CASES: i64 = 4;
/// A modulus from here on is the wrap-around of a type.
pub const LEAST_WRAP: i64 = 256;

/// The applications met so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Theory {
    uses: Vec<Term>,
}

impl Theory {
    /// What is known of `term`, alone and beside the terms that were introduced before it.
    pub fn introduce(&mut self, term: &Term) -> Formula {
        let Some((op, parts)) = term.as_app() else { return Term::TRUE };
        let links = self.uses.iter().rev().map(|earlier| link(term, earlier));
        let links = links.filter(|link| *link != Term::TRUE).take(MAX_LINKS);
        let known = Term::all(links.chain([meaning(term, op, parts)]));
        self.uses.push(term.clone());
        known
    }
}

impl Term {
    /// An equal term with simpler operations, if there is one.
    pub fn expansion(&self) -> Option<Term> {
        expansion(self)
    }

    /// A valid formula that ties this term to its operands.
    pub fn meaning(&self) -> Formula {
        match expansion(self) {
            Some(simpler) => self.with(Eq, simpler),
            None => self.as_app().map_or(Term::TRUE, |(op, parts)| meaning(self, op, parts)),
        }
    }
}

fn when<const N: usize>(conditions: [Formula; N], then: Formula) -> Formula {
    Term::any(conditions.map(|condition| !condition).into_iter().chain([then]))
}

fn between(low: impl Into<Term>, middle: &Term, high: impl Into<Term>) -> Formula {
    Term::all([middle.with(Ge, low), middle.with(Le, high)])
}

/// A term that equals `term` and has simpler operations.
pub(crate) fn expansion(term: &Term) -> Option<Term> {
    Some(match term.as_app()? {
        (Abs, [a]) => a.with(Max, -a.clone()),
        (Near, [a, b, tolerance]) => between(-tolerance.clone(), &(a.clone() - b), tolerance),
        (Separated, [p, q, n]) => {
            Term::any([(p.clone() + n).with(Le, q), (q.clone() + n).with(Le, p)])
        }
        (BitOr, [a, b]) => a.clone() + b - a.with(BitAnd, b),
        (BitXor, [a, b]) => a.clone() + b - a.with(BitAnd, b) * 2,
        (BitAnd, [a, Term::Const(mask)] | [Term::Const(mask), a]) => masked(a, mask.as_int()?),
        (Select, [array, at]) => match array.as_app()? {
            (Store, [rest, place, value]) => {
                Term::ite(at.with(Eq, place), value, rest.with(Select, at))
            }
            (Filled, [value]) => value.clone(),
            (Ite, [test, a, b]) => Term::ite(test.clone(), a.with(Select, at), b.with(Select, at)),
            (Copy, [rest, to, source, from, count]) => {
                let copied = source.with(Select, at.clone() - to + from);
                Term::ite(between(to, at, to.clone() + count - 1), copied, rest.with(Select, at))
            }
            _ => return None,
        },
        _ => return None,
    })
}

/// What a quantified formula says of the index `at`: for `forall` that it is no exception, and for
/// `exists` that it is no example. There is none if the formula binds its variable twice.
pub(crate) fn instance(quantified: &Formula, at: &Term) -> Option<Formula> {
    let (op @ (Forall | Exists), [bound, low, high, body]) = quantified.as_app()? else {
        return None;
    };
    let rebinds = |part: &Term| matches!(part, Term::App(Forall | Exists, own) if own[0] == *bound);
    if body.subterms().any(rebinds) || at.has_bound_variable() || !at.sort().is_integer() {
        return None;
    }
    let claim = body.rewrite(&mut |part| (part == bound).then(|| at.clone()));
    Some(when([low.with(Le, at), at.with(Lt, high)], if op == Forall { claim } else { !claim }))
}

/// `value & mask`, as a difference of remainders for each run of ones.
fn masked(value: &Term, mask: &Int) -> Term {
    if mask.is_negative() {
        return value.clone() - masked(value, &(-mask - Int::ONE));
    }
    let is_set = |bit: u32| !(mask & &Int::power_of_two(bit)).is_zero();
    let edges = (1..=mask.bits() as u32).filter(|&bit| is_set(bit) != is_set(bit - 1));
    edges.fold(Term::int(0), |sum, bit| {
        let below = value.with(Mod, Int::power_of_two(bit));
        if is_set(bit) { sum - below } else { sum + below }
    })
}

fn meaning(t: &Term, op: Op, parts: &[Term]) -> Formula {
    match (op, parts) {
        (Ite, [test, a, b]) => Term::any([
            Term::all([test.clone(), t.with(Eq, a)]),
            Term::all([!test.clone(), t.with(Eq, b)]),
        ]),
        (Min | Max, _) => {
            let beyond = if op == Min { Le } else { Ge };
            let reached = Term::any(parts.iter().map(|part| part.with(beyond, t)));
            Term::all(parts.iter().map(|part| t.with(beyond, part)).chain([reached]))
        }
        (Quot | EuclidDiv, [a, b]) => {
            let rest = a.with(if op == Quot { Rem } else { Mod }, b);
            let size = match b.as_int() {
                Some(_) => Term::TRUE,
                None => when([a.with(Ge, 0), b.with(Gt, 0)], between(0, t, a)),
            };
            Term::all([when([b.with(Ne, 0)], a.with(Eq, b.clone() * t + rest)), size])
        }
        (Rem | Mod, [a, b]) => remainder(t, op, a, b),
        (Div, [a, b]) => when([b.with(Ne, 0)], a.with(Eq, b.clone() * t)),
        (Floor, [a]) => Term::all([t.with(Le, a), a.with(Lt, t.clone() + 1)]),
        (Isqrt, [a]) => {
            let square = t.clone() * t;
            when(
                [a.with(Ge, 0)],
                Term::all([t.with(Ge, 0), between(&square, a, square.clone() + t + t)]),
            )
        }
        (Log2, [a]) => when([a.with(Ge, 1)], between(0, t, a.clone() - 1)),
        (Pow, [base, n]) => Term::all([
            when([n.with(Eq, 0)], t.with(Eq, 1)),
            when([n.with(Eq, 1)], t.with(Eq, base)),
            when([n.with(Ge, 0), base.with(Ge, 1)], t.with(Ge, 1)),
            when([n.with(Ge, 0), base.with(Ge, 2)], t.with(Gt, n)),
        ]),
        (Gcd, [a, b]) => Term::all([(a, b), (b, a)].map(|(a, b)| {
            let trivial = Term::any([b.with(Eq, 0), b.with(Eq, a)]);
            Term::all([
                when([a.with(Gt, 0)], between(1, t, a)),
                when([a.with(Ge, 0), trivial], t.with(Eq, a)),
            ])
        })),
        (BitAnd, [a, b]) => Term::all([
            when([a.with(Ge, 0)], between(0, t, a)),
            when([b.with(Ge, 0)], between(0, t, b)),
            when([a.with(Lt, 0), b.with(Lt, 0)], between(a.clone() + b + 1, t, a.with(Min, b))),
            when([a.with(Eq, b)], t.with(Eq, a)),
        ]),
        (ToFloat, [a]) => rounding(t, a, 24),
        (ToDouble, [a]) => rounding(t, a, 53),
        (PowerOf, [k, x, start]) => Term::all([
            when([x.with(Eq, start)], t.clone()),
            when([t.clone(), x.with(Ne, start)], x.with(Mod, k).with(Eq, 0)),
            when([t.clone(), start.with(Ge, 0), x.with(Ne, start)], x.with(Ge, k.clone() * start)),
        ]),
        (Sequence(SequenceOp::Size | SequenceOp::Length), _) => t.with(Ge, 0),
        _ => Term::TRUE,
    }
}

fn remainder(t: &Term, op: Op, a: &Term, b: &Term) -> Formula {
    let quotient = a.with(if op == Rem { Quot } else { EuclidDiv }, b);
    let signed = |negative: Formula| if op == Rem { negative } else { Term::FALSE };
    let sign = Term::any([
        Term::all([t.with(Ge, 0), !signed(a.with(Lt, 0))]),
        signed(Term::all([t.with(Le, 0), a.with(Lt, 0)])),
    ]);
    let within = |size: Term| between(-size.clone() + 1, t, size - 1);
    let range = match b.as_int().map(Int::abs) {
        Some(size) if !size.is_zero() => {
            let cases =
                size.to_i64().filter(|&size| size <= MAX_CASES).map_or(Term::TRUE, |size| {
                    let least = if op == Rem { 1 - size } else { 0 };
                    Term::any((least..size).map(|value| t.with(Eq, value)))
                });
            // A large modulus is that of a type, and most values never reach it.
            let is_wrap = op == Mod && size >= LEAST_WRAP.into();
            let fits = [is_wrap.into(), a.with(Ge, 0), a.with(Lt, size.clone())];
            Term::all([sign, within(size.into()), cases, when(fits, quotient.with(Eq, 0))])
        }
        _ => Term::all([
            when([b.with(Ne, 0)], sign),
            when([b.with(Gt, 0)], within(b.clone())),
            when([b.with(Lt, 0)], within(-b.clone())),
        ]),
    };
    Term::all([when([b.with(Ne, 0)], a.with(Eq, b.clone() * quotient + t)), range])
}

/// Rounding to `precision` bits keeps the sign, errs by half a unit at most, and keeps small integers.
fn rounding(t: &Term, a: &Term, precision: i64) -> Formula {
    // The absolute part covers subnormal results generously, which keeps the numbers small.
    let error = |size: Term| size * Rat::power_of_two(-precision) + Rat::power_of_two(-62);
    let near = |t: Term, a: Term| {
        let close = Term::app(Near, [t.clone(), a.clone(), error(a.clone())]);
        when([a.with(Ge, 0)], Term::all([t.with(Ge, 0), close]))
    };
    let limit = Int::power_of_two(precision as u32);
    let whole = a.operands_of(ToReal)[0].sort() == Sort::Int;
    let exact = when([whole.into(), between(-&limit, a, limit)], t.with(Eq, a));
    Term::all([near(t.clone(), a.clone()), near(-t.clone(), -a.clone()), exact])
}

fn link(s: &Term, t: &Term) -> Formula {
    let (Some(first), Some(second)) = (s.as_app(), t.as_app()) else { return Term::TRUE };
    let equal = match (first, second) {
        ((Select, [a, i]), (Select, [b, j])) if a == b => when([i.with(Eq, j)], s.with(Eq, t)),
        ((op, these), (other, those))
            if op == other && is_opaque(op, these) && is_opaque(op, those) =>
        {
            when([Term::all(these.iter().zip(those).map(|(a, b)| a.with(Eq, b)))], s.with(Eq, t))
        }
        _ => Term::TRUE,
    };
    Term::all([equal, step(s, t), step(t, s)])
}

/// Whether `meaning` leaves open that equal operands give equal results.
fn is_opaque(op: Op, parts: &[Term]) -> bool {
    match op {
        Quot | EuclidDiv => parts[1].as_int().is_none(),
        _ => matches!(op, Pow | Log2 | Gcd | BitAnd | PowerOf | Isqrt),
    }
}

/// How `s` follows from `t` where a loop typically leads from one to the other.
fn step(s: &Term, t: &Term) -> Formula {
    let (Some(first), Some(second)) = (s.as_app(), t.as_app()) else { return Term::TRUE };
    match (first, second) {
        ((Pow, [a, m]), (Pow, [b, n])) if a == b => {
            when([n.with(Ge, 0), m.with(Eq, n.clone() + 1)], s.with(Eq, a.clone() * t))
        }
        ((Log2, [x]), (Log2, [y])) => {
            let doubled = between(y.clone() * 2, x, y.clone() * 2 + 1);
            when([y.with(Ge, 1), doubled], s.with(Eq, t.clone() + 1))
        }
        ((Gcd, [a, b]), (Gcd, [c, d])) => {
            let is = |x: Term, y: Term| Term::all([a.with(Eq, x), b.with(Eq, y)]);
            let (c, d) = (c.clone(), d.clone());
            let moves = [
                is(c.clone() - &d, d.clone()),
                is(c.clone(), d.clone() - &c),
                is(d.clone(), c.with(Rem, &d)),
            ];
            when([d.with(Ne, 0), Term::any(moves)], s.with(Eq, t))
        }
        ((ToFloat, [a]), (ToFloat, [b])) | ((ToDouble, [a]), (ToDouble, [b])) => {
            when([a.with(Le, b)], s.with(Le, t))
        }
        ((PowerOf, [k, x, start]), (PowerOf, [l, y, other])) if k == l => {
            let up = x.with(Eq, k.clone() * y);
            let down = Term::all([y.with(Eq, k.clone() * x), y.with(Ne, start)]);
            when([t.clone(), start.with(Eq, other), Term::any([up, down])], s.clone())
        }
        ((Eq, [a, b]), (Select, [array, at])) if a == array => {
            when([s.clone()], t.with(Eq, b.with(Select, at)))
        }
        _ => Term::TRUE,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Scope, Value, Var};

    #[test]
    fn all_that_it_states_is_true() {
        let scope: Scope = ["a", "b", "c", "d"].map(|name| (name, Sort::Int)).into_iter().collect();
        let terms = "a/b a%b c/d div(a,b) mod(a,b) a/3 a%-3 mod(a,4) div(a,-2) min(a,b,c) abs(a) a>0?b:c \
            real(a)/b floor(a/3.0) isqrt(a) isqrt(b) log2(a) log2(b) a^b a^c 2^a gcd(a,b) gcd(c,d) a&b c&d \
            a|b xor(a,b) a&13 a&-6 float(a/7.0) float(b/7.0) float(a) double(a/3.0) near(a,b,2) \
            power_of(2,a,c) power_of(2,b,d) store(filled(c),a,b)[d] copy(filled(0),a,filled(1),b,c)[d]";
        let (mut theory, mut claims) = (Theory::default(), Vec::new());
        for term in terms.split_whitespace().map(|text| scope.parse(text).unwrap()) {
            claims.extend(expansion(&term).map(|simpler| term.with(Eq, simpler)));
            claims.extend(theory.introduce(&term).operands_of(And).to_vec());
        }
        for state in 0..9i64.pow(4) {
            let value = |var: Var| {
                Some(Value::from(
                    [-7, -2, -1, 0, 1, 2, 3, 4, 6][(state / 9i64.pow(var.id) % 9) as usize],
                ))
            };
            let broken = claims.iter().find(|claim| claim.holds(&value) == Some(false));
            assert_eq!(broken.map(|claim| scope.text(claim)), None, "state {state}");
        }
    }
}
