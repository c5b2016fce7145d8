//! A stream of samples in bounded memory.
//!
//! The facts are searched for only at the end, in a fair sample: the distinct rows with the lowest
//! hashes. Every other row is either kept, or dropped under a [`Certificate`]: claims, proposed
//! from the rows kept before, that it was checked against. A row that breaks a claim is kept, and
//! when many do, a new certificate is drawn up. In the end a fact stands only if it holds on the
//! kept rows and follows from every certificate. So no sample breaks it, whatever its family, and
//! merging is no more than taking unions.

mod certificate;
mod extremes;
mod finish;
mod merge;
mod octagons;
mod saved;
mod store;
mod unreturned;

use invaria_base::Deadline;
use invaria_logic::{Sort, Var};
use invaria_trace::{Batch, Column, Point, Values};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use self::certificate::Certificate;
use self::extremes::Extremes;
pub use self::merge::{Mismatch, merge_all};
use self::store::Store;
use self::unreturned::Unreturned;
use crate::Settings;
use crate::derived::items;
use crate::rows::{self, Digests, Rows};
use crate::search::Job;

/// The size of the fair sample, and of the blocks in which other rows are screened.
const SAMPLE: usize = 4096;
/// The same where rows hold more than two sequences, and more than six.
const HEAVY_SAMPLES: [usize; 2] = [1024, 512];
/// Long sequences shrink it further: to so many elements in a column, but to no fewer rows.
const MAX_ELEMENTS: usize = 1 << 19;
const MIN_SAMPLE: usize = 64;
/// A stream is long once it has so many times the rows of its sample.
const LONG: u64 = 16;
/// The most exceptions to a certificate before it is replaced.
const EXCEPTIONS: usize = 512;
/// The most certificates of one stream. The last gives up the claims that rows break.
const CERTIFICATES: usize = 12;
/// The same where rows are heavy, since the exceptions to each are kept to the end.
const HEAVY_CERTIFICATES: usize = 3;

/// The confidence of a claim that is worth checking, since more rows may justify it.
const PLAUSIBLE: f64 = 0.8;

/// All that is needed of a point's samples, however many they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Summary {
    point: Point,
    samples: u64,
    /// For each variable, the number of samples in which it has a value.
    present: Vec<u64>,
    /// Every distinct row whose hash is at most `threshold`, packed.
    sample: Rows,
    threshold: u64,
    /// Where each hash is in `sample`. It is rebuilt when it is out of date.
    #[serde(skip)]
    index: FxHashMap<u64, u32>,
    /// The other rows that have not been screened.
    pending: Rows,
    /// The rows that certificates were proposed from, and the exceptions to them, packed.
    kept: Rows,
    /// How many of those are exceptions to the last certificate.
    exceptions: usize,
    certificates: Vec<Certificate>,
    /// Those of all the rows that were screened.
    extremes: Extremes,
    unreturned: Unreturned,
    /// The most elements in one sequence so far.
    longest: usize,
    #[serde(skip)]
    store: Store,
}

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
            store: Store::default(),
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

    /// The values of `var` in the samples that are still at hand: a fair share of them, and the
    /// unusual ones.
    pub fn column(&self, var: Var) -> Column {
        let mut all = Column::default();
        for (rows, is_packed) in [(&self.sample, true), (&self.pending, false), (&self.kept, true)]
        {
            let mut column = rows.batch.columns[var.index()].clone();
            if is_packed && matches!(var.sort, Sort::Sequence(_)) {
                self.store.unpack_column(&mut column, &mut FxHashMap::default());
            }
            all.extend_from(&column, &Vec::from_iter(0..rows.len() as u32));
        }
        all
    }

    fn pack(&mut self, rows: Rows) -> Rows {
        self.store.pack(&self.point.scope, rows)
    }

    fn unpack(&self, rows: Rows) -> Rows {
        self.store.unpack(&self.point.scope, rows)
    }

    fn keep(&mut self, rows: Rows) {
        let rows = self.pack(rows);
        self.kept.append(&rows);
    }

    fn sweep(&mut self) {
        let rows = [&self.sample, &self.kept, &self.extremes.rows];
        self.store.sweep(&self.point.scope, rows, self.is_long());
    }

    /// Whether the sample is a small part of the stream. Until then its rows share their sequences
    /// and are soon displaced, so that encoding them would cost much and save little.
    fn is_long(&self) -> bool {
        self.samples > LONG * self.capacity() as u64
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
        let (mut sampled, mut others, mut digests) = (Vec::new(), Vec::new(), Digests::default());
        for (row, hash) in (0..).zip(rows::hashes(&self.point.scope, batch, &mut digests)) {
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
        let mut new = Rows::new(batch.columns.len());
        new.batch.extend_from(batch, &sampled);
        let new = self.store.pack_with(&self.point.scope, new, &mut digests).batch;
        self.sample.batch.extend_from(&new, &Vec::from_iter(0..new.rows as u32));
        self.pending.batch.extend_from(batch, &others);
        // Rows with sequences are let go as soon as there is a certificate to drop them under.
        let slack = match (self.longest, self.certificates.is_empty()) {
            (0, _) => self.capacity(),
            (_, true) if self.is_heavy() => self.capacity(),
            (_, false) if self.is_long() => self.capacity() / 8,
            _ => self.capacity() / 2,
        };
        if self.sample.len() >= self.capacity() + slack / 2 {
            self.trim();
        }
        if self.pending.len() >= slack {
            self.screen(settings);
        }
        if !self.certificates.is_empty() {
            self.sweep();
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
        let size = all.hashes.partition_point(|&hash| hash <= self.threshold).min(self.capacity());
        if size == self.capacity() {
            self.threshold = all.hashes[size - 1];
        }
        self.sample = all.part(0..size);
        self.pending.append(&self.unpack(all.part(size..all.len())));
        self.index.clear();
    }

    /// Keeps or drops each pending row.
    fn screen(&mut self, settings: &Settings) {
        let mut rows = std::mem::replace(&mut self.pending, Rows::new(self.point.scope.len()));
        let scope = &self.point.scope;
        self.extremes.add(scope, &rows, |rows| self.store.pack(scope, rows));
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
            let taken = rows.len().min(room);
            self.keep(rows.part(0..taken));
            self.exceptions += taken;
            if rows.len() <= room && !self.certificates.is_empty() {
                return;
            }
            self.certify(settings);
            rows = rows.part(taken..rows.len());
        }
    }

    /// Starts a certificate with all that is plausible on the kept rows.
    fn certify(&mut self, settings: &Settings) {
        self.kept = self.kept.distinct();
        self.exceptions = 0;
        let confidence = settings.confidence.min(PLAUSIBLE);
        let settings = &Settings { confidence, keep_unjustified: false, ..settings.clone() };
        let job = Job { point: &self.point, settings, deadline: &Deadline::default() };
        let rows = self.unpack(self.kept.clone());
        let claims = job.search(&rows).candidates.into_iter().map(|claim| claim.formula);
        self.certificates.push(Certificate::new(claims.collect(), &self.point.scope, &rows.batch));
    }
}
