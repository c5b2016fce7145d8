//! Operations on finite sequences and strings.

use serde::{Deserialize, Serialize};

use crate::{Sort, Term, Value};

/// An operation on finite sequences or strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SequenceOp {
    /// The number of elements.
    Size,
}

impl SequenceOp {
    pub(crate) fn name(self) -> &'static str {
        match self {
            SequenceOp::Size => "size",
        }
    }

    pub(crate) fn called(name: &str, count: usize) -> Option<SequenceOp> {
        (name == "size" && count == 1).then_some(SequenceOp::Size)
    }

    pub(crate) fn sort(self, _operands: &[Term]) -> Sort {
        match self {
            SequenceOp::Size => Sort::Int,
        }
    }

    pub(crate) fn accepts(self, operands: &[Sort]) -> bool {
        matches!((self, operands), (SequenceOp::Size, [Sort::Sequence(_)]))
    }

    pub(crate) fn apply(self, operands: &[Value]) -> Option<Value> {
        match (self, operands) {
            (SequenceOp::Size, [Value::Sequence(items)]) => Some(Value::Int(items.len().into())),
            _ => None,
        }
    }
}
