//! The kinds of input, and how a file's name tells them apart.

use std::fmt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use invaria_base::Diagnostic;

/// The longest source file that is read.
const MAX_MEBIBYTES: u64 = 64;

/// A language or a trace format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum InputKind {
    /// C, or a compile_commands.json that lists C files
    C,
    /// A transition system in StInG's language
    Sting,
    /// A program in Banal's language
    Banal,
    /// Linear Horn clauses in SMT-LIB, or a SyGuS invariant problem
    #[value(aliases = ["smt2", "sygus"])]
    Horn,
    /// A table with any separator, or a trace in DIG's format
    #[value(aliases = ["tsv", "dig", "tcs"])]
    Csv,
    /// JSON Lines
    #[value(alias = "ndjson")]
    Jsonl,
    /// Daikon's declarations, samples and splitter files
    #[value(aliases = ["dtrace", "decls"])]
    Daikon,
}

const EXTENSIONS: &[(&str, InputKind)] = &[
    ("c", InputKind::C),
    ("h", InputKind::C),
    ("i", InputKind::C),
    ("in", InputKind::Sting),
    ("ban", InputKind::Banal),
    ("smt2", InputKind::Horn),
    ("smt", InputKind::Horn),
    ("sl", InputKind::Horn),
    ("csv", InputKind::Csv),
    ("tsv", InputKind::Csv),
    ("tcs", InputKind::Csv),
    ("dtrace", InputKind::Daikon),
    ("decls", InputKind::Daikon),
    ("spinfo", InputKind::Daikon),
    ("jsonl", InputKind::Jsonl),
    ("ndjson", InputKind::Jsonl),
];

/// The extension of `path` in lower case, under any compression.
pub(crate) fn extension(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy().to_lowercase();
    let plain =
        [".gz", ".zst"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    plain.rsplit_once('.').map(|(_, extension)| extension.into())
}

impl InputKind {
    /// The kind that the name of `path` stands for, in any letter case and under any compression.
    pub fn of(path: &Path) -> Result<InputKind, Diagnostic> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name == "compile_commands.json" {
            return Ok(InputKind::C);
        }
        let extension = extension(path);
        let known = EXTENSIONS.iter().find(|(own, _)| Some(*own) == extension.as_deref());
        known.map(|&(_, kind)| kind).ok_or_else(|| {
            let cause = match path.is_dir() {
                true => "this is a folder; name the files in it",
                false => "the name does not tell the kind of input; give it with --input",
            };
            Diagnostic::file(path, cause)
        })
    }

    /// The one kind of all `paths`, unless the user has `given` it.
    pub(crate) fn of_all(
        paths: &[PathBuf],
        given: Option<InputKind>,
    ) -> Result<InputKind, Diagnostic> {
        let kind_of = |path: &PathBuf| given.map_or_else(|| InputKind::of(path), Ok);
        let kind = kind_of(paths.first().ok_or_else(|| Diagnostic::new("no input was given"))?)?;
        for path in paths {
            let other = kind_of(path)?;
            if other != kind {
                return Err(Diagnostic::file(
                    path,
                    format!("{other} input does not go with {kind} input"),
                ));
            }
        }
        Ok(kind)
    }
}

/// The name of the source file at `path` as messages give it, and its text.
pub(crate) fn read_text(path: &Path) -> Result<(String, String), Diagnostic> {
    let source = invaria_trace::Source::open(path)?;
    Ok((source.name().to_string(), source.into_text(MAX_MEBIBYTES)?))
}

impl fmt::Display for InputKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().iter().try_for_each(|value| f.write_str(value.get_name()))
    }
}
