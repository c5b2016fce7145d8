//! The calls that were entered and have not ended.

use invaria_logic::Value;
use rustc_hash::FxHashMap;

use super::{Sample, SiteId, extent};

/// The values that open calls may hold. Where exits are not recorded, as for exceptions in most
/// traces, calls pile up without end; past this limit, the older half is given up.
const MAX_HELD: usize = 2 << 20;
/// The outermost calls, such as `main`, do return in the end, and are never given up.
const OUTERMOST: usize = 64;

/// The entry of a call.
pub(super) struct Call {
    pub site: SiteId,
    pub values: Vec<Option<Value>>,
    pub unmodified: Vec<u32>,
    pub line: u64,
    function: usize,
    /// The number of entries before this one.
    order: u64,
    weight: usize,
}

impl Call {
    pub fn sample(&self) -> Sample<'_> {
        Sample { site: self.site, call: None, values: &self.values, unmodified: &self.unmodified }
    }
}

#[derive(Default)]
pub(super) struct OpenCalls {
    numbered: FxHashMap<u64, Call>,
    /// The calls without a number, innermost last.
    stack: Vec<Call>,
    /// How many of those are of each function.
    stacked: FxHashMap<usize, usize>,
    entries: u64,
    held: usize,
}

impl OpenCalls {
    /// Opens a call, and returns those that can no longer end.
    pub fn enter(&mut self, function: usize, sample: Sample<'_>, line: u64) -> Vec<Call> {
        // Repeated sequences are shared, so each counts for a part of its length.
        let behind: usize = sample.values.iter().flatten().map(extent).sum();
        let call = Call {
            site: sample.site,
            values: sample.values.to_vec(),
            unmodified: sample.unmodified.to_vec(),
            line,
            function,
            order: self.entries,
            weight: 4 + sample.values.len() + behind / 2,
        };
        self.entries += 1;
        self.held += call.weight;
        let mut lost = Vec::new();
        if let Some(number) = sample.call {
            lost.extend(self.numbered.insert(number, call));
        } else {
            *self.stacked.entry(function).or_default() += 1;
            self.stack.push(call);
        }
        if self.held > MAX_HELD && self.numbered.len() + self.stack.len() > 4 * OUTERMOST {
            lost.extend(self.give_up_older_half());
        }
        self.held -= lost.iter().map(|call| call.weight).sum::<usize>();
        lost
    }

    /// Ends a call of `function`. Returns its entry, and the calls inside it that did not end.
    pub fn leave(&mut self, function: usize, number: Option<u64>) -> (Option<Call>, Vec<Call>) {
        let mut inner = Vec::new();
        let call = match number {
            Some(number) => {
                let is_own = self.numbered.get(&number).is_some_and(|c| c.function == function);
                is_own.then(|| self.numbered.remove(&number)).flatten()
            }
            None if self.stacked.get(&function).is_none_or(|&count| count == 0) => None,
            None => loop {
                let Some(call) = self.stack.pop() else { break None };
                *self.stacked.entry(call.function).or_default() -= 1;
                if call.function == function {
                    break Some(call);
                }
                inner.push(call);
            },
        };
        self.held -= call.iter().chain(&inner).map(|call| call.weight).sum::<usize>();
        (call, inner)
    }

    /// The site of each open call.
    pub fn sites(&self) -> impl Iterator<Item = SiteId> {
        self.numbered.values().chain(&self.stack).map(|call| call.site)
    }

    /// All the open calls, oldest first.
    pub fn drain(&mut self) -> Vec<Call> {
        let OpenCalls { numbered, stack: mut calls, .. } = std::mem::take(self);
        calls.extend(numbered.into_values());
        calls.sort_by_key(|call| call.order);
        calls
    }

    fn give_up_older_half(&mut self) -> Vec<Call> {
        let mut orders: Vec<_> =
            self.numbered.values().chain(&self.stack).map(|c| c.order).collect();
        orders.sort_unstable();
        let old = orders[OUTERMOST]..orders[orders.len() / 2];
        let mut lost: Vec<_> =
            self.stack.extract_if(.., |call| old.contains(&call.order)).collect();
        lost.iter().for_each(|call| *self.stacked.entry(call.function).or_default() -= 1);
        lost.extend(self.numbered.extract_if(|_, call| old.contains(&call.order)).map(|(_, c)| c));
        lost.sort_by_key(|call| call.order);
        lost
    }
}
