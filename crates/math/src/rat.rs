//! Exact fractions.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Div, Mul, Neg, Sub};
use std::str::FromStr;

use crate::{Int, NotANumber};

/// A fraction in lowest terms with a positive denominator. Division by zero panics.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Rat {
    numerator: Int,
    denominator: Int,
}

impl Rat {
    /// 0.
    pub const ZERO: Rat = Rat { numerator: Int::ZERO, denominator: Int::ONE };
    /// 1.
    pub const ONE: Rat = Rat { numerator: Int::ONE, denominator: Int::ONE };

    /// The largest decimal exponent that is read: beyond a quadruple float's, and still cheap.
    const MAX_EXPONENT: u32 = 5000;

    /// `numerator / denominator`.
    pub fn new(numerator: Int, denominator: Int) -> Rat {
        assert!(!denominator.is_zero(), "division by zero");
        let gcd = numerator.gcd(&denominator);
        let common = if denominator.is_negative() { -gcd } else { gcd };
        if common.is_one() {
            return Rat { numerator, denominator };
        }
        Rat { numerator: numerator / &common, denominator: denominator / &common }
    }

    /// The exact value of a finite double.
    pub fn from_f64(value: f64) -> Option<Rat> {
        let bits = value.is_finite().then(|| value.to_bits())?;
        let (field, fraction) = ((bits >> 52 & 0x7ff) as i64, (bits & ((1 << 52) - 1)) as i64);
        let mantissa = if field == 0 { fraction } else { fraction | 1 << 52 };
        let signed = if value < 0.0 { -mantissa } else { mantissa };
        Some(Rat::from(signed) * Rat::power_of_two(field.max(1) - 1075))
    }

    /// 2 to the power `exponent`.
    pub fn power_of_two(exponent: i64) -> Rat {
        let power = Rat::from(Int::power_of_two(exponent.unsigned_abs() as u32));
        if exponent < 0 { power.recip() } else { power }
    }

    /// The numerator, which carries the sign.
    #[inline]
    pub fn numerator(&self) -> &Int {
        &self.numerator
    }

    /// The denominator.
    #[inline]
    pub fn denominator(&self) -> &Int {
        &self.denominator
    }

    /// Whether the denominator is 1.
    #[inline]
    pub fn is_integer(&self) -> bool {
        self.denominator.is_one()
    }

    /// Whether this is 0.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.numerator.is_zero()
    }

    /// Whether this is 1.
    #[inline]
    pub fn is_one(&self) -> bool {
        self.numerator.is_one() && self.is_integer()
    }

    /// Whether this is below 0.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.numerator.is_negative()
    }

    /// Whether this is above 0.
    #[inline]
    pub fn is_positive(&self) -> bool {
        self.numerator.is_positive()
    }

    /// The absolute value.
    pub fn abs(&self) -> Rat {
        Rat { numerator: self.numerator.abs(), denominator: self.denominator.clone() }
    }

    /// 1 divided by this.
    pub fn recip(&self) -> Rat {
        Rat::new(self.denominator.clone(), self.numerator.clone())
    }

    /// This to the power `exponent`.
    pub fn pow(&self, exponent: u32) -> Rat {
        Rat { numerator: self.numerator.pow(exponent), denominator: self.denominator.pow(exponent) }
    }

    /// The greatest integer that is not above this.
    pub fn floor(&self) -> Int {
        self.numerator.div_euclid(&self.denominator)
    }

    /// The least integer that is not below this.
    pub fn ceil(&self) -> Int {
        -(-self).floor()
    }

    /// The nearest integer; a tie goes to the even one.
    pub fn round(&self) -> Int {
        let below = self.floor();
        let twice_excess = (&self.numerator - &below * &self.denominator) * Int::new(2);
        match twice_excess.cmp(&self.denominator) {
            Ordering::Less => below,
            Ordering::Equal if (&below & &Int::ONE).is_zero() => below,
            _ => below + Int::ONE,
        }
    }

    /// The nearest binary float with `precision` bits whose last bit is worth at least
    /// 2^`least_exponent`, as IEEE 754 rounds, but with no largest value.
    pub fn round_binary(&self, precision: u32, least_exponent: i64) -> Rat {
        let mut log = self.numerator.bits() as i64 - self.denominator.bits() as i64;
        if self.abs() < Rat::power_of_two(log) {
            log -= 1;
        }
        let unit = Rat::power_of_two((log + 1 - i64::from(precision)).max(least_exponent));
        Rat::from((self / &unit).round()) * unit
    }

    /// A double within a few units in the last place.
    pub fn to_f64(&self) -> f64 {
        if self.numerator.bits().max(self.denominator.bits()) < 1000 {
            return self.numerator.to_f64() / self.denominator.to_f64();
        }
        let log = self.numerator.bits() as i64 - self.denominator.bits() as i64;
        let scaled = (self * Rat::power_of_two(64 - log)).floor().to_f64() / 64f64.exp2();
        scaled * ((log / 2) as f64).exp2() * ((log - log / 2) as f64).exp2()
    }

    /// The digits of this number, such as `-3.25`, if they end.
    pub fn to_decimal(&self) -> Option<String> {
        let ten = Int::new(10);
        let (mut rest, mut places) = (self.denominator.clone(), 0);
        while !rest.is_one() {
            rest /= Some(rest.gcd(&ten)).filter(|common| !common.is_one())?;
            places += 1;
        }
        let digits =
            (self.numerator.abs() * ten.pow(places as u32) / &self.denominator).to_string();
        let mut text = format!("{digits:0>width$}", width = places + 1);
        if places > 0 {
            text.insert(text.len() - places, '.');
        }
        Some(if self.is_negative() { format!("-{text}") } else { text })
    }

    #[inline]
    fn sum(&self, other: &Rat, join: impl Fn(&Int, &Int) -> Int) -> Rat {
        if self.is_integer() && other.is_integer() {
            return join(&self.numerator, &other.numerator).into();
        }
        let left = &self.numerator * &other.denominator;
        let right = &other.numerator * &self.denominator;
        Rat::new(join(&left, &right), &self.denominator * &other.denominator)
    }
}

impl Add<&Rat> for &Rat {
    type Output = Rat;
    #[inline]
    fn add(self, other: &Rat) -> Rat {
        self.sum(other, |a, b| a + b)
    }
}

impl Sub<&Rat> for &Rat {
    type Output = Rat;
    #[inline]
    fn sub(self, other: &Rat) -> Rat {
        self.sum(other, |a, b| a - b)
    }
}

impl Mul<&Rat> for &Rat {
    type Output = Rat;
    #[inline]
    fn mul(self, other: &Rat) -> Rat {
        let numerator = &self.numerator * &other.numerator;
        if self.is_integer() && other.is_integer() {
            return numerator.into();
        }
        Rat::new(numerator, &self.denominator * &other.denominator)
    }
}

impl Div<&Rat> for &Rat {
    type Output = Rat;
    fn div(self, other: &Rat) -> Rat {
        Rat::new(&self.numerator * &other.denominator, &self.denominator * &other.numerator)
    }
}

impl Neg for &Rat {
    type Output = Rat;
    #[inline]
    fn neg(self) -> Rat {
        Rat { numerator: -&self.numerator, denominator: self.denominator.clone() }
    }
}

ring_operators!(Rat);
owned_operators!(Rat: Div div DivAssign div_assign);
serde_as_text!(Rat);

impl Default for Rat {
    fn default() -> Rat {
        Rat::ZERO
    }
}

impl Ord for Rat {
    #[inline]
    fn cmp(&self, other: &Rat) -> Ordering {
        if self.denominator == other.denominator {
            return self.numerator.cmp(&other.numerator);
        }
        (&self.numerator * &other.denominator).cmp(&(&other.numerator * &self.denominator))
    }
}

impl PartialOrd for Rat {
    #[inline]
    fn partial_cmp(&self, other: &Rat) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: Into<Int>> From<T> for Rat {
    #[inline]
    fn from(value: T) -> Rat {
        Rat { numerator: value.into(), denominator: Int::ONE }
    }
}

impl fmt::Display for Rat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.numerator)?;
        if self.is_integer() { Ok(()) } else { write!(f, "/{}", self.denominator) }
    }
}

/// Reads `3`, `-12.13`, `.5`, `1.`, `3e-2` and `3/7` exactly.
impl FromStr for Rat {
    type Err = NotANumber;

    fn from_str(text: &str) -> Result<Rat, NotANumber> {
        if let Some((above, below)) = text.split_once('/') {
            let below = Some(below.parse::<Int>()?).filter(Int::is_positive).ok_or(NotANumber)?;
            return Ok(Rat::new(above.parse()?, below));
        }
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let exponent: i32 = exponent.parse().map_err(|_| NotANumber)?;
        if exponent.unsigned_abs() > Rat::MAX_EXPONENT || fraction.starts_with(['+', '-']) {
            return Err(NotANumber);
        }
        let mantissa = Rat::from(format!("{whole}{fraction}").parse::<Int>()?);
        let shift = i64::from(exponent) - fraction.len() as i64;
        let scale = Rat::from(10).pow(shift.unsigned_abs() as u32);
        Ok(if shift < 0 { mantissa / scale } else { mantissa * scale })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_and_prints_decimals() {
        for (text, decimal) in
            [("-12.130", "-12.13"), (".5", "0.5"), ("3e2", "300"), ("-1/40", "-0.025")]
        {
            assert_eq!(text.parse::<Rat>().unwrap().to_decimal().unwrap(), decimal);
        }
        assert_eq!("3/7".parse::<Rat>().unwrap().to_decimal(), None);
        for text in ["", ".", "1/0", ".-5", "1e999999", "nan", "1_000"] {
            assert_eq!(text.parse::<Rat>(), Err(NotANumber), "{text}");
        }
    }

    #[test]
    fn rounds_as_the_hardware_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let double = (random.f64() - 0.5) * f64::from(random.i32(-155..120)).exp2();
            let exact = Rat::from_f64(double).unwrap();
            assert_eq!(exact.to_f64(), double);
            assert_eq!(Some(exact.round_binary(24, -149)), Rat::from_f64(f64::from(double as f32)));
        }
    }
}
