//! What a family sees: rows in random order, with a value in every column.

use std::cmp::Ordering;

use invaria_logic::{Formula, Sort, Term, Var};
use invaria_trace::PointKind;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::focus::Focus;
use crate::related::Nature;
use crate::rows::{Rows, mix};
use crate::search::Job;
use crate::series::Series;
use crate::{Scan, Truth};

/// The most columns that are related to each other, since the pairs grow with the square.
pub const MAX_RELATED: usize = 2000;

/// All the rows that are searched at a point, with every variable and derived term.
pub struct Table<'a> {
    pub job: Job<'a>,
    pub rows: &'a Rows,
    pub scan: Scan<'a>,
    /// The columns that have a value in some row.
    pub columns: Vec<Series>,
    pub focus: Focus,
}

impl<'a> Table<'a> {
    /// The table of the point's own variables.
    pub fn new(job: Job<'a>, rows: &'a Rows) -> Table<'a> {
        let focus = Focus::new(job.point, &rows.batch);
        let columns = job.point.scope.vars().zip(&rows.batch.columns);
        let columns = columns
            .filter(|(var, column)| {
                column.missing.len() < rows.len() && !matches!(var.sort, Sort::Array(_))
            })
            .filter(|(var, _)| focus.shows(*var))
            .map(|(var, column)| Series::new(var.into(), column));
        Table { job, rows, scan: Scan::new(&rows.batch), columns: columns.collect(), focus }
    }

    /// Adds a column for `term`, unless it has one or never has a value.
    pub fn derive(&mut self, term: Term) {
        if self.columns.iter().all(|column| column.term != term) {
            let column = self.scan.column(&term);
            if column.missing.len() < column.len() {
                self.columns.push(Series::new(term, &column));
            }
        }
    }

    /// Whether it makes sense to put two columns in one fact.
    pub fn related(&self, a: &Series, b: &Series) -> bool {
        Nature::of(self.job.point, &a.term).goes_with(Nature::of(self.job.point, &b.term))
    }

    /// Whether no row breaks `formula`.
    pub fn holds(&self, formula: &Formula) -> bool {
        !self.scan.truth(formula).contains(&Truth::False)
    }

    /// Whether one of `variables` was assigned in `row`.
    pub fn is_fresh(&self, row: u32, variables: &[Var]) -> bool {
        let stale = |var: &Var| &self.rows.batch.columns[var.index()].unmodified;
        variables.iter().any(|var| stale(var).binary_search(&row).is_err())
    }
}

/// Some rows of a table, and columns that have a value in each of them.
pub struct View<'a> {
    pub table: &'a Table<'a>,
    /// The numbers of the rows in the table.
    pub rows: Vec<u32>,
    pub columns: Vec<Series>,
    /// For each column, the first that equals it in every row. That may be itself.
    pub leaders: Vec<usize>,
    /// For each column, whether it is new: facts without a new column are found in another view.
    pub new: Vec<bool>,
    /// Whether the rows are those that meet a condition. Such views are many, and get less effort.
    pub conditional: bool,
}

impl<'a> View<'a> {
    /// The view of `rows`. Each of the `columns` comes with whether it is new.
    pub fn new<'c>(
        table: &'a Table<'a>,
        rows: Vec<u32>,
        columns: impl IntoIterator<Item = (&'c Series, bool)>,
    ) -> View<'a> {
        let whole = rows.len() == table.rows.len();
        let select = |series: &Series| if whole { series.clone() } else { series.select(&rows) };
        let (columns, new): (Vec<_>, _) =
            columns.into_iter().map(|(series, new)| (select(series), new)).unzip();
        View { table, rows, leaders: leaders(table, &columns), columns, new, conditional: false }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// What the rows are worth as evidence that something never varies. A repeated row shows less
    /// than a new one: each doubling counts as two.
    pub fn weight(&self) -> f64 {
        self.len() as f64 + 2.0 * (self.samples() as f64 / self.len() as f64).log2()
    }

    /// The number of different values that the variable `own` had on entry, less one. If it is
    /// constant at an exit, each of them shows that the function made it so.
    pub fn overwritten(&self, own: &Series) -> f64 {
        let point = self.table.job.point;
        let details = own
            .term
            .as_var()
            .map(|var| point.details(var))
            .filter(|own| !own.is_orig && !self.conditional);
        let before =
            details.and_then(|own| own.twin).map(|twin| Term::from(point.scope.var(twin as usize)));
        let before = before.and_then(|term| self.table.columns.iter().find(|own| own.term == term));
        let codes =
            before.iter().flat_map(|own| self.rows.iter().map(|&row| own.codes[row as usize]));
        codes.take(64).unique().count().saturating_sub(1) as f64
    }

    /// The number of samples that the rows stand for.
    pub fn samples(&self) -> u64 {
        self.rows.iter().map(|&row| self.table.rows.counts[row as usize]).sum()
    }

    /// Whether the rows are those of a table or a loop. At the entries and exits of functions they
    /// mostly come from a few objects and a few tests, whose habits are no laws.
    pub fn is_plain(&self) -> bool {
        self.table.job.point.kind == PointKind::Plain
    }

    /// Whether the facts are guesses for a prover, rather than for people.
    pub fn is_guessing(&self) -> bool {
        self.table.job.settings.keep_unjustified
    }

    /// The columns that vary and equal no earlier one, each with whether it is new. Facts about
    /// the others follow from facts about these. Only [`MAX_RELATED`] are given.
    pub fn varying(&self) -> impl Iterator<Item = (&Series, bool)> + Clone {
        self.all_varying().take(MAX_RELATED)
    }

    /// The same, however many they are.
    pub fn all_varying(&self) -> impl Iterator<Item = (&Series, bool)> + Clone {
        let leads = |&at: &usize| self.leaders[at] == at && self.columns[at].levels.len() > 1;
        (0..self.columns.len()).filter(leads).map(|at| (&self.columns[at], self.new[at]))
    }

    /// The new, varying columns of a `kind`.
    pub fn singles(&self, kind: impl Fn(&Series) -> bool) -> Vec<&Series> {
        self.all_varying().filter(|(own, new)| *new && kind(own)).map(|(own, _)| own).collect()
    }

    /// The related pairs of varying columns of a `kind`, one of them new.
    pub fn pairs(&self, kind: impl Fn(&Series) -> bool) -> Vec<(&Series, &Series)> {
        let columns: Vec<_> = self.varying().filter(|(own, _)| kind(own)).collect();
        let pairs = columns.iter().tuple_combinations();
        pairs
            .filter(|(a, b)| (a.1 || b.1) && self.table.related(a.0, b.0))
            .map(|(a, b)| (a.0, b.0))
            .collect()
    }

    /// Whether no row breaks `formula`.
    pub fn holds(&self, formula: &Formula) -> bool {
        self.breaking(formula) == 0
    }

    /// The number of rows that break `formula`.
    pub fn breaking(&self, formula: &Formula) -> usize {
        let truths = self.table.scan.truth(formula);
        self.rows.iter().filter(|&&row| truths[row as usize] == Truth::False).count()
    }

    /// The series of any term, if it has a value in every row.
    pub fn derive(&self, term: Term) -> Option<Series> {
        let column = self.table.scan.column(&term);
        let present = self.rows.iter().all(|row| column.missing.binary_search(row).is_err());
        present.then(|| Series::new(term, &column).select(&self.rows))
    }
}

/// Those of `rows` that differ in `columns` from the ones before. A row says nothing new about
/// these columns by differing elsewhere.
pub fn distinct_in<'a>(
    columns: &'a [&Series],
    rows: impl Iterator<Item = usize> + 'a,
) -> impl Iterator<Item = usize> + 'a {
    let mut seen = FxHashSet::default();
    rows.filter(move |&row| {
        seen.insert(columns.iter().fold(1, |hash, column| mix(hash, column.codes[row].into())))
    })
}

fn leaders(table: &Table, columns: &[Series]) -> Vec<usize> {
    let mut alike: FxHashMap<&[u32], Vec<usize>> = FxHashMap::default();
    let mut leader = |(at, own): (usize, &'_ Series)| {
        if own.levels.len() == 1 {
            return at;
        }
        let earlier = alike.entry(&columns[at].codes).or_default();
        let equal = |&other: &usize| {
            let other = &columns[other];
            (other.sort == own.sort || other.is_ordered() && own.is_ordered())
                && (other.levels.iter().zip(&own.levels))
                    .all(|(a, b)| a.compare(b) == Some(Ordering::Equal))
                && table.related(other, own)
        };
        earlier.iter().copied().find(equal).unwrap_or_else(|| {
            earlier.push(at);
            at
        })
    };
    columns.iter().enumerate().map(&mut leader).collect()
}
