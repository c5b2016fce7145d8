//! Program points, and the receiver of their samples.

use invaria_base::Stop;
use invaria_logic::Scope;
use serde::{Deserialize, Serialize};

use crate::Batch;

/// A place at which samples are taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The name, which is unique in a run.
    pub name: String,
    /// Its variables. Variable `i` is column `i` of each batch.
    pub scope: Scope,
}

/// The number that a [`Sink`] gave to a point.
pub type PointId = usize;

/// Takes what a reader or a recorder finds, as it is found.
pub trait Sink {
    /// Announces a point, before its first samples.
    fn declare(&mut self, point: Point) -> PointId;

    /// Takes samples of a point, or asks the source to stop.
    fn samples(&mut self, point: PointId, batch: Batch) -> Result<(), Stop>;
}
