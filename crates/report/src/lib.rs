//! The report as plain data, and one module per output format.

mod check;
pub mod daikon;
mod data;
pub mod diff;
pub mod dig;
pub mod json;
mod lines;
mod precondition;
pub mod python;
pub mod solution;
pub mod text;
mod verdict;
pub mod weak_spots;

pub use check::{Checked, Witness};
pub use data::{
    FORMAT, Invariant, Kind, Parent, Point, Provenance, Report, Role, Status, Type, Variable,
    Volatile,
};
pub use precondition::{Condition, Loop, Precondition};
pub use verdict::{Check, Counterexample, Input, Outcome, Verdict};
