//! References: those that are never null, and those that always name one object.

use invaria_logic::{Op, Sort, Value};

use crate::evidence::Proposals;
use crate::series::Series;
use crate::view::View;

/// The evidence in one reference that is not null, if one in three of those that may be null is.
const NOT_NULL: f64 = 0.405;

pub fn propose(view: &View, found: &mut Proposals) {
    let is_null = |level: &Value| level.to_rat().is_some_and(|address| address.is_zero());
    let is_set = |own: &Series| own.sort == Sort::Pointer && !own.levels.iter().any(is_null);
    let set =
        (0..view.columns.len()).filter(|&at| view.leaders[at] == at && is_set(&view.columns[at]));
    let mut fixed: Vec<usize> = Vec::new();
    for at in set {
        let own = &view.columns[at];
        let same = |&other: &usize| view.columns[other].levels == own.levels;
        if let Some(other) = fixed.iter().copied().find(same) {
            if view.new[at] || view.new[other] {
                let evidence = 2.0 + view.weight() * NOT_NULL;
                found.add(evidence, || view.columns[other].term.with(Op::Eq, &own.term));
            }
            continue;
        } else if own.levels.len() == 1 {
            fixed.push(at);
        }
        let is_receiver =
            own.term.as_var().is_some_and(|var| view.table.job.point.scope.name(var) == "this");
        if view.new[at] && !is_receiver {
            found.add(view.weight() * NOT_NULL, || own.term.with(Op::Ne, Value::Null));
        }
    }
}
