//! `invaria daikon`: the command lines of Daikon, PrintInvariants and InvariantChecker.

mod checker;
mod config;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand, ValueEnum};
use flate2::write::GzEncoder;
use invaria::guard::{Baseline, GuardOptions};
use invaria::report::daikon::{self as listing, Language};
use invaria::report::json;
use invaria::trace::Patterns;
use invaria::{Diagnostic, InputKind, Options, Report};
use invaria_base::replace_file;
use regex::Regex;

use super::output::{Format, Output, spare_inputs};
use super::{Exit, Session, message};
use config::Config;

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Daikon {
    #[command(subcommand)]
    tool: Option<Tool>,
    #[command(flatten)]
    infer: Infer,
}

#[derive(Subcommand)]
enum Tool {
    /// The same as without a tool
    #[command(name = "Daikon", alias = "daikon.Daikon")]
    Infer(Infer),
    /// Print the facts of an .inv.gz file
    #[command(name = "PrintInvariants", alias = "daikon.PrintInvariants")]
    Print(Print),
    /// Check traces against the facts of an .inv.gz file
    #[command(name = "InvariantChecker", alias = "daikon.tools.InvariantChecker")]
    Check(checker::Check),
}

impl Daikon {
    pub fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        match self.tool.unwrap_or(Tool::Infer(self.infer)) {
            Tool::Infer(tool) => tool.run(session),
            Tool::Print(tool) => tool.run(session),
            Tool::Check(tool) => tool.run(session),
        }
    }
}

/// The options that all three tools have.
#[derive(Args)]
struct Common {
    /// Take only the points whose names match
    #[arg(long, value_name = "REGEX")]
    ppt_select_pattern: Vec<Regex>,
    /// Leave out the points whose names match
    #[arg(long, value_name = "REGEX")]
    ppt_omit_pattern: Vec<Regex>,
    #[command(flatten)]
    config: Config,
}

impl Common {
    fn options(&self) -> Result<Options, Diagnostic> {
        let mut options = Options { input: Some(InputKind::Daikon), ..Options::default() };
        options.calls.selection.select = self.ppt_select_pattern.clone();
        options.calls.selection.omit = self.ppt_omit_pattern.clone();
        options.calls.split_everywhere = true;
        self.config.apply(&mut options)?;
        Ok(options)
    }

    /// Leaves only the chosen points in `report`.
    fn choose(&self, report: &mut Report) {
        let chosen = Patterns {
            select: self.ppt_select_pattern.clone(),
            omit: self.ppt_omit_pattern.clone(),
        };
        report.points.retain(|point| chosen.admit(&point.name, true));
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Style {
    #[default]
    Daikon,
    Java,
    Jml,
}

#[derive(Args)]
struct Listing {
    /// The language of the facts
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Style,
    /// Give the number of samples at each point
    #[arg(long = "output_num_samples")]
    output_num_samples: bool,
    /// Accepted: implied facts are always left out
    #[arg(long = "suppress_redundant")]
    suppress_redundant: bool,
}

impl Listing {
    fn write(&self, report: &Report, out: &mut dyn Write) -> std::io::Result<()> {
        let language = match self.format {
            Style::Daikon => Language::Daikon,
            Style::Java => Language::Java,
            Style::Jml => Language::Jml,
        };
        listing::write(report, language, self.output_num_samples, out)
    }
}

/// Unstyled text for standard output, or for `file`.
fn destination(file: Option<PathBuf>) -> Output {
    Output { format: Format::Daikon, output: file, ..Output::default() }
}

/// The facts that were saved in `path`. Daikon's checker excuses none of them.
fn load(path: &Path) -> Result<Baseline, Diagnostic> {
    Baseline::load(path, &GuardOptions { all: true, allow_incomplete: true, rejected: None })
}

#[derive(Args)]
struct Infer {
    /// Declarations, traces and splitter files; `-` is standard input
    #[arg(value_name = "FILE", required_unless_present = "files_from")]
    inputs: Vec<PathBuf>,
    /// Read more file names from FILE, one a line
    #[arg(long = "files_from", value_name = "FILE")]
    files_from: Option<PathBuf>,
    /// Save the facts here [default: the first trace's name with .inv.gz, in this folder]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    /// Take only the variables whose names match
    #[arg(long, value_name = "REGEX")]
    var_select_pattern: Vec<Regex>,
    /// Leave out the variables whose names match
    #[arg(long, value_name = "REGEX")]
    var_omit_pattern: Vec<Regex>,
    /// Take each point by itself
    #[arg(long)]
    nohierarchy: bool,
    /// How unlikely it must be that chance explains a fact [default: 0.99]
    #[arg(long = "conf_limit", value_name = "P", value_parser = invaria::probability)]
    conf_limit: Option<f64>,
    #[command(flatten)]
    listing: Listing,
    /// Save the facts without printing them
    #[arg(long = "no_text_output")]
    no_text_output: bool,
    /// Leave out the first line
    #[arg(long)]
    noversion: bool,
    /// Show no progress
    #[arg(long = "no_show_progress")]
    no_show_progress: bool,
    /// Accepted: progress is shown on a terminal
    #[arg(long = "show_progress", alias = "show_detail_progress")]
    show_progress: bool,
    /// Accepted: the saved file holds only what is printed
    #[arg(long = "omit_from_output", value_name = "KINDS")]
    omit_from_output: Option<String>,
}

impl Infer {
    fn run(mut self, session: &Session) -> Result<Exit, Diagnostic> {
        if let Some(list) = &self.files_from {
            self.inputs
                .extend(config::lines(list)?.into_iter().map(|(_, name)| PathBuf::from(name)));
        }
        let default = || {
            let names = self.inputs.iter().filter_map(|path| path.file_name()?.to_str());
            names
                .filter_map(|name| name.split_once(".dtrace"))
                .map(|(stem, _)| format!("{stem}.inv.gz").into())
                .next()
        };
        let saved = self.output.clone().or_else(default);
        spare_inputs(saved.as_deref(), &self.inputs)?;

        let mut options = self.common.options()?;
        options.calls.selection.select_var = self.var_select_pattern;
        options.calls.selection.omit_var = self.var_omit_pattern;
        options.calls.no_hierarchy = self.nohierarchy;
        options.mining.confidence = self.conf_limit.or(options.mining.confidence);
        let mut options = session.attach(options);
        if self.no_show_progress {
            options.progress = Default::default();
        }
        let mut report = invaria::infer(&self.inputs, &options)?;
        report.provenance.options = session.given.clone();

        destination(None).write(session, |out| {
            if !self.noversion {
                writeln!(out, "invaria version {}, in Daikon's format", report.provenance.version)?;
            }
            for point in &report.points {
                let unreturned = point.notes.iter().filter(|note| note.contains("did not return"));
                unreturned
                    .into_iter()
                    .try_for_each(|note| writeln!(out, "{}: {note}", point.name.escape_debug()))?;
            }
            if !self.no_text_output {
                self.listing.write(&report, out)?;
            }
            writeln!(out, "Exiting Daikon.")
        })?;
        saved.map_or(Ok(()), |path| save(&report, &path))?;
        Ok(conclude(&report))
    }
}

fn save(report: &Report, path: &Path) -> Result<(), Diagnostic> {
    replace_file(path, |out| {
        if path.extension().is_none_or(|extension| extension != "gz") {
            return json::write(report, out);
        }
        let mut text = Vec::new();
        json::write(report, &mut text)?;
        let mut packed = GzEncoder::new(out, flate2::Compression::fast());
        packed.write_all(&text)?;
        packed.try_finish()
    })
}

/// Shows what the listing has no place for, and gives the exit status.
fn conclude(report: &Report) -> Exit {
    report.warnings.iter().for_each(message::warning);
    report
        .reason
        .iter()
        .for_each(|reason| message::warning(&Diagnostic::new(format!("incomplete: {reason}"))));
    Exit::of(report)
}

#[derive(Args)]
struct Print {
    /// The file that `invaria daikon` saved
    #[arg(value_name = "FILE")]
    saved: PathBuf,
    /// Replace FILE with the listing, instead of printing it
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    listing: Listing,
}

impl Print {
    fn run(self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.as_deref(), std::slice::from_ref(&self.saved))?;
        self.common.options()?;
        let mut report = load(&self.saved)?.report().clone();
        self.common.choose(&mut report);
        destination(self.output).write(session, |out| self.listing.write(&report, out))?;
        Ok(conclude(&report))
    }
}
