//! The forward and the backward polyhedral pass, on programs in Banal's language.

use invaria_analysis::linear::{Pass, cut_at, sufficient};
use invaria_base::{Budget, Deadline};
use invaria_front::banal;
use invaria_logic::{Formula, Term, implies};
use invaria_program::horn::{Head, System};
use invaria_program::{CheckKind, Task};
use invaria_proof::Proof;
use itertools::Itertools;

const DEFAULTS: [Pass; 2] = [Pass::FORWARD, Pass::BACKWARD];

/// A line for each point: its name, its invariant, and what more is needed there. The prover must
/// confirm that no clause leaves the safe sets.
fn listing(text: &str, passes: [Pass; 2], everywhere: bool) -> Vec<String> {
    let program = banal::read("test.ban", text, &Default::default(), everywhere).unwrap();
    let mut task =
        Task::new(&program, &program.entries[0], &[CheckKind::Assert, CheckKind::Division]);
    cut_at(&mut task, |_| true);
    let system = System::new(&task);
    let budget = &mut Deadline::default().budget(2_000_000);
    let found = sufficient(&task, &Proof::new(&system), passes, budget).unwrap();
    for clause in &system.clauses {
        let Some(source) = clause.source else { continue };
        let goal = match &clause.head {
            Head::Holds(head) => system.instantiate(&found.safe[head.predicate], head),
            Head::Passes(_, goal) => goal.clone(),
        };
        let premises = [&clause.constraints[..], &[found.safe[source].clone()]].concat();
        assert!(
            implies(&premises, &goal, &mut Budget::unlimited()),
            "{} in {text}",
            system.scope.text(&goal)
        );
    }
    let text = |facts: &[Formula]| program.scope.text(&Term::all(facts.to_vec()));
    let points = found.points.iter().map(|(&point, own)| (&program.points[point], own));
    let points = points.sorted_by_key(|(point, _)| &point.position);
    points
        .map(|(point, own)| {
            format!("{}: {} | {}", point.name, text(&own.invariant), text(&own.sufficient))
        })
        .collect()
}

/// What the entry needs, which must not depend on where paths are cut.
fn needed(text: &str, passes: [Pass; 2]) -> String {
    let [sparse, dense] = [false, true].map(|everywhere| {
        let lines = listing(&text.replace("; ", ";\n"), passes, everywhere);
        let entry = lines.iter().find(|line| line.starts_with("main:entry")).unwrap();
        entry.split_once(" | ").unwrap().1.to_owned()
    });
    assert_eq!(sparse, dense, "{text}");
    sparse
}

#[test]
fn every_point_gets_an_invariant_and_a_condition() {
    let text = "integer j = [0;10];
        void main() {
            integer i = 0;
            while (i < 100) {
                i++;
                j += [0;1];
            }
            assert(j <= 105);
        }";
    assert_eq!(
        listing(text, DEFAULTS, true),
        [
            "main:entry: j >= 0 && j <= 10 | j <= 5",
            "main:line@3: j >= 0 && j <= 10 | j <= 5",
            "main:loop@4: j >= 0 && i >= 0 && i <= 100 && j <= i + 10 | j <= i + 5",
            "main:line@5: j >= 0 && i >= 0 && i <= 99 && j <= i + 10 | j <= i + 5",
            "main:line@6: j >= 0 && i >= 1 && i <= 100 && j <= i + 9 | j <= i + 4",
            "main:line@8: i == 100 && j >= 0 && j <= 110 | j <= 105",
            "main:exit: i == 100 && j >= 0 && j <= 105 | true"
        ]
    );
}

#[test]
fn finds_the_conditions_that_a_person_would() {
    let cases = [
        (
            "void main(integer n, integer size) { integer i = 0; while (i < n) { assert(i < size); i++; } }",
            "n <= size",
        ),
        (
            "void main(integer x, integer n) { assume(n >= 1); while (n > 0) { assert(x >= 0); n--; } }",
            "x >= 0",
        ),
        ("void main(integer x) { x += [-2;3]; assert(x >= 0 && x <= 10); }", "x >= 2 && x <= 7"),
        ("void main(real x) { assert(2 * x > 1); }", "x > 0.5"),
        ("void main(real x) { if (x < 1) assert(false); }", "x >= 1"),
        ("void main(bool b, integer x) { assert(b && x / 4 <= 2); }", "b >= 1 && x <= 11"),
        (
            "void main(integer x) { integer y = [1;3]; assume(x >= 0); assert(x * y <= 30); }",
            "x <= 10",
        ),
        ("volatile integer v = [0;2]; void main(integer x) { assert(x + v - v <= 5); }", "x <= 3"),
        (
            "integer more(integer a) { return a + 1; } void main(integer x, integer y) { assert(more(x) <= 3); assert(more(y) >= 7); }",
            "x <= 2 && y >= 6",
        ),
        ("void main(integer x) { while (true) { assert(x >= 0); x++; } }", "x >= 0"),
        ("void main(integer x) { while (true) { assert(x >= 0); x--; } }", "false"),
        (
            "void main(integer x, integer y) { while (true) { assert(x >= 0); x += y; } }",
            "x >= 0 && y >= 0",
        ),
        (
            "void main(integer x) { integer i = 0; while (i < 10) { integer k = 0; while (k < 5) { k++; x++; } i++; } assert(x <= 60); }",
            "x <= 10",
        ),
        (
            "void main(unsigned integer n) { integer b = n; while (b >= 1) { integer j = 1; integer t = 0; while (j < b) { assert(j + 1 <= n); if ([0;1] == 1) t = j; j++; } b = t; } }",
            "true",
        ),
    ];
    for (text, condition) in cases {
        assert_eq!(needed(text, DEFAULTS), condition, "{text}");
    }
}

#[test]
fn rounding_leaves_a_margin() {
    let condition = |ty| {
        needed(
            &format!("{ty} x = [0;9]; void main() {{ x = x * 0.3; assert(x <= 1.5); }}"),
            DEFAULTS,
        )
    };
    assert_eq!(condition("real"), "x <= 5");
    assert_eq!(condition("double"), "x <= 4.999999999999");
}

#[test]
fn unrolling_keeps_a_special_first_round_apart() {
    let text =
        "void main(integer y) { integer i = 0; while (i < 50) { y = 0; i++; } assert(y <= 9); }";
    let unrolled = |pass| Pass { unroll: 1, ..pass };
    assert_eq!(
        [
            needed(text, DEFAULTS),
            needed(text, [unrolled(Pass::FORWARD), Pass::BACKWARD]),
            needed(text, [Pass::FORWARD, unrolled(Pass::BACKWARD)])
        ],
        ["y <= 9", "true", "true"]
    );
}

#[test]
fn conditions_of_random_programs_are_inductive_and_safe() {
    let mut informative = 0;
    for seed in 0..60 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let text = format!(
            "void main({} x, integer y, integer z) {{ {} }}",
            ["integer", "real"][seed as usize % 2],
            block(random, 2)
        );
        let pass = |random: &mut fastrand::Rng| Pass {
            unroll: random.u32(..2),
            delay: random.u32(..3),
            refine: random.u32(..3),
        };
        let lines = listing(&text, [pass(random), pass(random)], false);
        informative += usize::from(!lines[0].ends_with("false") && !lines[0].ends_with("true"));
    }
    assert!(informative >= 20, "only {informative} conditions say anything");
}

fn block(random: &mut fastrand::Rng, depth: u32) -> String {
    let statement = |_| {
        let mut names = ["x", "y", "z"];
        random.shuffle(&mut names);
        let (a, b, k) = (names[0], names[1], random.i32(0..6));
        let test = format!(
            "{a} {} {}",
            ["<", "<=", ">", "!="][random.usize(..4)],
            [b, "7"][random.usize(..2)]
        );
        match random.u32(..if depth > 0 { 7 } else { 4 }) {
            0 => format!("assert({test});"),
            1 => format!("{a} += [0;{k}];"),
            2 => format!("{a} -= {k};"),
            3 => format!("x = {b} + {k};"),
            4 => format!("if ({test}) {{ {} }}", block(random, depth - 1)),
            _ => format!("while ({test}) {{ {} }}", block(random, depth - 1)),
        }
    };
    (0..3).map(statement).join(" ")
}
