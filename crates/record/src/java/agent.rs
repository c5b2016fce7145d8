//! Puts the agent on the command.
//!
//! `agent.jar` is the two Java files beside it, as `scripts/build-agent` compiles them. It is kept
//! compiled so that neither building invaria nor recording needs a JDK. A test compares the two.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::{fs, io, iter};

use crate::process::variable;

pub const JAR: &[u8] = include_bytes!("agent.jar");

/// Has every JVM that `command` starts load the agent, which is unpacked in `folder`.
///
/// A JVM announces the options that it takes from its environment, so an argument is better. The
/// probe adds one, if the command `has_probe`, as soon as it finds the agent beside itself.
pub fn attach(command: &mut Command, folder: &Path, has_probe: bool) -> io::Result<()> {
    let jar = folder.join("agent.jar");
    fs::write(&jar, JAR)?;
    if has_probe {
        return Ok(());
    }
    let option = OsString::from_iter(["-javaagent:".into(), jar.into_os_string()]);
    let quoted = OsString::from_iter(["\"".into(), option.clone(), "\"".into()]);
    if Path::new(command.get_program()).ends_with("java") {
        let mut amended = Command::new(command.get_program());
        amended.args(iter::once(&*option).chain(command.get_args()));
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => amended.env(name, value),
                None => amended.env_remove(name),
            };
        }
        command.get_current_dir().map(|folder| amended.current_dir(folder));
        *command = amended;
    } else {
        let theirs = variable(command, "JAVA_TOOL_OPTIONS");
        command.env("JAVA_TOOL_OPTIONS", OsString::from_iter([theirs, " ".into(), quoted.clone()]));
    }
    command.env("INVARIA_JAVA_OPTION", quoted);
    Ok(())
}
