//! The report for people. It is written with ANSI styles, which the caller strips as needed.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

use crate::{Report, Status};

const HEADING: Style = Style::new().bold();
const ASIDE: Style = Style::new().dimmed();

fn colour(status: Status) -> Style {
    match status {
        Status::Proved => AnsiColor::Green.on_default(),
        Status::Bounded => AnsiColor::Cyan.on_default(),
        Status::Likely => AnsiColor::Yellow.on_default(),
    }
}

/// Writes `report`.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for point in &report.points {
        write!(out, "{HEADING}{}{HEADING:#}", point.name)?;
        match &point.position {
            Some(position) => {
                writeln!(out, "  {ASIDE}{}:{}{ASIDE:#}", position.file, position.line)?
            }
            None => writeln!(out, "  {ASIDE}{} samples{ASIDE:#}", point.samples)?,
        }
        for fact in &point.invariants {
            let style = colour(fact.status);
            writeln!(out, "  {style}{:7}{style:#}  {}", fact.status, fact.text)?;
        }
        for note in &point.notes {
            writeln!(out, "  {ASIDE}{note}{ASIDE:#}")?;
        }
        writeln!(out)?;
    }
    for note in &report.notes {
        writeln!(out, "note: {note}")?;
    }
    if !report.assumptions.is_empty() {
        writeln!(out, "{ASIDE}Proofs assume: {}.{ASIDE:#}", report.assumptions.join("; "))?;
    }
    report.reason.iter().try_for_each(|reason| writeln!(out, "Incomplete: {reason}."))
}
