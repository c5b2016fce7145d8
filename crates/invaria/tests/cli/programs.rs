//! `infer` on C programs.

use serde_json::Value;

use crate::workspace::Workspace;

const DIVISION: &str = include_str!("../../../../examples/division.c");

/// The facts at the first point whose name contains `point`, each after its status.
fn facts(source: &str, options: &str, point: &str) -> Vec<String> {
    let outcome = Workspace::with(&[("a.c", source)]).run(&format!("a.c --format json {options}"));
    assert_eq!(outcome.code, 0, "{outcome:?}");
    let report: Value = serde_json::from_str(&outcome.out).unwrap();
    let points = report["points"].as_array().unwrap();
    let found = points.iter().find(|own| own["name"].as_str().unwrap().contains(point)).unwrap();
    let line = |fact: &Value| {
        format!("{} {}", fact["status"].as_str().unwrap(), fact["text"].as_str().unwrap())
    };
    found["invariants"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn finds(source: &str, options: &str, point: &str, wanted: &str) {
    let found = facts(source, options, point);
    assert!(found.iter().any(|fact| fact == wanted), "{wanted} is not among {found:#?}");
}

const ALONE: &str = "--solver none";

#[test]
fn proves_a_short_list_without_a_solver() {
    assert_eq!(
        facts(DIVISION, ALONE, "loop"),
        ["proved x == y*q + r", "proved x >= 0", "proved y >= 1", "proved q >= 0", "proved r >= 0"]
    );
}

#[test]
fn follows_a_pointer_through_a_buffer() {
    let checksum = include_str!("../../../../examples/checksum.c");
    finds(checksum, ALONE, "loop", "proved orig(len) == buf - orig(buf) + len");
}

#[test]
fn reaches_past_a_long_loop_and_a_narrow_assumption() {
    let source = "int mainQ(int a, int b) {
        vassume(a == 7919 * b + 3);
        int i = 0, s = a;
        while (i < 100000) { i++; s += b; }
        vtrace1(b, s);
    }
    void vtrace1(int b, int s) {}";
    finds(source, ALONE, "vtrace1", "proved s == 107919*b + 3");
}

#[test]
fn finds_inequalities_that_no_template_has() {
    let source = "void f(void) { int x = 0, y = 0; while (more()) { x += 2; if (pick()) y++; } }";
    finds(source, ALONE, "loop", "proved 2*y <= x");
}

#[test]
fn solves_a_step_counter_into_its_cost() {
    let source = "int f(int n) { int t = 0; for (int i = 0; i < n; i++) t++; return t; }";
    finds(source, ALONE, "exit", "proved return == max(0, n)");
}

#[test]
fn uses_the_terms_that_it_is_given() {
    let source = "void f(int k) { int n = 0, p = 1; while (n < k && n < 20) { n++; p *= 2; } }";
    finds(source, "--solver none --term 2^n", "loop", "proved p == 2^n");
}

#[test]
fn summarises_recursion() {
    let source = "int twice(int n) { return n == 0 ? 0 : 2 + twice(n - 1); }
        int mainQ(int n) { assume(n >= 0); return twice(n); }";
    finds(source, ALONE, "twice:exit", "proved return == 2*n");
}

#[test]
fn a_rare_branch_is_not_overlooked() {
    let source =
        "void f(int n) { int i = 0, x = 0; while (i < n) { i++; x += i == 54321 ? 2 : 1; } }";
    let found = facts(source, ALONE, "loop");
    assert!(
        !found.iter().any(|fact| fact.ends_with(" i == x") || fact.ends_with(" x == i")),
        "{found:#?}"
    );
}

#[test]
fn an_unreachable_point_has_the_one_invariant_false() {
    let source = "void f(int x) {\n if (x > 0 && x < 0)\n while (more()) x++;\n}";
    assert_eq!(facts(source, ALONE, "loop"), ["proved false"]);
}

#[test]
fn proves_facts_about_all_the_elements_of_an_array() {
    let source = "int main(void) { int a[20], i; for (i = 0; i < 20; i++) a[i] = 3; return 0; }";
    finds(source, ALONE, "loop", "proved forall j in [0, i): a[j] == 3");
}

const ARRAYS: &str = include_str!("../../../../examples/arrays.c");

#[test]
fn gives_the_contracts_of_functions_over_pointers() {
    for (entry, wanted) in [
        ("index_of", "forall i in [0, return): items[i] != key"),
        ("index_of", "return < count ==> items[return] == key"),
        ("length", "forall i in [0, return): text[i] != 0"),
        ("flip", "forall i in [0, count): items[count - i - 1] == orig(items[i])"),
        (
            "double_into",
            "separated(to, from, count) ==> (forall i in [0, count): to[i] == 2*from[i])",
        ),
    ] {
        let options = format!("{ALONE} --entry {entry}");
        finds(ARRAYS, &options, &format!("{entry}:exit"), &format!("proved {wanted}"));
    }
}

#[test]
fn a_copy_that_may_overlap_is_proved_only_on_condition() {
    let found = facts(ARRAYS, "--entry double_into", "exit");
    assert!(!found.iter().any(|fact| fact.starts_with("proved forall")), "{found:#?}");
}

#[test]
fn tells_the_ways_out_of_a_function_apart() {
    let source = "struct queue { int size, room; };
        int admit(struct queue *q) { if (q->size >= q->room) return 0; q->size++; return 1; }";
    finds(source, ALONE, "exit", "proved orig(q->size) < q->room ==> return == 1");
}

#[test]
fn without_checks_nothing_is_proved_and_the_samples_can_be_saved() {
    let workspace = Workspace::with(&[("a.c", DIVISION)]);
    let outcome = workspace.run("a.c --no-check --save-trace runs.csv");
    assert!(
        outcome.out.contains("likely   x == y*q + r") && !outcome.out.contains("proved"),
        "{outcome:?}"
    );
    assert!(workspace.run("runs.csv").out.contains("x == y*q + r"));
}

#[test]
fn the_same_input_gives_the_same_bytes_on_any_number_of_threads() {
    let source = [DIVISION, include_str!("../../../../examples/cubes.c")].concat();
    let workspace = Workspace::with(&[("a.c", &source)]);
    assert_eq!(
        workspace.run("a.c --solver none --jobs 1").out,
        workspace.run("a.c --solver none --jobs 3").out
    );
}

#[test]
fn a_deadline_gives_what_is_established_and_says_so() {
    let outcome = Workspace::with(&[("a.c", DIVISION)]).run("a.c --timeout 0");
    assert_eq!(outcome.code, 3);
    assert!(outcome.out.ends_with("Incomplete: cut short by the deadline.\n"), "{outcome:?}");
}

#[test]
fn a_broken_solver_changes_nothing_but_strength() {
    let source = "int main(void) { int a[9], i; for (i = 0; i < 9; i++) a[i] = 3; return 0; }";
    let alone = facts(source, ALONE, "loop");
    for solver in ["no-such-solver", "false", "'sleep 600'", "cat"] {
        assert_eq!(facts(source, &format!("--solver {solver}"), "loop"), alone, "{solver}");
    }
}

#[test]
fn finds_the_equation_behind_a_loop_that_runs_are_too_short_for() {
    let source = "unsigned digest(const unsigned char *data, unsigned long left) {
        unsigned hash = 1;
        while (left >= 900000) {
            left -= 900000;
            unsigned rounds = 450000;
            do { hash += data[0] ^ data[1]; data += 2; } while (--rounds);
        }
        return hash;
    }";
    let found = facts(source, ALONE, "loop@3");
    assert!(found.contains(&"proved orig(left) == data - orig(data) + left".into()), "{found:#?}");
    assert!(found.iter().all(|fact| fact.starts_with("proved")), "{found:#?}");
}

#[test]
fn samples_behind_a_check_that_chance_never_passes() {
    let source = "struct job { struct job *self; int magic; unsigned todo; };
        void work(struct job *job) {
            if (job->self != job || job->magic * 3 != 1234567 * 3) return;
            unsigned step = 0, total = 0, limit = job->todo % 50;
            while (step < limit) total += ++step;
        }";
    finds(source, ALONE, "loop", "proved 2*total == step^2 + step");
}

#[test]
fn counters_that_wrap_keep_in_step() {
    let source =
        "void f(unsigned char a) { unsigned char b = a; for (int i = 0; i < 999; i++) b += 7; }";
    finds(source, ALONE, "loop", "proved (a - b + 7*i) % 256 == 0");
}

#[test]
fn code_that_no_run_reaches_leaves_no_likely_fact() {
    let source = "int f(unsigned key) {
        unsigned mixed = key;
        for (int i = 0; i < 40; i++) mixed = (mixed ^ mixed >> 7) * 2654435761u + 1;
        return mixed == 123456789 ? g() : -2;
    }";
    let found = facts(source, ALONE, "exit");
    assert!(!found.iter().any(|fact| fact.ends_with(" return == -2")), "{found:#?}");
}
