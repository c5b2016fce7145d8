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
mod inject;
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
mod tracee;
mod types;
mod variables;
mod x86;

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::{fs, io, thread};

use invaria_base::Diagnostic;

use crate::Log;
use crate::process::{self, locate, prepend};
use elf::Elf;
use server::Server;

/// Why a file could not be read or planned for.
type Failure = Box<dyn std::error::Error>;

const PROBE_NAME: &str = "probe.so";
const PROBE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/probe.so"));

/// Runs `command`, which has the probe from `folder`, and watches the C and C++ of the user's that
/// it and its children run.
pub fn run(mut command: Command, folder: &Path, log: &Log<'_>) -> Result<ExitStatus, Diagnostic> {
    let program =
        locate(Path::new(command.get_program())).and_then(|path| path.canonicalize().ok());
    let arguments = command.get_args().filter_map(|argument| fs::canonicalize(argument).ok());
    let named: Vec<_> = program.iter().cloned().chain(arguments).collect();
    let bytes = program.as_deref().and_then(static_program);
    let held = bytes.as_deref().and_then(|bytes| Elf::parse(bytes).ok());
    if held.is_some() {
        inject::hold(&mut command);
    }
    let server =
        Server::open(folder, program, log).map_err(|error| Diagnostic::file(folder, error))?;
    thread::scope(|scope| {
        let serving = scope.spawn(|| server.serve());
        let status = process::run_with(command, log, |process| {
            if let Some(Err(cause)) =
                held.map(|elf| inject::inject(process, &elf, &folder.join(PROBE_NAME)))
            {
                log.missed(format!("the static program could not be watched: {cause}"));
            }
        });
        server.close();
        serving.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        server.explain(&named);
        status
    })
}

/// The contents of `program`, if it is static and may be the user's. Tracing would cost one that is
/// set-user-ID its rights.
fn static_program(program: &Path) -> Option<Vec<u8>> {
    let is_plain = program.metadata().ok()?.mode() & (libc::S_ISUID | libc::S_ISGID) == 0;
    let bytes = (is_plain && !server::is_installed(program)).then(|| fs::read(program))?.ok()?;
    let elf = Elf::parse(&bytes).ok()?;
    // Go's programs are static too, and have no C library to wait for.
    (!elf.is_dynamic() && elf.function("__libc_start_main").is_some()).then_some(())?;
    Some(bytes)
}

/// Has every process that `command` starts load the probe, which is unpacked in `folder`.
pub fn preload(command: &mut Command, folder: &Path) -> io::Result<()> {
    let probe = folder.join(PROBE_NAME);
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
