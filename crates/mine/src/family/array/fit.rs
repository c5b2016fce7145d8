//! Solves a few linear equations: in doubles to sift the many, then exactly for the survivors.

use invaria_logic::Value;
use invaria_math::Rat;

pub trait Number: Clone {
    fn of(value: &Value) -> Self;
    fn is_nothing(&self) -> bool;
    fn over(&self, divisor: &Self) -> Self;
    /// `self - a*b`.
    fn less(&self, a: &Self, b: &Self) -> Self;
}

impl Number for f64 {
    fn of(value: &Value) -> f64 {
        value.to_f64().unwrap_or(f64::NAN)
    }

    fn is_nothing(&self) -> bool {
        *self == 0.0
    }

    fn over(&self, divisor: &f64) -> f64 {
        self / divisor
    }

    fn less(&self, a: &f64, b: &f64) -> f64 {
        let rest = self - a * b;
        if rest.abs() <= 1e-10 * self.abs() { 0.0 } else { rest }
    }
}

impl Number for Rat {
    fn of(value: &Value) -> Rat {
        value.to_rat().unwrap_or_default()
    }

    fn is_nothing(&self) -> bool {
        self.is_zero()
    }

    fn over(&self, divisor: &Rat) -> Rat {
        self / divisor
    }

    fn less(&self, a: &Rat, b: &Rat) -> Rat {
        self - a * b
    }
}

/// The only coefficients by which the first `unknowns` entries of each row add up to its last.
pub fn fit<N: Number>(rows: impl Iterator<Item = Vec<N>>, unknowns: usize) -> Option<Vec<N>> {
    let mut pivots: Vec<Option<Vec<N>>> = vec![None; unknowns];
    'rows: for mut row in rows {
        for (column, pivot) in pivots.iter_mut().enumerate() {
            let lead = row[column].clone();
            match pivot {
                _ if lead.is_nothing() => {}
                Some(pivot) => {
                    row.iter_mut()
                        .zip(pivot)
                        .for_each(|(own, other)| *own = own.less(&lead, other));
                }
                None => {
                    *pivot = Some(row.iter().map(|own| own.over(&lead)).collect());
                    continue 'rows;
                }
            }
        }
        if !row[unknowns].is_nothing() {
            return None;
        }
    }
    let mut solution: Vec<N> = Vec::new();
    for (column, pivot) in pivots.iter().enumerate().rev() {
        let (last, later) = pivot.as_ref()?[column + 1..].split_last()?;
        let value = later.iter().zip(&solution).fold(last.clone(), |rest, (a, x)| rest.less(a, x));
        solution.insert(0, value);
    }
    Some(solution)
}
