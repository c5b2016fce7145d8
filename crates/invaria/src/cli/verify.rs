//! `invaria verify`.

use std::path::PathBuf;

use clap::Args;
use invaria::export::Source;
use invaria::{Checks, Diagnostic, Options};

use super::output::{Format, Output, spare_inputs};
use super::{Exit, Session};

#[derive(Args)]
pub struct Verify {
    /// The program, the Horn clauses or the SyGuS problem; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    checks: Checks,
    /// If a check is broken, replace FILE with C that shows it under your compiler
    #[arg(long, value_name = "FILE")]
    harness: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: Options,
}

impl Verify {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.output.as_deref(), &self.inputs)?;
        spare_inputs(self.options.program.certificate.as_deref(), &self.inputs)?;
        spare_inputs(self.harness.as_deref(), &self.inputs)?;
        let needs_source = self.output.needs_source() || self.harness.is_some();
        let source = needs_source.then(|| Source::read(&self.inputs, &self.options)).transpose()?;
        let options = session.attach(self.options);
        let mut report = invaria::verify(&self.inputs, &self.checks, &options)?;
        if let (Format::Acsl, Some(source)) = (self.output.format, &source) {
            source.add_contracts(&mut report, &options)?;
        }
        if let Some((path, source)) = self.harness.zip(source.as_ref()) {
            report.warnings.extend(source.write_harness(&report, &path)?);
        }
        self.output.finish_with(source.as_ref(), report, session)
    }
}
