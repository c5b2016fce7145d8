//! Gathers the rows of one point into batches, and works out the type of each column.

use std::mem::take;
use std::sync::Arc;

use invaria_base::{Diagnostic, Stop};
use invaria_logic::{Element, Sort, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cell::{self, Cell};
use super::fields::Field;
use super::log::{Log, quoted};
use crate::{Batch, Column, Point, PointId, Sink, Values};

/// The most columns of one point.
pub const MAX_COLUMNS: usize = 2_000;
const BATCH_ROWS: usize = 4096;
const BATCH_CELLS: usize = 1 << 18;
/// The number of values by which the type of a column is decided.
const VOTES: usize = 256;
/// The most strings of a column that are kept for sharing.
const MAX_SHARED: usize = 1024;

pub struct Table {
    name: String,
    columns: Vec<Builder>,
    by_name: FxHashMap<Arc<str>, usize>,
    /// The columns that the sink knows, in its order, and their sorts when it last heard.
    declared: Vec<(usize, Sort)>,
    id: Option<PointId>,
    /// The line of each row that is not passed on yet.
    lines: Vec<u64>,
    /// The memory behind the lists and strings in those rows, counted in cells.
    extent: usize,
    /// The same for the current row.
    row_extent: usize,
}

#[derive(Default)]
struct Builder {
    name: Arc<str>,
    /// Not known until enough cells have come, which wait with their rows and lines.
    sort: Option<Sort>,
    waiting: Vec<(usize, u64, Cell<'static>)>,
    /// It ends with the last row that has a value.
    column: Column,
    shared: FxHashSet<Arc<str>>,
    /// Whether a list has had an element, and so the sort of the elements is more than a default.
    has_elements: bool,
    doubted: bool,
}

impl Table {
    pub fn new(name: &str) -> Table {
        let (columns, by_name, declared, lines) = Default::default();
        Table {
            name: name.into(),
            columns,
            by_name,
            declared,
            id: None,
            lines,
            extent: 0,
            row_extent: 0,
        }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    pub fn cells(&self) -> usize {
        self.lines.len() * self.width() + self.extent
    }

    pub fn is_full(&self) -> bool {
        self.lines.len() >= BATCH_ROWS || self.cells() >= BATCH_CELLS
    }

    pub fn column_name(&self, column: usize) -> Option<&str> {
        self.columns.get(column).map(|builder| &*builder.name)
    }

    /// The number of the column `name`, which is added if it is new.
    pub fn column(&mut self, name: &str, line: u64, log: &Log) -> Result<usize, Diagnostic> {
        if let Some(&known) = self.by_name.get(name) {
            return Ok(known);
        } else if self.width() == MAX_COLUMNS {
            return Err(log.at(line, format!("there are more than {MAX_COLUMNS} columns")));
        }
        let is_text = log.dialect.text_columns.iter().any(|text| text == name);
        let sort = is_text.then_some(Sort::String);
        let builder = Builder { name: name.into(), sort, ..Builder::default() };
        self.by_name.insert(builder.name.clone(), self.width());
        self.columns.push(builder);
        Ok(self.width() - 1)
    }

    /// Says that `column` holds reals, even if they are all whole.
    pub fn expect_reals(&mut self, column: usize) {
        let sort = &mut self.columns[column].sort;
        *sort = sort.filter(|&sort| sort != Sort::Int).or(Some(Sort::Real));
    }

    /// Puts a small integer in the current row, unless `column` must see its text.
    #[inline(always)]
    pub fn put_word(&mut self, column: usize, word: i64) -> bool {
        let builder = &mut self.columns[column];
        let is_ready = matches!(builder.sort, Some(Sort::Int | Sort::Real))
            && builder.column.len() == self.lines.len();
        if is_ready {
            builder.column.push_decimal(word, 0);
        }
        is_ready
    }

    /// Puts each of the `fields` of `record` in its one of `columns`, if it has one.
    #[inline]
    pub fn put_fields(
        &mut self,
        columns: &[Option<usize>],
        (line, record): (u64, &str),
        fields: &[Field],
        log: &mut Log,
    ) -> Result<(), Diagnostic> {
        let words_are_values = log.dialect.missing_words.is_empty();
        for (column, field) in columns.iter().zip(fields) {
            if let &Some(column) = column
                && !field.word.is_some_and(|word| words_are_values && self.put_word(column, word))
                && let Some(cell) = field.cell(record)
            {
                self.put(column, cell, line, log)?;
            }
        }
        Ok(())
    }

    /// Puts `cell` in the current row.
    pub fn put(
        &mut self,
        column: usize,
        cell: Cell,
        line: u64,
        log: &mut Log,
    ) -> Result<(), Diagnostic> {
        let row = self.lines.len();
        let builder = &self.columns[column];
        let cell = match cell {
            _ if log.dialect.missing_words.iter().any(|word| *word == cell.text()) => return Ok(()),
            Cell::Bare(text) if text.starts_with('[') && builder.sort != Some(Sort::String) => {
                super::json::list(&text).map_or(Cell::Bare(text), Cell::List)
            }
            cell => cell,
        };
        if builder.column.len() > row || builder.waiting.last().is_some_and(|last| last.0 == row) {
            log.lose(line, format!("{} has two values; the first is kept", quoted(&builder.name)));
            return Ok(());
        } else if let Cell::List(cell::List { width: Some(width), .. }) = cell {
            let widths = self.column(&format!("{}.width", builder.name), line, log)?;
            self.put(widths, Cell::Bare(width.to_string().into()), line, log)?;
        }
        self.row_extent += match &cell {
            Cell::List(list) => list.items.len(),
            Cell::Bare(text) | Cell::String(text) => text.len() / 64,
        };
        let builder = &mut self.columns[column];
        if builder.sort.is_some() {
            builder.store(row, line, cell, log);
        } else {
            builder.waiting.push((row, line, cell.into_owned()));
            if builder.waiting.len().is_multiple_of(VOTES) {
                builder.decide(log);
            }
        }
        Ok(())
    }

    /// Ends the current row, and returns what it adds to [`Table::cells`].
    #[inline]
    pub fn end_row(&mut self, line: u64) -> usize {
        self.lines.push(line);
        self.extent += self.row_extent;
        self.width() + take(&mut self.row_extent)
    }

    /// Passes the waiting rows to `sink`, after telling it of any new column or wider sort.
    pub fn flush(&mut self, sink: &mut dyn Sink, log: &mut Log) -> Result<(), Stop> {
        let mut is_declared = vec![false; self.width()];
        let mut widened = false;
        for (column, sort) in &mut self.declared {
            let now = self.columns[*column].sort.unwrap_or(*sort);
            widened |= std::mem::replace(sort, now) != now;
            is_declared[*column] = true;
        }
        for (column, builder) in self.columns.iter_mut().enumerate() {
            builder.decide(log);
            if let Some(sort) = builder.sort.filter(|_| !is_declared[column]) {
                self.declared.push((column, sort));
                widened = true;
            }
            builder.waiting.clear();
        }
        let id = match self.id {
            Some(id) if !widened => id,
            _ => {
                let named = |&(at, sort): &(usize, Sort)| (self.columns[at].name.clone(), sort);
                let scope = self.declared.iter().map(named).collect();
                *self.id.insert(sink.declare(Point::new(&self.name, scope)))
            }
        };
        let rows = self.lines.len();
        if rows == 0 {
            return Ok(());
        }
        let columns = self.declared.iter().map(|&(column, _)| self.columns[column].take(rows));
        let batch = Batch { columns: columns.collect(), rows };
        sink.locate(&log.file, &self.lines);
        self.lines.clear();
        self.extent = 0;
        sink.samples(id, batch)
    }
}

impl Builder {
    /// Gives the column the type that most of its waiting cells have. Text wins only outright.
    fn decide(&mut self, log: &mut Log) {
        let mut votes = [Sort::String, Sort::Bool, Sort::Sequence(Element::Int), Sort::Int]
            .map(|sort| (sort, 0));
        for (.., cell) in &self.waiting {
            let choice = match cell {
                Cell::List(_) => 2,
                Cell::Bare(text) if cell::number(text, log.decimal_mark).is_some() => 3,
                Cell::Bare(text) if cell::truth(text).is_some() => 1,
                Cell::Bare(text) if cell::is_missing_word(text) => continue,
                _ => 0,
            };
            votes[choice].1 += 1;
        }
        let Some((sort, 1..)) = votes.into_iter().max_by_key(|&(_, count)| count) else { return };
        self.sort = Some(sort);
        let waiting = take(&mut self.waiting);
        if sort == Sort::String
            && waiting.iter().all(|(.., cell)| cell::resembles_number(&cell.text()))
            && let Some((_, line, cell)) = waiting.iter().find(|(.., cell)| match cell {
                Cell::Bare(text) => cell::number(text, log.decimal_mark).is_none(),
                _ => true,
            })
        {
            let (name, why) = (quoted(&self.name), why_no_number(&cell.text(), log));
            log.doubt(*line, format!("{name} is read as text: {why}"));
        }
        for (row, line, cell) in waiting {
            self.store(row, line, cell, log);
        }
    }

    fn store(&mut self, row: usize, line: u64, cell: Cell, log: &mut Log) {
        if let (Some(Sort::Int | Sort::Real), Cell::Bare(text)) = (self.sort, &cell)
            && log.decimal_mark != Some(b',')
            && let Some((units, places)) = cell::decimal(text)
        {
            self.pad(row);
            if self.sort == Some(Sort::Real) {
                return self.column.push_decimal(units, places);
            } else if units % 10_i64.pow(places) == 0 {
                return self.column.push_decimal(units / 10_i64.pow(places), 0);
            }
        }
        let value = match (self.sort, &cell) {
            (Some(Sort::String), _) => Some(self.share(&cell.text())),
            (Some(Sort::Bool), _) => cell::truth(&cell.text()),
            (Some(Sort::Sequence(_)), Cell::List(list)) if list.items.contains(&Value::Null) => {
                return self.doubt(line, "a list with a null counts as missing", log);
            }
            (Some(Sort::Sequence(_)), Cell::List(list)) => self.sequence(&list.items),
            (Some(Sort::Int | Sort::Real), _) => cell::number(&cell.text(), log.decimal_mark),
            _ => None,
        };
        match value {
            None => return self.reject(line, &cell.text(), log),
            Some(Value::Real(_)) => self.sort = Some(Sort::Real),
            Some(Value::Float(float)) => {
                self.sort = Some(Sort::Real);
                if float.get().is_nan() {
                    let word = cell.text();
                    let advice = format!("no comparison holds of NaN; --missing {word} skips it");
                    self.doubt(line, &advice, log);
                }
            }
            Some(_) => {}
        }
        self.pad(row);
        self.column.push(value);
    }

    /// `items` as a value, if they fit the lists so far.
    fn sequence(&mut self, items: &[Value]) -> Option<Value> {
        let value = Value::Sequence(items.into());
        let (reals, integers) = (Sort::Sequence(Element::Real), Sort::Sequence(Element::Int));
        self.sort = Some(match (self.sort?, value.sort()) {
            (old, new) if old == new || items.is_empty() => old,
            (_, new) if !self.has_elements => new,
            (old, new) if [old, new] == [reals, integers] || [new, old] == [reals, integers] => {
                reals
            }
            _ => return None,
        });
        self.has_elements |= !items.is_empty();
        Some(value)
    }

    fn share(&mut self, text: &str) -> Value {
        Value::Text(self.shared.get(text).cloned().unwrap_or_else(|| {
            let text: Arc<str> = text.into();
            if self.shared.len() < MAX_SHARED && text.len() < 256 {
                self.shared.insert(text.clone());
            }
            text
        }))
    }

    #[cold]
    fn reject(&mut self, line: u64, text: &str, log: &mut Log) {
        if text.is_empty() || cell::is_missing_word(text) {
            return self.doubt(line, &format!("{} counts as missing", quoted(text)), log);
        }
        let why = match self.sort {
            Some(Sort::Bool) => format!("{} is neither true nor false", quoted(text)),
            Some(Sort::Sequence(_)) => format!("{} is not a list like the others", quoted(text)),
            _ => why_no_number(text, log),
        };
        log.lose(line, format!("in column {}, {why}; the cell is left out", quoted(&self.name)));
    }

    /// Tells the user of a guess, but only of one for each column.
    fn doubt(&mut self, line: u64, message: &str, log: &mut Log) {
        if !std::mem::replace(&mut self.doubted, true) {
            log.doubt(line, format!("in column {}, {message}", quoted(&self.name)));
        }
    }

    fn pad(&mut self, rows: usize) {
        (self.column.len()..rows).for_each(|_| self.column.push(None));
    }

    fn take(&mut self, rows: usize) -> Column {
        self.pad(rows);
        let capacity = if matches!(self.column.values, Values::Words(_)) { rows } else { 0 };
        let values = Values::Words(Vec::with_capacity(capacity));
        let next = Column { values, ..Column::default() };
        std::mem::replace(&mut self.column, next)
    }
}

fn why_no_number(text: &str, log: &Log) -> String {
    let why = if cell::number(text, log.decimal_mark).is_some() {
        "stands in quotes"
    } else if cell::number(text, Some(b',')).is_some() && text.contains(',') {
        "has a comma that may mark decimals or thousands (say which with --decimal-mark)"
    } else {
        "is not a plain number"
    };
    format!("{} {why}", quoted(text))
}
