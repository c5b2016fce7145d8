//! Finds what always holds in a program, a model or a trace, and says how sure that is.
//!
//! Each command is a function from input files and [`Options`] to a [`Report`], which is plain data.
//! The [`report`] module writes it in each format.
//!
//! ```
//! use invaria::report::Status;
//!
//! let report = invaria::infer(&["../../examples/division.c".into()], &invaria::Options::default())?;
//! let law = &report.points[0].invariants[0];
//! assert_eq!((law.text.as_str(), law.status), ("x == y*q + r", Status::Proved));
//! # Ok::<(), invaria::Diagnostic>(())
//! ```
//!
//! The work runs on Rayon's current pool. Deeply nested input needs threads with large stacks.

mod c_options;
pub mod export;
pub mod guard;
mod input;
mod mining_options;
pub mod model;
mod options;
mod page;
mod programs;
pub mod recording;
pub mod samples;
mod selection;
mod table_options;

pub use c_options::COptions;
pub use input::InputKind;
pub use invaria_base::{Deadline, Diagnostic, Position};
pub use invaria_report as report;
pub use invaria_report::Report;
pub use invaria_trace as trace;
pub use mining_options::MiningOptions;
pub use model::LinearOptions;
pub use options::{Options, Progress};
pub use page::sources;
pub use programs::{Checks, PreOptions, ProgramOptions, pre};
pub use recording::record;
pub use samples::daikon::CallOptions;
pub use selection::Selection;
pub use table_options::TableOptions;

use std::path::PathBuf;

/// The invariants of a program, a model or traces. The path `-` is standard input.
pub fn infer(inputs: &[PathBuf], options: &Options) -> Result<Report, Diagnostic> {
    match InputKind::of_all(inputs, options.input)? {
        InputKind::Sting => model::infer(inputs, options),
        _ if options.linear.compare => Err(Diagnostic::new("--compare is for StInG models")),
        InputKind::Csv | InputKind::Jsonl | InputKind::Daikon => {
            Ok(samples::Digest::of_traces(inputs, options)?.report(options))
        }
        _ => programs::infer(&programs::read(inputs, options)?, options),
    }
}

/// Proves the `checks` of a program, or finds a run that fails one.
pub fn verify(
    inputs: &[PathBuf],
    checks: &Checks,
    options: &Options,
) -> Result<Report, Diagnostic> {
    let (program, problem) = programs::read_with(inputs, options, false)?;
    programs::verify(&program, problem, checks, options)
}
