//! What surrounds every command: the deadline, interrupts, threads and the progress line.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use indicatif::{ProgressBar, ProgressStyle};
use invaria::{Deadline, Diagnostic, Options, Progress};

use super::output::Format;
use super::signals;

/// Work shorter than this shows no progress.
const QUIET_TIME: Duration = Duration::from_millis(500);
/// The arguments that a report does not list as options, because they do not change the result.
const INCIDENTAL: &[&str] = &[
    "inputs",
    "command",
    "save_trace",
    "harness",
    "certificate",
    "format",
    "output",
    "jobs",
    "timeout",
    "seed",
    "summary",
];

#[derive(Args)]
#[command(next_help_heading = "Effort")]
pub struct Limits {
    /// Stop after this long, and print what is established so far
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// The number of threads [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn seconds(text: &str) -> Result<Duration, Box<dyn std::error::Error + Send + Sync>> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

pub struct Session {
    pub deadline: Deadline,
    /// The options that were given and can change the result.
    pub given: BTreeMap<String, String>,
    /// The files that the command reads.
    pub inputs: Vec<PathBuf>,
    /// Whether the result has plots in it.
    plots: bool,
    spinner: ProgressBar,
    may_wait: AtomicBool,
}

impl Session {
    /// Runs `command` on the pool of threads.
    pub fn run<T: Send>(
        limits: &Limits,
        matches: &ArgMatches,
        command: impl FnOnce(&Session) -> Result<T, Diagnostic> + Send,
    ) -> Result<T, Diagnostic> {
        let deadline = limits.timeout.map(Deadline::after).unwrap_or_default();
        signals::install(&deadline)?;
        let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
        let spinner = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
        let (name, matches) = matches.subcommand().expect("the parser asks for a command");
        let format: Format =
            matches.try_get_one("format").ok().flatten().copied().unwrap_or_default();
        format.suit(name)?;
        let inputs = matches.try_get_many("inputs").ok().flatten().into_iter().flatten();
        let (given, inputs) = (given(matches), inputs.cloned().collect());
        let plots = matches.try_contains_id("plot").unwrap_or(false) || format == Format::Html;
        let session = &Session { deadline, given, inputs, plots, spinner, may_wait: false.into() };
        let outcome = thread::scope(|scope| {
            let (_is_running, running) = mpsc::channel();
            scope.spawn(move || signals::watch(&running, &session.deadline, &session.may_wait));
            invaria::with_threads(limits.jobs, || command(session))
        });
        session.end_progress();
        outcome
    }

    /// `options`, under this session's deadline and with its progress line.
    pub fn attach(&self, options: Options) -> Options {
        let spinner = self.spinner.clone();
        let progress = Progress::new(move |work| {
            if spinner.elapsed() > QUIET_TIME {
                spinner.set_message(work.to_owned());
            }
        });
        Options { deadline: self.deadline.clone(), progress, plots: self.plots, ..options }
    }

    /// From now on the command may wait for others, even past the deadline.
    pub fn allow_waiting(&self) {
        self.may_wait.store(true, Ordering::Relaxed);
    }

    pub fn end_progress(&self) {
        if !self.spinner.message().is_empty() {
            self.spinner.finish_and_clear();
        }
    }
}

fn given(matches: &ArgMatches) -> BTreeMap<String, String> {
    let typed = matches.ids().map(|id| id.as_str()).filter(|id| {
        // Clap also lists each group of options, under the name of its struct.
        matches.value_source(id) == Some(ValueSource::CommandLine)
            && !id.starts_with(char::is_uppercase)
            && !INCIDENTAL.contains(id)
    });
    let values =
        |id| matches.get_raw(id).into_iter().flatten().map(|value| value.to_string_lossy());
    typed.map(|id| (id.replace('_', "-"), values(id).collect::<Vec<_>>().join(", "))).collect()
}
