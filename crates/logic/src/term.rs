//! Terms and formulas, as one immutable tree that is cheap to clone.

use std::collections::BTreeSet;
use std::ops::{Add, Mul, Neg, Not, Sub};
use std::sync::Arc;

use invaria_math::{Int, Rat};
use serde::{Deserialize, Serialize};

use crate::{Op, Value};

/// What a sequence or an array holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Element {
    Bool,
    Int,
    Real,
    String,
    Pointer,
}

/// The type of a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Sort {
    /// A truth value.
    Bool,
    /// An unbounded integer.
    Int,
    /// A rational or a float.
    Real,
    /// Text.
    String,
    /// An address or an identity: an integer, 0 for null, whose value alone means nothing.
    Pointer,
    /// A finite list, indexed from 0.
    Sequence(Element),
    /// A total map from the integers.
    Array(Element),
}

impl Sort {
    /// Whether arithmetic applies.
    pub fn is_number(self) -> bool {
        self.is_integer() || self == Sort::Real
    }

    /// Whether the values are integers.
    pub fn is_integer(self) -> bool {
        matches!(self, Sort::Int | Sort::Pointer)
    }

    /// The sort of the elements of a sequence or an array.
    pub fn element(self) -> Option<Sort> {
        let (Sort::Sequence(element) | Sort::Array(element)) = self else { return None };
        Some(match element {
            Element::Bool => Sort::Bool,
            Element::Int => Sort::Int,
            Element::Real => Sort::Real,
            Element::String => Sort::String,
            Element::Pointer => Sort::Pointer,
        })
    }

    /// This as the element of a sequence or an array, which do not nest.
    pub fn as_element(self) -> Option<Element> {
        Some(match self {
            Sort::Bool => Element::Bool,
            Sort::Int => Element::Int,
            Sort::Real => Element::Real,
            Sort::String => Element::String,
            Sort::Pointer => Element::Pointer,
            Sort::Sequence(_) | Sort::Array(_) => return None,
        })
    }
}

/// A variable. Its name is kept by a [`Scope`](crate::Scope).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Var {
    /// Its place in the scope.
    pub id: u32,
    /// Its type.
    pub sort: Sort,
}

impl Var {
    const FIRST_BOUND: u32 = u32::MAX - 255;

    /// The variable of a quantifier that stands inside `depth` others. It is in no scope.
    pub fn bound(depth: u8) -> Var {
        Var { id: Var::FIRST_BOUND + u32::from(depth), sort: Sort::Int }
    }

    /// The depth of the quantifier that this belongs to, if any.
    pub fn bound_depth(self) -> Option<usize> {
        self.id.checked_sub(Var::FIRST_BOUND).map(|depth| depth as usize)
    }

    /// The id, for indexing.
    #[inline]
    pub fn index(self) -> usize {
        self.id as usize
    }
}

/// A constant, a variable, or an operation applied to terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Term {
    Const(Value),
    Var(Var),
    App(Op, Arc<[Term]>),
}

/// A term of sort `Bool`.
pub type Formula = Term;

impl Term {
    /// `true`.
    pub const TRUE: Formula = Term::Const(Value::Bool(true));
    /// `false`.
    pub const FALSE: Formula = Term::Const(Value::Bool(false));

    /// An integer constant.
    pub fn int(value: impl Into<Int>) -> Term {
        Term::Const(Value::Int(value.into()))
    }

    /// A constant of sort `Real`, even if it is whole.
    pub fn real(value: Rat) -> Term {
        Term::Const(Value::Real(Box::new(value)))
    }

    /// Applies `op`, folding constants and dropping neutral operands.
    pub fn app(op: Op, operands: impl IntoIterator<Item = Term>) -> Term {
        let mut operands: Vec<Term> = operands.into_iter().collect();
        let neutral = match op {
            Op::And => Some(Term::TRUE),
            Op::Or => Some(Term::FALSE),
            Op::Add => Some(Term::int(0)),
            Op::Mul => Some(Term::int(1)),
            _ => None,
        };
        if let Some(neutral) = neutral {
            let flat = operands.iter().flat_map(|term| term.operands_of(op));
            operands = flat.filter(|term| **term != neutral).cloned().collect();
            if let Some(decisive) = operands.iter().find(|term| term.as_bool().is_some()) {
                return decisive.clone();
            } else if operands.len() <= 1 {
                return operands.pop().unwrap_or(neutral);
            }
        }
        match (op, &operands[..]) {
            (Op::Sub, [a, b]) if *b == Term::int(0) => return a.clone(),
            (Op::Not, [Term::App(Op::Not, inner)]) => return inner[0].clone(),
            (Op::Implies, [Term::Const(_), _] | [_, Term::Const(_)]) => {
                return Term::any([!operands[0].clone(), operands[1].clone()]);
            }
            (Op::Ite, [Term::Const(Value::Bool(test)), a, b]) => {
                let (taken, other) = if *test { (a, b) } else { (b, a) };
                let widens = taken.sort().is_integer() && other.sort() == Sort::Real;
                return if widens { Term::app(Op::ToReal, [taken.clone()]) } else { taken.clone() };
            }
            (Op::Ite, [_, a, b]) if a == b => return a.clone(),
            (Op::Select, [Term::App(Op::Store, write), at])
                if write[1] == *at && write[0].sort().element() == Some(write[2].sort()) =>
            {
                return write[2].clone();
            }
            _ => {}
        }
        let constant =
            op != Op::Filled && operands.iter().all(|term| matches!(term, Term::Const(_)));
        let term = Term::App(op, operands.into());
        match constant.then(|| term.evaluate(&|_| None)).flatten() {
            Some(Value::Int(value)) if term.sort() == Sort::Real => Term::real(value.into()),
            Some(value) => Term::Const(value),
            None => term,
        }
    }

    /// Applies a binary `op` to this and `other`: `x.with(Op::Le, 5)` is `x <= 5`.
    pub fn with(&self, op: Op, other: impl Into<Term>) -> Term {
        Term::app(op, [self.clone(), other.into()])
    }

    /// The conjunction.
    pub fn all(parts: impl IntoIterator<Item = Formula>) -> Formula {
        Term::app(Op::And, parts)
    }

    /// The disjunction.
    pub fn any(parts: impl IntoIterator<Item = Formula>) -> Formula {
        Term::app(Op::Or, parts)
    }

    /// `test ? then : otherwise`.
    pub fn ite(test: Formula, then: impl Into<Term>, otherwise: impl Into<Term>) -> Term {
        Term::app(Op::Ite, [test, then.into(), otherwise.into()])
    }

    /// The type.
    pub fn sort(&self) -> Sort {
        let widest = |parts: &[Term]| {
            if parts.iter().any(|part| part.sort() == Sort::Real) { Sort::Real } else { Sort::Int }
        };
        let (op, parts) = match self {
            Term::Const(value) => return value.sort(),
            Term::Var(var) => return var.sort,
            Term::App(op, parts) => (*op, parts),
        };
        use Op::*;
        match op {
            Add | Sub | Neg | Mul | Abs | Min | Max => widest(parts),
            Pow => widest(&parts[..1]),
            Div | ToReal | ToFloat | ToDouble => Sort::Real,
            Quot | Rem | EuclidDiv | Mod | Gcd | Log2 | Isqrt | Floor => Sort::Int,
            BitAnd | BitOr | BitXor => Sort::Int,
            Eq | Ne | Lt | Le | Gt | Ge | Near | PowerOf | Separated => Sort::Bool,
            Not | And | Or | Implies | Forall | Exists => Sort::Bool,
            Ite => match parts[1].sort() {
                Sort::Int => widest(&parts[2..]),
                sort => sort,
            },
            Select => parts[0].sort().element().unwrap_or(Sort::Int),
            Store | Copy => parts[0].sort(),
            Filled => Sort::Array(parts[0].sort().as_element().unwrap_or(Element::Int)),
            Sequence(op) => op.sort(parts),
        }
    }

    /// The value of a truth constant.
    pub fn as_bool(&self) -> Option<bool> {
        if let Term::Const(Value::Bool(value)) = self { Some(*value) } else { None }
    }

    /// The value of an integer constant.
    pub fn as_int(&self) -> Option<&Int> {
        if let Term::Const(Value::Int(value)) = self { Some(value) } else { None }
    }

    /// The value of a numeric constant.
    pub fn as_number(&self) -> Option<Rat> {
        if let Term::Const(value) = self { value.to_rat() } else { None }
    }

    /// The variable that this is.
    pub fn as_var(&self) -> Option<Var> {
        if let Term::Var(var) = self { Some(*var) } else { None }
    }

    /// The operation and its operands, in a form that slice patterns match.
    pub fn as_app(&self) -> Option<(Op, &[Term])> {
        if let Term::App(op, parts) = self { Some((*op, parts)) } else { None }
    }

    /// This as `test ? then : otherwise`, if it picks one of two values.
    pub fn as_choice(&self) -> Option<[Term; 3]> {
        Some(match self.as_app()? {
            (Op::Ite, [test, a, b]) => [test.clone(), a.clone(), b.clone()],
            (Op::Min, [a, b]) => [a.with(Op::Le, b), a.clone(), b.clone()],
            (Op::Max, [a, b]) => [a.with(Op::Ge, b), a.clone(), b.clone()],
            (Op::Abs, [a]) => [a.with(Op::Ge, 0), a.clone(), -a.clone()],
            _ => return None,
        })
    }

    /// The operands, if this applies `op`; otherwise this alone. For `Op::And`, the conjuncts.
    pub fn operands_of(&self, op: Op) -> &[Term] {
        match self {
            Term::App(own, parts) if *own == op => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// This and all its subterms, parents first.
    pub fn subterms(&self) -> impl Iterator<Item = &Term> {
        let (mut next, mut waiting) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            let term = next.take().or_else(|| waiting.pop())?;
            if let Term::App(_, parts) = term {
                waiting.extend(parts.iter().rev());
            }
            Some(term)
        })
    }

    /// Every occurrence of a free variable.
    pub fn occurrences(&self) -> impl Iterator<Item = Var> {
        self.subterms().filter_map(Term::as_var).filter(|var| var.bound_depth().is_none())
    }

    /// Whether the variable of some quantifier occurs in this.
    pub fn has_bound_variable(&self) -> bool {
        self.subterms().filter_map(Term::as_var).any(|var| var.bound_depth().is_some())
    }

    /// The free variables.
    pub fn variables(&self) -> BTreeSet<Var> {
        self.occurrences().collect()
    }

    /// Replaces each outermost subterm for which `image` has a replacement.
    pub fn rewrite(&self, image: &mut impl FnMut(&Term) -> Option<Term>) -> Term {
        self.rewritten(image).unwrap_or_else(|| self.clone())
    }

    /// The same, unless nothing is replaced. What stays as it is stays shared.
    fn rewritten(&self, image: &mut impl FnMut(&Term) -> Option<Term>) -> Option<Term> {
        image(self).or_else(|| {
            let (op, parts) = self.as_app()?;
            let (at, first) = parts
                .iter()
                .enumerate()
                .find_map(|(at, part)| Some((at, part.rewritten(image)?)))?;
            let rest = parts[at + 1..].iter().map(|part| part.rewrite(image));
            Some(Term::app(op, parts[..at].iter().cloned().chain([first]).chain(rest)))
        })
    }

    /// Replaces, all at once, each variable for which `image` has a replacement.
    pub fn substitute(&self, mut image: impl FnMut(Var) -> Option<Term>) -> Term {
        self.rewrite(&mut |term| image(term.as_var()?))
    }
}

impl From<Var> for Term {
    fn from(var: Var) -> Term {
        Term::Var(var)
    }
}

impl<T: Into<Value>> From<T> for Term {
    fn from(value: T) -> Term {
        Term::Const(value.into())
    }
}

impl From<&Term> for Term {
    fn from(term: &Term) -> Term {
        term.clone()
    }
}

macro_rules! arithmetic {
    ($($trait:ident $method:ident),*) => {$(
        impl<T: Into<Term>> $trait<T> for Term {
            type Output = Term;
            fn $method(self, other: T) -> Term {
                Term::app(Op::$trait, [self, other.into()])
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul);

impl Neg for Term {
    type Output = Term;
    fn neg(self) -> Term {
        Term::app(Op::Neg, [self])
    }
}

/// Turns a comparison of integers round. Reals may be NaN in a trace, so theirs is only negated.
impl Not for Term {
    type Output = Term;
    fn not(self) -> Term {
        if let Some((op, [a, b])) = self.as_app()
            && let Some(opposite) = op.opposite()
            && (matches!(op, Op::Eq | Op::Ne) || a.sort().is_integer() && b.sort().is_integer())
        {
            return a.with(opposite, b);
        }
        Term::app(Op::Not, [self])
    }
}
