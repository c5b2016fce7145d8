//! A process that is held under `ptrace`, and made to run code of our choosing.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::{io, mem};

const BREAKPOINT: u8 = 0xcc;
const SYSCALL: [u8; 2] = [0x0f, 0x05];

/// It goes on, no longer traced, when this is dropped.
pub struct Tracee {
    id: i32,
    memory: File,
    /// Where the program starts. That code runs only once, so afterwards ours can stand there.
    pub entry: u64,
    /// The address and the number of its program headers.
    pub headers: [u64; 2],
    /// Where `argc` lies, with `argv` after it.
    pub arguments: u64,
}

impl Tracee {
    /// Takes a child that asked to be traced and then called `exec`.
    pub fn at_start(id: u32) -> io::Result<Tracee> {
        let id = id as i32;
        await_trap(id)?;
        let memory = File::options().read(true).write(true).open(format!("/proc/{id}/mem"));
        let memory = memory.inspect_err(|_| drop(request(libc::PTRACE_DETACH, id, 0)))?;
        let mut tracee = Tracee { id, memory, entry: 0, headers: [0; 2], arguments: 0 };
        let words = fs::read(format!("/proc/{id}/auxv"))?;
        let words: Vec<_> = words.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let given = |key| words.chunks(2).find(|pair| pair[0] == key).map_or(0, |pair| pair[1]);
        tracee.headers = [libc::AT_PHDR, libc::AT_PHNUM].map(given);
        (tracee.entry, tracee.arguments) = (given(libc::AT_ENTRY), tracee.registers()?.rsp);
        Ok(tracee)
    }

    pub fn read<const N: usize>(&self, address: u64) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.memory.read_exact_at(&mut bytes, address).map(|()| bytes)
    }

    pub fn write(&self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.memory.write_all_at(bytes, address)
    }

    /// Lets it run to the start of a function, from where it can make calls.
    pub fn run_to(&self, function: u64) -> io::Result<()> {
        let original = self.read::<1>(function)?;
        self.write(function, &[BREAKPOINT])?;
        self.resume()?;
        self.write(function, &original)?;
        self.set_registers(&libc::user_regs_struct { rip: function, ..self.registers()? })?;
        self.write(self.entry, &[&SYSCALL[..], &[BREAKPOINT]].concat())
    }

    /// Has it map memory for code and data at `address`, and tells whether that was free.
    pub fn map(&self, address: u64, size: usize) -> io::Result<bool> {
        let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
        let result = self.detour(|own| {
            (own.rip, own.rax) = (self.entry, libc::SYS_mmap as u64);
            (own.rdi, own.rsi, own.rdx) = (address, size as u64, access as u64);
            (own.r10, own.r8, own.r9) = (flags as u64, u64::MAX, 0);
            Ok(())
        });
        Ok(result? == address)
    }

    pub fn call(&self, function: u64, arguments: [u64; 2]) -> io::Result<u64> {
        self.detour(|own| {
            own.rip = function;
            own.rsp -= 16;
            [own.rdi, own.rsi] = arguments;
            self.write(own.rsp, &(self.entry + SYSCALL.len() as u64).to_le_bytes())
        })
    }

    /// Runs it to the breakpoint with changed registers, puts them back, and gives the result.
    fn detour(
        &self,
        change: impl FnOnce(&mut libc::user_regs_struct) -> io::Result<()>,
    ) -> io::Result<u64> {
        let saved = self.registers()?;
        let mut changed = saved;
        change(&mut changed)?;
        self.set_registers(&changed)?;
        self.resume()?;
        let result = self.registers()?.rax;
        self.set_registers(&saved).map(|()| result)
    }

    fn resume(&self) -> io::Result<()> {
        request(libc::PTRACE_CONT, self.id, 0)?;
        await_trap(self.id)
    }

    fn registers(&self) -> io::Result<libc::user_regs_struct> {
        // SAFETY: they are all integers.
        let mut registers = unsafe { mem::zeroed() };
        request(libc::PTRACE_GETREGS, self.id, &raw mut registers as usize).map(|()| registers)
    }

    fn set_registers(&self, registers: &libc::user_regs_struct) -> io::Result<()> {
        request(libc::PTRACE_SETREGS, self.id, &raw const *registers as usize)
    }
}

impl Drop for Tracee {
    fn drop(&mut self) {
        let _ = request(libc::PTRACE_DETACH, self.id, 0);
    }
}

fn request(kind: u32, id: i32, data: usize) -> io::Result<()> {
    // SAFETY: where `data` is an address, it is that of a set of registers.
    let result = unsafe { libc::ptrace(kind, id, 0_usize, data) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Waits for a breakpoint, and passes other signals on. A process that ends is left to be reaped.
fn await_trap(id: i32) -> io::Result<()> {
    loop {
        // SAFETY: the structure is all integers, and `waitid` fills it in.
        let (result, event, signal) = unsafe {
            let mut event: libc::siginfo_t = mem::zeroed();
            let options = libc::WEXITED | libc::WNOWAIT;
            let result = libc::waitid(libc::P_PID, id as u32, &mut event, options);
            (result, event.si_code, event.si_status())
        };
        match (result, event, signal) {
            (..0, ..) => match io::Error::last_os_error() {
                error if error.kind() == io::ErrorKind::Interrupted => {}
                error => return Err(error),
            },
            (_, libc::CLD_TRAPPED, libc::SIGTRAP) => return Ok(()),
            (_, libc::CLD_TRAPPED, _) => request(libc::PTRACE_CONT, id, signal as usize)?,
            _ => return Err(io::Error::other("the system does not let it be traced")),
        }
    }
}
