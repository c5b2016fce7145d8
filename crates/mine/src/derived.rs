//! Columns that are computed from other columns.
//!
//! Every column costs time and invites coincidences, so one is added only where the samples give
//! it a meaning. Slices, sums and extremes never become columns: the family of sequences tries them.

use std::cmp::Ordering;

use invaria_logic::{Formula, Op, SequenceOp, Sort, Term, Value};

use invaria_trace::PointKind;

use crate::related::{Nature, is_own_item, is_projection, source};
use crate::series::Series;
use crate::view::Table;

/// Each stage sees the columns of those before it. A term is missing where it has no value.
const STAGES: &[fn(&Table) -> Vec<Term>] = &[given, sizes, elements];

/// The most indices of one sequence that are tried.
const MAX_INDICES: usize = 6;
/// Elements that equal nothing become columns only among so few of them, and of sequences.
const MAX_OPEN_ELEMENTS: usize = 4;

/// Adds the derived columns.
pub fn extend(table: &mut Table) {
    for stage in STAGES {
        stage(table).into_iter().for_each(|term| table.derive(term));
    }
}

/// The user's terms, as far as the point has their names.
fn given(table: &Table) -> Vec<Term> {
    let scope = &table.job.point.scope;
    table.job.settings.terms.iter().filter_map(|text| scope.parse(text).ok()).collect()
}

/// The size of each sequence, and the length of each string that some integer may keep track of.
fn sizes(table: &Table) -> Vec<Term> {
    let point = table.job.point;
    let size = |own: &Series| match own.sort {
        Sort::Sequence(_) if !is_projection(point, &own.term) => {
            Some(SequenceOp::Size.of([&own.term]))
        }
        Sort::String
            if !Nature::of(point, &own.term).is_type_name() && has_telling_length(table, own) =>
        {
            Some(SequenceOp::Length.of([&own.term]))
        }
        _ => None,
    };
    let is_first = |&(at, own): &(usize, &Series)| {
        let repeats = |other: &Series| other.codes == own.codes && other.levels == own.levels;
        !own.is_ordered() && !table.columns[..at].iter().any(repeats)
    };
    table.columns.iter().enumerate().filter(is_first).filter_map(|(_, own)| size(own)).collect()
}

/// Whether many strings have one length, or a length that keeps in step with another column.
fn has_telling_length(table: &Table, text: &Series) -> bool {
    let lengths = |own: &Series| -> Vec<Option<i64>> {
        let length = |level: &Value| match level {
            Value::Text(text) => Some(text.chars().count() as i64),
            other => other.as_int()?.to_i64(),
        };
        let by_level: Vec<_> = own.levels.iter().map(length).collect();
        own.codes.iter().take(256).map(|&code| *by_level.get(code as usize)?).collect()
    };
    if text.levels.len() < 4 {
        return false;
    }
    let own = lengths(text);
    let mut known = own.iter().flatten();
    let first = known.next();
    let in_step = |other: &Series| {
        let other = lengths(other);
        let pairs = || own.iter().zip(&other).filter_map(|(own, other)| own.zip(*other));
        let near = |(own, other): (i64, i64)| other <= own.saturating_add(2) && other >= -1;
        pairs().all(near)
            && 8 * pairs().filter(|(own, other)| own.abs_diff(*other) <= 2).count() > own.len()
            || pairs().all(|(own, other)| near((other, own)))
                && pairs().any(|(own, other)| own == other)
    };
    let is_other = |other: &&Series| {
        matches!(other.sort, Sort::Int | Sort::String)
            && other.levels.len() >= 3
            && other.term != text.term
    };
    known.all(|length| Some(length) == first) || table.columns.iter().filter(is_other).any(in_step)
}

/// The items of a sequence. Any other value has none.
pub fn items(value: &Value) -> &[Value] {
    if let Value::Sequence(items) = value { items } else { &[] }
}

/// The integer variables among `columns` that range over the places of `sequence`, or stand just
/// outside it. All have the same rows.
pub fn indices<'a>(
    table: &Table,
    sequence: &Series,
    columns: impl Iterator<Item = &'a Series>,
) -> Vec<&'a Series> {
    let point = table.job.point;
    if source(&sequence.term).is_none_or(|var| point.details(var).unordered) {
        return Vec::new();
    }
    let place = Nature::of_index(point, &sequence.term);
    let is_index = |own: &&Series| {
        let nature = Nature::of(point, &own.term);
        let in_range = |(&code, (&own_code, &at)): (&u32, (&u32, &f64))| {
            let size = sequence.levels.get(code as usize).map(|level| items(level).len() as f64);
            own_code == Series::MISSING || size.is_none_or(|size| -1.0 <= at && at <= size)
        };
        own.term.as_var().is_some()
            && own.is_whole()
            && nature.goes_with(place)
            // A flag takes the values 0 and 1, too.
            && own.levels.len() >= if nature.is_grouped_with(place) { 2 } else { 3 }
            && sequence.codes.iter().zip(own.codes.iter().zip(&own.floats)).all(in_range)
    };
    let mut found: Vec<&Series> = Vec::new();
    for own in columns.filter(is_index) {
        if found.len() < MAX_INDICES && found.iter().all(|other| other.floats != own.floats) {
            found.push(own);
        }
    }
    found
}

/// Whether both are values on entry or both on exit, or the index is the same at both times.
pub fn are_contemporary(table: &Table, sequence: &Series, index: &Series) -> bool {
    let details = |own: &Series| source(&own.term).map(|var| table.job.point.details(var));
    details(sequence).zip(details(index)).is_none_or(|(sequence, index)| {
        let is_shown = |twin| table.focus.shows(table.job.point.scope.var(twin as usize));
        sequence.is_orig == index.is_orig || !index.twin.is_some_and(is_shown)
    })
}

/// Whether `formula` gives the range of one element, or fits it into a long law. That would be true
/// of the other elements too, or by chance. An element's value and its sign are another matter.
pub fn is_about_chance_element(formula: &Formula) -> bool {
    fn atoms<'a>(term: &'a Term, found: &mut Vec<&'a Term>) {
        match term {
            Term::App(Op::Forall, _) => {}
            Term::App(_, parts) if !term.is_derived() => {
                parts.iter().for_each(|part| atoms(part, found))
            }
            Term::Const(_) => {}
            _ => found.push(term),
        }
    }
    let fact = formula.operands_of(Op::Implies).last().unwrap_or(formula);
    let mut found = Vec::new();
    atoms(fact, &mut found);
    let is_element = |term: &&Term| matches!(term.as_app(), Some((Op::Select, _)));
    let is_plain = match fact.as_app() {
        Some((Op::Eq | Op::Ne, [Term::App(Op::Select, _), _]) | (Op::Select | Op::Not, _)) => true,
        Some((_, [Term::App(Op::Select, _), bound])) => {
            bound.as_number().is_some_and(|bound| bound.is_zero())
        }
        _ => false,
    };
    let is_fitted = matches!(fact.as_app(), Some((Op::Or, _))) || found.len() > 4;
    !is_plain
        && found.iter().any(is_element)
        && (is_fitted || found.iter().all(|atom| *atom == found[0]))
}

/// One element of a sequence, at a place that depends on the row.
struct Element<'a> {
    sequence: &'a Series,
    /// The place is counted from the value of this, or else from 0.
    index: Option<&'a Series>,
    offset: i64,
}

impl Element<'_> {
    fn term(&self) -> Term {
        let place = match self.index {
            Some(index) if self.offset < 0 => index.term.clone() - -self.offset,
            Some(index) => index.term.clone() + self.offset,
            None => Term::int(self.offset),
        };
        self.sequence.term.with(Op::Select, place)
    }

    fn value(&self, row: usize) -> Option<&Value> {
        let start = match self.index {
            Some(index) => {
                (index.codes[row] != Series::MISSING).then(|| index.floats[row] as i64)?
            }
            None => 0,
        };
        let all = items(self.sequence.levels.get(self.sequence.codes[row] as usize)?);
        all.get(usize::try_from(start + self.offset).ok()?).filter(|item| **item != Value::Unknown)
    }

    fn values(&self) -> impl Iterator<Item = (usize, &Value)> {
        (0..self.sequence.codes.len()).filter_map(|row| Some((row, self.value(row)?)))
    }

    /// Whether this varies, and equals what `other` gives wherever both have a value.
    fn follows<'v>(&self, other: impl Fn(usize) -> Option<&'v Value>) -> bool {
        let (mut first, mut varies) = (None, false);
        let mut pairs = self.values().filter_map(|(row, own)| Some((own, other(row)?)));
        pairs.all(|(own, other)| {
            varies |= *first.get_or_insert(own) != own;
            own.compare(other) == Some(Ordering::Equal)
        }) && varies
    }

    /// Whether this is always null or never, although that is not so of all that come before it,
    /// nor of all that come after it.
    fn has_own_nullness(&self) -> bool {
        let is_null = |item: &Value| matches!(item, Value::Null);
        let Some(first) = self.values().next().map(|(_, item)| is_null(item)) else { return false };
        let differs = |is_before: bool| {
            self.values().take(256).any(|(row, own)| {
                let others = items(self.sequence.value(row)).iter();
                let is_other = |item: &&Value| std::ptr::from_ref(*item) != own;
                match is_before {
                    true => others.take_while(is_other).any(|item| is_null(item) != first),
                    false => others.skip_while(is_other).any(|item| is_null(item) != first),
                }
            })
        };
        self.values().all(|(_, item)| is_null(item) == first) && differs(true) && differs(false)
    }

    /// Whether this is null just when `count` is 0, as the ends of a queue are.
    fn is_null_without(&self, count: &Series) -> bool {
        let is_empty = |row: usize| count.floats[row] == 0.0;
        count.is_whole()
            && count.is_complete()
            && count.floats.contains(&0.0)
            && count.levels.len() > 2
            && self.values().count() == count.codes.len()
            && self.values().all(|(row, item)| (*item == Value::Null) == is_empty(row))
    }
}

/// `a[i]` and `a[i-1]`, and the first and last elements where they equal something.
fn elements(table: &Table) -> Vec<Term> {
    let point = table.job.point;
    let mut tried = Vec::new();
    for sequence in table.columns.iter().filter(|own| matches!(own.sort, Sort::Sequence(_))) {
        if Nature::of(point, &sequence.term).is_type_name()
            || source(&sequence.term).is_none_or(|var| point.details(var).unordered)
        {
            continue;
        }
        let own_size = SequenceOp::Size.of([&sequence.term]);
        let size = table.columns.iter().find(|own| own.term == own_size && own.levels.len() > 1);
        let indices = indices(table, sequence, table.columns.iter());
        let places = (indices.iter().flat_map(|&index| [(Some(index), 0), (Some(index), -1)]))
            .chain([(None, 0)])
            .chain(size.map(|size| (Some(size), -1)));
        tried.extend(places.map(|(index, offset)| Element { sequence, index, offset }));
    }

    let (mut chosen, mut open): (Vec<&Element>, Vec<&Element>) = (Vec::new(), Vec::new());
    for own in &tried {
        let sort = own.sequence.sort.element();
        let is_repeat = |other: &&Element| {
            other.sequence.term == own.sequence.term
                && (0..table.rows.len()).all(|row| {
                    other.value(row).map(std::ptr::from_ref)
                        == own.value(row).map(std::ptr::from_ref)
                })
        };
        let is_name = |other: &Series| {
            own.index.is_none()
                && is_own_item(point, &other.term, &own.sequence.term)
                && own.follows(|row| other.levels.get(other.codes[row] as usize))
        };
        if chosen.iter().chain(&open).any(is_repeat) || table.columns.iter().any(is_name) {
            continue;
        }
        let mut scalars = table.columns.iter().filter(|other| {
            Some(other.sort) == sort
                && table.related(other, own.sequence)
                && !is_own_item(point, &other.term, &own.sequence.term)
        });
        let index = own.index.filter(|index| index.term.as_var().is_some());
        let is_plain = index.is_some()
            && own.sequence.levels.len() > 1
            && !is_projection(point, &own.sequence.term);
        let is_current = index.is_some_and(|index| are_contemporary(table, own.sequence, index));
        if scalars.any(|other| own.follows(|row| other.levels.get(other.codes[row] as usize)))
            || is_plain && sort == Some(Sort::Pointer) && own.has_own_nullness()
            || is_plain
                && sort == Some(Sort::Pointer)
                && point.kind == PointKind::Object
                && table.columns.iter().any(|count| own.is_null_without(count))
            || is_plain && tried.iter().any(|other| is_moved(table, own, other))
        {
            chosen.push(own);
        } else if is_plain
            && is_current
            && sort.is_some_and(|sort| matches!(sort, Sort::Int | Sort::Real))
        {
            open.push(own);
        }
    }
    let sequences = table.columns.iter().filter(|own| matches!(own.sort, Sort::Sequence(_)));
    if open.len().max(sequences.count()) <= MAX_OPEN_ELEMENTS {
        chosen.extend(open);
    }
    chosen.into_iter().map(Element::term).collect()
}

/// Whether two elements of different sequences are equal, as after a copy or a swap. An element
/// that merely kept its place and its value is not.
fn is_moved(table: &Table, own: &Element, other: &Element) -> bool {
    let twin = |own: &Element| table.job.point.details(source(&own.sequence.term)?).twin;
    let is_twin =
        twin(own).is_some() && twin(own) == source(&other.sequence.term).map(|var| var.id);
    let place =
        |own: &Element, row: usize| own.index.map(|index| index.floats[row] as i64 + own.offset);
    own.sequence.sort == other.sequence.sort
        && own.sequence.term != other.sequence.term
        && other.index.is_some_and(|index| index.term.as_var().is_some())
        && (is_twin || own.sequence.codes != other.sequence.codes)
        && table.related(own.sequence, other.sequence)
        && own.follows(|row| other.value(row))
        && !(is_twin && (0..table.rows.len()).all(|row| place(own, row) == place(other, row)))
}
