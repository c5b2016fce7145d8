//! The short list: no fact that the others imply.
//!
//! A fact says nothing about the rows in which it has no value. So it may serve as a premise only
//! for facts that have no value there either.

use std::collections::BTreeMap;

use invaria_base::Deadline;
use invaria_logic::{Formula, Op, SequenceOp as Of, Sort, Term, Value};
use invaria_trace::Batch;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Scan;
use crate::evidence::Candidate;

/// The prover's steps for one point.
const STEPS: u64 = 400_000;

/// Whether `term` may lack a value although its variables have one.
pub fn is_fallible(term: &Term) -> bool {
    use Op::*;
    match term.as_app() {
        Some((Div | Quot | Rem | EuclidDiv | Mod | Pow, [_, by])) => by.as_number().is_none(),
        Some((Log2 | Isqrt | Select | Sequence(Of::Slice | Of::Sum | Of::Min | Of::Max), _)) => {
            !term.has_bound_variable()
        }
        _ => false,
    }
}

/// Whether `formula` speaks of NaN or infinity, which the prover's numbers are not.
pub fn is_beyond_reals(formula: &Formula) -> bool {
    formula.subterms().any(|term| match term {
        Term::Const(Value::Float(float)) => !float.get().is_finite(),
        Term::App(Op::Ne, sides) => sides[0] == sides[1],
        _ => false,
    })
}

/// A set of rows, as bits. The empty set has no words.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowSet(Vec<u64>);

impl RowSet {
    fn of(rows: &[u32]) -> RowSet {
        let mut words = vec![0; rows.last().map_or(0, |last| *last as usize / 64 + 1)];
        rows.iter().for_each(|&row| words[row as usize / 64] |= 1 << (row % 64));
        RowSet(words)
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    fn add(&mut self, other: &RowSet) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, more)| *own |= more);
    }

    fn is_subset(&self, other: &RowSet) -> bool {
        self.0.len() <= other.0.len()
            && self.0.iter().zip(&other.0).all(|(own, all)| own & !all == 0)
    }
}

/// Knows which terms lack a value in some row of a batch.
pub struct Gaps<'a> {
    batch: &'a Batch,
    scan: &'a Scan<'a>,
    known: FxHashMap<Term, RowSet>,
}

impl<'a> Gaps<'a> {
    pub fn new(batch: &'a Batch, scan: &'a Scan<'a>) -> Gaps<'a> {
        Gaps { batch, scan, known: FxHashMap::default() }
    }

    /// The rows in which some part of `formula` has no value.
    pub fn of(&mut self, formula: &Formula) -> RowSet {
        let mut rows = RowSet::default();
        for term in formula.subterms() {
            let column = term.as_var().and_then(|var| self.batch.columns.get(var.index()));
            if column.is_some_and(|column| !column.missing.is_empty()) || is_fallible(term) {
                rows.add(self.known.entry(term.clone()).or_insert_with(|| match column {
                    Some(column) => RowSet::of(&column.missing),
                    None if term.sort().element().is_some() => {
                        RowSet::of(&self.scan.column(&Of::Size.of([term])).missing)
                    }
                    None => RowSet::of(&self.scan.column(term).missing),
                }));
            }
        }
        rows
    }
}

/// Those `candidates` that neither the others nor `context` imply. The earlier ones are preferred.
pub fn shortlist(
    mut candidates: Vec<Candidate>,
    context: &[Formula],
    gaps: &mut Gaps,
    deadline: &Deadline,
) -> Vec<Candidate> {
    let given: FxHashSet<_> = context.iter().collect();
    candidates.retain(|own| !given.contains(&own.formula));
    let mut known: Vec<_> =
        context.iter().filter(|own| !is_beyond_reals(own)).map(|own| (own, gaps.of(own))).collect();
    let mut keep = vec![true; candidates.len()];
    let mut layers: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (at, own) in candidates.iter().enumerate().filter(|(_, own)| !is_beyond_reals(&own.formula))
    {
        let rows = gaps.of(&own.formula);
        layers.entry((rank(&own.formula), rows.len(), rows)).or_default().push(at);
    }
    // Even a run that was cut short should print a readable list.
    let mut budget = if deadline.check().is_ok() {
        deadline.budget(STEPS)
    } else {
        Deadline::default().budget(STEPS / 20)
    };
    for ((level, _, rows), mut layer) in layers {
        let orders = Orders::new(layer.iter().map(|&at| &candidates[at].formula));
        layer.retain(|&at| {
            keep[at] = !orders.has_detour(&candidates[at].formula);
            keep[at]
        });
        let premises = known.iter().filter(|(_, own)| own.is_subset(&rows)).map(|(own, _)| *own);
        let premises = premises.filter(|own| rank(own) <= level);
        let facts = layer.iter().map(|&at| &candidates[at].formula);
        let all: Vec<_> = facts.chain(premises).collect();
        for group in connected(&all) {
            let (own, others) = group.split_at(group.partition_point(|&at| at < layer.len()));
            if own.is_empty() || group.len() == 1 && is_about_variables(all[group[0]]) {
                continue;
            }
            let formulas =
                |places: &[usize]| places.iter().map(|&at| all[at].clone()).collect_vec();
            own.iter().for_each(|&at| keep[layer[at]] = false);
            for kept in invaria_logic::shortlist(&formulas(others), &formulas(own), &mut budget) {
                keep[layer[own[kept]]] = true;
            }
        }
        known.extend(
            layer.iter().filter(|&&at| keep[at]).map(|&at| (&candidates[at].formula, rows.clone())),
        );
    }
    candidates.into_iter().zip(keep).filter(|(_, keep)| *keep).map(|(own, _)| own).collect()
}

/// Which terms are below which, and whether strictly. They are many, and quicker to thin out here
/// than with the prover. They form no cycle, since equal columns have one leader.
struct Orders<'a>(FxHashMap<&'a Term, FxHashMap<&'a Term, bool>>);

impl<'a> Orders<'a> {
    fn new(formulas: impl Iterator<Item = &'a Formula>) -> Orders<'a> {
        let mut above: FxHashMap<_, FxHashMap<_, _>> = FxHashMap::default();
        for (low, high, strict) in formulas.filter_map(Orders::edge) {
            *above.entry(low).or_default().entry(high).or_default() |= strict;
        }
        Orders(above)
    }

    fn edge(formula: &Formula) -> Option<(&Term, &Term, bool)> {
        match formula.as_app()? {
            (op @ (Op::Lt | Op::Le), [low, high]) => Some((low, high, op == Op::Lt)),
            (op @ (Op::Gt | Op::Ge), [high, low]) => Some((low, high, op == Op::Gt)),
            _ => None,
        }
    }

    /// Whether `formula` is an order that follows from two others.
    fn has_detour(&self, formula: &Formula) -> bool {
        let Some((low, high, strict)) = Orders::edge(formula) else { return false };
        self.0[low].iter().any(|(middle, first)| {
            let second = self.0.get(middle).and_then(|above| above.get(high));
            second.is_some_and(|second| !strict || *first || *second)
        })
    }
}

/// A fact is no reason to drop one of a lower rank: first the plain ones, then those with a
/// condition, then bare choices between laws.
fn rank(formula: &Formula) -> u8 {
    let is_formula = |side: &Term| side.as_app().is_some() && side.sort() == Sort::Bool;
    match formula.as_app() {
        Some((Op::Eq, sides)) if sides.iter().any(is_formula) => 1,
        Some((Op::Implies, _)) => 1,
        Some((Op::Or, _)) if formula.variables().len() > 1 => 2,
        _ => 0,
    }
}

/// Whether `formula` compares variables and constants, and so cannot be true by its form.
fn is_about_variables(formula: &Formula) -> bool {
    formula.as_app().is_none_or(|(_, parts)| parts.iter().all(|part| part.as_app().is_none()))
}

/// The numbers of `formulas`, in ascending groups that share no variable.
pub fn connected(formulas: &[&Formula]) -> Vec<Vec<usize>> {
    // Each formula counts as one more variable of its own, numbered before the true ones.
    let count = formulas.len() as u32;
    let sets = (0..).zip(formulas).map(|(at, formula)| {
        std::iter::once(at).chain(formula.occurrences().map(move |var| count + var.id))
    });
    let numbers = |part: Vec<u32>| {
        part.into_iter().take_while(|&at| at < count).map(|at| at as usize).collect()
    };
    invaria_math::connected(sets).into_iter().map(numbers).collect()
}
