//! The shadow of polynomial constraints on two variables: substitution, and then Fourier-Motzkin
//! elimination of each monomial. Where a limit is reached, rows are dropped and the shadow grows.

use std::collections::BTreeMap;

use invaria_logic::{Constraint, Sign};
use invaria_math::{Monomial, Poly, Rat};
use itertools::Itertools;

use super::figure::{Clause, MAX_CASES, both};

/// The most pairs of rows that are combined for one region.
const MAX_PAIRS: usize = 20_000;
/// The most terms that one substitution replaces in one row.
const MAX_REPLACED: usize = 64;

/// Two variables of a figure.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub axes: [u32; 2],
    pub integers: &'a [bool],
}

impl Plane<'_> {
    /// The numbers of variables in `clause` that are on the axes, and that are not.
    fn count(self, clause: &Clause) -> (usize, usize) {
        let variables = clause.iter().flatten().flat_map(|row| row.0.poly.variables()).unique();
        let (own, others): (Vec<_>, Vec<_>) = variables.partition(|x| self.axes.contains(x));
        (own.len(), others.len())
    }

    /// Whether the shadow of `clauses` says all that they do.
    pub fn shows_all(self, clauses: &[Clause]) -> bool {
        clauses.iter().all(|clause| self.count(clause).1 == 0)
            && clauses.iter().fold(1, |n, own| own.len().saturating_mul(n)) <= MAX_CASES
    }

    /// Cases over the two variables that cover every state in which `clauses` hold.
    pub fn project(self, clauses: &[Clause]) -> Vec<Vec<Constraint>> {
        let (plain, choices): (Vec<_>, Vec<_>) = clauses.iter().partition(|own| own.len() == 1);
        let choices = choices.into_iter().filter(|own| own.is_empty() || self.count(own).0 > 0);
        let choices = choices.sorted_by_cached_key(|own| self.count(own).1);
        let cases = choices.fold(vec![Vec::new()], |all, own| both(&all, own).unwrap_or(all));
        let shadow = |case: &Vec<_>| {
            let rows = plain.iter().flat_map(|own| &own[0]).chain(case).map(|row| row.0.clone());
            self.eliminate(self.substitute(rows.collect()), MAX_PAIRS / cases.len())
        };
        cases.iter().filter_map(shadow).collect()
    }

    /// Uses up the equations that can be solved for another variable.
    fn substitute(self, mut rows: Vec<Constraint>) -> Vec<Constraint> {
        loop {
            let equations = rows.iter().enumerate().filter(|(_, row)| row.sign == Sign::Zero);
            let solvable = equations.filter_map(|(at, row)| {
                let lone = row.poly.lone_variables().map(|(x, _)| x);
                Some((row.poly.degree(), at, lone.filter(|x| !self.axes.contains(x)).min()?))
            });
            let Some((_, at, x)) = solvable.min() else { return rows };
            let (pivot, x) = (rows.remove(at).poly, Monomial::variable(x));
            rows.retain_mut(|row| {
                (0..MAX_REPLACED).any(|_| {
                    let found = row.poly.terms().iter().find(|(own, _)| x.divides(own));
                    let Some((monomial, c)) = found else { return true };
                    let factor = -(c / &pivot.coefficient(&x));
                    row.poly = row.poly.plus_multiple(&factor, &monomial.without(&x), &pivot);
                    false
                })
            });
        }
    }

    /// The rows over the axes alone, unless they are found to contradict each other.
    fn eliminate(self, rows: Vec<Constraint>, mut pairs: usize) -> Option<Vec<Constraint>> {
        let halves = |row: Constraint| match row.sign {
            Sign::Zero => [-&row.poly, row.poly]
                .map(|poly| Constraint { poly, sign: Sign::NonNegative })
                .into(),
            _ => vec![row],
        };
        let mut tightest = BTreeMap::new();
        rows.into_iter().flat_map(halves).try_for_each(|row| self.add(row, &mut tightest))?;
        while let Some(monomial) = self.cheapest(tightest.values()) {
            let taken = tightest.extract_if(.., |own, _| !own.coefficient(&monomial).is_zero());
            let (below, above): (Vec<_>, Vec<_>) = taken
                .map(|(_, row)| row)
                .partition(|row| row.poly.coefficient(&monomial).is_positive());
            let Some(left) = pairs.checked_sub(below.len() * above.len()) else { continue };
            pairs = left;
            for (a, b) in below.iter().cartesian_product(&above) {
                let factor = -(a.poly.coefficient(&monomial) / b.poly.coefficient(&monomial));
                let poly = a.poly.plus_multiple(&factor, &Monomial::one(), &b.poly);
                self.add(Constraint { poly, sign: a.sign.max(b.sign) }, &mut tightest)?;
            }
        }
        for (shape, row) in &tightest {
            let Some(other) = tightest.get(&-shape) else { continue };
            let gap = row.poly.constant_term() + other.poly.constant_term();
            row.sign.max(other.sign).admits(&gap).then_some(())?;
        }
        let whole = |(shape, row): (&Poly, &Constraint)| match tightest.get(&-shape) {
            Some(other) if other.poly == -&row.poly => {
                (row.poly < other.poly).then(|| Constraint { sign: Sign::Zero, ..row.clone() })
            }
            _ => Some(row.clone()),
        };
        Some(tightest.iter().filter_map(whole).sorted_by_key(|row| row.sign).collect())
    }

    /// Keeps `row` if it is the tightest of its shape. Fails if it is false.
    fn add(self, row: Constraint, tightest: &mut BTreeMap<Poly, Constraint>) -> Option<()> {
        if let Some(value) = row.poly.as_constant() {
            return row.sign.admits(&value).then_some(());
        }
        let row = row.normalized(row.poly.variables().all(|x| self.integers[x as usize]));
        let shape = row.poly.variable_terms().iter().cloned().collect();
        let slack = |row: &Constraint| (row.poly.constant_term(), row.sign != Sign::Positive);
        if tightest.get(&shape).is_none_or(|old| slack(&row) < slack(old)) {
            tightest.insert(shape, row);
        }
        Some(())
    }

    /// The monomial with another variable in it whose elimination makes the fewest rows.
    fn cheapest<'r>(self, rows: impl Iterator<Item = &'r Constraint>) -> Option<Monomial> {
        let mut counts = BTreeMap::<_, [usize; 2]>::new();
        for (monomial, c) in rows.flat_map(|row| row.poly.terms()) {
            if monomial.factors().iter().any(|x| !self.axes.contains(x)) {
                counts.entry(monomial).or_default()[usize::from(*c > Rat::ZERO)] += 1;
            }
        }
        counts.into_iter().min_by_key(|(_, [a, b])| a * b).map(|(own, _)| own.clone())
    }
}
