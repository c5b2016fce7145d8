//! Sources of candidate lemmas. None of them is trusted: the checker has the last word.

pub mod arrays;
pub mod blocking;
pub mod cases;
pub mod hints;
pub mod mined;
mod project;
pub mod spacer;

pub use project::project;
