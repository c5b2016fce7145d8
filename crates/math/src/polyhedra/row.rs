//! Dense vectors of integers, which stay on machine words while no operation can overflow.

use std::sync::Arc;

use crate::Int;

/// A vector of integers that is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row(Repr);

/// `Big` always holds an entry that does not fit in a word, so that equality is structural.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Repr {
    /// No entry's absolute value has more than `bits` bits.
    Small {
        bits: u32,
        words: Arc<[i64]>,
    },
    Big(Arc<[Int]>),
}
use Repr::{Big, Small};

fn bit_length(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

impl Row {
    /// The row of `width` entries that is 1 at `index` and 0 elsewhere.
    pub fn unit(width: usize, index: usize) -> Row {
        Row::from_words((0..width).map(|at| i64::from(at == index)).collect())
    }

    fn from_words(words: Arc<[i64]>) -> Row {
        let bits = bit_length(words.iter().fold(0, |all, word| all | word.unsigned_abs()));
        Row(Small { bits, words })
    }

    /// The number of entries.
    pub fn width(&self) -> usize {
        match &self.0 {
            Small { words, .. } => words.len(),
            Big(entries) => entries.len(),
        }
    }

    /// The entry at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Int {
        match &self.0 {
            Small { words, .. } => Int::new(words[index]),
            Big(entries) => entries[index].clone(),
        }
    }

    /// The sign of the entry at `index`.
    #[inline]
    pub fn sign(&self, index: usize) -> i32 {
        match &self.0 {
            Small { words, .. } => words[index].signum() as i32,
            Big(entries) => entries[index].signum(),
        }
    }

    /// The entries.
    pub fn entries(&self) -> impl Iterator<Item = Int> {
        (0..self.width()).map(|index| self.get(index))
    }

    /// The indexes of the entries that are not 0.
    pub fn support(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.width()).filter(|&index| self.sign(index) != 0)
    }

    /// Whether every entry is 0.
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Small { bits: 0, .. })
    }

    /// The steps that one operation on this row counts for.
    pub fn cost(&self) -> u64 {
        match &self.0 {
            Small { bits, words } if *bits < 30 => 1 + words.len() as u64 / 32,
            Small { words, .. } => words.len() as u64,
            Big(entries) => entries.iter().map(|entry| 2 + entry.bits() as u64 / 16).sum(),
        }
    }

    /// The scalar product.
    #[inline]
    pub fn dot(&self, other: &Row) -> Int {
        if let (Small { bits: m, words: a }, Small { bits: n, words: b }) = (&self.0, &other.0) {
            let (bits, columns) = (m + n + bit_length(a.len() as u64), 0..a.len());
            if bits < i64::BITS {
                return Int::new(columns.map(|at| a[at] * b[at]).sum());
            } else if bits < i128::BITS {
                return columns
                    .map(|at| i128::from(a[at]) * i128::from(b[at]))
                    .sum::<i128>()
                    .into();
            }
        }
        self.entries().zip(other.entries()).map(|(a, b)| a * b).sum()
    }

    /// The primitive positive multiple of `a*self + b*other`.
    pub fn combine(&self, a: &Int, other: &Row, b: &Int) -> Row {
        if let (Small { bits: m, words: x }, Small { bits: n, words: y }) = (&self.0, &other.0)
            && (m + a.bits() as u32).max(n + b.bits() as u32) < i64::BITS - 1
            && let (Some(a), Some(b)) = (a.to_i64(), b.to_i64())
        {
            let sum = (0..x.len()).map(|at| a * x[at] + b * y[at]);
            return Row::from_words(sum.collect()).primitive();
        }
        self.entries().zip(other.entries()).map(|(x, y)| a * x + b * y).collect::<Row>().primitive()
    }

    /// The combination with `other` on which a linear function vanishes, given the function's
    /// values on the two. This row gets a positive factor.
    pub(super) fn cancel(&self, own_value: &Int, other: &Row, other_value: &Int) -> Row {
        if other_value.is_negative() {
            self.combine(&-other_value, other, own_value)
        } else {
            self.combine(other_value, other, &-own_value)
        }
    }

    /// The positive multiple of this whose entries are coprime.
    pub fn primitive(self) -> Row {
        let mut divisor = Int::ZERO;
        for index in self.support() {
            divisor = divisor.gcd(&self.get(index));
            if divisor.is_one() {
                break;
            }
        }
        match (&self.0, divisor.to_i64()) {
            (_, Some(0 | 1)) => self,
            (Small { words, .. }, Some(divisor)) => {
                Row::from_words(words.iter().map(|word| word / divisor).collect())
            }
            _ => self.entries().map(|entry| entry / &divisor).collect(),
        }
    }

    /// The opposite vector.
    pub fn negated(&self) -> Row {
        match &self.0 {
            Small { bits, words } if *bits < i64::BITS => {
                Row(Small { bits: *bits, words: words.iter().map(|word| -word).collect() })
            }
            _ => self.entries().map(|entry| -entry).collect(),
        }
    }

    /// The row of the entries at `sources`, with 0 where there is none.
    pub fn select(&self, sources: &[Option<usize>]) -> Row {
        match &self.0 {
            Small { words, .. } => {
                Row::from_words(sources.iter().map(|at| at.map_or(0, |at| words[at])).collect())
            }
            Big(_) => sources.iter().map(|at| at.map_or(Int::ZERO, |at| self.get(at))).collect(),
        }
    }
}

impl FromIterator<Int> for Row {
    fn from_iter<I: IntoIterator<Item = Int>>(entries: I) -> Row {
        let entries: Vec<Int> = entries.into_iter().collect();
        if entries.iter().all(|entry| entry.to_i64().is_some()) {
            Row::from_words(entries.iter().map(|entry| entry.to_i64().unwrap_or(0)).collect())
        } else {
            Row(Big(entries.into()))
        }
    }
}
