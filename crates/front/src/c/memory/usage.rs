//! What functions do to memory, themselves and through their calls.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::{CellId, Fate, Memory, Origin};
use crate::c::tree::RoutineId;

/// What a function does itself, or one step of it.
#[derive(Clone, Default)]
pub struct Usage {
    pub calls: BTreeSet<RoutineId>,
    pub reads: BTreeSet<CellId>,
    /// A cell stands for the fields in it too.
    pub writes: BTreeSet<CellId>,
    pub runs_unknown_code: bool,
    /// Whether it is a step of a function without a body, whose model stands in its caller.
    pub is_called: bool,
    /// Whether it may end the run harmlessly.
    pub stops: bool,
    pub may_fail: bool,
}

impl Usage {
    pub fn add(&mut self, other: &Usage) {
        self.calls.extend(&other.calls);
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
        self.runs_unknown_code |= other.runs_unknown_code;
        self.stops |= other.stops;
        self.may_fail |= other.may_fail;
    }
}

/// The functions that may run during a call of `id`, given those that each one calls.
pub fn descendants(callees: &[Vec<usize>], id: usize) -> FixedBitSet {
    let (mut seen, mut waiting) = (FixedBitSet::new(), vec![id]);
    while let Some(caller) = waiting.pop() {
        for &callee in &callees[caller] {
            seen.grow(callee + 1);
            waiting.extend((!seen.put(callee)).then_some(callee));
        }
    }
    seen
}

impl Memory<'_> {
    pub(super) fn find_descendants(&mut self) {
        let is_pointed_to = |origin| match origin {
            Origin::Object(id) => self.tree.objects[id].address_taken,
            _ => false,
        };
        let matters = self.cells.iter().any(|cell| is_pointed_to(cell.origin));
        let calls: Vec<_> =
            self.usage.iter().map(|own| Vec::from_iter(own.calls.clone())).collect();
        let all: Vec<_> = (0..calls.len()).map(|id| descendants(&calls, id)).collect();
        self.has_grown |= matters && all != self.descendants;
        self.descendants = all;
    }

    /// What a call of `id` does to the cells that other functions can reach.
    pub(super) fn usage_of_call(&self, id: RoutineId) -> Usage {
        let mut all = self.usage[id].clone();
        self.descendants[id].ones().for_each(|callee| all.add(&self.usage[callee]));
        for cells in [&mut all.reads, &mut all.writes] {
            cells.retain(|&cell| self.is_lasting(cell) && !self.is_constant(cell));
        }
        all
    }

    /// Lets code that is not modelled do what the functions do that it has been given.
    pub(super) fn run_callbacks(&mut self) {
        for callback in self.callbacks.clone() {
            let Usage { reads, writes, .. } = self.usage_of_call(callback);
            writes.into_iter().for_each(|cell| self.mark(cell, Fate::Escaped));
            if self.is_concurrent {
                reads.into_iter().for_each(|cell| self.mark(cell, Fate::Shared));
            }
        }
        if self.is_concurrent {
            // A thread may hold a pointer to anything that has escaped, as its argument does.
            let escaped = self.roots_that(Fate::Escaped).filter(|&root| !self.is_constant(root));
            for root in escaped.collect::<Vec<_>>() {
                self.mark(root, Fate::Shared);
            }
        }
    }
}
