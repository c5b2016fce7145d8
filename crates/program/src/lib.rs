//! The one program form, which every source language is lowered to; its interpreter; and its paths
//! as Horn clauses.

mod flow;
mod graph;
pub mod horn;
mod inline;
mod machine;
mod program;
mod task;
mod view;

pub use graph::{Command, Edge, Function, Location};
pub use machine::{End, Environment, Machine};
pub use program::{
    Check, CheckId, CheckKind, Entry, FunctionId, Point, PointId, PointKind, Program, Range,
    Variable,
};
pub use task::{Predicate, PredicateId, Routine, Site, Task};
pub use view::View;
