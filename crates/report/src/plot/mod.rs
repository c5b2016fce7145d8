//! Two variables at a point, as SVG: the samples, the invariant and the sufficient condition.
//!
//! A page must draw any pair of variables without invaria, and the pairs are too many to draw
//! beforehand. So all that comes after `Figure` is JavaScript: a page runs it in the browser,
//! and [`svg`] runs the same text in QuickJS.

mod figure;

pub(crate) use figure::{Figure, precondition_points};
use invaria_base::Diagnostic;
use itertools::Itertools;
use rquickjs::{CatchResultExt, Context, Function, Runtime};
use serde::Serialize;

use crate::Report;

pub(crate) const STYLE: &str = include_str!("plot.css");
pub(crate) const SCRIPT: &str =
    concat!(include_str!("project.js"), include_str!("edge.js"), include_str!("scene.js"));

#[derive(Serialize)]
struct Panel<'a> {
    title: &'a str,
    figure: &'a Figure<'a>,
    axes: [usize; 2],
}

/// A plot of the variables `names` for each point that has both, or only for the point `only`.
pub fn svg(report: &Report, names: [&str; 2], only: Option<&str>) -> Result<String, Diagnostic> {
    let extra = precondition_points(report);
    let all = || report.points.iter().chain(&extra);
    let points = all().filter(|point| only.is_none_or(|name| name == point.name));
    let figures = points.map(|point| (&point.name, Figure::of(point, report))).collect_vec();
    if let Some(name) = only.filter(|_| figures.is_empty()) {
        let known = all().map(|point| &point.name).take(20).join(", ");
        return Err(Diagnostic::new(format!("there is no point `{name}`; try one of {known}")));
    }
    let panels = figures.iter().filter_map(|(title, figure)| {
        let [x, y] = names.map(|name| figure.axes.iter().position(|axis| axis.name == name));
        Some(Panel { title, figure, axes: [x?, y?] })
    });
    let panels = panels.collect_vec();
    if panels.is_empty() {
        let known = figures.iter().flat_map(|(_, figure)| &figure.axes).map(|axis| axis.name);
        let ([x, y], known) = (names, known.unique().take(20).join(", "));
        let message = format!("no point has both `{x}` and `{y}`; the numbers are: {known}");
        return Err(Diagnostic::new(message));
    }
    draw(&panels).map_err(|error| Diagnostic::new(format!("the plot cannot be drawn: {error}")))
}

fn draw(panels: &[Panel]) -> Result<String, Box<dyn std::error::Error>> {
    let panels = serde_json::to_string(panels)?;
    Context::full(&Runtime::new()?)?.with(|context| {
        let sheet = || {
            context.eval::<(), _>([SCRIPT, include_str!("sheet.js")].concat())?;
            let draw: Function = context.globals().get("drawSheet")?;
            draw.call((context.json_parse(panels)?, STYLE))
        };
        Ok(sheet().catch(&context).map_err(|error| error.to_string())?)
    })
}
