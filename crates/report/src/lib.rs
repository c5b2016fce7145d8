//! The report as plain data, and one module per output format.

mod data;
pub mod json;
mod lines;
pub mod text;

pub use data::{FORMAT, Invariant, Kind, Point, Provenance, Report, Status, Type, Variable};
