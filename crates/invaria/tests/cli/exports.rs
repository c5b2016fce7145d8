//! Proofs and counterexamples, handed to the tools that they are written for.

use std::process::Command;

use crate::workspace::Workspace;

const DIVISION: &str = "\
int divide(int x, int y) {
    int q = 0, r = x;
    while (r >= y) {
        r -= y;
        q++;
    }
    //@ assert x == q*y + r && 0 <= r < y;
    return q;
}
";

const BUFFERS: &str = "\
unsigned add(const unsigned char *bytes, unsigned count) {
    unsigned sum = 0;
    while (count > 0) { sum += *bytes++; count--; }
    return sum;
}

void clear(long *cells, int count) {
    for (int i = 0; i < count; i++) cells[i] = 0;
}
";

const CALLS: &str = "\
#include <assert.h>
extern int __VERIFIER_nondet_int(void);
int calls;

static int twice(int n) {
    int sum = 0;
    calls++;
    while (n > 0) { n--; sum += 2; }
    return sum;
}

int main(void) {
    int n = __VERIFIER_nondet_int(), i;
    assume(0 <= n && n < 1000);
    int total = twice(n);
    for (i = 0; i < n; i++) total -= 2;
    assert(total == 0 && calls == 1);
    return 0;
}
";

/// Runs a shell command in `workspace`, and gives its exit status and all that it prints.
fn shell(workspace: &Workspace, command: &str) -> (i32, String) {
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", command]).current_dir(workspace.path("")).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// Whether WP proves all the goals of `file`. Its exit status does not tell.
fn is_proved_by_wp(workspace: &Workspace, file: &str) -> bool {
    let (_, out) = shell(
        workspace,
        &format!(
            "export WHY3CONFIG=why3.conf PATH=/usr/bin:/bin; test -f why3.conf || why3 config detect; \
             frama-c -wp -wp-prover z3 -wp-timeout 5 {file}"
        ),
    );
    let (_, counts) = out.split_once("Proved goals:").expect(&out);
    let counts: Vec<_> = counts.split_whitespace().take(3).collect();
    counts[0] == counts[2]
}

#[test]
fn frama_c_proves_the_annotated_source() {
    let workspace = Workspace::with(&[
        ("division.c", DIVISION),
        ("calls.c", CALLS),
        ("buffers.c", BUFFERS),
        ("arrays.c", include_str!("../../../../examples/arrays.c")),
    ]);
    for arguments in [
        "verify --check assert calls.c",
        "buffers.c",
        "arrays.c --entry index_of",
        "arrays.c --entry length",
        "infer division.c --assume 'x >= 0 && y > 0'",
    ] {
        let outcome = workspace.run(&format!("{arguments} --format acsl -o proved.c"));
        assert_eq!(outcome.code, 0, "{outcome:?}");
        let annotated = std::fs::read_to_string(workspace.path("proved.c")).unwrap();
        assert!(is_proved_by_wp(&workspace, "proved.c"), "{annotated}");
    }
    shell(&workspace, "sed 's/q++/q += 2/' proved.c > changed.c");
    assert!(!is_proved_by_wp(&workspace, "changed.c"));
}

#[test]
fn a_witness_holds_in_c_without_overflow() {
    let workspace = Workspace::with(&[("division.c", DIVISION)]);
    let witness = workspace.run("division.c --assume 'x >= 0 && y > 0' --format witness").out;
    let field = |name: &str| {
        let mut values = witness.lines().filter_map(|line| line.trim().strip_prefix(name));
        values.next().expect(&witness).trim_matches([' ', '"'])
    };
    assert_eq!(
        ["type:", "line:", "column:", "function:"].map(field),
        ["loop_invariant", "3", "5", "divide"]
    );
    assert!(shell(&workspace, "sha256sum division.c").1.starts_with(field("\"division.c\":")));
    let invariant = field("value:");
    assert!(invariant.contains("(long long)q"), "{invariant}");
    let checked = DIVISION.replace("(r >= y)", &format!("(assert({invariant}), r >= y)"));
    let program = format!(
        "#include <assert.h>\n{checked}int main(void) {{ return divide(2147483647, 1 << 30) - 1; }}"
    );
    std::fs::write(workspace.path("run.c"), program).unwrap();
    assert_eq!(shell(&workspace, "cc -ftrapv run.c && ./a.out"), (0, String::new()));
}

#[test]
fn a_harness_fails_under_the_compiler() {
    for (program, complaint) in [
        (
            "unsigned long next(void);\nint main() {\n int a, b;\n assume(a > b);\n \
             while (unknown()) if (next() == -2ul) b += 2;\n assert(a != 41 || b != 43);\n}",
            "assert: failed",
        ),
        (
            "#include <assert.h>\nstruct s { int n; };\nstatic int limit;\nvoid other(void) {}\n\
             static void f(struct s v, char c) { assert(v.n != 7 || c != 'x' || limit != -3); }",
            "Assertion `v.n != 7",
        ),
        ("int f(int n) { return 100 / (n - 12); }", "division by zero"),
        (
            "//@ requires p && n > 0;\nvoid f(int *p, int n) { while (n--) *p++ = 0; }",
            "heap-buffer-overflow",
        ),
    ] {
        let workspace = Workspace::with(&[("t.c", program)]);
        let checks = if complaint.contains("ssert") { "assert" } else { "div,bounds" };
        let outcome = workspace.run(&format!("verify t.c --check {checks} --harness replay.c"));
        assert_eq!(outcome.code, 1, "{outcome:?}");
        let harness = std::fs::read_to_string(workspace.path("replay.c")).unwrap();
        let command = harness.lines().find_map(|line| line.strip_prefix(" *     ")).unwrap();
        let (status, out) = shell(&workspace, command);
        assert!(status != 0 && out.contains(complaint), "{harness}{out}");
    }
}

#[test]
fn an_export_says_what_it_cannot_do() {
    let program = "volatile int port;\nint main(void) { assert(port != 3); }";
    let workspace = Workspace::with(&[("t.c", program), ("t.csv", "x\n1\n")]);
    assert!(workspace.run("verify t.c --harness h.c").err.contains("h.c: it cannot set port"));
    assert!(workspace.run("verify t.c --harness t.c").err.contains("would be overwritten"));
    assert!(workspace.run("t.csv --format acsl").err.contains("made of a C file"));
}
