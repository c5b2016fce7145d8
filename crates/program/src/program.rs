//! A whole program: its variables, functions, points and checks.

use invaria_base::{Diagnostic, Position};
use invaria_logic::{Formula, Op, Scope, Sort, Term, Var};
use invaria_math::Int;

use crate::{Function, View};

/// An index into [`Program::functions`].
pub type FunctionId = usize;
/// An index into [`Program::points`].
pub type PointId = usize;
/// An index into [`Program::checks`].
pub type CheckId = usize;

/// A program in any source language. Each variable is assigned before it is read.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Every variable of every function. Names are distinct among those of one point.
    pub scope: Scope,
    /// What else is known of each variable, by id.
    pub variables: Vec<Variable>,
    /// The functions.
    pub functions: Vec<Function>,
    /// The ways to start a run. Each is analysed by itself.
    pub entries: Vec<Entry>,
    /// The places to report.
    pub points: Vec<Point>,
    /// The ways to fail.
    pub checks: Vec<Check>,
    /// What `proved` takes for granted in this program, in words.
    pub assumptions: Vec<String>,
    /// What could not be modelled.
    pub warnings: Vec<Diagnostic>,
}

impl Program {
    /// Adds a variable.
    pub fn declare(&mut self, name: &str, sort: Sort, variable: Variable) -> Var {
        self.variables.push(variable);
        self.scope.declare(name, sort)
    }

    /// What is known of `var` beyond its name and sort.
    pub fn variable(&self, var: Var) -> &Variable {
        &self.variables[var.index()]
    }
}

/// The integers from `low` to `high`, both included.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Range {
    pub low: Int,
    pub high: Int,
}

impl Range {
    /// The formula that says that `term` lies in this range.
    pub fn contains(&self, term: &Term) -> Formula {
        Term::all([term.with(Op::Ge, self.low.clone()), term.with(Op::Le, self.high.clone())])
    }
}

/// What is known of a variable beyond its name and sort.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// Whether all functions share it. Any other variable is mentioned by one function only.
    pub global: bool,
    /// The values of its type; for an array, of its elements. Inputs and approximations lie here.
    pub range: Option<Range>,
    /// Whether it can leave its range in a run that goes on past failed overflow checks.
    /// If not, proofs take the range for granted everywhere.
    pub may_overflow: bool,
    /// Where inputs are best drawn from, if small numbers would make dull or invalid runs.
    pub usual: Option<Range>,
    /// When its value is the source variable's: a float's, only while that is finite.
    /// A fact about it is proved only where this is.
    pub faithful: Option<Formula>,
    /// For a pointer: those with the same number may be subtracted, which gives C's difference.
    pub region: Option<u32>,
    /// Whether it is the front end's bookkeeping, such as the extent of a pointer.
    pub is_hidden: bool,
    /// The variable whose value at the entry of a function this one keeps.
    pub entry_value_of: Option<Var>,
}

/// One way to start a run.
#[derive(Clone, Debug)]
pub struct Entry {
    /// A function without parameters that sets up the globals, reads the inputs and does the rest.
    pub start: FunctionId,
    /// The function that the user thinks of as the entry. It is `start`, or `start` calls it last.
    pub function: FunctionId,
    /// Whether only the points and checks of `function` itself count, because each function that
    /// it calls is an entry too.
    pub alone: bool,
}

/// Why a point is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointKind {
    /// The start of a function.
    Entry,
    /// The head of a loop, before its condition; for `do`, before its body.
    Loop,
    /// A line that the user asked for.
    Line,
    /// The end of a function.
    Exit,
    /// A call of a `vtrace` function.
    Trace,
    /// A location of a transition system, or a predicate of Horn clauses.
    Location,
}

/// A place to report. Any number of edges may observe it.
#[derive(Clone, Debug)]
pub struct Point {
    /// The name in the report, such as `main:loop@12`.
    pub name: String,
    /// Why it is reported.
    pub kind: PointKind,
    /// The function that it belongs to.
    pub function: FunctionId,
    /// Where it stands.
    pub position: Option<Position>,
    /// The variables that its facts may mention, in the order of their declarations.
    pub variables: Vec<Var>,
    /// The arrays behind pointers that its facts may mention too.
    pub views: Vec<View>,
}

impl Point {
    /// All that its facts may mention.
    pub fn names(&self) -> impl Iterator<Item = Var> {
        self.variables.iter().copied().chain(self.views.iter().map(|view| view.var))
    }

    /// The variables whose values its facts depend on.
    pub fn reads(&self) -> Vec<Var> {
        let mut all = self.variables.clone();
        for var in self.views.iter().flat_map(View::behind) {
            all.extend((!all.contains(&var)).then_some(var));
        }
        all
    }
}

/// A kind of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CheckKind {
    /// An assertion.
    Assert,
    /// Division by zero.
    Division,
    /// An index outside its array, or an invalid dereference.
    Bounds,
    /// A signed result, a shift or a conversion that does not fit. A run can go on past it, on
    /// unbounded integers.
    Overflow,
}

impl CheckKind {
    /// What a proof takes for granted about it, in words, since a run ends there.
    pub fn assumption(self) -> Option<&'static str> {
        match self {
            CheckKind::Assert => None,
            CheckKind::Division => Some("no division by zero"),
            CheckKind::Bounds => Some("no invalid access"),
            CheckKind::Overflow => Some("no signed overflow"),
        }
    }
}

/// A place at which a run can fail.
#[derive(Clone, Debug)]
pub struct Check {
    /// The kind of failure.
    pub kind: CheckKind,
    /// The function that it belongs to.
    pub function: FunctionId,
    /// Where it stands.
    pub position: Position,
    /// The source text that is checked, such as `a[i]` or `x + 1`.
    pub text: String,
}
