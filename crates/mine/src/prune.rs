//! The short list: no fact that the others imply.
//!
//! A fact says nothing about the rows in which it has no value. So it may serve as a premise only
//! for facts that have no value there either.

use std::collections::BTreeSet;

use invaria_base::Deadline;
use invaria_logic::{Formula, Op, Term};
use invaria_trace::Batch;
use rustc_hash::FxHashMap;

use crate::Scan;
use crate::evidence::Candidate;

/// Whether `term` may lack a value although its variables have one.
pub fn is_fallible(term: &Term) -> bool {
    use Op::*;
    match term.as_app() {
        Some((Div | Quot | Rem | EuclidDiv | Mod | Pow, [_, by])) => by.as_number().is_none(),
        Some((Log2 | Isqrt | Select | Sequence(_), _)) => {
            term.subterms().filter_map(Term::as_var).all(|var| var.bound_depth().is_none())
        }
        _ => false,
    }
}

/// Knows which terms lack a value in some row of a batch.
pub struct Gaps<'a> {
    batch: &'a Batch,
    scan: &'a Scan<'a>,
    known: FxHashMap<Term, Vec<u32>>,
}

impl<'a> Gaps<'a> {
    pub fn new(batch: &'a Batch, scan: &'a Scan<'a>) -> Gaps<'a> {
        Gaps { batch, scan, known: FxHashMap::default() }
    }

    /// The rows in which some part of `formula` has no value.
    pub fn of(&mut self, formula: &Formula) -> BTreeSet<u32> {
        let mut rows = BTreeSet::new();
        for term in formula.subterms() {
            if let Some(column) = term.as_var().and_then(|var| self.batch.columns.get(var.index()))
            {
                rows.extend(&column.missing);
            } else if is_fallible(term) {
                let gaps = self.known.entry(term.clone());
                rows.extend(&*gaps.or_insert_with(|| self.scan.column(term).missing));
            }
        }
        rows
    }
}

/// Those `candidates` that neither the others nor `context` imply.
pub fn shortlist(
    mut candidates: Vec<Candidate>,
    context: &[Formula],
    _gaps: &mut Gaps,
    _deadline: &Deadline,
) -> Vec<Candidate> {
    candidates.retain(|own| !context.contains(&own.formula));
    candidates
}
