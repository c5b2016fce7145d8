//! `invaria weak-spots`.

use std::path::PathBuf;

use clap::Args;
use invaria::Diagnostic;
use invaria::guard::read_report;

use super::output::{Format, Output, spare_inputs};
use super::{Exit, Session};

#[derive(Args)]
pub struct WeakSpots {
    /// A report on traces or on a recorded run, as `--format json` wrote it
    report: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl WeakSpots {
    pub fn run(mut self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.output.as_deref(), std::slice::from_ref(&self.report))?;
        let report = read_report(&self.report)?;
        if self.output.format == Format::Text {
            self.output.format = Format::WeakSpots;
        }
        self.output.finish(report, session)
    }
}
