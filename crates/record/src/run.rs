//! Runs the command with the recorders that suit it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use invaria_base::{Deadline, Diagnostic, Position, Scratch, Stop};
use invaria_trace::Observer;

use crate::collect::Collector;
use crate::process::{self, Stopper};
use crate::wire::Server;
use crate::{Event, Focus, Language, Log, Settings, java, native, perl, python};

/// The batches of events that may wait for the miner, before the program has to.
const BACKLOG: usize = 16;
/// How often the deadline is looked at while the program is silent.
const TICK: Duration = Duration::from_millis(20);

/// How a recorded run went.
#[derive(Debug, Default)]
pub struct Recording {
    /// How the command ended.
    pub status: ExitStatus,
    /// Why the command was ended before its time, if it was.
    pub stop: Option<Stop>,
    /// The number of entries, exits and iterations that were seen.
    pub samples: u64,
    /// Why part of the run was missed, if it was.
    pub missed: Option<String>,
    /// What the reader of the results should know.
    pub notes: Vec<String>,
    /// The functions of which only some calls or iterations were seen.
    pub sampled: BTreeSet<String>,
    /// Where each function starts.
    pub positions: BTreeMap<String, Position>,
    /// The fields that bear on each function that can see many.
    pub focuses: BTreeMap<String, Focus>,
}

/// Runs `command`, and shows `observer` what it and its child processes do.
///
/// At the deadline the command is ended.
pub fn record(
    mut command: Command,
    settings: &Settings,
    deadline: &Deadline,
    observer: &mut dyn Observer,
) -> Result<Recording, Diagnostic> {
    let languages = &settings.languages[..];
    let main =
        languages.first().copied().or_else(|| Language::of(Path::new(command.get_program())));
    // The recorders for scripts cost nothing until a script runs, so they always go along.
    let wants = |language| match (languages, language) {
        ([], Language::Python | Language::Perl) => true,
        ([], _) => main.is_none_or(|main| main == language),
        _ => languages.contains(&language),
    };

    let unready =
        |error: io::Error| Diagnostic::new(format!("the recorder could not be set up: {error}"));
    // Whoever could reach the sockets could see what is being recorded, or add to it.
    let scratch = Scratch::new().map_err(unready)?;
    // The probe knows the folder by its real path.
    let folder = &scratch.path().canonicalize().map_err(unready)?;
    let mut collector = Collector::new(settings, observer);
    let probe = (wants(Language::Native) || wants(Language::Java))
        .then(|| native::preload(&mut command, folder));
    if wants(Language::Java) {
        java::attach(&mut command, folder, matches!(probe, Some(Ok(())))).map_err(unready)?;
    }
    if wants(Language::Python) {
        python::attach(&mut command, folder).map_err(unready)?;
    }
    if wants(Language::Perl) {
        perl::attach(&mut command, folder).map_err(unready)?;
    }
    if settings.divert_output {
        command.stdout(io::stderr());
    }
    let server = &Server::open(folder, &mut command, settings).map_err(unready)?;

    let probe = probe.filter(|_| wants(Language::Native));
    let launch = move |command, log: &Log<'_>| {
        match probe {
            Some(Ok(())) => return native::run(command, folder, log),
            Some(Err(error)) => log.note(format!("C and C++ cannot be recorded: {error}")),
            None => {}
        }
        process::run(command, log)
    };
    let (sender, events) = mpsc::sync_channel(BACKLOG);
    let log = Log::new(settings, sender);
    let mut stop = None;
    let status = thread::scope(|scope| {
        let runner = scope.spawn(move || {
            thread::scope(|scope| {
                scope.spawn(|| server.serve(&log));
                let status = launch(command, &log);
                log.send(vec![Event::Ended]);
                server.close();
                status
            })
        });
        let (mut process, mut stopper) = (None, None);
        loop {
            let batch = match events.recv_timeout(TICK) {
                Err(RecvTimeoutError::Disconnected) => break,
                received => received.unwrap_or_default(),
            };
            for event in batch {
                match event {
                    Event::Started(id) => process = Some(id),
                    Event::Ended => process = None,
                    event => stop = stop.or(collector.take(event).err()),
                }
            }
            stop = stop.or(deadline.check().err());
            if let (Some(cause), Some(process)) = (stop, process) {
                stopper.get_or_insert_with(|| Stopper::new(cause)).press(process);
            }
        }
        stopper.into_iter().for_each(Stopper::finish);
        runner.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;

    let mut recording = Recording { status, stop, ..collector.finish() };
    if recording.samples == 0 {
        let cause = if settings.points.select.is_empty() {
            "no function of your own code was seen to run"
        } else {
            "no function that the patterns select was seen to run"
        };
        if recording.missed.is_none() {
            let advice = recording.notes.is_empty().then(|| Language::advice(main));
            recording.notes.splice(..0, [cause].into_iter().chain(advice).map(String::from));
        }
    }
    Ok(recording)
}
