//! Which instances of a bounded quantifier to try: those at the array reads met so far that the
//! present model breaks (Ge and de Moura, "Complete Instantiation for Quantified Formulas in
//! Satisfiability Modulo Theories").

use invaria_math::{Poly, Rat};
use itertools::Itertools;

use super::Model;
use super::encode::Encoder;
use crate::theory::instance;
use crate::{Atoms, Formula, Op, Term, Var};

/// Quantified formulas, each with an index at which the model with `values` breaks it.
pub fn broken(encoder: &Encoder, values: &[Rat]) -> Vec<(Formula, Term)> {
    let is_true =
        |term: &Term| values.get(encoder.numbers[term] as usize).is_some_and(Rat::is_positive);
    let binds = |term: &&Term| matches!(term, Term::App(Op::Forall, _)) == is_true(term);
    let binding = encoder.quantified.iter().filter(binds).collect_vec();
    if binding.is_empty() {
        return Vec::new();
    }
    let model = Model::of(encoder, values);
    let among = |indexes: &dyn Fn(&Formula) -> Vec<Term>| {
        let instances = binding.iter().flat_map(|&quantified| {
            let is_broken = |at: &Term| {
                instance(quantified, at)
                    .is_some_and(|own| model.evaluate(&own) != Some(true.into()))
            };
            let first = indexes(quantified).into_iter().find(is_broken);
            first.map(|at| (quantified.clone(), at))
        });
        instances.collect_vec()
    };
    // Most proofs need the hypotheses only where the goal is supposed to fail.
    let at_witnesses = among(&|_| encoder.witnesses.clone());
    if !at_witnesses.is_empty() {
        return at_witnesses;
    }
    let known = encoder.numbers.iter().sorted_by_key(|(_, number)| **number);
    let reads = known.filter_map(|(term, _)| read(term)).collect_vec();
    among(&|quantified| matches(quantified, &reads))
}

/// The array variable that `term` reads, perhaps under writes, and the index.
fn read(term: &Term) -> Option<(Var, &Term)> {
    let (Op::Select, [array, index]) = term.as_app()? else { return None };
    Some((array.occurrences().next()?, index))
}

/// The values of the bound variable at which the body of `quantified` makes one of `reads`.
fn matches(quantified: &Formula, reads: &[(Var, &Term)]) -> Vec<Term> {
    let Some((_, [bound, _, _, body])) = quantified.as_app() else { return Vec::new() };
    let (mut atoms, mut found) = (Atoms::from_iter([bound.clone()]), Vec::new());
    for (array, pattern) in body.subterms().filter_map(read).unique() {
        let pattern = atoms.poly(pattern);
        let slope = pattern.lone_variables().find(|(x, slope)| *x == 0 && slope.abs().is_one());
        let Some((_, slope)) = slope else { continue };
        for (_, index) in reads.iter().filter(|(own, _)| *own == array) {
            let solved = Poly::variable(0) + (atoms.poly(index) - &pattern).scaled(slope);
            found.push(atoms.term(&solved));
        }
    }
    found
}
