//! The functions through which programs talk to a verifier.

use invaria_logic::Op;

use super::tree::{Body, Expr, ExprKind, ObjectId, RoutineId, Stmt, StmtKind, Tree};
use super::types::{Rank, Type};

/// What a call means to a verifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Fails unless its argument holds.
    Assert,
    /// Ends the run harmlessly unless its argument holds.
    Assume,
    /// Fails.
    Fail,
    /// Ends the run harmlessly.
    Stop,
    /// Marks a point to report.
    Trace,
    /// Returns an input, and does nothing else.
    Choose,
}

fn role_by_name(name: &str) -> Option<Role> {
    Some(match name {
        "assert" | "__VERIFIER_assert" | "static_assert" | "sassert" | "vassert" => Role::Assert,
        "assume" | "vassume" | "__VERIFIER_assume" | "assume_abort_if_not" | "__CPROVER_assume" => {
            Role::Assume
        }
        "reach_error"
        | "__VERIFIER_error"
        | "__assert_fail"
        | "__assert_perror_fail"
        | "__assert_rtn"
        | "__assert_func"
        | "__assert" => Role::Fail,
        "abort" | "exit" | "_exit" | "_Exit" | "quick_exit" | "__builtin_abort"
        | "__builtin_trap" => Role::Stop,
        _ if name.starts_with("vtrace") => Role::Trace,
        _ if name.contains("nondet") || name.starts_with("unknown") => Role::Choose,
        _ => return None,
    })
}

/// How a small function ends.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    GoesOn,
    Returns,
    Stops,
    Fails,
}

impl Tree<'_> {
    /// The role that the name of a function gives it, unless its body says something else.
    pub fn role(&self, id: RoutineId) -> Option<Role> {
        let routine = &self.routines[id];
        let role = role_by_name(&routine.name)?;
        let definition = match &routine.body {
            Body::Defined(definition) if role != Role::Fail => definition,
            Body::Unsupported { .. } if role != Role::Fail => return None,
            _ => return Some(role),
        };
        let returns_nothing = self.objects[definition.result].ty.integer().is_none();
        let run = |truth| {
            let probe =
                Probe { tree: self, parameter: definition.parameters.first().copied(), truth };
            let outcome = probe.run(&definition.statements)?;
            Some(if outcome == Outcome::GoesOn { Outcome::Returns } else { outcome })
        };
        let is_unary = returns_nothing && definition.parameters.len() == 1;
        let fits = match role {
            Role::Trace => run(true)? == Outcome::Returns && run(false)? == Outcome::Returns,
            Role::Assert => is_unary && run(true)? == Outcome::Returns && run(false).is_some(),
            Role::Assume => {
                is_unary && run(true)? == Outcome::Returns && run(false)? != Outcome::Fails
            }
            _ => false,
        };
        fits.then_some(role)
    }

    /// Whether `expr` is a call that fails.
    pub fn is_failure(&self, expr: &Expr) -> bool {
        expr.uncast().as_call().is_some_and(|(id, _)| self.role(id) == Some(Role::Fail))
    }
}

/// Runs a body that does nothing but test its parameter, print and stop.
struct Probe<'a> {
    tree: &'a Tree<'a>,
    parameter: Option<ObjectId>,
    truth: bool,
}

impl Probe<'_> {
    fn run(&self, statements: &[Stmt]) -> Option<Outcome> {
        let mut label = None;
        for statement in statements {
            let one = |statement: &Stmt| self.run(std::slice::from_ref(statement));
            let outcome = match &statement.kind {
                StmtKind::Label(own) => {
                    label = Some(*own);
                    continue;
                }
                StmtKind::Goto(target) if label == Some(*target) => Outcome::Stops,
                StmtKind::Return(None) => Outcome::Returns,
                StmtKind::Block(inner) => self.run(inner)?,
                StmtKind::Expr(expr) => self.evaluate(expr)?,
                StmtKind::If(test, then, _) if self.holds(test)? => one(then)?,
                StmtKind::If(_, _, other) => other.as_deref().map_or(Some(Outcome::GoesOn), one)?,
                StmtKind::Loop { test, step: None, body, tests_first: true } => {
                    match test.as_ref().map_or(Some(true), |test| self.holds(test))? {
                        true if one(body)? == Outcome::GoesOn => Outcome::Stops,
                        true => one(body)?,
                        false => Outcome::GoesOn,
                    }
                }
                _ => return None,
            };
            if outcome != Outcome::GoesOn {
                return Some(outcome);
            }
        }
        Some(Outcome::GoesOn)
    }

    fn evaluate(&self, expr: &Expr) -> Option<Outcome> {
        let then = |first, rest: Option<&Expr>| match (first, rest) {
            (Outcome::GoesOn, Some(rest)) => self.evaluate(rest),
            _ => Some(first),
        };
        match &expr.uncast().kind {
            _ if expr.pure => Some(Outcome::GoesOn),
            ExprKind::Comma(a, b) => then(self.evaluate(a)?, Some(b)),
            ExprKind::Block(statements, value) => then(self.run(statements)?, value.as_deref()),
            ExprKind::Conditional(test, a, b) => {
                self.evaluate(if self.holds(test)? { a } else { b })
            }
            _ => {
                let (id, arguments) = expr.uncast().as_call()?;
                let name = self.tree.routines[id].name.as_str();
                let unless = |outcome| {
                    Some(if self.holds(arguments.first()?)? { Outcome::GoesOn } else { outcome })
                };
                match role_by_name(name) {
                    _ if !arguments.iter().all(|argument| argument.pure) => None,
                    Some(Role::Fail) => Some(Outcome::Fails),
                    Some(Role::Stop) => Some(Outcome::Stops),
                    Some(Role::Assert) => unless(Outcome::Fails),
                    Some(Role::Assume) => unless(Outcome::Stops),
                    _ => matches!(name, "printf" | "fprintf" | "puts").then_some(Outcome::GoesOn),
                }
            }
        }
    }

    fn holds(&self, test: &Expr) -> Option<bool> {
        let constant = |expr| self.tree.types.constant(expr).map(|value| !value.is_zero());
        let keeps_truth = |from: &Type| match (from.integer(), test.ty.integer()) {
            (Some(from), Some(to)) => to.bits >= from.bits || to.rank == Rank::Bool,
            (None, Some(to)) => to.rank == Rank::Bool,
            (from, None) => from.is_some() || test.ty.pointee().is_some(),
        };
        match &test.kind {
            ExprKind::Cast(inner) if keeps_truth(&inner.ty) => self.holds(inner),
            ExprKind::Object(id) if Some(*id) == self.parameter => Some(self.truth),
            ExprKind::Not(inner) => Some(!self.holds(inner)?),
            ExprKind::Compare(op @ (Op::Eq | Op::Ne), a, b) if constant(b) == Some(false) => {
                Some(self.holds(a)? == (*op == Op::Ne))
            }
            _ => constant(test),
        }
    }
}
