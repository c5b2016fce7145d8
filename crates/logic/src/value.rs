//! The values that terms take.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use invaria_math::{Int, Rat};
use rpds::RedBlackTreeMapSync;
use serde::{Deserialize, Serialize};

use crate::{Element, Sort};

/// A value. `==` and `Ord` go by representation; [`Value::compare`] goes by meaning.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Value {
    /// A truth value.
    Bool(bool),
    /// An integer, an address, or a whole real.
    Int(Int),
    /// An exact real.
    Real(Box<Rat>),
    /// A recorded floating-point number, which may be infinite or NaN.
    Float(Float),
    /// A string.
    Text(Arc<str>),
    /// The null reference, which equals the address 0.
    Null,
    /// A finite list.
    Sequence(Arc<[Value]>),
    /// A total map from the integers.
    Array(Arc<Array>),
    /// An element of a sequence that could not be read, such as a field of a null element.
    Unknown,
}

/// A double, kept as its bits so that it can be hashed and stored exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Float(u64);

impl Float {
    /// The number.
    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// An array: a repeating background, and the cells that were written over it. A copy shares them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Array {
    background: Arc<[Value]>,
    cells: RedBlackTreeMapSync<Int, Value>,
}

/// Looks at a few elements only, since every sampled state is hashed.
impl Hash for Array {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let background = &self.background[..self.background.len().min(4)];
        (background, self.cells.size(), self.cells.first(), self.cells.last()).hash(state);
    }
}

impl Array {
    /// The array that repeats `background`, which must not be empty, in both directions.
    pub fn repeating(background: Vec<Value>) -> Array {
        assert!(!background.is_empty());
        Array { background: background.into(), cells: Default::default() }
    }

    /// The element at `index`.
    pub fn get(&self, index: &Int) -> &Value {
        self.cells.get(index).unwrap_or_else(|| {
            let place = index.rem_euclid(&self.background.len().into()).to_i64();
            &self.background[place.unwrap_or(0) as usize]
        })
    }

    /// Replaces the element at `index`.
    pub fn set(&mut self, index: Int, value: Value) {
        self.cells.insert_mut(index, value);
    }

    /// The cells that were written, by index.
    pub fn written(&self) -> impl ExactSizeIterator<Item = (&Int, &Value)> {
        self.cells.iter()
    }
}

impl Value {
    /// The type. An empty sequence counts as one of integers.
    pub fn sort(&self) -> Sort {
        let element = |items: &[Value]| {
            let sorts = items.iter().filter_map(|item| item.sort().as_element());
            sorts.max_by_key(|&sort| (sort != Element::Pointer, sort)).unwrap_or(Element::Int)
        };
        match self {
            Value::Bool(_) => Sort::Bool,
            Value::Int(_) => Sort::Int,
            Value::Real(_) | Value::Float(_) => Sort::Real,
            Value::Text(_) => Sort::String,
            Value::Null | Value::Unknown => Sort::Pointer,
            Value::Sequence(items) => Sort::Sequence(element(items)),
            Value::Array(array) => Sort::Array(element(&array.background)),
        }
    }

    /// The integer that this is.
    #[inline]
    pub fn as_int(&self) -> Option<&Int> {
        if let Value::Int(value) = self { Some(value) } else { None }
    }

    /// The exact value of a finite number.
    pub fn to_rat(&self) -> Option<Rat> {
        match self {
            Value::Int(value) => Some(value.clone().into()),
            Value::Real(value) => Some((**value).clone()),
            Value::Float(value) => Rat::from_f64(value.get()),
            Value::Null => Some(Rat::ZERO),
            _ => None,
        }
    }

    /// A number as a double.
    pub fn to_f64(&self) -> Option<f64> {
        match self {
            Value::Int(value) => Some(value.to_f64()),
            Value::Real(value) => Some(value.to_f64()),
            Value::Float(value) => Some(value.get()),
            _ => None,
        }
    }

    /// The order of two values. There is none for NaN, or between different types.
    /// In two sequences, NaN at the same place counts as equal.
    #[inline]
    pub fn compare(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
            (Value::Null, Value::Null) | (Value::Unknown, Value::Unknown) => Some(Ordering::Equal),
            _ => self.compare_others(other),
        }
    }

    fn compare_others(&self, other: &Value) -> Option<Ordering> {
        match (self, other) {
            (Value::Int(a), Value::Null) => Some(a.cmp(&Int::ZERO)),
            (Value::Null, Value::Int(b)) => Some(Int::ZERO.cmp(b)),
            (Value::Sequence(a), Value::Sequence(b)) if Arc::ptr_eq(a, b) => Some(Ordering::Equal),
            (Value::Bool(a), Value::Bool(b)) => Some(a.cmp(b)),
            (Value::Text(a), Value::Text(b)) if Arc::ptr_eq(a, b) => Some(Ordering::Equal),
            (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
            (Value::Float(_), _) | (_, Value::Float(_)) => {
                self.to_f64()?.partial_cmp(&other.to_f64()?)
            }
            (Value::Sequence(a), Value::Sequence(b)) => {
                let mut orders = a
                    .iter()
                    .zip(b.iter())
                    .map(|(x, y)| x.compare(y).or_else(|| (x == y).then_some(Ordering::Equal)));
                orders
                    .find(|order| *order != Some(Ordering::Equal))
                    .unwrap_or(Some(a.len().cmp(&b.len())))
            }
            (Value::Array(a), Value::Array(b)) => {
                let agree = |at| a.get(at).compare(b.get(at)) == Some(Ordering::Equal);
                let equal =
                    a.background == b.background && a.cells.keys().chain(b.cells.keys()).all(agree);
                equal.then_some(Ordering::Equal)
            }
            _ => Some(self.to_rat()?.cmp(&other.to_rat()?)),
        }
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Bool(value)
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(value: i64) -> Value {
        Value::Int(Int::new(value))
    }
}

impl From<i32> for Value {
    fn from(value: i32) -> Value {
        i64::from(value).into()
    }
}

impl From<Int> for Value {
    #[inline]
    fn from(value: Int) -> Value {
        Value::Int(value)
    }
}

/// A whole number becomes an integer.
impl From<Rat> for Value {
    fn from(value: Rat) -> Value {
        if value.is_integer() {
            Value::Int(value.numerator().clone())
        } else {
            Value::Real(Box::new(value))
        }
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Value {
        Value::Float(Float(value.to_bits()))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::Text(text.into())
    }
}
