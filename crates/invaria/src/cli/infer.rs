//! `invaria infer`.

use std::path::PathBuf;

use clap::Args;
use invaria::{Diagnostic, Options};

use super::output::{Output, spare_inputs};
use super::{Exit, Session};

#[derive(Args)]
pub struct Infer {
    /// The program, the model or the traces; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: Options,
}

impl Infer {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.output.as_deref(), &self.inputs)?;
        let report = invaria::infer(&self.inputs, &session.attach(self.options))?;
        self.output.finish(report, session)
    }
}
