//! Linear bounds on products, after McCormick, "Computability of global solutions to factorable
//! nonconvex programs" (1976).

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Relation};
use invaria_math::{Poly, Rat, Simplex};
use itertools::Itertools;

use super::conjunction::assert;

/// The steps for the products of one transition.
const STEPS: u64 = 2_000;
/// A bound of this many bits is that of a type, and says nothing worth its cost.
const MAX_BITS: usize = 30;

/// What follows for `products`, each two factors and their product, from the bounds that
/// `constraints` put on the factors.
pub fn envelope(
    products: &[[u32; 3]],
    constraints: &[Constraint],
    budget: &Budget,
) -> Vec<Constraint> {
    let (mut found, mut simplex) = (Vec::new(), Simplex::default());
    if !products.is_empty() {
        constraints.iter().for_each(|constraint| assert(&mut simplex, constraint));
    }
    let budget = &mut budget.deadline().budget(STEPS);
    for &[a, b, product] in products {
        let Ok(None) = simplex.solve(budget) else { break };
        let Ok((first, second)) = margins(a, &mut simplex, budget)
            .and_then(|first| Ok((first, margins(b, &mut simplex, budget)?)))
        else {
            break;
        };
        let exact = Poly::variable(a) * Poly::variable(b);
        let square = (a == b).then(|| exact.clone());
        for nonnegative in first.iter().cartesian_product(&second).map(|(p, q)| p * q).chain(square)
        {
            let weight = Poly::constant(nonnegative.coefficient(&exact.terms()[0].0));
            let linear = nonnegative + weight * (Poly::variable(product) - &exact);
            let bound = Constraint::from_poly(&linear, Relation::AtLeast);
            found.extend(bound.inspect(|bound| assert(&mut simplex, bound)));
        }
    }
    found
}

/// The distances of `variable` from its lower and its upper bound, where it has them.
fn margins(variable: u32, simplex: &mut Simplex, budget: &mut Budget) -> Result<Vec<Poly>, Stop> {
    let mut margins = Vec::new();
    for sign in [Rat::ONE, -Rat::ONE] {
        let least = simplex.minimize(vec![(variable, sign.clone())], budget)?;
        let least = least.filter(|least| least.floor().bits() <= MAX_BITS);
        margins.extend(
            least.map(|least| Poly::variable(variable).scaled(&sign) - Poly::constant(least)),
        );
    }
    Ok(margins)
}
