//! Facts in Daikon's words. Those that it has no words for keep their usual text.

use invaria_logic::{Formula, Op, Relation, Scope, SequenceOp, Sort, Term, Value};
use itertools::Itertools;

use crate::Kind;

pub fn fact(scope: &Scope, formula: &Formula) -> String {
    use SequenceOp::*;
    let text = |term: &Term| plain(scope, term);
    let nested = |part: &Term| format!("({})", fact(scope, part));
    let is_sequence = |term: &Term| term.sort().element().is_some();
    let Some((op, parts)) = formula.as_app().filter(|(op, _)| *op != Op::Select) else {
        let suffix = if formula.as_bool().is_some() { "" } else { " == true" };
        return text(formula) + suffix;
    };
    match (op, parts) {
        (Op::Not, [flag @ (Term::Var(_) | Term::App(Op::Select, _))]) => {
            format!("{} == false", text(flag))
        }
        (Op::Implies, [a, b]) => format!("{}  ==>  {}", nested(a), nested(b)),
        (Op::Eq, [a, b]) if Kind::of(formula) == Kind::Conditional => {
            format!("{}  <==>  {}", nested(a), nested(b))
        }
        (Op::Or, cases) if Kind::of(formula) == Kind::OneOf => {
            let sides = cases.iter().map(|case| case.operands_of(Op::Eq)).collect_vec();
            let values = sides.iter().map(|sides| value(scope, &sides[0], &sides[1]));
            format!("{} one of {{ {} }}", text(&sides[0][0]), values.format(", "))
        }
        (Op::And, parts) => parts.iter().map(nested).join("  and  "),
        (Op::Or, parts) => parts.iter().map(nested).join("  or  "),
        (Op::Ne, [a, b]) if a == b => format!("{} == Double.NaN", text(a)),
        (Op::Eq, [a, Term::App(Op::Sequence(Reverse), of)]) => {
            format!("{} is the reverse of {}", text(a), text(&of[0]))
        }
        (Op::Eq, [a, b @ Term::Const(_)]) => format!("{} == {}", text(a), value(scope, a, b)),
        (Op::Lt, [a, size @ Term::App(Op::Sequence(Size), _)]) => {
            format!("{} <= {}-1", text(a), text(size))
        }
        (Op::Lt | Op::Le | Op::Gt | Op::Ge, [a, _]) if is_sequence(a) => {
            format!("{} (lexically)", text(formula))
        }
        (Op::PowerOf, [base, x, start]) if *start == Term::int(1) => {
            format!("{} is a power of {}", text(x), text(base))
        }
        (Op::Sequence(op), [a]) => match op {
            Sorted(Relation::Eq) => format!("{} elements are equal", text(a)),
            Distinct => format!("{} contains no duplicates", text(a)),
            _ => text(formula),
        },
        (Op::Sequence(op), [a, b]) => match (op, b) {
            (Each(relation), _) => {
                format!("{} elements {} {}", text(a), relation.symbol(), value(scope, a, b))
            }
            (Subset, Term::Const(Value::Sequence(items))) => {
                let values = items.iter().map(|item| value(scope, a, &item.clone().into()));
                format!("{} elements one of {{ {} }}", text(a), values.format(", "))
            }
            (Subset, _) => format!("{} is a subset of {}", text(a), text(b)),
            (Subsequence, _) => format!("{} is a subsequence of {}", text(a), text(b)),
            (Member, _) if b.sort() == Sort::String => {
                format!("{} is a substring of {}", text(a), text(b))
            }
            (Pairwise(relation), _) => {
                format!("{} {} {} (elementwise)", text(a), relation.symbol(), text(b))
            }
            _ => text(formula),
        },
        _ => text(formula),
    }
}

/// A value of `subject`. The name of a type is written as the type.
fn value(scope: &Scope, subject: &Term, value: &Term) -> String {
    match value {
        Term::Const(Value::Text(name)) if scope.text(subject).contains(".getClass()") => {
            format!("{name}.class")
        }
        _ => plain(scope, value),
    }
}

fn plain(scope: &Scope, term: &Term) -> String {
    let text = scope.text(term);
    if text.contains('"') { text } else { text.replace('`', "").replace('^', "**") }
}
