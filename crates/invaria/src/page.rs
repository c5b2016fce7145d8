//! What a page or a plot shows beside the facts: source files and samples.

use std::path::{Path, PathBuf};

use invaria_logic::{Scope, Term};
use invaria_report::html::Sources;
use invaria_report::{Report, Type, Variable};
use invaria_trace::Batch;
use itertools::Itertools;

use crate::InputKind;
use crate::input::{extension, read_text};

/// The most samples of one point that are plotted.
const MAX_PLOTTED: usize = 300;

/// The source files among `inputs`, and those in which `report` has points or checks.
pub fn sources(report: &Report, inputs: &[PathBuf]) -> Sources {
    let is_source = |path: &Path| {
        matches!(InputKind::of(path), Ok(InputKind::C | InputKind::Banal | InputKind::Sting))
            && extension(path).is_some_and(|own| own != "json")
    };
    let points = report.points.iter().flat_map(|point| &point.position);
    let places = points.chain(report.checks.iter().map(|check| &check.position));
    // A `#line` directive can name any file, and pages get passed on.
    let named = places
        .map(|place| Path::new(&*place.file))
        .filter(|path| is_source(path) || inputs.iter().any(|input| input == path));
    let given = inputs.iter().map(PathBuf::as_path).filter(|path| is_source(path));
    let files = given.chain(named).unique().filter(|path| path.is_file());
    files.filter_map(|path| read_text(path).ok()).collect()
}

/// For each of `variables`, its numbers in an even share of `batches`, whose columns `scope` names.
pub(crate) fn plotted(
    variables: &[Variable],
    scope: &Scope,
    batches: &[&Batch],
) -> Vec<Vec<Option<f64>>> {
    let rows = batches.iter().flat_map(|&batch| (0..batch.rows).map(move |row| (batch, row)));
    let rows = rows.collect_vec();
    let count = rows.len().min(MAX_PLOTTED);
    let numbers = |term: Term| {
        let number = |(batch, row): (&Batch, usize)| {
            let value = term.evaluate(&|var| batch.columns.get(var.index())?.get(row))?;
            value.to_f64().filter(|number| number.abs() < 1e100)
        };
        (0..count).map(|n| number(rows[n * rows.len() / count])).collect()
    };
    let column = |variable: &Variable| match variable.r#type {
        Type::Int | Type::Real => variable.term(scope).map(numbers).unwrap_or_default(),
        _ => Vec::new(),
    };
    variables.iter().map(column).collect()
}
