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

#[test]
fn a_sequence_that_is_gone_or_a_type_that_has_changed_is_listed() {
    let trace = |kind: &str, has_list: bool| {
        let list = |text| if has_list { text } else { "" };
        let declared = format!(
            "DECLARE\nC:::OBJECT\nn\nint\nint\n1\nx\nt\n{kind}\n2\n{}\n",
            list("a[]\nt\nint[]\n3\n")
        );
        (0..60).fold(declared, |text, n| {
            let (x, a) =
                (if has_list { n * n % 50 } else { -n }, format!("a[]\n[{n} {}]\n1\n", n + 7));
            text + &format!(
                "C:::OBJECT\nn\n{n}\n1\nx\n{x}\n1\n{}\n",
                if has_list { &a } else { "" }
            )
        })
    };
    let workspace = Workspace::with(&[
        ("a.dtrace", &trace("int", true)),
        ("b.dtrace", &trace("hashcode", false)),
    ]);
    workspace.run("a.dtrace --format json -o a.json");
    let (code, out) = run(&workspace, "check a.json b.dtrace");
    let remarks = ["`x` has another type now", "no variable is called `a[]`"];
    assert!(code == 0 && remarks.iter().all(|remark| out.contains(remark)), "{out}");
}

#[test]
fn references_that_are_not_null_share_a_line_which_guards_each() {
    let trace = |q: u32| {
        let declared = "DECLARE\nC:::OBJECT\np\nP\nhashcode\n1\nq\nQ\nhashcode\n2\n\n";
        (1..60).fold(declared.to_owned(), |text, n| {
            text + &format!("C:::OBJECT\np\n{}\n1\nq\n{}\n1\n\n", 1000 + n, q * n)
        })
    };
    let workspace = Workspace::with(&[("a.dtrace", &trace(5000)), ("b.dtrace", &trace(0))]);
    let (_, out) = run(&workspace, "a.dtrace");
    assert!(out.contains("likely   not null: p, q\n"), "{out}");
    workspace.run("a.dtrace -o a.txt");
    let (code, out) = run(&workspace, "check a.txt b.dtrace");
    assert!(code == 1 && out.contains("broken   q != null"), "{out}");
}
