//! Records C and C++ on x86-64 Linux.
//!
//! A stop under `ptrace` costs tens of microseconds, so samples are taken inside the program, by
//! the library in `probe/`. The thinking is done here: each process asks for a `plan` for the files
//! that it has loaded, which says what to patch and which bytes to copy, and sends `samples` back
//! through shared memory.

mod abi;
mod dwarf;
mod elf;
mod functions;
mod globals;
mod library;
mod mapping;
mod names;
mod plan;
#[allow(dead_code, reason = "the probe reads what the recorder only writes")]
mod protocol;
mod samples;
mod server;
mod split;
mod stub;
mod tables;
mod types;
mod variables;
mod x86;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{fs, io, thread};

use invaria_base::Diagnostic;

use crate::Log;
use crate::process::{self, locate, prepend};
use server::Server;

/// Why a file could not be read or planned for.
type Failure = Box<dyn std::error::Error>;

const PROBE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));

/// Runs `command`, which has the probe from `folder`, and watches the C and C++ of the user's that
/// it and its children run.
pub fn run(command: Command, folder: &Path, log: &Log<'_>) -> Result<ExitStatus, Diagnostic> {
    let program =
        locate(Path::new(command.get_program())).and_then(|path| path.canonicalize().ok());
    let arguments = command.get_args().filter_map(|argument| fs::canonicalize(argument).ok());
    let named: Vec<_> = program.iter().cloned().chain(arguments).collect();
    let server =
        Server::open(folder, program, log).map_err(|error| Diagnostic::file(folder, error))?;
    thread::scope(|scope| {
        let serving = scope.spawn(|| server.serve());
        let status = process::run(command, log);
        server.close();
        serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        server.explain(&named);
        status
    })
}

/// Has every process that `command` starts load the probe, which is unpacked in `folder`.
pub fn preload(command: &mut Command, folder: &Path) -> io::Result<()> {
    let probe = folder.join("probe.so");
    fs::write(&probe, PROBE)?;
    let unfit = |cause| io::Error::other(format!("{} {cause}; set TMPDIR", folder.display()));
    if probe.as_os_str().as_bytes().iter().any(|byte| b" :".contains(byte)) {
        return Err(unfit("has a space or a colon in its name"));
    }
    mapping::Mapping::new(&fs::File::open(&probe)?, libc::PROT_READ | libc::PROT_EXEC)
        .map_err(|_| unfit("is on a file system that allows no code"))?;

    prepend(command, "LD_PRELOAD", probe);
    // AddressSanitizer insists on coming first unless told otherwise.
    prepend(command, "ASAN_OPTIONS", "verify_asan_link_order=0");
    Ok(())
}
