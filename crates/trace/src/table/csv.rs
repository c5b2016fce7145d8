//! CSV and TSV, as programs write them and as spreadsheets save them.

use std::borrow::Cow;
use std::cmp::Reverse;

use invaria_base::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fields::{self, Field, texts};
use super::log::{Log, quoted};
use super::{DEFAULT_POINT, Halt, Reader, cell, dig, is_comment};
use crate::Source;

/// In order of preference: a comma is the likeliest to stand inside the fields of the others.
const SEPARATORS: [u8; 4] = *b"\t;|,";
/// The first cell of a spreadsheet's last row, when that is no sample.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// Reads a file whose first lines are `head`.
pub fn read(reader: &mut Reader, source: &mut Source, head: &[&str]) -> Result<(), Halt> {
    let separator = reader.log.dialect.separator.unwrap_or_else(|| separator(head));
    let rows: Vec<_> = head.iter().map(|line| texts(line, separator)).collect();
    let shown = || rows.iter().flatten().find_map(|text| cell::mark_shown_by(text));
    let usual = (separator == b',').then_some(b'.');
    reader.log.decimal_mark = reader.log.decimal_mark.or_else(shown).or(usual);
    let header_line = match reader.log.dialect.header_line {
        Some(line) => line,
        None => header_line(head, &rows, &mut reader.log)?,
    };

    let mut body: Option<Body> = None;
    let mut fields = Vec::new();
    while let Some((line, mut record)) = reader.line(source)? {
        if line < header_line {
            continue;
        }
        let joined;
        fields.clear();
        if !fields::split(record, 0, separator, &mut fields) && !record.starts_with('#') {
            let start = record.to_owned();
            joined = fields::long_record(reader, source, start, separator, &mut fields)?;
            record = &joined;
        }
        match &mut body {
            _ if fields.iter().all(|field| field.is_empty(record)) => {}
            Some(body) => body.take(reader, (line, record), &fields)?,
            None if header_line > 0 => {
                let names = fields.iter().map(|field| field.text(record).into_owned());
                body = Some(Body::new(names.collect(), line, &reader.log)?);
            }
            None if is_comment(record) => {}
            None => {
                let names = vec![String::new(); fields.len()];
                let body = body.insert(Body::new(names, line, &reader.log)?);
                body.take(reader, (line, record), &fields)?;
            }
        }
    }
    if let Some((line, ..)) = body.and_then(|body| body.totals) {
        reader.log.doubt(line, "the last row holds totals, and is left out");
    }
    Ok(())
}

/// The separator that gives the most lines one and the same number of fields.
fn separator(head: &[&str]) -> u8 {
    if let Some(&[stated]) = head[0].trim_matches('"').strip_prefix("sep=").map(str::as_bytes) {
        return stated;
    }
    let lines = || head.iter().filter(|line| !line.trim().is_empty() && !is_comment(line));
    let agreement = |separator| {
        let (width, count) = commonest(lines().map(|line| texts(line, separator).len()));
        if width > 1 { count } else { 0 }
    };
    let best = SEPARATORS.into_iter().rev().max_by_key(|&separator| agreement(separator));
    best.filter(|&best| agreement(best) > 0).unwrap_or_else(|| {
        let has_datum = |line: &&str| texts(line, b' ').iter().any(|text| cell::is_datum(text));
        if agreement(b' ') == lines().count() && lines().any(has_datum) { b' ' } else { b',' }
    })
}

/// The commonest of `widths`, and how often it occurs.
fn commonest(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = FxHashMap::default();
    widths.for_each(|width| *counts.entry(width).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(width, count)| (count, width)).unwrap_or_default()
}

/// The fullest row of names above the first row of values. Titles are shorter, or stand apart.
fn header_line(head: &[&str], rows: &[Vec<Cow<str>>], log: &mut Log) -> Result<u64, Diagnostic> {
    let filled = |at: usize| rows[at].iter().filter(|text| !text.is_empty()).count();
    let is_content =
        |&at: &usize| filled(at) > 0 && !is_comment(head[at]) && !rows[at][0].starts_with("sep=");
    let content = || (0..rows.len()).filter(is_content);
    let has_datum = |at: usize| rows[at].iter().any(|text| cell::is_datum(text));
    let (width, _) = commonest(content().map(filled));
    let first_values = content().find(|&at| has_datum(at) && 2 * filled(at) > width);
    let above = || content().take_while(|&at| Some(at) != first_values);

    let best = above().filter(|&at| !has_datum(at)).max_by_key(|&at| {
        let gaps = (0..at).filter(|&before| first_values.is_some() && filled(before) == 0).count();
        // The column of row labels often has no name.
        (filled(at) + usize::from(rows[at][0].is_empty()), gaps, Reverse(at))
    });
    // NumPy and gnuplot write the header as a comment.
    let commented = first_values
        .and_then(|at| at.checked_sub(1))
        .filter(|&at| head[at].starts_with('#') && filled(at) >= filled(at + 1) && !has_datum(at));
    match (best.or(commented), first_values) {
        (Some(at), _) => {
            if above().next().is_some_and(|first| first < at) {
                log.doubt(at as u64 + 1, "this is taken as the header, and all above it as a title");
            }
            Ok(at as u64 + 1)
        }
        (None, None) => Ok(content().next().unwrap_or(rows.len()) as u64 + 1),
        (None, Some(at)) => Err(log.at(
            at as u64 + 1,
            "there are values before any header; give its line with --header, or 0 if there is none",
        )),
    }
}

/// The rows under a header.
struct Body {
    /// The header as it stands in the file, which files that were joined repeat.
    header: Vec<String>,
    names: Vec<String>,
    /// The fields that a row must have. Any more have no names.
    width: usize,
    reals: Vec<usize>,
    point_field: Option<usize>,
    /// For each table, by number: the column of each field.
    columns: Vec<Vec<Option<usize>>>,
    /// A row that holds totals if it turns out to be the last.
    totals: Option<(u64, String, Vec<Field>)>,
    totals_are_samples: bool,
}

impl Body {
    fn new(header: Vec<String>, line: u64, log: &Log) -> Result<Body, Diagnostic> {
        let mut names = header.clone();
        if let Some(name) = names[0].strip_prefix('#').map(|name| name.trim().to_owned()) {
            names[0] = name;
        }
        let width =
            names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |at| at + 1);
        let mut reals = Vec::new();
        if names[..width].iter().all(|name| dig::is_typed(name)) {
            reals.extend((0..width).filter(|&at| dig::declaration(&names[at]).1));
            names = names.iter().map(|name| dig::declaration(name).0.to_owned()).collect();
        }
        let mut taken = FxHashSet::default();
        for (name, number) in names.iter_mut().zip(1..) {
            if name.is_empty() {
                *name = format!("column{number}");
            }
            while !taken.insert(name.clone()) {
                *name = format!("{name}_{number}");
            }
        }
        let point_field = log.dialect.point_column.as_ref().map(|wanted| {
            let exact = names.iter().position(|name| name == wanted);
            let found = exact.or_else(|| names.iter().position(|n| n.eq_ignore_ascii_case(wanted)));
            found.ok_or_else(|| log.at(line, format!("no column is called {}", quoted(wanted))))
        });
        Ok(Body {
            header,
            names,
            width,
            reals,
            point_field: point_field.transpose()?,
            columns: Vec::new(),
            totals: None,
            totals_are_samples: false,
        })
    }

    #[inline]
    fn take(
        &mut self,
        reader: &mut Reader,
        row: (u64, &str),
        fields: &[Field],
    ) -> Result<(), Halt> {
        let (line, record) = row;
        if fields[0].word.is_none() {
            let first = fields[0].text(record);
            let fits = fields.len() == self.names.len() && self.names.len() > 1;
            let repeats = |(field, name): (&Field, &String)| field.text(record) == **name;
            if is_comment(&first) && !fits || fields.iter().zip(&self.header).all(repeats) {
                return Ok(());
            } else if !self.totals_are_samples
                && self.totals.is_none()
                && self.point_field != Some(0)
                && TOTALS.iter().any(|word| first.trim_end_matches(':').eq_ignore_ascii_case(word))
            {
                self.totals = Some((line, record.to_owned(), fields.to_vec()));
                return Ok(());
            }
        }
        if self.totals.is_some()
            && let Some((line, record, fields)) = self.totals.take()
        {
            self.totals_are_samples = true;
            self.put(reader, (line, &record), &fields)?;
        }
        self.put(reader, row, fields)
    }

    #[inline]
    fn put(&mut self, reader: &mut Reader, row: (u64, &str), fields: &[Field]) -> Result<(), Halt> {
        let (line, record) = row;
        let surplus = fields.get(self.names.len()..).unwrap_or_default();
        if fields.len() < self.width || !surplus.iter().all(|field| field.is_empty(record)) {
            reader.log.lose(line, wrong_width(fields.len(), self.width));
            return Ok(());
        }
        let table = match self.point_field.map(|at| fields.get(at).map(|f| f.text(record))) {
            None if !self.columns.is_empty() => self.columns.len() - 1,
            None => reader.table(DEFAULT_POINT, line)?,
            Some(Some(name)) if !name.is_empty() => reader.table(&name, line)?,
            Some(_) => {
                reader.log.lose(line, "the row names no point, and is left out");
                return Ok(());
            }
        };
        if self.columns.get(table).is_none_or(Vec::is_empty) {
            self.meet(reader, table, line)?;
        }
        reader.tables[table].put_fields(&self.columns[table], row, fields, &mut reader.log)?;
        Ok(reader.end_row(table, line)?)
    }

    /// Gives `table` this file's columns.
    #[cold]
    fn meet(&mut self, reader: &mut Reader, table: usize, line: u64) -> Result<(), Diagnostic> {
        self.columns.resize(self.columns.len().max(table + 1), Vec::new());
        let (columns, table) = (&mut self.columns[table], &mut reader.tables[table]);
        for (at, name) in self.names.iter().enumerate() {
            let is_value = Some(at) != self.point_field;
            columns.push(is_value.then(|| table.column(name, line, &reader.log)).transpose()?);
        }
        self.reals.iter().filter_map(|&at| columns[at]).for_each(|at| table.expect_reals(at));
        Ok(())
    }
}

pub fn wrong_width(found: usize, wanted: usize) -> String {
    let cells = if found == 1 { "cell" } else { "cells" };
    format!("the row has {found} {cells} where the header has {wanted}, and is left out")
}
