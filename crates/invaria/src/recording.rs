//! From a running program to a report.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use flate2::write::GzEncoder;
use invaria_base::{Deadline, Diagnostic, Position, Stop, Sweeper};
pub use invaria_record::Language;
use invaria_record::{Expected, Recording, Settings};
use invaria_report::Point;
use invaria_trace::daikon::Writer;
use invaria_trace::{Calls, Observer, Patterns, Reading, Sample, Sink, Site, SiteId};

use crate::guard::{Baseline, check_samples};
use crate::samples::Digest;
use crate::{Options, Progress, Report, Selection};

const SELECT: &str =
    "Take only the points whose names match, also in libraries [default: your own code]";
const LANGUAGES: [(&str, Language); 5] = [
    ("c", Language::Native),
    ("c++", Language::Native),
    ("java", Language::Java),
    ("perl", Language::Perl),
    ("python", Language::Python),
];

/// What to watch in a running program.
#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "What to watch", mut_arg("select", |select| select.help(SELECT)))]
pub struct RecordOptions {
    /// Which points and variables. Unless some points are selected, those of the user's own code.
    #[command(flatten)]
    pub selection: Selection,

    /// How many references to follow from a variable [default: 2]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(0..=8))]
    pub depth: Option<usize>,

    /// The longest collection whose elements are watched [default: 256]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::from(0..=1 << 20))]
    pub max_elements: Option<usize>,

    /// Watch the first N calls of each function, and ever fewer of the rest [default: up to a
    /// million, as their size allows]
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<NonZeroU64>::from(1..=1 << 40))]
    pub sample: Option<NonZeroU64>,

    /// Never sample, however hot a function is
    #[arg(long, conflicts_with = "sample")]
    pub every_call: bool,

    /// Let the contents of strings into the report and the trace
    #[arg(long)]
    pub strings: bool,

    /// The languages to record [default: as the command suggests]
    #[arg(long, value_name = "LANGUAGE", value_delimiter = ',', value_parser = language())]
    pub language: Vec<Language>,

    /// Also write the samples to FILE (.dtrace or .dtrace.gz), which only you can read
    #[arg(long, value_name = "FILE")]
    pub save_trace: Option<PathBuf>,

    /// Whether the program's standard output goes to standard error.
    #[arg(skip)]
    pub divert_output: bool,
}

fn language() -> impl TypedValueParser<Value = Language> {
    let find = |name: String| LANGUAGES.into_iter().find(|(own, _)| *own == name);
    let names = PossibleValuesParser::new(LANGUAGES.map(|(name, _)| name));
    names.try_map(move |name| find(name).map(|(_, language)| language).ok_or("no such language"))
}

impl RecordOptions {
    fn settings(&self) -> Settings {
        let default = Settings::default();
        Settings {
            languages: self.language.clone(),
            points: self.selection.points(),
            variables: self.selection.variables(),
            depth: self.depth.unwrap_or(default.depth),
            max_elements: self.max_elements.unwrap_or(default.max_elements),
            sample: self.sample,
            every_call: self.every_call,
            strings: self.strings,
            divert_output: self.divert_output,
            ..default
        }
    }
}

/// What came of a recorded run.
#[derive(Debug)]
pub struct Recorded {
    /// How the command ended.
    pub status: ExitStatus,
    /// Whether that was a failure of its own, and not the work of the deadline or an interrupt.
    pub has_failed: bool,
    /// What was found, or why nothing was recorded.
    pub report: Result<Report, Diagnostic>,
    /// Why the trace could not be saved, if it was to be. The report does not suffer from that.
    pub unsaved: Option<Diagnostic>,
}

/// Runs `command`, and finds the likely invariants of the user's functions and classes in it.
pub fn record(
    command: Command,
    what: &RecordOptions,
    options: &Options,
) -> Result<Recorded, Diagnostic> {
    let analyse =
        |options: &Options, source: Source<'_>| Ok(Digest::of(options, source)?.report(options));
    run(command, what, what.settings(), options, analyse)
}

/// Runs `command`, and finds the calls that break the facts of `baseline`.
pub fn check(
    command: Command,
    baseline: &Baseline,
    what: &RecordOptions,
    options: &Options,
) -> Result<Recorded, Diagnostic> {
    let points = baseline.report.points.iter().map(|point| {
        let scope = point.scope();
        let whole = point
            .invariants
            .iter()
            .filter(|fact| fact.support.is_none_or(|rows| rows >= point.samples));
        let formulas: Vec<_> = whole.filter_map(|fact| scope.parse(&fact.text).ok()).collect();
        let complete = formulas.iter().flat_map(|formula| formula.occurrences()).collect();
        Expected { name: point.name.clone(), scope, complete }
    });
    let settings = Settings { expected: points.collect(), ..what.settings() };
    run(command, what, settings, options, |options, source| {
        check_samples(baseline, options, source)
    })
}

type Source<'a> = Box<dyn FnOnce(&mut dyn Sink) -> Result<Reading, Diagnostic> + 'a>;

fn run(
    command: Command,
    what: &RecordOptions,
    settings: Settings,
    options: &Options,
    analyse: impl FnOnce(&Options, Source<'_>) -> Result<Report, Diagnostic>,
) -> Result<Recorded, Diagnostic> {
    let (mut recording, mut unsaved) = (Recording::default(), None);
    let source = |sink: &mut dyn Sink| {
        let mut calls = Calls::new(sink);
        let record = |observer: &mut dyn Observer| {
            invaria_record::record(command, &settings, &options.deadline, observer)
        };
        (recording, unsaved) = match &what.save_trace {
            Some(path) => save(path, &mut calls, record)?,
            None => (record(&mut calls)?, None),
        };
        let stop = recording.stop.or(calls.finish().err()).map(|stop| stop.to_string());
        let crash = || {
            recording
                .status
                .code()
                .is_none()
                .then(|| format!("the command was killed by {}", recording.status))
        };
        let incomplete = stop.or_else(crash).or(recording.missed.clone());
        Ok(Reading { warnings: Vec::new(), incomplete })
    };
    let mut report = with_time_to_wind_up(&options.deadline, |deadline| {
        // A line of progress would get in the way of the program's own output.
        let options = Options { deadline, progress: Progress::default(), ..options.clone() };
        analyse(&options, Box::new(source))
    })?;

    let Recording { status, stop, samples, notes, sampled, positions, focuses, .. } = recording;
    let has_failed = !status.success() && stop.is_none();
    if samples == 0 {
        let reasons: Vec<_> = report.reason.into_iter().chain(notes).collect();
        let message = format!("nothing was recorded: {}", reasons.join("\n"));
        return Ok(Recorded { status, has_failed, report: Err(Diagnostic::new(message)), unsaved });
    }
    // An entry is recorded for the sake of its exits, even if it is not wanted itself.
    let omitted = Patterns { select: Vec::new(), omit: settings.points.omit };
    report.points.retain(|point| omitted.admit(&point.name, true));
    arrange(&mut report.points, &positions);
    for point in &mut report.points {
        if point.function.as_ref().is_some_and(|function| sampled.contains(function)) {
            point.notes.push(crate::guard::SAMPLED.into());
        }
        // All the fields of a receiver are recorded for the sake of its class. Of those that do not
        // bear on a method, it is only worth saying that they stay as they are.
        if let Some(focus) = point.function.as_ref().and_then(|name| focuses.get(name))
            && settings.expected.is_empty()
        {
            let is_kept = |text: &str| {
                text.split_once(" == ").is_some_and(|(now, then)| then == format!("orig({now})"))
            };
            point.invariants.retain(|fact| focus.covers(&fact.text) || is_kept(&fact.text));
        }
    }
    report.notes.extend(notes.into_iter().map(Diagnostic::new));
    Ok(Recorded { status, has_failed, report: Ok(report), unsaved })
}

/// Gives each point its place in the source.
fn arrange(points: &mut [Point], starts: &BTreeMap<String, Position>) {
    let here = std::env::current_dir().unwrap_or_default();
    for point in &mut *points {
        let Some((function, label)) = point.name.rsplit_once(":::") else { continue };
        let Some(start) = starts.get(function) else { continue };
        let line = label.trim_start_matches(|c: char| !c.is_ascii_digit()).parse();
        let file = Path::new(&*start.file);
        let file = file.strip_prefix(&here).unwrap_or(file).to_string_lossy();
        point.position = Some(Position::line(file, line.unwrap_or(start.line)));
        point.function = Some(function.into());
    }
}

/// Runs `work` under a deadline that passes a little after `deadline`, so that the samples of a
/// program that was stopped still count.
fn with_time_to_wind_up<T>(deadline: &Deadline, work: impl FnOnce(Deadline) -> T) -> T {
    let later = Deadline::default();
    let (is_working, done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let switch = later.clone();
        scope.spawn(move || {
            let goes_on = |time| done.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            while deadline.check().is_ok() && goes_on(Duration::from_millis(50)) {}
            let seconds = if deadline.check() == Err(Stop::Interrupt) { 15 } else { 3 };
            if goes_on(Duration::from_secs(seconds)) {
                switch.interrupt();
            }
        });
        let _is_working = is_working;
        work(later)
    })
}

/// Runs `record` with an observer that writes a trace too, and tells why that failed if it did.
/// Such a run, and an empty one, leave `path` as it was.
fn save(
    path: &Path,
    observer: &mut dyn Observer,
    record: impl FnOnce(&mut dyn Observer) -> Result<Recording, Diagnostic>,
) -> Result<(Recording, Option<Diagnostic>), Diagnostic> {
    let failed = |error: io::Error| Diagnostic::file(path, error);
    let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(failed)?;
    if target.exists() && !target.is_file() || path.extension().is_some_and(|end| end == "zst") {
        return Err(Diagnostic::file(path, "a trace is saved as a .dtrace or a .dtrace.gz file"));
    }
    // A temporary file is made readable by its owner only.
    let mut draft =
        tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target)).map_err(failed)?;
    let _sweeper = Sweeper::of(draft.path());
    let write = |out: &mut dyn Write| {
        let mut both = Both(observer, Writer::new(BufWriter::with_capacity(1 << 16, out)));
        record(&mut both).map(|recording| (recording, both.1.finish().map(drop)))
    };
    let (recording, mut written) = if path.extension().is_some_and(|end| end == "gz") {
        let mut packed = GzEncoder::new(draft.as_file_mut(), flate2::Compression::fast());
        let (recording, written) = write(&mut packed)?;
        (recording, written.and_then(|()| packed.try_finish()))
    } else {
        write(draft.as_file_mut())?
    };
    if written.is_ok() && recording.samples > 0 {
        let synced = draft.as_file().sync_all();
        written = synced.and_then(|()| draft.persist(&target).map(drop).map_err(Into::into));
    }
    Ok((recording, written.err().map(failed)))
}

struct Both<'a, W: Write>(&'a mut dyn Observer, Writer<W>);

impl<W: Write> Observer for Both<'_, W> {
    fn declare(&mut self, site: Site) -> SiteId {
        self.1.declare(site.clone());
        self.0.declare(site)
    }

    fn observe(&mut self, sample: Sample<'_>) -> Result<(), Stop> {
        self.1.observe(sample).and(self.0.observe(sample))
    }
}
