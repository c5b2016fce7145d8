//! A plot in pixels: the window, the ticks, the regions, their labels and the samples.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::Serialize;

use super::edge::{Edge, Place, Polygon, Window, number, pieces};
use super::figure::{Clause, Figure};
use super::project::Plane;

/// The pixels of the window's least and greatest value on each axis.
const FRAME: Window = [[72.0, 508.0], [372.0, 12.0]];
/// The width of a character in a label.
const LETTER: f64 = 7.3;
/// A bound beyond a tenth of this is taken for the limit of a type, and the window ignores it.
const FAR: f64 = 1e9;

/// Cases, each with its edges.
type Region = Vec<Vec<Edge>>;

#[derive(Serialize)]
pub struct Scene<'a> {
    names: [&'a str; 2],
    /// For each axis, pixels with their values.
    ticks: [Vec<(f64, String)>; 2],
    layers: Vec<Layer>,
    samples: String,
    /// Each line's class of swatch, and its text.
    pub legend: Vec<(&'static str, String)>,
}

#[derive(Default, Serialize)]
struct Layer {
    class: &'static str,
    area: String,
    outline: String,
    /// The cases that are single states.
    spots: Vec<Place>,
    /// Each label's transform, and its text.
    labels: Vec<(String, String)>,
}

impl<'a> Scene<'a> {
    pub fn new(figure: &Figure<'a>, axes: [usize; 2]) -> Scene<'a> {
        let names = axes.map(|axis| figure.axes[axis].name);
        let plane = Plane { axes: axes.map(|axis| axis as u32), integers: &figure.integers };
        let region = |clauses: &[Clause]| -> Region {
            let edge = |row| Edge::new(&row, plane.axes, names);
            let cases = plane.project(clauses).into_iter();
            cases.map(|case| case.into_iter().map(edge).collect()).collect()
        };
        let mut regions = vec![("invariant", "Invariant", region(&figure.invariant))];
        if let Some(clauses) = &figure.sufficient {
            let title = match plane.shows_all(clauses) {
                true => "Sufficient condition",
                false => "Shadow of the sufficient condition, which asks for more",
            };
            regions.push(("sufficient", title, region(&[&figure.invariant[..], clauses].concat())));
        }
        let [xs, ys] = axes.map(|axis| figure.axes[axis].samples);
        let samples = xs.iter().zip(ys).filter_map(|(&x, &y)| Some([x?, y?])).collect_vec();
        let window =
            window(&regions.iter().flat_map(|(_, _, region)| region).collect_vec(), &samples);

        let (mut legend, mut keys, mut layers) = (Vec::new(), Vec::new(), Vec::new());
        let mut labelled = BTreeSet::new();
        for (class, title, region) in &regions {
            let remark = match &region[..] {
                [] => ": no state",
                cases if cases.iter().any(Vec::is_empty) => ": no bound on these two",
                _ => "",
            };
            legend.push((*class, format!("{title}{remark}")));
            layers.push(Layer::new(class, region, window, &mut keys, &mut labelled));
        }
        let is_seen = |place: &&Place| {
            window.iter().zip(*place).all(|([low, high], value)| (low..=high).contains(&value))
        };
        let seen = samples.iter().filter(is_seen).map(|&place| pixel(window, place)).collect_vec();
        match samples.len() - seen.len() {
            _ if samples.is_empty() => {}
            0 => legend.push(("samples", format!("Samples: {}", seen.len()))),
            more => {
                legend.push(("samples", format!("Samples: {}, and {more} outside", seen.len())))
            }
        }
        legend.extend(keys.iter().zip(1..).map(|(label, key)| ("", format!("({key}) {label}"))));
        let ticks = [0, 1].map(|axis| {
            let values = ticks(window[axis], figure.integers[axes[axis]]);
            values.map(|value| (pixel(window, [value; 2])[axis], number(value))).collect()
        });
        let samples = seen.iter().map(|[x, y]| format!("M{x} {y}h0")).unique().collect();
        Scene { names, ticks, layers, samples, legend }
    }
}

impl Layer {
    /// A label that is too long for its edge goes to `keys`, and the edge gets its number.
    /// An edge that another layer has `labelled` gets none.
    fn new(
        class: &'static str,
        region: &Region,
        window: Window,
        keys: &mut Vec<String>,
        labelled: &mut BTreeSet<String>,
    ) -> Layer {
        let mut layer = Layer { class, ..Layer::default() };
        let mut strokes = BTreeMap::<&str, Vec<[Place; 2]>>::new();
        for (index, case) in region.iter().enumerate() {
            let others =
                [&region[..index], &region[index + 1..]].into_iter().flatten().collect_vec();
            let polygons = pieces(&case.iter().collect_vec(), window);
            // A curve that grazes a cell leaves a tiny piece too, but that is no single state.
            let has_spots =
                polygons.len() == 1 || case.iter().filter(|own| own.is_equation).count() > 1;
            for polygon in polygons {
                let corners = polygon.iter().map(|&(own, _)| pixel(window, own)).collect_vec();
                if has_spots && corners.iter().all_equal() {
                    layer.spots.push(corners[0]);
                }
                layer.area += &(path(&corners) + "Z");
                for (&(a, edge), &(b, _)) in polygon.iter().circular_tuple_windows() {
                    if let Some(edge) = edge {
                        for ends in exposed([a, b], &others, window) {
                            strokes.entry(&edge.label).or_default().push(ends);
                        }
                    }
                }
            }
        }
        for (label, strokes) in strokes {
            layer.outline.extend(strokes.iter().map(|ends| path(ends)));
            if !labelled.insert(label.to_owned()) {
                continue;
            }
            let length: f64 = strokes.iter().map(|[a, b]| (b[0] - a[0]).hypot(b[1] - a[1])).sum();
            let mut text = label.to_owned();
            if length.min(300.0) < LETTER * label.chars().count() as f64 {
                keys.push(text);
                text = format!("({})", keys.len());
            }
            // Edges of the two regions often run close, so their labels take different sides.
            let offset = if class == "invariant" { 11.0 } else { -11.0 };
            layer.labels.push((alongside(strokes[strokes.len() / 2], offset), text));
        }
        layer
    }
}

/// The parts of the stroke from `a` to `b`, in pixels, that have none of `others` just outside them.
fn exposed([a, b]: [Place; 2], others: &[&Vec<Edge>], window: Window) -> Vec<[Place; 2]> {
    let along = |n: f64| [0, 1].map(|axis| a[axis] + (b[axis] - a[axis]) * n);
    let [width, height] = window.map(|[low, high]| high - low);
    let (dx, dy) = ((b[0] - a[0]) / width, (b[1] - a[1]) / height);
    let (length, nudge) = (dx.hypot(dy), 1e-3);
    let parts = if others.is_empty() { 1.0 } else { (length * 200.0).floor() + 1.0 };
    let is_exposed = |n: &u32| {
        let [x, y] = along((f64::from(*n) + 0.5) / parts);
        let beside = [x + nudge * width * dy / length, y - nudge * height * dx / length];
        !others.iter().any(|case| case.iter().all(|own| !own.is_equation && own.at(beside) > 0.0))
    };
    let open = (0..parts as u32).filter(is_exposed).collect_vec();
    let runs = open.chunk_by(|a, b| a + 1 == *b).map(|run| [run[0], run[run.len() - 1] + 1]);
    let strokes = runs.map(|ends| ends.map(|n| pixel(window, along(f64::from(n) / parts))));
    strokes.filter(|[start, end]| start != end).collect()
}

/// The transform that lays upright text along a stroke, `offset` pixels outside it.
fn alongside([a, b]: [Place; 2], offset: f64) -> String {
    let angle = (b[1] - a[1]).atan2(b[0] - a[0]);
    // Lines that run right across the window tend to cross in its middle.
    let share = if (b[0] - a[0]).hypot(b[1] - a[1]) > 430.0 { 0.7 } else { 0.5 };
    let x = a[0] + (b[0] - a[0]) * share - offset * angle.sin();
    let y = a[1] + (b[1] - a[1]) * share + offset * angle.cos();
    let upright = (angle.to_degrees().round() + 270.0) % 180.0 - 90.0;
    format!("translate({x:.1} {y:.1}) rotate({upright})")
}

fn path(corners: &[Place]) -> String {
    format!("M{}", corners.iter().map(|[x, y]| format!("{x} {y}")).join("L"))
}

fn pixel(window: Window, place: Place) -> Place {
    [0, 1].map(|axis| {
        let ([low, high], [start, end]) = (window[axis], FRAME[axis]);
        ((start + (end - start) * (place[axis] - low) / (high - low)) * 10.0).round() / 10.0
    })
}

/// A window on the samples and on the corners of `cases`, less those that lie far from the rest.
fn window<'a>(cases: &[&'a Vec<Edge>], samples: &[Place]) -> Window {
    let far = samples.iter().flatten().fold(FAR, |far, value| far.max(value.abs() * 100.0));
    let straight = |case: &'a Vec<Edge>| case.iter().filter(|own| own.is_straight()).collect_vec();
    let corners: Polygon =
        cases.iter().flat_map(|case| pieces(&straight(case), [[-far, far]; 2])).flatten().collect();
    [0, 1].map(|axis| {
        let seen = samples.iter().map(|place| place[axis]).sorted_by(f64::total_cmp).collect_vec();
        let mut bounds = [-far / 10.0, far / 10.0];
        if let [low, .., high] = seen[seen.len() / 5..seen.len() - seen.len() / 5]
            && low < high
        {
            bounds = [low - 12.0 * (high - low), high + 12.0 * (high - low)];
        }
        let values = seen.into_iter().chain(corners.iter().map(|(place, _)| place[axis]));
        let mut values =
            values.filter(|value| (bounds[0]..=bounds[1]).contains(value)).collect_vec();
        // Where that gives no scale, the places at which edges meet this axis do.
        if samples.is_empty() && values.iter().all_equal() {
            let is_wanted = |edge: &&Edge| values.is_empty() || !edge.is_straight();
            let edges = cases.iter().copied().flatten().filter(is_wanted);
            let intercepts = edges.flat_map(|edge| edge.intercepts(axis)).collect_vec();
            values.extend(intercepts.into_iter().chain(values.is_empty().then_some(0.0)));
        }
        let (low, high) = values.into_iter().minmax().into_option().unwrap_or_default();
        let is_thin = high - low <= far * 1e-15;
        let size = if is_thin { low.abs().max(20.0) } else { high - low };
        let margin = |side: f64| {
            let is_open = corners.iter().any(|(place, _)| place[axis] * side > far / 10.0);
            size * if is_open && samples.is_empty() { 0.6 } else { 0.16 }
        };
        [low - margin(-1.0), high + margin(1.0)]
    })
}

/// About five round values between `low` and `high`.
fn ticks([low, high]: [f64; 2], are_whole: bool) -> impl Iterator<Item = f64> {
    let least = ((high - low) / 7.0).max(if are_whole { 1.0 } else { 0.0 });
    let unit = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|own| own * unit >= least).unwrap_or(10.0) * unit;
    let first = (low / step).ceil();
    (0..8).map(move |n| (first + f64::from(n)) * step).filter(move |&value| value <= high)
}
