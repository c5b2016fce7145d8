//! A preprocessor that runs nothing, opens no file and sees only the headers in `headers.txt`.
//!
//! Every `#` in its output is one that it wrote itself. So the source cannot forge a line marker,
//! and no position can name another file.

mod condition;
mod expand;
mod token;

use std::fmt::Write;

use invaria_base::{Diagnostic, Position};

use super::{DataModel, Options};
use expand::Macros;
use token::Token;

/// Each header starts with its name in angle brackets, after an empty line.
const HEADERS: &str = include_str!("headers.txt");

/// A line, and what is wrong in it.
type Fault = (u32, String);

/// `text`, which is the file `name`, after preprocessing.
pub fn preprocess(name: &str, text: &str, options: &Options) -> Result<String, Diagnostic> {
    let long = match options.data_model {
        Some(DataModel::Ilp32) => 4,
        Some(DataModel::Lp64) => 8,
        None => size_of::<std::ffi::c_long>(),
    };
    let mut prelude = format!("#define __STDC__ 1\n#define __SIZEOF_LONG__ {long}\n");
    prelude += "#define __STDC_VERSION__ 201710L\n#define __FILE__ \"source\"\n";
    for define in &options.defines {
        let (name, body) = define.split_once('=').unwrap_or((define, "1"));
        prelude += &format!("#define {name} {body}\n");
    }
    let mut state = Preprocessor::default();
    let file = format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
    [&prelude, text.trim_start_matches('\u{feff}')]
        .into_iter()
        .try_for_each(|text| state.read(text, &file))
        .map_err(|(line, message)| Diagnostic::at(Position::line(name, line.into()), message))?;
    Ok(state.output)
}

#[derive(Default)]
struct Preprocessor {
    macros: Macros,
    included: Vec<&'static str>,
    output: String,
}

/// An `#if` that is still open.
struct Group {
    line: u32,
    is_active: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
}

impl Preprocessor {
    /// Reads one file. `file` is how line markers name it.
    fn read(&mut self, text: &str, file: &str) -> Result<(), Fault> {
        let (mut groups, mut code) = (Vec::<Group>::new(), Vec::new());
        for mut tokens in token::lines(text)? {
            let is_active = groups.last().is_none_or(|group| group.is_active);
            if !tokens[0].is("#") {
                code.extend(tokens.into_iter().filter(|_| is_active));
                continue;
            }
            self.emit(std::mem::take(&mut code), file)?;
            tokens.retain(|token| !token.is_annotation());
            let [_, word, rest @ ..] = &tokens[..] else { continue };
            let (line, word) = (word.line, &*word.text);
            if matches!(word, "if" | "ifdef" | "ifndef") {
                groups.push(Group { line, is_active: false, is_settled: !is_active });
            }
            match (word, groups.last_mut()) {
                ("elif" | "else" | "endif", None) => {
                    return Err((line, format!("this `#{word}` has no `#if`")));
                }
                ("endif", _) => drop(groups.pop()),
                ("if" | "ifdef" | "ifndef" | "elif" | "else", Some(group)) => {
                    group.is_active =
                        !group.is_settled && self.test(word, rest).map_err(|why| (line, why))?;
                    group.is_settled |= group.is_active;
                }
                _ if is_active => self.directive(word, rest).map_err(|why| (line, why))?,
                _ => {}
            }
        }
        self.emit(code, file)?;
        groups.last().map_or(Ok(()), |group| Err((group.line, "this `#if` is not closed".into())))
    }

    fn test(&mut self, word: &str, rest: &[Token]) -> Result<bool, String> {
        match (word, rest) {
            ("else", _) => Ok(true),
            ("ifdef" | "ifndef", [name, ..]) => Ok(self.macros.has(name) == (word == "ifdef")),
            _ => condition::holds(rest, &mut self.macros),
        }
    }

    fn directive(&mut self, word: &str, rest: &[Token]) -> Result<(), String> {
        match (word, rest) {
            ("define", [name, body @ ..]) if name.is_word() => {
                // The reader of annotations expands macros without parameters by itself.
                if !self.macros.define(name, body)? && rest.iter().all(Token::is_plain) {
                    let _ = writeln!(self.output, "#define {}", inert(rest));
                }
            }
            ("undef", [name]) if name.is_word() => {
                self.macros.remove(name);
                let _ = writeln!(self.output, "#undef {}", name.text);
            }
            ("include", _) => self.include(token::spell(rest).trim_matches(['<', '>', '"']))?,
            ("pragma", [what, ..]) if what.is("pack") => self.output += "#pragma pack\n",
            ("pragma", [what, ..]) if what.is("weak") || what.is("redefine_extname") => {
                let _ = writeln!(self.output, "#pragma {}", inert(rest));
            }
            ("pragma" | "warning", _) => {}
            ("error", _) => return Err(format!("#error {}", token::spell(rest))),
            _ => return Err(format!("the built-in preprocessor does not take this `#{word}`")),
        }
        Ok(())
    }

    fn include(&mut self, wanted: &str) -> Result<(), String> {
        let headers = || HEADERS.split("\n\n<").filter_map(|header| header.split_once(".h>"));
        let Some((name, text)) = headers().find(|(own, _)| wanted.strip_suffix(".h") == Some(own))
        else {
            let known: Vec<_> = headers().map(|(name, _)| format!("{name}.h")).collect();
            return Err(format!("only built-in headers can be included: {}", known.join(", ")));
        };
        if self.included.contains(&name) {
            return Ok(());
        }
        self.included.push(name);
        self.read(text, &format!("\"<{name}.h>\" 3")).map_err(|(_, message)| message)
    }

    /// Expands `code` and writes it, each line under a marker.
    fn emit(&mut self, code: Vec<Token>, file: &str) -> Result<(), Fault> {
        let code = self.macros.expand(code, 0)?;
        if let Some(stray) = code.iter().find(|token| !token.is_plain()) {
            return Err((stray.line, format!("stray `{}`", stray.text)));
        }
        for line in code.chunk_by(|a, b| a.line == b.line) {
            let _ = writeln!(self.output, "# {} {file}\n{}", line[0].line, inert(line));
        }
        Ok(())
    }
}

/// The text of `tokens`, with each `#` in a literal written as an escape.
fn inert(tokens: &[Token]) -> String {
    token::spell(tokens).replace('#', "\\043")
}
