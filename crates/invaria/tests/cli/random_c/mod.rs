//! Random C programs, with the C compiler as the judge of what they mean.
//!
//! `INVARIA_PROGRAMS=N` tries N programs, and `INVARIA_PROGRAMS=FIRST..END` those seeds.

mod generate;
mod runs;

use std::cell::Cell;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::slice;
use std::time::Duration;

use fastrand::Rng;
use invaria::report::{self, Status};
use invaria::{Checks, Deadline, Options, PreOptions, Report};
use invaria_front::c;
use invaria_logic::{Scope, Sort, Value, Var};
use invaria_program::{CheckKind, End, Program, Task};
use itertools::Itertools;

use generate::{Generated, Shape, generate};
use runs::{ALL_CHECKS, Outcome, Row, Run, compile, execute, interpret, is_unrepeatable};

/// The number of inputs that a run is given. Any further ones are 0.
const INPUTS: usize = 24;

/// A program, compiled and lowered.
struct Case {
    shape: Shape,
    generated: Generated,
    source: PathBuf,
    binary: PathBuf,
    program: Program,
    random: Rng,
}

impl Case {
    fn inputs(&mut self) -> Vec<i32> {
        let scales = if self.shape == Shape::Program { 5 } else { 4 };
        let scale = [3, 12, 12, 300, i32::MAX][self.random.usize(..scales)];
        let random = &mut self.random;
        let mut draw = || match random.u8(..8) {
            0 => [-scale - 1, scale][random.usize(..2)],
            1 | 2 => random.i32(-scale..=scale),
            _ => random.i32(-2..12),
        };
        (0..INPUTS).map(|_| draw()).collect()
    }

    /// Half of the programs are analysed without Z3. A deadline only leaves less to check.
    fn options(&mut self) -> Options {
        let mut options =
            Options { deadline: Deadline::after(Duration::from_secs(2)), ..Options::default() };
        options.program.solver = self.random.bool().then(|| "none".into());
        options.c.entry = entry(self.shape);
        options
    }

    /// What the interpreter makes of `inputs`, unless the driver of a library takes them.
    fn interpret(&self, task: &Task, inputs: &[i32]) -> (Vec<Row>, Option<End>) {
        if self.shape == Shape::Program { interpret(task, inputs) } else { (Vec::new(), None) }
    }
}

/// Those that the environment variable `name` asks for, or else the first `count`.
pub fn seeds(name: &str, count: u64) -> Range<u64> {
    std::env::var(name).map_or(0..count, |text| {
        let (first, end) = text.split_once("..").unwrap_or(("0", &text));
        first.parse().unwrap()..end.parse().unwrap()
    })
}

/// The text of a program.
pub fn sample(seed: u64) -> String {
    generate(seed, Shape::Program).text
}

fn entry(shape: Shape) -> Option<String> {
    (shape != Shape::Program).then(|| "entry".into())
}

/// Applies `law` to `count` programs, which take turns in `shapes`, and reports all that break it.
fn for_programs(count: u64, shapes: &[Shape], law: impl Fn(&mut Case) -> Result<(), String>) {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("program.c");
    let try_program = |seed: u64| {
        let shape = shapes[seed as usize % shapes.len()];
        let generated = generate(seed, shape);
        std::fs::write(&source, &generated.text).unwrap();
        let binary = compile(&generated, folder.path())?;
        let options = c::Options { entry: entry(shape), ..c::Options::default() };
        let program = c::read(slice::from_ref(&source), &options).map_err(|own| own.to_string())?;
        if let Some(warning) = program.warnings.iter().find(|own| !own.message.contains("`odd_")) {
            return Err(warning.to_string());
        }
        let (source, random) = (source.clone(), Rng::with_seed(seed));
        law(&mut Case { shape, generated, source, binary, program, random })
    };
    let faults = seeds("INVARIA_PROGRAMS", count).filter_map(|seed| {
        let outcome = catch_unwind(AssertUnwindSafe(|| try_program(seed)));
        let fault = outcome.unwrap_or_else(|_| Err("a panic".into())).err()?;
        let kept = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.c"));
        std::fs::copy(&source, &kept).unwrap();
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
    let differs = |((name, ours), (real_name, theirs)): &(&Row, &Row)| {
        name != real_name || ours.iter().zip(theirs).any(|(a, b)| a.is_some() && a != b)
    };
    if let Some((ours, theirs)) = traced.iter().copied().zip(&real.rows).find(differs) {
        return Err(format!("the interpreter has {ours:?} for {theirs:?}"));
    }
    // The compiler simplifies some undefined operations away before it guards them.
    let may_stop_early = end.is_none() || failed.is_some_and(|own| own.kind == CheckKind::Overflow);
    let is_same = traced.len() == real.rows.len() && outcome == Some(real.outcome);
    // The run has passed every check that is only doubted.
    let may_go_on = end.is_none() && real.outcome != Outcome::Done;
    if is_same || may_go_on || may_stop_early && traced.len() <= real.rows.len() {
        return Ok(());
    }
    let (ours, theirs) = (traced.len(), real.rows.len());
    Err(format!("{end:?} {failed:?} after {ours} rows, for {:?} after {theirs}", real.outcome))
}

#[test]
fn the_interpreter_agrees_with_the_compiler() {
    for_programs(40, &[Shape::Program], |case| {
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
        let (real, (mut rows, end)) =
            (execute(&case.binary, inputs), case.interpret(&task, inputs));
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
        if real.outcome != Outcome::Done {
            // The interpreter may have passed a doubted check that the real run fails.
            rows.retain(|_| end.is_some());
        }
        if failed.is_none() {
            rows.extend(real.rows);
        }
        holds_on(report, &case.program, &rows).map_err(|fault| format!("on {inputs:?}, {fault}"))
    })
}

#[test]
fn no_run_breaks_a_proved_fact() {
    for_programs(6, &[Shape::Program, Shape::Library], |case| {
        let options = case.options();
        is_sound(&invaria::infer(slice::from_ref(&case.source), &options).unwrap(), case)
    });
}

#[test]
fn no_run_breaks_a_fact_about_arrays() {
    let judged = Cell::new(0);
    for_programs(8, &[Shape::Kernel], |case| {
        let options = case.options();
        let report = invaria::infer(slice::from_ref(&case.source), &options).unwrap();
        let is_exit = |name: &str| name == "entry:exit";
        let Some(found) = report.points.iter().find(|own| is_exit(&own.name)) else {
            return Ok(());
        };
        let point = case.program.points.iter().find(|own| is_exit(&own.name)).unwrap().clone();
        let proved = found.invariants.iter().filter(|own| own.status == Status::Proved);
        let parse =
            |own: &report::Invariant| case.program.scope.parse_among(&own.text, point.names());
        let facts = proved.map(|own| (&own.text, parse(own).unwrap())).collect_vec();
        (0..40).try_for_each(|_| {
            let inputs = case.inputs();
            let Run { inputs: given, outcome, .. } = execute(&case.binary, &inputs);
            let value = |var| {
                let name = case.program.scope.name(var);
                given.iter().find(|(own, _)| own == name).map(|(_, value)| value.clone())
            };
            for (text, fact) in facts.iter().filter(|_| outcome == Outcome::Done) {
                match fact.holds(&value) {
                    Some(false) => return Err(format!("`{text}` is broken by {given:?}")),
                    Some(true) if text.contains("forall") => judged.set(judged.get() + 1),
                    _ => {}
                }
            }
            Ok(())
        })
    });
    assert!(judged.get() > 0, "no fact about all elements was judged");
}

/// The numbers that make the driver repeat `counterexample`, if there are such.
fn replay(counterexample: &report::Counterexample, generated: &Generated) -> Option<Vec<i32>> {
    let mut numbers = vec![0; generated.settable.len()];
    for report::Input { name, value, .. } in &counterexample.inputs {
        match generated.settable.iter().position(|own| own == name) {
            Some(at) => numbers[at] = value.parse().ok()?,
            None if name.contains("nondet") => numbers.push(value.parse().ok()?),
            None if name.contains("alloc") => (value == "1").then_some(())?,
            None if is_unrepeatable(name) || !generated.settable.is_empty() => return None,
            None => {}
        }
    }
    Some(numbers)
}

#[test]
fn no_run_contradicts_a_verdict() {
    for_programs(6, &[Shape::Program, Shape::Library], |case| {
        let options = case.options();
        let report =
            invaria::verify(slice::from_ref(&case.source), &Checks::default(), &options).unwrap();
        for check in &report.checks {
            let report::Outcome::Broken { counterexample } = &check.outcome else { continue };
            let Some(inputs) = replay(counterexample, &case.generated) else { continue };
            let outcome = execute(&case.binary, &inputs).outcome;
            let replays = match &*check.kind {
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

#[test]
fn a_precondition_parts_the_runs_that_fail_from_the_others() {
    for_programs(6, &[Shape::Function], |case| {
        let (options, source) = (case.options(), slice::from_ref(&case.source));
        let report = invaria::pre(source, &Checks::default(), &PreOptions::default(), &options);
        let Some(found) = report.unwrap().precondition else { return Ok(()) };
        (0..48).try_for_each(|_| {
            let inputs = case.inputs();
            let Run { inputs: given, outcome, .. } = execute(&case.binary, &inputs);
            let scope: Scope = given.iter().map(|(name, _)| (&**name, Sort::Int)).collect();
            let value = |var: Var| Some::<Value>(given[var.index()].1.clone());
            // A condition on memory has names that the driver does not tell.
            let holds = scope.parse(&found.condition.text).ok().and_then(|own| own.holds(&value));
            match (holds, outcome == Outcome::Done) {
                (Some(true), false) => Err("fails within"),
                (Some(false), true) if found.weakest => Err("passes outside the weakest"),
                _ => Ok(()),
            }
            .map_err(|fault| format!("{given:?} {fault} `{}`", found.condition.text))
        })
    });
}
