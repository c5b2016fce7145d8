//! The expressions of `#if`, in signed arithmetic that is wide enough for every literal.

use super::expand::Macros;
use super::token::Token;

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
/// The most tokens in a condition, which also bounds its nesting.
const MAX_TOKENS: usize = 500;

pub fn holds(mut tokens: &[Token], macros: &mut Macros) -> Result<bool, String> {
    let mut known = Vec::new();
    while let [first, rest @ ..] = tokens {
        let answer = |name| first.with(if macros.has(name) { "1" } else { "0" });
        let (token, rest) = match rest {
            _ if !first.is("defined") => (first.clone(), rest),
            [open, name, close, rest @ ..] if open.is("(") && close.is(")") => (answer(name), rest),
            [name, rest @ ..] => (answer(name), rest),
            [] => return Err("expected a name after `defined`".into()),
        };
        known.push(token);
        tokens = rest;
    }
    let expanded = macros.expand(known, 0).map_err(|(_, message)| message)?;
    let mut reader = Reader(&expanded);
    let value = (expanded.len() <= MAX_TOKENS).then(|| reader.choice()).flatten();
    let value = value.filter(|_| reader.0.is_empty());
    Ok(value.ok_or("the built-in preprocessor cannot evaluate this condition")? != 0)
}

struct Reader<'a>(&'a [Token]);

impl Reader<'_> {
    fn take(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        let found = texts.iter().find(|text| self.0.first().is_some_and(|next| next.is(text)))?;
        self.0 = &self.0[1..];
        Some(found)
    }

    fn choice(&mut self) -> Option<i128> {
        let test = self.binary(0)?;
        if self.take(&["?"]).is_none() {
            return Some(test);
        }
        let (then, _, otherwise) = (self.choice()?, self.take(&[":"])?, self.choice()?);
        Some(if test != 0 { then } else { otherwise })
    }

    fn binary(&mut self, level: usize) -> Option<i128> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut a = self.binary(level + 1)?;
        while let Some(operator) = self.take(operators) {
            let b = self.binary(level + 1)?;
            a = match operator {
                "||" => (a != 0 || b != 0).into(),
                "&&" => (a != 0 && b != 0).into(),
                "|" => a | b,
                "^" => a ^ b,
                "&" => a & b,
                "==" => (a == b).into(),
                "!=" => (a != b).into(),
                "<" => (a < b).into(),
                "<=" => (a <= b).into(),
                ">" => (a > b).into(),
                ">=" => (a >= b).into(),
                "<<" => a.checked_shl(b.try_into().ok()?)?,
                ">>" => a.checked_shr(b.try_into().ok()?)?,
                "+" => a.checked_add(b)?,
                "-" => a.checked_sub(b)?,
                "*" => a.checked_mul(b)?,
                "/" => a.checked_div(b)?,
                _ => a.checked_rem(b)?,
            };
        }
        Some(a)
    }

    fn unary(&mut self) -> Option<i128> {
        let token = self.0.split_off_first()?;
        match &*token.text {
            "(" => self.choice().filter(|_| self.take(&[")"]).is_some()),
            "!" => Some((self.unary()? == 0).into()),
            "~" => Some(!self.unary()?),
            "-" => self.unary()?.checked_neg(),
            "+" => self.unary(),
            _ if token.is_word() => Some(0),
            number => {
                let number = number.to_lowercase();
                let digits = number.trim_end_matches(['u', 'l']);
                let decimal = (digits, if digits.starts_with('0') { 8 } else { 10 });
                let (digits, radix) = digits.strip_prefix("0x").map_or(decimal, |hex| (hex, 16));
                i128::from_str_radix(digits, radix).ok()
            }
        }
    }
}
