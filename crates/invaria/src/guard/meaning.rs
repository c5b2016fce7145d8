//! The facts of a report as formulas again, and what follows from them.

use std::collections::BTreeSet;

use invaria_base::Deadline;
use invaria_logic::{Formula, Op, Scope, Sort, SyntaxError, Term, implies};
use invaria_report::{Invariant, Point, Report};

/// The effort of one implication.
const STEPS: u64 = 50_000;

/// `text` as a formula. As in C, a number stands for its being other than zero.
pub fn parse(scope: &Scope, text: &str) -> Result<Formula, SyntaxError> {
    let term = scope.parse(text)?;
    match term.sort() {
        Sort::Bool => Ok(term),
        Sort::Int if term.as_var().is_some() => Ok(term.with(Op::Ne, 0)),
        _ => Err(SyntaxError { message: "expected a comparison".into(), column: 1, unknown: None }),
    }
}

/// A fact that holds at some point.
#[derive(Clone)]
pub struct Known<'r> {
    pub formula: Formula,
    pub fact: &'r Invariant,
    /// Where the report states it: at the point, or at a more general one.
    pub origin: &'r Point,
}

/// What `report` says of `point`, there and at its ancestors, as far as `scope` has the variables.
pub fn known<'r>(report: &'r Report, point: &'r Point, scope: &Scope) -> Vec<Known<'r>> {
    let mut known = Vec::new();
    // Each point comes with the names that its variables have at `point`, where they differ.
    let mut waiting = vec![(point, Vec::<&invaria_report::Parent>::new())];
    let mut visited = BTreeSet::new();
    while let Some((origin, links)) = waiting.pop() {
        let own = origin.scope();
        let images: Vec<_> = own
            .vars()
            .map(|var| {
                let name = links.iter().rev().fold(own.name(var), |name, link| {
                    link.renamed.get(name).map_or(name, String::as_str)
                });
                scope.find(name)
            })
            .collect();
        if links.len() > report.points.len().min(8)
            || !visited.insert((&origin.name, images.clone()))
        {
            continue;
        }
        for fact in &origin.invariants {
            if let Ok(formula) = parse(&own, &fact.text)
                && formula.occurrences().all(|var| images[var.index()].is_some())
            {
                let formula = formula.substitute(|var| Some((*images.get(var.index())?)?.into()));
                known.push(Known { formula, fact, origin });
            }
        }
        for link in &origin.parents {
            let parent = report.points.iter().find(|parent| parent.name == link.name);
            waiting.extend(parent.map(|parent| (parent, [&links[..], &[link]].concat())));
        }
    }
    known
}

/// Whether the prover finds that `goal` follows from `premises`.
pub fn follows<'a>(
    premises: impl IntoIterator<Item = &'a Formula>,
    goal: &Formula,
    deadline: &Deadline,
) -> bool {
    let premises: Vec<_> = premises.into_iter().collect();
    premises.contains(&goal)
        || implies(&connected(premises, goal), goal, &mut deadline.budget(STEPS))
}

/// Those `premises` that a chain of shared variables links to `goal`. No other can help, unless
/// it is false outright.
fn connected(mut premises: Vec<&Formula>, goal: &Formula) -> Vec<Formula> {
    let (mut reached, mut linked) = (goal.variables(), Vec::new());
    loop {
        let is_linked = |premise: &mut &Term| {
            **premise == Term::FALSE || premise.occurrences().any(|var| reached.contains(&var))
        };
        let next: Vec<_> = premises.extract_if(.., is_linked).cloned().collect();
        if next.is_empty() {
            return linked;
        }
        reached.extend(next.iter().flat_map(Term::occurrences));
        linked.extend(next);
    }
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
