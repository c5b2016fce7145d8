//! Program points, batches of their samples by column, and one reader or writer per format.

mod batch;
mod calls;
pub mod daikon;
mod patterns;
mod point;
mod source;
pub mod table;
mod union;

pub use batch::{Batch, Column, Values, as_decimal};
pub use calls::{Calls, Link, Observer, Sample, Site, SiteId};
pub use patterns::Patterns;
pub use point::{Details, Parent, Point, PointId, PointKind, Role, Sink};
pub use source::{Reading, Source};

/// The most elements in one sequence.
const MAX_ELEMENTS: usize = 4_000_000;
