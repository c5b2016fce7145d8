//! One analysis for the playground: this same program, run in an empty folder and under limits.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use invaria::Deadline;
use invaria_base::{Scratch, Tethered};
use serde::Deserialize;
use serde_json::{Value, json};

/// The most analyses at once. One more ends the oldest, so that none ever has to wait.
const MAX_RUNNING: u64 = 3;
/// The time beyond the limit in which an analysis may still write what it has.
const GRACE_SECONDS: u64 = 3;

/// The command-line options that a page may set. None of them names a file or a program.
const OPTIONS: [&str; 8] = [
    "entry",
    "method",
    "unroll",
    "widening-delay",
    "decreasing",
    "backward-unroll",
    "lower-widening-delay",
    "increasing",
];

#[derive(Deserialize)]
pub struct Job {
    language: String,
    command: String,
    text: String,
    #[serde(default)]
    options: BTreeMap<String, String>,
}

pub struct Runner<'a> {
    seconds: u64,
    megabytes: u64,
    /// When the server ends.
    deadline: &'a Deadline,
    started: AtomicU64,
}

impl Runner<'_> {
    pub fn new(seconds: u64, megabytes: u64, deadline: &Deadline) -> Runner<'_> {
        Runner { seconds, megabytes, deadline, started: AtomicU64::new(0) }
    }

    /// The `page` of the report, or an `error` and perhaps its `line`.
    pub fn run(&self, job: &Job) -> Value {
        self.attempt(job).unwrap_or_else(|error| json!({ "error": error.to_string() }))
    }

    fn attempt(&self, job: &Job) -> io::Result<Value> {
        let unknown = |word: &str| io::Error::other(format!("the playground has no `{word}`"));
        let name = match &*job.language {
            "c" => "program.c",
            "banal" => "program.ban",
            "sting" => "model.in",
            "table" => "table.csv",
            other => return Err(unknown(other)),
        };
        if !["infer", "verify", "pre"].contains(&&*job.command) {
            return Err(unknown(&job.command));
        } else if let Some(option) = job.options.keys().find(|own| !OPTIONS.contains(&&***own)) {
            return Err(unknown(option));
        }
        let folder = Scratch::new()?;
        let path = |name| folder.path().join(name);
        fs::write(path(name), &job.text)?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args([&job.command, name, "--format=html", "--output=page.html"])
            .args(["--cc=builtin", "--solver=none", "--jobs=1"])
            .args((job.command == "pre").then_some("--listing"))
            .arg(format!("--timeout={}", self.seconds))
            .args(job.options.iter().map(|(option, value)| format!("--{option}={value}")))
            .current_dir(folder.path())
            .env("NO_COLOR", "1")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(path("errors"))?);
        confine(&mut command, self.seconds + GRACE_SECONDS, self.megabytes);
        let code = self.supervise(command)?;
        if let Ok(page) = fs::read_to_string(path("page.html")) {
            return Ok(json!({ "page": page }));
        }
        let errors = fs::read_to_string(path("errors"))?;
        if errors.contains("memory allocation of") {
            let limit = self.megabytes;
            return Err(io::Error::other(format!(
                "the analysis was ended at its limit of {limit} MB"
            )));
        } else if code != Some(super::Exit::BadInput as i32) {
            let message = format!("the analysis was ended at one of its limits\n{errors}");
            return Err(io::Error::other(message.trim()));
        }
        let line = errors
            .split(&format!("{name}:"))
            .skip(1)
            .find_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok());
        Ok(json!({ "error": errors.trim(), "line": line }))
    }

    /// Runs `command` until it ends or has to be ended, and gives its exit status.
    fn supervise(&self, mut command: Command) -> io::Result<Option<i32>> {
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        let end = Instant::now() + Duration::from_secs(self.seconds + GRACE_SECONDS);
        let mut child = Tethered::spawn(&mut command)?;
        let reason = loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status.code());
            } else if Instant::now() > end {
                break format!("the analysis was ended at its limit of {} s", self.seconds);
            } else if self.started.load(Ordering::Relaxed) > number + MAX_RUNNING {
                break "the analysis made way for newer ones".into();
            } else if self.deadline.check().is_err() {
                break "the playground has ended".into();
            }
            std::thread::sleep(super::POLL);
        };
        Err(io::Error::other(reason))
    }
}

/// Limits what `command` may use.
fn confine(command: &mut Command, seconds: u64, megabytes: u64) {
    let limits = [
        (libc::RLIMIT_DATA, (megabytes << 20) as libc::rlim_t),
        (libc::RLIMIT_CPU, seconds as libc::rlim_t),
        (libc::RLIMIT_FSIZE, 64 << 20),
        (libc::RLIMIT_CORE, 0),
    ];
    let apply = move || {
        limits.iter().try_for_each(|&(resource, most)| {
            let limit = libc::rlimit { rlim_cur: most, rlim_max: most };
            // SAFETY: `limit` outlives the call.
            let is_set = unsafe { libc::setrlimit(resource, &limit) } == 0;
            let error = io::Error::last_os_error();
            // Permission is refused only where a stricter limit is in force.
            if is_set || error.raw_os_error() == Some(libc::EPERM) { Ok(()) } else { Err(error) }
        })
    };
    // SAFETY: between fork and exec, `apply` makes only system calls and allocates nothing.
    unsafe { command.pre_exec(apply) };
}
