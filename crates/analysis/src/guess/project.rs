//! What a step says of the state after it: its tests, pushed through its assignments.

use invaria_logic::{Atoms, Constraint, Formula, Op, Sign, Term, Var};
use invaria_math::Poly;

use crate::step::{Step, is_type_limit};

/// Variables of the state before the step are moved up by this, out of the way of those after it.
const BEFORE: u32 = 1 << 28;
/// A larger polynomial is no use as a guess.
const MAX_TERMS: usize = 24;

/// Consequences of `step`, and of the facts `known` before it, for the `parameters` after it. The
/// old values are eliminated wherever an equation can be solved for them.
pub fn project(step: &Step, known: &[Formula], parameters: &[Var]) -> Vec<Formula> {
    // A loop that halves often does so without a remainder, which makes the halving reversible.
    let exact =
        step.results.iter().flat_map(Term::subterms).filter_map(|term| match term.as_app()? {
            (Op::Quot | Op::EuclidDiv, [a, b @ Term::Const(_)]) => {
                Some(a.with(Op::Eq, b.clone() * term))
            }
            _ => None,
        });
    let exact: Vec<_> = exact.collect();
    let mut found = eliminate(step, &[], known, parameters);
    if !exact.is_empty() {
        found.extend(eliminate(step, &exact, known, parameters));
    }
    found
}

/// The same, with the equations that are given `first` solved before the step's own.
fn eliminate(
    step: &Step,
    first: &[Formula],
    known: &[Formula],
    parameters: &[Var],
) -> Vec<Formula> {
    let rename = |term: &Term| {
        term.substitute(|var| {
            let kept = step.results.iter().position(|result| result.as_var() == Some(var));
            let old = || Var { id: var.id + BEFORE, ..var };
            var.bound_depth().is_none().then(|| kept.map_or_else(old, |at| parameters[at]).into())
        })
    };
    let is_old = |term: &Term| term.occurrences().any(|var| var.id >= BEFORE);
    let updates = parameters
        .iter()
        .zip(&step.results)
        .map(|(&var, result)| (Term::from(var), rename(result)));
    let updates = updates.filter(|(var, result)| var != result && var.sort().element().is_none());
    let given = step.tests.iter().chain(known).filter(|test| !is_type_limit(test)).map(rename);

    let mut atoms: Atoms = parameters.iter().map(|&var| var.into()).collect();
    let (mut found, mut constraints) = (Vec::new(), Vec::new());
    let updates = updates.map(|(var, result)| var.with(Op::Eq, result));
    for formula in first.iter().map(rename).chain(updates).chain(given) {
        if is_old(&formula) {
            constraints.extend(atoms.constraint(&formula))
        } else {
            found.push(formula)
        }
    }
    let old: Vec<_> = atoms.terms().iter().map(is_old).collect();
    while let Some((at, (x, value))) =
        constraints.iter().enumerate().find_map(|(at, own)| Some((at, isolate(own, &old)?)))
    {
        constraints.remove(at);
        for own in constraints.iter_mut().filter(|own| own.poly.variables().any(|y| y == x)) {
            own.poly = own.poly.compose(|y| if y == x { value.clone() } else { Poly::variable(y) });
        }
        constraints.retain(|own| own.poly.terms().len() <= MAX_TERMS && own.poly.degree() <= 8);
    }
    let new = constraints.iter().filter(|own| own.poly.variables().all(|x| !old[x as usize]));
    found.extend(new.map(|own| atoms.formula(own)));
    found.retain(|formula| formula.as_bool().is_none());
    found
}

/// An old variable that `equation` can be solved for, and its value.
fn isolate(equation: &Constraint, old: &[bool]) -> Option<(u32, Poly)> {
    let poly = Some(&equation.poly).filter(|_| equation.sign == Sign::Zero)?;
    let (x, coefficient) = poly.lone_variables().find(|(x, _)| old[*x as usize])?;
    Some((x, Poly::variable(x) - poly.scaled(&coefficient.recip())))
}
