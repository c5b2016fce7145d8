//! Choosing few and simple generators, and writing a product as the disjunction that it means.

use invaria_math::{Monomial, Poly, Rat};

use super::Space;
use super::law::Law;

/// The simplest of `laws`, without those that reduce to zero by simpler ones.
pub fn generators(mut laws: Vec<Law>) -> Vec<Law> {
    laws.sort_by_cached_key(|law| (law.poly.degree() > 1, law.complexity()));
    let mut ideal = Ideal::default();
    laws.retain(|law| ideal.add(&law.poly));
    laws
}

/// Some of what follows from polynomials being zero.
#[derive(Default)]
struct Ideal {
    /// Variables with their values, in which none of them occurs.
    definitions: Vec<(u32, Poly)>,
    /// The polynomials that define no variable, over the undefined ones.
    divisors: Vec<Poly>,
}

impl Ideal {
    /// The size past which a polynomial is no longer rewritten.
    const MAX_SIZE: usize = 400;

    /// Adds `poly`, and says whether it was news.
    fn add(&mut self, poly: &Poly) -> bool {
        let mut rest = poly.clone();
        for (x, value) in &self.definitions {
            rest = substituted(&rest, *x, value);
        }
        let rest = self.remainder(rest);
        if rest.is_zero() {
            return false;
        }
        let unit = |(x, c): &(u32, &Rat)| (c.abs().is_one(), *x);
        match rest.lone_variables().max_by_key(unit) {
            Some((x, coefficient)) => {
                let value = Poly::variable(x) - rest.scaled(&coefficient.recip());
                let earlier = self.definitions.iter_mut().map(|(_, own)| own);
                earlier
                    .chain(&mut self.divisors)
                    .for_each(|own| *own = substituted(own, x, &value));
                self.divisors.retain(|own| !own.is_zero());
                self.definitions.push((x, value));
            }
            None => self.divisors.push(rest),
        }
        true
    }

    fn remainder(&self, mut poly: Poly) -> Poly {
        let step = |poly: &Poly| {
            poly.terms().iter().find_map(|(monomial, coefficient)| {
                let by = self.divisors.iter().find(|own| own.terms()[0].0.divides(monomial))?;
                let (lead, scale) = &by.terms()[0];
                Some(poly.plus_multiple(&-(coefficient / scale), &monomial.without(lead), by))
            })
        };
        for _ in 0..Ideal::MAX_SIZE {
            let Some(next) = step(&poly) else { break };
            poly = next;
        }
        poly
    }
}

/// `poly` with `value` for `x`, unless that would be huge.
fn substituted(poly: &Poly, x: u32, value: &Poly) -> Poly {
    let size = |(own, _): &(Monomial, Rat)| {
        let exponent = own.factors().iter().filter(|&&y| y == x).count();
        value.terms().len().saturating_pow(exponent as u32).min(Ideal::MAX_SIZE + 1)
    };
    if poly.variables().all(|y| y != x)
        || poly.terms().iter().map(size).sum::<usize>() > Ideal::MAX_SIZE
    {
        return poly.clone();
    }
    poly.compose(|y| if y == x { value.clone() } else { Poly::variable(y) })
}

/// The linear factors of `poly`, and what is left. A row that lies on only one factor gives that
/// factor away as the tangent plane there.
pub fn factors(poly: &Poly, space: &Space) -> Vec<Poly> {
    let mut factors = Vec::new();
    let mut rest = poly.clone();
    let is_prime = |poly: &Poly| poly.degree() <= 1 || poly.lone_variables().next().is_some();
    if let Some(x) =
        poly.variables().find(|x| poly.terms().iter().all(|t| t.0.factors().contains(x)))
    {
        factors.push(Poly::variable(x));
        rest = rest.divide_exactly(&factors[0]).unwrap_or(rest);
    }
    for row in 0..space.view.len().min(32) {
        if is_prime(&rest) {
            break;
        }
        let value = |x: u32| space.columns[x as usize].exact(row);
        let mut tangent = Poly::default();
        for (monomial, coefficient) in rest.terms() {
            for (x, exponent) in monomial.powers() {
                let others = Poly::term(monomial.without(&Monomial::variable(x)), exponent.into());
                let slope = others.evaluate(value) * coefficient;
                tangent += (Poly::variable(x) - Poly::constant(value(x))).scaled(&slope);
            }
        }
        if let Some(quotient) = rest.divide_exactly(&tangent) {
            factors.push(tangent.primitive());
            rest = quotient;
        }
    }
    factors.push(rest.primitive());
    factors
}
