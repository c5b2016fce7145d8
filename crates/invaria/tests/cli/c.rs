//! Corners of C in which an analyser could call a failing program safe.

use crate::workspace::Workspace;

/// The programs, one on each line, for which `verify` does not end as `is_right` wants.
fn misjudged(programs: &str, check: &str, is_right: fn(i32) -> bool) -> Vec<String> {
    let is_wrong = |program: &&str| {
        let workspace = Workspace::with(&[("t.c", program)]);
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
