//! What follows from the facts of a report.

use invaria_base::Deadline;
use invaria_logic::{Formula, Term, implies};
use invaria_mine::connected;
pub use invaria_report::known::{Known, known, parse};

/// The effort of one implication.
const STEPS: u64 = 50_000;

/// Whether the prover finds that `goal` follows from `premises`.
pub fn follows<'a>(
    premises: impl IntoIterator<Item = &'a Formula>,
    goal: &Formula,
    deadline: &Deadline,
) -> bool {
    let premises: Vec<_> = premises.into_iter().collect();
    if premises.iter().any(|&own| own == goal || *own == Term::FALSE) {
        return true;
    }
    // Only those can help that a chain of shared variables links to the goal.
    let all = [&[goal], &premises[..]].concat();
    let linked: Vec<_> = connected(&all)[0][1..].iter().map(|&at| all[at].clone()).collect();
    implies(&linked, goal, &mut deadline.budget(STEPS))
}

/// Some of `premises` from which `goal` follows, none of them idle.
pub fn reasons<'k, 'r>(
    premises: &'k [Known<'r>],
    goal: &Formula,
    deadline: &Deadline,
) -> Option<Vec<&'k Known<'r>>> {
    let suffice = |some: &[&Known]| follows(some.iter().map(|own| &own.formula), goal, deadline);
    let mut needed: Vec<_> = premises.iter().collect();
    if !suffice(&needed) {
        return None;
    }
    // Those that say most about other variables are dropped first, and by halves while that works.
    let own = goal.variables();
    needed.sort_by_key(|premise| premise.formula.variables().difference(&own).count());
    let mut size = needed.len();
    while size > 0 {
        let mut end = needed.len();
        while end > 0 {
            let start = end.saturating_sub(size);
            let rest = [&needed[..start], &needed[end..]].concat();
            needed = if suffice(&rest) { rest } else { needed };
            end = start;
        }
        size /= 2;
    }
    Some(needed)
}
