//! Daikon's files: declarations and samples in versions 1 and 2, and splitting conditions.

mod chain;
mod declaration;
mod read;
mod spinfo;
mod value;
mod write;

pub use read::{Halt, Reader};
pub use spinfo::Conditions;
pub use write::Writer;

/// A name as version 2 spells it.
fn escape(name: &str) -> String {
    name.replace('\\', "\\\\").replace(' ', "\\_").replace('\n', "\\n").replace('\r', "\\r")
}

/// The name that version 2 spells `spelled`.
fn unescape(spelled: &str) -> String {
    let mut name = String::with_capacity(spelled.len());
    let mut rest = spelled.chars();
    while let Some(next) = rest.next() {
        name.extend(match next {
            '\\' => rest.next().map(|escaped| match escaped {
                '_' => ' ',
                'n' => '\n',
                'r' => '\r',
                other => other,
            }),
            other => Some(other),
        });
    }
    name
}

/// A variable's name as it is printed, with `a[]` for the contents `a[..]`.
fn variable_name(spelled: &str) -> String {
    unescape(spelled).replace("[..]", "[]")
}
