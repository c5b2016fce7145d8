//! `invaria pre`.

mod random;

use invaria::Report;
use invaria::report::Precondition;

use crate::workspace::Workspace;

const PACKETS: &str = include_str!("../../../../../examples/preconditions/packets.c");
const RESERVOIR: &str = include_str!("../../../../../examples/banal/reservoir.ban");

/// What `pre` finds for the function `f` of `source`.
fn precondition(source: &str, options: &str) -> Precondition {
    let command = format!("pre a.c --entry f --solver none --format json {options}");
    let outcome = Workspace::with(&[("a.c", source)]).run(&command);
    let report: Report =
        serde_json::from_str(&outcome.out).unwrap_or_else(|_| panic!("{outcome:?} for {source}"));
    report.precondition.unwrap()
}

fn assert_weakest(options: &str, cases: &[(&str, &str)]) {
    for (source, text) in cases {
        let found = precondition(source, options);
        assert_eq!((&*found.condition.text, found.weakest), (*text, true), "{source}");
    }
}

#[test]
fn each_function_of_a_file_gets_its_condition() {
    let outcome = Workspace::with(&[("packets.c", PACKETS)]).run("pre packets.c");
    assert_eq!((outcome.code, outcome.out.as_str()), (0, include_str!("packets.txt")));
}

#[test]
fn loops_give_disjunctions_congruences_and_polynomials() {
    assert_weakest(
        "--check assert,div",
        &[
            ("void f(int n, int x) { while (n-- > 0) assert(x > 3); }", "n <= 0 || x >= 4"),
            ("void f(int x) { while (x != 0) { assert(x > 0); x -= 4; } }", "x >= 0 && x % 4 == 0"),
            ("void f(int n) { int c = 0; for (; n > 1; n /= 2) c++; assert(c < 4); }", "n <= 15"),
            (
                "void f(int n) { int c = 0; for (int i = 0; i < n; i++) c += i % 4 == 1; assert(c < 25); }",
                "n <= 97",
            ),
            ("void f(int x, int d) { while (any()) x -= d; assert(x < 9); }", "x <= 8 && d >= 0"),
            (
                "void f(int n, int m) { int s = 0; for (int i = 0; i < n; i++) s += 2*i + 1; assert(s <= m); }",
                "m >= 0 && (n <= 0 || n^2 <= m)",
            ),
            (
                "void f(int x, int n) { while (x < n) { assert(x > 0); x = 2*x; } }",
                "x >= 1 || n <= x",
            ),
        ],
    );
}

#[test]
fn a_run_that_never_ends_or_is_assumed_away_is_safe() {
    assert_weakest(
        "--check assert",
        &[
            ("void f(int x) { while (x > 0) x++; assert(0); }", "x >= 1"),
            ("void f(int x) { assume(x > 5); assert(0); }", "x <= 5"),
        ],
    );
    assert!(!precondition("void f(int x) { while (x > 0) x++; }", "--check assert").terminates);
}

#[test]
fn recursion_is_summarised() {
    let source = "int twice(int n) { return n <= 0 ? 0 : twice(n - 1) + 2; }
        void f(int n) { assert(twice(n) <= 14); }";
    assert_weakest("--check assert", &[(source, "n <= 7")]);
    assert_eq!(precondition(source, "--check assert").loops[0].ranking, ["n"]);
}

#[test]
fn a_summary_may_be_a_polynomial() {
    let source = "int total(int n) { return n <= 0 ? 0 : n + total(n - 1); }
        void f(int n, int most) { assert(total(n) <= most); }";
    let found = precondition(source, "--check assert");
    assert_eq!(found.condition.text, "most >= 0 && (n <= 0 || n^2 + n <= 2*most)");
}

#[test]
fn undefined_behaviour_is_a_failure() {
    assert_weakest(
        "",
        &[
            ("int f(int x) { return x * x; }", "x >= -46340 && x <= 46340"),
            (
                "int base, t[8]; int f(int i) { return t[base + i]; }",
                "i + base >= 0 && i + base <= 7",
            ),
            ("void f(unsigned x) { assert(x + 1 > x); }", "x <= 4294967294"),
        ],
    );
}

#[test]
fn weakest_never_rests_on_a_value_that_is_not_modelled() {
    let source =
        "void f(int x) { union { int i; float r; } u; u.r = 0; if (x > 0) assert(u.i == 0); }";
    let found = precondition(source, "");
    assert_eq!((&*found.condition.text, found.weakest), ("x <= 0", false));
    assert_eq!(found.undecided.unwrap().text, "x >= 1");
    assert_eq!(found.counterexample, None);
}

#[test]
fn weakest_never_rests_on_a_call_that_may_not_return() {
    for body in ["n == 3 ? g(n) : 0", "n == 3 ? abort(), 0 : n > 50 ? g(n - 1) : 0"] {
        let source = format!(
            "int g(int n) {{ return {body}; }} void f(int n) {{ assume(n < 9); g(n); assert(0); }}"
        );
        let found = precondition(&source, "--check assert");
        assert!(!found.weakest || found.condition.text.contains("n == 3"), "{found:?}");
    }
}

#[test]
fn floating_constants_are_written_as_in_the_source() {
    let found = precondition("void f(double x) { assert(x < 0.3); }", "");
    assert_eq!(found.condition.text, "x >= -DBL_MAX && x < 0.3");
}

#[test]
fn a_stated_assumption_is_not_repeated() {
    let source = "void f(int i, int n) { assert(0 <= i && i < n); }";
    assert_weakest("--assume 'i >= 2'", &[(source, "i < n")]);
}

#[test]
fn the_condition_can_be_pasted_into_the_source() {
    let source = "int f(int *p, int n, int m) { assert(n * m < 9); return p[n]; }";
    let workspace = Workspace::with(&[("a.c", source)]);
    let print =
        |notation| workspace.run(&format!("pre a.c --check assert,bounds --as {notation}")).out;
    assert_eq!(
        print("acsl"),
        "// f: the weakest precondition\n/*@ requires \\valid(p + n);\n    requires n*m <= 8; */\n"
    );
    assert_eq!(
        print("assert"),
        "// f: the weakest precondition\n//@ assert \\valid(p + n);\nassert((long long)n*(long long)m <= 8);\n"
    );
    let guarded = Workspace::with(&[("a.c", &(print("acsl") + source))]);
    assert_eq!(guarded.run("verify a.c --entry f --check assert,bounds").code, 0);
}

#[test]
fn a_banal_program_is_listed_point_by_point() {
    let outcome = Workspace::with(&[("r.ban", RESERVOIR)]).run("pre r.ban --backward-unroll 0");
    for part in [
        "while (day < 30) {\n  proved   0 <= level <= 3*day + 200\n  proved   0 <= day <= 30\n  safe if  level <= 3*day + 110\n",
        "  weakest     0 <= level <= 110\n  fails       at line 11 with level = 111, rain = 3 (30 times)\n",
    ] {
        assert!(outcome.out.contains(part), "{}", outcome.out);
    }
}
