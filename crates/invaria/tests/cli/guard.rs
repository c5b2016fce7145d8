//! `check`, `diff`, `weak-spots` and `merge`.

use std::io::{Read, Write};
use std::process::Command;

use serde_json::{Value, json};

use crate::tables::{run, table};
use crate::workspace::Workspace;

/// A folder with `old.csv`, and the report `base.json` of it.
fn with_baseline(old: &str, others: &[(&str, &str)]) -> Workspace {
    let workspace = Workspace::with(&[&[("old.csv", old)], others].concat());
    assert_eq!(workspace.run("old.csv --format json -o base.json").code, 0);
    workspace
}

fn line() -> String {
    table("x,y", 200, |random| {
        let x = random.i64(-9000..9000);
        format!("{x},{}", 3 * x + 1)
    })
}

#[test]
fn the_first_breaking_sample_is_shown_and_fails_the_check() {
    let workspace = with_baseline(&line(), &[("new.csv", "y,x\n4,1\n\n8,2\n,3\n0,0\n")]);
    assert_eq!(
        run(&workspace, "check base.json old.csv"),
        (0, "Checked 1 fact: 0 broken.\n".into())
    );
    let expected = "rows  4 samples
  broken   y == 3*x + 1  (by 2 of 3 samples)
           first at new.csv:4: x = 2, y = 8

Checked 1 fact: 1 broken.
";
    assert_eq!(run(&workspace, "check base.json new.csv"), (1, expected.into()));
    let report: Value =
        serde_json::from_str(&workspace.run("check base.json new.csv --format json").out).unwrap();
    assert_eq!(report["points"][0]["invariants"][0]["violations"], 2);
}

#[test]
fn checking_nothing_or_losing_a_variable_is_no_pass() {
    let files = [("other.csv", "v; I x; I y\nv; 1; 4\n"), ("narrow.csv", "x\n1\n")];
    let workspace = with_baseline(&line(), &files);
    let (code, out) = run(&workspace, "check base.json other.csv");
    assert!(code == 3 && out.starts_with("No samples at 1 point:\n  rows\n"), "{out}");
    let (code, out) = run(&workspace, "check base.json narrow.csv");
    assert!(code == 3 && out.contains("no variable is called `y`"), "{out}");
}

#[test]
fn a_fraction_breaks_a_congruence() {
    let old = table("x", 200, |random| (8 * random.i64(-900..900)).to_string());
    let (code, out) =
        run(&with_baseline(&old, &[("new.csv", "x\n8.5\n")]), "check base.json new.csv");
    assert!(code == 1 && out.contains("broken   x % 8 == 0"), "{out}");
}

#[test]
fn clocks_addresses_and_paths_are_excused() {
    let log = |day: i64, folder: &str, base: i64| {
        table("t,input,block,n,m", 200, |random| {
            let (n, block) = (random.i64(-9000..9000), (1 << 46) + base + 16 * random.i64(1..4));
            format!("{},/{folder}/in,{block},{n},{}", 1_700_000_000 + day + random.i64(0..3), 2 * n)
        })
    };
    let workspace = with_baseline(&log(0, "a", 0), &[("new.csv", &log(86_400, "b", 4096))]);
    let (code, out) = run(&workspace, "check base.json new.csv");
    let excuses = ["t is a clock", "input is a path", "block is an address"];
    assert!(code == 0 && excuses.iter().all(|excuse| out.contains(excuse)), "{out}");
    assert_eq!(workspace.run("check base.json new.csv --all").code, 1);
}

#[test]
fn a_name_excuses_a_bound_but_no_law() {
    let trips = |longest: i64, detour: i64| {
        table("speed,time,distance", 400, |random| {
            let (speed, time) = (random.i64(-900..900), random.i64(0..=longest));
            format!("{speed},{time},{}", speed * time + detour)
        })
    };
    let files = [("slow.csv", &*trips(40, 0)), ("wrong.csv", &*trips(12, 1))];
    let workspace = with_baseline(&trips(12, 0), &files);
    let (code, out) = run(&workspace, "check base.json slow.csv");
    assert!(code == 0 && out.contains("time is a clock"), "{out}");
    let (code, out) = run(&workspace, "check base.json wrong.csv");
    assert!(code == 1 && out.contains("broken   distance == speed*time"), "{out}");
}

#[test]
fn a_rejected_fact_stays_rejected_in_a_new_baseline() {
    let rows = |top: i64| {
        table("k,x,y", 400, |random| {
            let x = random.i64(-9000..9000);
            format!("{},{x},{}", random.i64(0..=top), x + 7)
        })
    };
    let workspace = with_baseline(&rows(12), &[("new.csv", &rows(30)), ("less.csv", &rows(11))]);
    assert_eq!(workspace.run("check base.json new.csv --reject-broken").code, 1);
    let rejected = std::fs::read_to_string(workspace.path("base.rejected")).unwrap();
    assert_eq!(rejected, "[rows]\nk <= 12\n");
    assert_eq!(workspace.run("less.csv --format json -o base.json").code, 0);
    let (code, out) = run(&workspace, "check base.json new.csv");
    assert!(code == 0 && out.contains("excused  k <= 11  (rejected;"), "{out}");
}

#[test]
fn written_facts_and_the_text_view_are_baselines_too() {
    let trace = "a; I x; I y\nb; I x\na; 1; 2\nb; -1\na; 3; 3\n";
    let facts = "# ours\nx < y\n\n[b*]\n-1 <= x <= 0\n";
    let files = [("t.csv", trace), ("facts.txt", facts), ("typo.txt", "x > 0\nx < z\n")];
    let workspace = with_baseline(&line(), &files);
    let (code, out) = run(&workspace, "check facts.txt t.csv");
    assert!(
        code == 1 && out.ends_with("t.csv:5: x = 3, y = 3\n\nChecked 2 facts: 1 broken.\n"),
        "{out}"
    );
    let typo = workspace.run("check typo.txt t.csv");
    assert!(
        typo.code == 2 && typo.err.contains("typo.txt:2") && typo.err.contains("`z`"),
        "{typo:?}"
    );
    assert_eq!(workspace.run("old.csv -o view.txt").code, 0);
    assert_eq!(
        run(&workspace, "check view.txt old.csv"),
        (0, "Checked 1 fact: 0 broken.\n".into())
    );
}

#[test]
fn points_match_when_their_lines_have_moved() {
    let facts = "[f:loop@10]\nx == 1\n[f:loop@12]\nx == 2\n[f:loop@20]\nx == 3\n";
    let trace = |points: &[(u32, u32)]| -> String {
        points.iter().map(|(at, x)| format!("f:loop@{at}; I x\nf:loop@{at}; {x}\n")).collect()
    };
    for (points, code) in [
        (&[(12, 1), (15, 2), (29, 3)][..], 0),
        (&[(14, 2), (22, 3)], 0),
        (&[(13, 3)], 0),
        (&[(12, 3)], 1),
        (&[(12, 2), (15, 1), (29, 3)], 1),
    ] {
        let workspace = Workspace::with(&[("facts.txt", facts), ("t.csv", &trace(points))]);
        assert_eq!(workspace.run("check facts.txt t.csv").code, code, "{points:?}");
    }
}

fn report(points: &[(&str, &[&str])]) -> Value {
    let variables = ["x", "y", "z"].map(|name| json!({"name": name, "type": "int"}));
    let point = |(name, facts): &(&str, &[&str])| {
        let facts: Vec<_> = facts.iter().map(|text| json!({"text": text})).collect();
        json!({"name": name, "samples": 50, "variables": variables, "invariants": facts})
    };
    json!({"format": 1, "complete": true, "points": points.iter().map(point).collect::<Vec<_>>()})
}

fn diff(old: &Value, new: &Value, options: &str) -> (i32, String) {
    let workspace = Workspace::with(&[("a.json", &old.to_string()), ("b.json", &new.to_string())]);
    let outcome = workspace.run(&format!("diff a.json b.json {options}"));
    (outcome.code, outcome.out + &outcome.err)
}

#[test]
fn reports_are_compared_by_meaning() {
    let old = report(&[("f:loop@3", &["x == y + 1", "x >= 5", "z <= 9", "z % 2 == 0"])]);
    let same = report(&[("f:loop@8", &["y == x - 1", "y > 3", "z < 10", "(z + 2) % 2 == 0"])]);
    let unchanged = "0 lost, 0 weakened, 0 strengthened, 0 gained.\n";
    assert_eq!(diff(&old, &same, ""), (0, unchanged.into()));

    let new = report(&[("f:loop@3", &["x == y + 1", "x >= 0", "z <= 4", "z < x*x + 1"])]);
    let expected = "f:loop@3
  lost          z % 2 == 0
  weakened      x >= 5  ->  x >= 0
  strengthened  z <= 9  ->  z <= 4

1 lost, 1 weakened, 1 strengthened, 0 gained.
";
    assert_eq!(diff(&old, &new, ""), (1, expected.into()));
    let (code, out) = diff(&report(&[("g", &[])]), &report(&[("g", &["x > 0"])]), "");
    assert!(code == 0 && out.contains("gained        x > 0"), "{out}");
}

#[test]
fn a_fact_that_moves_to_a_parent_is_kept_and_one_that_loses_its_proof_is_not() {
    let old = report(&[("object", &[]), ("exit", &["y >= 0"])]);
    let mut new = report(&[("object", &["x >= 0"]), ("exit", &[])]);
    new["points"][1]["parents"] = json!([{"name": "object", "renamed": {"x": "y"}}]);
    assert_eq!(diff(&old, &new, "").0, 0);

    let mut proved = old.clone();
    proved["points"][1]["invariants"][0]["status"] = json!("proved");
    let (code, out) = diff(&proved, &old, "");
    assert!(code == 1 && out.contains("y >= 0  ->  no longer proved"), "{out}");
}

#[test]
fn an_incomplete_or_newer_report_is_refused() {
    let whole = report(&[("p", &["x > 0"])]);
    let (mut cut, mut newer) = (whole.clone(), json!({"format": 2, "points": 0}));
    cut["complete"] = json!(false);
    let (code, out) = diff(&cut, &whole, "");
    assert!(code == 2 && out.contains("--allow-incomplete"), "{out}");
    assert_eq!(diff(&cut, &whole, "--allow-incomplete").0, 0);
    newer["complete"] = json!(true);
    let (code, out) = diff(&newer, &whole, "");
    assert!(code == 2 && out.contains("format 2") && out.contains("a newer invaria"), "{out}");
}

#[test]
fn weak_spots_are_listed() {
    let point = |name: &str, samples: u32, variables: Value| json!({"name": name, "samples": samples, "variables": variables});
    let always = |name, role| json!([{"name": name, "type": "int", "role": role, "always": "0"}]);
    let points = [
        point("open():::ENTER", 40, always("mode", "parameter")),
        point("open():::EXIT", 40, always("return", "result")),
        point("open():::EXIT7", 0, json!([])),
        point("close():::ENTER", 40, json!([])),
        point("seek():::ENTER", 1, json!([])),
        point("seek():::EXIT9", 1, json!([])),
        point("lock():::ENTER", 0, json!([])),
        point("lock():::EXIT3", 0, json!([])),
    ];
    let report = json!({"format": 1, "complete": true, "points": points}).to_string();
    let expected = "Never reached\n  open():::EXIT7\n  lock()\n
Seldom reached\n  seek(): 1 time\n
Parameters that never varied\n  open(): mode is 0, 40 times\n
Results that were always the same\n  open(): return is 0, 40 times\n
Functions that were called equally often\n  40 times: close(), open()\n";
    let workspace = Workspace::with(&[
        ("r.json", &report),
        ("t.csv", &format!("a,b\n{}", "1,2\n1,3\n".repeat(5))),
    ]);
    assert_eq!(run(&workspace, "weak-spots r.json"), (0, expected.into()));
    let constant = "Variables that never varied\n  rows: a is 1, 10 times\n";
    assert_eq!(run(&workspace, "t.csv --format weak-spots"), (0, constant.into()));
}

#[test]
fn shards_under_gnu_parallel_give_what_the_whole_gives() {
    // `z` is `x` in all but one row, and `w` is whole in all but another.
    let mut row = 0;
    let whole = table("x,y,z,k,w", 12_000, |random| {
        row += 1;
        let (x, w) = (random.i64(-90_000..90_000), if row == 11_000 { ".5" } else { "" });
        format!("{x},{},{},{},3{w}", 5 * x - 2, x + i64::from(row == 7000), random.i64(1..=12))
    });
    let workspace = Workspace::with(&[("whole.csv", &whole)]);
    let split = Command::new("parallel")
        .args(["--pipepart", "-a", "whole.csv", "--header", ":", "--block", "80k", "-j2"])
        .args([env!("CARGO_BIN_EXE_invaria"), "--input csv - --summary {#}.summary"])
        .current_dir(workspace.path(""))
        .env("PARALLEL_HOME", workspace.path(""))
        .output()
        .unwrap();
    assert!(split.status.success() && !workspace.path("5.summary").exists(), "{split:?}");
    let expected = run(&workspace, "whole.csv");
    assert!(expected.1.contains("y == 5*x - 2") && !expected.1.contains("z == x"), "{expected:?}");
    assert_eq!(run(&workspace, "merge 3.summary 1.summary 4.summary 2.summary"), expected);
    assert_eq!(workspace.run("merge 4.summary 2.summary --summary even.summary").code, 0);
    assert_eq!(run(&workspace, "merge even.summary 3.summary 1.summary"), expected);
}

#[test]
fn a_summary_that_cannot_be_trusted_is_refused() {
    let workspace = Workspace::with(&[("a.csv", &line()), ("cut.csv", &(line() + "7\n"))]);
    for arguments in
        ["a.csv --summary a", "cut.csv --summary cut", "a.csv --degree 1 --summary low"]
    {
        workspace.run(arguments);
    }
    let bytes = std::fs::read(workspace.path("a")).unwrap();
    std::fs::write(workspace.path("half"), &bytes[..bytes.len() - 6]).unwrap();
    let mut text = String::new();
    flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
    let file = std::fs::File::create(workspace.path("newer")).unwrap();
    let mut newer = flate2::write::GzEncoder::new(file, flate2::Compression::fast());
    newer.write_all(text.replacen("summary 1", "summary 9", 1).as_bytes()).unwrap();
    newer.finish().unwrap();
    for (other, message) in [
        ("cut", "incomplete"),
        ("low", "other options"),
        ("half", "damaged"),
        ("newer", "a newer invaria"),
        ("a.csv", "no summary"),
        ("./a", "given twice"),
    ] {
        let outcome = workspace.run(&format!("merge a {other}"));
        assert!(outcome.code == 2 && outcome.err.contains(message), "{outcome:?}");
    }
    let (code, out) = run(&workspace, "merge a cut --allow-incomplete");
    assert!(code == 3 && out.starts_with("rows  400 samples"), "{out}");
}

#[test]
fn the_numbered_exits_of_a_function_that_gains_one_are_excused() {
    let old = report(&[("f:::EXIT3", &["x >= 0"]), ("f:::EXIT5", &["y < z"])]);
    let split =
        report(&[("f:::EXIT3", &["x >= 0"]), ("f:::EXIT5", &[]), ("f:::EXIT7", &["y < z"])]);
    assert_eq!([diff(&old, &split, "").0, diff(&old, &split, "--all").0], [0, 1]);
    assert_eq!(diff(&old, &report(&[("f:::EXIT3", &["x >= 0"]), ("f:::EXIT5", &[])]), "").0, 1);
}

#[test]
fn a_sampled_point_fails_only_on_evidence() {
    let sampled = |facts: &[&str], samples: u64| {
        let mut report = report(&[("f:::EXIT", facts)]);
        report["points"][0]["notes"] = json!(["only some visits were sampled"]);
        report["points"][0]["samples"] = json!(samples);
        report
    };
    let (order, law) = (sampled(&["x <= y"], 50), sampled(&["x == y + 1"], 50));
    let (code, out) = diff(&order, &sampled(&[], 50), "");
    assert!(code == 0 && out.contains("(excused: other calls were sampled)"), "{out}");
    assert_eq!(diff(&order, &sampled(&[], 50), "--all").0, 1);
    assert_eq!(diff(&order, &sampled(&["x > y"], 60), "").0, 1);
    assert_eq!(diff(&law, &sampled(&[], 60), "").0, 0);
    assert_eq!(diff(&law, &sampled(&[], 50), "").0, 1);
    assert_eq!(diff(&law, &sampled(&["x == y + 2"], 60), "").0, 1);
}

#[test]
fn a_fact_lapses_with_its_sequence_or_its_type_but_not_with_a_number() {
    let code = |name: &str, now: Value| {
        let mut old = report(&[("f:::EXIT", &[&format!("{name} >= 1")])]);
        let mut new = report(&[("f:::EXIT", &[])]);
        old["points"][0]["variables"] = json!([{"name": name, "type": "int"}]);
        new["points"][0]["variables"] = now;
        diff(&old, &new, "").0
    };
    assert_eq!(code("size(a[])", json!([])), 0);
    assert_eq!(code("x", json!([{"name": "x", "type": "pointer"}])), 0);
    assert_eq!(code("x", json!([{"name": "x", "type": "real"}])), 1);
    assert_eq!(code("x", json!([])), 1);
}

#[test]
fn an_object_with_a_sampled_method_guards_what_held_on_all_its_samples() {
    let new = report(&[("C:::OBJECT", &[]), ("C.f:::ENTER", &[])]);
    let mut old = report(&[("C:::OBJECT", &["x == y"]), ("C.f:::ENTER", &[])]);
    old["points"][1]["parents"] = json!([{"name": "C:::OBJECT"}]);
    old["points"][1]["notes"] = json!(["only some visits were sampled"]);
    for (support, code) in [(40, 0), (50, 1)] {
        old["points"][0]["invariants"][0]["support"] = json!(support);
        assert_eq!(diff(&old, &new, "").0, code, "{support}");
    }
}
