//! The truth of a formula in every row of a batch, a column at a time.
//!
//! Arithmetic runs on machine numbers wherever that is exact. Everything else goes row by row
//! through [`Term::evaluate`], whose meaning this module keeps.

mod sequence;

use std::cell::RefCell;
use std::rc::Rc;

use invaria_logic::{Formula, Op, Term, Value, Var};
use invaria_math::{Int, Rat};
use invaria_trace::{Batch, Column, Values};
use rustc_hash::FxHashMap;

/// What a formula says of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Truth {
    /// The row breaks it.
    False,
    /// It holds.
    True,
    /// It has no value: a variable is missing, a divisor is zero, or an index is out of range.
    Undefined,
}

impl From<bool> for Truth {
    #[inline]
    fn from(truth: bool) -> Truth {
        if truth { Truth::True } else { Truth::False }
    }
}

/// Evaluates formulas on one batch, and remembers the work that they share.
pub struct Scan<'a> {
    batch: &'a Batch,
    leaves: RefCell<FxHashMap<Term, Option<Rc<Numbers>>>>,
    /// The truths that took a pass over sequences.
    costly: RefCell<FxHashMap<Formula, Vec<Truth>>>,
}

/// The values of a numeric term.
struct Numbers {
    lanes: Lanes,
    /// The rows without a value, in any order.
    missing: Vec<u32>,
}

enum Lanes {
    /// `words / scale`. No word exceeds `bound` in size.
    Exact {
        words: Vec<i64>,
        scale: i64,
        bound: i64,
    },
    Floats(Vec<f64>),
}
use Lanes::{Exact, Floats};

impl<'a> Scan<'a> {
    /// Prepares to evaluate formulas whose variable `i` is column `i` of `batch`.
    pub fn new(batch: &'a Batch) -> Scan<'a> {
        Scan { batch, leaves: RefCell::default(), costly: RefCell::default() }
    }

    /// The truth of `formula` in each row.
    pub fn truth(&self, formula: &Formula) -> Vec<Truth> {
        self.truth_by_column(formula).unwrap_or_else(|| {
            let truth = |value| match value {
                Some(Value::Bool(truth)) => Truth::from(truth),
                _ => Truth::Undefined,
            };
            if let Some(known) = self.costly.borrow().get(formula) {
                return known.clone();
            }
            let Some(values) = self.over_sequences(formula) else {
                return self.by_row(formula).map(truth).collect();
            };
            let truths = values.into_iter().map(truth).collect();
            self.costly.borrow_mut().entry(formula.clone()).or_insert(truths).clone()
        })
    }

    /// The value of `term` in each row.
    pub fn column(&self, term: &Term) -> Column {
        self.over_sequences(term).map_or_else(|| self.by_row(term).collect(), Column::from_iter)
    }

    fn by_row(&self, term: &Term) -> impl Iterator<Item = Option<Value>> {
        let columns = &self.batch.columns;
        (0..self.batch.rows)
            .map(move |row| term.evaluate(&|var: Var| columns.get(var.index())?.get(row)))
    }

    fn truth_by_column(&self, formula: &Formula) -> Option<Vec<Truth>> {
        // A connective reads on while the truth so far is `open`.
        let chain = |mut so_far: Vec<Truth>, open: Truth, rest: &[Term]| {
            for part in rest {
                for (own, next) in so_far.iter_mut().zip(self.truth(part)) {
                    *own = if *own == open { next } else { *own };
                }
            }
            so_far
        };
        let negated = |part: &Term| {
            let flip =
                |own| if own == Truth::Undefined { own } else { (own == Truth::False).into() };
            self.truth(part).into_iter().map(flip).collect()
        };
        match formula.as_app() {
            Some((Op::Not, [inner])) => Some(negated(inner)),
            Some((Op::And, [first, rest @ ..])) => {
                Some(chain(self.truth(first), Truth::True, rest))
            }
            Some((Op::Or, [first, rest @ ..])) => {
                Some(chain(self.truth(first), Truth::False, rest))
            }
            Some((Op::Implies, [premise, rest @ ..])) => {
                Some(chain(negated(premise), Truth::False, rest))
            }
            Some((Op::Near, [a, b, tolerance])) => {
                self.compare(Op::Le, &Term::app(Op::Abs, [a.clone() - b]), tolerance)
            }
            Some((op @ (Op::Eq | Op::Ne), [Term::Var(var), Term::Const(Value::Text(text))])) => {
                let column = self.batch.columns.get(var.index())?;
                let Values::General(values) = &column.values else { return None };
                let is_it = |value: &Value| matches!(value, Value::Text(own) if own == text);
                let mut truths = Vec::from_iter(
                    values.iter().map(|own| Truth::from(is_it(own) == (op == Op::Eq))),
                );
                column.missing.iter().for_each(|&row| truths[row as usize] = Truth::Undefined);
                Some(truths)
            }
            Some((op, [a, b])) if op.is_comparison() && a.sort().element().is_none() => {
                self.compare(op, a, b)
            }
            None if formula.as_var().is_some() => self.compare(Op::Eq, formula, &Term::TRUE),
            _ => None,
        }
    }

    fn compare(&self, op: Op, a: &Term, b: &Term) -> Option<Vec<Truth>> {
        fn lanes<T: PartialOrd + Copy>(op: Op, a: &[T], b: &[T]) -> Vec<Truth> {
            match op {
                Op::Eq => zip(a, b, |a, b| (a == b).into()),
                Op::Ne => zip(a, b, |a, b| (a != b).into()),
                Op::Lt => zip(a, b, |a, b| (a < b).into()),
                Op::Le => zip(a, b, |a, b| (a <= b).into()),
                _ => lanes(op.mirrored(), b, a),
            }
        }
        let (a, b) = (self.numbers(a)?, self.numbers(b)?);
        let mut truths = match (&a.lanes, &b.lanes) {
            (Exact { .. }, Exact { .. }) => aligned(&a.lanes, &b.lanes, |a, b, _| lanes(op, a, b))?,
            (a, b) => lanes(op, &a.floats()?, &b.floats()?),
        };
        a.missing.iter().chain(&b.missing).for_each(|&row| truths[row as usize] = Truth::Undefined);
        Some(truths)
    }

    /// The values of `term`, unless they are no numbers or too large for machine arithmetic.
    fn numbers(&self, term: &Term) -> Option<Rc<Numbers>> {
        use Op::*;
        match term.as_app() {
            Some((ToReal, [a])) => self.numbers(a),
            Some((Neg, [a])) => {
                Numbers::combine(Mul, &*self.numbers(&(-1).into())?, &*self.numbers(a)?)
            }
            Some((Abs, [a])) => {
                Numbers::combine(Abs, &*self.numbers(a)?, &*self.numbers(&0.into())?)
            }
            Some((Pow, [base, exponent]))
                if let Some(count @ 1..=8) = exponent.as_int().and_then(Int::to_i64)
                    && let base = self.numbers(base)?
                    && matches!(base.lanes, Exact { .. }) =>
            {
                (1..count).try_fold(base.clone(), |power, _| Numbers::combine(Mul, &power, &base))
            }
            Some((
                op @ (Add | Sub | Mul | Min | Max | Quot | Rem | Mod | BitAnd | BitOr | BitXor),
                [first, rest @ ..],
            )) => rest.iter().try_fold(self.numbers(first)?, |so_far, part| {
                Numbers::combine(op, &so_far, &*self.numbers(part)?)
            }),
            _ if let Term::Const(value) = term => {
                let single = Numbers::of(&Column::from_iter([Some(value.clone())]))?;
                let lanes = match single.lanes {
                    Exact { words, scale, bound } => {
                        Exact { words: vec![words[0]; self.batch.rows], scale, bound }
                    }
                    Floats(floats) => Floats(vec![floats[0]; self.batch.rows]),
                };
                Some(Rc::new(Numbers { lanes, missing: Vec::new() }))
            }
            _ => self.leaf(term),
        }
    }

    fn leaf(&self, term: &Term) -> Option<Rc<Numbers>> {
        if let Some(known) = self.leaves.borrow().get(term) {
            return known.clone();
        }
        let numbers = match term {
            Term::Var(var) => Numbers::of(self.batch.columns.get(var.index())?),
            _ if term.sort().is_number() => Numbers::of(&self.column(term)),
            _ => Some(Numbers::of_truths(&self.truth_by_column(term)?)),
        };
        self.leaves.borrow_mut().entry(term.clone()).or_insert(numbers.map(Rc::new)).clone()
    }
}

impl Numbers {
    fn of(column: &Column) -> Option<Numbers> {
        let lanes = match &column.values {
            Values::Words(words) => Lanes::exact(words.clone(), 1)?,
            Values::Decimals { units, places } => Lanes::exact(units.clone(), 10i64.pow(*places))?,
            Values::Floats(floats) => Floats(floats.clone()),
            Values::General(values) => {
                let number = |value: &Value| match value {
                    Value::Bool(truth) => Some(Rat::from(i64::from(*truth))),
                    Value::Float(_) => None,
                    other => other.to_rat(),
                };
                let numbers: Vec<_> = values.iter().map(number).collect::<Option<_>>()?;
                let scale = numbers.iter().try_fold(1, |scale: i64, number| {
                    let below = number.denominator();
                    if scale % below.to_i64()? == 0 {
                        Some(scale)
                    } else {
                        below.lcm(&scale.into()).to_i64()
                    }
                })?;
                let word = |number: &Rat| {
                    number.numerator().to_i64()?.checked_mul(scale / number.denominator().to_i64()?)
                };
                Lanes::exact(numbers.iter().map(word).collect::<Option<_>>()?, scale)?
            }
        };
        Some(Numbers { lanes, missing: column.missing.clone() })
    }

    fn of_truths(truths: &[Truth]) -> Numbers {
        let words = truths.iter().map(|&truth| i64::from(truth == Truth::True)).collect();
        let missing = (0..).zip(truths).filter(|(_, truth)| **truth == Truth::Undefined);
        Numbers {
            lanes: Exact { words, scale: 1, bound: 1 },
            missing: missing.map(|(row, _)| row).collect(),
        }
    }

    /// `a op b`. For `Op::Abs`, the distance between them.
    fn combine(op: Op, a: &Numbers, b: &Numbers) -> Option<Rc<Numbers>> {
        let mut missing = [&a.missing[..], &b.missing].concat();
        let lanes = match (&a.lanes, &b.lanes) {
            (Exact { words: x, scale: s, bound: m }, Exact { words: y, scale: t, bound: n }) => {
                match op {
                    Op::Mul => {
                        let (scale, bound) = (s.checked_mul(*t)?, m.checked_mul(*n)?);
                        Exact { words: zip(x, y, i64::wrapping_mul), scale, bound }
                    }
                    Op::Add | Op::Sub | Op::Abs | Op::Min | Op::Max => {
                        aligned(&a.lanes, &b.lanes, |x, y, (scale, bound)| {
                            let words = match op {
                                Op::Add => zip(x, y, i64::wrapping_add),
                                Op::Sub => zip(x, y, i64::wrapping_sub),
                                Op::Abs => zip(x, y, |x, y| (x - y).abs()),
                                Op::Min => zip(x, y, i64::min),
                                _ => zip(x, y, i64::max),
                            };
                            Exact { words, scale, bound }
                        })?
                    }
                    _ if (*s, *t) != (1, 1) => return None,
                    Op::BitAnd => Lanes::exact(zip(x, y, |x, y| x & y), 1)?,
                    Op::BitOr => Lanes::exact(zip(x, y, |x, y| x | y), 1)?,
                    Op::BitXor => Lanes::exact(zip(x, y, |x, y| x ^ y), 1)?,
                    _ => {
                        missing.extend((0..).zip(y).filter(|(_, y)| **y == 0).map(|(row, _)| row));
                        let divide = match op {
                            Op::Quot => i64::checked_div,
                            Op::Rem => i64::checked_rem,
                            _ => i64::checked_rem_euclid,
                        };
                        Lanes::exact(zip(x, y, |x, y| divide(x, y).unwrap_or(0)), 1)?
                    }
                }
            }
            (x, y) => {
                let (x, y) = (x.floats()?, y.floats()?);
                Floats(match op {
                    Op::Add => zip(&x, &y, |x, y| x + y),
                    Op::Sub => zip(&x, &y, |x, y| x - y),
                    Op::Mul => zip(&x, &y, |x, y| x * y),
                    Op::Abs => zip(&x, &y, |x, y| (x - y).abs()),
                    _ => return None,
                })
            }
        };
        Some(Rc::new(Numbers { lanes, missing }))
    }
}

impl Lanes {
    fn exact(words: Vec<i64>, scale: i64) -> Option<Lanes> {
        // Not the greatest size but at most twice that, and quick to find.
        let bits = words.iter().fold(0, |bits, word| bits | word.unsigned_abs());
        Some(Exact { words, scale, bound: bits.try_into().ok()? })
    }

    /// The nearest doubles, if one division gives them.
    fn floats(&self) -> Option<Vec<f64>> {
        match self {
            Floats(floats) => Some(floats.clone()),
            Exact { words, scale, bound } => (*scale == 1 || *scale.max(bound) < 1 << 53)
                .then(|| words.iter().map(|&word| word as f64 / *scale as f64).collect()),
        }
    }
}

/// Calls `then` with two exact lanes on one scale, that scale, and a bound on their sum.
fn aligned<T>(a: &Lanes, b: &Lanes, then: impl Fn(&[i64], &[i64], (i64, i64)) -> T) -> Option<T> {
    let (Exact { words: x, scale: s, bound: m }, Exact { words: y, scale: t, bound: n }) = (a, b)
    else {
        return None;
    };
    let scale = Int::from(*s).lcm(&Int::from(*t)).to_i64()?;
    let bound = m.checked_mul(scale / s)?.checked_add(n.checked_mul(scale / t)?)?;
    if s == t {
        return Some(then(x, y, (scale, bound)));
    }
    let scaled = |words: &[i64], by: i64| Vec::from_iter(words.iter().map(|word| word * by));
    Some(then(&scaled(x, scale / s), &scaled(y, scale / t), (scale, bound)))
}

#[inline]
fn zip<T: Copy, U>(a: &[T], b: &[T], join: impl Fn(T, T) -> U) -> Vec<U> {
    a.iter().zip(b).map(|(&a, &b)| join(a, b)).collect()
}

#[cfg(test)]
mod tests {
    use invaria_logic::{Scope, Sort};

    use super::*;

    #[test]
    fn agrees_with_evaluation_row_by_row() {
        let sorts =
            [Sort::Int, Sort::Int, Sort::Int, Sort::Real, Sort::Real, Sort::Bool, Sort::String];
        let scope: Scope = ["x", "y", "big", "d", "f", "b", "s"].into_iter().zip(sorts).collect();
        let mut random = fastrand::Rng::with_seed(5);
        let mut batch = Batch::new(7);
        for _ in 0..400 {
            let row: [Value; 7] = [
                random.i64(-4..5).into(),
                random.i64(-4..5).into(),
                (random.i64(-3..4) << 60).into(),
                Rat::new(random.i64(-40..40).into(), 10.into()).into(),
                [f64::NAN, f64::INFINITY, 0.1, -2.0, 3.0][random.usize(0..5)].into(),
                random.bool().into(),
                random.choice(["a".into(), "ab".into(), Value::Null]).unwrap(),
            ];
            batch.push(row.map(|value| (random.u8(0..10) > 0).then_some(value)));
        }
        let scan = Scan::new(&batch);
        for text in [
            "x^3 - 2*y >= x / y",
            "x % y == 0 || mod(x, 3) == 1 && !b",
            "b ==> big*x + big < big*y",
            "b <==> min(x, d) < max(y, 0.5)",
            "near(f, 0.3*d*d, 1.25)",
            "-f <= abs(d - x)",
            "f != f || max(f, x) > y",
            r#"s == "a" || s != "ab" && b"#,
            "(x & y) + (x | y) == xor(x, y) + gcd(x, y)",
        ] {
            let formula = scope.parse(text).unwrap();
            let by_row = scan.by_row(&formula).map(|value| match value {
                Some(value) => (value == true.into()).into(),
                None => Truth::Undefined,
            });
            assert_eq!(scan.truth(&formula), by_row.collect::<Vec<_>>(), "{text}");
        }
    }
}
