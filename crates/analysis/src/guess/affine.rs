//! The linear equations that hold if nothing wraps around, after Karr, "Affine Relationships Among
//! Variables of a Program" (1976). They need no samples, so they reach behind long loops.

use std::collections::{BTreeMap, BTreeSet};

use invaria_base::Budget;
use invaria_logic::{Atoms, Constraint, Sign, Term};
use invaria_math::{Monomial, Poly};
use invaria_program::horn::System;
use invaria_proof::Lemma;
use itertools::Itertools;

use crate::step::Step;

/// Linear forms that are 0. Column 0 is the constant, and the next are a predicate's parameters.
type Equations = Vec<Poly>;

/// The columns from here on are eliminated.
const OLD: u32 = 1 << 20;

/// The equations at each cut, or none if `budget` does not last.
pub fn equations(system: &System, steps: &[Step], budget: &mut Budget) -> Option<Vec<Lemma>> {
    let is_cut = |id: &usize| system.predicates[*id].cut.is_some();
    let steps =
        steps.iter().filter_map(|step| Some((step, step.target().filter(is_cut)?))).collect_vec();
    budget.spend(steps.iter().map(|(step, _)| step.results.len() as u64).sum()).ok()?;
    let relations = steps.iter().map(|(step, _)| relation(step, system)).collect_vec();
    let mut known: BTreeMap<usize, Equations> = BTreeMap::new();
    let mut waiting: BTreeSet<_> =
        steps.iter().positions(|(step, _)| step.clause.source.is_none()).collect();
    while let Some(at) = waiting.pop_first() {
        let (step, target) = steps[at];
        let before = step.clause.source.iter().flat_map(|source| &known[source]);
        let before =
            before.map(|row| row.compose(|x| Poly::variable(if x == 0 { 0 } else { OLD + x })));
        let after = eliminated(before.chain(relations[at].iter().cloned()), budget)?;
        if after.iter().any(|row| lead(row) == 0) {
            continue;
        }
        let joined = match known.get(&target) {
            Some(old) => common(old, &after, budget)?,
            None => after,
        };
        if known.get(&target).is_none_or(|old| joined.len() < old.len()) {
            known.insert(target, joined);
            waiting.extend(steps.iter().positions(|(step, _)| step.clause.source == Some(target)));
        }
    }
    let lemmas = known.into_iter().flat_map(|(cut, rows)| {
        let atoms: Atoms =
            system.predicates[cut].parameters.iter().map(|&var| var.into()).collect();
        rows.into_iter().map(move |row| {
            let poly = row.compose(|x| x.checked_sub(1).map_or(Poly::constant(1), Poly::variable));
            Lemma::new(cut, atoms.formula(&Constraint { poly, sign: Sign::Zero }))
        })
    });
    Some(lemmas.collect())
}

/// What `step` says of the new values, and of the old ones, which stand from `OLD` on.
fn relation(step: &Step, system: &System) -> Equations {
    let before = step.clause.source.iter().flat_map(|&id| &system.predicates[id].parameters);
    let mut atoms: Atoms = before.map(|&var| var.into()).collect();
    let tests = step.tests.iter().filter_map(|test| atoms.constraint(test));
    let tests = tests
        .filter(|own| own.sign == Sign::Zero && own.poly.degree() <= 1)
        .map(|own| own.poly)
        .collect_vec();
    let old = |poly: Poly| {
        let constant = poly.constant_term();
        let moved =
            poly.compose(|x| Poly::variable(OLD + 1 + x)) - Poly::constant(constant.clone());
        moved + Poly::variable(0).scaled(&constant)
    };
    let numbers =
        step.results.iter().zip(1..).filter(|(result, _): &(&Term, _)| result.sort().is_number());
    let updates =
        numbers.map(|(result, x)| (atoms.poly(result), x)).filter(|(value, _)| value.degree() <= 1);
    updates
        .map(|(value, x)| Poly::variable(x) - old(value))
        .chain(tests.into_iter().map(old))
        .collect()
}

fn lead(row: &Poly) -> u32 {
    row.variables().max().unwrap_or(0)
}

/// A reduced basis of the combinations of `rows` that have no old column.
fn eliminated(rows: impl Iterator<Item = Poly>, budget: &mut Budget) -> Option<Equations> {
    let mut basis: BTreeMap<u32, Poly> = BTreeMap::new();
    let reduced = |mut row: Poly, basis: &BTreeMap<u32, Poly>| {
        while let Some(x) = row.variables().filter(|x| basis.contains_key(x)).max() {
            row = row.plus_multiple(
                &-row.coefficient(&Monomial::variable(x)),
                &Monomial::one(),
                &basis[&x],
            );
        }
        row
    };
    for row in rows {
        budget.spend(1).ok()?;
        let row = reduced(row, &basis);
        if !row.is_zero() {
            let x = lead(&row);
            basis.insert(x, row.scaled(&row.coefficient(&Monomial::variable(x)).recip()));
        }
    }
    let mut kept = BTreeMap::new();
    for (x, row) in basis.into_iter().take_while(|(x, _)| *x < OLD) {
        let row = reduced(row, &kept);
        kept.insert(x, row);
    }
    Some(kept.into_values().collect())
}

/// The equations that follow from `these` and from `those`, by Zassenhaus's method.
fn common(these: &Equations, those: &Equations, budget: &mut Budget) -> Option<Equations> {
    let moved = |row: &Poly| row.compose(|x| Poly::variable(OLD + x));
    eliminated(these.iter().map(|row| moved(row) + row).chain(those.iter().map(moved)), budget)
}
