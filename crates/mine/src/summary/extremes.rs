//! The extremes of a stream. They move too often to be claims of a certificate, so they are tracked.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use invaria_logic::{Formula, Op, Scope, Sort, Term, Value, Var};
use invaria_trace::{Column, Values};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::store::blanked;
use crate::kernels::range;
use crate::rows::Rows;
use crate::series::is_close;

/// How many distinct rows are kept at an extreme, to show whether they pile up there.
const PILE: usize = 16;
/// The size below which the sum of two integers is exact as a double.
pub const EXACT: f64 = (1u64 << 52) as f64;

/// Rows in which a number is least, greatest or NaN.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extremes {
    /// They are packed.
    pub rows: Rows,
}

impl Extremes {
    /// Takes in `rows`. `pack` packs those that are kept.
    pub fn add(&mut self, scope: &Scope, rows: &Rows, pack: impl FnOnce(Rows) -> Rows) {
        let rows = rows.select(&outermost(scope, rows));
        let mut both = self.rows.clone();
        both.append(&blanked(scope, rows.clone()));
        let known = self.rows.len() as u32;
        let (old, new): (Vec<_>, Vec<_>) =
            outermost(scope, &both).into_iter().partition(|&row| row < known);
        self.rows = self.rows.select(&old);
        self.rows.append(&pack(rows.select(&new.iter().map(|row| row - known).collect_vec())));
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

    /// The bounds on `variables`, none of which was ever NaN.
    pub fn bounds(&self, variables: &[Var]) -> Vec<Formula> {
        let numbers = variables.iter().filter(|var| matches!(var.sort, Sort::Int | Sort::Real));
        let mut bounds = Vec::new();
        for &var in numbers {
            if let Some((least, greatest)) = self.values(var).minmax_by(order).into_option() {
                let ends = [(Op::Ge, least), (Op::Le, greatest)].into_iter();
                let finite = ends.filter(|(_, end)| end.to_rat().is_some());
                bounds.extend(finite.map(|(op, end)| Term::from(var).with(op, end)));
            }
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
pub fn floats(column: &Column) -> Vec<f64> {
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
