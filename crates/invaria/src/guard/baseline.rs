//! The facts to guard, and which of them may fail a build.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use invaria_base::{Deadline, Diagnostic, Position, replace_file};
use invaria_logic::{Formula, Op, Scope, Sort};
use invaria_report::{Invariant, Point, Report, Status, json};

use super::facts_file::{self, EVERYWHERE, Entry};
use super::meaning::{follows, parse};
use super::points::{fits, stem};
use crate::input::read_text;

const MIN_SUPPORT: u64 = 10;
const MIN_CONFIDENCE: f64 = 0.999;
const REJECTED: &str = "rejected";

/// Which facts of a baseline count.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Guarding")]
pub struct GuardOptions {
    /// The facts that never fail [default: the baseline's name, ending in .rejected]
    #[arg(long, value_name = "FILE")]
    pub rejected: Option<PathBuf>,

    /// Let every fact fail that is not rejected, even if it is thinly supported or about a clock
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
}

/// Every fact of a report, with no excuses.
impl From<Report> for Baseline {
    fn from(report: Report) -> Baseline {
        Baseline { report, written: None, rejections: None }
    }
}

impl Baseline {
    /// Reads a JSON report or a text file of facts, and the facts that were rejected from it.
    pub fn load(path: &Path, options: &GuardOptions) -> Result<Baseline, Diagnostic> {
        let text = read_text(path)?.1;
        // Java's serialised objects start with the bytes AC ED 00 05.
        if text.starts_with("\u{fffd}\u{fffd}\0\u{5}") {
            return Err(Diagnostic::file(
                path,
                "Daikon itself wrote this file; make it again with `invaria daikon`",
            ));
        }
        let mut baseline: Baseline = if text.trim_start().starts_with('{') {
            json::read(&text, path)?.into()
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
            Some(path) if path.exists() || options.rejected.is_some() => read_text(path)?.1,
            _ => String::new(),
        };
        let rejected = facts_file::entries(&rejected);
        baseline.report.points.iter_mut().for_each(|point| excuse(point, &rejected, options.all));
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
        for Entry { point: name, text, line } in entries {
            let at = report.points.iter().position(|own| own.name == name).unwrap_or_else(|| {
                report.points.push(Point { name, ..Point::default() });
                lines.push(Vec::new());
                lines.len() - 1
            });
            report.points[at].invariants.push(Invariant { text, ..Invariant::default() });
            lines[at].push(line);
        }
        Baseline { report, written: Some((path.into(), lines)), rejections: None }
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
        let mut text = if path.exists() { read_text(path)?.1 } else { String::new() };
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
    let is_plain = rejected.is_empty() && point.variables.iter().all(|v| v.volatile.is_none());
    for fact in &mut point.invariants {
        let formula = (!is_plain).then(|| parse(&scope, &fact.text).ok()).flatten();
        let is_law = formula.as_ref().is_some_and(is_law);
        let volatile = formula.iter().flat_map(Formula::occurrences).find_map(|var| {
            let variable = &point.variables[var.index()];
            let kind = variable.volatile.filter(|_| !(is_law && variable.by_name))?;
            Some(format!("{} is {kind}", variable.name))
        });
        let is_thin = fact.support.is_some_and(|support| support < MIN_SUPPORT)
            || fact.confidence.is_some_and(|confidence| confidence < MIN_CONFIDENCE);
        fact.excuse = if is_rejected(&fact.text, formula.as_ref(), &scope, &rejected) {
            Some(REJECTED.into())
        } else if all || fact.status != Status::Likely {
            None
        } else {
            volatile.or_else(|| is_thin.then(|| THIN.into()))
        };
    }
}

/// Whether `fact` is an equation between variables, perhaps under a condition. Whatever they are
/// called, one run does not meet such an equation by accident.
fn is_law(fact: &Formula) -> bool {
    match fact.as_app() {
        Some((Op::Implies, [_, then])) => is_law(then),
        Some((Op::Eq | Op::Near, [left, ..])) => {
            left.sort() != Sort::Bool && fact.variables().len() > 1
        }
        _ => false,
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
