//! The backward pass: a greatest fixpoint, approached from below.
//!
//! The states that a transition takes out of its target's set form a few convex regions. A convex
//! set has no best subset that avoids one, so each is cut off by one inequality, chosen so that
//! as much of the program as possible can still run.

use std::cmp::Reverse;

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Polyhedron, Region, Relation};
use itertools::Itertools;

use super::Pass;
use super::hints::hints;
use crate::linear::conjunction::intricacy;
use crate::linear::graph::{Facts, Graph, Transition};

/// How many times a cut that turns is taken to its limit before the lower widening takes over.
const TURNS: u32 = 2;

pub struct Shrinking<'a> {
    graph: &'a Graph,
    /// The forward invariants.
    invariants: &'a [Region],
    /// The inequalities that are preferred as cuts within loops.
    hints: &'a [Vec<Constraint>],
    /// What each location asks for beyond its invariant.
    cuts: Facts,
}

impl<'a> Shrinking<'a> {
    /// For each location, constraints under which no run from its `invariants` reaches `failure`.
    pub fn solve(
        graph: &Graph,
        invariants: &Facts,
        failure: Option<usize>,
        pass: Pass,
        budget: &mut Budget,
    ) -> Result<Facts, Stop> {
        let mut cuts = vec![Vec::new(); graph.len()];
        let Some(failure) = failure else { return Ok(cuts) };
        cuts[failure].push(Constraint::FALSE);
        let regions: Vec<_> =
            invariants.iter().map(|own| Region::new(own, budget)).try_collect()?;
        let components = graph.components();
        let attempt = |hints: &[Vec<Constraint>], budget: &mut Budget| {
            let mut shrinking =
                Shrinking { graph, invariants: &regions, hints, cuts: cuts.clone() };
            components.iter().rev().try_for_each(|own| shrinking.settle(own, pass, budget))?;
            Ok(shrinking.cuts)
        };
        if !components.iter().any(|component| graph.is_cyclic(component)) {
            return attempt(&[], budget);
        }
        let mut hints =
            budget.lend(budget.left() / 2, |loan| hints(graph, invariants, failure, loan));
        components.iter().filter(|own| !graph.is_cyclic(own)).for_each(|own| hints[own[0]].clear());
        let hinted = budget.lend(budget.left() / 2, |loan| attempt(&hints, loan));
        // A hint covers all the ways to fail at once, so it can cut more than they need.
        let plain = budget.lend(budget.left() / 2, |loan| attempt(&[], loan));
        let (Ok(first), Ok(second)) = (&hinted, &plain) else { return hinted.or(plain) };
        let mut admits_more = true;
        for start in graph.transitions.iter().filter(|own| own.from.is_empty()).map(|own| own.to) {
            let region = regions[start].meet(&first[start], budget)?;
            for cut in &second[start] {
                admits_more &= region.entails(cut, budget)?;
            }
        }
        if admits_more { plain } else { hinted }
    }

    /// The cuts at location 0, whose invariant is `region`, given the `cuts` at all the others.
    pub fn at_start(
        graph: &Graph,
        region: &Region,
        cuts: Facts,
        budget: &mut Budget,
    ) -> Result<Vec<Constraint>, Stop> {
        let mut shrinking =
            Shrinking { graph, invariants: std::slice::from_ref(region), hints: &[], cuts };
        shrinking.shrink(0, budget)?;
        Ok(shrinking.cuts.swap_remove(0))
    }

    /// Shrinks the sets of `component` until no transition leaves them, and then grows them again.
    fn settle(&mut self, component: &[usize], pass: Pass, budget: &mut Budget) -> Result<(), Stop> {
        if !self.graph.is_cyclic(component) {
            return self.shrink(component[0], budget).map(drop);
        }
        let mut changes = vec![0; component.len()];
        let mut stable = false;
        while !std::mem::replace(&mut stable, true) {
            for (place, &location) in component.iter().enumerate().rev() {
                let old = self.cuts[location].clone();
                if !self.shrink(location, budget)? {
                    continue;
                }
                (stable, changes[place]) = (false, changes[place] + 1);
                let mut sources = self.graph.entering(location).flat_map(|(_, own)| &own.from);
                if changes[place] <= pass.delay
                    || !sources.any(|from| component[place..].contains(from))
                {
                    continue;
                } else if changes[place] > pass.delay.saturating_add(TURNS)
                    || !self.turn(location, &old, budget)?
                {
                    self.widen(location, old, budget)?;
                }
            }
        }
        for _ in 0..pass.refine {
            component.iter().rev().try_for_each(|&location| self.grow(location, budget))?;
        }
        Ok(())
    }

    /// Where a cut has replaced one of the `old`, as `x + 4*y >= 0` does `x + 3*y >= 0`, adds the
    /// limit of that sequence, their difference. Says whether that leaves any state.
    fn turn(
        &mut self,
        location: usize,
        old: &[Constraint],
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let cuts = &self.cuts[location];
        let pairs = cuts
            .iter()
            .filter(|cut| !old.contains(cut))
            .zip(old.iter().filter(|cut| !cuts.contains(cut)));
        let limits = pairs.filter_map(|(new, old)| {
            Constraint::from_poly(&(new.to_poly() - old.to_poly()), Relation::AtLeast)
        });
        let turned: Vec<_> = cuts.iter().cloned().chain(limits).collect();
        if turned.len() == cuts.len() || self.invariants[location].meet(&turned, budget)?.is_empty()
        {
            return Ok(false);
        }
        self.cuts[location] = turned;
        self.prune(location, budget).map(|()| true)
    }

    fn widen(
        &mut self,
        location: usize,
        mut old: Vec<Constraint>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        old.extend(self.invariants[location].constraints());
        let variables: Vec<u32> = (0..self.graph.arity(location)).collect();
        let old = Polyhedron::new(&old, budget)?;
        let widened = old.widen_downwards(&self.cuts[location], &variables, budget)?;
        self.cuts[location] =
            widened.constraints().iter().flat_map(Constraint::inequalities).collect();
        self.prune(location, budget)
    }

    /// Drops the cuts that the others and the invariant imply.
    fn prune(&mut self, location: usize, budget: &mut Budget) -> Result<(), Stop> {
        let (invariant, cuts) = (&self.invariants[location], &mut self.cuts[location]);
        if invariant.meet(cuts, budget)?.is_empty() {
            *cuts = vec![Constraint::FALSE];
        }
        for index in (0..cuts.len()).rev() {
            let cut = cuts.remove(index);
            if !invariant.meet(cuts, budget)?.entails(&cut, budget)? {
                cuts.insert(index, cut);
            }
        }
        Ok(())
    }

    /// The states of the source of `transition` from which it can lead to one that obeys `goal`.
    fn origins(
        &self,
        transition: &Transition,
        goal: &[Constraint],
        budget: &mut Budget,
    ) -> Result<Vec<Constraint>, Stop> {
        let source = transition.from[0];
        let summary = |place, from: usize| {
            if place > 0 { self.invariants[from].constraints() } else { Vec::new() }
        };
        let mut constraints = self.graph.guarded(transition, summary);
        constraints.extend(goal.iter().map(|own| own.renamed(|x| transition.source(x))));
        let keep = |x| (x < self.graph.arity(source)).then_some(x);
        let region = Region::new(&[], budget)?.image(&constraints, keep, budget)?;
        Ok(region.constraints().into_iter().map(|own| self.graph.tightened(source, own)).collect())
    }

    fn leaving(&self, location: usize) -> impl Iterator<Item = &'a Transition> + use<'a> {
        self.graph.leaving(location).map(|(_, own)| own).filter(move |own| own.from[0] == location)
    }

    /// The regions of `location` from which one step breaks a cut.
    fn dangers(&self, location: usize, budget: &mut Budget) -> Result<Facts, Stop> {
        let mut dangers = Vec::new();
        for transition in self.leaving(location) {
            for outside in self.cuts[transition.to].iter().flat_map(Constraint::complements) {
                dangers.push(self.origins(
                    transition,
                    &[self.graph.tightened(transition.to, outside)],
                    budget,
                )?);
            }
        }
        Ok(dangers)
    }

    /// The inequalities at `location` that cut off `danger` by one of its faces.
    fn faces(&self, location: usize, danger: &[Constraint]) -> impl Iterator<Item = Constraint> {
        danger
            .iter()
            .flat_map(Constraint::complements)
            .map(move |own| self.graph.tightened(location, own))
    }

    /// Cuts each danger from the set at `location`, and says whether there was any.
    fn shrink(&mut self, location: usize, budget: &mut Budget) -> Result<bool, Stop> {
        let mut region = self.invariants[location].meet(&self.cuts[location], budget)?;
        let (mut dangers, mut changed) = (self.dangers(location, budget)?, false);
        // A danger with one face leaves no choice, and its cut may dispose of others.
        dangers.sort_by_key(Vec::len);
        for danger in dangers {
            let reached = region.meet(&danger, budget)?;
            if reached.is_empty() {
                continue;
            }
            let mut candidates = Vec::new();
            for hint in self.hints.get(location).into_iter().flatten().unique() {
                if reached.meet(std::slice::from_ref(hint), budget)?.is_empty() {
                    candidates.push((hint.clone(), true));
                }
            }
            candidates.extend(self.faces(location, &danger).map(|face| (face, false)));
            let cut = self.best(location, &region, candidates, budget)?;
            region = region.meet(std::slice::from_ref(&cut), budget)?;
            self.cuts[location].push(cut);
            changed = true;
        }
        if changed { self.prune(location, budget).map(|()| true) } else { Ok(false) }
    }

    /// The one of `candidates`, each with whether it is a hint, that is best cut from `region`.
    fn best(
        &self,
        location: usize,
        region: &Region,
        candidates: Vec<(Constraint, bool)>,
        budget: &mut Budget,
    ) -> Result<Constraint, Stop> {
        let mut parts = Vec::new();
        for (cut, is_hint) in candidates {
            let part = region.meet(std::slice::from_ref(&cut), budget)?;
            parts.extend((!part.is_empty()).then_some((cut, is_hint, part)));
        }
        // The states that each way in brings, and those from which each way out goes on safely.
        let mut ways = Vec::new();
        if parts.len() > 1 {
            for transition in self.leaving(location) {
                ways.push(self.origins(transition, &self.cuts[transition.to], budget)?);
            }
            for (_, transition) in self.graph.entering(location) {
                let constraints =
                    self.graph.guarded(transition, |_, from| self.invariants[from].constraints());
                ways.push(
                    Region::new(&[], budget)?
                        .image(&constraints, |x| transition.name(x), budget)?
                        .constraints(),
                );
            }
        }
        let mut best = None;
        for (cut, is_hint, part) in &parts {
            let (mut open, mut covered) = (0, 0);
            for way in &ways {
                open += usize::from(!part.meet(way, budget)?.is_empty());
            }
            for (.., other) in &parts {
                covered += usize::from(other.entails(cut, budget)?);
            }
            let is_thick = !part
                .constraints()
                .iter()
                .any(|own| own.is_equality() && own.terms() == cut.with(own.relation()).terms());
            best = best.max(Some((open, is_hint, is_thick, covered, Reverse(intricacy(cut)), cut)));
        }
        Ok(best.map_or(Constraint::FALSE, |(.., cut)| cut.clone()))
    }

    /// Replaces the cuts at `location` by weaker ones that its transitions still obey.
    fn grow(&mut self, location: usize, budget: &mut Budget) -> Result<(), Stop> {
        let (invariant, old) = (&self.invariants[location], &self.cuts[location]);
        let (region, mut cuts) = (invariant.meet(old, budget)?, Vec::new());
        for danger in self.dangers(location, budget)? {
            let wider = invariant.meet(&cuts, budget)?;
            if wider.meet(&danger, budget)?.is_empty() {
                continue;
            }
            let mut candidates = Vec::new();
            for face in self.faces(location, &danger) {
                if region.entails(&face, budget)? {
                    candidates.push((face, false));
                }
            }
            match candidates.is_empty() {
                true => cuts.extend(old.iter().cloned()),
                false => cuts.push(self.best(location, &wider, candidates, budget)?),
            }
        }
        self.cuts[location] = cuts;
        self.prune(location, budget)
    }
}
