//! Guessing from the samples of the cuts, whole or case by case.

use std::cmp::Reverse;

use invaria_logic::{Formula, Op, Sort, Term, Value};
use invaria_mine::{Families, Family, Mined};
use invaria_program::PredicateId;
use invaria_program::horn::Head;
use invaria_proof::{Lemma, Rejection};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Engine;
use super::offer::is_doubtful;
use crate::guess::cases::{Cell, cells};
use crate::guess::{hints, mined};
use crate::states::States;

/// A cut with fewer rows also tries the guesses of the others, up to so many.
const FEW_ROWS: usize = 20;
const MAX_BORROWED: usize = 40;
/// The most cells that one predicate is divided into.
const MAX_CELLS: usize = 14;

impl<'a> Engine<'a> {
    /// Guesses at every cut and proves what it can, in up to `rounds` more attempts.
    pub fn attempt(&mut self, rounds: usize) {
        let rejections =
            self.attempt_cases(&self.cuts().map(|cut| (cut, Vec::new())).collect_vec(), rounds);
        self.doubtful =
            rejections.into_iter().filter(is_doubtful).map(|own| own.lemma).unique().collect();
    }

    /// Guesses at the cuts of `plan`, in the cases that their conditions make, and proves what it can.
    /// Gives what the first attempt did not prove.
    ///
    /// Where a step leads from a state that fits all the guesses to one that breaks an equation,
    /// no inductive invariant of this shape can exclude the latter. It then counts as a sample for
    /// up to `rounds` more attempts (Reps, Sagiv and Yorsh's abstraction from below).
    pub fn attempt_cases(
        &mut self,
        plan: &[(PredicateId, Vec<Formula>)],
        rounds: usize,
    ) -> Vec<Rejection<'a>> {
        let mut hints =
            hints::hints(self.system, &self.steps, self.states(), self.settings.deadline);
        for own in hints.iter_mut().filter(|_| !self.has_checks_to_prove) {
            own.retain(|hint| hint.occurrences().all(|var| !self.task.is_hidden(var)));
        }
        let mut imagined: FxHashMap<PredicateId, States> = FxHashMap::default();
        let mut guessed: Vec<Option<Vec<Lemma>>> = vec![None; hints.len()];
        let mut first = None;
        for _ in 0..=rounds {
            self.tell("guessing");
            for &(predicate, ref splitters) in
                plan.iter().filter(|_| self.settings.deadline.check().is_ok())
            {
                let states = imagined.get(&predicate).unwrap_or(&self.states()[predicate]);
                let hints = [&hints[predicate][..], splitters].concat();
                let lemmas = |Cell { when, states }: Cell| {
                    let facts = self.guesses(&states, &hints, !when.is_empty()).into_iter();
                    facts.map(move |fact| Lemma { predicate, when: when.clone(), fact })
                };
                guessed[predicate].get_or_insert_with(|| {
                    cells(states, splitters, MAX_CELLS).into_iter().flat_map(lemmas).collect()
                });
            }
            let own = guessed.iter().flatten().flatten().cloned().collect_vec();
            let borrowed = plan.iter().filter(|(_, splitters)| splitters.is_empty());
            let borrowed = borrowed.flat_map(|&(cut, _)| self.borrowed(cut, &own)).collect_vec();
            let all = own.into_iter().chain(borrowed).sorted_by_key(|own| own.predicate);
            let rejections = self.offer_strongest(all.collect());
            let unseen =
                rejections.iter().filter_map(|own| unseen_state(own, &guessed)).collect_vec();
            first.get_or_insert(rejections);
            if unseen.is_empty() || self.patience.left() == 0 {
                break;
            }
            for (predicate, row) in unseen {
                imagined
                    .entry(predicate)
                    .or_insert_with(|| self.states()[predicate].clone())
                    .add(row);
                guessed[predicate] = None;
            }
        }
        first.unwrap_or_default()
    }

    /// What the miner guesses from `states`. Within a case, only the plainest kinds pay.
    pub fn mine(&self, states: &States, in_case: bool) -> Mined {
        let asked = self.settings.mining;
        let mut settings =
            invaria_mine::Settings { keep_unjustified: true, keep_implied: true, ..asked.clone() };
        settings.families = asked.families.without([Family::Conditional, Family::Near]);
        if in_case {
            let plain = [Family::Equality, Family::Inequality, Family::Congruence];
            settings.families =
                Families::only(plain.into_iter().filter(|&own| asked.families.contains(own)));
            settings.degree = Some(asked.degree.unwrap_or(2).min(2));
        }
        mined::mine(self.task, states, self.has_checks_to_prove, &settings, self.settings.deadline)
    }

    /// Candidates for the rows of one cell.
    fn guesses(&self, states: &States, hints: &[Formula], in_case: bool) -> Vec<Formula> {
        let mut found = hints::fitting(hints, states);
        if states.rows.is_empty() {
            found.push(Term::FALSE);
            return found;
        }
        let constants = self.explorer.constants();
        let facts = self.mine(states, in_case).facts.into_iter();
        let worthy = facts.filter(|fact| {
            mined::is_plausible(&fact.formula, constants) || fact.justified && !in_case
        });
        let typical = if in_case { Vec::new() } else { self.typical(states) };
        found.splice(0..0, worthy.map(|fact| fact.formula).chain(typical));
        found
    }

    /// Which pointers of `states` are null or not, which objects they are into, and which floats are finite.
    pub fn typical(&self, states: &States) -> Vec<Formula> {
        let all = states.parameters.iter().enumerate().flat_map(|(at, &var)| {
            let faithful =
                self.task.program.variables.get(var.index()).and_then(|own| own.faithful.clone());
            let nullness = [Op::Ne, Op::Eq].map(|op| {
                (var.sort == Sort::Pointer).then(|| Term::from(var).with(op, Value::Null))
            });
            let first =
                states.rows.first().filter(|_| var.sort == Sort::Int && self.task.is_hidden(var));
            let target = first.map(|row| Term::from(var).with(Op::Eq, row[at].clone()));
            nullness.into_iter().chain([faithful, target]).flatten()
        });
        all.filter(|own| states.know(own) && states.satisfy(own)).collect()
    }

    /// Guesses for a cut that runs have hardly seen: those that most other cuts agree on. Without
    /// them, one rare loop would break the proof of all that is carried through it.
    fn borrowed(&self, cut: PredicateId, others: &[Lemma]) -> Vec<Lemma> {
        let states = &self.states()[cut];
        let is_source = |own: &&Lemma| {
            states.rows.len() < FEW_ROWS
                && self.states()[own.predicate].rows.len() >= FEW_ROWS
                && own.when.is_empty()
        };
        let facts = others.iter().filter(is_source).map(|own| &own.fact);
        let votes = facts.clone().counts();
        let fitting = facts.unique().filter(|fact| states.know(fact) && states.satisfy(fact));
        let best = fitting.sorted_by_key(|fact| Reverse(votes[fact])).take(MAX_BORROWED);
        best.map(|fact| Lemma::new(cut, fact.clone())).collect()
    }
}

/// The state that breaks a rejected equation, if it follows one that fits all that was `guessed`.
fn unseen_state(
    rejection: &Rejection,
    guessed: &[Option<Vec<Lemma>>],
) -> Option<(PredicateId, Vec<Value>)> {
    let (Head::Holds(head), Some(model)) = (&rejection.clause.head, &rejection.model) else {
        return None;
    };
    let is_equation = matches!(rejection.lemma.fact, Term::App(Op::Eq, _) | Term::Const(_));
    let mut before =
        rejection.clause.source.iter().flat_map(|&source| guessed[source].iter().flatten());
    let fits = is_equation
        && rejection.clause.calls.is_empty()
        && before.all(|lemma| !model.breaks(&lemma.formula()));
    let row = fits
        .then(|| head.arguments.iter().map(|term| model.evaluate(term)).collect::<Option<_>>())??;
    Some((head.predicate, row))
}
