//! Guess and check: the samples, the proof so far, and the ways to add to each.

mod attempt;
mod offer;

use std::cell::OnceCell;

use invaria_base::Budget;
use invaria_logic::{Answer, Formula, Solver, Term, Var};
use invaria_program::horn::{Head, System};
use invaria_program::{PredicateId, Task};
use invaria_proof::{Lemma, Proof};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::growth::compounded;
use crate::guess::{affine, wrapping};
use crate::leap::leaps;
use crate::run::Explorer;
use crate::states::States;
use crate::step::Step;
use crate::symbolic::Unrolling;
use crate::{Settings, linear};

/// The prover's steps for one candidate on one path.
pub const STEPS_PER_GOAL: u64 = 2500;
/// The runs that follow a new way through a narrow gate.
const RUNS_PER_SEED: usize = 16;

pub struct Engine<'a> {
    pub task: &'a Task<'a>,
    pub system: &'a System,
    pub settings: Settings<'a>,
    pub steps: Vec<Step<'a>>,
    pub leaps: Vec<Step<'a>>,
    pub explorer: Explorer<'a>,
    pub proof: Proof<'a>,
    pub solver: Solver,
    /// Candidates that fit the samples and that nothing has refuted, but that are not proved.
    pub doubtful: Vec<Lemma>,
    /// The steps left for splitting into cases, which can cost much and gain nothing.
    pub patience: Budget,
    /// Found on first use, since only the listing of facts asks.
    compounded: OnceCell<FxHashSet<Var>>,
    /// Whether the lemmas are for the proof of checks, rather than for a reader.
    pub has_checks_to_prove: bool,
    /// Whether lemmas are checked against all the tests of a path, however long it is.
    pub is_thorough: bool,
    /// For the lemmas that read memory, how their point says them.
    pub wording: FxHashMap<Lemma, Formula>,
    /// How much more work than a single loop this task is allowed.
    size: u64,
}

impl<'a> Engine<'a> {
    pub fn new(task: &'a Task<'a>, system: &'a System, settings: Settings<'a>) -> Engine<'a> {
        let steps = Step::all(system);
        let leaps = leaps(&steps, system);
        let explorer = Explorer::new(task, system, leaps.clone(), settings.seed);
        let solver = Solver::new(settings.solver.to_vec(), settings.deadline.clone());
        let size = 1 + system.predicates.iter().filter(|own| own.cut.is_some()).count() as u64 / 3;
        let proof = Proof::new(system);
        Engine {
            compounded: OnceCell::new(),
            task,
            system,
            settings,
            steps,
            leaps,
            explorer,
            proof,
            solver,
            doubtful: Vec::new(),
            has_checks_to_prove: true,
            is_thorough: false,
            wording: FxHashMap::default(),
            patience: settings.deadline.budget(4_000_000),
            size,
        }
    }

    /// A budget of `steps` for a small program, and more for a larger one.
    pub fn budget(&self, steps: u64) -> Budget {
        self.settings.deadline.budget(steps * self.size)
    }

    pub fn tell(&self, work: &str) {
        let name = &self.task.program.functions[self.task.entry.function].name;
        (self.settings.progress)(&format!("{name}: {work}"));
    }

    pub fn states(&self) -> &[States] {
        self.explorer.states()
    }

    /// The predicates that invariants must be found for.
    pub fn cuts(&self) -> impl Iterator<Item = PredicateId> + use<'a> {
        let predicates = &self.system.predicates;
        (0..predicates.len()).filter(|&id| predicates[id].cut.is_some())
    }

    pub fn steps_into(&self, target: PredicateId) -> impl Iterator<Item = &Step<'a>> {
        self.steps.iter().filter(move |step| step.target() == Some(target))
    }

    /// The steps that go round the loop at `cut`, and those that lead into it.
    pub fn turns_and_entries(&self, cut: PredicateId) -> (Vec<&Step<'a>>, Vec<&Step<'a>>) {
        self.steps_into(cut).partition(|step| step.is_loop())
    }

    /// Whether products, or sums in loops, flow into `var`.
    pub fn is_compounded(&self, var: Var) -> bool {
        self.compounded.get_or_init(|| compounded(self.task)).contains(&var)
    }

    pub fn sample(&mut self, runs: usize, bold: bool) {
        self.tell("running");
        let mut budget = self.budget(100 * runs as u64);
        self.explorer.explore(runs, bold, &mut budget);
    }

    /// Solves for a run through each clause, and for runs that fail a check, where random ones may
    /// never go.
    pub fn steer(&mut self, steps: u64, with_solver: bool) {
        self.tell("solving for runs");
        let (mut budget, mut covered) = (self.budget(steps), FxHashSet::default());
        let (mut spare, seeds) = (self.budget(10 * steps), self.explorer.seeds());
        let mut unrolling = Unrolling::new(self.system, &self.leaps);
        while let Some(state) = unrolling.next(&mut budget) {
            let key = (std::ptr::from_ref(state.clause), state.has_leapt());
            let goal = match &state.clause.head {
                Head::Passes(check, _) if !self.explorer.failures.contains_key(check) => {
                    &state.results[0]
                }
                Head::Holds(_) if !covered.contains(&key) => &Term::FALSE,
                _ => continue,
            };
            let solver = with_solver.then_some(&mut self.solver);
            if let Answer::Refuted(model) = state.decide(goal, solver, &mut budget) {
                covered.insert(key);
                let script = state.script(&model);
                if state.clause.target().is_some() && !state.has_leapt() {
                    spare.lend(20_000, |budget| self.explorer.pioneer(&script, 40, budget));
                } else {
                    budget.lend(2000, |budget| self.explorer.run(&script, 40, budget));
                }
            }
        }
        if self.explorer.seeds() > seeds {
            self.sample(RUNS_PER_SEED * (self.explorer.seeds() + 1).min(20), false);
        }
    }

    /// Adds the linear invariants that polyhedra and Farkas' lemma find within `steps`.
    pub fn add_linear(&mut self, steps: u64) {
        self.tell("finding linear invariants");
        let lemmas = linear::invariants(&self.proof, self.settings.method, &mut self.budget(steps));
        self.retry(lemmas);
    }

    /// Adds the linear equations that hold where nothing wraps around. Where counters do, they still
    /// keep in step modulo their type.
    pub fn add_affine(&mut self) {
        let equations = affine::equations(self.system, &self.steps, &mut self.budget(20_000));
        let equations = self.not_implied(equations.unwrap_or_default());
        if !equations.is_empty() {
            self.retry(equations);
        }
        let lemmas = self.cuts().flat_map(|cut| {
            let (turns, entries) = self.turns_and_entries(cut);
            let found = wrapping::congruences(&turns, &entries, &self.states()[cut].parameters);
            found.into_iter().map(move |fact| Lemma::new(cut, fact))
        });
        let lemmas = self.not_implied(lemmas.collect());
        self.offer(lemmas, false);
    }

    /// The `wanted` lemmas of `predicate` that can be said in the words of its point.
    pub fn stated(&self, predicate: PredicateId, wanted: impl Fn(&Lemma) -> bool) -> Vec<Formula> {
        let point = self.system.predicates[predicate].point;
        let shown = point.map_or(&[][..], |point| &self.task.program.points[point].variables);
        let own =
            self.proof.lemmas().iter().filter(|own| own.predicate == predicate && wanted(own));
        let state = |lemma: &Lemma| {
            let plain = Some(lemma.formula())
                .filter(|own| own.occurrences().all(|var| shown.contains(&var)));
            self.wording.get(lemma).cloned().or(plain)
        };
        own.filter_map(state).collect()
    }
}
