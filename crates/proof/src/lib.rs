//! The checker, and the [`Proof`] that only it can make.
//!
//! It takes Horn clauses and candidate lemmas from any source, and keeps the largest set of them
//! that is inductive (Flanagan and Leino, "Houdini, an Annotation Assistant for ESC/Java").

mod context;
mod doom;
mod houdini;
mod slice;
mod smt;
mod termination;

use std::collections::BTreeSet;

use invaria_base::Budget;
use invaria_logic::{Answer, Formula, Model, Op, Solver, Term};
use invaria_program::horn::{Clause, Head, System};
use invaria_program::{CheckId, PredicateId};

use context::Context;
pub use doom::{Doom, Move, Region};
pub use houdini::Rejection;
pub use termination::Ranks;

/// A claim about the parameters of a predicate: where all of `when` hold, so does `fact`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lemma {
    /// The predicate.
    pub predicate: PredicateId,
    /// The case that the claim is about. The checker splits on these, which is much faster than
    /// reasoning about an implication.
    pub when: Vec<Formula>,
    /// The claim.
    pub fact: Formula,
}

impl Lemma {
    /// A claim about every state of `predicate`.
    pub fn new(predicate: PredicateId, fact: Formula) -> Lemma {
        Lemma { predicate, when: Vec::new(), fact }
    }

    /// The claim as one formula.
    pub fn formula(&self) -> Formula {
        Term::all(self.when.clone()).with(Op::Implies, &self.fact)
    }
}

/// The means of deciding implications, and how much of them to use.
pub struct Effort<'a> {
    /// For all the work. When it is spent, whatever is not proved yet is rejected.
    pub budget: &'a mut Budget,
    /// The built-in prover's steps for one goal.
    pub steps_per_goal: u64,
    /// Is asked what the built-in prover leaves open.
    pub solver: Option<&'a mut Solver>,
}

/// A clause whose check could not be proved.
#[derive(Clone, Debug)]
pub struct Gap<'s> {
    /// The clause.
    pub clause: &'s Clause,
    /// Values of its variables that the lemmas allow and that fail the check, if any were found.
    pub model: Option<Model>,
}

/// Lemmas that hold in every run: together they are inductive, and that was checked exactly.
#[derive(Clone)]
pub struct Proof<'s> {
    system: &'s System,
    lemmas: Vec<Lemma>,
    /// For each lemma, the lemmas that its proof used.
    support: Vec<BTreeSet<usize>>,
}

impl<'s> Proof<'s> {
    /// The proof of nothing.
    pub fn new(system: &'s System) -> Proof<'s> {
        Proof { system, lemmas: Vec::new(), support: Vec::new() }
    }

    /// The clauses that the lemmas satisfy.
    pub fn system(&self) -> &'s System {
        self.system
    }

    /// All the lemmas, in the order in which they were offered.
    pub fn lemmas(&self) -> &[Lemma] {
        &self.lemmas
    }

    /// What is proved of `predicate`.
    pub fn facts(&self, predicate: PredicateId) -> Vec<Formula> {
        self.lemmas
            .iter()
            .filter(|lemma| lemma.predicate == predicate)
            .map(Lemma::formula)
            .collect()
    }

    /// The numbers of the lemmas from which it follows that `check` always passes.
    pub fn passes(&self, check: CheckId, effort: &mut Effort) -> Result<BTreeSet<usize>, Gap<'s>> {
        let (mut used, all) = (BTreeSet::new(), vec![true; self.lemmas.len()]);
        for clause in &self.system.clauses {
            let Head::Passes(own, goal) = &clause.head else { continue };
            for case in
                context::cases(clause.source, &self.lemmas).into_iter().filter(|_| *own == check)
            {
                let source =
                    Context::source((clause.source, &case), (&self.lemmas, &all), false, effort);
                let mut path = source.along(clause, self.system, (&self.lemmas, &all), effort);
                match path.prove(goal, effort) {
                    Answer::Proved(lemmas) => used.extend(lemmas),
                    Answer::Refuted(model) => return Err(Gap { clause, model: Some(model) }),
                    Answer::Unknown => return Err(Gap { clause, model: None }),
                }
            }
        }
        Ok(used)
    }

    /// The part of this proof that the lemmas numbered `wanted` need.
    pub fn restricted(&self, wanted: impl IntoIterator<Item = usize>) -> Proof<'s> {
        let (mut kept, mut waiting) = (BTreeSet::new(), Vec::from_iter(wanted));
        while let Some(next) = waiting.pop() {
            if kept.insert(next) {
                waiting.extend(&self.support[next]);
            }
        }
        let kept = Vec::from_iter(kept);
        let renumber =
            |old: &usize| kept.binary_search(old).expect("what a lemma uses is kept with it");
        Proof {
            system: self.system,
            lemmas: kept.iter().map(|&at| self.lemmas[at].clone()).collect(),
            support: kept
                .iter()
                .map(|&at| self.support[at].iter().map(renumber).collect())
                .collect(),
        }
    }
}
