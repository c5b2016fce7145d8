//! Numbers that stand for addresses and for private text.
//!
//! They count up in the order of first appearance. So they tell nothing of what they stand for,
//! and a run that is repeated gives the same samples wherever its objects lie.

use std::hash::{BuildHasher, RandomState};

use invaria_logic::Value;
use rustc_hash::FxHashMap;

/// A number below this, in a variable that also holds objects, stands for itself.
const FIRST: i64 = 1 << 20;
/// The most values that are remembered. The rest are hashed, under a key that is not kept.
const MAX_COUNTED: usize = 1 << 20;

#[derive(Default)]
pub struct Identities {
    key: RandomState,
    counted: FxHashMap<i64, i64>,
}

impl Identities {
    pub fn of(&mut self, value: &Value) -> Value {
        let hash = || (self.key.hash_one(value) >> 2 | 1 << 62) as i64;
        let number = if let Value::Int(number) = value { number.to_i64() } else { None };
        // The number 0 must not pass for null.
        if matches!(value, Value::Null | Value::Unknown) || matches!(number, Some(1..FIRST)) {
            return value.clone();
        }
        let (code, count) = (number.unwrap_or_else(hash), self.counted.len());
        Value::from(match count {
            ..MAX_COUNTED => *self.counted.entry(code).or_insert(FIRST + count as i64),
            _ => self.counted.get(&code).copied().unwrap_or_else(hash),
        })
    }
}
