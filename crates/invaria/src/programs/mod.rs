//! From source files, through the analyses, to a report.

mod describe;
mod options;
mod pre;
mod requires;

use std::collections::BTreeSet;
use std::path::PathBuf;

use invaria_analysis::{self as analysis, Findings, Settings};
use invaria_base::{Diagnostic, replace_file};
use invaria_front::horn::{self, Dialect};
use invaria_program::{Entry, Program};
use invaria_report::solution::Problem;
use invaria_report::{Outcome, Report, Verdict};
use invaria_trace::table::write_dig;
use rayon::prelude::*;

use crate::input::read_text;
use crate::{InputKind, Options};
use describe::Describer;
pub use options::{Checks, ProgramOptions};
pub use pre::{PreOptions, pre};

const CERTIFICATE_HEADER: &str = "\
; The invariants that invaria proved, and the paths of the program as it read them.
; The proof stands if every check-sat is answered with unsat.
(set-logic ALL)
";

/// The program in `inputs`.
pub(crate) fn read(inputs: &[PathBuf], options: &Options) -> Result<Program, Diagnostic> {
    Ok(read_with(inputs, options, false)?.0)
}

/// The same, and for Horn clauses the form in which they are stated. With `every_line`, a Banal
/// program has a point at each line.
pub(crate) fn read_with(
    inputs: &[PathBuf],
    options: &Options,
    every_line: bool,
) -> Result<(Program, Option<Problem>), Diagnostic> {
    options.progress.tell("reading");
    match (InputKind::of_all(inputs, options.input)?, inputs) {
        (InputKind::C, _) => Ok((invaria_front::c::read(inputs, &(&options.c).into())?, None)),
        (InputKind::Horn, [path]) => {
            let (name, text) = read_text(path)?;
            let (program, dialect) = horn::read(&name, &text)?;
            let problem = match dialect {
                Dialect::Horn => Problem::Horn,
                Dialect::Rules => Problem::Rules,
                Dialect::Sygus => Problem::Sygus,
            };
            Ok((program, Some(problem)))
        }
        (InputKind::Banal, [path]) => {
            let (name, text) = read_text(path)?;
            Ok((invaria_front::banal::read(&name, &text, &(&options.c).into(), every_line)?, None))
        }
        (kind @ (InputKind::Horn | InputKind::Banal), _) => {
            Err(Diagnostic::new(format!("{kind} input comes in one file")))
        }
        (kind, _) => Err(Diagnostic::new(format!("{kind} input is not a program"))),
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
        describer.add(&result.points, &result.solver_use, result.stop);
        result.failures.iter().for_each(|failure| describer.note(failure));
    }
    let mut report = describer.finish();
    let scopes: Vec<_> = results
        .iter()
        .flat_map(|result| &result.points)
        .map(|own| trace_point(program, own).scope)
        .collect();
    report.warnings.extend(options.mining.unused(scopes.iter()));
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
pub fn verify(
    program: &Program,
    problem: Option<Problem>,
    checks: &Checks,
    options: &Options,
) -> Result<Report, Diagnostic> {
    let results = each_entry(program, options, |entry, settings| {
        analysis::verify(
            program,
            entry,
            &checks.check,
            settings,
            options.program.certificate.is_some(),
        )
    })?;
    let mut describer = Describer::new(program, options);
    for result in &results {
        describer.add(&result.points, &result.solver_use, result.stop);
        result.verdicts.iter().for_each(|(check, verdict)| describer.judge(*check, verdict));
    }
    let mut report = describer.finish();
    report.problem = problem;
    if let Some(path) = &options.program.certificate {
        let parts: Option<String> =
            results.iter().map(|result| result.certificate.as_deref()).collect();
        let text =
            parts.ok_or_else(|| Diagnostic::file(path, "the proof has no form in SMT-LIB"))?;
        replace_file(path, |out| write!(out, "{CERTIFICATE_HEADER}{text}"))?;
    }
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
    // What has been proved everywhere is no longer assumed.
    let judged: BTreeSet<_> =
        results.iter().flat_map(|own| &own.verdicts).map(|own| own.0).collect();
    for &kind in checks.check.iter().filter(|_| is_proved) {
        if program
            .checks
            .iter()
            .enumerate()
            .all(|(id, own)| own.kind != kind || judged.contains(&id))
        {
            report.assumptions.retain(|own| Some(own.as_str()) != kind.assumption());
        }
    }
    if report.checks.is_empty() {
        report.cut_short("there is nothing to check");
    }
    Ok(report)
}
