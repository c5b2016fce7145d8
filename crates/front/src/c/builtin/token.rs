//! Source text as logical lines of preprocessing tokens.

use std::rc::Rc;

use super::Fault;

const PUNCTUATORS: [&str; 25] = [
    "...", "<<=", ">>=", "##", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
    "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<%", "%>",
];

#[derive(Clone)]
pub struct Token {
    pub text: Rc<str>,
    pub line: u32,
    /// Whether white space comes before it.
    pub spaced: bool,
    /// The macros that it came from, and so cannot call.
    pub hidden: Rc<[Rc<str>]>,
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_word(&self) -> bool {
        !self.text.starts_with(|c: char| c.is_ascii_digit()) && self.text.chars().all(in_word)
    }

    pub fn is_annotation(&self) -> bool {
        self.text.starts_with("/*") || self.text.starts_with("//")
    }

    /// Whether it can stand in a program.
    pub fn is_plain(&self) -> bool {
        !["#", "##", "\"", "'"].contains(&&*self.text)
    }

    /// A token at the same place.
    pub fn with(&self, text: impl Into<Rc<str>>) -> Token {
        Token { text: text.into(), ..self.clone() }
    }
}

/// The text of `tokens`, with no two of them run into one.
pub fn spell(tokens: &[Token]) -> String {
    let is_sign = |c| "+-*/%&|^<>=!".contains(c);
    let mut text = String::new();
    for token in tokens {
        let joins =
            |class: &dyn Fn(char) -> bool| text.ends_with(class) && token.text.starts_with(class);
        if !text.is_empty() && (token.spaced || joins(&in_word) || joins(&is_sign)) {
            text.push(' ');
        }
        text += &token.text;
    }
    text
}

/// The lines that are not empty. Of the comments, only annotations stay.
pub fn lines(text: &str) -> Result<Vec<Vec<Token>>, Fault> {
    let (mut joined, mut starts) = (String::new(), Vec::new());
    for line in text.lines() {
        starts.push(joined.len());
        joined.extend(line.strip_suffix('\\').map_or([line, "\n"], |start| [start, ""]));
    }
    let (mut lines, mut tokens, mut at, mut spaced) = (Vec::new(), Vec::new(), 0, true);
    joined.push('\n');
    while at < joined.len() {
        let line = starts.partition_point(|&start| start <= at) as u32;
        let length = measure(&joined[at..]).ok_or((line, "this comment is not closed".into()))?;
        let token = Token { text: joined[at..at + length].into(), line, spaced, hidden: [].into() };
        at += length;
        spaced = token.text.trim().is_empty()
            || token.is_annotation() && !token.text[2..].starts_with('@');
        if token.is("\n") && !tokens.is_empty() {
            lines.push(std::mem::take(&mut tokens));
        } else if !spaced {
            tokens.push(token);
        }
    }
    Ok(lines)
}

/// The length of the token, the comment or the white space that `rest` starts with.
fn measure(rest: &str) -> Option<usize> {
    let first = rest.chars().next()?;
    if let Some(comment) = rest.strip_prefix("/*") {
        return Some(comment.find("*/")? + 4);
    } else if rest.starts_with("//") {
        return rest.find('\n');
    } else if first == '"' || first == '\'' {
        let mut is_escaped = true;
        let end = rest.find(|c| {
            let ends = c == '\n' || c == first && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            ends
        })?;
        return Some(if rest[end..].starts_with(first) { end + 1 } else { 1 });
    } else if rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit()) {
        let mut last = first;
        return rest.find(|c| {
            let follows_exponent = "eEpP".contains(std::mem::replace(&mut last, c));
            !(in_word(c) || c == '.' || "+-".contains(c) && follows_exponent)
        });
    } else if in_word(first) {
        return rest.find(|c| !in_word(c));
    }
    let long = PUNCTUATORS.iter().find(|own| rest.starts_with(**own));
    Some(long.map_or(first.len_utf8(), |own| own.len()))
}
