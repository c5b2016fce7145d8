//! What to look for, and how sure to be.

use crate::Families;

/// What the miner looks for. The defaults need no tuning.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Settings {
    /// The kinds of fact.
    pub families: Families,
    /// The highest degree of an equality. Without one, it is as high as is cheap.
    pub degree: Option<usize>,
    /// The most terms in an inequality.
    pub inequality_terms: usize,
    /// The largest coefficient in an inequality.
    pub inequality_coefficients: u32,
    /// The highest degree of a term in an inequality.
    pub inequality_degree: usize,
    /// More terms to treat as variables, such as `2^n`, at each point that has their names.
    pub terms: Vec<String>,
    /// More conditions to split on, at each point that has their names.
    pub conditions: Vec<String>,
    /// The confidence at which a fact is justified, from 0 to 1.
    pub confidence: f64,
    /// Whether to return also the facts that chance could explain, as guesses for a prover.
    /// Equalities then stay polynomials, even if they are products.
    pub keep_unjustified: bool,
    /// Whether to return also the facts that the others imply.
    pub keep_implied: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            families: Families::all(),
            degree: None,
            inequality_terms: 2,
            inequality_coefficients: 1,
            inequality_degree: 1,
            terms: Vec::new(),
            conditions: Vec::new(),
            confidence: 0.99,
            keep_unjustified: false,
            keep_implied: false,
        }
    }
}

impl Settings {
    /// The settings of a caller that will prove and prune the facts itself.
    pub fn candidates() -> Settings {
        Settings { keep_unjustified: true, keep_implied: true, ..Settings::default() }
    }
}
