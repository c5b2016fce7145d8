//! Which calls of a hot function are watched. The rule is that of the other recorders.

use crate::protocol::Plan;

#[derive(Clone, Copy, Default)]
pub struct Schedule {
    /// The number of the next call to watch, from 0.
    due: u64,
    /// Whether calls are passed over before that one.
    pub has_gap: bool,
    cost: u64,
    last_cost: u64,
}

impl Schedule {
    /// Takes the call that was due, and tells how many calls later the next one is.
    pub fn advance(&mut self, plan: &Plan) -> u64 {
        let spread = match plan.sample_after {
            0 if self.cost >= plan.budget && self.due >= 100 => {
                self.cost.saturating_mul(4 + self.last_cost / 32) / plan.budget
            }
            full @ 1.. if self.due >= full => 2 * self.due / full,
            _ => 1,
        };
        let gap = 1 + (self.due.wrapping_mul(2_654_435_761) >> 16) % spread;
        (self.due, self.has_gap) = (self.due + gap, gap > 1);
        gap
    }

    /// Counts a sample of this many bytes, also in what the process has `spent`.
    pub fn charge(&mut self, bytes: usize, spent: &mut u64, plan: &Plan) {
        self.last_cost = 4 * bytes.saturating_sub(96).max(1) as u64;
        self.cost += self.last_cost * (1 + *spent / plan.budget);
        *spent += self.last_cost;
    }
}
