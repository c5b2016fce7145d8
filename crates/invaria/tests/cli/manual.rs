//! The sessions that the manual shows, and its links.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use itertools::Itertools;
use regex::Regex;

use crate::workspace::Workspace;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Runs each `$` line in the `console` blocks of `page`, and compares what it prints with the lines
/// below it, of which `...` stands for any.
fn replay(page: &str) {
    let workspace = Workspace::with(&[]);
    let mut copy = Command::new("cp");
    assert!(
        copy.arg("-R")
            .arg(root().join("examples"))
            .arg(workspace.path(""))
            .status()
            .unwrap()
            .success()
    );
    let programs = Path::new(env!("CARGO_BIN_EXE_invaria")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), env::var("PATH").unwrap());

    let text = fs::read_to_string(root().join(page)).unwrap();
    let blocks = text.split("```console").skip(1).map(|rest| rest.split("\n```").next().unwrap());
    let steps = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect_vec();
    assert!(!steps.is_empty(), "{page} shows no session");
    for step in steps {
        let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
        let script = format!("exec 2>&1; {}", line.replace("cargo run --release --", "invaria"));
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).current_dir(workspace.path("")).env("PATH", &path);
        let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
        let pattern = shown.lines().map(|line| match line.trim() {
            "..." => "(.*\n)*".into(),
            _ => regex::escape(line) + "\n",
        });
        let pattern = Regex::new(&format!("^{}$", pattern.format(""))).unwrap();
        assert!(pattern.is_match(&printed), "{page} shows\n$ {step}\nbut it prints\n{printed}");
    }
}

#[test]
fn the_readme_shows_what_is_printed() {
    replay("README.md");
}

#[test]
fn getting_started_shows_what_is_printed() {
    replay("docs/getting-started.md");
}

#[test]
fn the_pages_on_moving_over_show_what_is_printed() {
    ["docs/from-banal.md", "docs/from-dig.md"].into_iter().for_each(replay);
}

#[test]
fn the_page_on_programs_shows_what_is_printed() {
    replay("docs/programs.md");
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let files = [root(), root().join("docs")].into_iter().flat_map(|own| own.read_dir().unwrap());
    let pages = files.map(|file| file.unwrap().path());
    for page in pages.filter(|path| path.extension().is_some_and(|own| own == "md")) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |anchor: &str| {
                let text = fs::read_to_string(&target).unwrap().to_lowercase().replace(' ', "-");
                let mut headings = text.lines().filter_map(|line| line.split_once("#-"));
                headings.any(|(_, own)| {
                    own.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "") == anchor
                })
            };
            let is_there =
                target.exists() && found.get(2).is_none_or(|own| has_heading(own.as_str()));
            assert!(is_there, "{}: {}", page.display(), &found[0]);
        }
    }
}
