//! Puts the probe into a static program, which has no loader to do that.
//!
//! The program is held under `ptrace` only until its C library is ready, before any constructor.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, RelocationTarget};

use super::elf::Elf;
use super::protocol::{ALLOCATOR, Injection, JUMP_SIZE, PAGE};
use super::stub::{self, Stubs};
use super::tracee::Tracee;
use super::x86::{self, Instruction};
use super::{Failure, PROBE};

/// The room for the `struct object` in which libgcc keeps a table of unwind rules.
const UNWINDER_ROOM: usize = 128;

/// Has the process of `command` stop once it has started.
pub fn hold(command: &mut Command) {
    // SAFETY: `ptrace` may be called between `fork` and `exec`. A refusal shows later.
    unsafe {
        command.pre_exec(|| {
            libc::ptrace(libc::PTRACE_TRACEME, 0, 0_usize, 0_usize);
            Ok(())
        });
    }
}

/// Starts the probe, which also lies at `path`, in the `process` that is held and runs `program`.
pub fn inject(process: u32, program: &Elf<'_>, path: &Path) -> Result<(), Failure> {
    let tracee = Tracee::at_start(process)?;
    let base = tracee.entry.wrapping_sub(program.entry());
    let function = |name: &str| program.function(name).map(|(address, _)| base + address);
    if function("__unw_getcontext").is_some() {
        return Err("LLVM's libunwind could not pass the recorder's frames".into());
    }
    let ready = function("_init").or_else(|| function("main")).ok_or("it is stripped")?;
    tracee.run_to(ready)?;

    // The probe is followed by ways into the real allocator, its own path, and libgcc's room.
    let probe = Probe(ElfFile64::parse(PROBE)?);
    let allocator = allocator(program).unwrap_or_default();
    let stubs = Stubs::new(&allocator.iter().map(|(_, moved)| moved.clone()).collect_vec());
    let path = [path.as_os_str().as_bytes(), &[0]].concat();
    let (at_stubs, size) = (probe.size(), probe.size() + stubs.code.len() + path.len());
    let at_room = size.next_multiple_of(16);
    let start = map_near(&tracee, at_room + UNWINDER_ROOM)?;
    let own = |name: &str| probe.symbol(name).map(|address| start + address);
    let import = |name: &str| match name {
        "__register_atfork" => function(name).or_else(|| own("invaria___register_atfork")),
        _ => own(name).or_else(|| own(&format!("invaria_{name}"))),
    };
    let exported = |name| own(name).ok_or("the probe is incomplete");
    let first_stub = start + at_stubs as u64;
    let code = stubs.placed(first_stub, base);
    tracee.write(start, &[probe.image(start, import)?, code, path].concat())?;

    let real = |name| {
        let address = program.function(name)?.0;
        let at = allocator.iter().position(|(_, moved)| moved[0].address == address)?;
        Some(first_stub as usize + Stubs::displaced_at(at))
    };
    let [headers, count] = tracee.headers;
    let [own_headers, own_count] = probe.headers();
    let files = [[base, headers, count], [start, start + own_headers, own_count]];
    let injection = Injection {
        files: files.map(|file| file.map(|word| word as usize)),
        path: first_stub as usize + stubs.code.len(),
        allocator: ALLOCATOR.map(|name| real(name).unwrap_or(0)),
    };
    // SAFETY: it is all words.
    let bytes: [u8; size_of::<Injection>()] = unsafe { std::mem::transmute(injection) };
    tracee.write(exported("INVARIA_INJECTION")?, &bytes)?;

    if let Some(register) = function("__register_frame_info") {
        let rules = probe.0.section_by_name(".eh_frame").ok_or("the probe is incomplete")?;
        tracee.call(register, [start + rules.address(), start + at_room as u64])?;
    }
    let count = u64::from_le_bytes(tracee.read(tracee.arguments)?);
    tracee.call(exported("invaria_start")?, [count, tracee.arguments + 8])?;

    // An allocator that is the user's own, and is watched, has been patched by now.
    let is_untouched = |(_, moved): &(_, Vec<Instruction>)| {
        tracee.read(base + moved[0].address).is_ok_and(|[byte]| byte == moved[0].bytes[0])
    };
    if allocator.iter().all(is_untouched) {
        for (name, moved) in &allocator {
            let entry = base + moved[0].address;
            let distance = exported(name)?.wrapping_sub(entry + JUMP_SIZE as u64) as u32;
            tracee.write(entry, &[&[0xe9], &distance.to_le_bytes()[..]].concat())?;
        }
    }
    Ok(())
}

/// The functions of the allocator with their first instructions, if those can all be moved.
fn allocator<'a>(program: &Elf<'a>) -> Option<Vec<(&'static str, Vec<Instruction<'a>>)>> {
    let present = ALLOCATOR.into_iter().filter_map(|name| Some((name, program.function(name)?)));
    let displaced = |(name, (address, code)): (_, (u64, &'a [u8]))| {
        let body = x86::instructions(code, address).collect_vec();
        Some((name, stub::displaced(body.iter().copied(), &body)?))
    };
    present.unique_by(|(_, (address, _))| *address).map(displaced).collect()
}

/// Maps memory that a 32-bit distance reaches from the program. What lies just below the program is
/// left to the stubs of its watches.
fn map_near(tracee: &Tracee, size: usize) -> Result<u64, Failure> {
    const STEP: u64 = 1 << 20;
    let program = tracee.headers[0] / PAGE as u64 * PAGE as u64;
    for address in (3..1024).map_while(|steps| program.checked_sub(steps * STEP)) {
        if tracee.map(address, size)? {
            return Ok(address);
        }
    }
    Err("there is no room for the recorder's code near it".into())
}

struct Probe(ElfFile64<'static, object::LittleEndian>);

impl Probe {
    /// Its size in memory.
    fn size(&self) -> usize {
        let end = self.0.segments().map(|segment| segment.address() + segment.size()).max();
        (end.unwrap_or(0) as usize).next_multiple_of(PAGE)
    }

    /// The place and the number of its program headers.
    fn headers(&self) -> [u64; 2] {
        let header = self.0.elf_header();
        [header.e_phoff.get(object::LittleEndian), header.e_phnum.get(object::LittleEndian).into()]
    }

    fn symbol(&self, name: &str) -> Option<u64> {
        let mut symbols = self.0.dynamic_symbols();
        symbols.find(|it| it.is_definition() && it.name() == Ok(name)).map(|it| it.address())
    }

    /// What it is in memory at `start`. The imports that `import` does not know are never used.
    fn image(&self, start: u64, import: impl Fn(&str) -> Option<u64>) -> Result<Vec<u8>, Failure> {
        if self.0.section_by_name(".relr.dyn").is_some() {
            return Err("invaria was linked with packed relocations".into());
        }
        let mut image = vec![0; self.size()];
        for segment in self.0.segments() {
            let data = segment.data()?;
            image[segment.address() as usize..][..data.len()].copy_from_slice(data);
        }
        for (at, relocation) in self.0.dynamic_relocations().into_iter().flatten() {
            let target = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let symbol = self.0.dynamic_symbols().find(|it| it.index() == index);
                    symbol.and_then(|it| import(it.name().ok()?)).unwrap_or(0)
                }
                _ => start,
            };
            let value = target.wrapping_add_signed(relocation.addend());
            image[at as usize..][..8].copy_from_slice(&value.to_le_bytes());
        }
        Ok(image)
    }
}
