//! The places to report, and the variables that their facts may mention.

use std::collections::{BTreeMap, BTreeSet};

use invaria_base::Diagnostic;
use invaria_logic::{Element, Op, Sort, Term, Var};
use invaria_program::{Command, FunctionId, Point, PointId, PointKind};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Lowering;
use super::call::Argument;
use super::cleanup::{Footprint, touched_before};
use super::view::Reached;
use crate::c::lexer::Span;
use crate::c::memory::{Cell, CellId, Fate, Origin};
use crate::c::tree::{Definition, ObjectId, RoutineId};
use crate::c::types::Kind;

#[derive(Default)]
pub struct Points {
    names: FxHashMap<String, usize>,
    traces: FxHashMap<RoutineId, PointId>,
    /// The numbers of the lines asked for that have their points.
    placed: BTreeSet<usize>,
    /// The variable that shows each number behind a pointer, and the variables that it rests on.
    pub ghosts: BTreeMap<(ObjectId, String), (Var, BTreeSet<Var>)>,
    arrays: BTreeMap<PointId, Vec<Reached>>,
    frames: BTreeMap<FunctionId, Frame>,
}

/// What a function needs for the values that variables had at its entry.
#[derive(Default)]
struct Frame {
    /// The edges that are left free to set ghosts.
    entry_edge: usize,
    exit_edge: usize,
    /// The visible parameters, and the numbers behind them.
    parameters: Vec<Var>,
    ghosts: Vec<Var>,
}

impl Lowering<'_, '_> {
    /// The variables of `cell` that facts may mention: scalars, and plain arrays of integers.
    fn shown(&self, cell: CellId) -> Vec<Var> {
        let is_faithful = |&id: &CellId| {
            let Cell { ty, root, is_repeated, total, .. } = &self.memory.cells[id];
            let is_flat = matches!(&ty.kind, Kind::Array(element, _) if !element.is_array());
            (!is_repeated || is_flat && *total == ty.count())
                && !ty.element().volatile
                && !self.memory.has(id, Fate::Shared)
                && !self.memory.is_dynamic(id)
                && !self.memory.cells[*root].name.is_empty()
        };
        let cells = self.memory.family(cell).into_iter().filter(is_faithful);
        let vars = cells.filter_map(|id| self.variables.stores.get(&id)).map(|store| store.value);
        vars.filter(|var| var.sort.is_number() || var.sort == Sort::Array(Element::Int)).collect()
    }

    fn add_point(
        &mut self,
        name: String,
        kind: PointKind,
        at: usize,
        variables: Vec<Var>,
    ) -> PointId {
        let count = self.points.names.entry(name.clone()).or_default();
        *count += 1;
        let name = if *count > 1 { format!("{name}#{count}") } else { name };
        let position = Some(self.tree.tokens.position(at));
        let (function, views) = (self.body.id, Vec::new());
        self.program.points.push(Point { name, kind, function, position, variables, views });
        self.program.points.len() - 1
    }

    /// Observes `objects`, and what lies behind them.
    fn observe_objects(&mut self, suffix: &str, kind: PointKind, at: usize, objects: &[ObjectId]) {
        let Some(routine) = self.body.routine.filter(|_| !self.tree.tokens.is_system(at)) else {
            return;
        };
        let cells: Vec<_> = objects.iter().map(|&id| self.memory.object(id)).collect();
        let mut variables: Vec<_> = cells.into_iter().flat_map(|cell| self.shown(cell)).collect();
        let parameters =
            self.tree.routines[routine].definition().map_or(&[][..], |own| &own.parameters);
        // A `return` may have come before the declaration of a local.
        let is_set = |id: &ObjectId| kind != PointKind::Exit || parameters.contains(id);
        let objects = objects.iter().copied().filter(is_set).collect_vec();
        let arrays = self.arrays_behind(&objects, parameters);
        let views = self.numbers_behind(&objects);
        variables.extend(views.iter().map(|(ghost, _)| *ghost));
        let point =
            self.add_point(format!("{}:{suffix}", self.body.graph.name), kind, at, variables);
        self.points.arrays.insert(point, arrays);
        // A proof that starts at the point needs to be told again what the ghosts stand for.
        let meaning =
            Term::all(views.iter().map(|(ghost, value)| Term::from(*ghost).with(Op::Eq, value)));
        self.emit(Command::Assign(views));
        self.emit(Command::Observe(point));
        self.assume(meaning);
    }

    /// The locals in scope that no other hides.
    fn in_scope(&self) -> Vec<ObjectId> {
        let name = |&&id: &&ObjectId| &self.tree.objects[id].name;
        let mut objects: Vec<_> = self.body.visible.iter().rev().unique_by(name).copied().collect();
        objects.reverse();
        objects
    }

    pub(super) fn observe(&mut self, kind: PointKind, at: usize) {
        self.observe_objects(&format!("loop@{}", self.line_of(at)), kind, at, &self.in_scope());
    }

    /// Observes the lines that were asked for, up to that of the token `at`.
    pub(super) fn observe_lines(&mut self, at: usize) {
        let Some(routine) = self.body.routine.filter(|_| !self.options.lines.is_empty()) else {
            return;
        };
        let (here, first) =
            (self.tree.tokens.position(at), self.line_of(self.tree.routines[routine].at));
        for (number, wanted) in self.options.lines.iter().enumerate() {
            let file = wanted.file.as_deref().unwrap_or(self.main_file.as_ref());
            if std::path::Path::new(&*here.file).ends_with(file.strip_prefix(".").unwrap_or(file))
                && (first..=here.line as u32).contains(&wanted.line)
                && self.points.placed.insert(number)
            {
                self.observe_objects(
                    &format!("line@{}", wanted.line),
                    PointKind::Line,
                    at,
                    &self.in_scope(),
                );
            }
        }
    }

    pub(super) fn observe_entry(&mut self, at: usize) {
        let objects = self.body.visible.clone();
        let cells: Vec<_> = objects.iter().map(|&id| self.memory.object(id)).collect();
        let parameters = cells.into_iter().flat_map(|cell| self.shown(cell)).collect();
        let views = self.numbers_behind(&objects);
        let ghosts = views.iter().map(|(ghost, _)| *ghost).collect();
        self.emit(Command::Assign(views));
        let frame =
            Frame { entry_edge: self.body.graph.edges.len(), exit_edge: 0, parameters, ghosts };
        self.points.frames.insert(self.body.id, frame);
        self.emit(Command::SKIP);
        if self.entry.is_some() && self.entry != self.body.routine {
            self.observe_objects("entry", PointKind::Entry, at, &objects);
        }
    }

    pub(super) fn observe_exit(&mut self, definition: &Definition) {
        let edge = self.body.graph.edges.len();
        self.points.frames.entry(self.body.id).or_default().exit_edge = edge;
        self.emit(Command::SKIP);
        let mut objects = definition.parameters.clone();
        if matches!(&*self.body.graph.name, "main" | "mainQ") {
            objects.extend(self.body.visible.iter().skip(objects.len()));
        }
        objects.push(definition.result);
        self.observe_objects("exit", PointKind::Exit, definition.span.end - 1, &objects);
    }

    /// A call of a `vtrace` function.
    pub(super) fn trace(&mut self, id: RoutineId, arguments: &[Argument], span: Span) {
        let routine = &self.tree.routines[id];
        let numbers = || arguments.iter().enumerate().filter(|(_, own)| own.ty.is_arithmetic());
        let point = self.points.traces.get(&id).copied().unwrap_or_else(|| {
            let variables = numbers().map(|(number, own)| {
                let name = routine.parameter_names.get(number).filter(|name| !name.is_empty());
                self.variable(
                    &name.cloned().unwrap_or_else(|| self.tree.tokens.text(own.span)),
                    &own.ty,
                    false,
                )
            });
            let variables = variables.collect();
            self.add_point(routine.name.clone(), PointKind::Trace, span.start, variables)
        });
        self.points.traces.insert(id, point);
        let variables = self.program.points[point].variables.clone();
        let updates: Vec<_> = variables
            .iter()
            .zip(numbers())
            .map(|(var, (_, own))| (*var, own.value.term()))
            .collect();
        if updates.len() == variables.len()
            && updates
                .iter()
                .all(|(var, term)| (var.sort == Sort::Real) == (term.sort() == Sort::Real))
        {
            self.emit(Command::Assign(updates));
        } else {
            variables.into_iter().for_each(|var| self.emit(Command::Approximate(var)));
        }
        self.emit(Command::Observe(point));
    }

    pub(super) fn check_lines(&self) -> Result<(), Diagnostic> {
        let missed =
            self.options.lines.iter().enumerate().find(|(at, _)| !self.points.placed.contains(at));
        missed.map_or(Ok(()), |(_, line)| {
            Err(Diagnostic::new(format!(
                "--at {line}: this line is in no function that is analysed"
            )))
        })
    }

    /// The variables of the globals that facts may mention, in the order of their declarations.
    fn shown_globals(&self) -> Vec<Var> {
        let roots = self.memory.cells.iter().enumerate().filter_map(|(id, cell)| {
            let Origin::Object(number) = cell.origin else { return None };
            let object = &self.tree.objects[number];
            let is_stream = !object.is_defined && object.ty.pointee().is_some();
            let is_global = object.is_static && object.owner.is_none();
            // The fields of a constant would be listed at every point.
            let is_table = object.ty.constant && !object.ty.is_scalar() && !object.ty.is_array();
            (cell.root == id && is_global && !is_stream && !is_table).then_some((number, id))
        });
        roots.sorted().flat_map(|(_, root)| self.shown(root)).collect()
    }

    /// Gives each of `vars` a copy with the name that `rename` makes, which is set at an edge.
    fn copy_at(
        &mut self,
        (function, edge): (FunctionId, usize),
        vars: &[(Var, Var)],
        rename: fn(&str) -> String,
    ) -> BTreeMap<Var, Var> {
        let (mut copies, mut updates) = (BTreeMap::new(), Vec::new());
        for &(var, source) in vars {
            let copy = self.copy_of(var, Some(&rename(self.program.scope.name(var))));
            self.program.variables[copy.index()].entry_value_of = Some(var);
            copies.insert(var, copy);
            updates.push((copy, source.into()));
        }
        self.program.functions[function].edges[edge].command = Command::Assign(updates);
        copies
    }

    /// Adds the globals and the values at entry to the points, and drops the locals that have no value.
    pub(super) fn complete_points(&mut self, footprints: &[Footprint]) {
        let globals = self.shown_globals();
        let behind: FxHashMap<_, _> = self.points.ghosts.values().cloned().collect();
        let points = (0..self.program.points.len())
            .filter(|&id| self.program.points[id].kind != PointKind::Trace)
            .into_group_map_by(|&id| self.program.points[id].function);
        for (function, frame) in std::mem::take(&mut self.points.frames) {
            let Footprint { used, written } = &footprints[function];
            let points = points.get(&function).map_or(&[][..], Vec::as_slice);
            let mut arrays: Vec<Vec<_>> =
                points.iter().map(|id| self.points.arrays.remove(id).unwrap_or_default()).collect();
            for own in &mut arrays {
                own.retain(|array| {
                    let is_local = !frame.parameters.contains(&array.root);
                    let exists = |var: Var| is_local || self.program.variable(var).global;
                    array.contents().all(|var| used.contains(&var) && exists(var))
                });
            }
            let globals = globals.iter().copied().filter(|var| used.contains(var)).collect_vec();
            let is_main = !self.memory.is_open && self.program.entries[0].function == function;
            // In a whole program, every call would pay for a copy of the arrays that it changes.
            let is_kept =
                |var: &Var| written.contains(var) && (var.sort.is_number() || self.memory.is_open);
            let changed = (frame.parameters.iter().chain(globals.iter().filter(|_| !is_main)))
                .filter(|var| is_kept(var))
                .chain(frame.ghosts.iter().filter(|own| !behind[own].is_disjoint(written)))
                .copied()
                .collect_vec();
            let passed = arrays.iter().flatten().filter(|own| frame.parameters.contains(&own.root));
            let hidden =
                passed.flat_map(|own| own.element.occurrences().chain(own.object.occurrences()));
            let kept = changed.iter().copied().chain(hidden.filter(is_kept));
            let kept = kept.unique().map(|var| (var, var)).collect_vec();
            let origs =
                self.copy_at((function, frame.entry_edge), &kept, |name| format!("orig({name})"));
            // At the exit, a parameter stands for its value at the entry, as in ACSL.
            let parameters =
                frame.parameters.iter().filter_map(|var| Some((*var, *origs.get(var)?)));
            let restored =
                self.copy_at((function, frame.exit_edge), &parameters.collect_vec(), str::to_owned);
            let has_value = touched_before(&self.program, function, footprints);
            for (&id, arrays) in points.iter().zip(arrays) {
                let Point { kind, variables, .. } = &mut self.program.points[id];
                let kind = *kind;
                let restored =
                    |var: Var| restored.get(&var).copied().filter(|_| kind == PointKind::Exit);
                variables.retain(|&var| has_value(id, var));
                let arrays =
                    arrays.into_iter().filter(|own| variables.contains(&own.root)).collect_vec();
                let locals = variables.iter().map(|&var| restored(var).unwrap_or(var));
                let earlier = changed
                    .iter()
                    .filter(|&&var| kind != PointKind::Entry && restored(var).is_none());
                let all =
                    locals.chain(globals.iter().copied()).chain(earlier.map(|var| origs[var]));
                *variables = all.unique_by(|&var| self.program.scope.name(var)).collect();
                for array in arrays {
                    let is_passed =
                        kind != PointKind::Entry && frame.parameters.contains(&array.root);
                    let at_entry =
                        |var| restored(var).or(origs.get(&var).copied()).filter(|_| is_passed);
                    let views = self.views_of(&array, at_entry, written, kind);
                    self.program.points[id].views.extend(views);
                }
            }
        }
    }
}
