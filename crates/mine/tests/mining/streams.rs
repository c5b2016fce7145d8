//! Streams that are longer than the sample, and their shards.

use invaria_base::Deadline;
use invaria_logic::{Sort, Value};
use invaria_mine::{Miner, Settings, Summary};
use invaria_trace::{Point, Sink};

use crate::{Data, assert_has, some};

const LONG: i64 = 24_000;

fn summary(data: &Data, rows: &[Vec<Option<Value>>]) -> Summary {
    let mut summary = Summary::new(Point::new("rows", data.scope.clone()));
    rows.chunks(1000).for_each(|rows| summary.add(&data.batch(rows), &Settings::default()));
    summary
}

fn facts(data: &Data, summary: &Summary) -> Vec<String> {
    data.texts(&summary.finish(&Settings::default(), &[], &Deadline::default()))
}

fn merged<'a>(shards: impl Iterator<Item = &'a Summary>) -> Summary {
    let stored = |shard| serde_json::from_str(&serde_json::to_string(shard).unwrap()).unwrap();
    let merge = |mut all: Summary, shard| all.merge(shard).map(|()| all).unwrap();
    shards.map(stored).reduce(merge).unwrap()
}

#[test]
fn one_late_row_breaks_a_law_and_leaves_what_is_weaker() {
    let data = Data::ints("x y code step", LONG, |n, r| {
        let (x, odd) = (r.i64(-99_999..99_999), n == LONG - 5000);
        [
            x,
            x + i64::from(odd),
            r.i64(0..3) + 9 * i64::from(odd),
            r.i64(0..999) * 8 + 4 * i64::from(odd),
        ]
    });
    let facts = facts(&data, &summary(&data, &data.rows));
    assert_has(&facts, &["x <= y", "step % 4 == 0"]);
}

#[test]
fn a_law_is_found_that_the_first_rows_did_not_show() {
    let data = Data::ints("id x y z", LONG, |n, r| {
        let (x, y) = (if n < 15_000 { 0 } else { r.i64(-999..999) }, r.i64(-999..999));
        [n, x, y, x * y + 1]
    });
    assert_has(&facts(&data, &summary(&data, &data.rows)), &["z == x*y + 1"]);
}

#[test]
fn a_choice_that_seldom_goes_the_other_way() {
    let data = Data::ints("x y z", LONG, |n, r| {
        let (x, y) = (r.i64(0..9999), r.i64(-99..0));
        let x = if n % 3000 == 2999 && n > 12_000 { y - 1 } else { x };
        [x, y, x.max(y)]
    });
    assert_has(&facts(&data, &summary(&data, &data.rows)), &["z == max(x, y)"]);
}

#[test]
fn shards_in_any_order_give_what_the_whole_gives() {
    let data = Data::ints("id a b sum", 2 * LONG, |n, r| {
        let (a, b) = (r.i64(0..500), r.i64(-20..20));
        [n, a, b, a + b]
    });
    let shards: Vec<_> = data.rows.chunks(17_000).map(|rows| summary(&data, rows)).collect();
    let whole = facts(&data, &summary(&data, &data.rows));
    assert_has(&whole, &["sum == a + b", "a <= 499", "b >= -20"]);
    assert_eq!(facts(&data, &merged(shards.iter())), whole);
    assert_eq!(facts(&data, &merged(shards.iter().rev())), whole);
}

/// Each column follows a rule that changes now and then, with rare gaps and exceptions.
#[test]
fn no_fact_of_an_unruly_stream_is_false() {
    for seed in 0..4 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rules = [0; 4];
        let data = Data::new("id a b c d", LONG + 6000, |n, _| {
            let mut row = [n; 5];
            for at in 1..5 {
                if random.u32(0..12_000) == 0 || n == 0 {
                    rules[at - 1] = random.u8(0..7);
                }
                let before = row[at - 1];
                row[at] = match if random.u32(0..20_000) == 0 { 0 } else { rules[at - 1] } {
                    0 => random.i64(-50..50),
                    1 => 3,
                    2 => before,
                    3 => before + random.i64(0..3),
                    4 => before % 4,
                    5 => before.max(0),
                    _ => 2 * before + 1,
                };
            }
            row.map(|value| (random.u32(0..30_000) > 0).then(|| value.into()))
        });
        let shards: Vec<_> = data.rows.chunks(16_000).map(|rows| summary(&data, rows)).collect();
        assert!(!facts(&data, &merged(shards.iter())).is_empty());
    }
}

#[test]
fn one_missing_value_shows_in_the_support() {
    let data = Data::new("x y", LONG, |n, _| [some(n), (n != 20_000).then(|| (2 * n).into())]);
    let mined = summary(&data, &data.rows).finish(&Settings::default(), &[], &Deadline::default());
    assert_eq!((&*data.texts(&mined)[0], mined.facts[0].support), ("y == 2*x", LONG as u64 - 1));
}

#[test]
fn a_summary_does_not_grow_with_the_stream() {
    let data = Data::ints("id x", 8 * LONG, |n, r| [n, r.i64(0..99)]);
    let size = |rows| serde_json::to_string(&summary(&data, rows)).unwrap().len();
    assert!(size(&data.rows) < 2 * size(&data.rows[..LONG as usize]));
}

#[test]
fn a_point_may_gain_columns_and_turn_real() {
    let data = Data::new("x y z", LONG, |n, r| {
        let x = r.i64(-99_999..99_999);
        let x = invaria_math::Rat::new(x.into(), if n < 20_000 { 1 } else { 2 }.into());
        [some(x.clone()), some(&x + &x), (n >= 20_000).then(|| (-x).into())]
    });
    let narrow = Data {
        scope: [("x", Sort::Int), ("y", Sort::Int)].into_iter().collect(),
        rows: Vec::new(),
    };
    let mut miner = Miner::new(Settings::default(), Deadline::default());
    for (part, rows) in [&narrow, &data].into_iter().zip(data.rows.chunks(20_000)) {
        let id = miner.declare(Point::new("rows", part.scope.clone()));
        rows.chunks(1000).for_each(|rows| miner.samples(id, part.batch(rows)).unwrap());
    }
    let [mut summary] = miner.into_summaries().try_into().unwrap();
    assert_has(&facts(&data, &summary), &["y == 2*x", "z == -x"]);

    let other = Summary::new(Point::new("rows", [("y", Sort::String)].into_iter().collect()));
    assert_eq!(
        summary.merge(other).unwrap_err().to_string(),
        "`y` has two different types at rows"
    );
}
