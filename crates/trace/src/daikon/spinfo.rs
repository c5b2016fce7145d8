//! Splitter files: conditions in Java or C, under which further facts may hold.
//!
//! A condition is rewritten word by word into the text that [`Scope::parse`] reads, so no
//! compiler is needed.

use std::borrow::Cow;

use invaria_base::{Diagnostic, Position};
use invaria_logic::{Formula, Scope};
use regex::{Captures, Regex};

use crate::{Point, PointKind, Source};

/// The most rounds of replacing calls by their bodies, and the longest text that may result.
const MAX_ROUNDS: usize = 8;
const MAX_BYTES: usize = 16 << 10;

/// The most lines, and the most replacements, in a file.
const MAX_LINES: u64 = 20_000;
const MAX_REPLACEMENTS: usize = 1000;

/// The conditions of some `.spinfo` files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    all: Vec<Condition>,
    everywhere: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Condition {
    /// Part of the names of the points that it is meant for.
    point: String,
    pieces: Vec<Piece>,
    position: Position,
    is_used: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Piece {
    /// A name with its fields, such as `items.length`.
    Path(String),
    Other(String),
}

/// A function without side effects, whose calls stand for its body.
struct Replacement {
    call: Regex,
    parameters: Vec<String>,
    body: String,
}

impl Conditions {
    /// None yet. They will be tried at the points that they name, or else `everywhere`.
    pub fn new(everywhere: bool) -> Conditions {
        Conditions { all: Vec::new(), everywhere }
    }

    /// Adds the conditions in `source`.
    pub fn read(&mut self, source: &mut Source) -> Result<(), Diagnostic> {
        let patterns = Syntax::new();
        let (mut replacements, mut found) = (Vec::new(), Vec::new());
        // The point of the present section, or `REPLACE`; and a heading that awaits its body.
        let (mut section, mut heading) = (None::<String>, None::<String>);
        while let Some(line) = source.line()? {
            let line = String::from_utf8_lossy(line.trim_ascii()).into_owned();
            if line.len() > MAX_BYTES || source.line_number() > MAX_LINES {
                return Err(source.error(format!(
                    "a splitter file has at most {MAX_LINES} lines of {MAX_BYTES} bytes"
                )));
            }
            let first = line.split_whitespace().next().unwrap_or_default();
            match (first, section.as_deref()) {
                ("", _) => {}
                _ if first.starts_with('#') || first.starts_with("//") => {}
                ("REPLACE", _) => section = Some(first.into()),
                ("PPT_NAME", _) => section = Some(line[first.len()..].trim().into()),
                (_, None) => return Err(source.error("expected `PPT_NAME` or `REPLACE`")),
                (_, Some("REPLACE")) => match heading.take() {
                    None => heading = Some(line),
                    Some(_) if replacements.len() == MAX_REPLACEMENTS => {
                        return Err(source.error(format!(
                            "there are more than {MAX_REPLACEMENTS} replacements"
                        )));
                    }
                    Some(heading) => replacements.extend(Replacement::new(&heading, &line)),
                },
                _ if first.ends_with("_FORMAT") => {}
                (_, Some(point)) => found.push((point.to_owned(), line, source.line_number())),
            }
        }
        for (point, text, line) in found {
            let pieces = patterns.pieces(&expanded(text, &replacements));
            let position = Position::line(source.name().clone(), line);
            let point = if self.everywhere { String::new() } else { point };
            self.all.push(Condition { point, pieces, position, is_used: false });
        }
        Ok(())
    }

    /// The conditions that are meant for `point`, and mean something there.
    pub fn at(&mut self, point: &Point) -> Vec<Formula> {
        let mut formulas = Vec::new();
        for condition in &mut self.all {
            let Some(formula) = condition.at(point) else { continue };
            condition.is_used = true;
            if !formulas.contains(&formula) {
                formulas.push(formula);
            }
        }
        formulas
    }

    /// A warning for each condition that meant nothing at any point so far.
    pub fn unused(&self) -> Vec<Diagnostic> {
        let unused = self.all.iter().filter(|own| !own.is_used);
        let message = "this condition is left out: no point that it names has all its variables, \
                       or it is no plain expression";
        unused.map(|own| Diagnostic::at(own.position.clone(), message)).collect()
    }
}

impl Condition {
    fn at(&self, point: &Point) -> Option<Formula> {
        let owner = point.owner();
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let is_meant = point.name.match_indices(&self.point).any(|(at, name)| {
            !name.ends_with(is_word) || !point.name[at + name.len()..].starts_with(is_word)
        });
        let is_of_class = matches!(point.kind, PointKind::Object | PointKind::Class);
        let class = if is_of_class { owner } else { class_of(owner) };
        if !is_meant {
            return None;
        }
        let mut text = String::new();
        for (at, piece) in self.pieces.iter().enumerate() {
            let is_indexed =
                matches!(self.pieces.get(at + 1), Some(Piece::Other(next)) if next == "[");
            match piece {
                Piece::Path(path) => text += &resolve(path, is_indexed, class, &point.scope),
                Piece::Other(other) => text += other,
            }
        }
        // As in C, a number counts as true unless it is 0.
        let formula = !point.scope.parse(&format!("!({text})")).ok()?;
        formula.as_bool().is_none().then_some(formula)
    }
}

fn class_of(function: &str) -> &str {
    let name = function.split('(').next().unwrap_or(function);
    name.rsplit_once('.').map_or(name, |(class, _)| class)
}

/// The text for `path`, with the prefix that the source code leaves out.
fn resolve(path: &str, is_indexed: bool, class: &str, scope: &Scope) -> String {
    let known = |stem: &str, suffix: &str| {
        let prefixes = ["", "this.", "this->", "::", &format!("{class}.")];
        let names = prefixes.into_iter().map(|prefix| format!("{prefix}{stem}{suffix}"));
        names.into_iter().find(|name| scope.find(name).is_some())
    };
    let size =
        [".length", ".size()", ".length()"].into_iter().find_map(|end| path.strip_suffix(end));
    let text = |stem: &str| known(stem, ".toString").or_else(|| known(stem, ""));
    if let Some(stem) = size.filter(|_| known(path, "").is_none()) {
        known(stem, "[]")
            .map(|name| format!("size({name})"))
            .or_else(|| Some(format!("length({})", text(stem)?)))
    } else if let Some(stem) = path.strip_suffix(".toString") {
        text(stem)
    } else if is_indexed {
        known(path, "[]").map(|name| name.replace("[]", ""))
    } else {
        known(path, "")
    }
    .unwrap_or_else(|| path.into())
}

impl Replacement {
    /// From a heading such as `isEmpty()` or `holds(int x)`.
    fn new(heading: &str, body: &str) -> Option<Replacement> {
        let (name, parameters) = heading.strip_suffix(')')?.split_once('(')?;
        let name = name.trim().rsplit(['.', ' ']).next()?;
        let parameters = parameters.split(',').filter_map(|own| own.split_whitespace().last());
        let call = format!(
            r"(?:\bthis\.|(^|[^\w.])){}\s*\(((?:[^()]|\([^()]*\))*)\)",
            regex::escape(name)
        );
        Some(Replacement {
            call: Regex::new(&call).ok()?,
            parameters: parameters.map(String::from).collect(),
            body: body.trim_start_matches("return ").trim_end_matches(';').into(),
        })
    }

    fn body_for(&self, arguments: &str) -> String {
        let arguments: Vec<_> = arguments.split(',').map(str::trim).collect();
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let substituted = self.body.split_inclusive(|c| !is_word(c)).map(|chunk| {
            let name = chunk.trim_end_matches(|c| !is_word(c));
            match self.parameters.iter().zip(&arguments).find(|(own, _)| *own == name) {
                Some((_, argument)) if argument.chars().all(is_word) => {
                    chunk.replacen(name, argument, 1)
                }
                Some((_, argument)) => chunk.replacen(name, &format!("({argument})"), 1),
                None => chunk.into(),
            }
        });
        substituted.collect()
    }
}

/// `text` with each call replaced by its body. One that grows without end becomes empty.
fn expanded(mut text: String, replacements: &[Replacement]) -> String {
    for _ in 0..MAX_ROUNDS {
        let mut written = 0;
        for own in replacements {
            let body = |call: &Captures<'_>| {
                let before = call.get(1).map_or("", |before| before.as_str());
                let body = if written > MAX_BYTES { String::new() } else { own.body_for(&call[2]) };
                written += body.len() + 2;
                format!("{before}({body})")
            };
            if let Cow::Owned(longer) = own.call.replace_all(&text, body) {
                text = longer;
            }
            if written > MAX_BYTES {
                return String::new();
            }
        }
        if written == 0 {
            break;
        }
    }
    text
}

/// The words of a condition.
struct Syntax {
    word: Regex,
    equals: Regex,
}

impl Syntax {
    fn new() -> Syntax {
        let path = r"[A-Za-z_$][A-Za-z0-9_$]*(?:(?:\.|->)[A-Za-z_$][A-Za-z0-9_$]*)*(?:\(\))?";
        let pattern = format!(
            r#"(?<step>\+\+|--)?(?<path>{path})(?:\+\+|--)?|'(?<letter>\\?.)'|(?<number>0x[0-9a-fA-F]+|[0-9][0-9.]*)[LlFfDd]?|"(?:\\.|[^"\\])*"|."#
        );
        let equals = format!(r#"({path})\.equals\((?:({path})|("(?:\\.|[^"\\])*"))\)"#);
        let [word, equals] =
            [pattern, equals].map(|text| Regex::new(&text).expect("a fixed pattern"));
        Syntax { word, equals }
    }

    fn pieces(&self, text: &str) -> Vec<Piece> {
        let other = |text: &str| Piece::Other(text.into());
        let mut pieces = Vec::new();
        let text = self.equals.replace_all(text, |call: &Captures<'_>| match call.get(2) {
            Some(other) => format!("({}.toString == {}.toString)", &call[1], other.as_str()),
            None => format!("({}.toString == {})", &call[1], &call[3]),
        });
        for word in self.word.captures_iter(&text) {
            let part = |name| word.name(name).map(|part| part.as_str());
            match (part("step"), part("path"), part("letter")) {
                // The value that `++x` would have, without its effect.
                (Some(step), Some(path), _) => {
                    pieces.extend([
                        other("("),
                        Piece::Path(path.into()),
                        other(&step[1..]),
                        other("1)"),
                    ]);
                }
                (_, Some("NULL"), _) => pieces.push(other("null")),
                (_, Some(path), _) => pieces.push(Piece::Path(path.into())),
                (.., Some(letter)) => {
                    let code = match letter {
                        "\\n" => '\n',
                        "\\r" => '\r',
                        "\\t" => '\t',
                        "\\0" => '\0',
                        _ => letter.chars().last().unwrap_or_default(),
                    };
                    pieces.push(other(&u32::from(code).to_string()));
                }
                _ => pieces.push(other(part("number").unwrap_or(&word[0]))),
            }
        }
        pieces
    }
}
