//! An exact, incremental simplex over free variables.
//!
//! Each variable is kept as a combination of the constraints that are tight at the current point,
//! and other constraints are only evaluated until one is violated. So the many redundant
//! constraints of an invariant cost little. Pivots follow Bland's rule, and strict constraints use
//! an infinitesimal (Dutertre and de Moura, "A Fast Linear-Arithmetic Solver for DPLL(T)").

use std::rc::Rc;

use invaria_base::{Budget, Stop};

use crate::Rat;

/// Columns from here on stand for the slacks of constraints; those below, for variables.
const SLACK: u32 = 1 << 31;

/// A number, and the coefficient of a positive infinitesimal that is added to it.
type Perturbed = (Rat, Rat);
const ZERO: Perturbed = (Rat::ZERO, Rat::ZERO);

fn add_multiple(total: &mut Perturbed, factor: &Rat, part: &Perturbed) {
    if !part.0.is_zero() {
        total.0 += factor * &part.0;
    }
    if !part.1.is_zero() {
        total.1 += factor * &part.1;
    }
}

/// A constant plus multiples of columns, in ascending order of column.
#[derive(Clone, Debug, Default)]
struct Row {
    constant: Perturbed,
    terms: Vec<(u32, Rat)>,
}

impl Row {
    fn coefficient(&self, column: u32) -> Option<&Rat> {
        let at = self.terms.binary_search_by_key(&column, |term| term.0).ok()?;
        Some(&self.terms[at].1)
    }

    fn plus(&self, factor: &Rat, other: &Row) -> Row {
        let mut terms = Vec::with_capacity(self.terms.len() + other.terms.len());
        let mut own = self.terms.iter().peekable();
        for (column, coefficient) in &other.terms {
            while let Some(term) = own.next_if(|term| term.0 < *column) {
                terms.push(term.clone());
            }
            let mut sum = factor * coefficient;
            if let Some((_, same)) = own.next_if(|term| term.0 == *column) {
                sum += same;
            }
            if !sum.is_zero() {
                terms.push((*column, sum));
            }
        }
        terms.extend(own.cloned());
        let mut constant = self.constant.clone();
        add_multiple(&mut constant, factor, &other.constant);
        Row { constant, terms }
    }
}

/// Multiples of constraints, each given by the number that [`Simplex::add`] returned.
pub type Multipliers = Vec<(usize, Rat)>;

/// A conjunction of linear inequalities, and a point. Cloning is cheap, and serves as backtracking.
#[derive(Clone, Debug, Default)]
pub struct Simplex {
    constraints: Vec<Rc<Row>>,
    /// Each variable in terms of the columns, all of which are 0 at the current point.
    variables: Vec<Rc<Row>>,
    /// The constraints before this one hold at the current point.
    satisfied: usize,
}

impl Simplex {
    /// Adds `terms + constant >= 0`, or `> 0`, and returns its number. A variable appears once.
    pub fn add(&mut self, terms: Vec<(u32, Rat)>, constant: Rat, strict: bool) -> usize {
        self.declare(&terms);
        let constant = (constant, -Rat::from(i32::from(strict)));
        self.constraints.push(Rc::new(Row { constant, terms }));
        self.constraints.len() - 1
    }

    fn declare(&mut self, terms: &[(u32, Rat)]) {
        let count = terms.iter().map(|term| term.0 + 1).max().unwrap_or(0);
        let itself = |x| Rc::new(Row { constant: ZERO, terms: vec![(x, Rat::ONE)] });
        self.variables.extend((self.variables.len() as u32..count).map(itself));
    }

    /// Moves to a point that satisfies every constraint. If there is none, gives positive
    /// multipliers under which the constraints add up to a false constant one.
    pub fn solve(&mut self, budget: &mut Budget) -> Result<Option<Multipliers>, Stop> {
        loop {
            let mut unknown = self.satisfied..self.constraints.len();
            let Some(violated) = unknown.find(|&index| self.slack(index) < ZERO) else {
                self.satisfied = self.constraints.len();
                return Ok(None);
            };
            let row = self.express(&self.constraints[violated]);
            self.charge(&row, budget)?;
            let free = row.terms.iter().filter(|(column, _)| *column < SLACK);
            // A coefficient of 1 or -1 keeps integer points integer.
            let entering = free.min_by_key(|(_, rate)| !rate.abs().is_one());
            match entering.or_else(|| row.terms.iter().find(|(_, rate)| rate.is_positive())) {
                Some(&(column, _)) => self.pivot(violated, row, column),
                None => {
                    let tight = row.terms.iter().map(|(s, rate)| ((s - SLACK) as usize, -rate));
                    return Ok(Some(tight.chain([(violated, Rat::ONE)]).collect()));
                }
            }
            self.satisfied = 0;
        }
    }

    /// The infimum of `terms`, or `None` if they are unbounded below. It must follow a successful
    /// [`Simplex::solve`], and moves the point.
    pub fn minimize(
        &mut self,
        terms: Vec<(u32, Rat)>,
        budget: &mut Budget,
    ) -> Result<Option<Rat>, Stop> {
        self.declare(&terms);
        let objective = Row { constant: ZERO, terms };
        loop {
            let row = self.express(&objective);
            self.charge(&row, budget)?;
            let improving =
                row.terms.iter().find(|(column, rate)| *column < SLACK || rate.is_negative());
            let Some((column, rate)) = improving else { return Ok(Some(row.constant.0)) };
            let distance = |index: usize| {
                let moves = self.constraints[index].terms.iter().filter_map(|(x, coefficient)| {
                    Some(coefficient * self.variables[*x as usize].coefficient(*column)?)
                });
                let speed = Some(moves.sum::<Rat>() * rate).filter(Rat::is_positive)?;
                let slack = self.slack(index);
                Some(((slack.0 / &speed, slack.1 / &speed), index))
            };
            let Some((_, blocking)) = (0..self.constraints.len()).filter_map(distance).min() else {
                return Ok(None);
            };
            self.pivot(blocking, self.express(&self.constraints[blocking]), *column);
        }
    }

    /// The current point, after a successful [`Simplex::solve`].
    pub fn point(&self) -> Vec<Rat> {
        let mut epsilon = Rat::ONE;
        if self.variables.iter().any(|row| !row.constant.1.is_zero())
            || self.constraints.iter().any(|row| !row.constant.1.is_zero())
        {
            let slacks = (0..self.constraints.len()).map(|index| self.slack(index));
            let limits =
                slacks.filter(|slack| slack.1.is_negative()).map(|slack| slack.0 / -slack.1);
            epsilon = limits.fold(epsilon, Rat::min);
        }
        self.variables.iter().map(|row| &row.constant.0 + &epsilon * &row.constant.1).collect()
    }

    /// Gomory's cut for a fractional `variable`: multipliers under which the constraints, if they
    /// are integral, add up to one whose rounding excludes the current point.
    pub fn cut(&self, variable: u32) -> Option<Multipliers> {
        let fractional =
            self.variables[variable as usize].terms.iter().filter(|term| !term.1.is_integer());
        let multiplier = |(column, rate): &(u32, Rat)| {
            Some((column.checked_sub(SLACK)? as usize, Rat::from(rate.ceil()) - rate))
        };
        fractional.map(multiplier).collect()
    }

    /// Pays for a pivot on `row`. Numbers beyond a machine word cost far more, in their divisors.
    fn charge(&self, row: &Row, budget: &mut Budget) -> Result<(), Stop> {
        let words =
            |(_, rate): &(u32, Rat)| rate.numerator().bits().max(rate.denominator().bits()) / 63;
        let large: usize = row.terms.iter().map(words).sum();
        budget
            .spend(1 + (self.constraints.len() / 8 + self.variables.len() * (1 + large) / 2) as u64)
    }

    /// The value of a constraint's left side at the current point.
    fn slack(&self, index: usize) -> Perturbed {
        let constraint = &self.constraints[index];
        let mut total = constraint.constant.clone();
        for (x, coefficient) in &constraint.terms {
            add_multiple(&mut total, coefficient, &self.variables[*x as usize].constant);
        }
        total
    }

    /// A form over the variables, in terms of the columns.
    fn express(&self, form: &Row) -> Row {
        let start = Row { constant: form.constant.clone(), terms: Vec::new() };
        form.terms
            .iter()
            .fold(start, |sum, (x, factor)| sum.plus(factor, &self.variables[*x as usize]))
    }

    /// Makes `constraint`, which `row` expresses, tight, and a column in place of `column`.
    fn pivot(&mut self, constraint: usize, mut row: Row, column: u32) {
        let slack = SLACK + constraint as u32;
        row.terms.insert(row.terms.partition_point(|term| term.0 < slack), (slack, -Rat::ONE));
        let scale = -row.coefficient(column).expect("the pivot is in the row").recip();
        for variable in &mut self.variables {
            if let Some(coefficient) = variable.coefficient(column) {
                *variable = Rc::new(variable.plus(&(coefficient * &scale), &row));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Either answer carries its own evidence, so no other solver is needed to judge it.
    #[test]
    fn gives_a_point_or_a_refutation_and_a_true_minimum() {
        let (mut random, budget) = (fastrand::Rng::with_seed(3), &mut Budget::unlimited());
        let mut refuted = 0;
        for _ in 0..500 {
            let mut form = || (0..3).map(|x| (x, Rat::from(random.i64(-4..5)))).collect::<Vec<_>>();
            let (objective, forms) = (form(), [(); 7].map(|()| form()));
            let rows = forms.map(|terms| (terms, Rat::from(random.i64(-6..9)), random.bool()));
            let mut simplex = Simplex::default();
            for (terms, constant, strict) in rows.clone() {
                simplex.add(terms, constant, strict);
            }
            let holds =
                |value: Rat, strict: bool| value.is_positive() || value.is_zero() && !strict;
            if let Some(weights) = simplex.solve(budget).unwrap() {
                for x in 0..3 {
                    assert!(
                        weights.iter().map(|(i, w)| w * &rows[*i].0[x].1).sum::<Rat>().is_zero()
                    );
                }
                let constant = weights.iter().map(|(i, weight)| weight * &rows[*i].1).sum();
                assert!(weights.iter().all(|(_, weight)| weight.is_positive()));
                assert!(!holds(constant, weights.iter().any(|(i, _)| rows[*i].2)));
                refuted += 1;
                continue;
            }
            let point = simplex.point();
            for (terms, constant, strict) in &rows {
                let value: Rat = terms.iter().map(|(x, a)| a * &point[*x as usize]).sum();
                assert!(holds(value + constant, *strict));
            }
            let least = simplex.minimize(objective.clone(), budget).unwrap();
            let mut reaches_below = |bound: Rat| {
                let mut below = simplex.clone();
                below.add(objective.iter().map(|(x, a)| (*x, -a)).collect(), bound, true);
                below.solve(budget).unwrap().is_none()
            };
            match least {
                Some(least) => assert!(reaches_below(&least + Rat::ONE) && !reaches_below(least)),
                None => assert!(reaches_below(Rat::from(-1_000_000))),
            }
        }
        assert!((50..450).contains(&refuted));
    }
}
