//! Answers the probes, and decides which files are the user's own.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, RwLock};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustc_hash::FxHashMap;

use super::Failure;
use super::dwarf::{Info, is_system, reader};
use super::elf::Elf;
use super::mapping::Mapping;
use super::plan::{Planned, plan};
use super::protocol::{ASK_PLANS, ASK_RING, SOCKET, TELL_FAILURE};
use super::samples::{Receiver, Watched};
use super::split::Split;
use crate::Log;

/// How long processes that outlive the command are waited for.
const GRACE: Duration = Duration::from_secs(1);
/// Where the programs and libraries of the system are.
const INSTALLED: [&str; 7] =
    ["/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/bin", "/lib", "/lib64"];

/// A file as it was when it was read: a test suite may build it anew.
type Version = (PathBuf, u64, i64, i64);

pub struct Server<'a> {
    log: &'a Log<'a>,
    folder: PathBuf,
    listener: UnixListener,
    /// The file of the command, and the folder that it starts in.
    program: Option<PathBuf>,
    home: PathBuf,
    plans: Mutex<FxHashMap<Version, Option<PathBuf>>>,
    watched: RwLock<Vec<Arc<Watched>>>,
    files: AtomicU64,
    /// The first file of the user's that could not be watched, and why.
    obstacle: OnceLock<String>,
    ended: OnceLock<Instant>,
}

impl<'a> Server<'a> {
    pub fn open(folder: &Path, program: Option<PathBuf>, log: &'a Log<'a>) -> io::Result<Self> {
        Ok(Server {
            log,
            folder: folder.into(),
            listener: UnixListener::bind(folder.join(SOCKET))?,
            program,
            home: env::current_dir()?,
            plans: Mutex::default(),
            watched: RwLock::default(),
            files: AtomicU64::new(0),
            obstacle: OnceLock::new(),
            ended: OnceLock::new(),
        })
    }

    /// Runs until the server is closed and all samples are passed on.
    pub fn serve(&self) {
        thread::scope(|scope| {
            for stream in self.listener.incoming().map_while(Result::ok) {
                scope.spawn(|| {
                    if let Err(error) = self.answer(stream) {
                        self.log.missed(format!("a process could not be recorded: {error}"));
                    }
                });
            }
        });
    }

    /// Says that the command has ended.
    pub fn close(&self) {
        self.ended.get_or_init(Instant::now);
        // SAFETY: `shutdown` takes no pointers. It makes `accept` fail once the queue is empty.
        unsafe { libc::shutdown(std::os::fd::AsRawFd::as_raw_fd(&self.listener), libc::SHUT_RD) };
    }

    /// Tells why nothing was watched, if a reason is known. `named` are the files in the command.
    pub fn explain(&self, named: &[PathBuf]) {
        if self.watched.read().is_ok_and(|watched| watched.is_empty()) {
            let unseen = || named.iter().find_map(|file| self.why_unseen(file));
            if let Some(reason) = self.obstacle.get().cloned().or_else(unseen) {
                self.log.note(reason);
            }
        }
    }

    /// Why `file`, if it is a program of the user's, did not ask for its plan.
    fn why_unseen(&self, file: &Path) -> Option<String> {
        let has_asked = self.plans.lock().ok()?.keys().any(|version| version.0 == file);
        let is_executable = file.metadata().is_ok_and(|it| it.is_file() && it.mode() & 0o111 != 0);
        let bytes =
            (is_executable && !has_asked && !is_installed(file)).then(|| fs::read(file))?.ok()?;
        let cause = match Elf::parse(&bytes) {
            Err(_) => bytes.starts_with(b"\x7fELF").then_some("is not a 64-bit program")?,
            Ok(elf) if !elf.is_dynamic() => {
                "is linked statically, so it must be the command itself, with its symbols"
            }
            Ok(_) => {
                "did not load the recorder: it is set-user-ID, or was started without LD_PRELOAD"
            }
        };
        Some(format!("{} {cause}", self.shown(file)))
    }

    fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.home).unwrap_or(path).display().to_string()
    }

    fn new_file(&self) -> io::Result<(u64, PathBuf, File)> {
        let number = self.files.fetch_add(1, Relaxed);
        let path = self.folder.join(number.to_string());
        File::create_new(&path).map(|file| (number, path, file))
    }

    fn answer(&self, mut stream: UnixStream) -> io::Result<()> {
        let mut request = Vec::new();
        stream.read_to_end(&mut request)?;
        let Some((&kind, paths)) = request.split_first() else { return Ok(()) };
        let paths = paths.strip_suffix(&[0]).unwrap_or(paths).split(|&byte| byte == 0);
        let mut paths = paths.map(|path| Path::new(OsStr::from_bytes(path)));
        let mut reply = |path: Option<&Path>| {
            // The process may have been killed meanwhile.
            let _ = stream
                .write_all(&[path.unwrap_or(Path::new("")).as_os_str().as_bytes(), &[0]].concat());
        };
        match kind {
            ASK_PLANS => paths.for_each(|path| reply(self.plan_for(path).as_deref())),
            ASK_RING => {
                let (number, path, file) = self.new_file()?;
                let receiver = Receiver::new(file, number, &self.watched, self.log)?;
                reply(Some(&path));
                drop(stream);
                if !receiver.drain(|| self.ended.get().is_some_and(|end| end.elapsed() > GRACE)) {
                    self.log.note("a process outlived the command, and was recorded no further");
                }
                fs::remove_file(path)?;
            }
            TELL_FAILURE => {
                let file = paths.next().map(|path| self.shown(path)).unwrap_or_default();
                let cause =
                    "a debugger or another tool has changed its code, or the system forbids that";
                self.log.missed(format!("{file} could not be watched: {cause}"));
            }
            _ => {}
        }
        Ok(())
    }

    /// The file of the plan for `path`, if anything in it is watched.
    fn plan_for(&self, path: &Path) -> Option<PathBuf> {
        let file =
            File::open(Some(path).filter(|it| !is_installed(it) && !it.starts_with(&self.folder))?)
                .ok()?;
        let metadata = file.metadata().ok()?;
        let version = (path.into(), metadata.ino(), metadata.mtime(), metadata.mtime_nsec());
        let mut plans = self.plans.lock().ok()?;
        let make = || {
            self.make_plan(path, &file).unwrap_or_else(|error| {
                self.log.missed(format!("{} could not be read: {error}", self.shown(path)));
                None
            })
        };
        plans.entry(version).or_insert_with(make).clone()
    }

    fn make_plan(&self, path: &Path, file: &File) -> Result<Option<PathBuf>, Failure> {
        let mapping = Mapping::new(file, libc::PROT_READ)?;
        // SAFETY: the file is running, and linkers replace a file rather than write to it.
        let bytes = unsafe { std::slice::from_raw_parts(mapping.start, mapping.len) };
        let debug_file = Elf::parse(bytes)?.read_debug_file(path);
        let mut elf = Elf::parse(bytes)?;
        if let Some(bytes) = &debug_file {
            elf.use_debug_file(bytes)?;
        }
        let sections = gimli::DwarfSections::load(|section| elf.section(section.name()))?;
        let dwarf = sections.borrow(|it| reader(it));
        let split = Split::load(&dwarf, path)?;
        let mut info = Info::new(dwarf, &split)?;

        // Interpreters and tools under a folder such as `.venv` or `.pyenv` are not the user's.
        let is_hidden = |part: &OsStr| {
            part.as_bytes().starts_with(b".") && part != ".libs"
                || ["site-packages", "node_modules"].iter().any(|name| part == *name)
        };
        let is_at_home =
            path.strip_prefix(&self.home).is_ok_and(|below| !below.iter().any(is_hidden));
        let is_near = is_at_home || self.program.as_deref() == Some(path);
        let mut units = info.units.iter().filter(|unit| unit.is_c || unit.is_cpp).peekable();
        if units.peek().is_none() {
            let cause = match info.units.iter().any(|unit| unit.is_split) {
                true => {
                    "was built with -gsplit-dwarf, and its .dwo files are gone or from another build"
                }
                false => {
                    "has no debugging information for C or C++: build it with -g, and do not strip it"
                }
            };
            if is_near {
                self.obstacle.get_or_init(|| format!("{} {cause}", self.shown(path)));
            }
            return Ok(None);
        }
        if !is_near && !units.any(|unit| unit.source.is_file() && !is_system(&unit.source)) {
            return Ok(None);
        }

        info.index()?;
        let first_id = self.watched.read().map_or(0, |watched| watched.len());
        let Planned { plan, tables, watched } = plan(&elf, &info, &self.home, first_id, self.log)?;
        if watched.is_empty() {
            return Ok(None);
        }
        if elf.has_allocator() {
            let cause = "has a malloc of its own, so pointers to the heap are not followed";
            self.log.note(format!("{} {cause}", self.shown(path)));
        }
        let (_, plan_path, plan_file) = self.new_file()?;
        tables.write(plan, &plan_file)?;
        self.watched.write().expect("no reader panics").extend(watched.into_iter().map(Arc::new));
        Ok(Some(plan_path))
    }
}

pub fn is_installed(path: &Path) -> bool {
    INSTALLED.iter().any(|folder| path.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use object::{Object, ObjectSection};

    use super::*;
    use crate::fuzz::{damage, rounds};

    const SOURCE: &str = "
        enum Colour { RED, BLUE };
        struct Node { int key : 5; Colour colour; Node *left, *right; char name[2][4]; };
        struct Base { virtual int get() const { return 1; } double weights[3]; };
        struct Derived : Base { Node node; union { long a; float b; }; int get() const { return 2; } };
        template <class T> T first(const T *items, int n) { T copy[n]; return copy[0] = items[0]; }
        Derived global;
        Node walk(Node node, Base &base, Node **out) { node.key = base.get(); return *(*out = &global.node); }
        int main() { Node *out; int a[] = {0}; walk(Node(), global, &out); return first(a, 1); }";

    #[test]
    fn damaged_debugging_information_gives_no_panic() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("a.out");
        fs::write(folder.path().join("a.cpp"), SOURCE).unwrap();
        let builds = ["-gdwarf-4", "-gdwarf-5"].map(|version| {
            let built = Command::new("c++").args([version, "a.cpp"]).current_dir(&folder).status();
            assert!(built.unwrap().success());
            fs::read(&program).unwrap()
        });
        let mut planned = 0;
        rounds(|random, log| {
            let mut bytes = random.choice(&builds).unwrap().clone();
            let parts = [".debug_info", ".debug_abbrev", ".debug_line", ".eh_frame", ".symtab"];
            let name = parts[random.usize(..2 * parts.len()).saturating_sub(parts.len())];
            let file = object::File::parse(&*bytes).unwrap();
            let (start, size) = file.section_by_name(name).unwrap().file_range().unwrap();
            damage(&mut bytes[start as usize..][..size as usize], random);
            fs::write(&program, bytes).unwrap();
            let own = tempfile::tempdir().unwrap();
            let server = Server::open(own.path(), Some(program.clone()), log).unwrap();
            planned += server.plan_for(&program).iter().len();
        });
        assert!(planned > 0);
    }
}
