//! The value of a term in a state.

use std::cmp::Ordering;
use std::sync::Arc;

use invaria_math::{Int, Rat};

use crate::{Array, Op, Sort, Term, Value, Var};

/// The most bits in a power, and the most elements in a quantifier's range or a copy.
const MAX_WORK: usize = 1 << 20;
/// The most elements of an array that a quantifier looks at. Unlike a sequence, it has no end.
const MAX_OF_ARRAY: usize = 100;

impl Term {
    /// The value where `state` gives the variables. There is none if it needs a variable that is
    /// missing, divides by zero, indexes outside a sequence, or is too large to compute.
    ///
    /// `&&`, `||`, `==>` and `?:` skip what they do not need, from left to right.
    pub fn evaluate<F: Fn(Var) -> Option<Value> + ?Sized>(&self, state: &F) -> Option<Value> {
        let (op, parts) = match self {
            Term::Const(value) => return Some(value.clone()),
            Term::Var(var) => return state(*var),
            Term::App(op, parts) => (*op, &parts[..]),
        };
        Some(match (op, parts) {
            (Op::And | Op::Or, _) => {
                let decisive = op == Op::Or;
                for part in parts {
                    if part.holds(state)? == decisive {
                        return Some(decisive.into());
                    }
                }
                (!decisive).into()
            }
            (Op::Implies, [a, b]) => (!a.holds(state)? || b.holds(state)?).into(),
            (Op::Ite, [test, a, b]) => if test.holds(state)? { a } else { b }.evaluate(state)?,
            (Op::Forall | Op::Exists, _) => quantify(op, parts, &|var| state(var))?.into(),
            (Op::Separated, _) => self.expansion()?.evaluate(state)?,
            (Op::Near | Op::PowerOf | Op::Store | Op::Copy | Op::Sequence(_), _) => {
                let values: Option<Vec<_>> =
                    parts.iter().map(|part| part.evaluate(state)).collect();
                several(op, &values?)?
            }
            (_, [a]) => unary(op, a.evaluate(state)?)?,
            _ => {
                let (first, rest) = parts.split_first()?;
                let step = |so_far, part: &Term| binary(op, &so_far, &part.evaluate(state)?);
                rest.iter().try_fold(first.evaluate(state)?, step)?
            }
        })
    }

    /// The truth of a formula, under the rules of [`Term::evaluate`].
    pub fn holds<F: Fn(Var) -> Option<Value> + ?Sized>(&self, state: &F) -> Option<bool> {
        if let Value::Bool(truth) = self.evaluate(state)? { Some(truth) } else { None }
    }
}

fn quantify(op: Op, parts: &[Term], state: &dyn Fn(Var) -> Option<Value>) -> Option<bool> {
    let [Term::Var(bound), low, high, body] = parts else { return None };
    let limit = |term: &Term| term.evaluate(state)?.as_int()?.to_i64();
    let (decisive, is_array) = (op == Op::Exists, |var: Var| matches!(var.sort, Sort::Array(_)));
    for (count, index) in (limit(low)?..limit(high)?).enumerate() {
        let inner = |var| if var == *bound { Some(index.into()) } else { state(var) };
        if count > MAX_WORK || count == MAX_OF_ARRAY && body.occurrences().any(is_array) {
            return None;
        } else if body.holds::<dyn Fn(Var) -> Option<Value>>(&inner)? == decisive {
            return Some(decisive);
        }
    }
    Some(!decisive)
}

fn unary(op: Op, value: Value) -> Option<Value> {
    Some(match (op, value) {
        (Op::Not, Value::Bool(a)) => (!a).into(),
        (Op::Filled, value) => Value::Array(Arc::new(Array::repeating(vec![value]))),
        (Op::Neg, Value::Int(a)) => (-a).into(),
        (Op::Neg, Value::Float(a)) => (-a.get()).into(),
        (Op::Abs, Value::Float(a)) => a.get().abs().into(),
        (Op::Log2, Value::Int(a)) if a.is_positive() => Int::from(a.bits() - 1).into(),
        (Op::Isqrt, Value::Int(a)) if !a.is_negative() => a.isqrt().into(),
        (Op::Neg, a) => (-a.to_rat()?).into(),
        (Op::Abs, a) => a.to_rat()?.abs().into(),
        (Op::Floor, a) => a.to_rat()?.floor().into(),
        (Op::ToReal, a) => a,
        (Op::ToFloat, a) => a.to_rat()?.round_binary(24, -149).into(),
        (Op::ToDouble, a) => a.to_rat()?.round_binary(53, -1074).into(),
        _ => return None,
    })
}

#[inline]
fn binary(op: Op, a: &Value, b: &Value) -> Option<Value> {
    let is = |wanted: fn(Ordering) -> bool| a.compare(b).is_some_and(wanted);
    Some(match (op, a, b) {
        (Op::Eq, ..) => is(Ordering::is_eq).into(),
        (Op::Ne, ..) => (!is(Ordering::is_eq)).into(),
        (Op::Lt, ..) => is(Ordering::is_lt).into(),
        (Op::Le, ..) => is(Ordering::is_le).into(),
        (Op::Gt, ..) => is(Ordering::is_gt).into(),
        (Op::Ge, ..) => is(Ordering::is_ge).into(),
        (Op::Min, ..) => if a.compare(b)?.is_le() { a } else { b }.clone(),
        (Op::Max, ..) => if a.compare(b)?.is_ge() { a } else { b }.clone(),
        (Op::Select, Value::Array(array), Value::Int(at)) => array.get(at).clone(),
        (Op::Select, Value::Sequence(items), at) => at.select_from(items)?.clone(),
        (Op::Pow, Value::Float(a), _) => a.get().powf(b.to_f64()?).into(),
        (Op::Pow, ..) => power(&a.to_rat()?, b.as_int()?)?.into(),
        (_, Value::Int(a), Value::Int(b)) if op != Op::Div => on_integers(op, a, b)?.into(),
        (_, Value::Float(_), _) | (_, _, Value::Float(_)) => {
            let (a, b) = (a.to_f64()?, b.to_f64()?);
            match op {
                Op::Add => a + b,
                Op::Sub => a - b,
                Op::Mul => a * b,
                Op::Div if b != 0.0 => a / b,
                _ => return None,
            }
            .into()
        }
        _ => {
            let (a, b) = (a.to_rat()?, b.to_rat()?);
            match op {
                Op::Add => a + b,
                Op::Sub => a - b,
                Op::Mul => a * b,
                Op::Div if !b.is_zero() => a / b,
                _ => return None,
            }
            .into()
        }
    })
}

#[inline]
fn on_integers(op: Op, a: &Int, b: &Int) -> Option<Int> {
    Some(match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::BitAnd => a & b,
        Op::BitOr => a | b,
        Op::BitXor => a ^ b,
        Op::Gcd => a.gcd(b),
        _ if b.is_zero() => return None,
        Op::Quot => a / b,
        Op::Rem => a % b,
        Op::EuclidDiv => a.div_euclid(b),
        Op::Mod => a.rem_euclid(b),
        _ => return None,
    })
}

fn power(base: &Rat, exponent: &Int) -> Option<Rat> {
    let exponent = u32::try_from(exponent.to_i64()?).ok()?;
    let bits = base.numerator().bits().max(base.denominator().bits());
    (bits * exponent as usize <= MAX_WORK).then(|| base.pow(exponent))
}

fn several(op: Op, values: &[Value]) -> Option<Value> {
    use Value::{Array, Int as Whole};
    Some(match (op, values) {
        (Op::Sequence(op), _) => op.apply(values)?,
        (Op::Near, [a, b, tolerance]) => {
            binary(Op::Le, &unary(Op::Abs, binary(Op::Sub, a, b)?)?, tolerance)?
        }
        (Op::PowerOf, [Whole(base), Whole(x), Whole(start)]) if *base > Int::ONE => {
            let mut rest = x.clone();
            while rest != *start && !rest.is_zero() && (&rest % base).is_zero() {
                rest /= base;
            }
            (rest == *start).into()
        }
        (Op::Store, [Array(array), Whole(at), value]) => {
            let mut array = array.clone();
            Arc::make_mut(&mut array).set(at.clone(), value.clone());
            Array(array)
        }
        (Op::Copy, [Array(target), Whole(to), Array(source), Whole(from), Whole(count)]) => {
            let mut copy = (**target).clone();
            for offset in (0..count.to_i64().filter(|&n| n <= MAX_WORK as i64)?).map(Int::new) {
                copy.set(to + &offset, source.get(&(from + &offset)).clone());
            }
            Array(Arc::new(copy))
        }
        _ => return None,
    })
}
