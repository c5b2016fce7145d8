//! Constraints over the two axes: their labels, and the parts of a rectangle that satisfy them.

use invaria_logic::{Constraint, Sign};
use itertools::Itertools;

/// The cells along each axis in which a curve is taken to be straight.
const GRID: u32 = 56;
/// The share of a polynomial's size that may be rounding error.
const TOLERANCE: f64 = 1e-13;

pub type Place = [f64; 2];
/// The least and the greatest value on each axis.
pub type Window = [[f64; 2]; 2];
/// The corners in anticlockwise order, each with the edge that starts there, unless the window cut it.
pub type Polygon<'a> = Vec<(Place, Option<&'a Edge>)>;

pub struct Edge {
    /// The powers of the two variables, with their coefficient.
    terms: Vec<([i32; 2], f64)>,
    pub is_equation: bool,
    pub label: String,
}

/// `value` to twelve digits.
pub fn number(value: f64) -> String {
    (format!("{value:.11e}").parse().unwrap_or(value) + 0.0).to_string()
}

impl Edge {
    pub fn new(row: &Constraint, axes: [u32; 2], names: [&str; 2]) -> Edge {
        let terms = row.poly.terms().iter().map(|(monomial, c)| {
            let power = |axis| monomial.factors().iter().filter(|&&x| x == axis).count() as i32;
            (axes.map(power), c.to_f64())
        });
        let mut terms = terms.sorted_by_key(|&([x, y], _)| (-x - y, y)).collect_vec();
        // The sign of an equation decides which side its label goes on.
        if row.sign == Sign::Zero && terms[0].1 < 0.0 {
            terms.iter_mut().for_each(|(_, c)| *c = -*c);
        }
        Edge { label: label(&terms, row.sign, names), is_equation: row.sign == Sign::Zero, terms }
    }

    pub fn is_straight(&self) -> bool {
        self.terms.iter().all(|([x, y], _)| x + y <= 1)
    }

    pub fn at(&self, [x, y]: Place) -> f64 {
        self.terms.iter().map(|&([i, j], c)| c * x.powi(i) * y.powi(j)).sum()
    }

    /// How far from 0 the value may be on the edge itself.
    pub fn error(&self, window: Window) -> f64 {
        let [x, y] = window.map(|[low, high]| low.abs().max(high.abs()));
        let sizes = self.terms.iter().map(|&([i, j], c)| c.abs() * x.powi(i) * y.powi(j));
        TOLERANCE * sizes.sum::<f64>()
    }

    /// The values at which this meets an axis, among those up to a few hundred million.
    pub fn intercepts(&self, axis: usize) -> Vec<f64> {
        let sizes = (-8..28).map(|power| 2f64.powi(power));
        let values = sizes.clone().rev().map(|size| -size).chain(sizes);
        let places = values.map(|value| if axis == 0 { [value, 0.0] } else { [0.0, value] });
        let intercept = |(a, b)| match [a, b].map(|place| self.at(place) >= 0.0) {
            [true, false] => Some(self.crossing(a, b)[axis]),
            [false, true] => Some(self.crossing(b, a)[axis]),
            _ => None,
        };
        places.tuple_windows().filter_map(intercept).collect()
    }

    fn crossing(&self, mut inside: Place, mut outside: Place) -> Place {
        for _ in 0..64 {
            let middle = [0, 1].map(|axis| inside[axis].midpoint(outside[axis]));
            *(if self.at(middle) >= 0.0 { &mut inside } else { &mut outside }) = middle;
        }
        inside
    }

    /// The part of `polygon` that satisfies this (Sutherland and Hodgman).
    fn cut<'a>(&'a self, polygon: Polygon<'a>, error: f64) -> Polygon<'a> {
        if polygon.iter().all(|&(place, _)| self.at(place).abs() <= error) {
            return polygon;
        }
        let mut kept = Vec::new();
        for (&(a, edge), &(b, _)) in polygon.iter().circular_tuple_windows() {
            let [has_a, has_b] = [a, b].map(|place| self.at(place) >= -error);
            kept.extend((has_a && !self.is_equation).then_some((a, edge)));
            match (has_a, has_b) {
                (true, false) => kept.push((self.crossing(a, b), Some(self))),
                (false, true) => kept.push((self.crossing(b, a), edge)),
                _ => {}
            }
        }
        kept
    }
}

/// The parts of `window` that satisfy all `edges`, of which the equations come first.
pub fn pieces<'a>(edges: &[&'a Edge], window: Window) -> Vec<Polygon<'a>> {
    let cells = if edges.iter().all(|edge| edge.is_straight()) { 1 } else { GRID };
    let errors = edges.iter().map(|edge| edge.error(window)).collect_vec();
    let line = |[low, high]: [f64; 2], n| low + (high - low) * f64::from(n) / f64::from(cells);
    let piece = |(i, j)| {
        let corners = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)];
        let cell = corners.map(|(i, j)| ([line(window[0], i), line(window[1], j)], None)).into();
        edges.iter().zip(&errors).fold(cell, |polygon, (edge, &error)| edge.cut(polygon, error))
    };
    let all = (0..cells).cartesian_product(0..cells).map(piece);
    all.filter(|polygon: &Polygon| !polygon.is_empty()).collect()
}

/// The constraint with no negative coefficient, and its simplest term on the left.
fn label(terms: &[([i32; 2], f64)], sign: Sign, names: [&str; 2]) -> String {
    let (constant, terms): (Vec<_>, Vec<_>) = terms.iter().partition(|(own, _)| *own == [0, 0]);
    let lead = terms.last().map_or(1.0, |(_, c)| *c);
    let scale = if terms.len() == 1 { lead } else { lead.signum() };
    let product = |(powers, c): ([i32; 2], f64)| {
        let factors = names.iter().zip(powers).filter(|(_, power)| *power > 0);
        let factors = factors.map(|(name, power)| match power {
            1 => name.to_string(),
            _ => format!("{name}^{power}"),
        });
        let size = (c / scale).abs();
        (size != 1.0).then(|| number(size)).into_iter().chain(factors).join("*")
    };
    let side = |left: bool| {
        terms.iter().copied().filter(|(_, c)| (c / scale > 0.0) == left).map(product).join(" + ")
    };
    let constant = constant.first().map_or(0.0, |&(_, c): &([i32; 2], f64)| -c / scale);
    let right = match side(false) {
        right if right.is_empty() => number(constant),
        right if constant == 0.0 => right,
        right if constant < 0.0 => format!("{right} - {}", number(-constant)),
        right => format!("{right} + {}", number(constant)),
    };
    let relation = [["==", "=="], [">=", "<="], [">", "<"]][sign as usize][usize::from(lead < 0.0)];
    format!("{} {relation} {right}", side(true))
}
