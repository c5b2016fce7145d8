//! `invaria record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use clap::Args;
use invaria::guard::{Baseline, GuardOptions};
use invaria::recording::{RecordOptions, Recorded, check, record};
use invaria::{Diagnostic, MiningOptions, Options};

use super::output::{Format, Output, spare_inputs};
use super::{Exit, Session, message};

#[derive(Args)]
pub struct Record {
    /// The command to run, such as `python -m pytest`
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    /// Check the run against a saved report, or a text file of facts
    #[arg(long, value_name = "REPORT")]
    against: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    guard: GuardOptions,
    #[command(flatten)]
    what: RecordOptions,
    #[command(flatten)]
    mining: MiningOptions,
}

impl Record {
    pub fn run(mut self, session: &Session) -> Result<Exit, Diagnostic> {
        let inputs: Vec<_> =
            self.command.iter().map(Into::into).chain(self.against.clone()).collect();
        for target in [&self.output.output, &self.what.save_trace] {
            spare_inputs(target.as_deref(), &inputs)?;
        }
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        let is_prose = matches!(self.output.format, Format::Text | Format::WeakSpots)
            && self.output.plot.is_none();
        self.what.divert_output = !is_prose && self.output.output.is_none();
        let options = session.attach(Options { mining: self.mining, ..Options::default() });

        let Recorded { status, has_failed, report, unsaved } = match &self.against {
            Some(path) => {
                check(command, &Baseline::load(path, &self.guard)?, &self.what, &options)?
            }
            None => record(command, &self.what, &options)?,
        };
        let exit = match report {
            Ok(report) => self.output.finish(report, session)?,
            Err(reason) => {
                message::error(&reason);
                Exit::Incomplete
            }
        };
        if has_failed {
            message::error(&Diagnostic::new(format!("the command failed ({status})")));
        }
        unsaved.map_or(Ok(if has_failed { Exit::Failed } else { exit }), Err)
    }
}
