//! What new samples say of saved facts, and its text view.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anstyle::AnsiColor;
use invaria_base::Position;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::text::{ASIDE, Inert, counted, footer, heading, shortened};
use crate::{Invariant, Report};

/// The first sample that breaks a fact.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    /// Its number among the samples of its point, from 1.
    pub sample: u64,
    /// Where it stands in the trace, if that is known.
    #[serde(flatten)]
    pub position: Option<Position>,
    /// The values of the fact's variables.
    pub values: BTreeMap<String, String>,
}

/// The totals of a check.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    /// The facts that had a value in some sample.
    pub facts: usize,
    /// Those of them that have no excuse.
    pub guarding: usize,
    /// Those of these that a sample broke.
    pub failed: usize,
}

impl Checked {
    /// Counts the facts of `report`.
    pub fn of(report: &Report) -> Checked {
        let facts = || report.points.iter().flat_map(|point| &point.invariants);
        let checked = || facts().filter(|fact| fact.checked > Some(0));
        Checked {
            facts: checked().count(),
            guarding: checked().filter(|fact| fact.excuse.is_none()).count(),
            failed: facts().filter(|fact| fact.fails()).count(),
        }
    }
}

impl Invariant {
    /// Whether a sample broke this, and there is no excuse.
    pub fn fails(&self) -> bool {
        self.violations > Some(0) && self.excuse.is_none()
    }
}

/// Writes the facts of `report` that were broken or have a remark, and the points without samples.
pub(crate) fn write(report: &Report, totals: Checked, out: &mut dyn Write) -> io::Result<()> {
    let mut excused = 0;
    for point in &report.points {
        let is_news = |fact: &&Invariant| fact.violations > Some(0) || fact.remark.is_some();
        let facts = point.invariants.iter().filter(is_news).sorted_by_key(|fact| !fact.fails());
        if facts.len() == 0 {
            continue;
        }
        heading(point, out)?;
        writeln!(out)?;
        for fact in facts {
            excused += usize::from(fact.violations > Some(0) && !fact.fails());
            write_fact(fact, out)?;
        }
        writeln!(out)?;
    }
    let unreached: Vec<_> = report.points.iter().filter(|point| point.samples == 0).collect();
    let unreached =
        unreached.into_iter().filter(|point| !point.invariants.is_empty()).collect_vec();
    if !unreached.is_empty() {
        writeln!(out, "No samples at {}:", counted(unreached.len(), "point"))?;
        unreached.iter().try_for_each(|point| writeln!(out, "  {}", Inert(&point.name)))?;
        writeln!(out)?;
    }
    write!(out, "Checked {}: {} broken", counted(totals.facts, "fact"), totals.failed)?;
    if excused > 0 { writeln!(out, ", and {excused} more excused.") } else { writeln!(out, ".") }?;
    footer(report, out)
}

fn write_fact(fact: &Invariant, out: &mut dyn Write) -> io::Result<()> {
    let (checked, violations) = (fact.checked.unwrap_or(0), fact.violations.unwrap_or(0));
    let (word, colour) = match (violations, checked) {
        _ if fact.fails() => ("broken", AnsiColor::Red),
        (1.., _) => ("excused", AnsiColor::Yellow),
        (0, 0) => ("skipped", AnsiColor::Yellow),
        (0, _) => ("holds", AnsiColor::Green),
    };
    let style = colour.on_default();
    write!(out, "  {style}{word:7}{style:#}  {}", Inert(&fact.text))?;
    let samples = counted(checked, "sample");
    match (violations, checked, &fact.excuse) {
        (0, 0, _) => writeln!(out)?,
        (0, ..) => writeln!(out, "  {ASIDE}(on {samples}){ASIDE:#}")?,
        (.., None) => writeln!(out, "  {ASIDE}(by {violations} of {samples}){ASIDE:#}")?,
        (.., Some(excuse)) => {
            let excuse = Inert(excuse);
            writeln!(out, "  {ASIDE}({excuse}; broken by {violations} of {samples}){ASIDE:#}")?
        }
    }
    if let Some(Witness { sample, position, values }) = &fact.witness {
        let place = position.as_ref().map_or(format!("sample {sample}"), ToString::to_string);
        let values = values.iter().map(|(name, value)| format!("{name} = {}", shortened(value)));
        let parts = [format!("first at {place}"), values.format(", ").to_string()];
        writeln!(
            out,
            "{:11}{}",
            "",
            Inert(parts.iter().filter(|part| !part.is_empty()).join(": "))
        )?;
    }
    fact.remark.iter().try_for_each(|remark| writeln!(out, "{:11}{}", "", Inert(remark)))
}
