//! Powers of a constant: `x == 2^n`, `x == 3 * 10^n` and `x == y * 2^n`, for some `n >= 0`.

use std::collections::BTreeSet;

use invaria_logic::{Formula, Op, Term, Value};
use invaria_math::Int;

use crate::evidence::Proposals;
use crate::series::Series;
use crate::view::View;

pub fn propose(view: &View, found: &mut Proposals) {
    for own in view.singles(Series::is_whole) {
        let values = || own.levels.iter().filter_map(Value::as_int);
        let Some(least) = values().min_by_key(|value| value.abs()) else { continue };
        let Some((base, evidence)) = base(values().map(|value| (value, least))) else { continue };
        let start = if is_power(least, &base) { Int::ONE } else { least.clone() };
        found.add(evidence, || power_of(base, own, start.into()));
    }
    for (a, b) in view.pairs(Series::is_whole) {
        for (x, y) in [(a, b), (b, a)] {
            if let Some((base, evidence)) = base((0..view.len()).map(|at| (x.int(at), y.int(at)))) {
                let variety = y.levels.len().min(x.levels.len()) as f64;
                found.add(evidence.min(2.0 * variety), || power_of(base, x, y.term.clone()));
            }
        }
    }
}

/// The base of which the quotient of each pair is a power, and the evidence for that.
fn base<'a>(pairs: impl Iterator<Item = (&'a Int, &'a Int)>) -> Option<(Int, f64)> {
    let mut quotients = BTreeSet::new();
    for (x, y) in pairs.filter(|(x, y)| x != y) {
        if y.is_zero() || !(x % y).is_zero() || x / y < Int::ONE {
            return None;
        }
        quotients.insert(x / y);
    }
    let least = quotients.first()?.clone();
    let small = (2..=16).rev().map(Int::new);
    let base =
        [least].into_iter().chain(small).find(|k| quotients.iter().all(|q| is_power(q, k)))?;
    // Each further quotient is one power among the many numbers of its size.
    let evidence = quotients.iter().skip(1).map(|quotient| (quotient.to_f64() / 2.0).ln()).sum();
    Some((base, evidence))
}

fn is_power(number: &Int, base: &Int) -> bool {
    let mut rest = number.clone();
    while rest > Int::ONE && (&rest % base).is_zero() {
        rest /= base;
    }
    rest.is_one()
}

fn power_of(base: Int, own: &Series, start: Term) -> Formula {
    Term::app(Op::PowerOf, [base.into(), own.term.clone(), start])
}
