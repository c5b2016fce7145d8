//! Random C programs, with the C compiler as the judge of what they mean.
//!
//! `INVARIA_PROGRAMS=N` tries N programs, and `INVARIA_PROGRAMS=FIRST..END` those seeds.

mod generate;
mod runs;

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use fastrand::Rng;
use invaria::report::{self, Status};
use invaria::{Checks, Deadline, Options, Report};
use invaria_front::c;
use invaria_program::{CheckKind, End, Program, Task};
use itertools::Itertools;

use generate::{Generated, generate};
use runs::{ALL_CHECKS, Outcome, Row, Run, compile, execute, interpret};

/// The number of inputs that a run is given. Any further ones are 0.
const INPUTS: usize = 12;

/// A program, compiled and lowered.
struct Case {
    generated: Generated,
    source: PathBuf,
    binary: PathBuf,
    program: Program,
    random: Rng,
}

impl Case {
    fn inputs(&mut self) -> Vec<i32> {
        let scale = [3, 12, 12, 300, i32::MAX][self.random.usize(..5)];
        let random = &mut self.random;
        let mut draw = || match random.u8(..8) {
            0 => [-scale - 1, scale][random.usize(..2)],
            1 | 2 => random.i32(-scale..=scale),
            _ => random.i32(-2..12),
        };
        (0..INPUTS).map(|_| draw()).collect()
    }
}

/// Applies `law` to `count` programs, and reports all that break it.
fn for_programs(count: u64, law: impl Fn(&mut Case) -> Result<(), String>) {
    let seeds: Range<u64> = std::env::var("INVARIA_PROGRAMS").map_or(0..count, |text| {
        let (first, end) = text.split_once("..").unwrap_or(("0", &text));
        first.parse().unwrap()..end.parse().unwrap()
    });
    let folder = tempfile::tempdir().unwrap();
    let faults = seeds.filter_map(|seed| {
        let (generated, source) = (generate(seed), folder.path().join("program.c"));
        std::fs::write(&source, &generated.text).unwrap();
        let binary = compile(&generated, folder.path());
        let program = c::read(std::slice::from_ref(&source), &c::Options::default()).unwrap();
        assert_eq!(program.warnings, []);
        let mut case = Case { generated, source, binary, program, random: Rng::with_seed(seed) };
        let fault = law(&mut case).err()?;
        let kept = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.c"));
        std::fs::write(&kept, &case.generated.text).unwrap();
        println!("{}: {fault}", kept.display());
        Some(seed)
    });
    assert_eq!(faults.collect_vec(), [0; 0], "these seeds break the law");
}

fn agree(program: &Program, real: &Run, rows: &[Row], end: Option<End>) -> Result<(), String> {
    let traced = rows.iter().filter(|(name, _)| name.starts_with("vtrace")).collect_vec();
    let failed =
        if let Some(End::Failed(check)) = end { Some(&program.checks[check]) } else { None };
    let outcome = end.map(|end| match failed {
        Some(check) if check.kind == CheckKind::Assert => {
            Outcome::AssertionFailed(check.position.line % 255)
        }
        None if end != End::Abandoned => Outcome::Done,
        _ => Outcome::Undefined,
    });
    if let Some((ours, theirs)) = traced.iter().zip(&real.rows).find(|(a, b)| **a != *b) {
        return Err(format!("the interpreter has {ours:?} for {theirs:?}"));
    }
    // The compiler simplifies some undefined operations away before it guards them.
    let may_stop_early = end.is_none() || failed.is_some_and(|own| own.kind == CheckKind::Overflow);
    let is_same = traced.len() == real.rows.len() && outcome == Some(real.outcome);
    if is_same || may_stop_early && traced.len() <= real.rows.len() {
        return Ok(());
    }
    let (ours, theirs) = (traced.len(), real.rows.len());
    Err(format!("{end:?} {failed:?} after {ours} rows, for {:?} after {theirs}", real.outcome))
}

#[test]
fn the_interpreter_agrees_with_the_compiler() {
    for_programs(40, |case| {
        let inputs = (0..8).map(|_| case.inputs()).collect_vec();
        let task = Task::new(&case.program, &case.program.entries[0], &ALL_CHECKS);
        inputs.iter().try_for_each(|inputs| {
            let (rows, end) = interpret(&task, inputs);

            agree(&case.program, &execute(&case.binary, inputs), &rows, end)
                .map_err(|fault| format!("on {inputs:?}, {fault}"))
        })
    });
}

/// Checks what `report` has proved against the rows of a run.
fn holds_on(report: &Report, program: &Program, rows: &[Row]) -> Result<(), String> {
    for point in &report.points {
        let variables =
            &program.points.iter().find(|own| own.name == point.name).unwrap().variables;
        let proved = point.invariants.iter().filter(|own| own.status == Status::Proved);
        for text in proved.map(|own| &own.text).chain(&point.proof) {
            // A proof may also mention variables that the point does not show.
            let Ok(fact) = program.scope.parse_among(text, variables.iter().copied()) else {
                continue;
            };
            for (_, values) in rows.iter().filter(|(name, _)| *name == point.name) {
                let value = |var| values[variables.iter().position(|own| *own == var)?].clone();
                if fact.holds(&value) == Some(false) {
                    return Err(format!("`{text}` at {} is broken by {values:?}", point.name));
                }
            }
        }
    }
    Ok(())
}

/// Checks what `report` has proved against compiled runs, and at the other points against the interpreter's.
fn is_sound(report: &Report, case: &mut Case) -> Result<(), String> {
    let inputs = (0..16).map(|_| case.inputs()).collect_vec();
    let task = Task::new(&case.program, &case.program.entries[0], &ALL_CHECKS);
    let is_proved = |own: &&report::Check| matches!(own.outcome, report::Outcome::Proved { .. });
    let (proved, open): (Vec<_>, Vec<_>) = report.checks.iter().partition(is_proved);
    inputs.iter().try_for_each(|inputs| {
        let (real, (mut rows, end)) = (execute(&case.binary, inputs), interpret(&task, inputs));
        let failed =
            if let Some(End::Failed(id)) = end { Some(&case.program.checks[id]) } else { None };
        let is_wrong = |own: &&report::Check| match failed {
            Some(check) => {
                (&check.position, &check.text) == (&own.position, &own.text)
                    && !open.iter().any(|other| other.position == own.position)
            }
            None => {
                own.kind == "assert"
                    && real.outcome == Outcome::AssertionFailed(own.position.line % 255)
            }
        };
        if let Some(check) = proved.iter().copied().find(is_wrong) {
            return Err(format!("on {inputs:?}, the proved {check:?} fails"));
        } else if report.verdict == Some(report::Verdict::Safe) && real.outcome != Outcome::Done {
            return Err(format!("on {inputs:?}, a safe program has {:?}", real.outcome));
        }
        if failed.is_none() {
            rows.extend(real.rows);
        }
        holds_on(report, &case.program, &rows).map_err(|fault| format!("on {inputs:?}, {fault}"))
    })
}

/// Half of the programs are analysed without Z3. A deadline only leaves less to check.
fn options(case: &mut Case) -> Options {
    let mut options =
        Options { deadline: Deadline::after(Duration::from_secs(2)), ..Options::default() };
    options.program.solver = case.random.bool().then(|| "none".into());
    options
}

#[test]
fn no_run_breaks_a_proved_fact() {
    for_programs(6, |case| {
        let options = options(case);
        is_sound(&invaria::infer(std::slice::from_ref(&case.source), &options).unwrap(), case)
    });
}

#[test]
fn no_run_contradicts_a_verdict() {
    for_programs(6, |case| {
        let options = options(case);
        let report =
            invaria::verify(std::slice::from_ref(&case.source), &Checks::default(), &options)
                .unwrap();
        for check in &report.checks {
            let report::Outcome::Broken { counterexample } = &check.outcome else { continue };
            let given = |name: &'static str| {
                counterexample.inputs.iter().filter(move |own| own.name.contains(name))
            };
            let inputs = given("nondet").map(|own| own.value.parse().unwrap()).collect_vec();
            let outcome = execute(&case.binary, &inputs).outcome;
            let replays = match &*check.kind {
                _ if given("alloc").any(|own| own.value == "0") => true,
                "assert" => outcome == Outcome::AssertionFailed(check.position.line % 255),
                // The compiler simplifies some overflows away.
                kind => outcome == Outcome::Undefined || kind == "overflow",
            };
            if !replays {
                return Err(format!(
                    "{inputs:?} gives {outcome:?}, and does not break {} `{}`",
                    check.kind, check.text
                ));
            }
        }
        is_sound(&report, case)
    });
}
