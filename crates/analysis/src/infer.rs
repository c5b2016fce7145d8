//! The invariants of each point of a program.

use invaria_base::Stop;
use invaria_logic::{Answer, Formula, Op, Sort, Term};
use invaria_mine::Family;
use invaria_program::horn::{Application, Head, System};
use invaria_program::{CheckId, CheckKind, Entry, PointId, PredicateId, Program, Task};
use invaria_proof::Lemma;
use invaria_trace::Batch;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::carry::carry;
use crate::engine::Engine;
use crate::guess::{mined, project};
use crate::pursuit::{Goal, Pursuit};
use crate::run::Counterexample;
use crate::step::reads_array;
use crate::symbolic::Unrolling;
use crate::{Settings, SolverUse, present};

/// The number of random runs that the first guesses come from.
const RUNS: usize = 160;
/// The prover's steps for invariants with cases.
const STEPS_FOR_CASES: u64 = 300_000;
/// With more variables at a loop, cases have too few samples each to be worth their cost.
const MAX_VARIABLES_FOR_CASES: usize = 20;
/// Bounded checks stop at this depth.
const MAX_DEPTH: u32 = 20;

/// Why a fact is believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The checker has accepted it.
    Proved,
    /// No path through at most this many loop heads and calls breaks it.
    Bounded(u32),
    /// It holds on every sample, and is unlikely to do so by chance.
    Likely,
}

/// What holds at one point.
#[derive(Clone, Debug)]
pub struct Findings {
    /// The point.
    pub point: PointId,
    /// The short list.
    pub facts: Vec<(Formula, Evidence)>,
    /// All that is proved of the point's variables, and that the proof of any listed fact needs.
    pub proof: Vec<Formula>,
    /// The distinct samples, with a column for each of the point's variables.
    pub samples: Batch,
}

/// What was found for one entry.
#[derive(Clone, Debug, Default)]
pub struct Inference {
    /// The points that the entry's code has.
    pub points: Vec<Findings>,
    /// The failures that runs came across.
    pub failures: Vec<Counterexample>,
    /// What the SMT solver had to do with it.
    pub solver_use: SolverUse,
    /// Why the work was cut short, if it was.
    pub stop: Option<Stop>,
}

/// The invariants of the points of `entry`. Unless `check`, they are only mined from runs.
pub fn infer(program: &Program, entry: &Entry, settings: Settings, check: bool) -> Inference {
    let task =
        Task::new(program, entry, &[CheckKind::Assert, CheckKind::Division, CheckKind::Bounds]);
    let system = System::new(&task);
    let mut engine = Engine::new(&task, &system, settings);
    engine.has_checks_to_prove = false;
    engine.sample(RUNS, false);
    let unproved = if check { prove(&mut engine) } else { suspect(&mut engine) };
    engine.tell("listing");
    let points = task.points.iter().map(|(&point, &predicate)| {
        let own = unproved.iter().filter(|(lemma, _)| lemma.predicate == predicate);
        let facts = present::shortlist(
            &engine,
            point,
            own.map(|(lemma, evidence)| (lemma.fact.clone(), *evidence)).collect(),
        );
        findings(&engine, point, facts)
    });
    Inference {
        points: points.collect(),
        failures: failures(&engine),
        solver_use: SolverUse::default().and(&engine.solver),
        stop: settings.deadline.check().err(),
    }
}

/// The failures that runs came across. Nearly every access fails if a pointer input is null or
/// short, so one of those stands for all.
fn failures(engine: &Engine) -> Vec<Counterexample> {
    let (mut budget, mut found) = (engine.budget(200_000), Vec::<Counterexample>::new());
    let is_access = |check: CheckId| engine.task.program.checks[check].kind == CheckKind::Bounds;
    let blames_caller = |own: &Counterexample| {
        is_access(own.check) && own.inputs.iter().any(|input| input.var.sort == Sort::Pointer)
    };
    for (&check, script) in &engine.explorer.failures {
        if !is_access(check) || !found.iter().any(blames_caller) {
            found.extend(budget.lend(20_000, |budget| script.failure(engine.task, budget)));
        }
    }
    found.into_iter().unique_by(|failure| failure.check).collect()
}

/// The samples at the points of `entry`, without any facts.
pub fn sample(program: &Program, entry: &Entry, settings: Settings) -> Vec<Findings> {
    let task =
        Task::new(program, entry, &[CheckKind::Assert, CheckKind::Division, CheckKind::Bounds]);
    let system = System::new(&task);
    let mut engine = Engine::new(&task, &system, settings);
    engine.sample(RUNS, false);
    task.points.keys().map(|&point| findings(&engine, point, Vec::new())).collect()
}

pub(crate) fn findings(
    engine: &Engine,
    point: PointId,
    facts: Vec<(Formula, Evidence)>,
) -> Findings {
    let (predicate, variables) =
        (engine.task.points[&point], &engine.task.program.points[point].variables);
    let columns: Vec<_> = variables.iter().map(|&var| var.into()).collect();
    let samples = engine.states()[predicate].batch(&columns, usize::MAX);
    let at_point = engine.cuts().filter(|&cut| engine.system.predicates[cut].point == Some(point));
    let proof = engine.stated(at_point.exactly_one().unwrap_or(predicate), |_| true);
    Findings { point, facts, proof, samples }
}

/// What the samples alone suggest.
fn suspect(engine: &mut Engine) -> Vec<(Lemma, Evidence)> {
    engine.sample(RUNS, true);
    let mut settings = engine.settings.mining.clone();
    settings.families = settings.families.without([Family::Conditional, Family::Near]);
    let facts = engine.task.points.values().flat_map(|&predicate| {
        let mined = mined::mine(
            engine.task,
            &engine.states()[predicate],
            false,
            &settings,
            engine.settings.deadline,
        );
        mined
            .facts
            .into_iter()
            .map(move |fact| (Lemma::new(predicate, fact.formula), Evidence::Likely))
    });
    facts.collect()
}

/// Proves what it can, and gives the justified facts that remain.
fn prove(engine: &mut Engine) -> Vec<(Lemma, Evidence)> {
    engine.steer(4000, false);
    engine.attempt(0);
    engine.add_linear(20_000);
    engine.add_affine();
    let mut open = prove_points(engine, |_| true);
    for _ in 0..2 {
        if open.is_empty() {
            break;
        }
        engine.sample(RUNS, false);
        engine.sample(RUNS / 2, true);
        challenge(engine, &open, true);
        let is_equation = |lemma: &&Lemma| matches!(lemma.fact, Term::App(Op::Eq | Op::Or, _));
        let unsettled: FxHashSet<_> =
            open.iter().filter(is_equation).map(|own| own.predicate).collect();
        let broken =
            open.extract_if(.., |lemma| !engine.states()[lemma.predicate].satisfy(&lemma.fact));
        // A broken equation may have hidden a true one, and more samples show rarer cases.
        let is_stale = broken.collect_vec().iter().any(|lemma| is_equation(&lemma));
        if is_stale {
            engine.attempt(0);
        }
        open.retain(|lemma| !unsettled.contains(&lemma.predicate));
        open.extend(prove_points(engine, |predicate| unsettled.contains(&predicate)));
        if !is_stale {
            break;
        }
    }
    engine.patience = engine.settings.deadline.budget(STEPS_FOR_CASES);

    let mut pursuit = Pursuit::new(open.into_iter().map(Goal::Fact));
    // Without the crowd of weaker guesses, the same proofs take fewer steps.
    pursuit.then(engine, |_| ());
    if engine.cuts().all(|cut| engine.states()[cut].parameters.len() <= MAX_VARIABLES_FOR_CASES) {
        pursuit.by_cases(engine, false);
    }
    pursuit.by_solver(engine);
    engine.wording = carry(engine, true);
    let open = pursuit
        .open
        .into_iter()
        .filter_map(|goal| if let Goal::Fact(lemma) = goal { Some(lemma) } else { None });
    let open = engine.not_implied(open.collect());
    let depths = challenge(engine, &open, false);
    let rated = open
        .into_iter()
        .zip(depths)
        .map(|(lemma, depth)| (lemma, depth.map_or(Evidence::Likely, Evidence::Bounded)));
    rated.filter(|(lemma, _)| engine.states()[lemma.predicate].satisfy(&lemma.fact)).collect()
}

/// Carries the proof from the cuts to the `wanted` points. Gives the justified facts that it does not reach.
fn prove_points(engine: &mut Engine, wanted: impl Fn(PredicateId) -> bool) -> Vec<Lemma> {
    engine.tell("guessing at the points");
    let (mut lemmas, mut justified) = (Vec::new(), Vec::new());
    for (&point, &predicate) in engine
        .task
        .points
        .iter()
        .filter(|own| wanted(*own.1) && engine.settings.deadline.check().is_ok())
    {
        let witnessed = engine.explorer.witnessed(point);
        let states = &engine.states()[predicate];
        let mut guesses = Vec::from_iter(states.rows.is_empty().then_some(Term::FALSE));
        let facts = engine.mine(states, false).facts;
        let cases = present::as_cases(engine, states, &facts);
        let (sure, thin): (Vec<_>, Vec<_>) = facts.into_iter().partition(|fact| fact.justified);
        let sure = cases.into_iter().chain(sure.into_iter().map(|fact| fact.formula)).collect_vec();
        let believed = sure
            .iter()
            .filter(|fact| {
                present::is_worth_doubt(fact)
                    && fact.occurrences().all(|var| witnessed.contains(&var))
                    && mined::is_plausible(fact, engine.explorer.constants())
            })
            .cloned()
            .collect();
        justified.extend(
            present::without_riddles(engine, point, believed)
                .map(|fact| Lemma::new(predicate, fact)),
        );
        let thin = thin.into_iter().map(|fact| fact.formula);
        guesses.extend(
            sure.into_iter()
                .chain(thin.filter(|fact| mined::is_plausible(fact, engine.explorer.constants()))),
        );
        if engine.system.predicates[predicate].cut.is_none() {
            for step in engine.steps_into(predicate).take(8) {
                let known =
                    step.clause.source.map(|source| engine.proof.facts(source)).unwrap_or_default();
                guesses.extend(
                    project(step, &known, &states.parameters)
                        .into_iter()
                        .filter(|own| !reads_array(own) && states.satisfy(own)),
                );
            }
            guesses.extend(engine.typical(states));
        }
        lemmas.extend(guesses.into_iter().map(|fact| Lemma::new(predicate, fact)));
    }
    engine.offer_strongest(lemmas);
    engine.not_implied(justified)
}

/// Checks `lemmas` against symbolic states, and runs whatever breaks one, which adds to the samples.
/// For each, gives the depth up to which it certainly holds, if some path within that reaches it.
fn challenge(engine: &mut Engine, lemmas: &[Lemma], leaping: bool) -> Vec<Option<u32>> {
    engine.tell("checking paths");
    let mut budget = engine.budget(if lemmas.is_empty() { 0 } else { 25_000 });
    let mut unrolling = Unrolling::new(engine.system, if leaping { &engine.leaps } else { &[] });
    // For each lemma, the least depth at which it was shown, and the least at which it was not.
    let mut depths = vec![(u32::MAX, u32::MAX); lemmas.len()];
    let mut alive = vec![true; lemmas.len()];
    while let Some(state) = unrolling
        .next(&mut budget)
        .filter(|state| state.depth <= MAX_DEPTH && alive.contains(&true))
    {
        let Head::Holds(Application { predicate, .. }) = state.clause.head else { continue };
        let reached = Application { predicate, arguments: state.results.clone() };
        for (at, lemma) in
            lemmas.iter().enumerate().filter(|(_, lemma)| lemma.predicate == predicate)
        {
            let goal = engine.system.instantiate(&lemma.fact, &reached);
            let (shown, doubted) = &mut depths[at];
            match if alive[at] { state.decide(&goal, None, &mut budget) } else { Answer::Unknown } {
                Answer::Proved(_) => *shown = state.depth.min(*shown),
                Answer::Unknown => *doubted = state.depth.min(*doubted),
                Answer::Refuted(model) => {
                    *doubted = state.depth.min(*doubted);
                    budget.lend(2000, |budget| {
                        engine.explorer.witness(&state.script(&model), budget)
                    });
                    alive = lemmas
                        .iter()
                        .zip(alive)
                        .map(|(lemma, alive)| {
                            alive && still_holds(engine, lemma.predicate, &lemma.fact)
                        })
                        .collect();
                }
            }
        }
    }
    let covered = unrolling.covered().min(MAX_DEPTH + 1);
    depths
        .into_iter()
        .map(|(shown, doubted)| doubted.min(covered).checked_sub(1).filter(|&depth| depth > shown))
        .collect()
}

/// Whether the latest samples leave `fact` standing.
fn still_holds(engine: &Engine, predicate: PredicateId, fact: &Formula) -> bool {
    let states = &engine.states()[predicate];
    states.rows.iter().rev().take(40).all(|row| states.evaluate(fact, row) != Some(false.into()))
}
