//! Tables of samples: CSV, TSV, DIG's traces and JSON Lines.

mod builder;
mod cell;
mod csv;
mod dig;
mod fields;
mod json;
mod log;

use invaria_base::{Deadline, Diagnostic, Stop};
use rustc_hash::FxHashMap;

use crate::{Reading, Sink, Source};
use builder::Table;
pub use dig::write as write_dig;
pub use encoding_rs::Encoding;
use log::Log;

/// The name of the point of a table whose rows name none.
pub const DEFAULT_POINT: &str = "rows";
/// The most points in one run, and the most columns of all of them together.
const MAX_POINTS: usize = 10_000;
const MAX_ALL_COLUMNS: usize = 500_000;
/// The most cells that wait for their batch, over all points.
const MAX_WAITING_CELLS: usize = 1 << 21;
/// The lines from which the layout of a file is worked out.
const HEAD_LINES: usize = 100;

/// The formats. CSV, TSV and DIG's forms are told apart by their content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Fields between separators, under a header.
    Delimited,
    /// One JSON object a line.
    JsonLines,
}

/// What the user says about the tables, where the files leave it open.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    /// The column that names each row's point.
    pub point_column: Option<String>,
    /// The character between fields, which must be ASCII. A space stands for any run of blanks.
    pub separator: Option<u8>,
    /// The line of the header; 0 if there is none.
    pub header_line: Option<u64>,
    /// The decimal mark: `.` or `,`.
    pub decimal_mark: Option<u8>,
    /// The columns that hold text, whatever it looks like.
    pub text_columns: Vec<String>,
    /// More words that stand for a missing value.
    pub missing_words: Vec<String>,
}

/// Why a file is not read to its end.
enum Halt {
    Fault(Diagnostic),
    Stop(Stop),
}

impl From<Diagnostic> for Halt {
    fn from(fault: Diagnostic) -> Halt {
        Halt::Fault(fault)
    }
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Halt {
        Halt::Stop(stop)
    }
}

/// Streams files into a sink. Points and columns of the same name in several files are the same.
pub struct Reader<'a> {
    sink: &'a mut dyn Sink,
    deadline: &'a Deadline,
    log: Log<'a>,
    tables: Vec<Table>,
    by_name: FxHashMap<String, usize>,
    rows: u64,
    waiting_cells: usize,
    stop: Option<Stop>,
}

impl<'a> Reader<'a> {
    /// A reader that has read nothing yet.
    pub fn new(sink: &'a mut dyn Sink, dialect: &'a Dialect, deadline: &'a Deadline) -> Self {
        Reader {
            sink,
            deadline,
            log: Log::new(dialect),
            tables: Vec::new(),
            by_name: FxHashMap::default(),
            rows: 0,
            waiting_cells: 0,
            stop: None,
        }
    }

    /// Reads one file. It fails only while no row has been read: after that a fault is damage,
    /// which [`Reader::finish`] reports.
    pub fn read(&mut self, mut source: Source, format: Format) -> Result<(), Diagnostic> {
        if self.stop.is_some() {
            return Ok(());
        }
        self.log.open(source.name().clone());
        let outcome = match format {
            Format::JsonLines => json::read(self, &mut source),
            Format::Delimited => self.read_delimited(&mut source),
        };
        match outcome {
            Ok(()) => {}
            Err(Halt::Stop(stop)) => self.stop = Some(stop),
            Err(Halt::Fault(fault)) if self.rows == 0 => return Err(fault),
            Err(Halt::Fault(_)) if let Err(stop) = self.deadline.check() => self.stop = Some(stop),
            Err(Halt::Fault(fault)) => self.log.lose_rest(fault),
        }
        self.stop = self.stop.or(self.flush_all().err());
        Ok(())
    }

    fn read_delimited(&mut self, source: &mut Source) -> Result<(), Halt> {
        let head = String::from_utf8_lossy(source.peek(HEAD_LINES)).replace("\r\n", "\n");
        let head: Vec<_> = head.split(['\n', '\r']).take(HEAD_LINES).collect();
        match dig::Layout::of(&head).filter(|_| self.log.dialect.header_line.is_none()) {
            Some(layout) => dig::read(self, source, layout),
            None => csv::read(self, source, &head),
        }
    }

    /// Ends the input. It is an error if that held no sample.
    pub fn finish(self) -> Result<Reading, Diagnostic> {
        let mut reading = self.log.finish(self.rows)?;
        reading.incomplete = self.stop.map(|stop| stop.to_string()).or(reading.incomplete);
        Ok(reading)
    }

    /// The number of the table of the point `name`, which `line` mentions.
    fn table(&mut self, name: &str, line: u64) -> Result<usize, Diagnostic> {
        if let Some(&known) = self.by_name.get(name) {
            return Ok(known);
        } else if self.tables.len() == MAX_POINTS {
            return Err(self.log.at(line, format!("there are more than {MAX_POINTS} points")));
        } else if self.tables.iter().map(Table::width).sum::<usize>() > MAX_ALL_COLUMNS {
            return Err(self.log.at(
                line,
                format!("the points have more than {MAX_ALL_COLUMNS} columns together"),
            ));
        }
        self.by_name.insert(name.into(), self.tables.len());
        self.tables.push(Table::new(name));
        Ok(self.tables.len() - 1)
    }

    /// Ends the row whose cells were put in `table`, and passes on what is due.
    #[inline]
    fn end_row(&mut self, table: usize, line: u64) -> Result<(), Stop> {
        let table = &mut self.tables[table];
        self.waiting_cells += table.end_row(line);
        self.rows += 1;
        if table.is_full() {
            self.waiting_cells = self.waiting_cells.saturating_sub(table.cells());
            table.flush(self.sink, &mut self.log)?;
        } else if self.waiting_cells > MAX_WAITING_CELLS {
            self.flush_all()?;
        }
        Ok(())
    }

    fn flush_all(&mut self) -> Result<(), Stop> {
        self.waiting_cells = 0;
        // A sink that asks to stop still gets all that has been read.
        let stops = self.tables.iter_mut().map(|table| table.flush(self.sink, &mut self.log).err());
        stops.fold(None, Option::or).map_or(Ok(()), Err)
    }

    /// The next line of `source` as text, with its number.
    #[inline]
    fn line<'s>(&self, source: &'s mut Source) -> Result<Option<(u64, &'s str)>, Halt> {
        let number = source.line_number() + 1;
        if number.is_multiple_of(1024) {
            self.deadline.check()?;
        }
        let Some(bytes) = source.line()? else { return Ok(None) };
        let text = str::from_utf8(bytes).map_err(|_| {
            self.log.at(number, "the text is not UTF-8; name its encoding, as in --encoding cp1252")
        })?;
        Ok(Some((number, text)))
    }
}

/// Whether `line` is a comment, or the fence of a block of code that was copied with the table.
fn is_comment(line: &str) -> bool {
    matches!(
        line.trim_ascii_start().as_bytes(),
        [b'#', ..] | [b'"', b'#', ..] | [b'`', b'`', b'`', ..]
    )
}
