//! What may be assumed on the way through a clause.

use std::rc::Rc;

use invaria_logic::{Answer, Formula, Model, Op, Prover, Term};
use invaria_program::PredicateId;
use invaria_program::horn::{Clause, System};
use rustc_hash::FxHashMap;

use crate::{Effort, Lemma};

/// The most cases that a predicate is split into.
const MAX_CASES: usize = 128;

/// Lemmas, and for each whether it may be assumed.
pub type Assumable<'a> = (&'a [Lemma], &'a [bool]);

/// Conjunctions that cover every state of `source`, and decide when its lemmas apply.
pub fn cases(source: Option<PredicateId>, lemmas: &[Lemma]) -> Vec<Vec<Formula>> {
    let mut guards: Vec<_> = lemmas
        .iter()
        .filter(|lemma| Some(lemma.predicate) == source)
        .map(|lemma| &lemma.when)
        .collect();
    guards.dedup();
    let (mut done, mut open) = (Vec::new(), vec![Vec::new()]);
    while let Some(case) = open.pop() {
        let undecided = guards.iter().filter_map(|when| undecided(when, &case)?.pop()).next();
        match undecided.filter(|_| done.len() + open.len() < MAX_CASES) {
            Some(test) => {
                open.extend([!test.clone(), test].map(|side| [&case[..], &[side]].concat()))
            }
            None => done.push(case),
        }
    }
    done
}

/// The parts of `when` that `case` does not state, last first; none if it contradicts one.
fn undecided(when: &[Formula], case: &[Formula]) -> Option<Vec<Formula>> {
    let rest = when.iter().rev().filter(|test| !case.contains(test));
    rest.map(|test| (!case.contains(&!test.clone())).then(|| test.clone())).collect()
}

/// Hypotheses, each with the lemma that it comes from.
#[derive(Clone)]
pub struct Context {
    formulas: Vec<Formula>,
    origins: Vec<Option<usize>>,
    /// The source's hypotheses by their text, since many goals merely repeat one.
    stated: Rc<FxHashMap<Formula, usize>>,
    prover: Prover,
    /// States that satisfy the hypotheses. Each refutes many goals at once.
    models: Vec<Model>,
}

impl Context {
    /// What the lemmas say of `source` in `case`.
    pub fn source(
        source: Option<PredicateId>,
        case: &[Formula],
        (lemmas, assumable): Assumable,
        effort: &mut Effort,
    ) -> Context {
        let own = lemmas
            .iter()
            .enumerate()
            .filter(|(at, lemma)| assumable[*at] && Some(lemma.predicate) == source);
        let facts = own.filter_map(|(at, lemma)| {
            Some((Term::all(undecided(&lemma.when, case)?).with(Op::Implies, &lemma.fact), at))
        });
        let facts: Vec<_> = facts.collect();
        let prover = Prover::new([], effort.budget);
        let stated = Rc::new(facts.iter().cloned().collect());
        let empty = Context {
            formulas: Vec::new(),
            origins: Vec::new(),
            stated,
            prover,
            models: Vec::new(),
        };
        let tests = case.iter().map(|test| (test.clone(), None));
        empty.with(tests.chain(facts.into_iter().map(|(fact, at)| (fact, Some(at)))), effort)
    }

    /// This at the end of the path of `clause`.
    pub fn along(
        &self,
        clause: &Clause,
        system: &System,
        (lemmas, assumable): Assumable,
        effort: &mut Effort,
    ) -> Context {
        let summaries = clause.calls.iter().flat_map(|call| {
            let own = lemmas
                .iter()
                .enumerate()
                .filter(|(at, lemma)| assumable[*at] && lemma.predicate == call.predicate);
            own.map(|(at, lemma)| (system.instantiate(&lemma.formula(), call), Some(at)))
        });
        self.with(
            clause.constraints.iter().map(|formula| (formula.clone(), None)).chain(summaries),
            effort,
        )
    }

    pub fn with(
        &self,
        more: impl IntoIterator<Item = (Formula, Option<usize>)>,
        effort: &mut Effort,
    ) -> Context {
        let mut context = Context { models: Vec::new(), ..self.clone() };
        for (formula, origin) in more {
            context.formulas.push(formula);
            context.origins.push(origin);
        }
        let new = &context.formulas[self.formulas.len()..];
        effort.budget.lend(
            4 * effort.steps_per_goal + 8 * context.formulas.len() as u64,
            |budget| {
                context.prover.assume(new, budget);
            },
        );
        context
    }

    /// The proof of every goal, if the hypotheses plainly contradict each other.
    pub fn contradiction(&mut self, effort: &mut Effort) -> Option<Answer> {
        self.prover.is_absurd().then(|| self.prove(&Term::FALSE, effort)).filter(Answer::is_proved)
    }

    /// Whether `goal` follows. A proof lists lemmas, not hypotheses.
    pub fn prove(&mut self, goal: &Formula, effort: &mut Effort) -> Answer {
        if *goal == Term::TRUE {
            return Answer::Proved(Vec::new());
        } else if let Some(&lemma) = self.stated.get(goal) {
            return Answer::Proved(vec![lemma]);
        } else if let Some(model) = self.models.iter().find(|model| model.breaks(goal)) {
            return Answer::Refuted(model.clone());
        }
        effort.budget.lend(4 * effort.steps_per_goal, |budget| self.prover.prepare(budget));
        let mut answer =
            effort.budget.lend(effort.steps_per_goal, |budget| self.prover.prove(goal, budget));
        if let Answer::Refuted(model) = &answer
            && !self.is_counterexample(model, goal)
        {
            answer = Answer::Unknown;
        }
        if let (Answer::Unknown, Some(solver)) = (&answer, &mut effort.solver)
            && effort.budget.spend(effort.steps_per_goal).is_ok()
        {
            answer = solver.prove(&self.formulas, goal);
        }
        match answer {
            Answer::Proved(used) => {
                Answer::Proved(used.into_iter().filter_map(|at| self.origins[at]).collect())
            }
            Answer::Refuted(model) => {
                self.models.push(model.clone());
                Answer::Refuted(model)
            }
            Answer::Unknown => Answer::Unknown,
        }
    }

    /// The built-in prover knows only part of some operations, so its models can be spurious.
    fn is_counterexample(&self, model: &Model, goal: &Formula) -> bool {
        model.breaks(goal) && !self.formulas.iter().any(|formula| model.breaks(formula))
    }
}
