//! The start of a run, and the order in which the whole program is built.

use std::collections::BTreeSet;

use invaria_base::Diagnostic;
use invaria_logic::{Op, Term};
use invaria_program::{CheckKind, Command, Entry, Function, FunctionId, Location, Program};

use super::access::Source;
use super::call::Argument;
use super::cleanup::{footprints, simplify};
use super::value::Value;
use super::{Body, Lowering};
use crate::c::lexer::Span;
use crate::c::memory::{Fate, Target};
use crate::c::tree::{self, ObjectId, RoutineId};
use crate::c::types::Type;

pub enum Work {
    Define(RoutineId),
    Initialize(ObjectId),
}

/// A start function, and the location at which it goes on once the globals are set.
pub struct Start {
    function: FunctionId,
    ready: Location,
}

impl Lowering<'_, '_> {
    /// Lowers the entries and all that they reach.
    pub(super) fn reachable(&mut self) -> Vec<Start> {
        let is_entry = |&id: &RoutineId| match self.entry {
            Some(entry) => id == entry,
            None => {
                let routine = &self.tree.routines[id];
                !routine.is_system
                    && !matches!(routine.body, tree::Body::Missing)
                    && self.tree.role(id).is_none()
            }
        };
        let entries: Vec<_> = (0..self.tree.routines.len()).filter(is_entry).collect();
        let starts = entries.into_iter().map(|id| self.start(id)).collect();
        while let Some(work) = self.waiting.pop() {
            match work {
                Work::Define(id) => self.define(id),
                Work::Initialize(id) => {
                    // Its checks, which only an overflowing constant has, are the compiler's business.
                    self.body =
                        Body { is_initializer: true, ..Body::new(0, None, Function::new("")) };
                    self.unchecked(|own| own.initialize(&own.tree.objects[id].initializer));
                    self.jump(Function::EXIT);
                    let graph = std::mem::replace(&mut self.body.graph, Function::new(""));
                    self.initializers.insert(id, graph);
                }
            }
        }
        starts
    }

    /// Goes on building the function `id`.
    fn build<T>(
        &mut self,
        id: FunctionId,
        routine: Option<RoutineId>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.body = Body::new(id, routine, self.program.functions[id].clone());
        let result = lower(self);
        std::mem::swap(&mut self.program.functions[id], &mut self.body.graph);
        result
    }

    fn define(&mut self, id: RoutineId) {
        let routine = &self.tree.routines[id];
        self.build(self.functions[&id], Some(id), |own| match &routine.body {
            tree::Body::Defined(definition) => own.definition(definition, routine.name == "main"),
            tree::Body::Unsupported { objects, routines, cause } => {
                let message = format!("{}, so `{}` is not analysed", cause.message, routine.name);
                own.program.warnings.push(Diagnostic { message, ..cause.clone() });
                own.unsupported(id, objects, routines);
            }
            tree::Body::Missing => {}
        });
    }

    fn start(&mut self, id: RoutineId) -> Start {
        let (routine, function) = (&self.tree.routines[id], self.function(id));
        let start = self.program.functions.len();
        self.program.functions.push(Function::new(format!("<start of {}>", routine.name)));
        self.program.entries.push(Entry { start, function, alone: self.entry.is_none() });
        self.build(start, None, |own| {
            let ready = own.location();
            own.body.here = ready;
            if own.entry.is_some() {
                own.callbacks();
            }
            own.body.line = own.line_of(routine.at);
            let span = Span { start: routine.at, end: routine.at + 1 };
            let arguments = routine.definition().map_or(Vec::new(), |definition| {
                own.inputs(definition, routine.name == "main", span)
            });
            own.invoke(id, &arguments, &Type::VOID, span);
            own.jump(Function::EXIT);
            Start { function: start, ready }
        })
    }

    /// Reads the arguments of the entry, and assumes what it requires of them.
    fn inputs(
        &mut self,
        definition: &tree::Definition,
        is_main: bool,
        span: Span,
    ) -> Vec<Argument> {
        let mut arguments: Vec<Argument> = Vec::new();
        for &id in &definition.parameters {
            let object = &self.tree.objects[id];
            let is_environment = is_main && arguments.len() >= 2;
            let source =
                if is_environment { Source::Unmodelled } else { Source::Input(&object.name) };
            let value = self.arbitrary(&object.ty, false, source);
            arguments.push(Argument { value, ty: object.ty.clone(), span });
        }
        if let ([count, words, ..], true) = (&mut arguments[..], is_main) {
            let count = count.value.term();
            if let Value::Pointer(words) = &mut words.value {
                (words.low, words.high) =
                    (words.address.clone(), words.address.clone() + &count + 1);
                self.assume(Term::all([count.with(Op::Ge, 0), !words.is_null()]));
            }
        }
        // The conditions speak of the entry's own variables, so the arguments take their place.
        let mut updates = Vec::new();
        for (&id, argument) in definition.parameters.iter().zip(&arguments) {
            let place = self.object(id);
            self.updates(&place, argument.value.clone(), None, &mut updates);
        }
        let first = self.body.graph.edges.len();
        for condition in &definition.requires {
            let holds = self.unchecked(|own| own.value(condition).is_true());
            self.assume(holds);
            self.assumptions.insert("the inputs meet the stated conditions");
        }
        let argument =
            |var| updates.iter().find(|(own, _)| *own == var).map(|(_, term)| term.clone());
        for edge in &mut self.body.graph.edges[first..] {
            match &mut edge.command {
                Command::Assume(holds) => *holds = holds.substitute(argument),
                Command::Assign(own) => {
                    own.iter_mut().for_each(|(_, term)| *term = term.substitute(argument))
                }
                _ => {}
            }
        }
        arguments
    }

    /// Adds runs in which code that is not modelled calls a function back, in any state.
    fn callbacks(&mut self) {
        let implicit =
            (0..self.tree.routines.len()).filter(|&id| self.tree.routines[id].is_implicit);
        let implicit: BTreeSet<_> = implicit.map(Target::Routine).collect();
        self.memory.escape(&implicit);
        if !implicit.is_empty() {
            self.run_unknown_code();
        }
        for id in self.memory.callbacks.clone() {
            let routine = &self.tree.routines[id];
            if matches!(routine.body, tree::Body::Missing) && self.tree.role(id).is_none() {
                continue;
            }
            // Only the runs that take this way rest on an approximation.
            let otherwise = self.location();
            self.connect(self.body.here, otherwise, Command::SKIP);
            let is_called = self.toss();
            self.assume(is_called);
            let all = (0..self.memory.cells.len()).filter(|&cell| self.memory.is_lasting(cell));
            self.forget(all.map(Target::Cell).collect());
            let span = Span { start: routine.at, end: routine.at + 1 };
            let types: Vec<_> = match routine.definition() {
                Some(own) => {
                    own.parameters.iter().map(|&id| self.tree.objects[id].ty.clone()).collect()
                }
                None => routine
                    .ty
                    .signature()
                    .and_then(|own| own.parameters.clone())
                    .unwrap_or_default(),
            };
            let argument = |ty: Type| Argument {
                value: self.arbitrary(&ty, false, Source::Unmodelled),
                ty,
                span,
            };
            let arguments: Vec<_> = types.into_iter().map(argument).collect();
            self.invoke(id, &arguments, &Type::VOID, span);
            self.body.here = otherwise;
        }
    }

    /// Completes the program of a pass that learnt nothing new.
    pub(super) fn finish(mut self, starts: Vec<Start>) -> Result<Program, Diagnostic> {
        self.check_lines()?;
        if starts.is_empty() {
            return Err(Diagnostic::file(self.main_file, "no function is defined"));
        }
        if let Some(function) = self.unknown_code {
            let escaped = self.memory.roots_that(Fate::Escaped).map(Target::Within).collect();
            self.build(function, None, |own| {
                own.clobber(&escaped);
                own.lose(&escaped);
                own.jump(Function::EXIT);
            });
        }
        self.fill_clobbers();
        let used = footprints(&mut self.program);
        self.complete_points(&used);
        for Start { function, ready } in starts {
            self.build(function, None, |own| {
                own.set_globals(&used[function]);
                own.jump(ready);
            });
        }
        footprints(&mut self.program);
        self.program.functions.iter_mut().for_each(simplify);
        let mut program = self.program;
        let kinds = [CheckKind::Overflow, CheckKind::Division, CheckKind::Bounds].into_iter();
        let undefined = kinds.filter(|&kind| program.checks.iter().any(|check| check.kind == kind));
        let undefined = undefined.filter_map(CheckKind::assumption);
        program.assumptions = undefined.chain(self.assumptions).map(String::from).collect();
        program.warnings.extend(self.tree.warnings.iter().cloned());
        program.warnings.sort_by(|a, b| a.position.cmp(&b.position));
        Ok(program)
    }
}
