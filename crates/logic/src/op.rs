//! The operations that terms are built from.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::SequenceOp;

/// An operation. Integers are unbounded, and may be mixed with reals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Op {
    /// The sum of any number of terms.
    Add,
    /// `a - b`.
    Sub,
    /// `-a`.
    Neg,
    /// The product of any number of terms.
    Mul,
    /// Exact division, of which at least one operand is real.
    Div,
    /// C's integer `/`, which rounds towards zero.
    Quot,
    /// C's `%`, which has the sign of the dividend.
    Rem,
    /// SMT-LIB's `div`, the quotient that goes with [`Op::Mod`].
    EuclidDiv,
    /// SMT-LIB's `mod`, which is never negative.
    Mod,
    /// `a` to the power `b`, for an integer `b >= 0`.
    Pow,
    /// The absolute value.
    Abs,
    /// The least of two or more numbers.
    Min,
    /// The greatest of two or more numbers.
    Max,
    /// The greatest common divisor.
    Gcd,
    /// The binary logarithm of a positive integer, rounded down.
    Log2,
    /// The square root of a natural number, rounded down.
    Isqrt,
    /// The greatest integer not above a real.
    Floor,
    /// An integer as a real.
    ToReal,
    /// The nearest IEEE single, as if there were no largest one.
    ToFloat,
    /// The nearest IEEE double, as if there were no largest one.
    ToDouble,
    /// `a & b`, in two's complement of unlimited width.
    BitAnd,
    /// `a | b`, likewise.
    BitOr,
    /// Exclusive or, likewise.
    BitXor,
    /// Equality at any sort; between formulas, equivalence.
    Eq,
    /// `a != b`.
    Ne,
    /// `a < b`. Strings and sequences are ordered lexically.
    Lt,
    /// `a <= b`.
    Le,
    /// `a > b`.
    Gt,
    /// `a >= b`.
    Ge,
    /// `[a, b, tolerance]`: `a` and `b` differ by at most `tolerance`.
    Near,
    /// `[k, x, start]`: `x == start * k^n` for some `n >= 0`. `k` is a constant of at least 2.
    PowerOf,
    /// `!a`.
    Not,
    /// The conjunction of any number of formulas.
    And,
    /// The disjunction of any number of formulas.
    Or,
    /// `a ==> b`.
    Implies,
    /// `[test, a, b]`: `test ? a : b`.
    Ite,
    /// `[k, low, high, body]`: `body` holds for every integer `low <= k < high`.
    Forall,
    /// `[k, low, high, body]`: `body` holds for some integer `low <= k < high`.
    Exists,
    /// `a[i]`, of an array or a sequence.
    Select,
    /// `[a, i, value]`: the array `a` with one element replaced.
    Store,
    /// The array whose elements all equal the operand.
    Filled,
    /// `[a, i, b, j, n]`: the array `a` with `n` elements from `b[j]` on copied to `a[i]` on.
    Copy,
    /// `[p, q, n]`: the `n` elements from the address `p` on do not overlap those from `q` on.
    Separated,
    /// An operation on finite sequences or strings.
    Sequence(SequenceOp),
}

/// The operations that are written as calls, with the numbers of operands that they take.
const FUNCTIONS: [(Op, &str, RangeInclusive<usize>); 20] = [
    (Op::EuclidDiv, "div", 2..=2),
    (Op::Mod, "mod", 2..=2),
    (Op::Pow, "pow", 2..=2),
    (Op::Abs, "abs", 1..=1),
    (Op::Min, "min", 2..=usize::MAX),
    (Op::Max, "max", 2..=usize::MAX),
    (Op::Gcd, "gcd", 2..=2),
    (Op::Log2, "log2", 1..=1),
    (Op::Isqrt, "isqrt", 1..=1),
    (Op::Floor, "floor", 1..=1),
    (Op::ToReal, "real", 1..=1),
    (Op::ToFloat, "float", 1..=1),
    (Op::ToDouble, "double", 1..=1),
    (Op::BitXor, "xor", 2..=2),
    (Op::Near, "near", 3..=3),
    (Op::PowerOf, "power_of", 2..=3),
    (Op::Store, "store", 3..=3),
    (Op::Filled, "filled", 1..=1),
    (Op::Copy, "copy", 5..=5),
    (Op::Separated, "separated", 3..=3),
];

/// How tightly each kind of operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Quantifier,
    Conditional,
    Iff,
    Implies,
    Or,
    And,
    Comparison,
    BitOr,
    BitAnd,
    Sum,
    Product,
    Prefix,
    Power,
    Atom,
}

/// The infix operators. One that starts another comes after it.
pub(crate) const INFIX: [(Op, &str, Level); 20] = [
    (Op::Eq, "<==>", Level::Iff),
    (Op::Implies, "==>", Level::Implies),
    (Op::Or, "||", Level::Or),
    (Op::And, "&&", Level::And),
    (Op::Eq, "==", Level::Comparison),
    (Op::Ne, "!=", Level::Comparison),
    (Op::Le, "<=", Level::Comparison),
    (Op::Ge, ">=", Level::Comparison),
    (Op::Lt, "<", Level::Comparison),
    (Op::Gt, ">", Level::Comparison),
    (Op::Sequence(SequenceOp::Member), "in", Level::Comparison),
    (Op::BitOr, "|", Level::BitOr),
    (Op::BitAnd, "&", Level::BitAnd),
    (Op::Add, "+", Level::Sum),
    (Op::Sub, "-", Level::Sum),
    (Op::Pow, "^", Level::Power),
    (Op::Pow, "**", Level::Power),
    (Op::Mul, "*", Level::Product),
    (Op::Quot, "/", Level::Product),
    (Op::Rem, "%", Level::Product),
];

impl Op {
    /// The name under which this is called, unless it is only written as an operator.
    pub fn name(self) -> Option<&'static str> {
        match self {
            Op::Sequence(op) => op.name(),
            _ => FUNCTIONS.iter().find(|(op, ..)| *op == self).map(|(_, name, _)| *name),
        }
    }

    /// The operation that is called `name` and takes `count` operands.
    pub(crate) fn called(name: &str, count: usize) -> Option<Op> {
        let own = FUNCTIONS.iter().find(|(_, own, counts)| *own == name && counts.contains(&count));
        own.map(|(op, ..)| *op).or_else(|| SequenceOp::called(name, count).map(Op::Sequence))
    }

    /// Whether this is one of the six comparisons.
    pub fn is_comparison(self) -> bool {
        self.opposite().is_some()
    }

    /// The comparison that holds of two numbers exactly when this one does not.
    pub fn opposite(self) -> Option<Op> {
        Some(match self {
            Op::Eq => Op::Ne,
            Op::Ne => Op::Eq,
            Op::Lt => Op::Ge,
            Op::Le => Op::Gt,
            Op::Gt => Op::Le,
            Op::Ge => Op::Lt,
            _ => return None,
        })
    }

    /// The comparison that says the same with its sides swapped.
    pub fn mirrored(self) -> Op {
        match self {
            Op::Lt => Op::Gt,
            Op::Le => Op::Ge,
            Op::Gt => Op::Lt,
            Op::Ge => Op::Le,
            other => other,
        }
    }
}
