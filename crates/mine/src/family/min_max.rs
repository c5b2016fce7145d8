//! Bounds by the greater or the lesser of two terms, such as `z <= max(x, y)` and `z >= min(x, 0)`:
//! the weak max-plus relations of Nguyen, Kapur, Weimer and Forrest (2014).

use invaria_logic::{Op, Term};
use itertools::Itertools;

use crate::evidence::{COIN, Proposals, ln};
use crate::series::Series;
use crate::view::{View, distinct_in};

/// The most variables among which all triples are tried.
const MAX_VARIABLES: usize = 16;
/// The largest constant.
const MAX_OFFSET: f64 = 2.0;

pub fn propose(view: &View, found: &mut Proposals) {
    let columns = view.varying().map(|(own, _)| own).filter(|own| own.is_whole() && own.small);
    let columns: Vec<_> = columns.collect();
    if view.conditional || !view.is_plain() || columns.len() > MAX_VARIABLES {
        return;
    }
    let zero =
        Series::new(Term::int(0), &std::iter::repeat_n(Some(0.into()), view.len()).collect());
    let tried = 3.0 * ln(columns.len());
    for (&z, sign) in columns.iter().cartesian_product([1.0, -1.0]) {
        let others =
            columns.iter().copied().filter(|x| x.term != z.term && view.table.related(z, x));
        // How far `z` is beyond each arm, row by row. An arm that is a bound by itself is no use.
        let beyond =
            |x: &Series| z.floats.iter().zip(&x.floats).map(|(z, x)| sign * (z - x)).collect_vec();
        let arms = others.chain([&zero]).map(|x| (x, beyond(x))).filter(|(_, gaps)| {
            gaps.iter().any(|&gap| gap > 0.0) && gaps.iter().any(|&gap| gap <= 0.0)
        });
        for ((x, over_x), (y, over_y)) in arms.collect_vec().iter().tuple_combinations() {
            let gaps = || over_x.iter().zip(over_y).map(|(a, b)| a.min(*b));
            let within = |most: f64, gap: f64| (gap <= MAX_OFFSET).then(|| most.max(gap));
            let Some(offset) = gaps().try_fold(-MAX_OFFSET, within) else { continue };
            let triple = [z, x, y];
            // Each arm must be reached where the other one is passed.
            let reached = |own: &[f64], other: &[f64]| {
                let rows = (0..view.len()).filter(|&row| own[row] == offset && other[row] > offset);
                distinct_in(&triple, rows).take(32).count()
            };
            let points = reached(over_x, over_y).min(reached(over_y, over_x));
            let shuffled = z.floats.iter().cycle().skip(1).zip(&x.floats).zip(&y.floats);
            let broken =
                shuffled.filter(|((z, x), y)| (sign * (*z - *x)).min(sign * (*z - *y)) > offset);
            if points > 0 {
                let evidence =
                    (points as f64 * COIN - offset.abs()).min(broken.count() as f64 - tried);
                let (op, arm) = if sign > 0.0 { (Op::Le, Op::Max) } else { (Op::Ge, Op::Min) };
                let bound = || x.term.with(arm, &y.term) + (sign * offset) as i64;
                found.add(evidence, || z.term.with(op, bound()));
            }
        }
    }
}
