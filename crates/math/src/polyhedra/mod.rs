//! Exact convex polyhedra, in double description and factored into independent blocks.
//!
//! The operations that can blow up take a [`Budget`](invaria_base::Budget), of which one step is
//! about one operation on a row, and fail with `Stop::Steps` rather than outgrow the memory.

mod bits;
mod block;
mod cone;
mod constraint;
mod frame;
mod polyhedron;
mod region;
mod row;
mod widening;

pub use constraint::{Constraint, Relation};
pub use frame::{Frame, Span};
pub use polyhedron::Polyhedron;
pub use region::Region;
pub use row::Row;
