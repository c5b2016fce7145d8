//! The difference between two reports, as text and as JSON.

use std::io::{self, Write};

use anstyle::AnsiColor;
use invaria_base::Stop;
use itertools::Itertools;
use serde::Serialize;

use crate::FORMAT;
use crate::text::{ASIDE, HEADING, Inert};

/// What has changed from one report to another.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diff {
    /// The version of the format.
    pub format: u32,
    /// Whether every comparison ran to its end. If not, a fact may be called lost that is not.
    pub complete: bool,
    /// Why not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The changes, point by point.
    pub changes: Vec<Change>,
}

/// What became of a fact.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// The name of its point; the newer one, if its line has moved.
    pub point: String,
    /// Whether more or less is known now.
    #[serde(rename = "change")]
    pub direction: Direction,
    /// What the old report said.
    pub old: Vec<String>,
    /// What the new one says.
    pub new: Vec<String>,
    /// Why a loss is no failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excuse: Option<String>,
}

/// The ways in which a fact can change, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// It no longer follows, and nothing is left of it.
    Lost,
    /// Only a part of it is left, or it has weaker evidence.
    Weakened,
    /// It says more than an old one did, or has stronger evidence.
    Strengthened,
    /// It is new.
    Gained,
}

const DIRECTIONS: [(&str, AnsiColor); 4] = [
    ("lost", AnsiColor::Red),
    ("weakened", AnsiColor::Red),
    ("strengthened", AnsiColor::Green),
    ("gained", AnsiColor::Green),
];

impl Diff {
    /// The difference that consists of `changes`, unless a `stop` cut the comparison short.
    pub fn new(changes: Vec<Change>, stop: Option<Stop>) -> Diff {
        let reason = stop.map(|stop| stop.to_string());
        Diff { format: FORMAT, complete: reason.is_none(), reason, changes }
    }

    /// The number of facts that were lost or weakened, with no excuse.
    pub fn failures(&self) -> usize {
        let fails = |own: &&Change| own.direction <= Direction::Weakened && own.excuse.is_none();
        self.changes.iter().filter(fails).count()
    }

    /// Writes this as JSON.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }

    /// Writes this for people, with ANSI styles.
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        for changes in self.changes.chunk_by(|a, b| a.point == b.point) {
            writeln!(out, "{HEADING}{}{HEADING:#}", Inert(&changes[0].point))?;
            for Change { direction, old, new, excuse, .. } in changes {
                let (word, colour) = DIRECTIONS[*direction as usize];
                let style = colour.on_default();
                let sides = [old, new].into_iter().filter(|side| !side.is_empty());
                let text = sides.map(|side| side.join(" and ")).join("  ->  ");
                write!(out, "  {style}{word:12}{style:#}  {}", Inert(text))?;
                match excuse {
                    Some(excuse) => {
                        writeln!(out, "  {ASIDE}(excused: {}){ASIDE:#}", Inert(excuse))?
                    }
                    None => writeln!(out)?,
                }
            }
            writeln!(out)?;
        }
        let counts = DIRECTIONS.iter().enumerate().map(|(at, (word, _))| {
            let count = self.changes.iter().filter(|own| own.direction as usize == at).count();
            format!("{count} {word}")
        });
        writeln!(out, "{}.", counts.format(", "))?;
        self.reason.iter().try_for_each(|reason| writeln!(out, "Incomplete: {reason}."))
    }
}
