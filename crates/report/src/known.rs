//! The facts of a report as formulas again.

use std::collections::BTreeSet;

use invaria_logic::{Formula, Op, Scope, Sort, SyntaxError};

use crate::{Invariant, Parent, Point, Report};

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
#[allow(missing_docs)]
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
    let mut waiting = vec![(point, Vec::<&Parent>::new())];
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
