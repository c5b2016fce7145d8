//! How unlikely it is that chance explains a fact.
//!
//! Evidence is minus the natural logarithm of that probability. So independent observations add
//! up, and having tried `n` formulas of the same shape takes `ln(n)` away.

use std::collections::BTreeSet;

use invaria_logic::{Formula, Op, Var};

use crate::Settings;

/// The evidence in one toss of a coin.
pub const COIN: f64 = std::f64::consts::LN_2;

/// The natural logarithm of a count, and 0 for none.
pub fn ln(count: usize) -> f64 {
    (count.max(1) as f64).ln()
}

/// The evidence in finding rows in the one right order, if `counts` of them are alike.
pub fn of_arrangement(counts: &[u32]) -> f64 {
    // Stirling's formula, which is within a tenth even for 1.
    let ln_factorial = |n: u32| {
        let n = f64::from(n);
        if n < 2.0 { 0.0 } else { n * n.ln() - n + (std::f64::consts::TAU * n).ln() / 2.0 }
    };
    ln_factorial(counts.iter().sum()) - counts.iter().map(|&n| ln_factorial(n)).sum::<f64>()
}

/// The evidence in `chosen` rows being all of one kind, if of the `others` the first number are of
/// that kind and the second are not (Fisher's exact test).
pub fn of_avoiding(chosen: u32, others: [u32; 2]) -> f64 {
    of_arrangement(&[chosen + others[0], others[1]]) - of_arrangement(&others)
}

/// The confidence that `evidence` gives.
pub fn confidence(evidence: f64) -> f64 {
    1.0 - (-evidence.max(0.0)).exp()
}

/// The evidence at which a fact is justified.
pub fn required(settings: &Settings) -> f64 {
    if settings.confidence <= 0.0 {
        return f64::NEG_INFINITY;
    }
    -(1.0 - settings.confidence).max(f64::EPSILON).ln()
}

/// A formula that holds on some rows.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub formula: Formula,
    pub evidence: f64,
}

/// What the families have found so far.
#[derive(Debug)]
pub struct Proposals {
    /// The least evidence that is of interest.
    pub least: f64,
    pub candidates: Vec<Candidate>,
    /// The limits of the search, in words.
    pub notes: Vec<String>,
}

impl Proposals {
    pub fn new(least: f64) -> Proposals {
        Proposals { least, candidates: Vec::new(), notes: Vec::new() }
    }

    /// Whether a fact with so much evidence would be kept.
    pub fn wants(&self, evidence: f64) -> bool {
        evidence >= self.least
    }

    /// The variables of each equation so far that relates several.
    pub fn equations(&self) -> Vec<BTreeSet<Var>> {
        let formulas = self.candidates.iter().map(|own| &own.formula);
        let is_equation = |own: &&Formula| match own.as_app() {
            Some((Op::Eq, [left, _])) => !matches!(left, Formula::App(Op::Mod, _)),
            _ => false,
        };
        let equations = formulas.filter(is_equation);
        equations.map(Formula::variables).filter(|variables| variables.len() > 1).collect()
    }

    /// Adds a formula that holds in every row of the view. It is built only if it is wanted.
    pub fn add(&mut self, evidence: f64, formula: impl FnOnce() -> Formula) {
        if self.wants(evidence) {
            self.candidates.push(Candidate { formula: formula(), evidence });
        }
    }
}
