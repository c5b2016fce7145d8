//! The ranges of the sum and the difference of each two integers of a stream.

use invaria_logic::{Formula, Op, Scope, Sort, Term, Var};
use invaria_trace::{Batch, Column, Values};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::extremes::{EXACT, floats};
use crate::kernels::{octagon, range};

/// The most variables whose pairs are tracked.
const MAX_PAIRED: usize = 400;

/// The least and the greatest of a sum, and then of a difference.
type Octagon = [i64; 4];
const EMPTY: Octagon = [i64::MAX, i64::MIN, i64::MAX, i64::MIN];
const UNKNOWN: Octagon = [i64::MIN, i64::MAX, i64::MIN, i64::MAX];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Octagons {
    /// The numbers of the variables that are tracked.
    variables: Vec<usize>,
    /// At `[a][b]`, for `b < a`, the ranges for the variables in those places.
    pairs: Vec<Vec<Octagon>>,
}

impl Octagons {
    /// The ranges over no rows.
    pub fn new(scope: &Scope) -> Octagons {
        let integers = scope.vars().filter(|var| var.sort == Sort::Int).take(MAX_PAIRED);
        let variables: Vec<_> = integers.map(Var::index).collect();
        Octagons { pairs: (0..variables.len()).map(|a| vec![EMPTY; a]).collect(), variables }
    }

    /// Takes in the rows of `batch` other than the `exceptions`.
    pub fn add(&mut self, batch: &Batch, exceptions: &[u32]) {
        let exact = |column: &Column| {
            let mut floats = matches!(column.values, Values::Words(_)).then(|| floats(column))?;
            exceptions.iter().for_each(|&row| floats[row as usize] = f64::NAN);
            let (least, greatest) = range(&floats);
            (-EXACT < least && greatest < EXACT).then_some((floats, least, greatest))
        };
        let columns: Vec<_> = self.variables.iter().map(|&at| exact(&batch.columns[at])).collect();
        for (a, octagons) in columns.iter().zip(&mut self.pairs) {
            for (b, known) in columns.iter().zip(octagons) {
                let (Some(a), Some(b)) = (a, b) else {
                    *known = UNKNOWN;
                    continue;
                };
                let corners = [a.1 + b.1, a.2 + b.2, a.1 - b.2, a.2 - b.1];
                if hull(*known, corners) != *known {
                    *known = hull(*known, octagon(&a.0, &b.0));
                }
            }
        }
    }

    /// Whether this could be about `width` variables.
    pub fn fit(&self, width: usize) -> bool {
        self.variables.iter().all(|&var| var < width)
            && self.pairs.iter().map(Vec::len).eq(0..self.variables.len())
    }

    /// Renames the variables.
    pub fn rename(&mut self, images: &[Var]) {
        self.variables.iter_mut().for_each(|own| *own = images[*own].index());
    }

    /// The bounds on the pairs of `variables`.
    pub fn bounds(&self, variables: &[Var]) -> Vec<Formula> {
        let place =
            |&var: &Var| Some((self.variables.iter().position(|&own| own == var.index())?, var));
        let mut bounds = Vec::new();
        for ((low, b), (high, a)) in
            variables.iter().filter_map(place).sorted().tuple_combinations()
        {
            let (sum, difference) = (Term::from(a) + b, Term::from(a) - b);
            let sides = [&sum, &difference].into_iter().cartesian_product([Op::Ge, Op::Le]);
            let finite = sides
                .zip(self.pairs[high][low])
                .filter(|(_, end)| ![i64::MIN, i64::MAX].contains(end));
            bounds.extend(finite.map(|((term, op), end)| term.with(op, end)));
        }
        bounds
    }
}

fn hull(known: Octagon, more: [f64; 4]) -> Octagon {
    let more = more.map(|end| end as i64);
    [known[0].min(more[0]), known[1].max(more[1]), known[2].min(more[2]), known[3].max(more[3])]
}
