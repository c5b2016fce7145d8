//! Messages that point into the user's input.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A place in an input file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    /// The file, spelled as the user spelled it.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u64,
    /// In characters, counted from 1; 0 if it is not known.
    #[serde(default)]
    pub column: u32,
}

impl Position {
    /// A whole line.
    pub fn line(file: impl Into<Arc<str>>, line: u64) -> Self {
        Position { file: file.into(), line, column: 0 }
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.column > 0 { write!(f, ":{}", self.column) } else { Ok(()) }
    }
}

/// An error or a warning about the input or the options.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// What is wrong and, where that is not obvious, what to do about it.
    pub message: String,
    /// Where, if it has a place.
    #[serde(flatten)]
    pub position: Option<Position>,
}

impl Diagnostic {
    /// A message with no place.
    pub fn new(message: impl Into<String>) -> Self {
        Diagnostic { message: message.into(), position: None }
    }

    /// A message about one place.
    pub fn at(position: Position, message: impl Into<String>) -> Self {
        Diagnostic { message: message.into(), position: Some(position) }
    }

    /// A message about a file as a whole, such as the failure to open it.
    pub fn file(path: impl AsRef<Path>, cause: impl fmt::Display) -> Self {
        Diagnostic::new(format!("{}: {cause}", path.as_ref().display()))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.position {
            Some(position) => write!(f, "{position}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for Diagnostic {}
