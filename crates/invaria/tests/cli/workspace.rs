//! A scratch folder to run invaria in.

use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Workspace(tempfile::TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Workspace {
    /// A folder that holds `files`, given by name and content.
    pub fn with(files: &[(&str, &str)]) -> Workspace {
        let workspace = Workspace(tempfile::tempdir().unwrap());
        for (name, content) in files {
            std::fs::write(workspace.path(name), content).unwrap();
        }
        workspace
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// The command `invaria ARGUMENTS`, which are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_invaria"));
        command.args(shlex::split(arguments).unwrap()).current_dir(&self.0);
        command
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}
