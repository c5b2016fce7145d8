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

#[test]
fn a_mistyped_command_gets_advice() {
    let outcome = Workspace::with(&[]).run("verfy a.c");
    assert!(outcome.code == 2 && outcome.err.contains("'verify'"), "{outcome:?}");
}

#[test]
fn an_output_that_cannot_be_is_refused_before_the_work() {
    let outcome = Workspace::with(&[]).run("missing.c -o nowhere/report");
    assert!(outcome.code == 2 && outcome.err.contains("there is no folder nowhere"), "{outcome:?}");
    let outcome = Workspace::with(&[]).run("record --format witness ./missing");
    assert!(outcome.code == 2 && outcome.err.contains("witness is only for"), "{outcome:?}");
}

#[test]
fn bash_completes_commands_and_values() {
    let workspace = Workspace::with(&[]);
    let script = workspace.run("completions bash").out
        + r#"
        offer() { COMP_WORDS=(invaria "$@"); COMP_CWORD=$#; _invaria invaria "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"; }
        offer ver; offer verify --format ht"#;
    std::fs::write(workspace.path("try"), script).unwrap();
    let output = std::process::Command::new("bash").arg(workspace.path("try")).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), "verify\nhtml\n");
}
