//! What may be assumed on the way through a clause.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use invaria_logic::{Answer, Formula, Model, Op, Prover, Term};
use invaria_program::PredicateId;
use invaria_program::horn::{Clause, System};
use rustc_hash::FxHashMap;

use crate::slice::{Slicer, is_plain};
use crate::{Effort, Lemma};

/// The most cases that a predicate is split into.
const MAX_CASES: usize = 128;
/// With more lemmas at the source, even the plain hypotheses are sliced.
const MAX_PLAIN: usize = 300;
/// The most slices that are kept for later goals.
const MAX_SLICES: usize = 32;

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

/// A formula, and the lemma that it comes from.
type Hypothesis = (Formula, Option<usize>);

/// Hypotheses, digested for many goals.
#[derive(Clone)]
pub struct Context {
    formulas: Vec<Formula>,
    origins: Vec<Option<usize>>,
    /// The source's hypotheses by their text, since many goals merely repeat one.
    stated: Rc<FxHashMap<Formula, usize>>,
    prover: Prover,
    /// Whether it pays to prepare the prover.
    has_many_goals: bool,
    /// States that satisfy the hypotheses. Each refutes many goals at once.
    models: Vec<Model>,
    /// If this slices, the hypotheses that are assumed only as far as they bear on a goal.
    reserve: Option<Vec<Hypothesis>>,
    slicer: Option<Rc<Slicer>>,
    slices: FxHashMap<FixedBitSet, Context>,
}

impl Context {
    /// What the lemmas say of `source` in `case`.
    pub fn source(
        (source, case): (Option<PredicateId>, &[Formula]),
        (lemmas, assumable): Assumable,
        slices: bool,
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
        let empty = Context {
            formulas: Vec::new(),
            origins: Vec::new(),
            stated: Rc::new(facts.iter().cloned().collect()),
            prover: Prover::new([], effort.budget),
            has_many_goals: true,
            models: Vec::new(),
            reserve: slices.then(Vec::new),
            slicer: None,
            slices: FxHashMap::default(),
        };
        let tests = case.iter().map(|test| (test.clone(), None));
        empty.with(tests.chain(facts.into_iter().map(|(fact, at)| (fact, Some(at)))), effort)
    }

    /// The lemma of the source that `goal` repeats.
    pub fn stating(&self, goal: &Formula) -> Option<usize> {
        self.stated.get(goal).copied()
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

    pub fn with(&self, more: impl IntoIterator<Item = Hypothesis>, effort: &mut Effort) -> Context {
        self.extended(more, self.reserve.clone(), effort)
    }

    fn extended(
        &self,
        more: impl IntoIterator<Item = Hypothesis>,
        mut reserve: Option<Vec<Hypothesis>>,
        effort: &mut Effort,
    ) -> Context {
        let (mut formulas, mut origins) = (self.formulas.clone(), self.origins.clone());
        for (formula, origin) in more {
            match &mut reserve {
                Some(reserve) if self.stated.len() > MAX_PLAIN || !is_plain(&formula) => {
                    reserve.push((formula, origin))
                }
                _ => {
                    formulas.push(formula);
                    origins.push(origin);
                }
            }
        }
        let (mut prover, new) = (self.prover.clone(), &formulas[self.formulas.len()..]);
        let steps = 4 * effort.steps_per_goal + 8 * formulas.len() as u64;
        effort.budget.lend(steps, |budget| prover.assume(new, budget));
        let (stated, models, slices) = (self.stated.clone(), Vec::new(), FxHashMap::default());
        let has_many_goals = self.reserve.is_none();
        Context {
            formulas,
            origins,
            stated,
            prover,
            has_many_goals,
            models,
            reserve,
            slicer: None,
            slices,
        }
    }

    /// This with as much of its reserve as bears on `goal`.
    fn slice(&mut self, goal: &Formula, effort: &mut Effort) -> Option<&mut Context> {
        let reserve = self.reserve.as_ref().filter(|_| !self.prover.is_absurd())?;
        let formulas = || reserve.iter().map(|(formula, _)| formula);
        let slicer = self.slicer.get_or_insert_with(|| Rc::new(Slicer::new(formulas()))).clone();
        let topic = slicer.topic(goal);
        if !self.slices.contains_key(&topic) {
            if self.slices.len() == MAX_SLICES {
                self.slices.clear();
            }
            let _ = effort.budget.spend((self.formulas.len() + reserve.len()) as u64 / 16);
            let weakened =
                slicer.slice(&topic).zip(reserve).map(|(own, (_, origin))| (own, *origin));
            let slice = self.extended(weakened.filter(|(own, _)| *own != Term::TRUE), None, effort);
            self.slices.insert(topic.clone(), slice);
        }
        self.slices.get_mut(&topic)
    }

    /// The proof of every goal, if the hypotheses plainly contradict each other.
    pub fn contradiction(&mut self, effort: &mut Effort) -> Option<Answer> {
        self.prover.is_absurd().then(|| self.prove(&Term::FALSE, effort)).filter(Answer::is_proved)
    }

    /// Whether `goal` follows. A proof lists lemmas, not hypotheses.
    pub fn prove(&mut self, goal: &Formula, effort: &mut Effort) -> Answer {
        if *goal == Term::TRUE {
            return Answer::Proved(Vec::new());
        } else if let Some(lemma) = self.stating(goal) {
            return Answer::Proved(vec![lemma]);
        } else if effort.budget.spend(1).is_err() {
            return Answer::Unknown;
        } else if let Some(slice) = self.slice(goal, effort) {
            return slice.prove(goal, effort);
        } else if let Some(model) = self.models.iter().find(|model| model.breaks(goal)) {
            return Answer::Refuted(model.clone());
        }
        if self.has_many_goals {
            effort.budget.lend(4 * effort.steps_per_goal, |budget| self.prover.prepare(budget));
        }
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
