//! Values that never meet, although chance would have them meet often.

use std::cmp::Ordering;

use invaria_logic::{Op, Sort, Value};
use itertools::{EitherOrBoth, Itertools};

use crate::evidence::{Proposals, ln};
use crate::series::Series;
use crate::view::{View, distinct_in};

pub fn propose(view: &View, found: &mut Proposals) {
    for own in view.singles(Series::is_whole) {
        // Zero would be about as common as the values next to it.
        let Err(at) = own.levels.binary_search(&0.into()) else { continue };
        if 0 < at && at < own.levels.len() {
            let rows = |at: usize, next: i64| {
                if own.levels[at] == Value::from(next) { f64::from(own.counts[at]) } else { 0.0 }
            };
            let (below, above) = (rows(at - 1, -1), rows(at, 1));
            // With one of them missing, the values may simply thin out on that side.
            let mean = (below + above) / 2.0;
            found.add(if below * above > 0.0 { mean } else { mean.sqrt() }, || {
                own.term.with(Op::Ne, 0)
            });
        }
    }
    let pairs = view.pairs(|own| own.is_whole() || matches!(own.sort, Sort::String | Sort::Bool));
    for &(a, b) in pairs.iter().filter(|(a, b)| a.sort == b.sort) {
        // They would meet at most once for each row that has the commonest value.
        if !found.wants(f64::from(a.busiest.min(b.busiest)) - ln(pairs.len())) {
            continue;
        }
        let (mut below, mut above) = (false, false);
        let apart = (0..view.len()).all(|row| {
            let order = match (a.floats.get(row), b.floats.get(row)) {
                (Some(x), Some(y)) if x != y => x.total_cmp(y),
                _ => a.value(row).cmp(b.value(row)),
            };
            (below, above) = (below | order.is_lt(), above | order.is_gt());
            order != Ordering::Equal
        });
        let meetings = if apart && below && above { expected_meetings(a, b) } else { 0.0 };
        if meetings >= 1.0 {
            // Rows that repeat a pair of values are worth less than the first.
            let distinct = distinct_in(&[a, b], 0..view.len()).count();
            let worth = (4.0 * distinct as f64 / view.len() as f64).min(1.0);
            let evidence = meetings * if a.levels.len() <= 3 { 1.0 } else { worth };
            found.add(evidence - ln(pairs.len()), || a.term.with(Op::Ne, &b.term));
        }
    }
}

/// The number of rows in which two series would be equal if one were shuffled.
fn expected_meetings(a: &Series, b: &Series) -> f64 {
    let (own, other) = (a.levels.iter().zip(&a.counts), b.levels.iter().zip(&b.counts));
    let shared = own.merge_join_by(other, |a, b| a.0.cmp(b.0)).filter_map(EitherOrBoth::both);
    shared.map(|((_, &m), (_, &n))| f64::from(m) * f64::from(n)).sum::<f64>() / a.codes.len() as f64
}
