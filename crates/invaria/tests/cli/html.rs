//! Pages, plots and the built-in preprocessor. `tests/browser` looks at the pages themselves.

use crate::workspace::Workspace;

const MODEL: &str = "variable [x y]\nlocation a x = 0 y = 0\n\
    transition t: a, x' = x + 1  y <= y' <= y + 2\nend\n";

#[test]
fn a_plot_labels_the_edges_of_an_unbounded_region() {
    let workspace = Workspace::with(&[("m.in", MODEL)]);
    let svg = workspace.run("m.in --plot x,y").out;
    assert!(svg.starts_with("<svg") && svg.contains(">y &lt;= 2*x<"), "{svg}");
    assert!(svg.contains(">y &gt;= 0<"), "{svg}");
    for (arguments, message) in [
        ("--plot x,z", "the numbers are: x, y"),
        ("--plot x,x", "two different variables"),
        ("--plot x,y --plot-at b", "try one of a"),
    ] {
        let outcome = workspace.run(&format!("m.in {arguments}"));
        assert!(outcome.code == 2 && outcome.err.contains(message), "{outcome:?}");
    }
}

#[test]
fn samples_reach_plots_but_not_the_json_report() {
    let rows: String = (0..40).map(|x| format!("{x},{}\n", x * x + 70_001)).collect();
    let workspace = Workspace::with(&[("t.csv", &format!("x,y\n{rows}"))]);
    assert!(workspace.run("t.csv --plot x,y").out.contains("Samples: 40"));
    assert!(workspace.run("t.csv --format html").out.contains("70401"));
    assert!(!workspace.run("t.csv --format json").out.contains("70401"));
}

#[test]
fn the_builtin_preprocessor_expands_as_the_compilers_does() {
    let headers = "assert ctype limits math stdbool stddef stdint stdio stdlib string".split(' ');
    let includes: String = headers.map(|name| format!("#include <{name}.h>\n")).collect();
    let program = r##"
#define TWICE(x) ((x) + \
                  (x))
#define GLUE(a, b) a ## b
#define QUOTE(x) #x
#define FIRST(a, ...) a
#define MINUS -1
#define n n
#if defined(TWICE) && !defined NONE && INT_MAX >> 30 == 0x1 ? 1 : 0
#define TAKEN true
#elif 1
#error the wrong branch
#else
#include <missing.h>
#endif
int main(void) {
    uint8_t n = TWICE(TWICE(GLUE(1, 0))); /* # */
    assert(n == 40 && TAKEN && 1-MINUS == 2 && FIRST(3, (4, 5), 6) == 3 && GLUE(, 7) == 7);
    assert(sizeof QUOTE(a + "#") == 8 && '#' == 35 && __LINE__ == 29 && abs(-2) == 2);
    assert(n != 40);
}"##;
    let workspace = Workspace::with(&[("p.c", &(includes + program))]);
    for cc in ["builtin", "cc"] {
        let outcome = workspace.run(&format!("verify p.c --cc {cc} --solver none --format json"));
        let report: serde_json::Value = serde_json::from_str(&outcome.out).expect(&outcome.err);
        assert_eq!(report["counterexample"]["line"], 30, "{cc}: {report}");
    }
}

#[test]
fn the_builtin_preprocessor_refuses_with_a_line() {
    let doubling: String = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    for (text, line, message) in [
        ("\n#include \"own.h\"", 2, "only built-in headers"),
        ("#line 1 \"own.h\"", 1, "does not take this `#line`"),
        ("#define H #\nH 1 \"own.h\"", 2, "stray `#`"),
        ("\n#if 1", 2, "not closed"),
        ("#define F(a) a\nF(1, 2)", 2, "wrong number of arguments"),
        (&format!("{doubling}M40"), 41, "macros expand to over"),
    ] {
        let outcome = Workspace::with(&[("p.c", text), ("own.h", "")]).run("p.c --cc builtin");
        let is_told = outcome.err.contains(message) && outcome.err.contains(&format!("p.c:{line}"));
        assert!(outcome.code == 2 && is_told, "{outcome:?}");
    }
}
