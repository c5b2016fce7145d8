//! A verdict for each check: proved, broken or unknown.

use std::collections::BTreeSet;

use invaria_base::Stop;
use invaria_logic::{Formula, Term, shortlist};
use invaria_program::horn::System;
use invaria_program::{CheckId, CheckKind, Command, Entry, PointId, PointKind, Program, Task};
use invaria_proof::Lemma;
use itertools::Itertools;

use crate::carry::carry;
use crate::engine::Engine;
use crate::infer::{Evidence, Findings, findings};
use crate::pursuit::{Goal, Pursuit};
use crate::run::Counterexample;
use crate::{Settings, SolverUse};

/// What became of a check.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It always passes, given these invariants.
    Proved(Vec<String>),
    /// This run fails it.
    Broken(Counterexample),
    /// Neither, for this reason.
    Unknown(String),
}

/// What was found for one entry.
#[derive(Clone, Debug, Default)]
pub struct Verification {
    /// Each check that counts, in the order of the source.
    pub verdicts: Vec<(CheckId, Verdict)>,
    /// The loop heads, with the invariants that the proofs need.
    pub points: Vec<Findings>,
    /// The proof of the checks that are proved, in SMT-LIB, if it was asked for and has such a form.
    pub certificate: Option<String>,
    /// What the SMT solver had to do with it.
    pub solver_use: SolverUse,
    /// Why the work was cut short, if it was.
    pub stop: Option<Stop>,
}

/// Decides the checks of the given `kinds` that runs from `entry` can meet. To `certify` is to
/// write the proof down.
pub fn verify(
    program: &Program,
    entry: &Entry,
    kinds: &[CheckKind],
    settings: Settings,
    certify: bool,
) -> Verification {
    let task = Task::new(program, entry, kinds);
    let system = System::new(&task);
    let mut engine = Engine::new(&task, &system, settings);
    let commands =
        task.routines.iter().flat_map(|routine| &routine.graph.edges).map(|edge| &edge.command);
    let checks = commands.filter_map(|command| {
        if let Command::Check(check, _) = command { Some(*check) } else { None }
    });
    let checks: BTreeSet<_> = checks.filter(|&check| task.counts(check)).collect();
    let mut pursuit = Pursuit::new(checks.iter().copied().map(Goal::Check));
    search(&mut pursuit, &mut engine);

    let needed = pursuit.passed.iter().flat_map(|(_, lemmas)| lemmas);
    let numbers =
        needed.filter_map(|lemma| engine.proof.lemmas().iter().position(|own| own == lemma));
    engine.proof = engine.proof.restricted(numbers.collect::<Vec<_>>());
    let verdicts =
        checks.into_iter().map(|check| (check, verdict(check, &pursuit, &engine))).collect();
    let is_location = |point: PointId| program.points[point].kind == PointKind::Location;
    let unreached = task
        .points
        .iter()
        .filter(|&(&point, &id)| is_location(point) && system.predicates[id].cut.is_none());
    engine.offer(unreached.map(|(_, &id)| Lemma::new(id, Term::FALSE)).collect(), false);
    let is_head =
        |point: PointId| engine.cuts().any(|cut| system.predicates[cut].point == Some(point));
    let heads = task.points.keys().filter(|&&point| is_head(point) || is_location(point));
    let points = heads.map(|&point| {
        let own = findings(&engine, point, Vec::new());
        let is_exact = |fact: &&Formula| {
            fact.occurrences().all(|var| program.variable(var).faithful.is_none())
        };
        let facts = own.proof.iter().filter(is_exact).cloned().collect_vec();
        let kept = shortlist(&[], &facts, &mut engine.budget(20_000));
        Findings {
            facts: kept.into_iter().map(|at| (facts[at].clone(), Evidence::Proved)).collect(),
            ..own
        }
    });
    let stop = settings.deadline.check().err().filter(|_| !pursuit.open.is_empty());
    let passed = pursuit.passed.iter().map(|(check, _)| *check).collect_vec();
    let certificate = certify.then(|| engine.proof.certificate(&passed)).flatten();
    Verification {
        certificate,
        verdicts,
        points: points.collect(),
        solver_use: SolverUse::default().and(&engine.solver),
        stop,
    }
}

/// Alternates between looking for failures and for proofs, the cheap ways first.
pub fn search(pursuit: &mut Pursuit, engine: &mut Engine) {
    pursuit.then(engine, |_| ());
    pursuit.then(engine, |engine| engine.sample(80, false));
    pursuit.then(engine, |engine| {
        engine.steer(3000, false);
        engine.attempt(0);
    });
    pursuit.then(engine, |engine| {
        engine.add_linear(50_000);
        engine.add_affine();
    });
    pursuit.then(engine, |engine| {
        engine.sample(60, true);
        engine.steer(20_000, false);
    });
    pursuit.then(engine, |engine| drop(carry(engine, false)));
    engine.is_thorough = true;
    pursuit.by_blocking(engine);
    pursuit.then(engine, |engine| {
        engine.sample(300, false);
        engine.attempt(3);
    });
    pursuit.by_cases(engine, true);
    pursuit.by_solver(engine);
    pursuit.then(engine, |engine| {
        engine.sample(1000, true);
        engine.steer(300_000, true);
    });
    pursuit.by_horn_engine(engine);
}

fn verdict(check: CheckId, pursuit: &Pursuit, engine: &Engine) -> Verdict {
    if let Some((_, lemmas)) = pursuit.passed.iter().find(|(own, _)| *own == check) {
        return Verdict::Proved(
            lemmas.iter().map(|lemma| engine.task.scope.text(&lemma.formula())).unique().collect(),
        );
    }
    let Some(script) = engine.explorer.failures.get(&check) else {
        let stop = engine.settings.deadline.check().err();
        return Verdict::Unknown(
            stop.map_or("neither a proof nor a failing run was found".into(), |stop| {
                stop.to_string()
            }),
        );
    };
    match script.failure(engine.task, &mut engine.settings.deadline.budget(u64::MAX)) {
        Some(failure) if failure.check == check => Verdict::Broken(failure),
        _ => Verdict::Unknown("a run seems to fail it, but could not be replayed".into()),
    }
}
