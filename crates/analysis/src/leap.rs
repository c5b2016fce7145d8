//! Acceleration: any number of turns of a simple loop as one step.
//!
//! Where the differences of a variable vanish at some order, Newton's series gives its value after
//! `n` turns. A test that is linear in `n` holds throughout if it holds on the first and last turn.

use invaria_logic::{Atoms, Formula, Op, Sort, Term, Value, Var};
use invaria_math::{Poly, Rat};
use invaria_program::horn::System;

use crate::step::Step;

/// The highest degree of a closed form.
const MAX_ORDER: usize = 8;

/// The number of turns in a leap. It is in no scope.
pub const TURNS: Var = Var { id: u32::MAX / 4, sort: Sort::Int };

/// The steps that stand for `TURNS` turns of a loop among `steps`, with the same choices each time.
pub fn leaps<'s>(steps: &[Step<'s>], system: &System) -> Vec<Step<'s>> {
    let loops = steps.iter().filter(|step| step.is_loop() && step.clause.calls.is_empty());
    let parameters = |step: &Step| Some(&system.predicates[step.target()?].parameters);
    loops.filter_map(|step| Some(leaps_of(step, parameters(step)?))).flatten().collect()
}

/// The leaps of one `step`, whose results are the new values of `parameters`.
pub fn leaps_of<'s>(step: &Step<'s>, parameters: &[Var]) -> Vec<Step<'s>> {
    Loop::new(step, parameters).map(|own| own.leaps(step)).unwrap_or_default()
}

struct Loop<'a> {
    parameters: &'a [Var],
    /// The parameters, then `TURNS`, then terms that the loop does not change.
    atoms: Atoms,
    /// The value of each parameter after one turn.
    images: Vec<Poly>,
    changing: Vec<Var>,
}

impl<'a> Loop<'a> {
    fn new(step: &Step, parameters: &'a [Var]) -> Option<Loop<'a>> {
        let moves =
            parameters.iter().zip(&step.results).filter(|(var, term)| term.as_var() != Some(**var));
        let changing: Vec<_> = moves.map(|(var, _)| *var).collect();
        let atoms = parameters.iter().chain([&TURNS]).map(|&var| var.into()).collect();
        let mut own = Loop { parameters, atoms, images: Vec::new(), changing };
        own.images = step.results.iter().map(|term| own.poly(term)).collect::<Option<_>>()?;
        (!own.changing.is_empty() && own.changing.iter().all(|var| var.sort.is_number()))
            .then_some(own)
    }

    /// `term` as a polynomial, if nothing else in it changes.
    fn poly(&mut self, term: &Term) -> Option<Poly> {
        let poly = self.atoms.poly(term);
        let is_plain = |x: u32| {
            x as usize <= self.parameters.len() || self.is_steady(&self.atoms.terms()[x as usize])
        };
        let plain = poly.variables().all(is_plain);
        plain.then_some(poly)
    }

    fn is_steady(&self, term: &Term) -> bool {
        term.occurrences().all(|var| !self.changing.contains(&var))
    }

    /// The value of `poly` after `TURNS - lag` turns, and its degree in that number.
    fn after(&self, poly: &Poly, lag: i64) -> Option<(Poly, usize)> {
        let turns = Poly::variable(self.parameters.len() as u32) - Poly::constant(lag);
        let (mut difference, mut binomial, mut total) =
            (poly.clone(), Poly::constant(1), Poly::default());
        for order in 0..MAX_ORDER {
            total += &difference * &binomial;
            let image =
                |x: u32| self.images.get(x as usize).cloned().unwrap_or_else(|| Poly::variable(x));
            difference = difference.compose(image) - difference;
            if difference.is_zero() {
                return Some((total, order));
            } else if difference.terms().len() > 64
                || difference.degree() > poly.degree() + MAX_ORDER
            {
                break;
            }
            binomial =
                (binomial * (&turns - Poly::constant(order))).scaled(&Rat::from(order + 1).recip());
        }
        None
    }

    fn term(&self, poly: &Poly, sort: Sort) -> Term {
        let denominator = Poly::content(poly.terms()).denominator().clone();
        if sort == Sort::Real || denominator.is_one() {
            return self.atoms.term(poly);
        }
        self.atoms.term(&poly.scaled(&denominator.clone().into())).with(Op::EuclidDiv, denominator)
    }

    fn leaps<'s>(mut self, step: &Step<'s>) -> Vec<Step<'s>> {
        let mut tests = vec![Term::from(TURNS).with(Op::Ge, 1)];
        // A variable that is reset to a fixed value stays there from the second turn on.
        for (at, var) in self.parameters.iter().enumerate() {
            if self.changing.contains(var) && self.is_steady(&step.results[at]) {
                tests.push(Term::from(*var).with(Op::Eq, &step.results[at]));
                self.images[at] = Poly::variable(at as u32);
            }
        }
        let value =
            |(image, var): (&Poly, &Var)| Some(self.term(&self.after(image, 1)?.0, var.sort));
        let Some(results) =
            self.images.iter().zip(self.parameters).map(value).collect::<Option<Vec<_>>>()
        else {
            return Vec::new();
        };
        let mut variants = vec![tests];
        for test in &step.tests {
            let Some(ways) = self.throughout(test).filter(|ways| ways.len() * variants.len() <= 4)
            else {
                return Vec::new();
            };
            variants = ways
                .iter()
                .flat_map(|way| variants.iter().map(move |tests| [&tests[..], way].concat()))
                .collect();
        }
        variants
            .into_iter()
            .map(|tests| Step { clause: step.clause, tests, results: results.clone() })
            .collect()
    }

    /// The ways in which `test` can hold on every turn.
    fn throughout(&mut self, test: &Formula) -> Option<Vec<Vec<Formula>>> {
        if self.is_steady(test) {
            return Some(vec![vec![test.clone()]]);
        }
        let (op, [a, b]) = test.as_app().filter(|(op, _)| op.is_comparison())? else { return None };
        let gap = self.poly(&(a.clone() - b))?;
        let (last, order) = self.after(&gap, 1)?;
        let at_both_ends =
            |op| [&gap, &last].map(|poly| self.atoms.term(&poly.primitive()).with(op, 0)).to_vec();
        match (order, op) {
            (0, _) => Some(vec![vec![test.clone()]]),
            (1, Op::Ne) => Some(vec![at_both_ends(Op::Lt), at_both_ends(Op::Gt)]),
            (1, _) => Some(vec![at_both_ends(op)]),
            // A replay finds out if the value left its type in between.
            _ => crate::step::is_type_limit(test).then(|| vec![at_both_ends(op)]),
        }
    }
}

/// The greatest number of turns, up to `most`, that `leap` allows where `state` gives the rest.
pub fn longest(leap: &Step, state: &impl Fn(Var) -> Option<Value>, most: i64) -> Option<i64> {
    let allows = |turns: i64| {
        let state = |var| if var == TURNS { Some(turns.into()) } else { state(var) };
        leap.tests.iter().all(|test| test.holds(&state) == Some(true))
    };
    let (mut low, mut high) = (allows(2).then_some(2)?, most);
    while low < high {
        let middle = (low + high + 1) / 2;
        (low, high) = if allows(middle) { (middle, high) } else { (low, middle - 1) };
    }
    Some(low)
}
