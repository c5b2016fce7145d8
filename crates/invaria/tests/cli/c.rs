//! Corners of C in which an analyser could call a failing program safe.

use crate::workspace::Workspace;

/// The programs, one on each line with `$N` for its own line breaks, for which `verify` does not end as `is_right` wants.
fn misjudged(programs: &str, check: &str, is_right: fn(i32) -> bool) -> Vec<String> {
    let is_wrong = |program: &&str| {
        let workspace = Workspace::with(&[("t.c", &program.replace("$N", "\n"))]);
        !is_right(workspace.run(&format!("verify t.c --solver none --check {check}")).code)
    };
    programs.lines().filter(is_wrong).map(String::from).collect()
}

#[test]
fn a_program_that_can_fail_is_not_safe() {
    let is_doubted = |code| code == 1 || code == 3;
    assert_eq!(misjudged(include_str!("c/failing-assertions.txt"), "assert", is_doubted), [""; 0]);
    assert_eq!(misjudged(include_str!("c/failing-accesses.txt"), "bounds", is_doubted), [""; 0]);
}

#[test]
fn what_is_not_touched_is_not_forgotten() {
    assert_eq!(
        misjudged(include_str!("c/safe-assertions.txt"), "assert", |code| code == 0),
        [""; 0]
    );
    assert_eq!(misjudged(include_str!("c/safe-accesses.txt"), "bounds", |code| code == 0), [""; 0]);
}

#[test]
fn what_the_library_or_the_linker_may_change_is_not_proved() {
    let is_doubted = |code| code == 1 || code == 3;
    assert_eq!(misjudged(include_str!("c/hidden-changes.txt"), "assert", is_doubted), [""; 0]);
}

#[test]
fn no_counterexample_rests_on_a_run_that_cannot_happen() {
    let is_spared = |code| code == 0 || code == 3;
    assert_eq!(misjudged(include_str!("c/impossible-runs.txt"), "assert", is_spared), [""; 0]);
    let option = "int main(int c, char **v) { return c > 1 && v[1][0] == '-'; }";
    assert_eq!(misjudged(option, "bounds", is_spared), [""; 0]);
}

#[test]
fn later_initializers_win_and_printing_changes_nothing() {
    assert_eq!(misjudged(include_str!("c/exact-values.txt"), "assert", |code| code == 0), [""; 0]);
}
