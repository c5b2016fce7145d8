//! What a step says of the state after it: its tests, pushed through its assignments.

use invaria_logic::{Atoms, Constraint, Formula, Op, Sign, Term, Var};
use invaria_math::Poly;

use crate::step::{Step, is_type_limit, reads_array};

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

/// `term` with the sums in it, and in its indexes, as a person would write them.
pub fn tidy(term: &Term) -> Term {
    Solution::default().apply(term)
}

/// The same as `project`, with the equations that are given `first` solved before the step's own.
fn eliminate(
    step: &Step,
    first: &[Formula],
    known: &[Formula],
    parameters: &[Var],
) -> Vec<Formula> {
    // A parameter that merely takes over a variable or an element is that from now on.
    let heir = |term: &Term| {
        let heirs = || parameters.iter().zip(&step.results).filter(|(_, result)| *result == term);
        let same = heirs().find(|(var, _)| term.as_var() == Some(**var));
        same.or_else(|| heirs().next()).map(|(&var, _)| Term::from(var))
    };
    let rename = |term: &Term| {
        term.rewrite(&mut |part| match part {
            Term::Var(var) if var.bound_depth().is_none() => {
                heir(part).or(Some(Var { id: var.id + BEFORE, ..*var }.into()))
            }
            Term::App(Op::Select, _) => heir(part),
            _ => None,
        })
    };
    let is_old = |term: &Term| term.occurrences().any(|var| var.id >= BEFORE);
    let updates = parameters
        .iter()
        .zip(&step.results)
        .map(|(&var, result)| (Term::from(var), rename(result)));
    let updates = updates.filter(|(var, result)| var != result && var.sort().element().is_none());
    let given = step.tests.iter().chain(known).filter(|test| !is_type_limit(test)).map(rename);

    let atoms = parameters.iter().map(|&var| var.into()).collect();
    let mut solution = Solution { atoms, values: Vec::new() };
    let (mut found, mut constraints, mut others) = (Vec::new(), Vec::new(), Vec::new());
    let updates = updates.map(|(var, result)| var.with(Op::Eq, result));
    for formula in first.iter().map(rename).chain(updates).chain(given) {
        if !is_old(&formula) {
            found.push(formula);
        } else if reads_array(&formula) {
            others.push(formula);
        } else {
            constraints.extend(solution.atoms.constraint(&formula));
        }
    }
    let old: Vec<_> = solution.atoms.terms().iter().map(is_old).collect();
    while let Some((at, (x, value))) =
        constraints.iter().enumerate().find_map(|(at, own)| Some((at, isolate(own, &old)?)))
    {
        constraints.remove(at);
        constraints.iter_mut().for_each(|own| substitute(&mut own.poly, x, &value));
        constraints.retain(|own| own.poly.terms().len() <= MAX_TERMS && own.poly.degree() <= 8);
        solution.values.push((x, value));
    }
    let new = constraints.iter().filter(|own| own.poly.variables().all(|x| !old[x as usize]));
    found.extend(new.map(|own| solution.atoms.formula(own)));
    found.extend(others.iter().map(|own| solution.apply(own)).filter(|own| !is_old(own)));
    found.retain(|formula| formula.as_bool().is_none());
    found
}

/// An old variable that `equation` can be solved for, and its value.
fn isolate(equation: &Constraint, old: &[bool]) -> Option<(u32, Poly)> {
    let poly = Some(&equation.poly).filter(|_| equation.sign == Sign::Zero)?;
    let (x, coefficient) = poly.lone_variables().find(|(x, _)| old[*x as usize])?;
    Some((x, Poly::variable(x) - poly.scaled(&coefficient.recip())))
}

fn substitute(poly: &mut Poly, x: u32, value: &Poly) {
    if poly.variables().any(|y| y == x) {
        *poly = poly.compose(|y| if y == x { value.clone() } else { Poly::variable(y) });
    }
}

/// The values of some atoms, each in terms of the later ones and the rest.
#[derive(Default)]
struct Solution {
    atoms: Atoms,
    values: Vec<(u32, Poly)>,
}

impl Solution {
    /// `term` with the values put in, also under reads and quantifiers.
    fn apply(&mut self, term: &Term) -> Term {
        if !term.sort().is_number() {
            return self.apply_within(term);
        }
        let mut poly = term.to_poly(&mut |atom| {
            let inner = if reads_array(atom) { self.apply_within(atom) } else { atom.clone() };
            Poly::variable(self.atoms.number(&inner))
        });
        for (x, value) in &self.values {
            // The values of a long chain of products could square the size again and again.
            if poly.terms().len() <= MAX_TERMS && poly.degree() * value.degree() <= 8 {
                substitute(&mut poly, *x, value);
            }
        }
        // An index must stay an integer.
        let tidied = self.atoms.term(&poly);
        if tidied.sort().is_integer() == term.sort().is_integer() { tidied } else { term.clone() }
    }

    fn apply_within(&mut self, term: &Term) -> Term {
        let Some((op, parts)) = term.as_app() else { return term.clone() };
        Term::app(op, parts.iter().map(|part| self.apply(part)))
    }
}
