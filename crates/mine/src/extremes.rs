//! The extremes of a stream. They move too often to be claims of a certificate, so they are tracked.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use invaria_logic::{Formula, Op, Scope, Sort, Term, Value, Var};
use invaria_trace::{Column, Values};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::kernels::{octagon, range};
use crate::rows::Rows;
use crate::series::is_close;

/// How many distinct rows are kept at an extreme, to show whether they pile up there.
const PILE: usize = 16;
/// The most variables whose pairs are tracked.
const MAX_PAIRED: usize = 400;
/// The size below which the sum of two integers is exact as a double.
const EXACT: f64 = (1u64 << 52) as f64;

/// The least and the greatest of a sum, and then of a difference.
type Octagon = [i64; 4];
const EMPTY: Octagon = [i64::MAX, i64::MIN, i64::MAX, i64::MIN];
const UNKNOWN: Octagon = [i64::MIN, i64::MAX, i64::MIN, i64::MAX];

/// The extremes of each number, and of the sum and the difference of each two integers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extremes {
    /// Rows in which a number is least, greatest or NaN.
    pub rows: Rows,
    /// At `[a][b]`, for `b < a`, the ranges of `a + b` and `a - b`. Empty until rows are added.
    pairs: Vec<Vec<Octagon>>,
}

impl Extremes {
    pub fn new(width: usize) -> Extremes {
        Extremes { rows: Rows::new(width), pairs: Vec::new() }
    }

    pub fn add(&mut self, scope: &Scope, rows: &Rows) {
        self.rows.extend_from(rows, &outermost(scope, rows));
        self.rows = self.rows.select(&outermost(scope, &self.rows));
        if self.pairs.is_empty() {
            self.pairs = (0..scope.len().min(MAX_PAIRED)).map(|a| vec![EMPTY; a]).collect();
        }
        let exact = |(var, column): (Var, &Column)| {
            let is_words = var.sort == Sort::Int && matches!(column.values, Values::Words(_));
            let floats = is_words.then(|| floats(column))?;
            let (least, greatest) = range(&floats);
            (-EXACT < least && greatest < EXACT).then_some((floats, least, greatest))
        };
        let columns: Vec<_> = scope.vars().zip(&rows.batch.columns).map(exact).collect();
        for (a, octagons) in columns.iter().zip(&mut self.pairs) {
            for (b, known) in columns.iter().zip(octagons) {
                let (Some(a), Some(b)) = (a, b) else {
                    *known = UNKNOWN;
                    continue;
                };
                let corners = [a.1 + b.1, a.2 + b.2, a.1 - b.2, a.2 - b.1].map(|own| own as i64);
                if hull(*known, corners) != *known {
                    *known = hull(*known, octagon(&a.0, &b.0).map(|own| own as i64));
                }
            }
        }
    }

    /// Takes the extremes of other rows of the same variables.
    pub fn merge(&mut self, scope: &Scope, other: Extremes) {
        self.rows.append(&other.rows);
        self.rows = self.rows.select(&outermost(scope, &self.rows));
        if self.pairs.is_empty() {
            self.pairs = other.pairs;
        } else {
            let pairs = self.pairs.iter_mut().flatten().zip(other.pairs.into_iter().flatten());
            pairs.for_each(|(own, other)| *own = hull(*own, other));
        }
    }

    /// Moves variable `i` to `places[i]`, among `width` variables.
    pub fn rearrange(&mut self, places: &[usize], width: usize) {
        self.rows.rearrange(places, width);
        if !self.pairs.is_empty() {
            let old =
                (0..width.min(MAX_PAIRED)).map(|new| places.iter().position(|&own| own == new));
            let old: Vec<_> = old.collect();
            let moved =
                |a: usize, b: usize| old[a].zip(old[b]).map_or(EMPTY, |(a, b)| self.pair(a, b));
            self.pairs = (0..old.len()).map(|a| (0..a).map(|b| moved(a, b)).collect()).collect();
        }
    }

    fn pair(&self, a: usize, b: usize) -> Octagon {
        let own = self.pairs.get(a.max(b)).map_or(UNKNOWN, |octagons| octagons[a.min(b)]);
        let negated = |end: i64| if end == i64::MAX { i64::MIN } else { end.saturating_neg() };
        if a > b { own } else { [own[0], own[1], negated(own[3]), negated(own[2])] }
    }

    /// Whether `var` was ever NaN.
    pub fn has_nan(&self, var: Var) -> bool {
        let is_nan = |value| matches!(value, Value::Float(float) if float.get().is_nan());
        var.sort == Sort::Real && self.values(var).any(is_nan)
    }

    fn values(&self, var: Var) -> impl Iterator<Item = Value> {
        let column = &self.rows.batch.columns[var.index()];
        (0..column.len()).filter_map(|row| column.get(row))
    }

    /// The bounds on `variables`, none of which was ever NaN, and on their pairs.
    pub fn bounds(&self, variables: &[Var]) -> Vec<Formula> {
        let numbers = variables.iter().filter(|var| matches!(var.sort, Sort::Int | Sort::Real));
        let mut bounds = Vec::new();
        for &var in numbers.clone() {
            if let Some((least, greatest)) = self.values(var).minmax_by(order).into_option() {
                let ends = [(Op::Ge, least), (Op::Le, greatest)].into_iter();
                let finite = ends.filter(|(_, end)| end.to_rat().is_some());
                bounds.extend(finite.map(|(op, end)| Term::from(var).with(op, end)));
            }
        }
        for (&a, &b) in numbers.tuple_combinations() {
            let (sum, difference) = (Term::from(a) + b, Term::from(a) - b);
            let sides =
                [(&sum, Op::Ge), (&sum, Op::Le), (&difference, Op::Ge), (&difference, Op::Le)];
            let ends = sides.into_iter().zip(self.pair(a.index(), b.index()));
            let finite = ends.filter(|(_, end)| ![i64::MIN, i64::MAX].contains(end));
            bounds.extend(finite.map(|((term, op), end)| term.with(op, end)));
        }
        bounds
    }
}

/// The rows with the lowest hashes among those in which a number is least, greatest or NaN.
pub fn outermost(scope: &Scope, rows: &Rows) -> Vec<u32> {
    let mut chosen = Vec::new();
    let mut keep_lowest = |ties: &mut dyn Iterator<Item = usize>| {
        let (mut lowest, mut limit) = (BTreeMap::new(), u64::MAX);
        for row in ties {
            if rows.hashes[row] <= limit {
                lowest.insert(rows.hashes[row], row as u32);
                if lowest.len() > PILE {
                    limit = lowest.pop_last().map_or(limit, |(hash, _)| hash);
                }
            }
        }
        chosen.extend(lowest);
    };
    for (var, column) in scope.vars().zip(&rows.batch.columns) {
        if !matches!(var.sort, Sort::Int | Sort::Real) {
            continue;
        }
        let floats = floats(column);
        let (least, greatest) = range(&floats);
        for (end, outwards) in [(least, Ordering::Less), (greatest, Ordering::Greater)] {
            if end.abs() < EXACT && matches!(column.values, Values::Words(_)) {
                keep_lowest(&mut floats.iter().positions(|&own| own == end));
            } else {
                let ties = floats.iter().positions(|&own| is_close(own, end));
                let exact = ties.filter_map(|row| Some((row, column.get(row)?)));
                let ends = exact.max_set_by(|a, b| {
                    if outwards.is_gt() { order(&a.1, &b.1) } else { order(&b.1, &a.1) }
                });
                keep_lowest(&mut ends.into_iter().map(|(row, _)| row));
            }
        }
        if var.sort == Sort::Real {
            let gaps = floats.iter().positions(|own| own.is_nan());
            keep_lowest(&mut gaps.filter(|&row| column.get(row).is_some()));
        }
    }
    chosen.sort_unstable();
    chosen.dedup_by_key(|(hash, _)| *hash);
    chosen.into_iter().map(|(_, row)| row).collect()
}

fn order(a: &Value, b: &Value) -> Ordering {
    a.compare(b).unwrap_or(Ordering::Equal)
}

/// The nearest doubles, and NaN for what is missing.
fn floats(column: &Column) -> Vec<f64> {
    let mut floats: Vec<_> = match &column.values {
        Values::Words(words) => words.iter().map(|&word| word as f64).collect(),
        Values::Decimals { units, places } => {
            units.iter().map(|&units| units as f64 / 10i64.pow(*places) as f64).collect()
        }
        Values::Floats(floats) => floats.clone(),
        Values::General(values) => {
            values.iter().map(|own| own.to_f64().unwrap_or(f64::NAN)).collect()
        }
    };
    column.missing.iter().for_each(|&row| floats[row as usize] = f64::NAN);
    floats
}

fn hull(a: Octagon, b: Octagon) -> Octagon {
    [a[0].min(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].max(b[3])]
}
