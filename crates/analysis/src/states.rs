//! The states that runs have shown at one predicate.

use invaria_logic::{Formula, Term, Value, Var};
use invaria_trace::Batch;
use rustc_hash::FxHashSet;

/// Distinct rows, each with a value for every parameter.
#[derive(Clone, Debug, Default)]
pub struct States {
    pub parameters: Vec<Var>,
    pub rows: Vec<Vec<Value>>,
    seen: FxHashSet<u64>,
}

impl States {
    pub fn new(parameters: &[Var]) -> States {
        States { parameters: parameters.to_vec(), ..States::default() }
    }

    /// Adds `row`, unless it is there already.
    pub fn add(&mut self, row: Vec<Value>) {
        use std::hash::BuildHasher;
        if self.seen.insert(rustc_hash::FxBuildHasher.hash_one(&row)) {
            self.rows.push(row);
        }
    }

    /// The value of `term` in `row`.
    pub fn evaluate(&self, term: &Term, row: &[Value]) -> Option<Value> {
        term.evaluate_in(&|var| row.get(self.parameters.iter().position(|own| own.id == var.id)?))
    }

    /// The truth of `formula` in each row, where it has one.
    pub fn truths(&self, formula: &Formula) -> impl DoubleEndedIterator<Item = Option<bool>> {
        let place = |var: Var| {
            let at = self.parameters.iter().position(|&own| own == var)?;
            Some(Var { id: at as u32, ..var }.into())
        };
        let placed = formula.substitute(place);
        self.rows.iter().map(move |row| match placed.evaluate_in(&|var| row.get(var.index())) {
            Some(Value::Bool(truth)) => Some(truth),
            _ => None,
        })
    }

    /// Whether no row breaks `formula`. The latest rows are the likeliest to.
    pub fn satisfy(&self, formula: &Formula) -> bool {
        self.truths(formula).rev().all(|truth| truth != Some(false))
    }

    /// Whether `term` mentions only the parameters.
    pub fn know(&self, term: &Term) -> bool {
        term.occurrences().all(|var| self.parameters.contains(&var))
    }

    /// Other rows of the same variables.
    pub fn with_rows(&self, rows: Vec<&Vec<Value>>) -> States {
        States { rows: rows.into_iter().cloned().collect(), ..States::new(&self.parameters) }
    }

    /// At most `most` of the rows, spread evenly.
    pub fn spread(&self, most: usize) -> impl Iterator<Item = &Vec<Value>> {
        self.rows.iter().rev().step_by(self.rows.len().div_ceil(most).max(1))
    }

    /// The same variables, with at most `most` of the rows.
    pub fn thinned(&self, most: usize) -> States {
        self.with_rows(self.spread(most).collect())
    }

    /// The values of `columns` in at most `most` rows.
    pub fn batch(&self, columns: &[Term], most: usize) -> Batch {
        let mut batch = Batch::new(columns.len());
        for row in self.spread(most) {
            batch.push(columns.iter().map(|column| self.evaluate(column, row)));
        }
        batch
    }
}
