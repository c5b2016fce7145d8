//! Runs a program and takes samples of its values: one module per language, over one [`Log`].

mod log;
mod settings;

pub use log::{Event, Function, FunctionId, Layout, LayoutId, Log, Place, Variable};
pub use settings::{Patterns, Settings, is_secret};
