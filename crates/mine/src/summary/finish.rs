//! From a summary to its facts.

use invaria_base::Deadline;
use invaria_logic::{Formula, Op, Term};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Summary, extremes};
use crate::prune::is_fallible;
use crate::rows::Rows;
use crate::search::Job;
use crate::{Fact, Mined, Scan, Settings, Truth};

/// How often the search is repeated with kept rows that break its results.
const ROUNDS: usize = 4;

/// How many such rows are added for each result.
const WITNESSES: usize = 4;

impl Summary {
    /// Every row that is still at hand, once, by hash.
    fn distinct_rows(&self) -> Rows {
        let mut all = self.sample.clone();
        all.append(&self.kept);
        all.append(&self.extremes.rows);
        let mut all = self.unpack(all);
        all.append(&self.pending);
        all.distinct()
    }

    /// The facts that hold on all the samples, without those that `context` implies.
    pub fn finish(&self, settings: &Settings, context: &[Formula], deadline: &Deadline) -> Mined {
        let job = Job { point: &self.point, settings, deadline };
        let all = self.distinct_rows();
        if all.len() <= self.capacity() && self.certificates.is_empty() {
            return job.conclude(job.search(&all), &all, self.samples, context);
        }
        let scan = Scan::new(&all.batch);
        let fair = Vec::from_iter(0..self.capacity().min(all.len()) as u32);
        let mut chosen = [fair.clone(), extremes::outermost(&self.point.scope, &all)].concat();
        let mut verified = FxHashSet::default();
        let mut round = 1;
        let mut found = loop {
            chosen = chosen.into_iter().sorted().dedup().collect();
            let mut found = job.search(&all.select(&chosen));
            let before = chosen.len();
            found.candidates.retain(|candidate| {
                if verified.contains(&candidate.formula) {
                    return true;
                }
                let truths = scan.truth(&candidate.formula);
                let breaking = truths.iter().positions(|&truth| truth == Truth::False);
                let count = breaking.take(WITNESSES).map(|row| chosen.push(row as u32)).count();
                count == 0 && {
                    verified.insert(candidate.formula.clone());
                    true
                }
            });
            if chosen.len() == before || round == ROUNDS || deadline.check().is_err() {
                break found;
            }
            round += 1;
        };
        for certificate in self.certificates.iter().filter(|own| own.covers_rows()) {
            let judge = certificate.judge(&self.extremes);
            found.candidates.retain(|candidate| judge.entails(&candidate.formula));
        }
        let mut mined = job.conclude(found, &all.select(&fair), self.samples, context);
        mined.facts.iter_mut().for_each(|fact| fact.support = self.corrected_support(fact));
        mined
    }

    /// The support that was estimated from the sample, within the limits that the counts set.
    fn corrected_support(&self, fact: &Fact) -> u64 {
        let gaps = fact
            .formula
            .variables()
            .into_iter()
            .map(|var| self.samples - self.present[var.index()]);
        let gaps: Vec<_> = gaps.collect();
        let has_other_gaps =
            |term: &Term| is_fallible(term) || matches!(term, Term::App(Op::Implies, _));
        let least = match fact.formula.subterms().any(has_other_gaps) {
            true => 0,
            false => self.samples.saturating_sub(gaps.iter().sum()),
        };
        fact.support.max(least).min(self.samples - gaps.iter().max().unwrap_or(&0))
    }
}
