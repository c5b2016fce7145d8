//! `invaria dig`.

use crate::tables::{run, table};
use crate::workspace::Workspace;

fn trace() -> String {
    table("vtrace1; I x; I y; I k", 300, |random| {
        let x = random.i64(-900..900);
        format!("vtrace1; {x}; {}; {}", 2 * x * x - 23 * x - 101 * 9999, 4 * random.i64(0..9) + 1)
    })
}

#[test]
fn the_kinds_come_in_digs_order_and_spelling() {
    let workspace = Workspace::with(&[("trace.txt", &trace())]);
    let expected = "vtrace1 (5 invs):
1. 2*x**2 - 23*x - y - 1009899 == 0
2. k <= 33
3. -k <= -1
4. k === 1 (mod 4)
5. x + y === 1 (mod 4)
";
    let flags = "-log 3 --seed 1.5 -nomp -nominmax -iupper 40";
    let (code, out) = run(&workspace, &format!("dig trace.txt {flags} -writeresults r"));
    assert_eq!((code, out.as_str()), (0, expected));
    let results = std::fs::read_to_string(workspace.path("r")).unwrap();
    assert!(
        results.starts_with("vtrace1 ; 2*x**2 - 23*x - y - 1009899 == 0 2; k <= 33 1; "),
        "{results}"
    );
}

#[test]
fn flags_narrow_the_result() {
    let later = "vtrace1; I x; I y; I k\nvtrace1; 0; 100; 2\n";
    let workspace = Workspace::with(&[("t.csv", &trace()), ("later.csv", later)]);
    let congruence = "vtrace1 (2 invs):\n1. k === 1 (mod 4)\n2. x + y === 1 (mod 4)\n";
    for (flags, expected) in [
        ("-only congruence -maxdeg 1", congruence),
        ("-noieqs -nominmaxplus -maxterm 5", congruence),
        ("-types congruence -test_tracefile later.csv", ""),
    ] {
        let (code, out) = run(&workspace, &format!("dig t.csv {flags}"));
        assert_eq!((code, out.as_str()), (0, expected), "{flags}");
    }
}

#[test]
fn a_flag_that_is_not_supported_is_an_error() {
    let workspace = Workspace::with(&[("t.csv", &trace())]);
    for (flag, name) in [("-readsstates s.json", "-readsstates"), ("-dokapur", "dokapur")] {
        let outcome = workspace.run(&format!("dig t.csv {flag}"));
        assert!(outcome.code == 2 && outcome.err.contains(name), "{outcome:?}");
    }
}

#[test]
fn an_array_relation_is_a_lambda() {
    let trace =
        "v; array A; array B; array C\nv; [37,11,52,29]; [11,29,37,-4,52]; [9,2,7,0,8,4,6,1]\n";
    let expected = "v (1 invs):\n1. lambda A,B,C,i1: A[i1] == B[C[2*i1 + 1]]\n";
    assert_eq!(run(&Workspace::with(&[("t.csv", trace)]), "dig t.csv"), (0, expected.into()));
}

#[test]
fn a_program_and_the_trace_of_its_runs_give_the_same_law() {
    let program = "void vtrace1(int i, int s) {}
        void mainQ(int n) { int s = 0; for (int i = 0; i < n; s += 2 * i++ + 1) vtrace1(i, s); }";
    let workspace = Workspace::with(&[("sum.c", program)]);
    let expected = (0, "vtrace1 (1 invs):\n1. i**2 - s == 0\n".to_owned());
    assert_eq!(run(&workspace, "dig sum.c -only eqt -se_maxdepth 9 -writevtraces t.csv"), expected);
    assert!(run(&workspace, "dig t.csv -only eqt -nrandinps 5").1.ends_with(&expected.1));
}
