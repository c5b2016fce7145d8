//! Processes and temporary files that go when this process does, however it ends.
//!
//! No destructor runs after SIGKILL or an abort. So a shell waits on a pipe that only this process
//! can write to, and tidies up when the pipe closes.

use std::io;
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// Starts a shell that runs `script`, with `path` as `$1`, once its standard input is closed.
///
/// It leads a process group of its own, which signals for our group do not reach. On a system
/// without a shell, destructors are all there is.
fn watcher(script: &str, path: &Path) -> Option<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("read -r _; {script}"), "invaria-cleanup"]).arg(path);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell.process_group(0).spawn().ok()
}

/// Removes a temporary file or folder if this process dies before this value is dropped.
#[must_use]
pub struct Sweeper(Option<Child>);

impl Sweeper {
    /// Watches over `path`, which the caller has made and normally removes or renames itself.
    pub fn of(path: &Path) -> Sweeper {
        Sweeper(watcher(r#"command -p rm -rf -- "$1""#, path))
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(end);
    }
}

/// A temporary folder that only its owner can enter.
pub struct Scratch {
    folder: TempDir,
    _sweeper: Sweeper,
}

impl Scratch {
    /// Makes one, in the system's place for temporary files.
    pub fn new() -> io::Result<Scratch> {
        let owner_only = std::fs::Permissions::from_mode(0o700);
        let folder =
            tempfile::Builder::new().prefix("invaria").permissions(owner_only).tempdir()?;
        Ok(Scratch { _sweeper: Sweeper::of(folder.path()), folder })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A child process that, with all that it starts, outlives neither this value nor this process.
///
/// It is in a background process group, so it must not need the terminal.
pub struct Tethered {
    child: Child,
    leader: Option<Child>,
}

impl Tethered {
    /// Starts `command`.
    pub fn spawn(command: &mut Command) -> io::Result<Tethered> {
        let mut leader = watcher("kill -s KILL 0", Path::new(""));
        if let Some(leader) = &leader {
            command.process_group(leader.id() as i32);
        }
        let child = command.spawn().inspect_err(|_| leader.iter_mut().for_each(end))?;
        Ok(Tethered { child, leader })
    }
}

impl Deref for Tethered {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.child
    }
}

impl DerefMut for Tethered {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.child
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        if let Some(leader) = &mut self.leader {
            // Waiting closes its pipe, on which it ends the whole group.
            let _ = leader.wait();
        }
        end(&mut self.child);
    }
}

fn end(child: &mut Child) {
    // It may have ended already, which is as good.
    let _ = child.kill();
    let _ = child.wait();
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn a_tethered_process_takes_its_children_along() {
        let mut command = Command::new("sh");
        command.args(["-c", "(echo; sleep 100; echo survived) & wait"]).stdout(Stdio::piped());
        let mut process = Tethered::spawn(&mut command).unwrap();
        let mut output = process.stdout.take().unwrap();
        output.read_exact(&mut [0]).unwrap();
        drop(process);
        assert_eq!(io::read_to_string(output).unwrap(), "");
    }

    #[test]
    fn a_sweeper_acts_only_if_it_is_not_dropped() {
        let scratch = Scratch::new().unwrap();
        let path = scratch.path().join("-a b;$(c)");
        std::fs::create_dir(&path).unwrap();
        drop(Sweeper::of(&path));
        assert!(path.exists());
        // This closes the pipe, as the death of the process would.
        Sweeper::of(&path).0.as_mut().unwrap().wait().unwrap();
        assert!(!path.exists());
    }
}
