//! From samples to a report. A source is any function that fills a [`Sink`]: the readers of traces
//! are one, and each recorder is another.

pub(crate) mod daikon;
mod profile;
mod shard;
mod why;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use invaria_base::{Deadline, Diagnostic, Stop};
use invaria_logic::Scope;
use invaria_mine::{Fact, Mined, Miner, Settings, Summary};
use invaria_report::{self as report, Invariant, Report, Status, Variable};
use invaria_trace::table::{self, Format};
use invaria_trace::{Batch, Column, Parent, Point, PointId, Reading, Sink, Source};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
pub use why::why;

use crate::page::plotted;
use crate::{InputKind, Options, Progress};

/// The time for searching the samples, when the deadline has ended their reading.
const GRACE: Duration = Duration::from_secs(2);

/// Sends the samples of the traces `inputs` to `sink`. The path `-` is standard input.
pub fn read(
    inputs: &[PathBuf],
    options: &Options,
    sink: &mut dyn Sink,
) -> Result<Reading, Diagnostic> {
    let sink = &mut Counted { sink, samples: 0, progress: &options.progress };
    match InputKind::of_all(inputs, options.input)? {
        InputKind::Csv => read_tables(inputs, Format::Delimited, options, sink),
        InputKind::Jsonl => read_tables(inputs, Format::JsonLines, options, sink),
        InputKind::Daikon => daikon::read(inputs, &options.calls, &options.deadline, sink),
        kind => Err(Diagnostic::file(&inputs[0], format!("expected a trace, not {kind} input"))),
    }
}

fn read_tables(
    inputs: &[PathBuf],
    format: Format,
    options: &Options,
    sink: &mut dyn Sink,
) -> Result<Reading, Diagnostic> {
    let dialect = options.tables.dialect();
    let mut reader = table::Reader::new(sink, &dialect, &options.deadline);
    for path in inputs {
        reader.read(Source::open_as(path, options.tables.encoding, &options.deadline)?, format)?;
    }
    reader.finish()
}

/// Passes everything on, and tells how many samples have passed.
struct Counted<'a> {
    sink: &'a mut dyn Sink,
    samples: usize,
    progress: &'a Progress,
}

impl Sink for Counted<'_> {
    fn declare(&mut self, point: Point) -> PointId {
        self.sink.declare(point)
    }

    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop> {
        self.samples += batch.rows;
        self.progress.tell(&format!("read {} samples", self.samples));
        self.sink.samples(point, batch)
    }

    fn locate(&mut self, file: &Arc<str>, lines: &[u64]) {
        self.sink.locate(file, lines);
    }

    fn unreturned(&mut self, entry: PointId, batch: Batch) {
        self.sink.unreturned(entry, batch);
    }
}

/// All that is needed of some samples, however many they are.
#[derive(Serialize, Deserialize)]
pub struct Digest {
    settings: Settings,
    points: Vec<Summary>,
    reading: Reading,
}

impl Digest {
    /// Digests the samples that `source` sends to the sink that it is given.
    pub fn of(
        options: &Options,
        source: impl FnOnce(&mut dyn Sink) -> Result<Reading, Diagnostic>,
    ) -> Result<Digest, Diagnostic> {
        let settings = options.mining.settings();
        let mut miner = Miner::new(settings.clone(), options.deadline.clone());
        let reading = source(&mut miner);
        let mut digest = Digest { settings, points: miner.into_summaries(), reading: reading? };
        digest.sort();
        Ok(digest)
    }

    fn sort(&mut self) {
        self.points.sort_by_cached_key(|summary| daikon::rank(&summary.point().name));
    }

    /// Digests the traces `inputs`.
    pub fn of_traces(inputs: &[PathBuf], options: &Options) -> Result<Digest, Diagnostic> {
        Digest::of(options, |sink| read(inputs, options, sink))
    }

    /// The likely invariants of every point.
    pub fn report(&self, options: &Options) -> Report {
        let mut report = blank_report(options, &self.reading);
        report
            .warnings
            .extend(options.mining.unused(self.points.iter().map(|own| &own.point().scope)));
        let mined = self.mine(options);
        mined.iter().filter_map(|own| own.stop).for_each(|stop| report.cut_short(stop));
        let scopes =
            self.points.iter().map(Summary::point).map(|own| (&own.name[..], &own.scope)).collect();
        let points = self.points.par_iter().zip(mined);
        report.points =
            points.map(|(own, mined)| report_point(own, mined, &scopes, options.plots)).collect();
        report
    }

    /// What holds at each point.
    fn mine(&self, options: &Options) -> Vec<Mined> {
        let tell = |point: &Point| options.progress.tell(&format!("searching at {}", point.name));
        let was_stopped = self.reading.incomplete.is_some() && options.deadline.check().is_err();
        let deadline = if was_stopped { &Deadline::after(GRACE) } else { &options.deadline };
        invaria_mine::finish_all(&self.points, &self.settings, deadline, tell)
    }
}

/// A report without points, on samples that were read as `reading` tells.
pub(crate) fn blank_report(options: &Options, reading: &Reading) -> Report {
    let mut report = Report { warnings: reading.warnings.clone(), ..Report::new() };
    report.provenance.version = env!("CARGO_PKG_VERSION").into();
    report.provenance.seed = options.seed;
    report.provenance.solver = "none".into();
    reading.incomplete.iter().for_each(|reason| report.cut_short(reason));
    report
}

/// The report's form of the link to `parent`, which has the variables `general`, from a point with
/// those of `scope`.
fn link(parent: &Parent, general: Option<&Scope>, scope: &Scope) -> report::Parent {
    let names = general.into_iter().flat_map(|own| own.vars().map(|var| own.name(var)));
    let pairs =
        names.zip(&parent.variables).filter_map(|(name, var)| Some((name, scope.name((*var)?))));
    let renamed = pairs.filter(|(there, here)| there != here).map(|(a, b)| (a.into(), b.into()));
    report::Parent { name: parent.name.clone(), renamed: renamed.collect() }
}

fn report_point(
    summary: &Summary,
    mined: Mined,
    scopes: &FxHashMap<&str, &Scope>,
    plots: bool,
) -> report::Point {
    let Point { name, scope, parents, .. } = summary.point();
    let invariant = |fact: &Fact| Invariant {
        support: Some(fact.support),
        // Rounded down, since no number of samples gives certainty.
        confidence: Some((fact.confidence * 1e6).floor().min(999_999.0) / 1e6),
        ..Invariant::new(&fact.formula, scope, Status::Likely)
    };
    let mut invariants: Vec<_> = mined.facts.iter().map(invariant).collect();
    invariants.sort_by_key(|fact| fact.kind);
    let own = scope.vars().map(|var| profile::variable(summary, var));
    let all = Variable::all(scope, mined.facts.iter().map(|fact| &fact.formula));
    let variables: Vec<_> =
        own.chain(all.into_iter().filter(|variable| variable.derived)).collect();
    let rows = || {
        let columns: Vec<_> = scope.vars().map(|var| summary.column(var)).collect();
        Batch { rows: columns.first().map_or(0, Column::len), columns }
    };
    let link = |parent: &Parent| link(parent, scopes.get(&parent.name[..]).copied(), scope);
    report::Point {
        name: name.clone(),
        samples: mined.samples,
        plotted: if plots { plotted(&variables, scope, &[&rows()]) } else { Vec::new() },
        variables,
        parents: parents.iter().map(link).collect(),
        invariants,
        notes: mined.notes,
        ..report::Point::default()
    }
}
