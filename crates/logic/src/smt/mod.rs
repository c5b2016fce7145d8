//! SMT-LIB: writing and reading terms, and asking a solver.

mod read;
mod script;
mod sexp;
mod solver;
mod write;

pub use read::{Definition, SmtReader};
pub use script::Script;
pub use sexp::{Sexp, SexpError, Shape};
pub use solver::{Solver, SolverFault};
pub use write::Smt;
