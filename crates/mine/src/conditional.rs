//! Facts that hold under a condition.

use crate::evidence::Proposals;
use crate::view::View;

/// Adds the conditional facts.
pub fn search(_whole: &View, _found: &mut Proposals) {}
