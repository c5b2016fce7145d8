//! Facts that hold only on some of the ways to a point, each under a condition that tells those
//! ways from the others: `return < n ==> a[return] == v`.

use fixedbitset::FixedBitSet;
use invaria_logic::{Formula, Op, Term, Var};
use itertools::Itertools;

use crate::states::States;
use crate::step::{reads_array, without_negation};

/// The most tests in a condition.
const MAX_TESTS: usize = 3;
/// The most candidates for one point.
const MAX_OUTCOMES: usize = 12;

/// An early return leaves everything as it was, which is not worth a line for each variable.
const MAX_COPIES: usize = 3;

/// A formula, and the rows that do not break it.
type Rated = (Formula, FixedBitSet);

/// `ways` has what is known at the end of each way. The facts of interest are about arrays, or give
/// the value of something that `is_result`.
pub fn outcomes(
    ways: &[Vec<Formula>],
    states: &States,
    is_result: &dyn Fn(Var) -> bool,
) -> Vec<Formula> {
    let rate = |formula: Formula| {
        let mut rows = FixedBitSet::with_capacity(states.rows.len());
        rows.extend(states.truths(&formula).positions(|truth| truth != Some(false)));
        (!rows.is_full() && !rows.is_clear()).then_some((formula, rows))
    };
    let ways =
        ways.iter().map(|way| way.iter().cloned().filter_map(rate).collect_vec()).collect_vec();
    let is_plain = |(formula, _): &&Rated| !reads_array(formula);
    let denials =
        ways.iter().flatten().filter(is_plain).map(|(own, _)| without_negation(&!own.clone()));
    let denials = denials.unique().filter_map(rate).collect_vec();
    let mut found = Vec::new();
    for (way, (fact, rows)) in ways.iter().flat_map(|way| way.iter().map(move |own| (way, own))) {
        let tests = way.iter().filter(is_plain);
        let conditions = if reads_array(fact) {
            let mut tested = rows.clone();
            states
                .truths(&vacuity(fact))
                .positions(|own| own == Some(true))
                .for_each(|at| tested.remove(at));
            let is_telling = |(_, own): &&Rated| !own.is_disjoint(&tested);
            let tests = tests.filter(is_telling);
            let fitting = tests
                .clone()
                .chain(denials.iter().filter(is_telling))
                .filter(|(_, own)| own.is_subset(rows));
            let widest =
                fitting.min_by_key(|(test, own)| (own.count_zeroes(..), test.subterms().count()));
            widest.map_or_else(|| sufficient(tests.collect(), rows), |(test, _)| vec![test.clone()])
        } else if is_copy(fact) && way.iter().filter(|(own, _)| is_copy(own)).count() > MAX_COPIES {
            continue;
        } else if matches!(fact, Term::App(Op::Eq, _)) && fact.occurrences().any(is_result) {
            sufficient(tests.filter(|(test, _)| !test.occurrences().any(is_result)).collect(), rows)
        } else {
            continue;
        };
        found.extend(conditions.into_iter().map(|condition| match fact.as_app() {
            Some((Op::Implies, [given, then])) => {
                condition.with(Op::And, given).with(Op::Implies, then)
            }
            _ => condition.with(Op::Implies, fact),
        }));
    }
    found.into_iter().unique().take(MAX_OUTCOMES).collect()
}

fn is_copy(fact: &Formula) -> bool {
    matches!(fact.as_app(), Some((Op::Eq, [Term::Var(_), Term::Var(_)])))
}

/// When `fact` holds only because it speaks of nothing.
pub fn vacuity(fact: &Formula) -> Formula {
    match fact.as_app() {
        Some((Op::Implies, [given, then])) => Term::any([!given.clone(), vacuity(then)]),
        Some((Op::Forall, [_, low, high, _])) => high.with(Op::Le, low),
        _ => Term::FALSE,
    }
}

/// Conjunctions of `tests` that admit only some of `rows`: as few as will do, and in case that is
/// luck, all of them.
fn sufficient(tests: Vec<&Rated>, rows: &FixedBitSet) -> Vec<Formula> {
    let suffice = |tests: &[&Rated]| {
        let admitted = tests.iter().map(|(_, own)| own.clone()).reduce(|a, b| &a & &b);
        admitted.is_some_and(|own| own.is_subset(rows) && !own.is_clear())
    };
    let fewest = tests.iter().fold(tests.clone(), |kept, test| {
        let fewer = kept.iter().copied().filter(|own| own.0 != test.0).collect_vec();
        if suffice(&fewer) { fewer } else { kept }
    });
    let options = [fewest, tests].into_iter().filter(|own| own.len() <= MAX_TESTS && suffice(own));
    options.map(|own| Term::all(own.into_iter().map(|(test, _)| test.clone()))).dedup().collect()
}
