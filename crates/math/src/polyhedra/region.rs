//! Polyhedra that need not be closed.

use invaria_base::{Budget, Stop};

use super::{Constraint, Polyhedron, Relation};
use crate::Int;

/// The variable for the margin by which the strict constraints hold. The others move up by one.
const MARGIN: u32 = 0;

/// The solutions of constraints that may be strict. They are kept as a closed polyhedron with one
/// more dimension (Halbwachs, Proy and Raymond, "Verification of linear hybrid systems by means of
/// convex approximations", 1994), which costs nothing while no constraint is strict.
#[derive(Clone, Debug)]
pub struct Region(Polyhedron);

fn lifted(constraint: &Constraint) -> Constraint {
    let terms = constraint.terms().iter().map(|(variable, c)| (variable + 1, c.clone()));
    let (margin, relation) = match constraint.relation() {
        Relation::Above => (Int::new(-1), Relation::AtLeast),
        closed => (Int::ZERO, closed),
    };
    Constraint::new(terms.chain([(MARGIN, margin)]), constraint.constant().clone(), relation)
}

fn lowered(constraint: &Constraint) -> Constraint {
    let terms = constraint.terms().iter().filter(|(variable, _)| *variable != MARGIN);
    let is_strict = !constraint.coefficient(MARGIN).is_zero();
    let relation = if is_strict { Relation::Above } else { constraint.relation() };
    let terms = terms.map(|(variable, c)| (variable - 1, c.clone()));
    Constraint::new(terms, constraint.constant().clone(), relation)
}

impl Region {
    /// The solutions of `constraints`.
    pub fn new(constraints: &[Constraint], budget: &mut Budget) -> Result<Region, Stop> {
        Region(Polyhedron::UNIVERSE).meet(constraints, budget)
    }

    /// Whether there is no point in this.
    pub fn is_empty(&self) -> bool {
        self.0.entails(&Constraint::new([(MARGIN, Int::new(-1))], Int::ZERO, Relation::AtLeast))
    }

    /// The part that satisfies `constraints`.
    pub fn meet(&self, constraints: &[Constraint], budget: &mut Budget) -> Result<Region, Stop> {
        self.image(constraints, Some, budget)
    }

    /// The exact image, as for [`Polyhedron::image`].
    pub fn image(
        &self,
        constraints: &[Constraint],
        name: impl Fn(u32) -> Option<u32>,
        budget: &mut Budget,
    ) -> Result<Region, Stop> {
        let constraints: Vec<_> = constraints.iter().map(lifted).collect();
        let name = |x| if x == MARGIN { Some(MARGIN) } else { Some(name(x - 1)? + 1) };
        self.0.image(&constraints, name, budget).map(Region)
    }

    /// Whether `constraint` holds at every point.
    pub fn entails(&self, constraint: &Constraint, budget: &mut Budget) -> Result<bool, Stop> {
        constraint.complements().into_iter().try_fold(true, |so_far, outside| {
            Ok(so_far && self.meet(&[outside], budget)?.is_empty())
        })
    }

    /// Constraints that describe this. Where some are strict, they need not be the fewest.
    pub fn constraints(&self) -> Vec<Constraint> {
        if self.is_empty() {
            return vec![Constraint::FALSE];
        }
        let all = self.0.constraints();
        all.iter().map(lowered).filter(|constraint| constraint.truth().is_none()).collect()
    }
}
