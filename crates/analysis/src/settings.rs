//! What the caller decides.

use invaria_base::Deadline;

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
