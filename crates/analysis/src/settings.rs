//! What the caller decides, and what became of the solver that it names.

use invaria_base::Deadline;
use invaria_logic::{Solver, SolverFault};

/// How to analyse a program.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// Which facts to look for in the samples.
    pub mining: &'a invaria_mine::Settings,
    /// How to find linear invariants.
    pub method: crate::linear::Method,
    /// The seed of the random inputs.
    pub seed: u64,
    /// The command that starts an SMT solver, or nothing.
    pub solver: &'a [String],
    /// When to wind up.
    pub deadline: &'a Deadline,
    /// Hears what long work is busy with.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

/// What the SMT solver had to do with a result.
#[derive(Clone, Debug, Default)]
pub struct SolverUse {
    /// Whether it took part.
    pub answered: bool,
    /// The first thing that went wrong with it.
    pub fault: Option<SolverFault>,
}

impl SolverUse {
    /// This, and the work of one more `solver`.
    pub(crate) fn and(&self, solver: &Solver) -> SolverUse {
        let fault = self.fault.as_ref().or(solver.fault()).cloned();
        SolverUse { answered: self.answered || solver.has_answered(), fault }
    }
}
