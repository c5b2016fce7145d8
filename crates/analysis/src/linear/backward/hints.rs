//! Thresholds for the lower widening: the faces of the set of states that may fail.
//!
//! A bound that a loop shifts, round after round, makes the backward pass cut off one slice at a
//! time. Ordinary widening on the reversed transitions finds the slope that those slices follow.

use invaria_base::Budget;
use invaria_math::polyhedra::Constraint;

use crate::linear::Method;
use crate::linear::cases::Condition;
use crate::linear::engines::Engines;
use crate::linear::fixpoint::Tuning;
use crate::linear::graph::{Facts, Graph, Transition};

/// The transition from the target of `transition` to those states of its source that satisfy
/// `invariants`.
fn reversed(graph: &Graph, transition: &Transition, invariants: &Facts) -> Transition {
    let (source, offset) = (transition.from[0], graph.arity(transition.to));
    let place = |x| transition.name(x).unwrap_or(offset + x);
    let constraints = graph.guarded(transition, |_, from| invariants[from].clone());
    let constraints = constraints.iter().map(|own| own.renamed(place)).collect();
    let mut names = vec![None; offset as usize + transition.names.len()];
    (0..graph.arity(source)).for_each(|x| names[place(x) as usize] = Some(x));
    let condition = Condition { constraints, choices: Vec::new() };
    Transition { from: vec![transition.to], to: source, condition, names }
}

/// For each location, inequalities that exclude every state from which one way into `failure`
/// can be reached.
pub fn hints(graph: &Graph, invariants: &Facts, failure: usize, budget: &mut Budget) -> Facts {
    let all = graph.transitions.iter().filter(|transition| !transition.from.is_empty());
    let (mut failures, steps): (Vec<_>, Vec<_>) =
        all.map(|own| reversed(graph, own, invariants)).partition(|own| own.from[0] == failure);
    let mut hints = vec![Vec::new(); graph.len()];
    while let Some(last) = failures.pop().filter(|_| budget.spend(64 * steps.len() as u64).is_ok())
    {
        let transitions = steps.iter().cloned().chain([Transition { from: Vec::new(), ..last }]);
        let backwards = Graph::new(graph.integers.clone(), transitions.collect());
        let mut engines = Engines::new(&backwards, vec![Vec::new(); graph.len()]);
        let share = budget.left() / (1 + failures.len() as u64 / 2);
        let _ =
            budget.lend(share, |loan| engines.propagate(Method::Ch79, Tuning::delayed(2), loan));
        for (location, doomed) in engines.facts.iter().enumerate() {
            let faces = doomed.iter().filter(|face| face.truth().is_none());
            hints[location].extend(
                faces.flat_map(Constraint::complements).map(|own| graph.tightened(location, own)),
            );
        }
    }
    hints
}
