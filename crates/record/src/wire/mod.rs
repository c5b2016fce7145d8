//! The socket over which recorded processes send their values.
//!
//! A message is a tuple. One that starts with a word tells or asks something, and an answer is a
//! length and that many bytes. Any other is a sample: `(function, place, call, values...)`.
//!
//! | place | meaning | values |
//! |---|---|---|
//! | 0 | the entry | parameters, globals |
//! | 1 | the end by an exception | parameters, globals, the name of its type |
//! | 2 + line | a return | parameters, globals, the result |
//! | -1 - index | a loop head or a `yield` | its locals |
//!
//! A value is a scalar, or a tuple that starts with the number of its [`Shape`].

mod flatten;
mod form;
mod registry;

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{mem, thread};

use rustc_hash::FxHashMap;

use crate::{Event, FunctionId, Log, Place, Settings, java, perl, python};
use flatten::{Flattener, Shapes};
use form::Fault;
pub use form::Form;
pub use registry::{Field, Registry, Routine};

/// The longest string that is sent. Of a longer one, only the length is.
const MAX_TEXT: usize = 4096;
/// What the samples of a function may cost before it counts as hot. A sample costs 4 for each byte
/// beyond 96, and at least 4: a million small calls fit, or some hundreds with large collections.
/// From then on a gap is below `4 + cost / 32` calls, times the number of budgets spent. So that
/// many hot functions do not add up, a sample is charged once more for each budget that its process
/// has spent. The first 100 calls are always watched.
pub const BUDGET: i64 = 8 << 20;
/// Samples are left to gather for this long, since waking the reader for each would cost the
/// program more than writing it does.
const PAUSE: Duration = Duration::from_micros(300);
const READ_BYTES: usize = 64 << 10;

pub const ENTRY: i64 = 0;
pub const THROW: i64 = 1;
pub const FIRST_EXIT: i64 = 2;

/// Listens for recorded processes.
pub struct Server {
    listener: UnixListener,
    address: PathBuf,
    is_closing: AtomicBool,
}

impl Server {
    /// Listens in `folder`, which must be private, and tells `command` of it.
    pub fn open(folder: &Path, command: &mut Command, settings: &Settings) -> io::Result<Server> {
        let address = folder.join("channel");
        let Settings { depth, max_elements, sample, points, .. } = settings;
        let budget = if settings.every_call { i64::MAX } else { BUDGET };
        let (sample, selects) = (sample.map_or(0, u64::from), u8::from(!points.select.is_empty()));
        command.env("INVARIA_CHANNEL", &address);
        command.env(
            "INVARIA_LIMITS",
            format!("{depth} {max_elements} {MAX_TEXT} {sample} {budget} {selects}"),
        );
        Ok(Server { listener: UnixListener::bind(&address)?, address, is_closing: false.into() })
    }

    /// Passes what the processes send to `log`, until [`Server::close`] and the last of it.
    pub fn serve(&self, log: &Log<'_>) {
        let registry = &Registry::new(log);
        thread::scope(|scope| {
            let mut streams = Vec::new();
            let mut number = 0;
            while let Ok((stream, _)) = self.listener.accept() {
                let stream = Arc::new(stream);
                streams.retain(|stream: &Weak<UnixStream>| stream.strong_count() > 0);
                streams.push(Arc::downgrade(&stream));
                number += 1;
                scope.spawn(move || Connection::new(registry, number).serve(&stream));
                if self.is_closing.load(Ordering::SeqCst) {
                    let _ = self.listener.set_nonblocking(true);
                }
            }
            // What was sent can still be read. A process that outlives the command goes on unwatched.
            for stream in streams.iter().filter_map(Weak::upgrade) {
                let _ = stream.shutdown(Shutdown::Read);
            }
        });
    }

    pub fn close(&self) {
        self.is_closing.store(true, Ordering::SeqCst);
        let _ = UnixStream::connect(&self.address);
    }
}

/// One recorded process.
struct Connection<'a> {
    registry: &'a Registry<'a>,
    /// Sets its calls apart from those of other processes, and of other recorders.
    call_base: u64,
    shapes: Shapes<'a>,
    places: FxHashMap<(FunctionId, i64), Flattener>,
    classes: java::Classes,
    events: Vec<Event>,
}

impl<'a> Connection<'a> {
    fn new(registry: &'a Registry<'a>, number: u64) -> Connection<'a> {
        Connection {
            registry,
            call_base: 1 << 62 | number << 40,
            shapes: Shapes::new(registry),
            places: FxHashMap::default(),
            classes: java::Classes::default(),
            events: Vec::new(),
        }
    }

    fn serve(mut self, mut stream: &UnixStream) {
        let log = self.registry.log;
        let (mut chunk, mut waiting) = (vec![0; READ_BYTES], Vec::new());
        let _ = stream.set_nonblocking(false);
        loop {
            let count = match stream.read(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Ok(0) | Err(_) => return,
                Ok(count) => count,
            };
            waiting.extend(&chunk[..count]);
            let (mut rest, mut was_asked) = (&waiting[..], false);
            let fault = loop {
                let message = match Form::read(&mut rest) {
                    Ok(message) => message,
                    Err(fault) => break fault,
                };
                if let Some(answer) = self.take(message.parts()) {
                    was_asked = true;
                    let length = (answer.len() as u32).to_le_bytes();
                    let _ = stream.write_all(&[&length[..], &answer].concat());
                }
            };
            waiting.drain(..waiting.len() - rest.len());
            log.send(mem::take(&mut self.events));
            if fault == Fault::Malformed {
                return log.missed("a process's samples were garbled");
            } else if !was_asked && count < READ_BYTES / 4 {
                thread::sleep(PAUSE);
            }
        }
    }

    /// Acts on a message, and gives the answer if it is a question.
    fn take(&mut self, message: &[Form<'_>]) -> Option<Vec<u8>> {
        if let [Form::Int(function), Form::Int(place), Form::Int(call), values @ ..] = message {
            self.sample(*function as FunctionId, *place, *call as u64, values);
            return None;
        }
        let registry = self.registry;
        let (word, rest) = message.split_first()?;
        let lines = match (&*word.text()?, rest) {
            ("class", _) => return Some(self.classes.load(registry, rest).unwrap_or_default()),
            ("shape", _) => registry.shape(rest),
            ("function", _) => python::function(registry, rest),
            ("loop", _) => python::inner(registry, Place::Loop, rest),
            ("yield", _) => python::inner(registry, Place::Yield, rest),
            ("selected", [names]) => python::selected(registry, names),
            ("sub", _) => perl::sub(registry, rest),
            (word, [argument]) => {
                match (word, argument) {
                    ("sampled", Form::Int(id)) => self.events.push(Event::Sampled(*id as usize)),
                    ("missed", _) => self.events.push(Event::Missed(argument.text()?.into())),
                    ("note", _) => self.events.push(Event::Note(argument.text()?.into())),
                    ("source", _) => drop(registry.source(&argument.text()?)),
                    ("launch", _) => self.classes.launched(&argument.text()?),
                    _ => {}
                }
                return None;
            }
            _ => None,
        };
        Some(lines.unwrap_or_default().join("\n").into_bytes())
    }

    fn sample(&mut self, function: FunctionId, code: i64, call: u64, values: &[Form<'_>]) {
        if !self.places.contains_key(&(function, code)) {
            let Some(routine) = self.registry.routine(function) else { return };
            let (place, fields) = match code {
                ENTRY => (Place::Entry, &[][..]),
                THROW => (Place::Throw, &[][..]),
                FIRST_EXIT.. => (Place::Exit((code - FIRST_EXIT) as u32), &[][..]),
                _ => match routine.inner.get((-1 - code) as usize) {
                    Some((place, locals)) => (*place, &locals[..]),
                    None => return,
                },
            };
            self.places.insert((function, code), Flattener::new(function, place, &routine, fields));
        }
        let flattener = self.places.get_mut(&(function, code)).expect("it was just added");
        let (layout, values) = flattener.flatten(values, &mut self.shapes, self.registry.log);
        self.events.push(Event::Sample { layout, call: self.call_base | call, values });
    }
}
