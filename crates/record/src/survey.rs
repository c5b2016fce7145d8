//! Chooses the columns of a point, from the variables that its first samples have.

use std::sync::Arc;

use invaria_logic::{Element, Sort, Value};
use invaria_trace::{Details, Role};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Expected, Focus, Settings, Variable, is_secret};

/// The most columns that a point has. Those fewest references away are kept.
pub const MAX_COLUMNS: usize = 64;
/// The most fields that are taken from the elements of one sequence. Numbers come first.
const MAX_ELEMENT_FIELDS: usize = 4;
/// The names of the object that a method is called on.
pub const RECEIVERS: [&str; 2] = ["this", "self"];
/// The run-time type of a null.
pub const NULL_TYPE: &str = "null";
/// The run-time types of scalars.
pub const SCALAR_TYPES: [&str; 5] = ["bool", "int", "float", "string", "bytes"];
/// The run-time types of Python's and Perl's functions.
const CALLABLE_TYPES: [&str; 4] = ["function", "method", "builtin_function_or_method", "CODE"];
/// The run-time type is kept of a variable and of its fields, and not of theirs.
const MAX_TYPE_DEPTH: usize = 3;

/// The variable that stands in for a sequence that is too long.
pub fn size_name(sequence: &str) -> String {
    format!("size({sequence})")
}

/// The variable for the length of a masked string.
pub fn length_name(string: &str) -> String {
    format!("len({string})")
}

/// The variable for the run-time type of one that is no sequence.
pub fn type_name(variable: &str) -> String {
    format!("type({variable})")
}

/// Whether the variable `name` is `sequence`, or is taken from its elements.
pub fn is_within(name: &str, sequence: &str) -> bool {
    name.match_indices(sequence).any(|(at, _)| at == 0 || name[..at].ends_with('('))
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
    /// Whether it has no values, and is there only to enclose a sequence.
    pub is_blank: bool,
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

/// What the sort of a column rests on, weakest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// Nulls and empty sequences.
    None,
    /// Calls that threw, which a test may have given anything.
    Thrown,
    Values,
    /// It is settled already.
    Imposed,
}

type Types = FxHashSet<Arc<str>>;

struct Finding {
    column: Column,
    evidence: Evidence,
    /// For a run-time type: its values.
    names: Types,
    /// The run-time types that it had in calls that did not throw.
    types: Types,
    /// Those that the enclosing variable had at the time.
    owners: Types,
    is_too_long: bool,
    is_expected: bool,
}

pub fn is_masked(variable: &Variable, settings: &Settings) -> bool {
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

/// The type names among `values`, and among their elements.
fn names<'a>(values: impl Iterator<Item = &'a Value>) -> Types {
    let items = values.flat_map(|value| match value {
        Value::Sequence(items) => items,
        _ => std::slice::from_ref(value),
    });
    let names =
        items.filter_map(|item| if let Value::Text(name) = item { Some(name) } else { None });
    names.dedup().cloned().collect()
}

impl Survey {
    /// Takes samples that have these `variables`.
    pub fn add(
        &mut self,
        variables: &[Variable],
        rows: &[&[Option<Value>]],
        has_thrown: bool,
        settings: &Settings,
    ) {
        let outer = |variable: &&Variable| variables.get(variable.details.enclosing? as usize);
        let types =
            variables.iter().enumerate().filter(|(_, own)| own.details.role == Role::ClassName);
        let type_columns: FxHashMap<_, _> =
            types.filter_map(|(at, own)| Some((&outer(&own)?.name, at))).collect();
        for (at, variable) in variables.iter().enumerate() {
            let present = || rows.iter().filter(|row| row[at].is_some());
            let values = |at: usize| present().filter_map(move |row| row[at].as_ref());
            if present().next().is_none() {
                continue;
            }
            let types_of = |variable: Option<&&Variable>| {
                let at =
                    variable.and_then(|own| type_columns.get(&own.name)).filter(|_| !has_thrown);
                let mut types = at.map(|&at| names(values(at))).unwrap_or_default();
                types.remove(NULL_TYPE);
                types
            };
            let path: Vec<_> = std::iter::successors(Some(variable), outer).collect();
            let mut column = Column {
                name: variable.name.clone(),
                sort: variable.sort,
                details: variable.details.clone(),
                enclosing: path.get(1).map(|outer| outer.name.clone()),
                root: path[path.len() - 1].name.clone(),
                depth: path.len(),
                is_blank: false,
            };
            let is_masked = is_masked(variable, settings);
            if is_masked {
                column.sort = join(column.sort, Sort::Sequence(Element::Pointer));
                column.details.type_name.get_or_insert_with(|| "string".into());
            }
            let is_telling = |value: &Value| match value {
                Value::Sequence(items) => !items.is_empty(),
                value => *value != Value::Null,
            };
            let strength = if has_thrown { Evidence::Thrown } else { Evidence::Values };
            let evidence = if values(at).any(is_telling) { strength } else { Evidence::None };

            let finding = self.note(column.clone(), evidence);
            finding.types.extend(types_of(path.first()));
            finding.owners.extend(types_of(path.get(1)));
            finding.is_too_long |= values(at).any(|value| *value == Value::Unknown);
            if variable.details.role == Role::ClassName {
                finding.names.extend(names(values(at)));
            }
            if is_masked && variable.sort == Sort::String {
                let (name, enclosing) = (length_name(&column.name), Some(column.name));
                let (details, depth) = (Details::default(), column.depth + 1);
                let length = Column { name, sort: Sort::Int, details, enclosing, depth, ..column };
                self.note(length, strength).owners.extend(types_of(path.first()));
            }
        }
    }

    /// Takes a column that is settled already.
    pub fn impose(&mut self, column: &Column) {
        self.note(column.clone(), Evidence::Imposed);
    }

    /// Keeps the variables that saved facts may speak of, in sorts that those can be read in.
    pub fn expect(&mut self, Expected { scope, complete, .. }: &Expected) {
        for var in scope.vars() {
            let Some(&at) = self.named.get(scope.name(var)) else { continue };
            let Finding { column, evidence, is_expected, .. } = &mut self.findings[at];
            *is_expected = true;
            // A number that was often missing may have been null or an object then, too.
            let was_partial = var.sort <= Sort::Real && !complete.contains(&var);
            if was_partial && column.sort == Sort::Pointer
                || *evidence > Evidence::None && join(column.sort, var.sort) == var.sort
            {
                column.sort = var.sort;
            }
        }
    }

    fn note(&mut self, column: Column, evidence: Evidence) -> &mut Finding {
        let at = *self.named.entry(column.name.clone()).or_insert_with(|| {
            let (column, [names, types, owners]) = (column.clone(), Default::default());
            self.findings.push(Finding {
                column,
                evidence,
                names,
                types,
                owners,
                is_too_long: false,
                is_expected: false,
            });
            self.findings.len() - 1
        });
        let finding = &mut self.findings[at];
        if evidence > finding.evidence {
            (finding.column, finding.evidence) = (column, evidence);
        } else if evidence == finding.evidence {
            finding.column.sort = join(finding.column.sort, column.sort);
        }
        finding
    }

    /// What was found of the variables that are reached from `roots`.
    pub fn of_roots(mut self, roots: &[&str]) -> Survey {
        self.findings.retain(|finding| roots.contains(&&*finding.column.root));
        self.named = self.findings.iter().map(|f| f.column.name.clone()).zip(0..).collect();
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.named.contains_key(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.named.keys()
    }

    /// The sequences whose elements are left out, since some had too many.
    pub fn too_long(&self) -> impl Iterator<Item = &str> {
        self.findings.iter().filter_map(
            |Finding { column: Column { name, .. }, is_too_long, .. }| {
                if *is_too_long {
                    Some(&**name)
                } else {
                    name.strip_prefix("size(")?.strip_suffix(')')
                }
            },
        )
    }

    fn outer(&self, finding: &Finding) -> Option<&Finding> {
        Some(&self.findings[*self.named.get(finding.column.enclosing.as_ref()?)?])
    }

    /// Whether a run-time type says more than the declaration and the value do.
    fn is_news(&self, finding: &Finding) -> bool {
        let Some(Finding { column: outer, .. }) = self.outer(finding) else { return true };
        let shows_null = outer.sort.element().unwrap_or(outer.sort) == Sort::Pointer;
        let mut shown = finding.names.iter().filter(|name| !shows_null || &***name != NULL_TYPE);
        match (shown.next(), shown.next(), outer.details.type_name.as_deref()) {
            (Some(only), None, Some(declared)) => {
                declared != &**only
                    && declared.strip_suffix("[]") != Some(only)
                    && !SCALAR_TYPES.contains(&&**only)
                    && !only.starts_with("java.util.")
            }
            (_, second, _) => second.is_some(),
        }
    }

    /// Whether a variable only ever holds a function, of which there is nothing to say.
    fn is_callable(&self, finding: &Finding) -> bool {
        let typed = if finding.column.details.role == Role::ClassName {
            Some(finding)
        } else {
            self.named.get(&type_name(&finding.column.name)).map(|&at| &self.findings[at])
        };
        typed.is_some_and(|Finding { names, .. }| {
            !names.is_empty() && names.iter().all(|name| CALLABLE_TYPES.contains(&&**name))
        })
    }

    /// Whether every type that leads to a variable has it. The fields of one subclass among
    /// several are no part of a contract.
    fn is_common(&self, finding: &Finding) -> bool {
        let is_exempt =
            finding.evidence == Evidence::Imposed || finding.column.details.role == Role::ClassName;
        self.outer(finding).is_none_or(|outer| {
            let is_size = finding.column.name.starts_with("size(");
            (is_exempt || is_size || finding.owners.is_superset(&outer.types))
                && self.is_common(outer)
        })
    }

    /// Whether a variable is, or is below, a field of elements that have enough better ones.
    fn is_surplus(&self, finding: &Finding) -> bool {
        let Some(outer) = self.outer(finding) else { return false };
        let is_field = |own: &&Finding| {
            own.column.enclosing == finding.column.enclosing
                && own.column.details.role != Role::ClassName
        };
        let is_surplus = outer.column.sort.element().is_some() && is_field(&finding) && {
            let fields = self.findings.iter().filter(is_field);
            let best = fields.sorted_by_key(|own| own.column.sort != Sort::Sequence(Element::Int));
            best.skip(MAX_ELEMENT_FIELDS).any(|own| own.column.name == finding.column.name)
        };
        is_surplus && finding.evidence != Evidence::Imposed || self.is_surplus(outer)
    }

    /// Whether a variable is a link, or is below one, that a chain covers. A node's own link stays.
    fn is_chained(&self, finding: &Finding) -> bool {
        let is_link = |Finding { column, .. }: &Finding| {
            let outer = column.enclosing.as_deref().unwrap_or_default();
            let field = column
                .name
                .strip_prefix(outer)
                .unwrap_or_default()
                .trim_start_matches(['.', '-', '>']);
            self.named.contains_key(&format!("chain({outer}:{field})[]"))
        };
        let is_own = finding.column.enclosing.iter().any(|outer| RECEIVERS.contains(&&**outer));
        is_link(finding) && !is_own
            || std::iter::successors(self.outer(finding), |own| self.outer(own)).any(is_link)
    }

    /// The columns worth having, each after the one that encloses it, and whether they are all.
    pub fn columns(&self, settings: &Settings, focus: Option<&Focus>) -> (Vec<Column>, bool) {
        // Saved facts about elements are checked on the samples that have them.
        let is_expected =
            |name: &&str| self.named.get(*name).is_some_and(|&at| self.findings[at].is_expected);
        let (partial, too_long): (Vec<_>, Vec<_>) = self.too_long().partition(is_expected);
        let is_wanted = |finding: &&Finding| {
            let Column { name, details, depth, .. } = &finding.column;
            let is_cut = if name.starts_with("size(") {
                partial.iter().any(|&long| *name == size_name(long))
            } else {
                too_long.iter().any(|&long| is_within(name, long))
            };
            let is_type = details.role == Role::ClassName && finding.evidence != Evidence::Imposed;
            let bears_on_it =
                || !self.is_callable(finding) && focus.is_none_or(|focus| focus.covers(name));
            let is_news = || *depth <= MAX_TYPE_DEPTH && self.is_news(finding);
            (!is_type || !settings.expected.is_empty() || is_news())
                && (finding.is_expected
                    || self.is_common(finding)
                        && (finding.evidence == Evidence::Imposed || bears_on_it())
                        && !self.is_surplus(finding)
                        && !self.is_chained(finding))
                && !is_cut
                && !is_secret(name)
                && settings.variables.admit(name, true)
        };
        let mut columns: Vec<_> =
            self.findings.iter().filter(is_wanted).map(|f| &f.column).collect();
        let is_whole = columns.len() <= MAX_COLUMNS;
        if !is_whole {
            let mut nearest = columns.clone();
            nearest.sort_by_key(|column| {
                (!self.findings[self.named[&column.name]].is_expected, column.depth)
            });
            let kept: FxHashSet<_> =
                nearest[..MAX_COLUMNS].iter().map(|column| &column.name).collect();
            columns.retain(|column| kept.contains(&column.name));
        }
        (with_holders(columns), is_whole)
    }
}

/// Daikon takes a sequence only inside another variable, which may have been left out.
fn with_holders(columns: Vec<&Column>) -> Vec<Column> {
    let mut all: Vec<Column> = Vec::new();
    for mut column in columns.into_iter().cloned() {
        let has = |name: &String| all.iter().any(|own| own.name == *name);
        if column.sort.element().is_some() && !column.enclosing.iter().any(has) {
            column.enclosing = Some(column.root.clone());
            if !has(&column.root) {
                let (name, details) = (column.root.clone(), Details::default());
                let (sort, enclosing, is_blank) = (Sort::Pointer, None, true);
                all.push(Column { name, sort, details, enclosing, is_blank, ..column.clone() });
            }
        }
        all.push(column);
    }
    all
}
