//! Thresholds: values of a number at which something else changes.

use invaria_logic::{Formula, Op, Term, Value};
use itertools::Itertools;

use super::guards::{Guard, Origin};
use super::{is_definition, restrict};
use crate::evidence::{self, Proposals};
use crate::series::Series;
use crate::view::View;
use crate::{Family, Truth};

/// The most numbers at a point whose laws are searched for breaks.
const MAX_NUMBERS: usize = 16;
/// The values of a number that must lie on each side of a threshold.
const MARGIN: usize = 5;

/// Proposes `x > 20 ==> guard` for each number `x` of which the rows `inside` are an interval.
pub fn separations(whole: &View, inside: &View, guard: &Guard, tried: f64, found: &mut Proposals) {
    let is_other = |own: &Series| guard.formula.subterms().all(|term| *term != own.term);
    for own in whole.singles(|own| own.is_ordered() && own.levels.len() > 2 && is_other(own)) {
        let mut within = vec![0; own.levels.len()];
        inside.rows.iter().for_each(|&row| within[own.codes[row as usize] as usize] += 1);
        let Some((first, last)) =
            within.iter().positions(|&count| count > 0).minmax().into_option()
        else {
            continue;
        };
        // Rounding may leave rows of both kinds at the threshold itself.
        let is_mixed = |level: usize| usize::from(within[level] < own.counts[level]);
        let (low, high) = (first + is_mixed(first), last.saturating_sub(is_mixed(last)));
        if high < low + 2 || within[low..=high] != own.counts[low..=high] {
            continue;
        }
        let pure: u32 = within[low..=high].iter().sum();
        let others = [inside.len() as u32 - pure, (whole.len() - inside.len()) as u32];
        let evidence = evidence::of_avoiding(pure, others) - tried - evidence::ln(own.levels.len());
        let (below, above) =
            (low.checked_sub(1), Some(high + 1).filter(|&at| at < own.levels.len()));
        let range =
            below.map(|_| at_least(own, low)).into_iter().chain(above.map(|_| at_most(own, high)));
        // Nothing is known of the values between two neighbours.
        let is_sharp = (low, high) == (first, last)
            && below.is_none_or(|at| is_adjacent(own, at))
            && above.is_none_or(|_| is_adjacent(own, high));
        let formula =
            Term::all(range).with(if is_sharp { Op::Eq } else { Op::Implies }, &guard.formula);
        if found.wants(evidence) && whole.holds(&formula) {
            found.add(evidence.min((high - low) as f64 * 2.0), || formula);
        }
    }
}

/// Conditions on both sides of each value at which a law of the least or the greatest values of a
/// number stops holding.
pub fn breaks(whole: &View) -> Vec<Guard> {
    let numbers = whole.singles(Series::is_finite);
    let tail = (whole.len() / 16).min(64).max(2 * numbers.len() + 8);
    if numbers.len() > MAX_NUMBERS || whole.len() < 3 * tail {
        return Vec::new();
    }
    let settings = whole.table.job.settings;
    let families = settings.families.among([Family::Equality, Family::Near]);
    let mut guards = Vec::new();
    for own in numbers.into_iter().filter(|own| own.levels.len() > 2 * MARGIN) {
        let code = |row: &u32| own.codes[*row as usize] as usize;
        let ascending: Vec<u32> = whole.rows.iter().copied().sorted_by_key(code).collect();
        for order in [ascending.iter().rev().copied().collect(), ascending] {
            let mut laws = Proposals::new(evidence::required(settings));
            families.propose(
                &restrict(whole, order[..tail].iter().copied().sorted().collect()),
                &mut laws,
            );
            // A variable that is constant there gets a condition of its own.
            for law in laws
                .candidates
                .iter()
                .filter(|law| is_definition(&law.formula) && law.formula.variables().len() > 1)
            {
                let truths = whole.table.scan.truth(&law.formula);
                let breaks = |row: &&u32| truths[**row as usize] == Truth::False;
                let Some(first) = order.iter().position(|row| breaks(&row)) else { continue };
                let (before, after) = (code(&order[first.max(1) - 1]), code(&order[first]));
                let rest = &order[first..];
                let ends_there = rest.iter().filter(breaks).count() * 10 >= rest.len() * 9;
                let is_inside = |code: usize| (MARGIN..own.levels.len() - MARGIN).contains(&code);
                if before != after && is_inside(before) && ends_there {
                    let sides = [at_most(own, before.min(after)), at_least(own, before.max(after))];
                    let guard = |formula| Guard {
                        formula,
                        subject: Some(own.term.clone()),
                        origin: Origin::Threshold,
                    };
                    guards.extend(sides.map(guard));
                }
            }
        }
    }
    guards
}

/// Whether no value can lie between this level and the next.
fn is_adjacent(own: &Series, level: usize) -> bool {
    let int = |at: usize| own.levels.get(at).and_then(Value::as_int);
    own.is_whole()
        && int(level + 1).zip(int(level)).is_some_and(|(next, own)| (next - own).is_one())
}

fn at_most(own: &Series, level: usize) -> Formula {
    let round = is_adjacent(own, level) && is_round(&own.levels[level + 1]);
    own.term
        .with(if round { Op::Lt } else { Op::Le }, own.levels[level + usize::from(round)].clone())
}

fn at_least(own: &Series, level: usize) -> Formula {
    let round = level > 0 && is_adjacent(own, level - 1) && is_round(&own.levels[level - 1]);
    own.term
        .with(if round { Op::Gt } else { Op::Ge }, own.levels[level - usize::from(round)].clone())
}

fn is_round(value: &Value) -> bool {
    value.as_int().is_some_and(|int| (int % &invaria_math::Int::new(5)).is_zero())
}
