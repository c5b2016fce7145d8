//! The sequences of the rows that are kept, each once.
//!
//! Rows that lie close in a trace share their sequences, but a sample of a long trace has no such
//! neighbours. So those that stay are encoded, in a few bytes an element: a tenth of their room.

use invaria_logic::{Scope, Sort, Value};
use invaria_trace::{Batch, Column, Values};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::rows::{Digests, Rows, is_shared, mix};

/// In *packed* rows, each sequence is a word: its key here.
#[derive(Clone, Debug, Default)]
pub struct Store {
    sequences: FxHashMap<i64, Stored>,
    /// How many were in use when that was last counted.
    in_use: usize,
}

#[derive(Clone, Debug)]
enum Stored {
    Plain(Value),
    Encoded(Encoded),
}

impl Store {
    /// `rows`, packed.
    pub fn pack(&mut self, scope: &Scope, rows: Rows) -> Rows {
        self.pack_with(scope, rows, &mut Digests::default())
    }

    /// The same, where the `digests` of some of the sequences are at hand.
    pub fn pack_with(&mut self, scope: &Scope, mut rows: Rows, digests: &mut Digests) -> Rows {
        // By address, for the sequences that several cells share.
        let mut keys = FxHashMap::default();
        for (element, column) in sequences(scope, &mut rows.batch) {
            let Values::General(values) = &column.values else { continue };
            let key = |value: &Value| {
                let Value::Sequence(items) = value else { return 0 };
                *keys.entry((items.as_ptr(), element)).or_insert_with(|| {
                    let key = mix(digests.of(value), element) as i64;
                    self.sequences.entry(key).or_insert_with(|| Stored::Plain(value.clone()));
                    key
                })
            };
            column.values = Values::Words(values.iter().map(key).collect());
        }
        rows
    }

    /// The packed `rows`, with their sequences again.
    pub fn unpack(&self, scope: &Scope, mut rows: Rows) -> Rows {
        let mut known = FxHashMap::default();
        sequences(scope, &mut rows.batch)
            .for_each(|(_, column)| self.unpack_column(column, &mut known));
        rows
    }

    /// The same for one column of sequences. Those that were decoded before are `known`.
    pub fn unpack_column(&self, column: &mut Column, known: &mut FxHashMap<i64, Value>) {
        let Values::Words(keys) = &column.values else { return };
        let value = |key: &i64| match self.sequences.get(key) {
            Some(Stored::Plain(value)) => value.clone(),
            Some(Stored::Encoded(own)) => known.entry(*key).or_insert_with(|| own.value()).clone(),
            None => Value::Null,
        };
        column.values = Values::General(keys.iter().map(value).collect());
    }

    /// Takes the sequences of `other` too.
    pub fn merge(&mut self, other: Store) {
        other
            .sequences
            .into_iter()
            .for_each(|(key, own)| _ = self.sequences.entry(key).or_insert(own));
    }

    /// Now and then, forgets the sequences that none of the packed `rows` has. If it `encodes`,
    /// it does that to the others.
    pub fn sweep(&mut self, scope: &Scope, rows: [&Rows; 3], encodes: bool) {
        if self.sequences.len() <= self.most() {
            return;
        }
        let mut in_use = FxHashSet::<i64>::default();
        for (var, column) in rows.iter().flat_map(|own| scope.vars().zip(&own.batch.columns)) {
            if let (Sort::Sequence(_), Values::Words(keys)) = (var.sort, &column.values) {
                in_use.extend(keys);
            }
        }
        self.in_use = in_use.len();
        // A new table, since one that has lost entries grows as if it were full.
        let room = FxHashMap::with_capacity_and_hasher(self.most(), Default::default());
        let mut codes = Vec::new();
        for (key, own) in std::mem::replace(&mut self.sequences, room) {
            let own = match own {
                _ if !in_use.contains(&key) => continue,
                Stored::Plain(value) if encodes => Stored::Encoded(Encoded::of(&value, &mut codes)),
                kept => kept,
            };
            self.sequences.insert(key, own);
        }
    }

    /// How many sequences there may be before the next sweep.
    fn most(&self) -> usize {
        self.in_use + self.in_use / 8 + 64
    }
}

/// `rows` without their sequences, so that they can stand beside packed ones.
pub fn blanked(scope: &Scope, mut rows: Rows) -> Rows {
    sequences(scope, &mut rows.batch)
        .for_each(|(_, column)| *column = Column::absent(column.len()));
    rows
}

/// The columns of sequences, each with a number for the sort of its elements.
fn sequences<'a>(
    scope: &'a Scope,
    batch: &'a mut Batch,
) -> impl Iterator<Item = (u64, &'a mut Column)> {
    scope.vars().zip(&mut batch.columns).filter_map(|(var, column)| match var.sort {
        Sort::Sequence(element) => Some((element as u64, column)),
        _ => None,
    })
}

/// A sequence as a series of codes, each a number of variable length whose low bits are its kind.
#[derive(Clone, Debug)]
struct Encoded {
    length: usize,
    codes: Box<[u8]>,
    others: Box<[Value]>,
}

/// An integer, as its distance from the one before.
const STEP: u8 = 0;
/// So many copies of the element before.
const COPIES: u8 = 1;
/// The bits of a double.
const FLOAT: u8 = 2;
/// A place in `PLAIN`, or after that in `others`.
const OTHER: u8 = 3;

static PLAIN: [Value; 4] = [Value::Null, Value::Unknown, Value::Bool(false), Value::Bool(true)];

impl Encoded {
    /// `codes` is room to work in.
    fn of(sequence: &Value, codes: &mut Vec<u8>) -> Encoded {
        let (items, mut others, mut before) = (crate::derived::items(sequence), Vec::new(), 0i64);
        codes.clear();
        let mut put = |kind: u8, number: u64| {
            let (mut byte, mut rest) = ((number as u8 & 0x1f) << 2 | kind, number >> 5);
            while rest > 0 {
                codes.push(byte | 0x80);
                (byte, rest) = (rest as u8 & 0x7f, rest >> 7);
            }
            codes.push(byte);
        };
        for run in items.chunk_by(|a, b| is_shared(a, b) || a == b) {
            match &run[0] {
                Value::Int(int) if let Some(word) = int.to_i64() => {
                    let step = word.wrapping_sub(std::mem::replace(&mut before, word));
                    put(STEP, (step << 1 ^ step >> 63) as u64);
                }
                Value::Float(float) => put(FLOAT, float.get().to_bits()),
                other => {
                    let known =
                        PLAIN.iter().chain(others.iter().take(8)).position(|own| own == other);
                    put(OTHER, known.unwrap_or(PLAIN.len() + others.len()) as u64);
                    others.extend(known.is_none().then(|| other.clone()));
                }
            }
            if run.len() > 1 {
                put(COPIES, run.len() as u64 - 1);
            }
        }
        Encoded { length: items.len(), codes: codes[..].into(), others: others.into() }
    }

    fn value(&self) -> Value {
        let (mut bytes, mut before) = (self.codes.iter(), 0i64);
        let mut items: Vec<Value> = Vec::with_capacity(self.length);
        while let Some(&(mut byte)) = bytes.next() {
            let (kind, mut number, mut shift) = (byte & 3, u64::from(byte >> 2 & 0x1f), 5);
            while byte >= 0x80 {
                byte = *bytes.next().unwrap_or(&0);
                (number, shift) = (number | u64::from(byte & 0x7f) << shift, shift + 7);
            }
            match (kind, number as usize) {
                (STEP, _) => {
                    before = before.wrapping_add((number >> 1) as i64 ^ -((number & 1) as i64));
                    items.push(before.into());
                }
                (COPIES, copies) => match &items[items.len() - 1] {
                    // Empty slots are the usual run, and need no cloning.
                    Value::Null => items.resize_with(items.len() + copies, || Value::Null),
                    last => items.resize(items.len() + copies, last.clone()),
                },
                (FLOAT, _) => items.push(f64::from_bits(number).into()),
                (_, at) => items
                    .push(PLAIN.get(at).unwrap_or_else(|| &self.others[at - PLAIN.len()]).clone()),
            }
        }
        Value::Sequence(items.into())
    }
}

#[cfg(test)]
mod tests {
    use invaria_math::Int;

    use super::*;

    #[test]
    fn any_sequence_comes_back_as_it_was() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut items = Vec::new();
            for _ in 0..random.usize(0..30) {
                let item = match random.u8(0..6) {
                    0 => (random.i64(..) >> random.u32(0..64)).into(),
                    1 => [i64::MIN, i64::MAX, 0][random.usize(0..3)].into(),
                    2 => [f64::NAN, -0.5, f64::INFINITY][random.usize(0..3)].into(),
                    3 => random.u8(0..20).to_string().as_str().into(),
                    4 => Int::power_of_two(70).into(),
                    _ => PLAIN[random.usize(0..4)].clone(),
                };
                items.resize(items.len() + random.usize(1..3), item);
            }
            let sequence = Value::Sequence(items.into());
            assert_eq!(Encoded::of(&sequence, &mut Vec::new()).value(), sequence);
        }
    }
}
