//! Remainders by constants, and the ways to simplify comparisons that have them.

use invaria_logic::{Constraint, Formula, Op, Sign, Term};
use invaria_math::{Int, Monomial, Poly, Rat};
use itertools::Itertools;

use super::algebra::{Algebra, Comparison};
use crate::step::without_negation;

/// The most combinations of residues that are tried to see whether a remainder is constant.
const MAX_RESIDUES: usize = 256;
/// The greatest modulus whose residues are listed.
const MAX_MODULUS: i64 = 32;

impl Algebra {
    /// The dividend and the divisor, if the atom `x` is a remainder by a constant.
    pub fn as_remainder(&self, x: u32) -> Option<(&Term, &Int)> {
        let (Op::Mod, [a, modulus]) = self.atom(x).as_app()? else { return None };
        Some((a, modulus.as_int().filter(|own| own.is_positive())?))
    }

    /// `poly mod modulus`, where the value of `poly` is whole even if its coefficients are not.
    pub fn remainder(&mut self, poly: &Poly, modulus: &Int) -> Poly {
        let scale = Poly::content(poly.terms()).denominator().clone();
        let modulus = modulus * &scale;
        let mut whole = Poly::default();
        for (monomial, c) in poly.scaled(&scale.clone().into()).terms() {
            let inner = match monomial.factors() {
                &[x] => self.as_remainder(x),
                _ => None,
            };
            let inner =
                inner.filter(|(_, own)| (c.numerator() * *own).rem_euclid(&modulus).is_zero());
            whole += match inner.map(|(a, _)| a.clone()) {
                Some(a) => self.poly(&a).scaled(c),
                None => Poly::term(monomial.clone(), c.clone()),
            };
        }
        let smallest = |c: &Rat| {
            let c = c.numerator().rem_euclid(&modulus);
            Rat::from(if &c + &c > modulus { c - &modulus } else { c })
        };
        let terms = whole.terms().iter().map(|(monomial, c)| (monomial.clone(), smallest(c)));
        let whole: Poly = terms.filter(|(_, c)| !c.is_zero()).collect();

        let coefficients = whole.variable_terms().iter().map(|(_, c)| c.numerator());
        let common = coefficients.fold(modulus.clone(), |common, c| common.gcd(c));
        let below = Poly::constant(whole.constant_term().numerator().rem_euclid(&common));
        let inner = (whole - &below).scaled(&Rat::from(common.clone()).recip());
        let modulus = modulus.div_euclid(&common);
        let rest = match fixed_remainder(&inner, &modulus) {
            Some(rest) => Poly::constant(rest),
            None => self.variable(&self.atoms.term(&inner).with(Op::Mod, modulus)),
        };
        (rest.scaled(&common.into()) + below).scaled(&Rat::from(scale).recip())
    }

    /// `comparison` as bounds on a dividend, if it only compares the quotient with a whole term:
    /// `n/2 >= k` is `n >= 2*k`.
    pub fn without_quotient(&mut self, comparison: &Comparison) -> Option<Formula> {
        let Comparison { constraint: Constraint { poly, sign }, denied } = comparison;
        poly.lone_variables().find_map(|(x, c)| {
            let (dividend, modulus) = self.as_remainder(x).filter(|_| self.is_integer(poly))?;
            let (dividend, modulus) = (dividend.clone(), modulus.clone());
            let rest = poly + (self.poly(&dividend) - Poly::variable(x)).scaled(c);
            let limit = rest.scaled(&(c * Rat::from(modulus.clone())).recip());
            limit.variable_terms().iter().all(|(_, c)| c.is_integer()).then_some(())?;
            let constant = limit.constant_term();
            let times = |rounded: Int| {
                self.atoms.term(&(&limit + Poly::constant(Rat::from(rounded) - &constant)))
                    * modulus.clone()
            };
            let at_least = dividend.with(Op::Ge, times(constant.ceil()));
            let at_most = dividend.with(Op::Lt, times(constant.floor() + Int::ONE));
            Some(match sign {
                Sign::Zero if *denied => without_negation(&!Term::all([at_least, at_most])),
                Sign::Zero => Term::all([at_least, at_most]),
                _ if c.is_positive() => at_most,
                _ => at_least,
            })
        })
    }

    /// `comparison`, if it is of one remainder with a number, with the sign and the constant taken
    /// out of the dividend. Then `i` and `i + 1` are plainly not both even.
    pub fn on_bare_remainder(&mut self, comparison: &Comparison) -> Option<Formula> {
        let Comparison { constraint: Constraint { poly, sign }, denied } = comparison;
        let [(monomial, _)] = poly.variable_terms() else { return None };
        let (dividend, modulus) =
            self.as_remainder(*monomial.factors().iter().exactly_one().ok()?)?;
        let modulus = modulus.to_i64().filter(|&own| own <= MAX_MODULUS)?;
        let dividend = self.poly(&dividend.clone());
        let (shift, turn) = (
            dividend.constant_term().floor().to_i64()?,
            dividend.terms().first()?.1.numerator().signum(),
        );
        (shift != 0 || turn < 0).then_some(())?;
        let bare = self.atoms.term(&(dividend - Poly::constant(shift)).scaled(&turn.into()));
        let is_hole = |rest: &i64| {
            let own = (i64::from(turn) * rest + shift).rem_euclid(modulus);
            sign.admits(&poly.evaluate(|_| own.into())) == *denied
        };
        Some(Term::all(
            (0..modulus).filter(is_hole).map(|rest| bare.with(Op::Mod, modulus).with(Op::Ne, rest)),
        ))
    }

    /// `literal`, or if it is an inequality with remainders among its terms, what follows from it
    /// whatever they are.
    pub fn without_remainders(&mut self, literal: Formula) -> Formula {
        let constraint = self.comparison(&literal).map(|own| own.constraint);
        let is_sum =
            |own: &Constraint| own.sign != Sign::Zero && own.poly.variable_terms().len() > 1;
        let Some(Constraint { poly, sign }) = constraint.filter(is_sum) else { return literal };
        let greatest = |(monomial, c): &(Monomial, Rat)| {
            let most = monomial.factors().iter().map(|&x| Some(self.as_remainder(x)?.1 - Int::ONE));
            match most.reduce(|a, b| Some(a? * b?)).flatten() {
                Some(most) => Poly::constant(c.clone().max(Rat::ZERO) * Rat::from(most)),
                None => Poly::term(monomial.clone(), c.clone()),
            }
        };
        self.atoms.formula(&Constraint { poly: poly.terms().iter().map(greatest).sum(), sign })
    }
}

/// The remainder that `poly` always leaves, as `n*n + n` does by 2.
fn fixed_remainder(poly: &Poly, modulus: &Int) -> Option<Int> {
    if modulus.is_one() {
        return Some(Int::ZERO);
    }
    let (variables, size) = (poly.variables().unique().collect_vec(), modulus.to_i64()?);
    let count = (size as usize).checked_pow(variables.len() as u32)?;
    (poly.degree() > 1 && count <= MAX_RESIDUES).then_some(())?;
    let rests = (0..count as i64).map(|number| {
        let digit = |x| variables.iter().take_while(|&&y| y != x).fold(number, |n, _| n / size);
        poly.evaluate(|x| (digit(x) % size).into()).numerator().rem_euclid(modulus)
    });
    rests.dedup().exactly_one().ok()
}

/// `cube` with a remainder that one literal fixes put into the others, if they mention it.
pub fn with_known_remainders(cube: &[Formula]) -> Option<Vec<Formula>> {
    cube.iter().find_map(|literal| {
        let (Op::Eq, [rest @ Term::App(Op::Mod, _), value @ Term::Const(_)]) = literal.as_app()?
        else {
            return None;
        };
        let others = cube.iter().filter(|own| *own != literal);
        others.clone().flat_map(Term::subterms).contains(rest).then(|| {
            let put =
                |own: &Formula| own.rewrite(&mut |part| (part == rest).then(|| value.clone()));
            others.map(put).chain([literal.clone()]).collect()
        })
    })
}
