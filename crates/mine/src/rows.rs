//! Rows with their hashes. A hash names a row, and the order of the hashes is a random order that
//! does not depend on how the rows arrived.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use invaria_logic::{Scope, Sort, Value, Var};
use invaria_trace::{Batch, Column, Values, as_decimal};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

/// Rows, each of which stands for some equal samples.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rows {
    pub batch: Batch,
    pub hashes: Vec<u64>,
    /// How many samples each row stands for.
    pub counts: Vec<u64>,
}

impl Rows {
    pub fn new(width: usize) -> Rows {
        Rows { batch: Batch::new(width), hashes: Vec::new(), counts: Vec::new() }
    }

    /// The distinct rows of `batch`, by hash.
    pub fn of(scope: &Scope, batch: &Batch) -> Rows {
        let (hashes, counts) = (hashes(scope, batch, &mut Digests::default()), vec![1; batch.rows]);
        Rows { batch: batch.clone(), hashes, counts }.distinct()
    }

    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    /// Adds the given `rows` of `other`.
    pub fn extend_from(&mut self, other: &Rows, rows: &[u32]) {
        self.batch.extend_from(&other.batch, rows);
        self.hashes.extend(rows.iter().map(|&row| other.hashes[row as usize]));
        self.counts.extend(rows.iter().map(|&row| other.counts[row as usize]));
    }

    pub fn append(&mut self, other: &Rows) {
        self.extend_from(other, &Vec::from_iter(0..other.len() as u32));
    }

    /// The rows in `range`, as far as there are any.
    pub fn part(&self, range: Range<usize>) -> Rows {
        self.select(&Vec::from_iter(range.start as u32..range.end.min(self.len()) as u32))
    }

    pub fn select(&self, rows: &[u32]) -> Rows {
        let mut selected = Rows::new(self.batch.columns.len());
        selected.extend_from(self, rows);
        selected
    }

    /// Each row once, by hash.
    pub fn distinct(&self) -> Rows {
        let mut order: Vec<_> = self.hashes.iter().copied().zip(0u32..).collect();
        order.sort_unstable();
        let runs = || order.chunk_by(|a, b| a.0 == b.0);
        let mut distinct = self.select(&Vec::from_iter(runs().map(|run| run[0].1)));
        let count = |run: &[(u64, u32)]| run.iter().map(|&(_, at)| self.counts[at as usize]).sum();
        distinct.counts = runs().map(count).collect();
        distinct
    }

    /// These distinct rows with some copies of the repeated ones, in random order. The copies stand
    /// for no samples, but let a repeated row weigh more than one that was seen once.
    pub fn with_repeats(&self) -> Rows {
        let copies = |(row, (&hash, &count)): (u32, (&u64, &u64))| {
            let number = (count.max(1).saturating_mul(4).isqrt() - 1).min(32);
            (0..number).map(move |copy| (mix(hash, copy), row, if copy == 0 { count } else { 0 }))
        };
        let mut copies: Vec<_> =
            (0..).zip(self.hashes.iter().zip(&self.counts)).flat_map(copies).collect();
        copies.sort_unstable();
        let mut repeated = self.select(&Vec::from_iter(copies.iter().map(|copy| copy.1)));
        repeated.counts = copies.iter().map(|copy| copy.2).collect();
        repeated
    }

    /// Whether these could be some of so many `samples` of the variables of `scope`.
    pub fn fit(&self, scope: &Scope, samples: u64) -> bool {
        let rows = self.len();
        let ascend = |marks: &[u32]| {
            marks.is_sorted_by(|a, b| a < b)
                && marks.last().is_none_or(|&last| (last as usize) < rows)
        };
        let fits = |(var, column): (Var, &Column)| {
            column.len() == rows
                && ascend(&column.missing)
                && ascend(&column.unmodified)
                && !matches!(column.values, Values::Decimals { places: 19.., .. })
                && (0..rows).filter_map(|row| column.get(row)).all(|value| is_of(var.sort, &value))
        };
        (self.batch.rows, self.counts.len(), self.batch.columns.len()) == (rows, rows, scope.len())
            && self.counts.iter().all(|count| (1..=samples).contains(count))
            && scope.vars().zip(&self.batch.columns).all(fits)
    }
}

/// Whether a variable of `sort` can have `value`.
fn is_of(sort: Sort, value: &Value) -> bool {
    match (sort, value) {
        (Sort::Sequence(_), Value::Sequence(items)) => {
            !items.iter().any(|item| matches!(item, Value::Sequence(_) | Value::Array(_)))
        }
        (_, Value::Int(_)) => sort.is_number(),
        (_, Value::Null) => matches!(sort, Sort::Pointer | Sort::String),
        (_, Value::Unknown | Value::Array(_)) => false,
        _ => sort == value.sort(),
    }
}

/// The hash of each row. It is a sum over the values that are there, salted by the names of their
/// variables, so that it survives adding and reordering columns.
pub fn hashes(scope: &Scope, batch: &Batch, digests: &mut Digests) -> Vec<u64> {
    let mut sums = vec![0u64; batch.rows];
    let mut namesakes: FxHashMap<&str, u32> = FxHashMap::default();
    let mut parts = Vec::with_capacity(batch.rows);
    for (var, column) in scope.vars().zip(&batch.columns) {
        let name = scope.name(var);
        let salt = hash((name, namesakes.entry(name).and_modify(|n| *n += 1).or_default()));
        parts.clear();
        match &column.values {
            Values::Words(words) => parts.extend(words.iter().map(|&word| mix(word as u64, salt))),
            Values::Decimals { units, places } => {
                parts.extend(units.iter().map(|&units| mix(decimal_digest(units, *places), salt)));
            }
            Values::Floats(floats) => {
                parts.extend(floats.iter().map(|&float| mix(digest(&float.into()), salt)));
            }
            Values::General(values) => {
                let mut last = None;
                parts.extend(values.iter().map(|value| match last {
                    Some((same, part)) if is_shared(same, value) => part,
                    _ => last.insert((value, mix(digests.of(value), salt))).1,
                }));
            }
        }
        column.unmodified.iter().for_each(|&row| parts[row as usize] ^= salt);
        column.missing.iter().for_each(|&row| parts[row as usize] = 0);
        sums.iter_mut().zip(&parts).for_each(|(sum, part)| *sum = sum.wrapping_add(*part));
    }
    sums
}

/// The digests of long sequences, which recur in other rows and as their own `orig`. They go by
/// address, so each sequence must live for as long as this is asked.
#[derive(Default)]
pub struct Digests(FxHashMap<*const Value, u64>);

impl Digests {
    pub fn of(&mut self, value: &Value) -> u64 {
        match value {
            Value::Sequence(items) if items.len() > 8 => {
                *self.0.entry(items.as_ptr()).or_insert_with(|| digest(value))
            }
            _ => digest(value),
        }
    }
}

/// Whether the two are the same at a glance.
#[inline]
pub fn is_shared(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Sequence(a), Value::Sequence(b)) => std::sync::Arc::ptr_eq(a, b),
        (Value::Text(a), Value::Text(b)) => std::sync::Arc::ptr_eq(a, b),
        _ => matches!((a, b), (Value::Unknown, Value::Unknown) | (Value::Null, Value::Null)),
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// A word is its own digest, however its column stores it.
pub fn digest(value: &Value) -> u64 {
    match value {
        Value::Int(int) if let Some(word) = int.to_i64() => word as u64,
        Value::Real(real) if let Some((units, places)) = as_decimal(real) => {
            decimal_digest(units, places)
        }
        Value::Null => 0,
        Value::Sequence(items) => {
            let (mut so_far, mut last) = (mix(items.len() as u64, 1), (&Value::Null, 0));
            for item in items.iter() {
                let part = match item {
                    Value::Int(int) if let Some(word) = int.to_i64() => word as u64,
                    _ if is_shared(last.0, item) => last.1,
                    _ => {
                        last = (item, digest(item));
                        last.1
                    }
                };
                // Folding a wide product mixes well, in a third of the time that `mix` takes.
                let product =
                    u128::from(so_far ^ part ^ 0x2d35_8dcc_aa6c_78a5) * 0x9e37_79b9_7f4a_7c15;
                so_far = product as u64 ^ (product >> 64) as u64;
            }
            so_far
        }
        other => hash(other),
    }
}

fn decimal_digest(mut units: i64, mut places: u32) -> u64 {
    while places > 0 && units % 10 == 0 {
        (units, places) = (units / 10, places - 1);
    }
    if places == 0 { units as u64 } else { mix(units as u64, hash(places)) }
}

/// The finaliser of SplitMix64, a bijection in which every bit affects every other.
#[inline]
pub fn mix(word: u64, salt: u64) -> u64 {
    let word = word.wrapping_add(salt);
    let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 31
}
