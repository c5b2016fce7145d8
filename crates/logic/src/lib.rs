//! The one formula type: building, printing, parsing and evaluating it, and deciding implications.

mod eval;
mod op;
mod parse;
mod polynomial;
mod prover;
mod scope;
mod sequence;
mod smt;
mod term;
mod text;
mod theory;
mod value;
mod word;

pub use op::Op;
pub use parse::SyntaxError;
pub use polynomial::{Atoms, Constraint, Sign};
pub use prover::{Answer, Model, Prover, implies, shortlist};
pub use scope::Scope;
pub use sequence::{Operand, Relation, SequenceOp};
pub use smt::{Definition, Script, Sexp, SexpError, Shape, Smt, SmtReader, Solver, SolverFault};
pub use term::{Element, Formula, Sort, Term, Var};
pub use theory::LEAST_WRAP;
pub use value::{Array, Float, Value};
