//! The double description of a cone: its constraints and its generators, both minimal.

use std::cmp::Reverse;
use std::collections::HashSet;

use invaria_base::{Budget, Stop};

use super::bits::{BitMatrix, count, is_subset};
use super::{Frame, Span};

#[derive(Clone, Debug)]
pub(super) struct Cone {
    width: usize,
    pub constraints: Span,
    pub generators: Span,
    /// For each ray, the inequalities that it lies on.
    pub tight: BitMatrix,
}

impl Cone {
    /// The cone that both `constraints` and `generators` describe, perhaps with redundancy.
    pub fn described(
        width: usize,
        mut constraints: Span,
        mut generators: Span,
        budget: &mut Budget,
    ) -> Result<Cone, Stop> {
        for rays in [&mut constraints.rays, &mut generators.rays] {
            let mut seen = HashSet::with_capacity(rays.len());
            rays.retain(|ray| !ray.is_zero() && seen.insert(ray.clone()));
        }
        let mut tight = BitMatrix::new(generators.rays.len(), constraints.rays.len());
        for (row, ray) in generators.rays.iter().enumerate() {
            budget.spend(ray.cost() * (4 + constraints.rays.len() as u64 / 2))?;
            for (column, inequality) in constraints.rays.iter().enumerate() {
                if ray.dot(inequality).is_zero() {
                    tight.set(row, column);
                }
            }
        }
        let cone = Cone { width, constraints, generators, tight };
        cone.pruned(budget)?.dual().pruned(budget).map(Cone::dual)
    }

    /// The part that obeys `more` constraints.
    pub fn cut(self, more: &Span, budget: &mut Budget) -> Result<Cone, Stop> {
        let Cone { width, mut constraints, generators, tight } = self;
        let mut frame = Frame { width, generators, tight, equalities: constraints.lines.len() };
        let mut changed = false;
        for (row, equality) in more.rows() {
            if frame.cut(row, equality, budget)? {
                constraints.push(row.clone(), equality);
                changed = true;
            }
        }
        let cone = Cone { width, constraints, generators: frame.generators, tight: frame.tight };
        if changed { cone.dual().pruned(budget).map(Cone::dual) } else { Ok(cone) }
    }

    /// The least cone that holds this one and `more` generators.
    pub fn extend(self, more: &Span, budget: &mut Budget) -> Result<Cone, Stop> {
        self.dual().cut(more, budget).map(Cone::dual)
    }

    /// The cone that `generators` span.
    pub fn spanned(width: usize, generators: &Span, budget: &mut Budget) -> Result<Cone, Stop> {
        let Frame { generators: axes, tight, .. } = Frame::whole(width);
        let origin = Cone { width, constraints: axes, generators: Span::default(), tight };
        origin.extend(generators, budget)
    }

    /// The same cone with its columns reordered. Those left out must be unconstrained.
    pub fn select(&self, sources: &[Option<usize>]) -> Cone {
        let [constraints, generators] = [&self.constraints, &self.generators].map(|span| {
            let mut span = span.map(|row| row.select(sources));
            span.normalize();
            span
        });
        Cone { width: sources.len(), constraints, generators, tight: self.tight.clone() }
    }

    /// Whether the two are the same set.
    pub fn equals(&self, other: &Cone) -> bool {
        let (own, other) = (&self.constraints, &other.constraints);
        own.lines == other.lines
            && own.rays.len() == other.rays.len()
            && own.rays.iter().all(|ray| other.rays.contains(ray))
    }

    fn dual(self) -> Cone {
        let Cone { width, constraints, generators, tight } = self;
        Cone { width, constraints: generators, generators: constraints, tight: tight.transposed() }
    }

    /// Without redundant generators. A ray on every inequality is a line, and one that lies on
    /// no inequality but those of another is not extreme.
    fn pruned(mut self, budget: &mut Budget) -> Result<Cone, Stop> {
        let rays = std::mem::take(&mut self.generators.rays);
        let mut order: Vec<usize> = (0..rays.len()).collect();
        order.sort_by_cached_key(|&ray| Reverse(count(self.tight.row(ray))));
        let mut extreme: Vec<usize> = Vec::new();
        for ray in order {
            let own = self.tight.row(ray);
            budget.spend(2 + (extreme.len() + own.len() * 64) as u64 / 16)?;
            if count(own) == self.tight.columns() {
                self.generators.lines.push(rays[ray].clone());
            } else if !extreme.iter().any(|&other| is_subset(own, self.tight.row(other))) {
                extreme.push(ray);
            }
        }
        extreme.sort_unstable();
        self.generators.rays = extreme.iter().map(|&ray| rays[ray].clone()).collect();
        self.tight = self.tight.select(extreme);
        for span in [&mut self.generators, &mut self.constraints] {
            budget.spend((span.lines.len() * (span.lines.len() + span.rays.len() / 4)) as u64)?;
            span.normalize();
        }
        Ok(self)
    }
}
