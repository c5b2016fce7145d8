//! Stands in for the recorder of C and C++ on the systems that it does not serve.

use std::io;
use std::path::Path;
use std::process::{Command, ExitStatus};

use invaria_base::Diagnostic;

use crate::{Log, process};

/// Says why there is no probe.
pub fn preload(_: &mut Command, _: &Path) -> io::Result<()> {
    Err(io::Error::other("that needs x86-64 Linux with glibc"))
}

/// Runs `command` unwatched.
pub fn run(command: Command, _: &Path, log: &Log<'_>) -> Result<ExitStatus, Diagnostic> {
    process::run(command, log)
}
