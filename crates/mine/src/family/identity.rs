//! Variables that never vary, and variables that are always equal, of any sort.

use invaria_logic::{Op, Sort};

use crate::evidence::{self, COIN, Proposals};
use crate::view::View;

pub fn propose(view: &View, found: &mut Proposals) {
    let rows = view.weight();
    let is_new = |at: usize| view.new[at] || view.new[view.leaders[at]];
    for (at, own) in view.columns.iter().enumerate().filter(|&(at, _)| is_new(at)) {
        let leader = &view.columns[view.leaders[at]];
        if view.leaders[at] != at {
            let evidence = evidence::of_arrangement(&own.counts).max(rows * COIN);
            found.add(evidence, || leader.term.with(Op::Eq, &own.term));
        } else if let [level] = &own.levels[..]
            && !matches!(own.sort, Sort::Sequence(_))
            && (own.sort != Sort::Pointer || own.floats.first() == Some(&0.0))
        {
            found.add((rows + view.overwritten(own)) * COIN, || own.equals(level));
        }
    }
}
