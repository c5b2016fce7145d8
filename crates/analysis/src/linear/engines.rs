//! Runs the engines in turn, each on what the earlier ones have found.

use std::collections::BTreeSet;

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Polyhedron};
use itertools::Itertools;

use super::Method;
use super::conjunction::{Conjunction, intricacy};
use super::domain::{Domain, Intervals, Octagons, Polyhedra};
use super::farkas::Farkas;
use super::fixpoint::{Problem, Tuning};
use super::graph::{Facts, Graph};

/// The most thresholds at one location, and the steps that finding them may take per transition.
const MAX_THRESHOLDS: usize = 64;
const THRESHOLD_STEPS: u64 = 20_000;
/// The most vertices that a join spends on relating independent variables.
const JOIN_VERTICES: usize = 32;

pub struct Engines<'a> {
    graph: &'a Graph,
    components: Vec<Vec<usize>>,
    /// What was known at the start.
    given: Facts,
    /// That, and all that has been found. It is inductive if the given facts are.
    pub facts: Facts,
    /// How many times the facts have become stronger.
    pub gains: usize,
}

impl<'a> Engines<'a> {
    pub fn new(graph: &'a Graph, given: Facts) -> Engines<'a> {
        Engines { graph, components: graph.components(), facts: given.clone(), given, gains: 0 }
    }

    /// Conjoins `found` to the facts at `location`.
    fn learn(&mut self, location: usize, found: Vec<Constraint>, budget: &mut Budget) {
        let rounded = |constraint| self.graph.tightened(location, constraint);
        let found: Vec<_> = found.into_iter().map(rounded).unique().collect();
        let facts = &mut self.facts[location];
        let mut conjoin = || -> Result<_, Stop> {
            let mut all = Conjunction::new(facts, budget)?;
            if all.implies_all(&found, budget)? {
                return Ok(None);
            }
            all.add(&found, budget)?;
            all.minimal(budget).map(Some)
        };
        match if found.is_empty() { Ok(None) } else { conjoin() } {
            Ok(None) => return,
            Ok(Some(minimal)) => *facts = minimal,
            Err(_) => *facts = facts.drain(..).chain(found).unique().collect(),
        }
        self.gains += 1;
    }

    /// Conjoins `found`, which is inductive, to the facts.
    pub fn absorb(&mut self, found: Facts, budget: &mut Budget) {
        found.into_iter().enumerate().for_each(|(at, found)| self.learn(at, found, budget));
    }

    /// The constraint-based method. With `feedback`, the facts so far strengthen each transition,
    /// and may disable it.
    pub fn farkas(&mut self, feedback: bool, budget: &mut Budget) -> Result<(), Stop> {
        let mut outcome = Ok(());
        for (index, component) in self.components.clone().iter().enumerate() {
            let guards = if feedback { &self.facts } else { &self.given };
            let method =
                Farkas { graph: self.graph, known: &self.facts, guards, disabling: feedback };
            let (found, stop) =
                budget.lend(self.share(index, budget), |loan| method.solve(component, loan));
            component.iter().zip(found).for_each(|(&at, found)| self.learn(at, found, budget));
            outcome = outcome.and(stop.map_or(Ok(()), Err));
        }
        outcome
    }

    /// The steps for the component at `index`: several times its part, as most need far less.
    fn share(&self, index: usize, budget: &Budget) -> u64 {
        let remaining = (self.components.len() - index) as u64;
        if remaining == 1 { budget.left() } else { budget.left() / (remaining / 8).max(2) }
    }

    /// Propagation exactly as StInG does it, from the given facts alone: widening is not
    /// monotonic, so nothing else is sure to be as strong.
    pub fn sweep(&mut self, precise: bool, delay: u32, budget: &mut Budget) -> Result<(), Stop> {
        let locations: Vec<usize> = (0..self.graph.len()).collect();
        let problem = Problem {
            graph: self.graph,
            known: &self.given,
            locations: &locations,
            steps: &self.graph.flat(&locations),
            tuning: Tuning { delay, ..Tuning::default() },
        };
        let found = solve(&problem, &Polyhedra { precise, vertices: usize::MAX }, budget)?;
        self.absorb(found, budget);
        Ok(())
    }

    /// Propagation in Bourdoncle's order, with thresholds and narrowing. A component that is too
    /// much for the domain of `method` gets the next coarser one; the result then says why.
    pub fn propagate(
        &mut self,
        method: Method,
        tuning: Tuning,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let mut outcome = Ok(());
        let mut thresholds = vec![Vec::new(); self.graph.len()];
        for (index, component) in self.components.clone().iter().enumerate() {
            let steps = self.graph.nested(component);
            let cyclic = self.graph.is_cyclic(component);
            let found = budget.lend(self.share(index, budget), |budget| {
                for &location in component.iter().filter(|_| cyclic) {
                    let share = budget.left() / (8 * component.len() as u64);
                    thresholds[location] =
                        budget.lend(share, |loan| self.thresholds(location, loan));
                }
                let problem = Problem {
                    graph: self.graph,
                    known: &self.facts,
                    locations: component,
                    steps: &steps,
                    tuning: if cyclic {
                        Tuning { thresholds: &thresholds, ..tuning }
                    } else {
                        Tuning::default()
                    },
                };
                let polyhedra =
                    Polyhedra { precise: method == Method::Bhrz03, vertices: JOIN_VERTICES };
                let attempts: [&dyn Fn(&mut Budget) -> _; 3] = [
                    &|budget| solve(&problem, &polyhedra, budget),
                    &|budget| solve(&problem, &Octagons, budget),
                    &|budget| solve(&problem, &Intervals, budget),
                ];
                let first = match method {
                    Method::Intervals => 2,
                    Method::Octagons => 1,
                    _ => 0,
                };
                attempts[first..].iter().find_map(|attempt| {
                    let found = budget.lend(budget.left() / 3 * 2, attempt);
                    found.inspect_err(|&stop| outcome = outcome.and(Err(stop))).ok()
                })
            });
            for (&location, found) in component.iter().zip(found.unwrap_or_default()) {
                self.learn(location, found, budget);
            }
        }
        outcome
    }

    /// The largest inductive set of thresholds. It needs no vertices, so it is what remains of
    /// widening with thresholds where polyhedra blow up.
    pub fn sift(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let graph = self.graph;
        let mut kept: Facts = (0..graph.len()).map(|at| self.thresholds(at, budget)).collect();
        let mut waiting: BTreeSet<usize> = (0..graph.transitions.len()).collect();
        while let Some(index) = waiting.pop_first() {
            let transition = &graph.transitions[index];
            let premises =
                graph.guarded(transition, |_, at| [&self.facts[at][..], &kept[at]].concat());
            let premises = Conjunction::new(&premises, budget)?;
            for candidate in std::mem::take(&mut kept[transition.to]) {
                if premises.implies(&candidate.renamed(|x| transition.source(x)), budget)? {
                    kept[transition.to].push(candidate);
                } else {
                    waiting.extend(graph.leaving(transition.to).map(|(index, _)| index));
                }
            }
        }
        self.absorb(kept, budget);
        Ok(())
    }

    /// The guards of the transitions out of `location`, and what those into it establish by
    /// themselves (Lakhdar-Chaouch, Jeannet and Girault, "Widening with thresholds for programs
    /// with complex control graphs", 2011).
    fn thresholds(&self, location: usize, budget: &mut Budget) -> Vec<Constraint> {
        let own = |guard: &&Constraint| guard.variables().all(|x| x < self.graph.arity(location));
        let leaving =
            self.graph.leaving(location).map(|(_, own)| own).filter(|own| own.from[0] == location);
        let mut all: Vec<_> =
            leaving.flat_map(|t| t.condition.constraints.iter().filter(own)).cloned().collect();
        for (_, transition) in self.graph.entering(location) {
            let constraints = self.graph.guarded(transition, |_, from| self.facts[from].clone());
            let image = budget.lend(THRESHOLD_STEPS, |loan| {
                Polyhedron::UNIVERSE.image(&constraints, |x| transition.name(x), loan)
            });
            all.extend(image.iter().flat_map(Polyhedron::constraints));
        }
        let halves = all.iter().flat_map(Constraint::inequalities).filter(|c| c.truth().is_none());
        halves.unique().sorted_by_cached_key(intricacy).take(MAX_THRESHOLDS).collect()
    }
}

fn solve<D: Domain>(problem: &Problem, domain: &D, budget: &mut Budget) -> Result<Facts, Stop> {
    Ok(problem.solve(domain, budget)?.iter().map(D::constraints).collect())
}
