//! `invaria weak-spots`.

use std::path::PathBuf;

use clap::Args;
use invaria::Diagnostic;
use invaria::report::json;

use super::output::{Format, Output};
use super::{Exit, Session};

#[derive(Args)]
pub struct WeakSpots {
    /// A report on traces or on a recorded run, as `--format json` wrote it
    report: PathBuf,
}

impl WeakSpots {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        let text = std::fs::read_to_string(&self.report);
        let report = json::read(
            &text.map_err(|error| Diagnostic::file(&self.report, error))?,
            &self.report,
        )?;
        Output { format: Format::WeakSpots, output: None }.finish(report, session)
    }
}
