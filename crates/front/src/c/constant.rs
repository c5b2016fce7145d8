//! Integer constant expressions, which types and `case` labels need before anything runs.

use invaria_logic::Term;
use invaria_math::Int;

use super::tree::{Binary, Expr, ExprKind};
use super::types::{Kind, Precision, Rank, Types};

impl Types {
    /// The value of `expr`, if it is an integer or an address that the compiler knows.
    pub fn constant(&self, expr: &Expr) -> Option<Int> {
        let truth = |expr: &Expr| Some(!self.constant(expr)?.is_zero());
        let flag = |truth: bool| Int::from(i32::from(truth));
        let value = match &expr.kind {
            _ if !expr.pure || expr.ty.integer().is_none() && expr.ty.pointee().is_none() => None?,
            ExprKind::Int(value) => value.clone(),
            ExprKind::Cast(inner) => match &inner.kind {
                ExprKind::Float(value) if expr.ty.integer()?.rank != Rank::Bool => match inner
                    .ty
                    .kind
                {
                    Kind::Float(Precision::Single) => value.round_binary(24, -149),
                    Kind::Float(Precision::Double) => value.round_binary(53, -1074),
                    _ => Some(value.clone()).filter(|own| own.round_binary(53, -1074) == *own)?,
                }
                .floor(),
                _ => self.constant(inner)?,
            },
            ExprKind::Address(place) => self.offset(place)?,
            ExprKind::Negate(a) => -self.constant(a)?,
            ExprKind::Complement(a) => -self.constant(a)? - Int::ONE,
            ExprKind::Not(a) => flag(!truth(a)?),
            ExprKind::And(a, b) => flag(truth(a)? && truth(b)?),
            ExprKind::Or(a, b) => flag(truth(a)? || truth(b)?),
            ExprKind::Conditional(test, a, b) => self.constant(if truth(test)? { a } else { b })?,
            ExprKind::Compare(op, a, b) => {
                flag(Term::int(self.constant(a)?).with(*op, self.constant(b)?).as_bool()?)
            }
            ExprKind::Binary(op, a, b) => apply(*op, &self.constant(a)?, &self.constant(b)?)?,
            ExprKind::Offset(op, a, b) => {
                let bytes = self.constant(b)? * Int::from(self.size(a.ty.pointee()?)?);
                apply(*op, &self.constant(a)?, &bytes)?
            }
            _ => None?,
        };
        Some(expr.ty.integer().map_or_else(|| value.clone(), |integer| integer.wrap(&value)))
    }

    /// The address of a member of an object at a constant address, as in `offsetof`.
    fn offset(&self, place: &Expr) -> Option<Int> {
        match &place.kind {
            ExprKind::Deref(pointer) => self.constant(pointer),
            ExprKind::Member(base, field) => {
                Some(self.offset(base)? + Int::from(*self.record(&base.ty)?.offsets.get(*field)?))
            }
            ExprKind::Index(base, index) => {
                Some(self.offset(base)? + self.constant(index)? * Int::from(self.size(&place.ty)?))
            }
            _ => None,
        }
    }
}

fn apply(op: Binary, a: &Int, b: &Int) -> Option<Int> {
    let scale = || Some(Int::power_of_two(b.to_i64().filter(|n| (0..128).contains(n))? as u32));
    Some(match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div | Binary::Rem if b.is_zero() => None?,
        Binary::Div => a / b,
        Binary::Rem => a % b,
        Binary::Shl => a * scale()?,
        Binary::Shr => a.div_euclid(&scale()?),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
    })
}
