//! Ends the command when the deadline passes.

use std::fs;
use std::time::{Duration, Instant};

use invaria_base::Stop;

/// The time that the command has to end by itself, before each signal.
const GRACE: Duration = Duration::from_secs(1);

/// Asks the command and the processes under it to end, and then makes them.
pub struct Stopper {
    signals: Vec<(Instant, i32)>,
    processes: Vec<i32>,
}

impl Stopper {
    pub fn new(cause: Stop) -> Stopper {
        // An interrupt from a terminal has reached the command too, which may be tidying up.
        let first = Instant::now() + if cause == Stop::Interrupt { GRACE } else { Duration::ZERO };
        let signals = vec![(first + GRACE, libc::SIGKILL), (first, libc::SIGTERM)];
        Stopper { signals, processes: Vec::new() }
    }

    /// Sends the signal that is due, if any. The command must not yet have ended.
    pub fn press(&mut self, command: u32) {
        if let Some((_, signal)) = self.signals.pop_if(|(due, _)| *due <= Instant::now()) {
            self.processes.clear();
            self.find(command as i32);
            for &process in &self.processes {
                // SAFETY: `kill` takes no pointers.
                unsafe { libc::kill(process, signal) };
            }
        }
    }

    fn find(&mut self, process: i32) {
        self.processes.push(process);
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten()
        {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            children.split_whitespace().flat_map(str::parse).for_each(|child| self.find(child));
        }
    }
}
