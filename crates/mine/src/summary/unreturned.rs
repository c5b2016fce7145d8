//! The entries of calls that never returned. They are no evidence for a precondition, but those
//! that break one show what it guards against.

use invaria_logic::{Formula, Scope};
use invaria_trace::Batch;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::rows::Rows;
use crate::{Scan, Truth};

/// The most distinct entries that are kept.
const MAX_ROWS: usize = 1024;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unreturned {
    pub calls: u64,
    pub rows: Rows,
}

impl Unreturned {
    pub fn of(scope: &Scope, batch: &Batch) -> Unreturned {
        Unreturned { calls: batch.rows as u64, rows: Rows::of(scope, batch) }
    }

    pub fn merge(&mut self, other: &Unreturned) {
        self.calls += other.calls;
        self.rows.append(&other.rows);
        self.rows = self.rows.distinct().part(0..MAX_ROWS);
    }

    /// Says how many calls there were, if any, and which of `facts` they break.
    pub fn note(&self, scope: &Scope, facts: &[Formula]) -> Option<String> {
        let scan = Scan::new(&self.rows.batch);
        let broken = facts.iter().filter(|fact| scan.truth(fact).contains(&Truth::False));
        let broken = broken.map(|fact| format!("`{}`", scope.text(fact))).unique().join(", ");
        let (calls, verb) = match self.calls {
            0 => return None,
            1 => ("1 call".into(), "it breaks"),
            count => (format!("{count} calls"), "some break"),
        };
        Some(match broken.is_empty() {
            true => format!("{calls} did not return"),
            false => format!("{calls} did not return; {verb} {broken}"),
        })
    }
}
