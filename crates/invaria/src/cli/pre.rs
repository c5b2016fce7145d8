//! `invaria pre`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use invaria::report::Precondition;
use invaria::{Checks, Diagnostic, Options, PreOptions};

use super::output::{Format, Output, spare_inputs};
use super::{Exit, Session};

#[derive(Clone, Copy, ValueEnum)]
enum Notation {
    /// An ACSL contract
    Acsl,
    /// C assertions
    Assert,
}

#[derive(Args)]
pub struct Pre {
    /// The program, in C or in Banal's language; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Print only the condition, ready to paste into the source
    #[arg(long = "as", value_enum, value_name = "NOTATION", conflicts_with = "format")]
    notation: Option<Notation>,
    #[command(flatten)]
    checks: Checks,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    passes: PreOptions,
}

impl Pre {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.output.as_deref(), &self.inputs)?;
        let options = session.attach(self.options);
        let report = invaria::pre(&self.inputs, &self.checks, &self.passes, &options)?;
        let implied = (self.output.format == Format::Acsl).then_some(Notation::Acsl);
        let Some(notation) = self.notation.or(implied) else {
            return self.output.finish(report, session);
        };
        let source = |own: &Precondition| match notation {
            Notation::Acsl => own.acsl.clone(),
            Notation::Assert => own.c.clone(),
        };
        self.output.write(session, |out| {
            report.all_preconditions().try_for_each(|own| {
                let strength = if own.weakest { "the weakest" } else { "a sufficient" };
                writeln!(out, "// {}: {strength} precondition", own.function)?;
                let plain = || format!("// It has no such form: {}", own.condition.text);
                writeln!(out, "{}", source(own).unwrap_or_else(plain))
            })
        })?;
        report.warnings.iter().for_each(super::message::warning);
        let is_whole = report.all_preconditions().all(|own| source(own).is_some());
        Ok(if is_whole { Exit::of(&report) } else { Exit::Incomplete })
    }
}
