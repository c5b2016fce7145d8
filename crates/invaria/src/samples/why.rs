//! Whether a formula holds on the samples and, if so, why the report does not list it.

use std::path::PathBuf;
use std::sync::Arc;

use invaria_base::{Deadline, Diagnostic, Stop};
use invaria_logic::Formula;
use invaria_mine::{Settings, Summary};
use invaria_report::{Invariant, Report};
use invaria_trace::{Batch, Point, PointId, Sink};
use itertools::Itertools;

use super::{Digest, read};
use crate::Options;
use crate::guard::meaning::{Known, follows, known, parse, reasons};
use crate::guard::{Baseline, Checker};

/// With fewer samples than this, no search is needed to say that they are too few.
const FEW: u64 = 5;

/// The report of checking `formula` at every point of the traces `inputs` that has its variables.
/// Where it holds, its remark says why it is listed or left out.
pub fn why(formula: &str, inputs: &[PathBuf], options: &Options) -> Result<Report, Diagnostic> {
    let question = Baseline::of_formula(formula);
    let mut checker = Checker::new(&question, options);
    let digest = Digest::of(options, |miner| {
        read(inputs, options, &mut Both { miner, checker: &mut checker })
    })?;
    let mut answer = checker.finish(&digest.reading)?;
    let report = digest.report(options);
    report.reason.iter().for_each(|reason| answer.cut_short(reason));
    for point in &mut answer.points {
        let at = report.points.iter().position(|own| own.name == point.name);
        let holds = |fact: &&mut Invariant| fact.violations == Some(0) && fact.checked > Some(0);
        if let Some((at, fact)) = at.zip(point.invariants.iter_mut().find(holds))
            && let summary = &digest.points[at]
            && let Ok(goal) = parse(&summary.point().scope, formula)
        {
            let listed = known(&report, &report.points[at], &summary.point().scope);
            let remark = implied(&goal, &listed, &point.name, &options.deadline);
            let rows = fact.checked.unwrap_or_default();
            let unlisted = || unlisted(&goal, rows, summary, &digest.settings, &options.deadline);
            fact.remark = Some(remark.unwrap_or_else(unlisted));
        }
    }
    Ok(answer)
}

/// Says how `goal` follows from the `listed` facts of `point`, if it does.
fn implied(goal: &Formula, listed: &[Known], point: &str, deadline: &Deadline) -> Option<String> {
    let cite = |own: &&Known| match &own.origin.name {
        origin if origin == point => own.fact.text.clone(),
        origin => format!("{} (at {origin})", own.fact.text),
    };
    let reasons = reasons(listed, goal, deadline)?;
    let cited = reasons.iter().map(cite).join(" and ");
    Some(if reasons.is_empty() {
        "left out, because it is true of any values".into()
    } else if reasons.iter().all(|own| follows([goal], &own.formula, deadline)) {
        format!("listed, as {cited}")
    } else {
        format!("left out, because it follows from {cited}")
    })
}

/// Says why `goal`, which holds on `rows` samples, does not follow from the listed facts.
fn unlisted(
    goal: &Formula,
    rows: u64,
    summary: &Summary,
    settings: &Settings,
    deadline: &Deadline,
) -> String {
    if rows < FEW {
        return "left out, because it has too little support".into();
    }
    let lenient = Settings { confidence: 0.0, keep_implied: true, ..settings.clone() };
    let mut guesses = summary.finish(&lenient, &[], deadline).facts;
    guesses.retain(|own| own.formula.variables().is_subset(&goal.variables()));
    guesses.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let alone = guesses.iter().find(|own| follows([&own.formula], goal, deadline));
    let together = || follows(guesses.iter().map(|own| &own.formula), goal, deadline);
    match alone.filter(|own| own.confidence < settings.confidence) {
        Some(guess) => format!(
            "left out, because it has too little support: {} has a confidence of {:.3}, and \
             --confidence is {}",
            summary.point().scope.text(&guess.formula),
            (guess.confidence * 1e3).floor() / 1e3,
            settings.confidence
        ),
        None if together() => {
            "left out, because it has too little support to rule out chance".into()
        }
        None => "left out, because chance could explain it or no fact of its shape was looked \
                 for; --term, --split and --degree widen the search"
            .into(),
    }
}

/// Shows the checker what goes to the miner. Both number the points in the order that they come.
struct Both<'a, 'c> {
    miner: &'a mut dyn Sink,
    checker: &'a mut Checker<'c>,
}

impl Sink for Both<'_, '_> {
    fn declare(&mut self, point: Point) -> PointId {
        self.checker.declare(point.clone());
        self.miner.declare(point)
    }

    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop> {
        self.checker.watch(point, &batch);
        self.miner.samples(point, batch)
    }

    fn locate(&mut self, file: &Arc<str>, lines: &[u64]) {
        self.checker.locate(file, lines);
    }
}
