//! `invaria merge`.

use std::path::PathBuf;

use clap::Args;
use invaria::samples::Digest;
use invaria::{Diagnostic, Options};

use super::output::{Output, spare_inputs};
use super::{Exit, Session};

#[derive(Args)]
pub struct Merge {
    /// The files that `infer --summary` wrote
    #[arg(required = true, value_name = "SUMMARY")]
    inputs: Vec<PathBuf>,
    /// Also replace FILE with a summary of them all, to be merged in turn
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Accept shards that were damaged or cut short
    #[arg(long)]
    allow_incomplete: bool,
    #[command(flatten)]
    output: Output,
}

impl Merge {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.output.as_deref(), &self.inputs)?;
        spare_inputs(self.summary.as_deref(), &self.inputs)?;
        let options = session.attach(Options::default());
        let digest = Digest::merge(&self.inputs, self.allow_incomplete, &options)?;
        self.summary.iter().try_for_each(|path| digest.save(path))?;
        self.output.finish(digest.report(&options), session)
    }
}
