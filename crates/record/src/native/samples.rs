//! Reads the samples of one process from its ring.

use std::fs::File;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock, RwLock};
use std::time::Duration;

use invaria_logic::Value;
use invaria_math::Int;
use rustc_hash::FxHashMap;

use super::mapping::Mapping;
use super::names;
use super::protocol::{MISSING, NULL, Path, RING_SIZE, Ring};
use super::types::Enumerators;
use crate::{Event, FunctionId, Layout, LayoutId, Log, Place, Variable};

/// The samples that are passed on at a time.
const BATCH: usize = 256;

/// A variable, with the way to its bytes and their meaning.
#[derive(PartialEq)]
pub struct Column {
    pub variable: Variable,
    pub decoding: Decoding,
    pub path: Path,
}

/// What the bytes of a value mean. A pair gives the bits to skip and the bits to take.
#[derive(PartialEq)]
pub enum Decoding {
    Bool((u32, u32)),
    Int { is_signed: bool, bits: (u32, u32) },
    Enum(Enumerators, bool, (u32, u32)),
    Float,
    Pointer,
    Text,
    TypeName,
}

/// A watched function.
pub struct Watched {
    pub function: FunctionId,
    /// One for each `Moment`.
    pub points: [WatchedPoint; 3],
    pub is_sampled: AtomicBool,
}

pub struct WatchedPoint {
    pub place: Place,
    /// The variables of each parameter, global and result.
    pub groups: Vec<Arc<[Column]>>,
    pub layout: OnceLock<LayoutId>,
}

impl WatchedPoint {
    pub fn columns(&self) -> impl Iterator<Item = &Column> {
        self.groups.iter().flat_map(|group| group.iter())
    }

    fn variables(&self) -> Vec<Variable> {
        let mut variables = Vec::new();
        for group in &self.groups {
            let first = variables.len() as u32;
            variables.extend(group.iter().map(|column| {
                let mut variable = column.variable.clone();
                variable.details.enclosing = variable.details.enclosing.map(|at| first + at);
                variable
            }));
        }
        variables
    }
}

/// The reading end of a ring.
pub struct Receiver<'a> {
    file: File,
    mapping: Mapping,
    log: &'a Log<'a>,
    watched: &'a RwLock<Vec<Arc<Watched>>>,
    /// A copy of `watched`, which needs no lock.
    known: Vec<Arc<Watched>>,
    /// What sets the numbers of this process's calls apart from those of others.
    mark: u64,
    type_names: FxHashMap<Vec<u8>, Value>,
}

impl<'a> Receiver<'a> {
    pub fn new(
        file: File,
        number: u64,
        watched: &'a RwLock<Vec<Arc<Watched>>>,
        log: &'a Log<'a>,
    ) -> io::Result<Receiver<'a>> {
        let mapping = Mapping::create(&file, size_of::<Ring>())?;
        // SAFETY: the mapping holds a ring, which nobody else has seen yet.
        unsafe { (*mapping.start.cast::<Ring>()).reader = std::process::id() as i32 };
        let (known, type_names) = Default::default();
        Ok(Receiver {
            file,
            mapping,
            log,
            watched,
            known,
            mark: (number % (1 << 22)) << 40,
            type_names,
        })
    }

    /// Passes on samples until the process is gone or `is_late` says so. Tells which it was.
    pub fn drain(mut self, is_late: impl Fn() -> bool) -> bool {
        let ring = self.mapping.start.cast::<Ring>();
        // SAFETY: the mapping holds a ring, and these fields are atomic.
        let Ring { written, read, is_attached, is_closed, .. } = unsafe { &*ring };
        let data = self.mapping.start.wrapping_add(std::mem::offset_of!(Ring, data));
        let (mut pending, mut start, mut pause) = (Vec::new(), 0, Duration::ZERO);
        let has_ended = loop {
            let has_ended = is_attached.load(Acquire) && self.file.try_lock().is_ok();
            let is_last = has_ended || is_late();
            let fresh = written.load(Acquire).wrapping_sub(start).min(RING_SIZE);
            let first = fresh.min(RING_SIZE - start % RING_SIZE);
            for (at, len) in [(start % RING_SIZE, first), (0, fresh - first)] {
                // SAFETY: the probe leaves these bytes alone until `read` has passed them.
                pending.extend_from_slice(unsafe { std::slice::from_raw_parts(data.add(at), len) });
            }
            start += fresh;
            read.store(start, Release);
            let Some(used) = self.pass_on(&pending) else {
                self.log.missed("a C or C++ program overwrote the recorder's memory");
                break true;
            };
            pending.drain(..used);
            if is_last {
                break has_ended || !is_attached.load(Relaxed);
            }
            if fresh < RING_SIZE / 8 {
                pause = if fresh > 0 { pause / 2 } else { pause * 2 };
                pause = pause.clamp(Duration::from_micros(500), Duration::from_millis(8));
                std::thread::sleep(pause);
            }
        };
        is_closed.store(true, Relaxed);
        has_ended
    }

    /// Passes on the whole samples in `bytes`, and tells how many bytes they took.
    fn pass_on(&mut self, bytes: &[u8]) -> Option<usize> {
        let (mut rest, mut events) = (bytes, Vec::new());
        let mut is_sound = true;
        while is_sound
            && let Some((length, body)) = rest.split_first_chunk()
            && let Some((sample, after)) =
                body.split_at_checked(u32::from_le_bytes(*length) as usize)
        {
            is_sound = self.sample(Bytes(sample), &mut events).is_some();
            rest = after;
            if events.len() >= BATCH {
                self.log.send(std::mem::take(&mut events));
            }
        }
        if !events.is_empty() {
            self.log.send(events);
        }
        is_sound.then_some(bytes.len() - rest.len())
    }

    fn sample(&mut self, mut bytes: Bytes, events: &mut Vec<Event>) -> Option<()> {
        let id = u32::from_le_bytes(bytes.array()?) as usize;
        let call = self.mark + u64::from_le_bytes(bytes.array()?) % (1 << 40);
        let [moment, follows_gap] = bytes.array()?;
        if id >= self.known.len() {
            self.known = self.watched.read().ok()?.clone();
        }
        let Watched { function, points, is_sampled } = &**self.known.get(id)?;
        if follows_gap != 0 && !is_sampled.swap(true, Relaxed) {
            events.push(Event::Sampled(*function));
        }
        let point = points.get(usize::from(moment))?;
        let layout = *point.layout.get_or_init(|| {
            let variables = point.variables();
            self.log.layout(Layout { function: *function, place: point.place, variables })
        });

        let mut values = Vec::with_capacity(point.groups.iter().map(|group| group.len()).sum());
        for Column { variable, decoding, path } in point.columns() {
            let mut value = |count, bytes: &mut Bytes| match count {
                NULL => Some(Value::Null),
                _ => decoding.apply(bytes.0.split_off(..count as usize)?, &mut self.type_names),
            };
            values.push(match if path.steps.len == 0 { MISSING } else { bytes.count()? } {
                MISSING => None,
                count if variable.sort.element().is_some() => {
                    let mut items = Vec::with_capacity(bytes.0.len().min(count as usize));
                    for _ in 0..count {
                        items.push(value(bytes.count()?, &mut bytes)?);
                    }
                    Some(Value::Sequence(items.into()))
                }
                count => Some(value(count, &mut bytes)?),
            });
        }
        events.push(Event::Sample { layout, call, values });
        Some(())
    }
}

struct Bytes<'a>(&'a [u8]);

impl Bytes<'_> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn count(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }
}

impl Decoding {
    fn apply(&self, bytes: &[u8], type_names: &mut FxHashMap<Vec<u8>, Value>) -> Option<Value> {
        let raw = || bytes.iter().rfold(0, |raw: u128, &byte| raw << 8 | u128::from(byte));
        let top = |&(skip, take): &(u32, u32)| (raw() << (128 - skip - take), 128 - take);
        let int = |is_signed, bits| match top(bits) {
            (top, spare) if is_signed => Int::from(top as i128 >> spare),
            (top, spare) => Int::from(top >> spare),
        };
        Some(match self {
            Decoding::Bool(bits) => (!int(false, bits).is_zero()).into(),
            Decoding::Int { is_signed, bits } => int(*is_signed, bits).into(),
            Decoding::Enum(names, is_signed, bits) => {
                let (number, mask) =
                    (int(*is_signed, bits), u64::MAX >> 64_u32.saturating_sub(bits.1));
                let has_bits = |value: u64| u128::from(value & mask) == top(bits).0 >> top(bits).1;
                let name = names.iter().find(|(value, _)| has_bits(*value));
                Value::Text(
                    name.map_or_else(|| number.to_string().into(), |(_, name)| name.clone()),
                )
            }
            Decoding::Float => match bytes.len() {
                4 => f64::from(f32::from_bits(raw() as u32)).into(),
                8 => f64::from_bits(raw() as u64).into(),
                _ => extended(raw()).into(),
            },
            Decoding::Pointer if raw() == 0 => Value::Null,
            Decoding::Pointer => (raw() as i64).into(),
            // A character for each byte, so that the length is the one that C sees.
            Decoding::Text => {
                Value::Text(bytes.iter().map(|&it| char::from(it)).collect::<String>().into())
            }
            Decoding::TypeName => type_names.get(bytes).cloned().unwrap_or_else(|| {
                let name = Value::from(&*names::type_name(&String::from_utf8_lossy(bytes)));
                type_names.insert(bytes.to_vec(), name.clone());
                name
            }),
        })
    }
}

/// The double nearest to an x87 number of 80 bits.
fn extended(bits: u128) -> f64 {
    let (fraction, exponent) = (bits as u64, (bits >> 64) as i32 & 0x7fff);
    let size = match exponent {
        0x7fff if fraction << 1 != 0 => f64::NAN,
        _ if fraction == 0 => 0.0,
        _ => fraction as f64 / 2_f64.powi(63) * 2_f64.powi(exponent - 16383),
    };
    if bits >> 79 & 1 == 1 { -size } else { size }
}
