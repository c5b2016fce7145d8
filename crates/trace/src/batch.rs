//! Samples of one point, stored by column so that scans run in tight loops.

use invaria_logic::Value;
use serde::{Deserialize, Serialize};

/// The values of one variable. The slot of a missing value holds anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Values {
    /// Integers and addresses that fit in a word.
    Words(Vec<i64>),
    /// Floating-point numbers.
    Floats(#[serde(with = "as_bits")] Vec<f64>),
    /// Anything else, and any mixture.
    General(Vec<Value>),
}

/// JSON has no NaN, so floats are stored as their bits.
mod as_bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(floats: &[f64], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(floats.iter().map(|float| float.to_bits()))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<f64>, D::Error> {
        Ok(Vec::deserialize(from)?.into_iter().map(f64::from_bits).collect())
    }
}

/// One variable's part of a batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// One slot for each row.
    pub values: Values,
    /// The rows that have no value, in ascending order.
    pub missing: Vec<u32>,
    /// The rows whose value was not assigned since the sample before, in ascending order.
    pub unmodified: Vec<u32>,
}

impl Default for Column {
    fn default() -> Column {
        Column { values: Values::Words(Vec::new()), missing: Vec::new(), unmodified: Vec::new() }
    }
}

impl Column {
    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Words(words) => words.len(),
            Values::Floats(floats) => floats.len(),
            Values::General(values) => values.len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The value in `row`, unless it is missing.
    pub fn get(&self, row: usize) -> Option<Value> {
        self.missing.binary_search(&(row as u32)).is_err().then(|| self.slot(row))
    }

    fn slot(&self, row: usize) -> Value {
        match &self.values {
            Values::Words(words) => words[row].into(),
            Values::Floats(floats) => floats[row].into(),
            Values::General(values) => values[row].clone(),
        }
    }

    /// Adds a row, and keeps the most compact storage that holds every value.
    #[inline]
    pub fn push(&mut self, value: Option<Value>) {
        let rows = self.len();
        if value.is_none() {
            self.missing.push(rows as u32);
        }
        match (&mut self.values, value) {
            (Values::Words(words), None) => words.push(0),
            (Values::Floats(floats), None) => floats.push(0.0),
            (Values::General(values), value) => values.push(value.unwrap_or(Value::Null)),
            (Values::Words(words), Some(Value::Int(int))) if let Some(word) = int.to_i64() => {
                words.push(word)
            }
            (Values::Floats(floats), Some(Value::Float(float))) => floats.push(float.get()),
            (_, Some(Value::Float(float))) if self.missing.len() == rows => {
                self.values = Values::Floats(vec![float.get(); rows + 1]);
            }
            (_, Some(value)) => {
                self.values =
                    Values::General((0..rows).map(|row| self.slot(row)).chain([value]).collect());
            }
        }
    }

    /// Adds the given `rows` of `other`.
    pub fn extend_from(&mut self, other: &Column, rows: &[u32]) {
        let start = self.len() as u32;
        let places = rows.iter().map(|&row| row as usize);
        let moved = |marked: &[u32]| -> Vec<u32> {
            if marked.is_empty() {
                return Vec::new();
            }
            let mut flags = vec![false; other.len()];
            marked.iter().for_each(|&row| flags[row as usize] = true);
            (start..).zip(places.clone()).filter(|&(_, row)| flags[row]).map(|(to, _)| to).collect()
        };
        self.unmodified.extend(moved(&other.unmodified));
        match (&mut self.values, &other.values) {
            (Values::Words(own), Values::Words(more)) => {
                own.extend(places.clone().map(|at| more[at]))
            }
            (Values::Floats(own), Values::Floats(more)) => {
                own.extend(places.clone().map(|at| more[at]));
            }
            _ => return places.for_each(|row| self.push(other.get(row))),
        }
        self.missing.extend(moved(&other.missing));
    }
}

impl FromIterator<Option<Value>> for Column {
    fn from_iter<I: IntoIterator<Item = Option<Value>>>(values: I) -> Column {
        let mut column = Column::default();
        values.into_iter().for_each(|value| column.push(value));
        column
    }
}

/// Some samples of one point.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    /// One column for each of the point's variables.
    pub columns: Vec<Column>,
    /// The number of samples, which a point without variables has too.
    pub rows: usize,
}

impl Batch {
    /// An empty batch for `width` variables.
    pub fn new(width: usize) -> Batch {
        Batch { columns: vec![Column::default(); width], rows: 0 }
    }

    /// Adds one sample, with an entry for each column.
    pub fn push(&mut self, row: impl IntoIterator<Item = Option<Value>>) {
        self.columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        self.rows += 1;
    }

    /// Adds the given `rows` of `other`, which has the same columns.
    pub fn extend_from(&mut self, other: &Batch, rows: &[u32]) {
        for (own, more) in self.columns.iter_mut().zip(&other.columns) {
            own.extend_from(more, rows);
        }
        self.rows += rows.len();
    }
}
