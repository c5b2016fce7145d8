//! What is the same in every language.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{Found, command, record};
use crate::workspace::Workspace;

fn script(body: &str) -> Workspace {
    let start = "import os, sys, time\ndef area(w, h):\n    return w * h\ndef double(x):\n    return 2 * x\n\
        for i in range(200):\n    area(i % 17, i % 23), double(i)\n";
    Workspace::with(&[("p.py", &format!("{start}{body}\n"))])
}

const AREA: &str = "p.area(w, h):::EXIT";

#[test]
fn the_programs_output_moves_aside_only_for_a_machine_readable_report() {
    let workspace = script("print('hello')");
    assert!(record(&workspace, "python3 p.py").out.starts_with("hello\np."));
    let outcome = record(&workspace, "--format json -- python3 p.py");
    assert_eq!(outcome.err, "hello\n");
    Found::of(&outcome.out).says(AREA, "return == w*h");
}

#[test]
fn the_samples_of_a_crash_count() {
    let outcome = record(&script("os.kill(os.getpid(), 9)"), "--format json -- python3 p.py");
    let found = Found::of(&outcome.out);
    assert_eq!((outcome.code, found.0.complete, found.point(AREA).samples), (1, false, 200));
    assert!(outcome.err.contains("SIGKILL"), "{}", outcome.err);
}

#[test]
fn the_samples_before_an_interrupt_count() {
    let workspace = script("print('ready', flush=True)\ntime.sleep(100)");
    let mut command = command(&workspace, "--format json -- sh -c 'python3 p.py; true'");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "ready");
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    let output = child.wait_with_output().unwrap();
    let found = Found::of(str::from_utf8(&output.stdout).unwrap());
    found.says(AREA, "return == w*h");
    assert_eq!(output.status.code(), Some(3));
    assert_eq!(found.0.reason.unwrap(), "cut short by an interrupt");
    // The pipe closes only once the shell's child has ended too.
    assert!(lines.all(|line| line.is_ok()));
}

#[test]
fn an_empty_recording_fails_and_says_why() {
    let workspace = script("");
    std::fs::write(workspace.path("old.json"), "kept").unwrap();
    let outcome = record(&workspace, "-o old.json --save-trace t.dtrace -- python3 -I p.py");
    assert_eq!(outcome.code, 3);
    assert!(outcome.err.contains("nothing was recorded") && outcome.err.contains("-I"));
    assert_eq!(std::fs::read_to_string(workspace.path("old.json")).unwrap(), "kept");
    assert!(!workspace.path("t.dtrace").exists());

    let missing = record(&workspace, "--language python -- no-such-program");
    assert_eq!(missing.code, 2);
    assert!(missing.err.contains("no-such-program: No such file"), "{}", missing.err);
}

#[test]
fn patterns_choose_points_and_variables() {
    let workspace = script("");
    let found = Found::by(&workspace, "--select area --omit ENTER --omit-var ^h$ -- python3 p.py");
    assert_eq!(found.names(), [AREA]);
    assert!(found.has(AREA, "w") && !found.has(AREA, "h"));
}

#[test]
fn hot_functions_are_sampled_and_the_report_says_so() {
    let workspace = script("for i in range(20000):\n    area(i % 17, i % 23)");
    let found = Found::by(&workspace, "--sample 200 -- python3 p.py");
    assert!((500..2000).contains(&found.point(AREA).samples));
    found.says(AREA, "return == w*h");
    let note = &found.0.notes[0].message;
    assert!(note.contains("sampled") && note.ends_with(": p.area(w, h)"), "{note}");
}

#[test]
fn saved_runs_combine() {
    let workspace = script("");
    assert_eq!(record(&workspace, "--save-trace a.dtrace -- python3 p.py").code, 0);
    assert_eq!(record(&workspace, "--save-trace b.dtrace.gz -- python3 p.py").code, 0);
    let found = Found::of(&workspace.run("--format json a.dtrace b.dtrace.gz").out);
    assert_eq!(found.point(AREA).samples, 400);
    found.says(AREA, "return == w*h");
}

#[test]
fn a_run_is_checked_against_a_saved_report() {
    let workspace = script("");
    assert_eq!(record(&workspace, "--format json -o saved.json -- python3 p.py").code, 0);
    assert_eq!(record(&workspace, "--against saved.json -- python3 p.py").code, 0);
    let source = std::fs::read_to_string(workspace.path("p.py")).unwrap();
    for fault in ["w * h + (w == 16)", "None"] {
        std::fs::write(workspace.path("p.py"), format!("\n\n{}", source.replace("w * h", fault)))
            .unwrap();
        let outcome = record(&workspace, "--against saved.json -- python3 p.py");
        assert_eq!(outcome.code, 1, "{outcome:?}");
        assert!(outcome.out.contains("return == w*h"), "{}", outcome.out);
    }
}
