//! Transition systems, which deserve far more effort than the loops of a program.

use std::cmp::Ordering;

use invaria_base::{Budget, Deadline, Stop};
use invaria_math::polyhedra::Constraint;
use invaria_program::PredicateId;
use invaria_program::horn::System;
use invaria_proof::{Effort, Proof};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::conjunction::{Conjunction, readable};
use super::engines::Engines;
use super::fixpoint::Tuning;
use super::graph::{Facts, Graph};
use super::{Method, is_step, lemmas};

/// Effort, in operations on rows: for the constraint-based method, for one propagation, and for
/// each pass that only refines a result.
const FARKAS_ROWS: u64 = 600_000_000;
const PROPAGATION_ROWS: u64 = 50_000_000;
const REFINEMENT_ROWS: u64 = 1_000_000;
const FEEDBACK_ROUNDS: usize = 3;
/// The rounds before widening in a refining pass.
const DELAY: u32 = 2;
/// The checker's steps for one fact and one transition.
const GOAL_STEPS: u64 = 1_000_000;

/// What a method found.
#[derive(Clone, Debug)]
pub struct Solution {
    /// For each predicate, constraints over its parameters, of which none follows from the others.
    pub facts: Vec<Vec<Constraint>>,
    /// The methods that did not run to their end, with the reason.
    pub unfinished: Vec<(Method, Stop)>,
}

impl Solution {
    /// How the states that this admits at `predicate` compare with `other`'s: `Less` is stronger.
    pub fn compare(&self, other: &Solution, predicate: PredicateId) -> Option<Ordering> {
        let (own, other) = (&self.facts[predicate], &other.facts[predicate]);
        let implies = |these: &[Constraint], those: &[Constraint]| {
            let budget = &mut Budget::unlimited();
            Conjunction::new(these, budget).and_then(|all| all.implies_all(those, budget))
                == Ok(true)
        };
        match (implies(own, other), implies(other, own)) {
            (false, false) => None,
            (stronger, weaker) => Some(weaker.cmp(&stronger)),
        }
    }
}

/// Horn clauses over numbers, made ready for the engines.
pub struct Model<'a> {
    system: &'a System,
    graph: Graph,
    delay: u32,
    deadline: &'a Deadline,
}

impl<'a> Model<'a> {
    /// Widening starts after `delay` rounds.
    pub fn new(system: &'a System, delay: u32, deadline: &'a Deadline) -> Model<'a> {
        // The order in which the transitions were written decides what widening loses.
        let steps = system.clauses.iter().filter(is_step);
        let steps = steps.sorted_by_key(|clause| clause.choices.last().map(|(site, _)| *site));
        Model {
            system,
            graph: Graph::of(system, steps, &[], &mut Budget::unlimited()),
            delay,
            deadline,
        }
    }

    fn engines(&self) -> Engines<'_> {
        Engines::new(&self.graph, vec![Vec::new(); self.graph.len()])
    }

    /// The initial states of each predicate, or their convex hull.
    pub fn initial(&self) -> Facts {
        let starts = self.graph.transitions.iter().filter(|transition| transition.from.is_empty());
        let graph = Graph::new(self.graph.integers.clone(), starts.cloned().collect());
        let mut engines = Engines::new(&graph, vec![Vec::new(); graph.len()]);
        let _ = engines.propagate(
            Method::Ch79,
            Tuning::default(),
            &mut self.deadline.budget(PROPAGATION_ROWS),
        );
        engines.facts
    }

    /// Runs `method` alone. With no other method to follow, the constraint-based one goes round
    /// again with its own results as guards, and with the case that they disable a transition.
    pub fn solve(&self, method: Method) -> Solution {
        let mut solution = self.solve_once(method);
        if method == Method::Farkas && solution.unfinished.is_empty() {
            let mut engines = Engines::new(&self.graph, solution.facts);
            // What this round has found when its budget ends is still inductive.
            let _ = engines.farkas(true, &mut self.deadline.budget(REFINEMENT_ROWS));
            solution.facts = engines.facts;
        }
        solution
    }

    fn solve_once(&self, method: Method) -> Solution {
        let (mut engines, budget) = (self.engines(), || self.deadline.budget(PROPAGATION_ROWS));
        let outcome = match method {
            Method::Auto => return self.solve_together(),
            Method::Farkas => engines.farkas(false, &mut self.deadline.budget(FARKAS_ROWS)),
            Method::Ch79 | Method::Bhrz03 => {
                let swept = engines.sweep(method == Method::Bhrz03, self.delay, &mut budget());
                let rows = if swept.is_ok() { REFINEMENT_ROWS } else { PROPAGATION_ROWS / 8 };
                let refinement = &mut self.deadline.budget(rows);
                if engines.propagate(method, Tuning::delayed(DELAY), refinement).is_err() {
                    let _ = engines.sift(&mut budget());
                }
                swept
            }
            _ => engines.propagate(method, Tuning::delayed(self.delay), &mut budget()),
        };
        let unfinished = outcome.err().map(|stop| (method, stop)).into_iter().collect();
        Solution { facts: engines.facts, unfinished }
    }

    fn solve_together(&self) -> Solution {
        let propagate = || {
            let plain = self.solve_once(Method::Ch79);
            // The finer widening keeps more vertices, so it has no hope where the plain one drowns.
            let is_drowned = plain.unfinished.contains(&(Method::Ch79, Stop::Steps));
            let skipped =
                || Solution { unfinished: vec![(Method::Bhrz03, Stop::Steps)], ..plain.clone() };
            let fine = if is_drowned { skipped() } else { self.solve_once(Method::Bhrz03) };
            (plain, fine)
        };
        let (farkas, (plain, fine)) = rayon::join(|| self.solve_once(Method::Farkas), propagate);
        self.combine(&[farkas, plain, fine])
    }

    /// Runs `methods` side by side.
    pub fn solve_each(&self, methods: &[Method]) -> Vec<Solution> {
        methods.par_iter().map(|&method| self.solve_once(method)).collect()
    }

    /// The conjunction of `solutions`, and what each engine gains from having it as a guard.
    pub fn combine(&self, solutions: &[Solution]) -> Solution {
        let (first, others) = solutions.split_first().expect("there is something to combine");
        let mut engines = Engines::new(&self.graph, first.facts.clone());
        for solution in others {
            engines.absorb(solution.facts.clone(), &mut self.deadline.budget(FARKAS_ROWS));
        }
        for _ in 0..FEEDBACK_ROUNDS {
            let (gains, budget) = (engines.gains, || self.deadline.budget(REFINEMENT_ROWS));
            let propagated = engines.propagate(Method::Ch79, Tuning::delayed(DELAY), &mut budget());
            let solved = engines.farkas(true, &mut budget());
            if engines.gains == gains || propagated.and(solved).is_err() {
                break;
            }
        }
        let unfinished = solutions.iter().flat_map(|solution| &solution.unfinished);
        Solution { facts: engines.facts, unfinished: unfinished.copied().collect() }
    }

    /// Puts `solution` into its most readable form, and takes out what the checker does not prove.
    pub fn check(&self, solution: &mut Solution, deadline: &Deadline) -> Proof<'a> {
        solution.facts = solution.facts.drain(..).map(readable).collect();
        let (lemmas, mut proof) = (lemmas(self.system, &solution.facts), Proof::new(self.system));
        let budget = &mut deadline.budget(u64::MAX);
        proof.extend(
            lemmas.clone(),
            &mut Effort { budget, steps_per_goal: GOAL_STEPS, solver: None },
        );
        let proved: FxHashSet<_> = proof.lemmas().iter().collect();
        let mut verdicts = lemmas.iter().map(|lemma| proved.contains(lemma));
        solution.facts.iter_mut().for_each(|facts| facts.retain(|_| verdicts.next() == Some(true)));
        proof
    }
}
