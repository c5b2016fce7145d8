#![doc = include_str!("guide.md")]

mod c_options;
pub mod export;
pub mod guard;
mod input;
mod mining_options;
// Only `invaria lsting` needs more of a model than its report.
#[doc(hidden)]
pub mod model;
mod options;
mod page;
mod programs;
pub mod recording;
pub mod samples;
mod selection;
mod table_options;
mod threads;

use std::path::PathBuf;

pub use c_options::COptions;
pub use input::InputKind;
pub use invaria_base::{Deadline, Diagnostic, Position, Stop};
pub use invaria_front::c::{DataModel, Floats, Line};
pub use invaria_logic::{Sort, Value};
pub use invaria_mine::Family;
pub use invaria_program::CheckKind;
#[doc(inline)]
pub use invaria_report::{self as report, Report};
#[doc(inline)]
pub use invaria_trace as trace;
pub use mining_options::{MiningOptions, probability};
pub use model::{LinearOptions, Method};
pub use options::{Options, Progress};
pub use page::sources;
pub use programs::{Checks, PreOptions, ProgramOptions};
pub use recording::{RecordOptions, record};
pub use samples::daikon::CallOptions;
pub use selection::Selection;
pub use table_options::TableOptions;
use threads::in_a_pool;
pub use threads::with_threads;

/// The invariants of a program, a model or traces. The path `-` is standard input.
pub fn infer(inputs: &[PathBuf], options: &Options) -> Result<Report, Diagnostic> {
    in_a_pool(|| match InputKind::of_all(inputs, options.input)? {
        InputKind::Sting => model::infer(inputs, options),
        _ if options.linear.compare => Err(Diagnostic::new("--compare is for StInG models")),
        InputKind::Csv | InputKind::Jsonl | InputKind::Daikon => {
            Ok(samples::Digest::of_traces(inputs, options)?.report(options))
        }
        _ => programs::infer(&programs::read(inputs, options)?, options),
    })
}

/// Proves the `checks` of a program, or finds a run that fails one.
pub fn verify(
    inputs: &[PathBuf],
    checks: &Checks,
    options: &Options,
) -> Result<Report, Diagnostic> {
    in_a_pool(|| {
        let (program, problem) = programs::read_with(inputs, options, false)?;
        programs::verify(&program, problem, checks, options)
    })
}

/// The inputs of each entry on which none of its `checks` can fail.
pub fn pre(
    inputs: &[PathBuf],
    checks: &Checks,
    passes: &PreOptions,
    options: &Options,
) -> Result<Report, Diagnostic> {
    in_a_pool(|| programs::pre(inputs, checks, passes, options))
}
