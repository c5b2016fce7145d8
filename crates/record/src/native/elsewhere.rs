//! Stands in for the recorder of C and C++ on the systems that it does not serve.

use std::process::{Command, ExitStatus};

use invaria_base::Diagnostic;

use crate::{Event, Log};

/// Runs `command` unwatched.
pub fn run(command: Command, log: &Log<'_>) -> Result<ExitStatus, Diagnostic> {
    log.send(vec![Event::Note("C and C++ are recorded only on x86-64 Linux with glibc".into())]);
    crate::run::run(command, log)
}
