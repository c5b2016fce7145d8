//! `check` and `diff` on traced programs: quiet after harmless changes, and not after bugs.

use fastrand::Rng;

use crate::daikon::Trace;
use crate::tables::run;
use crate::workspace::Workspace;

/// A version of a function with a loop, and of its tests.
#[derive(Clone, Copy)]
struct Program {
    parameter: &'static str,
    local: &'static str,
    width: i64,
    error: i64,
}

const GOOD: Program = Program { parameter: "n", local: "i", width: 8, error: 0 };

impl Program {
    fn trace(self) -> String {
        let Program { parameter, local, width, error } = self;
        let (mut trace, mut random) = (Trace::default(), Rng::with_seed(3));
        let (function, names) = (format!("pad({parameter}, width)"), format!("{parameter} width"));
        for _ in 0..100 {
            let n = random.i64(0..300);
            trace.at(&format!("{function}:::ENTER"), &names, &[&n, &width]);
            trace.at(
                &format!("{function}:::LOOP@3"),
                &format!("{parameter} {local}"),
                &[&n, &(2 * n)],
            );
            trace.at(
                &format!("{function}:::EXIT5"),
                &format!("{names} return"),
                &[&n, &width, &(3 * n + error)],
            );
        }
        trace.text
    }

    /// What `check` and `diff` say of this against `GOOD`.
    fn guarded(self, options: &str) -> [(i32, String); 2] {
        let workspace =
            Workspace::with(&[("a.dtrace", &GOOD.trace()), ("b.dtrace", &self.trace())]);
        workspace.run("a.dtrace --format json -o a.json");
        workspace.run("b.dtrace --format json -o b.json");
        ["check a.json b.dtrace", "diff a.json b.json"]
            .map(|command| run(&workspace, &format!("{command} {options}")))
    }
}

#[test]
fn other_test_values_raise_no_alarm() {
    let wider = Program { width: 16, ..GOOD };
    for (code, out) in wider.guarded("") {
        assert!(
            code == 0 && out.contains("width == 8") && out.contains("a habit of the tests"),
            "{out}"
        );
    }
    assert_eq!(wider.guarded("--all").map(|(code, _)| code), [1, 1]);
}

#[test]
fn a_renamed_local_raises_no_alarm() {
    assert_eq!(Program { local: "k", ..GOOD }.guarded("").map(|(code, _)| code), [0, 0]);
}

#[test]
fn a_bug_does_even_where_a_parameter_was_renamed() {
    for parameter in ["n", "length"] {
        for (code, out) in (Program { parameter, error: 1, ..GOOD }).guarded("") {
            assert!(code == 1 && out.contains("return == 3*n"), "{out}");
        }
    }
    assert_eq!(Program { parameter: "length", ..GOOD }.guarded("")[0].0, 0);
}
