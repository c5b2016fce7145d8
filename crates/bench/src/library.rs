//! A command line of invaria's, as a call of its library.

use std::path::Path;

use clap::{Parser, ValueEnum};
use invaria::{Checks, Diagnostic, Options, PreOptions, Report};

#[derive(Clone, Copy, ValueEnum)]
enum Job {
    Infer,
    Verify,
    Pre,
}

#[derive(Parser)]
#[command(no_binary_name = true)]
pub struct Call {
    job: Job,
    #[command(flatten)]
    checks: Checks,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    passes: PreOptions,
}

impl Call {
    pub fn run(&self, input: &Path) -> Result<Report, Diagnostic> {
        let inputs = &[input.into()];
        match self.job {
            Job::Infer => invaria::infer(inputs, &self.options),
            Job::Verify => invaria::verify(inputs, &self.checks, &self.options),
            Job::Pre => invaria::pre(inputs, &self.checks, &self.passes, &self.options),
        }
    }
}
