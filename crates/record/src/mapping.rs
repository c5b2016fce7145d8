//! Turns the values of a sample into those of its point's columns, and masks private text.
//!
//! A masked string becomes an identity and a length.

use std::sync::Arc;

use invaria_logic::{Element, Sort, Value};

use crate::identity::Identities;
use crate::survey::{Column, is_masked, is_within, length_name, size_name};
use crate::{Settings, Variable};

/// A way to get a column's value from the variable of this number.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Same(usize),
    /// As a value of the column's sort.
    Converted(usize),
    Length(usize),
    /// The empty sequence, if that variable is null or empty.
    Empty(usize),
}

/// How the samples of one layout fill the columns of their point.
pub struct Mapping {
    columns: Vec<(Sort, Vec<Source>)>,
    row: Vec<Option<Value>>,
}

impl Mapping {
    pub fn new(variables: &[Variable], columns: &[Column], settings: &Settings) -> Mapping {
        let sources = |column: &Column| {
            let source = |(at, variable): (usize, &Variable)| {
                let Variable { name, sort, .. } = variable;
                let is_sequence = sort.element().is_some();
                if *name == column.name {
                    // The elements of a sequence of numbers may be of several classes.
                    let is_raw = sort.element().unwrap_or(*sort) == Sort::Pointer
                        || matches!(sort, Sort::Sequence(Element::Real | Element::Int));
                    let is_same = *sort == column.sort && !is_raw && !is_masked(variable, settings);
                    // Neither private text nor an address may pass for anything but an identity.
                    let is_hidden = (is_masked(variable, settings) || *sort == Sort::Pointer)
                        && column.sort.element().unwrap_or(column.sort) != Sort::Pointer;
                    (!is_hidden).then_some(if is_same {
                        Source::Same(at)
                    } else {
                        Source::Converted(at)
                    })
                } else if column.name
                    == if is_sequence { size_name(name) } else { length_name(name) }
                {
                    Some(Source::Length(at))
                } else {
                    let is_chain = column.name.starts_with("chain(")
                        && column.name.contains(&format!("({name}:"));
                    let is_field = is_sequence
                        && column.sort.element().is_some()
                        && is_within(&column.name, name);
                    (is_chain || is_field).then_some(Source::Empty(at))
                }
            };
            let variables = if column.is_blank { &[] } else { variables };
            (column.sort, variables.iter().enumerate().filter_map(source).collect())
        };
        Mapping { columns: columns.iter().map(sources).collect(), row: vec![None; columns.len()] }
    }

    pub fn apply(
        &mut self,
        values: &[Option<Value>],
        identities: &mut Identities,
    ) -> &[Option<Value>] {
        let mut get = |sort: Sort, source: Source| match source {
            Source::Same(at) => values[at].clone().filter(|value| *value != Value::Null),
            Source::Converted(at) => convert(values[at].as_ref()?, sort, identities),
            Source::Length(at) => match values[at].as_ref()? {
                Value::Text(text) => Some((text.chars().count() as i64).into()),
                Value::Sequence(items) => Some((items.len() as i64).into()),
                _ => None,
            },
            Source::Empty(at) => match values[at].as_ref()? {
                Value::Null => Some(Value::Sequence(Arc::default())),
                empty @ Value::Sequence(items) if items.is_empty() => Some(empty.clone()),
                _ => None,
            },
        };
        for ((sort, sources), last) in self.columns.iter().zip(&mut self.row) {
            let value = sources.iter().find_map(|&source| get(*sort, source));
            // A sequence that has not changed is shared, which saves the miner time and memory.
            if value != *last {
                *last = value.filter(|value| *value != Value::Unknown);
            }
        }
        &self.row
    }
}

/// `value` as one of `sort`, if there is such a one.
fn convert(value: &Value, sort: Sort, identities: &mut Identities) -> Option<Value> {
    let is_plain = |value: &Value, sort| {
        matches!(
            (value, sort),
            (Value::Unknown, _) | (Value::Int(_), Sort::Int) | (Value::Float(_), Sort::Real)
        )
    };
    Some(match (value, sort) {
        (Value::Sequence(items), _) => {
            let sort = sort.element()?;
            if items.iter().all(|item| is_plain(item, sort)) {
                return Some(value.clone());
            }
            let items = items.iter().map(|item| convert(item, sort, identities));
            Value::Sequence(items.collect::<Option<_>>()?)
        }
        _ if is_plain(value, sort) => value.clone(),
        (_, Sort::Pointer) => identities.of(value),
        (Value::Bool(truth), Sort::Int) => i64::from(*truth).into(),
        (Value::Bool(truth), Sort::Real) => f64::from(*truth).into(),
        (Value::Int(number), Sort::Real) => number.to_f64().into(),
        _ => return None,
    })
}
