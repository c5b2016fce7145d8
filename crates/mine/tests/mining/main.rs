//! The miner, through its public interface, on seeded rows.

mod chance;
mod families;
mod streams;

use fastrand::Rng;
use invaria_base::Deadline;
use invaria_logic::{Scope, Sort, Value};
use invaria_mine::{Mined, Settings, mine};
use invaria_trace::Batch;

/// Variables, and rows of their values.
#[derive(Clone)]
struct Data {
    scope: Scope,
    rows: Vec<Vec<Option<Value>>>,
}

impl Data {
    /// `count` rows of the variables `names`, whose sorts follow from their values.
    fn new<const N: usize>(
        names: &str,
        count: i64,
        mut row: impl FnMut(i64, &mut Rng) -> [Option<Value>; N],
    ) -> Data {
        let mut random = Rng::with_seed(7);
        let rows: Vec<Vec<_>> = (0..count).map(|number| row(number, &mut random).into()).collect();
        let sort = |column: usize| {
            let sorts = rows.iter().filter_map(|row| row[column].as_ref()).map(Value::sort);
            sorts.max().unwrap_or(Sort::Int)
        };
        let scope = names.split(' ').enumerate().map(|(at, name)| (name, sort(at))).collect();
        Data { scope, rows }
    }

    fn ints<const N: usize>(
        names: &str,
        count: i64,
        mut row: impl FnMut(i64, &mut Rng) -> [i64; N],
    ) -> Data {
        Data::new(names, count, |number, random| row(number, random).map(some))
    }

    fn batch(&self, rows: &[Vec<Option<Value>>]) -> Batch {
        let mut batch = Batch::new(self.scope.len());
        rows.iter().for_each(|row| batch.push(row.iter().cloned()));
        batch
    }

    fn mine(&self, settings: &Settings) -> Mined {
        mine(&self.scope, &self.batch(&self.rows), settings, &Deadline::default())
    }

    /// The facts as text, after checking each on every row.
    fn texts(&self, mined: &Mined) -> Vec<String> {
        let text = |fact: &invaria_mine::Fact| {
            let text = self.scope.text(&fact.formula);
            for row in &self.rows {
                let truth = fact.formula.holds(&|var| row[var.index()].clone());
                assert_ne!(truth, Some(false), "{text} fails on {row:?}");
            }
            text
        };
        mined.facts.iter().map(text).collect()
    }

    fn facts(&self) -> Vec<String> {
        self.texts(&self.mine(&Settings::default()))
    }
}

fn some(value: impl Into<Value>) -> Option<Value> {
    Some(value.into())
}

#[track_caller]
fn assert_has(facts: &[String], wanted: &[&str]) {
    for fact in wanted {
        assert!(facts.iter().any(|own| own == fact), "`{fact}` is not among {facts:#?}");
    }
}
