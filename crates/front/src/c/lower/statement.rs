//! Statements, and the function that they make up.

use std::collections::BTreeMap;
use std::sync::Arc;

use invaria_logic::{Array, Op, Term, Value as Constant, Var};
use invaria_program::{CheckKind, Command, Function, Location, PointKind};

use super::access::Source;
use super::value::Value;
use super::{Lowering, MAX_SIZE, between};
use crate::c::lexer::Span;
use crate::c::memory::CellId;
use crate::c::tree::{Case, Definition, Expr, ExprKind, LabelId, ObjectId, Stmt, StmtKind};
use crate::c::types::{Kind, Length, Type};

/// An initializer with more values than this is kept as one constant.
const MAX_STORES: usize = 16;

/// Where the jumps of a function lead.
#[derive(Default)]
pub struct Jumps {
    breaks: Vec<Location>,
    continues: Vec<Location>,
    returns: Location,
    /// The places of the labels and of the jumps to them, with the locals in scope there.
    labels: BTreeMap<LabelId, (Location, Vec<ObjectId>)>,
    gotos: Vec<(LabelId, Location, Vec<ObjectId>)>,
    looping: Vec<bool>,
    /// The addresses of the locals that each call has its own copy of.
    pub frame: BTreeMap<ObjectId, Var>,
}

impl Lowering<'_, '_> {
    pub(super) fn definition(&mut self, definition: &Definition, is_main: bool) {
        let Definition { parameters, result, statements, looping, span, .. } = definition;
        self.body.line = self.line_of(span.start);
        self.body.jumps =
            Jumps { returns: self.location(), looping: looping.clone(), ..Jumps::default() };
        for &parameter in parameters {
            let cell = self.memory.object(parameter);
            let vars = self.vars_of(cell);
            self.body.graph.parameters.extend(vars);
        }
        let cell = self.memory.object(*result);
        self.body.graph.results = self.vars_of(cell);
        self.body.visible.clone_from(parameters);
        self.observe_entry(span.start);
        statements.iter().for_each(|statement| self.statement(statement));
        self.body.line = self.line_of(span.end - 1);
        self.observe_lines(span.end - 1);
        self.reset(*result, if is_main { Source::Zero } else { Source::Unmodelled });
        self.enter(self.body.jumps.returns);
        self.observe_exit(definition);
        self.jump(Function::EXIT);
        for (label, from, before) in std::mem::take(&mut self.body.jumps.gotos) {
            let Some((to, after)) = self.body.jumps.labels.get(&label).cloned() else { continue };
            self.body.here = from;
            for &skipped in after.iter().filter(|id| !before.contains(id)) {
                self.declare(skipped, None);
                // After a jump back, it may still have the value that it was given before.
                if looping.contains(&true) && !self.tree.objects[skipped].is_static {
                    self.reset(skipped, Source::Unmodelled);
                }
            }
            self.jump(to);
        }
    }

    pub(super) fn line_of(&self, token: usize) -> u32 {
        self.tree.tokens.list[token].line
    }

    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.body.visible.len();
        let result = lower(self);
        self.body.visible.truncate(depth);
        result
    }

    pub(super) fn statement(&mut self, statement: &Stmt) {
        if self.size > MAX_SIZE {
            return;
        }
        let span = statement.span;
        let line = self.line_of(span.start);
        let outer = std::mem::replace(&mut self.body.line, line);
        if !matches!(statement.kind, StmtKind::Block(_) | StmtKind::Label(_) | StmtKind::Assert(_))
        {
            self.observe_lines(span.start);
        }
        if matches!(statement.kind, StmtKind::Label(_) | StmtKind::Goto(_) | StmtKind::Loop { .. })
        {
            self.size += self.body.visible.len();
        }
        match &statement.kind {
            StmtKind::Expr(expr) => self.effect(expr),
            StmtKind::Declare(id, assignments) => {
                self.check_lengths(&self.tree.objects[*id].ty, span);
                self.declare(*id, assignments.as_deref());
                self.body.visible.push(*id);
            }
            StmtKind::Block(statements) => self.scoped(|own| {
                statements.iter().for_each(|statement| own.statement(statement));
                own.observe_lines(span.end - 1);
            }),
            StmtKind::If(test, then, otherwise) => {
                self.conditional(test, then, otherwise.as_deref())
            }
            StmtKind::Loop { test, step, body, tests_first } => {
                self.repeat(test.as_ref(), step.as_ref(), body, *tests_first, span.start);
            }
            StmtKind::Switch { value, cases, default, body } => {
                self.switch(value, cases, *default, body)
            }
            StmtKind::Label(label) => {
                let location = self.location();
                self.enter(location);
                self.body.jumps.labels.insert(*label, (location, self.body.visible.clone()));
                if self.body.jumps.looping[*label] {
                    self.observe(PointKind::Loop, span.start);
                }
            }
            StmtKind::Goto(label) => {
                self.body.jumps.gotos.push((*label, self.body.here, self.body.visible.clone()));
                self.stop();
            }
            StmtKind::Break => {
                self.jump(self.body.jumps.breaks.last().copied().unwrap_or(Function::EXIT))
            }
            StmtKind::Continue => {
                self.jump(self.body.jumps.continues.last().copied().unwrap_or(Function::EXIT));
            }
            StmtKind::Return(value) => {
                let definition =
                    self.body.routine.and_then(|id| self.tree.routines[id].definition());
                value.iter().for_each(|value| self.effect(value));
                if let Some(own) =
                    definition.filter(|_| value.as_ref().is_none_or(|own| own.ty == Type::VOID))
                {
                    self.reset(own.result, Source::Unmodelled);
                }
                self.jump(self.body.jumps.returns);
            }
            StmtKind::Assert(condition) => {
                let holds = match condition.kind {
                    ExprKind::Unknown => self.doubt(),
                    _ => self.unchecked(|own| own.value(condition).is_true()),
                };
                self.check(CheckKind::Assert, holds, condition.span);
            }
            StmtKind::Assembly { outputs, inputs } => {
                let inputs = self.values(&inputs.iter().collect::<Vec<_>>());
                self.memory.escape(&Value::Record(inputs).targets());
                for output in outputs {
                    self.note_move(output);
                    let place = self.place(output);
                    let before = self.load(&place);
                    self.memory.escape(&before.targets());
                    let value = self.arbitrary(&place.ty, false, Source::Unmodelled);
                    self.write(&place, value);
                }
                self.run_unknown_code();
            }
        }
        self.body.line = outer;
    }

    fn conditional(&mut self, test: &Expr, then: &Stmt, otherwise: Option<&Stmt>) {
        if let (StmtKind::Block(nothing), Some(StmtKind::Expr(failure))) =
            (&then.kind, otherwise.map(|own| &own.kind))
            && nothing.is_empty()
            && self.tree.is_failure(failure)
        {
            return self.assert(test);
        }
        let [yes, no, end] = [(); 3].map(|()| self.location());
        self.branch(test, yes, no);
        for (start, statement) in [(yes, Some(then)), (no, otherwise)] {
            self.body.here = start;
            statement.into_iter().for_each(|statement| self.statement(statement));
            self.enter(end);
        }
    }

    fn repeat(
        &mut self,
        test: Option<&Expr>,
        step: Option<&Expr>,
        body: &Stmt,
        tests_first: bool,
        at: usize,
    ) {
        let [head, start, next, end] = [(); 4].map(|()| self.location());
        self.enter(head);
        if self.tree.repeats(test) {
            self.observe(PointKind::Loop, at);
        }
        match test.filter(|_| tests_first) {
            Some(test) => self.branch(test, start, end),
            None => self.jump(start),
        }
        self.body.here = start;
        self.body.jumps.breaks.push(end);
        self.body.jumps.continues.push(next);
        self.statement(body);
        self.body.jumps.breaks.pop();
        self.body.jumps.continues.pop();
        self.enter(next);
        step.into_iter().for_each(|step| self.effect(step));
        match test.filter(|_| !tests_first) {
            Some(test) => {
                self.body.line = self.line_of(test.span.start);
                self.branch(test, head, end);
            }
            None => self.jump(head),
        }
        self.body.here = end;
    }

    fn switch(&mut self, value: &Expr, cases: &[Case], default: Option<LabelId>, body: &Stmt) {
        let value = self.value(value).term();
        let value = self.compact(value);
        let matches = |Case { low, high, .. }: &Case| {
            if low == high {
                value.with(Op::Eq, low.clone())
            } else {
                between(low.clone(), high.clone()).contains(&value)
            }
        };
        let (end, unmatched) =
            (self.location(), Term::all(cases.iter().map(|case| !matches(case))));
        let ways = cases.iter().map(|case| (matches(case), Some(case.label)));
        for (condition, label) in ways.chain([(unmatched, default)]) {
            let from = if label.is_some() { self.location() } else { end };
            self.exit_if(condition, from);
            self.body
                .jumps
                .gotos
                .extend(label.map(|label| (label, from, self.body.visible.clone())));
        }
        self.stop();
        self.body.jumps.breaks.push(end);
        self.statement(body);
        self.body.jumps.breaks.pop();
        self.enter(end);
    }

    /// A variable length of an array must be positive.
    fn check_lengths(&mut self, ty: &Type, span: Span) {
        let Kind::Array(element, length) = &ty.kind else { return };
        if let Length::Variable(holder) = *length {
            let place = self.object(holder);
            let length = self.load(&place).term();
            self.check(CheckKind::Bounds, length.with(Op::Gt, 0), span);
        }
        self.check_lengths(element, span);
    }

    /// Brings a local to life.
    fn declare(&mut self, id: ObjectId, assignments: Option<&[Expr]>) {
        let object = &self.tree.objects[id];
        let cell = self.memory.object(id);
        if object.is_static {
            // Points before its first use show it too.
            self.object(id);
            self.vars_of(cell);
            return;
        } else if self.memory.is_dynamic(cell) {
            let count = self.count(&object.ty);
            let (var, address) = (self.frame_address(id), self.reserve(cell, count));
            self.set(var, address);
        }
        match assignments {
            Some([only]) if matches!(&only.kind, ExprKind::Assign(own, _) if matches!(own.kind, ExprKind::Object(_))) =>
            {
                self.initialize(std::slice::from_ref(only));
            }
            Some(assignments) => {
                self.reset(id, Source::Zero);
                self.initialize(assignments);
            }
            None => self.reset(id, Source::Input("")),
        }
    }

    /// Gives all of an object new values from `source`. Inputs are named after their variables.
    pub(super) fn reset(&mut self, id: ObjectId, source: Source) {
        let cell = self.memory.object(id);
        if self.memory.is_dynamic(cell) {
            // What was never written there is already arbitrary.
            if !matches!(source, Source::Input(_)) {
                let place = self.object(id);
                let value = self.arbitrary(&place.ty, false, source);
                self.write(&place, value);
            }
            return;
        }
        for leaf in self.leaves(cell) {
            let (store, ty) = (self.store(leaf), self.memory.cells[leaf].ty.element().clone());
            let name = self.program.scope.name(store.value).to_owned();
            let source = match source {
                Source::Input(_) => Source::Input(&name),
                other => other,
            };
            self.draw(store.value, &ty, source);
            store.vars().skip(1).for_each(|ghost| self.draw(ghost, &ty, Source::Zero));
        }
    }

    /// Runs the assignments of an initializer on an object that is all zeros.
    pub(super) fn initialize(&mut self, assignments: &[Expr]) {
        let varying = assignments.iter().filter_map(|own| own.operands().pop());
        let varying: Vec<_> =
            varying.filter(|own| self.tree.types.constant(own).is_none()).collect();
        if varying.len() > 1 && varying.iter().any(|own| !own.pure) {
            self.assumptions.insert("the values in an initialiser are computed from left to right");
        }
        let is_table = assignments.len() > MAX_STORES;
        let mut tables: BTreeMap<CellId, Array> = BTreeMap::new();
        let mut rest = Vec::new();
        for assignment in assignments {
            if let ExprKind::Assign(target, value) = &assignment.kind
                && is_table
                && target.ty.integer().is_some()
                && let Some(value) = self.tree.types.constant(value)
                && let [choice] = &self.place(target).choices[..]
                && let Some(index) = choice.index.as_int()
                && self.memory.cells[choice.cell].is_repeated
            {
                let table =
                    tables.entry(choice.cell).or_insert_with(|| Array::repeating(vec![0.into()]));
                table.set(index.clone(), value.into());
            } else {
                rest.push(assignment);
            }
        }
        for (cell, table) in tables {
            let var = self.store(cell).value;
            self.emit(Command::Assign(vec![(var, Term::Const(Constant::Array(Arc::new(table))))]));
        }
        for assignment in rest {
            if let ExprKind::Assign(target, value) = &assignment.kind {
                let (value, place) = (self.value(value), self.place(target));
                self.write(&place, value);
            }
        }
    }
}
