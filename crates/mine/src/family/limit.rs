//! Bounds that have a name: `i < size(a[])` or `n <= CAPACITY`.

use invaria_logic::{Op, SequenceOp};
use itertools::Itertools;

use crate::evidence::{COIN, Proposals};
use crate::series::Series;
use crate::view::View;

/// The evidence in a range that ends just where a declared one does.
const COINCIDENCE: f64 = 3.0;

pub fn propose(view: &View, found: &mut Proposals) {
    let is_named = |own: &Series| match own.term.as_var() {
        Some(var) => view.table.job.point.details(var).constant.is_some(),
        None => matches!(own.term.as_app(), Some((Op::Sequence(SequenceOp::Size), _))),
    };
    let named = (0..view.columns.len()).filter(|&at| is_named(&view.columns[at]));
    let limits = named.map(|at| &view.columns[view.leaders[at]]).filter(|own| own.is_whole());
    let is_count = |own: &Series| {
        let ends = own.floats.iter().copied().minmax().into_option();
        own.is_whole()
            && own.term.as_var().is_some()
            && own.levels.len() >= 3
            && ends.is_some_and(|(least, greatest)| least >= -1.0 && greatest >= 3.0)
    };
    let mut counts = None;
    for limit in limits {
        let counts = counts.get_or_insert_with(|| view.singles(is_count));
        for &own in counts.iter().filter(|own| own.term != limit.term) {
            let rooms = || limit.floats.iter().zip(&own.floats).map(|(limit, own)| limit - own);
            let least = rooms().fold(f64::INFINITY, f64::min);
            // An index that starts at -1 has room for one more while it is two below the size.
            let starts_early = own.floats.contains(&-1.0) && limit.levels.len() > 1;
            if !(0.0..=1.0 + f64::from(starts_early)).contains(&least)
                || !view.table.related(own, limit)
            {
                continue;
            }
            // A limit that varies must be reached at several of its values.
            let reached = rooms().positions(|room| room == least).map(|row| limit.codes[row]);
            let variety = match limit.levels.len() {
                1 => own.levels.len(),
                _ => reached.unique().count(),
            };
            let op = if least == 0.0 { Op::Le } else { Op::Lt };
            found.add(COINCIDENCE + variety as f64 * COIN, || {
                own.term.with(op, limit.term.clone() - i64::from(least == 2.0))
            });
        }
    }
}
