//! The values of one variable or derived term, in the forms that the families read.

use std::cmp::Ordering;
use std::hash::Hash;

use invaria_logic::{Op, Sort, Term, Value};
use invaria_math::{Int, Rat};
use invaria_trace::{Column, Values};
use rustc_hash::FxHashMap;

/// A term's value in each row of a view.
#[derive(Clone, Debug)]
pub struct Series {
    pub term: Term,
    pub sort: Sort,
    /// The distinct values. Numbers and strings ascend.
    pub levels: Vec<Value>,
    /// How many rows have each level.
    pub counts: Vec<u32>,
    /// The greatest of those counts.
    pub busiest: u32,
    /// The level of each row. Only outside a view can it be [`Series::MISSING`].
    pub codes: Vec<u32>,
    /// Each row as a double, if all are numbers and none is NaN. Otherwise empty.
    pub floats: Vec<f64>,
    /// Whether the doubles are the exact values, whole, and so small that short sums are exact too.
    pub small: bool,
}

impl Series {
    /// The code of a row without a value.
    pub const MISSING: u32 = u32::MAX;

    /// The series of `term`, whose values are `column`.
    pub fn new(term: Term, column: &Column) -> Series {
        let (levels, codes) = match &column.values {
            Values::Words(words) => encode(words.iter().copied(), &column.missing, Value::from),
            Values::Decimals { units, places } => {
                let scale = Int::new(10).pow(*places);
                let value = |units: i64| Rat::new(units.into(), scale.clone()).into();
                encode(units.iter().copied(), &column.missing, value)
            }
            Values::Floats(floats) => {
                let bits = floats.iter().map(|float| float.to_bits());
                encode(bits, &column.missing, |bits| f64::from_bits(bits).into())
            }
            Values::General(values) if term.sort().element().is_some() => {
                encode_by_digest(values, &column.missing)
            }
            Values::General(values) => encode(values.iter(), &column.missing, Value::clone),
        };
        Series::assemble(term, levels, codes)
    }

    /// This in the given rows, which must have values.
    pub fn select(&self, rows: &[u32]) -> Series {
        let mut codes: Vec<_> = rows.iter().map(|&row| self.codes[row as usize]).collect();
        let mut renumbered = vec![Series::MISSING; self.levels.len()];
        codes.iter().for_each(|&code| renumbered[code as usize] = 0);
        let mut levels = Vec::new();
        for (number, level) in renumbered.iter_mut().zip(&self.levels).filter(|(n, _)| **n == 0) {
            *number = levels.len() as u32;
            levels.push(level.clone());
        }
        codes.iter_mut().for_each(|code| *code = renumbered[*code as usize]);
        Series::assemble(self.term.clone(), levels, codes)
    }

    fn assemble(term: Term, levels: Vec<Value>, codes: Vec<u32>) -> Series {
        let mut counts = vec![0; levels.len()];
        for &code in codes.iter().filter(|&&code| code != Series::MISSING) {
            counts[code as usize] += 1;
        }
        let is_small = |level: &Value| level.as_int().is_some_and(|int| int.bits() <= 44);
        let floats = levels.iter().map(as_float).collect::<Option<Vec<_>>>().map(|floats| {
            codes.iter().map(|&code| floats.get(code as usize).copied().unwrap_or(0.0)).collect()
        });
        let (sort, small) = (term.sort(), levels.iter().all(is_small));
        let busiest = counts.iter().copied().max().unwrap_or(0);
        Series {
            term,
            sort,
            busiest,
            levels,
            counts,
            codes,
            floats: floats.unwrap_or_default(),
            small,
        }
    }

    /// The value in `row`.
    pub fn value(&self, row: usize) -> &Value {
        &self.levels[self.codes[row] as usize]
    }

    /// The exact value in `row`, of a series that is finite.
    pub fn exact(&self, row: usize) -> Rat {
        self.value(row).to_rat().unwrap_or_default()
    }

    /// The value in `row`, of a series that is whole.
    pub fn int(&self, row: usize) -> &Int {
        static ZERO: Int = Int::ZERO;
        self.value(row).as_int().unwrap_or(&ZERO)
    }

    /// Whether every row has a value.
    pub fn is_complete(&self) -> bool {
        self.counts.iter().sum::<u32>() as usize == self.codes.len()
    }

    /// Whether the values are integers or reals, and none is NaN.
    pub fn is_ordered(&self) -> bool {
        matches!(self.sort, Sort::Int | Sort::Real) && !self.floats.is_empty()
    }

    /// Whether the values are integers or reals, and none is NaN or infinite.
    pub fn is_finite(&self) -> bool {
        let ends = [self.levels.first(), self.levels.last()];
        self.is_ordered() && ends.iter().flatten().all(|end| end.to_rat().is_some())
    }

    /// Whether the sort and the values are integers.
    pub fn is_whole(&self) -> bool {
        self.sort == Sort::Int && (self.small || self.levels.iter().all(|v| v.as_int().is_some()))
    }

    /// Whether some value is a recorded floating-point number.
    pub fn has_floats(&self) -> bool {
        self.sort == Sort::Real && self.levels.iter().any(|level| matches!(level, Value::Float(_)))
    }

    /// The formula that says that this has the value `level`.
    pub fn equals(&self, level: &Value) -> Term {
        match level {
            Value::Bool(true) => self.term.clone(),
            Value::Bool(false) => !self.term.clone(),
            Value::Float(float) if float.get().is_nan() => self.term.with(Op::Ne, &self.term),
            _ if self.sort == Sort::Pointer && as_float(level) == Some(0.0) => {
                self.term.with(Op::Eq, Value::Null)
            }
            _ => self.term.with(Op::Eq, level.clone()),
        }
    }
}

fn as_float(value: &Value) -> Option<f64> {
    if *value == Value::Null { Some(0.0) } else { value.to_f64().filter(|float| !float.is_nan()) }
}

/// Whether two doubles are so close that the exact numbers behind them may be in either order.
pub fn is_close(x: f64, y: f64) -> bool {
    x == y || (x - y).abs() < 1e-14 * x.abs().min(y.abs())
}

/// The distinct values in order, and the number of each item among them.
fn encode<T: Hash + Eq + Copy>(
    items: impl ExactSizeIterator<Item = T>,
    missing: &[u32],
    value: impl Fn(T) -> Value,
) -> (Vec<Value>, Vec<u32>) {
    let mut numbers: FxHashMap<T, u32> = FxHashMap::default();
    let mut found: Vec<(Option<f64>, Value, u32)> = Vec::new();
    let mut missing = missing.iter().peekable();
    let mut code = |(row, item)| {
        if missing.next_if_eq(&&row).is_some() {
            return Series::MISSING;
        }
        *numbers.entry(item).or_insert_with(|| {
            let (value, number) = (value(item), found.len() as u32);
            found.push((as_float(&value).map(|float| float + 0.0), value, number));
            number
        })
    };
    let mut codes: Vec<u32> = (0u32..).zip(items).map(&mut code).collect();

    let order = |a: &(Option<f64>, Value, u32), b: &(Option<f64>, Value, u32)| match (a.0, b.0) {
        (Some(x), Some(y)) if is_close(x, y) => a.1.to_rat().cmp(&b.1.to_rat()),
        (Some(x), Some(y)) => x.total_cmp(&y),
        (None, None) => a.1.cmp(&b.1),
        (x, y) => x.is_some().cmp(&y.is_some()),
    };
    found.sort_unstable_by(|a, b| order(a, b).then_with(|| a.1.cmp(&b.1)));
    let mut renumbered = vec![0; found.len()];
    let mut levels = Vec::with_capacity(found.len());
    for alike in found.chunk_by(|a, b| order(a, b) == Ordering::Equal) {
        alike.iter().for_each(|own| renumbered[own.2 as usize] = levels.len() as u32);
        levels.push(alike[0].1.clone());
    }
    for code in codes.iter_mut().filter(|code| **code != Series::MISSING) {
        *code = renumbered[*code as usize];
    }
    (levels, codes)
}

/// Likewise for sequences, which are too long to compare often. Their order is that of a hash.
fn encode_by_digest(values: &[Value], missing: &[u32]) -> (Vec<Value>, Vec<u32>) {
    let present = (0u32..).zip(values).filter(|(row, _)| missing.binary_search(row).is_err());
    let mut order: Vec<_> =
        present.map(|(row, value)| (crate::rows::digest(value), row as usize)).collect();
    order.sort_unstable();
    let (mut levels, mut codes) = (Vec::new(), vec![Series::MISSING; values.len()]);
    for alike in order.chunk_by(|a, b| a.0 == b.0) {
        alike.iter().for_each(|&(_, row)| codes[row] = levels.len() as u32);
        levels.push(values[alike[0].1].clone());
    }
    (levels, codes)
}
