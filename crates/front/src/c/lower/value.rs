//! The value of an expression, as terms.

use invaria_logic::{Formula, Op, Sort, Term};
use invaria_math::Int;

use crate::c::memory::Targets;

/// In a struct, and in a block of memory, the terms are arrays that start at index 0.
#[derive(Clone, Debug)]
pub enum Value {
    /// Also what is never modelled, such as a union.
    Void,
    Number(Term),
    Pointer(Pointer),
    Record(Vec<Value>),
}

#[derive(Clone, Debug)]
pub struct Pointer {
    /// Counted in elements of the target.
    pub address: Term,
    /// The cell that it points into.
    pub tag: Term,
    /// The first valid address.
    pub low: Term,
    /// The one after the last.
    pub high: Term,
    pub targets: Targets,
}

impl Pointer {
    /// A pointer with no valid extent.
    pub fn bare(address: Term, targets: Targets) -> Pointer {
        Pointer { address, tag: Term::int(0), low: Term::int(0), high: Term::int(0), targets }
    }

    pub fn null() -> Pointer {
        Pointer::bare(Term::int(0), Targets::new())
    }

    pub fn is_null(&self) -> Formula {
        self.address.with(Op::Eq, 0)
    }
}

impl Value {
    pub fn truth(formula: Formula) -> Value {
        Value::Number(Term::ite(formula, Term::int(1), Term::int(0)))
    }

    /// A number, or an address.
    pub fn term(&self) -> Term {
        match self {
            Value::Number(term) | Value::Pointer(Pointer { address: term, .. }) => term.clone(),
            Value::Void | Value::Record(_) => Term::int(0),
        }
    }

    pub fn pointer(self) -> Pointer {
        match self {
            Value::Pointer(pointer) => pointer,
            other => Pointer::bare(other.term(), Targets::new()),
        }
    }

    pub fn is_true(&self) -> Formula {
        let term = self.term();
        match term.as_app() {
            Some((Op::Ite, [test, a, b])) if (a, b) == (&Term::int(1), &Term::int(0)) => {
                test.clone()
            }
            _ => term.with(Op::Ne, 0),
        }
    }

    /// All that the pointers in this may point to.
    pub fn targets(&self) -> Targets {
        match self {
            Value::Pointer(pointer) => pointer.targets.clone(),
            Value::Record(fields) => fields.iter().flat_map(Value::targets).collect(),
            Value::Void | Value::Number(_) => Targets::new(),
        }
    }

    pub fn map(self, change: &mut impl FnMut(Term) -> Term) -> Value {
        self.clone().zip(self, &mut |term, _| change(term))
    }

    /// Combines two values of one type, term by term.
    pub fn zip(self, other: Value, join: &mut impl FnMut(Term, Term) -> Term) -> Value {
        match (self, other) {
            (Value::Number(a), Value::Number(b)) => Value::Number(join(a, b)),
            (Value::Pointer(a), Value::Pointer(b)) => Value::Pointer(Pointer {
                address: join(a.address, b.address),
                tag: join(a.tag, b.tag),
                low: join(a.low, b.low),
                high: join(a.high, b.high),
                targets: &a.targets | &b.targets,
            }),
            (Value::Record(a), Value::Record(b)) => {
                Value::Record(a.into_iter().zip(b).map(|(a, b)| a.zip(b, join)).collect())
            }
            _ => Value::Void,
        }
    }
}

/// `term + amount`, with one constant at most.
pub fn shift(term: Term, mut amount: Int) -> Term {
    let mut rest = Vec::new();
    for part in term.operands_of(Op::Add) {
        match part.as_int() {
            Some(constant) => amount += constant,
            None => rest.push(part.clone()),
        }
    }
    Term::app(Op::Add, rest.into_iter().chain([Term::int(amount)]))
}

pub fn zero_of(sort: Sort) -> Term {
    match sort.element() {
        Some(element) => filled(zero_of(element)),
        None if sort == Sort::Real => Term::real(0.into()),
        None => Term::int(0),
    }
}

pub fn filled(element: Term) -> Term {
    Term::app(Op::Filled, [element])
}
