//! DIG's traces. Each line starts with its location, and a location's first line is its header:
//! `vtrace1; I x; D y; array A`, or `vtrace1: I x, D y` in the older form.

use std::borrow::Cow;
use std::io::{self, Write};

use invaria_base::Diagnostic;
use invaria_logic::{Sort, Value};
use rustc_hash::FxHashMap;

use super::csv::wrong_width;
use super::fields::{self, Field};
use super::log::quoted;
use super::{Halt, Reader, cell, is_comment};
use crate::{Batch, Point, Source};

/// How the lines of a file are divided.
#[derive(Clone, Copy)]
pub struct Layout {
    /// Whether a colon ends the location.
    colon: bool,
    separator: u8,
    /// The line of the first header.
    start: u64,
}

impl Layout {
    /// The layout of the file that starts with `head`, if that is in one of DIG's forms.
    pub fn of(head: &[&str]) -> Option<Layout> {
        let forms = [(false, b';'), (true, b','), (true, b' '), (false, b','), (false, b'\t')];
        forms.into_iter().find_map(|(colon, separator)| {
            let layout = Layout { colon, separator, start: 0 };
            let lines = (1..).zip(head).filter(|(_, line)| !is_comment(line));
            let rows = lines.map(|(number, line)| (number, layout.texts(line)));
            let rows: Vec<_> = rows.filter(|(_, row)| row.len() > 1).collect();
            let is_header =
                |row: &[Cow<str>]| !is_typed(&row[0]) && row[1..].iter().all(|text| is_typed(text));
            let has_datum = |row: &[Cow<str>]| row[1..].iter().any(|text| cell::is_datum(text));
            let has_values = |header: &[Cow<str>]| {
                rows.iter().any(|(_, row)| row[0] == header[0] && has_datum(row))
            };
            // A plain table may have a column `F statistic`, but its rows do not repeat its first name.
            let is_borne_out = rows.iter().any(|(_, row)| is_header(row) && has_values(row))
                || rows.iter().all(|(_, row)| is_header(row));
            let typed = rows.iter().take(5).find(|(_, row)| is_borne_out && is_header(row));
            // In DIG's own forms, any word may stand for a type, or none.
            let untyped = rows.first().filter(|(_, first)| {
                let is_headed = |row: &[Cow<str>]| {
                    rows.iter().any(|(_, own)| own[0] == row[0] && !has_datum(own))
                };
                (colon || separator == b';')
                    && !has_datum(first)
                    && has_values(first)
                    && rows
                        .iter()
                        .find(|(_, row)| has_datum(row))
                        .is_some_and(|(_, row)| is_headed(row))
            });
            untyped.or(typed).map(|&(start, _)| Layout { start, ..layout })
        })
    }

    /// The location of `line`. Its other fields are put in `fields`.
    #[inline]
    fn split<'l>(self, line: &'l str, fields: &mut Vec<Field>) -> Cow<'l, str> {
        fields.clear();
        if !self.colon {
            fields::split(line, 0, self.separator, fields);
            return if fields.is_empty() { line.into() } else { fields.remove(0).text(line) };
        }
        let (location, rest) = line.split_once(':').unwrap_or((line, ""));
        fields::split(line, line.len() - rest.len(), self.separator, fields);
        location.trim().into()
    }

    /// The location of `line`, and its fields that are not empty.
    fn texts(self, line: &str) -> Vec<Cow<'_, str>> {
        let mut fields = Vec::new();
        let location = self.split(line, &mut fields);
        let texts = fields.iter().map(|field| field.text(line)).filter(|text| !text.is_empty());
        std::iter::once(location).chain(texts).collect()
    }
}

/// Whether `text` is a name after one of DIG's own types.
pub fn is_typed(text: &str) -> bool {
    text.split_once(' ').is_some_and(|(word, _)| {
        ["I", "D", "F", "array"].iter().any(|known| known.eq_ignore_ascii_case(word))
    })
}

/// The name that `text` declares, and whether it declares a real.
pub fn declaration(text: &str) -> (&str, bool) {
    let (word, name) = text.split_once(' ').unwrap_or(("", text));
    (name.trim(), ["D", "F", "double", "float"].iter().any(|real| real.eq_ignore_ascii_case(word)))
}

struct Location {
    header: Vec<String>,
    table: usize,
    columns: Vec<Option<usize>>,
    has_had_surplus: bool,
}

pub fn read(reader: &mut Reader, source: &mut Source, layout: Layout) -> Result<(), Halt> {
    reader.log.decimal_mark.get_or_insert(b'.');
    let mut locations: FxHashMap<String, Location> = FxHashMap::default();
    let mut fields = Vec::new();
    while let Some((line, record)) = reader.line(source)? {
        let name = layout.split(record, &mut fields);
        let is_blank = || name.is_empty() && fields.iter().all(|field| field.is_empty(record));
        if is_comment(&name) || is_blank() {
            continue;
        } else if line < layout.start {
            reader.log.doubt(line, "this stands above the first header, and is taken as a title");
            continue;
        }
        let may_be_header = fields.iter().all(|field| field.word.is_none());
        let texts = if may_be_header { layout.texts(record).split_off(1) } else { Vec::new() };
        match locations.get_mut(&*name) {
            Some(location) if location.header == texts => {}
            Some(location) if texts.is_empty() || !texts.iter().all(|text| is_typed(text)) => {
                location.take(reader, (line, record), &mut fields)?
            }
            _ if texts.is_empty() || texts.iter().any(|text| cell::is_datum(text)) => {
                let message = format!("{} has had no header; the row is left out", quoted(&name));
                reader.log.lose(line, message);
            }
            _ => {
                let header = texts.into_iter().map(Cow::into_owned).collect();
                locations.insert(name.to_string(), Location::new(reader, &name, header, line)?);
            }
        }
    }
    Ok(())
}

impl Location {
    fn new(
        reader: &mut Reader,
        name: &str,
        header: Vec<String>,
        line: u64,
    ) -> Result<Location, Diagnostic> {
        let table = reader.table(name, line)?;
        let mut columns = Vec::new();
        for (name, is_real) in header.iter().map(|text| declaration(text)) {
            let column = reader.tables[table].column(name, line, &reader.log)?;
            if columns.contains(&Some(column)) {
                return Err(reader.log.at(line, format!("{} is declared twice", quoted(name))));
            } else if is_real {
                reader.tables[table].expect_reals(column);
            }
            columns.push(Some(column));
        }
        Ok(Location { header, table, columns, has_had_surplus: false })
    }

    #[inline]
    fn take(
        &mut self,
        reader: &mut Reader,
        row: (u64, &str),
        fields: &mut Vec<Field>,
    ) -> Result<(), Halt> {
        let ((line, record), width) = (row, self.columns.len());
        let has_surplus = |fields: &[Field]| fields.iter().skip(width).any(|f| !f.is_empty(record));
        if has_surplus(fields) {
            // DIG closes up empty fields, and ignores any values that are left over.
            fields.retain(|field| !field.is_empty(record));
            if has_surplus(fields) && !std::mem::replace(&mut self.has_had_surplus, true) {
                reader.log.doubt(line, format!("the values after the first {width} are ignored"));
            }
        }
        if fields.len() < width {
            reader.log.lose(line, wrong_width(fields.len(), width));
            return Ok(());
        }
        reader.tables[self.table].put_fields(&self.columns, row, fields, &mut reader.log)?;
        Ok(reader.end_row(self.table, line)?)
    }
}

/// Writes all the samples of `point`, under its header, in DIG's format.
///
/// Truth values become 0 and 1. Strings, and arrays without a length, have no form in it.
pub fn write(point: &Point, batch: &Batch, out: &mut dyn Write) -> io::Result<()> {
    let field = |text: &str| match text.contains([';', '"']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.to_owned(),
    };
    let letter = |sort| match sort {
        Sort::Int | Sort::Bool | Sort::Pointer => Some("I"),
        Sort::Real => Some("D"),
        Sort::Sequence(_) => Some("array"),
        Sort::String | Sort::Array(_) => None,
    };
    let written: Vec<_> = point.scope.vars().filter_map(|v| Some((v, letter(v.sort)?))).collect();
    if written.is_empty() {
        return Ok(());
    }
    let location = field(&point.name);
    write!(out, "{location}")?;
    for &(var, letter) in &written {
        write!(out, "; {}", field(&format!("{letter} {}", point.scope.name(var))))?;
    }
    for row in 0..batch.rows {
        write!(out, "\n{location}")?;
        for (var, _) in &written {
            let value = batch.columns[var.index()].get(row);
            write!(out, "; {}", value.as_ref().map(spelling).unwrap_or_default())?;
        }
    }
    writeln!(out)
}

fn spelling(value: &Value) -> String {
    match value {
        Value::Bool(truth) => u8::from(*truth).to_string(),
        Value::Null => "0".into(),
        Value::Real(real) => real.to_decimal().unwrap_or_else(|| real.to_string()),
        Value::Sequence(items) => {
            format!("[{}]", items.iter().map(spelling).collect::<Vec<_>>().join(","))
        }
        value => value.to_string(),
    }
}
