//! What `pre` adds to a report, and its text.

use std::io::{self, Write};

use anstyle::AnsiColor;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::lines::lines;
use crate::text::{ASIDE, HEADING, Inert};
use crate::{Counterexample, Invariant, Kind, Report, Variable};

/// A formula.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    /// As C-like text.
    pub text: String,
    /// As an SMT-LIB term, if it has such a form.
    pub smt: Option<String>,
}

/// The inputs on which a function cannot fail.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Precondition {
    /// The function.
    pub function: String,
    /// No run from these inputs fails. That is proved.
    #[serde(flatten)]
    pub condition: Condition,
    /// Whether it is proved that every other input can fail.
    pub weakest: bool,
    /// If not, the other inputs of which that is not proved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecided: Option<Condition>,
    /// The symbols that these formulas use.
    pub variables: Vec<Variable>,
    /// The condition as an ACSL contract, if it has such a form.
    pub acsl: Option<String>,
    /// The condition as C statements, if it has such a form.
    pub c: Option<String>,
    /// An input that can fail. Its line is 0 if no short run was found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Counterexample>,
    /// Whether it is proved that every run within the condition ends.
    pub terminates: bool,
    /// The loops and recursions.
    pub loops: Vec<Loop>,
}

/// A loop, or a recursive function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Loop {
    /// The name of its point, or of the function.
    pub name: String,
    /// Whether it is proved to end, within the precondition.
    pub terminates: bool,
    /// Terms that fall lexicographically on each turn, and are bounded below.
    pub ranking: Vec<String>,
}

impl Condition {
    /// The text, with the two bounds of a term joined if it is a plain conjunction.
    pub(crate) fn chained(&self) -> String {
        if self.text.contains(['|', '(', '?']) {
            return self.text.clone();
        }
        let part = |text: &str| Invariant {
            text: text.into(),
            kind: Kind::Inequality,
            ..Invariant::default()
        };
        let parts = self.text.split(" && ").map(part).collect_vec();
        lines(&parts, false).into_iter().map(|(text, _)| text).join(" && ")
    }
}

impl Report {
    /// The precondition of each entry.
    pub fn all_preconditions(&self) -> impl Iterator<Item = &Precondition> {
        self.precondition.iter().chain(&self.preconditions)
    }
}

/// Writes the preconditions of `report`.
pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let [green, yellow, red] =
        [AnsiColor::Green, AnsiColor::Yellow, AnsiColor::Red].map(|own| own.on_default());
    for (nth, own) in report.all_preconditions().enumerate() {
        let gap = if nth > 0 { "\n" } else { "" };
        writeln!(out, "{gap}{HEADING}{}{HEADING:#} cannot fail if", Inert(&own.function))?;
        let mut rows = vec![(
            green,
            if own.weakest { "weakest" } else { "sufficient" },
            own.condition.chained(),
        )];
        rows.extend(own.undecided.iter().map(|open| (yellow, "undecided", open.chained())));
        rows.extend(own.counterexample.iter().map(|run| {
            let place = if run.line > 0 { format!("at line {} ", run.line) } else { String::new() };
            (red, "fails", format!("{place}with {}", run.describe()))
        }));
        rows.extend(own.loops.iter().map(
            |Loop { name, terminates, ranking }| match &ranking[..] {
                _ if !terminates => (ASIDE, "may loop", name.clone()),
                [] => (green, "terminates", name.clone()),
                [only] => (green, "terminates", format!("{name}, ranked by {only}")),
                _ => (green, "terminates", format!("{name}, ranked by ({})", ranking.join(", "))),
            },
        ));
        for (style, label, text) in rows {
            writeln!(out, "  {style}{label:10}{style:#}  {}", Inert(text))?;
        }
    }
    Ok(())
}
