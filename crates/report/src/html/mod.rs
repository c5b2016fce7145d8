//! The report as one page that needs no network.
//!
//! The page carries the report as JSON, and its script builds only the parts that are looked at.
//! The script never parses markup, so names and source text stay text.

use std::collections::BTreeMap;
use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;

use crate::diff::Diff;
use crate::plot::{self, Figure};
use crate::{Point, Report, weak_spots};

/// The colours and the controls, for pages that go with the report.
pub const THEME: &str = include_str!("theme.css");
const STYLE: &str = include_str!("report.css");
const SCRIPT: &str = concat!(
    include_str!("facts.js"),
    include_str!("views.js"),
    include_str!("model.js"),
    include_str!("page.js")
);

/// The texts of source files, by the names that positions give them.
pub type Sources = BTreeMap<String, String>;

#[derive(Serialize)]
struct Data<'a> {
    title: &'a str,
    report: &'a Report,
    sources: Vec<(&'a String, &'a String)>,
    /// The preconditions, as points that follow the report's.
    extra: &'a [Point],
    figures: Vec<Figure<'a>>,
    weak: Vec<(&'static str, Vec<String>)>,
    diff: Option<&'a Diff>,
}

/// Writes the page of `report`, with its facts beside the lines of `sources`.
pub fn write(report: &Report, sources: &Sources, out: &mut dyn Write) -> io::Result<()> {
    page(report, sources, None, out)
}

/// Writes the page of the difference between two reports.
pub fn write_diff(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let report = Report { reason: diff.reason.clone(), ..Report::new() };
    page(&report, &Sources::new(), Some(diff), out)
}

fn page(
    report: &Report,
    sources: &Sources,
    diff: Option<&Diff>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let extra = &plot::precondition_points(report);
    let figures =
        report.points.iter().chain(extra).map(|point| Figure::of(point, report)).collect();
    let is_trace = extra.is_empty()
        && report.problem.is_none()
        && report.points.iter().all(|own| own.position.is_none());
    let weak = if is_trace { weak_spots::sections(report) } else { Vec::new() };
    let title = match sources.keys().exactly_one() {
        Ok(name) => name,
        Err(_) if diff.is_some() => "Changes",
        Err(_) => "Invariants",
    };
    let data =
        Data { title, report, sources: sources.iter().collect(), extra, figures, weak, diff };
    let (style, script) = ([THEME, STYLE, plot::STYLE].concat(), [plot::SCRIPT, SCRIPT].concat());
    out.write_all(
        assemble("Report", include_str!("report.html"), &style, &script, &data)?.as_bytes(),
    )
}

/// A whole page. Only `data` may hold text from the user.
pub fn assemble(
    title: &'static str,
    body: &'static str,
    style: &str,
    script: &str,
    data: &impl Serialize,
) -> io::Result<String> {
    // Only `<` can end a script element, and JSON has it only in strings.
    let data = serde_json::to_string(data)?.replace('<', "\\u003c");
    Ok(format!(
        include_str!("page.html"),
        title = title,
        body = body,
        style = style,
        script = script,
        data = data
    ))
}
