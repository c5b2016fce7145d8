//! `invaria check` and `invaria diff`.

use std::path::PathBuf;

use clap::Args;
use invaria::guard::{self, Baseline, GuardOptions};
use invaria::{Diagnostic, InputKind, Options, TableOptions};

use super::output::{Format, Output, spare_inputs};
use super::{Exit, Session};

#[derive(Args)]
pub struct Check {
    /// A report that `--format json` wrote, or a text file of facts
    #[arg(value_name = "REPORT")]
    baseline: PathBuf,
    /// The traces; `-` is standard input
    #[arg(required = true, value_name = "TRACE")]
    inputs: Vec<PathBuf>,
    /// The kind of trace, where the file names do not tell it
    #[arg(long, value_name = "KIND")]
    input: Option<InputKind>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    guard: GuardOptions,
    /// Add the facts that fail to the file of rejected facts
    #[arg(long)]
    reject_broken: bool,
    #[command(flatten)]
    tables: TableOptions,
}

impl Check {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        let read = [&self.inputs[..], std::slice::from_ref(&self.baseline)].concat();
        spare_inputs(self.output.output.as_deref(), &read)?;
        let options = Options { input: self.input, tables: self.tables, ..Options::default() };
        let baseline = Baseline::load(&self.baseline, &self.guard)?;
        let mut report = guard::check(&baseline, &self.inputs, &session.attach(options))?;
        if self.reject_broken && report.checked.is_some_and(|checked| checked.failed > 0) {
            let path = baseline.reject_broken(&report)?;
            report.notes.push(Diagnostic::file(path, "the broken facts are now rejected"));
        }
        self.output.finish(report, session)
    }
}

#[derive(Args)]
pub struct Diff {
    /// The earlier report, as `--format json` wrote it
    old: PathBuf,
    /// The later report
    new: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    guard: GuardOptions,
}

impl Diff {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        if !matches!(self.output.format, Format::Text | Format::Json | Format::Html)
            || self.output.plot.is_some()
        {
            return Err(Diagnostic::new("a difference is written as text, json or html"));
        }
        let paths = [self.old, self.new];
        spare_inputs(self.output.output.as_deref(), &paths)?;
        let [old, new] = paths.map(|path| Baseline::load(&path, &self.guard));
        let diff = guard::diff(&old?, &new?, &session.deadline)?;
        self.output.write(session, |out| match self.output.format {
            Format::Json => diff.write_json(out),
            Format::Html => invaria::report::html::write_diff(&diff, out),
            _ => diff.write_text(out),
        })?;
        Ok(match (diff.complete, diff.failures()) {
            (false, _) => Exit::Incomplete,
            (true, 0) => Exit::Done,
            (true, _) => Exit::Failed,
        })
    }
}
