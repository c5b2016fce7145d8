//! Exact mathematics. Variables are numbers here: this crate knows nothing of programs or names.

#[macro_use]
mod operators;

mod int;
mod poly;
mod rat;

pub use int::{Int, NotANumber};
pub use poly::{Monomial, Poly};
pub use rat::Rat;
