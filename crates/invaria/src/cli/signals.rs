//! How a command ends before its time: at an interrupt, at the deadline, or at a limit of file size.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use invaria::{Deadline, Diagnostic};

use super::{Exit, message};

const TICK: Duration = Duration::from_millis(100);
/// Past its deadline, a command that computes nothing for this many ticks is waiting for input.
const MAX_IDLE_TICKS: u32 = 20;
/// The processor time in a tick that looking at the clock can explain.
const IDLE_WORK: Duration = Duration::from_millis(1);

/// Makes a first SIGINT, SIGTERM or SIGHUP pass `deadline`, and a second end the process.
pub fn install(deadline: &Deadline) -> Result<(), Diagnostic> {
    // With a handler, a write past `ulimit -f` is an error like any other. Unlike ignoring the
    // signal, a handler is not passed on to a recorded program.
    extern "C" fn carry_on(_: libc::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGXFSZ, carry_on as *const () as libc::sighandler_t) };

    let (deadline, mut is_second) = (deadline.clone(), false);
    let handler = ctrlc::set_handler(move || {
        if std::mem::replace(&mut is_second, true) {
            abandon("ended by a second interrupt");
        }
        deadline.interrupt();
    });
    handler.map_err(|error| Diagnostic::new(error.to_string()))
}

/// Waits until the sender of `running` is dropped. A command that is blocked on a pipe or on the
/// preprocessor cannot see its `deadline`, so it is ended from here, unless it `may_wait`.
pub fn watch(running: &Receiver<()>, deadline: &Deadline, may_wait: &AtomicBool) {
    let (mut idle_ticks, mut work) = (0, processor_time());
    while running.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        let Err(stop) = deadline.check() else { continue };
        let before = std::mem::replace(&mut work, processor_time());
        idle_ticks = if work - before < IDLE_WORK { idle_ticks + 1 } else { 0 };
        if idle_ticks >= MAX_IDLE_TICKS && !may_wait.load(Ordering::Relaxed) {
            abandon(&format!("{stop}, while waiting for input"));
        }
    }
}

/// Ends the process at once. Its helpers and temporary files go with it.
fn abandon(reason: &str) -> ! {
    message::error(&Diagnostic::new(reason));
    std::process::exit(Exit::Incomplete as i32)
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` outlives the call.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
