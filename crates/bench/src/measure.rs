//! What one run of a command, or one call, costs, its children included.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

pub struct Cost {
    pub cpu: f64,
    pub megabytes: f64,
    /// The exit status, or 128 plus the signal that ended it; none if the limit did.
    pub code: Option<i32>,
}

/// Runs `command` with `input` as its last argument, for at most `limit` CPU seconds.
pub fn program(command: &[String], input: &Path, limit: u64) -> io::Result<Cost> {
    let mut process = Command::new(&command[0]);
    process
        .args(&command[1..])
        .arg(input)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    let cap = libc::rlimit { rlim_cur: limit, rlim_max: limit };
    // SAFETY: `setrlimit` may be called between `fork` and `exec`.
    unsafe { process.pre_exec(move || succeeded(libc::setrlimit(libc::RLIMIT_CPU, &cap))) };
    let child = process.spawn()?.id() as libc::pid_t;

    // SAFETY: zeros are a valid `rusage`, and both pointers outlive the call.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    succeeded(unsafe { libc::wait4(child, &mut status, 0, &mut usage) })?;
    let code = if libc::WIFEXITED(status) {
        libc::WEXITSTATUS(status)
    } else {
        128 + libc::WTERMSIG(status)
    };
    // A shell passes on the signal that ended its child as an exit status.
    Ok(Cost { code: Some(code).filter(|&code| code != 128 + libc::SIGKILL), ..cost(&usage) })
}

/// Calls `work`. The memory is the most that this process has had so far.
pub fn call<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<Cost, E> {
    let so_far = || {
        [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(|who| {
            // SAFETY: zeros are a valid `rusage`, and the pointer outlives the call.
            let mut usage = unsafe { std::mem::zeroed::<libc::rusage>() };
            unsafe { libc::getrusage(who, &mut usage) };
            cost(&usage)
        })
    };
    let [own_before, children_before] = so_far();
    work()?;
    let [own, children] = so_far();
    Ok(Cost { cpu: own.cpu - own_before.cpu + children.cpu - children_before.cpu, ..own })
}

fn cost(usage: &libc::rusage) -> Cost {
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    // Linux counts the peak in kibibytes.
    let megabytes = usage.ru_maxrss as f64 / 1024.0;
    Cost { cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime), megabytes, code: Some(0) }
}

fn succeeded(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_the_input_as_one_word_and_reports_the_status() {
        let command = ["sh", "-c", r#"test "$1" = 'a b;c' && exit 7"#, "sh"].map(String::from);
        let cost = program(&command, Path::new("a b;c"), 10).unwrap();
        assert_eq!(cost.code, Some(7));
        assert!(cost.megabytes > 0.0);
    }
}
