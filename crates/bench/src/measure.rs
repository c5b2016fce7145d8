//! What one run of a command costs, its children included.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

pub struct Cost {
    pub cpu: f64,
    pub megabytes: f64,
    /// The exit status, or 128 plus the signal that ended it.
    pub code: Option<i32>,
}

/// Runs `command` with `input` as its last argument, for at most `limit` CPU seconds.
pub fn measure(command: &[String], input: &Path, limit: u64) -> io::Result<Cost> {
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
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let code = if libc::WIFEXITED(status) {
        libc::WEXITSTATUS(status)
    } else {
        128 + libc::WTERMSIG(status)
    };
    // Linux counts the peak in kibibytes.
    let megabytes = usage.ru_maxrss as f64 / 1024.0;
    Ok(Cost { cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime), megabytes, code: Some(code) })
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
        let cost = measure(&command, Path::new("a b;c"), 10).unwrap();
        assert_eq!(cost.code, Some(7));
        assert!(cost.megabytes > 0.0);
    }
}
