//! The innermost loops, compiled for the vector units that the processor turns out to have.
//!
//! They count rather than iterate, since iterator adapters are not inlined into such functions.

#![allow(clippy::needless_range_loop)]

use multiversion::multiversion;

/// Adds `factor` times each of `values` to `sums`.
#[multiversion(targets("x86_64+avx2"))]
pub fn add_multiple(sums: &mut [f64], factor: f64, values: &[f64]) {
    for at in 0..sums.len().min(values.len()) {
        sums[at] += factor * values[at];
    }
}

/// The number of `values` that exceed `limit` when multiplied by `sign`.
#[multiversion(targets("x86_64+avx2"))]
pub fn count_above(values: &[f64], sign: f64, limit: f64) -> usize {
    let mut count = 0;
    for at in 0..values.len() {
        count += usize::from(sign * values[at] > limit);
    }
    count
}

/// Running extremes in as many lanes as the widest registers have. They skip NaN.
struct Lanes([f64; LANES], [f64; LANES]);
const LANES: usize = 16;

impl Lanes {
    const EMPTY: Lanes = Lanes([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);

    #[inline(always)]
    fn add(&mut self, lane: usize, value: f64) {
        self.0[lane] = if value < self.0[lane] { value } else { self.0[lane] };
        self.1[lane] = if value > self.1[lane] { value } else { self.1[lane] };
    }

    #[inline(always)]
    fn range(mut self) -> (f64, f64) {
        for half in [8, 4, 2, 1] {
            for lane in 0..half {
                let (least, greatest) = (self.0[lane + half], self.1[lane + half]);
                self.0[lane] = if least < self.0[lane] { least } else { self.0[lane] };
                self.1[lane] = if greatest > self.1[lane] { greatest } else { self.1[lane] };
            }
        }
        (self.0[0], self.1[0])
    }
}

/// The least and the greatest of `values`, skipping NaN.
#[multiversion(targets("x86_64+avx2"))]
pub fn range(values: &[f64]) -> (f64, f64) {
    let mut lanes = Lanes::EMPTY;
    let (blocks, rest) = values.as_chunks::<LANES>();
    for block in blocks {
        for lane in 0..LANES {
            lanes.add(lane, block[lane]);
        }
    }
    for lane in 0..rest.len() {
        lanes.add(lane, rest[lane]);
    }
    lanes.range()
}

/// The least and the greatest of `a + b`, and then of `a - b`, skipping NaN.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub fn octagon(a: &[f64], b: &[f64]) -> [f64; 4] {
    let (mut sums, mut differences) = (Lanes::EMPTY, Lanes::EMPTY);
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    for block in 0..a_blocks.len().min(b_blocks.len()) {
        let (a, b) = (&a_blocks[block], &b_blocks[block]);
        for lane in 0..LANES {
            sums.add(lane, a[lane] + b[lane]);
            differences.add(lane, a[lane] - b[lane]);
        }
    }
    for lane in 0..a_rest.len().min(b_rest.len()) {
        sums.add(lane, a_rest[lane] + b_rest[lane]);
        differences.add(lane, a_rest[lane] - b_rest[lane]);
    }
    let (sums, differences) = (sums.range(), differences.range());
    [sums.0, sums.1, differences.0, differences.1]
}
