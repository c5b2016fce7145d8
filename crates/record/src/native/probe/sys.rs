//! System calls, a lock, and the few functions of the C library that the start needs.

use core::arch::{asm, global_asm};
use core::cell::UnsafeCell;
use core::ffi::{c_char, c_void};
use core::ops::{Deref, DerefMut};
use core::sync::atomic::{AtomicUsize, Ordering};

use crate::protocol::PAGE;

#[link(name = "c")]
unsafe extern "C" {
    pub fn __errno_location() -> *mut i32;
    pub fn __register_atfork(
        before: extern "C" fn(),
        parent: extern "C" fn(),
        child: extern "C" fn(),
        library: usize,
    ) -> i32;
    pub fn dl_iterate_phdr(
        visit: extern "C" fn(&Loaded, usize, *mut c_void) -> i32,
        data: *mut c_void,
    ) -> i32;
    pub fn dlsym(handle: isize, name: *const c_char) -> usize;
    pub fn realpath(path: *const c_char, resolved: *mut c_char) -> *const c_char;
}

/// The start of `struct dl_phdr_info`.
#[repr(C)]
pub struct Loaded {
    pub base: usize,
    pub name: *const c_char,
    pub headers: *const ProgramHeader,
    pub header_count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
pub struct ProgramHeader {
    pub kind: u32,
    pub flags: u32,
    _offset: usize,
    pub address: usize,
    _physical_address: usize,
    _file_size: usize,
    pub size: usize,
    _alignment: usize,
}

// The compiler calls these. The C library's would clobber the upper halves of vector registers,
// and a sanitizer's would judge our accesses.
global_asm!(
    ".globl memcpy, memmove, memset, memcmp, bcmp, strlen",
    ".hidden memcpy, memmove, memset, memcmp, bcmp, strlen",
    "memcpy:",
    "memmove: mov rax, rdi; mov rcx, rdi; sub rcx, rsi; cmp rcx, rdx; jb 4f",
    "2: cmp rdx, 8; jb 3f",
    "   mov rcx, [rsi]; mov [rdi], rcx; add rsi, 8; add rdi, 8; sub rdx, 8; jmp 2b",
    "3: sub rdx, 1; jb 6f; mov cl, [rsi]; mov [rdi], cl; inc rsi; inc rdi; jmp 3b",
    "4: cmp rdx, 8; jb 5f; sub rdx, 8; mov rcx, [rsi + rdx]; mov [rdi + rdx], rcx; jmp 4b",
    "5: sub rdx, 1; jb 6f; mov cl, [rsi + rdx]; mov [rdi + rdx], cl; jmp 5b",
    "6: ret",
    "memset: mov r8, rdi; mov eax, esi; mov rcx, rdx; rep stosb; mov rax, r8; ret",
    "bcmp:",
    "memcmp: xor eax, eax; mov rcx, rdx; repe cmpsb; seta al; sbb eax, 0; ret",
    "strlen: mov rax, -1",
    "2: inc rax; cmp byte ptr [rdi + rax], 0; jne 2b; ret",
);

pub const READ: usize = 1;
pub const WRITE: usize = 2;
pub const EXECUTE: usize = 4;

/// Makes a system call, again if a signal interrupts it. The error is the `errno`.
fn syscall<const N: usize>(number: usize, given: [usize; N]) -> Result<usize, usize> {
    const EINTR: isize = 4;
    let argument = |index| given.get(index).copied().unwrap_or(0);
    loop {
        let result: isize;
        unsafe {
            asm!(
                "syscall",
                inlateout("rax") number => result,
                in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
                in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
                lateout("rcx") _, lateout("r11") _,
                options(nostack),
            );
        }
        match result {
            0.. => return Ok(result as usize),
            _ if result == -EINTR => {}
            _ => return Err(result.unsigned_abs()),
        }
    }
}

pub fn pid() -> i32 {
    syscall(39, []).unwrap_or(0) as i32
}

pub fn is_alive(pid: i32) -> bool {
    const ESRCH: usize = 3;
    syscall(62, [pid as usize, 0]) != Err(ESRCH)
}

/// The address of the running thread's control block, which glibc puts at the top of its stack.
pub fn thread() -> usize {
    let address;
    unsafe { asm!("mov {}, fs:0", out(reg) address, options(nostack, readonly)) };
    address
}

/// Whether there is a file at `path`, which ends in a zero.
pub fn exists(path: &[u8]) -> bool {
    syscall(21, [path.as_ptr() as usize]).is_ok()
}

/// Writes where the link at `path` leads, without a zero, into a buffer of a page.
pub fn read_link(path: *const c_char, buffer: *mut c_char) -> bool {
    syscall(89, [path as usize, buffer as usize, PAGE - 1]).is_ok()
}

pub fn nap() {
    let _ = syscall(35, [[0_u64, 50_000].as_ptr() as usize]);
}

pub fn die(message: &[u8]) -> ! {
    let _ = syscall(1, [2, message.as_ptr() as usize, message.len()]);
    unsafe { asm!("ud2", options(noreturn)) }
}

/// Runs `work` with every signal held back, so that no handler can jump out of it.
pub fn without_signals(work: impl FnOnce()) {
    const SET_MASK: usize = 2;
    let (all, mut old) = (u64::MAX, 0_u64);
    let _ = syscall(14, [SET_MASK, &raw const all as usize, &raw mut old as usize, 8]);
    work();
    let _ = syscall(14, [SET_MASK, &raw const old as usize, 0, 8]);
}

/// Whether the page at `address` can be read. `rt_sigprocmask` reads the set before it rejects
/// the operation.
pub fn is_readable(address: usize) -> bool {
    const EFAULT: usize = 14;
    address >= PAGE && syscall(14, [usize::MAX, address, 0, 8]) != Err(EFAULT)
}

/// Maps fresh memory: anywhere, or exactly `at` an address that is free.
pub fn map(at: Option<usize>, size: usize) -> Option<usize> {
    const PRIVATE_ANONYMOUS: usize = 0x22;
    const FIXED_NOREPLACE: usize = 0x10_0000;
    let flags = PRIVATE_ANONYMOUS | at.map_or(0, |_| FIXED_NOREPLACE);
    syscall(9, [at.unwrap_or(0), size, READ | WRITE, flags, usize::MAX]).ok()
}

pub fn unmap(address: usize, size: usize) {
    let _ = syscall(11, [address, size]);
}

pub fn protect(start: usize, end: usize, access: usize) -> Option<()> {
    let start = start / PAGE * PAGE;
    syscall(10, [start, end - start, access]).ok().map(drop)
}

/// Keeps a mapping from the children of this process.
pub fn keep_from_children(address: usize, size: usize) {
    const DONTFORK: usize = 10;
    let _ = syscall(28, [address, size, DONTFORK]);
}

/// An open file or socket.
pub struct Descriptor(usize);

const CLOEXEC: usize = 0x8_0000;

impl Descriptor {
    pub fn connect(path: &[u8]) -> Option<Descriptor> {
        const UNIX: u8 = 1;
        const STREAM: usize = 1;
        let mut address = [0; 110];
        address[0] = UNIX;
        address.get_mut(2..2 + path.len())?.copy_from_slice(path);
        let socket = Descriptor(syscall(41, [UNIX.into(), STREAM | CLOEXEC]).ok()?);
        syscall(42, [socket.0, address.as_ptr() as usize, address.len()]).ok()?;
        Some(socket)
    }

    /// Sends `bytes`, and then nothing more.
    pub fn send_all(&self, mut bytes: &[u8]) -> Option<()> {
        const NOSIGNAL: usize = 0x4000;
        const SHUT_WR: usize = 1;
        while !bytes.is_empty() {
            let sent = syscall(44, [self.0, bytes.as_ptr() as usize, bytes.len(), NOSIGNAL]);
            bytes = &bytes[sent.ok()?..];
        }
        syscall(48, [self.0, SHUT_WR]).ok().map(drop)
    }

    pub fn read(&self, buffer: &mut [u8]) -> Option<usize> {
        syscall(0, [self.0, buffer.as_mut_ptr() as usize, buffer.len()]).ok()
    }

    /// Maps the whole file at `path`, which ends in a zero. A shared lock lasts as the mapping does.
    pub fn map_file(path: &[u8], access: usize) -> Option<usize> {
        const READ_WRITE: usize = 2;
        const SHARED: usize = 1;
        const SEEK_END: usize = 2;
        let file = Descriptor(syscall(2, [path.as_ptr() as usize, READ_WRITE | CLOEXEC]).ok()?);
        syscall(73, [file.0, SHARED]).ok()?;
        let size = syscall(8, [file.0, 0, SEEK_END]).ok()?;
        syscall(9, [0, size, access, SHARED, file.0]).ok()
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        let _ = syscall(3, [self.0]);
    }
}

/// A lock that refuses the thread that holds it, which comes back from a signal handler.
pub struct Lock<T> {
    owner: AtomicUsize,
    value: UnsafeCell<T>,
}

unsafe impl<T> Sync for Lock<T> {}

pub struct Guard<'a, T>(&'a Lock<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Lock { owner: AtomicUsize::new(0), value: UnsafeCell::new(value) }
    }

    pub fn lock(&self) -> Option<Guard<'_, T>> {
        self.lock_unless(|| false)
    }

    /// Waits for the lock only as long as `is_hopeless` says no.
    pub fn lock_unless(&self, is_hopeless: impl Fn() -> bool) -> Option<Guard<'_, T>> {
        let me = thread();
        let mut spins = 0;
        loop {
            match self.owner.compare_exchange(0, me, Ordering::Acquire, Ordering::Relaxed) {
                Ok(_) => return Some(Guard(self)),
                Err(owner) if owner == me || is_hopeless() => return None,
                Err(_) if spins < 100 => spins += 1,
                Err(_) => nap(),
            }
            core::hint::spin_loop();
        }
    }

    /// # Safety
    /// The running thread holds the lock, and has forgotten its guard.
    pub unsafe fn unlock(&self) {
        self.owner.store(0, Ordering::Release);
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Guard<'_, T> {
    fn drop(&mut self) {
        unsafe { self.0.unlock() };
    }
}
