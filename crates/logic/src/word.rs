//! A shortcut for [`Term::evaluate`] where all the values fit in machine words, as most do.

use crate::{Op, Term, Value, Var};

impl Term {
    /// The same as [`Term::evaluate`], and several times faster, for a state that lends its values.
    #[inline]
    pub fn evaluate_in<'a>(&self, state: &impl Fn(Var) -> Option<&'a Value>) -> Option<Value> {
        match self {
            Term::App(op, _) if op.is_comparison() || matches!(op, Op::And | Op::Or | Op::Not) => {
                self.word(state).map(|truth| Value::Bool(truth != 0))
            }
            Term::App(Op::Add | Op::Sub | Op::Mul | Op::Quot | Op::Rem | Op::Mod, _) => {
                self.word(state).map(Value::from)
            }
            _ => None,
        }
        .or_else(|| self.evaluate(&|var| state(var).cloned()))
    }

    /// The value, with 0 and 1 for false and true, unless anything here needs more than a word.
    #[inline(always)]
    fn word<'a>(&self, state: &impl Fn(Var) -> Option<&'a Value>) -> Option<i64> {
        match self {
            Term::Const(value) => word_of(value),
            Term::Var(var) => word_of(state(*var)?),
            Term::App(op, parts) => apply(*op, parts, state),
        }
    }
}

#[inline(always)]
fn word_of(value: &Value) -> Option<i64> {
    match value {
        Value::Int(number) => number.to_i64(),
        Value::Bool(truth) => Some(i64::from(*truth)),
        _ => None,
    }
}

fn apply<'a>(op: Op, parts: &[Term], state: &impl Fn(Var) -> Option<&'a Value>) -> Option<i64> {
    if let (Op::Select, [Term::Var(array), index]) = (op, parts) {
        let Value::Array(array) = state(*array)? else { return None };
        return word_of(array.get(&index.word(state)?.into()));
    }
    let (first, rest) = parts.split_first()?;
    let mut a = first.word(state)?;
    match op {
        Op::Not => return Some(1 - a),
        Op::Neg => return a.checked_neg(),
        Op::Ite => return rest[usize::from(a == 0)].word(state),
        _ if rest.is_empty() => return None,
        _ => {}
    }
    for part in rest {
        if op == Op::And && a == 0 || op == Op::Or && a != 0 {
            break;
        }
        let b = part.word(state)?;
        a = match op {
            Op::And | Op::Or => b,
            Op::Add => a.checked_add(b)?,
            Op::Sub => a.checked_sub(b)?,
            Op::Mul => a.checked_mul(b)?,
            Op::Quot => a.checked_div(b)?,
            Op::Rem => a.checked_rem(b)?,
            Op::Mod => a.checked_rem_euclid(b)?,
            Op::Pow => a.checked_pow(b.try_into().ok().filter(|&exponent| exponent < 64)?)?,
            Op::Min => a.min(b),
            Op::Max => a.max(b),
            Op::Eq => (a == b).into(),
            Op::Ne => (a != b).into(),
            Op::Lt => (a < b).into(),
            Op::Le => (a <= b).into(),
            Op::Gt => (a > b).into(),
            Op::Ge => (a >= b).into(),
            _ => return None,
        };
    }
    Some(a)
}
