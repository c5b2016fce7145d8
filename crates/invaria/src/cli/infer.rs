//! `invaria infer`.

use std::path::PathBuf;

use clap::Args;
use invaria::export::Source;
use invaria::samples::{self, Digest};
use invaria::{CallOptions, Diagnostic, Options};

use super::output::{Output, spare_inputs};
use super::{Exit, Session};

#[derive(Args)]
pub struct Infer {
    /// The program, the model or the traces; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// Also replace FILE with a summary of the traces, for `invaria merge`
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Say whether FORMULA holds on the traces, and why it is not listed
    #[arg(long, value_name = "FORMULA", allow_hyphen_values = true, conflicts_with = "summary")]
    why: Option<String>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    calls: CallOptions,
}

impl Infer {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.output.as_deref(), &self.inputs)?;
        spare_inputs(self.options.program.save_trace.as_deref(), &self.inputs)?;
        spare_inputs(self.summary.as_deref(), &self.inputs)?;
        let source = self
            .output
            .needs_source()
            .then(|| Source::read(&self.inputs, &self.options))
            .transpose()?;
        let options = session.attach(Options { calls: self.calls, ..self.options });
        let report = if let Some(formula) = &self.why {
            samples::why(formula, &self.inputs, &options)?
        } else if let Some(path) = &self.summary {
            let digest = Digest::of_traces(&self.inputs, &options)?;
            digest.save(path)?;
            digest.report(&options)
        } else {
            invaria::infer(&self.inputs, &options)?
        };
        self.output.finish_with(source.as_ref(), report, session)
    }
}
