//! The report as JSON.

use std::io::{self, Write};
use std::path::Path;

use invaria_base::Diagnostic;
use serde::Deserialize;

use crate::{FORMAT, Report};

/// Writes `report`.
pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, report)?;
    writeln!(out)
}

/// Reads the report `text`, which comes from the file `path`.
pub fn read(text: &str, path: &Path) -> Result<Report, Diagnostic> {
    /// A newer report is refused for its version, whatever else it holds.
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let fault = |error: serde_json::Error| {
        Diagnostic::file(path, format!("this is no report of invaria's: {error}"))
    };
    match serde_json::from_str::<Version>(text).map_err(fault)?.format {
        FORMAT => serde_json::from_str(text).map_err(fault),
        format => Err(Diagnostic::file(path, misfit(format, FORMAT))),
    }
}

/// What to say of a file in version `found` of a format, where `known` is the one that is read.
pub fn misfit(found: u32, known: u32) -> String {
    let advice = if found > known { "a newer invaria wrote it; upgrade" } else { "make it again" };
    format!("the file has format {found}, and this version reads format {known}: {advice}")
}
