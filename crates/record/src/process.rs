//! Prepares the command, runs it, and ends it when the deadline passes.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use invaria_base::{Diagnostic, Stop};

use crate::{Event, Log};

/// The time that the command has to end by itself, before each signal.
const GRACE: Duration = Duration::from_secs(1);

/// The file that the command `program` stands for.
pub fn locate(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return Some(program.into());
    }
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

/// The value that `command` has for the variable `name`.
pub fn variable(command: &Command, name: &str) -> OsString {
    let own = command.get_envs().find(|(own, _)| *own == name);
    own.map_or_else(|| env::var_os(name), |(_, value)| value.map(Into::into)).unwrap_or_default()
}

/// Puts `first` at the start of a variable that is a list with colons.
pub fn prepend(command: &mut Command, name: &str, first: impl AsRef<OsStr>) {
    let (mut value, theirs) = (first.as_ref().to_owned(), variable(command, name));
    if !theirs.is_empty() {
        value.extend([":".into(), theirs]);
    }
    command.env(name, value);
}

/// Runs `command` to its end.
pub fn run(command: Command, log: &Log<'_>) -> Result<ExitStatus, Diagnostic> {
    run_with(command, log, drop)
}

/// The same, and tells `started` the id of the process before it is waited for.
pub fn run_with(
    mut command: Command,
    log: &Log<'_>,
    started: impl FnOnce(u32),
) -> Result<ExitStatus, Diagnostic> {
    #[cfg(target_os = "linux")]
    // SAFETY: `prctl` may be called between `fork` and `exec`.
    unsafe {
        // If invaria is killed, the command does not run on.
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
            Ok(())
        });
    }
    let ended = command.spawn().and_then(|mut child| {
        log.send(vec![Event::Started(child.id())]);
        started(child.id());
        child.wait()
    });
    ended.map_err(|error| Diagnostic::file(command.get_program(), error))
}

/// Asks the command and the processes under it to end, and then makes them.
pub struct Stopper {
    signals: Vec<(Instant, i32)>,
    /// Those seen so far. One whose parent has ended can no longer be found from the command.
    processes: Vec<i32>,
}

impl Stopper {
    pub fn new(cause: Stop) -> Stopper {
        // An interrupt from a terminal has reached the command too, which may be tidying up.
        let first = Instant::now() + if cause == Stop::Interrupt { GRACE } else { Duration::ZERO };
        let signals = vec![(first + GRACE, libc::SIGKILL), (first, libc::SIGTERM)];
        Stopper { signals, processes: Vec::new() }
    }

    /// Sends the signal that is due, if any. The command must not yet have ended.
    pub fn press(&mut self, command: u32) {
        self.add(command as i32);
        self.step();
    }

    /// Goes on, once the command has ended, until what it left behind has too.
    pub fn finish(mut self) {
        while !self.signals.is_empty() && !self.processes.is_empty() {
            self.step();
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn step(&mut self) {
        let mut next = 0;
        while let Some(process) = self.processes.get(next) {
            let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten();
            for thread in threads.flatten() {
                let children = fs::read_to_string(thread.path().join("children"));
                let children = children.unwrap_or_default();
                children.split_whitespace().flat_map(str::parse).for_each(|child| self.add(child));
            }
            next += 1;
        }
        // Signal 0 only asks whether the process is there.
        let due = self.signals.pop_if(|(due, _)| *due <= Instant::now());
        let signal = due.map_or(0, |(_, signal)| signal);
        // SAFETY: `kill` takes no pointers.
        self.processes.retain(|&process| unsafe { libc::kill(process, signal) } == 0);
    }

    fn add(&mut self, process: i32) {
        if !self.processes.contains(&process) {
            self.processes.push(process);
        }
    }
}
