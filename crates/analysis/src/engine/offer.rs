//! Handing candidates to the checker, without the ones that would only slow it down.

use invaria_logic::{Formula, Prover};
use invaria_proof::{Effort, Lemma, Rejection};
use itertools::Either::{Left, Right};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Engine, STEPS_PER_GOAL};
use crate::guess::{dominated, dominated_by};

impl<'a> Engine<'a> {
    /// Adds to the proof what is inductive among `lemmas`, and gives back the rest.
    pub fn offer(&mut self, lemmas: Vec<Lemma>, with_solver: bool) -> Vec<Rejection<'a>> {
        self.tell("proving");
        let mut plenty = self.budget(1_500_000);
        let in_cases = lemmas.iter().any(|lemma| !lemma.when.is_empty());
        let budget = if in_cases { &mut self.patience } else { &mut plenty };
        let solver = with_solver.then_some(&mut self.solver);
        let effort = &mut Effort { budget, steps_per_goal: STEPS_PER_GOAL, solver };
        if self.is_thorough {
            self.proof.extend(lemmas, effort)
        } else {
            self.proof.extend_roughly(lemmas, effort)
        }
    }

    /// The same for lemmas with quantifiers, which take more steps each.
    pub fn offer_hard(&mut self, lemmas: Vec<Lemma>) {
        let (budget, steps_per_goal) = (&mut self.budget(1_000_000), 8 * STEPS_PER_GOAL);
        self.proof.extend_roughly(
            lemmas,
            &mut Effort { budget, steps_per_goal, solver: Some(&mut self.solver) },
        );
    }

    /// The same for many guesses. A bound that the others imply is offered only if those fail.
    pub fn offer_strongest(&mut self, lemmas: Vec<Lemma>) -> Vec<Rejection<'a>> {
        if self.settings.deadline.check().is_err() {
            return Vec::new();
        }
        let (reserve, strongest) = self.split_off_dominated(lemmas);
        let mut rejections = self.offer(strongest, false);
        let needed = reserve.chunk_by(same_case).flat_map(|case| {
            let facts = case.iter().map(|lemma| lemma.fact.clone()).collect_vec();
            let known = self.proved_in(&case[0]);
            // The reserves must not stand in for each other, since none is proved.
            let implied = dominated_by(&known, &facts);
            case.iter().zip(implied).filter(|(_, implied)| !implied).map(|(lemma, _)| lemma.clone())
        });
        let needed = needed.collect_vec();
        if !needed.is_empty() {
            let again =
                rejections.iter().filter(|own| is_doubtful(own)).map(|own| own.lemma.clone());
            let all = again
                .chain(needed)
                .sorted_by(|a, b| (a.predicate, &a.when).cmp(&(b.predicate, &b.when)));
            let later = self.offer(all.collect(), false);
            let proved: FxHashSet<_> = self.proof.lemmas().iter().collect();
            rejections.retain(|own| !proved.contains(&own.lemma));
            rejections.extend(later);
        }
        rejections
    }

    fn split_off_dominated(&self, lemmas: Vec<Lemma>) -> (Vec<Lemma>, Vec<Lemma>) {
        let flags = lemmas.chunk_by(same_case).flat_map(|case| {
            dominated(
                &self.proved_in(&case[0]),
                &case.iter().map(|lemma| lemma.fact.clone()).collect_vec(),
            )
        });
        flags
            .collect_vec()
            .into_iter()
            .zip(lemmas)
            .partition_map(|(flag, lemma)| if flag { Left(lemma) } else { Right(lemma) })
    }

    /// The facts that are proved in the case that `like` is about.
    fn proved_in(&self, like: &Lemma) -> Vec<Formula> {
        let own = self.proof.lemmas().iter().filter(|own| own.predicate == like.predicate);
        own.filter(|own| own.when.is_empty() || own.when == like.when)
            .map(|own| own.fact.clone())
            .collect()
    }

    /// Those `lemmas` that do not plainly follow from what is proved.
    pub fn not_implied(&self, lemmas: Vec<Lemma>) -> Vec<Lemma> {
        let mut budget = self.budget(100_000);
        let mut news = Vec::new();
        for own in lemmas.chunk_by(|a, b| a.predicate == b.predicate) {
            let (known, facts) = (
                self.proof.facts(own[0].predicate),
                own.iter().map(|lemma| lemma.fact.clone()).collect_vec(),
            );
            let own = own
                .iter()
                .zip(dominated_by(&known, &facts))
                .filter(|(lemma, implied)| !implied && !known.contains(&lemma.fact));
            let prover = Prover::new(&known, &mut budget);
            let is_news = |lemma: &&Lemma| {
                !budget.lend(500, |budget| prover.prove(&lemma.fact, budget).is_proved())
            };
            news.extend(own.map(|(lemma, _)| lemma).filter(is_news).cloned());
        }
        news
    }

    /// Offers `more` lemmas together with the doubtful ones, which they may be what was missing for.
    pub(super) fn retry(&mut self, more: Vec<Lemma>) {
        let mut doubtful = std::mem::take(&mut self.doubtful);
        doubtful.retain(|lemma| self.states()[lemma.predicate].satisfy(&lemma.fact));
        let rejections = self.offer([more, doubtful.clone()].concat(), false);
        let rejected: FxHashSet<_> = rejections.into_iter().map(|own| own.lemma).collect();
        doubtful.retain(|lemma| rejected.contains(lemma));
        self.doubtful = doubtful;
    }
}

fn same_case(a: &Lemma, b: &Lemma) -> bool {
    a.predicate == b.predicate && a.when == b.when
}

/// Whether a lemma may yet be true: no run from the start is known to break it.
pub(super) fn is_doubtful(rejection: &Rejection) -> bool {
    rejection.model.is_none() || rejection.clause.source.is_some()
}
