//! What a release has stored opens whole in every later one. Each folder under `stored` holds
//! files that the release of its name wrote; never make them again.

use std::path::Path;

use serde_json::Value;

use crate::daikon::{Facts, STACK};
use crate::workspace::Workspace;

fn stored() -> Workspace {
    let orders = include_str!("../../../../examples/tables/orders.csv");
    let workspace = Workspace::with(&[("stack.dtrace", STACK), ("orders.csv", orders)]);
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/stored/0.1.0");
    for file in folder.read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), workspace.path(file.file_name())).unwrap();
    }
    workspace
}

/// Whether `new` has everything that `old` has.
fn contains(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| contains(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| contains(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn reports_lose_nothing_in_reading() {
    let workspace = stored();
    for name in ["division.json", "orders.json", "stack.inv.gz"] {
        let path = workspace.path(name);
        let text = invaria::trace::Source::open(&path).unwrap().into_text(1).unwrap();
        let again = serde_json::to_value(invaria::guard::read_report(&path).unwrap()).unwrap();
        assert!(contains(&again, &serde_json::from_str(&text).unwrap()), "{name}");
    }
}

#[test]
fn every_saved_fact_is_still_checked() {
    let workspace = stored();
    for files in ["orders.json orders.csv", "stack.inv.gz stack.dtrace", "stack.txt stack.dtrace"] {
        let outcome = workspace.run(&format!("check {files} --all --format json"));
        let report: invaria::Report = serde_json::from_str(&outcome.out).expect(&outcome.err);
        let facts: Vec<_> = report.points.iter().flat_map(|point| &point.invariants).collect();
        assert!(outcome.code == 0 && facts.len() > 5, "{files}");
        assert!(facts.iter().all(|fact| fact.checked > Some(0)), "{files}");
    }
}

#[test]
fn summaries_give_what_their_traces_give() {
    let workspace = stored();
    for (summary, trace) in [("stack.summary", "stack.dtrace"), ("orders.summary", "orders.csv")] {
        assert_eq!(workspace.run(&format!("merge {summary}")).out, workspace.run(trace).out);
        workspace.run(&format!("{trace} --summary new.summary"));
        let merged = workspace.run(&format!("merge {summary} new.summary"));
        assert_eq!(merged.out, workspace.run(&format!("{trace} {trace}")).out);
    }
    // Most rows of this one were dropped under a certificate.
    Facts::of(&workspace, "merge screened.summary")
        .include(&["rows: y == 3*x + 1", "rows: n == size(a)"]);
}
