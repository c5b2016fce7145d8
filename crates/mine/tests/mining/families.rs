//! Each family finds what was planted, and writes it readably.

use invaria_logic::{Sort, Value};
use invaria_math::{Int, Rat};
use invaria_mine::{Families, Family, Settings};

use crate::{Data, assert_has, some};

fn only(family: Family) -> Settings {
    Settings { families: Families::only([family]), ..Settings::default() }
}

fn decimal(number: f64, places: usize) -> Option<Value> {
    some(format!("{number:.places$}").parse::<Rat>().unwrap())
}

#[test]
fn equalities_come_as_definitions() {
    let data = Data::ints("n x y z", 60, |n, _| [n, n.pow(3), 3 * n * n + 3 * n + 1, 6 * n + 6]);
    let facts = data.texts(&data.mine(&only(Family::Equality)));
    assert_eq!(facts, ["z == 6*n + 6", "x == n^3", "y == 3*n^2 + 3*n + 1"]);
}

#[test]
fn the_degree_rises_to_seven_unless_it_is_capped() {
    let data = Data::ints("x y u v", 300, |_, r| {
        let x = r.i64(-40..40);
        [x, x.pow(7) - x, r.i64(-999..999), r.i64(-999..999)]
    });
    assert_eq!(data.texts(&data.mine(&only(Family::Equality))), ["y == x^7 - x"]);
    assert!(data.mine(&Settings { degree: Some(6), ..only(Family::Equality) }).facts.is_empty());
}

#[test]
fn a_column_with_two_values_is_added_in_a_nonlinear_law() {
    let data = Data::ints("price count shipping total", 150, |_, r| {
        let (price, count, shipping) = (r.i64(100..5000), r.i64(1..6), 490 * r.i64(0..2));
        [price, count, shipping, price * count + shipping]
    });
    assert_eq!(
        data.texts(&data.mine(&only(Family::Equality))),
        ["total == price*count + shipping"]
    );
}

#[test]
fn flags_that_exclude_each_other() {
    let data = Data::ints("a b", 150, |_, r| [[0, 0], [0, 1], [1, 0]][r.usize(0..3)]);
    assert_eq!(data.texts(&data.mine(&only(Family::Equality))), ["a == 0 || b == 0"]);
}

#[test]
fn coefficients_may_have_any_size() {
    let data = Data::new("x y", 50, |_, r| {
        let x = Int::new(r.i64(-999..999));
        [some(x.clone()), some(x * Int::new(123_456_789_123) + Int::new(10).pow(25))]
    });
    assert_has(&data.facts(), &["y == 123456789123*x + 10000000000000000000000000"]);
}

#[test]
fn a_wide_point_is_searched_sparsely_and_says_so() {
    let names: Vec<_> = (0..40).map(|number| format!("v{number}")).collect();
    let data = Data::ints(&names.join(" "), 200, |_, r| {
        let mut row: [i64; 40] = std::array::from_fn(|_| r.i64(-999..999));
        row[39] = row[3] * row[17] - row[5] * row[5] + row[20];
        row
    });
    let mined = data.mine(&only(Family::Equality));
    assert_eq!(data.texts(&mined), ["v39 == v3*v17 - v5^2 + v20"]);
    assert!(mined.notes[0].contains("in full up to degree 1"));
}

#[test]
fn a_product_is_shown_as_a_choice_but_guessed_as_a_polynomial() {
    let data = Data::ints("x y z", 200, |_, r| {
        let (x, y) = (r.i64(-99..99), r.i64(-99..99));
        [x, y, if r.bool() { x + 1 } else { 2 * y }]
    });
    let facts = data.facts();
    assert!(
        facts == ["z == x + 1 || z == 2*y"] || facts == ["z == 2*y || z == x + 1"],
        "{facts:?}"
    );
    let guesses = data.texts(&data.mine(&Settings::candidates()));
    assert!(guesses.iter().any(|guess| guess.contains("z^2")), "{guesses:?}");
}

#[test]
fn pointers_take_part_in_guesses_as_offsets() {
    let mut data = Data::ints("start p left", 60, |_, r| {
        let (start, done) = (r.i64(1..50) << 20, r.i64(0..30));
        [start, start + done, 30 - done]
    });
    data.scope =
        [("start", Sort::Pointer), ("p", Sort::Pointer), ("left", Sort::Int)].into_iter().collect();
    assert_has(
        &data.texts(&data.mine(&Settings::candidates())),
        &["left == start - p + 30", "start <= p"],
    );
}

#[test]
fn bounds_sets_congruences_and_powers() {
    let data = Data::ints("used free code offset size", 500, |_, r| {
        let used = r.i64(0..=50);
        let free = (50 - used - r.i64(0..4)).max(0);
        [used, free, [200, 404, 503][r.usize(0..3)], 64 * r.i64(-999..999) + 16, 1 << r.i64(0..20)]
    });
    let wanted = [
        "used >= 0",
        "used + free <= 50",
        "code == 200 || code == 404 || code == 503",
        "(offset - 16) % 64 == 0",
        "power_of(2, size)",
    ];
    assert_has(&data.facts(), &wanted);
}

#[test]
fn relations_of_two_variables() {
    let data = Data::ints("x y from to unit step", 400, |_, r| {
        let (x, from, unit) = (r.i64(-999..999), r.i64(0..6), r.i64(1..99));
        [x, x + 3 * r.i64(-999..999) + 1, from, (from + r.i64(1..6)) % 6, unit, unit << r.i64(0..9)]
    });
    assert_has(&data.facts(), &["(y - x - 1) % 3 == 0", "from != to", "power_of(2, step, unit)"]);
}

#[test]
fn functions() {
    let data = Data::ints("x y big size rest common bits half", 300, |_, r| {
        let (x, y) = (r.i64(-999..999), r.i64(1..300));
        let common = Int::new(x).gcd(&y.into()).to_i64().unwrap();
        [x, y, x.max(y), x.abs(), x % y, common, x ^ y, y / 2]
    });
    let wanted = [
        "big == max(x, y)",
        "size == abs(x)",
        "rest == x % y",
        "common == gcd(x, y)",
        "bits == xor(x, y)",
        "half == y / 2",
    ];
    assert_has(&data.texts(&data.mine(&only(Family::Function))), &wanted);
}

#[test]
fn a_value_between_two_others() {
    let data = Data::ints("x y z", 300, |_, r| {
        let (x, y) = (r.i64(-20..20), r.i64(-20..20));
        [x, y, r.i64(x.min(y)..=x.max(y))]
    });
    assert_has(&data.facts(), &["z <= max(x, y)", "z >= min(x, y)"]);
}

#[test]
fn wider_inequalities_on_request() {
    let data = Data::ints("x y z", 400, |_, r| {
        let (x, y) = (r.i64(-30..30), r.i64(-30..30));
        [x, y, 2 * x + y + r.i64(0..4)]
    });
    let wider =
        Settings { inequality_terms: 3, inequality_coefficients: 2, ..only(Family::Inequality) };
    assert_has(&data.texts(&data.mine(&wider)), &["2*x + y <= z"]);

    let data = Data::ints("n root", 400, |n, _| [n, n.isqrt()]);
    let squares = Settings { inequality_degree: 2, ..only(Family::Inequality) };
    assert_has(&data.texts(&data.mine(&squares)), &["root^2 <= n"]);
}

#[test]
fn the_users_terms_and_conditions() {
    let data = Data::ints("n steps", 30, |n, _| [n, (1 << n) - 1]);
    let terms = vec!["2^n".into(), "log2(elsewhere)".into()];
    assert_has(
        &data.texts(&data.mine(&Settings { terms, ..Settings::default() })),
        &["2^n == steps + 1"],
    );

    let data = Data::ints("x y z", 300, |_, r| {
        let (x, y) = (r.i64(-999..999), r.i64(-999..999));
        [x, y, if (x + y) % 3 == 0 { x - y } else { r.i64(5000..9999) }]
    });
    let conditions = vec!["(x + y) % 3 == 0".into()];
    let facts = data.texts(&data.mine(&Settings { conditions, ..Settings::default() }));
    assert_has(&facts, &["(x + y) % 3 == 0 <==> x == y + z"]);
}

#[test]
fn rounded_laws_but_not_noisy_ones() {
    let data = Data::new("celsius fahrenheit felt", 200, |_, r| {
        let celsius = r.f64() * 80.0 - 30.0;
        [decimal(celsius, 2), decimal(celsius * 1.8 + 32.0, 1), decimal(celsius + r.f64(), 2)]
    });
    assert_eq!(
        data.texts(&data.mine(&only(Family::Near))),
        ["near(fahrenheit, 1.8*celsius + 32, 0.1)"]
    );

    let data = Data::new("x y z", 200, |_, r| {
        let (x, y) = (r.f64() * 100.0, r.f64());
        [x, y, x * y + 0.1 * x].map(some)
    });
    let facts = data.texts(&data.mine(&only(Family::Near)));
    assert!(facts[0].starts_with("near(z, x*y + 0.1*x, "), "{facts:?}");
}

#[test]
fn a_smooth_curve_is_not_fitted_with_many_terms() {
    let data = Data::new("height weight index", 300, |_, r| {
        let (height, weight) = (1.5 + r.f64() / 2.0, 45.0 + r.f64() * 75.0);
        [decimal(height, 2), decimal(weight, 1), decimal(weight / height / height, 1)]
    });
    let facts = data.texts(&data.mine(&only(Family::Near)));
    assert_eq!(facts, ["near(weight, height^2*index, 2.0)"]);
}

#[test]
fn a_bound_keeps_its_decimal_constant() {
    let data = Data::new("net gross", 300, |_, r| {
        let net = f64::from(r.i32(-999..999)) / 10.0;
        [decimal(net, 1), decimal(net + 4.9 + f64::from(r.i32(-50..99).max(0)), 1)]
    });
    assert_has(&data.facts(), &["net <= gross - 4.9"]);
}

#[test]
fn nan_and_infinity_make_nothing_false() {
    let data = Data::new("x y never", 200, |n, r| {
        let x = r.i64(0..20) as f64;
        [if n == 77 { f64::NAN } else { x }, if n == 99 { f64::INFINITY } else { x }, f64::NAN]
            .map(some)
    });
    assert_eq!(data.facts(), ["never != never", "y >= 0.0"]);
}

#[test]
fn conditions_are_found_without_a_hint() {
    let data = Data::ints("load level", 300, |_, r| {
        let load = r.i64(-30..60);
        [load, i64::from(load <= 20)]
    });
    assert_has(&data.facts(), &["load > 20 <==> level == 0"]);

    let data = Data::ints("x y", 300, |x, _| [x, if x < 100 { 2 * x } else { 3 * x + 7 }]);
    assert_has(&data.facts(), &["x < 100 ==> y == 2*x", "x >= 100 ==> y == 3*x + 7"]);

    let data = Data::new("mode a b r less", 300, |_, r| {
        let (a, b, add) = (r.i64(-99..99), r.i64(-99..99), r.bool());
        let mode = if add { "add" } else { "multiply" };
        [some(mode), some(a), some(b), some(if add { a + b } else { a * b }), some(a < b)]
    });
    assert_has(&data.facts(), &["mode == \"add\" <==> r == a + b", "less <==> a < b"]);
}

#[test]
fn a_table_of_flags() {
    let data = Data::new("paid shipped open", 400, |_, r| {
        let paid = r.bool();
        [paid, paid && r.bool(), !paid].map(some)
    });
    assert_eq!(data.facts(), ["paid != open", "!paid ==> !shipped"]);
}

#[test]
fn a_fact_rests_on_the_rows_that_have_its_values() {
    let data = Data::new("price count total", 300, |n, r| {
        let (price, count) = (r.i64(1..999), r.i64(1..50));
        [(price, 1), (count, 2), (price * count, 3)]
            .map(|(value, gap)| (n % 10 != gap).then(|| value.into()))
    });
    let mined = data.mine(&only(Family::Equality));
    assert_eq!(data.texts(&mined), ["total == price*count"]);
    assert_eq!((mined.facts[0].support, mined.samples), (210, 300));
}

#[test]
fn a_bound_may_have_a_neighbour_beyond_the_doubles() {
    for far in [Value::from(f64::INFINITY), Int::power_of_two(2000).into()] {
        let one = if far.sort() == Sort::Int { Value::from(1) } else { Value::from(1.0) };
        let data = Data::new("x", 60, |n, _| [some([&one, &far][n as usize % 2].clone())]);
        assert!(data.facts().iter().any(|fact| fact.starts_with("x == 1")), "{:?}", data.facts());
    }
}

#[test]
fn a_round_limit_needs_fewer_rows_on_it() {
    let rows = |limit: i64| {
        Data::ints("x y", 300, |n, r| {
            let x = r.i64(-100..100);
            [x, limit - x - n / 3]
        })
    };
    assert_has(&rows(50).facts(), &["x + y <= 50"]);
    assert!(!rows(53).facts().iter().any(|fact| fact.contains("53")));
}

#[test]
fn a_string_may_be_constant_unless_it_is_null() {
    let text = |n| if n % 2 == 0 { Value::Text("a".into()) } else { Value::Null };
    let mut data = Data::new("s", 18, |n, _| [Some(text(n))]);
    data.scope = [("s", Sort::String)].into_iter().collect();
    assert_eq!(data.facts(), ["s == \"a\" || s == null"]);
}

#[test]
fn a_divisor_that_is_seldom_negative_is_never_zero() {
    let data = Data::ints("d other", 600, |n, r| [if n < 2 { -1 - n } else { r.i64(1..12) }, n]);
    assert_has(&data.facts(), &["d != 0"]);
}
