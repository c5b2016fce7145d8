//! Relations between the elements of sequences, after Nguyen, Kapur, Weimer and Forrest, "Using
//! Dynamic Analysis to Discover Polynomial and Array Invariants" (ICSE 2012).

mod fit;
mod linear;
mod nested;

use std::hash::Hash;

use invaria_logic::{Formula, Op, SequenceOp, Sort, Term, Value, Var};
use itertools::Itertools;

use crate::Truth;
use crate::evidence::Proposals;
use crate::series::Series;
use crate::view::View;

/// The most sequences, and the most scalars, that are related to each other.
const MAX_COLUMNS: usize = 12;
/// The most elements whose evidence is counted.
const MAX_WITNESSES: usize = 256;
/// No element is taken to match by less chance than one in this many. Sequences that share their
/// values, as a sorted copy does, match far more often than the spread of the values suggests.
const MAX_ODDS: f64 = 16.0;

pub fn propose(view: &View, found: &mut Proposals) {
    let point = view.table.job.point;
    let own = |&at: &usize| view.leaders[at] == at && view.columns[at].term.as_var().is_some();
    let is_list = |&at: &usize| {
        let Series { term, sort, levels, .. } = &view.columns[at];
        matches!(sort, Sort::Sequence(_))
            && levels.iter().any(|level| items(level).len() > 1)
            && term.as_var().is_some_and(|var| !point.details(var).unordered)
    };
    let lists = (0..view.columns.len()).filter(own).filter(is_list).collect_vec();
    // Entries and exits are many and wide. There, the family of sequences relates equal places.
    if view.conditional || lists.is_empty() || !view.is_plain() {
        return;
    } else if lists.len() > MAX_COLUMNS {
        found.notes.push(format!("elements were related only among {MAX_COLUMNS} sequences"));
    }
    let scalars = view.varying().filter(|(own, _)| own.is_finite() && own.term.as_var().is_some());
    let mut search = Search {
        view,
        lists: lists.iter().take(MAX_COLUMNS).map(|&at| &view.columns[at]).collect(),
        scalars: scalars.map(|(own, _)| own).take(MAX_COLUMNS).collect(),
        groups: (0..=MAX_COLUMNS).collect(),
        found,
    };
    linear::search(&mut search);
    nested::search(&mut search);
}

struct Search<'a> {
    view: &'a View<'a>,
    lists: Vec<&'a Series>,
    scalars: Vec<&'a Series>,
    /// Lists have the same number here once the facts so far tie them together. One more fact about
    /// them would only follow from those. The last entry stands for the index and the scalars.
    groups: Vec<usize>,
    found: &'a mut Proposals,
}

impl Search<'_> {
    /// The entry of `groups` that stands for no list.
    const GROUND: usize = MAX_COLUMNS;

    fn are_tied(&self, lists: &[usize]) -> bool {
        lists.iter().map(|&list| self.groups[list]).all_equal()
    }

    fn tie(&mut self, lists: &[usize]) {
        let old = lists.iter().map(|&list| self.groups[list]).collect_vec();
        self.groups.iter_mut().filter(|own| old.contains(own)).for_each(|own| *own = old[0]);
    }

    /// Proposes `formula` if it is true in every row, and says whether it was.
    fn offer(&mut self, evidence: f64, formula: Formula) -> bool {
        let is_true = || {
            let truths = self.view.table.scan.truth(&formula);
            self.view.rows.iter().all(|&row| truths[row as usize] == Truth::True)
        };
        let is_good = self.found.wants(evidence) && is_true();
        if is_good {
            self.found.add(evidence, || formula);
        }
        is_good
    }
}

fn items(value: &Value) -> &[Value] {
    if let Value::Sequence(items) = value { items } else { &[] }
}

fn size(list: &Series) -> Term {
    Term::app(Op::Sequence(SequenceOp::Size), [list.term.clone()])
}

/// The index that a fact ranges over.
fn index() -> Term {
    Var::bound(0).into()
}

fn for_all(low: Term, high: Term, body: Formula) -> Formula {
    Term::app(Op::Forall, [index(), low, high, body])
}

/// The evidence in having foretold each of `values`, if they come from some `spread` different ones.
/// The keys tell apart the occasions: the same one again shows nothing new.
fn foretold<'v, K: Hash + Eq + Clone>(
    values: impl Iterator<Item = (K, &'v Value)>,
    spread: f64,
) -> Vec<f64> {
    let values = values.take(16 * MAX_WITNESSES).unique().take(MAX_WITNESSES).collect_vec();
    let counts = values.iter().counts_by(|(_, value)| *value);
    let others = (values.len() as f64 - 1.0).max(1.0);
    let chance = |value| ((counts[value] - 1) as f64 / others).max(1.0 / spread.min(MAX_ODDS));
    values.iter().map(|(_, value)| -chance(value).ln()).collect()
}

/// An estimate of the number of different values that the elements of `lists` could take.
fn spread(lists: &[&Series]) -> f64 {
    let elements =
        lists.iter().flat_map(|list| list.levels.iter().flat_map(items).take(MAX_WITNESSES));
    let count = elements.clone().count() as f64;
    let words: Option<Vec<_>> = elements.clone().map(|own| own.as_int()?.to_i64()).collect();
    match words.and_then(|words| words.into_iter().minmax().into_option()) {
        // A sample falls short of the ends of its range by a gap on either side.
        Some((low, high)) => (high.abs_diff(low) as f64 + 1.0) * (count + 1.0) / (count - 1.0),
        None => elements.unique().count() as f64,
    }
}
