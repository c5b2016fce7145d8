//! From a relation modulo a prime to an exact polynomial, with the evidence for it.

use invaria_logic::Sort;
use invaria_math::modular::{inverse, mul, reconstruct};
use invaria_math::{Echelon, Monomial, Poly, Rat, exact_relation};
use itertools::Itertools;

use super::Space;
use super::span::Relation;
use crate::evidence::ln;
use crate::series::Series;
use crate::view::distinct_in;

/// The most terms in a nonlinear law.
const MAX_TERMS: usize = 20;
/// How often a law must be derivable afresh from other rows for that to be beyond doubt.
const FOLDS: usize = 4;

/// A polynomial that is zero in every row.
#[derive(Clone, Debug)]
pub struct Law {
    pub poly: Poly,
    pub evidence: f64,
}

impl Law {
    /// The law behind `relation`, unless it is wrong or has less evidence than `least`.
    pub fn of(relation: &Relation, space: &Space, least: f64) -> Option<Law> {
        let degree = relation.last()?.0.degree();
        if degree > 1 && relation.len() > MAX_TERMS {
            return None;
        }
        let variables = relation.iter().flat_map(|(monomial, _)| monomial.factors()).unique();
        let columns: Vec<_> = variables.map(|&x| space.columns[x as usize]).collect();
        let enough = 64 * relation.len();
        let rows: Vec<_> = distinct_in(&columns, 0..space.view.len()).take(enough).collect();
        let monomials: Vec<_> = relation.iter().map(|(monomial, _)| monomial).collect();
        let spare = (rows.len() + 1).checked_sub(monomials.len())?;
        if columns.len() < 2 || spare == 0 && (degree > 1 || monomials.len() > 3) {
            return None;
        }

        let scale = inverse(relation.last()?.1);
        let small =
            relation.iter().map(|(own, c)| Some((own.clone(), reconstruct(mul(*c, scale))?)));
        let mut poly = small.collect::<Option<Poly>>().filter(|poly| space.vanishes(poly));
        let (pivots, folds) = folds(&monomials[..monomials.len() - 1], &rows, space);
        if poly.is_none() && spare >= 3 && folds > 0 {
            poly = solve(&monomials, &pivots, space).filter(|poly| space.vanishes(poly));
        }
        let poly = poly?.primitive();
        if !treats_pointers_as_offsets(&poly, space) || degree == 1 && !are_related(&columns, space)
        {
            return None;
        }

        // Each confirmation is a hit among as many values as the terms range over.
        let size = |row: &usize| {
            let term = |(monomial, c): &(Monomial, Rat)| {
                let factor = |&x: &u32| space.columns[x as usize].floats[*row];
                c.to_f64() * monomial.factors().iter().map(factor).product::<f64>()
            };
            poly.variable_terms().iter().map(term).collect_vec()
        };
        let first = size(&rows[0]);
        let change =
            |row| size(row).iter().zip(&first).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        let range = rows.iter().take(16).map(change).fold(0.0, f64::max);
        let surprise = (2.0 + 2.0 * range).ln().min(6.0);
        let choice = ln(space.columns.len())
            * poly.variable_terms().iter().map(|(own, _)| own.degree().min(2)).sum::<usize>()
                as f64
            / 2.0;
        let digits: f64 = poly.terms().iter().map(|(_, c)| c.abs().to_f64().min(1e300).ln()).sum();
        // Rows that repeat the values of these variables count for a little.
        let repeats = ln(space.view.samples() as usize / rows.len()).min(1.5 * spare as f64 + 1.0);
        let by_fit = spare as f64 * surprise - choice;
        let by_brevity = (rows.len() as f64 - 1.0) * surprise - 2.0 * digits - choice - surprise;
        let mut evidence =
            if degree == 1 { by_fit.max(by_brevity) + repeats } else { by_fit - digits / 2.0 };
        // The states of a few objects lie on many curves, but seldom on a short one.
        if degree > 1 && !space.view.is_plain() {
            let is_definition = poly.lone_variables().next().is_some();
            let needed = monomials.len().pow(if is_definition { 2 } else { 3 }) as f64 / 2.0;
            evidence = evidence.min(spare as f64 - needed + 4.0);
        }
        if folds < FOLDS {
            evidence = evidence.min(folds as f64 * if degree == 1 { 3.0 } else { 1.5 });
        }
        (evidence >= least).then_some(Law { poly, evidence })
    }

    /// An order in which the laws that are easier to read come first.
    pub fn complexity(&self) -> (usize, usize, usize) {
        let terms = self.poly.terms();
        let length = terms.iter().map(|(own, c)| 2 + own.degree() + usize::from(!c.abs().is_one()));
        let bits = terms.iter().map(|(_, c)| c.numerator().bits()).sum();
        (length.sum(), self.poly.variables().unique().count(), bits)
    }
}

/// Rows that determine the coefficients of `monomials`, and the number of further, disjoint sets
/// of `rows` that do too. If that is small, some coefficient was fitted to a handful of odd rows.
fn folds(monomials: &[&Monomial], rows: &[usize], space: &Space) -> (Vec<usize>, usize) {
    let (mut rest, mut first) = (rows.to_vec(), Vec::new());
    for fold in 0..=FOLDS {
        let mut echelon = Echelon::default();
        for monomial in monomials {
            let factors = monomial.factors().iter().map(|&x| &space.residues[x as usize]);
            let value = |&row: &usize| factors.clone().fold(1, |own, factor| mul(own, factor[row]));
            echelon.insert(rest.iter().map(value).collect());
        }
        let pivots = echelon.pivots();
        if fold == 0 {
            first = pivots.iter().map(|&at| rest[at]).collect();
        }
        if pivots.len() == rest.len() {
            break;
        } else if pivots.len() < monomials.len() {
            return (first, fold.saturating_sub(1));
        }
        pivots.iter().sorted().rev().for_each(|&at| _ = rest.remove(at));
    }
    (first, FOLDS)
}

/// The polynomial in `monomials` that vanishes in the `rows`, which are one fewer.
fn solve(monomials: &[&Monomial], rows: &[usize], space: &Space) -> Option<Poly> {
    if rows.len() + 1 != monomials.len() || monomials.len() > MAX_TERMS {
        return None;
    }
    let value = |own: &Monomial, row| {
        own.factors()
            .iter()
            .fold(Rat::ONE, |value, &x| value * space.columns[x as usize].exact(row))
    };
    let matrix = rows.iter().map(|&row| monomials.iter().map(|own| value(own, row)).collect());
    Some(monomials.iter().copied().cloned().zip(exact_relation(matrix.collect())?).collect())
}

/// Whether a linear law may relate `columns`. A flag may switch a term on in any law of others.
fn are_related(columns: &[&Series], space: &Space) -> bool {
    let quantities = columns.iter().filter(|own| own.levels.len() > 2 || columns.len() == 2);
    quantities.tuple_combinations().all(|(a, b)| space.view.table.related(a, b))
}

/// Whether only the distances between pointers matter to a polynomial that is linear in them.
fn treats_pointers_as_offsets(poly: &Poly, space: &Space) -> bool {
    let is_pointer = |&x: &u32| space.columns[x as usize].sort == Sort::Pointer;
    let pointers = poly.terms().iter().filter(|(own, _)| own.factors().iter().any(is_pointer));
    pointers.map(|(_, c)| c.clone()).sum::<Rat>().is_zero()
}
