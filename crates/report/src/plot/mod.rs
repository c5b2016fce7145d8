//! Two variables at a point, as SVG: the samples, the invariant and the sufficient condition.
//!
//! A page must draw any pair without invaria, so each step after [`Figure`] has a twin in
//! JavaScript beside it. The browser tests hold the two to the same picture.

mod edge;
mod figure;
mod project;
mod scene;

pub(crate) use figure::{Figure, precondition_points};
use invaria_base::Diagnostic;
use itertools::Itertools;
use minijinja::{Value, context};
use scene::Scene;

use crate::Report;

pub(crate) const STYLE: &str = include_str!("plot.css");
pub(crate) const SCRIPT: &str =
    concat!(include_str!("project.js"), include_str!("edge.js"), include_str!("scene.js"));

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
        Some((title, Scene::new(figure, [x?, y?])))
    });
    let panels = panels.collect_vec();
    let Some(lines) = panels.iter().map(|(_, scene)| scene.legend.len()).max() else {
        let known = figures.iter().flat_map(|(_, figure)| &figure.axes).map(|axis| axis.name);
        let ([x, y], known) = (names, known.unique().take(20).join(", "));
        let message = format!("no point has both `{x}` and `{y}`; the numbers are: {known}");
        return Err(Diagnostic::new(message));
    };
    let columns = panels.len().min(2);
    let (rows, height) = (panels.len().div_ceil(columns), 480 + 20 * lines);
    let style = Value::from_safe_string(STYLE.into());
    let values = context! { panels, columns, rows, height, style };
    Ok(crate::html::render(include_str!("plot.svg"), values))
}
