//! Elimination of a variable from a cube, with a term that says which value to give it.
//!
//! Linear arithmetic with remainders is exact (Fourier and Motzkin; Cooper). Elsewhere a few
//! promising values are tried, so that every state that is kept does have a value that fits.

use invaria_base::{Budget, Stop};
use invaria_logic::{Constraint, Formula, Op, Sign, Sort, Term, Var};
use invaria_math::{Int, Poly, Rat};
use itertools::Itertools;

use super::algebra::{Algebra, Comparison, Cube, coefficients};

/// The greatest modulus whose residues are gone through.
const MAX_PERIOD: i64 = 16;
/// How often the cases of one variable are divided again.
const MAX_DEPTH: usize = 4;

/// Values of variables, all in terms of the others.
pub type Witnesses = Vec<(Var, Term)>;

/// Which way to err where elimination is not exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Keep only states that have a value.
    Under,
    /// Keep all states that have one.
    Over,
}

/// `slope * x + rest`, compared with 0.
struct Bound {
    literal: Formula,
    slope: Rat,
    rest: Poly,
    sign: Sign,
    denied: bool,
}

/// The literals of a cube, by how they mention one variable.
#[derive(Default)]
struct Sorted {
    free: Vec<Formula>,
    bounds: Vec<Bound>,
    /// Polynomials in the variable, with their coefficients.
    curved: Vec<(Formula, Vec<Poly>)>,
    /// The moduli of the remainders that it occurs in.
    periods: Vec<i64>,
    is_opaque: bool,
}

pub fn mentions(term: &Term, var: Var) -> bool {
    term.occurrences().contains(&var)
}

pub fn replaced(term: &Term, var: Var, value: &Term) -> Term {
    term.substitute(|own| (own == var).then(|| value.clone()))
}

impl Algebra {
    /// Cubes over the variables that are `kept`, each with values of the others that satisfy `cube`.
    pub fn project(
        &mut self,
        cube: Cube,
        kept: &[Var],
        side: Side,
        budget: &mut Budget,
    ) -> Result<Vec<(Cube, Witnesses)>, Stop> {
        let (mut done, mut open) = (Vec::new(), vec![(cube, Witnesses::new())]);
        while let Some((cube, witnesses)) = open.pop() {
            let terms = cube.iter().chain(witnesses.iter().map(|(_, term)| term));
            budget.spend(terms.flat_map(Term::subterms).count() as u64)?;
            let equations = cube.iter().filter(|own| matches!(own, Term::App(Op::Eq, _)));
            let other =
                equations.chain(&cube).flat_map(Term::occurrences).find(|var| !kept.contains(var));
            let Some(var) = other else {
                done.push((cube, witnesses));
                continue;
            };
            for (cube, value) in self.eliminate(&cube, var, side) {
                let earlier =
                    witnesses.iter().map(|(own, term)| (*own, replaced(term, var, &value)));
                open.push((cube, earlier.chain([(var, value.clone())]).collect()));
            }
        }
        Ok(done)
    }

    /// Cubes without `var`, each with a value of it that satisfies `cube`.
    pub fn eliminate(&mut self, cube: &[Formula], var: Var, side: Side) -> Vec<(Cube, Term)> {
        let found = self.solutions(cube, var, side, MAX_DEPTH).into_iter();
        found.unique_by(|(cube, _)| cube.clone()).collect()
    }

    fn solutions(
        &mut self,
        cube: &[Formula],
        var: Var,
        side: Side,
        depth: usize,
    ) -> Vec<(Cube, Term)> {
        let sorted = self.sorted(cube, var);
        let is_linear = !sorted.is_opaque && sorted.curved.is_empty();
        let hole = sorted.bounds.iter().find(|own| own.denied);
        let period = sorted.periods.iter().copied().max().filter(|_| depth > 0);
        if var.sort == Sort::Bool || sorted.equation().is_some() {
            let values = self.extremes(cube, var);
            self.at_each(cube, var, values)
        } else if let Some(period) = period.filter(|_| is_linear) {
            let residue = |residue| {
                let value = Term::from(var) * period + residue;
                let Some(cube) = self.at(cube, var, &value) else { return Vec::new() };
                let found = self.solutions(&cube, var, side, depth.saturating_sub(2)).into_iter();
                found.map(|(cube, own)| (cube, replaced(&value, var, &own))).collect()
            };
            (0..period).flat_map(residue).collect()
        } else if let Some(hole) = hole.filter(|_| is_linear && depth > 0) {
            let gap = self.atoms.term(&hole.rest) + Term::from(var) * hole.slope.clone();
            let others = cube.iter().filter(|own| **own != hole.literal).cloned().collect_vec();
            let half = |op| match self.cube(others.iter().cloned().chain([gap.with(op, 0)])) {
                Some(half) => self.solutions(&half, var, side, depth - 1),
                None => Vec::new(),
            };
            [Op::Gt, Op::Lt].into_iter().flat_map(half).collect()
        } else if side == Side::Over || is_linear && hole.is_none() && sorted.periods.is_empty() {
            self.shadow(sorted, var).into_iter().collect()
        } else {
            self.tried(cube, sorted, var, depth)
        }
    }

    fn sorted(&mut self, cube: &[Formula], var: Var) -> Sorted {
        let (mut sorted, x) = (Sorted::default(), self.atoms.number(&var.into()));
        for literal in cube {
            if !mentions(literal, var) {
                sorted.free.push(literal.clone());
                continue;
            }
            let comparison = self.comparison(literal);
            let fits =
                |own: &Comparison| var.sort == Sort::Real || self.is_integer(&own.constraint.poly);
            let Some(Comparison { constraint, denied }) = comparison.filter(fits) else {
                sorted.is_opaque = true;
                continue;
            };
            let holders =
                constraint.poly.variables().filter(|&y| y != x && mentions(self.atom(y), var));
            let periods = holders.map(|y| self.as_remainder(y)?.1.to_i64()).collect_vec();
            let small = periods.iter().flatten().filter(|&&period| period <= MAX_PERIOD);
            sorted.is_opaque |= small.clone().count() < periods.len();
            sorted.periods.extend(small);
            let literal = literal.clone();
            match &coefficients(&constraint.poly, x)[..] {
                _ if !periods.is_empty() => {}
                [rest, slope] if let Some(slope) = slope.as_constant() => {
                    let (rest, sign) = (rest.clone(), constraint.sign);
                    sorted.bounds.push(Bound { literal, slope, rest, sign, denied });
                }
                powers => sorted.curved.push((literal, powers.to_vec())),
            }
        }
        sorted
    }

    /// The value nearest to the edge of `bound` that satisfies it, or that does if any does.
    fn edge(&self, bound: &Bound, var: Var) -> Term {
        let root = bound.rest.scaled(&-bound.slope.recip());
        if var.sort == Sort::Real {
            return self.atoms.term(&root);
        }
        let is_lower = bound.slope.is_positive() && bound.sign != Sign::Zero;
        let nudge = if is_lower { Rat::ONE - bound.slope.recip() } else { Rat::ZERO };
        self.floor(&(root + Poly::constant(nudge)))
    }

    /// The values of `var` that are most worth trying in `cube`: the ends of its range.
    pub fn extremes(&mut self, cube: &[Formula], var: Var) -> Vec<Term> {
        let sorted = self.sorted(cube, var);
        if var.sort == Sort::Bool {
            return vec![Term::TRUE, Term::FALSE];
        } else if let Some(equation) = sorted.equation() {
            return vec![self.edge(equation, var)];
        }
        let near = |bound: &Bound| {
            let edge = self.edge(bound, var);
            if bound.denied { vec![edge.clone() + 1, edge - 1] } else { vec![edge] }
        };
        sorted.bounds.iter().flat_map(near).unique().collect()
    }

    fn at(&mut self, cube: &[Formula], var: Var, value: &Term) -> Option<Cube> {
        self.cube(cube.iter().map(|literal| replaced(literal, var, value)))
    }

    fn at_each(&mut self, cube: &[Formula], var: Var, values: Vec<Term>) -> Vec<(Cube, Term)> {
        values.into_iter().filter_map(|value| Some((self.at(cube, var, &value)?, value))).collect()
    }

    /// Where the inequalities in `var` leave room for it. Any other literal about it is dropped.
    fn shadow(&mut self, sorted: Sorted, var: Var) -> Option<(Cube, Term)> {
        let Sorted { mut free, bounds, .. } = sorted;
        let (lower, upper): (Vec<_>, Vec<_>) =
            bounds.iter().filter(|own| !own.denied).partition(|own| own.slope.is_positive());
        for (low, high) in lower.iter().cartesian_product(&upper) {
            free.push(
                if var.sort == Sort::Real || low.slope.is_one() || high.slope.abs().is_one() {
                    let poly = low.rest.scaled(&high.slope.abs()) + high.rest.scaled(&low.slope);
                    self.atoms.formula(&Constraint { poly, sign: low.sign.max(high.sign) })
                } else {
                    replaced(&high.literal, var, &self.edge(low, var))
                },
            );
        }
        let [least, most] = [(lower, Op::Max), (upper, Op::Min)].map(|(bounds, op)| {
            bounds.iter().map(|own| self.edge(own, var)).reduce(|a, b| a.with(op, b))
        });
        let value = match (least, most, var.sort == Sort::Real) {
            (Some(least), Some(most), true) => (least + most) * Rat::from(2).recip(),
            (Some(least), None, true) => least + 1,
            (None, Some(most), true) => most - 1,
            (least, most, _) if var.sort.is_number() => least.or(most).unwrap_or(Term::int(0)),
            _ => var.into(),
        };
        Some((self.cube(free)?, value))
    }

    /// The cases in which an end of the range of `var` will do, or the top of a parabola, or any
    /// value that is large enough.
    fn tried(
        &mut self,
        cube: &[Formula],
        sorted: Sorted,
        var: Var,
        depth: usize,
    ) -> Vec<(Cube, Term)> {
        // The checker would not follow products within remainders, and such a cube would hide others.
        if !sorted.periods.is_empty() && !sorted.curved.is_empty() {
            return Vec::new();
        }
        let mut values = self.extremes(cube, var);
        let is_endless = sorted.bounds.iter().all(|own| own.slope.is_positive());
        let mut found = Vec::new();
        match &sorted.curved[..] {
            _ if !var.sort.is_integer() => {}
            [(literal @ Term::App(op, _), powers)]
                if let [rest, slope] = &powers[..]
                    && !matches!(op, Op::Eq | Op::Ne) =>
            {
                // The sign of the slope tells which end is best, and proofs are short once it is known.
                let (rest, slope) = (self.atoms.term(rest), self.atoms.term(slope));
                for bound in sorted.bounds.iter().filter(|own| !own.denied) {
                    let sign =
                        slope.with(if bound.slope.is_positive() { Op::Le } else { Op::Gt }, 0);
                    let value = self.edge(bound, var);
                    values.retain(|own| *own != value);
                    found.extend(self.at_each(&[cube, &[sign]].concat(), var, vec![value]));
                }
                let far = [Term::from(var), rest + var, slope - 1].map(|own| own.with(Op::Ge, 0));
                let others = cube.iter().filter(|own| *own != literal).cloned();
                if let Some(far) = self.cube(others.chain(far)).filter(|_| is_endless && depth > 0)
                {
                    found.extend(self.solutions(&far, var, Side::Under, depth - 1));
                }
            }
            curved => {
                for (_, powers) in curved {
                    if let [_, slope, bend] = &powers[..]
                        && let Some(bend) = bend.as_constant().filter(Rat::is_negative)
                    {
                        let top = slope.scaled(&(-(&bend + &bend)).recip());
                        values.push(self.floor(&(top + Poly::constant(Rat::from(2).recip()))));
                    }
                }
            }
        }
        if var.sort.is_number() && sorted.is_opaque {
            values.extend([Int::ZERO, Int::ONE].map(Term::int));
        }
        found.extend(self.at_each(cube, var, values));
        found
    }
}

impl Sorted {
    fn equation(&self) -> Option<&Bound> {
        let equations = self.bounds.iter().filter(|own| own.sign == Sign::Zero && !own.denied);
        equations.min_by_key(|own| own.slope.abs())
    }
}
