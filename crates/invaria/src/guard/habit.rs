//! Tells the laws of a program from the habits of its tests.
//!
//! No number of samples can: if every test passes 6 as a height, `height == 6` is as well supported
//! as any law, until someone adds a test. What a fact says, and where, tells them apart better.

use invaria_logic::{Formula, Op, Relation, Scope, SequenceOp, Sort, Term, Value};

/// Where in a program a point stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// An entry, where all the values are the caller's.
    Entry,
    /// An object or a loop, whose state the callers have built up.
    State,
    /// A return or a throw.
    Exit,
}

impl Place {
    /// The place of the point `name`, if it is one of a traced program.
    pub fn of(name: &str) -> Option<Place> {
        let (_, label) = name.rsplit_once(":::")?;
        match label.trim_end_matches(|c: char| !c.is_ascii_alphabetic()) {
            "ENTER" => Some(Place::Entry),
            "OBJECT" | "CLASS" | "LOOP" | "YIELD" => Some(Place::State),
            "EXIT" | "THROW" | "THROWS" | "EXCEPTION" => Some(Place::Exit),
            _ => None,
        }
    }

    /// Whether `fact`, here, more likely describes the values that the tests use than the code.
    pub fn is_habit(self, fact: &Formula, scope: &Scope) -> bool {
        let is_result = |name: &str| name == "return" || name == "return[]";
        let tells_result =
            |part: &Formula| part.occurrences().any(|var| is_result(scope.name(var)));
        match fact.as_app() {
            Some((Op::Implies, [premise, then])) => {
                !(tells_result(then)
                    || is_law(then) && self == Place::Exit
                    || tells_result(premise) && is_general(then))
            }
            Some((Op::Eq, [a, b]))
                if a.sort() == Sort::Bool && (a.as_var().is_none() || b.as_var().is_none()) =>
            {
                let is_plain = |part| tells_result(part) || is_general(part) || is_natural(part);
                !(tells_result(fact) && is_plain(a) && is_plain(b))
            }
            _ => match self {
                Place::Entry => !is_general(fact) || fact.subterms().any(is_part_of_sequence),
                Place::State => !is_general(fact),
                Place::Exit => !(tells_result(fact) || is_general(fact) || is_natural(fact)),
            },
        }
    }
}

/// Whether `fact` is an equation between variables, perhaps under a condition. Whatever they are
/// called, one run does not meet such an equation by accident.
pub fn is_law(fact: &Formula) -> bool {
    match fact.as_app() {
        Some((Op::Implies, [_, then])) => is_law(then),
        Some((Op::Eq | Op::Near, [left, right, ..])) => {
            left.sort() != Sort::Bool && fact.variables().len() > 1 && !is_congruence(left, right)
        }
        _ => false,
    }
}

fn is_congruence(left: &Term, right: &Term) -> bool {
    matches!((left, right), (Term::App(Op::Mod | Op::Rem, _), Term::Const(_)))
}

/// Whether `fact` relates variables, or gives a sign or an order. Such a fact pins down no value.
fn is_general(fact: &Formula) -> bool {
    match fact.as_app() {
        Some((Op::Eq | Op::Near, _)) => is_law(fact),
        Some((
            Op::Sequence(SequenceOp::Each(Relation::Eq) | SequenceOp::Subset),
            [_, Term::Const(_)],
        ))
        | Some((Op::Or | Op::Not | Op::Select | Op::PowerOf, _))
        | None => false,
        Some((Op::Forall, _)) if fact.variables().len() > 1 => true,
        Some(_) => is_natural(fact),
    }
}

/// Whether the only constants in `fact` are those that code uses for none, empty or first.
fn is_natural(fact: &Formula) -> bool {
    fact.subterms().all(|term| match term {
        Term::Const(Value::Null | Value::Bool(_)) => true,
        Term::Const(Value::Text(text)) => text.is_empty(),
        Term::Const(value) => {
            value.to_f64().is_some_and(|number| [-1.0, 0.0, 1.0].contains(&number))
        }
        _ => true,
    })
}

fn is_part_of_sequence(term: &Term) -> bool {
    matches!(term, Term::App(Op::Select | Op::Sequence(SequenceOp::Slice), _))
}

#[cfg(test)]
mod tests {
    use invaria_logic::Element;

    use super::*;

    #[test]
    fn values_are_habits_and_relations_are_not() {
        let ints = ["n", "m", "orig(n)", "return"].map(|name| (name, Sort::Int));
        let others = [("p", Sort::Pointer), ("a[]", Sort::Sequence(Element::Int))];
        let scope: Scope = ints.into_iter().chain(others).collect();
        // Whether it is a habit at an entry, at an object and at an exit.
        for (text, expected) in [
            ("n >= 0", [false; 3]),
            ("p != null", [false; 3]),
            ("n < size(a[])", [false; 3]),
            ("n == 7*m + 3", [false; 3]),
            ("a[] sorted by <", [false; 3]),
            ("a[0..n] elements > 0", [true, false, false]),
            ("n == -1", [true, true, false]),
            ("p == null", [true, true, false]),
            ("return <= 100", [true, true, false]),
            ("n == 6", [true; 3]),
            ("n <= 40", [true; 3]),
            ("n == 2 || n == 5", [true; 3]),
            ("(n - m) % 4 == 0", [true; 3]),
            ("m > 5 ==> p != null", [true; 3]),
            ("return == 0 ==> n == 3", [true; 3]),
            ("return == 0 <==> n == -1", [false; 3]),
            ("m > 0 ==> n == orig(n) + 1", [true, true, false]),
        ] {
            let fact = scope.parse(text).unwrap();
            let found =
                [Place::Entry, Place::State, Place::Exit].map(|own| own.is_habit(&fact, &scope));
            assert_eq!(found, expected, "{text}");
        }
    }
}
