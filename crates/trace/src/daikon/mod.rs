//! Daikon's trace files.

mod write;

pub use write::Writer;

/// A name as version 2 spells it.
fn escape(name: &str) -> String {
    name.replace('\\', "\\\\").replace(' ', "\\_").replace('\n', "\\n").replace('\r', "\\r")
}
