//! Types, which only set the range of a new variable and the rounding of floats.

use invaria_logic::{Op, Sort, Term};
use invaria_math::{Int, Rat};
use invaria_program::{Command, Range, Variable};

use super::{Lowered, Reader};
use crate::tokens::Token;

const KEYWORDS: &str = "bool char short int long integer unsigned float double real void input \
                        volatile if else while break return assert assume print true false";

/// In the order of conversion: an operation has the later of its operands' types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    /// Stored as the integer 0 or 1, so that polyhedra can relate it to numbers.
    Bool,
    Integer {
        bits: Option<u32>,
        unsigned: bool,
    },
    /// That of a literal with a point: exact, but a `double` beside a float.
    Decimal,
    Float,
    Double,
    Real,
}

/// The least and the greatest value, where there is one.
pub type Interval = [Option<Rat>; 2];

/// The result of an expression. That of a `Bool` is a formula.
#[derive(Clone)]
pub struct Value {
    pub term: Term,
    pub ty: Type,
}

impl Type {
    pub const INTEGER: Type = Type::Integer { bits: None, unsigned: false };

    pub fn sort(self) -> Sort {
        if self < Type::Decimal { Sort::Int } else { Sort::Real }
    }

    /// `value`, which is whole if this type's values are.
    pub fn constant(self, value: Rat) -> Term {
        if self.sort() == Sort::Int { Term::int(value.floor()) } else { Term::real(value) }
    }

    pub fn values(self) -> Interval {
        let power = |bits: u32| Rat::power_of_two(bits.into());
        match self {
            Type::Bool => [Some(Rat::ZERO), Some(Rat::ONE)],
            Type::Integer { bits, unsigned: true } => {
                [Some(Rat::ZERO), bits.map(|n| power(n) - Rat::ONE)]
            }
            Type::Integer { bits, .. } => {
                [bits.map(|n| -power(n - 1)), bits.map(|n| power(n - 1) - Rat::ONE)]
            }
            _ => [None, None],
        }
    }

    /// The type of an operation on this and `other`.
    pub fn with(self, other: Type) -> Type {
        match (self.min(other), self.max(other)) {
            (_, Type::Integer { .. }) => Type::INTEGER,
            (Type::Decimal, Type::Float) => Type::Double,
            (_, wider) => wider,
        }
    }
}

impl Value {
    /// The value of a variable of type `ty` that holds `stored`.
    pub fn loaded(stored: Term, ty: Type) -> Value {
        Value { term: if ty == Type::Bool { stored.with(Op::Gt, 0) } else { stored }, ty }
    }

    /// What a variable holds for this value.
    pub fn stored(self) -> Term {
        if self.ty == Type::Bool { Term::ite(self.term, 1, 0) } else { self.term }
    }
}

impl<'a> Reader<'a> {
    /// Takes a type, if one comes next.
    pub(super) fn ty(&mut self) -> Lowered<Option<Type>> {
        let unsigned = self.tokens.skip("unsigned");
        let sized = |bits| Type::Integer { bits, unsigned };
        let ty = match self.tokens.peek().text {
            "char" => sized(Some(8)),
            "short" => sized(Some(16)),
            "int" => sized(Some(32)),
            "long" => sized(Some(64)),
            "integer" => sized(None),
            "bool" | "float" | "double" | "real" if unsigned => {
                return Err(self.tokens.expected("an integer type"));
            }
            "bool" => Type::Bool,
            "float" if self.rounds() => Type::Float,
            "double" if self.rounds() => Type::Double,
            "float" | "double" | "real" => Type::Real,
            _ => return Ok(unsigned.then(|| sized(Some(32)))),
        };
        let assumption = match self.tokens.take().text {
            "float" | "double" if self.rounds() => "no float overflows",
            "float" | "double" => "floats are exact reals",
            _ => return Ok(Some(ty)),
        };
        if self.program.assumptions.is_empty() {
            self.program.assumptions.push(assumption.into());
        }
        Ok(Some(ty))
    }

    /// Takes a name that is no keyword.
    pub(super) fn new_name(&mut self) -> Lowered<Token<'a>> {
        if KEYWORDS.split(' ').any(|keyword| keyword == self.tokens.peek().text) {
            return Err(self.tokens.expected("a name"));
        }
        self.tokens.name("a name")
    }

    /// `exact`, rounded as the result of an operation of type `ty` is.
    pub(super) fn rounded(exact: Term, ty: Type) -> Value {
        let term = match ty {
            Type::Float => Term::app(Op::ToFloat, [exact]),
            Type::Double => Term::app(Op::ToDouble, [exact]),
            _ => exact,
        };
        Value { term, ty }
    }

    /// `value` as a `ty`. Truth values and numbers do not convert into each other.
    pub(super) fn convert(&self, value: Value, ty: Type, at: Token) -> Lowered<Value> {
        let Value { term, ty: from } = value;
        let term = match (from.sort(), ty.sort()) {
            _ if from == Type::Bool && ty != Type::Bool => {
                return Err(self.tokens.error(at, "expected a number, found a condition"));
            }
            _ if from != Type::Bool && ty == Type::Bool => {
                return Err(self
                    .tokens
                    .error(at, "expected a condition, such as `x != 0`, found a number"));
            }
            (Sort::Real, Sort::Int) => {
                let floor = |term: Term| Term::app(Op::Floor, [term]);
                Term::ite(term.with(Op::Ge, 0), floor(term.clone()), -floor(-term))
            }
            (Sort::Int, Sort::Real) => {
                return Ok(Reader::rounded(Term::app(Op::ToReal, [term]), ty));
            }
            _ if from == ty || (from, ty) == (Type::Float, Type::Double) => term,
            _ => return Ok(Reader::rounded(term, ty)),
        };
        Ok(Value { term, ty })
    }

    /// What a variable of type `ty` holds after the environment's choice within `interval`.
    pub(super) fn choose(&mut self, name: &str, ty: Type, [low, high]: &Interval) -> Value {
        let range = low
            .as_ref()
            .zip(high.as_ref())
            .map(|(low, high)| Range { low: low.floor(), high: high.ceil() });
        let usual = range.clone().filter(|own| &own.high - &own.low < Int::power_of_two(16));
        let is_exact = range.is_some() && ty.sort() == Sort::Int;
        let var =
            self.program.declare(name, ty.sort(), Variable { range, usual, ..Variable::default() });
        self.emit(Command::Input { var, name: name.into() });
        let bounds = [(Op::Ge, low), (Op::Le, high)].into_iter().filter(|_| !is_exact);
        let bounds =
            Term::all(bounds.filter_map(|(op, end)| Some(Term::from(var).with(op, end.clone()?))));
        if bounds != Term::TRUE {
            self.emit(Command::Assume(bounds));
        }
        Value { term: var.into(), ty }
    }
}
