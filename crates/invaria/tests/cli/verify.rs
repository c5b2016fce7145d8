//! `verify`, and the proofs that it hands to other tools.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::workspace::Workspace;

const TRANSFER: &str = include_str!("../../../../examples/transfer.smt2");
const CUBES: &str = include_str!("../../../../examples/cubes.c");

/// What Z3 answers to `problem`, word by word.
fn z3(problem: &str) -> Vec<String> {
    let mut solver =
        Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    solver.stdin.take().unwrap().write_all(problem.as_bytes()).unwrap();
    let answer = solver.wait_with_output().unwrap().stdout;
    String::from_utf8(answer).unwrap().split_whitespace().map(String::from).collect()
}

fn verdict(body: &str, options: &str) -> i32 {
    let workspace = Workspace::with(&[("a.c", &format!("int main() {{ {body} }}"))]);
    workspace.run(&format!("verify a.c --check assert {options}")).code
}

#[test]
fn proves_loops_with_phases_flags_and_periods() {
    for body in [
        "int x = 0, y = 50; while (x < 100) { x++; if (x > 50) y++; } assert(y == 100);",
        "int n, x = n; while (x > 0) x--; assert(x == 0 || n < 0);",
        "int on = 0, a = 0, b = 0; while (go()) { if (on) b++; else a++; on = !on; } assert(on || a == b);",
        "int a = 1, b = 2, c = 3; while (go()) { int t = a; a = b; b = c; c = t; } assert(a != b);",
        "int n, k, j = 0; assume(k > n && n > 0); while (j < n) { j++; k--; } assert(k > 0);",
        "unsigned x = 0; while (go()) x += 6; assert(x % 2 == 0);",
    ] {
        assert_eq!(verdict(body, "--solver none"), 0, "{body}");
    }
}

#[test]
fn proves_array_loops_through_the_solver() {
    let maximum = "int a[30], m = a[0], k; for (int i = 0; i < 30; i++) if (a[i] > m) m = a[i];
        assume(0 <= k && k < 30); assert(a[k] <= m);";
    assert_eq!(verdict(maximum, ""), 0);
    assert_eq!(verdict(&maximum.replace("a[k] <= m", "a[k] < m"), ""), 1);
}

#[test]
fn finds_a_deep_failure_and_keeps_the_proof_beside_it() {
    let thermostat = include_str!("../../../../examples/thermostat.c");
    let outcome = Workspace::with(&[("a.c", thermostat)]).run("verify a.c --solver none");
    assert_eq!(outcome.code, 1);
    for line in [
        "proved   a.c:13  assert: heat <= ticks",
        "broken   a.c:14  assert: heat == 0",
        "2 assertions: 1 proved, 1 broken",
    ] {
        assert!(outcome.out.contains(line), "{outcome:?}");
    }
}

#[test]
fn a_failure_that_rests_on_an_overflow_or_on_a_guess_is_not_reported() {
    assert_eq!(verdict("int x; assume(x > 0); assert(x + x <= 2147483647L);", "--solver none"), 3);
    assert_eq!(verdict("double sin(double); assert(sin(0.5) < 0.9);", "--solver none"), 3);
}

#[test]
fn a_counterexample_keeps_to_the_types_of_its_arrays() {
    assert_ne!(verdict("int a[2]; assert(a[1] < 3000000000L);", "--solver none"), 1);
}

#[test]
fn nothing_to_check_is_not_a_success() {
    assert_eq!(verdict("return 0;", ""), 3);
}

#[test]
fn z3_confirms_a_certificate_and_rejects_a_falsified_one() {
    let workspace = Workspace::with(&[("a.c", CUBES)]);
    assert_eq!(
        workspace.run("verify a.c --check assert --solver none --certificate proof.smt2").code,
        0
    );
    let certificate = std::fs::read_to_string(workspace.path("proof.smt2")).unwrap();
    let answers = z3(&certificate);
    assert!(answers.len() >= 3 && answers.iter().all(|answer| answer == "unsat"), "{answers:?}");

    let falsify = |line: &str| {
        if line.starts_with("(define-fun") { line.replace("(* 4 ", "(* 5 ") } else { line.into() }
    };
    let falsified: Vec<String> = certificate.lines().map(falsify).collect();
    assert!(z3(&falsified.join("\n")).contains(&"sat".into()));
}

#[test]
fn z3_confirms_a_horn_model_and_rejects_a_falsified_one() {
    let outcome =
        Workspace::with(&[("a.smt2", TRANSFER)]).run("verify a.smt2 --format smt2 --solver none");
    let definition = outcome.out.strip_prefix("sat\n(\n").unwrap().strip_suffix(")\n").unwrap();
    let with = |definition: &str| {
        TRANSFER
            .replace("(set-logic HORN)", "")
            .replace("(declare-fun heaps (Int Int Int) Bool)", definition)
    };
    assert_eq!(z3(&with(definition)), ["sat"]);
    assert_eq!(z3(&with(&definition.replace("(+ ", "(+ 1 "))), ["unsat"]);
}

#[test]
fn rules_and_queries_answer_the_other_way_round() {
    let rules = "(declare-rel up (Int)) (declare-rel bad ()) (declare-var x Int)
        (rule (up 0)) (rule (=> (and (up x) (< x 9000)) (up (+ x 3)))) (rule (=> (and (up x) (= x LIMIT)) bad))
        (query bad)";
    for (limit, answer) in [("6000", "sat"), ("6001", "unsat")] {
        let workspace = Workspace::with(&[("a.smt2", &rules.replace("LIMIT", limit))]);
        assert_eq!(
            workspace.run("verify a.smt2 --format smt2 --solver none").out.lines().next(),
            Some(answer)
        );
    }
}

#[test]
fn solves_a_sygus_problem_in_its_own_names() {
    let problem = "(set-logic LIA) (synth-inv keep ((n Int) (m Int)))
        (define-fun pre ((n Int) (m Int)) Bool (and (= n 0) (= m 0)))
        (define-fun trans ((n Int) (m Int) (n! Int) (m! Int)) Bool (and (= n! (+ n 1)) (= m! (+ m 2))))
        (define-fun post ((n Int) (m Int)) Bool (=> (= n 7) (= m 14)))
        (inv-constraint keep pre trans post) (check-synth)";
    let outcome =
        Workspace::with(&[("a.sl", problem)]).run("verify a.sl --format sygus --solver none");
    assert_eq!(outcome.out, "(\n  (define-fun keep ((n Int) (m Int)) Bool (= m (* 2 n)))\n)\n");
}

#[test]
fn bad_clauses_are_refused_at_their_line() {
    for (clause, message) in [
        ("(assert (=> (and (p 1) (p 2)) (p 3)))", "only linear Horn clauses"),
        ("(assert (= (p 1) (p 2)))", "no Horn clause"),
        ("(assert (p true))", "`p` is unknown, or does not take these operands"),
        ("(assert (p 1)", "never closed"),
        ("(assert (p 1)) (query p)", "not supported beside rules"),
    ] {
        let workspace =
            Workspace::with(&[("a.smt2", &format!("(declare-fun p (Int) Bool)\n{clause}\n"))]);
        let outcome = workspace.run("verify a.smt2");
        assert!(
            outcome.code == 2 && outcome.err.contains(message) && outcome.err.contains("a.smt2:2"),
            "{outcome:?}"
        );
    }
}
