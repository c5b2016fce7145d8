//! Quantified candidates for loops that walk an array: fill, copy, search, maximum.
//!
//! What one turn writes or tests at its counter is guessed of all the values that the counter has
//! had, and the samples weed out the rest.

use invaria_logic::{Atoms, Formula, Op, Sort, Term, Var};
use invaria_math::Rat;
use invaria_proof::Lemma;
use itertools::Itertools;

use crate::states::States;
use crate::step::{Step, is_type_limit};

/// The most candidates that one loop gives.
const MAX_PER_LOOP: usize = 12;

/// Candidates for each loop among `steps`, and for the places after it.
pub fn quantified(steps: &[Step], states: &[States]) -> Vec<Lemma> {
    let mut found: Vec<Lemma> = Vec::new();
    for (predicate, own) in states.iter().enumerate() {
        let turns = steps.iter().filter(|step| step.is_loop() && step.target() == Some(predicate));
        let guesses = turns.flat_map(|step| over_counters(step, steps, own)).unique();
        let supported = |(fact, _): &(Formula, _)| own.satisfy(fact) && has_instances(fact, own);
        for (fact, finals) in guesses.filter(supported).take(MAX_PER_LOOP) {
            for form in [fact].into_iter().chain(finals) {
                let places = states.iter().enumerate().filter(|(_, there)| {
                    there.know(&form) && there.satisfy(&form) && has_instances(&form, there)
                });
                found.extend(places.map(|(id, _)| Lemma::new(id, form.clone())));
            }
        }
    }
    found.into_iter().unique().collect()
}

fn has_instances(fact: &Formula, states: &States) -> bool {
    let Some((_, [_, low, high, _])) = fact.as_app() else { return false };
    !states.satisfy(&high.with(Op::Le, low))
}

fn reads_array(term: &Term) -> bool {
    term.subterms().any(|own| matches!(own, Term::App(Op::Select, _)))
}

/// Each guess for `step`, with the forms that it takes once the counter has reached its limit.
fn over_counters(step: &Step, steps: &[Step], states: &States) -> Vec<(Formula, Vec<Formula>)> {
    let moves = || states.parameters.iter().copied().zip(&step.results);
    let writes = moves().filter_map(|(array, result)| match result.as_app()? {
        (Op::Store, [_, at, value]) => {
            Some(Term::from(array).with(Op::Select, at).with(Op::Eq, value))
        }
        _ => None,
    });
    let tests = step.tests.iter().filter(|test| reads_array(test) && !is_type_limit(test)).cloned();
    let loosened = |test: Formula| match test.as_app() {
        Some((Op::Lt, [a, b])) => vec![a.with(Op::Le, b), test],
        Some((Op::Gt, [a, b])) => vec![a.with(Op::Ge, b), test],
        _ => vec![test],
    };
    let bodies =
        writes.chain(tests.flat_map(loosened)).filter(|body| states.know(body)).collect_vec();

    let (bound, mut found) = (Term::from(Var::bound(0)), Vec::new());
    for (at, (counter, result)) in moves().enumerate().filter(|(_, (var, _))| var.sort == Sort::Int)
    {
        let stride = Atoms::default().poly(&(result.clone() - counter)).as_constant();
        let Some(upwards) = stride.filter(|own| own.abs() == Rat::ONE).map(|own| own.is_positive())
        else {
            continue;
        };
        let entries = steps.iter().filter(|own| own.target() == step.target() && !own.is_loop());
        let starts =
            entries.map(|entry| entry.results[at].clone()).filter(|start| states.know(start));
        let limits = step.tests.iter().filter(|test| !is_type_limit(test)).filter_map(|test| {
            match test.as_app()? {
                (Op::Lt | Op::Gt | Op::Ne, [a, b]) if a.as_var() == Some(counter) => {
                    Some(b.clone())
                }
                (Op::Le, [a, b]) if a.as_var() == Some(counter) => Some(b.clone() + 1),
                (Op::Ge, [a, b]) if a.as_var() == Some(counter) => Some(b.clone() - 1),
                _ => None,
            }
        });
        let limits = limits.collect_vec();
        for (start, body) in upwards
            .then(|| Term::int(0))
            .into_iter()
            .chain(starts)
            .unique()
            .cartesian_product(&bodies)
        {
            let general = body.substitute(|var| (var == counter).then(|| bound.clone()));
            let until = |end: &Term| {
                let [low, high] = if upwards {
                    [start.clone(), end.clone()]
                } else {
                    [end.clone() + 1, start.clone() + 1]
                };
                Term::app(Op::Forall, [bound.clone(), low, high, general.clone()])
            };
            if general != *body {
                found.push((until(&counter.into()), limits.iter().map(until).collect()));
            }
        }
    }
    found
}
