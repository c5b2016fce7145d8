//! Programs in Banal's language.

use crate::workspace::{Outcome, Workspace};

fn verify(program: &str) -> Outcome {
    Workspace::with(&[("p.ban", program)]).run("verify p.ban --solver none")
}

#[test]
fn the_example_has_invariants_and_can_fail() {
    let workspace =
        Workspace::with(&[("p.ban", include_str!("../../../../examples/banal/reservoir.ban"))]);
    let out = workspace.run("p.ban --solver none").out;
    assert!(out.contains("proved   0 <= level <= 3*day + 200"), "{out}");
    assert_eq!(workspace.run("verify p.ban --solver none").code, 1);
    assert_eq!(workspace.run("verify p.ban --solver none --assume 'level <= 110'").code, 0);
}

#[test]
fn each_construct_has_its_meaning() {
    let outcome = verify(
        "integer calls = 0; volatile int v = [1;2];
        bool note() { calls++; return true; }
        void main(unsigned char c) {
          assert(c >= 0 && c <= 255);
          char small = 127; small++; assert(small == 128);
          integer x = 1; integer y = x + x++ + x; assert(y == 4 && --x == 1);
          assert(-7 / 2 == -3 && -7 % 2 == -1 && (int) -2.5 == -2);
          bool b = x == 0 && note(); assert(!b && calls == 0);
          b = x == 0 || note(); assert(b == true && calls == 1);
          assert(v <= 2); v = [5;6]; assert(v >= 5);
          real r = 0.1; float f = 0.1; assert(r * 10 == 1 && f > r);
          { integer x = 9; assert(twice(x) == 18); }
          while (true) { x *= 2; if (x > 0) break; }
          done: assert(x == 2);
        }
        integer twice(integer n) { return 2 * n; }",
    );
    assert_eq!(outcome.code, 0, "{outcome:?}");
}

#[test]
fn choices_rounding_and_division_can_break_a_check() {
    for body in [
        "assert(v == v);",
        "assert([0;1] == 0);",
        "double d = 0.1; assert(d + 0.2 == 0.3);",
        "int x = 1 / v;",
    ] {
        let outcome = verify(&format!("volatile int v = [0;1]; void main() {{ {body} }}"));
        assert_eq!(outcome.code, 1, "{body} {outcome:?}");
    }
}

#[test]
fn errors_have_a_place() {
    let deep = format!("int y = {}1;", "-(".repeat(10_000));
    for (body, message) in [
        ("if (x) x = 1;", "expected a condition"),
        ("x = true;", "expected a number"),
        ("y = 1;", "`y` is not declared"),
        ("x = [3;1];", "this interval is empty"),
        ("for (;;) {}", "Banal has no `for`"),
        ("break;", "in no loop"),
        ("x = main();", "expected an expression"),
        ("if (x > 0) {", "never closed"),
        (&deep, "nested more than"),
    ] {
        let outcome = verify(&format!("\nvoid main(int x) {{ {body} }}"));
        assert_eq!(outcome.code, 2, "{outcome:?}");
        assert!(outcome.err.contains(message) && outcome.err.contains("p.ban:2"), "{outcome:?}");
    }
}
