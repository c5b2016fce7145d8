//! One factor of a polyhedron, after Singh, Püschel and Vechev, "Fast polyhedra abstract domain"
//! (2017).

use std::sync::Arc;

use invaria_base::{Budget, Stop};

use super::cone::Cone;
use super::frame::MAX_ENTRIES;
use super::{Constraint, Row, Span};
use crate::{Int, Rat, connected};

/// A polyhedron that is not empty, as the cone over it. Column 0 is the constant of a constraint;
/// in a generator it is 0 for a direction, and the common denominator for a vertex.
#[derive(Clone, Debug)]
pub(super) struct Block {
    /// The variables of the other columns, in rising order.
    pub variables: Vec<u32>,
    pub cone: Arc<Cone>,
}

pub(super) fn is_vertex(ray: &Row) -> bool {
    ray.sign(0) > 0
}

impl Block {
    pub fn column(&self, variable: u32) -> Option<usize> {
        self.variables.binary_search(&variable).ok().map(|index| index + 1)
    }

    /// Where the constant and each of `variables` stand in this block.
    fn columns(&self, variables: &[u32]) -> Vec<Option<usize>> {
        [Some(0)].into_iter().chain(variables.iter().map(|&x| self.column(x))).collect()
    }

    pub fn vertices(&self) -> impl Iterator<Item = &Row> {
        self.cone.generators.rays.iter().filter(|ray| is_vertex(ray))
    }

    pub fn constraints(&self) -> impl Iterator<Item = Constraint> {
        let all = self.cone.constraints.rows();
        all.map(|(row, equality)| Constraint::from_row(row, &self.variables, equality))
            .filter(|constraint| !constraint.terms().is_empty())
    }

    pub fn equals(&self, other: &Block) -> bool {
        self.variables == other.variables
            && (Arc::ptr_eq(&self.cone, &other.cone) || self.cone.equals(&other.cone))
    }

    /// The least value of the sum of those `terms` whose variables are in this block.
    pub fn minimum(&self, terms: &[(u32, Int)]) -> Option<Rat> {
        let mut objective = vec![Int::ZERO; self.variables.len() + 1];
        for (variable, coefficient) in terms {
            if let Some(column) = self.column(*variable) {
                objective[column] = coefficient.clone();
            }
        }
        let objective: Row = objective.into_iter().collect();
        let mut least: Option<(Int, Int)> = None;
        for (generator, line) in self.cone.generators.rows() {
            let (value, scale) = (generator.dot(&objective), generator.get(0));
            if scale.is_zero() {
                if value.is_negative() || line && value.is_positive() {
                    return None;
                }
            } else if least.as_ref().is_none_or(|(above, below)| &value * below < above * &scale) {
                least = Some((value, scale));
            }
        }
        least.map(|(value, scale)| Rat::new(value, scale))
    }

    /// The generators of the product of `blocks`, over `variables`, which cover them.
    pub fn product_generators(
        blocks: &[&Block],
        variables: &[u32],
        budget: &mut Budget,
    ) -> Result<Span, Stop> {
        let width = variables.len() + 1;
        let free = (1..width)
            .filter(|&at| blocks.iter().all(|block| block.column(variables[at - 1]).is_none()));
        let mut span = Span { lines: free.map(|at| Row::unit(width, at)).collect(), rays: vec![] };
        let mut vertices = vec![Row::unit(width, 0)];
        for block in blocks {
            let size = vertices.len() * block.vertices().count();
            if size * width > MAX_ENTRIES {
                return Err(Stop::Steps);
            }
            budget.spend(2 * (size + block.cone.generators.rows().count()) as u64)?;
            let mut columns = block.columns(variables);
            columns[0] = None;
            let mut product = Vec::with_capacity(size);
            for (generator, line) in block.cone.generators.rows() {
                let (scale, offset) = (generator.get(0), generator.select(&columns));
                if scale.is_zero() {
                    span.push(offset, line);
                } else {
                    product.extend(vertices.iter().map(|v| v.combine(&scale, &offset, &v.get(0))));
                }
            }
            vertices = product;
        }
        span.rays.extend(vertices);
        Ok(span)
    }

    /// The product of `blocks`, over `variables`, which cover them.
    pub fn product(
        blocks: &[&Block],
        variables: &[u32],
        budget: &mut Budget,
    ) -> Result<Cone, Stop> {
        if let [block] = blocks
            && block.variables == variables
        {
            return Ok(Cone::clone(&block.cone));
        }
        let width = variables.len() + 1;
        let mut constraints = Span { lines: Vec::new(), rays: vec![Row::unit(width, 0)] };
        for block in blocks {
            let columns = block.columns(variables);
            for (row, equality) in block.cone.constraints.rows() {
                constraints.push(row.select(&columns), equality);
            }
        }
        let generators = Block::product_generators(blocks, variables, budget)?;
        Cone::described(width, constraints, generators, budget)
    }

    /// The independent factors of `cone`, which must have a vertex, without its free variables.
    pub fn factors(variables: &[u32], cone: Cone, budget: &mut Budget) -> Result<Vec<Block>, Stop> {
        let whole = Block { variables: variables.to_vec(), cone: Arc::new(cone) };
        let supports = whole.cone.constraints.rows().map(|(row, _)| {
            row.support().filter(|&column| column > 0).map(|column| variables[column - 1])
        });
        let groups = connected(supports);
        let alone = groups.len() == 1;
        let factor = |variables: Vec<u32>| {
            if variables == whole.variables {
                return Ok(whole.clone());
            }
            let columns = whole.columns(&variables);
            let cone = if alone {
                whole.cone.select(&columns)
            } else {
                let width = columns.len();
                let mut constraints = Span { lines: Vec::new(), rays: vec![Row::unit(width, 0)] };
                for (row, equality) in whole.cone.constraints.rows() {
                    if columns[1..].iter().flatten().any(|&column| row.sign(column) != 0) {
                        constraints.push(row.select(&columns), equality);
                    }
                }
                let generators = whole.cone.generators.map(|row| row.select(&columns).primitive());
                budget.spend(2 * generators.rows().count() as u64)?;
                Cone::described(width, constraints, generators, budget)?
            };
            Ok(Block { variables, cone: Arc::new(cone) })
        };
        groups.into_iter().map(factor).collect()
    }

    /// The same block on other variables, which must be distinct.
    pub fn renamed(&self, name: impl Fn(u32) -> u32) -> Block {
        let mut order: Vec<(u32, usize)> =
            self.variables.iter().map(|&x| name(x)).zip(1..).collect();
        let cone = if order.is_sorted() {
            self.cone.clone()
        } else {
            order.sort_unstable();
            let columns = [0].into_iter().chain(order.iter().map(|&(_, column)| column));
            Arc::new(self.cone.select(&columns.map(Some).collect::<Vec<_>>()))
        };
        Block { variables: order.into_iter().map(|(variable, _)| variable).collect(), cone }
    }
}
