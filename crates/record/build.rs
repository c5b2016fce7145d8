//! Builds the library that the C and C++ recorder loads into programs.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    let setting = |name| env::var(name).unwrap_or_default();
    println!("cargo::rerun-if-changed=src/native/probe");
    println!("cargo::rerun-if-changed=src/native/protocol.rs");
    println!("cargo::rustc-check-cfg=cfg(native_recorder)");
    if setting("TARGET") != "x86_64-unknown-linux-gnu" || setting("CARGO_FEATURE_NATIVE").is_empty()
    {
        return;
    }
    println!("cargo::rustc-cfg=native_recorder");

    // Under `cargo clippy` the wrapper is Clippy, which so gets to see the probe too.
    let programs = [setting("RUSTC_WORKSPACE_WRAPPER"), setting("RUSTC")];
    let mut programs = programs.iter().filter(|program| !program.is_empty());
    let mut rustc = Command::new(programs.next().expect("Cargo names the compiler"));
    rustc.args(programs).arg("src/native/probe/lib.rs");
    rustc.args(["--edition=2024", "--crate-name=invaria_probe", "--crate-type=cdylib"]);
    rustc.args(["-Copt-level=2", "-Cpanic=abort", "-Clto", "-Cstrip=symbols"]);
    rustc.args(["--target", &setting("TARGET")]);
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    rustc.arg("-o").arg(Path::new(&setting("OUT_DIR")).join("probe.so"));
    assert!(rustc.status().expect("rustc starts").success(), "the probe does not compile");
}
