//! C: preprocessed, parsed, typed and lowered. `docs/c.md` says what a program means.

mod builtin;
mod constant;
mod convention;
mod effects;
mod lexer;
mod lower;
mod memory;
pub mod outline;
mod parse;
mod preprocess;
mod tree;
mod types;

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use invaria_base::Diagnostic;
use invaria_program::Program;
use itertools::Itertools;

use self::lexer::Tokens;
use self::outline::Outline;
use self::preprocess::Source;
use self::tree::Tree;

/// Enough for the deepest nesting that the parser accepts, also without optimisation.
const STACK_BYTES: usize = 256 << 20;

/// How to read C.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where to look for headers.
    pub includes: Vec<PathBuf>,
    /// Macros, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The C compiler and its flags. The default is `cc`, and `builtin` needs no compiler.
    pub cc: Option<String>,
    /// The widths of the types, if not the compiler's.
    pub data_model: Option<DataModel>,
    /// What floating point means.
    pub floats: Floats,
    /// What a pointer from the environment may point to.
    pub aliasing: Aliasing,
    /// Where a run starts. The default is `mainQ`, else `main`, else each function.
    pub entry: Option<String>,
    /// More places to report.
    pub lines: Vec<Line>,
    /// C expressions over the parameters of the entry and the globals, which hold at the start.
    pub assumptions: Vec<String>,
}

/// The widths of `long` and of pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataModel {
    /// 64 bits.
    Lp64,
    /// 32 bits.
    Ilp32,
}

/// The meaning of floating point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Floats {
    /// Each operation rounds to the nearest value of its type.
    #[default]
    Ieee,
    /// Exact arithmetic.
    Real,
}

/// What a pointer from the environment may point to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Aliasing {
    /// Objects of its own type or, for a pointer to a character type, of any.
    #[default]
    Bytes,
    /// Objects of its own type.
    Typed,
}

/// A line of the source, written `LINE` or `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// The end of the path of its file. The default is the first input.
    pub file: Option<PathBuf>,
    /// Counted from 1.
    pub line: u32,
}

impl FromStr for Line {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Line, Diagnostic> {
        let (file, line) =
            text.rsplit_once(':').map_or((None, text), |(file, line)| (Some(file.into()), line));
        let line = line.parse().map_err(|_| Diagnostic::new("expected LINE or FILE:LINE"))?;
        Ok(Line { file, line })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(f, "{}:", file.display()))?;
        write!(f, "{}", self.line)
    }
}

/// Links the C files at `paths` into one program. A `compile_commands.json` stands for the files
/// that it lists, and `-` for standard input.
pub fn read(paths: &[PathBuf], options: &Options) -> Result<Program, Diagnostic> {
    translate(&sources(paths, options)?, options, |_, program| program)
}

/// The same, with what it takes to write about the program in its own terms.
pub fn read_outlined(
    paths: &[PathBuf],
    options: &Options,
) -> Result<(Program, Outline), Diagnostic> {
    let outline = |tree: &Tree, program| (program, Outline::of(tree, options));
    translate(&sources(paths, options)?, options, outline)
}

fn sources(paths: &[PathBuf], options: &Options) -> Result<Vec<Source>, Diagnostic> {
    paths.iter().map(|path| preprocess::sources(path, options)).flatten_ok().collect()
}

/// Reads C that needs no preprocessor, as the file `name`. This runs nothing and opens no file.
pub fn read_preprocessed(name: &str, text: &str, options: &Options) -> Result<Program, Diagnostic> {
    let source = Source { name: name.into(), text: text.into(), flags: Vec::new() };
    translate(&[source], options, |_, program| program)
}

fn translate<T: Send>(
    sources: &[Source],
    options: &Options,
    finish: impl FnOnce(&Tree, Program) -> T + Send,
) -> Result<T, Diagnostic> {
    let first = sources.first().ok_or_else(|| Diagnostic::new("no input was given"))?;
    let work = || {
        let mut tokens = Tokens::default();
        let units = sources.iter().map(|source| {
            let mut unit = tokens.read_unit(&source.name, &source.text)?;
            source.apply_flags(&mut unit).map(|()| unit)
        });
        let units = units.collect::<Result<Vec<_>, _>>()?;
        let machine = preprocess::machine(&units, options.data_model)?;
        let tree =
            parse::parse(tokens, units, machine, options.entry.as_deref(), &options.assumptions)?;
        Ok(finish(&tree, lower::lower(&tree, options, &first.name)?))
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Diagnostic::file(&first.name, error))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
