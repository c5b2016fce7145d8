//! Sufficient conditions, after Miné, "Inferring sufficient conditions with backward polyhedral
//! under-approximations" (2012).
//!
//! A forward pass bounds the states at each location. A backward pass then cuts from these sets
//! every state that can fail a check, or step to a state that was cut. What is left is convex,
//! inductive and safe.

mod hints;
mod shrink;
mod unroll;

use std::collections::BTreeMap;

use invaria_base::{Budget, Stop};
use invaria_logic::{Formula, Term};
use invaria_math::polyhedra::{Constraint, Polyhedron, Region};
use invaria_math::{Int, Rat};
use invaria_program::{Command, PointId, Predicate, PredicateId, Task};
use invaria_proof::Proof;

use super::cases::Condition;
use super::clauses::{Vocabulary, numbers};
use super::conjunction::{readable, shortened};
use super::engines::Engines;
use super::fixpoint::Tuning;
use super::graph::{Facts, Graph, Transition};
use super::{Method, in_rows, known};
use shrink::Shrinking;

/// What one pass trades time for precision with.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// The iterations of each loop that are kept apart from the rest.
    pub unroll: u32,
    /// The rounds of a loop before widening starts.
    pub delay: u32,
    /// The rounds afterwards that win back what widening lost: decreasing ones forwards, and
    /// increasing ones backwards.
    pub refine: u32,
}

impl Pass {
    /// The default for the forward pass.
    pub const FORWARD: Pass = Pass { unroll: 0, delay: 2, refine: 2 };
    /// The default for the backward pass.
    pub const BACKWARD: Pass = Pass { unroll: 0, delay: 4, refine: 2 };
}

/// What the two passes say of one place. Each list is a conjunction.
#[derive(Clone, Debug)]
pub struct Conditions {
    /// Holds whenever a run gets here.
    pub invariant: Vec<Formula>,
    /// Where this holds as well, no check can fail from here on.
    pub sufficient: Vec<Formula>,
}

/// The result of the two passes. Only the checker can make it a proof.
pub struct Sufficient {
    /// For each point at which paths are cut, over its variables and in all its contexts at once.
    pub points: BTreeMap<PointId, Conditions>,
    /// For each predicate, a set of states that no clause leaves, or fails a check from. The
    /// clauses without a source are exempt.
    pub safe: Vec<Formula>,
    /// For each predicate, the forward invariant.
    pub reached: Vec<Formula>,
}

/// Cuts the paths of `task` wherever it observes a point that is `wanted`, so that the passes
/// have a result there. Each inlined call gets predicates of its own.
pub fn cut_at(task: &mut Task, wanted: impl Fn(PointId) -> bool) {
    for (index, routine) in task.routines.iter_mut().enumerate() {
        for edge in 0..routine.graph.edges.len() {
            let from = routine.graph.edges[edge].from;
            if let Command::Observe(point) = routine.graph.edges[edge].command
                && wanted(point)
                && routine.cuts[from].is_none()
                && routine.outgoing[from].len() == 1
            {
                let parameters =
                    task.scope.vars().filter(|&var| routine.is_live(var, from)).collect();
                routine.cuts[from] = Some(task.predicates.len());
                task.predicates.push(Predicate {
                    views: Vec::new(),
                    parameters,
                    cut: Some((index, from)),
                    point: Some(point),
                });
            }
        }
    }
}

/// Runs both passes on the clauses of `task`, starting from the linear facts of `proof`.
pub fn sufficient(
    task: &Task,
    proof: &Proof,
    [forward, backward]: [Pass; 2],
    budget: &mut Budget,
) -> Result<Sufficient, Stop> {
    let system = proof.system();
    in_rows(budget, |budget| {
        let mut facts = known(proof);
        let mut graph = Graph::of(system, &system.clauses, &facts, budget);
        let tuning =
            Tuning { delay: forward.delay, narrowing: forward.refine, ..Tuning::default() };
        if graph.has_products {
            facts = invariants(&graph, facts, tuning, budget);
            graph = Graph::of(system, &system.clauses, &facts, budget);
        }
        let (graph, first) = graph.unrolled(forward.unroll);
        let facts = invariants(
            &graph,
            first.iter().map(|&own| facts[own].clone()).collect(),
            tuning,
            budget,
        );
        let (graph, second) = graph.unrolled(backward.unroll);
        let mut facts: Facts = second.iter().map(|&own| facts[own].clone()).collect();
        if backward.unroll > 0 {
            facts = invariants(&graph, facts, Tuning::default(), budget);
        }
        let origins: Vec<PredicateId> = second.iter().map(|&own| first[own]).collect();

        let failure = origins.iter().position(|&own| own == system.predicates.len());
        let cuts = Shrinking::solve(&graph, &facts, failure, backward, budget)?;

        let (mut safe, mut contexts) =
            (vec![Term::FALSE; system.predicates.len()], BTreeMap::new());
        let mut reached = safe.clone();
        for (location, &origin) in
            origins.iter().enumerate().filter(|&(own, _)| Some(own) != failure)
        {
            let predicate = &system.predicates[origin];
            let vocabulary = Vocabulary::of(&predicate.parameters);
            let all =
                facts[location].iter().chain(&cuts[location]).map(|own| vocabulary.formula(own));
            safe[origin] = Term::any([safe[origin].clone(), Term::all(all)]);
            let invariant = Term::all(facts[location].iter().map(|own| vocabulary.formula(own)));
            reached[origin] = Term::any([reached[origin].clone(), invariant]);
            if let Some(point) = predicate.point.filter(|_| predicate.cut.is_some()) {
                let context = (predicate, &facts[location][..], &cuts[location][..]);
                contexts.entry(point).or_insert_with(Vec::new).push(context);
            }
        }
        let points = contexts
            .into_iter()
            .map(|(point, all)| Ok((point, merged(task, point, &all, budget)?)));
        Ok(Sufficient { points: points.collect::<Result<_, Stop>>()?, safe, reached })
    })
}

/// The forward pass.
fn invariants(graph: &Graph, known: Facts, tuning: Tuning, budget: &mut Budget) -> Facts {
    let mut engines = Engines::new(graph, known);
    let _ = budget.lend(budget.left() / 3, |loan| engines.propagate(Method::Ch79, tuning, loan));
    engines.facts
}

/// One result for `point`, from the invariant and the cuts in each of its `contexts`.
fn merged(
    task: &Task,
    point: PointId,
    contexts: &[(&Predicate, &[Constraint], &[Constraint])],
    budget: &mut Budget,
) -> Result<Conditions, Stop> {
    let variables = &task.program.points[point].variables;
    let visible: Vec<_> = numbers(variables).map(|(_, var)| var).collect();
    // The point is location 0, and steps to any state of a context that agrees with it.
    let integers = |own: &[_]| numbers(own).map(|(_, var)| var.sort.is_integer()).collect();
    let (mut locations, mut transitions) = (vec![integers(variables)], Vec::new());
    let (mut hull, mut cuts) = (Polyhedron::EMPTY, vec![Vec::new()]);
    for &(predicate, invariant, own_cuts) in contexts {
        let parameters: Vec<_> = numbers(&predicate.parameters).map(|(_, var)| var).collect();
        let shown =
            |x: u32| Some(visible.iter().position(|&var| var == parameters[x as usize])? as u32);
        hull = hull.hull(&Polyhedron::UNIVERSE.image(invariant, shown, budget)?, budget)?;
        let place = |x: u32| shown(x).unwrap_or(visible.len() as u32 + x);
        let mut names = vec![None; visible.len() + parameters.len()];
        (0..parameters.len() as u32).for_each(|x| names[place(x) as usize] = Some(x));
        let constraints = invariant.iter().map(|own| own.renamed(place)).collect();
        let condition = Condition { constraints, choices: Vec::new() };
        transitions.push(Transition { from: vec![0], to: locations.len(), condition, names });
        locations.push(integers(&predicate.parameters));
        cuts.push(own_cuts.to_vec());
    }
    let graph = Graph::new(locations, transitions);
    let invariant = readable(hull.constraints());
    let region = Region::new(&invariant, budget)?;
    let mut sufficient = Shrinking::at_start(&graph, &region, cuts, budget)?;
    // What the invariant says already is left out, and its equalities may shorten the rest.
    sufficient.extend(invariant.iter().filter(|own| own.is_equality()).cloned());
    let mut news = Vec::new();
    for constraint in readable(sufficient) {
        if !region.entails(&constraint, budget)? {
            news.push(constraint);
        }
    }
    let vocabulary = Vocabulary::of(variables);
    let formulas = |all: Vec<Constraint>, round: fn(&Rat) -> Int| {
        all.into_iter().map(|own| vocabulary.formula(&shortened(own, round))).collect()
    };
    Ok(Conditions {
        invariant: formulas(invariant, Rat::ceil),
        sufficient: formulas(news, Rat::floor),
    })
}
