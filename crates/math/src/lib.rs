//! Exact mathematics. Variables are numbers here: this crate knows nothing of programs or names.

#[macro_use]
mod operators;

mod echelon;
mod int;
pub mod modular;
mod partition;
mod poly;
pub mod polyhedra;
mod rat;
mod simplex;

pub use echelon::{Echelon, Probe, exact_relation};
pub use int::{Int, NotANumber};
pub use partition::connected;
pub use poly::{Monomial, Poly};
pub use rat::Rat;
pub use simplex::{Multipliers, Simplex};
