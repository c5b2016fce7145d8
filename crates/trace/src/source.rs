//! The lines of a trace: from a file or standard input, plain or compressed.

mod stream;

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use invaria_base::{Deadline, Diagnostic, Position};
use serde::{Deserialize, Serialize};

/// The longest line that is read.
pub(crate) const MAX_LINE_BYTES: usize = 64 << 20;
/// How much is read at a time: enough to spare system calls, little enough to stay in the cache.
const BLOCK_BYTES: usize = 64 << 10;

/// What there is to say about the input, once it is read.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reading {
    /// The first few faults and doubts, in the order of the input.
    pub warnings: Vec<Diagnostic>,
    /// Why the samples are not the whole input, if they are not.
    pub incomplete: Option<String>,
}

/// A stream of lines, which end in LF, CRLF or CR.
pub struct Source {
    name: Arc<str>,
    reader: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    /// The part of `buffer` that is filled and not yet handed out.
    start: usize,
    end: usize,
    line_number: u64,
    /// What ended the last line, unless the input did.
    ending: Option<u8>,
    /// A failure met while looking ahead, to be reported when the lines before it are handed out.
    failure: Option<io::Error>,
    deadline: Deadline,
    reads: u64,
}

impl Source {
    /// Opens `path`, or standard input for `-`. Data packed by gzip or zstd is unpacked.
    pub fn open(path: &Path) -> Result<Source, Diagnostic> {
        Source::open_as(path, None, &Deadline::default())
    }

    /// Likewise, for text in `encoding`. Without one it is UTF-8, or what a byte order mark says.
    /// The input counts as broken where the `deadline` passes.
    pub fn open_as(
        path: &Path,
        encoding: Option<&'static Encoding>,
        deadline: &Deadline,
    ) -> Result<Source, Diagnostic> {
        let name =
            if path == Path::new("-") { "standard input".into() } else { path.to_string_lossy() };
        let bytes = stream::open(path, deadline);
        let text = DecodeReaderBytesBuilder::new()
            .encoding(encoding)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes.map_err(|error| Diagnostic::file(&*name, error))?);
        Ok(Source { deadline: deadline.clone(), ..Source::new(name, text) })
    }

    /// The lines of plain text from `reader`. Messages call it `name`.
    pub fn new(name: impl Into<Arc<str>>, reader: impl Read + Send + 'static) -> Source {
        Source {
            name: name.into(),
            reader: Box::new(reader),
            buffer: vec![0; BLOCK_BYTES],
            start: 0,
            end: 0,
            line_number: 0,
            ending: Some(b'\n'),
            failure: None,
            deadline: Deadline::default(),
            reads: 0,
        }
    }

    /// The bytes that have not been handed out.
    pub fn into_bytes(self) -> impl Read {
        io::Cursor::new(self.buffer[self.start..self.end].to_vec()).chain(self.reader)
    }

    /// The rest of the input, with every line ending in LF. It may be so many `mebibytes` long.
    pub fn into_text(self, mebibytes: u64) -> Result<String, Diagnostic> {
        let (name, mut bytes) = (self.name.clone(), Vec::new());
        let read = self.into_bytes().take((mebibytes << 20) + 1).read_to_end(&mut bytes);
        if read.map_err(|error| Diagnostic::file(&*name, error))? as u64 > mebibytes << 20 {
            return Err(Diagnostic::file(&*name, format!("it is longer than {mebibytes} MiB")));
        }
        let text = String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        Ok(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    /// The next line without its ending, or `None` at the end of the input.
    #[inline]
    pub fn line(&mut self) -> Result<Option<&[u8]>, Diagnostic> {
        let mut searched = 0;
        let length = loop {
            let rest = &self.buffer[self.start..self.end];
            match memchr::memchr2(b'\n', b'\r', &rest[searched..]).map(|at| searched + at) {
                Some(0) if rest[0] == b'\n' && self.ending == Some(b'\r') => {
                    self.ending = Some(b'\n');
                    self.start += 1;
                }
                Some(length) => {
                    self.ending = Some(rest[length]);
                    break length;
                }
                None => {
                    searched = rest.len();
                    if self.refill()? {
                        continue;
                    } else if searched == 0 {
                        return Ok(None);
                    }
                    self.ending = None;
                    break searched;
                }
            }
        };
        let start = self.start;
        self.start += length + usize::from(self.ending.is_some());
        self.line_number += 1;
        Ok(Some(&self.buffer[start..start + length]))
    }

    /// The start of the input, which stays unread: some `lines` lines, or fewer if they are long.
    pub(crate) fn peek(&mut self, lines: usize) -> &[u8] {
        let (mut counted, mut breaks) = (0, 0);
        while breaks < 2 * lines
            && self.end < if breaks < 8 { MAX_LINE_BYTES } else { 16 * BLOCK_BYTES }
        {
            match self.read_more() {
                Ok(true) => {}
                Ok(false) => return &self.buffer[..self.end],
                Err(error) => {
                    self.failure = Some(error);
                    break;
                }
            }
            breaks += memchr::memchr2_iter(b'\n', b'\r', &self.buffer[counted..self.end]).count();
            counted = self.end;
        }
        &self.buffer[..memchr::memrchr2(b'\n', b'\r', &self.buffer[..self.end]).unwrap_or(0)]
    }

    /// Passes over `lines` whole lines if `text`, which ends in LF, is known to come next.
    #[inline]
    pub fn skip(&mut self, text: &[u8], lines: u64) -> bool {
        let is_next = self.buffer[self.start..self.end].starts_with(text);
        if is_next && self.ending == Some(b'\n') {
            self.start += text.len();
            self.line_number += lines;
            return true;
        }
        false
    }

    #[cold]
    fn refill(&mut self) -> Result<bool, Diagnostic> {
        self.failure.take().map_or_else(|| self.read_more(), Err).map_err(|error| {
            let next = Position::line(self.name.clone(), self.line_number + 1);
            Diagnostic::at(next, format!("cannot read further: {error}"))
        })
    }

    /// Reads more after what is left, and says whether there was any.
    fn read_more(&mut self) -> io::Result<bool> {
        self.reads += 1;
        if self.reads.is_multiple_of(16) {
            stream::heed(&self.deadline)?;
        }
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end >= MAX_LINE_BYTES {
            let limit = MAX_LINE_BYTES >> 20;
            return Err(io::Error::other(format!("a line is longer than {limit} MiB")));
        } else if self.end == self.buffer.len() {
            self.buffer.resize(2 * self.end, 0);
        }
        loop {
            match self.reader.read(&mut self.buffer[self.end..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                count => return count.inspect(|count| self.end += count).map(|count| count > 0),
            }
        }
    }

    /// The file, as the user spelled it.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// The number of the last line that was handed out, counted from 1.
    #[inline]
    pub fn line_number(&self) -> u64 {
        self.line_number
    }

    /// Whether the input ended in the last line, before any line ending.
    pub fn is_unterminated(&self) -> bool {
        self.ending.is_none()
    }

    /// A message about the last line that was handed out.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(Position::line(self.name.clone(), self.line_number.max(1)), message)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn lines(mut source: Source) -> (Vec<String>, Option<Diagnostic>) {
        let mut lines = Vec::new();
        loop {
            match source.line() {
                Ok(Some(line)) => lines.push(String::from_utf8_lossy(line).into_owned()),
                end => return (lines, end.err()),
            }
        }
    }

    #[test]
    fn every_ending_ends_one_line_even_across_reads() {
        let long = "x".repeat(3 * BLOCK_BYTES);
        let pieces = io::Cursor::new("a\r").chain(io::Cursor::new(format!("\n\n{long}\rb\r\nc")));
        assert_eq!(lines(Source::new("t", pieces)).0, ["a", "", &long, "b", "c"]);
    }

    #[test]
    fn a_cut_archive_gives_its_whole_lines_and_then_the_place() {
        let text: String = (0..50_000).map(|n| format!("{n}\n")).collect();
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(text.as_bytes()).unwrap();
        for mut packed in [gzip.finish().unwrap(), zstd::encode_all(text.as_bytes(), 1).unwrap()] {
            packed.truncate(packed.len() - 100);
            let (lines, error) = lines(Source::new(
                "t",
                stream::unpack(io::Cursor::new(packed), &Deadline::default()).unwrap(),
            ));
            assert!(lines.len() > 1000 && text.starts_with(&(lines.join("\n") + "\n")));
            assert_eq!(error.unwrap().position.unwrap().line, lines.len() as u64 + 1);
        }
    }

    #[test]
    fn data_that_unpacks_without_end_is_refused() {
        let packed = zstd::encode_all(&vec![b'\n'; 1 << 22][..], 1).unwrap().repeat(10_000);
        let mut bytes = stream::unpack(io::Cursor::new(packed), &Deadline::default()).unwrap();
        let error = io::copy(&mut bytes, &mut io::sink()).unwrap_err();
        assert!(error.to_string().contains("unpacks to far more"));
    }

    #[test]
    fn an_endless_line_is_refused() {
        let (_, error) = lines(Source::new("t", io::repeat(b'x')));
        assert!(error.unwrap().to_string().ends_with("a line is longer than 64 MiB"));
    }
}
