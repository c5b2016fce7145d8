//! The files of a run that was traced for Daikon.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use invaria_base::{Deadline, Diagnostic, Stop};
use invaria_trace::daikon::{Conditions, Halt, Reader};
use invaria_trace::{Batch, Calls, Point, PointId, Reading, Sink, Source};

use crate::Selection;
use crate::input::extension;

/// What to take from Daikon's traces.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Daikon's traces")]
pub struct CallOptions {
    /// The points and variables to read.
    #[command(flatten)]
    pub selection: Selection,

    /// Take each point by itself: no object invariants, and entries count even without an exit
    #[arg(long)]
    pub no_hierarchy: bool,

    /// Try each condition of a .spinfo file at every point, not only at those that it names
    #[arg(long)]
    pub split_everywhere: bool,
}

/// Reads conditions, then declarations, then samples. A damaged file counts up to the damage.
pub(super) fn read(
    inputs: &[PathBuf],
    options: &CallOptions,
    deadline: &Deadline,
    sink: &mut dyn Sink,
) -> Result<Reading, Diagnostic> {
    let is = |path: &Path, kind: &str| extension(path).is_some_and(|own| own == kind);
    let mut conditions = Conditions::new(options.split_everywhere);
    for path in inputs.iter().filter(|path| is(path, "spinfo")) {
        conditions.read(&mut Source::open(path)?)?;
    }
    let mut traces: Vec<_> = inputs.iter().filter(|path| !is(path, "spinfo")).collect();
    traces.sort_by_key(|path| !is(path, "decls"));

    let mut reader = Reader::choosing(options.selection.points(), options.selection.variables());
    let mut split = Split { sink, conditions, has_points: false };
    let mut calls =
        if options.no_hierarchy { Calls::flat(&mut split) } else { Calls::new(&mut split) };
    let (mut damage, mut stop) = (Vec::new(), None);
    for path in traces {
        match reader.read(&mut Source::open_as(path, None, deadline)?, &mut calls) {
            Ok(()) => {}
            Err(Halt::Damaged(_)) if let Err(reason) = deadline.check() => {
                stop = Some(reason);
                break;
            }
            Err(Halt::Damaged(fault)) => damage.push(fault),
            Err(Halt::Stopped(reason)) => {
                stop = Some(reason);
                break;
            }
        }
    }
    if reader.samples() == 0 && !damage.is_empty() {
        return Err(damage.remove(0));
    }
    let unentered = calls.unentered();
    let stop = stop.or(calls.finish().err());
    if !split.has_points && stop.is_none() {
        return Err(Diagnostic::file(&inputs[0], "no point is declared, or none was selected"));
    }

    let is_empty = reader.samples() == 0 && stop.is_none();
    let gap = reader.gap().cloned();
    let mut reading = Reading { warnings: reader.into_warnings(), ..Reading::default() };
    let place = |fault: Option<&Diagnostic>| fault?.position.clone();
    reading.incomplete = (stop.map(|stop| stop.to_string()))
        .or(place(damage.first())
            .map(|at| format!("a trace is damaged, and counts only up to {at}")))
        .or(place(gap.as_ref()).map(|at| format!("a trace is damaged at {at}")));
    reading.warnings.extend(gap.into_iter().chain(damage));
    reading
        .warnings
        .extend(is_empty.then(|| Diagnostic::new("there are declarations, but no samples")));
    if unentered > 0 {
        let message =
            format!("exits without an entry: {unentered}; their `orig` values are missing");
        reading.warnings.push(Diagnostic::new(message));
    }
    reading.warnings.extend(split.conditions.unused());
    Ok(reading)
}

/// Gives each point its conditions.
struct Split<'a> {
    sink: &'a mut dyn Sink,
    conditions: Conditions,
    has_points: bool,
}

impl Sink for Split<'_> {
    fn declare(&mut self, mut point: Point) -> PointId {
        self.has_points = true;
        point.conditions = self.conditions.at(&point);
        self.sink.declare(point)
    }

    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop> {
        self.sink.samples(point, batch)
    }

    fn locate(&mut self, file: &Arc<str>, lines: &[u64]) {
        self.sink.locate(file, lines);
    }

    fn unreturned(&mut self, entry: PointId, batch: Batch) {
        self.sink.unreturned(entry, batch);
    }
}

/// Sorts a class before its methods, and a function's entry before its loops and its exits.
/// The names of tables keep their order.
pub(super) fn rank(name: &str) -> Option<(String, Option<usize>, Option<u64>)> {
    let (owner, label) = name.rsplit_once(":::")?;
    let labels = ["CLASS", "OBJECT", "ENTER", "LOOP", "YIELD", "EXIT", "THROW"];
    let line = label.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().ok();
    Some((owner.into(), labels.iter().position(|own| label.starts_with(own)), line))
}
