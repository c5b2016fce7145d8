//! Values as traces spell them. Most strings and arrays repeat, and are read only once.

use std::sync::Arc;

use invaria_logic::{Element, Sort, Value};
use invaria_math::Int;
use rustc_hash::FxHashMap;

use crate::calls::extent;

/// The bytes that remembered values may take up, before all are forgotten.
const MAX_REMEMBERED: usize = 8 << 20;
/// The most digits in an integer.
const MAX_DIGITS: usize = 1000;

/// The text is no value of the sort that was asked for.
pub(super) struct Malformed;

#[derive(Default)]
pub(super) struct Values {
    /// By their text: sequences of each sort of element, and then strings.
    known: [FxHashMap<Box<[u8]>, Value>; 6],
    remembered: usize,
    items: Vec<Value>,
}

impl Values {
    const STRINGS: usize = 5;

    /// The value that `text` spells, or `None` if it says that there is none.
    #[inline]
    pub fn read(&mut self, text: &[u8], sort: Sort) -> Result<Option<Value>, Malformed> {
        if matches!(sort, Sort::Int | Sort::Pointer)
            && let Some(word) = word(text)
        {
            return Ok(Some(word.into()));
        }
        self.read_any(text.trim_ascii(), sort)
    }

    fn read_any(&mut self, text: &[u8], sort: Sort) -> Result<Option<Value>, Malformed> {
        if matches!(text, b"nonsensical" | b"uninit" | b"missing") {
            return Ok(None);
        }
        let spelled = || str::from_utf8(text).map_err(|_| Malformed);
        Ok(Some(match sort {
            Sort::Sequence(_) | Sort::Array(_) if text == b"null" => return Ok(None),
            Sort::Sequence(element) | Sort::Array(element) => match self.sequence(text, element)? {
                Value::Unknown => return Ok(None),
                sequence => sequence,
            },
            Sort::String if text == b"null" => Value::Null,
            Sort::String => self.string(text),
            Sort::Real => spelled()?.parse::<f64>().map_err(|_| Malformed)?.into(),
            Sort::Bool => (!integer(text)?.is_zero()).into(),
            Sort::Int => integer(text)?.into(),
            // An address in the upper half is as good an identity when it wraps.
            Sort::Pointer => match integer(text)? {
                high if high.bits() == 64 && high.is_positive() => high - Int::power_of_two(64),
                address => address,
            }
            .into(),
        }))
    }

    fn remember(&mut self, table: usize, text: &[u8], value: Value) -> Value {
        self.remembered += 64 + text.len() + extent(&value) * size_of::<Value>();
        if self.remembered > MAX_REMEMBERED {
            self.known.iter_mut().for_each(FxHashMap::clear);
            self.remembered = 0;
        }
        self.known[table].insert(text.into(), value.clone());
        value
    }

    fn string(&mut self, text: &[u8]) -> Value {
        if let Some(known) = self.known[Self::STRINGS].get(text) {
            return known.clone();
        }
        let inner = text.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\""));
        let value = Value::Text(unquoted(inner.unwrap_or(text)));
        self.remember(Self::STRINGS, text, value)
    }

    fn sequence(&mut self, text: &[u8], element: Element) -> Result<Value, Malformed> {
        if let Some(known) = self.known[element as usize].get(text) {
            return Ok(known.clone());
        }
        let sort = Sort::Sequence(element).element().ok_or(Malformed)?;
        let inner = text.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]"));
        let mut rest = inner.ok_or(Malformed)?.trim_ascii_start();
        let mut items = std::mem::take(&mut self.items);
        let mut previous: &[u8] = b"";
        while !rest.is_empty() {
            if items.len() == crate::MAX_ELEMENTS {
                return Err(Malformed);
            }

            let repeats = |after: &[u8]| !previous.is_empty() && after.first() == Some(&b' ');
            let item = match (rest.strip_prefix(previous), items.last()) {
                (Some(after), Some(last)) if repeats(after) => last.clone(),
                _ => {
                    previous = &rest[..token_length(rest)?];
                    self.read(previous, sort)?.unwrap_or(Value::Unknown)
                }
            };
            items.push(if sort == Sort::Pointer && item == 0.into() { Value::Null } else { item });
            rest = rest[previous.len()..].trim_ascii_start();
        }
        let is_unknown = !items.is_empty() && items.iter().all(|item| *item == Value::Unknown);
        let value =
            if is_unknown { Value::Unknown } else { Value::Sequence(items.drain(..).collect()) };
        items.clear();
        self.items = items;
        Ok(self.remember(element as usize, text, value))
    }
}

/// The length of the first element in `text`.
#[inline]
fn token_length(text: &[u8]) -> Result<usize, Malformed> {
    if text[0] != b'"' {
        return Ok(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
    }
    let mut at = 1;
    loop {
        match text.get(at).ok_or(Malformed)? {
            b'"' => return Ok(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// A short decimal number, which nearly every value is.
#[inline]
pub(super) fn word(text: &[u8]) -> Option<i64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let step =
        |size: i64, byte: &u8| byte.is_ascii_digit().then(|| 10 * size + i64::from(byte - b'0'));
    let size = digits.iter().try_fold(0, step)?;
    Some(if digits.len() < text.len() { -size } else { size })
}

fn integer(text: &[u8]) -> Result<Int, Malformed> {
    let spelled = || str::from_utf8(text).ok().filter(|text| text.len() <= MAX_DIGITS);
    match text {
        b"null" | b"false" => Some(Int::ZERO),
        b"true" => Some(Int::ONE),
        [b'0', b'x' | b'X', ..] => {
            spelled().and_then(|text| u128::from_str_radix(&text[2..], 16).ok()).map(Int::from)
        }
        _ => spelled().and_then(|text| text.parse().ok()),
    }
    .ok_or(Malformed)
}

/// The inside of a string literal, with Java's escapes. A byte that is no UTF-8 is read as
/// Latin-1, so that different strings of a C program stay different.
fn unquoted(bytes: &[u8]) -> Arc<str> {
    let text = match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\\') => return text.into(),
        Ok(text) => text.to_owned(),
        Err(_) => bytes.iter().copied().map(char::from).collect(),
    };
    let mut units: Vec<u16> = Vec::with_capacity(text.len());
    let mut rest = &text[..];
    while let Some((plain, escaped)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let octal =
            escaped.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
        let (unit, length) = match escaped.as_bytes().first() {
            _ if let Ok(unit) = u16::from_str_radix(&escaped[..octal], 8) => (unit, octal),
            Some(b'u')
                if let Some(Ok(unit)) =
                    escaped.get(1..5).map(|hex| u16::from_str_radix(hex, 16)) =>
            {
                (unit, 5)
            }
            Some(b'n') => (10, 1),
            Some(b'r') => (13, 1),
            Some(b't') => (9, 1),
            Some(b'b') => (8, 1),
            Some(b'f') => (12, 1),
            Some(&own @ (b'\\' | b'"' | b'\'')) => (own.into(), 1),
            _ => (b'\\'.into(), 0),
        };
        units.push(unit);
        rest = &escaped[length..];
    }
    units.extend(rest.encode_utf16());
    String::from_utf16_lossy(&units).into()
}
