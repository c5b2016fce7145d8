//! The built program, run as users run it. One binary holds these tests, so that it links once.

mod dig;
mod guard;
mod random_c;
mod record;
mod tables;
mod usage;
mod workspace;
