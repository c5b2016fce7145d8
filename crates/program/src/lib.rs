//! The one program form, which every source language is lowered to.

mod graph;
mod program;

pub use graph::{Command, Edge, Function, Location};
pub use program::{
    Check, CheckId, CheckKind, Entry, FunctionId, Point, PointId, PointKind, Program, Range,
    Variable,
};
