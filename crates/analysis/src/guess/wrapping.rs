//! Candidates for counters that wrap around: they keep in step modulo the size of their type.

use invaria_logic::{Atoms, Formula, LEAST_WRAP, Op, Term, Var};
use itertools::Itertools;

use crate::step::Step;

/// The most counters of one loop that are compared with each other.
const MAX_COUNTERS: usize = 6;

/// Congruences for the loop over `parameters` that has these `turns` and `entries`.
pub fn congruences(turns: &[&Step], entries: &[&Step], parameters: &[Var]) -> Vec<Formula> {
    let is_steady = |var: Var| !turns.iter().any(|turn| turn.changes(var, parameters));
    let mut atoms: Atoms = parameters.iter().map(|&var| var.into()).collect();
    // Each counter's stride, how far it has come, and where it wraps.
    let counter = |(at, &var): (usize, &Var)| {
        let strides = turns.iter().map(|turn| atoms.poly(&(turn.results[at].clone() - var)));
        let stride = strides.dedup().exactly_one().ok().filter(|own| !own.is_zero())?;
        let stride = atoms.term(&stride);
        stride.occurrences().all(|own| parameters.contains(&own) && is_steady(own)).then_some(())?;
        let distance = Term::from(var) - entries.first()?.start(var, parameters, is_steady)?;
        let modulus = Step::whole(turns[0].clause).results[at].subterms().find_map(|own| match own
            .as_app(
        )? {
            (Op::Mod, [_, modulus]) => {
                modulus.as_int().filter(|&own| *own >= LEAST_WRAP.into()).cloned()
            }
            _ => None,
        });
        Some((stride, distance, modulus))
    };
    let integers = parameters.iter().enumerate().filter(|(_, var)| var.sort.is_integer());
    let counters = integers.filter_map(counter).take(MAX_COUNTERS).collect_vec();
    let pairs = counters.iter().tuple_combinations().filter_map(|(one, other)| {
        let modulus = [&one.2, &other.2].into_iter().flatten().min()?;
        let gap = atoms.poly(&(one.0.clone() * &other.1 - other.0.clone() * &one.1));
        Some(atoms.term(&gap).with(Op::Mod, modulus.clone()).with(Op::Eq, 0))
    });
    pairs.collect()
}
