//! A stream of samples in bounded memory.
//!
//! The facts are searched for only at the end, in a fair sample: the distinct rows with the lowest
//! hashes. Every other row is either kept, or dropped under a [`Certificate`]: claims, proposed
//! from the rows kept before, that it was checked against. A row that breaks a claim is kept, and
//! when many do, a new certificate is drawn up. In the end a fact stands only if it holds on the
//! kept rows and follows from every certificate. So no sample breaks it, whatever its family, and
//! merging is no more than taking unions.

use std::fmt;

use invaria_base::Deadline;
use invaria_logic::{Element, Formula, Op, Scope, Sort, Term, Var};
use invaria_trace::{Batch, Point, Values};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::certificate::Certificate;
use crate::derived::items;
use crate::extremes::{self, Extremes};
use crate::prune::is_fallible;
use crate::rows::{self, Rows};
use crate::search::Job;
use crate::unreturned::Unreturned;
use crate::{Fact, Mined, Scan, Settings, Truth};

/// The size of the fair sample, and of the blocks in which other rows are screened.
const SAMPLE: usize = 4096;
/// The same where rows hold more than two sequences, and more than six.
const HEAVY_SAMPLES: [usize; 2] = [1024, 512];
/// Long sequences shrink it further: to so many elements in a column, but to no fewer rows.
const MAX_ELEMENTS: usize = 1 << 19;
const MIN_SAMPLE: usize = 64;
/// The most exceptions to a certificate before it is replaced.
const EXCEPTIONS: usize = 512;
/// The most certificates of one stream. The last gives up the claims that rows break.
const CERTIFICATES: usize = 12;
/// The same where rows are heavy, since the exceptions to each are kept to the end.
const HEAVY_CERTIFICATES: usize = 4;
/// How often the search is repeated with kept rows that break its results.
const ROUNDS: usize = 4;
/// How many such rows are added for each result.
const WITNESSES: usize = 4;
/// The confidence of a claim that is worth checking, since more rows may justify it.
const PLAUSIBLE: f64 = 0.8;

/// All that is needed of a point's samples, however many they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    point: Point,
    samples: u64,
    /// For each variable, the number of samples in which it has a value.
    present: Vec<u64>,
    /// Every distinct row whose hash is at most `threshold`.
    sample: Rows,
    threshold: u64,
    /// Where each hash is in `sample`. It is rebuilt when it is out of date.
    #[serde(skip)]
    index: FxHashMap<u64, u32>,
    /// The other rows that have not been screened.
    pending: Rows,
    /// The rows that certificates were proposed from, and the exceptions to them.
    kept: Rows,
    /// How many of those are exceptions to the last certificate.
    exceptions: usize,
    certificates: Vec<Certificate>,
    /// Those of all the rows that were screened.
    extremes: Extremes,
    unreturned: Unreturned,
    /// The most elements in one sequence so far.
    longest: usize,
}

/// The error for two declarations of a point that give a variable different types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// The name of the point.
    pub point: String,
    /// The name of the variable.
    pub variable: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` has two different types at {}", self.variable, self.point)
    }
}

impl std::error::Error for Mismatch {}

impl Summary {
    /// The summary of no samples.
    pub fn new(point: Point) -> Summary {
        let empty = Rows::new(point.scope.len());
        Summary {
            extremes: Extremes { rows: empty.clone() },
            unreturned: Unreturned::of(&point.scope, &empty.batch),
            point,
            samples: 0,
            longest: 0,
            present: vec![0; empty.batch.columns.len()],
            sample: empty.clone(),
            threshold: u64::MAX,
            index: FxHashMap::default(),
            pending: empty.clone(),
            kept: empty,
            exceptions: 0,
            certificates: Vec::new(),
        }
    }

    /// The point, with every variable that any of its declarations had.
    pub fn point(&self) -> &Point {
        &self.point
    }

    /// The number of samples.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// The samples that are still at hand: a fair share of them, and the unusual ones.
    pub fn rows(&self) -> [&Batch; 3] {
        [&self.sample.batch, &self.pending.batch, &self.kept.batch]
    }

    /// Takes more samples. `settings` should be those with which the summary will be finished.
    pub fn add(&mut self, batch: &Batch, settings: &Settings) {
        if self.index.len() != self.sample.len() {
            self.index = self.sample.hashes.iter().copied().zip(0..).collect();
        }
        self.samples += batch.rows as u64;
        for column in &batch.columns {
            if let Values::General(values) = &column.values {
                self.longest =
                    values.iter().map(|value| items(value).len()).fold(self.longest, usize::max);
            }
        }
        for (present, column) in self.present.iter_mut().zip(&batch.columns) {
            *present += (batch.rows - column.missing.len()) as u64;
        }
        let (mut sampled, mut others) = (Vec::new(), Vec::new());
        for (row, hash) in (0..).zip(rows::hashes(&self.point.scope, batch)) {
            let (rows, new) = if hash > self.threshold {
                (&mut self.pending, &mut others)
            } else {
                let next = self.sample.len() as u32;
                let at = *self.index.entry(hash).or_insert(next);
                if at < next {
                    self.sample.counts[at as usize] += 1;
                    continue;
                }
                (&mut self.sample, &mut sampled)
            };
            rows.hashes.push(hash);
            rows.counts.push(1);
            new.push(row);
        }
        self.sample.batch.extend_from(batch, &sampled);
        self.pending.batch.extend_from(batch, &others);
        // Heavy rows are let go as soon as there is a certificate to drop them under.
        let is_thrifty = self.is_heavy() && !self.certificates.is_empty();
        let slack = self.capacity() / if is_thrifty { 8 } else { 1 };
        if self.sample.len() >= self.capacity() + slack / 2 {
            self.trim();
        }
        if self.pending.len() >= slack {
            self.screen(settings);
        }
    }

    /// Takes the entries of calls that never returned.
    pub fn add_unreturned(&mut self, batch: &Batch) {
        self.unreturned.merge(&Unreturned::of(&self.point.scope, batch));
    }

    /// The number of samples in which `var` has a value.
    pub(crate) fn present(&self, var: Var) -> u64 {
        self.present[var.index()]
    }

    pub(crate) fn unreturned(&self) -> &Unreturned {
        &self.unreturned
    }

    fn capacity(&self) -> usize {
        let sequences = self.point.scope.vars().filter(|var| matches!(var.sort, Sort::Sequence(_)));
        let most = match sequences.count() {
            0..=2 => SAMPLE,
            3..=6 => HEAVY_SAMPLES[0],
            _ => HEAVY_SAMPLES[1],
        };
        (MAX_ELEMENTS / self.longest.next_power_of_two()).clamp(MIN_SAMPLE, most)
    }

    /// Whether the rows hold so many elements that fewer than usual are kept.
    fn is_heavy(&self) -> bool {
        self.capacity() < SAMPLE
    }

    /// Cuts the sample down to its size.
    fn trim(&mut self) {
        let all = self.sample.distinct();
        let size =
            all.hashes.partition_point(|&hash| hash <= self.threshold).min(self.capacity()) as u32;
        if size as usize == self.capacity() {
            self.threshold = all.hashes[size as usize - 1];
        }
        self.sample = all.select(&Vec::from_iter(0..size));
        self.pending.extend_from(&all, &Vec::from_iter(size..all.len() as u32));
        self.index.clear();
    }

    /// Keeps or drops each pending row.
    fn screen(&mut self, settings: &Settings) {
        let mut rows = std::mem::replace(&mut self.pending, Rows::new(self.point.scope.len()));
        self.extremes.add(&self.point.scope, &rows);
        loop {
            let capacity = self.capacity();
            let most = if self.is_heavy() { HEAVY_CERTIFICATES } else { CERTIFICATES };
            let give_way = self.certificates.len() >= most;
            let room = match self.certificates.last_mut() {
                None => capacity / 2,
                Some(certificate) => {
                    rows = rows.select(&certificate.screen(&rows.batch, give_way));
                    if give_way {
                        usize::MAX
                    } else {
                        (capacity / 4).min(EXCEPTIONS).saturating_sub(self.exceptions)
                    }
                }
            };
            rows = rows.distinct();
            let taken = rows.len().min(room) as u32;
            self.kept.extend_from(&rows, &Vec::from_iter(0..taken));
            self.exceptions += taken as usize;
            if rows.len() <= room && !self.certificates.is_empty() {
                return;
            }
            self.certify(settings);
            rows = rows.select(&Vec::from_iter(taken..rows.len() as u32));
        }
    }

    /// Starts a certificate with all that is plausible on the kept rows.
    fn certify(&mut self, settings: &Settings) {
        self.kept = self.kept.distinct();
        self.exceptions = 0;
        let confidence = settings.confidence.min(PLAUSIBLE);
        let settings = &Settings { confidence, keep_unjustified: false, ..settings.clone() };
        let job = Job { point: &self.point, settings, deadline: &Deadline::default() };
        let claims = job.search(&self.kept).candidates.into_iter().map(|claim| claim.formula);
        self.certificates.push(Certificate::new(
            claims.collect(),
            &self.point.scope,
            &self.kept.batch,
        ));
    }

    /// Takes another declaration of the point. Its new variables come last, and are missing from
    /// the samples so far. Integers may have become reals.
    pub fn widen(&mut self, declared: &Point) -> Result<(), Mismatch> {
        let old = &self.point.scope;
        let mut variables: Vec<_> = old.vars().map(|var| (old.name(var), var.sort)).collect();
        let mut point = self.point.clone();
        for (var, place) in declared.scope.vars().zip(places(&declared.scope, old)) {
            let name = declared.scope.name(var);
            match variables.get_mut(place) {
                Some((_, sort)) => {
                    *sort = common_sort(*sort, var.sort).ok_or_else(|| Mismatch {
                        point: declared.name.clone(),
                        variable: name.into(),
                    })?;
                }
                None => variables.push((name, var.sort)),
            }
        }
        point.scope = variables.into_iter().collect();
        self.redeclare(if point.scope == declared.scope { declared.clone() } else { point });
        Ok(())
    }

    /// Moves everything to `point`, which has all the variables.
    fn redeclare(&mut self, point: Point) {
        if point.scope != self.point.scope {
            let places = places(&self.point.scope, &point.scope);
            let images: Vec<Var> = places.iter().map(|&place| point.scope.var(place)).collect();
            for rows in
                [&mut self.sample, &mut self.pending, &mut self.kept, &mut self.unreturned.rows]
            {
                rows.rearrange(&places, point.scope.len());
            }
            self.extremes.rows.rearrange(&places, point.scope.len());
            let old = std::mem::replace(&mut self.present, vec![0; point.scope.len()]);
            places.iter().zip(old).for_each(|(&place, present)| self.present[place] = present);
            self.certificates.iter_mut().for_each(|own| own.rename(&images, point.scope.len()));
        }
        self.point = point;
    }

    /// Takes the samples of another shard of the same point, whose variables are matched by name.
    /// The order of merging does not change the facts.
    pub fn merge(&mut self, mut other: Summary) -> Result<(), Mismatch> {
        self.widen(&other.point)?;
        other.redeclare(self.point.clone());
        self.samples += other.samples;
        self.longest = self.longest.max(other.longest);
        self.unreturned.merge(&other.unreturned);
        self.threshold = self.threshold.min(other.threshold);
        self.present.iter_mut().zip(other.present).for_each(|(own, more)| *own += more);
        self.sample.append(&other.sample);
        self.pending.append(&other.pending);
        self.kept.append(&other.kept);
        self.extremes.add(&self.point.scope, &other.extremes.rows);
        self.certificates.extend(other.certificates);
        self.trim();
        Ok(())
    }

    /// Every row that is still at hand, once, by hash.
    fn distinct_rows(&self) -> Rows {
        let mut all = self.sample.clone();
        [&self.pending, &self.kept, &self.extremes.rows]
            .into_iter()
            .for_each(|rows| all.append(rows));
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

/// The number of each variable of `from` in `to`, by name. New ones are numbered on from its end.
fn places(from: &Scope, to: &Scope) -> Vec<usize> {
    let mut numbers = to.vars().rev().map(|var| (to.name(var), var.index())).into_group_map();
    let mut new = to.len()..;
    let mut place = |var| numbers.get_mut(from.name(var)).and_then(Vec::pop).or_else(|| new.next());
    from.vars().filter_map(&mut place).collect()
}

fn common_sort(a: Sort, b: Sort) -> Option<Sort> {
    match (a, b) {
        (Sort::Int, Sort::Real) | (Sort::Real, Sort::Int) => Some(Sort::Real),
        // Lists count as integers until they have shown an element.
        (Sort::Sequence(Element::Int), wide @ Sort::Sequence(_))
        | (wide @ Sort::Sequence(_), Sort::Sequence(Element::Int)) => Some(wide),
        _ => (a == b).then_some(a),
    }
}
