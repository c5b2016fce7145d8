//! What is the same in every language.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::{Found, command, plain, record};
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
fn a_child_that_ignores_the_request_to_end_is_not_left_behind() {
    let workspace = script(
        "import signal\nsignal.signal(15, signal.SIG_IGN)\nprint('ready', flush=True)\ntime.sleep(1000)",
    );
    let mut command = command(&workspace, "-o report.txt -- sh -c 'python3 p.py; true'");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "ready");
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    assert_eq!(child.wait().unwrap().code(), Some(3));
    // The pipe closes only once the program has ended.
    assert!(lines.next().is_none());
}

#[test]
fn a_trace_that_finds_no_room_costs_neither_the_old_one_nor_the_report() {
    let workspace = script("for i in range(2000):\n    area(i % 17, i % 23)");
    std::fs::write(workspace.path("t.dtrace"), "kept").unwrap();
    let line = format!(
        "sh -c \"trap '' XFSZ; ulimit -f 100; exec {} record --save-trace t.dtrace python3 p.py\"",
        env!("CARGO_BIN_EXE_invaria")
    );
    let outcome = plain(&workspace, &line);
    assert!(outcome.code == 2 && outcome.err.contains("t.dtrace: File too large"), "{outcome:?}");
    assert!(outcome.out.contains("return == w*h"), "{outcome:?}");
    assert_eq!(std::fs::read_to_string(workspace.path("t.dtrace")).unwrap(), "kept");
    assert_eq!(std::fs::read_dir(workspace.path("")).unwrap().count(), 2);
}

#[test]
fn a_repeated_run_gives_the_same_trace() {
    let workspace =
        script("def keep(x):\n    return x\nfor x in [[], 'text', object(), 0]:\n    keep(x)");
    let trace = || {
        assert_eq!(record(&workspace, "--save-trace t.dtrace -- python3 p.py").code, 0);
        std::fs::read_to_string(workspace.path("t.dtrace")).unwrap()
    };
    assert_eq!(trace(), trace());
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
fn saved_runs_combine_where_their_variables_differ() {
    let program = "import sys\nclass Box:\n    def __init__(self, n):\n        self.n = n\n\
        \x20       if sys.argv[1:]: self.extra = n\ndef size(box, note):\n    return 2 * box.n\n\
        for i in range(50):\n    size(Box(i), 'text' if sys.argv[1:] else i)\n";
    let workspace = Workspace::with(&[("p.py", program)]);
    assert_eq!(record(&workspace, "--save-trace a.dtrace -- python3 p.py").code, 0);
    assert_eq!(record(&workspace, "--save-trace b.dtrace -- python3 p.py more").code, 0);
    for files in ["a.dtrace b.dtrace", "b.dtrace a.dtrace"] {
        let outcome = workspace.run(&format!("--format json {files}"));
        assert_eq!(outcome.code, 0, "{outcome:?}");
        let found = Found::of(&outcome.out);
        assert_eq!(found.point("p.size(box, note):::EXIT").samples, 100);
        found.says("p.size(box, note):::EXIT", "return == 2*box.n");
    }
}

#[test]
fn two_loops_may_use_one_name_for_different_things() {
    let body = "def f(n):\n    for x in ('a', n):\n        pass\n    a = [n, 0]\n    for x in a:\n        pass\n\
        for i in range(100):\n    f(i)";
    let workspace = script(body);
    assert_eq!(record(&workspace, "--format json -o saved.json -- python3 p.py").code, 0);
    let outcome = record(&workspace, "--against saved.json -- python3 p.py");
    assert_eq!(outcome.code, 0, "{outcome:?}");
}

#[test]
fn a_collection_that_outgrows_the_limit_is_still_checked_where_it_is_short() {
    let body = "def top(a):\n    return max(a)\nfor i in range(100):\n    top([i % 7, i % 5, i % 11])\n\
        if sys.argv[1:]:\n    top(list(range(999)))";
    let workspace = script(body);
    assert_eq!(record(&workspace, "--format json -o saved.json -- python3 p.py").code, 0);
    let outcome = record(&workspace, "--against saved.json -- python3 p.py long");
    assert!(outcome.code == 0 && !outcome.out.contains("skipped"), "{outcome:?}");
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
