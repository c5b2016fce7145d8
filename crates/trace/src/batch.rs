//! Samples of one point, stored by column so that scans run in tight loops.

use invaria_logic::{Value, Var};
use invaria_math::{Int, Rat};
use serde::{Deserialize, Serialize};

/// The values of one variable. The slot of a missing value holds anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Values {
    /// Integers and addresses that fit in a word.
    Words(Vec<i64>),
    /// Exact decimals: `units / 10^places`.
    Decimals {
        /// The digits of each number.
        units: Vec<i64>,
        /// How many of them follow the point, at most 18.
        places: u32,
    },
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
    /// A column of so many `rows`, none of which has a value.
    pub fn absent(rows: usize) -> Column {
        let missing = (0..rows as u32).collect();
        Column { values: Values::Words(vec![0; rows]), missing, unmodified: Vec::new() }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Words(words) | Values::Decimals { units: words, .. } => words.len(),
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
            Values::Decimals { units, places } => decimal(units[row], *places),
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
            (Values::Words(words) | Values::Decimals { units: words, .. }, None) => words.push(0),
            (Values::Floats(floats), None) => floats.push(0.0),
            (Values::General(values), value) => values.push(value.unwrap_or(Value::Null)),
            (Values::Words(words), Some(Value::Int(int))) if let Some(word) = int.to_i64() => {
                words.push(word)
            }
            (Values::Floats(floats), Some(Value::Float(float))) => floats.push(float.get()),
            (_, Some(Value::Float(float))) if self.missing.len() == rows => {
                self.values = Values::Floats(vec![float.get(); rows + 1]);
            }
            (_, Some(Value::Int(int))) if let Some(word) = int.to_i64() => {
                self.push_decimal(word, 0)
            }
            (_, Some(Value::Real(real))) if let Some((units, places)) = as_decimal(&real) => {
                self.push_decimal(units, places);
            }
            (_, Some(value)) => self.push_general(value),
        }
    }

    /// Adds the number `units / 10^places`, where `places` is at most 18.
    #[inline]
    pub fn push_decimal(&mut self, units: i64, places: u32) {
        match &mut self.values {
            Values::Words(words) if places == 0 => words.push(units),
            Values::Decimals { units: all, places: own }
                if places <= *own
                    && let Some(units) = units.checked_mul(10i64.pow(*own - places)) =>
            {
                all.push(units);
            }
            _ => self.push_longer_decimal(units, places),
        }
    }

    #[cold]
    fn push_longer_decimal(&mut self, units: i64, places: u32) {
        let scaled = |all: &[i64], own: u32| {
            let factor = 10i64.pow(places.checked_sub(own)?);
            all.iter().map(|old| old.checked_mul(factor)).chain([Some(units)]).collect()
        };
        let longer = match &self.values {
            Values::Words(words) => scaled(words, 0),
            Values::Decimals { units, places } => scaled(units, *places),
            _ => None,
        };
        match longer {
            Some(units) => self.values = Values::Decimals { units, places },
            None => self.push_general(decimal(units, places)),
        }
    }

    fn push_general(&mut self, value: Value) {
        if let Values::General(values) = &mut self.values {
            return values.push(value);
        }
        self.values =
            Values::General((0..self.len()).map(|row| self.slot(row)).chain([value]).collect());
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
        if let (0, Values::General(_)) = (start, &other.values)
            && let Some(Value::Sequence(_) | Value::Text(_)) =
                rows.iter().find_map(|&row| other.get(row as usize))
        {
            self.values = Values::General(Vec::new());
        }
        match (&mut self.values, &other.values) {
            (Values::Words(own), Values::Words(more)) => {
                own.extend(places.clone().map(|at| more[at]))
            }
            (Values::Floats(own), Values::Floats(more)) => {
                own.extend(places.clone().map(|at| more[at]));
            }
            (Values::General(own), Values::General(more)) => {
                own.extend(places.clone().map(|at| more[at].clone()));
            }
            (_, Values::Decimals { units, places: digits }) => {
                places.clone().for_each(|row| self.push_decimal(units[row], *digits));
            }
            _ => return places.for_each(|row| self.push(other.get(row))),
        }
        self.missing.extend(moved(&other.missing));
    }
}

fn decimal(units: i64, places: u32) -> Value {
    Rat::new(units.into(), Int::new(10).pow(places)).into()
}

/// `number` as `units / 10^places`, with the fewest places, if both are small enough.
pub fn as_decimal(number: &Rat) -> Option<(i64, u32)> {
    let below = number.denominator().to_i64()?;
    let places = (below.trailing_zeros()..=18).find(|&places| 10i64.pow(places) % below == 0)?;
    Some((number.numerator().to_i64()?.checked_mul(10i64.pow(places) / below)?, places))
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

    /// Moves each column to the place of its image, among `width`. The others have no values.
    pub fn rearrange(&mut self, images: &[Option<Var>], width: usize) {
        let old = std::mem::replace(&mut self.columns, vec![Column::absent(self.rows); width]);
        for (image, column) in images.iter().zip(old) {
            if let Some(image) = image {
                self.columns[image.index()] = column;
            }
        }
    }
}
