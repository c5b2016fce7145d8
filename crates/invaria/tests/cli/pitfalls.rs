//! Kinds of mistake that invariant generators and verifiers are known to make.

use crate::workspace::Workspace;

fn verdict(program: &str, options: &str) -> i32 {
    Workspace::with(&[("a.c", program)]).run(&format!("verify a.c --check assert {options}")).code
}

#[test]
fn a_failure_is_found() {
    for body in [
        "int x = nondet(); assume(x == -1); assert(x % 5 == 4);",
        "int c = nondet(); if (c % 2) assert(c % 2 == 1);",
        "int x = nondet(); if (-1 <= x && x <= 1) { x /= -1; assert(0); }",
        "unsigned char i = 250, j = 251; while (i < j) i++, j++; assert(0);",
        "unsigned x = nondet(); if (x > 0x80000000u && x < 0xfffffff0u) assert((int)x > 0);",
        "int n = 10; while (--n > 0); assert(n == 1);",
        "switch (1L << 32) { case 0: break; default: assert(0); }",
        "int a[4], s = 0; for (int i = 0; i < 4; i++) s |= a[i] == 9; assert(!s);",
        "int x; assert(x != 3);",
        "int n = 0; if (nondet()) goto b; a: n++; b: if (n < 3) goto a; assert(n != 3);",
        "int x = nondet(), y = x; assume(0 <= x && x <= 1); while (nondet()) y = -y; assert(x + y != 1 + x);",
    ] {
        assert_eq!(verdict(&format!("int main() {{ {body} }}"), "--solver none"), 1, "{body}");
    }
    let recursive = "void f(int n) { assert(n > 0); if (n < 3) f(n - 1); } int main() { f(2); }";
    assert_eq!(verdict(recursive, "--solver none"), 1);
}

#[test]
fn a_loop_without_an_exit_is_analysed() {
    assert_eq!(verdict("int main() { a: goto b; b: goto a; assert(0); }", "--solver none"), 3);
}

/// A solver whose Horn engine says `ANSWER` with a wrong model, and that knows nothing else.
const WRONG_ENGINE: &str = r#"while read -r line; do case $line in
  *HORN*) horn=1 ;;
  *check-sat*) if [ "$horn" ]; then echo ANSWER; echo >asked; else echo unknown; fi ;;
  *get-model*) echo '((define-fun p0 ((x Int)) Bool false) (define-fun p1 ((x Int) (y Int)) Bool false))' ;;
  '(echo '*) line=${line#*\"}; echo "${line%\"*}" ;;
esac; done"#;

#[test]
fn a_horn_engine_is_not_believed() {
    let collatz = "int main() { long x = 27; int n = 0; while (x > 1 && n < 99999999) { n++; \
        if (nondet()) x = x % 2 ? 3 * x + 1 : x / 2; } assert(x != 12345); }";
    for answer in ["sat", "unsat"] {
        let solver = WRONG_ENGINE.replace("ANSWER", answer);
        let workspace = Workspace::with(&[("a.c", collatz), ("solver.sh", &solver)]);
        let outcome = workspace.run("verify a.c --check assert --solver 'sh solver.sh'");
        assert!(workspace.path("asked").exists());
        assert_eq!(outcome.code, 3, "{outcome:?}");
    }
}

#[test]
fn a_law_is_found() {
    for (program, options, law) in [
        (
            "int main() { int a[8], i; for (i = 0; i < 8; i++) a[i] = i * i * i; }",
            "",
            "forall j in [0, i): a[j] == j^3",
        ),
        (
            "void f(int n) { long g = 16L << 30, h = 1L << 30; while (n-- > 0) g *= 3, h *= 3; }",
            "--solver none",
            "g == 16*h",
        ),
        (
            "void f(int z, int a) { int x = a, y = 1; while (more()) x = x * z + a, y *= z; }",
            "--solver none",
            "z*a*y + x == z*x + a",
        ),
        (
            "void f(int a) { double x = a / 2.0, r = 0; while (x > r) x -= r++; }",
            "--solver none --floats real",
            "a == r^2 + 2*x - r",
        ),
        (
            "int f(int n) { int c = 0; while (c * c < n) c++; return c; }",
            "--solver none",
            "return*return >= n",
        ),
    ] {
        let outcome = Workspace::with(&[("a.c", program)]).run(&format!("a.c {options}"));
        assert!(
            outcome.out.contains(&format!("proved   {law}\n")),
            "{law} is not in {}",
            outcome.out
        );
    }
}
