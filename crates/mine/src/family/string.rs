//! Strings that start with, end with, contain or precede others.

use invaria_logic::{Op, SequenceOp, Sort, Value};

use super::sequence::Trial;
use crate::evidence::{Proposals, ln};
use crate::related::Nature;
use crate::series::Series;
use crate::view::View;

type Test = fn(&str, &str) -> bool;

/// The relations, strongest first.
const RELATIONS: [(Op, Test); 5] = [
    (Op::Sequence(SequenceOp::EndsWith), |a, b| a.ends_with(b)),
    (Op::Sequence(SequenceOp::StartsWith), |a, b| a.starts_with(b)),
    (Op::Sequence(SequenceOp::Member), |a, b| b.contains(a)),
    (Op::Lt, |a, b| a < b),
    (Op::Le, |a, b| a <= b),
];

pub fn propose(view: &View, found: &mut Proposals) {
    let is_text = |own: &Series| {
        own.sort == Sort::String
            && !Nature::of(view.table.job.point, &own.term).is_type_name()
            && own.levels.iter().all(|level| matches!(level, Value::Text(_)))
    };
    let pairs = view.pairs(is_text);
    for &(first, second) in &pairs {
        let both_ways =
            RELATIONS.iter().flat_map(|own| [(own, first, second), (own, second, first)]);
        for (&(op, test), a, b) in both_ways {
            let holds = |row, other| match (a.value(row), b.value(other)) {
                (Value::Text(a), Value::Text(b)) => test(a, b),
                _ => false,
            };
            if let Some(evidence) = Trial::of(&[a, b]).evidence(holds) {
                found.add(evidence - ln(pairs.len()), || a.term.with(op, &b.term));
                break;
            }
        }
    }
}
