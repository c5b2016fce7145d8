//! `invaria verify`.

use std::path::PathBuf;

use clap::Args;
use invaria::{Checks, Diagnostic, Options};

use super::output::{Output, spare_inputs};
use super::{Exit, Session};

#[derive(Args)]
pub struct Verify {
    /// The program, the Horn clauses or the SyGuS problem; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    checks: Checks,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: Options,
}

impl Verify {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.output.as_deref(), &self.inputs)?;
        let report = invaria::verify(&self.inputs, &self.checks, &session.attach(self.options))?;
        self.output.finish(report, session)
    }
}
