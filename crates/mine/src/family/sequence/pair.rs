//! Facts between two sequences.

use invaria_logic::{Formula, Op, Relation, SequenceOp, Sort, Term, Value};
use itertools::Itertools;

use super::{Sequence, Span, Trial, any_new, elements};
use crate::derived::items;
use crate::evidence::{COIN, Proposals, ln};
use crate::related::{Nature, source};
use crate::view::{View, distinct_in};

/// A way in which one sequence may be made from another.
#[derive(Clone, Copy, PartialEq)]
enum Kinship {
    Reverse,
    Permutation,
    Prefix,
    Suffix,
    Subsequence,
    Subset,
}

pub fn propose(view: &View, sequences: &[Sequence], found: &mut Proposals) {
    let point = view.table.job.point;
    let varying = sequences.iter().filter(|own| {
        own.series.levels.len() > 1 && !Nature::of(point, &own.series.term).is_type_name()
    });
    let pairs: Vec<(&Sequence, &Sequence)> = varying
        .tuple_combinations()
        .filter(|(a, b): &(&Sequence, &Sequence)| {
            a.series.sort == b.series.sort && view.table.related(a.series, b.series)
        })
        .collect();
    let tried = ln(pairs.len());
    for (a, b) in pairs.into_iter().take_while(|_| view.table.job.deadline.check().is_ok()) {
        // How the elements moved shows in the references, and need not be said of each field.
        let is_moved = !(a.is_projection && b.is_projection);
        if is_moved && a.is_ordered && b.is_ordered && (a.has_news || b.is_new) {
            equal_parts(view, a, b, tried, found);
        }
        if !a.is_new && !b.is_new || is_moved && kinship(a, b, tried, found) {
            continue;
        }
        let size = |own: &Sequence, row| items(own.series.value(row)).len();
        let are_twins = source(&a.series.term).and_then(|var| point.details(var).twin)
            == source(&b.series.term).map(|var| var.id);
        if a.is_ordered && b.is_ordered && a.element() != Sort::Pointer && (is_moved || !are_twins)
        {
            let before = found.candidates.len();
            if (0..view.len()).all(|row| size(a, row) == size(b, row)) {
                elements::each(view, &[a.whole(), b.whole()], found);
            }
            if found.candidates.len() == before && !are_twins && is_moved && !view.conditional {
                lexical_order(a, b, tried, found);
            }
        }
    }
}

/// Proposes the closest kinship, if there is one.
fn kinship(a: &Sequence, b: &Sequence, tried: f64, found: &mut Proposals) -> bool {
    use Kinship::*;
    let is_ordered = a.is_ordered && b.is_ordered;
    let kinds = [Reverse, Permutation, Prefix, Suffix, Subsequence, Subset];
    let kinds = kinds.into_iter().filter(|kind| is_ordered || matches!(kind, Permutation | Subset));
    for (kind, (a, b)) in kinds.cartesian_product([(a.series, b.series), (b.series, a.series)]) {
        let holds = |row, other| kind.holds(a.value(row), b.value(other));
        if let Some(evidence) = Trial::of(&[a, b]).evidence(holds) {
            found.add(evidence - tried, || kind.formula(&a.term, &b.term));
            return found.wants(evidence - tried);
        }
    }
    false
}

impl Kinship {
    /// Whether `a` is this of `b`.
    fn holds(self, a: &Value, b: &Value) -> bool {
        let (own, other) = (items(a), items(b));
        let by = |op: SequenceOp| op.apply_to(&[a.into(), b.into()]) == Some(true.into());
        match self {
            Kinship::Reverse => {
                own.len() == other.len() && are_equal(own.iter(), other.iter().rev())
            }
            Kinship::Prefix => own.len() <= other.len() && are_equal(own.iter(), other.iter()),
            Kinship::Suffix => {
                own.len() <= other.len() && are_equal(own.iter().rev(), other.iter().rev())
            }
            Kinship::Permutation => by(SequenceOp::Permutation),
            Kinship::Subsequence => by(SequenceOp::Subsequence),
            Kinship::Subset => by(SequenceOp::Subset),
        }
    }

    fn formula(self, a: &Term, b: &Term) -> Formula {
        let size = |own: &Term| SequenceOp::Size.of([own]);
        let slice = |first, last| a.with(Op::Eq, SequenceOp::Slice.of([b.clone(), first, last]));
        match self {
            Kinship::Reverse => a.with(Op::Eq, SequenceOp::Reverse.of([b])),
            Kinship::Prefix => slice(Term::int(0), a.last_index()),
            Kinship::Suffix => slice(size(b) - size(a), b.last_index()),
            Kinship::Permutation => SequenceOp::Permutation.of([a, b]),
            Kinship::Subsequence => SequenceOp::Subsequence.of([a, b]),
            Kinship::Subset => SequenceOp::Subset.of([a, b]),
        }
    }
}

/// Whether the two agree as far as the shorter goes.
fn are_equal<'a>(a: impl Iterator<Item = &'a Value>, b: impl Iterator<Item = &'a Value>) -> bool {
    a.zip(b).all(|(a, b)| a.compare(b).is_some_and(|order| order.is_eq()))
}

/// Proposes the longest parts that are equal: what was copied, or what was left alone.
fn equal_parts(view: &View, a: &Sequence, b: &Sequence, tried: f64, found: &mut Proposals) {
    let mut holding: Vec<Span> = Vec::new();
    let mut spans = a.sides(&a.indices).concat();
    let extent = |span: &Span| (0..view.len()).map(|row| span.items(row).len()).sum::<usize>();
    spans.sort_by_cached_key(|span| std::cmp::Reverse(extent(span)));
    for own in spans {
        let other = Span { series: b.series, ..own };
        let columns = [own.columns(), vec![b.series]].concat();
        let holds = |row, other_row| {
            let (own, other) = (own.items(row), other.cut(other_row, row));
            other.is_some_and(|other| {
                own.len() == other.len() && are_equal(own.iter(), other.iter())
            })
        };
        let is_within = |known: &Span| {
            (0..view.len()).all(|row| {
                let (outer, inner) =
                    (known.items(row).as_ptr_range(), own.items(row).as_ptr_range());
                inner.is_empty() || outer.start <= inner.start && inner.end <= outer.end
            })
        };
        if let Some(evidence) = Trial::of(&columns).evidence(holds)
            && !holding.iter().any(is_within)
        {
            holding.push(own);
            let telling =
                distinct_in(&columns, 0..view.len()).filter(|&row| !own.items(row).is_empty());
            let evidence = evidence.min(telling.take(64).count() as f64 * 2.0 * COIN);
            if any_new(view, &columns) {
                found.add(evidence - tried - ln(4 * a.indices.len()), || {
                    own.term().with(Op::Eq, other.term())
                });
            }
        }
    }
}

fn lexical_order(a: &Sequence, b: &Sequence, tried: f64, found: &mut Proposals) {
    let (a, b) = (a.series, b.series);
    for relation in [Relation::Lt, Relation::Gt, Relation::Le, Relation::Ge] {
        let holds = |row, other| relation.admits(a.value(row).compare(b.value(other)));
        if let Some(evidence) = Trial::of(&[a, b]).evidence(holds) {
            // The first elements alone decide nearly every such comparison.
            let variety = a.levels.len().min(b.levels.len()) as f64 * COIN;
            return found.add((evidence / 4.0).min(variety) - tried, || {
                a.term.with(relation.op(), &b.term)
            });
        }
    }
}
