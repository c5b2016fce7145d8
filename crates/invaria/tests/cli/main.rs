//! The built program, run as users run it. One binary holds these tests, so that it links once.

mod banal;
mod c;
mod c_aliasing;
mod daikon;
mod daikon_runs;
mod daikon_tools;
mod dig;
mod exports;
mod fuzz;
mod fuzz_samples;
mod guard;
mod guard_calls;
mod html;
mod manual;
mod mining;
#[cfg(target_os = "linux")]
mod mishaps;
mod models;
mod pitfalls;
mod pre;
mod programs;
mod random_c;
mod record;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod record_native;
mod stored;
mod tables;
mod usage;
mod verify;
mod workspace;
