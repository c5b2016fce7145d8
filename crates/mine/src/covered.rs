//! Drops the facts about part of a sequence that a fact about more of it implies.
//!
//! The prover knows nothing of slices. Whether one part lies within another is read off the samples.

use invaria_logic::{Formula, Op, Relation, SequenceOp, Sort, Term, Var};
use rustc_hash::FxHashMap;

use crate::evidence::Candidate;
use crate::{Scan, Truth};

/// What a fact says of some elements of one sequence.
struct Claim<'a> {
    premise: Option<&'a Formula>,
    sequence: Var,
    /// The first and the last place.
    range: [Term; 2],
    property: Property<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum Property<'a> {
    Each(Relation, &'a Term),
    /// The term is the least element (`Ge`) or the greatest (`Le`).
    Extreme(Relation, &'a Term),
    Contains(&'a Term),
    Sorted(Relation),
    Distinct,
    /// The other sequence has the same elements at these places.
    SameIn(Var),
}

/// Leaves those `candidates` that neither another nor one of `context` covers.
pub fn remove(candidates: &mut Vec<Candidate>, context: &[Formula], scan: &Scan) {
    let mut places = Places { scan, known: FxHashMap::default() };
    let claims: Vec<_> =
        candidates.iter().map(|own| Claim::of(&own.formula, &mut places)).collect();
    let known: Vec<_> = context.iter().filter_map(|own| Claim::of(own, &mut places)).collect();
    let mut keep = vec![true; claims.len()];
    // From the last, so that of two that say the same the earlier stays.
    for (at, own) in claims.iter().enumerate().rev() {
        let Some(own) = own else { continue };
        let others = claims.iter().enumerate().filter(|&(other, _)| other != at && keep[other]);
        let mut others = known.iter().chain(others.filter_map(|(_, other)| other.as_ref()));
        keep[at] = own.property != Property::SameIn(own.sequence)
            && !others.any(|other| other.covers(own, &mut places));
    }
    let mut keep = keep.into_iter();
    candidates.retain(|_| keep.next() == Some(true));
}

/// The sequence that `term` is, or is an element or a slice of, and the places.
fn part(term: &Term) -> Option<(Var, [Term; 2])> {
    let (whole, range) = match term.as_app() {
        Some((Op::Select, [whole, at])) => (whole, [at.clone(), at.clone()]),
        Some((Op::Sequence(SequenceOp::Slice), [whole, first, last])) => {
            (whole, [first.clone(), last.clone()])
        }
        None if matches!(term.sort(), Sort::Sequence(_)) => {
            (term, [Term::int(0), term.last_index()])
        }
        _ => return None,
    };
    whole.as_var().filter(|var| matches!(var.sort, Sort::Sequence(_))).map(|var| (var, range))
}

impl<'a> Claim<'a> {
    fn of(formula: &'a Formula, places: &mut Places) -> Option<Claim<'a>> {
        use SequenceOp::*;
        let (subject, property) = match formula.as_app()? {
            (Op::Implies, [premise, then]) => {
                return Some(Claim { premise: Some(premise), ..Claim::of(then, places)? });
            }
            (Op::Eq, [premise, then @ Term::App(Op::Sequence(Each(_)), _)]) => {
                return Some(Claim { premise: Some(premise), ..Claim::of(then, places)? });
            }
            (Op::Sequence(Each(relation)), [a, x]) => (a, Property::Each(relation, x)),
            (Op::Sequence(Member), [x, a]) => (a, Property::Contains(x)),
            (Op::Sequence(Sorted(relation)), [a]) => (a, Property::Sorted(relation)),
            (Op::Sequence(Distinct), [a]) => (a, Property::Distinct),
            (Op::Eq, [x, Term::App(Op::Sequence(op @ (Min | Max)), of)]) => {
                (&of[0], Property::Extreme(if *op == Min { Relation::Ge } else { Relation::Le }, x))
            }
            (Op::Eq, [a, b]) if let (Some(a_part), Some(b_part)) = (part(a), part(b)) => {
                if !a_part.1.iter().zip(&b_part.1).all(|(a, b)| places.agree(a, b)) {
                    return None;
                }
                let (own, other) = if a_part.0 < b_part.0 { (a, b_part.0) } else { (b, a_part.0) };
                (own, Property::SameIn(other))
            }
            (op, [a @ Term::App(Op::Select, _), x]) => (a, Property::Each(Relation::of(op)?, x)),
            (op, [x, a @ Term::App(Op::Select, _)]) => {
                (a, Property::Each(Relation::of(op.mirrored())?, x))
            }
            _ => return None,
        };
        let (sequence, range) = part(subject)?;
        Some(Claim { premise: None, sequence, range, property })
    }

    fn covers(&self, other: &Claim, places: &mut Places) -> bool {
        use Property::*;
        use Relation::{Eq, Ge, Gt, Le, Lt, Ne};
        let follows =
            |a, b| a == b || matches!((a, b), (Lt, Le | Ne) | (Gt, Ge | Ne) | (Eq, Le | Ge));
        if self.sequence != other.sequence
            || self.premise.is_some() && self.premise != other.premise
        {
            return false;
        }
        let is_implied = match (self.property, other.property) {
            (Each(Eq, x) | Extreme(_, x), Contains(y)) => return x == y,
            // What else is true of these elements is true of `x`, and is said of that.
            (Each(Eq, x), Each(relation, y)) => {
                x == y || relation != Eq || self.range[0] != self.range[1] && y.as_var().is_none()
            }
            (Each(Eq, _), Sorted(Eq | Le | Ge)) => true,
            (Each(Eq, x), Extreme(_, y)) => x == y,
            (Each(a, x) | Extreme(a, x), Each(b, y)) => x == y && follows(a, b),
            (Sorted(a), Sorted(b)) => follows(a, b),
            (Sorted(Lt | Gt), Distinct) => true,
            (Sorted(_), Each(Le | Ge, x)) => part(x).is_some_and(|(of, _)| of == self.sequence),
            (Extreme(..) | Contains(_), _) => {
                self.property == other.property && self.range == other.range
            }
            (own, other) => own == other,
        };
        is_implied && places.lie_within(other, self)
    }
}

/// The values of the ends of ranges.
struct Places<'a> {
    scan: &'a Scan<'a>,
    known: FxHashMap<Term, Vec<Option<i64>>>,
}

impl Places<'_> {
    fn learn(&mut self, term: &Term) {
        self.known.entry(term.clone()).or_insert_with(|| {
            let column = self.scan.column(term);
            (0..column.len()).map(|row| column.get(row)?.as_int()?.to_i64()).collect()
        });
    }

    /// Whether two places are the same wherever both could be places.
    fn agree(&mut self, a: &Term, b: &Term) -> bool {
        a == b || {
            [a, b].into_iter().for_each(|term| self.learn(term));
            let mut pairs = self.known[a].iter().zip(&self.known[b]).filter_map(|(a, b)| a.zip(*b));
            pairs.all(|(a, b)| a == b || a.min(b) < 0)
        }
    }

    /// Whether `outer` has the places of `inner` in every row in which that says something.
    fn lie_within(&mut self, inner: &Claim, outer: &Claim) -> bool {
        let size = SequenceOp::Size.of([inner.sequence]);
        let terms = [&inner.range[0], &inner.range[1], &outer.range[0], &outer.range[1], &size];
        terms.into_iter().for_each(|term| self.learn(term));
        let columns = terms.map(|term| &self.known[term]);
        let applies = inner.premise.map(|premise| self.scan.truth(premise));
        let mut rows = (0..columns[0].len())
            .filter(|&row| applies.as_ref().is_none_or(|own| own[row] == Truth::True));
        rows.all(|row| match columns.map(|column| column[row]) {
            [Some(first), Some(last), from, to, Some(size)]
                if 0 <= first && first <= last && last < size =>
            {
                from.zip(to).is_some_and(|(from, to)| from <= first && last <= to)
            }
            _ => true,
        })
    }
}
