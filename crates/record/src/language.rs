//! The languages, and which of them a command runs.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::process::locate;

/// A language that can be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Language {
    Java,
    /// C and C++.
    Native,
    Perl,
    Python,
}

impl Language {
    /// The language that the name or the first line of `program` gives away.
    pub(crate) fn of(program: &Path) -> Option<Language> {
        let named = |name: &str| {
            let name =
                name.rsplit('/').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            match name {
                "python" | "pytest" | "py.test" | "coverage" | "tox" => Some(Language::Python),
                "java" | "mvn" | "mvnw" | "gradle" | "gradlew" | "ant" => Some(Language::Java),
                "perl" | "prove" => Some(Language::Perl),
                _ => None,
            }
        };
        named(&program.to_string_lossy()).or_else(|| {
            let mut start = Vec::new();
            File::open(locate(program)?).ok()?.take(256).read_to_end(&mut start).ok()?;
            // A program of the system, such as `make` or `sh`, may run anything.
            if start.starts_with(b"\x7fELF")
                && program.is_relative()
                && program.components().count() > 1
            {
                return Some(Language::Native);
            }
            let text = String::from_utf8_lossy(start.strip_prefix(b"#!")?).into_owned();
            text.lines().next()?.split_whitespace().find_map(named)
        })
    }

    /// What to look at when nothing was recorded of a command in this language.
    pub(crate) fn advice(language: Option<Language>) -> &'static str {
        match language {
            Some(Language::Java) => {
                "Java must be 17 or later; of the jars, only that of the main class is watched"
            }
            Some(Language::Native) => "C and C++ must be built with -g",
            Some(Language::Perl) => "Perl must be 5.36 or later, without -T",
            Some(Language::Python) => {
                "Python must be 3.11 or later, without -E, -I or -S, and only functions in files are watched; \
                 put `invaria record` inside a tool that replaces the environment, such as tox"
            }
            None => {
                "the programs that the command starts must keep its environment; \
                 C and C++ must be built with -g, and a static program must be the command itself"
            }
        }
    }
}
