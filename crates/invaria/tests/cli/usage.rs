//! What every command shares.

use crate::workspace::Workspace;

#[test]
fn an_unknown_kind_of_file_is_refused() {
    let outcome = Workspace::with(&[("notes.txt", "")]).run("notes.txt");
    assert_eq!((outcome.code, outcome.out.as_str()), (2, ""));
    assert!(
        outcome.err.contains("notes.txt: the name does not tell the kind of input"),
        "{outcome:?}"
    );
}

#[test]
fn an_input_is_never_overwritten() {
    let workspace = Workspace::with(&[("a.c", "int main() {}")]);
    assert_eq!(workspace.run("a.c -o ./a.c").code, 2);
    assert_eq!(std::fs::read_to_string(workspace.path("a.c")).unwrap(), "int main() {}");
}
