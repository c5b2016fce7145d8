//! The facts to guard, and which of them may fail a build.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use invaria_base::{Deadline, Diagnostic, Position, replace_file};
use invaria_logic::{Formula, Op, Scope};
use invaria_report::{Invariant, Point, Report, Status, json};
use invaria_trace::Source;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::facts_file::{self, EVERYWHERE, Entry};
use super::habit::{Place, is_law};
use super::meaning::{follows, parse};
use super::points::{fits, stem};

/// The longest report, and the longest file of facts, in MiB.
const MAX_REPORT: u64 = 512;
const MAX_FACTS: u64 = 16;

/// The samples that a fact needs to fail a build. One that speaks of only some of a program's
/// samples needs more, since those were picked to suit it.
const MIN_SUPPORT: u64 = 10;
const MIN_PARTIAL_SUPPORT: u64 = 30;

const MIN_CONFIDENCE: f64 = 0.999;
const REJECTED: &str = "rejected";
const HABIT: &str = "a habit of the tests";

/// Which facts of a baseline count.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Guarding")]
pub struct GuardOptions {
    /// The facts that never fail [default: the baseline's name, ending in .rejected]
    #[arg(long, value_name = "FILE")]
    pub rejected: Option<PathBuf>,

    /// Let every fact fail that is not rejected, even if it is thinly supported, a habit of the tests or about a clock
    #[arg(long)]
    pub all: bool,

    /// Accept a report that was cut short
    #[arg(long)]
    pub allow_incomplete: bool,
}

/// Saved facts. Each that is not to fail a build is marked with the reason.
pub struct Baseline {
    pub(crate) report: Report,
    /// For facts that the user wrote: the file, and by point and fact, the line.
    pub(super) written: Option<(PathBuf, Vec<Vec<u64>>)>,
    rejections: Option<PathBuf>,
    /// Whether only a rejection excuses a fact.
    pub(super) is_strict: bool,
}

/// Every fact of a report, with no excuses.
impl From<Report> for Baseline {
    fn from(report: Report) -> Baseline {
        Baseline { report, written: None, rejections: None, is_strict: true }
    }
}

impl Baseline {
    /// Reads a JSON report or a text file of facts, and the facts that were rejected from it.
    pub fn load(path: &Path, options: &GuardOptions) -> Result<Baseline, Diagnostic> {
        let text = Source::open(path)?.into_text(MAX_REPORT)?;
        // Java's serialised objects start with the bytes AC ED 00 05.
        if text.starts_with("\u{fffd}\u{fffd}\0\u{5}") {
            return Err(Diagnostic::file(
                path,
                "Daikon itself wrote this file; make it again with `invaria daikon`",
            ));
        }
        let mut baseline: Baseline = if text.trim_start().starts_with('{') {
            json::read(&text, path)?.into()
        } else if text.len() as u64 > MAX_FACTS << 20 {
            return Err(Diagnostic::file(
                path,
                format!("a file of facts has at most {MAX_FACTS} MiB"),
            ));
        } else {
            Baseline::written(path, facts_file::entries(&text))
        };
        if let Some(reason) = text.lines().find_map(|line| line.strip_prefix("Incomplete: ")) {
            baseline.report.cut_short(reason.trim_end_matches('.'));
        }
        if !baseline.report.complete && !options.allow_incomplete {
            return Err(refusal(path, baseline.report.reason.as_deref()));
        }
        let beside = (path != Path::new("-")).then(|| path.with_extension(REJECTED));
        baseline.rejections = options.rejected.clone().or(beside).filter(|own| own != path);
        let rejected = match &baseline.rejections {
            Some(path) if path.exists() || options.rejected.is_some() => read_facts(path)?,
            _ => String::new(),
        };
        let rejected = facts_file::entries(&rejected);
        baseline.is_strict = options.all;
        baseline
            .report
            .points
            .par_iter_mut()
            .for_each(|point| excuse(point, &rejected, options.all));
        Ok(baseline)
    }

    /// The facts.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The one fact `text`, at every point that has its variables.
    pub(crate) fn of_formula(text: &str) -> Baseline {
        let entry = Entry { point: EVERYWHERE.into(), text: text.into(), line: 0 };
        Baseline::written(Path::new(text), vec![entry])
    }

    fn written(path: &Path, entries: Vec<Entry>) -> Baseline {
        let (mut report, mut lines) = (Report::new(), Vec::<Vec<u64>>::new());
        let mut places = FxHashMap::default();
        for Entry { point: name, text, line } in entries {
            let at = *places.entry(name.clone()).or_insert_with(|| {
                report.points.push(Point { name, ..Point::default() });
                lines.push(Vec::new());
                lines.len() - 1
            });
            report.points[at].invariants.push(Invariant { text, ..Invariant::default() });
            lines[at].push(line);
        }
        Baseline { report, written: Some((path.into(), lines)), rejections: None, is_strict: true }
    }

    /// Whether the name of `point` stands for many points.
    pub(super) fn is_pattern(&self, point: &Point) -> bool {
        self.written.is_some() && point.name.contains('*')
    }

    /// The error for a written fact that cannot be read.
    pub(super) fn fault(&self, point: usize, fact: usize, message: String) -> Option<Diagnostic> {
        let (path, lines) = self.written.as_ref()?;
        Some(match lines[point][fact] {
            0 => Diagnostic::file(path, message),
            line => Diagnostic::at(Position::line(path.to_string_lossy(), line), message),
        })
    }

    /// Adds the facts that failed in `checked` to the file of rejected facts, and names that.
    pub fn reject_broken(&self, checked: &Report) -> Result<&Path, Diagnostic> {
        let path = self.rejections.as_deref();
        let path = path.ok_or_else(|| Diagnostic::new("name the file to keep with --rejected"))?;
        let mut text = if path.exists() { read_facts(path)? } else { String::new() };
        for point in &checked.points {
            for (number, fact) in point.invariants.iter().filter(|own| own.fails()).enumerate() {
                let heading =
                    if number == 0 { format!("[{}]\n", point.name) } else { String::new() };
                let _ = writeln!(text, "{heading}{}", fact.text);
            }
        }
        replace_file(path, |out| out.write_all(text.as_bytes()))?;
        Ok(path)
    }
}

/// Reads a JSON report, which may be compressed.
pub fn read_report(path: &Path) -> Result<Report, Diagnostic> {
    json::read(&Source::open(path)?.into_text(MAX_REPORT)?, path)
}

fn read_facts(path: &Path) -> Result<String, Diagnostic> {
    Source::open(path)?.into_text(MAX_FACTS)
}

/// The error for a report or a summary that was cut short.
pub(crate) fn refusal(path: &Path, reason: Option<&str>) -> Diagnostic {
    let reason = reason.unwrap_or("no reason is given");
    Diagnostic::file(path, format!("this is incomplete ({reason}); --allow-incomplete accepts it"))
}

/// Marks the facts of `point` that are not to fail a build.
fn excuse(point: &mut Point, rejected: &[Entry], all: bool) {
    let (scope, own_stem) = (point.scope(), stem(&point.name).0);
    let is_here =
        |entry: &&Entry| fits(&entry.point, "*", &point.name) || stem(&entry.point).0 == own_stem;
    let rejected: Vec<_> = rejected.iter().filter(is_here).map(|entry| &*entry.text).collect();
    let place = Place::of(&point.name);
    let is_plain = place.is_none()
        && rejected.is_empty()
        && point.variables.iter().all(|v| v.volatile.is_none());
    for fact in &mut point.invariants {
        let formula = (!is_plain).then(|| parse(&scope, &fact.text).ok()).flatten();
        let is_law = formula.as_ref().is_some_and(is_law);
        let volatile = formula.iter().flat_map(Formula::occurrences).find_map(|var| {
            let variable = &point.variables[var.index()];
            let kind = variable.volatile.filter(|_| !(is_law && variable.by_name))?;
            Some(format!("{} is {kind}", variable.name))
        });
        let is_habit =
            place.zip(formula.as_ref()).is_some_and(|(place, own)| place.is_habit(own, &scope));
        let is_partial = place.is_some() && fact.support < Some(point.samples);
        let least = if is_partial { MIN_PARTIAL_SUPPORT } else { MIN_SUPPORT };
        let is_thin = fact.support.is_some_and(|support| support < least)
            || fact.confidence.is_some_and(|confidence| confidence < MIN_CONFIDENCE);
        fact.excuse = if is_rejected(&fact.text, formula.as_ref(), &scope, &rejected) {
            Some(REJECTED.into())
        } else if all || fact.status != Status::Likely {
            None
        } else {
            volatile
                .or_else(|| is_thin.then_some(THIN).or(is_habit.then_some(HABIT)).map(String::from))
        };
    }
}

/// The excuse of a fact that chance explains too well to rely on it.
pub(super) const THIN: &str = "thinly supported";

/// Whether a fact is one of the `rejected`, or says at least as much about the same variables.
fn is_rejected(text: &str, formula: Option<&Formula>, scope: &Scope, rejected: &[&str]) -> bool {
    let squeezed = |text: &str| text.replace(' ', "");
    let implies = |own: &Formula, other: &Formula| {
        own.variables() == other.variables() && follows([own], other, &Deadline::default())
    };
    rejected.iter().any(|other| {
        fits(&squeezed(other), "...", &squeezed(text))
            || formula.zip(parse(scope, other).ok()).is_some_and(|(own, other)| {
                other.operands_of(Op::And).iter().any(|part| implies(own, part))
            })
    })
}
