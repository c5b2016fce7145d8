//! Preprocessed text as tokens that know their file and line.

use std::sync::Arc;

use invaria_base::{Diagnostic, Position};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most tokens in a translation unit.
const MAX_TOKENS: usize = 4_000_000;

/// Longer ones first. The ACSL operators are not valid C, so they take nothing from it.
const PUNCTUATORS: [&str; 25] = [
    "<==>", "==>", "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&",
    "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "..",
];
const DIGRAPHS: [(&str, &str); 4] = [("<:", "["), (":>", "]"), ("<%", "{"), ("%>", "}")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    Character,
    String,
    Punctuator,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub spaced: bool,
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// The tokens from `start` up to `end`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

/// The text of a comment that starts with `@`, or of a macro, to be read when it is needed.
#[derive(Clone, Copy, Debug)]
pub struct Snippet<'a> {
    pub text: &'a str,
    pub file: u32,
    pub line: u32,
    /// The token that follows it, which tells the macros that are in force.
    pub next: usize,
}

/// What one translation unit holds beside its tokens.
#[derive(Default)]
pub struct Unit<'a> {
    /// Its first token.
    pub start: usize,
    /// ACSL annotations, by the token that follows them.
    pub annotations: FxHashMap<usize, Vec<Snippet<'a>>>,
    /// For each macro without parameters that the preprocessor listed, its bodies and the tokens
    /// from which they count.
    macros: FxHashMap<&'a str, Vec<(usize, Option<&'a str>)>>,
    /// Whether a `#pragma pack` makes the layout of its structs unknown.
    pub packs: bool,
    /// Whether each `enum` is as narrow as it can be.
    pub has_short_enums: bool,
    /// The symbols that it declares weak.
    pub weak: FxHashSet<&'a str>,
    /// The symbols that pragmas make stand for others.
    pub renames: Vec<(&'a str, &'a str)>,
}

impl<'a> Unit<'a> {
    /// The body that the macro `name` has at the token `at`.
    pub fn body_of(&self, name: &str, at: usize) -> Option<&'a str> {
        self.macros.get(name)?.iter().rfind(|(from, _)| *from <= at)?.1
    }
}

struct File {
    name: Arc<str>,
    system: bool,
}

/// The tokens of the whole program.
#[derive(Default)]
pub struct Tokens<'a> {
    pub list: Vec<Token<'a>>,
    files: Vec<File>,
    numbers: FxHashMap<String, u32>,
}

impl<'a> Tokens<'a> {
    /// Appends a translation unit, and an end token.
    pub fn read_unit(&mut self, name: &str, text: &'a str) -> Result<Unit<'a>, Diagnostic> {
        let mut unit = Unit { start: self.list.len(), ..Unit::default() };
        let file = self.file(name, false);
        let text = text.trim_start_matches('\u{feff}');
        Lexer::new(self, &mut unit, Snippet { text, file, line: 1, next: 0 }, false).run()?;
        Ok(unit)
    }

    /// Appends an annotation with its macros expanded, and an end token. Returns its first token.
    pub fn read_snippet(&mut self, snippet: Snippet<'a>, unit: &Unit<'a>) -> Option<usize> {
        let start = self.list.len();
        let mut scratch = Unit::default();
        Lexer::new(self, &mut scratch, snippet, true).run().ok()?;
        let mut at = start;
        for _ in 0..1000 {
            let is_macro = |token: &Token| {
                unit.body_of(token.text, snippet.next).is_some_and(|body| body.trim() != token.text)
            };
            let Some(found) = self.list[at..].iter().position(is_macro) else { return Some(start) };
            at += found;
            let rest = self.list.split_off(at + 1);
            let Token { text, file, line, .. } = self.list.pop()?;
            let body = Snippet { text: unit.body_of(text, snippet.next)?, file, line, ..snippet };
            Lexer::new(self, &mut scratch, body, true).run().ok()?;
            self.list.pop();
            self.list.extend(rest);
        }
        None
    }

    /// The number of the file called `name`.
    pub fn file(&mut self, name: &str, system: bool) -> u32 {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.numbers.insert(name.into(), self.files.len() as u32);
            self.files.push(File { name: name.into(), system });
            self.files.len() as u32 - 1
        })
    }

    /// Whether token `at` comes from a system header.
    pub fn is_system(&self, at: usize) -> bool {
        self.files[self.list[at].file as usize].system
    }

    pub fn position(&self, at: usize) -> Position {
        let Token { file, line, column, .. } = self.list[at];
        Position { column, ..self.line(file, line) }
    }

    pub fn line(&self, file: u32, line: u32) -> Position {
        Position::line(self.files[file as usize].name.clone(), line.into())
    }

    /// The source of `span` on one line, without its outer parentheses, and cut short if long.
    pub fn text(&self, span: Span) -> String {
        let mut tokens = &self.list[span.start..span.end.max(span.start)];
        while let [first, inner @ .., _] = tokens
            && first.text == "("
            && closer(tokens) == Some(tokens.len() - 1)
        {
            tokens = inner;
        }
        let mut text = String::new();
        for token in tokens {
            if text.len() > 120 {
                return text + " ...";
            } else if token.spaced && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(token.text);
        }
        text
    }
}

/// Where the bracket that `tokens` start with is closed.
pub fn closer(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().take_while(|(_, token)| token.class != Class::End)
    {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return Some(at);
        }
    }
    None
}

struct Lexer<'t, 'a> {
    tokens: &'t mut Tokens<'a>,
    unit: &'t mut Unit<'a>,
    rest: &'a str,
    file: u32,
    line: u32,
    column: u32,
    /// Line markers show that a preprocessor has moved the columns.
    marked: bool,
    annotation: bool,
}

impl<'t, 'a> Lexer<'t, 'a> {
    fn new(
        tokens: &'t mut Tokens<'a>,
        unit: &'t mut Unit<'a>,
        Snippet { text, file, line, .. }: Snippet<'a>,
        annotation: bool,
    ) -> Self {
        Lexer { tokens, unit, rest: text, file, line, column: 1, marked: annotation, annotation }
    }

    fn run(&mut self) -> Result<(), Diagnostic> {
        let mut spaced = false;
        while let Some(&first) = self.rest.as_bytes().first() {
            let line_length = || self.rest.find('\n').unwrap_or(self.rest.len());
            if first.is_ascii_whitespace() || first == 11 || self.annotation && first == b'@' {
                self.take(1);
            } else if first == b'#' && !self.annotation {
                let line = self.take(line_length());
                self.directive(line[1..].trim())?;
            } else if self.rest.starts_with("//") {
                self.comment(line_length(), 0);
            } else if self.rest.starts_with("/*") {
                let end = self.rest[2..].find("*/");
                self.comment(end.ok_or_else(|| self.error("this comment is not closed"))? + 4, 2);
            } else {
                let (class, length) = self.measure()?;
                let mut token = self.token(class, spaced);
                token.text = self.take(length);
                if let Some((_, plain)) = DIGRAPHS.iter().find(|(own, _)| *own == token.text) {
                    token.text = plain;
                }
                self.tokens.list.push(token);
                if !self.annotation && self.tokens.list.len() - self.unit.start > MAX_TOKENS {
                    return Err(self.error(format!("the file has more than {MAX_TOKENS} tokens")));
                }
                spaced = false;
                continue;
            }
            spaced = true;
        }
        let mut end = self.token(Class::End, true);
        if let Some(last) = self.tokens.list.last().filter(|last| last.class != Class::End) {
            (end.file, end.line, end.column) = (last.file, last.line, 0);
        }
        self.tokens.list.push(end);
        Ok(())
    }

    fn token(&self, class: Class, spaced: bool) -> Token<'a> {
        let column = if self.marked { 0 } else { self.column };
        Token { class, text: "", spaced, file: self.file, line: self.line, column }
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.tokens.line(self.file, self.line), message)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        for byte in taken.bytes() {
            if byte == b'\n' {
                (self.line, self.column) = (self.line.saturating_add(1), 1);
            } else if byte & 0xc0 != 0x80 {
                self.column += 1;
            }
        }
        taken
    }

    fn comment(&mut self, length: usize, closing: usize) {
        let (file, line) = (self.file, self.line);
        if let Some(text) = self.take(length)[2..length - closing].strip_prefix('@') {
            let next = self.tokens.list.len();
            self.unit.annotations.entry(next).or_default().push(Snippet { text, file, line, next });
        }
    }

    fn directive(&mut self, text: &'a str) -> Result<(), Diagnostic> {
        let (word, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        if let Ok(line) = word.parse::<u32>() {
            if let Some((name, flags)) = rest.strip_prefix('"').and_then(|at| at.rsplit_once('"')) {
                let name = name.replace("\\\\", "\\").replace("\\\"", "\"");
                self.file = self.tokens.file(&name, flags.contains('3'));
            }
            // The newline that ends the marker is counted too.
            self.take(self.rest.len().min(1));
            (self.line, self.marked) = (line, true);
            return Ok(());
        }
        let next = self.tokens.list.len();
        match word {
            "line" if rest.starts_with(|c: char| c.is_ascii_digit()) => self.directive(rest)?,
            "define" => {
                let (name, body) = rest.split_once(' ').unwrap_or((rest, ""));
                self.unit.macros.entry(name).or_default().push((next, Some(body)));
            }
            "undef" => self.unit.macros.entry(rest).or_default().push((next, None)),
            "pragma" => self.pragma(rest),
            "ident" | "" => {}
            _ => return Err(self.error(format!("`#{word}` was left by the preprocessor"))),
        }
        Ok(())
    }

    fn pragma(&mut self, text: &'a str) {
        let words = text.split([' ', '\t', '=', '(']).filter(|word| !word.is_empty());
        match words.take(3).collect::<Vec<_>>()[..] {
            ["pack" | "ms_struct", ..] => self.unit.packs = true,
            ["weak", name] => drop(self.unit.weak.insert(name)),
            ["weak" | "redefine_extname", name, target] => self.unit.renames.push((name, target)),
            _ => {}
        }
    }

    /// The class and the length of the next token.
    fn measure(&self) -> Result<(Class, usize), Diagnostic> {
        let bytes = self.rest.as_bytes();
        let at = |index: usize| bytes.get(index).copied().unwrap_or(b'\n');
        let in_word = |c: u8| c.is_ascii_alphanumeric() || matches!(c, b'_' | b'$' | 0x80..);
        let mut end = 1;
        if at(0).is_ascii_digit() || at(0) == b'.' && at(1).is_ascii_digit() {
            while in_word(at(end))
                || at(end) == b'.' && !(self.annotation && at(end + 1) == b'.')
                || matches!(at(end), b'+' | b'-') && b"eEpP".contains(&at(end - 1))
                || at(end) == b'\'' && at(end + 1).is_ascii_alphanumeric()
            {
                end += 1;
            }
            return Ok((Class::Number, end));
        }
        let mut quote = 0;
        if in_word(at(0)) || at(0) == b'\\' && (self.annotation || b"uU".contains(&at(1))) {
            while in_word(at(end)) || at(end) == b'\\' && b"uU".contains(&at(end + 1)) {
                end += 1;
            }
            if !matches!(&self.rest[..end], "L" | "u" | "U" | "u8") || !b"'\"".contains(&at(end)) {
                return Ok((Class::Word, end));
            }
            quote = end;
        }
        if b"'\"".contains(&at(quote)) {
            end = quote + 1;
            while at(end) != at(quote) {
                if at(end) == b'\n' {
                    return Err(self.error("this quotation is not closed"));
                }
                end += 1 + usize::from(at(end) == b'\\');
            }
            return Ok((if at(end) == b'"' { Class::String } else { Class::Character }, end + 1));
        }
        let mut long = PUNCTUATORS.iter().chain(DIGRAPHS.iter().map(|(own, _)| own));
        match long.find(|own| own.as_bytes()[0] == at(0) && self.rest.starts_with(**own)) {
            Some(found) => Ok((Class::Punctuator, found.len())),
            None if b"()[]{}<>+-*/%&|^~!=?:;,.".contains(&at(0)) => Ok((Class::Punctuator, 1)),
            None => Err(self.error(format!("stray {:?}", char::from(at(0))))),
        }
    }
}
