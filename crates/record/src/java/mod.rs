//! Java: an agent sends each class here as it loads, and gets it back with calls of the recorder.

mod agent;
mod class;
mod code;
mod frames;
mod hooks;

use rustc_hash::FxHashSet;

use crate::wire::{Form, Registry};
#[cfg(test)]
pub use agent::JAR;
pub use agent::attach;
use class::Class;

/// The packages of tools that run the user's code, and are not it.
const TOOLS: &[&str] = &[
    "junit/",
    "org/junit/",
    "org/testng/",
    "org/jacoco/",
    "org/gradle/",
    "worker/org/gradle/",
    "org/apache/maven/",
    "org/apache/tools/ant/",
    "org/codehaus/plexus/",
];
/// A class that mentions one of these is a test.
const TEST_FRAMEWORKS: &[&str] = &["org/junit/", "junit/framework/", "org/testng/"];

/// Tells the user's classes from the rest, in one process.
#[derive(Default)]
pub struct Classes {
    /// The main class or jar.
    main: String,
    own_jars: FxHashSet<String>,
    own_packages: FxHashSet<String>,
}

impl Classes {
    /// Takes the command line, from the main class or jar on.
    pub fn launched(&mut self, command: &str) {
        let first = command.split(' ').next().unwrap_or_default();
        self.main = first.rsplit('/').next().unwrap_or_default().into();
    }

    /// Takes a class's name, the URL of its folder or jar, and its bytes. If it is watched, gives
    /// the bytes to load.
    pub fn load(&mut self, registry: &Registry<'_>, question: &[Form<'_>]) -> Option<Vec<u8>> {
        let [name, location, Form::Bytes(bytes)] = question else { return None };
        let (name, location) = (name.text()?, location.text()?);
        if name == "java/lang/ProcessBuilder" {
            return hooks::pass_on_to_children(Class::parse(bytes)?);
        }
        let is_generated = name.contains("$$") || name.contains("$MockitoMock$");
        let is_own = self.is_own(&name, &location);
        if is_generated || !is_own && registry.log.settings.points.select.is_empty() {
            return None;
        }
        let class = Class::parse(bytes)?;
        let is_test = TEST_FRAMEWORKS.iter().any(|package| class.pool.mentions(package))
            || ["/test-classes/", "/java/test/"].iter().any(|folder| location.ends_with(folder))
            || name
                .split_once("Test$")
                .is_some_and(|(_, inner)| inner.starts_with(char::is_numeric));
        hooks::watch(class, is_own && !is_test, registry)
    }

    /// Folders hold the user's code. So does the jar of the main class, and a package that
    /// has classes in either.
    fn is_own(&mut self, name: &str, location: &str) -> bool {
        if TOOLS.iter().any(|tool| name.starts_with(tool)) {
            return false;
        }
        if name.replace('/', ".") == self.main || location.rsplit('/').next() == Some(&self.main) {
            self.own_jars.insert(location.into());
        }
        let package = name.rsplit_once('/').map_or("", |(package, _)| package);
        if location.ends_with('/')
            || location.ends_with(".java")
            || self.own_jars.contains(location)
        {
            self.own_packages.insert(package.into());
        }
        self.own_packages.contains(package)
    }
}
