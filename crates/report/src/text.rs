//! The report for people. [`write()`] gives it with ANSI styles, and `Display` without.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use crate::lines::lines;
use crate::{Invariant, Point, Report, Status};

pub(crate) const HEADING: Style = Style::new().bold();
pub(crate) const ASIDE: Style = Style::new().dimmed();

/// The most points without facts that get a line each, or that are named in a list.
const MAX_NAMED: usize = 5;
/// The most characters of a line of source code, or of a value, that are shown.
const MAX_QUOTED: usize = 60;

fn colour(status: Status) -> Style {
    match status {
        Status::Proved => AnsiColor::Green.on_default(),
        Status::Bounded => AnsiColor::Cyan.on_default(),
        Status::Likely => AnsiColor::Yellow.on_default(),
    }
}

/// Text from the user's input, with anything escaped that could steer a terminal.
pub struct Inert<T>(pub T);

impl<T: Display> Display for Inert<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let turns_text = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        self.0.to_string().chars().try_for_each(|c| match c.is_control() || turns_text(c) {
            true => write!(f, "{}", c.escape_default()),
            false => write!(f, "{c}"),
        })
    }
}

/// `1 sample`, `2 samples`.
pub(crate) fn counted(count: impl TryInto<u64> + Display + Copy, noun: &str) -> String {
    format!("{count} {noun}{}", if count.try_into().is_ok_and(|n| n == 1) { "" } else { "s" })
}

/// As much of `text` as fits beside other things on a line.
pub(crate) fn shortened(text: &str) -> String {
    text.char_indices()
        .nth(MAX_QUOTED)
        .map_or(text.into(), |(end, _)| format!("{}...", &text[..end]))
}

/// The text without its styles.
impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut styled = Vec::new();
        write(self, &mut styled).map_err(|_| fmt::Error)?;
        anstream::adapter::strip_str(&String::from_utf8_lossy(&styled)).fmt(f)
    }
}

/// Writes `report`.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    if let Some(totals) = report.checked {
        return crate::check::write(report, totals, out);
    }
    let is_bare = |point: &Point| point.invariants.is_empty() && point.notes.is_empty();
    let (mut bare, mut shown): (Vec<_>, Vec<_>) =
        report.points.iter().partition(|point| is_bare(point) && is_observed(point));
    if bare.len() <= MAX_NAMED {
        (bare, shown) = (Vec::new(), report.points.iter().collect());
    }
    let mut last = None;
    for point in shown {
        if last.replace(point).is_some_and(|last| !is_bare(last) || !is_bare(point)) {
            writeln!(out)?;
        }
        heading(point, out)?;
        let is_reached = point.samples > 0 || !is_observed(point);
        writeln!(out, "{}", if is_bare(point) && is_reached { "  (no facts)" } else { "" })?;
        for (text, fact) in lines(&point.invariants, is_observed(point)) {
            let style = colour(fact.status);
            write!(out, "  {style}{:7}{style:#}  {}", fact.status, Inert(text))?;
            match reach(fact, point) {
                Some(reach) => writeln!(out, "  {ASIDE}({reach}){ASIDE:#}")?,
                None => writeln!(out)?,
            }
        }
        if let Some(condition) = &point.sufficient {
            writeln!(out, "  safe if  {}", Inert(condition.chained()))?;
        }
        for note in &point.notes {
            writeln!(out, "  {ASIDE}note: {}{ASIDE:#}", Inert(note))?;
        }
    }
    let mut foot = Vec::new();
    let (unreached, reached): (Vec<_>, Vec<_>) = bare.iter().partition(|point| point.samples == 0);
    for (title, points) in [("No facts at", reached), ("No samples at", unreached)] {
        let names = points.iter().take(MAX_NAMED).map(|point: &&Point| Inert(&point.name));
        let rest = if points.len() > MAX_NAMED { ", ..." } else { "" };
        if !points.is_empty() {
            let (count, names) = (counted(points.len(), "point"), names.format(", "));
            writeln!(foot, "{ASIDE}{title} {count}: {names}{rest}{ASIDE:#}")?;
        }
    }
    report.verdict.iter().try_for_each(|&own| crate::verdict::write(report, own, &mut foot))?;
    crate::precondition::write(report, &mut foot)?;
    footer(report, &mut foot)?;
    if last.is_some() && !foot.is_empty() {
        writeln!(out)?;
    }
    out.write_all(&foot)
}

/// Whether all that is known of `point` comes from a trace or a recorded run.
fn is_observed(point: &Point) -> bool {
    point.position.is_none() || point.name.contains(":::")
}

/// Starts a line with the name of `point` and its place.
pub(crate) fn heading(point: &Point, out: &mut dyn Write) -> io::Result<()> {
    write!(out, "{HEADING}{}{HEADING:#}  {ASIDE}", Inert(&point.name))?;
    let place = point.position.iter().map(|at| format!("{}:{}", Inert(&at.file), at.line));
    let samples = is_observed(point).then(|| counted(point.samples, "sample"));
    write!(out, "{}", place.chain(samples).format("  "))?;
    if let Some(source) = &point.source {
        write!(out, "  {}", Inert(shortened(&source.split_whitespace().join(" "))))?;
    }
    write!(out, "{ASIDE:#}")
}

/// How far the evidence for `fact` reaches, where that is short of everything.
fn reach(fact: &Invariant, point: &Point) -> Option<String> {
    match (fact.status, fact.depth, fact.support) {
        (Status::Bounded, Some(depth), _) => Some(format!("to depth {depth}")),
        (Status::Likely, _, Some(rows)) if rows < point.samples => {
            let verb = if fact.text.contains(" ==> ") { "applies to" } else { "holds on" };
            Some(format!("{verb} {rows} of {} rows", point.samples))
        }
        _ => None,
    }
}

/// Writes what concerns the whole of `report`.
pub(crate) fn footer(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for note in &report.notes {
        writeln!(out, "note: {}", Inert(note))?;
    }
    if !report.assumptions.is_empty() {
        writeln!(out, "{ASIDE}Proofs assume: {}.{ASIDE:#}", Inert(report.assumptions.join("; ")))?;
    }
    report.reason.iter().try_for_each(|reason| writeln!(out, "Incomplete: {}.", Inert(reason)))
}
