//! Saved facts as a guard: checked against new samples, or compared with a newer report.

mod baseline;
mod checker;
mod diff;
mod facts_file;
mod habit;
pub(crate) mod meaning;
mod points;

use std::path::PathBuf;

pub(crate) use baseline::refusal;
pub use baseline::{Baseline, GuardOptions, read_report};
pub use checker::Checker;
pub(crate) use diff::SAMPLED;
pub use diff::diff;
use invaria_base::Diagnostic;
use invaria_report::Report;
use invaria_trace::{Reading, Sink};

use crate::{Options, samples};

/// The report of `baseline`, with the samples of the traces `inputs` that break each fact.
pub fn check(
    baseline: &Baseline,
    inputs: &[PathBuf],
    options: &Options,
) -> Result<Report, Diagnostic> {
    check_samples(baseline, options, |sink| samples::read(inputs, options, sink))
}

/// Likewise, for the samples that `source` sends to the sink that it is given.
pub fn check_samples(
    baseline: &Baseline,
    options: &Options,
    source: impl FnOnce(&mut dyn Sink) -> Result<Reading, Diagnostic>,
) -> Result<Report, Diagnostic> {
    let mut checker = Checker::new(baseline, options);
    let reading = source(&mut checker)?;
    checker.finish(&reading)
}
