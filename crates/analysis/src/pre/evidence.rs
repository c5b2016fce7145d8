//! What is reported beside a precondition: an input that fails, and why the loops end.

use invaria_logic::{Answer, Formula, Op, Prover, Term, Value, Var};
use invaria_program::horn::System;
use invaria_program::{FunctionId, PointId};
use invaria_proof::Proof;
use itertools::Itertools;

use super::Inquiry;
use super::backward::ask;
use super::loops::{Shape, ranks};
use super::round::effort;
use crate::engine::Engine;
use crate::linear::{self, Method};
use crate::run::Counterexample;

/// The most turns of loops in a failing run that is replayed.
const MAX_TURNS: u64 = 20_000;
/// An example's numbers are kept within the first of these that will do.
const SIZES: [i64; 5] = [0, 1, 4, 20, 1000];

/// Inputs on which a check can fail.
#[derive(Clone, Debug)]
pub enum Example {
    /// A run that the interpreter has replayed.
    Run(Counterexample),
    /// Inputs that are proved to be able to fail, though no short run was found.
    Inputs(Vec<(Var, Value)>),
}

/// Whether a loop, or a recursion, ends.
#[derive(Clone, Debug)]
pub struct Termination {
    /// The function that it is in.
    pub function: FunctionId,
    /// The head of the loop. A recursion has none.
    pub point: Option<PointId>,
    /// If it is proved to end: terms that fall lexicographically on each turn, as text.
    pub ranking: Option<Vec<String>>,
}

impl Inquiry<'_> {
    pub fn example(&self) -> Option<Example> {
        let doomed = self.doomed();
        let Some(values) = self.small(&doomed) else { return self.failing_run(&!self.safe()) };
        let pinned = values.iter().map(|(var, value)| Term::from(*var).with(Op::Eq, value.clone()));
        let region = Term::all(pinned.chain([doomed]));
        self.failing_run(&region).or(Some(Example::Inputs(values)))
    }

    /// Values in `region` of the numbers among the inputs, each about as near to 0 as can be.
    fn small(&self, region: &Formula) -> Option<Vec<(Var, Value)>> {
        let budget = &mut self.settings.deadline.budget(50_000);
        let mut prover = Prover::new(&self.gate.context([region]), budget);
        prover.assume([region], budget);
        let Answer::Refuted(mut model) = prover.refute(&Term::FALSE, budget) else { return None };
        let numbers = self.gate.inputs.iter().copied().filter(|var| var.sort.is_number());
        for &size in SIZES.iter().rev() {
            for var in numbers.clone().map(Term::from) {
                let small = Term::all([var.with(Op::Ge, -size), var.with(Op::Le, size)]);
                if model.breaks(&small) {
                    let Answer::Refuted(nearer) = ask(&prover, &!small.clone(), budget) else {
                        continue;
                    };
                    model = nearer;
                }
                prover.assume([&small], budget);
            }
        }
        (!model.breaks(region)).then_some(())?;
        numbers.map(|var| Some((var, model.value(var)?))).collect()
    }

    fn failing_run(&self, region: &Formula) -> Option<Example> {
        (!self.implies(region, &Term::FALSE)).then_some(())?;
        let program = self.gate.admitting(region);
        let task = self.task(&program);
        let system = System::new(&task);
        let mut engine = Engine::new(&task, &system, self.settings);
        let searches: [fn(&mut Engine); 3] =
            [|own| own.sample(4, false), |own| own.steer(5000, false), |own| own.sample(60, false)];
        searches.iter().find_map(|search| {
            search(&mut engine);
            let scripts = engine.explorer.failures.values().filter(|own| own.length() <= MAX_TURNS);
            let mut runs = scripts.sorted_by_key(|own| own.length()).filter_map(|script| {
                script.replay(&task, &mut self.settings.deadline.budget(u64::MAX))
            });
            runs.find(|run| task.counts(run.check)).map(Example::Run)
        })
    }

    /// The loops that runs from inputs in `condition` can go round.
    pub fn loops(&self, condition: &Formula) -> Vec<Termination> {
        let program = self.gate.admitting(condition);
        let task = self.task(&program);
        let system = System::new(&task);
        let shape = Shape::of(system.clauses.iter());
        let (mut proof, mut budget) = (Proof::new(&system), self.budget(&system, 2));
        let effort = &mut effort(&mut budget, None);
        // Most loops end for a reason that needs no invariant, so those are only found on demand.
        let mut methods = [Method::Intervals, Method::Auto].into_iter();
        let mut found = Vec::new();
        for (head, predicate) in task.predicates.iter().enumerate() {
            let body = shape.body(head);
            let Some((routine, _)) = predicate.cut.filter(|_| !body.is_empty()) else { continue };
            let rank = loop {
                let ranks = ranks(&proof, &body, effort);
                if proof.terminates(&body, &ranks, effort) {
                    break Some(ranks[&head].clone());
                }
                let Some(method) = methods.next() else { break None };
                let gate = task.points[&self.gate.point];
                let admitted = self.gate.given.iter().chain([condition]);
                let admitted = admitted.map(|own| invaria_proof::Lemma::new(gate, own.clone()));
                proof.extend(self.lemmas.iter().cloned().chain(admitted), effort);
                let more =
                    effort.budget.lend(10_000, |loan| linear::invariants(&proof, method, loan));
                proof.extend(more, effort);
            };
            let text = |rank: Vec<Term>| {
                let parts = rank.into_iter().filter(|own| own.as_number().is_none());
                parts.map(|own| task.scope.text(&own)).collect()
            };
            let (point, origin) = (predicate.point, task.routines[routine].origin);
            let function = point.map_or(origin, |own| program.points[own].function);
            found.push(Termination { function, point, ranking: rank.map(text) });
        }
        // A loop that is inlined in several places ends only if it does in each.
        found.sort_by_key(|own| (own.function, own.point, own.ranking.is_some()));
        found.dedup_by_key(|own| (own.function, own.point));
        found
    }
}
