//! Effort is counted in steps, so that results repeat. The clock is only the outer deadline.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Why a search ended before it was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It used up its steps. The same input always stops at the same place.
    Steps,
    /// The clock ran out.
    Deadline,
    /// The user interrupted it.
    Interrupt,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::Steps => "the search reached its limit of effort",
            Stop::Deadline => "cut short by the deadline",
            Stop::Interrupt => "cut short by an interrupt",
        })
    }
}

/// The time at which a whole run must wind up. Clones share one interrupt switch.
#[derive(Clone, Debug, Default)]
pub struct Deadline {
    at: Option<Instant>,
    interrupted: Arc<AtomicBool>,
}

impl Deadline {
    /// A deadline that passes after `time`. The default never does, unless interrupted.
    pub fn after(time: Duration) -> Self {
        Deadline { at: Instant::now().checked_add(time), ..Deadline::default() }
    }

    /// Makes this deadline and its clones pass now.
    pub fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    /// Fails once the deadline has passed.
    pub fn check(&self) -> Result<(), Stop> {
        if self.interrupted.load(Ordering::Relaxed) {
            Err(Stop::Interrupt)
        } else if self.at.is_some_and(|at| Instant::now() >= at) {
            Err(Stop::Deadline)
        } else {
            Ok(())
        }
    }

    /// The steps allowed to one search under this deadline.
    pub fn budget(&self, steps: u64) -> Budget {
        Budget { left: steps, unclocked: 0, deadline: self.clone() }
    }
}

/// The steps left to one search.
#[derive(Clone, Debug)]
pub struct Budget {
    left: u64,
    unclocked: u64,
    deadline: Deadline,
}

impl Budget {
    /// Reading the clock costs about as much as a step, so it is read once in this many.
    const CLOCK_INTERVAL: u64 = 256;

    /// A budget that never runs out.
    pub fn unlimited() -> Self {
        Deadline::default().budget(u64::MAX)
    }

    /// Takes `steps`, or says why the search must end. After one failure, every call fails.
    #[inline]
    pub fn spend(&mut self, steps: u64) -> Result<(), Stop> {
        self.left = self.left.saturating_sub(steps);
        self.unclocked = self.unclocked.saturating_add(steps);
        if self.unclocked >= Self::CLOCK_INTERVAL {
            self.deadline.check()?;
            self.unclocked = 0;
        }
        if self.left == 0 { Err(Stop::Steps) } else { Ok(()) }
    }

    /// The steps not yet spent.
    pub fn left(&self) -> u64 {
        self.left
    }

    /// The deadline that this budget runs under.
    pub fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    /// Runs `search` on at most `steps` of this budget, and charges what it spent.
    pub fn lend<T>(&mut self, steps: u64, search: impl FnOnce(&mut Budget) -> T) -> T {
        let kept = self.left.saturating_sub(steps);
        self.left -= kept;
        let result = search(self);
        self.left += kept;
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loan_is_capped_and_charged() {
        let mut budget = Deadline::default().budget(100);
        assert_eq!(budget.lend(10, |loan| loan.spend(50)), Err(Stop::Steps));
        assert_eq!(budget.left(), 90);
    }

    #[test]
    fn an_interrupt_reaches_every_budget() {
        let deadline = Deadline::default();
        let mut budget = deadline.budget(u64::MAX);
        deadline.interrupt();
        assert_eq!(budget.spend(1000), Err(Stop::Interrupt));
        assert_eq!(budget.spend(1), Err(Stop::Interrupt));
    }
}
