//! What is known of the rows that were not kept.

use std::collections::BTreeSet;

use invaria_base::Deadline;
use invaria_logic::{Formula, Op, Scope, Term, Var, implies};
use invaria_trace::Batch;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::extremes::Extremes;
use super::octagons::Octagons;
use super::saved::is_formula;
use crate::prune::{is_beyond_reals, is_fallible};
use crate::{Scan, Truth};

/// Claims that were checked on each of some rows before it was dropped.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Certificate {
    claims: Vec<Formula>,
    /// The variables that have a value in none of the rows.
    absent: BTreeSet<u32>,
    /// The variables that lack a value in some.
    partial: BTreeSet<u32>,
    octagons: Octagons,
    covers_rows: bool,
}

impl Certificate {
    /// The certificate for rows like `base`, of which `claims` hold.
    pub fn new(mut claims: Vec<Formula>, scope: &Scope, base: &Batch) -> Certificate {
        // A positive number may yet turn out to be any but zero.
        let nonzero = |claim: &Formula| match claim.as_app() {
            Some((Op::Ge, [own @ Term::Var(_), Term::Const(least)])) if *least == 1.into() => {
                Some(own.with(Op::Ne, 0))
            }
            _ => None,
        };
        claims.extend(claims.iter().filter_map(nonzero).collect_vec());
        // The extremes of variables are tracked anyway.
        claims.retain(|claim| {
            !matches!(claim.as_app(), Some((Op::Le | Op::Ge, [Term::Var(_), Term::Const(_)])))
        });
        let absent = (0..).zip(&base.columns).filter(|(_, own)| own.missing.len() == base.rows);
        Certificate {
            claims,
            absent: absent.map(|(id, _)| id).collect(),
            partial: BTreeSet::new(),
            octagons: Octagons::new(scope),
            covers_rows: false,
        }
    }

    /// Whether this could be about the variables of `scope`.
    pub fn fits(&self, scope: &Scope) -> bool {
        self.claims.iter().all(|claim| is_formula(claim, scope))
            && self.absent.iter().chain(&self.partial).all(|&id| (id as usize) < scope.len())
            && self.octagons.fit(scope.len())
    }

    /// Whether any row was dropped on the strength of this.
    pub fn covers_rows(&self) -> bool {
        self.covers_rows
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
        let exceptions: Vec<_> =
            (0..).zip(exceptions).filter(|own| own.1).map(|own| own.0).collect();
        if exceptions.len() < batch.rows {
            self.covers_rows = true;
            self.octagons.add(batch, &exceptions);
        }
        exceptions
    }

    /// Renames the variables. Those of the `width` that are no image are absent.
    pub fn rename(&mut self, images: &[Var], width: usize) {
        let rename =
            |claim: &Term| claim.substitute(|var| Some((*images.get(var.index())?).into()));
        self.claims = self.claims.iter().map(rename).collect();
        let moved =
            |ids: &BTreeSet<u32>| BTreeSet::from_iter(ids.iter().map(|&id| images[id as usize].id));
        (self.absent, self.partial) = (moved(&self.absent), moved(&self.partial));
        self.octagons.rename(images);
        self.absent.extend((0..width as u32).filter(|&id| images.iter().all(|var| var.id != id)));
    }

    /// Prepares to answer what follows from this and from the `extremes` of all the rows.
    pub fn judge<'a>(&'a self, extremes: &'a Extremes) -> Judge<'a> {
        let mut about: FxHashMap<Var, Vec<&Formula>> = FxHashMap::default();
        for claim in self.claims.iter().filter(|claim| !is_beyond_reals(claim)) {
            claim.variables().into_iter().for_each(|var| about.entry(var).or_default().push(claim));
        }
        Judge { certificate: self, extremes, claims: self.claims.iter().collect(), about }
    }
}

/// Decides whether a fact is sure to hold on the rows that a certificate covers.
pub struct Judge<'a> {
    certificate: &'a Certificate,
    extremes: &'a Extremes,
    claims: FxHashSet<&'a Formula>,
    about: FxHashMap<Var, Vec<&'a Formula>>,
}

impl Judge<'_> {
    /// The prover's steps for one attempt.
    const STEPS: u64 = 2000;

    pub fn entails(&self, fact: &Formula) -> bool {
        let is_absent = |var: Var| self.certificate.absent.contains(&var.id);
        if self.claims.contains(fact)
            || fact.occurrences().any(is_absent) && cannot_fail(fact, &is_absent)
        {
            return true;
        }
        let own = fact.variables();
        if is_beyond_reals(fact) || own.iter().any(|&var| self.extremes.has_nan(var)) {
            return false;
        }
        // Equations may lead to the variables that the claims were made about.
        let is_total =
            |var: &Var| !self.certificate.partial.contains(&var.id) && !self.extremes.has_nan(*var);
        let equations =
            self.claims_about(&own).filter(|claim| matches!(claim, Term::App(Op::Eq, _)));
        let mut wider = own.clone();
        wider.extend(equations.flat_map(Term::occurrences).filter(is_total));
        self.follows(fact, &own) || wider.len() > own.len() && self.follows(fact, &wider)
    }

    fn claims_about(&self, variables: &BTreeSet<Var>) -> impl Iterator<Item = &Formula> {
        variables.iter().filter_map(|var| self.about.get(var)).flatten().copied().unique()
    }

    /// Whether `fact` follows from what is known of `variables` wherever it has a value.
    fn follows(&self, fact: &Formula, variables: &BTreeSet<Var>) -> bool {
        let has_value = |term: &Term| match term.as_var() {
            Some(var) => var.bound_depth().is_some() || variables.contains(&var),
            None => !is_fallible(term) || fact.subterms().any(|own| own == term),
        };
        let claims = self.claims_about(variables).filter(|claim| claim.subterms().all(has_value));
        let few: Vec<_> = variables.iter().copied().take(8).collect();
        let premises: Vec<_> = claims
            .cloned()
            .chain(self.extremes.bounds(&few))
            .chain(self.certificate.octagons.bounds(&few))
            .collect();
        implies(&premises, fact, &mut Deadline::default().budget(Judge::STEPS))
    }
}

/// Whether `formula` is true or without a value in any row that lacks the `absent` variables.
fn cannot_fail(formula: &Formula, absent: &dyn Fn(Var) -> bool) -> bool {
    match formula.as_app() {
        Some((Op::Or, cases)) => cases.iter().any(|case| cannot_fail(case, absent)),
        Some((Op::Implies, [premise, then])) => needs(premise, absent) || cannot_fail(then, absent),
        _ => needs(formula, absent),
    }
}

/// Whether `term` cannot be evaluated without an `absent` variable.
fn needs(term: &Term, absent: &dyn Fn(Var) -> bool) -> bool {
    match term {
        Term::App(Op::And | Op::Or | Op::Implies | Op::Ite, parts) => needs(&parts[0], absent),
        Term::App(Op::Forall | Op::Exists, parts) => {
            parts[1..3].iter().any(|end| needs(end, absent))
        }
        Term::App(_, parts) => parts.iter().any(|part| needs(part, absent)),
        _ => term.as_var().is_some_and(absent),
    }
}
