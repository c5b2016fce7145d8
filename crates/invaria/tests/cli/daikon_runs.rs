//! Several runs and shards of a traced program, whose declarations may differ.

use std::process::Command;

use fastrand::Rng;

use crate::daikon::{Facts, STACK, Trace};
use crate::workspace::Workspace;

/// Calls of a method that adds `n` to `this.total`. Another version of its class has the field
/// `this.twice` too, and declares it first.
fn run(seed: u64, has_twice: bool) -> String {
    let (mut trace, mut random) = (Trace::default(), Rng::with_seed(seed));
    let fields = if has_twice { "this.twice this.total" } else { "this.total" };
    let declared = fields.split(' ').map(|name| format!("{name}\nint\nint\n-1\n"));
    trace.text = format!("DECLARE\nC:::OBJECT\n{}\n", declared.collect::<String>());
    for _ in 0..80 {
        let (total, n) = (random.i64(0..500), random.i64(1..90));
        for (point, total) in [("C.add(int):::ENTER", total), ("C.add(int):::EXIT9", total + n)] {
            let values: [&dyn std::fmt::Debug; 3] = [&(2 * total), &total, &n];
            trace.at(point, &format!("{fields} n"), &values[usize::from(!has_twice)..]);
        }
    }
    trace.text
}

#[test]
fn runs_with_other_variables_count_together_and_as_shards() {
    let (old, new) = (run(1, false), run(2, true));
    let workspace = Workspace::with(&[
        ("a.dtrace", &old),
        ("b.dtrace", &new),
        ("ab.dtrace", &(old.clone() + &new)),
    ]);
    for name in ["a", "b"] {
        assert_eq!(workspace.run(&format!("{name}.dtrace --summary {name}.sum")).code, 0);
    }
    let whole = workspace.run("a.dtrace b.dtrace");
    assert_eq!((whole.code, &whole.err[..]), (0, ""));
    assert_eq!(workspace.run("ab.dtrace").out, whole.out);
    assert_eq!(workspace.run("merge b.sum a.sum").out, whole.out);
    for arguments in ["a.dtrace b.dtrace", "b.dtrace a.dtrace"] {
        let facts = Facts::of(&workspace, arguments);
        facts.include(&["C OBJECT: this.twice == 2*this.total"]);
        assert_eq!(facts.count("this.twice == 2*this.total"), 1, "{facts:#?}");
    }
    assert!(whole.out.contains("(holds on 160 of 320 rows)"), "{whole:?}");
    assert_eq!(workspace.run("a.dtrace b.dtrace --format json -o r.json").code, 0);
    assert_eq!(workspace.run("check r.json b.dtrace a.dtrace").code, 0);
}

#[test]
fn a_constant_that_differs_between_shards_is_not_taken_for_granted() {
    let trace = |limit: i64| {
        let samples = (0..90).map(|n| format!("p:::POINT\nx\n{}\n1\n\n", n % (limit + 1)));
        format!(
            "DECLARE\np:::POINT\nN\nint\nint = {limit}\n1\nx\nint\nint\n1\n\n{}",
            samples.collect::<String>()
        )
    };
    let workspace = Workspace::with(&[("a.dtrace", &trace(5)), ("b.dtrace", &trace(9))]);
    workspace.run("a.dtrace --summary a.sum");
    workspace.run("b.dtrace --summary b.sum");
    Facts::of(&workspace, "merge a.sum b.sum")
        .include(&["p POINT: N == 5 || N == 9", "p POINT: x <= N"]);
    assert_eq!(workspace.run("merge a.sum b.sum").out, workspace.run("a.dtrace b.dtrace").out);
}

#[test]
fn shards_under_gnu_parallel_give_what_the_whole_gives() {
    let first = "\nStack.Stack(int):::ENTER";
    let (declarations, samples) = STACK.split_at(STACK.find(first).unwrap());
    let workspace = Workspace::with(&[("s.decls", declarations), ("whole.dtrace", samples)]);
    let mut shards = vec![String::new(); 4];
    samples
        .split(first)
        .skip(1)
        .enumerate()
        .for_each(|(at, life)| shards[at % 4].extend([first, life]));
    for (at, shard) in shards.iter().enumerate() {
        std::fs::write(workspace.path(format!("{at}.dtrace")), shard).unwrap();
    }
    let split = Command::new("parallel")
        .args(["-j2", env!("CARGO_BIN_EXE_invaria"), "s.decls {}.dtrace --summary {}.sum"])
        .args([":::", "0", "1", "2", "3"])
        .current_dir(workspace.path(""))
        .env("PARALLEL_HOME", workspace.path(""))
        .output()
        .unwrap();
    assert!(split.status.success(), "{split:?}");
    let whole = workspace.run("s.decls whole.dtrace").out;
    assert_eq!(workspace.run("merge 2.sum 0.sum 3.sum 1.sum").out, whole);
    assert_eq!(workspace.run("merge 3.sum 1.sum --summary odd.sum").code, 0);
    assert_eq!(workspace.run("merge odd.sum 2.sum 0.sum").out, whole);
}

#[test]
fn a_sample_that_lacks_a_variable_does_not_end_the_trace() {
    let holed = STACK.replacen("this.top\n0\n1\n", "", 1);
    let outcome = Workspace::with(&[("s.dtrace", &holed)]).run("s.dtrace");
    assert!(
        outcome.code == 3 && outcome.out.contains("Stack:::OBJECT  330 samples"),
        "{outcome:?}"
    );
    assert!(outcome.err.contains("lacks `this.top`, which counts as missing"), "{outcome:?}");
}
