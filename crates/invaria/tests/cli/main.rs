//! The built program, run as users run it. One binary holds these tests, so that it links once.

mod guard;
mod tables;
mod random_c;
mod usage;
mod workspace;
