//! Sources of candidate lemmas. None of them is trusted: the checker has the last word.

pub mod blocking;
pub mod cases;
pub mod hints;
pub mod mined;
mod project;

pub use project::project;
