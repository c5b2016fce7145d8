//! Case splits, for loops with phases or flags. The samples of each case are mined by themselves.

use invaria_logic::{Formula, Op, Sort, Term, Var};
use invaria_program::PredicateId;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::states::States;
use crate::step::{Step, is_type_limit, literals};

/// A variable with at most this many values is a flag.
const MAX_FLAG_VALUES: usize = 4;

/// The most steps that conditions are taken from.
const MAX_STEPS: usize = 200;
/// The most ways into a loop whose initial values are looked at.
const MAX_ENTRIES: usize = 8;
/// The most conditions that are tried on the samples.
const MAX_TESTS: usize = 100;

/// The conditions that may tell the phases of `predicate` apart, the likeliest first.
pub fn splitters(predicate: PredicateId, steps: &[Step], states: &States) -> Vec<Formula> {
    let leaving = steps.iter().filter(|step| step.clause.source == Some(predicate));
    let leaving = leaving.take(MAX_STEPS).collect_vec();
    let leaving = || leaving.iter().copied();
    let tests = |step: &Step| -> Vec<Formula> {
        let goal = step.results.iter().filter(|_| step.target().is_none());
        let all = step.tests.iter().chain(goal).flat_map(literals);
        all.filter(|test| !is_type_limit(test) && states.know(test)).cloned().collect()
    };
    // What every turn of the loop tests only tells its last visit from the others.
    let turns: Vec<_> = leaving().filter(|step| step.is_loop()).map(tests).collect();
    let (guards, branches): (Vec<_>, Vec<_>) = turns
        .iter()
        .flatten()
        .cloned()
        .partition(|test| turns.iter().all(|own| own.contains(test)));
    let exits: Vec<_> = leaving().flat_map(tests).collect();

    let moved = leaving()
        .filter(|step| step.is_loop())
        .flat_map(|step| states.parameters.iter().zip(&step.results));
    let moved: FxHashSet<_> =
        moved.filter(|(var, result)| result.as_var() != Some(**var)).map(|(var, _)| *var).collect();
    let changes = |var: Var| moved.contains(&var);
    let tested =
        guards.iter().chain(&branches).chain(&exits).unique().take(MAX_TESTS).collect_vec();
    let (mut initially, mut unmoved) = (Vec::new(), Vec::new());
    let entries = steps.iter().filter(|step| step.target() == Some(predicate) && !step.is_loop());
    for entry in entries.take(MAX_ENTRIES) {
        let start = |var: Var| entry.start(var, &states.parameters, |own| !changes(own));
        let at_start = |test: &Formula| {
            test.occurrences().all(|var| start(var).is_some()).then(|| test.substitute(start))
        };
        initially.extend(tested.iter().copied().filter_map(at_start));
        let moving = states.parameters.iter().filter(|var| var.sort.is_number() && changes(**var));
        unmoved.extend(moving.filter_map(|&var| Some(Term::from(var).with(Op::Eq, start(var)?))));
    }

    let flags = states
        .parameters
        .iter()
        .enumerate()
        .filter(|(_, var)| matches!(var.sort, Sort::Int | Sort::Bool));
    let flags = flags.flat_map(|(at, &var)| {
        let values: Vec<_> = states
            .rows
            .iter()
            .map(|row| &row[at])
            .unique()
            .take(MAX_FLAG_VALUES + 1)
            .sorted()
            .collect();
        let count = if values.len() <= MAX_FLAG_VALUES { values.len() } else { 0 };
        values.into_iter().take(count).map(move |value| Term::from(var).with(Op::Eq, value.clone()))
    });
    let elsewhere = steps.iter().take(MAX_STEPS).flat_map(tests);
    let all = [branches, initially, flags.collect(), unmoved, exits]
        .into_iter()
        .flatten()
        .chain(elsewhere);
    distinct_splits(all, states)
}

/// Conditions on the parity of the integers of `states`.
pub fn parities(states: &States) -> Vec<Formula> {
    let integers = states.parameters.iter().filter(|var| var.sort == Sort::Int);
    distinct_splits(integers.map(|&var| Term::from(var).with(Op::Mod, 2).with(Op::Eq, 0)), states)
}

/// Those `tests` that each divide the rows in a new way.
fn distinct_splits(tests: impl Iterator<Item = Formula>, states: &States) -> Vec<Formula> {
    let sides = tests.unique().take(MAX_TESTS).map(|test| {
        let truths = states.rows.iter().map(|row| states.evaluate(&test, row) == Some(true.into()));
        let first = truths.clone().next();
        (truths.map(|truth| Some(truth) == first).collect::<Vec<_>>(), test)
    });
    sides
        .filter(|(side, _)| side.contains(&false))
        .unique_by(|(side, _)| side.clone())
        .map(|(_, test)| test)
        .collect()
}

/// Some of the rows of a predicate, and the conditions that select them.
pub struct Cell {
    pub when: Vec<Formula>,
    pub states: States,
}

/// `states`, divided by each of `splitters` in turn that leaves at most `most` cells.
pub fn cells(states: &States, splitters: &[Formula], most: usize) -> Vec<Cell> {
    let mut cells = vec![(Vec::new(), states.rows.iter().collect_vec())];
    for test in splitters {
        let finer = cells.iter().flat_map(|(when, rows): &(Vec<Formula>, Vec<_>)| {
            let holds = |row: &&Vec<_>| states.evaluate(test, row) == Some(true.into());
            let (these, those): (Vec<_>, Vec<_>) = rows.iter().copied().partition(holds);
            if these.is_empty() || those.is_empty() {
                return vec![(when.clone(), rows.clone())];
            }
            [(test.clone(), these), (!test.clone(), those)]
                .map(|(test, rows)| ([&when[..], &[test]].concat(), rows))
                .into()
        });
        let finer = finer.collect_vec();
        if finer.len() <= most {
            cells = finer;
        }
    }
    cells.into_iter().map(|(when, rows)| Cell { when, states: states.with_rows(rows) }).collect()
}
