//! Facts that tell the exits of a function apart, and what goes with them.
//!
//! If a fact of one exit is false at all the others, it is the condition for leaving by that exit,
//! and implies the exit's other facts wherever the function returns. This is the splitting of
//! Dodoo, Lin and Ernst, "Selecting, refining, and evaluating predicates for program analysis".

use invaria_base::Deadline;
use invaria_logic::{Formula, Op, Sort, Term, implies};

use crate::focus::is_frame;
use crate::hierarchy::renamed;
use crate::prune::{is_beyond_reals, is_fallible};
use crate::{Fact, Mined, Summary};

/// The prover's steps for one attempt.
const STEPS: u64 = 500;
/// The most subterms in a fact that is still readable behind a condition.
const MAX_SIZE: usize = 10;
/// The most facts that one exit adds to the combined one.
const MAX_FACTS: usize = 6;

/// A numbered exit that was reached.
struct Exit {
    at: usize,
    /// Each of its facts, over the variables of the combined exit if that has them.
    facts: Vec<Option<Fact>>,
}

impl Exit {
    /// Whether `formula` is false here in every sample that gives it a value.
    fn refutes(&self, formula: &Formula) -> bool {
        // NaN, and terms without a value, escape both a fact and its opposite.
        let is_exact = |own: &Formula| {
            !is_beyond_reals(own)
                && !own.subterms().any(|term| is_fallible(term) || term.sort() == Sort::Real)
        };
        let variables = formula.variables();
        let facts = self.facts.iter().flatten().map(|fact| &fact.formula);
        let about = facts.filter(|own| own.variables().is_subset(&variables) && is_exact(own));
        let about: Vec<_> = about.cloned().collect();
        !about.is_empty()
            && is_exact(formula)
            && implies(&about, &!formula.clone(), &mut Deadline::default().budget(STEPS))
    }
}

/// Moves facts from the numbered exits to the `combined` one, under the conditions of their exits.
/// `known` is all that holds at the combined exit so far.
pub fn combine(
    summaries: &[Summary],
    all: &mut [Mined],
    combined: usize,
    numbered: &[usize],
    mut known: Vec<Formula>,
) {
    let point = summaries[combined].point();
    let exit = |&at: &usize| {
        let own = summaries[at].point();
        let mut link = own.parents.iter().find(|link| link.name == point.name)?.clone();
        let down = std::mem::replace(&mut link.variables, vec![None; own.scope.len()]);
        for (there, here) in point.scope.vars().zip(down) {
            here.into_iter().for_each(|here| link.variables[here.index()] = Some(there));
        }
        let lift = |fact: &Fact| Some(Fact { formula: renamed(&fact.formula, &link)?, ..*fact });
        (own.scope.len() == point.scope.len() && all[at].samples > 0)
            .then(|| Exit { at, facts: all[at].facts.iter().map(lift).collect() })
    };
    let exits: Vec<_> = numbered.iter().filter_map(exit).collect();
    let samples: u64 = exits.iter().map(|own| all[own.at].samples).sum();
    if exits.len() < 2 || samples != all[combined].samples {
        return;
    }
    for exit in &exits {
        let others = || exits.iter().filter(|other| other.at != exit.at);
        let tells = |fact: &Fact| others().all(|other| other.refutes(&fact.formula));
        let is_simple = |fact: &&Fact| !matches!(fact.formula, Term::App(Op::Implies, _));
        // A condition must have a value in every sample, or it would not tell where each one left.
        let is_total = |fact: &&Fact| {
            fact.formula.occurrences().all(|var| summaries[combined].present(var) == samples)
        };
        let conditions = exit.facts.iter().flatten().filter(is_simple).filter(is_total);
        let size = |fact: &&Fact| (is_frame(point, &fact.formula), fact.formula.subterms().count());
        let Some(condition) = conditions.filter(|fact| tells(fact)).min_by_key(size) else {
            continue;
        };
        let own = std::mem::take(&mut all[exit.at].facts);
        let limit = all[combined].facts.len() + MAX_FACTS;
        for (own, lifted) in own.into_iter().zip(&exit.facts) {
            let moves = |fact: &&Fact| {
                let is_short = matches!(size(fact), (false, ..=MAX_SIZE));
                is_simple(fact)
                    && is_short
                    && *fact != condition
                    && all[combined].facts.len() < limit
            };
            let Some(fact) = lifted.as_ref().filter(moves) else {
                all[exit.at].facts.push(own);
                continue;
            };
            let is_iff = fact.support == condition.support && tells(fact);
            let op = if is_iff { Op::Eq } else { Op::Implies };
            let formula = condition.formula.with(op, &fact.formula);
            let variables = formula.variables();
            let about = known.iter().filter(|own| own.variables().is_subset(&variables)).cloned();
            let budget = &mut Deadline::default().budget(STEPS);
            if !implies(&Vec::from_iter(about), &formula, budget) {
                let present = variables.iter().map(|&var| summaries[combined].present(var)).min();
                known.push(formula.clone());
                all[combined].facts.push(Fact {
                    formula,
                    confidence: fact.confidence.min(condition.confidence),
                    justified: fact.justified && condition.justified,
                    support: present.filter(|_| is_iff).unwrap_or(fact.support),
                });
            }
        }
    }
}
