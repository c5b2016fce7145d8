//! The built-in prover: linear and polynomial arithmetic over the integers and the reals, with light
//! case splits. It is sound and incomplete.
//!
//! A proof rests on `encode`, `prop`, `kernel` and the theory. The other modules only search.

mod boxes;
mod encode;
mod equations;
mod instances;
mod kernel;
mod model;
mod products;
mod prop;
mod search;
mod state;

use invaria_base::Budget;
use invaria_math::Rat;

use crate::{Formula, Op, Sort, Term, Var};
use kernel::Kernel;
pub use model::Model;
use search::{Fuel, search};
use state::{Halt, State};

/// Whether a goal follows from hypotheses.
#[derive(Clone, Debug)]
pub enum Answer {
    /// It does, from the hypotheses with these numbers.
    Proved(Vec<usize>),
    /// It fails for these values. Beyond arithmetic, they may be spurious.
    Refuted(Model),
    /// Neither was found.
    Unknown,
}

impl Answer {
    /// Whether the goal follows.
    pub fn is_proved(&self) -> bool {
        matches!(self, Answer::Proved(_))
    }
}

/// Hypotheses, digested once for any number of goals. They are numbered from 0 as they come.
///
/// A step of the budget is worth roughly a microsecond.
#[derive(Clone)]
pub struct Prover {
    kernel: Kernel,
    state: Result<State, Halt>,
    prepared: bool,
}

impl Prover {
    /// A prover for the consequences of `hypotheses`.
    pub fn new<'a>(
        hypotheses: impl IntoIterator<Item = &'a Formula>,
        budget: &mut Budget,
    ) -> Prover {
        let mut prover =
            Prover { kernel: Kernel::default(), state: Ok(State::default()), prepared: false };
        prover.assume(hypotheses, budget);
        prover
    }

    /// Adds hypotheses.
    pub fn assume<'a>(
        &mut self,
        hypotheses: impl IntoIterator<Item = &'a Formula>,
        budget: &mut Budget,
    ) {
        let facts =
            hypotheses.into_iter().flat_map(|formula| self.kernel.assume(formula)).collect();
        self.prepared = false;
        if let Ok(state) = &mut self.state
            && let Err(halt) = state.add(facts, &mut self.kernel, budget)
        {
            self.state = Err(halt);
        }
    }

    /// Does work up front that pays when many goals follow.
    pub fn prepare(&mut self, budget: &mut Budget) {
        let (Ok(state), false) = (&self.state, self.prepared) else { return };
        self.prepared = true;
        let mut state = state.clone();
        match search::prepare(&mut state, &mut self.kernel, budget) {
            Ok(()) => self.state = Ok(state),
            Err(absurd @ Halt::Absurd(_)) => self.state = Err(absurd),
            Err(_) => {}
        }
    }

    /// Whether the hypotheses are already known to contradict each other, without any search.
    pub fn is_absurd(&self) -> bool {
        matches!(self.state, Err(Halt::Absurd(_)))
    }

    /// Whether `goal` follows.
    pub fn prove(&self, goal: &Formula, budget: &mut Budget) -> Answer {
        self.decide(goal, Fuel::new(false), budget)
    }

    /// Looks harder than [`Prover::prove`] for values under which `goal` fails.
    pub fn refute(&self, goal: &Formula, budget: &mut Budget) -> Answer {
        self.decide(goal, Fuel::new(true), budget)
    }

    fn decide(&self, goal: &Formula, fuel: Fuel, budget: &mut Budget) -> Answer {
        let (mut kernel, mut refutation) = (self.kernel.clone(), None);
        let used = kernel.prove(goal, |kernel: &mut Kernel, denial| {
            let searched = |state| search(state, vec![denial], fuel, kernel, budget);
            match self.state.clone().map_or_else(|halt| halt, searched) {
                Halt::Absurd(absurd) => return Some(absurd),
                Halt::Model(values) => refutation = Some(Model::of(kernel.encoder(), &values)),
                Halt::Unknown => {}
            }
            None
        });
        used.map(Answer::Proved).or(refutation.map(Answer::Refuted)).unwrap_or(Answer::Unknown)
    }

    /// A lower bound of `term` that follows by linear reasoning alone, if there is one. It is a
    /// suggestion: only [`Prover::prove`] is checked.
    pub fn lower_bound(&self, term: &Term, budget: &mut Budget) -> Option<Rat> {
        // The term is named, so that the scaling of normal forms does not change its value.
        let name = Term::from(Var { id: u32::MAX / 2, sort: Sort::Real });
        let mut named = self.clone();
        named.assume([&name.with(Op::Ge, term)], budget);
        let number = *named.kernel.encoder().numbers.get(&name)?;
        named.state.ok()?.minimum(&invaria_math::Poly::variable(number), budget)
    }
}

/// Whether the built-in prover finds that `goal` follows from `hypotheses`.
pub fn implies(hypotheses: &[Formula], goal: &Formula, budget: &mut Budget) -> bool {
    Prover::new(hypotheses, budget).prove(goal, budget).is_proved()
}

/// The indexes of those `facts` that do not follow from `context` and the other ones that are kept.
/// Put the facts that you like best first. What there is no budget to test is kept.
pub fn shortlist(context: &[Formula], facts: &[Formula], budget: &mut Budget) -> Vec<usize> {
    const STEPS_PER_FACT: u64 = 600;
    // A plain bound is worth stating even where it follows by multiplying the others.
    let follows = |prover: &Prover, at: usize, by_products: bool, budget: &mut Budget| {
        let is_bound = matches!(facts[at], Term::App(Op::Le | Op::Lt | Op::Ge | Op::Gt, _));
        let is_plain = is_bound && (!by_products || facts[at].occurrences().count() == 1);
        let fuel = if is_plain { Fuel::new(false).linear() } else { Fuel::new(false) };
        let is_quantified = facts[at].subterms().any(|own| matches!(own, Term::App(Op::Forall, _)));
        budget.lend(if is_quantified { 8 * STEPS_PER_FACT } else { STEPS_PER_FACT }, |budget| {
            prover.decide(&facts[at], fuel, budget).is_proved()
        })
    };
    // First keep each fact that is news to the ones before it, and what those amount to.
    let (mut kept, mut prover) = (Vec::new(), Prover::new(context, budget));
    for (at, fact) in facts.iter().enumerate() {
        if !follows(&prover, at, true, budget) {
            kept.push((at, prover.clone()));
            prover.assume([fact], budget);
        }
    }
    let mut later: Vec<usize> = Vec::new();
    for (at, mut others) in kept.into_iter().rev() {
        others.assume(later.iter().map(|&other| &facts[other]), budget);
        if later.is_empty() || !follows(&others, at, false, budget) {
            later.push(at);
        }
    }
    later.reverse();
    later
}
