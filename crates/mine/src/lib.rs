//! Samples to likely invariants. One miner serves program runs, tables and Daikon traces.
//!
//! A [`Family`] is a pure function from some rows in memory to the facts that hold on them, each
//! with the evidence against chance. The rest of the crate shows the families the right rows
//! (those that have the values, or meet a condition), and makes a stream of any length look like a
//! few thousand rows: see [`Summary`].

mod conditional;
mod covered;
mod derived;
mod evidence;
mod exits;
mod family;
mod focus;
mod hierarchy;
mod kernels;
mod miner;
mod prune;
mod related;
mod rows;
mod scan;
mod search;
mod series;
mod settings;
mod summary;
mod view;

pub use family::{Families, Family};
pub use hierarchy::finish_all;
pub use miner::Miner;
pub use prune::connected;
pub use scan::{Scan, Truth};
pub use settings::Settings;
pub use summary::{Mismatch, Summary, merge_all};

use invaria_base::{Deadline, Stop};
use invaria_logic::{Formula, Scope};
use invaria_trace::{Batch, Point};

/// A formula that no sample breaks.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    /// The formula, over the point's variables.
    pub formula: Formula,
    /// The number of samples in which it has a value and, if it has a premise, that holds.
    pub support: u64,
    /// One minus the probability that chance alone gives such a fact.
    pub confidence: f64,
    /// Whether the confidence reaches [`Settings::confidence`].
    pub justified: bool,
}

/// What was found at one point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mined {
    /// The facts, family by family.
    pub facts: Vec<Fact>,
    /// The number of samples.
    pub samples: u64,
    /// The limits of the search, in words.
    pub notes: Vec<String>,
    /// Why the search was cut short, if it was. The facts hold all the same.
    pub stop: Option<Stop>,
}

/// The facts that hold in every row of `batch`, whose columns are the variables of `scope`.
pub fn mine(scope: &Scope, batch: &Batch, settings: &Settings, deadline: &Deadline) -> Mined {
    let point = Point::new("", scope.clone());
    let rows = rows::Rows::of(scope, batch);
    let job = search::Job { point: &point, settings, deadline };
    job.conclude(job.search(&rows), &rows, batch.rows as u64, &[])
}
