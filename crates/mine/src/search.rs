//! The search at one point, on rows that are all in memory.

use std::cmp::Reverse;

use invaria_base::Deadline;
use invaria_logic::{Formula, Op, Term};
use invaria_trace::{Point, PointKind};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::evidence::{self, Candidate, Proposals};
use crate::focus::{self, Focus};
use crate::rows::Rows;
use crate::series::Series;
use crate::view::{MAX_RELATED, Table, View};
use crate::{Fact, Family, Mined, Scan, Settings, Truth, conditional, covered, derived, prune};

/// The most sets of rows, each with the columns that have values there, that are searched.
const MAX_VIEWS: usize = 48;

/// The most distinct rows among which repetition counts.
const FEW_ROWS: usize = 256;

/// What every step of a search needs to know.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub point: &'a Point,
    pub settings: &'a Settings,
    pub deadline: &'a Deadline,
}

impl Job<'_> {
    /// The candidates that hold on all of `rows`, which are distinct and ordered by hash.
    pub fn search(self, rows: &Rows) -> Proposals {
        let wanted = !self.settings.keep_unjustified;
        let least = if wanted { evidence::required(self.settings) } else { f64::NEG_INFINITY };
        let mut found = Proposals::new(least);
        if rows.len() == 0 {
            return found;
        }
        // A table of flags has few distinct rows however long it is. A program that repeats a state
        // shows nothing new by that.
        let is_narrow = self.point.kind == PointKind::Plain && rows.len() <= FEW_ROWS;
        let repeated =
            (is_narrow && rows.counts.iter().any(|&count| count > 2)).then(|| rows.with_repeats());
        let rows = repeated.as_ref().unwrap_or(rows);
        let mut table = Table::new(self, rows);
        derived::extend(&mut table);
        let complete = table.columns.iter().filter(|column| column.is_complete());
        let whole = View::new(
            &table,
            (0..rows.len() as u32).collect(),
            complete.map(|own| (own, table.focus.is_news(&own.term))),
        );
        if self.settings.families.contains(Family::Equality) {
            table.focus.propose(&rows.batch, whole.samples(), &mut found);
        }
        if whole.all_varying().count() > MAX_RELATED {
            found
                .notes
                .push(format!("only the first {MAX_RELATED} variables that vary were related"));
        }
        self.settings.families.propose(&whole, &mut found);
        search_partial(&whole, &mut found);
        if self.settings.families.contains(Family::Conditional) {
            conditional::search(&whole, &mut found);
        }

        let mut seen = FxHashSet::default();
        found.candidates.retain_mut(|Candidate { formula, evidence }| {
            *formula = focus::forwards(self.point, formula);
            *evidence = discounted(&table, formula, *evidence);
            *evidence >= least
                && formula.as_bool().is_none()
                && (table.focus.is_news(formula) || focus::is_frame(self.point, formula))
                && !derived::is_about_chance_element(formula)
                && seen.insert(formula.clone())
                // Families reason with shortcuts. What is shown to people is evaluated as it reads.
                && (!wanted || table.holds(formula))
        });
        found
    }

    /// The result: the short list of what was `found`, without what `context` implies. `rows` are
    /// a fair sample of all the `samples`.
    pub fn conclude(
        self,
        found: Proposals,
        rows: &Rows,
        samples: u64,
        context: &[Formula],
    ) -> Mined {
        let Proposals { mut candidates, notes, .. } = found;
        let scan = Scan::new(&rows.batch);
        let mut gaps = prune::Gaps::new(&rows.batch, &scan);
        if !self.settings.keep_implied {
            let focus = Focus::new(self.point, &rows.batch);
            let known = context.iter().chain(&self.point.given);
            let context =
                known.flat_map(|own| [own.clone(), focus.restate(own)]).unique().collect_vec();
            // The restated context takes `x == orig(x)` for granted, so it is no reason to drop that.
            let (mut frame, mut rest): (Vec<_>, _) =
                candidates.into_iter().partition(|own| focus::is_frame(self.point, &own.formula));
            frame.retain(|own| !context.contains(&own.formula));
            let context = context
                .into_iter()
                .chain(frame.iter().map(|own| own.formula.clone()))
                .collect_vec();
            covered::remove(&mut rest, &context, &scan);
            candidates = frame;
            candidates.extend(prune::shortlist(rest, &context, &mut gaps, self.deadline));
        }
        let required = evidence::required(self.settings);
        let fact = |Candidate { formula, evidence }| Fact {
            support: match formula.as_app() {
                Some((Op::Implies, _)) => support(&scan, rows, &formula, samples),
                _ if gaps.of(&formula).len() == 0 => samples,
                _ => support(&scan, rows, &formula, samples),
            },
            confidence: evidence::confidence(evidence),
            justified: evidence >= required,
            formula,
        };
        let facts = candidates.into_iter().map(fact).collect();
        Mined { facts, samples, notes, stop: self.deadline.check().err() }
    }
}

/// The number of samples on which `formula` rests. It is exact if `rows` stand for all of them.
fn support(scan: &Scan, rows: &Rows, formula: &Formula, samples: u64) -> u64 {
    let truths = scan.truth(&Term::all(formula.operands_of(Op::Implies).iter().cloned()));
    let counts = rows.counts.iter().zip(truths).filter(|(_, truth)| *truth == Truth::True);
    let (part, whole) =
        (counts.map(|(count, _)| count).sum::<u64>(), rows.counts.iter().sum::<u64>());
    (u128::from(part) * u128::from(samples) / u128::from(whole.max(1))).max(1) as u64
}

/// `evidence`, less the share of the rows in which no variable of `formula` was assigned.
fn discounted(table: &Table, formula: &Formula, evidence: f64) -> f64 {
    let columns = &table.rows.batch.columns;
    if formula.occurrences().any(|var| columns[var.index()].unmodified.is_empty()) {
        return evidence;
    }
    let variables = Vec::from_iter(formula.variables());
    let rows = table.rows.len();
    let fresh = (0..rows as u32).filter(|&row| table.is_fresh(row, &variables)).count();
    evidence.min(evidence * fresh as f64 / rows as f64)
}

/// Searches the columns that have gaps: on the rows that most of them share, and on the rows of each.
fn search_partial(whole: &View, found: &mut Proposals) {
    let table = whole.table;
    if !table.columns.iter().any(|column| table.focus.is_news(&column.term)) {
        return;
    }
    let partial: Vec<_> = table.columns.iter().filter(|column| !column.is_complete()).collect();
    let present = |column: &Series, rows: &[u32]| -> Vec<u32> {
        rows.iter().copied().filter(|&row| column.codes[row as usize] != Series::MISSING).collect()
    };
    let size = |column: &Series| column.counts.iter().sum::<u32>() as usize;
    let mut sets: Vec<_> = partial.iter().map(|own| present(own, &whole.rows)).unique().collect();
    sets.sort_by_key(|rows| Reverse(rows.len()));
    if sets.len() > MAX_VIEWS {
        found
            .notes
            .push("the variables that are most often missing were only searched alone".into());
    }
    let mut shared = whole.rows.clone();
    for column in partial.iter().sorted_by_key(|column| Reverse(size(column))) {
        let fewer = present(column, &shared);
        if fewer.len() >= (whole.len() / 32).max(16) {
            shared = fewer;
        }
    }
    let shared = (shared.len() < whole.len() && !sets.contains(&shared)).then_some(shared);

    let views = shared
        .map(|rows| (rows, true))
        .into_iter()
        .chain(sets.into_iter().map(|rows| (rows, false)));
    for (number, (rows, is_shared)) in
        views.enumerate().take_while(|_| table.job.deadline.check().is_ok())
    {
        let has =
            |own: &&&Series| rows.iter().all(|&row| own.codes[row as usize] != Series::MISSING);
        let own =
            partial.iter().filter(has).map(|&own| (own, is_shared || size(own) == rows.len()));
        let columns = whole.varying().map(|(old, _)| (old, false)).chain(own);
        let columns: Vec<_> = columns.filter(|(_, new)| *new || number <= MAX_VIEWS).collect();
        let new = columns.iter().filter(|(_, new)| *new).map(|(own, _)| &own.term);
        let new: FxHashSet<_> = new.collect();
        let mut more = Proposals::new(found.least);
        table.job.settings.families.propose(&View::new(table, rows, columns), &mut more);
        let keep = |Candidate { formula, .. }: &Candidate| {
            formula.subterms().any(|term| new.contains(term))
                && (!is_shared || table.holds(formula))
        };
        found.candidates.extend(more.candidates.into_iter().filter(keep));
    }
}
