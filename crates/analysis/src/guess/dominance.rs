//! Finds, without a prover, the bounds that other facts make redundant. Most guesses are such, and
//! each would slow every later proof.

use invaria_logic::{Atoms, Constraint, Formula, Sign};
use invaria_math::{Monomial, Poly, Rat};
use rustc_hash::FxHashMap;

/// For each of `facts`, whether it is a bound that `known` and the other facts imply: by their linear
/// equations, by a tighter bound of the same form, or by a bound on each of its terms.
pub fn dominated(known: &[Formula], facts: &[Formula]) -> Vec<bool> {
    implied(known, facts, known.len() + facts.len())
}

/// The same, where only `known` may imply.
pub fn dominated_by(known: &[Formula], facts: &[Formula]) -> Vec<bool> {
    implied(known, facts, known.len())
}

/// Which `facts` are implied by the first `count` of `known` and `facts` together.
fn implied(known: &[Formula], facts: &[Formula], count: usize) -> Vec<bool> {
    let mut atoms = Atoms::default();
    let constraints: Vec<_> =
        known.iter().chain(facts).map(|fact| atoms.constraint(fact)).collect();
    let mut solved: Vec<(Monomial, Poly)> = Vec::new();
    let reduced = |poly: &Poly, solved: &[(Monomial, Poly)]| {
        solved.iter().fold(poly.clone(), |rest, (lead, equation)| {
            rest.plus_multiple(&-rest.coefficient(lead), &Monomial::one(), equation)
        })
    };
    for equation in constraints[..count].iter().flatten().filter(|own| own.sign == Sign::Zero) {
        let rest = reduced(&equation.poly, &solved);
        if let Some((lead, coefficient)) = rest.variable_terms().first() {
            solved.push((lead.clone(), rest.scaled(&coefficient.recip())));
        }
    }

    // Each bound as a form and its least value; and for each form the best of those.
    let bound = |own: &Constraint| {
        let rest = reduced(&own.poly, &solved);
        let scale = Poly::content(rest.variable_terms()).recip();
        let least = -rest.constant_term() * &scale;
        (rest.scaled(&scale) + Poly::constant(least.clone()), least)
    };
    let bounds: Vec<_> = constraints
        .iter()
        .map(|own| own.as_ref().filter(|own| own.sign == Sign::NonNegative).map(bound))
        .collect();
    let mut best: FxHashMap<&Poly, (&Rat, usize)> = FxHashMap::default();
    for (at, (form, least)) in
        bounds[..count].iter().enumerate().filter_map(|(at, own)| Some((at, own.as_ref()?)))
    {
        best.entry(form)
            .and_modify(|old| {
                if least > old.0 {
                    *old = (least, at)
                }
            })
            .or_insert((least, at));
    }
    let by_terms = |form: &Poly| -> Option<Rat> {
        let least = |(monomial, coefficient): &(Monomial, Rat)| {
            Some(
                best.get(&Poly::term(monomial.clone(), coefficient.numerator().signum().into()))?.0
                    * coefficient.abs(),
            )
        };
        form.terms().iter().map(least).sum()
    };
    let is_dominated = |(at, own): (usize, &Option<(Poly, Rat)>)| {
        own.as_ref().is_some_and(|(form, least)| {
            best.get(form).is_some_and(|&(better, place)| place != at && better >= least)
                || form.terms().len() != 1 && by_terms(form).is_some_and(|sum| sum >= *least)
        })
    };
    bounds.iter().enumerate().skip(known.len()).map(is_dominated).collect()
}
