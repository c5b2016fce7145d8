//! The bytes of a trace. Waiting for a pipe and unpacking are done on threads of their own.

use std::fs::File;
use std::io::{self, Read, Take};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use flate2::read::MultiGzDecoder;
use invaria_base::Deadline;

use super::BLOCK_BYTES;

/// Up to this size, data may be packed to any degree.
const ANY_RATIO_BYTES: u64 = 256 << 20;

/// How many times their size gzip's and zstd's data may unpack to. Only a few bytes that repeat
/// without end pack better.
const GZIP_RATIO: u64 = 900;
const ZSTD_RATIO: u64 = 5000;

pub type Stream = Box<dyn Read + Send>;

/// The unpacked bytes of `path`, or of standard input for `-`.
pub fn open(path: &Path, deadline: &Deadline) -> io::Result<Stream> {
    if path == Path::new("-") {
        unpack(Pipe::new(io::stdin(), deadline), deadline)
    } else if path.is_file() {
        unpack(File::open(path)?, deadline)
    } else {
        unpack(Pipe::new(File::open(path)?, deadline), deadline)
    }
}

/// A pipe has no name to tell its compression by, so the formats' signatures do.
pub fn unpack(mut reader: impl Read + Send + 'static, deadline: &Deadline) -> io::Result<Stream> {
    let mut signature = Vec::new();
    reader.by_ref().take(4).read_to_end(&mut signature)?;
    let whole = io::Cursor::new(signature.clone()).chain(reader).take(u64::MAX);
    Ok(match signature[..] {
        [0x1f, 0x8b, ..] => {
            let decoder = MultiGzDecoder::new(whole);
            Unpacked::spawn(decoder, |own| taken(own.get_ref()) * GZIP_RATIO, deadline)
        }
        // The second is a skippable frame, with which pzstd starts.
        [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
            let decoder = zstd::Decoder::new(whole)?;
            Unpacked::spawn(decoder, |own| taken(own.get_ref().get_ref()) * ZSTD_RATIO, deadline)
        }
        _ => Box::new(whole),
    })
}

fn taken<R>(reader: &Take<R>) -> u64 {
    u64::MAX - reader.limit()
}

/// Refuses to unpack a small file without end.
struct Unpacked<D> {
    decoder: D,
    /// The most bytes that the input so far may give.
    allowance: fn(&D) -> u64,
    given: u64,
}

impl<D: Read + Send + 'static> Unpacked<D> {
    fn spawn(decoder: D, allowance: fn(&D) -> u64, deadline: &Deadline) -> Stream {
        Box::new(Pipe::new(Unpacked { decoder, allowance, given: 0 }, deadline))
    }
}

impl<D: Read> Read for Unpacked<D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.given > (self.allowance)(&self.decoder).max(ANY_RATIO_BYTES) {
            return Err(io::Error::other(
                "the data unpacks to far more than any trace of its size; if that is meant, \
                 unpack it into a pipe",
            ));
        }
        self.decoder.read(buffer).inspect(|&count| self.given += count as u64)
    }
}

/// Reads ahead on another thread. Waiting for that ends at the deadline.
struct Pipe {
    blocks: Receiver<io::Result<Vec<u8>>>,
    block: io::Cursor<Vec<u8>>,
    deadline: Deadline,
}

impl Pipe {
    fn new(mut reader: impl Read + Send + 'static, deadline: &Deadline) -> Pipe {
        let (sender, blocks) = mpsc::sync_channel(16);
        thread::spawn(move || {
            let mut buffer = vec![0; 2 * BLOCK_BYTES];
            loop {
                let block = reader.read(&mut buffer).map(|count| buffer[..count].to_vec());
                if block.as_ref().is_ok_and(Vec::is_empty) || sender.send(block).is_err() {
                    return;
                }
            }
        });
        Pipe { blocks, block: io::Cursor::default(), deadline: deadline.clone() }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.position() == self.block.get_ref().len() as u64 {
            match self.blocks.recv_timeout(Duration::from_millis(50)) {
                Ok(block) => self.block = io::Cursor::new(block?),
                Err(RecvTimeoutError::Timeout) => heed(&self.deadline)?,
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.block.read(buffer)
    }
}

/// Fails once the `deadline` has passed.
pub fn heed(deadline: &Deadline) -> io::Result<()> {
    deadline.check().map_err(|stop| io::Error::other(stop.to_string()))
}
