//! Which terms may stand in one fact.
//!
//! Comparability numbers decide where a trace has them. Elsewhere the declared types rule out
//! some pairs, and the families' tests against shuffled columns the rest.

use invaria_logic::{Op, SequenceOp, Sort, Term, Var};
use invaria_trace::{Point, Role};

use crate::focus::field;

/// What kind of thing a term, or each element of a sequence, is.
#[derive(Clone, Copy, Default)]
pub struct Nature {
    group: Option<u32>,
    unit: Option<Unit>,
}

/// Declared types that share a representation, and do not mix.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Number,
    Character,
    Truth,
    Text,
    TypeName,
}

impl Nature {
    pub fn of(point: &Point, term: &Term) -> Nature {
        match term.as_app() {
            Some((Op::Sequence(SequenceOp::Size), [sequence])) => Nature::of_index(point, sequence),
            Some((Op::Sequence(SequenceOp::Length), _)) => {
                Nature { group: None, unit: Some(Unit::Number) }
            }
            Some((Op::Select | Op::Sequence(_), [sequence, ..])) => Nature::of(point, sequence),
            _ => term.as_var().map(|var| Nature::declared(point, var)).unwrap_or_default(),
        }
    }

    /// That of the indices of `sequence`.
    pub fn of_index(point: &Point, sequence: &Term) -> Nature {
        let group = source(sequence).and_then(|var| point.details(var).index_group);
        Nature { group, unit: Some(Unit::Number) }
    }

    fn declared(point: &Point, var: Var) -> Nature {
        let details = point.details(var);
        let is_type = details.role == Role::ClassName;
        let unit = details.type_name.as_deref().or(is_type.then_some("")).and_then(|name| {
            Some(
                match (
                    var.sort.element().unwrap_or(var.sort),
                    name.trim_end_matches(['[', ']', '*']),
                ) {
                    (Sort::String, _) if is_type => Unit::TypeName,
                    (Sort::String, _) => Unit::Text,
                    (Sort::Bool, _) | (Sort::Int, "boolean" | "bool" | "_Bool") => Unit::Truth,
                    // C keeps characters in an `int` as often as not, and small numbers in a `char`.
                    (Sort::Int, "char") if !point.name.starts_with("..") => Unit::Character,
                    (Sort::Int | Sort::Real, _) => Unit::Number,
                    _ => return None,
                },
            )
        });
        Nature { group: details.group, unit }
    }

    /// Whether the two may be compared.
    pub fn goes_with(self, other: Nature) -> bool {
        match self.group.zip(other.group) {
            Some((own, other)) => own == other,
            None => self.unit.zip(other.unit).is_none_or(|(own, other)| own == other),
        }
    }

    /// Whether the declarations say outright that the two belong together.
    pub fn is_grouped_with(self, other: Nature) -> bool {
        self.group.is_some() && self.group == other.group
    }

    /// Whether this is the name of a type, which has no order and no parts.
    pub fn is_type_name(self) -> bool {
        self.unit == Some(Unit::TypeName)
    }
}

/// The variable that `term` is, or the sequence or string that it is taken from.
pub fn source(term: &Term) -> Option<Var> {
    match term.as_app() {
        Some((Op::Select | Op::Sequence(_), [from, ..])) => source(from),
        _ => term.as_var(),
    }
}

/// Whether `sequence` is a field of each element of another, as `a[].key` is of `a[]`.
pub fn is_projection(point: &Point, sequence: &Term) -> bool {
    let outer = source(sequence).and_then(|var| point.details(var).enclosing);
    outer.is_some_and(|outer| point.scope.var(outer as usize).sort.element().is_some())
}

/// Whether `scalar` is an element of `sequence` by the way that the two are named: it is `p.f` and
/// that is `a[].f`, or it is one of the first nodes of a list and that is the chain of them.
pub fn is_own_item(point: &Point, scalar: &Term, sequence: &Term) -> bool {
    let holder = |term: &Term| point.details(source(term)?).enclosing;
    let is_node = scalar.as_var().is_some_and(|var| {
        var.sort == Sort::Pointer
            && holder(sequence).is_some_and(|head| head == var.id || Some(head) == holder(scalar))
    });
    let field = |term: &Term| Some(field(point, source(term)?)?.1);
    is_node
        || is_projection(point, sequence)
            && field(scalar).is_some()
            && field(scalar) == field(sequence)
}
