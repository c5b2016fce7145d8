//! `invaria record`, with the real toolchains.

mod core;
mod java;
mod perl;
mod python;

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use invaria::Report;
use invaria::report::Point;

use crate::workspace::{Outcome, Workspace};

/// What the programs of the privacy tests read from their environment and pass around.
const TOKEN: &str = "hunter2_Zq81xK";

/// `invaria record ARGUMENTS`.
fn command(workspace: &Workspace, arguments: &str) -> Command {
    let mut command = workspace.command(&format!("record {arguments}"));
    command.env("PLANTED", TOKEN);
    command
}

fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        code: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

fn record(workspace: &Workspace, arguments: &str) -> Outcome {
    outcome(&mut command(workspace, arguments))
}

/// Runs `line` without invaria.
fn plain(workspace: &Workspace, line: &str) -> Outcome {
    let words = shlex::split(line).unwrap();
    outcome(Command::new(&words[0]).args(&words[1..]).current_dir(workspace.path("")))
}

struct Found(Report);

impl Found {
    /// The report of a run that must succeed.
    fn by(workspace: &Workspace, arguments: &str) -> Found {
        let outcome = record(workspace, &format!("--format json {arguments}"));
        assert_eq!(outcome.code, 0, "{}", outcome.err);
        Found::of(&outcome.out)
    }

    fn of(json: &str) -> Found {
        Found(serde_json::from_str(json).unwrap())
    }

    fn names(&self) -> Vec<&str> {
        self.0.points.iter().map(|point| &*point.name).collect()
    }

    #[track_caller]
    fn point(&self, name: &str) -> &Point {
        let point = self.0.points.iter().find(|point| point.name == name);
        point.unwrap_or_else(|| panic!("no {name} in {:#?}", self.names()))
    }

    #[track_caller]
    fn says(&self, point: &str, fact: &str) {
        let facts: Vec<_> = self.point(point).invariants.iter().map(|fact| &*fact.text).collect();
        let mirrored = fact.split_once(" == ").map(|(left, right)| format!("{right} == {left}"));
        let is_meant = |own: &&str| *own == fact || Some(*own) == mirrored.as_deref();
        assert!(facts.iter().any(is_meant), "no {fact} at {point}: {facts:#?}");
    }

    fn has(&self, point: &str, variable: &str) -> bool {
        self.point(point).variables.iter().any(|own| own.name == variable)
    }
}

/// Asserts that `line` prints the same and ends the same way when it is recorded.
#[track_caller]
fn behaves_alike(workspace: &Workspace, line: &str) -> Found {
    let alone = plain(workspace, line);
    let watched = record(workspace, &format!("--format json -o report.json -- {line}"));
    let failure = format!("error: the command failed (exit status: {})\n", alone.code);
    assert_eq!(watched.out, alone.out);
    assert_eq!(watched.err, alone.err + if alone.code == 0 { "" } else { &failure });
    assert_eq!(watched.code, i32::from(alone.code != 0));
    Found::of(&std::fs::read_to_string(workspace.path("report.json")).unwrap())
}

/// Asserts that the token, which `line` passes around, is in no output, and that the secret
/// number 86753 is not captured even where strings are.
#[track_caller]
fn keeps_secrets(workspace: &Workspace, line: &str) {
    let read = |name| std::fs::read_to_string(workspace.path(name)).unwrap();
    let saved = record(workspace, &format!("--format json --save-trace t.dtrace -- {line}"));
    assert_eq!(saved.code, 0, "{}", saved.err);
    std::fs::write(workspace.path("facts.txt"), "[*echo*:::EXIT]\nreturn == null\n").unwrap();
    let broken = record(workspace, &format!("--against facts.txt -- {line}"));
    assert_eq!(broken.code, 1, "{broken:?}");
    for text in [saved.out, saved.err, broken.out, broken.err, read("t.dtrace")] {
        assert!(!text.contains(TOKEN) && !text.contains("104 117 110"), "{text}");
    }
    let mode = workspace.path("t.dtrace").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    record(workspace, &format!("--strings --save-trace t.dtrace -- {line}"));
    let trace = read("t.dtrace");
    assert!(trace.contains(TOKEN) && !trace.to_lowercase().contains("password\n"));
    assert!(!trace.split(['\n', ' ', '[', ']']).any(|word| word == "86753"));
}
