//! Runs the C compiler's preprocessor, and learns from it what machine the program is for.

use std::ffi::{c_char, c_int, c_long};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use invaria_base::{Diagnostic, Position, Scratch, Tethered};
use itertools::Itertools;
use serde::Deserialize;

use super::lexer::Unit;
use super::types::Machine;
use super::{DataModel, Options};

/// The most bytes in a file, before or after preprocessing.
const MAX_BYTES: u64 = 64 << 20;

/// What the preprocessor may use, so that no macro or header can exhaust the machine.
const MAX_SECONDS: u64 = 20;
const MAX_MEMORY: u64 = 1 << 30;

/// The flags that change what C means in ways that macros do not show.
const MEANING_FLAGS: [&str; 6] = [
    "-fshort-enums",
    "-fpack-struct",
    "-mms-bitfields",
    "-fshort-wchar",
    "-funsigned-bitfields",
    "-fsingle-precision-constant",
];

/// A translation unit after preprocessing.
pub struct Source {
    pub name: String,
    pub text: String,
    /// Those of the compiler.
    pub flags: Vec<String>,
}

impl Source {
    /// Tells `unit` of the flags that change its meaning, but no macro.
    pub fn apply_flags(&self, unit: &mut Unit) -> Result<(), Diagnostic> {
        unit.has_short_enums = unit.body_of("__ARM_SIZEOF_MINIMAL_ENUM", usize::MAX) == Some("1");
        for flag in &self.flags {
            match flag.split('=').next().unwrap_or_default() {
                "-fshort-enums" => unit.has_short_enums = true,
                "-fpack-struct" | "-mms-bitfields" => unit.packs = true,
                name if MEANING_FLAGS.contains(&name) => {
                    return Err(Diagnostic::file(&self.name, format!("`{flag}` is not supported")));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// An entry of `compile_commands.json`.
#[derive(Deserialize)]
struct Compilation {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// Preprocesses a C file, or each of those that a `compile_commands.json` lists.
pub fn sources(path: &Path, options: &Options) -> Result<Vec<Source>, Diagnostic> {
    if !path.extension().is_some_and(|own| own.eq_ignore_ascii_case("json")) {
        return Ok(vec![source(path, &[], options)?]);
    }
    let mut compilations: Vec<Compilation> =
        serde_json::from_str(read(path)?.trim_start_matches('\u{feff}'))
            .map_err(|error| Diagnostic::file(path, error))?;
    for own in &mut compilations {
        own.directory = path.with_file_name(&own.directory);
        own.file = own.directory.join(&own.file);
    }
    let mut seen = std::collections::BTreeSet::new();
    compilations.retain(|own| {
        own.file.extension().is_some_and(|own| own == "c") && seen.insert(own.file.clone())
    });
    if compilations.is_empty() {
        return Err(Diagnostic::file(path, "it lists no C file"));
    }
    compilations.iter().map(|own| source(&own.file, &own.flags(), options)).collect()
}

impl Compilation {
    /// The flags that bear on the meaning of the file. Others could make the compiler write or run things.
    fn flags(&self) -> Vec<String> {
        let words = self.arguments.clone().or_else(|| shlex::split(self.command.as_deref()?));
        let (mut words, mut flags) = (words.into_iter().flatten(), Vec::new());
        while let Some(word) = words.next() {
            let with_value =
                ["-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];
            if let Some((flag, value)) =
                with_value.iter().find_map(|own| Some((*own, word.strip_prefix(own)?)))
            {
                let value =
                    if value.is_empty() { words.next().unwrap_or_default() } else { value.into() };
                let path = self.directory.join(&value);
                let is_path = !matches!(flag, "-D" | "-U") && path.exists();
                flags.push(format!(
                    "{flag}{}",
                    if is_path { path.to_string_lossy() } else { value.into() }
                ));
            } else if word.starts_with("-std=")
                || MEANING_FLAGS.iter().any(|own| word.starts_with(own))
                || matches!(
                    &*word,
                    "-ansi"
                        | "-pthread"
                        | "-m32"
                        | "-m64"
                        | "-fsigned-char"
                        | "-funsigned-char"
                        | "-fno-signed-char"
                        | "-fno-unsigned-char"
                )
            {
                flags.push(word);
            }
        }
        flags
    }
}

fn read_all(input: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if input.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MB", MAX_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read(path: &Path) -> Result<String, Diagnostic> {
    let text = if path == "-" {
        read_all(io::stdin())
    } else {
        std::fs::File::open(path).and_then(read_all)
    };
    text.map_err(|error| Diagnostic::file(path, error))
}

fn source(path: &Path, flags: &[String], options: &Options) -> Result<Source, Diagnostic> {
    let name = if path == "-" { "<stdin>".into() } else { path.display().to_string() };
    let text = expanded(path, &name, flags, options)?;
    let own = options.cc.as_deref().and_then(shlex::split).unwrap_or_default();
    Ok(Source { name, text, flags: [&own, flags].concat() })
}

fn expanded(
    path: &Path,
    name: &str,
    flags: &[String],
    options: &Options,
) -> Result<String, Diagnostic> {
    let text = read(path)?.replace("\r\n", "\n").replace('\r', "\n");
    if options.cc.as_deref() == Some("builtin") {
        return super::builtin::preprocess(name, &text, options);
    }
    let is_predefined = |rest: &str| {
        rest.starts_with(|c: char| c.is_ascii_uppercase()) && !rest.starts_with("VERIFIER")
    };
    let is_plain = !["#", "\\\n", "\\ ", "%:", "_Pragma"].iter().any(|own| text.contains(own))
        && !text.split("__").skip(1).any(is_predefined)
        && flags.is_empty()
        && options.defines.is_empty()
        && options.cc.is_none();
    if is_plain
        || path.extension().is_some_and(|own| own == "i")
            && !text.contains("#include")
            && !text.contains("#define")
    {
        return Ok(text);
    }
    // Comments that are kept can get in the way of a directive or a macro, so only annotations call for them.
    let is_annotated = |text: &str| text.contains("/*@") || text.contains("//@");
    let run = |keeps_comments| preprocess(path, &text, flags, options, keeps_comments);
    let plain = (!is_annotated(&text)).then(|| run(false)).transpose()?;
    let lacks_nothing = |output: &String| {
        let headers =
            output.lines().filter_map(|line| line.strip_prefix("# 1 \"")?.strip_suffix("\" 1"));
        !headers
            .map(Path::new)
            .filter(|own| own.is_file())
            .any(|own| read(own).is_ok_and(|own| is_annotated(&own)))
    };
    plain.filter(lacks_nothing).map_or_else(|| run(true), Ok)
}

/// What the preprocessor makes of the file `path`, which holds `text`.
fn preprocess(
    path: &Path,
    text: &str,
    flags: &[String],
    options: &Options,
    keeps_comments: bool,
) -> Result<String, Diagnostic> {
    let cc = options.cc.as_deref().unwrap_or("cc");
    let failed =
        |error: io::Error| Diagnostic::file(path, format!("preprocessing with `{cc}`: {error}"));
    let words = shlex::split(cc).filter(|words| !words.is_empty());
    let words = words.ok_or_else(|| failed(io::Error::other("this is not a command")))?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).args(["-E", "-dD", "-w", "-Wfatal-errors", "-x", "c"]).args(flags);
    command.args(keeps_comments.then_some("-C"));
    command.args(options.includes.iter().flat_map(|folder| ["-I".as_ref(), folder.as_os_str()]));
    command.args(options.defines.iter().map(|define| format!("-D{define}")));
    let _stubs = match options.data_model {
        Some(DataModel::Ilp32) => Some(narrow(&mut command).map_err(failed)?),
        _ => None,
    };
    #[cfg(unix)]
    confine(&mut command);
    // Files take what pipes would need threads for.
    let mut errors = tempfile::tempfile().map_err(failed)?;
    command.stderr(errors.try_clone().map_err(failed)?).stdout(Stdio::piped()).env("LC_ALL", "C");
    if path.is_file() && path != "-" {
        command
            .arg(if path.to_string_lossy().starts_with(['-', '@']) {
                Path::new(".").join(path)
            } else {
                path.into()
            })
            .stdin(Stdio::null());
    } else {
        let mut input = tempfile::tempfile().map_err(failed)?;
        input
            .write_all(text.as_bytes())
            .and_then(|()| io::Seek::rewind(&mut input))
            .map_err(failed)?;
        command.arg("-").stdin(input);
    }
    let mut child = Tethered::spawn(&mut command).map_err(failed)?;
    let output = child.stdout.take().map_or(Ok(String::new()), read_all);
    let status = child.wait().map_err(failed)?;
    let text = output.map_err(failed)?;
    if !status.success() {
        let errors =
            io::Seek::rewind(&mut errors).and_then(|()| read_all(errors)).map_err(failed)?;
        return Err(first_error(&errors)
            .unwrap_or_else(|| failed(io::Error::other(format!("{status}: {}", errors.trim())))));
    }
    Ok(text)
}

#[cfg(unix)]
fn confine(command: &mut Command) {
    let lower_limits = || {
        for (resource, most) in [(libc::RLIMIT_CPU, MAX_SECONDS), (libc::RLIMIT_DATA, MAX_MEMORY)] {
            let limit = libc::rlimit { rlim_cur: most as _, rlim_max: most as _ };
            // SAFETY: `limit` outlives the call. It fails only where the limit is lower already.
            unsafe { libc::setrlimit(resource, &limit) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, lower_limits) };
}

/// Reads `FILE:LINE:COLUMN: error: MESSAGE`.
fn first_error(errors: &str) -> Option<Diagnostic> {
    let (place, message) = errors
        .lines()
        .find_map(|line| line.split_once(": fatal error: ").or(line.split_once(": error: ")))?;
    let (rest, last) = place.rsplit_once(':')?;
    let position = match rest
        .rsplit_once(':')
        .and_then(|(file, line)| Some((file, line.parse().ok()?)))
    {
        Some((file, line)) => Position { column: last.parse().ok()?, ..Position::line(file, line) },
        None => Position::line(rest, last.parse().ok()?),
    };
    Some(Diagnostic::at(position, message))
}

/// Makes the installed headers describe a 32-bit machine. The folder must outlive the command.
fn narrow(command: &mut Command) -> io::Result<Scratch> {
    // glibc's headers serve both widths, but for its list of the functions that are missing.
    let stubs = Scratch::new()?;
    std::fs::create_dir(stubs.path().join("gnu"))?;
    for name in ["gnu/stubs-32.h", "gnu/stubs-ilp32.h"] {
        std::fs::write(stubs.path().join(name), "")?;
    }
    command.arg("-idirafter").arg(stubs.path());
    command.args(["-U__x86_64__", "-U__amd64__", "-U__LP64__", "-U_LP64", "-U__SIZEOF_INT128__"]);
    let mut define = |names: &str, suffix: &str, value: &str| {
        for name in names.split(' ') {
            command
                .args([format!("-U__{name}{suffix}__"), format!("-D__{name}{suffix}__={value}")]);
        }
    };
    define("ILP32", "", "1");
    define("SIZEOF_LONG SIZEOF_POINTER SIZEOF_SIZE_T SIZEOF_PTRDIFF_T", "", "4");
    define("LONG PTRDIFF SIZE INTPTR", "_WIDTH", "32");
    define("LONG", "_MAX", "0x7fffffffL");
    define("PTRDIFF INTPTR", "_MAX", "0x7fffffff");
    define("SIZE UINTPTR", "_MAX", "0xffffffffU");
    define("PTRDIFF INTPTR", "_TYPE", "int");
    define("SIZE UINTPTR", "_TYPE", "unsigned int");
    define("INT64 INTMAX", "_TYPE", "long long");
    define("UINT64 UINTMAX", "_TYPE", "unsigned long long");
    Ok(stubs)
}

/// The machine that the macros of `units` describe or, without those, the one that runs this.
pub fn machine(units: &[Unit], model: Option<DataModel>) -> Result<Machine, Diagnostic> {
    let described =
        units.iter().filter(|unit| unit.body_of("__SIZEOF_INT__", usize::MAX).is_some());
    match described.map(|unit| machine_of(Some(unit), model)).all_equal_value() {
        Ok(machine) => Ok(machine),
        Err(None) => Ok(machine_of(None, model)),
        Err(_) => Err(Diagnostic::new(
            "the files differ in the widths of their types or the sign of `char`",
        )),
    }
}

fn machine_of(unit: Option<&Unit>, model: Option<DataModel>) -> Machine {
    let bits = |name: &str| {
        let size = unit?.body_of(name, usize::MAX)?.trim().parse::<u32>().ok()?;
        (2..=8).contains(&size).then_some(size * 8)
    };
    let has = |name: &str| unit.map(|own| own.body_of(name, usize::MAX).is_some());
    let word = model.map(|model| if model == DataModel::Ilp32 { 32 } else { 64 });
    let is_x86 = cfg!(any(target_arch = "x86", target_arch = "x86_64"));
    Machine {
        int_bits: bits("__SIZEOF_INT__").unwrap_or(c_int::BITS),
        long_bits: word.or(bits("__SIZEOF_LONG__")).unwrap_or(c_long::BITS),
        pointer_bits: word.or(bits("__SIZEOF_POINTER__")).unwrap_or(usize::BITS),
        char_signed: !has("__CHAR_UNSIGNED__").unwrap_or(c_char::MIN == 0),
        arguments_backwards: is_x86 && has("__clang__") != Some(true),
        narrows_bit_fields: has("__clang__") != Some(true),
    }
}
