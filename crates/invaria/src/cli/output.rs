//! Where a report goes, and in which format.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anstream::adapter::strip_bytes;
use anstream::{AutoStream, ColorChoice};
use clap::{Args, ValueEnum};
use invaria::export::Source;
use invaria::report::daikon::{self, Language};
use invaria::report::{html, json, plot, text};
use invaria::{Diagnostic, Report};
use invaria_base::replace_file;

use super::{Exit, Session};

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
    /// The answer to Horn clauses or a SyGuS problem, with the solution
    #[value(aliases = ["horn", "sygus"])]
    Smt2,
    /// As one web page, with plots
    Html,
    /// As Python assertions
    Python,
    /// What the runs left untried
    WeakSpots,
    /// Daikon's listing
    Daikon,
    /// That listing, with Java expressions
    Java,
    /// That listing, in the Java Modeling Language
    Jml,
    /// The C source with its proof as ACSL annotations, for Frama-C
    Acsl,
    /// A correctness witness for SV-COMP's validators, in YAML
    Witness,
}

impl Format {
    /// Refuses a format that `command` has no use for, before any work is done.
    pub fn suit(self, command: &str) -> Result<(), Diagnostic> {
        let (name, commands): (_, &[_]) = match self {
            Format::Smt2 => ("smt2", &["verify"]),
            Format::Acsl => ("acsl", &["infer", "verify", "pre"]),
            Format::Witness => ("witness", &["infer", "verify"]),
            _ => return Ok(()),
        };
        if commands.contains(&command) {
            return Ok(());
        }
        Err(Diagnostic::new(format!("--format {name} is only for `{}`", commands.join("`, `"))))
    }
}

#[derive(Args, Default)]
pub struct Output {
    /// How to write the result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,

    /// Replace FILE with the result, instead of printing it
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Write SVG instead: two variables at each point that has them
    #[arg(long, value_name = "X,Y", value_parser = axes, conflicts_with = "format")]
    pub plot: Option<[String; 2]>,

    /// Plot only the point of this name
    #[arg(long, value_name = "POINT", requires = "plot")]
    pub plot_at: Option<String>,
}

fn axes(text: &str) -> Result<[String; 2], &'static str> {
    let names = text.split_once(',').map(|(x, y)| [x.trim().into(), y.trim().into()]);
    names.filter(|[x, y]| x != y).ok_or("expected two different variables, such as `i,n`")
}

impl Output {
    /// Whether the format is written from the C source.
    pub fn needs_source(&self) -> bool {
        matches!(self.format, Format::Acsl | Format::Witness)
    }

    /// Writes `report`, and gives the exit status that it calls for.
    pub fn finish(&self, report: Report, session: &Session) -> Result<Exit, Diagnostic> {
        self.finish_with(None, report, session)
    }

    /// The same, with the `source` that some formats need.
    pub fn finish_with(
        &self,
        source: Option<&Source>,
        mut report: Report,
        session: &Session,
    ) -> Result<Exit, Diagnostic> {
        let source = || {
            source.ok_or_else(|| io::Error::other("this format is for `infer` and `verify` on C"))
        };
        report.provenance.options = session.given.clone();
        let draw = |[x, y]: &[String; 2]| plot::svg(&report, [x, y], self.plot_at.as_deref());
        let svg = self.plot.as_ref().map(draw).transpose()?;
        self.write(session, |out| match self.format {
            _ if let Some(svg) = &svg => out.write_all(svg.as_bytes()),
            Format::Html => html::write(&report, &invaria::sources(&report, &session.inputs), out),
            Format::Text => text::write(&report, out),
            Format::Json => json::write(&report, out),
            Format::Smt2 => invaria::report::solution::write(&report, out),
            Format::Python => invaria::report::python::write(&report, out),
            Format::Daikon => daikon::write(&report, Language::Daikon, false, out),
            Format::Java => daikon::write(&report, Language::Java, false, out),
            Format::Jml => daikon::write(&report, Language::Jml, false, out),
            Format::WeakSpots => invaria::report::weak_spots::write(&report, out),
            Format::Acsl => out.write_all(source()?.acsl(&report).as_bytes()),
            Format::Witness => {
                out.write_all(source()?.witness(&report).map_err(io::Error::other)?.as_bytes())
            }
        })?;
        report.warnings.iter().for_each(super::message::warning);
        Ok(Exit::of(&report))
    }

    /// Sends what `render` writes to the file or to standard output, styled only for a terminal.
    pub fn write(
        &self,
        session: &Session,
        render: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Diagnostic> {
        session.end_progress();
        // The reader may be a pager.
        session.allow_waiting();
        let styled =
            self.output.is_none() && AutoStream::choice(&io::stdout()) != ColorChoice::Never;
        let render = |out: &mut dyn Write| {
            if styled || self.format != Format::Text {
                return render(out);
            }
            let mut text = Vec::new();
            render(&mut text)?;
            strip_bytes(&text).try_for_each(|plain| out.write_all(plain))
        };
        if let Some(path) = &self.output {
            return replace_file(path, render);
        }
        let mut out = BufWriter::new(io::stdout().lock());
        match render(&mut out).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Diagnostic::file("standard output", error))
            }
            _ => Ok(()),
        }
    }
}

/// Refuses to write over an input, or where no file can be, before any work is done.
pub fn spare_inputs(target: Option<&Path>, inputs: &[PathBuf]) -> Result<(), Diagnostic> {
    let Some(target) = target else { return Ok(()) };
    let folder = target.parent().filter(|folder| *folder != "");
    if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
        return Err(Diagnostic::file(target, format!("there is no folder {}", folder.display())));
    } else if target.is_dir() {
        return Err(Diagnostic::file(target, "this is a folder"));
    }
    let Ok(real) = target.canonicalize() else { return Ok(()) };
    match inputs.iter().find(|input| input.canonicalize().is_ok_and(|input| input == real)) {
        Some(input) => Err(Diagnostic::file(input, "this input would be overwritten")),
        None => Ok(()),
    }
}
