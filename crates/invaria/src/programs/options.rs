//! The options of the program analyses.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use invaria_base::Diagnostic;
use invaria_program::CheckKind;

/// How to analyse a program. Each field is also a command-line option.
#[derive(Clone, Debug, Default, Args)]
pub struct ProgramOptions {
    /// The SMT solver for what the built-in prover leaves open; `auto` is z3, if it is on PATH [default: auto]
    #[arg(long, value_name = "auto|none|COMMAND", help_heading = "Programs")]
    pub solver: Option<String>,

    /// Only run the program and mine its states: check and prove nothing
    #[arg(long, help_heading = "Programs")]
    pub no_check: bool,

    /// Save the sampled states to FILE, in DIG's format
    #[arg(long, value_name = "FILE", help_heading = "Programs")]
    pub save_trace: Option<PathBuf>,

    /// With `verify`, save the proof to FILE as SMT-LIB, for any solver to confirm
    #[arg(long, value_name = "FILE", help_heading = "Programs")]
    pub certificate: Option<PathBuf>,
}

impl ProgramOptions {
    /// The words of the command that starts the solver, or none.
    pub(crate) fn solver_command(&self) -> Result<Vec<String>, Diagnostic> {
        let mut words = match self.solver.as_deref() {
            Some("none") => Vec::new(),
            Some("auto") | None => vec!["z3".into()],
            Some(command) => shlex::split(command)
                .ok_or_else(|| Diagnostic::new("--solver: a quote is not closed"))?,
        };
        if matches!(&words[..], [program] if Path::new(program).file_stem().is_some_and(|name| name == "z3"))
        {
            words.push("-in".into());
        }
        Ok(words)
    }
}

/// Each kind of failure, by the name that users know it by.
pub const KINDS: [(&str, CheckKind); 4] = [
    ("assert", CheckKind::Assert),
    ("div", CheckKind::Division),
    ("bounds", CheckKind::Bounds),
    ("overflow", CheckKind::Overflow),
];

/// What counts as a failure.
#[derive(Clone, Debug, Args)]
pub struct Checks {
    /// What counts as a failure. Without `overflow`, signed integers are read as unbounded
    #[arg(long, value_name = "KINDS", value_delimiter = ',', value_parser = kind())]
    #[arg(default_value = "assert,div,bounds,overflow")]
    pub check: Vec<CheckKind>,
}

impl Default for Checks {
    fn default() -> Checks {
        Checks { check: KINDS.map(|(_, kind)| kind).into() }
    }
}

fn kind() -> impl TypedValueParser<Value = CheckKind> {
    let names = PossibleValuesParser::new(KINDS.map(|(name, _)| name));
    names.map(|name| KINDS.iter().find(|(own, _)| *own == name).expect("clap has checked it").1)
}
