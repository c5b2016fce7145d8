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
use crate::c::lexer::Span;
use crate::c::memory::{Cell, CellId, Fate, Origin};
use crate::c::tree::{Definition, Expr, ExprKind, ObjectId, RoutineId};
use crate::c::types::Kind;

/// What is read through pointer variables, such as `*p` and `s->size`. It outlasts a pass.
#[derive(Default)]
pub struct Views {
    used: BTreeMap<ObjectId, BTreeMap<String, Expr>>,
    /// The pointers that are assigned after their declarations.
    moving: BTreeSet<ObjectId>,
}

#[derive(Default)]
pub struct Points {
    names: FxHashMap<String, usize>,
    traces: FxHashMap<RoutineId, PointId>,
    /// The numbers of the lines asked for that have their points.
    placed: BTreeSet<usize>,
    /// The variable that shows each view, and the variables behind it.
    ghosts: BTreeMap<(ObjectId, String), (Var, BTreeSet<Var>)>,
    frames: BTreeMap<FunctionId, Frame>,
}

/// What a function needs for the values that variables had at its entry.
#[derive(Default)]
struct Frame {
    /// The edges that are left free to set ghosts.
    entry_edge: usize,
    exit_edge: usize,
    /// The visible parameters, and the views through them.
    parameters: Vec<Var>,
    views: Vec<Var>,
}

impl Lowering<'_, '_> {
    /// Notes that the function uses `place`, in case it is a number behind a pointer variable.
    pub(super) fn note_view(&mut self, place: &Expr) {
        let (mut base, mut path) = (place, Vec::new());
        while let ExprKind::Member(whole, number) = &base.kind {
            path.extend(
                self.tree.types.record(&whole.ty).map(|own| own.fields[*number].name.as_str()),
            );
            base = whole;
        }
        if let ExprKind::Deref(pointer) = &base.kind
            && let ExprKind::Object(id) = pointer.kind
            && place.ty.integer().is_some()
            && place.pure
        {
            let (own, path) = (
                &self.tree.objects[id].name,
                path.iter().rev().filter(|own| !own.is_empty()).join("."),
            );
            let name = if path.is_empty() { format!("*{own}") } else { format!("{own}->{path}") };
            let is_new =
                self.views.used.entry(id).or_default().insert(name, place.clone()).is_none();
            self.memory.learn(is_new);
        }
    }

    pub(super) fn note_move(&mut self, target: &Expr) {
        if let (ExprKind::Object(id), Some(_)) = (&target.kind, target.ty.pointee()) {
            let is_new = self.views.moving.insert(*id);
            self.memory.learn(is_new);
        }
    }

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

    /// The ghosts of the views through `objects`, each with its present value.
    fn views_of(&mut self, objects: &[ObjectId]) -> Vec<(Var, Term)> {
        let mut ghosts = Vec::new();
        for &id in objects {
            let is_still = !self.views.moving.contains(&id) && !self.tree.objects[id].address_taken;
            let views = self.views.used.get(&id).filter(|_| is_still).cloned();
            for (name, expr) in views.into_iter().flatten() {
                let place = self.unchecked(|own| own.place(&expr));
                let is_shared =
                    place.choices.iter().any(|own| self.memory.has(own.cell, Fate::Shared));
                if place.choices.is_empty() || is_shared {
                    continue;
                }
                let (value, key) = (self.load(&place).term(), (id, name));
                let known = self.points.ghosts.get(&key).map(|(ghost, _)| *ghost);
                let ghost = known.unwrap_or_else(|| self.variable(&key.1, &expr.ty, false));
                self.points.ghosts.insert(key, (ghost, value.variables()));
                ghosts.push((ghost, value));
            }
        }
        ghosts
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
        self.program.points.push(Point { name, kind, function: self.body.id, position, variables });
        self.program.points.len() - 1
    }

    /// Observes `objects`, and the views through them.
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
        let views = self.views_of(&objects.iter().copied().filter(is_set).collect_vec());
        variables.extend(views.iter().map(|(ghost, _)| *ghost));
        let point =
            self.add_point(format!("{}:{suffix}", self.body.graph.name), kind, at, variables);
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
        let views = self.views_of(&objects);
        let ghosts = views.iter().map(|(ghost, _)| *ghost).collect();
        self.emit(Command::Assign(views));
        let frame = Frame {
            entry_edge: self.body.graph.edges.len(),
            exit_edge: 0,
            parameters,
            views: ghosts,
        };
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
            (cell.root == id && is_global && !is_stream).then_some((number, id))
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
            .into_group_map_by(|&id| self.program.points[id].function);
        for (function, frame) in std::mem::take(&mut self.points.frames) {
            let Footprint { used, written } = &footprints[function];
            let globals = globals.iter().copied().filter(|var| used.contains(var)).collect_vec();
            let is_main = !self.memory.is_open && self.program.entries[0].function == function;
            let changed = (frame.parameters.iter().chain(globals.iter().filter(|_| !is_main)))
                .filter(|var| written.contains(var) && var.sort.is_number())
                .chain(frame.views.iter().filter(|own| !behind[own].is_disjoint(written)))
                .map(|&var| (var, var))
                .collect_vec();
            let origs = self
                .copy_at((function, frame.entry_edge), &changed, |name| format!("orig({name})"));
            // At the exit, a parameter stands for its value at the entry, as in ACSL.
            let parameters =
                frame.parameters.iter().filter_map(|var| Some((*var, *origs.get(var)?)));
            let restored =
                self.copy_at((function, frame.exit_edge), &parameters.collect_vec(), str::to_owned);
            let has_value = touched_before(&self.program, function, footprints);
            for &id in points.get(&function).into_iter().flatten() {
                let Point { kind, variables, .. } = &mut self.program.points[id];
                let is_restored =
                    |var: &Var| *kind == PointKind::Exit && restored.contains_key(var);
                if *kind == PointKind::Trace {
                    continue;
                }
                let locals = variables.iter().filter(|&&var| has_value(id, var));
                let locals = locals.map(|var| if is_restored(var) { &restored[var] } else { var });
                let earlier = changed
                    .iter()
                    .filter(|(var, _)| *kind != PointKind::Entry && !is_restored(var));
                let all = locals.chain(&globals).chain(earlier.map(|(var, _)| &origs[var]));
                *variables = all.copied().unique_by(|&var| self.program.scope.name(var)).collect();
            }
        }
    }
}
