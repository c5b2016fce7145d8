//! The S-expressions of SMT-LIB and SyGuS.

/// The deepest nesting that is read. Generated files nest one `let` for each shared term.
const MAX_DEPTH: usize = 2000;

/// An expression, and the line where it starts.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct Sexp<'a> {
    pub shape: Shape<'a>,
    pub line: u64,
}

/// What an expression is.
#[derive(Clone, Debug)]
pub enum Shape<'a> {
    /// A symbol without its bars, a keyword, a number, or a string with its quotes.
    Word(&'a str),
    /// Expressions in parentheses.
    List(Vec<Sexp<'a>>),
}

/// What is wrong with an expression, and on which line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct SexpError {
    pub message: String,
    pub line: u64,
}

impl<'a> Sexp<'a> {
    /// All the expressions in `text`.
    pub fn parse_all(text: &'a str) -> Result<Vec<Sexp<'a>>, SexpError> {
        let (mut open, mut items) = (Vec::new(), Vec::new());
        let (mut rest, mut line) = (text, 1);
        while let Some(first) = rest.chars().next() {
            let fail = |message: &str| SexpError { message: message.into(), line };
            let length = match first {
                ';' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                '|' | '"' => {
                    rest[1..].find(first).ok_or_else(|| fail("this quote is never closed"))? + 2
                }
                '(' | ')' => 1,
                _ if first.is_whitespace() => first.len_utf8(),
                _ => rest
                    .find(|c: char| c.is_whitespace() || "();|\"".contains(c))
                    .unwrap_or(rest.len()),
            };
            let token;
            (token, rest) = rest.split_at(length);
            match first {
                '(' if open.len() == MAX_DEPTH => {
                    return Err(fail(&format!("nested more than {MAX_DEPTH} deep")));
                }
                '(' => open.push((std::mem::take(&mut items), line)),
                ')' => {
                    let (outer, start) =
                        open.pop().ok_or_else(|| fail("this `)` closes nothing"))?;
                    let list = Shape::List(std::mem::replace(&mut items, outer));
                    items.push(Sexp { shape: list, line: start });
                }
                _ if first == ';' || first.is_whitespace() => {}
                _ => {
                    // Without its bars, a symbol such as `|1|` would be taken for a number.
                    let bare = Some(token.trim_matches('|'))
                        .filter(|bare| !bare.starts_with(|c: char| c.is_ascii_digit()));
                    items.push(Sexp { shape: Shape::Word(bare.unwrap_or(token)), line });
                }
            }
            line += token.matches('\n').count() as u64;
        }
        match open.first() {
            Some(&(_, line)) => Err(SexpError { message: "this `(` is never closed".into(), line }),
            None => Ok(items),
        }
    }

    /// An error about this expression.
    pub fn error(&self, message: impl Into<String>) -> SexpError {
        SexpError { message: message.into(), line: self.line }
    }

    /// The word that this is.
    pub fn word(&self) -> Result<&'a str, SexpError> {
        if let Shape::Word(word) = self.shape {
            Ok(word)
        } else {
            Err(self.error("expected a name"))
        }
    }

    /// The items of the list that this is.
    pub fn list(&self) -> Result<&[Sexp<'a>], SexpError> {
        if let Shape::List(items) = &self.shape {
            Ok(items)
        } else {
            Err(self.error("expected a list"))
        }
    }

    /// The head and the operands of an application. A word is one without operands.
    pub fn application(&self) -> Option<(&'a str, &[Sexp<'a>])> {
        match &self.shape {
            Shape::Word(word) => Some((word, &[])),
            Shape::List(items) => Some((items.first()?.word().ok()?, &items[1..])),
        }
    }
}
