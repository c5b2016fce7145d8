//! What is known of the rows that were not kept.

use std::collections::BTreeSet;

use invaria_logic::{Formula, Op, Term, Var};
use invaria_trace::Batch;
use serde::{Deserialize, Serialize};

use crate::{Scan, Truth};

/// Claims that were checked on each of some rows before it was dropped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Certificate {
    claims: Vec<Formula>,
    /// The variables that have a value in none of the rows.
    absent: BTreeSet<u32>,
    /// The variables that lack a value in some.
    partial: BTreeSet<u32>,
}

impl Certificate {
    /// The certificate for rows like `base`, of which `claims` hold.
    pub fn new(claims: Vec<Formula>, base: &Batch) -> Certificate {
        let absent = (0..).zip(&base.columns).filter(|(_, own)| own.missing.len() == base.rows);
        Certificate { claims, absent: absent.map(|(id, _)| id).collect(), partial: BTreeSet::new() }
    }

    /// Checks `batch`, and returns the rows that this does not cover. If it must `give_way`, it
    /// gives up the claims that they break, and returns only one such row for each.
    pub fn screen(&mut self, batch: &Batch, give_way: bool) -> Vec<u32> {
        let mut exceptions = vec![false; batch.rows];
        let mut stands = |breaking: &mut dyn Iterator<Item = usize>| {
            let limit = if give_way { 1 } else { usize::MAX };
            breaking.take(limit).map(|row| exceptions[row] = true).count() == 0 || !give_way
        };
        let scan = Scan::new(batch);
        self.claims.retain(|claim| {
            let truths = scan.truth(claim);
            let broken = truths.iter().fold(false, |broken, &own| broken | (own == Truth::False));
            !broken || stands(&mut (0..batch.rows).filter(|&row| truths[row] == Truth::False))
        });
        self.absent.retain(|&id| {
            let column = &batch.columns[id as usize];
            column.missing.len() == batch.rows
                || stands(&mut (0..batch.rows).filter(|&row| column.get(row).is_some()))
        });
        let partial = (0..).zip(&batch.columns).filter(|(_, column)| !column.missing.is_empty());
        self.partial.extend(partial.map(|(id, _)| id));
        (0..).zip(exceptions).filter(|(_, exception)| *exception).map(|(row, _)| row).collect()
    }

    /// Renames the variables. Those of the `width` that are no image are absent.
    pub fn rename(&mut self, images: &[Var], width: usize) {
        let rename =
            |claim: &Term| claim.substitute(|var| Some((*images.get(var.index())?).into()));
        self.claims = self.claims.iter().map(rename).collect();
        let moved =
            |ids: &BTreeSet<u32>| BTreeSet::from_iter(ids.iter().map(|&id| images[id as usize].id));
        (self.absent, self.partial) = (moved(&self.absent), moved(&self.partial));
        self.absent.extend((0..width as u32).filter(|&id| images.iter().all(|var| var.id != id)));
    }

    /// Whether `fact` is sure to hold on the rows that this covers.
    pub fn entails(&self, fact: &Formula) -> bool {
        let is_absent = |var: Var| self.absent.contains(&var.id);
        let is_atomic = |op: Op| op.is_comparison() || op == Op::Near;
        self.claims.contains(fact)
            || fact.as_app().is_some_and(|(op, _)| is_atomic(op))
                && fact.occurrences().any(is_absent)
    }
}
