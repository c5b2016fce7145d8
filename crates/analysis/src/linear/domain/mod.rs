//! The numeric abstract domains. Variables are small numbers, and free unless constrained.

mod intervals;
#[cfg(test)]
mod laws;
mod octagons;

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Polyhedron};

pub use intervals::Intervals;
pub use octagons::Octagons;

/// A family of convex sets. Each operation may give more than the exact result, never less.
pub trait Domain {
    type Set: Clone;
    const EMPTY: Self::Set;
    const UNIVERSE: Self::Set;

    /// A description of `set`, which for the empty set is [`Constraint::FALSE`].
    fn constraints(set: &Self::Set) -> Vec<Constraint>;

    /// Whether `set` includes `other`.
    fn includes(set: &Self::Set, other: &Self::Set) -> bool;

    /// Whether `constraint` is sure to hold all over `set`.
    fn entails(set: &Self::Set, constraint: &Constraint) -> bool;

    /// Meets `constraints`, forgets each variable that has no new `name`, and renames the others.
    fn image(
        set: &Self::Set,
        constraints: &[Constraint],
        name: impl Fn(u32) -> Option<u32>,
        budget: &mut Budget,
    ) -> Result<Self::Set, Stop>;

    fn join(&self, a: &Self::Set, b: &Self::Set, budget: &mut Budget) -> Result<Self::Set, Stop>;

    /// Extrapolates from `old` to `larger`, which includes it, so that no chain grows for ever.
    fn widen(
        &self,
        old: &Self::Set,
        larger: &Self::Set,
        budget: &mut Budget,
    ) -> Result<Self::Set, Stop>;
}

/// Closed convex polyhedra.
#[derive(Clone, Copy)]
pub struct Polyhedra {
    /// Whether to widen as BHRZ03 does, rather than CH79.
    pub precise: bool,
    /// The most vertices that a join may spend on relating independent variables.
    pub vertices: usize,
}

impl Domain for Polyhedra {
    type Set = Polyhedron;
    const EMPTY: Polyhedron = Polyhedron::EMPTY;
    const UNIVERSE: Polyhedron = Polyhedron::UNIVERSE;

    fn constraints(set: &Polyhedron) -> Vec<Constraint> {
        set.constraints()
    }

    fn includes(set: &Polyhedron, other: &Polyhedron) -> bool {
        set.includes(other)
    }

    fn entails(set: &Polyhedron, constraint: &Constraint) -> bool {
        set.entails(constraint)
    }

    fn image(
        set: &Polyhedron,
        constraints: &[Constraint],
        name: impl Fn(u32) -> Option<u32>,
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        set.image(constraints, name, budget)
    }

    fn join(
        &self,
        a: &Polyhedron,
        b: &Polyhedron,
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        a.join(b, self.vertices, budget)
    }

    fn widen(
        &self,
        old: &Polyhedron,
        larger: &Polyhedron,
        budget: &mut Budget,
    ) -> Result<Polyhedron, Stop> {
        if self.precise { old.widen_precisely(larger, budget) } else { old.widen(larger, budget) }
    }
}
