//! A summary as it is saved: with its rows unpacked. One that is read back is checked first, since
//! the miner relies on its shape.

use invaria_logic::{Formula, Op, Scope, SequenceOp, Sort, Term, Var};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Summary;
use crate::rows::Rows;

/// More samples than any run has, and so few that sums of counts cannot overflow.
const MAX_SAMPLES: u64 = 1 << 44;

impl Serialize for Summary {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut unpacked = self.clone();
        for rows in [&mut unpacked.sample, &mut unpacked.kept, &mut unpacked.extremes.rows] {
            *rows = self.unpack(std::mem::replace(rows, Rows::new(0)));
        }
        Summary::serialize(&unpacked, to)
    }
}

impl<'de> Deserialize<'de> for Summary {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Summary, D::Error> {
        let mut own = Summary::deserialize(from)?;
        if !own.has_sound_point() || !own.has_sound_rows() {
            return Err(Error::custom(format!(
                "the parts of `{:.200}` do not fit together",
                own.point.name
            )));
        }
        for rows in [&mut own.sample, &mut own.kept, &mut own.extremes.rows] {
            *rows = own.store.pack(&own.point.scope, std::mem::replace(rows, Rows::new(0)));
        }
        Ok(own)
    }
}

impl Summary {
    fn has_sound_point(&self) -> bool {
        let (point, scope) = (&self.point, &self.point.scope);
        let mentioned = point.details.iter().flat_map(|own| [own.enclosing, own.twin]).flatten();
        let mut linked = point.parents.iter().flat_map(|link| link.variables.iter().flatten());
        point.details.len() <= scope.len()
            && mentioned.max().is_none_or(|id| (id as usize) < scope.len())
            && linked.all(|var| var.index() < scope.len())
            && point.given.iter().chain(&point.conditions).all(|own| is_formula(own, scope))
    }

    fn has_sound_rows(&self) -> bool {
        let scope = &self.point.scope;
        let rows = [&self.sample, &self.pending, &self.kept, &self.extremes.rows];
        self.samples.max(self.unreturned.calls).max(self.longest as u64) < MAX_SAMPLES
            && self.present.len() == scope.len()
            && self.present.iter().all(|&count| count <= self.samples)
            && rows.iter().all(|own| own.fit(scope, self.samples))
            && self.unreturned.rows.fit(scope, self.unreturned.calls)
            && self.certificates.iter().all(|own| own.fits(scope))
    }
}

/// Whether `formula` is one that the miner could have made over `scope`.
pub fn is_formula(formula: &Formula, scope: &Scope) -> bool {
    let is_known = |var: Var| var.bound_depth().is_some() || var.index() < scope.len();
    formula.subterms().all(|term| match term {
        Term::Const(_) => true,
        Term::Var(var) => is_known(*var),
        Term::App(op, parts) => takes(*op, parts.len()),
    }) && formula.sort() == Sort::Bool
}

/// Whether `op` takes so many `operands`.
fn takes(op: Op, operands: usize) -> bool {
    use Op::*;
    match op {
        Add | Mul | Min | Max | And | Or => operands >= 2,
        Neg | Not | Abs | Log2 | Isqrt | Floor | ToReal | ToFloat | ToDouble | Filled => {
            operands == 1
        }
        Sequence(op) => {
            use SequenceOp as Of;
            let is_unary = matches!(
                op,
                Of::Size
                    | Of::Length
                    | Of::Sum
                    | Of::Min
                    | Of::Max
                    | Of::Reverse
                    | Of::Sorted(_)
                    | Of::Distinct
            );
            operands == if op == Of::Slice { 3 } else { 2 - usize::from(is_unary) }
        }
        Near | PowerOf | Ite | Store => operands == 3,
        Forall | Exists => operands == 4,
        Copy => operands == 5,
        _ => operands == 2,
    }
}
