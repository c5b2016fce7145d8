//! What every other crate needs and none owns: limits on effort, located messages, atomic files,
//! and cleaning up.

mod budget;
mod cleanup;
mod diagnostic;
mod file;

pub use budget::{Budget, Deadline, Stop};
pub use cleanup::{Scratch, Sweeper, Tethered};
pub use diagnostic::{Diagnostic, Position};
pub use file::replace_file;
