//! The normal form of arithmetic: polynomials over atoms, and the way back to readable terms.

use std::cmp::Reverse;

use invaria_math::{Monomial, Poly, Rat};
use rustc_hash::FxHashMap;

use crate::{Formula, Op, Term};

/// What a constraint says of its polynomial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sign {
    /// `p == 0`.
    Zero,
    /// `p >= 0`.
    NonNegative,
    /// `p > 0`.
    Positive,
}

impl Sign {
    /// Whether `value` has this sign.
    pub fn admits(self, value: &Rat) -> bool {
        match self {
            Sign::Zero => value.is_zero(),
            Sign::NonNegative => !value.is_negative(),
            Sign::Positive => value.is_positive(),
        }
    }
}

/// A polynomial equation or inequality.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Constraint {
    pub poly: Poly,
    pub sign: Sign,
}

impl Constraint {
    /// `left op right`, for a comparison other than `!=`.
    pub fn comparing(left: &Poly, op: Op, right: &Poly) -> Option<Constraint> {
        let (poly, sign) = match op {
            Op::Eq => (left - right, Sign::Zero),
            Op::Ge => (left - right, Sign::NonNegative),
            Op::Gt => (left - right, Sign::Positive),
            Op::Le => (right - left, Sign::NonNegative),
            Op::Lt => (right - left, Sign::Positive),
            _ => return None,
        };
        Some(Constraint { poly, sign })
    }

    /// The same constraint with coprime integer coefficients. Where the variables are integers,
    /// the constant is rounded, so that `2*x > 1` becomes `x >= 1`, and `2*x == 1` becomes `-1 >= 0`.
    pub fn normalized(&self, integers: bool) -> Constraint {
        if !integers {
            return Constraint { poly: self.poly.primitive(), sign: self.sign };
        }
        let poly = self.poly.scaled(&Poly::content(self.poly.variable_terms()).recip());
        let constant = poly.constant_term();
        let rounded = match self.sign {
            Sign::Zero if constant.is_integer() => return Constraint { poly, sign: Sign::Zero },
            Sign::Zero => return Constraint { poly: Poly::constant(-1), sign: Sign::NonNegative },
            Sign::NonNegative => Rat::from(constant.floor()),
            Sign::Positive => Rat::from(constant.ceil()) - Rat::ONE,
        };
        Constraint { poly: poly + Poly::constant(rounded - constant), sign: Sign::NonNegative }
    }
}

/// The highest power that is multiplied out.
const MAX_EXPONENT: i64 = 32;
/// The most pairs of terms in a product that is multiplied out.
const MAX_PRODUCT: usize = 4096;

impl Term {
    /// This as a polynomial. `atom` gives one for each subterm that is no sum, product or number.
    pub fn to_poly(&self, atom: &mut impl FnMut(&Term) -> Poly) -> Poly {
        if let Some(number) = self.as_number() {
            return Poly::constant(number);
        }
        let times =
            |a: Poly, b: Poly| (a.terms().len() * b.terms().len() <= MAX_PRODUCT).then(|| a * b);
        let expanded = match self.as_app() {
            Some((Op::Add, parts)) => Some(parts.iter().map(|part| part.to_poly(atom)).sum()),
            Some((Op::Sub, [a, b])) => Some(a.to_poly(atom) - b.to_poly(atom)),
            Some((Op::Neg, [a])) => Some(-a.to_poly(atom)),
            Some((Op::ToReal, [a])) => Some(a.to_poly(atom)),
            Some((Op::Mul, parts)) => {
                parts.iter().map(|part| part.to_poly(atom)).try_fold(Poly::constant(1), times)
            }
            Some((Op::Div, [a, b])) => {
                b.as_number().filter(|b| !b.is_zero()).map(|b| a.to_poly(atom).scaled(&b.recip()))
            }
            Some((Op::Pow, [base, exponent])) => {
                let count = exponent.as_int().and_then(|n| n.to_i64());
                count.filter(|n| (0..=MAX_EXPONENT).contains(n)).and_then(|n| {
                    std::iter::repeat_n(base.to_poly(atom), n as usize)
                        .try_fold(Poly::constant(1), times)
                })
            }
            _ => None,
        };
        expanded.unwrap_or_else(|| atom(self))
    }
}

/// The terms that the variables of polynomials stand for, numbered from 0.
#[derive(Clone, Debug, Default)]
pub struct Atoms {
    terms: Vec<Term>,
    numbers: FxHashMap<Term, u32>,
}

impl Atoms {
    /// The number of `term`, which is added if it is new.
    pub fn number(&mut self, term: &Term) -> u32 {
        self.numbers.get(term).copied().unwrap_or_else(|| self.push(term.clone()))
    }

    fn push(&mut self, term: Term) -> u32 {
        let number = self.terms.len() as u32;
        self.numbers.entry(term.clone()).or_insert(number);
        self.terms.push(term);
        number
    }

    /// The atoms, by number.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }

    /// `term` as a polynomial.
    pub fn poly(&mut self, term: &Term) -> Poly {
        term.to_poly(&mut |atom| Poly::variable(self.number(atom)))
    }

    /// `formula` as a normalized constraint, if it compares numbers and is not `!=`.
    pub fn constraint(&mut self, formula: &Formula) -> Option<Constraint> {
        let (op, a, b) = match formula.as_app()? {
            (Op::Not, [inner]) => match inner.as_app()? {
                (op, [a, b]) => (op.opposite()?, a, b),
                _ => return None,
            },
            (op, [a, b]) if op.is_comparison() => (op, a, b),
            _ => return None,
        };
        let (a, b) = a.sort().is_number().then(|| (self.poly(a), self.poly(b)))?;
        let constraint = Constraint::comparing(&a, op, &b)?;
        Some(constraint.normalized(self.integers(&constraint.poly)))
    }

    fn integers(&self, poly: &Poly) -> bool {
        poly.variables().all(|x| self.terms[x as usize].sort().is_integer())
    }

    /// `poly` as a person would write it: higher degrees first, and no leading minus if possible.
    pub fn term(&self, poly: &Poly) -> Term {
        let mut terms: Vec<_> = poly.terms().iter().collect();
        terms.sort_by_cached_key(|(monomial, _)| {
            (
                Reverse(monomial.degree()),
                monomial.factors().iter().rev().copied().collect::<Vec<_>>(),
            )
        });
        if let Some(positive) = terms.iter().position(|(_, coefficient)| coefficient.is_positive())
        {
            terms[..=positive].rotate_right(1);
        }
        let mut terms = terms.into_iter();
        let first = terms.next().map_or(Term::int(0), |(monomial, c)| self.product(monomial, c));
        terms.fold(first, |sum, (monomial, c)| {
            let part = self.product(monomial, &c.abs());
            if c.is_negative() { sum - part } else { sum + part }
        })
    }

    fn product(&self, monomial: &Monomial, coefficient: &Rat) -> Term {
        let powers = monomial.powers().map(|(x, exponent)| {
            let atom = &self.terms[x as usize];
            if exponent == 1 { atom.clone() } else { atom.with(Op::Pow, i64::from(exponent)) }
        });
        let product = Term::app(Op::Mul, powers);
        if *coefficient == -Rat::ONE { -product } else { Term::from(coefficient.clone()) * product }
    }

    /// `constraint` as a person would write it: `x == q*y + r`, `i < n`, `x >= 0`.
    pub fn formula(&self, constraint: &Constraint) -> Formula {
        let integers = self.integers(&constraint.poly);
        let Constraint { poly, sign } = constraint.normalized(integers);
        if let Some(value) = poly.as_constant() {
            return sign.admits(&value).into();
        }
        let op = match sign {
            Sign::Zero => Op::Eq,
            Sign::NonNegative => Op::Ge,
            Sign::Positive => Op::Gt,
        };
        let side = |positive: bool| -> Poly {
            poly.variable_terms()
                .iter()
                .filter(|(_, c)| c.is_positive() == positive)
                .cloned()
                .collect()
        };
        let (above, below) = (side(true), side(false));
        let mut left = match self.subject(&poly) {
            Some(subject) if op == Op::Eq => subject,
            _ if above.is_zero() => below,
            _ if op == Op::Eq || below.is_zero() => above,
            _ => below,
        };
        let lead = left.terms()[0].1.clone();
        let alone = poly.variable_terms().len() == 1 && !integers;
        let scale = if alone && (poly.constant_term() / &lead).to_decimal().is_some() {
            lead.recip()
        } else {
            Rat::from(lead.numerator().signum())
        };
        let mut op = if lead.is_negative() { op.mirrored() } else { op };
        let mut right = (&left - &poly).scaled(&scale);
        left = left.scaled(&scale);
        if integers && op == Op::Le && right.degree() > 0 && right.constant_term() == -Rat::ONE {
            (op, right) = (Op::Lt, right + Poly::constant(1));
        }
        self.term(&left).with(op, self.term(&right))
    }

    /// The term to solve an equation for: a variable that occurs nowhere else, with a small
    /// coefficient, that leaves few minus signs on the other side.
    fn subject(&self, poly: &Poly) -> Option<Poly> {
        let (x, coefficient) = poly.lone_variables().min_by_key(|(_, own)| {
            let minuses = poly.terms().iter().filter(|(_, c)| c.is_negative() == own.is_negative());
            (!own.abs().is_one(), minuses.count())
        })?;
        Some(Poly::term(Monomial::variable(x), coefficient.clone()))
    }
}

impl FromIterator<Term> for Atoms {
    fn from_iter<I: IntoIterator<Item = Term>>(terms: I) -> Atoms {
        let mut atoms = Atoms::default();
        for term in terms {
            atoms.push(term);
        }
        atoms
    }
}
