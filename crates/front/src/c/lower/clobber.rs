//! Writes whose place or value is not modelled.

use std::collections::BTreeSet;

use invaria_logic::{Op, Sort, Term, Var};
use invaria_program::{Command, FunctionId, Location, Variable};

use super::cleanup::{callees, footprints};
use super::{Lowering, between};
use crate::c::memory::{CellId, Fate, Target, Targets, descendants};

/// A gap in a graph, for approximating variables that may not all exist yet.
pub struct Clobber {
    function: FunctionId,
    from: Location,
    to: Location,
    line: u32,
    /// What is forgotten.
    targets: Targets,
    /// What was written, so that the cells which may overlap it are forgotten.
    written: Vec<CellId>,
}

fn cells_of(targets: &Targets) -> impl Iterator<Item = CellId> {
    targets.iter().filter_map(|target| match *target {
        Target::Cell(cell) | Target::Within(cell) => Some(cell),
        _ => None,
    })
}

impl Lowering<'_, '_> {
    /// Writes anything to `targets`.
    pub(super) fn clobber(&mut self, targets: &Targets) {
        if targets.iter().any(|own| matches!(own, Target::Foreign | Target::Untyped(_))) {
            self.memory.escape(&[Target::Foreign].into());
            self.run_unknown_code();
        }
        if cells_of(targets).next().is_some() {
            self.note(|usage| usage.writes.extend(cells_of(targets)));
            self.forget(targets.clone());
            self.overlap(cells_of(targets));
        }
    }

    pub(super) fn forget(&mut self, targets: Targets) {
        self.leave_gap(targets, Vec::new());
    }

    /// Forgets what may share its bytes with the `written` cells, although it has another type.
    pub(super) fn overlap(&mut self, written: impl Iterator<Item = CellId>) {
        let written = written.filter(|&cell| self.memory.is_exposed(cell)).collect();
        self.leave_gap(Targets::new(), written);
    }

    fn leave_gap(&mut self, targets: Targets, written: Vec<CellId>) {
        // The parts that an initializer sets do not overlap.
        if !self.body.is_initializer && (!targets.is_empty() || !written.is_empty()) {
            let (from, to) = (self.body.here, self.location());
            let (function, line) = (self.body.id, self.body.line);
            self.clobbers.push(Clobber { function, from, to, line, targets, written });
            self.body.here = to;
        }
    }

    /// For each function, the globals of all the runs that may call it.
    fn globals_around(&mut self) -> Vec<BTreeSet<Var>> {
        let mut around = vec![BTreeSet::new(); self.program.functions.len()];
        let (used, callees) = (footprints(&mut self.program), callees(&self.program));
        for start in self.program.entries.iter().map(|entry| entry.start) {
            let is_global = |var: &&Var| self.program.variable(**var).global;
            for callee in descendants(&callees, start).ones() {
                around[callee].extend(used[start].used.iter().filter(is_global));
            }
        }
        around
    }

    pub(super) fn fill_clobbers(&mut self) {
        if self.memory.roots_that(Fate::Aliased).any(|root| self.memory.describes_buffer(root)) {
            self.assumptions.insert("no buffer overlaps a struct that points to one");
        }
        let mut around = None;
        for Clobber { function, mut from, to, line, targets, written } in
            std::mem::take(&mut self.clobbers)
        {
            let overlapping = written.iter().flat_map(|&cell| self.memory.overlapping(cell));
            let cells: BTreeSet<_> = cells_of(&targets).chain(overlapping).collect();
            let mut vars: BTreeSet<_> =
                cells.into_iter().flat_map(|cell| self.vars_behind(cell)).collect();
            if !written.is_empty() && !vars.is_empty() {
                let around = &around.get_or_insert_with(|| self.globals_around())[function];
                vars.retain(|var| around.contains(var) || !self.program.variable(*var).global);
            }
            let overlaps = (!written.is_empty() && !vars.is_empty()).then(|| self.overlaps());
            let graph = &mut self.program.functions[function];
            if let Some(overlaps) = overlaps {
                graph.connect(from, to, Command::Assume(!overlaps.clone()), line);
                from = graph.append(from, Command::Assume(overlaps), line);
            }
            for var in vars {
                from = graph.append(from, Command::Approximate(var), line);
            }
            graph.connect(from, to, Command::SKIP, line);
        }
    }

    /// Whether the environment's bytes lie over other objects. That is an input, so that the runs
    /// in which they do not stay exact.
    fn overlaps(&mut self) -> Term {
        let var = *self.variables.overlap.get_or_insert_with(|| {
            let (range, usual) = (Some(between(0, 1)), Some(between(0, 0)));
            let variable = Variable { global: true, range, usual, ..Variable::default() };
            self.program.declare("\\overlap", Sort::Int, variable)
        });
        Term::from(var).with(Op::Gt, 0)
    }
}
