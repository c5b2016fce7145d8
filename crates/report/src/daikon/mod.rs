//! Daikon's listing: a section for each point, with facts in Daikon's words, in Java or in JML.

mod java;
mod words;

use std::io::{self, Write};

use itertools::Itertools;

use crate::text::{Inert, counted};
use crate::{Point, Report};

/// The language of the facts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// Daikon's own.
    #[default]
    Daikon,
    /// Java expressions, after the statements that save the values on entry.
    Java,
    /// The Java Modeling Language.
    Jml,
}

/// Writes the points of `report` that have samples, and on request how many.
pub fn write(
    report: &Report,
    language: Language,
    with_counts: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    for point in
        report.points.iter().filter(|point| point.samples > 0 || !point.invariants.is_empty())
    {
        writeln!(out, "{}", "=".repeat(75))?;
        write!(out, "{}", Inert(&point.name))?;
        if with_counts {
            write!(out, "  {}", counted(point.samples, "sample"))?;
        }
        writeln!(out)?;
        lines(point, language).into_iter().try_for_each(|line| writeln!(out, "{}", Inert(line)))?;
    }
    Ok(())
}

fn lines(point: &Point, language: Language) -> Vec<String> {
    let scope = point.scope();
    let mut java = java::Writer::new(point, &scope, language == Language::Jml);
    let facts = point.invariants.iter().map(|fact| {
        let formula = scope.parse(&fact.text).ok();
        if language == Language::Daikon {
            return formula.map_or_else(|| fact.text.clone(), |own| words::fact(&scope, &own));
        }
        let is_total = fact.support.is_none_or(|support| support == point.samples);
        let written = formula.and_then(|formula| java.fact(&formula, is_total));
        // Java reads `\u000a` as the end of a line, even in a comment.
        written
            .unwrap_or_else(|| format!("// not expressible: {}", fact.text.replace("\\u", "\\ u")))
    });
    let facts = facts.collect_vec();
    java.saved().chain(facts).collect()
}
