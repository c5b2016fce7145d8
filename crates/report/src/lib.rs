//! The report as plain data, and one module per output format.

mod check;
pub mod daikon;
mod data;
pub mod diff;
pub mod dig;
pub mod html;
pub mod json;
pub mod known;
mod lines;
pub mod plot;
mod precondition;
pub mod python;
pub mod solution;
pub mod text;
mod transition;
mod verdict;
pub mod weak_spots;

pub use check::{Checked, Witness};
pub use data::{
    FORMAT, Invariant, Kind, Parent, Point, Provenance, Report, Role, Status, Type, Variable,
    Volatile,
};
pub use precondition::{Condition, Loop, Precondition};
pub use transition::Transition;
pub use verdict::{Check, Counterexample, Input, Outcome, Verdict};
