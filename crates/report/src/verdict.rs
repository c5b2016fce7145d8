//! What `verify` adds to a report, and its text.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use invaria_base::Position;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Report;
use crate::text::{ASIDE, HEADING, Inert, counted};

/// The most inputs and path lines that the text shows.
const MAX_SHOWN: usize = 12;

/// Whether any check can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every check is proved.
    Safe,
    /// Some check is broken.
    Unsafe,
    /// Neither.
    Unknown,
}

/// What became of one check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "lowercase")]
pub enum Outcome {
    /// It always passes.
    Proved {
        /// The invariants that it follows from.
        facts: Vec<String>,
    },
    /// It can fail.
    Broken {
        /// A run in which it does.
        counterexample: Counterexample,
    },
    /// Neither was shown.
    Unknown {
        /// Why not.
        reason: String,
    },
}

/// A place at which a run could fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// `assert`, `div`, `bounds` or `overflow`.
    pub kind: String,
    /// The source text that is checked.
    pub text: String,
    /// Where it stands.
    #[serde(flatten)]
    pub position: Position,
    /// What became of it.
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// A failing run, which the interpreter has replayed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counterexample {
    /// The inputs, in the order in which they are read.
    pub inputs: Vec<Input>,
    /// The line of the check that fails.
    pub line: u64,
    /// The last lines that the run passes.
    pub path: Vec<u32>,
}

/// A value that a run reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Input {
    /// The variable, or the call that returns the value.
    pub name: String,
    /// The value.
    pub value: String,
    /// The line that reads it.
    pub line: u32,
}

impl Counterexample {
    /// The inputs in a few words: `n = 41, unknown() = 1 (30 times)`.
    pub fn describe(&self) -> String {
        let runs = self
            .inputs
            .iter()
            .dedup_by_with_count(|a, b| (&a.name, &a.value) == (&b.name, &b.value));
        let runs = runs.map(|(count, Input { name, value, .. })| match count {
            1 => format!("{name} = {value}"),
            _ => format!("{name} = {value} ({count} times)"),
        });
        let shown = runs
            .take(MAX_SHOWN + 1)
            .enumerate()
            .map(|(at, run)| if at < MAX_SHOWN { run } else { "...".into() });
        if self.inputs.is_empty() { "any input".into() } else { shown.format(", ").to_string() }
    }
}

impl Outcome {
    fn label(&self) -> (&'static str, Style) {
        match self {
            Outcome::Broken { .. } => ("broken", AnsiColor::Red.on_default()),
            Outcome::Unknown { .. } => ("unknown", AnsiColor::Yellow.on_default()),
            Outcome::Proved { .. } => ("proved", AnsiColor::Green.on_default()),
        }
    }
}

/// Writes the checks and the verdict. Of the proved checks, only assertions are listed.
pub(crate) fn write(report: &Report, verdict: Verdict, out: &mut dyn Write) -> io::Result<()> {
    let is_listed =
        |check: &&Check| check.kind == "assert" || !matches!(check.outcome, Outcome::Proved { .. });
    for Check { kind, text, position, outcome } in report.checks.iter().filter(is_listed) {
        let (label, style) = outcome.label();
        let place = format!("{}:{}", Inert(&position.file), position.line);
        writeln!(
            out,
            "{style}{label:7}{style:#}  {ASIDE}{place}{ASIDE:#}  {kind}: {}",
            Inert(text)
        )?;
        let details = match outcome {
            Outcome::Proved { facts } => {
                Vec::from_iter((!facts.is_empty()).then(|| format!("from {}", facts.join(", "))))
            }
            Outcome::Unknown { reason } => vec![reason.clone()],
            Outcome::Broken { counterexample: run } => {
                let skipped = run.path.len().saturating_sub(MAX_SHOWN);
                let path = format!(
                    "through lines {}{}",
                    if skipped > 0 { "..., " } else { "" },
                    run.path[skipped..].iter().format(", ")
                );
                vec![format!("with {}", run.describe()), path]
            }
        };
        details.iter().try_for_each(|detail| writeln!(out, "{:9}{}", "", Inert(detail)))?;
    }
    if report.checks.iter().any(|check| is_listed(&check)) {
        writeln!(out)?;
    }
    let kinds = [
        ("assert", "assertion"),
        ("div", "division"),
        ("bounds", "access"),
        ("overflow", "signed operation"),
    ];
    for (kind, noun) in kinds {
        let labels = report
            .checks
            .iter()
            .filter(|check| check.kind == kind)
            .map(|check| check.outcome.label().0)
            .counts();
        let parts = ["proved", "broken", "unknown"]
            .into_iter()
            .filter_map(|label| Some(format!("{} {label}", labels.get(label)?)));
        if !labels.is_empty() {
            let all = counted(labels.values().sum::<usize>(), noun).replace("accesss", "accesses");
            writeln!(out, "{all}: {}", parts.format(", "))?;
        }
    }
    let word = match verdict {
        Verdict::Safe => "safe",
        Verdict::Unsafe => "unsafe",
        Verdict::Unknown => "unknown",
    };
    writeln!(out, "{HEADING}{word}{HEADING:#}")
}
