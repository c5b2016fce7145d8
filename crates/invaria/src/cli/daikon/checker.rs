//! InvariantChecker's command line and output.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use invaria::report::text::Inert;
use invaria::{Diagnostic, Report, guard};
use itertools::Itertools;

use super::{Common, Exit, Session, conclude, destination, load, spare_inputs};

#[derive(Args)]
pub struct Check {
    /// The file that `invaria daikon` saved, and the traces
    #[arg(required = true, num_args = 2.., value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Show the first sample that breaks each fact
    #[arg(long)]
    verbose: bool,
    /// Write those samples to FILE
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Accepted: only justified facts are saved
    #[arg(long)]
    conf: bool,
    /// Accepted: only the printed facts are saved
    #[arg(long)]
    filter: bool,
    #[command(flatten)]
    common: Common,
}

impl Check {
    pub(super) fn run(mut self, session: &Session) -> Result<Exit, Diagnostic> {
        spare_inputs(self.output.as_deref(), &self.inputs)?;
        let is_saved = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().contains(".inv"))
        };
        let saved = self.inputs.remove(self.inputs.iter().position(is_saved).unwrap_or(0));
        let baseline = load(&saved)?;
        let mut options = self.common.options()?;
        options.calls.no_hierarchy =
            baseline.report().provenance.options.contains_key("nohierarchy");
        let report = guard::check(&baseline, &self.inputs, &session.attach(options))?;

        if self.verbose || self.output.is_some() {
            destination(self.output).write(session, |out| violations(&report, out))?;
        }
        let facts = || report.points.iter().flat_map(|point| &point.invariants);
        let broken = facts().filter(|fact| fact.fails()).count() as u64;
        let checked = facts().filter(|fact| fact.checked > Some(0)).count() as u64;
        let samples = own_samples(&report);
        let percent =
            |part: u64, whole: u64| format!("{:.2}%", 100.0 * part as f64 / whole.max(1) as f64);
        destination(None).write(session, |out| {
            let name = saved.display();
            writeln!(
                out,
                "\n{name}: {broken} errors found in {samples} samples ({})",
                percent(broken, samples)
            )?;
            writeln!(
                out,
                "{name}: {broken} false positives, out of {checked}, which is {}.",
                percent(broken, checked)
            )
        })?;
        Ok(conclude(&report))
    }
}

/// The samples in the traces. The more general points, except the entries, only repeat those.
fn own_samples(report: &Report) -> u64 {
    let parents: Vec<_> = report
        .points
        .iter()
        .flat_map(|point| &point.parents)
        .map(|parent| &parent.name)
        .sorted()
        .collect();
    let own = report.points.iter().filter(|point| {
        point.name.ends_with(":::ENTER") || parents.binary_search(&&point.name).is_err()
    });
    own.map(|point| point.samples).sum()
}

fn violations(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for point in &report.points {
        for (fact, witness) in
            point.invariants.iter().filter_map(|fact| Some((fact, fact.witness.as_ref()?)))
        {
            let values =
                witness.values.iter().map(|(name, value)| format!("{name}={value}: ")).join("");
            let place = witness
                .position
                .iter()
                .map(|at| format!("at line {} in file {}", at.line, at.file))
                .join("");
            let line = format!(
                "At ppt {}, Invariant '{}' invalidated by sample {values}{place}",
                point.name, fact.text
            );
            writeln!(out, "{}", Inert(line))?;
        }
    }
    Ok(())
}
