//! The conditions that are worth splitting on.

use std::cmp::Reverse;

use invaria_logic::{Formula, Sort, Term};
use invaria_trace::{PointKind, Role};
use itertools::Itertools;

use super::threshold;
use crate::evidence::Proposals;
use crate::related::Nature;
use crate::series::Series;
use crate::view::View;

/// The most values of an enumeration.
const MAX_CASES: usize = 8;
/// A value of any other variable is special if one row in this many has it.
const SPECIAL: usize = 6;

/// A condition.
pub struct Guard {
    pub formula: Formula,
    /// The column that it tests, about which alone it tells nothing new.
    pub subject: Option<Term>,
    pub origin: Origin,
}

/// Where a condition comes from. The less reason there was to try it, the more it must show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The user gave it, or it is about the result.
    Asked,
    /// A case of a flag or an enumeration.
    Mode,
    /// A common value of a number.
    Special,
    /// A side of the value of a number at which some law ends.
    Threshold,
}

/// The conditions, the most promising first, given what was `found` without any.
pub fn all(whole: &View, found: &Proposals) -> Vec<Guard> {
    let both = |formula: Formula| [formula.clone(), !formula];
    let asked = |formula| Guard { formula, subject: None, origin: Origin::Asked };
    let mut guards: Vec<_> = given(whole).flat_map(both).map(asked).collect();

    let point = whole.table.job.point;
    let role = |own: &Series| own.term.as_var().map(|var| point.details(var).role);
    let partial =
        whole.table.columns.iter().filter(|own| !own.is_complete() && own.levels.len() > 1);
    // A reference behind another that may be null only tells how deep a structure is.
    let partial = partial.filter(|own| own.sort != Sort::Pointer);
    let columns = whole.varying().map(|(own, _)| own).chain(partial);
    let is_result = |own: &Series| {
        role(own) == Some(Role::Return)
            || own.term.as_var().is_some_and(|var| point.scope.name(var) == "return")
    };
    // A result that equals a variable is no leader, but says more than the variable does.
    let results = whole.columns.iter().filter(|own| is_result(own) && own.levels.len() > 1);
    for own in results.chain(columns).sorted_by_key(|own| (!is_result(own), own.levels.len())) {
        // The state of a program has many variables with few values, and few of them are modes.
        let is_mode = whole.is_plain()
            || is_result(own)
            || matches!((own.sort, role(own)), (Sort::Bool, Some(_)) | (Sort::Pointer, Some(_)))
            || own.sort == Sort::Pointer && point.kind == PointKind::Object;
        if is_mode && !Nature::of(point, &own.term).is_type_name() {
            let origin = match own.sort {
                _ if is_result(own) => Origin::Asked,
                Sort::Int | Sort::Real if !is_enumeration(own) || own.levels.len() > 4 => {
                    Origin::Special
                }
                _ => Origin::Mode,
            };
            let guard = |formula| Guard { formula, subject: Some(own.term.clone()), origin };
            guards.extend(cases(own).into_iter().map(guard));
        }
    }
    // The cases of a number that takes part in an equation would be instances of that. So would those
    // of a flag that is one of many in a sum.
    let equations = found.equations();
    guards.retain(|guard| {
        let least = match guard.origin {
            Origin::Special => 2,
            Origin::Mode => 6,
            Origin::Asked | Origin::Threshold => return true,
        };
        let mut laws = equations.iter().filter(|law| law.len() >= least);
        !laws.any(|law| guard.formula.occurrences().any(|var| law.contains(&var)))
    });
    if whole.is_plain() {
        guards.extend(threshold::breaks(whole));
    }
    guards
}

fn is_enumeration(own: &Series) -> bool {
    own.levels.len() <= MAX_CASES.min(own.counts.iter().sum::<u32>() as usize / 4).max(2)
}

/// The user's conditions, as far as the point has their names.
fn given(whole: &View) -> impl Iterator<Item = Formula> {
    let job = whole.table.job;
    let parsed = job.settings.conditions.iter().filter_map(|text| job.point.scope.parse(text).ok());
    parsed
        .filter(|formula| formula.sort() == Sort::Bool)
        .chain(job.point.conditions.iter().cloned())
}

/// The cases of a flag or an enumeration; or a special value and the others.
fn cases(own: &Series) -> Vec<Formula> {
    let rows = own.counts.iter().sum::<u32>() as usize;
    let either = |level| vec![own.equals(level), !own.equals(level)];
    match own.sort {
        Sort::Bool => either(&true.into()),
        Sort::Pointer
            if own.levels.iter().any(|level| level.to_rat().is_some_and(|r| r.is_zero())) =>
        {
            either(&0.into())
        }
        Sort::Real if own.floats.is_empty() && !is_enumeration(own) => {
            vec![own.equals(&f64::NAN.into())]
        }
        Sort::Int | Sort::Real | Sort::String => {
            if is_enumeration(own) {
                return own.levels.iter().map(|level| own.equals(level)).collect();
            }
            let commonest = own.levels.iter().zip(&own.counts).sorted_by_key(|own| Reverse(own.1));
            let special = commonest.take_while(|&(_, &count)| {
                count as usize * SPECIAL >= rows && count as usize * own.levels.len() >= 3 * rows
            });
            special.flat_map(|(level, _)| either(level)).collect()
        }
        _ => Vec::new(),
    }
}
