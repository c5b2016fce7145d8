//! Builds the agent with the user's JDK, once, and puts it on the command.

use std::ffi::OsString;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use crate::run::{locate, variable};
use crate::wire::unpack;

/// The agent is on the boot class path, where the classes of any loader can find it.
const MANIFEST: &str =
    "Premain-Class: invaria.Recorder\nCan-Retransform-Classes: true\nBoot-Class-Path: agent.jar\n";
const FILES: &[(&str, &str)] = &[
    ("Recorder.java", include_str!("Recorder.java")),
    ("Encoder.java", include_str!("Encoder.java")),
    ("manifest", MANIFEST),
];

/// Has every JVM that `command` starts load the agent. `folder` is for scratch.
pub fn attach(command: &mut Command, folder: &Path) -> io::Result<()> {
    let program = Path::new(command.get_program());
    let is_java = program.ends_with("java");
    let at_home = env::var_os("JAVA_HOME").map(|home| Path::new(&home).join("bin/java"));
    let java = if is_java { locate(program) } else { at_home.or_else(|| locate("java".as_ref())) };
    let java = java.ok_or_else(|| io::Error::other("`java` is not on PATH"))?;
    let mut option = OsString::from("-javaagent:");
    option.push(jar(&java, folder)?);
    let quoted = OsString::from_iter(["\"".into(), option.clone(), "\"".into()]);

    // A JVM announces the options that it takes from its environment, so an argument is better.
    if is_java {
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

/// The agent's jar, from the user's cache if it is there or can be put there.
fn jar(java: &Path, scratch: &Path) -> io::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = cache.map(|cache| cache.join(format!("invaria/java-{:016x}", hasher.finish())));
    let folder = folder.filter(|folder| fs::create_dir_all(folder).is_ok());
    if let Some(jar) =
        folder.iter().map(|folder| folder.join("agent.jar")).find(|jar| jar.is_file())
    {
        return Ok(jar);
    }
    let draft = folder.as_ref().and_then(|folder| tempfile::tempdir_in(folder).ok());
    let (Some(folder), Some(draft)) = (folder, draft) else { return build(java, scratch) };
    let jar = folder.join("agent.jar");
    fs::rename(build(java, draft.path())?, &jar)?;
    Ok(jar)
}

fn build(java: &Path, folder: &Path) -> io::Result<PathBuf> {
    unpack(folder, FILES)?;
    let steps = [
        "jdk.compiler/com.sun.tools.javac.Main -source 17 -target 17 -XDstringConcat=inline -cp . -d . \
         Recorder.java Encoder.java",
        "jdk.jartool/sun.tools.jar.Main --create --no-compress --file agent.jar --manifest manifest invaria",
    ];
    for step in steps {
        let mut tool = Command::new(std::path::absolute(java)?);
        tool.args(["-XX:TieredStopAtLevel=1", "--module"]).args(step.split(' '));
        let output = tool.env_remove("JAVA_TOOL_OPTIONS").current_dir(folder).output()?;
        if !output.status.success() {
            let said =
                String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
            let java = java.display();
            return Err(io::Error::other(format!(
                "{java} must be of a full JDK, 17 or later: {}",
                said.trim()
            )));
        }
    }
    Ok(folder.join("agent.jar"))
}
