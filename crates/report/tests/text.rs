//! A report in, its text view out.

use invaria_base::Position;
use invaria_logic::{Scope, Sort};
use invaria_report::{Invariant, Point, Report, Status};

fn point(name: &str, facts: &[&str]) -> Point {
    let names = ["i", "n", "k", "orig(n)", "orig(k)"];
    let scope: Scope = names.map(|name| (name, Sort::Int)).into_iter().collect();
    let fact = |text: &&str| Invariant::new(&scope.parse(text).unwrap(), &scope, Status::Likely);
    let invariants = facts.iter().map(fact).collect();
    Point { name: name.into(), samples: 9, invariants, ..Point::default() }
}

fn view(points: Vec<Point>) -> String {
    Report { points, ..Report::new() }.to_string()
}

#[test]
fn bounds_and_unchanged_variables_share_lines_only_with_the_same_evidence() {
    let facts = [
        "n == orig(n)",
        "orig(k) == k",
        "n > i",
        "n >= 1",
        "i >= 0",
        "n <= 9",
        "k >= 0",
        "k < 5",
        "k != i",
    ];
    let mut point = point("f:loop@3", &facts);
    (point.invariants[7].status, point.invariants[7].depth) = (Status::Bounded, Some(20));
    point.invariants[8].support = Some(4);
    (point.position, point.source) =
        (Some(Position::line("f.c", 3)), Some("\twhile  (i < n)".into()));
    assert_eq!(
        view(vec![point]),
        "f:loop@3  f.c:3  while (i < n)
  likely   unchanged: n, k
  likely   0 <= i < n
  likely   1 <= n <= 9
  likely   k >= 0
  bounded  k < 5  (to depth 20)
  likely   k != i  (holds on 4 of 9 rows)
"
    );
}

#[test]
fn points_without_facts_are_brief_and_names_cannot_steer_the_terminal() {
    assert_eq!(view(vec![point("a\x1b[2J\n", &[])]), "a\\u{1b}[2J\\n  9 samples  (no facts)\n");
    let many = (0..7).map(|n| point(&format!("p{n}"), &[]));
    assert_eq!(
        view(many.chain([point("q", &["i == 0"])]).collect()),
        "q  9 samples\n  likely   i == 0\n\nNo facts at 7 points: p0, p1, p2, p3, p4, ...\n"
    );
}
