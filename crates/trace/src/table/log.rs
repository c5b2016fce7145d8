//! The file in hand: how it spells its values, and what is wrong with it.

use std::sync::Arc;

use invaria_base::{Diagnostic, Position};

use super::Dialect;
use crate::Reading;

/// The most warnings that are kept. The rest are only counted.
const MAX_WARNINGS: usize = 20;

pub struct Log<'a> {
    pub dialect: &'a Dialect,
    pub file: Arc<str>,
    /// `.` or `,`, if the user or the start of the file has shown which.
    pub decimal_mark: Option<u8>,
    warnings: Vec<Diagnostic>,
    /// Where the warnings about the file in hand start.
    first_own: usize,
    first_fault: Option<Diagnostic>,
    faults: u64,
}

impl<'a> Log<'a> {
    pub fn new(dialect: &'a Dialect) -> Self {
        Log {
            dialect,
            file: "".into(),
            decimal_mark: None,
            warnings: Vec::new(),
            first_own: 0,
            first_fault: None,
            faults: 0,
        }
    }

    pub fn open(&mut self, file: Arc<str>) {
        (self.file, self.decimal_mark) = (file, self.dialect.decimal_mark);
        self.first_own = self.warnings.len();
    }

    pub fn at(&self, line: u64, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(Position::line(self.file.clone(), line), message)
    }

    /// Notes a guess that the user may want to know of. Nothing was lost.
    #[cold]
    pub fn doubt(&mut self, line: u64, message: impl Into<String>) {
        if self.warnings.len() < MAX_WARNINGS {
            // A column's cells are judged only once its type is known, which is some lines later.
            let is_before = |old: &Diagnostic| old.position.as_ref().is_none_or(|p| p.line <= line);
            let place = self.first_own + self.warnings[self.first_own..].partition_point(is_before);
            self.warnings.insert(place, self.at(line, message));
        }
    }

    /// Notes that a row or a cell is lost.
    #[cold]
    pub fn lose(&mut self, line: u64, message: impl Into<String>) {
        let message = message.into();
        self.faults += 1;
        if self.first_fault.is_none() {
            self.first_fault = Some(self.at(line, &message));
        }
        self.doubt(line, message);
    }

    /// Notes that the rest of the file is lost.
    pub fn lose_rest(&mut self, fault: Diagnostic) {
        self.faults += 1;
        self.first_fault.get_or_insert_with(|| fault.clone());
        self.warnings.push(fault);
    }

    pub fn finish(self, rows: u64) -> Result<Reading, Diagnostic> {
        if rows == 0 {
            let empty = || Diagnostic::file(&*self.file, "there are no rows of samples");
            return Err(self.first_fault.unwrap_or_else(empty));
        }
        let incomplete = self.first_fault.map(|fault| {
            let place = fault.position.map_or(fault.message, |position| position.to_string());
            match self.faults - 1 {
                0 => format!("the input is damaged at {place}"),
                more => format!("the input is damaged at {place}, and in {more} more places"),
            }
        });
        Ok(Reading { warnings: self.warnings, incomplete })
    }
}

/// The user's `text` for a message: short, and without control characters.
pub fn quoted(text: &str) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = characters.by_ref().take(40).collect();
    format!("`{start}{}`", if characters.next().is_some() { "..." } else { "" })
}
