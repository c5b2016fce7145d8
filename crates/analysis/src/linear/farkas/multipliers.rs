//! The multipliers besides 0 and 1 that are worth trying on a self-loop.

use invaria_base::{Budget, Stop};
use invaria_math::{Monomial, Poly, Rat};
use itertools::Itertools;

use super::passage::Move;

/// The highest degree that the elimination goes to.
const MAX_DEGREE: usize = 8;
/// The greatest numerator and denominator of a root that is found by trial.
const MAX_TRIAL: i64 = 16;

/// The positive rational `m` at which the rows `after - m*before` may lose rank. Only for these
/// can the update scale a linear form by `m` without that holding for any multiplier.
pub fn eigenvalues(directions: &[Move], budget: &mut Budget) -> Result<Vec<Rat>, Stop> {
    let entry =
        |(after, before)| Poly::constant(after) - Poly::constant(before) * Poly::variable(0);
    let row = |own: &Move| -> Vec<(usize, Poly)> {
        let entries = own.after.entries().zip(own.before.entries()).enumerate();
        let entries = entries.filter(|(_, (after, before))| !after.is_zero() || !before.is_zero());
        entries.map(|(column, pair)| (column, entry(pair))).collect()
    };
    let mut rows: Vec<_> = directions.iter().map(row).collect();
    let mut pivots = Vec::new();
    loop {
        // With the sparsest column first, a triangular update needs no arithmetic.
        let counts = rows.iter().flatten().map(|&(column, _)| column).counts();
        budget.spend(8 + rows.len() as u64)?;
        let entries = rows.iter().zip(0..).flat_map(|(row, at)| row.iter().map(move |e| (at, e)));
        let best = entries.min_by_key(|(at, (column, poly))| {
            ((counts[column] - 1) * (rows[*at as usize].len() - 1), poly.degree())
        });
        let Some((at, (column, pivot))) = best.map(|(at, entry)| (at, entry.clone())) else {
            break;
        };
        if pivot.degree() > MAX_DEGREE {
            break;
        }
        let pivot_row = rows.swap_remove(at as usize);
        for row in &mut rows {
            let Some((_, factor)) = row.iter().find(|(own, _)| *own == column).cloned() else {
                continue;
            };
            budget.spend(64 * (row.len() + pivot_row.len()) as u64)?;
            let scale = if pivot_row.len() == 1 { Poly::constant(1) } else { pivot.clone() };
            let own = row.iter().map(|(at, poly)| (*at, poly * &scale));
            let other = pivot_row.iter().map(|(at, poly)| (*at, -(poly * &factor)));
            let sums = own.chain(other).into_grouping_map().sum().into_iter();
            *row = sums.filter(|(at, poly)| *at != column && !poly.is_zero()).sorted().collect();
        }
        pivots.push(pivot);
    }
    Ok(pivots.iter().unique().flat_map(roots).filter(Rat::is_positive).sorted().dedup().collect())
}

fn roots(poly: &Poly) -> Vec<Rat> {
    match poly.degree() {
        0 => Vec::new(),
        1 => vec![-poly.constant_term() / poly.coefficient(&Monomial::variable(0))],
        _ => (1..=MAX_TRIAL)
            .cartesian_product(1..=MAX_TRIAL)
            .map(|(above, below)| Rat::new(above.into(), below.into()))
            .filter(|root| poly.evaluate(|_| root.clone()).is_zero())
            .collect(),
    }
}
