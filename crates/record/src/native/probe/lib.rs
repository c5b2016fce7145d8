//! The part of the C and C++ recorder that lives in the recorded process, by `LD_PRELOAD`.
//!
//! It knows nothing of DWARF. It asks the recorder for a plan for each loaded file, patches the
//! functions that the plan names, and copies out the bytes that the plan's paths lead to. Once
//! started it calls no library, so it runs in signal handlers and leaves `errno` and the
//! program's heap as they were.

#![no_std]

extern crate alloc;

mod allocator;
mod arena;
mod calls;
mod capture;
mod channel;
mod hooks;
mod load;
mod memory;
#[allow(dead_code, reason = "the recorder constructs what the probe only reads")]
#[path = "../protocol.rs"]
mod protocol;
mod schedule;
mod sys;

use core::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};

use calls::Calls;
use channel::Channel;
use memory::Memory;
use sys::Lock;

/// Everything that changes. One lock keeps a block from being freed while it is read.
struct State {
    memory: Memory,
    calls: Calls,
    channel: Channel,
}

static STATE: Lock<State> =
    Lock::new(State { memory: Memory::new(), calls: Calls::new(), channel: Channel::new() });
/// Set from the start, as other libraries allocate before it is known whether any code is watched.
static IS_ACTIVE: AtomicBool = AtomicBool::new(true);
static IS_FORKING: AtomicBool = AtomicBool::new(false);
/// Tells the child of a `vfork`, which must leave its parent's state alone.
static PID: AtomicI32 = AtomicI32::new(0);

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn(i32, usize) = start;

extern "C" fn start(argc: i32, argv: usize) {
    let errno = unsafe { *sys::__errno_location() };
    PID.store(sys::pid(), Relaxed);
    let is_watching = STATE.lock().is_some_and(|mut state| {
        state.memory.note_arguments(argc as usize, argv);
        load::watch_files(&mut state)
    });
    IS_ACTIVE.store(is_watching, Relaxed);
    if is_watching {
        unsafe { sys::__register_atfork(before_fork, after_fork, in_child, 0) };
    }
    unsafe { *sys::__errno_location() = errno };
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
