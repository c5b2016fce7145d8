//! What chance explains is not reported.

use invaria_base::Deadline;
use invaria_mine::{Settings, mine};

use crate::Data;

#[test]
fn two_rows_give_no_law() {
    assert_eq!(Data::ints("x y", 2, |n, _| [3 + 4 * n, 2 + 5 * n]).facts(), [""; 0]);
}

#[test]
fn a_few_values_give_a_set_and_no_polynomial() {
    let data = Data::ints("x y", 600, |_, r| [[2, 7, 11][r.usize(0..3)], r.i64(-9999..9999)]);
    assert_eq!(data.facts(), ["x == 2 || x == 7 || x == 11"]);
}

#[test]
fn independent_columns_are_seldom_related() {
    let mut related = Vec::new();
    for (seed, rows) in (0..).zip([5, 8, 12, 20, 40, 100, 300].repeat(6)) {
        let mut random = fastrand::Rng::with_seed(seed);
        let data = Data::ints("a b c d e f", rows, |_, _| {
            [2, 4, 10, 10, 100, 9999].map(|n| random.i64(0..n))
        });
        let facts = data.mine(&Settings::default()).facts.into_iter().map(|fact| fact.formula);
        related
            .extend(facts.filter(|own| own.variables().len() > 1).map(|own| data.scope.text(&own)));
    }
    assert!(related.len() <= 2, "{related:#?}");
}

#[test]
fn a_lone_extreme_is_only_a_guess() {
    let data = Data::ints("x", 100, |n, _| [(n - 50).pow(3)]);
    assert_eq!(data.facts(), [""; 0]);
    let guesses = data.mine(&Settings::candidates());
    assert_eq!(data.texts(&guesses), ["x >= -125000", "x <= 117649"]);
    assert!(guesses.facts.iter().all(|guess| !guess.justified));
}

#[test]
fn a_value_that_was_not_assigned_adds_no_support() {
    let data = Data::ints("mode tick", 20, |n, _| [5, n * n * n - 999]);
    let mut batch = data.batch(&data.rows);
    let facts = |batch: &_| {
        data.texts(&mine(&data.scope, batch, &Settings::default(), &Deadline::default()))
    };
    assert_eq!(facts(&batch), ["mode == 5"]);
    batch.columns[0].unmodified = (1..20).collect();
    assert_eq!(facts(&batch), [""; 0]);
}
