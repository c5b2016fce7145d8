//! Operations on sequences, a column at a time and without copying any slice.

use invaria_logic::{Op, Operand, SequenceOp, Sort, Term, Value};
use invaria_trace::Values;

use super::{Exact, Scan};

/// One operand, in each row.
enum Operands<'a> {
    Items(Vec<Option<&'a [Value]>>),
    Values(Vec<Option<Value>>),
}

impl Operands<'_> {
    fn at(&self, row: usize) -> Option<Operand<'_>> {
        match self {
            Operands::Items(rows) => rows[row].map(Operand::Items),
            Operands::Values(rows) => rows[row].as_ref().map(Operand::from),
        }
    }
}

impl Scan<'_> {
    /// The value of `term` in each row, if it takes sequences to something else.
    pub(super) fn over_sequences(&self, term: &Term) -> Option<Vec<Option<Value>>> {
        let (op, parts) = term.as_app()?;
        let is_sequence = |term: &Term| matches!(term.sort(), Sort::Sequence(_));
        if !matches!(op, Op::Sequence(_) | Op::Select | Op::Eq)
            || !parts.iter().any(is_sequence)
            || is_sequence(term)
        {
            return None;
        }
        let operands = |part| match self.items(part) {
            Some(items) => Operands::Items(items),
            None => Operands::Values(self.by_row(part).collect()),
        };
        let (first, second) = (operands(&parts[0]), parts.get(1).map(operands));
        let value = |row| match (op, first.at(row)?, &second) {
            (Op::Sequence(op), a, None) => op.apply_to(&[a]),
            (Op::Sequence(op), a, Some(b)) => op.apply_to(&[a, b.at(row)?]),
            (_, a, Some(b)) => match (op, a, b.at(row)?) {
                (Op::Select, Operand::Items(items), Operand::One(at)) => {
                    at.select_from(items).cloned()
                }
                (Op::Eq, Operand::Items(a), Operand::Items(b)) => {
                    Some(Value::are_equal(a, b).into())
                }
                (Op::Eq, ..) => Some(false.into()),
                _ => None,
            },
            _ => None,
        };
        Some((0..self.batch.rows).map(value).collect())
    }

    /// The elements in each row of a variable, or of a slice of one.
    fn items(&self, term: &Term) -> Option<Vec<Option<&[Value]>>> {
        if let Some((Op::Sequence(SequenceOp::Slice), [whole, first, last])) = term.as_app() {
            let mut rows = self.items(whole)?;
            let (first, last) = (self.numbers(first)?, self.numbers(last)?);
            let (Exact { words: starts, scale: 1, .. }, Exact { words: ends, scale: 1, .. }) =
                (&first.lanes, &last.lanes)
            else {
                return None;
            };
            for (row, (&start, &end)) in rows.iter_mut().zip(starts.iter().zip(ends)) {
                *row = row.and_then(|all| all.get(start as usize..end.wrapping_add(1) as usize));
            }
            first.missing.iter().chain(&last.missing).for_each(|&row| rows[row as usize] = None);
            return Some(rows);
        }
        let var = term.as_var().filter(|var| matches!(var.sort, Sort::Sequence(_)))?;
        let column = self.batch.columns.get(var.index())?;
        let Values::General(values) = &column.values else { return None };
        let mut rows: Vec<_> = (values.iter())
            .map(|value| if let Value::Sequence(items) = value { Some(&items[..]) } else { None })
            .collect();
        column.missing.iter().for_each(|&row| rows[row as usize] = None);
        Some(rows)
    }
}
