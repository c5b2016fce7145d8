//! Full disks, closed pipes and signals lose nothing that was stored, and leave nothing behind.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use itertools::Itertools;

use crate::workspace::Workspace;

/// The built-in prover leaves this to the solver.
const HARD: &str = "void f(int x, int y) { assert(x * x != 2 * y * y || y == 0); }";
/// Stands for a solver or a compiler that has a child and never ends.
const STUCK: &str = "sleep 600 & touch started; wait";
const SLEEPER: &str =
    "import time\ndef f(n): return n\nf(1); open('started', 'w'); time.sleep(600)";

/// One command of each kind, with the option that names a file for its result, if it has one.
const COMMANDS: [(&str, &str); 14] = [
    ("t.csv", "-o"),
    ("t.csv", "--summary"),
    ("p.c --solver none", "--save-trace"),
    ("verify p.c --solver none", "--certificate"),
    ("pre p.c --solver none", "-o"),
    ("check t.json t.csv", "-o"),
    ("diff t.json t.json", "-o"),
    ("merge t.summary", "--summary"),
    ("weak-spots t.json", "-o"),
    ("dig t.csv", "-writeresults"),
    ("daikon t.dtrace", "-o"),
    ("lsting", ""),
    ("record python3 p.py", ""),
    ("completions bash", ""),
];

fn furnished() -> Workspace {
    let rows = (0..30).map(|x| format!("{x},{}\n", 2 * x)).join("");
    let workspace = Workspace::with(&[
        ("t.csv", &format!("x,y\n{rows}")),
        ("p.c", "void f(int n) { int i = 0; while (i < n) i++; assert(i >= n); }"),
        ("p.py", "def f(n): return n\nfor n in range(30): f(n)"),
        ("m.in", "variable [x] location a x = 0 transition t: a, x' = x + 1 end"),
        ("kept", "old"),
    ]);
    assert_eq!(workspace.run("t.csv --summary t.summary --format json -o t.json").code, 0);
    assert_eq!(workspace.run("record --save-trace t.dtrace python3 p.py").code, 0);
    workspace
}

/// The command, with its temporary files in the workspace.
fn command(workspace: &Workspace, arguments: &str) -> Command {
    let mut command = workspace.command(arguments);
    command.env("TMPDIR", workspace.path("")).stderr(Stdio::piped());
    if let Ok(model) = File::open(workspace.path("m.in")) {
        command.stdin(model);
    }
    command
}

/// The exit status, and what came through the pipes.
fn ending(child: Child) -> (Option<i32>, String) {
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn files(workspace: &Workspace) -> Vec<String> {
    let entries = workspace.path("").read_dir().unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).sorted().collect()
}

/// The processes that work in or under `folder`.
fn processes(folder: &Path) -> usize {
    let all = fs::read_dir("/proc").unwrap().flatten();
    all.flat_map(|own| own.path().join("cwd").read_link())
        .filter(|own| own.starts_with(folder))
        .count()
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "still waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn signal(child: &Child, number: i32) {
    // SAFETY: `kill` takes no pointers.
    assert_eq!(unsafe { libc::kill(child.id() as i32, number) }, 0);
}

#[test]
fn a_file_that_cannot_be_written_stays_as_it_was() {
    let workspace = furnished();
    let before = files(&workspace);
    for (arguments, option) in COMMANDS.into_iter().filter(|(_, option)| !option.is_empty()) {
        let mut command = command(&workspace, &format!("{arguments} {option} kept"));
        let limit = libc::rlimit { rlim_cur: 4, rlim_max: 4 };
        // SAFETY: `setrlimit` may be called between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
                Ok(())
            })
        };
        let (code, message) = ending(command.stdout(Stdio::null()).spawn().unwrap());
        assert!(
            code == Some(2) && message.contains("kept: File too large"),
            "{arguments}: {message}"
        );
        assert_eq!(fs::read_to_string(workspace.path("kept")).unwrap(), "old");
        assert_eq!(files(&workspace), before);
    }
}

#[test]
fn a_full_output_is_an_error_and_a_closed_pipe_is_none() {
    let workspace = furnished();
    for arguments in COMMANDS.into_iter().map(|(arguments, _)| arguments).unique() {
        let full = File::create("/dev/full").unwrap();
        let (code, message) = ending(command(&workspace, arguments).stdout(full).spawn().unwrap());
        assert!(code == Some(2) && message.contains("No space left"), "{arguments}: {message}");

        let (_, closed) = std::io::pipe().unwrap();
        let outcome = ending(command(&workspace, arguments).stdout(closed).spawn().unwrap());
        assert_eq!(outcome, (Some(0), String::new()), "{arguments}");
    }
}

#[test]
fn a_signal_leaves_no_process_and_no_file() {
    let cases = [
        "verify p.c --check assert --solver 'sh stuck' -o kept",
        "p.c --cc 'sh stuck' --data-model ilp32 -o kept",
        "record --save-trace kept python3 p.py",
    ];
    let signals = [libc::SIGINT, libc::SIGTERM, libc::SIGKILL];
    std::thread::scope(|scope| {
        for (arguments, number) in cases.into_iter().cartesian_product(signals) {
            scope.spawn(move || {
                let workspace = Workspace::with(&[
                    ("p.c", HARD),
                    ("p.py", SLEEPER),
                    ("stuck", STUCK),
                    ("kept", "old"),
                ]);
                let child = command(&workspace, arguments).stdout(Stdio::piped()).spawn().unwrap();
                eventually(arguments, || workspace.path("started").exists());
                signal(&child, number);
                let (code, message) = ending(child);
                let kept = fs::read_to_string(workspace.path("kept")).unwrap();
                if number == libc::SIGKILL {
                    assert_eq!(kept, "old");
                } else {
                    let told = message + &kept;
                    assert!(code == Some(3) && told.contains("interrupt"), "{arguments}: {told}");
                }
                eventually("the helpers to end", || processes(&workspace.path("")) == 0);
                assert_eq!(files(&workspace), ["kept", "p.c", "p.py", "started", "stuck"]);
            });
        }
    });
}

#[test]
fn a_killed_solver_gets_a_warning() {
    let workspace = Workspace::with(&[("p.c", HARD), ("doomed", "kill -s KILL $$")]);
    let outcome = workspace.run("verify p.c --check assert --solver 'sh doomed'");
    assert!(outcome.code == 3 && outcome.err.contains("crashed or was killed"), "{outcome:?}");
}

#[test]
fn the_deadline_ends_a_wait_for_input() {
    let workspace = Workspace::with(&[]);
    let (silent, _open) = std::io::pipe().unwrap();
    let mut command = command(&workspace, "--timeout 0.1 verify - --input c");
    let (code, message) = ending(command.stdin(silent).spawn().unwrap());
    assert!(code == Some(3) && message.contains("while waiting for input"), "{message}");
}

#[test]
fn a_playground_takes_its_jobs_along() {
    let function =
        |n| format!("int f{n}(int a, int b) {{ while (a < b) a += b * a % 7; return a; }}");
    let text = (0..5000).map(function).join("\n");
    let job = serde_json::json!({ "language": "c", "command": "infer", "text": text }).to_string();
    for number in [libc::SIGTERM, libc::SIGKILL] {
        let workspace = Workspace::with(&[]);
        let mut serve = command(&workspace, "serve --time-limit 600");
        let mut server = serve.stdout(Stdio::piped()).spawn().unwrap();
        let greeting =
            BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let host = greeting.split('/').nth(2).unwrap();
        let mut stream = TcpStream::connect(host).unwrap();
        let length = job.len();
        write!(
            stream,
            "POST /run HTTP/1.1\r\nHost: {host}\r\nContent-Length: {length}\r\n\r\n{job}"
        )
        .unwrap();
        eventually("the job", || {
            files(&workspace).iter().any(|own| processes(&workspace.path(own)) > 0)
        });
        drop(stream);
        signal(&server, number);
        server.wait().unwrap();
        eventually("the job to end", || processes(&workspace.path("")) == 0);
        assert_eq!(files(&workspace), [""; 0]);
    }
}
