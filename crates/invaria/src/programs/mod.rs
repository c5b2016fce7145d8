//! From source files, through the analyses, to a report.

mod describe;
mod options;
mod pre;
mod requires;

use std::path::PathBuf;

use invaria_analysis::{self as analysis, Findings, Settings};
use invaria_base::{Diagnostic, replace_file};
use invaria_program::{Entry, Program};
use invaria_report::{Outcome, Report, Verdict};
use invaria_trace::table::write_dig;
use rayon::prelude::*;

use crate::{InputKind, Options};
use describe::Describer;
pub use options::{Checks, ProgramOptions};
pub use pre::{PreOptions, pre};

/// The program in `inputs`.
pub(crate) fn read(inputs: &[PathBuf], options: &Options) -> Result<Program, Diagnostic> {
    read_with(inputs, options, false)
}

/// The same, and if `every_line`, with a point at each line of a Banal program.
fn read_with(
    inputs: &[PathBuf],
    options: &Options,
    every_line: bool,
) -> Result<Program, Diagnostic> {
    options.progress.tell("reading");
    match InputKind::of_all(inputs, options.input)? {
        InputKind::C => invaria_front::c::read(inputs, &(&options.c).into()),
        InputKind::Banal => match inputs {
            [path] => {
                let (name, text) = crate::input::read_text(path)?;
                invaria_front::banal::read(&name, &text, &(&options.c).into(), every_line)
            }
            _ => Err(Diagnostic::new("a Banal program is one file")),
        },
        kind => Err(Diagnostic::new(format!("{kind} input is not a program"))),
    }
}

/// Runs `analyse` on each entry of `program`, in parallel.
pub(crate) fn each_entry<T: Send>(
    program: &Program,
    options: &Options,
    analyse: impl Fn(&Entry, Settings) -> T + Sync,
) -> Result<Vec<T>, Diagnostic> {
    let (mining, solver) = (options.mining.settings(), options.program.solver_command()?);
    let progress = |work: &str| options.progress.tell(work);
    let settings = Settings {
        mining: &mining,
        method: options.linear.method,
        seed: options.seed,
        solver: &solver,
        deadline: &options.deadline,
        progress: &progress,
    };
    Ok(program.entries.par_iter().map(|entry| analyse(entry, settings)).collect())
}

/// The invariants of `program`.
pub fn infer(program: &Program, options: &Options) -> Result<Report, Diagnostic> {
    let check = !options.program.no_check;
    let results = each_entry(program, options, |entry, settings| {
        analysis::infer(program, entry, settings, check)
    })?;
    let mut describer = Describer::new(program, options);
    for result in &results {
        describer.add(&result.points, result.used_solver, result.stop);
        result.failures.iter().for_each(|failure| describer.note(failure));
    }
    let mut report = describer.finish();
    if !check {
        report.assumptions.clear();
    }
    if let Some(path) = &options.program.save_trace {
        let mut points = results.iter().flat_map(|result| &result.points);
        replace_file(path, |out| {
            points.try_for_each(|findings| {
                write_dig(&trace_point(program, findings), &findings.samples, out)
            })
        })?;
    }
    Ok(report)
}

fn trace_point(program: &Program, findings: &Findings) -> invaria_trace::Point {
    let point = &program.points[findings.point];
    invaria_trace::Point::new(
        &point.name,
        point.variables.iter().map(|&var| (program.scope.name(var), var.sort)).collect(),
    )
}

/// The verdict on the `checks` of `program`.
pub fn verify(program: &Program, checks: &Checks, options: &Options) -> Result<Report, Diagnostic> {
    let results = each_entry(program, options, |entry, settings| {
        analysis::verify(program, entry, &checks.check, settings)
    })?;
    let mut describer = Describer::new(program, options);
    for result in &results {
        describer.add(&result.points, result.used_solver, result.stop);
        result.verdicts.iter().for_each(|(check, verdict)| describer.judge(*check, verdict));
    }
    let mut report = describer.finish();
    report.counterexample = report
        .checks
        .iter()
        .filter_map(|check| match &check.outcome {
            Outcome::Broken { counterexample } => Some((check.kind != "assert", counterexample)),
            _ => None,
        })
        .min_by_key(|(is_implicit, _)| *is_implicit)
        .map(|(_, run)| run.clone());
    let is_proved =
        report.checks.iter().all(|check| matches!(check.outcome, Outcome::Proved { .. }));
    report.verdict = Some(match &report.counterexample {
        Some(_) => Verdict::Unsafe,
        None if is_proved => Verdict::Safe,
        None => Verdict::Unknown,
    });
    if report.checks.is_empty() {
        report.cut_short("there is nothing to check");
    }
    Ok(report)
}
