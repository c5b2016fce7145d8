//! Linear relations among columns: found modulo a prime, then solved for exactly.

use crate::Rat;
use crate::modular::{self, LAZY, PRIME, accumulate, dot, mul, reduce, sub};

/// Independent columns of residues, added one at a time.
///
/// Only a square part of the matrix is factored (as `L * U`). A new column is expressed on those
/// pivot rows, and the other rows are read only until one disagrees. So an independent column
/// costs the square of the rank however many rows there are, and a relation holds on every row.
#[derive(Clone, Debug, Default)]
pub struct Echelon {
    columns: Vec<Vec<u32>>,
    pivots: Vec<usize>,
    /// The rows of `L`, without their diagonal of ones.
    lower: Vec<Vec<u32>>,
    /// The columns of `U` without the diagonal, and the inverse of the diagonal.
    upper: Vec<(Vec<u32>, u32)>,
}

/// Linear forms that vanish on the span of some columns, and on little else.
#[derive(Clone, Debug)]
pub struct Probe {
    /// The rows that the forms read.
    pub rows: Vec<usize>,
    /// For each form, the weights of those rows.
    pub weights: Vec<Vec<u32>>,
}

impl Echelon {
    /// The greatest rank that is supported.
    pub const MAX_RANK: usize = LAZY - 256;

    /// The independent columns, in the order in which they came.
    pub fn columns(&self) -> &[Vec<u32>] {
        &self.columns
    }

    /// As many rows as there are columns, on which the columns are independent.
    pub fn pivots(&self) -> &[usize] {
        &self.pivots
    }

    /// Adds `column` if it is independent. Otherwise returns its coefficient for each column.
    pub fn insert(&mut self, column: Vec<u32>) -> Option<Vec<u32>> {
        assert!(self.columns.len() < Echelon::MAX_RANK);
        let mut upper = Vec::with_capacity(self.pivots.len());
        for (&pivot, lower) in self.pivots.iter().zip(&self.lower) {
            upper.push(sub(column[pivot], dot(lower, &upper)));
        }
        let coefficients = self.solve_upper(&upper);
        let Some((row, excess)) = self.disagreement(&column, &coefficients) else {
            return Some(coefficients);
        };
        self.lower.push(self.solve_upper_transposed(self.columns.iter().map(|own| own[row])));
        self.upper.push((upper, modular::inverse(excess)));
        self.pivots.push(row);
        self.columns.push(column);
        None
    }

    /// Forgets all but the first `rank` columns.
    pub fn truncate(&mut self, rank: usize) {
        self.columns.truncate(rank);
        self.pivots.truncate(rank);
        self.lower.truncate(rank);
        self.upper.truncate(rank);
    }

    /// `count` forms, each of which reads the pivots and up to `spare` others of the `rows` rows.
    pub fn probe(&self, rows: usize, spare: u8, count: usize) -> Probe {
        let mut random = fastrand::Rng::with_seed(0);
        let others: Vec<_> =
            (0..rows).filter(|row| !self.pivots.contains(row)).take(spare.into()).collect();
        let gather = |column: &Vec<u32>| others.iter().map(|&row| column[row]).collect();
        let gathered: Vec<Vec<u32>> = self.columns.iter().map(gather).collect();
        let mut form = |_| {
            let free: Vec<_> = others.iter().map(|_| random.u32(1..PRIME)).collect();
            let cancel = gathered.iter().map(|column| sub(0, dot(column, &free)));
            let halfway = self.solve_upper_transposed(cancel);
            let lower = self.lower.iter().map(|row| (&row[..], 1));
            [substitute_backwards(lower, &halfway), free].concat()
        };
        let weights = (0..count).map(&mut form).collect();
        Probe { rows: [&self.pivots[..], &others].concat(), weights }
    }

    fn solve_upper(&self, right: &[u32]) -> Vec<u32> {
        substitute_backwards(
            self.upper.iter().map(|(above, inverse)| (&above[..], *inverse)),
            right,
        )
    }

    fn solve_upper_transposed(&self, right: impl Iterator<Item = u32>) -> Vec<u32> {
        let mut solution = Vec::with_capacity(self.upper.len());
        for (value, (above, inverse)) in right.zip(&self.upper) {
            solution.push(mul(sub(value, dot(above, &solution)), *inverse));
        }
        solution
    }

    /// A row in which `column` is not this combination, and by how much.
    fn disagreement(&self, column: &[u32], coefficients: &[u32]) -> Option<(usize, u32)> {
        let start = self.pivots.last().map_or(0, |pivot| pivot + 1);
        let mut length = 8;
        for mut rest in [start..column.len(), 0..start] {
            while !rest.is_empty() {
                let mut sums = vec![0; length.min(rest.len())];
                for (own, &factor) in self.columns.iter().zip(coefficients) {
                    if factor != 0 {
                        accumulate(&mut sums, factor, &own[rest.start..]);
                    }
                }
                let excesses = sums.iter().zip(rest.clone());
                let mut excesses = excesses.map(|(&sum, row)| (row, sub(column[row], reduce(sum))));
                if let Some(found) = excesses.find(|(_, excess)| *excess != 0) {
                    return Some(found);
                }
                rest.start += sums.len();
                length *= 4;
            }
        }
        None
    }
}

/// Solves an upper triangular system, given each column above the diagonal and the inverse there.
fn substitute_backwards<'a>(
    columns: impl DoubleEndedIterator<Item = (&'a [u32], u32)>,
    right: &[u32],
) -> Vec<u32> {
    let mut rest: Vec<u64> = right.iter().map(|&value| value.into()).collect();
    let mut solution = vec![0; right.len()];
    for (above, inverse) in columns.rev() {
        let value = mul(reduce(rest[above.len()]), inverse);
        solution[above.len()] = value;
        if value != 0 {
            accumulate(&mut rest, PRIME - value, above);
        }
    }
    solution
}

/// For `n` rows of `n + 1` numbers: the coefficients, the last of them 1, with which each row sums
/// to 0. There are none unless the first `n` columns are independent.
pub fn exact_relation(mut rows: Vec<Vec<Rat>>) -> Option<Vec<Rat>> {
    let size = rows.len();
    for column in 0..size {
        let found = (column..size).find(|&row| !rows[row][column].is_zero())?;
        rows.swap(column, found);
        let pivot: Vec<_> = rows[column].iter().map(|own| own / &rows[column][column]).collect();
        for row in &mut rows {
            let factor = row[column].clone();
            for (own, other) in row.iter_mut().zip(&pivot).skip(column) {
                *own -= &factor * other;
            }
        }
        rows[column] = pivot;
    }
    Some(rows.iter().map(|row| -&row[size]).chain([Rat::ONE]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_a_planted_combination_and_the_one_row_that_breaks_it() {
        let mut random = fastrand::Rng::with_seed(4);
        let mut echelon = Echelon::default();
        for _ in 0..30 {
            assert_eq!(echelon.insert((0..300).map(|_| random.u32(0..3)).collect()), None);
        }
        let planted: Vec<_> = (0..30).map(|_| random.u32(0..PRIME)).collect();
        let row = |row| echelon.columns().iter().map(|column| column[row]).collect::<Vec<_>>();
        let mut column: Vec<_> = (0..300).map(|at| dot(&row(at), &planted)).collect();

        let probe = echelon.probe(300, 20, 2);
        let read: Vec<_> = probe.rows.iter().map(|&row| column[row]).collect();
        assert!(probe.weights.iter().all(|weights| dot(weights, &read) == 0));
        assert_ne!(dot(&probe.weights[0], &modular::products(&read, &read)), 0);

        assert_eq!(echelon.insert(column.clone()), Some(planted));
        column[271] = sub(column[271], 1);
        assert_eq!(echelon.insert(column), None);
    }

    #[test]
    fn solves_exactly() {
        let rows = [[0, 2, 3], [3, 1, 1]].map(|row| row.map(Rat::from).to_vec()).to_vec();
        let expected = ["1/6", "-3/2", "1"].map(|text| text.parse().unwrap()).to_vec();
        assert_eq!(exact_relation(rows), Some(expected));
    }
}
