//! Sources of candidate lemmas. None of them is trusted: the checker has the last word.

pub mod affine;
pub mod arrays;
pub mod blocking;
pub mod cases;
mod dominance;
pub mod hints;
pub mod mined;
pub mod outcomes;
mod project;
pub mod spacer;
pub mod wrapping;

pub use dominance::{dominated, dominated_by};
pub use project::{project, tidy};
