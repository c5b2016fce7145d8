//! A lower and an upper bound for each variable.

use std::collections::BTreeMap;

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Relation};
use invaria_math::{Int, Rat};

use super::Domain;

pub struct Intervals;

/// The least value of each variable, under `true`, and of its opposite.
type Bounds = BTreeMap<(u32, bool), Rat>;

/// The least value of a term.
fn least(bounds: &Bounds, (variable, coefficient): &(u32, Int)) -> Option<Rat> {
    Some(bounds.get(&(*variable, coefficient.is_positive()))? * Rat::from(coefficient.abs()))
}

/// Bounds each variable of an inequality by the bounds of the others.
fn propagate(bounds: &mut Bounds, inequality: &Constraint) {
    let opposite = inequality.flipped(Relation::AtLeast);
    let lows: Vec<_> = opposite.terms().iter().map(|term| least(bounds, term)).collect();
    let unbounded = lows.iter().filter(|low| low.is_none()).count();
    let total =
        lows.iter().flatten().cloned().sum::<Rat>() + Rat::from(opposite.constant().clone());
    for ((variable, coefficient), low) in inequality.terms().iter().zip(lows) {
        if unbounded == usize::from(low.is_none()) {
            let bound = (&total - low.unwrap_or_default()) / Rat::from(coefficient.abs());
            let known =
                bounds.entry((*variable, coefficient.is_positive())).or_insert(bound.clone());
            *known = bound.max(known.clone());
        }
    }
}

impl Domain for Intervals {
    type Set = Option<Bounds>;
    const EMPTY: Self::Set = None;
    const UNIVERSE: Self::Set = Some(Bounds::new());

    fn constraints(set: &Self::Set) -> Vec<Constraint> {
        let Some(bounds) = set else { return vec![Constraint::FALSE] };
        let constraint = |(&(variable, positive), low): (&(u32, bool), &Rat)| {
            let scale = if positive { low.denominator().clone() } else { -low.denominator() };
            Constraint::new([(variable, scale)], -low.numerator(), Relation::AtLeast)
        };
        bounds.iter().map(constraint).collect()
    }

    fn includes(set: &Self::Set, other: &Self::Set) -> bool {
        let Some(other) = other else { return true };
        let within = |(key, low)| other.get(key).is_some_and(|own| own >= low);
        set.as_ref().is_some_and(|bounds| bounds.iter().all(within))
    }

    fn entails(set: &Self::Set, constraint: &Constraint) -> bool {
        let Some(bounds) = set else { return true };
        constraint.inequalities().iter().all(|half| {
            let low: Option<Rat> = half.terms().iter().map(|term| least(bounds, term)).sum();
            low.map(|low| low + Rat::from(half.constant().clone())).is_some_and(|low| {
                low.is_positive() || low.is_zero() && half.relation() != Relation::Above
            })
        })
    }

    fn image(
        set: &Self::Set,
        constraints: &[Constraint],
        name: impl Fn(u32) -> Option<u32>,
        budget: &mut Budget,
    ) -> Result<Self::Set, Stop> {
        let Some(mut bounds) = set.clone() else { return Ok(None) };
        let halves: Vec<_> = constraints.iter().flat_map(Constraint::inequalities).collect();
        budget.spend((4 * bounds.len() + 32 * halves.len()) as u64)?;
        halves.iter().chain(&halves).for_each(|half| propagate(&mut bounds, half));
        let crossed = |(&(variable, positive), low): (&(u32, bool), &Rat)| {
            bounds.get(&(variable, !positive)).is_some_and(|other| (low + other).is_positive())
        };
        if halves.iter().any(|half| half.truth() == Some(false)) || bounds.iter().any(crossed) {
            return Ok(None);
        }
        let renamed = |((variable, positive), low)| Some(((name(variable)?, positive), low));
        Ok(Some(bounds.into_iter().filter_map(renamed).collect()))
    }

    fn join(&self, a: &Self::Set, b: &Self::Set, _: &mut Budget) -> Result<Self::Set, Stop> {
        let (Some(a), Some(b)) = (a, b) else { return Ok(a.as_ref().or(b.as_ref()).cloned()) };
        Ok(Some(
            a.iter().filter_map(|(key, low)| Some((*key, b.get(key)?.min(low).clone()))).collect(),
        ))
    }

    fn widen(
        &self,
        old: &Self::Set,
        larger: &Self::Set,
        _: &mut Budget,
    ) -> Result<Self::Set, Stop> {
        let mut widened = larger.clone();
        if let (Some(old), Some(bounds)) = (old, &mut widened) {
            bounds.retain(|key, low| old.get(key) == Some(low));
        }
        Ok(widened)
    }
}
