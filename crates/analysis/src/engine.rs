//! Guess and check: the samples, the proof so far, and the ways to add to each.

use std::cmp::Reverse;

use invaria_base::Budget;
use invaria_logic::{Answer, Formula, Op, Prover, Solver, Sort, Term, Value, Var};
use invaria_mine::{Families, Family, Mined};
use invaria_program::horn::{Head, System};
use invaria_program::{PredicateId, Task};
use invaria_proof::{Effort, Lemma, Proof, Rejection};
use itertools::Either::{Left, Right};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Settings;
use crate::growth::compounded;
use crate::guess::cases::{Cell, cells};
use crate::guess::{affine, dominated, dominated_by, hints, mined, wrapping};
use crate::leap::leaps;
use crate::linear;
use crate::run::Explorer;
use crate::states::States;
use crate::step::Step;
use crate::symbolic::Unrolling;

/// The prover's steps for one candidate on one path.
pub const STEPS_PER_GOAL: u64 = 2500;
/// The runs that follow a new way through a narrow gate.
const RUNS_PER_SEED: usize = 16;
/// A cut with fewer rows also tries the guesses of the others, up to so many.
const FEW_ROWS: usize = 20;
const MAX_BORROWED: usize = 40;
/// The most cells that one predicate is divided into.
const MAX_CELLS: usize = 14;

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
    /// The variables that products, or sums in loops, flow into.
    pub compounded: FxHashSet<Var>,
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
            compounded: compounded(task),
            task,
            system,
            settings,
            steps,
            leaps,
            explorer,
            proof,
            solver,
            doubtful: Vec::new(),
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

    /// What the miner guesses from `states`. Within a case, only the plainest kinds pay.
    pub fn mine(&self, states: &States, in_case: bool) -> Mined {
        let asked = self.settings.mining;
        let mut settings =
            invaria_mine::Settings { keep_unjustified: true, keep_implied: true, ..asked.clone() };
        settings.families = asked.families.without([Family::Conditional, Family::Near]);
        if in_case {
            let plain = [Family::Equality, Family::Inequality, Family::Congruence];
            settings.families =
                Families::only(plain.into_iter().filter(|&own| asked.families.contains(own)));
            settings.degree = Some(asked.degree.unwrap_or(2).min(2));
        }
        mined::mine(self.task, states, &settings, self.settings.deadline)
    }

    /// Candidates for the rows of one cell.
    pub fn guesses(&self, states: &States, hints: &[Formula], in_case: bool) -> Vec<Formula> {
        let mut found = hints::fitting(hints, states);
        if states.rows.is_empty() {
            found.push(Term::FALSE);
            return found;
        }
        let constants = self.explorer.constants();
        let facts = self.mine(states, in_case).facts.into_iter();
        let worthy = facts.filter(|fact| {
            mined::is_plausible(&fact.formula, constants) || fact.justified && !in_case
        });
        let typical = if in_case { Vec::new() } else { self.typical(states) };
        found.splice(0..0, worthy.map(|fact| fact.formula).chain(typical));
        found
    }

    /// Which pointers of `states` are null or not, and which floats are finite.
    pub fn typical(&self, states: &States) -> Vec<Formula> {
        let all = states.parameters.iter().flat_map(|&var| {
            let faithful =
                self.task.program.variables.get(var.index()).and_then(|own| own.faithful.clone());
            let nullness = [Op::Ne, Op::Eq].map(|op| {
                (var.sort == Sort::Pointer).then(|| Term::from(var).with(op, Value::Null))
            });
            nullness.into_iter().chain([faithful]).flatten()
        });
        all.filter(|own| states.know(own) && states.satisfy(own)).collect()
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
            let (turns, entries): (Vec<_>, Vec<_>) =
                self.steps_into(cut).partition(|step| step.is_loop());
            let found = wrapping::congruences(&turns, &entries, &self.states()[cut].parameters);
            found.into_iter().map(move |fact| Lemma::new(cut, fact))
        });
        let lemmas = self.not_implied(lemmas.collect());
        self.offer(lemmas, false);
    }

    /// Adds to the proof what is inductive among `lemmas`, and gives back the rest.
    pub fn offer(&mut self, lemmas: Vec<Lemma>, with_solver: bool) -> Vec<Rejection<'a>> {
        self.tell("proving");
        let mut plenty = self.budget(1_500_000);
        let in_cases = lemmas.iter().any(|lemma| !lemma.when.is_empty());
        let budget = if in_cases { &mut self.patience } else { &mut plenty };
        let solver = with_solver.then_some(&mut self.solver);
        let effort = &mut Effort { budget, steps_per_goal: STEPS_PER_GOAL, solver };
        if self.is_thorough {
            self.proof.extend(lemmas, effort)
        } else {
            self.proof.extend_roughly(lemmas, effort)
        }
    }

    /// The same for lemmas with quantifiers, which take more steps each.
    pub fn offer_hard(&mut self, lemmas: Vec<Lemma>) {
        let (budget, steps_per_goal) = (&mut self.budget(1_000_000), 8 * STEPS_PER_GOAL);
        self.proof.extend_roughly(
            lemmas,
            &mut Effort { budget, steps_per_goal, solver: Some(&mut self.solver) },
        );
    }

    /// The same for many guesses. A bound that the others imply is offered only if those fail.
    pub fn offer_strongest(&mut self, lemmas: Vec<Lemma>) -> Vec<Rejection<'a>> {
        if self.settings.deadline.check().is_err() {
            return Vec::new();
        }
        let (reserve, strongest) = self.split_off_dominated(lemmas);
        let mut rejections = self.offer(strongest, false);
        let needed = reserve.chunk_by(same_case).flat_map(|case| {
            let facts = case.iter().map(|lemma| lemma.fact.clone()).collect_vec();
            let known = self.proved_in(&case[0]);
            // The reserves must not stand in for each other, since none is proved.
            let implied = dominated_by(&known, &facts);
            case.iter().zip(implied).filter(|(_, implied)| !implied).map(|(lemma, _)| lemma.clone())
        });
        let needed = needed.collect_vec();
        if !needed.is_empty() {
            let again =
                rejections.iter().filter(|own| is_doubtful(own)).map(|own| own.lemma.clone());
            let all = again
                .chain(needed)
                .sorted_by(|a, b| (a.predicate, &a.when).cmp(&(b.predicate, &b.when)));
            let later = self.offer(all.collect(), false);
            let proved: FxHashSet<_> = self.proof.lemmas().iter().collect();
            rejections.retain(|own| !proved.contains(&own.lemma));
            rejections.extend(later);
        }
        rejections
    }

    fn split_off_dominated(&self, lemmas: Vec<Lemma>) -> (Vec<Lemma>, Vec<Lemma>) {
        let flags = lemmas.chunk_by(same_case).flat_map(|case| {
            dominated(
                &self.proved_in(&case[0]),
                &case.iter().map(|lemma| lemma.fact.clone()).collect_vec(),
            )
        });
        flags
            .collect_vec()
            .into_iter()
            .zip(lemmas)
            .partition_map(|(flag, lemma)| if flag { Left(lemma) } else { Right(lemma) })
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

    /// The facts that are proved in the case that `like` is about.
    fn proved_in(&self, like: &Lemma) -> Vec<Formula> {
        let own = self.proof.lemmas().iter().filter(|own| own.predicate == like.predicate);
        own.filter(|own| own.when.is_empty() || own.when == like.when)
            .map(|own| own.fact.clone())
            .collect()
    }

    /// Guesses at every cut and proves what it can, in up to `rounds` more attempts.
    pub fn attempt(&mut self, rounds: usize) {
        let rejections =
            self.attempt_cases(&self.cuts().map(|cut| (cut, Vec::new())).collect_vec(), rounds);
        self.doubtful =
            rejections.into_iter().filter(is_doubtful).map(|own| own.lemma).unique().collect();
    }

    /// Guesses at the cuts of `plan`, in the cases that their conditions make, and proves what it can.
    /// Gives what the first attempt did not prove.
    ///
    /// Where a step leads from a state that fits all the guesses to one that breaks an equation,
    /// no inductive invariant of this shape can exclude the latter. It then counts as a sample for
    /// up to `rounds` more attempts (Reps, Sagiv and Yorsh's abstraction from below).
    pub fn attempt_cases(
        &mut self,
        plan: &[(PredicateId, Vec<Formula>)],
        rounds: usize,
    ) -> Vec<Rejection<'a>> {
        let hints = hints::hints(self.system, &self.steps, self.states(), self.settings.deadline);
        let mut imagined: FxHashMap<PredicateId, States> = FxHashMap::default();
        let mut guessed: Vec<Option<Vec<Lemma>>> = vec![None; hints.len()];
        let mut first = None;
        for _ in 0..=rounds {
            self.tell("guessing");
            for &(predicate, ref splitters) in
                plan.iter().filter(|_| self.settings.deadline.check().is_ok())
            {
                let states = imagined.get(&predicate).unwrap_or(&self.states()[predicate]);
                let hints = [&hints[predicate][..], splitters].concat();
                let lemmas = |Cell { when, states }: Cell| {
                    let facts = self.guesses(&states, &hints, !when.is_empty()).into_iter();
                    facts.map(move |fact| Lemma { predicate, when: when.clone(), fact })
                };
                guessed[predicate].get_or_insert_with(|| {
                    cells(states, splitters, MAX_CELLS).into_iter().flat_map(lemmas).collect()
                });
            }
            let own = guessed.iter().flatten().flatten().cloned().collect_vec();
            let borrowed = plan.iter().filter(|(_, splitters)| splitters.is_empty());
            let borrowed = borrowed.flat_map(|&(cut, _)| self.borrowed(cut, &own)).collect_vec();
            let all = own.into_iter().chain(borrowed).sorted_by_key(|own| own.predicate);
            let rejections = self.offer_strongest(all.collect());
            let unseen =
                rejections.iter().filter_map(|own| unseen_state(own, &guessed)).collect_vec();
            first.get_or_insert(rejections);
            if unseen.is_empty() || self.patience.left() == 0 {
                break;
            }
            for (predicate, row) in unseen {
                imagined
                    .entry(predicate)
                    .or_insert_with(|| self.states()[predicate].clone())
                    .add(row);
                guessed[predicate] = None;
            }
        }
        first.unwrap_or_default()
    }

    /// Those `lemmas` that do not plainly follow from what is proved.
    pub fn not_implied(&self, lemmas: Vec<Lemma>) -> Vec<Lemma> {
        let mut budget = self.budget(100_000);
        let mut news = Vec::new();
        for own in lemmas.chunk_by(|a, b| a.predicate == b.predicate) {
            let (known, facts) = (
                self.proof.facts(own[0].predicate),
                own.iter().map(|lemma| lemma.fact.clone()).collect_vec(),
            );
            let own = own
                .iter()
                .zip(dominated_by(&known, &facts))
                .filter(|(lemma, implied)| !implied && !known.contains(&lemma.fact));
            let prover = Prover::new(&known, &mut budget);
            let is_news = |lemma: &&Lemma| {
                !budget.lend(500, |budget| prover.prove(&lemma.fact, budget).is_proved())
            };
            news.extend(own.map(|(lemma, _)| lemma).filter(is_news).cloned());
        }
        news
    }

    /// Guesses for a cut that runs have hardly seen: those that most other cuts agree on. Without
    /// them, one rare loop would break the proof of all that is carried through it.
    fn borrowed(&self, cut: PredicateId, others: &[Lemma]) -> Vec<Lemma> {
        let states = &self.states()[cut];
        let is_source = |own: &&Lemma| {
            states.rows.len() < FEW_ROWS
                && self.states()[own.predicate].rows.len() >= FEW_ROWS
                && own.when.is_empty()
        };
        let facts = others.iter().filter(is_source).map(|own| &own.fact);
        let votes = facts.clone().counts();
        let fitting = facts.unique().filter(|fact| states.know(fact) && states.satisfy(fact));
        let best = fitting.sorted_by_key(|fact| Reverse(votes[fact])).take(MAX_BORROWED);
        best.map(|fact| Lemma::new(cut, fact.clone())).collect()
    }

    /// Offers `more` lemmas together with the doubtful ones, which they may be what was missing for.
    fn retry(&mut self, more: Vec<Lemma>) {
        let mut doubtful = std::mem::take(&mut self.doubtful);
        doubtful.retain(|lemma| self.states()[lemma.predicate].satisfy(&lemma.fact));
        let rejections = self.offer([more, doubtful.clone()].concat(), false);
        let rejected: FxHashSet<_> = rejections.into_iter().map(|own| own.lemma).collect();
        doubtful.retain(|lemma| rejected.contains(lemma));
        self.doubtful = doubtful;
    }
}

fn same_case(a: &Lemma, b: &Lemma) -> bool {
    a.predicate == b.predicate && a.when == b.when
}

/// Whether a lemma may yet be true: no run from the start is known to break it.
fn is_doubtful(rejection: &Rejection) -> bool {
    rejection.model.is_none() || rejection.clause.source.is_some()
}

/// The state that breaks a rejected equation, if it follows one that fits all that was `guessed`.
fn unseen_state(
    rejection: &Rejection,
    guessed: &[Option<Vec<Lemma>>],
) -> Option<(PredicateId, Vec<Value>)> {
    let (Head::Holds(head), Some(model)) = (&rejection.clause.head, &rejection.model) else {
        return None;
    };
    let is_equation = matches!(rejection.lemma.fact, Term::App(Op::Eq, _) | Term::Const(_));
    let mut before =
        rejection.clause.source.iter().flat_map(|&source| guessed[source].iter().flatten());
    let fits = is_equation
        && rejection.clause.calls.is_empty()
        && before.all(|lemma| !model.breaks(&lemma.formula()));
    let row = fits
        .then(|| head.arguments.iter().map(|term| model.evaluate(term)).collect::<Option<_>>())??;
    Some((head.predicate, row))
}
