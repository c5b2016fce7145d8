//! Closed convex polyhedra, as products of blocks.

use std::fmt;

use invaria_base::{Budget, Stop};

use super::block::{Block, is_vertex};
use super::cone::Cone;
use super::{Constraint, Relation, Row, Span};
use crate::{Int, Rat, connected};

/// A closed convex polyhedron over the rationals. A variable that it does not mention is free.
/// Variables should be small numbers: some operations index by them.
#[derive(Clone)]
pub struct Polyhedron {
    /// Over disjoint variables; `None` for the empty set.
    blocks: Option<Vec<Block>>,
}

/// The blocks of two polyhedra within one part of their common partition.
#[derive(Default)]
pub(super) struct Pair<'a> {
    pub variables: Vec<u32>,
    pub sides: [Vec<&'a Block>; 2],
}

impl<'a> Pair<'a> {
    pub fn absorb(&mut self, other: Pair<'a>) {
        self.variables.extend(other.variables);
        self.variables.sort_unstable();
        self.sides.iter_mut().zip(other.sides).for_each(|(own, other)| own.extend(other));
    }

    pub fn cone(&self, side: usize, budget: &mut Budget) -> Result<Cone, Stop> {
        Block::product(&self.sides[side], &self.variables, budget)
    }

    fn vertices(&self) -> [usize; 2] {
        self.sides.each_ref().map(|side| {
            side.iter().fold(1, |all: usize, block| all.saturating_mul(block.vertices().count()))
        })
    }

    fn hull(&self, budget: &mut Budget) -> Result<Vec<Block>, Stop> {
        let [first, second] = self.vertices();
        let larger = usize::from(second > first);
        let more = Block::product_generators(&self.sides[1 - larger], &self.variables, budget)?;
        let cone = self.cone(larger, budget)?.extend(&more, budget)?;
        Block::factors(&self.variables, cone, budget)
    }
}

/// Those of `blocks` that lie in `part`, which splits none.
fn within<'a>(blocks: &'a [Block], part: &[u32]) -> Vec<&'a Block> {
    blocks.iter().filter(|block| part.binary_search(&block.variables[0]).is_ok()).collect()
}

impl Polyhedron {
    /// The whole space.
    pub const UNIVERSE: Polyhedron = Polyhedron { blocks: Some(Vec::new()) };
    /// The empty set.
    pub const EMPTY: Polyhedron = Polyhedron { blocks: None };

    pub(super) fn of(blocks: Vec<Block>) -> Polyhedron {
        Polyhedron { blocks: Some(blocks) }
    }

    fn blocks(&self) -> &[Block] {
        self.blocks.as_deref().unwrap_or_default()
    }

    /// The solutions of `constraints`, of which the strict ones count as closed.
    pub fn new(constraints: &[Constraint], budget: &mut Budget) -> Result<Polyhedron, Stop> {
        Polyhedron::UNIVERSE.meet(constraints, budget)
    }

    /// The polyhedron that `generators` span, in the form that [`Polyhedron::generators`] gives.
    pub fn spanned(
        variables: &[u32],
        generators: &Span,
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        if !generators.rays.iter().any(is_vertex) {
            return Ok(Polyhedron::EMPTY);
        }
        let cone = Cone::spanned(variables.len() + 1, generators, budget)?;
        Block::factors(variables, cone, budget).map(Polyhedron::of)
    }

    /// Whether there is no point in this.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_none()
    }

    /// The fewest constraints that describe this.
    pub fn constraints(&self) -> Vec<Constraint> {
        match &self.blocks {
            Some(blocks) => blocks.iter().flat_map(Block::constraints).collect(),
            None => vec![Constraint::FALSE],
        }
    }

    /// The fewest generators, over rising `variables` that cover this polyhedron's. A row's first
    /// entry is 0 for a direction; for a vertex, it is the denominator of the others.
    pub fn generators(&self, variables: &[u32], budget: &mut Budget) -> Result<Span, Stop> {
        let Some(blocks) = &self.blocks else { return Ok(Span::default()) };
        Block::product_generators(&blocks.iter().collect::<Vec<_>>(), variables, budget)
    }

    /// The number of generators stored, which is what one query costs.
    pub fn size(&self) -> usize {
        self.blocks().iter().map(|block| block.cone.generators.rows().count()).sum()
    }

    /// The least value of the sum of `terms`, unless there is none.
    pub fn minimum(&self, terms: &[(u32, Int)]) -> Option<Rat> {
        let (mut least, mut bound) = (Rat::ZERO, 0);
        for block in self.blocks.as_ref()? {
            let own = terms.iter().filter(|(x, _)| block.column(*x).is_some()).count();
            if own > 0 {
                least += block.minimum(terms)?;
                bound += own;
            }
        }
        (bound == terms.len()).then_some(least)
    }

    /// Whether `constraint` holds at every point.
    pub fn entails(&self, constraint: &Constraint) -> bool {
        let least =
            |c: &Constraint| Some(self.minimum(c.terms())? + Rat::from(c.constant().clone()));
        self.is_empty()
            || least(constraint).is_some_and(|least_value| match constraint.relation() {
                Relation::AtLeast => !least_value.is_negative(),
                Relation::Above => least_value.is_positive(),
                Relation::Equal => {
                    least_value.is_zero() && self.entails(&constraint.flipped(Relation::AtLeast))
                }
            })
    }

    /// Whether every point of `other` is in this.
    pub fn includes(&self, other: &Polyhedron) -> bool {
        let covers = |block: &Block| match other
            .blocks()
            .iter()
            .find(|own| own.variables == block.variables)
        {
            Some(own) if own.equals(block) => true,
            Some(own) => {
                let mut rows = block.cone.constraints.rows();
                rows.all(|(row, equality)| own.cone.generators.obeys(row, equality))
            }
            None => block.constraints().all(|constraint| other.entails(&constraint)),
        };
        other.is_empty() || !self.is_empty() && self.blocks().iter().all(covers)
    }

    /// The part that satisfies `constraints`, of which the strict ones count as closed.
    pub fn meet(
        &self,
        constraints: &[Constraint],
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        self.image(constraints, Some, budget)
    }

    /// The projection on the variables to `keep`.
    pub fn project(
        &self,
        keep: impl Fn(u32) -> bool,
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        self.image(&[], |variable| keep(variable).then_some(variable), budget)
    }

    /// The image under a relation: meets `constraints`, projects away each variable that has no
    /// new `name`, and renames the others, which must stay distinct.
    pub fn image(
        &self,
        constraints: &[Constraint],
        name: impl Fn(u32) -> Option<u32>,
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        let Some(blocks) = &self.blocks else { return Ok(Polyhedron::EMPTY) };
        budget.spend((8 + constraints.len() * (4 + self.size() / 4) + 4 * blocks.len()) as u64)?;
        let fresh: Vec<&Constraint> = constraints.iter().filter(|c| !self.entails(c)).collect();
        if fresh.iter().any(|constraint| constraint.terms().is_empty()) {
            return Ok(Polyhedron::EMPTY);
        }
        let supports = fresh.iter().map(|constraint| constraint.variables().collect());
        let mut parts =
            connected(blocks.iter().map(|block| block.variables.clone()).chain(supports));
        // A guard that fails is best met before the large blocks are touched.
        parts.sort_by_key(Vec::len);
        let mut image = Vec::new();
        for part in parts {
            let mut cuts = Span::default();
            for constraint in fresh.iter().filter(|c| part.contains(&c.terms()[0].0)) {
                cuts.push(constraint.to_row(&part), constraint.is_equality());
            }
            let dropped = (0..part.len()).filter(|&index| name(part[index]).is_none());
            let lines: Vec<Row> = dropped.map(|at| Row::unit(part.len() + 1, at + 1)).collect();
            let (uncut, gone) = (cuts.rows().next().is_none(), lines.len() == part.len());
            let old = within(blocks, &part);
            if uncut && gone {
                continue;
            } else if uncut && lines.is_empty() {
                image.extend(old.into_iter().cloned());
                continue;
            }
            let cone = Block::product(&old, &part, budget)?.cut(&cuts, budget)?;
            if !cone.generators.rays.iter().any(is_vertex) {
                return Ok(Polyhedron::EMPTY);
            } else if !gone {
                let cone = cone.extend(&Span { lines, rays: Vec::new() }, budget)?;
                image.extend(Block::factors(&part, cone, budget)?);
            }
        }
        let renamed = image.iter().map(|block| block.renamed(|old| name(old).unwrap_or(old)));
        Ok(Polyhedron::of(renamed.collect()))
    }

    /// The least closed polyhedron that includes both.
    pub fn hull(&self, other: &Polyhedron, budget: &mut Budget) -> Result<Polyhedron, Stop> {
        self.join(other, usize::MAX, budget)
    }

    /// A polyhedron that includes both. It relates independent blocks only while their product
    /// has at most `vertices`, and is the hull if that is never exceeded.
    pub fn join(
        &self,
        other: &Polyhedron,
        vertices: usize,
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        budget.spend(8 + (self.size() + other.size()) as u64)?;
        if self.includes(other) {
            return Ok(self.clone());
        } else if other.includes(self) {
            return Ok(other.clone());
        }
        let (mut blocks, mut pairs) = self.align(other);
        pairs.retain(|pair| pair.sides.iter().all(|side| !side.is_empty()));
        pairs.sort_by_cached_key(|pair| pair.vertices().into_iter().max());
        let mut merged = Pair::default();
        for pair in pairs {
            let mut sizes = merged.vertices().into_iter().zip(pair.vertices());
            if sizes.any(|(a, b)| a.saturating_mul(b) > vertices) {
                blocks.extend(std::mem::take(&mut merged).hull(budget)?);
            }
            merged.absorb(pair);
        }
        blocks.extend(merged.hull(budget)?);
        Ok(Polyhedron::of(blocks))
    }

    /// The blocks that the two share, and the rest in pairs.
    pub(super) fn align<'a>(&'a self, other: &'a Polyhedron) -> (Vec<Block>, Vec<Pair<'a>>) {
        let both = self.blocks().iter().chain(other.blocks());
        let (mut shared, mut pairs) = (Vec::new(), Vec::new());
        for variables in connected(both.map(|block| block.variables.iter().copied())) {
            let sides = [self, other].map(|side| within(side.blocks(), &variables));
            match (&sides[0][..], &sides[1][..]) {
                ([a], [b]) if a.equals(b) => shared.push(Block::clone(a)),
                _ => pairs.push(Pair { variables, sides }),
            }
        }
        (shared, pairs)
    }
}

impl PartialEq for Polyhedron {
    fn eq(&self, other: &Polyhedron) -> bool {
        self.is_empty() == other.is_empty() && self.align(other).1.is_empty()
    }
}

impl fmt::Debug for Polyhedron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.constraints().fmt(f)
    }
}
