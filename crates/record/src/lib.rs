//! Runs a program and takes samples of its values: one module per language, over one `Log`.
//!
//! The recorders for Python, Java and Perl live in the program's process and send values over
//! the `wire`. `collect` gives each point fixed, masked columns and feeds an observer.

mod collect;
mod focus;
#[cfg(test)]
mod fuzz;
mod identity;
mod java;
mod language;
mod log;
mod mapping;
#[cfg_attr(not(native_recorder), path = "native/elsewhere.rs")]
mod native;
mod perl;
mod point;
mod process;
mod python;
mod run;
mod settings;
mod survey;
mod wire;

pub use focus::Focus;
pub use language::Language;
use log::{Event, Function, FunctionId, Layout, LayoutId, Log, Place, Variable};
pub use run::{Recording, record};
use settings::is_secret;
pub use settings::{Expected, Settings};
