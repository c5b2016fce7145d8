//! The typed tree as graphs of commands, with all of C's meaning spelled out.

mod access;
mod call;
mod cleanup;
mod clobber;
mod entry;
mod expression;
mod float;
mod global;
mod heap;
mod integer;
mod library;
mod order;
mod place;
mod point;
mod pointer;
mod statement;
mod store;
mod value;
mod view;

use std::collections::{BTreeMap, BTreeSet};

use invaria_base::Diagnostic;
use invaria_logic::{Formula, Op, Sort, Term, Var};
use invaria_program::{
    Check, CheckId, CheckKind, Command, Function, FunctionId, Location, Program, Range, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::library::is_modelled;
use super::Options;
use super::lexer::Span;
use super::memory::{CellId, Memory, Targets};
use super::tree::{ObjectId, RoutineId, Tree};

/// The most edges and variables in a program.
const MAX_SIZE: usize = 2_000_000;
const MAX_FUNCTIONS: usize = 5000;
/// Each pass follows a pointer one step against the order of lowering.
const MAX_PASSES: usize = 100;

/// Lowers what the entries can reach. `main_file` is where a line without a file is.
pub fn lower(tree: &Tree, options: &Options, main_file: &str) -> Result<Program, Diagnostic> {
    let entry = tree.entry(options.entry.as_deref())?;
    let is_main = entry.is_some_and(|id| matches!(&*tree.routines[id].name, "main" | "mainQ"));
    let (mut memory, mut views) = (Memory::new(tree, !is_main), view::Views::default());
    memory.aliasing = options.aliasing;
    let too_large = |message| Err(Diagnostic::file(main_file, message));
    for _ in 0..MAX_PASSES {
        let mut lowering = Lowering {
            tree,
            options,
            main_file,
            entry,
            memory: &mut memory,
            views: &mut views,
            program: Program::default(),
            body: Body::new(0, None, Function::new("")),
            variables: Variables::default(),
            functions: BTreeMap::new(),
            waiting: Vec::new(),
            initializers: BTreeMap::new(),
            clobbers: Vec::new(),
            unknown_code: None,
            points: point::Points::default(),
            assumptions: BTreeSet::new(),
            buffers: None,
            size: 0,
        };
        let starts = lowering.reachable();
        if lowering.size > MAX_SIZE {
            return too_large(format!("the program has more than {MAX_SIZE} steps and variables"));
        } else if lowering.functions.len() > MAX_FUNCTIONS {
            return too_large(format!("the program uses more than {MAX_FUNCTIONS} functions"));
        } else if lowering.memory.settle() {
            return lowering.finish(starts);
        }
    }
    too_large(format!(
        "a pointer is handed back through more than {MAX_PASSES} functions or variables"
    ))
}

struct Lowering<'l, 'a> {
    tree: &'a Tree<'a>,
    options: &'a Options,
    main_file: &'a str,
    /// None if each function is one.
    entry: Option<RoutineId>,
    memory: &'l mut Memory<'a>,
    views: &'l mut view::Views,
    program: Program,
    body: Body,
    variables: Variables,
    functions: BTreeMap<RoutineId, FunctionId>,
    waiting: Vec<entry::Work>,
    /// For each static object in use, what gives it its first value.
    initializers: BTreeMap<ObjectId, Function>,
    clobbers: Vec<clobber::Clobber>,
    /// The function that changes all that has escaped.
    unknown_code: Option<FunctionId>,
    points: point::Points,
    assumptions: BTreeSet<&'static str>,
    /// Whether a stream may use memory of the program, once that has been asked.
    buffers: Option<bool>,
    /// Beyond `MAX_SIZE`, nothing more is lowered.
    size: usize,
}

/// What the variables of the program stand for.
#[derive(Default)]
struct Variables {
    stores: BTreeMap<CellId, store::Store>,
    /// Those that a call or a write through a pointer may change.
    exposed: FxHashSet<Var>,
    /// For each dynamic root, its first address that was never used.
    next: BTreeMap<CellId, Var>,
    freed: BTreeMap<CellId, heap::Freed>,
    /// The roots that start as zeros.
    zeroed: FxHashSet<CellId>,
    /// 1 if the bytes that the environment provides lie over objects of other types.
    overlap: Option<Var>,
    regions: FxHashMap<(Targets, Option<u64>), u32>,
}

/// The function that is being built.
struct Body {
    id: FunctionId,
    routine: Option<RoutineId>,
    graph: Function,
    here: Location,
    line: u32,
    /// The first token of the latest call.
    call: usize,
    /// The conditions under which the operand at hand is evaluated.
    guards: Vec<Formula>,
    /// Whether this is an annotation or a ghost, whose evaluation cannot fail.
    unchecked: bool,
    /// Whether this is the initializer of a static object, which is no function of the program.
    is_initializer: bool,
    /// The two operands of the compound assignment at hand.
    updating: [value::Value; 2],
    order: order::Order,
    /// The checks of operands that are lowered more than once.
    checks: BTreeMap<(CheckKind, usize, usize), CheckId>,
    /// The locals in scope, outermost first.
    visible: Vec<ObjectId>,
    jumps: statement::Jumps,
}

impl Body {
    fn new(id: FunctionId, routine: Option<RoutineId>, graph: Function) -> Body {
        Body {
            id,
            routine,
            graph,
            here: Function::ENTRY,
            line: 0,
            call: 0,
            guards: Vec::new(),
            unchecked: false,
            is_initializer: false,
            updating: [value::Value::Void, value::Value::Void],
            order: order::Order::default(),
            checks: BTreeMap::new(),
            visible: Vec::new(),
            jumps: statement::Jumps::default(),
        }
    }
}

impl Lowering<'_, '_> {
    fn location(&mut self) -> Location {
        self.size += 1;
        self.body.graph.location()
    }

    fn connect(&mut self, from: Location, to: Location, command: Command) {
        self.body.graph.connect(from, to, command, self.body.line);
    }

    fn emit(&mut self, command: Command) {
        self.size += command.terms().len().max(1);
        self.body.here = self.body.graph.append(self.body.here, command, self.body.line);
    }

    fn set(&mut self, var: Var, term: impl Into<Term>) {
        self.emit(Command::Assign(vec![(var, term.into())]));
    }

    /// Goes on at `to`, which other paths may reach too.
    fn enter(&mut self, to: Location) {
        self.connect(self.body.here, to, Command::SKIP);
        self.body.here = to;
    }

    /// Leaves for `to`. What is lowered next cannot be reached from here.
    fn jump(&mut self, to: Location) {
        self.enter(to);
        self.stop();
    }

    fn stop(&mut self) {
        self.body.here = self.location();
    }

    /// Adds a way from here to `to`, which is open where `condition` holds.
    fn exit_if(&mut self, condition: Formula, to: Location) {
        match condition.as_bool() {
            Some(false) => {}
            Some(true) => self.connect(self.body.here, to, Command::SKIP),
            None => self.connect(self.body.here, to, Command::Assume(condition)),
        }
    }

    /// Goes on where `condition` holds, and returns the location for where it does not.
    fn split(&mut self, condition: Formula) -> Location {
        let otherwise = self.location();
        self.exit_if(!condition.clone(), otherwise);
        let then = self.location();
        self.exit_if(condition, then);
        self.body.here = then;
        otherwise
    }

    fn guard(&self) -> Formula {
        Term::all(self.body.guards.iter().cloned())
    }

    fn guarded<T>(&mut self, guard: Formula, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.body.guards.push(guard);
        let result = lower(self);
        self.body.guards.pop();
        result
    }

    fn unchecked<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.body.unchecked, true);
        let result = lower(self);
        self.body.unchecked = before;
        result
    }

    fn assume(&mut self, condition: Formula) {
        let next = self.location();
        self.exit_if(self.guard().with(Op::Implies, condition), next);
        self.body.here = next;
    }

    fn check(&mut self, kind: CheckKind, condition: Formula, span: Span) {
        let condition = self.guard().with(Op::Implies, condition);
        if self.body.unchecked || condition == Term::TRUE && kind != CheckKind::Assert {
            return;
        }
        let (position, text) = (self.tree.tokens.position(span.start), self.tree.tokens.text(span));
        let (mut id, line) = (self.program.checks.len(), position.line as u32);
        if self.body.order.copies.is_some() {
            id = *self.body.checks.entry((kind, span.start, span.end)).or_insert(id);
        }
        if id == self.program.checks.len() {
            self.program.checks.push(Check { kind, function: self.body.id, position, text });
        }
        self.note(|usage| usage.may_fail = true);
        self.size += 1;
        self.body.here =
            self.body.graph.append(self.body.here, Command::Check(id, condition), line);
    }

    /// A truth that is not modelled, and that mostly holds.
    fn doubt(&mut self) -> Formula {
        let flag = self.flag();
        self.emit(Command::Approximate(flag));
        Term::from(flag).with(Op::Eq, 1)
    }

    /// A variable for 0 or 1, of which 1 is usual.
    fn flag(&mut self) -> Var {
        let (range, usual) = (Some(between(0, 1)), Some(between(1, 1)));
        self.program.declare("flag", Sort::Int, Variable { range, usual, ..Variable::default() })
    }

    /// A truth that is not modelled.
    fn toss(&mut self) -> Formula {
        self.some_integer(between(0, 1)).with(Op::Eq, 1)
    }

    /// An integer in `range` that is not modelled.
    fn some_integer(&mut self, range: Range) -> Term {
        let var = self.temporary(Sort::Int, Some(range));
        self.emit(Command::Approximate(var));
        var.into()
    }

    fn temporary(&mut self, sort: Sort, range: Option<Range>) -> Var {
        let name = format!("tmp{}", self.program.variables.len());
        self.program.declare(&name, sort, Variable { range, ..Variable::default() })
    }

    /// A variable that can hold any of `terms`.
    fn temporary_for(&mut self, terms: &[&Term]) -> Var {
        let [range, trusted] = [false, true].map(|trusting| {
            let ranges = terms.iter().map(|term| self.range(term, trusting));
            ranges.reduce(|a, b| Some(integer::hull(a?, b?))).flatten()
        });
        let sort = terms.iter().map(|term| term.sort()).max().unwrap_or(Sort::Int);
        let may_overflow = range.is_none();
        let var = self.temporary(sort, range.or(trusted));
        self.program.variables[var.index()].may_overflow = may_overflow;
        var
    }

    /// `term` where it is evaluated at all, since elsewhere it may divide by zero.
    fn if_evaluated(&self, term: Term) -> Term {
        if term.sort().is_number() { Term::ite(self.guard(), term, Term::int(0)) } else { term }
    }

    /// The present value of `term`, which later assignments do not change.
    fn snapshot(&mut self, term: Term) -> Term {
        if matches!(term, Term::Const(_)) {
            return term;
        }
        let term = self.if_evaluated(term);
        let var = self.temporary_for(&[&term]);
        self.set(var, term);
        var.into()
    }

    /// `term` in a form that may be repeated without making formulas grow exponentially.
    fn compact(&mut self, term: Term) -> Term {
        if term.subterms().nth(24).is_some() { self.snapshot(term) } else { term }
    }

    /// `exact` where `condition` holds, and otherwise what `approximate` gives.
    fn exact_if(
        &mut self,
        condition: Formula,
        exact: Term,
        approximate: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        match condition.as_bool() {
            Some(true) => return exact,
            Some(false) => return approximate(self),
            None => {}
        }
        let as_number = |term: Term| match term.sort() {
            Sort::Bool => Term::ite(term, 1, 0),
            _ => term,
        };
        let is_truth = exact.sort() == Sort::Bool;
        let otherwise = self.split(self.guard().with(Op::Implies, condition));
        let exact = self.if_evaluated(as_number(exact));
        let then = std::mem::replace(&mut self.body.here, otherwise);
        let other = as_number(approximate(self));
        let var = self.temporary_for(&[&exact, &other]);
        self.set(var, other);
        self.connect(then, self.body.here, Command::Assign(vec![(var, exact)]));
        if is_truth { Term::from(var).with(Op::Eq, 1) } else { var.into() }
    }
}

fn between(low: impl Into<invaria_math::Int>, high: impl Into<invaria_math::Int>) -> Range {
    Range { low: low.into(), high: high.into() }
}
