//! Calls: of the program's own functions, of a verifier's, and of code that is not modelled.

use invaria_logic::{Op, Term, Var};
use invaria_program::{CheckKind, Command, Function, FunctionId};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::access::Source;
use super::entry::Work;
use super::pointer::routine_address;
use super::value::{Pointer, Value};
use crate::c::convention::Role;
use crate::c::lexer::Span;
use crate::c::memory::{Fate, Target};
use crate::c::tree::{Body, Definition, Expr, ExprKind, ObjectId, RoutineId};
use crate::c::types::Type;

/// An argument that has been evaluated.
#[derive(Clone)]
pub struct Argument {
    pub value: Value,
    pub ty: Type,
    pub span: Span,
}

impl Lowering<'_, '_> {
    /// The graph of `routine`, which is built later if it is new.
    pub(super) fn function(&mut self, routine: RoutineId) -> FunctionId {
        *self.functions.entry(routine).or_insert_with(|| {
            self.program.functions.push(Function::new(&self.tree.routines[routine].name));
            self.waiting.push(Work::Define(routine));
            self.program.functions.len() - 1
        })
    }

    pub(super) fn call(&mut self, callee: &Expr, operands: &[Expr], whole: &Expr) -> Value {
        if let ExprKind::Routine(id) = callee.kind
            && self.tree.role(id) == Some(Role::Fail)
        {
            return self.invoke(id, &[], &whole.ty, whole.span);
        }
        // The order of the compiler is that of the inputs in a counterexample.
        let mut order: Vec<_> = std::iter::once(callee).chain(operands).collect();
        let backwards = self.tree.types.machine.arguments_backwards;
        if backwards {
            order[1..].reverse();
        }
        let mut values = self.values(&order);
        let pointer = values.remove(0).pointer();
        self.body.call = whole.span.start;
        if backwards {
            values.reverse();
        }
        let argument =
            |(value, own): (Value, &Expr)| Argument { value, ty: own.ty.clone(), span: own.span };
        let arguments: Vec<_> = values.into_iter().zip(operands).map(argument).collect();
        self.called(|own| match callee.kind {
            ExprKind::Routine(id) => own.invoke(id, &arguments, &whole.ty, whole.span),
            _ => own.call_through(pointer, callee, &arguments, whole),
        })
    }

    fn call_through(
        &mut self,
        mut pointer: Pointer,
        callee: &Expr,
        arguments: &[Argument],
        whole: &Expr,
    ) -> Value {
        if let Some(signature) = callee.ty.pointee().and_then(Type::signature)
            && pointer.targets.iter().any(|own| !matches!(own, Target::Routine(_)))
        {
            pointer.targets.extend(self.memory.routines_like(signature));
        }
        let routine = |own: &Target| if let Target::Routine(id) = own { Some(*id) } else { None };
        let routines: Vec<_> = pointer.targets.iter().filter_map(routine).collect();
        let is = |id: &RoutineId| pointer.address.with(Op::Eq, routine_address(*id));
        let is_open = routines.len() < pointer.targets.len();
        let valid = if is_open { !pointer.is_null() } else { Term::any(routines.iter().map(is)) };
        self.check(CheckKind::Bounds, valid, callee.span);
        let fork = self.body.here;
        self.assume(if is_open {
            Term::all(routines.iter().map(|id| !is(id)))
        } else {
            Term::FALSE
        });
        let is_undefined = |own: &Target| matches!(own, Target::Routine(_) | Target::Opaque);
        let mut result = if !is_open {
            self.arbitrary(&whole.ty, false, Source::Zero)
        } else if whole.ty.pointee().is_some() && pointer.targets.iter().all(is_undefined) {
            let name = format!("{}()", self.tree.tokens.text(callee.span));
            self.call_undefined(arguments, &whole.ty, Source::Input(&name))
        } else {
            self.call_undefined(arguments, &whole.ty, Source::Unmodelled)
        };
        for id in &routines {
            let others = std::mem::replace(&mut self.body.here, fork);
            self.assume(is(id));
            let own = self.invoke(*id, arguments, &whole.ty, whole.span);
            result = self.merge(others, result, own);
        }
        result
    }

    /// Calls `id`, and returns its result as a value of type `ty`.
    pub(super) fn invoke(
        &mut self,
        id: RoutineId,
        arguments: &[Argument],
        ty: &Type,
        span: Span,
    ) -> Value {
        let id = self.tree.linked_routine(id);
        let (routine, role) = (&self.tree.routines[id], self.tree.role(id));
        let name = format!("{}()", routine.name);
        if matches!(role, Some(Role::Assume | Role::Stop))
            || role.is_none() && routine.never_returns
        {
            self.note(|usage| usage.stops = true);
        }
        match (role, arguments.first().cloned()) {
            (Some(Role::Assert), Some(first)) => {
                self.check(CheckKind::Assert, first.value.is_true(), first.span)
            }
            (Some(Role::Assume), Some(first)) => self.assume(first.value.is_true()),
            (Some(Role::Fail), _) => {
                self.check(CheckKind::Assert, Term::FALSE, span);
                self.stop();
            }
            (Some(Role::Stop), _) => self.stop(),
            (Some(Role::Trace), _) => self.trace(id, arguments, span),
            (Some(Role::Choose), _) if arguments.iter().all(|own| own.ty.is_arithmetic()) => {
                return self.arbitrary(ty, false, Source::Input(&name));
            }
            _ => {
                let result = match &routine.body {
                    Body::Defined(definition) => {
                        return self.call_defined(id, definition, arguments, ty, span);
                    }
                    Body::Unsupported { .. } => {
                        self.hand_over(arguments);
                        let callee = self.function(id);
                        self.emit(Command::Call {
                            callee,
                            arguments: Vec::new(),
                            results: Vec::new(),
                        });
                        self.arbitrary(ty, false, Source::Unmodelled)
                    }
                    Body::Missing => self.library(id, arguments, ty, span).unwrap_or_else(|| {
                        self.call_undefined(arguments, ty, Source::Input(&name))
                    }),
                };
                if routine.never_returns {
                    self.stop();
                }
                return result;
            }
        }
        self.arbitrary(ty, false, Source::Zero)
    }

    fn call_undefined(&mut self, arguments: &[Argument], ty: &Type, source: Source) -> Value {
        self.assumptions.insert("an undefined function changes only what it has been given");
        self.hand_over(arguments);
        let result = self.arbitrary(ty, false, source);
        if let Source::Input(_) = source {
            self.memory.escape(&result.targets());
        }
        result
    }

    fn call_defined(
        &mut self,
        id: RoutineId,
        definition: &Definition,
        arguments: &[Argument],
        ty: &Type,
        span: Span,
    ) -> Value {
        let (mut updates, mut terms) = (Vec::new(), Vec::new());
        for (number, &parameter) in definition.parameters.iter().enumerate() {
            let place = self.object(parameter);
            let value = match arguments.get(number).cloned() {
                Some(own) => self.convert(own.value, &own.ty, &place.ty, span),
                None => self.arbitrary(&place.ty, false, Source::Unmodelled),
            };
            self.updates(&place, value, None, &mut updates);
            terms.extend(updates.drain(..).map(|(_, term)| term));
        }
        for extra in arguments.iter().skip(definition.parameters.len()) {
            self.memory.escape(&extra.value.targets());
        }
        self.note(|usage| usage.calls.extend([id]));
        self.size += terms.len();
        let (copies, value) = self.receive_result(definition.result);
        let callee = self.function(id);
        self.emit(Command::Call { callee, arguments: terms, results: copies });
        self.convert(value, &self.tree.objects[definition.result].ty, ty, span)
    }

    /// Variables for the caller's copy of `result`, and the value that they hold.
    fn receive_result(&mut self, result: ObjectId) -> (Vec<Var>, Value) {
        let cell = self.memory.object(result);
        let originals = self.vars_of(cell);
        let copies: Vec<_> = originals.iter().map(|&own| self.copy_of(own, None)).collect();
        let renamed: FxHashMap<_, _> = originals.into_iter().zip(copies.iter().copied()).collect();
        let place = self.object(result);
        let mut rename =
            |term: Term| term.substitute(|var| renamed.get(&var).map(|&own| own.into()));
        (copies, self.load(&place).map(&mut rename))
    }

    /// A new local with the type of `var`.
    pub(super) fn copy_of(&mut self, var: Var, name: Option<&str>) -> Var {
        let unnamed = format!("tmp{}", self.program.variables.len());
        let mut variable = self.program.variable(var).clone();
        let copy = Var { id: self.program.variables.len() as u32, ..var };
        variable.global = false;
        variable.faithful = variable.faithful.map(|own| own.substitute(|_| Some(copy.into())));
        self.program.declare(name.unwrap_or(&unnamed), var.sort, variable)
    }

    /// Runs code that is not modelled, which may keep the pointers among `arguments`.
    pub(super) fn hand_over(&mut self, arguments: &[Argument]) {
        for argument in arguments {
            self.memory.escape(&argument.value.targets());
        }
        self.run_unknown_code();
    }

    /// Forgets all that has escaped.
    pub(super) fn run_unknown_code(&mut self) {
        self.note(|usage| usage.runs_unknown_code = true);
        if self.memory.roots_that(Fate::Escaped).any(|root| !self.memory.is_constant(root)) {
            let callee = *self.unknown_code.get_or_insert_with(|| {
                self.program.functions.push(Function::new("<unknown code>"));
                self.program.functions.len() - 1
            });
            self.emit(Command::Call { callee, arguments: Vec::new(), results: Vec::new() });
        }
    }

    /// The stand-in for a function that is not modelled: it may fail, and do anything to what it names.
    pub(super) fn unsupported(
        &mut self,
        id: RoutineId,
        objects: &[ObjectId],
        routines: &[RoutineId],
    ) {
        let at = self.tree.routines[id].at;
        let span = Span { start: at, end: at + 1 };
        self.body.line = self.line_of(at);
        for &object in objects {
            let place = self.object(object);
            self.memory.escape(&place.choices.iter().map(|own| Target::Cell(own.cell)).collect());
        }
        let mut kinds = vec![CheckKind::Division, CheckKind::Bounds, CheckKind::Overflow];
        for routine in routines.iter().map(|&id| self.tree.linked_routine(id)) {
            match self.tree.role(routine) {
                Some(Role::Assert | Role::Fail) => kinds.push(CheckKind::Assert),
                _ => self.memory.escape(&[Target::Routine(routine)].into()),
            }
            self.note_concurrency(routine);
        }
        kinds.dedup();
        for kind in kinds {
            let holds = self.doubt();
            self.check(kind, holds, span);
        }
        self.run_unknown_code();
        self.jump(Function::EXIT);
    }
}
