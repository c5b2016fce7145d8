//! Program points, batches of their samples by column, and one reader or writer per format.

mod batch;
mod point;
mod source;

pub use batch::{Batch, Column, Values};
pub use point::{Details, Parent, Point, PointId, PointKind, Role, Sink};
pub use source::{MAX_LINE_BYTES, Source};
