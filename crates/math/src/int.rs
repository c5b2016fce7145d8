//! Integers of any size that cost little more than a machine word while they fit in one.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Rem, Sub};
use std::str::FromStr;

use dashu_int::IBig;
use dashu_int::ops::{BitTest, DivEuclid, Gcd, SquareRoot, UnsignedAbs};

/// An integer of any size. `/` and `%` truncate as in C, and panic on a zero divisor.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Int(Repr);

/// `Big` never holds a value that fits in `Small`, so that equality is structural.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Repr {
    Small(i64),
    Big(Box<IBig>),
}
use Repr::{Big, Small};

impl Int {
    /// 0.
    pub const ZERO: Int = Int::new(0);
    /// 1.
    pub const ONE: Int = Int::new(1);

    /// The integer `value`.
    #[inline]
    pub const fn new(value: i64) -> Int {
        Int(Small(value))
    }

    /// 2 to the power `exponent`.
    pub fn power_of_two(exponent: u32) -> Int {
        Int::from_big(IBig::ONE << exponent as usize)
    }

    fn from_big(value: IBig) -> Int {
        Int(i64::try_from(&value).map_or_else(|_| Big(Box::new(value)), Small))
    }

    fn big(&self) -> Cow<'_, IBig> {
        match &self.0 {
            Small(value) => Cow::Owned(IBig::from(*value)),
            Big(value) => Cow::Borrowed(value),
        }
    }

    #[inline]
    fn binary(
        &self,
        other: &Int,
        small: impl FnOnce(i64, i64) -> Option<i64>,
        big: fn(&IBig, &IBig) -> IBig,
    ) -> Int {
        if let (Small(a), Small(b)) = (&self.0, &other.0)
            && let Some(result) = small(*a, *b)
        {
            return Int::new(result);
        }
        self.spill(other, big)
    }

    #[cold]
    fn spill(&self, other: &Int, big: fn(&IBig, &IBig) -> IBig) -> Int {
        Int::from_big(big(&self.big(), &other.big()))
    }

    /// The value, if it fits.
    #[inline]
    pub fn to_i64(&self) -> Option<i64> {
        match self.0 {
            Small(value) => Some(value),
            Big(_) => None,
        }
    }

    /// The nearest double.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Small(value) => *value as f64,
            Big(value) => value.to_f64().value(),
        }
    }

    /// -1, 0 or 1.
    #[inline]
    pub fn signum(&self) -> i32 {
        match &self.0 {
            Small(value) => value.signum() as i32,
            Big(value) => (**value).cmp(&IBig::ZERO) as i32,
        }
    }

    /// Whether this is 0.
    #[inline]
    pub fn is_zero(&self) -> bool {
        matches!(self.0, Small(0))
    }

    /// Whether this is 1.
    #[inline]
    pub fn is_one(&self) -> bool {
        matches!(self.0, Small(1))
    }

    /// Whether this is below 0.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.signum() < 0
    }

    /// Whether this is above 0.
    #[inline]
    pub fn is_positive(&self) -> bool {
        self.signum() > 0
    }

    /// The absolute value.
    #[inline]
    pub fn abs(&self) -> Int {
        if self.is_negative() { -self } else { self.clone() }
    }

    /// The number of bits in the absolute value.
    pub fn bits(&self) -> usize {
        match &self.0 {
            Small(value) => (u64::BITS - value.unsigned_abs().leading_zeros()) as usize,
            Big(value) => (&**value).unsigned_abs().bit_len(),
        }
    }

    /// The quotient that leaves a remainder in `0..|divisor|`.
    #[inline]
    pub fn div_euclid(&self, divisor: &Int) -> Int {
        self.binary(divisor, i64::checked_div_euclid, |a, b| a.div_euclid(b))
    }

    /// The remainder in `0..|divisor|`.
    #[inline]
    pub fn rem_euclid(&self, divisor: &Int) -> Int {
        self.binary(divisor, i64::checked_rem_euclid, |a, b| a - a.div_euclid(b) * b)
    }

    /// The greatest common divisor, which is never negative, and 0 only for two zeros.
    #[inline]
    pub fn gcd(&self, other: &Int) -> Int {
        let small = |a: i64, b: i64| binary_gcd(a.unsigned_abs(), b.unsigned_abs()).try_into().ok();
        self.binary(other, small, |a, b| a.gcd(b).into())
    }

    /// The least common multiple, which is never negative.
    pub fn lcm(&self, other: &Int) -> Int {
        if self.is_zero() { Int::ZERO } else { (self / self.gcd(other) * other).abs() }
    }

    /// This to the power `exponent`.
    pub fn pow(&self, exponent: u32) -> Int {
        match self.to_i64().and_then(|base| base.checked_pow(exponent)) {
            Some(result) => Int::new(result),
            None => Int::from_big(self.big().pow(exponent as usize)),
        }
    }

    /// The square root of the absolute value, rounded down.
    pub fn isqrt(&self) -> Int {
        Int::from_big((&*self.big()).unsigned_abs().sqrt().into())
    }
}

/// Stein's algorithm, after one division that evens out operands of very different sizes.
#[inline]
fn binary_gcd(a: u64, b: u64) -> u64 {
    let (mut a, mut b) = (a.min(b), a.max(b));
    if a <= 1 {
        return if a == 0 { b } else { 1 };
    }
    b %= a;
    if b == 0 {
        return a;
    }
    let twos = (a | b).trailing_zeros();
    a >>= a.trailing_zeros();
    while b != 0 {
        b >>= b.trailing_zeros();
        (a, b) = (a.min(b), a.abs_diff(b));
    }
    a << twos
}

macro_rules! operators {
    ($($trait:ident $method:ident $small:expr),*) => {$(
        impl $trait<&Int> for &Int {
            type Output = Int;
            #[inline]
            fn $method(self, other: &Int) -> Int {
                self.binary(other, $small, |a, b| a.$method(b))
            }
        }
    )*};
}
operators!(
    Add add i64::checked_add, Sub sub i64::checked_sub, Mul mul i64::checked_mul,
    Div div i64::checked_div, Rem rem i64::checked_rem,
    BitAnd bitand |a, b| Some(a & b), BitOr bitor |a, b| Some(a | b), BitXor bitxor |a, b| Some(a ^ b)
);
ring_operators!(Int);
owned_operators!(Int: Div div DivAssign div_assign, Rem rem RemAssign rem_assign);
serde_as_text!(Int);

impl Neg for &Int {
    type Output = Int;
    #[inline]
    fn neg(self) -> Int {
        Int::ZERO - self
    }
}

impl Default for Int {
    fn default() -> Int {
        Int::ZERO
    }
}

impl Ord for Int {
    #[inline]
    fn cmp(&self, other: &Int) -> Ordering {
        match (&self.0, &other.0) {
            (Small(a), Small(b)) => a.cmp(b),
            _ => self.big().cmp(&other.big()),
        }
    }
}

impl PartialOrd for Int {
    #[inline]
    fn partial_cmp(&self, other: &Int) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

macro_rules! from_primitive {
    ($($type:ty),*) => {$(
        impl From<$type> for Int {
            #[inline]
            fn from(value: $type) -> Int {
                value.try_into().map_or_else(|_| Int::from_big(value.into()), Int::new)
            }
        }
    )*};
}
from_primitive!(i32, u32, i64, u64, i128, u128, usize);

impl fmt::Display for Int {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Small(value) => value.fmt(f),
            Big(value) => value.fmt(f),
        }
    }
}

/// The error for text that is no number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotANumber;

impl fmt::Display for NotANumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("not a number")
    }
}

impl std::error::Error for NotANumber {}

/// Reads decimal digits with an optional sign.
impl FromStr for Int {
    type Err = NotANumber;

    fn from_str(text: &str) -> Result<Int, NotANumber> {
        match text.parse() {
            Ok(small) => Ok(Int::new(small)),
            Err(_) if text.contains('_') => Err(NotANumber),
            Err(_) => text.parse().map(Int::from_big).map_err(|_| NotANumber),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_wide_machine_arithmetic_across_the_spill() {
        let edge = i128::from(i64::MAX);
        let values = [0, 1, -1, 6, -7, 48, 1 << 32, edge, edge + 1, -edge, -edge - 1, -edge - 2];
        for a in values {
            for b in values {
                let (x, y) = (Int::from(a), Int::from(b));
                assert_eq!(&x + &y, Int::from(a + b));
                assert_eq!(&x - &y, Int::from(a - b));
                assert_eq!(&x * &y, Int::from(a * b));
                assert_eq!(&x & &y, Int::from(a & b));
                assert_eq!(&x ^ &y, Int::from(a ^ b));
                assert_eq!(x.cmp(&y), a.cmp(&b));
                if b != 0 {
                    assert_eq!((&x / &y, &x % &y), (Int::from(a / b), Int::from(a % b)));
                    assert_eq!(x.div_euclid(&y), Int::from(a.div_euclid(b)));
                    assert_eq!(x.rem_euclid(&y), Int::from(a.rem_euclid(b)));
                    let gcd = x.gcd(&y);
                    assert!((&x % &gcd).is_zero() && (&y % &gcd).is_zero());
                    assert!((&x / &gcd).gcd(&(&y / &gcd)).is_one());
                }
            }
        }
    }
}
