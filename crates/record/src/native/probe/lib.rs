//! The part of the C and C++ recorder that lives in the recorded process, by `LD_PRELOAD`.
//!
//! It knows nothing of DWARF. It asks the recorder for a plan for each loaded file, patches the
//! functions that the plan names, and copies out the bytes that the plan's paths lead to. Once
//! started it calls no library, so it runs in signal handlers and leaves `errno` and the
//! program's heap as they were.

#![no_std]

extern crate alloc;

#[macro_use]
mod forward;

mod allocator;
mod arena;
mod calls;
mod capture;
mod channel;
mod hooks;
mod java;
mod load;
mod memory;
#[allow(dead_code, reason = "the recorder constructs what the probe only reads")]
#[path = "../protocol.rs"]
mod protocol;
mod python;
mod schedule;
mod sys;
mod unlinked;

use core::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

use calls::Calls;
use channel::Channel;
use load::Plans;
use memory::Memory;
use sys::Lock;

/// Everything that changes. One lock keeps a block from being freed while it is read.
struct State {
    memory: Memory,
    calls: Calls,
    channel: Channel,
    plans: Plans,
}

static STATE: Lock<State> = Lock::new(State {
    memory: Memory::new(),
    calls: Calls::new(),
    channel: Channel::new(),
    plans: Plans::new(),
});
/// Set from the start, as other libraries allocate before it is known whether any code is watched.
static IS_ACTIVE: AtomicBool = AtomicBool::new(true);
/// Whether the recorder has answered, and so wants to hear of the files that are loaded later.
static IS_WANTED: AtomicBool = AtomicBool::new(false);
static IS_FORKING: AtomicBool = AtomicBool::new(false);
/// Tells the child of a `vfork`, which must leave its parent's state alone.
static PID: AtomicI32 = AtomicI32::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn(i32, usize) = invaria_start;

#[unsafe(no_mangle)]
extern "C" fn invaria_start(argc: i32, argv: usize) {
    let errno = unsafe { *sys::__errno_location() };
    PID.store(sys::pid(), Relaxed);
    load::update();
    if let Some(mut state) = STATE.lock() {
        if state.memory.modules.is_empty() {
            IS_ACTIVE.store(false, Relaxed);
            state.memory.forget_blocks();
        }
        state.memory.note_arguments(argc as usize, argv);
        python::restore_path(&state.channel.folder, (argv + 8 * (argc as usize + 1)) as _);
    }
    if IS_WANTED.load(Relaxed) {
        unsafe { sys::__register_atfork(before_fork, after_fork, in_child, 0) };
    }
    unsafe { *sys::__errno_location() = errno };
}

/// The start-up code of every library calls this, before its constructors, if anyone defines it.
/// To stand in front of `dlopen` would change its result, which depends on who calls it.
#[unsafe(no_mangle)]
extern "C" fn __gmon_start__() {
    if IS_WANTED.load(Relaxed) {
        let errno = unsafe { *sys::__errno_location() };
        load::update();
        unsafe { *sys::__errno_location() = errno };
    }
}

#[unsafe(no_mangle)]
extern "C" fn dlclose(library: usize) -> i32 {
    let result = forward!(c"dlclose"(library) or 1);
    __gmon_start__();
    result as i32
}

extern "C" fn before_fork() {
    core::mem::forget(STATE.lock());
    IS_FORKING.store(true, Relaxed);
}

extern "C" fn after_fork() {
    IS_FORKING.store(false, Relaxed);
    unsafe { STATE.unlock() };
}

extern "C" fn in_child() {
    after_fork();
    PID.store(sys::pid(), Relaxed);
    if let Some(mut state) = STATE.lock() {
        state.channel.forget_ring();
        state.calls.disown();
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    sys::die(b"invaria: the recorder failed inside the program\n")
}
