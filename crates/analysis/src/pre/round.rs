//! One round: invariants forwards, cubes backwards, and the checker's word on both.

use std::collections::BTreeSet;

use invaria_base::Budget;
use invaria_logic::{Formula, Op, Solver, Sort, Term, shortlist};
use invaria_program::horn::{Head, System};
use invaria_program::{CheckId, Program, Task};
use invaria_proof::{Doom, Effort, Lemma, Proof, Ranks};
use itertools::Itertools;

use super::Inquiry;
use super::backward::{Search, weight};
use super::certificate::Certificate;
use super::eliminate::Side;
use super::loops::{Shape, ranks};
use super::stride::Strides;
use crate::engine::Engine;
use crate::guess::cases::splitters;
use crate::linear::{self, Conditions, Method};
use crate::pursuit::{Goal, Pursuit};

/// The steps for one search in a small program.
const STEPS_TO_SEARCH: u64 = 60_000;
/// The checker's steps for one goal.
const STEPS_PER_GOAL: u64 = 20_000;
/// The searches of a round, each with the number of turns of a loop after which it gives a cube
/// up, or rounds it.
const PLANS: [(Side, usize); 4] =
    [(Side::Under, 8), (Side::Over, 1), (Side::Under, 40), (Side::Over, 3)];

pub fn effort<'a>(budget: &'a mut Budget, solver: Option<&'a mut Solver>) -> Effort<'a> {
    Effort { budget, steps_per_goal: STEPS_PER_GOAL, solver }
}

fn checks(system: &System) -> BTreeSet<CheckId> {
    let heads = system.clauses.iter().map(|clause| &clause.head);
    heads
        .filter_map(|head| if let Head::Passes(check, _) = head { Some(*check) } else { None })
        .collect()
}

impl Inquiry<'_> {
    pub fn task<'p>(&self, program: &'p Program) -> Task<'p> {
        Task::new(program, &program.entries[0], self.kinds)
    }

    /// A budget for `searches` in `system`.
    pub fn budget(&self, system: &System, searches: u64) -> Budget {
        let size = 1 + (system.clauses.len() as u64 / 16).min(8);
        self.settings.deadline.budget(STEPS_TO_SEARCH * searches * size)
    }

    /// Adds to the safe and the doomed inputs from among those that are `open`.
    pub fn round(&mut self, open: &Formula, thorough: bool) {
        let name = &self.gate.program.functions[self.gate.program.entries[0].function].name;
        (self.settings.progress)(&format!("{name}: searching backwards from the checks"));
        let program = self.gate.admitting(open);
        let task = self.task(&program);
        let system = System::new(&task);
        let gate = task.points[&self.gate.point];
        let Some(proof) = self.invariants(&task, &system, open, thorough) else {
            self.safe.push(open.clone());
            return;
        };
        self.lemmas = proof.lemmas().to_vec();

        let cuts =
            (0..task.predicates.len()).filter(|&id| task.predicates[id].cut.is_some()).collect();
        let mut budget = self.budget(&system, 2);
        let effort = &mut effort(&mut budget, None);
        let mut known: Option<Ranks> =
            (task.routines.len() > 1).then(|| ranks(&proof, &cuts, effort));
        let doom = Doom::new(&task, &proof, known.as_ref().unwrap_or(&Ranks::new()), effort);
        let mut strides = Strides::new(&doom, &proof, &mut self.budget(&system, 2));

        let (mut derived, mut goes_deeper) = (Vec::new(), true);
        for (side, patience) in PLANS {
            if side == Side::Under && !goes_deeper {
                continue;
            }
            let mut budget = self.budget(&system, 1);
            let search = Search::run(&mut strides, side, patience, &mut budget);
            goes_deeper &=
                side == Side::Over || !search.is_closed && budget.left() > STEPS_TO_SEARCH / 2;
            if search.is_closed {
                let region = Term::all([open.clone(), search.safe(gate)]);
                self.confirm(region, search.lemmas().collect());
            }
            let Search { bad, pieces, .. } = search;
            if side == Side::Over && self.is_decided() || self.settings.deadline.check().is_err() {
                return;
            }
            let mut certificate = Certificate::new(&mut strides, gate);
            if side == Side::Under {
                derived = bad;
                certificate.add_derived(&derived);
            } else {
                let ranks = known.get_or_insert_with(|| ranks(&proof, &cuts, effort));
                certificate.add_derived(&derived);
                certificate.add_closed(&bad, &pieces, ranks);
            }
            let budget = &mut self.budget(&system, 3);
            let confirmed =
                doom.certify(&certificate.regions, &mut super::round::effort(budget, None));
            for cube in certificate.inputs(&confirmed).sorted_by_key(weight) {
                let doomed = Term::all([open.clone(), cube]);
                if !self.doomed.contains(&doomed) && !self.implies(&doomed, &self.doomed()) {
                    self.doomed.push(doomed);
                }
            }
            if self.is_decided() {
                return;
            }
        }
        if let Ok(found) =
            linear::sufficient(&task, &proof, self.passes, &mut self.budget(&system, 1))
            && let Some(Conditions { invariant, sufficient }) = found.points.get(&self.gate.point)
        {
            let region = Term::all([open].into_iter().chain(invariant).chain(sufficient).cloned());
            let lemmas = found.safe.into_iter().enumerate().map(|(id, own)| Lemma::new(id, own));
            self.confirm(region, lemmas.collect());
        }
    }

    /// Invariants of `task`, whose inputs are those in `open`; none if they prove every check.
    fn invariants<'s>(
        &mut self,
        task: &Task,
        system: &'s System,
        open: &Formula,
        thorough: bool,
    ) -> Option<Proof<'s>> {
        let gate = task.points[&self.gate.point];
        let admitted = self.gate.given.iter().chain(open.operands_of(Op::And));
        let mut lemmas = admitted.map(|own| Lemma::new(gate, own.clone())).collect_vec();
        let (mut proof, mut budget) = (Proof::new(system), self.budget(system, 4));
        if thorough {
            let mut engine = Engine::new(task, system, self.settings);
            engine.is_thorough = true;
            engine.offer([lemmas, self.lemmas.clone()].concat(), false);
            let is_safe = explore(&mut engine);
            self.solver_use = self.solver_use.and(&engine.solver);
            if is_safe {
                self.lemmas = engine.proof.lemmas().to_vec();
                return None;
            }
            let all = engine.proof.lemmas().to_vec();
            lemmas = essential(&all, system, &mut budget);
            proof.extend(lemmas.clone(), &mut effort(&mut budget, None));
            if proof.lemmas().len() < lemmas.len() {
                proof.extend(all, &mut effort(&mut budget, None));
            }
        } else {
            proof.extend(lemmas, &mut effort(&mut budget, None));
            let bounds = linear::invariants(&proof, Method::Intervals, &mut self.budget(system, 1));
            // Intervals miss that `a - b` is positive where `a > b`, which ranks often need.
            let shape = Shape::of(system.clauses.iter());
            let heads =
                system.predicates.iter().enumerate().filter(|(id, _)| shape.reaches(*id, *id));
            let signs = heads.flat_map(|(id, own)| {
                let integers = own.parameters.iter().filter(|var| var.sort == Sort::Int);
                integers.map(move |&var| Lemma::new(id, Term::from(var).with(Op::Ge, 1)))
            });
            proof.extend(bounds.into_iter().chain(signs), &mut effort(&mut budget, None));
        }
        Some(proof)
    }

    /// Takes the inputs in `region` for safe, if the checker finds that so with the help of `lemmas`.
    pub fn confirm(&mut self, region: Formula, lemmas: Vec<Lemma>) {
        if self.implies(&region, &self.safe()) {
            return;
        }
        let program = self.gate.admitting(&region);
        let system = System::new(&self.task(&program));
        for with_solver in [false, true] {
            let (mut proof, mut budget) = (Proof::new(&system), self.budget(&system, 4));
            let effort = &mut effort(&mut budget, with_solver.then_some(&mut self.solver));
            let rejected = proof.extend(self.lemmas.iter().chain(&lemmas).cloned(), effort);
            let gap =
                checks(&system).into_iter().find_map(|check| proof.passes(check, effort).err());
            let Some(gap) = gap else {
                self.safe.push(region);
                return;
            };
            if rejected.first().map_or(gap.model.is_some(), |own| own.model.is_some()) {
                return;
            }
        }
    }
}

/// Proves what can be proved of the runs of `engine`, and says whether that is every check.
fn explore(engine: &mut Engine) -> bool {
    let checks = checks(engine.system);
    engine.sample(120, false);
    engine.steer(5000, false);
    if !checks.iter().any(|check| engine.explorer.failures.contains_key(check)) {
        let mut pursuit = Pursuit::new(checks.iter().copied().map(Goal::Check));
        crate::verify::search(&mut pursuit, engine);
        if pursuit.passed.len() == checks.len() {
            return true;
        }
    } else {
        engine.attempt(1);
        engine.add_linear(50_000);
    }
    // A recursive function mostly has one summary for its base case and one for the rest.
    let first = |(id, own): (usize, &invaria_program::Predicate)| match own.cut {
        Some((1.., _)) => {
            splitters(id, &engine.steps, &engine.states()[id]).into_iter().take(1).collect()
        }
        _ => Vec::new(),
    };
    let plan: Vec<Vec<_>> = engine.system.predicates.iter().enumerate().map(first).collect();
    if plan.iter().any(|own| !own.is_empty()) {
        engine.attempt_cases(&engine.cuts().map(|cut| (cut, plan[cut].clone())).collect_vec(), 2);
    }
    false
}

/// `lemmas` without those that follow from plainer ones, since each slows every later question.
fn essential(lemmas: &[Lemma], system: &System, budget: &mut Budget) -> Vec<Lemma> {
    let of = |predicate| {
        let own = lemmas.iter().filter(|own| own.predicate == predicate);
        let key =
            |own: &&Lemma| (!matches!(own.fact, Term::App(Op::Eq, _)), weight(&own.formula()));
        let own = own.sorted_by_key(key).collect_vec();
        let formulas = own.iter().map(|own| own.formula()).collect_vec();
        let kept = budget.lend(budget.left() / 4, |loan| shortlist(&[], &formulas, loan));
        kept.into_iter().map(|at| own[at].clone()).collect_vec()
    };
    (0..system.predicates.len()).flat_map(of).collect()
}
