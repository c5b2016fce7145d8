//! Bounds that have a name: `i < size(a[])` or `n <= CAPACITY`, where those never vary.

use invaria_logic::{Op, SequenceOp};

use crate::evidence::{COIN, Proposals};
use crate::series::Series;
use crate::view::View;

/// The evidence in a range that ends just where a declared one does.
const COINCIDENCE: f64 = 3.0;

pub fn propose(view: &View, found: &mut Proposals) {
    let is_named = |own: &&Series| match own.term.as_var() {
        Some(var) => view.table.job.point.details(var).constant.is_some(),
        None => matches!(own.term.as_app(), Some((Op::Sequence(SequenceOp::Size), _))),
    };
    let limits =
        view.columns.iter().filter(is_named).filter(|own| own.levels.len() == 1 && own.is_whole());
    for limit in limits {
        for own in view
            .singles(|own| own.is_whole() && own.levels.len() >= 3 && own.term.as_var().is_some())
        {
            let ends = [&own.levels[0], &own.levels[own.levels.len() - 1]]
                .map(|end| end.to_f64().unwrap_or_default());
            let room = limit.floats[0] - ends[1];
            if ends[0] >= -1.0
                && ends[1] >= 3.0
                && (0.0..=1.0).contains(&room)
                && view.table.related(own, limit)
            {
                let op = if room == 0.0 { Op::Le } else { Op::Lt };
                found.add(COINCIDENCE + own.levels.len() as f64 * COIN, || {
                    own.term.with(op, &limit.term)
                });
            }
        }
    }
}
