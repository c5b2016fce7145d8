//! What every other crate needs and none owns: limits on effort, located messages, atomic files.

mod budget;
mod diagnostic;
mod file;

pub use budget::{Budget, Deadline, Stop};
pub use diagnostic::{Diagnostic, Position};
pub use file::replace_file;
