//! Facts about sequences, and about their parts on either side of an index.

mod aggregate;
mod elements;
mod pair;
mod scalar;

use invaria_logic::{Op, Relation, SequenceOp, Sort, Term, Value};

use itertools::Itertools;

use crate::Truth;
use crate::derived::{are_contemporary, indices, items};
use crate::evidence::Proposals;
use crate::related::{Nature, is_own_item, is_projection, source};
use crate::series::Series;
use crate::view::{View, distinct_in};

/// The most indices at which one sequence is cut.
const MAX_CUTS: usize = 4;

/// The most sequences at a point where all is tried for each.
const FEW: usize = 4;
/// The rows that are searched. What is found in them is then checked on the rest.
const HEAD: usize = 128;
/// How often the search is repeated with the rows that broke its results.
const ROUNDS: usize = 3;

pub fn propose(view: &View, found: &mut Proposals) {
    if !view.columns.iter().any(|own| matches!(own.sort, Sort::Sequence(_))) {
        return;
    } else if view.len() <= HEAD {
        return search(view, found);
    }
    let mut chosen = Vec::from_iter(0..HEAD as u32);
    // What also survives the other rows has more evidence than the head can show.
    let gain = (view.len() as f64 / HEAD as f64).min(2.0);
    for round in 1..=ROUNDS {
        let mut more = Proposals::new(found.least / gain);
        search(&select(view, &chosen), &mut more);
        let before = chosen.len();
        more.candidates.retain(|own| {
            let truths = view.table.scan.truth(&own.formula);
            let breaking = view.rows.iter().positions(|&row| truths[row as usize] == Truth::False);
            breaking.take(4).map(|row| chosen.push(row as u32)).count() == 0
        });
        if chosen.len() == before || round == ROUNDS {
            more.candidates.iter_mut().for_each(|own| own.evidence *= gain);
            return found.candidates.append(&mut more.candidates);
        }
        chosen = chosen.into_iter().unique().collect();
    }
}

/// Some rows of `view`, with the columns that are equal in all of it.
fn select<'a>(view: &View<'a>, rows: &[u32]) -> View<'a> {
    View {
        rows: rows.iter().map(|&row| view.rows[row as usize]).collect(),
        columns: view.columns.iter().map(|own| own.select(rows)).collect(),
        leaders: view.leaders.clone(),
        new: view.new.clone(),
        ..*view
    }
}

fn search(view: &View, found: &mut Proposals) {
    let point = view.table.job.point;
    let is_sequence =
        |&at: &usize| view.leaders[at] == at && matches!(view.columns[at].sort, Sort::Sequence(_));
    // Among many sequences, the fields of elements are left to the object and the entry.
    let is_crowded =
        view.table.columns.iter().filter(|own| own.sort.element().is_some()).count() > FEW;
    let is_left_out = |own: &Series| {
        let has_twin = source(&own.term).is_some_and(|var| point.details(var).twin.is_some());
        is_crowded && is_projection(point, &own.term) && (has_twin || view.conditional)
    };
    let sequences: Vec<_> = (0..view.columns.len())
        .filter(is_sequence)
        .filter(|&at| !is_left_out(&view.columns[at]))
        .map(|at| {
            let series = &view.columns[at];
            let is_cut = series.levels.len() > 1 && !Nature::of(point, &series.term).is_type_name();
            let columns = view.varying().map(|(own, _)| own).filter(|_| is_cut);
            let mut indices = indices(view.table, series, columns);
            indices.truncate(MAX_CUTS);
            Sequence {
                series,
                current: indices
                    .iter()
                    .copied()
                    .filter(|own| are_contemporary(view.table, series, own))
                    .collect(),
                has_news: view.new[at] || any_new(view, &indices),
                indices,
                is_new: view.new[at],
                is_ordered: source(&series.term).is_none_or(|var| !point.details(var).unordered),
                is_projection: is_projection(point, &series.term),
                is_sorted: [Relation::Le, Relation::Ge].into_iter().any(|order| {
                    series.levels.iter().all(|level| {
                        SequenceOp::Sorted(order).fold(items(level)) == Some(true.into())
                    })
                }),
            }
        })
        .collect();
    for own in sequences.iter().take_while(|_| view.table.job.deadline.check().is_ok()) {
        if own.has_news {
            elements::propose(view, own, found);
        }
        if !Nature::of(point, &own.series.term).is_type_name() {
            scalar::propose(view, own, sequences.len(), !is_crowded || view.is_plain(), found);
            aggregate::propose(view, own, found);
        }
    }
    pair::propose(view, &sequences, found);
}

/// A column of sequences.
struct Sequence<'a> {
    series: &'a Series,
    /// The columns that range over its places.
    indices: Vec<&'a Series>,
    /// Those of them that have their value at the same time as it.
    current: Vec<&'a Series>,
    is_new: bool,
    /// Whether it is new, or one of its indices.
    has_news: bool,
    /// Whether the order of the elements means something.
    is_ordered: bool,
    is_projection: bool,
    is_sorted: bool,
}

impl<'a> Sequence<'a> {
    fn element(&self) -> Sort {
        self.series.sort.element().unwrap_or(Sort::Int)
    }

    fn has_numbers(&self) -> bool {
        matches!(self.element(), Sort::Int | Sort::Real)
    }

    /// Whether `scalar` may be compared with the elements, and their order does not tell the result.
    fn goes_with(&self, view: &View, scalar: &Series) -> bool {
        let is_own = matches!(scalar.term.as_app(), Some((Op::Select, [from, _])) if *from == self.series.term)
            || is_own_item(view.table.job.point, &scalar.term, &self.series.term);
        scalar.sort == self.element()
            && view.table.related(scalar, self.series)
            && !(is_own && self.is_sorted)
    }

    fn whole(&self) -> Span<'a> {
        Span { series: self.series, start: None, end: None }
    }

    /// For each index and each side of it, the span with the element there and the one without.
    fn sides(&self, indices: &[&'a Series]) -> Vec<Vec<Span<'a>>> {
        let sides = indices.iter().flat_map(|&index| {
            let before =
                [1, 0].map(|offset| Span { end: Some(Cut { index, offset }), ..self.whole() });
            let after =
                [0, 1].map(|offset| Span { start: Some(Cut { index, offset }), ..self.whole() });
            [before, after]
        });
        sides.map(|side| side.into_iter().filter(Span::is_valid).collect()).collect()
    }
}

/// The place just before element `index + offset`.
#[derive(Clone, Copy)]
struct Cut<'a> {
    index: &'a Series,
    offset: i64,
}

impl Cut<'_> {
    fn at(&self, row: usize) -> usize {
        (self.index.floats[row] as i64 + self.offset) as usize
    }
}

/// The part of a sequence between two cuts. Without a cut, it reaches the end.
#[derive(Clone, Copy)]
struct Span<'a> {
    series: &'a Series,
    start: Option<Cut<'a>>,
    end: Option<Cut<'a>>,
}

impl<'a> Span<'a> {
    /// The sequence of `row`, cut as in the row `cuts`.
    fn cut(&self, row: usize, cuts: usize) -> Option<&'a [Value]> {
        let all = items(self.series.value(row));
        all.get(
            self.start.map_or(0, |cut| cut.at(cuts))
                ..self.end.map_or(all.len(), |cut| cut.at(cuts)),
        )
    }

    fn items(&self, row: usize) -> &'a [Value] {
        self.cut(row, row).unwrap_or_default()
    }

    /// The elements in `row` that could be read.
    fn known(&self, row: usize) -> impl Iterator<Item = &'a Value> + Clone + use<'a> {
        self.items(row).iter().filter(|item| !matches!(item, Value::Unknown))
    }

    fn is_valid(&self) -> bool {
        (0..self.series.codes.len()).all(|row| self.cut(row, row).is_some())
    }

    /// The columns that this depends on.
    fn columns(&self) -> Vec<&'a Series> {
        let cuts = self.start.iter().chain(&self.end).map(|cut| cut.index);
        [self.series].into_iter().chain(cuts).collect()
    }

    fn term(&self) -> Term {
        let whole = self.series.term.clone();
        if self.start.is_none() && self.end.is_none() {
            return whole;
        }
        let first = self.start.map_or(Term::int(0), |cut| cut.index.term.clone() + cut.offset);
        let last =
            self.end.map_or(whole.last_index(), |cut| cut.index.term.clone() - (1 - cut.offset));
        SequenceOp::Slice.of([whole, first, last])
    }
}

/// Whether one of `columns` is new in `view`.
fn any_new(view: &View, columns: &[&Series]) -> bool {
    let is_among = |own: &Series| columns.iter().any(|other| std::ptr::eq(own, *other));
    view.columns.iter().zip(&view.new).any(|(own, &new)| new && is_among(own))
}

/// A test of a relation between two parts of a row.
pub struct Trial<'a>(&'a [&'a Series]);

impl<'a> Trial<'a> {
    /// Shuffled rows are tried until so many fail, or the first few all pass.
    const CLEAR: u32 = 16;
    const MIN_SHUFFLED: u32 = 48;
    const MAX_SHUFFLED: usize = 256;

    /// For a relation that depends on just these columns.
    pub fn of(columns: &'a [&'a Series]) -> Trial<'a> {
        Trial(columns)
    }

    /// The evidence for the relation, unless a row breaks it. `holds` takes the rows of its two
    /// parts: the more often it fails when they differ, the less chance explains it.
    pub fn evidence(&self, holds: impl Fn(usize, usize) -> bool) -> Option<f64> {
        let size = self.0[0].codes.len();
        if !(0..size.min(8)).all(|row| holds(row, row)) {
            return None;
        }
        let mut rows = Vec::new();
        if !distinct_in(self.0, 0..size).inspect(|&row| rows.push(row)).all(|row| holds(row, row)) {
            return None;
        }
        let (mut tried, mut broken) = (0, 0);
        let shuffled = (1..=3).flat_map(|shift| (0..rows.len()).map(move |at| (at, at + shift)));
        for (at, other) in shuffled.take(Self::MAX_SHUFFLED) {
            tried += 1;
            broken += u32::from(!holds(rows[at], rows[other % rows.len()]));
            if broken >= Self::CLEAR || broken == 0 && tried >= Self::MIN_SHUFFLED {
                break;
            }
        }
        let share = f64::from(broken) / f64::from(tried);
        // One or two failures say little about all the other rows.
        let weight = if broken >= 4 { rows.len() } else { rows.len().min(tried as usize) };
        Some(-(1.0 - share.min(0.75)).ln() * weight as f64)
    }
}
