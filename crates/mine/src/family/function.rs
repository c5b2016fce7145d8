//! One integer as a function of others: `z == max(x, y)`, `z == x % 7`, `z == abs(x)`, and one
//! that divides another.

use std::collections::BTreeSet;

use invaria_logic::{Op, Sort, Term, Value, Var};
use invaria_math::Int;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::{COIN, Candidate, Proposals, ln};
use crate::series::Series;
use crate::view::{View, distinct_in};

type Binary = fn(i64, i64) -> Option<i64>;

/// Each operation, and whether its operands may be swapped.
const OPERATIONS: [(Op, bool, Binary); 9] = [
    (Op::Max, true, |x, y| Some(x.max(y))),
    (Op::Min, true, |x, y| Some(x.min(y))),
    (Op::Quot, false, i64::checked_div),
    (Op::Rem, false, i64::checked_rem),
    (Op::Mod, false, i64::checked_rem_euclid),
    (Op::Gcd, true, |x, y| Int::new(x).gcd(&Int::new(y)).to_i64()),
    (Op::BitAnd, true, |x, y| Some(x & y)),
    (Op::BitOr, true, |x, y| Some(x | y)),
    (Op::BitXor, true, |x, y| Some(x ^ y)),
];

/// The number of rows in which a result is looked up among the columns.
const KEY: usize = 3;

/// An integer series, with its values as words.
struct Words<'a> {
    series: &'a Series,
    words: Vec<i64>,
}

pub fn propose(view: &View, found: &mut Proposals) {
    if view.len() < 2 * KEY {
        return;
    }
    let mut functions = Proposals::new(found.least);
    of_words(view, &mut functions);
    extremes_of_reals(view, &mut functions);
    found.candidates.extend(news(functions.candidates, &found.equations()));
}

/// One definition for each variable, from the earliest operands, and none that is another reversed
/// or that goes with one of the `laws`: `b == a*y` says more than `a == b / y` and `b % a == 0`.
fn news(mut functions: Vec<Candidate>, laws: &[BTreeSet<Var>]) -> Vec<Candidate> {
    functions.sort_by_cached_key(|own| {
        let value = &own.formula.operands_of(Op::Eq)[1];
        (value.as_app().is_none(), value.occurrences().max(), value.occurrences().count())
    });
    let (mut defined, mut related) = (FxHashSet::default(), FxHashSet::default());
    functions.retain(|own| {
        let variables = own.formula.variables();
        let in_law = |more| {
            laws.iter().any(|law| law.len() <= variables.len() + more && variables.is_subset(law))
        };
        let [subject, value] = own.formula.operands_of(Op::Eq) else { return true };
        let is_known = match value.as_app() {
            None => return !in_law(1) && !related.contains(&variables),
            Some((Op::Min | Op::Max | Op::Abs, _)) => false,
            Some((Op::Quot | Op::Rem, _)) if variables.len() == 3 => in_law(1),
            Some(_) => in_law(0),
        };
        !is_known
            && !related.contains(&variables)
            && defined.insert(subject.clone())
            && related.insert(variables)
    });
    functions
}

fn of_words(view: &View, found: &mut Proposals) {
    let words = |(series, _): (&'_ Series, _)| {
        let levels = series.levels.iter().map(|level| level.as_int()?.to_i64());
        let levels: Vec<_> = series.is_whole().then(|| levels.collect::<Option<_>>())??;
        Some(series.codes.iter().map(|&code| levels[code as usize]).collect())
    };
    let columns =
        view.varying().filter_map(|own| Some(Words { series: own.0, words: words(own)? }));
    let columns: Vec<_> = columns.collect();
    let mut results: FxHashMap<&[i64], Vec<&Words>> = FxHashMap::default();
    columns.iter().for_each(|z| results.entry(&z.words[..KEY]).or_default().push(z));

    let related = |a: &Words, b: &Words| view.table.related(a.series, b.series);
    let tried = ln(columns.len());
    for (a, b) in columns.iter().tuple_combinations().filter(|(a, b)| related(a, b)) {
        for (x, y, swapped) in [(a, b, false), (b, a, true)] {
            with_constant(y, x, tried, found);
            divides(y, x, 2.0 * tried, found);
            for (op, _, apply) in OPERATIONS.iter().filter(|(_, swaps, _)| !(*swaps && swapped)) {
                let key: [_; KEY] = std::array::from_fn(|row| apply(x.words[row], y.words[row]));
                let [Some(first), Some(second), Some(third)] = key else { continue };
                for &z in results.get(&[first, second, third][..]).into_iter().flatten() {
                    let is_operand = std::ptr::eq(z, x) || std::ptr::eq(z, y);
                    if !is_operand
                        && related(z, x)
                        && let Some(evidence) =
                            evidence(z, *op, *apply, x, |row| y.words[row], &[y.series], tried)
                    {
                        let value = || x.series.term.with(*op, &y.series.term);
                        found.add(evidence - tried, || z.series.term.with(Op::Eq, value()));
                    }
                }
            }
        }
    }
}

/// The evidence for `z == x op y`, if it holds. Rows in which `z` is merely an operand, or 0, show
/// nothing, except that a choice between the operands must be seen to go both ways. `tried` is
/// what choosing each of two more variables takes away.
fn evidence(
    z: &Words,
    op: Op,
    apply: Binary,
    x: &Words,
    y: impl Fn(usize) -> i64,
    more: &[&Series],
    tried: f64,
) -> Option<f64> {
    let rows = 0..z.words.len();
    let right = |row: usize| apply(x.words[row], y(row)) == Some(z.words[row]);
    let is_rem = |row: usize| x.words[row].checked_rem(y(row)) == Some(z.words[row]);
    if !rows.clone().all(right) || op == Op::Mod && rows.clone().all(is_rem) {
        return None;
    }
    let operands = [&[x.series], more].concat();
    let count = |telling: &dyn Fn(usize) -> bool| {
        distinct_in(&operands, rows.clone().filter(|&row| telling(row))).take(64).count() as f64
    };
    let (not_x, not_y) = (|row: usize| z.words[row] != x.words[row], |row| z.words[row] != y(row));
    let each = ln(z.series.levels.len()).max(COIN);
    Some(match op {
        Op::Max | Op::Min | Op::Abs => {
            // The commoner way finds the variables, so the rarer need not pay for that again.
            let (a, b) = (count(&not_x), count(&not_y));
            (a.max(b) * each.min(3.0) - 2.0 * tried).min(a.min(b) * each * 0.75)
        }
        _ => {
            count(&|row| not_x(row) && not_y(row) && z.words[row] != 0) * each.min(3.0)
                - 2.0 * tried
        }
    })
}

/// Proposes `z` as a function of `x` and a constant.
fn with_constant(z: &Words, x: &Words, tried: f64, found: &mut Proposals) {
    let (own, ends) = (&x.series.term, z.series.levels.first().zip(z.series.levels.last()));
    let word = |level: &Value| level.as_int()?.to_i64();
    let Some((Some(least), Some(greatest))) = ends.map(|(a, b)| (word(a), word(b))) else { return };
    let mut offer = |op: Op, constant: i64| {
        let Some(&(.., apply)) = OPERATIONS.iter().find(|(known, ..)| *known == op) else { return };
        if let Some(evidence) = evidence(z, op, apply, x, |_| constant, &[], tried / 2.0) {
            let cost = tried + (constant as f64).abs().ln_1p();
            found.add(evidence - cost, || z.series.term.with(Op::Eq, own.with(op, constant)));
        }
    };
    offer(Op::Max, least);
    offer(Op::Min, greatest);

    let pairs = || x.words.iter().zip(&z.words).map(|(&x, &z)| (i128::from(x), i128::from(z)));
    let size = Int::from(least.unsigned_abs().max(greatest.unsigned_abs()));
    let mut moduli = pairs().scan(Int::ZERO, |gcd, (x, z)| {
        *gcd = gcd.gcd(&(x - z).into());
        Some(gcd.clone())
    });
    let possible = |_, modulus: Int| (modulus.is_zero() || modulus > size).then_some(modulus);
    if let Some(modulus @ 2..) = moduli.try_fold(Int::ZERO, possible).and_then(|m| m.to_i64()) {
        offer(Op::Rem, modulus);
        offer(Op::Mod, modulus);
    }

    // Each row confines the divisor to an interval.
    let divisors = pairs().try_fold((2, i128::from(i64::MAX)), |(low, high), (x, z)| {
        let (x, z) = (x.abs(), z.abs());
        Some((low.max(x / (z + 1) + 1), x.checked_div(z).map_or(high, |most| most.min(high))))
            .filter(|(low, high)| low <= high)
    });
    if let Some((low, high)) = divisors.filter(|_| z.series.levels.len() > 2) {
        let round = |unit: i128| (0..63).map_while(|n| unit.checked_pow(n)).find(|&k| k >= low);
        let rounds = [round(10), round(2), (low == high).then_some(low)];
        rounds
            .into_iter()
            .flatten()
            .filter(|&k| k <= high)
            .take(1)
            .for_each(|k| offer(Op::Quot, k as i64));
    }

    if pairs().all(|(x, z)| x & z == z) {
        let mask = z.words.iter().fold(0, |mask, word| mask | word);
        // A mask of all the low bits is a remainder.
        if mask & mask.wrapping_add(1) != 0 {
            offer(Op::BitAnd, mask);
        }
    }
    if let Some(evidence) = evidence(
        z,
        Op::Abs,
        |x, _| x.checked_abs(),
        x,
        |row| x.words[row].wrapping_neg(),
        &[],
        tried / 2.0,
    ) {
        found.add(evidence - tried, || {
            z.series.term.with(Op::Eq, Term::app(Op::Abs, [own.clone()]))
        });
    }
}

/// Proposes that `y` divides `x`.
fn divides(y: &Words, x: &Words, tried: f64, found: &mut Proposals) {
    if x.words.iter().zip(&y.words).all(|(&x, &y)| x.checked_rem(y).unwrap_or(x) == 0) {
        let telling = (0..x.words.len()).filter(|&at| ![0, y.words[at]].contains(&x.words[at]));
        // A divisor of every value of `x` shows nothing.
        let common = x.words.iter().fold(Int::ZERO, |gcd, &word| gcd.gcd(&word.into()));
        let surprise = |row: usize| {
            let divisor = Int::new(y.words[row]);
            (divisor.abs() / divisor.gcd(&common)).to_f64().ln().min(3.0)
        };
        let evidence: f64 =
            distinct_in(&[x.series, y.series], telling).take(64).map(surprise).sum();
        found.add(evidence - tried, || x.series.term.with(Op::Mod, &y.series.term).with(Op::Eq, 0));
    }
}

/// `max`, `min` and `abs` where a number is a real, or too large for a word.
fn extremes_of_reals(view: &View, found: &mut Proposals) {
    let columns: Vec<_> =
        view.varying().map(|(own, _)| own).filter(|own| own.is_ordered()).collect();
    let tried = 3.0 * ln(columns.len());
    let is_word =
        |own: &Series| own.is_whole() && own.floats.iter().all(|float| float.abs() < 9e18);
    for &z in columns.iter().filter(|own| own.sort == Sort::Real || !is_word(own)) {
        let hits = |x: &Series, sign: f64| {
            z.floats.iter().zip(&x.floats).filter(|(z, x)| **z == sign * **x).count()
        };
        let mut offer = |value: Term, fewest: usize| {
            let (formula, evidence) = (z.term.with(Op::Eq, value), fewest as f64 * 2.0 - tried);
            if fewest > 0 && found.wants(evidence) && view.holds(&formula) {
                found.add(evidence, || formula);
            }
        };
        let others = columns.iter().filter(|x| x.term != z.term && view.table.related(z, x));
        let sources: Vec<_> =
            others.map(|&x| (x, hits(x, 1.0))).filter(|(_, hits)| *hits > 0).collect();
        for &(x, own) in &sources {
            offer(
                Term::app(Op::Abs, [x.term.clone()]),
                own.min(hits(x, -1.0)).min(view.len() - own),
            );
        }
        for (&(x, a), &(y, b)) in
            sources.iter().tuple_combinations().filter(|(x, y)| x.1 + y.1 >= view.len())
        {
            offer(x.term.with(Op::Max, &y.term), view.len() - a.max(b));
            offer(x.term.with(Op::Min, &y.term), view.len() - a.max(b));
        }
    }
}
