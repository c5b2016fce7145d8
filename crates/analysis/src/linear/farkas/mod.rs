//! The constraint-based method of Sankaranarayanan, Sipma and Manna, "Constraint-based
//! linear-relations analysis" (2004), solved for one location at a time as in Liu, Fu, Yu, Song
//! and Li, "Scalable linear invariant generation with Farkas' lemma" (2022).
//!
//! The unknown is one inequality for each location. Once each transition has a multiplier, the
//! factor by which it carries the inequality at its source to its target, the solutions form a
//! cone. The invariant is the conjunction of the generators of all these cones.

mod multipliers;
mod passage;
mod search;

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Frame, Polyhedron, Row};
use rayon::prelude::*;

use super::graph::{Facts, Graph};
use passage::Passage;
use search::Search;

/// The most unknown coefficients in one component.
const MAX_UNKNOWNS: usize = 1000;

/// What the search may take for granted, and what it tries.
#[derive(Clone, Copy)]
pub struct Farkas<'a> {
    pub graph: &'a Graph,
    /// What holds at every location. Only what this does not imply is looked for.
    pub known: &'a Facts,
    /// What strengthens the transitions within a component.
    pub guards: &'a Facts,
    /// Whether to look also for inequalities that hold because they disable a transition.
    pub disabling: bool,
}

/// The constraints on the unknown inequalities of one component.
struct Template {
    /// For each location, the columns of its constant and its coefficients.
    columns: Vec<Vec<Option<usize>>>,
    /// The cone of the solutions that hold wherever a run enters the component.
    entered: Frame,
    passages: Vec<Passage>,
}

impl Farkas<'_> {
    /// Inequalities at the locations of `component` that are inductive together, given what is
    /// known, and the reason if there may be more.
    ///
    /// Intricate guards admit countless facts. If the search drowns in those, one that runs to its
    /// end without the guards that have the largest coefficients finds better ones.
    pub fn solve(&self, component: &[usize], budget: &mut Budget) -> (Facts, Option<Stop>) {
        let (found, reason) = self.search(component, usize::MAX, budget);
        let transitions = component.iter().flat_map(|&location| self.graph.leaving(location));
        let guards = transitions.flat_map(|(_, own)| &own.condition.constraints);
        let mut bits = guards.map(guard_bits).max().unwrap_or(0);
        while reason == Some(Stop::Steps) && bits > 1 && budget.left() > 0 {
            bits /= 2;
            if let (plainer, None) = self.search(component, bits, budget) {
                return (plainer, reason);
            }
        }
        (found, reason)
    }

    /// One search, under the guards whose coefficients have at most `bits`.
    fn search(
        &self,
        component: &[usize],
        bits: usize,
        budget: &mut Budget,
    ) -> (Facts, Option<Stop>) {
        let mut found = vec![Vec::new(); component.len()];
        let template = match self.template(component, bits, budget) {
            Ok(template) => template,
            Err(stop) => return (found, Some(stop)),
        };
        // Equal shares make the result independent of the number of threads.
        let (share, deadline) = (budget.left() / component.len() as u64, budget.deadline().clone());
        let search = |(target, &location): (usize, &usize)| {
            let (mut budget, mut found) = (deadline.budget(share), Vec::new());
            let outcome =
                Search::run(&template, target, &self.known[location], &mut found, &mut budget);
            (found, outcome.err(), share - budget.left())
        };
        let outcomes: Vec<_> = component.par_iter().enumerate().map(search).collect();
        let mut reason = None;
        for (facts, stop, spent) in outcomes {
            facts.into_iter().for_each(|(place, fact)| found[place].push(fact));
            reason = reason.or(stop).or(budget.spend(spent).err());
        }
        (found, reason)
    }

    fn template(
        &self,
        component: &[usize],
        bits: usize,
        budget: &mut Budget,
    ) -> Result<Template, Stop> {
        let (mut columns, mut width) = (Vec::<Vec<_>>::new(), 0);
        for &location in component {
            let end = width + self.graph.arity(location) as usize + 1;
            columns.push((width..end).map(Some).collect());
            width = end;
        }
        if width > MAX_UNKNOWNS {
            return Err(Stop::Steps);
        }
        let place = |location| component.iter().position(|&own| own == location);
        let placements: Vec<Vec<Option<usize>>> = (columns.iter())
            .map(|own| (0..width).map(|at| own.iter().position(|&own| own == Some(at))).collect())
            .collect();
        let (mut entered, mut passages) = (Frame::whole(width), Vec::new());
        for (to, &location) in component.iter().enumerate() {
            for (_, transition) in self.graph.entering(location) {
                let from = transition.from.first().and_then(|&from| place(from));
                let mut constraints = self.graph.guarded(transition, |_, source| {
                    let facts = if place(source).is_some() { self.guards } else { self.known };
                    facts[source].clone()
                });
                if let Some(from) = from {
                    constraints.retain(|constraint| guard_bits(constraint) <= bits);
                    let ends = [from, to].map(|place| (place, &placements[place][..]));
                    passages.extend(Passage::new(self, transition, &constraints, ends, budget)?);
                    continue;
                }
                let states =
                    Polyhedron::UNIVERSE.image(&constraints, |x| transition.name(x), budget)?;
                let variables: Vec<u32> = (0..self.graph.arity(location)).collect();
                for (state, line) in states.generators(&variables, budget)?.rows() {
                    entered.cut(&state.select(&placements[to]), line, budget)?;
                }
            }
        }
        Ok(Template { columns, entered, passages })
    }
}

/// The size of the largest coefficient of an inequality; 0 for an equality, which is always kept.
fn guard_bits(constraint: &Constraint) -> usize {
    let sizes = constraint.terms().iter().map(|(_, coefficient)| coefficient.bits());
    sizes.max().filter(|_| !constraint.is_equality()).unwrap_or(0)
}

/// The inequality that `row` stands for.
fn inequality(row: &Row) -> Constraint {
    Constraint::from_row(row, &(0..row.width() as u32 - 1).collect::<Vec<_>>(), false)
}
