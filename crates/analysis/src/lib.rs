//! Guessing and checking, abstract interpretation, verification and preconditions.

mod carry;
mod engine;
mod growth;
mod guess;
mod infer;
mod leap;
mod pre;
mod present;
mod pursuit;
mod run;
mod settings;
mod states;
mod step;
mod symbolic;
mod verify;
mod views;

pub use infer::{Evidence, Findings, Inference, infer, sample};
pub use pre::{Example, Listed, Precondition, Termination, listing, precondition};
pub use run::{Counterexample, Input};
pub use settings::{Settings, SolverUse};
pub use verify::{Verdict, Verification, verify};
pub mod linear;
