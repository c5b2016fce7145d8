//! Sparse polynomials in several variables, with exact coefficients.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Mul, Neg, Sub};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Int, Rat};

/// A product of variables, in graded lexicographic order: a higher number is a greater variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Monomial(SmallVec<[u32; 4]>);

impl Monomial {
    /// The empty product.
    pub fn one() -> Monomial {
        Monomial::default()
    }

    /// A single variable.
    pub fn variable(index: u32) -> Monomial {
        Monomial(SmallVec::from_slice(&[index]))
    }

    /// The variables in descending order, each as often as its exponent says.
    #[inline]
    pub fn factors(&self) -> &[u32] {
        &self.0
    }

    /// Each variable with its exponent, in ascending order.
    pub fn powers(&self) -> impl Iterator<Item = (u32, u32)> {
        self.0.chunk_by(|a, b| a == b).rev().map(|run| (run[0], run.len() as u32))
    }

    /// The number of factors.
    #[inline]
    pub fn degree(&self) -> usize {
        self.0.len()
    }

    /// Whether `multiple` has every factor of this.
    pub fn divides(&self, multiple: &Monomial) -> bool {
        let mut rest = multiple.0.iter();
        self.0.iter().all(|factor| rest.any(|other| other == factor))
    }

    /// This without the factors that it shares with `other`: the quotient, if `other` divides it.
    pub fn without(&self, other: &Monomial) -> Monomial {
        let mut rest = self.0.clone();
        for factor in &other.0 {
            if let Some(at) = rest.iter().position(|own| own == factor) {
                rest.remove(at);
            }
        }
        Monomial(rest)
    }
}

impl FromIterator<u32> for Monomial {
    fn from_iter<I: IntoIterator<Item = u32>>(factors: I) -> Monomial {
        let mut factors: SmallVec<_> = factors.into_iter().collect();
        factors.sort_unstable_by(|a: &u32, b| b.cmp(a));
        Monomial(factors)
    }
}

impl Mul for &Monomial {
    type Output = Monomial;
    fn mul(self, other: &Monomial) -> Monomial {
        self.0.iter().chain(&other.0).copied().collect()
    }
}

impl Ord for Monomial {
    #[inline]
    fn cmp(&self, other: &Monomial) -> Ordering {
        (self.degree(), self.factors()).cmp(&(other.degree(), other.factors()))
    }
}

impl PartialOrd for Monomial {
    #[inline]
    fn partial_cmp(&self, other: &Monomial) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A polynomial: its nonzero terms, greatest monomial first. The default is 0.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Poly(Vec<(Monomial, Rat)>);

impl Poly {
    /// A constant.
    pub fn constant(value: impl Into<Rat>) -> Poly {
        Poly::term(Monomial::one(), value.into())
    }

    /// A single variable.
    pub fn variable(index: u32) -> Poly {
        Poly::term(Monomial::variable(index), Rat::ONE)
    }

    /// A single term.
    pub fn term(monomial: Monomial, coefficient: Rat) -> Poly {
        Poly(if coefficient.is_zero() { Vec::new() } else { vec![(monomial, coefficient)] })
    }

    /// The terms, greatest monomial first.
    #[inline]
    pub fn terms(&self) -> &[(Monomial, Rat)] {
        &self.0
    }

    /// The terms other than the constant one.
    #[inline]
    pub fn variable_terms(&self) -> &[(Monomial, Rat)] {
        match self.0.split_last() {
            Some(((last, _), rest)) if last.degree() == 0 => rest,
            _ => &self.0,
        }
    }

    /// The coefficient of `monomial`.
    pub fn coefficient(&self, monomial: &Monomial) -> Rat {
        self.0
            .binary_search_by(|(own, _)| monomial.cmp(own))
            .map_or(Rat::ZERO, |at| self.0[at].1.clone())
    }

    /// The value where all variables are 0.
    pub fn constant_term(&self) -> Rat {
        self.0.get(self.variable_terms().len()).map_or(Rat::ZERO, |(_, value)| value.clone())
    }

    /// The value, if there are no variables.
    pub fn as_constant(&self) -> Option<Rat> {
        (self.degree() == 0).then(|| self.constant_term())
    }

    /// Whether this is 0.
    pub fn is_zero(&self) -> bool {
        self.0.is_empty()
    }

    /// The total degree; 0 for any constant.
    pub fn degree(&self) -> usize {
        self.0.first().map_or(0, |(monomial, _)| monomial.degree())
    }

    /// Every occurrence of a variable.
    pub fn variables(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|(monomial, _)| monomial.factors()).copied()
    }

    /// The variables that are a term by themselves and occur nowhere else, with their coefficients.
    pub fn lone_variables(&self) -> impl Iterator<Item = (u32, &Rat)> {
        self.0.iter().filter_map(|(monomial, coefficient)| match monomial.factors() {
            &[x] if self.variables().filter(|&y| y == x).count() == 1 => Some((x, coefficient)),
            _ => None,
        })
    }

    /// This times a number.
    pub fn scaled(&self, factor: &Rat) -> Poly {
        Poly::default().plus_multiple(factor, &Monomial::one(), self)
    }

    /// `self + factor * monomial * other`, in one merge.
    pub fn plus_multiple(&self, factor: &Rat, monomial: &Monomial, other: &Poly) -> Poly {
        if factor.is_zero() {
            return self.clone();
        }
        let mut terms = Vec::with_capacity(self.0.len() + other.0.len());
        let mut own = self.0.iter().peekable();
        for (next, coefficient) in &other.0 {
            let next = if monomial.degree() == 0 { next.clone() } else { next * monomial };
            while let Some(term) = own.next_if(|(own, _)| *own > next) {
                terms.push(term.clone());
            }
            let mut coefficient = coefficient * factor;
            if let Some((_, same)) = own.next_if(|(own, _)| *own == next) {
                coefficient += same;
            }
            if !coefficient.is_zero() {
                terms.push((next, coefficient));
            }
        }
        terms.extend(own.cloned());
        Poly(terms)
    }

    /// This to the power `exponent`.
    pub fn pow(&self, exponent: u32) -> Poly {
        (0..exponent).fold(Poly::constant(1), |product, _| product * self)
    }

    /// The positive number that divides `terms` into coprime integers; 1 if there are none.
    pub fn content(terms: &[(Monomial, Rat)]) -> Rat {
        let (above, below) = terms.iter().fold((Int::ZERO, Int::ONE), |(above, below), (_, c)| {
            (
                above.gcd(c.numerator()),
                if c.is_integer() { below } else { below.lcm(c.denominator()) },
            )
        });
        if above.is_zero() { Rat::ONE } else { Rat::new(above, below) }
    }

    /// The positive multiple of this whose coefficients are coprime integers.
    pub fn primitive(&self) -> Poly {
        self.scaled(&Poly::content(&self.0).recip())
    }

    /// The value at a point.
    pub fn evaluate(&self, value: impl Fn(u32) -> Rat) -> Rat {
        let term = |(monomial, coefficient): &(Monomial, Rat)| {
            monomial.factors().iter().fold(coefficient.clone(), |product, &x| product * value(x))
        };
        self.0.iter().map(term).sum()
    }

    /// This with every variable replaced by its image.
    pub fn compose(&self, image: impl Fn(u32) -> Poly) -> Poly {
        let term = |(monomial, coefficient): &(Monomial, Rat)| {
            let start = Poly::constant(coefficient.clone());
            monomial.factors().iter().fold(start, |product, &x| product * image(x))
        };
        self.0.iter().map(term).sum()
    }

    /// The quotient, if `divisor` is a factor of this.
    pub fn divide_exactly(&self, divisor: &Poly) -> Option<Poly> {
        let (lead, scale) = divisor.0.first()?;
        let (mut rest, mut quotient) = (self.clone(), Vec::new());
        while let Some((monomial, coefficient)) = rest.0.first() {
            let term =
                lead.divides(monomial).then(|| (monomial.without(lead), coefficient / scale))?;
            rest = rest.plus_multiple(&-&term.1, &term.0, divisor);
            quotient.push(term);
        }
        Some(Poly(quotient))
    }
}

impl FromIterator<(Monomial, Rat)> for Poly {
    fn from_iter<I: IntoIterator<Item = (Monomial, Rat)>>(terms: I) -> Poly {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_by(|a, b| b.0.cmp(&a.0));
        terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 += &next.1;
            }
            same
        });
        terms.retain(|(_, coefficient)| !coefficient.is_zero());
        Poly(terms)
    }
}

impl Add<&Poly> for &Poly {
    type Output = Poly;
    fn add(self, other: &Poly) -> Poly {
        self.plus_multiple(&Rat::ONE, &Monomial::one(), other)
    }
}

impl Sub<&Poly> for &Poly {
    type Output = Poly;
    fn sub(self, other: &Poly) -> Poly {
        self.plus_multiple(&-Rat::ONE, &Monomial::one(), other)
    }
}

impl Mul<&Poly> for &Poly {
    type Output = Poly;
    fn mul(self, other: &Poly) -> Poly {
        self.0.iter().flat_map(|(m, c)| other.0.iter().map(move |(n, d)| (m * n, c * d))).collect()
    }
}

impl Neg for &Poly {
    type Output = Poly;
    fn neg(self) -> Poly {
        Poly(
            self.0.iter().map(|(monomial, coefficient)| (monomial.clone(), -coefficient)).collect(),
        )
    }
}

ring_operators!(Poly);

impl fmt::Debug for Poly {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (monomial, coefficient) in self.variable_terms() {
            write!(f, "{coefficient}")?;
            monomial.factors().iter().try_for_each(|x| write!(f, "*x{x}"))?;
            f.write_str(" + ")?;
        }
        write!(f, "{}", self.constant_term())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_poly(random: &mut fastrand::Rng) -> Poly {
        let mut term = |_| {
            let monomial = (0..random.u32(0..3)).map(|_| random.u32(0..3)).collect();
            (monomial, Rat::new(random.i64(-9..9).into(), random.i64(1..4).into()))
        };
        (0..4).map(&mut term).collect()
    }

    #[test]
    fn operations_commute_with_evaluation() {
        let mut random = fastrand::Rng::with_seed(2);
        let at = |p: &Poly| p.evaluate(|x| Rat::from(3 * i64::from(x) - 5));
        for _ in 0..500 {
            let (p, q) = (random_poly(&mut random), random_poly(&mut random));
            assert_eq!(at(&(&p - &q)), at(&p) - at(&q));
            assert_eq!(at(&(&p * &q)), at(&p) * at(&q));
            assert_eq!(at(&p.compose(|_| q.clone())), p.evaluate(|_| at(&q)));
            assert_eq!((&p * &q).divide_exactly(&q), (!q.is_zero()).then_some(p));
        }
    }
}
