//! Candidates that rule out the states from which a check fails within a few steps.
//!
//! Taken together they amount to k-induction. Each is also generalised as in IC3, by dropping
//! conditions, but with the samples as the judge of what is still unreachable.

use std::collections::VecDeque;

use invaria_base::Budget;
use invaria_logic::{Formula, Op, Term, implies};
use invaria_program::CheckId;
use invaria_program::horn::Head;
use invaria_proof::{Lemma, Proof};
use itertools::Itertools;

use crate::states::States;
use crate::step::{Step, is_type_limit, without_negation};

/// How many steps back from a failure to go.
const MAX_DEPTH: usize = 4;
/// The most sets of bad states that are examined.
const MAX_CUBES: usize = 80;

/// The most nodes in a lemma.
const MAX_NODES: usize = 150;

/// Lemmas against the ways to fail `checks` that `proof` does not rule out yet.
pub fn blocking(
    checks: &[CheckId],
    steps: &[Step],
    states: &[States],
    proof: &Proof,
    budget: &mut Budget,
) -> Vec<Lemma> {
    let failing = steps.iter().filter(
        |step| matches!(step.clause.head, Head::Passes(check, _) if checks.contains(&check)),
    );
    let violations = failing.flat_map(|step| {
        let violation = without_negation(&!step.results[0].clone());
        violation.operands_of(Op::Or).iter().map(|case| (step, case.clone(), 0)).collect_vec()
    });
    let (mut queue, mut found) = (VecDeque::from_iter(violations), Vec::new());
    for _ in 0..MAX_CUBES {
        let Some((step, after, depth)) = queue.pop_front() else { break };
        let Some(source) = step.clause.source else { continue };
        let states = &states[source];
        let cube = Term::all(
            step.tests.iter().filter(|test| !is_type_limit(test)).cloned().chain([after]),
        );
        let cube = cube
            .operands_of(Op::And)
            .iter()
            .filter(|test| states.know(test))
            .unique()
            .cloned()
            .collect_vec();
        let whole = excluding(&cube);
        if whole.subterms().nth(MAX_NODES).is_some() {
            continue;
        }
        if !states.satisfy(&whole)
            || budget.lend(2000, |budget| implies(&proof.facts(source), &whole, budget))
        {
            continue;
        }
        found.extend(
            generalised(&cube, states)
                .into_iter()
                .chain([whole])
                .map(|fact| Lemma::new(source, fact)),
        );
        let earlier =
            steps.iter().filter(|step| step.target() == Some(source) && depth < MAX_DEPTH);
        queue.extend(
            earlier.map(|step| {
                (step, step.before(&Term::all(cube.clone()), proof.system()), depth + 1)
            }),
        );
    }
    found
}

fn excluding(cube: &[Formula]) -> Formula {
    without_negation(&!Term::all(cube.iter().cloned().sorted()))
}

/// Lemmas against as few of the tests in `cube` as no sample meets all of.
fn generalised(cube: &[Formula], states: &States) -> [Formula; 2] {
    // An equation is often the edge of a whole half-space of bad states.
    let halves = |test: &Formula| match test.as_app() {
        Some((Op::Eq, [a, b])) if a.sort().is_number() => {
            vec![a.with(Op::Le, b), a.with(Op::Ge, b)]
        }
        _ => vec![test.clone()],
    };
    let tests = cube.iter().flat_map(halves).collect_vec();
    [tests.clone(), tests.into_iter().rev().collect()].map(|order| {
        excluding(&order.iter().fold(order.clone(), |kept, test| {
            let fewer = kept.iter().filter(|&own| own != test).cloned().collect_vec();
            if states.satisfy(&excluding(&fewer)) { fewer } else { kept }
        }))
    })
}
