//! Symbolic states of growing depth: the clauses, unrolled breadth first.

use std::collections::VecDeque;
use std::rc::Rc;

use invaria_base::Budget;
use invaria_logic::{Answer, Array, Formula, Model, Op, Prover, Solver, Sort, Term, Value, Var};
use invaria_program::Site;
use invaria_program::horn::{Clause, System};
use rustc_hash::FxHashMap;

use crate::leap::TURNS;
use crate::run::Script;
use crate::step::Step;

/// The prover's steps for one question about a state.
const STEPS_PER_QUESTION: u64 = 1500;
/// A path ends where an array's term grows past this size.
const MAX_NODES: usize = 2000;

/// All the states that one path reaches.
pub struct State<'s> {
    /// The last clause of the path.
    pub clause: &'s Clause,
    /// That clause's results, in the variables of the path.
    pub results: Vec<Term>,
    /// The number of cuts passed.
    pub depth: u32,
    prover: Prover,
    tests: Vec<Formula>,
    choices: Vec<(Site, Vec<Var>)>,
    turns: Option<Var>,
    before: Option<Rc<State<'s>>>,
}

impl State<'_> {
    /// Whether `goal`, in the variables of the path, holds in all these states.
    pub fn decide(
        &self,
        goal: &Formula,
        solver: Option<&mut Solver>,
        budget: &mut Budget,
    ) -> Answer {
        let answer = budget.lend(STEPS_PER_QUESTION, |budget| self.prover.refute(goal, budget));
        match (answer, solver) {
            (Answer::Unknown, Some(solver)) if budget.spend(10 * STEPS_PER_QUESTION).is_ok() => {
                solver.prove(
                    &self.path().flat_map(|state| state.tests.clone()).collect::<Vec<_>>(),
                    goal,
                )
            }
            (answer, _) => answer,
        }
    }

    /// Whether the path has a leap.
    pub fn has_leapt(&self) -> bool {
        self.path().any(|state| state.turns.is_some())
    }

    fn path(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |state| state.before.as_deref())
    }

    /// The run along this path that `model` stands for.
    pub fn script(&self, model: &Model) -> Script {
        let value = |var: &Var| {
            let blank =
                if var.sort.element() == Some(Sort::Bool) { false.into() } else { 0.into() };
            model.value(*var).unwrap_or_else(|| Value::Array(Array::repeating(vec![blank]).into()))
        };
        let legs = self.path().map(|state| {
            let choices = state
                .choices
                .iter()
                .map(|(site, chosen)| (*site, chosen.iter().map(value).collect()));
            let turns = state.turns.map_or(Some(1), |turns| value(&turns).as_int()?.to_i64());
            (choices.collect(), turns.unwrap_or(i64::MAX) as u64)
        });
        let mut legs: Vec<_> = legs.collect();
        legs.reverse();
        Script(legs)
    }
}

/// The search. Without leaps it meets every path, shortest first. The results of calls are free.
pub struct Unrolling<'s> {
    system: &'s System,
    /// The steps, each with whether it is a leap.
    steps: Rc<[(Step<'s>, bool)]>,
    /// The states to go on from, each with the next step to try.
    queue: VecDeque<(Option<Rc<State<'s>>>, usize)>,
    next_id: u32,
    /// The least depth at which a path may have been missed.
    gap: u32,
}

impl<'s> Unrolling<'s> {
    pub fn new(system: &'s System, leaps: &[Step<'s>]) -> Unrolling<'s> {
        let plain = system.clauses.iter().map(|clause| (Step::whole(clause), false));
        let mut steps: Vec<_> =
            leaps.iter().map(|leap| (leap.clone(), true)).chain(plain).collect();
        steps.sort_by_key(|(step, _)| step.clause.source);
        let next_id = system.scope.len() as u32;
        Unrolling { system, steps: steps.into(), queue: [(None, 0)].into(), next_id, gap: u32::MAX }
    }

    /// Every path of less than this depth has been met.
    pub fn covered(&self) -> u32 {
        let waiting =
            self.queue.front().map(|(state, _)| state.as_ref().map_or(0, |state| state.depth + 1));
        waiting.unwrap_or(u32::MAX).min(self.gap)
    }

    /// The next state that is not plainly empty.
    pub fn next(&mut self, budget: &mut Budget) -> Option<Rc<State<'s>>> {
        let steps = self.steps.clone();
        loop {
            budget.spend(8).ok()?;
            let (before, at) = self.queue.front_mut()?;
            let source = before.as_ref().and_then(|state| state.clause.target());
            *at = (*at).max(steps.partition_point(|(step, _)| step.clause.source < source));
            let Some((step, is_leap)) =
                steps.get(*at).filter(|(step, _)| step.clause.source == source)
            else {
                self.queue.pop_front();
                continue;
            };
            *at += 1;
            let before = before.clone();
            // After a leap, more turns of the same loop add nothing.
            let repeats = before.as_ref().is_some_and(|state| {
                state.turns.is_some() && std::ptr::eq(state.clause, step.clause)
            });
            if let Some(state) =
                (!repeats).then(|| self.take(before, step, *is_leap, budget)).flatten()
            {
                if step.target().is_some_and(|target| self.system.predicates[target].cut.is_some())
                {
                    self.queue.push_back((Some(state.clone()), 0));
                }
                return Some(state);
            }
        }
    }

    fn fresh(&mut self, sort: Sort) -> Var {
        self.next_id += 1;
        Var { id: self.next_id, sort }
    }

    fn take(
        &mut self,
        before: Option<Rc<State<'s>>>,
        step: &Step<'s>,
        is_leap: bool,
        budget: &mut Budget,
    ) -> Option<Rc<State<'s>>> {
        let parameters =
            step.clause.source.map_or(&[][..], |source| &self.system.predicates[source].parameters);
        let known =
            parameters.iter().copied().zip(before.iter().flat_map(|state| state.results.clone()));
        let mut images: FxHashMap<Var, Term> = known.collect();
        let mut image = |var: Var, own: &mut Self| {
            images.entry(var).or_insert_with(|| own.fresh(var.sort).into()).clone()
        };
        let mut now = |term: &Term, own: &mut Self| {
            term.substitute(|var| var.bound_depth().is_none().then(|| image(var, own)))
        };

        let mut tests: Vec<_> = step
            .tests
            .iter()
            .map(|test| now(test, self))
            .filter(|test| *test != Term::TRUE)
            .collect();
        (!tests.contains(&Term::FALSE)).then_some(())?;
        let mut results: Vec<_> = step.results.iter().map(|term| now(term, self)).collect();
        let depth = before.as_ref().map_or(0, |state| state.depth + 1);
        for result in
            results.iter_mut().filter(|term| step.target().is_some() && term.as_app().is_some())
        {
            if result.sort().element().is_none() {
                let name = Term::from(self.fresh(result.sort()));
                tests.push(name.with(Op::Eq, std::mem::replace(result, name.clone())));
            } else if result.subterms().nth(MAX_NODES).is_some() {
                self.gap = self.gap.min(depth);
                return None;
            }
        }
        let mut renamed = |var: &Var| {
            now(&(*var).into(), self).as_var().expect("a choice is renamed to a variable")
        };
        let choices = step
            .clause
            .choices
            .iter()
            .map(|(site, chosen)| (*site, chosen.iter().map(&mut renamed).collect()))
            .collect();
        let turns = is_leap.then(|| renamed(&TURNS));

        // A deeper state costs more to copy. The next call of `next` notices if the budget is spent.
        let _ = budget.spend(2 * u64::from(depth) + tests.len() as u64);
        let mut prover =
            before.as_ref().map_or_else(|| Prover::new([], budget), |state| state.prover.clone());
        budget.lend(STEPS_PER_QUESTION, |budget| prover.assume(&tests, budget));
        let state =
            State { clause: step.clause, results, depth, prover, tests, choices, turns, before };
        (!state.prover.is_absurd()).then(|| Rc::new(state))
    }
}
