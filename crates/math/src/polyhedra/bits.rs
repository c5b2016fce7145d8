//! Matrices of bits, which record the constraints that each generator lies on.

use multiversion::multiversion;

#[derive(Clone, Debug)]
pub(super) struct BitMatrix {
    columns: usize,
    /// Words to a row; never 0.
    stride: usize,
    words: Vec<u64>,
}

impl BitMatrix {
    pub fn new(rows: usize, columns: usize) -> BitMatrix {
        let stride = columns / 64 + 1;
        BitMatrix { columns, stride, words: vec![0; rows * stride] }
    }

    pub fn rows(&self) -> usize {
        self.words.len() / self.stride
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.stride..][..self.stride]
    }

    #[inline]
    pub fn set(&mut self, row: usize, column: usize) {
        self.words[row * self.stride + column / 64] |= 1 << (column % 64);
    }

    pub fn push_row(&mut self, words: &[u64]) {
        self.words.extend_from_slice(words);
    }

    pub fn push_full_row(&mut self) {
        self.words.extend(std::iter::repeat_n(u64::MAX, self.stride - 1));
        self.words.push((1 << (self.columns % 64)) - 1);
    }

    pub fn push_column(&mut self, bit_of_row: impl Fn(usize) -> bool) {
        for row in (0..self.rows()).filter(|&row| bit_of_row(row)) {
            self.set(row, self.columns);
        }
        self.columns += 1;
        if self.columns.is_multiple_of(64) {
            let rows = self.words.chunks(self.stride);
            self.words = rows.flat_map(|row| row.iter().copied().chain([0])).collect();
            self.stride += 1;
        }
    }

    /// The matrix of the given rows.
    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> BitMatrix {
        let mut selected = BitMatrix::new(0, self.columns);
        rows.into_iter().for_each(|row| selected.push_row(self.row(row)));
        selected
    }

    pub fn transposed(&self) -> BitMatrix {
        let mut transposed = BitMatrix::new(self.columns, self.rows());
        for row in 0..self.rows() {
            ones(self.row(row)).for_each(|column| transposed.set(column, row));
        }
        transposed
    }
}

/// The rows of `matrix` that have at least `fewest` bits in common with `other`.
#[multiversion(targets("x86_64+popcnt"))]
pub(super) fn overlapping(matrix: &BitMatrix, other: &[u64], fewest: usize) -> Vec<usize> {
    let mut rows = Vec::new();
    for row in 0..matrix.rows() {
        let (own, mut common) = (matrix.row(row), 0);
        for word in 0..other.len() {
            common += (own[word] & other[word]).count_ones() as usize;
        }
        if common >= fewest {
            rows.push(row);
        }
    }
    rows
}

/// The positions of the bits that are set.
#[inline]
pub(super) fn ones(words: &[u64]) -> impl Iterator<Item = usize> {
    let (mut next, mut word) = (0, 0);
    std::iter::from_fn(move || {
        while word == 0 {
            (word, next) = (*words.get(next)?, next + 1);
        }
        let position = (next - 1) * 64 + word.trailing_zeros() as usize;
        word &= word - 1;
        Some(position)
    })
}

#[inline]
pub(super) fn count(words: &[u64]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

#[inline]
pub(super) fn is_subset(part: &[u64], whole: &[u64]) -> bool {
    (0..part.len()).all(|word| part[word] & !whole[word] == 0)
}
