//! Products of inequalities (Handelman's certificates), chosen so that they exclude the present
//! solution of the linear part.

use invaria_base::Budget;
use invaria_math::{Monomial, Poly};
use itertools::Itertools;

use super::kernel::{Fact, Kernel};
use super::prop::Prop;
use super::state::{Point, State};

/// How many inequalities are multiplied with each other in one round.
const FACTORS: usize = 14;
/// How many products one round adds.
const PRODUCTS: usize = 16;

/// New facts that do not hold at `point`.
pub fn excluding(point: &Point, state: &State, kernel: &Kernel, budget: &mut Budget) -> Vec<Fact> {
    let wrong = point.wrong_products();
    let degree = state.degree();
    let helps = |monomial: &Monomial| {
        wrong.iter().any(|product| product != &monomial && monomial.divides(product))
    };
    let factors = state.bounds.iter().filter(|bound| {
        bound.poly().degree() < degree
            && bound.poly().variable_terms().iter().any(|(monomial, _)| helps(monomial))
    });
    // The nearer a bound is to being tight, and the plainer, the likelier its products are to cut.
    let factors: Vec<_> = factors
        .sorted_by_cached_key(|bound| (point.linear(bound.poly()), bound.poly().terms().len()))
        .unique_by(|bound| bound.poly().variable_terms())
        .take(FACTORS)
        .collect();
    let pairs = (0..factors.len())
        .flat_map(|j| (0..=j).map(move |i| (i, j)))
        .map(|(i, j)| (factors[i], factors[j]));
    let products = pairs
        .filter(|(a, b)| a.poly().degree() + b.poly().degree() <= degree)
        .map(|(a, b)| kernel.product(a, b));
    let squared =
        wrong.iter().flat_map(|monomial| monomial.powers()).filter(|(_, exponent)| *exponent > 1);
    let tangents = squared.map(|(x, _)| x).unique().map(|x| {
        kernel.square(&(Poly::variable(x) - Poly::constant(point.values[x as usize].floor())))
    });
    let mut found = Vec::new();
    for fact in tangents.chain(products) {
        if found.len() == PRODUCTS || budget.spend(3).is_err() {
            break;
        }
        let fact = state.equations.reduce(&fact, kernel, budget);
        let excludes = match fact.prop() {
            Prop::Atom(constraint) => !constraint.sign.admits(&point.linear(&constraint.poly)),
            other => other.is_false(),
        };
        found.extend(excludes.then_some(fact));
    }
    found
}
