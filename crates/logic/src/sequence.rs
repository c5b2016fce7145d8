//! Operations on finite sequences and strings.
//!
//! An element that is [`Value::Unknown`] breaks no fact, and leaves a sum or an extreme without
//! a value.

use std::cmp::Ordering;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Element, Op, Sort, Term, Value};

/// An operation on finite sequences or strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SequenceOp {
    /// The number of elements.
    Size,
    /// The number of characters in a string.
    Length,
    /// The sum of the elements.
    Sum,
    /// The least element. An empty sequence has none.
    Min,
    /// The greatest element. An empty sequence has none.
    Max,
    /// `a[i..j]`, with both ends. It is empty if `j == i - 1`.
    Slice,
    /// The elements, last first.
    Reverse,
    /// `x in a[]`: `x` is an element. Of two strings: the first occurs in the second.
    Member,
    /// `a[] elements <= x`: every element stands in this relation to `x`.
    Each(Relation),
    /// `a[] elements in b[]`: every element of `a` is one of `b`.
    Subset,
    /// `a[] elements <= b[] elements`: the sizes agree, and so does each pair.
    Pairwise(Relation),
    /// `a[] sorted by <=`: every element stands in this relation to the next.
    Sorted(Relation),
    /// No element occurs twice.
    Distinct,
    /// `[a, b]`: `a` occurs in `b`, without gaps.
    Subsequence,
    /// `[a, b]`: the same elements, as often each, in any order.
    Permutation,
    /// `[s, t]`: the string `s` starts with `t`.
    StartsWith,
    /// `[s, t]`: the string `s` ends with `t`.
    EndsWith,
}

/// One of the six comparisons, as part of a [`SequenceOp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Relation {
    Eq,
    Ne,
    Le,
    Ge,
    Lt,
    Gt,
}

impl Relation {
    /// All six. One whose symbol starts another's comes after it.
    pub const ALL: [Relation; 6] =
        [Relation::Eq, Relation::Ne, Relation::Le, Relation::Ge, Relation::Lt, Relation::Gt];

    /// The comparison of two terms.
    pub fn op(self) -> Op {
        [Op::Eq, Op::Ne, Op::Le, Op::Ge, Op::Lt, Op::Gt][self as usize]
    }

    /// The relation for the comparison `op`.
    pub fn of(op: Op) -> Option<Relation> {
        Relation::ALL.into_iter().find(|own| own.op() == op)
    }

    /// As C writes it.
    pub fn symbol(self) -> &'static str {
        ["==", "!=", "<=", ">=", "<", ">"][self as usize]
    }

    /// Whether it holds of two values that compare as `order`.
    #[inline]
    pub fn admits(self, order: Option<Ordering>) -> bool {
        match (self, order) {
            (_, None) => self == Relation::Ne,
            (Relation::Eq, Some(order)) => order.is_eq(),
            (Relation::Ne, Some(order)) => order.is_ne(),
            (Relation::Le, Some(order)) => order.is_le(),
            (Relation::Ge, Some(order)) => order.is_ge(),
            (Relation::Lt, Some(order)) => order.is_lt(),
            (Relation::Gt, Some(order)) => order.is_gt(),
        }
    }

    /// Whether it holds of two elements, or one of them is unknown.
    #[inline]
    pub fn holds(self, a: &Value, b: &Value) -> bool {
        self.admits(a.compare(b)) || !is_known(&a) || !is_known(&b)
    }
}

/// The operations that are written as calls, with the number of their operands.
const FUNCTIONS: [(SequenceOp, &str, usize); 11] = [
    (SequenceOp::Size, "size", 1),
    (SequenceOp::Length, "length", 1),
    (SequenceOp::Sum, "sum", 1),
    (SequenceOp::Min, "min", 1),
    (SequenceOp::Max, "max", 1),
    (SequenceOp::Reverse, "reverse", 1),
    (SequenceOp::Distinct, "distinct", 1),
    (SequenceOp::Subsequence, "subsequence", 2),
    (SequenceOp::Permutation, "permutation", 2),
    (SequenceOp::StartsWith, "starts_with", 2),
    (SequenceOp::EndsWith, "ends_with", 2),
];

impl SequenceOp {
    /// This applied to `operands`.
    pub fn of<T: Into<Term>>(self, operands: impl IntoIterator<Item = T>) -> Term {
        Term::app(Op::Sequence(self), operands.into_iter().map(Into::into))
    }

    pub(crate) fn name(self) -> Option<&'static str> {
        FUNCTIONS.iter().find(|(op, ..)| *op == self).map(|(_, name, _)| *name)
    }

    pub(crate) fn called(name: &str, count: usize) -> Option<SequenceOp> {
        FUNCTIONS.iter().find(|own| (own.1, own.2) == (name, count)).map(|(op, ..)| *op)
    }

    pub(crate) fn sort(self, operands: &[Term]) -> Sort {
        use SequenceOp::*;
        match self {
            Size | Length => Sort::Int,
            Sum | Min | Max => operands[0].sort().element().unwrap_or(Sort::Int),
            Slice | Reverse => operands[0].sort(),
            _ => Sort::Bool,
        }
    }

    pub(crate) fn accepts(self, operands: &[Sort]) -> bool {
        use SequenceOp::*;
        use Sort::{Sequence, String};
        let fits = |x: Sort, sequence: Sort| {
            let element = sequence.element().unwrap_or(sequence);
            x == element || x.is_number() && element.is_number() || x == Sort::Pointer
        };
        match (self, operands) {
            (Size | Reverse | Distinct | Sorted(_), [Sequence(_)]) => true,
            (Sum | Min | Max, [Sequence(element)]) => {
                matches!(element, Element::Int | Element::Real)
            }
            (Slice, [Sequence(_), Sort::Int, Sort::Int]) => true,
            (Length, [String]) | (Member | StartsWith | EndsWith, [String, String]) => true,
            (Member, &[x, a @ Sequence(_)]) | (Each(_), &[a @ Sequence(_), x]) => fits(x, a),
            (Subset | Pairwise(_) | Subsequence | Permutation, [Sequence(_), Sequence(_)]) => true,
            _ => false,
        }
    }

    pub(crate) fn apply(self, operands: &[Value]) -> Option<Value> {
        self.apply_to(&operands.iter().map(Operand::from).collect_vec())
    }

    /// The result for `operands`, if it has one.
    pub fn apply_to(self, operands: &[Operand]) -> Option<Value> {
        use Operand::{Items, One};
        use SequenceOp::*;
        use Value::{Int, Sequence, Text};
        Some(match (self, operands) {
            (Size, [Items(a)]) => Int(a.len().into()),
            (Length, [One(Text(text))]) => Int(text.chars().count().into()),
            (Sum, [Items(a)]) => sum(a)?,
            (Min, [Items(a)]) => extreme(a, Ordering::Less)?,
            (Max, [Items(a)]) => extreme(a, Ordering::Greater)?,
            (Slice, [Items(a), One(Int(first)), One(Int(last))]) => {
                let start = usize::try_from(first.to_i64()?).ok()?;
                let end = usize::try_from(last.to_i64()?.checked_add(1)?).ok()?;
                Sequence(a.get(start..end)?.into())
            }
            (Reverse, [Items(a)]) => Sequence(a.iter().rev().cloned().collect()),
            (Member, [One(x), Items(a)]) => {
                let found = a.iter().any(|item| equal(item, x));
                (found || a.iter().all(|item| is_known(&item))).then_some(found)?.into()
            }
            (Member, [One(Text(part)), One(Text(whole))]) => whole.contains(&**part).into(),
            (StartsWith, [One(Text(whole)), One(Text(part))]) => whole.starts_with(&**part).into(),
            (EndsWith, [One(Text(whole)), One(Text(part))]) => whole.ends_with(&**part).into(),
            (Each(relation), [Items(a), One(x)]) => {
                a.iter().all(|item| relation.holds(item, x)).into()
            }
            (Subset, [Items(a), Items(b)]) => is_subset(a, b).into(),
            (Pairwise(relation), [Items(a), Items(b)]) => {
                (a.len() == b.len() && a.iter().zip(*b).all(|(x, y)| relation.holds(x, y))).into()
            }
            (Sorted(relation), [Items(a)]) => {
                a.iter().filter(is_known).tuple_windows().all(|(x, y)| relation.holds(x, y)).into()
            }
            (Distinct, [Items(a)]) => is_distinct(a).into(),
            (Subsequence, [Items(a), Items(b)]) => {
                (a.is_empty() || b.windows(a.len()).any(|part| Value::are_equal(a, part))).into()
            }
            (Permutation, [Items(a), Items(b)]) => {
                // Most elements stay where they are, and need no sorting.
                let moved = a.iter().zip(*b).filter(|(x, y)| !equal(x, y));
                let (mut own, mut other): (Vec<_>, Vec<_>) =
                    moved.map(|(x, y)| (key(x), key(y))).unzip();
                own.sort_unstable();
                other.sort_unstable();
                (a.len() == b.len() && own == other).into()
            }
            _ => return None,
        })
    }

    /// The result for one sequence.
    pub fn fold(self, items: &[Value]) -> Option<Value> {
        self.apply_to(&[Operand::Items(items)])
    }
}

/// A value, or some elements of one.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a> {
    /// A sequence or a slice.
    Items(&'a [Value]),
    /// Anything else.
    One(&'a Value),
}

impl<'a> From<&'a Value> for Operand<'a> {
    fn from(value: &'a Value) -> Operand<'a> {
        if let Value::Sequence(items) = value { Operand::Items(items) } else { Operand::One(value) }
    }
}

impl Value {
    /// Whether `==` holds of the sequences of these elements.
    pub fn are_equal(a: &[Value], b: &[Value]) -> bool {
        std::ptr::eq(a, b)
            || a.len() == b.len() && a.iter().zip(b).all(|(x, y)| equal(x, y) || x == y)
    }

    /// The element of `items` at this index, if there is one and it is known.
    pub fn select_from<'a>(&self, items: &'a [Value]) -> Option<&'a Value> {
        items.get(usize::try_from(self.as_int()?.to_i64()?).ok()?).filter(is_known)
    }
}

fn is_distinct(items: &[Value]) -> bool {
    let word = |item: &Value| item.as_int()?.to_i64();
    let mut words = Vec::with_capacity(items.len());
    if !items.iter().filter(is_known).all(|item| word(item).map(|word| words.push(word)).is_some())
    {
        return items.iter().filter(is_known).map(key).all_unique();
    }
    // A short list is compared faster, in vector lanes, than it is sorted.
    if words.len() <= 64 {
        let is_repeat =
            |at: usize| words[..at].iter().fold(false, |seen, &own| seen | (own == words[at]));
        return !(1..words.len()).any(is_repeat);
    }
    words.sort_unstable();
    words.windows(2).all(|pair| pair[0] != pair[1])
}

#[inline]
fn is_known(value: &&Value) -> bool {
    !matches!(value, Value::Unknown)
}

#[inline]
fn equal(a: &Value, b: &Value) -> bool {
    a.compare(b) == Some(Ordering::Equal)
}

/// One representation for the values that compare equal.
fn key(value: &Value) -> Value {
    match value {
        Value::Null => 0.into(),
        Value::Float(_) | Value::Real(_) => {
            value.to_rat().map_or_else(|| value.clone(), Value::from)
        }
        _ => value.clone(),
    }
}

fn sum(items: &[Value]) -> Option<Value> {
    if items.iter().any(|item| matches!(item, Value::Float(_))) {
        return items.iter().try_fold(0.0, |sum, item| Some(sum + item.to_f64()?)).map(Value::from);
    }
    items.iter().try_fold(Value::from(0), |sum, item| match (&sum, item) {
        (Value::Int(a), Value::Int(b)) => Some((a + b).into()),
        _ => Some((sum.to_rat()? + item.to_rat()?).into()),
    })
}

fn extreme(items: &[Value], wanted: Ordering) -> Option<Value> {
    let better = |best, item| Some(if Value::compare(item, best)? == wanted { item } else { best });
    items.iter().try_fold(items.first().filter(is_known)?, better).cloned()
}

fn is_subset(a: &[Value], b: &[Value]) -> bool {
    if b.len() <= 16 {
        return a.iter().filter(is_known).all(|x| b.iter().any(|y| equal(x, y)));
    }
    let members: Vec<_> = b.iter().map(key).sorted_unstable().collect();
    a.iter().filter(is_known).all(|x| members.binary_search(&key(x)).is_ok())
}

impl Term {
    /// Whether this is a size, an element, a sum or the like: one number, string or truth value
    /// that is taken from a sequence or a string.
    pub fn is_derived(&self) -> bool {
        use SequenceOp::*;
        match self.as_app() {
            Some((Op::Sequence(op), _)) => matches!(op, Size | Length | Sum | Min | Max),
            Some((Op::Select, [a, _])) => matches!(a.sort(), Sort::Sequence(_)),
            _ => false,
        }
    }

    /// The index of the last element of this sequence.
    pub fn last_index(&self) -> Term {
        SequenceOp::Size.of([self]) - 1
    }
}
