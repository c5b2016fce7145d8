//! Preconditions: the inputs on which no check can fail, and whether all others can fail one.
//!
//! Each round takes the inputs that are still undecided, proves invariants for them, and searches
//! backwards from the checks (Kafle and others, "An iterative approach to precondition inference
//! using constrained Horn clauses"). The checker confirms both the safe and the doomed inputs.

mod algebra;
mod backward;
mod certificate;
mod eliminate;
mod evidence;
mod gate;
mod listing;
mod loops;
mod remainder;
mod round;
mod shorten;
mod stride;

use invaria_base::{Deadline, Stop};
use invaria_logic::{Formula, Op, Prover, Solver, Term, Var, implies};
use invaria_program::{CheckKind, Entry, Program};
use invaria_proof::Lemma;
use itertools::Itertools;

use crate::linear::Pass;
use crate::{Settings, SolverUse};
use algebra::Algebra;
use backward::weight;
pub use evidence::{Example, Termination};
use gate::Gate;
pub use listing::{Listed, listing};

/// The most rounds after the first.
const MAX_ROUNDS: usize = 3;
/// The steps for shortening one formula, and for one question about the inputs.
const STEPS_TO_SHORTEN: u64 = 100_000;
/// A condition that is not the weakest is not made heavier than this, about six comparisons.
const MAX_WEIGHT: usize = 50;
/// The most sets of inputs that such a condition is made of.
const MAX_SETS: usize = 6;

/// What was found for one entry.
#[derive(Clone, Debug)]
pub struct Precondition {
    /// The program, with variables added for the inputs.
    pub program: Program,
    /// Those variables. The formulas mention no others.
    pub inputs: Vec<Var>,
    /// What the program itself assumes of them at the start. The formulas take it for granted.
    pub given: Vec<Formula>,
    /// No run from these inputs fails.
    pub condition: Formula,
    /// Holds of the inputs outside the condition that were not shown to be able to fail. There is
    /// no such formula if the condition is proved to be the weakest.
    pub undecided: Option<Formula>,
    /// Inputs that can fail.
    pub example: Option<Example>,
    /// For each loop and recursion, whether it ends under the condition.
    pub loops: Vec<Termination>,
    /// What the SMT solver had to do with it.
    pub solver_use: SolverUse,
    /// Why the work was cut short, if it was.
    pub stop: Option<Stop>,
}

/// What is proved so far of the inputs of one entry.
struct Inquiry<'a> {
    gate: Gate,
    kinds: &'a [CheckKind],
    passes: [Pass; 2],
    settings: Settings<'a>,
    solver: Solver,
    solver_use: SolverUse,
    /// Sets of inputs, in the order in which they were confirmed.
    safe: Vec<Formula>,
    doomed: Vec<Formula>,
    /// The invariants of the last round. They may hold of other inputs too.
    lemmas: Vec<Lemma>,
}

/// A condition under which no run from `entry` fails a check of the given `kinds`. The polyhedral
/// `passes` are one of the ways to find it.
pub fn precondition(
    program: &Program,
    entry: &Entry,
    kinds: &[CheckKind],
    passes: [Pass; 2],
    settings: Settings,
) -> Precondition {
    let mut inquiry = Inquiry {
        gate: Gate::new(program, entry),
        kinds,
        passes,
        settings,
        solver: Solver::new(settings.solver.to_vec(), settings.deadline.clone()),
        solver_use: SolverUse::default(),
        safe: Vec::new(),
        doomed: Vec::new(),
        lemmas: Vec::new(),
    };
    let is_weakest = inquiry.settle();
    let stop = settings.deadline.check().err().filter(|_| !is_weakest);
    let condition = match is_weakest {
        true => inquiry.shortened(&[inquiry.safe(), !inquiry.doomed()]),
        false => inquiry.readable(&inquiry.safe),
    };
    let undecided = (!is_weakest).then(|| inquiry.undecided(&condition));
    Precondition {
        example: inquiry.example(),
        loops: if condition == Term::FALSE { Vec::new() } else { inquiry.loops(&condition) },
        solver_use: inquiry.solver_use.and(&inquiry.solver),
        program: inquiry.gate.program,
        inputs: inquiry.gate.inputs,
        given: inquiry.gate.given,
        condition,
        undecided,
        stop,
    }
}

impl Inquiry<'_> {
    /// Makes rounds while they help, and says whether every input is decided.
    fn settle(&mut self) -> bool {
        self.round(&Term::TRUE, false);
        let mut tried: Vec<Formula> = Vec::new();
        while !self.is_decided() {
            // Invariants are mostly convex, so they do best on one convex part at a time.
            let open = self.undecided(&self.readable(&self.safe));
            let algebra = &mut Algebra::new(&self.gate.program.scope);
            let budget = &mut self.settings.deadline.budget(STEPS_TO_SHORTEN);
            let known = Prover::new(&self.gate.context([&open]), budget);
            let parts = algebra.cases(open.clone(), Vec::new(), &known, budget).into_iter();
            let parts = parts.map(|(cube, _)| Term::all(cube)).sorted_by_key(weight).collect_vec();
            let mut parts = if parts.len() <= MAX_ROUNDS { parts } else { vec![open] }.into_iter();
            let decided = Term::any([self.safe(), self.doomed()]);
            let is_new = |part: &Formula| {
                !self.implies(part, &decided) && !tried.iter().any(|own| self.implies(own, part))
            };
            let has_time = tried.len() < MAX_ROUNDS && self.settings.deadline.check().is_ok();
            let Some(part) = parts.find(|part| has_time && is_new(part)) else { return false };
            self.round(&part, true);
            tried.push(part);
        }
        true
    }

    /// Whether all inputs in `these` are proved to be in `those`. What is established is worth this
    /// little work even after the deadline.
    fn implies(&self, these: &Formula, those: &Formula) -> bool {
        let goal = these.with(Op::Implies, those);
        implies(
            &self.gate.context([&goal]),
            &goal,
            &mut Deadline::default().budget(STEPS_TO_SHORTEN),
        )
    }

    fn safe(&self) -> Formula {
        Term::any(self.safe.clone())
    }

    fn doomed(&self) -> Formula {
        Term::any(self.doomed.clone())
    }

    fn is_decided(&self) -> bool {
        self.implies(&!self.safe(), &self.doomed())
    }

    /// The union of the first of `sets`, and of as many more as leave it easy to read. Where a loop
    /// has only been followed for some turns, each turn adds a case that nobody would write down.
    fn readable(&self, sets: &[Formula]) -> Formula {
        sets.iter().take(MAX_SETS).fold(Term::FALSE, |union, set| {
            let wider = self.shortened(&[Term::any([union.clone(), set.clone()])]);
            let fits = union == Term::FALSE || weight(&wider) <= weight(&union).max(MAX_WEIGHT);
            if fits { wider } else { union }
        })
    }

    /// A set that holds all the inputs that are neither in `safe` nor known to be doomed.
    fn undecided(&self, safe: &Formula) -> Formula {
        let doomed =
            self.readable(&self.doomed.iter().cloned().sorted_by_key(weight).collect_vec());
        self.shortened(&[Term::all([!safe.clone(), !doomed])])
    }

    /// A short formula that is proved to say the same as the first of `forms`.
    fn shortened(&self, forms: &[Formula]) -> Formula {
        let algebra = &mut Algebra::new(&self.gate.program.scope);
        let budget = &mut Deadline::default().budget(STEPS_TO_SHORTEN);
        let is_same = |own: &Formula| self.implies(own, &forms[0]) && self.implies(&forms[0], own);
        let found = shorten::shortest(forms, &self.gate.context(forms), algebra, budget);
        found.into_iter().find(is_same).unwrap_or_else(|| forms[0].clone())
    }
}
