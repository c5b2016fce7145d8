//! Program points, batches of their samples by column, and one reader or writer per format.

mod batch;
mod point;

pub use batch::{Batch, Column, Values};
pub use point::{Point, PointId, Sink};
