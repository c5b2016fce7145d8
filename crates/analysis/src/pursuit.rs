//! The search for a proof of given goals, by ever costlier means.

use std::collections::BTreeSet;

use invaria_logic::Formula;
use invaria_program::horn::{Clause, Head};
use invaria_program::{CheckId, PredicateId};
use invaria_proof::{Effort, Lemma};
use itertools::Itertools;

use crate::engine::{Engine, STEPS_PER_GOAL};
use crate::guess::blocking::blocking;
use crate::guess::cases::{parities, splitters};
use crate::guess::spacer;

/// How many conditions are tried as the only split.
const SINGLE_SPLITS: usize = 5;

/// The most cuts that are split into cases at once.
const MAX_SPLIT_CUTS: usize = 8;

/// Something to prove.
#[derive(Clone, Debug, PartialEq)]
pub enum Goal {
    Check(CheckId),
    Fact(Lemma),
}

/// The goals that are still open, and what the others took.
#[derive(Default)]
pub struct Pursuit {
    pub open: Vec<Goal>,
    /// Each check that is proved, with the lemmas that it follows from.
    pub passed: Vec<(CheckId, Vec<Lemma>)>,
}

impl Pursuit {
    pub fn new(goals: impl IntoIterator<Item = Goal>) -> Pursuit {
        Pursuit { open: goals.into_iter().collect(), passed: Vec::new() }
    }

    pub fn checks(&self) -> Vec<CheckId> {
        self.open
            .iter()
            .filter_map(|goal| if let Goal::Check(check) = goal { Some(*check) } else { None })
            .collect()
    }

    /// Closes the goals that are now proved or broken. Gives the numbers of the lemmas that they use.
    pub fn review(&mut self, engine: &mut Engine, with_solver: bool) -> BTreeSet<usize> {
        self.open.retain(|goal| match goal {
            Goal::Check(check) => !engine.explorer.failures.contains_key(check),
            Goal::Fact(lemma) => engine.states()[lemma.predicate].satisfy(&lemma.fact),
        });
        let facts = self.open.iter().filter_map(|goal| {
            if let Goal::Fact(lemma) = goal { Some(lemma.clone()) } else { None }
        });
        engine.offer(facts.collect(), with_solver);
        let (mut budget, mut used) = (engine.budget(1_000_000), BTreeSet::new());
        let solver = with_solver.then_some(&mut engine.solver);
        let effort =
            &mut Effort { budget: &mut budget, steps_per_goal: 8 * STEPS_PER_GOAL, solver };
        let lemmas = engine.proof.lemmas();
        self.open.retain(|goal| match goal {
            Goal::Fact(lemma) => {
                lemmas.iter().position(|own| own == lemma).map(|at| used.insert(at)).is_none()
            }
            Goal::Check(check) => {
                let Ok(numbers) = engine.proof.passes(*check, effort) else { return true };
                self.passed.push((*check, numbers.iter().map(|&at| lemmas[at].clone()).collect()));
                used.extend(numbers);
                false
            }
        });
        used
    }

    /// Does `work` unless nothing is left to do, and reviews the goals.
    pub fn then(&mut self, engine: &mut Engine, work: impl FnOnce(&mut Engine)) {
        if !self.open.is_empty() && engine.settings.deadline.check().is_ok() {
            work(engine);
            self.review(engine, false);
        }
    }

    /// The same, but keeps only those new lemmas that a goal needs, since they slow all later work.
    fn try_out(&mut self, engine: &mut Engine, work: impl FnOnce(&mut Engine)) {
        if !self.open.is_empty() && engine.settings.deadline.check().is_ok() {
            let known = engine.proof.lemmas().len();
            work(engine);
            let used = self.review(engine, false);
            engine.proof = engine.proof.restricted((0..known).chain(used));
        }
    }

    /// Tries lemmas against the states that lead to a failure.
    pub fn by_blocking(&mut self, engine: &mut Engine) {
        let checks = self.checks();
        self.try_out(engine, |engine| {
            let mut budget = engine.budget(100_000);
            let lemmas =
                blocking(&checks, &engine.steps, engine.states(), &engine.proof, &mut budget);
            engine.offer([lemmas, engine.doubtful.clone()].concat(), false);
        });
    }

    /// Tries disjunctive invariants: split on all the likely conditions at once, and if `thorough`,
    /// on each by itself.
    pub fn by_cases(&mut self, engine: &mut Engine, thorough: bool) {
        if self.open.is_empty() || engine.settings.deadline.check().is_err() {
            return;
        }
        let near = self.nearby_cuts(engine);
        let plan = |of: &dyn Fn(PredicateId) -> Vec<Formula>| {
            near.iter().map(|&cut| (cut, of(cut))).collect_vec()
        };
        let likely = plan(&|cut| splitters(cut, &engine.steps, &engine.states()[cut]));
        let parity = plan(&|cut| parities(&engine.states()[cut]));
        let only = |all: &[(PredicateId, Vec<Formula>)], nth| {
            all.iter().map(|(cut, own)| (*cut, Vec::from_iter(own.get(nth).cloned()))).collect_vec()
        };
        let mut plans = vec![only(&likely, 0), likely.clone()];
        if thorough {
            plans.extend(
                (1..SINGLE_SPLITS)
                    .map(|nth| only(&likely, nth))
                    .chain((0..3).map(|nth| only(&parity, nth))),
            );
        }
        for plan in plans.iter().dedup().filter(|plan| plan.iter().any(|(_, own)| !own.is_empty()))
        {
            if engine.patience.left() > 0 {
                self.try_out(engine, |engine| drop(engine.attempt_cases(plan, 2)));
            }
        }
    }

    /// The cuts that lead to the open goals, nearest first, as far as it pays to split them.
    fn nearby_cuts(&self, engine: &Engine) -> Vec<PredicateId> {
        let is_goal = |head: &Head| {
            self.open.iter().any(|goal| match (goal, head) {
                (Goal::Check(wanted), Head::Passes(check, _)) => wanted == check,
                (Goal::Fact(lemma), Head::Holds(head)) => lemma.predicate == head.predicate,
                _ => false,
            })
        };
        let before = |wanted: &dyn Fn(&Clause) -> bool| {
            let clauses = engine.system.clauses.iter().filter(|clause| wanted(clause));
            clauses
                .flat_map(|clause| {
                    clause.calls.iter().map(|call| call.predicate).chain(clause.source)
                })
                .collect_vec()
        };
        let mut near = before(&|clause| is_goal(&clause.head)).into_iter().unique().collect_vec();
        for at in 0..MAX_SPLIT_CUTS {
            let Some(&cut) = near.get(at) else { break };
            near = near
                .into_iter()
                .chain(before(&|clause| clause.target() == Some(cut)))
                .unique()
                .collect();
        }
        near.into_iter().take(MAX_SPLIT_CUTS).sorted().collect()
    }

    /// Asks Z3's Horn engine for lemmas.
    pub fn by_horn_engine(&mut self, engine: &mut Engine) {
        let checks = self.checks();
        if !checks.is_empty()
            && let Some(lemmas) = spacer::lemmas(&checks, &engine.proof, &mut engine.solver)
        {
            engine.offer(lemmas, true);
            self.review(engine, true);
        }
    }

    /// Asks the SMT solver what the built-in prover has left open.
    pub fn by_solver(&mut self, engine: &mut Engine) {
        if !self.open.is_empty() && engine.solver.is_available() {
            self.review(engine, true);
        }
    }
}
