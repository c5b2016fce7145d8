//! The standard widening of Cousot and Halbwachs (1978, 1979), and that of Bagnara, Hill, Ricci and
//! Zaffanella, "Precise widening operators for convex polyhedra" (2003).

use std::cmp::Reverse;
use std::collections::HashSet;

use invaria_base::{Budget, Stop};

use super::block::{Block, is_vertex};
use super::cone::Cone;
use super::polyhedron::Pair;
use super::{Constraint, Polyhedron, Relation, Row, Span};
use crate::Int;

impl Polyhedron {
    /// The standard widening: keeps those constraints of `larger`, which must include this, that
    /// could stand in for one of this polyhedron's.
    pub fn widen(&self, larger: &Polyhedron, budget: &mut Budget) -> Result<Polyhedron, Stop> {
        if self.is_empty() {
            return Ok(larger.clone());
        }
        let (mut blocks, pairs) = self.align(larger);
        for pair in pairs {
            let step = Step::of(&pair, budget)?;
            blocks.extend(Block::factors(&pair.variables, step.standard(budget)?, budget)?);
        }
        Ok(Polyhedron::of(blocks))
    }

    /// Miné's lower widening, from "Inferring sufficient conditions with backward polyhedral
    /// under-approximations" (2012): the span of those generators, over `variables`, that obey
    /// `constraints`. No chain of these shrinks for ever.
    pub fn widen_downwards(
        &self,
        constraints: &[Constraint],
        variables: &[u32],
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        let Span { lines, rays } = self.generators(variables, budget)?;
        let halves = constraints.iter().flat_map(Constraint::inequalities);
        let rows: Vec<_> = halves.map(|half| (half.to_row(variables), half.relation())).collect();
        let obeys = |ray: &Row| {
            rows.iter().all(|(row, relation)| {
                row.dot(ray).signum() >= i32::from(*relation == Relation::Above && is_vertex(ray))
            })
        };
        let all = lines.iter().map(Row::negated).chain(lines.iter().cloned()).chain(rays);
        let kept = Span { lines: Vec::new(), rays: all.filter(obeys).collect() };
        Polyhedron::spanned(variables, &kept, budget)
    }

    /// A widening that lies between `larger`, which must include this, and the standard one.
    pub fn widen_precisely(
        &self,
        larger: &Polyhedron,
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        let (mut blocks, pairs) = self.align(larger);
        if self.is_empty() || pairs.is_empty() {
            return Ok(larger.clone());
        }
        let mut merged = Pair::default();
        pairs.into_iter().for_each(|pair| merged.absorb(pair));
        let cone = Step::of(&merged, budget)?.precise(budget)?;
        blocks.extend(Block::factors(&merged.variables, cone, budget)?);
        Ok(Polyhedron::of(blocks))
    }
}

/// A measure that cannot fall for ever while polyhedra grow: equalities, missing lines,
/// inequalities, vertices, and then the rays by their number of zeros.
fn rank(cone: &Cone) -> impl Ord + use<> {
    let Span { lines, rays } = &cone.generators;
    let mut directions = vec![0; rays[0].width()];
    for ray in rays.iter().filter(|ray| !is_vertex(ray)) {
        directions[ray.width() - ray.support().count()] += 1;
    }
    let facets = cone.constraints.rays.iter().filter(|row| !is_trivial(row)).count();
    let vertices = rays.iter().filter(|ray| is_vertex(ray)).count();
    (cone.constraints.lines.len(), Reverse(lines.len()), facets, vertices, directions)
}

fn is_trivial(constraint: &Row) -> bool {
    constraint.support().all(|column| column == 0)
}

/// One step of growth, with the constraints of the new polyhedron divided by their fate.
struct Step {
    width: usize,
    old: Cone,
    new: Cone,
    stable: Span,
    unstable: Vec<Row>,
}

impl Step {
    fn of(pair: &Pair, budget: &mut Budget) -> Result<Step, Stop> {
        let (old, new) = (pair.cone(0, budget)?, pair.cone(1, budget)?);
        let inequalities = old.constraints.rays.len() + new.constraints.rays.len();
        budget.spend((inequalities * old.generators.rays.len()) as u64)?;
        let face = |row: &Row| -> Vec<bool> {
            old.generators.rays.iter().map(|ray| ray.dot(row).is_zero()).collect()
        };
        let own = old.constraints.rows().filter(|(row, _)| !is_trivial(row));
        let faces: HashSet<_> = own.map(|(row, _)| face(row)).collect();
        let (rays, unstable) = (new.constraints.rays.iter().filter(|row| !is_trivial(row)))
            .cloned()
            .partition(|row| faces.contains(&face(row)));
        let stable = Span { lines: new.constraints.lines.clone(), rays };
        Ok(Step { width: pair.variables.len() + 1, old, new, stable, unstable })
    }

    fn standard(&self, budget: &mut Budget) -> Result<Cone, Stop> {
        if self.unstable.is_empty() {
            return Ok(self.new.clone());
        }
        let variables: Vec<u32> = (1..self.width as u32).collect();
        Block::product(&[], &variables, budget)?.cut(&self.stable, budget)
    }

    fn precise(self, budget: &mut Budget) -> Result<Cone, Stop> {
        let limit = rank(&self.old);
        if rank(&self.new) < limit {
            return Ok(self.new);
        }
        let standard = self.standard(budget)?;
        let improves = |cone: &Cone| rank(cone) < limit && !cone.equals(&standard);
        let combined = standard.clone().cut(&self.combined_constraints(), budget)?;
        if improves(&combined) {
            return Ok(combined);
        }
        for vertices in [true, false] {
            let rays = self.evolved(vertices, budget)?;
            let extended = self.new.clone().extend(&Span { lines: Vec::new(), rays }, budget)?;
            let cone = extended.cut(&self.stable, budget)?;
            if improves(&cone) {
                return Ok(cone);
            }
        }
        Ok(standard)
    }

    /// For each old vertex that no stable constraint holds in place, the sum of the others on it.
    fn combined_constraints(&self) -> Span {
        let on = |vertex: &Row, row: &Row| vertex.dot(row).is_zero();
        let loose = self.old.generators.rays.iter().filter(|ray| {
            self.unstable.len() > 1
                && is_vertex(ray)
                && !self.stable.rays.iter().any(|c| on(ray, c))
        });
        let sum = |vertex: &Row| -> Row {
            let parts: Vec<&Row> = self.unstable.iter().filter(|row| on(vertex, row)).collect();
            (0..self.width).map(|column| parts.iter().map(|row| row.get(column)).sum()).collect()
        };
        Span { lines: Vec::new(), rays: loose.map(|vertex| sum(vertex).primitive()).collect() }
    }

    /// The directions in which the vertices are moving, or else those that the rays turn towards.
    fn evolved(&self, vertices: bool, budget: &mut Budget) -> Result<Vec<Row>, Stop> {
        let of_kind = |ray: &&Row| is_vertex(ray) == vertices;
        let old: Vec<&Row> = self.old.generators.rays.iter().filter(of_kind).collect();
        let (mut rays, mut seen) = (Vec::new(), HashSet::new());
        for new in self.new.generators.rays.iter().filter(of_kind) {
            budget.spend((16 * old.len() + self.old.constraints.rays.len()) as u64)?;
            if rays.len() * self.width > super::frame::MAX_ENTRIES {
                return Err(Stop::Steps);
            } else if !self.old.constraints.obeys(new, false) {
                let evolve = |old: &&Row| match vertices {
                    true => new.cancel(&new.get(0), old, &old.get(0)),
                    false => turned(old, new),
                };
                rays.extend(old.iter().map(evolve).filter(|ray| seen.insert(ray.clone())));
            }
        }
        Ok(rays)
    }
}

/// Where a ray that turned from `old` to `new` meets an axis, in each plane of two coordinates.
fn turned(old: &Row, new: &Row) -> Row {
    let mut entries: Vec<Int> = new.entries().collect();
    for k in 1..entries.len() {
        if entries[k].is_zero() {
            continue;
        }
        for h in k + 1..entries.len() {
            let turn = new.get(k) * old.get(h) - new.get(h) * old.get(k);
            match turn.signum() * new.sign(k) * entries[h].signum() {
                -1 => entries[k] = Int::ZERO,
                1 => entries[h] = Int::ZERO,
                _ => {}
            }
        }
    }
    entries.into_iter().collect::<Row>().primitive()
}
