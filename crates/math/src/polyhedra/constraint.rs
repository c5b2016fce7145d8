//! Linear constraints with integer coefficients.

use std::fmt;

use super::Row;
use crate::{Int, Monomial, Poly, Rat};

/// How the left side of a constraint compares with 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Relation {
    Equal,
    AtLeast,
    Above,
}

/// A linear equation or inequality whose coefficients are coprime.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Constraint {
    relation: Relation,
    terms: Vec<(u32, Int)>,
    constant: Int,
}

impl Constraint {
    /// The constraint that nothing satisfies.
    pub const FALSE: Constraint =
        Constraint { relation: Relation::AtLeast, terms: Vec::new(), constant: Int::new(-1) };

    /// Compares with 0 the sum of `constant` and `terms`: distinct variables with coefficients.
    pub fn new(
        terms: impl IntoIterator<Item = (u32, Int)>,
        constant: Int,
        relation: Relation,
    ) -> Constraint {
        let mut terms: Vec<_> = terms.into_iter().filter(|(_, c)| !c.is_zero()).collect();
        terms.sort_unstable_by_key(|&(variable, _)| variable);
        let mut divisor = terms.iter().fold(constant.abs(), |divisor, (_, c)| divisor.gcd(c));
        if relation == Relation::Equal && terms.first().is_some_and(|(_, c)| c.is_negative()) {
            divisor = -divisor;
        }
        if divisor.is_zero() || divisor.is_one() {
            return Constraint { relation, terms, constant };
        }
        terms.iter_mut().for_each(|(_, c)| *c /= &divisor);
        Constraint { relation, terms, constant: constant / divisor }
    }

    /// Compares `poly` with 0, if it is linear.
    pub fn from_poly(poly: &Poly, relation: Relation) -> Option<Constraint> {
        let poly = (poly.degree() <= 1).then(|| poly.primitive())?;
        let terms = poly.variable_terms().iter();
        let terms = terms.map(|(monomial, c)| (monomial.factors()[0], c.numerator().clone()));
        Some(Constraint::new(terms, poly.constant_term().numerator().clone(), relation))
    }

    /// The constraint whose constant and coefficients of `variables` are the entries of `row`.
    pub fn from_row(row: &Row, variables: &[u32], equality: bool) -> Constraint {
        let relation = if equality { Relation::Equal } else { Relation::AtLeast };
        Constraint::new(variables.iter().copied().zip(row.entries().skip(1)), row.get(0), relation)
    }

    /// The constant, then the coefficients of `variables`.
    pub fn to_row(&self, variables: &[u32]) -> Row {
        let coefficients = variables.iter().map(|&variable| self.coefficient(variable));
        [self.constant.clone()].into_iter().chain(coefficients).collect()
    }

    /// The left side.
    pub fn to_poly(&self) -> Poly {
        let terms = self.terms.iter().map(|(x, c)| (Monomial::variable(*x), Rat::from(c.clone())));
        terms.chain([(Monomial::one(), self.constant.clone().into())]).collect()
    }

    /// How the left side compares with 0.
    pub fn relation(&self) -> Relation {
        self.relation
    }

    /// Whether this is an equation.
    pub fn is_equality(&self) -> bool {
        self.relation == Relation::Equal
    }

    /// The variables, in rising order, with their coefficients.
    pub fn terms(&self) -> &[(u32, Int)] {
        &self.terms
    }

    /// The variables, in rising order.
    pub fn variables(&self) -> impl Iterator<Item = u32> + Clone {
        self.terms.iter().map(|&(variable, _)| variable)
    }

    /// The coefficient of `variable`.
    pub fn coefficient(&self, variable: u32) -> Int {
        let found = self.terms.binary_search_by_key(&variable, |&(own, _)| own);
        found.map_or(Int::ZERO, |index| self.terms[index].1.clone())
    }

    /// The constant term.
    pub fn constant(&self) -> &Int {
        &self.constant
    }

    /// Whether this holds, if it has no variable.
    pub fn truth(&self) -> Option<bool> {
        self.terms.is_empty().then(|| match self.relation {
            Relation::Equal => self.constant.is_zero(),
            Relation::AtLeast => !self.constant.is_negative(),
            Relation::Above => self.constant.is_positive(),
        })
    }

    /// The same left side under another relation.
    pub fn with(&self, relation: Relation) -> Constraint {
        Constraint::new(self.terms.clone(), self.constant.clone(), relation)
    }

    /// The opposite left side under `relation`.
    pub fn flipped(&self, relation: Relation) -> Constraint {
        Constraint::new(self.terms.iter().map(|(x, c)| (*x, -c)), -&self.constant, relation)
    }

    /// The one or two inequalities that say the same.
    pub fn inequalities(&self) -> Vec<Constraint> {
        match self.relation {
            Relation::Equal => vec![self.with(Relation::AtLeast), self.flipped(Relation::AtLeast)],
            _ => vec![self.clone()],
        }
    }

    /// The one or two inequalities that hold where this does not.
    pub fn complements(&self) -> Vec<Constraint> {
        match self.relation {
            Relation::Equal => vec![self.with(Relation::Above), self.flipped(Relation::Above)],
            Relation::AtLeast => vec![self.flipped(Relation::Above)],
            Relation::Above => vec![self.flipped(Relation::AtLeast)],
        }
    }

    /// The same constraint on other variables, which must be distinct.
    pub fn renamed(&self, name: impl Fn(u32) -> u32) -> Constraint {
        let terms = self.terms.iter().map(|(variable, c)| (name(*variable), c.clone()));
        Constraint::new(terms, self.constant.clone(), self.relation)
    }

    /// This plus the multiple of `equality` that cancels `variable`, if both mention it.
    pub fn eliminated(&self, variable: u32, equality: &Constraint) -> Option<Constraint> {
        let (own, other) = (self.coefficient(variable), equality.coefficient(variable));
        if own.is_zero() || other.is_zero() {
            return None;
        }
        let (a, b) = if other.is_negative() { (-other, own) } else { (other, -own) };
        let added = equality.variables().filter(|&x| self.coefficient(x).is_zero());
        let coefficient = |x| (x, &a * self.coefficient(x) + &b * equality.coefficient(x));
        let constant = &a * &self.constant + &b * &equality.constant;
        Some(Constraint::new(
            self.variables().chain(added).map(coefficient),
            constant,
            self.relation,
        ))
    }

    /// The strongest closed constraint of this slope with the same integer solutions.
    pub fn tightened(&self) -> Constraint {
        let divisor = self.terms.iter().fold(Int::ZERO, |divisor, (_, c)| divisor.gcd(c));
        let constant = match self.relation {
            _ if divisor.is_zero() => return self.clone(),
            Relation::Equal if divisor.is_one() => return self.clone(),
            Relation::Equal => return Constraint::FALSE,
            Relation::AtLeast => self.constant.div_euclid(&divisor),
            Relation::Above => (&self.constant - Int::ONE).div_euclid(&divisor),
        };
        let terms = self.terms.iter().map(|(variable, c)| (*variable, c / &divisor));
        Constraint::new(terms, constant, Relation::AtLeast)
    }
}

impl fmt::Debug for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let relation = ["==", ">=", ">"][self.relation as usize];
        write!(f, "{:?} {relation} 0", self.to_poly())
    }
}
