//! Runs the command with the recorders that suit it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use invaria_base::{Deadline, Diagnostic, Position, Stop};
use invaria_trace::Observer;

use crate::collect::Collector;
use crate::process::Stopper;
use crate::wire::Server;
use crate::{Event, Log, Settings, java, native, perl, python};

/// The batches of events that may wait for the miner, before the program has to.
const BACKLOG: usize = 16;
/// How often the deadline is looked at while the program is silent.
const TICK: Duration = Duration::from_millis(20);

/// A language that can be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Language {
    Java,
    /// C and C++.
    Native,
    Perl,
    Python,
}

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
}

impl Language {
    /// The language that the name or the first line of `program` gives away.
    fn of(program: &Path) -> Option<Language> {
        let named = |name: &str| {
            let name =
                name.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            match name {
                "python" | "pytest" | "py.test" | "coverage" | "tox" => Some(Language::Python),
                "java" | "mvn" | "mvnw" | "gradle" | "gradlew" | "ant" => Some(Language::Java),
                "perl" | "prove" => Some(Language::Perl),
                _ => None,
            }
        };
        named(&program.to_string_lossy()).or_else(|| {
            let mut start = Vec::new();
            File::open(locate(program)?).ok()?.take(256).read_to_end(&mut start).ok()?;
            // A program of the system, such as `make` or `sh`, may run anything.
            if start.starts_with(b"\x7fELF")
                && program.is_relative()
                && program.components().count() > 1
            {
                return Some(Language::Native);
            }
            let text = String::from_utf8_lossy(start.strip_prefix(b"#!")?).into_owned();
            text.lines().next()?.split_whitespace().find_map(named)
        })
    }

    /// What to look at when nothing was recorded.
    fn advice(self) -> &'static str {
        match self {
            Language::Java => {
                "Java must be 17 or later; of the jars, only that of the main class is watched"
            }
            Language::Native => "C and C++ must be built with -g",
            Language::Perl => {
                "Perl must be 5.36 or later, without -T, and only named subs are watched"
            }
            Language::Python => {
                "Python must be 3.11 or later, without -E, -I or -S, and only functions in files are watched"
            }
        }
    }
}

/// The file that the command `program` stands for.
pub fn locate(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return Some(program.into());
    }
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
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
    let program = PathBuf::from(command.get_program());
    let languages = &settings.languages[..];
    let main = languages.first().copied().or_else(|| Language::of(&program));
    // The recorders for scripts cost nothing until a script runs, so they always go along.
    let wants = |language| match (languages, language) {
        ([], Language::Python | Language::Perl) => true,
        ([], _) => main.is_none_or(|main| main == language),
        _ => languages.contains(&language),
    };

    let unready =
        |error: io::Error| Diagnostic::new(format!("the recorder could not be set up: {error}"));
    let folder = private_folder().map_err(unready)?;
    let mut collector = Collector::new(settings, observer);
    if wants(Language::Java) {
        match java::attach(&mut command, folder.path()) {
            Err(error) if main == Some(Language::Java) => return Err(unready(error)),
            _ => {}
        }
    }
    if wants(Language::Python) {
        python::attach(&mut command, folder.path()).map_err(unready)?;
    }
    if wants(Language::Perl) {
        perl::attach(&mut command, folder.path()).map_err(unready)?;
    }
    if settings.divert_output {
        command.stdout(io::stderr());
    }
    let server = &Server::open(folder.path(), &mut command, settings).map_err(unready)?;

    let launch = if wants(Language::Native) { native::run } else { run };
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
            let advice = main.filter(|_| recording.notes.is_empty()).map(Language::advice);
            recording.notes.splice(..0, [cause].into_iter().chain(advice).map(String::from));
        }
    }
    Ok(recording)
}

/// Whoever could reach the socket could see what is being recorded, or add to it.
pub fn private_folder() -> io::Result<tempfile::TempDir> {
    use std::os::unix::fs::PermissionsExt;
    let owner_only = std::fs::Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("invaria").permissions(owner_only).tempdir()
}

/// Runs `command` to its end.
pub fn run(mut command: Command, log: &Log<'_>) -> Result<ExitStatus, Diagnostic> {
    let ended = command.spawn().and_then(|mut child| {
        log.send(vec![Event::Started(child.id())]);
        child.wait()
    });
    ended.map_err(|error| Diagnostic::file(command.get_program(), error))
}

/// The value that `command` has for the variable `name`.
pub fn variable(command: &Command, name: &str) -> std::ffi::OsString {
    let own = command.get_envs().find(|(own, _)| *own == name);
    own.map_or_else(|| env::var_os(name), |(_, value)| value.map(Into::into)).unwrap_or_default()
}
