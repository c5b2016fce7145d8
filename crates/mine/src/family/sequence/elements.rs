//! Facts about one sequence: its value, its elements, their order.
//!
//! What holds of every element is found by the other families, in a table whose rows are elements.

use invaria_logic::{Formula, Op, Relation, Scope, SequenceOp, Sort, Term, Value, Var};
use invaria_trace::{Batch, Point};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Sequence, Span, Trial, any_new};
use crate::derived::items;
use crate::evidence::{COIN, Candidate, Proposals, ln};
use crate::family::one_of;
use crate::related::Nature;
use crate::rows::Rows;
use crate::search::Job;
use crate::view::{Table, View, distinct_in};

/// The most elements in a table of elements, and the most that one sequence gives it.
const MAX_ELEMENTS: usize = 160;
const MAX_EACH: usize = 48;
/// How often an element counts that stays where it is.
const MAX_REPEATS: usize = 3;
/// The longest sequence that is written out.
const MAX_LITERAL: usize = 16;

pub fn propose(view: &View, own: &Sequence, found: &mut Proposals) {
    if own.is_new && (literal(view, own, found) || own.series.levels.len() == 1 && !own.is_ordered)
    {
        return;
    }
    let whole = own.whole();
    // That null has no type goes without saying, and so do the types in a part of the samples.
    let is_untyped = Nature::of(view.table.job.point, &own.series.term).is_type_name()
        && (view.conditional
            || own.series.levels.iter().flat_map(items).all(|item| *item == Value::Null));
    if own.is_new && !is_untyped {
        each(view, &[whole], found);
    }
    let mut shapes = shapes(own);
    shapes.retain(|shape| match shape.evidence(&whole) {
        Some(evidence) => {
            if own.is_new && !matches!(shape, Shape::Each(..)) {
                found.add(evidence, || shape.formula(&whole));
            }
            false
        }
        None => !own.is_projection || matches!(shape, Shape::Sorted(_)),
    });
    for side in own.sides(&own.current) {
        let mut holding = Vec::new();
        for (&shape, span) in shapes.iter().cartesian_product(&side) {
            let columns = span.columns();
            let holds = |row, cuts| span.cut(row, cuts).is_none_or(|part| shape.holds(part));
            if !holding.iter().any(|known: &Shape| known.implies(shape))
                && any_new(view, &columns)
                && let Some(evidence) = Trial::of(&columns).evidence(holds)
            {
                holding.push(shape);
                let evidence = evidence.min(shape.evidence(span).unwrap_or_default());
                found.add(evidence - ln(4 * own.indices.len()), || shape.formula(span));
            }
        }
    }
}

/// Proposes the one or two values of a short sequence. Returns whether that says it all.
fn literal(view: &View, own: &Sequence, found: &mut Proposals) -> bool {
    let is_readable = |level: &Value| {
        let all = items(level);
        all.len() <= MAX_LITERAL
            && !all.contains(&Value::Unknown)
            && (own.element() != Sort::Pointer || all.is_empty())
            && (all.len() < 2 || !all.iter().all_equal() || own.series.levels.len() > 1)
    };
    let levels = &own.series.levels;
    if levels.len() > 3 || !levels.iter().all(is_readable) || !own.is_ordered || view.conditional {
        return false;
    }
    let evidence = match &levels[..] {
        // The size says that.
        [only] if items(only).is_empty() => return true,
        [_] => view.weight() * COIN,
        _ => one_of::evidence(own.series),
    };
    found.add(evidence, || Term::any(levels.iter().sorted().map(|level| own.series.equals(level))));
    levels.len() == 1 || found.wants(evidence)
}

/// Proposes what the other families find in the elements of one span, or between those of two.
pub fn each(view: &View, spans: &[Span], found: &mut Proposals) {
    let size = view.len();
    let columns: Vec<_> = spans.iter().map(|span| span.series).collect();
    let sorts = columns.iter().filter_map(|own| own.sort.element());
    // The last column tells equal elements apart.
    let scope: Scope = sorts.chain([Sort::Int]).map(|sort| ("", sort)).collect();
    let mut batch = Batch::new(scope.len());
    let mut seen = FxHashMap::default();
    let mut sequences = 0;
    for row in distinct_in(&columns, 0..size).take(MAX_ELEMENTS) {
        let length = spans[0].items(row).len();
        for place in (0..length).step_by(length.div_ceil(MAX_EACH).max(1)) {
            let (a, b) = (&spans[0].items(row)[place], &spans[spans.len() - 1].items(row)[place]);
            let times: &mut usize = seen.entry((place, a, b)).or_default();
            *times += 1;
            if *a != Value::Unknown && *b != Value::Unknown && *times <= MAX_REPEATS {
                let values = [a, b].into_iter().take(spans.len()).cloned();
                batch.push(
                    values.chain([Value::from((place * MAX_REPEATS + *times) as i64)]).map(Some),
                );
            }
        }
        sequences += usize::from(length > 0);
        if batch.rows >= MAX_ELEMENTS && sequences >= 12 {
            break;
        }
    }
    if batch.rows == 0 {
        return;
    }
    let rows = Rows::of(&scope, &batch);
    let point = Point::new("", scope);
    let table = Table::new(Job { point: &point, ..view.table.job }, &rows);
    let own = table.columns.iter().take(spans.len()).map(|own| (own, true));
    let mut inner = View::new(&table, (0..rows.len() as u32).collect(), own);
    inner.conditional = true;
    let mut more = Proposals::new(found.least.min(0.0));
    view.table.job.settings.families.propose(&inner, &mut more);

    // However many elements there are, they were seen in only so many samples.
    let filled = (0..size).filter(|&row| !spans[0].items(row).is_empty()).count();
    let cap = view.weight() * COIN * filled as f64 / size as f64;
    let is_constant = inner.columns[0].levels.len() == 1;
    for Candidate { formula, evidence } in more.candidates {
        let evidence = if is_constant && spans.len() == 1 {
            cap + view.overwritten(columns[0]) * COIN
        } else {
            evidence.min(cap)
        };
        if formula.variables().len() == spans.len()
            && found.wants(evidence)
            && (is_constant || columns.iter().all(|own| own.levels.len() > 1))
            && let Some(lifted) = lifted(&formula, spans)
            // In tables and loops, the family of arrays finds the equations.
            && !(spans.len() == 2 && view.is_plain() && matches!(lifted, Term::App(Op::Forall, _)))
        {
            let holds = |row| {
                let value = |var: Var| {
                    let own = columns.iter().find(|own| own.term.as_var() == Some(var))?;
                    Some(own.value(row).clone())
                };
                lifted.holds(&value) != Some(false)
            };
            if distinct_in(&columns, 0..size).all(holds) {
                found.add(evidence, || lifted.clone());
            }
        }
    }
}

/// The fact that `formula`, whose variable `i` is an element of `spans[i]`, holds at every place.
fn lifted(formula: &Formula, spans: &[Span]) -> Option<Formula> {
    let sequence = |term: &Term| Some(spans[term.as_var()?.index()].term());
    let each = |relation, value: Term| SequenceOp::Each(relation).of([spans[0].term(), value]);
    let constant = |case: &Term| match case.as_app()? {
        (Op::Eq, [Term::Var(_), Term::Const(value)]) => Some(value.clone()),
        _ => None,
    };
    Some(match formula.as_app() {
        None => each(Relation::Eq, Term::TRUE),
        Some((Op::Not, [Term::Var(_)])) => each(Relation::Eq, Term::FALSE),
        Some((op, [Term::Var(_), value @ Term::Const(_)])) => {
            each(Relation::of(op)?, value.clone())
        }
        Some((op, [a @ Term::Var(_), b @ Term::Var(_)])) if a != b => {
            SequenceOp::Pairwise(Relation::of(op)?).of([sequence(a)?, sequence(b)?])
        }
        Some((Op::Or, cases)) => {
            let values = cases.iter().map(constant).collect::<Option<_>>()?;
            SequenceOp::Subset.of([spans[0].term(), Value::Sequence(values).into()])
        }
        // Of two sequences, only an equation is worth a quantifier.
        Some((op, _)) if spans.len() == 1 || op == Op::Eq => {
            let place = Term::from(Var::bound(0));
            let body =
                formula.substitute(|var| Some(sequence(&var.into())?.with(Op::Select, &place)));
            let size = SequenceOp::Size.of([spans[0].term()]);
            Term::app(Op::Forall, [place, Term::int(0), size, body])
        }
        _ => return None,
    })
}

/// A property that a sequence may have, or a part of it.
#[derive(Clone, Copy, PartialEq)]
enum Shape<'a> {
    Each(Relation, &'a Value),
    Sorted(Relation),
    Distinct,
}

/// The shapes that are tried, strongest first.
fn shapes<'a>(own: &Sequence) -> Vec<Shape<'a>> {
    use Relation::*;
    static ZERO: Value = Value::Int(invaria_math::Int::ZERO);
    let mut shapes = match own.element() {
        Sort::Pointer => vec![Shape::Each(Eq, &Value::Null), Shape::Each(Ne, &Value::Null)],
        Sort::Bool => {
            vec![Shape::Each(Eq, &Value::Bool(true)), Shape::Each(Eq, &Value::Bool(false))]
        }
        Sort::Int | Sort::Real => vec![Shape::Each(Eq, &ZERO)],
        _ => Vec::new(),
    };
    if own.has_numbers() || own.element() == Sort::String && !own.is_projection {
        let orders = if own.is_ordered { &[Eq, Lt, Gt, Le, Ge][..] } else { &[Eq] };
        shapes.extend(orders.iter().map(|&order| Shape::Sorted(order)));
    }
    shapes.extend(
        (own.element() != Sort::Bool && own.series.levels.len() > 1).then_some(Shape::Distinct),
    );
    let mut kept: Vec<Shape> = Vec::new();
    for shape in shapes {
        let holds = |known: &Shape| own.series.levels.iter().all(|level| known.holds(items(level)));
        if !kept.iter().any(|known| known.implies(shape) && holds(known)) {
            kept.push(shape);
        }
    }
    kept
}

impl Shape<'_> {
    fn holds(self, part: &[Value]) -> bool {
        match self {
            Shape::Each(relation, value) => part.iter().all(|item| relation.holds(item, value)),
            Shape::Sorted(relation) => SequenceOp::Sorted(relation).fold(part) == Some(true.into()),
            Shape::Distinct => {
                !part.contains(&Value::Null) && SequenceOp::Distinct.fold(part) == Some(true.into())
            }
        }
    }

    fn implies(self, other: Shape) -> bool {
        use Relation::*;
        match (self, other) {
            (Shape::Each(Eq, _) | Shape::Sorted(Eq), Shape::Sorted(Eq | Le | Ge)) => true,
            (Shape::Sorted(Lt), Shape::Sorted(Le)) | (Shape::Sorted(Gt), Shape::Sorted(Ge)) => true,
            (Shape::Sorted(Lt | Gt), Shape::Distinct) => true,
            _ => self == other,
        }
    }

    fn formula(self, span: &Span) -> Formula {
        match self {
            Shape::Each(relation, value) => {
                SequenceOp::Each(relation).of([span.term(), value.clone().into()])
            }
            Shape::Sorted(relation) => SequenceOp::Sorted(relation).of([span.term()]),
            Shape::Distinct => SequenceOp::Distinct.of([span.term()]),
        }
    }

    /// The evidence that `span` has this shape by design, unless a row breaks it.
    fn evidence(self, span: &Span) -> Option<f64> {
        let columns = span.columns();
        let rows = || distinct_in(&columns, 0..span.series.codes.len());
        if !rows().all(|row| self.holds(span.items(row))) {
            return None;
        }
        let some = || rows().filter(|&row| span.items(row).len() > 1).take(64);
        let neighbours =
            || some().flat_map(|row| span.known(row).take(MAX_EACH).tuple_windows::<(_, _)>());
        Some(match self {
            Shape::Each(..) => {
                rows().filter(|&row| !span.items(row).is_empty()).take(64).count() as f64 * COIN
            }
            Shape::Sorted(Relation::Eq) => (neighbours().unique().count() as f64 - 1.0) * COIN,
            Shape::Sorted(_) => {
                let steps = neighbours().filter(|(a, b)| a != b).unique().take(64).count();
                steps.min(2 * some().count()) as f64 * COIN - COIN
            }
            // The repeats that would be expected if the elements were drawn at random.
            Shape::Distinct => {
                let kinds = some().flat_map(|row| span.known(row).take(MAX_EACH)).unique().count();
                let pairs = |row| span.known(row).take(MAX_EACH).count().pow(2) as f64 / 2.0;
                (some().map(pairs).sum::<f64>() / kinds.max(1) as f64)
                    .min(some().count() as f64 * 0.2)
            }
        })
    }
}
