//! JSON Lines. Objects are flattened to dotted names, and lists become sequences.
//!
//! The scanner is our own because a general one rounds large integers and decimals to doubles,
//! and rejects the `NaN` that Python writes.

use std::borrow::Cow;
use std::ops::Range;

use invaria_logic::Value;

use super::cell::{self, Cell, List};
use super::log::quoted;
use super::{DEFAULT_POINT, Halt, Reader, is_comment};
use crate::{MAX_ELEMENTS, Source};

/// The deepest nesting of objects and lists.
pub const MAX_DEPTH: usize = 64;

/// The longest name of a value, with the keys of the objects around it.
const MAX_PATH_BYTES: usize = 4096;

pub fn read(reader: &mut Reader, source: &mut Source) -> Result<(), Halt> {
    reader.log.decimal_mark = Some(b'.');
    let (mut path, mut names) = (String::new(), String::new());
    let mut width = 0;
    while let Some((line, text)) = reader.line(source)? {
        let text = text.trim();
        if text.is_empty() || is_comment(text) || text.starts_with("//") {
            continue;
        } else if width == 0 && (text.starts_with('[') || text == "{") {
            let advice = "expected one whole object a line; `jq -c '.[]'` converts a JSON array";
            return Err(reader.log.at(line, advice).into());
        }
        path.clear();
        names.clear();
        let mut record = Record { names: &mut names, cells: Vec::with_capacity(width) };
        let mut scanner = Scanner { text, at: 0, depth: 0 };
        if let Err(fault) = scanner.record(&mut path, &mut record) {
            let column = text[..text.floor_char_boundary(scanner.at)].chars().count() + 1;
            reader.log.lose(line, format!("{fault} at column {column}; the line is left out"));
            continue;
        }
        width = record.cells.len().max(1);
        record.put(reader, line)?;
    }
    Ok(())
}

/// The list that `text` spells, in JSON or as Python prints it.
pub fn list(text: &str) -> Option<List> {
    let mut scanner = Scanner { text, at: 0, depth: 0 };
    let mut lists = scanner.lists(&mut String::new()).ok()?;
    let (path, list) = lists.pop()?;
    (scanner.at == text.len() && path.is_empty() && lists.is_empty()).then_some(list)
}

/// The values of one line, each with the place of its name in `names`.
struct Record<'n, 't> {
    names: &'n mut String,
    cells: Vec<(Range<usize>, Option<i64>, Cell<'t>)>,
}

impl<'t> Record<'_, 't> {
    fn add(&mut self, name: &str, word: Option<i64>, cell: Cell<'t>) {
        let start = self.names.len();
        self.names.push_str(name);
        self.cells.push((start..self.names.len(), word, cell));
    }

    fn put(mut self, reader: &mut Reader, line: u64) -> Result<(), Halt> {
        let number = match &reader.log.dialect.point_column {
            None => reader.table(DEFAULT_POINT, line)?,
            Some(key) => match self.cells.iter().position(|c| self.names[c.0.clone()] == *key) {
                Some(at) => reader.table(&self.cells.remove(at).2.text(), line)?,
                None => {
                    let message = format!("the line has no {}, and is left out", quoted(key));
                    reader.log.lose(line, message);
                    return Ok(());
                }
            },
        };
        let (table, log) = (&mut reader.tables[number], &mut reader.log);
        let mut column = 0;
        for (name, word, cell) in self.cells {
            let name = &self.names[name];
            // An empty list of objects is an empty sequence of each of their fields.
            if matches!(&cell, Cell::List(list) if list.items.is_empty()) {
                let prefix = format!("{name}[].");
                let is_field =
                    |&at: &usize| table.column_name(at).is_some_and(|n| n.starts_with(&prefix));
                let fields: Vec<_> = (0..table.width()).filter(is_field).collect();
                for &field in &fields {
                    table.put(field, Cell::List(List::default()), line, log)?;
                }
                if !fields.is_empty() {
                    continue;
                }
            }
            // Keys nearly always come in the same order, which spares a look-up.
            if table.column_name(column) != Some(name) {
                column = table.column(name, line, log)?;
            }
            let word = word.filter(|_| log.dialect.missing_words.is_empty());
            if !word.is_some_and(|word| table.put_word(column, word)) {
                table.put(column, cell, line, log)?;
            }
            column += 1;
        }
        Ok(reader.end_row(number, line)?)
    }
}

struct Scanner<'t> {
    text: &'t str,
    at: usize,
    depth: usize,
}

type Scanned<T = ()> = Result<T, &'static str>;

impl<'t> Scanner<'t> {
    /// The next byte that is not blank.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t') = self.text.as_bytes().get(self.at) {
            self.at += 1;
        }
        self.text.as_bytes().get(self.at).copied()
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn record(&mut self, path: &mut String, record: &mut Record<'_, 't>) -> Scanned {
        if self.peek() != Some(b'{') {
            return Err("expected an object");
        }
        self.value(path, record)?;
        self.eat(b',');
        if self.peek().is_some() { Err("expected the end of the line") } else { Ok(()) }
    }

    fn value(&mut self, path: &mut String, record: &mut Record<'_, 't>) -> Scanned {
        if record.cells.len() > super::builder::MAX_COLUMNS {
            return Err("there are more than 2000 values");
        }
        match self.peek() {
            Some(b'{') => return self.object(path, |this, path| this.value(path, record)),
            Some(b'[') => {
                for (name, list) in self.lists(path)? {
                    record.add(&name, None, Cell::List(list));
                }
            }
            Some(b'"') => record.add(path, None, Cell::String(self.string()?)),
            _ => match self.bare()? {
                (_, "null") => {}
                (word, text) => record.add(path, word, Cell::Bare(text.into())),
            },
        }
        Ok(())
    }

    /// Reads the items between the opening bracket here and `close`.
    #[inline]
    fn items(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Scanned) -> Scanned {
        self.at += 1;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err("the nesting is deeper than 64");
        }
        while !self.eat(close) {
            item(self)?;
            if !self.eat(b',') && self.peek() != Some(close) {
                return Err("expected a comma or a closing bracket");
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// Reads an object, whose values `value` takes while `path` ends with their keys.
    #[inline]
    fn object(
        &mut self,
        path: &mut String,
        mut value: impl FnMut(&mut Self, &mut String) -> Scanned,
    ) -> Scanned {
        let length = path.len();
        self.items(b'}', |this| {
            if length > 0 {
                path.push('.');
            }
            path.push_str(&this.string()?);
            if path.len() > MAX_PATH_BYTES {
                return Err("a name is longer than 4096 bytes");
            } else if !this.eat(b':') {
                return Err("expected a colon");
            }
            value(this, path)?;
            path.truncate(length);
            Ok(())
        })
    }

    /// The list here, by its name; or, if it holds objects, one list for each of their fields.
    fn lists(&mut self, path: &mut String) -> Scanned<Vec<(String, List)>> {
        let mut lists = vec![(path.clone(), List::default())];
        if let Some(items) = self.words() {
            lists[0].1.items = items;
            return Ok(lists);
        }
        let (mut rows, mut widths) = (0, Vec::new());
        self.items(b']', |this| {
            let (is_row, before) = (this.peek() == Some(b'['), lists[0].1.items.len());
            this.element(path, &mut lists)?;
            rows += 1;
            widths.extend(is_row.then(|| lists[0].1.items.len() - before));
            Ok(())
        })?;
        let is_matrix = widths.len() == rows && widths.iter().all(|&width| width == widths[0]);
        lists[0].1.width = widths.first().copied().filter(|_| is_matrix);
        if lists.len() > 1 && lists[0].1.items.is_empty() {
            lists.remove(0);
        }
        for (_, List { items, .. }) in &mut lists {
            let kind = |item: &Value| (item.sort().is_number(), matches!(item, Value::Bool(_)));
            if items.iter().any(|item| kind(item) != kind(&items[0])) {
                let others =
                    items.iter_mut().filter(|i| !matches!(i, Value::Text(_) | Value::Null));
                others.for_each(|item| *item = item.to_string().as_str().into());
            }
        }
        Ok(lists)
    }

    /// The list here, if it holds only small integers, as most do.
    fn words(&mut self) -> Option<Vec<Value>> {
        let (bytes, mut at) = (self.text.as_bytes(), self.at + 1);
        let mut items = Vec::with_capacity(16);
        loop {
            let (word, length) = cell::leading_word(&bytes[at..])?;
            items.push(word.into());
            at += length + 1;
            match bytes.get(at - 1)? {
                b',' if items.len() < MAX_ELEMENTS => {
                    at += usize::from(bytes.get(at) == Some(&b' '))
                }
                b']' => break,
                _ => return None,
            }
        }
        self.at = at;
        Some(items)
    }

    fn element(&mut self, path: &mut String, lists: &mut Vec<(String, List)>) -> Scanned {
        let value = match self.peek() {
            Some(b'[') => return self.items(b']', |this| this.element(path, lists)),
            Some(b'{') => {
                let mut inner =
                    if path.contains("[]") { path.clone() } else { format!("{path}[]") };
                return self.object(&mut inner, |this, path| this.element(path, lists));
            }
            Some(b'"' | b'\'') => Value::from(&*self.string()?),
            _ => match self.bare()? {
                (Some(word), _) => word.into(),
                (_, text) => cell::plain_number(text).or(cell::truth(text)).unwrap_or(Value::Null),
            },
        };
        // Paths extend that of the first list, so one that is as long is the same.
        let is_first = path.len() == lists[0].0.len();
        let known =
            if is_first { Some(0) } else { lists.iter().position(|(name, _)| name == path) };
        if known.is_none() && lists.len() > super::builder::MAX_COLUMNS {
            return Err("a list has too many different keys");
        }
        let at = known.unwrap_or_else(|| {
            lists.push((path.clone(), List::default()));
            lists.len() - 1
        });
        if lists[at].1.items.len() == MAX_ELEMENTS {
            return Err("a list has more than 4,000,000 elements");
        }
        lists[at].1.items.push(value);
        Ok(())
    }

    /// A number, a truth value or a null, with its value if it is a small integer.
    #[inline]
    fn bare(&mut self) -> Scanned<(Option<i64>, &'t str)> {
        let rest = &self.text[self.at..];
        let ends = |byte: &u8| matches!(byte, b',' | b'}' | b']' | b' ' | b'\t');
        let word = cell::leading_word(rest.as_bytes());
        let word = word.filter(|&(_, length)| rest.as_bytes().get(length).is_some_and(ends));
        let length = || rest.bytes().take_while(|byte| !ends(byte)).count();
        let text = &rest[..word.map_or_else(length, |(_, length)| length)];
        let is_value = || text.parse::<f64>().is_ok() || cell::truth(text).is_some();
        if word.is_none() && !matches!(text, "null" | "None") && !is_value() {
            cell::plain_number(text).ok_or("expected a value")?;
        }
        self.at += text.len();
        Ok((word.map(|(word, _)| word), text))
    }

    #[inline]
    fn string(&mut self) -> Scanned<Cow<'t, str>> {
        let quote = self.peek().filter(|byte| b"\"'".contains(byte)).ok_or("expected a string")?;
        let (bytes, start) = (self.text.as_bytes(), self.at);
        let (mut end, mut escaped) = (start + 1, false);
        loop {
            match bytes.get(end).ok_or("a string is never closed")? {
                b'\\' => (end, escaped) = (end + 2, true),
                &byte if byte == quote => break,
                _ => end += 1,
            }
        }
        let text = match escaped && quote == b'"' {
            true => serde_json::from_str(&self.text[start..=end]).map_err(|_| "a bad escape")?,
            false => self.text[start + 1..end].into(),
        };
        self.at = end + 1;
        Ok(text)
    }
}
