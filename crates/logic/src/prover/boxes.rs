//! Interval bounds on products, from McCormick's envelopes. They show at once that a polynomial of
//! bounded variables does not overflow.

use invaria_base::Budget;
use invaria_math::{Monomial, Poly};

use super::kernel::{Fact, Kernel};
use super::prop::Prop;
use super::state::{Point, State};

/// Only a point with a value of more bits is worth the linear programs.
const FAR_BITS: usize = 30;

/// The bounds that do not hold at `point`, on the products that are wrong there.
pub fn excluding(
    point: &Point,
    state: &State,
    kernel: &mut Kernel,
    budget: &mut Budget,
) -> Vec<Fact> {
    let leads = state.equations.rules().iter().map(|rule| &rule.poly().terms()[0].0);
    let products = point.wrong_products().into_iter().chain(leads.filter(|own| own.degree() > 1));
    let mut found = Vec::new();
    for product in products.filter(|_| point.bits() > FAR_BITS) {
        found.extend(interval(product, state, kernel, budget).into_iter().flatten());
    }
    let is_broken = |fact: &Fact| match state.equations.reduce(fact, kernel, budget).prop() {
        Prop::Atom(constraint) => !constraint.sign.admits(&point.linear(&constraint.poly)),
        other => other.is_false(),
    };
    if found.iter().any(is_broken) { found } else { Vec::new() }
}

/// The constant bounds of `monomial`, if each of its factors has both.
fn interval(
    monomial: &Monomial,
    state: &State,
    kernel: &mut Kernel,
    budget: &mut Budget,
) -> Option<[Fact; 2]> {
    let ends = |state: &State, poly: Poly, kernel: &Kernel, budget: &mut Budget| {
        Some([state.least(&poly, kernel, budget)?, state.least(&-poly, kernel, budget)?])
    };
    let (&first, rest) = monomial.factors().split_first()?;
    let mut product = Poly::variable(first);
    let mut so_far = ends(state, product.clone(), kernel, budget)?;
    for &x in rest {
        let next = ends(state, Poly::variable(x), kernel, budget)?;
        let envelope = so_far.iter().flat_map(|a| next.iter().map(|b| kernel.product(a, b)));
        let facts = envelope.chain(so_far.iter().chain(&next).cloned()).collect();
        let mut corners = State::default();
        corners.add(facts, kernel, budget).ok()?;
        product *= Poly::variable(x);
        so_far = ends(&corners, product.clone(), kernel, budget)?;
    }
    Some(so_far)
}
