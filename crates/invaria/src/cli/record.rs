//! `invaria record`.

use std::ffi::OsString;
use std::process::Command;

use clap::Args;
use invaria::recording::{RecordOptions, Recorded};
use invaria::{Diagnostic, MiningOptions, Options};

use super::output::{Format, Output, spare_inputs};
use super::{Exit, Session, message};

#[derive(Args)]
pub struct Record {
    /// The command to run, such as `python -m pytest`
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    what: RecordOptions,
    #[command(flatten)]
    mining: MiningOptions,
}

impl Record {
    pub fn run(mut self, session: &Session) -> Result<Exit, Diagnostic> {
        let inputs: Vec<_> = self.command.iter().map(Into::into).collect();
        for target in [&self.output.output, &self.what.save_trace] {
            spare_inputs(target.as_deref(), &inputs)?;
        }
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        self.what.divert_output =
            self.output.format != Format::Text && self.output.output.is_none();
        let options = session.attach(Options { mining: self.mining, ..Options::default() });

        let Recorded { status, has_failed, report } =
            invaria::record(command, &self.what, &options)?;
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
        Ok(if has_failed { Exit::Failed } else { exit })
    }
}
