//! Facts between a sequence and one value: membership, and bounds on the elements.

use invaria_logic::{Op, Relation, SequenceOp, Sort, Value};

use super::{Sequence, Span, Trial, any_new};
use crate::derived::items;
use crate::evidence::{Proposals, ln};
use crate::related::{is_own_item, source};
use crate::series::Series;
use crate::view::View;

pub fn propose(
    view: &View,
    own: &Sequence,
    sequences: usize,
    with_slices: bool,
    found: &mut Proposals,
) {
    let point = view.table.job.point;
    let is_alike = |other: &&Series| {
        own.goes_with(view, other)
            && other.sort != Sort::Bool
            && !matches!(other.term.as_app(), Some((Op::Sequence(SequenceOp::Length), _)))
            && !is_own_item(point, &other.term, &own.series.term)
    };
    let scalars: Vec<_> = view.varying().map(|(other, _)| other).filter(is_alike).collect();
    let sides = own.sides(if with_slices { &own.current } else { &[] });
    let tried = ln(scalars.len() * sequences);
    for &scalar in &scalars {
        let is_new = own.is_new || any_new(view, &[scalar]);
        if !is_new && !own.has_news {
            continue;
        } else if is_new && !is_element(view, own, scalar) {
            member(own, scalar, tried, found);
        }
        let ladders: &[&[Relation]] = {
            use Relation::*;
            if own.has_numbers() {
                &[&[Eq, Lt, Le], &[Eq, Gt, Ge], &[Lt, Gt, Ne]]
            } else {
                &[&[Eq], &[Ne]]
            }
        };
        for ladder in ladders.iter().filter(|_| own.series.levels.len() > 1 && !own.is_projection) {
            if let Some((relation, evidence)) = strongest(ladder, &own.whole(), scalar) {
                if is_new && is_goal(ladder, relation) {
                    found.add(evidence - tried, || each(relation, &own.whole(), scalar));
                }
                continue;
            }
            for span in sides.iter().flatten() {
                let columns = span.columns();
                if (is_new || any_new(view, &columns))
                    && columns.iter().all(|cut| cut.term != scalar.term)
                    && let Some((relation, evidence)) = strongest(ladder, span, scalar)
                    && is_goal(ladder, relation)
                {
                    found.add(evidence - tried - ln(2 * sides.len()), || {
                        each(relation, span, scalar)
                    });
                }
            }
        }
    }
}

/// The orders are on the ladder of `!=` only so that it is not said as well.
fn is_goal(ladder: &[Relation], relation: Relation) -> bool {
    relation == Relation::Ne || !ladder.contains(&Relation::Ne)
}

fn each(relation: Relation, span: &Span, scalar: &Series) -> invaria_logic::Formula {
    SequenceOp::Each(relation).of([span.term(), scalar.term.clone()])
}

/// The first of `relations` in which every element of `span` stands to `scalar`.
fn strongest(relations: &[Relation], span: &Span, scalar: &Series) -> Option<(Relation, f64)> {
    let columns = [span.columns(), vec![scalar]].concat();
    relations.iter().find_map(|&relation| {
        let holds = |row, other| {
            span.items(row).iter().all(|item| relation.holds(item, scalar.value(other)))
        };
        Some((relation, Trial::of(&columns).evidence(holds)?))
    })
}

/// Whether `scalar` is known to be the element at some place, which says more than membership.
fn is_element(view: &View, own: &Sequence, scalar: &Series) -> bool {
    let is_same = |(other, &leader): (&Series, &usize)| {
        std::ptr::eq(&view.columns[leader], scalar)
            && matches!(other.term.as_app(), Some((Op::Select, _)))
            && source(&other.term) == source(&own.series.term)
    };
    let twin = source(&own.series.term).and_then(|var| view.table.job.point.details(var).twin);
    view.columns.iter().zip(&view.leaders).any(is_same)
        || twin.is_some() && twin == source(&scalar.term).map(|var| var.id)
}

fn member(own: &Sequence, scalar: &Series, tried: f64, found: &mut Proposals) {
    let holds = |row, other| {
        let is_it =
            |item: &Value| item.compare(scalar.value(other)).is_some_and(|order| order.is_eq());
        items(own.series.value(row)).iter().any(is_it)
    };
    let Some(mut evidence) = Trial::of(&[own.series, scalar]).evidence(holds) else { return };
    // Shuffling says nothing about a fixed table. There, the gaps between its entries do.
    if let [table] = &own.series.levels[..] {
        let ends = scalar
            .levels
            .first()
            .and_then(Value::to_f64)
            .zip(scalar.levels.last().and_then(Value::to_f64));
        let range = ends
            .filter(|_| scalar.sort == Sort::Int)
            .map_or(f64::INFINITY, |(low, high)| high - low + 1.0);
        let sparseness = (range / items(table).len() as f64).clamp(1.0, 16.0);
        evidence = (scalar.levels.len() - 1) as f64 * sparseness.ln();
    }
    found.add(evidence - tried, || SequenceOp::Member.of([&scalar.term, &own.series.term]));
}
