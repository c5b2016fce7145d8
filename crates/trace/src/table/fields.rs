//! Splits a record into fields, with the quoting of RFC 4180, and reads integers on the way.

use std::borrow::Cow;

use super::cell::{Cell, leading_word};
use super::{Halt, Reader};
use crate::Source;

/// The most lines that one record may span.
const MAX_RECORD_LINES: u64 = 10_000;

/// The most fields that are told apart: more than a spreadsheet has columns. The rest is one field.
const MAX_FIELDS: usize = 1 << 15;

/// Where a field stands in its record, without its quotes.
#[derive(Clone, Copy)]
pub struct Field {
    start: usize,
    end: usize,
    quoted: bool,
    /// Its value, if it is a small integer.
    pub word: Option<i64>,
}

impl Field {
    #[inline]
    pub fn text<'r>(&self, record: &'r str) -> Cow<'r, str> {
        let text = &record[self.start..self.end];
        let is_trim = matches!(text.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~']);
        let text = if is_trim { text } else { text.trim() };
        if self.quoted && text.contains('"') {
            text.replace("\"\"", "\"").into()
        } else {
            text.into()
        }
    }

    #[inline]
    pub fn cell<'r>(&self, record: &'r str) -> Option<Cell<'r>> {
        Some(self.text(record)).filter(|text| !text.is_empty()).map(Cell::Bare)
    }

    pub fn is_empty(&self, record: &str) -> bool {
        self.word.is_none() && record[self.start..self.end].trim().is_empty()
    }
}

/// Adds the fields of `record` from byte `at` on. It fails if the record ends inside quotes.
///
/// A list in brackets is one field. The separator ` ` stands for any run of blanks.
#[inline]
pub fn split(record: &str, mut at: usize, separator: u8, fields: &mut Vec<Field>) -> bool {
    let bytes = record.as_bytes();
    let separates = |byte: u8| byte == separator || separator == b' ' && byte == b'\t';
    let ends_field = |at: usize| bytes.get(at).is_none_or(|&byte| separates(byte));
    loop {
        while bytes.get(at).is_some_and(|&byte| byte == b' ' || separator == b' ' && byte == b'\t')
        {
            at += 1;
        }
        let start = at;
        if let Some((word, length)) = leading_word(&bytes[at..])
            && ends_field(at + length)
        {
            at += length;
            fields.push(Field { start, end: at, quoted: false, word: Some(word) });
        } else if at < bytes.len() || separator != b' ' {
            let close = match bytes.get(at) {
                Some(b'"') => match closing_quote(bytes, at + 1) {
                    None => return false,
                    close => close,
                },
                Some(b'[') => closing_bracket(bytes, at),
                _ => None,
            };
            let after = |close: usize| {
                let blanks = bytes[close + 1..].iter().take_while(|&&b| b == b' ' && !separates(b));
                Some((close, close + 1 + blanks.count())).filter(|&(_, next)| ends_field(next))
            };
            let enclosed = close.and_then(after);
            at = enclosed.map_or(at, |(_, next)| next);
            at += bytes[at..].iter().take_while(|&&byte| !separates(byte)).count();
            fields.push(match enclosed.filter(|_| bytes[start] == b'"') {
                Some((end, _)) => Field { start: start + 1, end, quoted: true, word: None },
                None => Field { start, end: at, quoted: false, word: None },
            });
        }
        if at == bytes.len() {
            return true;
        }
        at += 1;
        if fields.len() == MAX_FIELDS {
            fields.push(Field { start: at, end: bytes.len(), quoted: false, word: None });
            return true;
        }
    }
}

fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', &bytes[at..])?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}

fn closing_bracket(bytes: &[u8], start: usize) -> Option<usize> {
    let mut depth = 0;
    for at in memchr::memchr2_iter(b'[', b']', &bytes[start..]).map(|at| start + at) {
        depth += if bytes[at] == b'[' { 1 } else { -1 };
        if depth == 0 || depth > super::json::MAX_DEPTH as isize {
            return (depth == 0).then_some(at);
        }
    }
    None
}

/// The texts of the fields of one line.
pub fn texts(line: &str, separator: u8) -> Vec<Cow<'_, str>> {
    let mut fields = Vec::new();
    split(line, 0, separator, &mut fields);
    fields.iter().map(|field| field.text(line)).collect()
}

/// Completes `record`, which ends inside quotes, from the next lines, and its `fields` too.
#[cold]
pub fn long_record(
    reader: &Reader,
    source: &mut Source,
    mut record: String,
    separator: u8,
    fields: &mut Vec<Field>,
) -> Result<String, Halt> {
    let first = source.line_number();
    while let Some((number, line)) = reader.line(source)?
        && number - first < MAX_RECORD_LINES
        && record.len() < crate::source::MAX_LINE_BYTES
    {
        record.extend(["\n", line]);
        // The fields before the open quote stand.
        let open = fields.last().map_or(0, |last| {
            let after = last.end + usize::from(last.quoted);
            after + record[after..].find('"').unwrap_or(0)
        });
        if line.replace("\"\"", "").contains('"') && split(&record, open, separator, fields) {
            return Ok(record);
        }
    }
    Err(reader.log.at(first, "a quote on this line is never closed").into())
}
