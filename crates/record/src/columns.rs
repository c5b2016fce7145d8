//! Gives a point fixed columns, from the variables of its first samples, and masks private text.
//!
//! A masked string becomes an identity, under a key that is drawn anew for each run, and a length.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use invaria_logic::{Element, Sort, Value};
use invaria_trace::{Details, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Settings, Variable, is_secret};

/// The most columns that a point has. Those fewest references away are kept.
pub const MAX_COLUMNS: usize = 64;
/// The run-time type of a null.
pub const NULL_TYPE: &str = "null";
/// The run-time types of scalars.
pub const SCALAR_TYPES: [&str; 5] = ["bool", "int", "float", "string", "bytes"];

/// The variable that stands in for a sequence that is too long.
pub fn size_name(sequence: &str) -> String {
    format!("size({sequence})")
}

/// The variable for the length of a masked string.
pub fn length_name(string: &str) -> String {
    format!("len({string})")
}

/// A variable of a point.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    pub sort: Sort,
    pub details: Details,
    pub enclosing: Option<String>,
    /// The parameter, global or result that it is reached from.
    pub root: String,
    depth: usize,
}

impl Column {
    /// Whether it can take the values of a variable of `sort`, apart from nulls.
    pub fn holds(&self, sort: Sort) -> bool {
        join(self.sort, sort) == self.sort || sort.element().unwrap_or(sort) == Sort::Pointer
    }
}

/// What some samples show of their variables.
#[derive(Default)]
pub struct Survey {
    findings: Vec<Finding>,
    named: FxHashMap<String, usize>,
}

struct Finding {
    column: Column,
    /// Whether `column.sort` rests on a value, and not on nulls and empty sequences only.
    has_evidence: bool,
    /// For a run-time type: up to three of its values.
    types: Vec<Arc<str>>,
}

fn is_masked(variable: &Variable, settings: &Settings) -> bool {
    let is_text = variable.sort.element().unwrap_or(variable.sort) == Sort::String;
    is_text && !variable.is_public && !settings.strings
}

/// The sort that holds the values of both. Anything can be given an identity.
fn join(a: Sort, b: Sort) -> Sort {
    match (a, b) {
        _ if a == b => a,
        (Sort::Sequence(_), Sort::Sequence(_)) => {
            let element = a.element().zip(b.element()).and_then(|(a, b)| join(a, b).as_element());
            Sort::Sequence(element.unwrap_or(Element::Pointer))
        }
        _ if a.max(b) <= Sort::Real => a.max(b),
        _ => Sort::Pointer,
    }
}

impl Survey {
    /// Takes samples that have these `variables`.
    pub fn add(&mut self, variables: &[Variable], rows: &[&[Option<Value>]], settings: &Settings) {
        for (at, variable) in variables.iter().enumerate() {
            let values = || rows.iter().filter_map(|row| row[at].as_ref());
            if values().next().is_none() {
                continue;
            }
            let outer = |variable: &&Variable| variables.get(variable.details.enclosing? as usize);
            let path: Vec<_> = std::iter::successors(Some(variable), outer).collect();
            let mut column = Column {
                name: variable.name.clone(),
                sort: variable.sort,
                details: variable.details.clone(),
                enclosing: path.get(1).map(|outer| outer.name.clone()),
                root: path[path.len() - 1].name.clone(),
                depth: path.len(),
            };
            let is_masked = is_masked(variable, settings);
            if is_masked {
                column.sort = join(column.sort, Sort::Sequence(Element::Pointer));
                column.details.type_name.get_or_insert_with(|| "string".into());
            }
            let has_evidence = values().any(|value| match value {
                Value::Sequence(items) => !items.is_empty(),
                value => *value != Value::Null,
            });
            let types = &mut self.note(column.clone(), has_evidence).types;
            for value in values().filter(|_| variable.details.role == Role::ClassName) {
                let items = if let Value::Sequence(items) = value {
                    items
                } else {
                    std::slice::from_ref(value)
                };
                for item in items {
                    if let Value::Text(name) = item
                        && types.len() < 3
                        && !types.contains(name)
                    {
                        types.push(name.clone());
                    }
                }
            }
            if is_masked && variable.sort == Sort::String {
                let (name, enclosing) = (length_name(&column.name), Some(column.name));
                let (details, depth) = (Details::default(), column.depth + 1);
                let length = Column { name, sort: Sort::Int, details, enclosing, depth, ..column };
                self.note(length, true);
            }
        }
    }

    /// Takes a column that is settled already.
    pub fn impose(&mut self, column: &Column) {
        let finding = self.note(column.clone(), true);
        finding.column = column.clone();
        finding.types.clear();
    }

    fn note(&mut self, column: Column, has_evidence: bool) -> &mut Finding {
        let sort = column.sort;
        let at = *self.named.entry(column.name.clone()).or_insert_with(|| {
            self.findings.push(Finding { column, has_evidence, types: Vec::new() });
            self.findings.len() - 1
        });
        let finding = &mut self.findings[at];
        if has_evidence {
            let known = if finding.has_evidence { finding.column.sort } else { sort };
            (finding.column.sort, finding.has_evidence) = (join(known, sort), true);
        }
        finding
    }

    /// What was found of the variables that are reached from `roots`.
    pub fn of_roots(mut self, roots: &[&str]) -> Survey {
        self.findings.retain(|finding| roots.contains(&&*finding.column.root));
        self.named = self.findings.iter().map(|f| f.column.name.clone()).zip(0..).collect();
        self
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.named.keys()
    }

    /// The sequences that are known by their size only, since some were too long.
    pub fn too_long(&self) -> impl Iterator<Item = &str> {
        let names = self.findings.iter().map(|finding| &finding.column.name);
        names.filter_map(|name| name.strip_prefix("size(")?.strip_suffix(')'))
    }

    /// Whether a run-time type says more than the declaration and the value do.
    fn is_news(&self, Finding { column, types, .. }: &Finding) -> bool {
        let outer = column.enclosing.as_ref().and_then(|name| self.named.get(name));
        let Some(outer) = outer.map(|&at| &self.findings[at].column) else { return true };
        let shows_null = outer.sort.element().unwrap_or(outer.sort) == Sort::Pointer;
        let mut shown = types.iter().filter(|name| !shows_null || &***name != NULL_TYPE);
        match (shown.next(), shown.next(), outer.details.type_name.as_deref()) {
            (None, ..) => types.is_empty(),
            (Some(only), None, Some(declared)) => {
                let is_declared = |name: &str| name == &**only;
                !is_declared(declared)
                    && !declared.strip_suffix("[]").is_some_and(is_declared)
                    && !SCALAR_TYPES.contains(&&**only)
            }
            (_, second, _) => second.is_some(),
        }
    }

    /// The columns worth having, each after the one that encloses it, and whether they are all.
    pub fn columns(&self, settings: &Settings) -> (Vec<Column>, bool) {
        let too_long: Vec<_> = self.too_long().collect();
        let is_wanted = |finding: &&Finding| {
            let Column { name, details, .. } = &finding.column;
            let is_cut =
                !name.starts_with("size(") && too_long.iter().any(|&long| name.contains(long));
            let is_type = details.role == Role::ClassName;
            (!is_type || settings.all_types || self.is_news(finding))
                && !is_cut
                && !is_secret(name)
                && settings.variables.admit(name, true)
        };
        let mut columns: Vec<_> =
            self.findings.iter().filter(is_wanted).map(|f| &f.column).collect();
        let is_whole = columns.len() <= MAX_COLUMNS;
        if !is_whole {
            let mut nearest = columns.clone();
            nearest.sort_by_key(|column| column.depth);
            let kept: FxHashSet<_> =
                nearest[..MAX_COLUMNS].iter().map(|column| &column.name).collect();
            columns.retain(|column| kept.contains(&column.name));
        }
        (columns.into_iter().cloned().collect(), is_whole)
    }
}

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
pub struct Mapping(Vec<(Sort, Vec<Source>)>);

impl Mapping {
    pub fn new(variables: &[Variable], columns: &[Column], settings: &Settings) -> Mapping {
        let sources = |column: &Column| {
            let source = |(at, variable): (usize, &Variable)| {
                let Variable { name, sort, .. } = variable;
                let is_sequence = sort.element().is_some();
                if *name == column.name {
                    // Text is never the same as its column when it is masked, and the elements of
                    // a sequence may be of several classes.
                    let is_mixed = matches!(
                        sort,
                        Sort::Sequence(Element::Pointer | Element::Real | Element::Int)
                    );
                    let is_same =
                        *sort == column.sort && !is_mixed && !is_masked(variable, settings);
                    let is_hidden = is_masked(variable, settings)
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
                        && column.name.contains(name);
                    (is_chain || is_field).then_some(Source::Empty(at))
                }
            };
            (column.sort, variables.iter().enumerate().filter_map(source).collect())
        };
        Mapping(columns.iter().map(sources).collect())
    }

    pub fn apply(&self, values: &[Option<Value>], key: &RandomState, row: &mut Vec<Option<Value>>) {
        let get = |sort: Sort, source: Source| match source {
            Source::Same(at) => {
                values[at].clone().filter(|value| sort == Sort::Pointer || *value != Value::Null)
            }
            Source::Converted(at) => convert(values[at].as_ref()?, sort, key),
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
        row.clear();
        row.extend(
            self.0
                .iter()
                .map(|(sort, sources)| sources.iter().find_map(|&source| get(*sort, source))),
        );
    }
}

/// `value` as one of `sort`, if there is such a one.
fn convert(value: &Value, sort: Sort, key: &RandomState) -> Option<Value> {
    let is_plain = |value: &Value, sort| {
        matches!(
            (value, sort),
            (Value::Unknown, _)
                | (Value::Int(_), Sort::Int | Sort::Pointer)
                | (Value::Float(_), Sort::Real)
                | (Value::Null, Sort::Pointer)
        )
    };
    Some(match (value, sort) {
        (Value::Sequence(items), _) => {
            let sort = sort.element()?;
            if items
                .iter()
                .all(|item| is_plain(item, sort) && (sort != Sort::Pointer || *item != 0.into()))
            {
                return Some(value.clone());
            }
            Value::Sequence(
                items.iter().map(|item| convert(item, sort, key)).collect::<Option<_>>()?,
            )
        }
        // As an identity, the number 0 must not pass for null.
        (Value::Int(number), Sort::Pointer) if number.is_zero() => identity(value, key),
        _ if is_plain(value, sort) => value.clone(),
        (_, Sort::Pointer) => identity(value, key),
        (Value::Bool(truth), Sort::Int) => i64::from(*truth).into(),
        (Value::Bool(truth), Sort::Real) => f64::from(*truth).into(),
        (Value::Int(number), Sort::Real) => number.to_f64().into(),
        _ => return None,
    })
}

fn identity(value: &Value, key: &RandomState) -> Value {
    ((key.hash_one(value) >> 2) as i64 + 1).into()
}
