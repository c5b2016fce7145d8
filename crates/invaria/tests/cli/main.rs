//! The built program, run as users run it. One binary holds these tests, so that it links once.

mod usage;
mod workspace;
