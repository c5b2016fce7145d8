//! The edges of a transition system, whose locations are the report's points.

use invaria_base::Position;
use serde::{Deserialize, Serialize};

/// A step from one location to another, or to itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Transition {
    pub name: String,
    pub from: String,
    pub to: String,
    #[serde(flatten)]
    pub position: Position,
}
