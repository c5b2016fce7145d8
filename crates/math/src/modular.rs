//! Arithmetic modulo a prime so small that thousands of products add up in one word.

use multiversion::multiversion;

use crate::{Int, Rat};

/// The modulus: the greatest prime below 2^26. Residues are `u32`s below it.
pub const PRIME: u32 = 67_108_859;

/// How many products may be added to a residue before the sum must be reduced.
pub(crate) const LAZY: usize = 4000;

/// The residue of a sum of products.
#[inline]
pub fn reduce(wide: u64) -> u32 {
    (wide % u64::from(PRIME)) as u32
}

/// `a * b`.
#[inline]
pub fn mul(a: u32, b: u32) -> u32 {
    reduce(u64::from(a) * u64::from(b))
}

/// `a - b`.
#[inline]
pub fn sub(a: u32, b: u32) -> u32 {
    if a >= b { a - b } else { a + PRIME - b }
}

/// `1 / a`, and 0 for 0.
pub fn inverse(a: u32) -> u32 {
    let (remainder, cofactor) = euclid(a, 1);
    if remainder == 0 { 0 } else { cofactor.rem_euclid(PRIME as i32) as u32 }
}

/// The first remainder of at most `limit` in Euclid's algorithm on the prime and `a`, and the
/// multiple of `a` that it is congruent to.
fn euclid(a: u32, limit: u32) -> (u32, i32) {
    let (mut before, mut now) = ((PRIME, 0), (a, 1));
    while now.0 > limit {
        let quotient = before.0 / now.0;
        (before, now) = (now, (before.0 % now.0, before.1 - quotient as i32 * now.1));
    }
    now
}

/// The residue of a fraction. One whose denominator is a multiple of the prime has none, and gets 0.
pub fn residue(number: &Rat) -> u32 {
    let of = |int: &Int| int.rem_euclid(&PRIME.into()).to_i64().unwrap_or(0) as u32;
    let above = of(number.numerator());
    if number.is_integer() { above } else { mul(above, inverse(of(number.denominator()))) }
}

/// The fraction with this residue whose parts are below the square root of half the prime, if
/// there is one (Wang's rational reconstruction).
pub fn reconstruct(residue: u32) -> Option<Rat> {
    const LIMIT: u32 = (PRIME / 2).isqrt();
    let (above, below) = euclid(residue, LIMIT);
    (below.unsigned_abs() <= LIMIT).then(|| Rat::new(above.into(), below.into()))
}

/// The products of the elements in the same places.
pub fn products(a: &[u32], b: &[u32]) -> Vec<u32> {
    a.iter().zip(b).map(|(&a, &b)| mul(a, b)).collect()
}

/// The sum of the products of the elements in the same places, of at most a few thousand.
#[inline]
pub fn dot(a: &[u32], b: &[u32]) -> u32 {
    debug_assert!(a.len().min(b.len()) <= LAZY);
    reduce(wide_dot(a, b))
}

// The loops of these kernels count, since iterator adapters are not inlined into them.

#[multiversion(targets("x86_64+avx2"))]
fn wide_dot(a: &[u32], b: &[u32]) -> u64 {
    let mut sum = 0;
    for at in 0..a.len().min(b.len()) {
        sum += u64::from(a[at]) * u64::from(b[at]);
    }
    sum
}

/// Adds `factor` times each of `values` to `sums`, without reducing them.
#[multiversion(targets("x86_64+avx2"))]
pub(crate) fn accumulate(sums: &mut [u64], factor: u32, values: &[u32]) {
    for at in 0..sums.len().min(values.len()) {
        sums[at] += u64::from(factor) * u64::from(values[at]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_fractions_come_back_from_their_residues() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let number = Rat::new(random.i64(-5000..5000).into(), random.i64(1..5000).into());
            assert_eq!(reconstruct(residue(&number)), Some(number));
        }
    }
}
