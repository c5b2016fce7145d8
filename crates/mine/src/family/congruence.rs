//! Congruences of one and of two variables: the lattice that the rows span (Granger, 1991).

use invaria_logic::{Formula, Op, Term, Value};
use invaria_math::Int;
use rustc_hash::FxHashMap;

use crate::evidence::{Candidate, Proposals, ln};
use crate::series::Series;
use crate::view::{View, distinct_in};

pub fn propose(view: &View, found: &mut Proposals) {
    let whole = view.all_varying().map(|(own, _)| own).filter(|own| own.is_whole());
    let steps: FxHashMap<&Term, Int> = whole.map(|own| (&own.term, step(own))).collect();
    for own in view.singles(Series::is_whole) {
        let step = &steps[&own.term];
        let is_power = |known: &Candidate| matches!(known.formula.as_app(), Some((Op::PowerOf, [_, x, Term::Const(_)])) if *x == own.term);
        let is_news = || view.is_guessing() || !found.candidates.iter().any(is_power);
        if !step.is_one() && own.levels.len() > 2 && is_news() {
            let formula = || congruent(own.term.clone(), own.int(0), step);
            // A few round numbers are a set, not a law.
            let variety = own.levels.len() as f64 * if view.is_plain() { 1.0 } else { 0.5 };
            found.add(evidence(step, own.levels.len() - 1).min(variety), formula);
        }
    }
    if view.conditional {
        return;
    }
    let pairs = view.pairs(Series::is_whole);
    for &(x, y) in &pairs {
        let (x_step, y_step) = (&steps[&x.term], &steps[&y.term]);
        let Some((slope, modulus)) = shear(x, x_step, y, y_step) else { continue };
        let points = distinct_in(&[x, y], 0..view.len()).count();
        let variety = points.min(2 * x.levels.len()).min(2 * y.levels.len() + x.levels.len());
        found.add(evidence(&modulus, variety.saturating_sub(2)) - ln(pairs.len()), || {
            let (a, b) = (-(slope * y_step), x_step.clone());
            let modulus = &modulus * x_step * y_step;
            let common = a.gcd(&b).gcd(&modulus);
            let (a, b, modulus) = (a / &common, b / &common, modulus / &common);
            let a = nearest_zero(&a, &modulus);
            let residue = &a * x.int(0) + &b * y.int(0);
            let sum = match (Term::int(b) * &y.term, Term::int(a.abs()) * &x.term) {
                (y, x) if a.is_negative() => y - x,
                (y, x) => x + y,
            };
            congruent(sum, &residue, &modulus)
        });
    }
}

/// The greatest number that divides all the differences between the values of a whole series.
pub fn step(own: &Series) -> Int {
    let mut step = Int::ZERO;
    for level in own.levels.iter().filter_map(Value::as_int) {
        step = step.gcd(&(level - own.int(0)));
        if step.is_one() {
            break;
        }
    }
    step
}

/// The evidence in `count` numbers having a common divisor as large as `modulus`.
fn evidence(modulus: &Int, count: usize) -> f64 {
    let modulus = modulus.to_f64().min(1e18);
    if count < 2 {
        return 0.0;
    }
    count as f64 * modulus.ln() - (modulus / (count - 1) as f64).ln_1p()
}

/// The `slope` and the `modulus > 1` for which `v ≡ slope * u`, where `u` and `v` count the steps
/// of `x` and `y` from their first values. They make up the Hermite normal form of the lattice.
fn shear(x: &Series, x_step: &Int, y: &Series, y_step: &Int) -> Option<(Int, Int)> {
    let (mut basis, mut modulus) = ((Int::ZERO, Int::ZERO), Int::ZERO);
    for row in 1..x.codes.len() {
        let mut next = ((x.int(row) - x.int(0)) / x_step, (y.int(row) - y.int(0)) / y_step);
        while !next.0.is_zero() {
            if !basis.0.is_zero() {
                let times = &next.0 / &basis.0;
                next = (next.0 - &times * &basis.0, next.1 - times * &basis.1);
            }
            if !next.0.is_zero() {
                std::mem::swap(&mut basis, &mut next);
            }
        }
        modulus = modulus.gcd(&next.1);
        if modulus.is_one() {
            return None;
        } else if !modulus.is_zero() {
            basis.1 = basis.1.rem_euclid(&modulus);
        }
    }
    // The steps of `x` have no common divisor, so the basis starts with 1 or -1.
    (!modulus.is_zero()).then(|| (basis.0 * basis.1, modulus))
}

fn nearest_zero(number: &Int, modulus: &Int) -> Int {
    let residue = number.rem_euclid(modulus);
    if &residue + &residue > *modulus { residue - modulus } else { residue }
}

fn congruent(term: Term, residue: &Int, modulus: &Int) -> Formula {
    term.with(Op::Mod, modulus.clone()).with(Op::Eq, residue.rem_euclid(modulus))
}
