//! The tokens of the small languages, StInG's and Banal's, and a cursor over them.

use std::sync::Arc;

use invaria_base::{Diagnostic, Position};
use invaria_logic::Op;
use invaria_math::Rat;

/// The deepest nesting of expressions and statements.
const MAX_DEPTH: usize = 500;
/// The most variables that can be named at one place.
const MAX_VARIABLES: usize = 2000;
const MAX_TOKENS: usize = 4_000_000;
/// The most characters in a number.
const MAX_DIGITS: usize = 5000;
const MAX_BITS: usize = 1 << 16;
const PAIRS: [&str; 13] =
    ["<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=", "*=", "/=", "%="];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub line: u32,
    pub column: u32,
    /// Whether nothing stands between this and the token before.
    pub joined: bool,
    pub starts_line: bool,
}

impl Token<'_> {
    /// The comparison that this is, in C's spelling.
    pub fn comparison(&self) -> Option<Op> {
        let ops = [Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge];
        ["==", "!=", "<", "<=", ">", ">="].iter().position(|&op| op == self.text).map(|at| ops[at])
    }
}

pub struct Tokens<'a> {
    file: Arc<str>,
    /// Ends with the one token of kind `End`.
    tokens: Vec<Token<'a>>,
    /// The index of the next token.
    pub at: usize,
    depth: usize,
}

/// The length of the number that `text` starts with.
fn number_length(text: &str) -> usize {
    let run = |text: &str, point| {
        text.find(|c: char| !(c.is_ascii_digit() || point && c == '.')).unwrap_or(text.len())
    };
    let mantissa = run(text, true);
    let Some(rest) = text[mantissa..].strip_prefix(['e', 'E']) else { return mantissa };
    let exponent = rest.strip_prefix(['+', '-']).unwrap_or(rest);
    match run(exponent, false) {
        0 => mantissa,
        digits => text.len() - exponent.len() + digits,
    }
}

impl<'a> Tokens<'a> {
    /// Comments run from `#` or `//` to the end of the line, or from `/*` to `*/`.
    pub fn new(file: &str, text: &'a str) -> Result<Tokens<'a>, Diagnostic> {
        let mut all = Tokens { file: file.into(), tokens: Vec::new(), at: 0, depth: 0 };
        let mut rest = text.trim_start_matches('\u{feff}');
        let mut token = Token {
            kind: Kind::End,
            text: "",
            line: 1,
            column: 1,
            joined: false,
            starts_line: true,
        };
        while let Some(first) = rest.chars().next() {
            let until = |end: fn(char) -> bool| rest.find(end).unwrap_or(rest.len());
            let (kind, length) = if first.is_whitespace() {
                (None, until(|c| !c.is_whitespace()))
            } else if first == '#' || rest.starts_with("//") {
                (None, until(|c| c == '\n' || c == '\r'))
            } else if let Some(comment) = rest.strip_prefix("/*") {
                let end = comment.find("*/");
                (None, 4 + end.ok_or_else(|| all.error(token, "this comment is never closed"))?)
            } else if first.is_ascii_alphabetic() || first == '_' {
                (Some(Kind::Name), until(|c| !c.is_ascii_alphanumeric() && c != '_'))
            } else if first.is_ascii_digit() || first == '.' {
                (Some(Kind::Number), number_length(rest))
            } else if first.is_ascii_punctuation() {
                let pair = PAIRS.iter().any(|pair| rest.starts_with(pair));
                (Some(Kind::Symbol), 1 + usize::from(pair))
            } else {
                return Err(all.error(token, format!("unexpected character {first:?}")));
            };
            let text;
            (text, rest) = rest.split_at(length);
            if let Some(kind) = kind {
                all.tokens.push(Token { kind, text, ..token });
                token.starts_line = false;
            }
            if all.tokens.len() > MAX_TOKENS {
                return Err(all.error(token, format!("the file has more than {MAX_TOKENS} tokens")));
            }
            token.joined = kind.is_some();
            for c in text.chars() {
                token.column += 1;
                token.starts_line |= c == '\r' || c == '\n';
                if c == '\n' {
                    (token.line, token.column) = (token.line + 1, 1);
                }
            }
        }
        if let Some(last) = all.tokens.last() {
            (token.line, token.column) = (last.line, last.column + last.text.len() as u32);
        }
        all.tokens.push(token);
        Ok(all)
    }

    /// The token at `index`.
    pub fn get(&self, index: usize) -> Token<'a> {
        self.tokens[index.min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> Token<'a> {
        self.get(self.at)
    }

    pub fn take(&mut self) -> Token<'a> {
        self.at += 1;
        self.get(self.at - 1)
    }

    /// Takes the next token if it is `text`.
    pub fn skip(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<(), Diagnostic> {
        if self.skip(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Takes a name, which is described as `what` if it is missing.
    pub fn name(&mut self, what: &str) -> Result<Token<'a>, Diagnostic> {
        if self.peek().kind == Kind::Name { Ok(self.take()) } else { Err(self.expected(what)) }
    }

    pub fn number(&mut self) -> Result<Rat, Diagnostic> {
        let token = self.peek();
        if token.text.len() > MAX_DIGITS {
            return Err(self.error(token, format!("this has more than {MAX_DIGITS} digits")));
        }
        let value = token.text.parse().ok().filter(|_| token.kind == Kind::Number);
        let value = value.ok_or_else(|| self.expected("a number"))?;
        self.at += 1;
        Ok(value)
    }

    /// Refuses the variable `name` if it is one too many beside `count` others.
    pub fn limit_variables(&self, name: Token, count: usize) -> Result<(), Diagnostic> {
        match count < MAX_VARIABLES {
            true => Ok(()),
            false => {
                Err(self.error(name, format!("there are more than {MAX_VARIABLES} variables")))
            }
        }
    }

    /// Refuses a constant that products at `token` have made larger than any that can be written.
    pub fn limit_constant(&self, token: Token, value: &Rat) -> Result<(), Diagnostic> {
        match value.numerator().bits().max(value.denominator().bits()) <= MAX_BITS {
            true => Ok(()),
            false => Err(self.error(token, format!("this number has more than {MAX_BITS} bits"))),
        }
    }

    /// Goes one level deeper, until [`Tokens::leave`].
    pub fn enter(&mut self) -> Result<(), Diagnostic> {
        self.depth += 1;
        match self.depth > MAX_DEPTH {
            true => Err(self.error(self.peek(), format!("nested more than {MAX_DEPTH} deep"))),
            false => Ok(()),
        }
    }

    pub fn leave(&mut self) {
        self.depth -= 1;
    }

    pub fn position(&self, token: Token) -> Position {
        Position { file: self.file.clone(), line: token.line.into(), column: token.column }
    }

    pub fn error(&self, token: Token, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.position(token), message)
    }

    /// The error for finding the next token instead of `what`.
    pub fn expected(&self, what: &str) -> Diagnostic {
        let token = self.peek();
        match token.kind {
            Kind::End => self.error(token, format!("expected {what}, but the file ends")),
            _ => self.error(token, format!("expected {what}, found `{}`", token.text)),
        }
    }
}
