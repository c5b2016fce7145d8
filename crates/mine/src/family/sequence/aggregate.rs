//! Variables that hold the sum, the least or the greatest of a sequence, or of a part of it.

use invaria_logic::{Op, SequenceOp, Term, Value};
use itertools::Itertools;

use super::{Cut, Sequence, Span, Trial, any_new};
use crate::evidence::{Proposals, ln};
use crate::related::source;
use crate::series::Series;
use crate::view::View;

const AGGREGATES: [SequenceOp; 3] = [SequenceOp::Sum, SequenceOp::Max, SequenceOp::Min];
/// The error that sums of floats may have, relative to the sum of their sizes.
const ROUNDING: f64 = 1e-9;

pub fn propose(view: &View, own: &Sequence, found: &mut Proposals) {
    if !own.has_numbers() {
        return;
    }
    let scalars: Vec<_> =
        view.varying().map(|(other, _)| other).filter(|other| own.goes_with(view, other)).collect();
    if !own.has_news && !any_new(view, &scalars) {
        return;
    }
    let spans = spans(own);
    let tried = ln(spans.len() * scalars.len());
    for op in AGGREGATES {
        let mut open = scalars.clone();
        for span in &spans {
            // Nearly every variable differs from it in the first few rows that have a value.
            let known =
                (0..view.len().min(64)).filter_map(|row| Some((row, op.fold(span.items(row))?)));
            let first: Vec<_> = known.take(4).collect();
            open.retain(|&scalar| {
                let agrees =
                    |(row, value): &(usize, Value)| is_close(value, scalar.value(*row), op);
                if first.is_empty() || !first.iter().all(agrees) || is_own_element(op, span, scalar)
                {
                    return true;
                }
                let columns = [span.columns(), vec![scalar]].concat();
                let Some((evidence, formula)) = equation(op, span, scalar, &columns) else {
                    return true;
                };
                if any_new(view, &columns) {
                    found.add(evidence - tried, || formula);
                }
                false
            });
        }
    }
}

/// The whole sequence, the parts on either side of an index, and those between two.
fn spans<'a>(own: &Sequence<'a>) -> Vec<Span<'a>> {
    let cuts = own.indices.iter().flat_map(|&index| [0, 1].map(|offset| Cut { index, offset }));
    let between = (cuts.clone().cartesian_product(cuts))
        .filter(|(start, end)| start.index.term != end.index.term)
        .map(|(start, end)| Span { start: Some(start), end: Some(end), ..own.whole() })
        .filter(Span::is_valid);
    [own.whole()]
        .into_iter()
        .chain(own.sides(&own.indices).into_iter().flatten())
        .chain(between)
        .collect()
}

/// Whether `scalar` is an element of the same sequence, which would be its own sum.
fn is_own_element(op: SequenceOp, span: &Span, scalar: &Series) -> bool {
    op == SequenceOp::Sum
        && scalar.term.as_var().is_none()
        && source(&scalar.term) == source(&span.series.term)
}

fn is_close(aggregate: &Value, value: &Value, op: SequenceOp) -> bool {
    match (aggregate, value.to_f64()) {
        (Value::Float(sum), Some(value)) if op == SequenceOp::Sum => {
            (sum.get() - value).abs() <= ROUNDING * value.abs().max(1.0)
        }
        _ => aggregate.compare(value).is_some_and(|order| order.is_eq()),
    }
}

/// The evidence that `scalar` is the aggregate of `span` wherever that has a value, and the formula.
fn equation(
    op: SequenceOp,
    span: &Span,
    scalar: &Series,
    columns: &[&Series],
) -> Option<(f64, Term)> {
    let rows = 0..scalar.codes.len();
    let values: Vec<_> = rows.clone().map(|row| op.fold(span.items(row))).collect();
    let holds = |row: usize, other| {
        values[row].as_ref().is_none_or(|own| is_close(own, scalar.value(other), op))
    };
    let evidence = Trial::of(columns).evidence(holds)?;
    // In a span of one element, every aggregate is that element. Zeros add nothing to a sum.
    let counts = |item: &&Value| op != SequenceOp::Sum || item.to_f64() != Some(0.0);
    let telling =
        rows.clone().filter(|&row| span.items(row).iter().filter(counts).count() > 1).count();
    let is_exact = |row: usize| {
        values[row].as_ref().is_none_or(|own| is_close(own, scalar.value(row), SequenceOp::Max))
    };
    let aggregate = op.of([span.term()]);
    let formula = if rows.into_iter().all(is_exact) {
        scalar.term.with(Op::Eq, aggregate)
    } else {
        let size = Term::app(Op::Abs, [scalar.term.clone()]).with(Op::Max, 1.0);
        Term::app(Op::Near, [scalar.term.clone(), aggregate, Term::from(ROUNDING) * size])
    };
    Some((evidence.min(2.0 * telling as f64), formula))
}
