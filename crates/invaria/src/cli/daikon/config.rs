//! Daikon's configuration options. One that would change the result is honoured or refused.

use std::path::{Path, PathBuf};

use clap::Args;
use invaria::trace::Source;
use invaria::{Diagnostic, Options, Position};
use invaria_mine::Family;

use invaria::probability;

/// The options that change nothing here, whatever their value.
const IDLE: &[&str] = &[
    "Daikon.print_sample_totals",
    "Daikon.progress_delay",
    "Daikon.progress_display_width",
    "Daikon.quiet",
    "FileIO.continue_after_file_exception",
    "FileIO.count_lines",
    "FileIO.dtrace_line_count",
    "FileIO.ignore_missing_enter",
    "FileIO.unmatched_procedure_entries_quiet",
    "FileIO.verbose_unmatched_procedure_entries",
    "PptSplitter.suppressSplitterErrors",
];

/// The starts of the names of the classes that are always enabled here.
const ALWAYS_ON: &[&str] = &[
    "FunctionBinary",
    "NoDuplicates",
    "SequenceFloatSubscript",
    "SequenceFloatSubsequence",
    "SequenceLength",
    "SequenceMax",
    "SequenceMin",
    "SequenceScalarSubscript",
    "SequenceScalarSubsequence",
    "SequenceSum",
    "StdString$SubString",
    "StdString.SubString",
    "StringLength",
    "SubSequence",
    "SubSet",
    "SuperSequence",
    "SuperSet",
];

#[derive(Args)]
pub struct Config {
    /// Read options from FILE, one `NAME = VALUE` a line
    #[arg(long, value_name = "FILE")]
    config: Vec<PathBuf>,
    /// Set one of Daikon's options
    #[arg(long = "config_option", value_name = "NAME=VALUE")]
    config_option: Vec<String>,
}

impl Config {
    pub fn apply(&self, options: &mut Options) -> Result<(), Diagnostic> {
        for path in &self.config {
            for (position, line) in lines(path)? {
                set(&line, options).map_err(|message| Diagnostic::at(position, message))?;
            }
        }
        self.config_option.iter().try_for_each(|line| set(line, options).map_err(Diagnostic::new))
    }
}

/// The lines of a file, but for comments and empty ones.
pub fn lines(path: &Path) -> Result<Vec<(Position, String)>, Diagnostic> {
    let (mut source, mut lines) = (Source::open(path)?, Vec::new());
    while let Some(line) = source.line()? {
        let line = String::from_utf8_lossy(line.trim_ascii()).into_owned();
        if !line.is_empty() && !line.starts_with('#') && !line.starts_with("//") {
            lines.push((Position::line(source.name().clone(), source.line_number()), line));
        }
    }
    Ok(lines)
}

fn set(line: &str, options: &mut Options) -> Result<(), String> {
    let (name, value) =
        line.split_once('=').ok_or_else(|| format!("expected NAME=VALUE, found `{line}`"))?;
    let (name, value) = (name.trim(), value.trim());
    // Without the package, whose parts start in lower case.
    let short = name.find(char::is_uppercase).map_or(name, |class| &name[class..]);
    let flag =
        || value.to_lowercase().parse::<bool>().map_err(|_| format!("`{name}` is true or false"));
    let mut switch = |family, is_on: bool| {
        options.mining.without.retain(|&own| own != family);
        options.mining.without.extend((!is_on).then_some(family));
    };
    match short {
        "Invariant.confidence_limit" => options.mining.confidence = Some(probability(value)?),
        "SplitterList.all_splitters" => options.calls.split_everywhere = flag()?,
        "PptSplitter.disable_splitting" => switch(Family::Conditional, !flag()?),
        "Daikon.output_conditionals" => switch(Family::Conditional, flag()?),
        "Modulus.enabled" => switch(Family::Congruence, flag()?),
        "FunctionBinary.enabled" => switch(Family::Function, flag()?),
        _ if IDLE.contains(&short) => {}
        _ if short.ends_with(".enabled")
            && ALWAYS_ON.iter().any(|class| short.starts_with(class))
            && flag()? => {}
        _ => {
            return Err(format!(
                "the option `{name} = {value}` is not supported, and would change the result"
            ));
        }
    }
    Ok(())
}
