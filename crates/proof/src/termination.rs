//! Lexicographic ranking functions.

use std::collections::{BTreeMap, BTreeSet};

use invaria_logic::{Formula, Op, Term};
use invaria_program::PredicateId;
use invaria_program::horn::{Clause, Head};

use crate::context::Context;
use crate::{Effort, Proof};

/// For some predicates, numbers in their parameters that are compared lexicographically.
pub type Ranks = BTreeMap<PredicateId, Vec<Term>>;

/// That some number falls by at least 1 from at least 0, and none before it rises. This cannot
/// happen for ever.
pub(crate) fn descends(before: &[Term], after: &[Term]) -> Formula {
    before.iter().zip(after).rev().fold(Term::FALSE, |later, (old, new)| {
        if old == new {
            return later;
        }
        let falls = Term::all([old.with(Op::Ge, 0), new.with(Op::Le, old.clone() - 1)]);
        Term::any([falls, Term::all([new.with(Op::Le, old), later])])
    })
}

impl Proof<'_> {
    /// Whether `ranks` shows that no run goes on for ever among the predicates `within`.
    pub fn terminates(
        &self,
        within: &BTreeSet<PredicateId>,
        ranks: &Ranks,
        effort: &mut Effort,
    ) -> bool {
        let rank = |predicate: PredicateId| {
            let parameters = &self.system.predicates[predicate].parameters;
            let is_own = |term: &Term| term.occurrences().all(|var| parameters.contains(&var));
            ranks.get(&predicate).filter(|rank| rank.iter().all(is_own))
        };
        self.system.clauses.iter().all(|clause| match (clause.source, &clause.head) {
            (Some(source), Head::Holds(head))
                if within.contains(&source) && within.contains(&head.predicate) =>
            {
                rank(source).zip(rank(head.predicate)).is_some_and(|(before, after)| {
                    let after = after.iter().map(|term| self.system.instantiate(term, head));
                    let goal = descends(before, &after.collect::<Vec<_>>());
                    self.after(clause, effort)(&goal, effort)
                })
            }
            _ => true,
        })
    }

    /// A test of whether a formula, in the variables of `clause`, holds whenever a run takes its path.
    pub fn after(
        &self,
        clause: &Clause,
        effort: &mut Effort,
    ) -> impl FnMut(&Formula, &mut Effort) -> bool + use<> {
        let assumable = (&self.lemmas[..], &vec![true; self.lemmas.len()][..]);
        let source = Context::source((clause.source, &[]), assumable, false, effort);
        let mut path = source.along(clause, self.system, assumable, effort);
        move |goal, effort| path.prove(goal, effort).is_proved()
    }
}
