//! The expressions of `#if`, in 64-bit arithmetic.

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
    Ok(value.ok_or("the built-in preprocessor cannot evaluate this condition")?.value != 0)
}

#[derive(Clone, Copy)]
struct Number {
    value: i128,
    is_unsigned: bool,
}

impl Number {
    fn new(value: i128, is_unsigned: bool) -> Number {
        let value = if is_unsigned { (value as u64).into() } else { (value as i64).into() };
        Number { value, is_unsigned }
    }

    fn truth(holds: bool) -> Number {
        Number::new(holds.into(), false)
    }
}

struct Reader<'a>(&'a [Token]);

impl Reader<'_> {
    fn take(&mut self, texts: &[&'static str]) -> Option<&'static str> {
        let found = texts.iter().find(|text| self.0.first().is_some_and(|next| next.is(text)))?;
        self.0 = &self.0[1..];
        Some(found)
    }

    fn choice(&mut self) -> Option<Number> {
        let test = self.binary(0)?;
        if self.take(&["?"]).is_none() {
            return Some(test);
        }
        let (then, _, otherwise) = (self.choice()?, self.take(&[":"])?, self.choice()?);
        let chosen = if test.value != 0 { then } else { otherwise };
        Some(Number::new(chosen.value, then.is_unsigned || otherwise.is_unsigned))
    }

    fn binary(&mut self, level: usize) -> Option<Number> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.take(operators) {
            let right = self.binary(level + 1)?;
            let is_unsigned =
                left.is_unsigned || right.is_unsigned && !matches!(operator, "<<" | ">>");
            let [a, b] = [left, right].map(|own| Number::new(own.value, is_unsigned).value);
            let number = |value| Number::new(value, is_unsigned);
            left = match operator {
                "||" => Number::truth(a != 0 || b != 0),
                "&&" => Number::truth(a != 0 && b != 0),
                "|" => number(a | b),
                "^" => number(a ^ b),
                "&" => number(a & b),
                "==" => Number::truth(a == b),
                "!=" => Number::truth(a != b),
                "<" => Number::truth(a < b),
                "<=" => Number::truth(a <= b),
                ">" => Number::truth(a > b),
                ">=" => Number::truth(a >= b),
                "<<" => number(a.checked_shl(b.try_into().ok()?)?),
                ">>" => number(a.checked_shr(b.try_into().ok()?)?),
                "+" => number(a + b),
                "-" => number(a - b),
                "*" => number(a.wrapping_mul(b)),
                "/" => number(a.checked_div(b)?),
                _ => number(a.checked_rem(b)?),
            };
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Number> {
        let token = self.0.split_off_first()?;
        match &*token.text {
            "(" => self.choice().filter(|_| self.take(&[")"]).is_some()),
            "!" => Some(Number::truth(self.unary()?.value == 0)),
            "~" => self.unary().map(|own| Number::new(!own.value, own.is_unsigned)),
            "-" => self.unary().map(|own| Number::new(-own.value, own.is_unsigned)),
            "+" => self.unary(),
            _ if token.is_word() => Some(Number::truth(false)),
            number => {
                let number = number.to_lowercase();
                let digits = number.trim_end_matches(['u', 'l']);
                let decimal = (digits, if digits.starts_with('0') { 8 } else { 10 });
                let (digits, radix) = digits.strip_prefix("0x").map_or(decimal, |hex| (hex, 16));
                let value = u64::from_str_radix(digits, radix).ok()?;
                Some(Number::new(value.into(), number.contains('u') || value > i64::MAX as u64))
            }
        }
    }
}
