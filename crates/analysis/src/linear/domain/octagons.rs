//! Bounds on the sums and differences of two variables, after Miné, "The octagon abstract domain"
//! (2006). Bounds are machine integers, rounded outwards.

use invaria_base::{Budget, Stop};
use invaria_math::Int;
use invaria_math::polyhedra::{Constraint, Relation};

use super::Domain;

pub struct Octagons;

/// No bound. Finite ones stay below this in size, so that no sum of two overflows.
const NONE: i64 = i64::MAX / 2;

/// Node `2*x` stands for the variable `x`, and node `2*x + 1` for its opposite.
#[derive(Clone)]
pub struct Octagon {
    nodes: usize,
    /// The upper bound of each difference of two nodes.
    bounds: Vec<i64>,
    /// Whether each bound is the least that the others imply.
    closed: bool,
}

fn node((variable, coefficient): &(u32, Int)) -> usize {
    2 * *variable as usize + usize::from(coefficient.is_negative())
}

fn sum(a: i64, b: i64) -> i64 {
    if a == NONE || b == NONE { NONE } else { (a + b).clamp(-NONE, NONE) }
}

fn divide_upwards(value: &Int, divisor: &Int) -> Int {
    -(-value).div_euclid(divisor)
}

impl Octagon {
    fn from_fn(nodes: usize, bound: impl Fn(usize, usize) -> i64) -> Octagon {
        let bounds = (0..nodes).flat_map(|a| (0..nodes).map(move |b| (a, b)));
        Octagon { nodes, bounds: bounds.map(|(a, b)| bound(a, b)).collect(), closed: true }
    }

    fn get(&self, a: usize, b: usize) -> i64 {
        match a.max(b) < self.nodes {
            true => self.bounds[a * self.nodes + b],
            false => NONE * i64::from(a != b),
        }
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.nodes).flat_map(|a| (0..=a | 1).map(move |b| (a, b))).filter(|(a, b)| a != b)
    }

    /// Twice the greatest value of the sum of `terms`, if that is known to be finite.
    fn twice_greatest<'a>(&self, terms: impl IntoIterator<Item = &'a (u32, Int)>) -> Option<Int> {
        let terms: Vec<_> = terms.into_iter().collect();
        let times = |bound: i64, factor: Int| (bound != NONE).then(|| Int::new(bound) * factor);
        match terms[..] {
            [a, b] if a.1.abs() == b.1.abs() => {
                times(self.get(node(a), node(b) ^ 1), a.1.abs() * Int::new(2))
            }
            _ => terms.iter().map(|t| times(self.get(node(t), node(t) ^ 1), t.1.abs())).sum(),
        }
    }

    /// Bounds each term of `-inequality`, and each two of one size, by the bounds of the others.
    fn propagate(&mut self, inequality: &Constraint, touched: &mut [bool]) {
        let terms = inequality.terms();
        for (i, j) in (0..terms.len()).flat_map(|i| (0..=i).map(move |j| (i, j))) {
            let others = terms.iter().enumerate().filter(|&(k, _)| k != i && k != j);
            if terms[i].1.abs() == terms[j].1.abs()
                && let Some(rest) = self.twice_greatest(others.map(|(_, term)| term))
            {
                let twice = rest + inequality.constant() * Int::new(2);
                let scale = terms[i].1.abs() * Int::new(if i == j { 1 } else { 2 });
                let bound = divide_upwards(&twice, &scale).clamp(Int::new(-NONE), Int::new(NONE));
                let (a, b, bound) =
                    (node(&terms[i]), node(&terms[j]), bound.to_i64().unwrap_or(NONE));
                if bound < self.get(a ^ 1, b) {
                    self.bounds[(a ^ 1) * self.nodes + b] = bound;
                    self.bounds[(b ^ 1) * self.nodes + a] = bound;
                    (touched[a / 2], touched[b / 2]) = (true, true);
                }
            }
        }
    }

    /// Closes a matrix that was closed but for bounds between `touched` variables, and says
    /// whether the octagon has a point.
    fn close(&mut self, touched: &mut [bool], budget: &mut Budget) -> Result<bool, Stop> {
        let nodes = self.nodes;
        for via in (0..nodes).filter(|via| touched[via / 2]) {
            let onward = self.bounds[via * nodes..][..nodes].to_vec();
            let mut work = nodes;
            for row in self.bounds.chunks_mut(nodes).filter(|row| row[via] != NONE) {
                let first = row[via];
                row.iter_mut()
                    .zip(&onward)
                    .for_each(|(own, &then)| *own = sum(first, then).min(*own));
                work += nodes;
            }
            budget.spend(work as u64 / 16)?;
        }
        touched.fill(false);
        let alone: Vec<i64> = (0..nodes).map(|a| self.get(a, a ^ 1)).collect();
        budget.spend((nodes * nodes) as u64 / 8)?;
        *self = Octagon::from_fn(nodes, |a, b| match sum(alone[a], alone[b ^ 1]) {
            NONE => self.get(a, b),
            twice => self.get(a, b).min((twice + 1).div_euclid(2)),
        });
        Ok((0..nodes).all(|a| self.get(a, a) >= 0))
    }
}

impl Domain for Octagons {
    type Set = Option<Octagon>;
    const EMPTY: Self::Set = None;
    const UNIVERSE: Self::Set = Some(Octagon { nodes: 0, bounds: Vec::new(), closed: true });

    fn constraints(set: &Self::Set) -> Vec<Constraint> {
        let Some(octagon) = set else { return vec![Constraint::FALSE] };
        let term = |node: usize, size: i64| {
            ((node / 2) as u32, Int::new(if node.is_multiple_of(2) { size } else { -size }))
        };
        let constraint = |(a, b): (usize, usize)| {
            let bound = octagon.get(a, b);
            let by_intervals = sum(octagon.get(a, a ^ 1), octagon.get(b ^ 1, b));
            let terms = match bound {
                NONE => return None,
                _ if a == b ^ 1 => vec![term(b, 2)],
                _ if by_intervals != NONE && by_intervals <= 2 * bound => return None,
                _ => vec![term(a, -1), term(b, 1)],
            };
            Some(Constraint::new(terms, Int::new(bound), Relation::AtLeast))
        };
        octagon.pairs().filter_map(constraint).collect()
    }

    fn includes(set: &Self::Set, other: &Self::Set) -> bool {
        let Some(other) = other else { return true };
        set.as_ref().is_some_and(|own| own.pairs().all(|(a, b)| other.get(a, b) <= own.get(a, b)))
    }

    fn entails(set: &Self::Set, constraint: &Constraint) -> bool {
        let Some(octagon) = set else { return true };
        constraint.complements().iter().all(|outside| {
            octagon.twice_greatest(outside.terms()).is_some_and(|twice| {
                let most = twice + outside.constant() * Int::new(2);
                most.is_negative() || most.is_zero() && outside.relation() == Relation::Above
            })
        })
    }

    fn image(
        set: &Self::Set,
        constraints: &[Constraint],
        name: impl Fn(u32) -> Option<u32>,
        budget: &mut Budget,
    ) -> Result<Self::Set, Stop> {
        let Some(old) =
            set.as_ref().filter(|_| constraints.iter().all(|c| c.truth() != Some(false)))
        else {
            return Ok(None);
        };
        let mentioned = constraints.iter().flat_map(Constraint::variables).map(|x| x as usize + 1);
        let variables = mentioned.fold(old.nodes / 2, usize::max);
        budget.spend((8 + variables * variables + 32 * constraints.len()) as u64)?;
        let mut octagon = Octagon::from_fn(2 * variables, |a, b| old.get(a, b));
        let mut touched = vec![!old.closed; variables];
        let halves: Vec<_> = constraints.iter().flat_map(Constraint::inequalities).collect();
        for _ in 0..2 {
            halves.iter().for_each(|half| octagon.propagate(half, &mut touched));
            if touched.contains(&true) && !octagon.close(&mut touched, budget)? {
                return Ok(None);
            }
        }
        let mut sources = Vec::new();
        for (old, new) in (0..variables).filter_map(|old| Some((old, name(old as u32)? as usize))) {
            sources.resize(sources.len().max(new + 1), None);
            sources[new] = Some(old);
        }
        let source = |node: usize| Some(2 * sources[node / 2]? + node % 2);
        Ok(Some(Octagon::from_fn(2 * sources.len(), |a, b| match (source(a), source(b)) {
            (Some(a), Some(b)) => octagon.get(a, b),
            _ => NONE * i64::from(a != b),
        })))
    }

    fn join(&self, a: &Self::Set, b: &Self::Set, budget: &mut Budget) -> Result<Self::Set, Stop> {
        let (Some(a), Some(b)) = (a, b) else { return Ok(a.as_ref().or(b.as_ref()).cloned()) };
        budget.spend(a.bounds.len() as u64 / 8)?;
        let joined = Octagon::from_fn(a.nodes.min(b.nodes), |i, j| a.get(i, j).max(b.get(i, j)));
        Ok(Some(Octagon { closed: a.closed && b.closed, ..joined }))
    }

    /// The result is left open: closing it could undo the widening.
    fn widen(
        &self,
        old: &Self::Set,
        larger: &Self::Set,
        _: &mut Budget,
    ) -> Result<Self::Set, Stop> {
        let (Some(old), Some(new)) = (old, larger) else { return Ok(larger.clone()) };
        let stable = |a, b| if new.get(a, b) <= old.get(a, b) { old.get(a, b) } else { NONE };
        Ok(Some(Octagon { closed: false, ..Octagon::from_fn(new.nodes, stable) }))
    }
}
