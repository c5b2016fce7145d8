//! The options that choose the kinds of fact.

use crate::workspace::Workspace;

/// `steps` is 2^n - 1, and `cube` is n^3.
fn towers() -> Workspace {
    let rows = (0..30i64).map(|n| format!("{n},{},{}\n", (1i64 << n) - 1, n.pow(3)));
    Workspace::with(&[("t.csv", &format!("n,steps,cube\n{}", rows.collect::<String>()))])
}

#[test]
fn families_and_degrees_can_be_switched_off() {
    let out = |options: &str| towers().run(&format!("t.csv {options}")).out;
    assert!(out("").contains("cube == n^3"));
    assert!(!out("--degree 2").contains("n^3"));
    assert!(!out("--without equalities").contains("n^3"));
    assert!(!out("--only equalities").contains("<="));
}

#[test]
fn a_term_takes_part_in_equalities() {
    let outcome = towers().run("t.csv --term 2^n");
    assert!(outcome.out.contains("2^n == steps + 1"), "{outcome:?}");
}

#[test]
fn a_term_or_a_condition_that_fits_nowhere_is_reported() {
    let outcome = towers().run("t.csv --term 2^m --split n+1");
    assert!(
        outcome.err.contains("--term '2^m' was used nowhere: no variable is called `m`"),
        "{outcome:?}"
    );
    assert!(
        outcome.err.contains("--split 'n+1' was used nowhere: it is no condition"),
        "{outcome:?}"
    );
}

#[test]
fn a_wrong_value_is_a_usage_error() {
    for options in ["--only laws", "--confidence 99", "--degree 0"] {
        assert_eq!(towers().run(&format!("t.csv {options}")).code, 2, "{options}");
    }
}
