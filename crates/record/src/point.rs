//! Declares a point that has given columns.

use invaria_logic::{Op, Relation, SequenceOp, Sort, Term, Value};
use invaria_trace::{Details, Point, PointKind, Role};

use crate::survey::{Column, RECEIVERS, length_name};

pub fn point(name: String, kind: PointKind, columns: &[Column]) -> Point {
    let mut point = Point { name, kind, ..Point::default() };
    for column in columns {
        let enclosing = column.enclosing.as_ref().and_then(|name| point.scope.find(name));
        let is_fixed = column.details.role == Role::Parameter
            || column.enclosing.iter().any(|outer| column.name == length_name(outer));
        let details =
            Details { enclosing: enclosing.map(|var| var.id), is_fixed, ..column.details.clone() };
        let var = point.declare(&*column.name, column.sort, details);
        point.given.extend(given(column, var.into()));
    }
    point
}

/// What goes without saying of `column`, whose value is `own`.
fn given(Column { name, sort, details, enclosing, .. }: &Column, own: Term) -> Vec<Term> {
    let is_count = ["len(", "size("].iter().any(|start| name.starts_with(start))
        || details.type_name.as_ref().is_some_and(|name| name.contains("unsigned"));
    let is_set = details.unordered && enclosing.iter().any(|outer| *name == format!("{outer}[]"));
    match sort {
        Sort::Pointer if RECEIVERS.contains(&&**name) => vec![own.with(Op::Ne, Value::Null)],
        Sort::Int if is_count => vec![own.with(Op::Ge, 0)],
        _ if name.starts_with("chain(") && name.ends_with(")[]") => vec![
            SequenceOp::Distinct.of([&own]),
            SequenceOp::Each(Relation::Ne).of([own, Value::Null.into()]),
        ],
        _ => Vec::from_iter(is_set.then(|| SequenceOp::Distinct.of([own]))),
    }
}
