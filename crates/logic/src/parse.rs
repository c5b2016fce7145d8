//! Reads terms from C-like text. Names are matched against the scope, longest first, so that
//! `orig(this.a[])` is one name.

use std::{fmt, mem};

use invaria_math::{Int, Rat};

use crate::op::{INFIX, Level};
use crate::text::before_orig;
use crate::{Op, Relation, Scope, SequenceOp, Sort, Term, Value, Var};

/// The deepest term that is read. It keeps every recursion over terms far from the stack's end.
const MAX_DEPTH: usize = 200;

/// Why a text is no term.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// What is wrong.
    pub message: String,
    /// Where, in characters from 1.
    pub column: usize,
    /// The name, if the fault is that no variable has it.
    pub unknown: Option<String>,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (column {})", self.message, self.column)
    }
}

impl std::error::Error for SyntaxError {}

type Parsed<T = Term> = Result<T, SyntaxError>;

impl Scope {
    /// Reads a term over all the variables.
    pub fn parse(&self, text: &str) -> Parsed {
        self.parse_among(text, self.vars())
    }

    /// Reads a term over the `visible` variables.
    pub fn parse_among(&self, text: &str, visible: impl IntoIterator<Item = Var>) -> Parsed {
        let names: Vec<_> = visible.into_iter().map(|var| (self.name(var), var)).collect();
        let read = |is_lenient| {
            let names = names.clone();
            let mut parser = Parser {
                text,
                rest: text,
                names,
                is_lenient,
                outer: None,
                depth: 0,
                quantifiers: 0,
            };
            let term = parser.term(Level::Quantifier)?;
            if parser.rest.trim().is_empty() {
                Ok(term)
            } else {
                parser.fail("expected an operator")
            }
        };
        read(false).or_else(|_| read(true))
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    names: Vec<(&'a str, Var)>,
    /// Whether a name that looks like a formula, such as `x*y`, needs no backquotes. That is only
    /// tried where the text has no other reading.
    is_lenient: bool,
    /// Inside `orig(…)`: the names outside it, which `post(…)` brings back.
    outer: Option<Vec<(&'a str, Var)>>,
    depth: usize,
    quantifiers: u8,
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn looks_like_formula(name: &str) -> bool {
    let rest = name.trim_start_matches('*').replace("->", "").replace("(*", "");
    rest.ends_with('(') || rest.contains(|c| "*^+-/%<>=!&|,?".contains(c))
}

impl<'a> Parser<'a> {
    fn fail<T>(&self, message: impl Into<String>) -> Parsed<T> {
        let read = &self.text[..self.text.len() - self.rest.trim_start().len()];
        Err(SyntaxError {
            message: message.into(),
            column: read.chars().count() + 1,
            unknown: None,
        })
    }

    fn unknown<T>(&self, name: &str) -> Parsed<T> {
        let name = if self.outer.is_some() { format!("orig({name})") } else { name.into() };
        let error = self.fail(format!("no variable is called `{name}`"));
        error.map_err(|error| SyntaxError { unknown: Some(name), ..error })
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.fail(format!("expected `{token}`")) }
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let taken;
        (taken, self.rest) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
        taken
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth <= MAX_DEPTH {
            return Ok(());
        }
        self.fail(format!("the formula is nested more than {MAX_DEPTH} deep"))
    }

    /// A term whose operators bind at least as tightly as `least`.
    fn term(&mut self, least: Level) -> Parsed {
        let depth = self.depth;
        self.deepen()?;
        let mut left = self.operand()?;
        // The right side of the last comparison, which `a <= b < c` uses again.
        let mut middle: Option<Term> = None;
        while let Some(&(op, symbol, level)) = INFIX
            .iter()
            .find(|(_, symbol, _)| self.rest.trim_start().starts_with(symbol))
            .filter(|(.., level)| *level >= least)
        {
            self.eat(symbol);
            if !matches!(op, Op::Add | Op::Mul | Op::And | Op::Or)
                || left.operands_of(op).len() == 1
            {
                self.deepen()?;
            }
            let right = self.term(match level {
                Level::Iff | Level::Implies => Level::Implies,
                Level::Or => Level::And,
                Level::And => Level::Comparison,
                Level::Comparison => Level::BitOr,
                Level::BitOr => Level::BitAnd,
                Level::BitAnd => Level::Sum,
                Level::Sum => Level::Product,
                _ => Level::Prefix,
            })?;
            left = match middle.take().filter(|_| level == Level::Comparison) {
                Some(middle) => Term::all([left, self.apply(op, vec![middle, right.clone()])?]),
                None => self.apply(op, vec![left, right.clone()])?,
            };
            middle = (level == Level::Comparison).then_some(right);
        }
        if least <= Level::Conditional && self.eat("?") {
            let then = self.term(Level::Conditional)?;
            self.expect(":")?;
            let otherwise = self.term(Level::Conditional)?;
            left = self.apply(Op::Ite, vec![left, then, otherwise])?;
        }
        self.depth = depth;
        Ok(left)
    }

    fn operand(&mut self) -> Parsed {
        for (symbol, op) in [("-", Op::Neg), ("!", Op::Not)] {
            if self.eat(symbol) {
                let operand = self.term(Level::Prefix)?;
                return self.apply(op, vec![operand]);
            }
        }
        let mut term = self.primary()?;
        while term.sort().element().is_some() && self.eat("[") {
            term = self.subscript(term)?;
        }
        if matches!(term.sort(), Sort::Sequence(_)) { self.about_elements(term) } else { Ok(term) }
    }

    /// `sequence`, or the fact about its elements that follows it.
    fn about_elements(&mut self, sequence: Term) -> Parsed {
        if self.eat("sorted by") {
            let op = SequenceOp::Sorted(self.relation()?);
            return self.apply(Op::Sequence(op), vec![sequence]);
        }
        let start = self.rest;
        if self.eat("elements") {
            if self.eat("in") {
                let other = self.term(Level::Atom)?;
                return self.apply(Op::Sequence(SequenceOp::Subset), vec![sequence, other]);
            } else if !self.rest.trim_start().starts_with("==>")
                && !self.rest.trim_start().starts_with("<==>")
                && let Ok(relation) = self.relation()
            {
                let other = self.term(Level::Sum)?;
                let op = if self.eat("elements") { SequenceOp::Pairwise } else { SequenceOp::Each };
                return self.apply(Op::Sequence(op(relation)), vec![sequence, other]);
            }
        }
        self.rest = start;
        Ok(sequence)
    }

    fn relation(&mut self) -> Parsed<Relation> {
        let found = Relation::ALL.into_iter().find(|relation| self.eat(relation.symbol()));
        found.map_or_else(|| self.fail("expected a comparison"), Ok)
    }

    /// What follows `sequence[`.
    fn subscript(&mut self, sequence: Term) -> Parsed {
        let index = self.term(Level::Quantifier)?;
        if !self.eat("..") {
            self.expect("]")?;
            return self.apply(Op::Select, vec![sequence, index]);
        }
        let is_open = self.rest.trim_start().starts_with(']');
        let last = if is_open { sequence.last_index() } else { self.term(Level::Quantifier)? };
        self.expect("]")?;
        self.apply(Op::Sequence(SequenceOp::Slice), vec![sequence, index, last])
    }

    /// What follows `orig(`: a term over the values on entry.
    fn on_entry(&mut self) -> Parsed {
        let seen_on_entry = |&(name, var): &(&'a str, Var)| {
            Some((before_orig(name).or(var.bound_depth().map(|_| name))?, var))
        };
        self.enclosed(
            self.names.iter().filter_map(seen_on_entry).collect(),
            Some(self.names.clone()),
        )
    }

    /// A term over other names, and the parenthesis that ends it.
    fn enclosed(
        &mut self,
        names: Vec<(&'a str, Var)>,
        outer: Option<Vec<(&'a str, Var)>>,
    ) -> Parsed {
        let saved = (mem::replace(&mut self.names, names), mem::replace(&mut self.outer, outer));
        let term = self.term(Level::Quantifier);
        (self.names, self.outer) = saved;
        term.and_then(|term| self.expect(")").map(|()| term))
    }

    fn primary(&mut self) -> Parsed {
        self.rest = self.rest.trim_start();
        if self.eat("(") {
            let inner = self.term(Level::Quantifier)?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("[") {
            return self.sequence();
        } else if self.eat("\"") {
            return self.string();
        } else if self.eat("`") {
            return self.quoted_name();
        } else if self.rest.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit()) {
            return self.number();
        } else if let Some(term) = self.variable()? {
            return Ok(term);
        }
        let start = self.rest;
        match self.take_while(|c| in_word(c) || c == '.') {
            "" => self.fail("expected a term"),
            word @ ("true" | "false") => Ok((word == "true").into()),
            "null" => Ok(Term::Const(Value::Null)),
            "Infinity" => Ok(f64::INFINITY.into()),
            "NaN" => Ok(f64::NAN.into()),
            "forall" => self.quantifier(Op::Forall),
            "exists" => self.quantifier(Op::Exists),
            "orig" if self.eat("(") => self.on_entry(),
            "post" if self.outer.is_some() && self.eat("(") => {
                self.enclosed(self.outer.clone().unwrap_or_default(), None)
            }
            name if self.eat("(") => self.call(name),
            name => {
                self.rest = start;
                self.unknown(name)
            }
        }
    }

    /// The longest name that starts here. `a[i].f` counts as an element of `a[].f`.
    fn variable(&mut self) -> Parsed<Option<Term>> {
        let start = self.rest;
        let ends_name = |name: &str, after: &str| {
            !name.ends_with(in_word) || !after.starts_with(|c| in_word(c) || c == '(')
        };
        let exact = self.names.iter().filter(|(name, _)| {
            !name.is_empty()
                && start.strip_prefix(name).is_some_and(|after| ends_name(name, after))
                && (self.is_lenient || !looks_like_formula(name))
        });
        let exact = exact.max_by_key(|(name, _)| name.len()).copied();
        let indexed = self.names.iter().filter_map(|&(name, var)| {
            let (before, after) = name.split_once("[]").filter(|_| before_orig(name).is_none())?;
            let inside = start
                .strip_prefix(before)?
                .strip_prefix('[')
                .filter(|rest| !rest.starts_with(']'))?;
            let mut open = 1;
            let close = inside.find(|c| {
                open += i32::from(c == '[') - i32::from(c == ']');
                open == 0
            })?;
            let rest =
                inside[close + 1..].strip_prefix(after).filter(|rest| ends_name(name, rest))?;
            Some((var, inside, rest))
        });
        let shorter_than_exact =
            |rest: &str| exact.is_some_and(|(name, _)| start.len() - rest.len() <= name.len());
        if let Some((var, inside, rest)) = indexed.min_by_key(|(.., rest)| rest.len())
            && !shorter_than_exact(rest)
        {
            self.rest = inside;
            let element = self.subscript(var.into())?;
            self.rest = rest;
            return Ok(Some(element));
        }
        Ok(exact.map(|(name, var)| {
            self.rest = &start[name.len()..];
            var.into()
        }))
    }

    fn quoted_name(&mut self) -> Parsed {
        let mut name = String::new();
        loop {
            let Some((part, rest)) = self.rest.split_once('`') else {
                return self.fail("unclosed `");
            };
            name += part;
            self.rest = rest.strip_prefix('`').unwrap_or(rest);
            if self.rest.len() == rest.len() {
                let found = self.names.iter().find(|(own, _)| *own == name);
                return found.map_or_else(|| self.unknown(&name), |&(_, var)| Ok(var.into()));
            }
            name.push('`');
        }
    }

    fn number(&mut self) -> Parsed {
        if self.eat("0x") {
            let digits = self.take_while(|c| c.is_ascii_hexdigit());
            return u128::from_str_radix(digits, 16)
                .map(Term::int)
                .or_else(|_| self.fail("bad number"));
        }
        let bytes = self.rest.as_bytes();
        let continues = |at: usize| match bytes[at] {
            b'.' => bytes.get(at + 1) != Some(&b'.'),
            b'+' | b'-' => at > 0 && bytes[at - 1].eq_ignore_ascii_case(&b'e'),
            byte => byte.is_ascii_digit() || byte.eq_ignore_ascii_case(&b'e'),
        };
        let (digits, rest) =
            self.rest.split_at((0..bytes.len()).take_while(|&at| continues(at)).count());
        let number =
            digits.parse::<Int>().map(Term::int).or_else(|_| digits.parse::<Rat>().map(Term::real));
        let number = number.or_else(|_| self.fail("bad number"))?;
        self.rest = rest;
        Ok(number)
    }

    fn string(&mut self) -> Parsed {
        let (mut text, mut rest) = (String::new(), self.rest.chars());
        loop {
            let next = match rest.next() {
                Some('"') => break,
                Some('\\') => match rest.next() {
                    Some('n') => Some('\n'),
                    Some('r') => Some('\r'),
                    Some('t') => Some('\t'),
                    Some('0') => Some('\0'),
                    Some('u') => {
                        let digits: String =
                            rest.by_ref().skip(1).take_while(|&c| c != '}').collect();
                        u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32)
                    }
                    other => other,
                },
                other => other,
            };
            text.push(next.map_or_else(|| self.fail("bad string"), Ok)?);
        }
        self.rest = rest.as_str();
        Ok(text.as_str().into())
    }

    fn list(&mut self, close: &str) -> Parsed<Vec<Term>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return self.fail(format!("expected `,` or `{close}`"));
            }
            items.push(self.term(Level::Quantifier)?);
        }
        Ok(items)
    }

    fn sequence(&mut self) -> Parsed {
        let items: Option<_> =
            self.list("]")?.iter().map(|item| item.evaluate(&|_| None)).collect();
        items.map_or_else(
            || self.fail("a list holds only constants"),
            |items| Ok(Value::Sequence(items).into()),
        )
    }

    fn quantifier(&mut self, op: Op) -> Parsed {
        let name = self.take_while(in_word);
        self.expect("in")?;
        self.expect("[")?;
        let mut parts = self.list(")")?;
        self.expect(":")?;
        let bound = Var::bound(self.quantifiers);
        self.quantifiers += 1;
        self.names.push((name, bound));
        parts.insert(0, bound.into());
        parts.push(self.term(Level::Quantifier)?);
        self.names.pop();
        self.quantifiers -= 1;
        self.apply(op, parts)
    }

    fn call(&mut self, name: &str) -> Parsed {
        let mut operands = self.list(")")?;
        let Some(op) = Op::called(name, operands.len()) else {
            return self.fail(format!("no function `{name}` takes {} operands", operands.len()));
        };
        if op == Op::PowerOf && operands.len() == 2 {
            operands.push(Term::int(1));
        }
        self.apply(op, operands)
    }

    /// Applies `op` if the sorts fit. As in C, a number may stand for a truth value and back.
    fn apply(&self, op: Op, mut parts: Vec<Term>) -> Parsed {
        use Op::*;
        let sorts: Vec<_> = parts.iter().map(Term::sort).collect();
        let op = if op == Quot && sorts.contains(&Sort::Real) { Div } else { op };
        let arithmetic = op <= Near && sorts.iter().any(|sort| sort.is_number());
        for (at, (part, sort)) in parts.iter_mut().zip(sorts).enumerate() {
            let logical = matches!(op, Not | And | Or | Implies) || op == Ite && at == 0;
            if logical && sort.is_number() {
                *part = part.with(Ne, 0);
            } else if arithmetic && sort == Sort::Bool {
                *part = Term::ite(part.clone(), 1, 0);
            }
        }
        let sorts: Vec<_> = parts.iter().map(Term::sort).collect();
        let integers = |sorts: &[Sort]| sorts.iter().all(|sort| sort.is_integer());
        let alike = |a: Sort, b: Sort| match (a, b) {
            (Sort::Sequence(_), Sort::Sequence(_)) | (Sort::String, Sort::Pointer) => true,
            _ => a == b || a.is_number() && b.is_number(),
        };
        let fits = match (op, &sorts[..]) {
            (Sequence(op), _) => op.accepts(&sorts),
            (Not | And | Or | Implies, _) => sorts.iter().all(|&sort| sort == Sort::Bool),
            (Eq | Ne | Lt | Le | Gt | Ge, &[a, b]) | (Ite, &[Sort::Bool, a, b]) => alike(a, b),
            (Forall | Exists, [_, _, _, Sort::Bool]) => integers(&sorts[..3]),
            (Select, [array, index]) => array.element().is_some() && index.is_integer(),
            (Pow, [base, exponent]) => base.is_number() && exponent.is_integer(),
            (PowerOf, _) => integers(&sorts) && parts[0].as_int().is_some_and(|k| *k > Int::ONE),
            (Quot | Rem | EuclidDiv | Mod | Gcd | Log2 | Isqrt | BitAnd | BitOr | BitXor, _) => {
                integers(&sorts)
            }
            (Store, &[array @ Sort::Array(_), index, value]) => {
                index.is_integer() && array.element().is_some_and(|element| alike(element, value))
            }
            (Copy, &[a @ Sort::Array(_), i, b, j, n]) => a == b && integers(&[i, j, n]),
            (Ite | Forall | Exists | Store | Copy, _) => false,
            _ => sorts.iter().all(|sort| sort.is_number()),
        };
        if fits {
            Ok(Term::app(op, parts))
        } else {
            self.fail("the operands before here have the wrong types")
        }
    }
}
