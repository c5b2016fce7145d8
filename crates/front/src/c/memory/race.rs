//! Finds the operands whose order of evaluation C leaves open, although it matters.

use std::collections::BTreeSet;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{CellId, Fate, Memory, Origin, Usage};
use crate::c::tree::RoutineId;

/// How the operands of one operator or call depend on their order.
#[derive(Clone, Default, PartialEq)]
pub struct Race {
    /// The numbers of the operands that take part.
    pub operands: BTreeSet<usize>,
    /// What one of them may write, and another may use.
    pub cells: BTreeSet<CellId>,
    /// Whether one may stop the run before another has its turn.
    pub stops: bool,
    /// Whether more than two steps use the cells, so that they can interleave.
    pub is_tangled: bool,
}

/// The operands of one operator or call, as a pass has seen them.
pub struct Site {
    pub routine: RoutineId,
    /// The steps of each.
    pub operands: Vec<Vec<Usage>>,
    /// Whether there are statements among them. Otherwise, accesses outside calls are unsequenced,
    /// and no defined program lets those meet.
    pub has_statements: bool,
}

#[derive(Default)]
pub struct Races {
    sites: Vec<(usize, Site)>,
    found: FxHashMap<usize, Race>,
}

impl Memory<'_> {
    /// What earlier passes have found out about the operands that `key` stands for.
    pub fn race(&self, key: usize) -> Option<&Race> {
        self.races.found.get(&key)
    }

    pub fn watch(&mut self, key: usize, site: Site) {
        self.races.sites.push((key, site));
    }

    pub(super) fn find_races(&mut self) {
        let mut calls = FxHashMap::default();
        for (key, mut site) in std::mem::take(&mut self.races.sites) {
            for step in site.operands.iter_mut().flatten() {
                for id in step.calls.clone() {
                    step.add(calls.entry(id).or_insert_with(|| self.usage_of_call(id)));
                }
                let written = step
                    .writes
                    .iter()
                    .flat_map(|&cell| self.overlapping(cell).into_iter().chain([cell]));
                step.writes = written.flat_map(|cell| self.family(cell)).collect();
                for cells in [&mut step.reads, &mut step.writes] {
                    cells.retain(|&cell| self.may_exist_in(cell, site.routine));
                }
            }
            let race = self.race_at(&site, self.race(key).cloned().unwrap_or_default());
            if !race.operands.is_empty() {
                self.has_grown |= self.races.found.insert(key, race.clone()) != Some(race);
            }
        }
    }

    /// Whether `cell` is anything but a local of a function that `routine` has yet to call.
    fn may_exist_in(&self, cell: CellId, routine: RoutineId) -> bool {
        let Origin::Object(id) = self.cells[cell].origin else { return true };
        let object = &self.tree.objects[id];
        let is_active =
            |owner: RoutineId| owner == routine || self.descendants[owner].contains(routine);
        object.is_static || self.has(cell, Fate::Escaped) || object.owner.is_none_or(is_active)
    }

    /// Adds to `race` what the steps of `site` show.
    fn race_at(&self, site: &Site, mut race: Race) -> Race {
        let is_sequenced =
            |step: &Usage| site.has_statements || step.is_called || !step.calls.is_empty();
        let sum = |steps: &mut dyn Iterator<Item = &Usage>| {
            let mut all = Usage::default();
            steps.for_each(|step| all.add(step));
            all
        };
        let sums = site.operands.iter().map(|steps| {
            [sum(&mut steps.iter()), sum(&mut steps.iter().filter(|step| is_sequenced(step)))]
        });
        let (sums, mut racing) = (sums.collect_vec(), 0);
        for (number, steps) in site.operands.iter().enumerate() {
            let others = || sums.iter().enumerate().filter(|(other, _)| *other != number);
            let all = sum(&mut others().map(|(_, [all, _])| all));
            let sequenced = sum(&mut others().map(|(_, [_, sequenced])| sequenced));
            for step in steps {
                let others = if is_sequenced(step) { &all } else { &sequenced };
                let cells = [self.spoilt(step, others), self.spoilt(others, step)].concat();
                let cuts_off =
                    |a: &Usage, b: &Usage| a.stops && (b.may_fail || !b.calls.is_empty());
                let stops = cuts_off(step, others) || cuts_off(others, step);
                race.operands.extend((stops || !cells.is_empty()).then_some(number));
                race.stops |= stops;
                racing += usize::from(!cells.is_empty());
                race.cells.extend(cells);
            }
        }
        race.is_tangled |= racing > 2;
        race
    }

    /// The cells that `writer` may change and `user` uses.
    fn spoilt(&self, writer: &Usage, user: &Usage) -> Vec<CellId> {
        let is_written = |cell: &CellId| {
            writer.writes.contains(cell)
                || writer.runs_unknown_code
                    && self.has(*cell, Fate::Escaped)
                    && !self.is_constant(*cell)
        };
        user.reads.iter().chain(&user.writes).copied().filter(is_written).collect()
    }
}
