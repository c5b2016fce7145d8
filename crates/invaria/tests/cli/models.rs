//! StInG's models, and `invaria lsting`.

use std::fs::File;

use crate::workspace::{Outcome, Workspace};

fn run(model: &str, options: &str) -> Outcome {
    Workspace::with(&[("m.in", model)]).run(&format!("m.in {options}"))
}

/// The facts of each location, joined on one line.
fn facts(model: &str, options: &str) -> Vec<String> {
    let outcome = run(model, &format!("--format json {options}"));
    assert_eq!(outcome.code, 0, "{outcome:?}");
    let report: invaria::Report = serde_json::from_str(&outcome.out).unwrap();
    let line = |point: &invaria::report::Point| {
        assert!(point.invariants.iter().all(|fact| fact.status == invaria::report::Status::Proved));
        let texts: Vec<_> = point.invariants.iter().map(|fact| fact.text.as_str()).collect();
        format!("{}: {}", point.name, texts.join(", "))
    };
    report.points.iter().map(line).collect()
}

const DOUBLING: &str = "variable [x y] location l x = 1 y = 2
    transition t: l, 'x = 2*x + y 'y = x + 2*y end";

#[test]
fn the_examples_give_what_the_docs_show() {
    let warehouse = include_str!("../../../../examples/models/warehouse.in");
    let expected =
        "open: arrived == dock + shelf + 3*vans, dock >= 0, dock <= 10, shelf >= 0, vans >= 0";
    for method in ["auto", "farkas", "ch79", "bhrz03"] {
        assert_eq!(facts(warehouse, &format!("--method {method}")), [expected]);
    }
    assert_eq!(
        facts(warehouse, "--method intervals"),
        ["open: arrived >= 0, dock >= 0, dock <= 10, shelf >= 0, vans >= 0"]
    );
    let kiln = include_str!("../../../../examples/models/kiln.in");
    assert!(facts(kiln, "")[1].contains("burn >= 15"));
    assert_eq!(run(kiln, "--jobs 1").out, run(kiln, "--jobs 3").out);
}

#[test]
fn multipliers_other_than_0_and_1_are_tried() {
    assert_eq!(facts(DOUBLING, "--method farkas"), ["l: y == x + 1, x >= 1"]);
}

#[test]
fn a_fact_may_hold_because_it_disables_a_transition() {
    let model = "variable [x y] location l x = 0 y = 0
        transition down: l, 'x = x - 1 preserve[y]
        transition wild: l, x >= 1 end";
    assert_eq!(facts(model, "--method farkas"), ["l: y == 0, x <= 0"]);
    assert_eq!(facts(model, ""), ["l: y == 0, x <= 0"]);
}

#[test]
fn compare_says_which_method_is_stronger() {
    let model = "variable [x y] location l x = 0 y = 0
        transition t: l, 'x = x + y 'y = y + 1 end";
    let out = run(model, "--compare").out;
    assert!(out.contains("note: ch79 is stronger than farkas"), "{out}");
}

#[test]
fn the_rules_of_the_language_hold() {
    let model = "variable [x y] propsteps(1)
        Location a x = 0 y = 0  location a x = 2 y = 0  location never
        invariant a x <= 5
        Transition t: a, 'x = x + 1 preserve[y]
        transition t: a, b, 'x = x
        transition absurd: a, never, x >= 1 x <= 0
        end # no newline";
    assert_eq!(
        facts(model, ""),
        ["a: y == 0, x >= 0, x <= 6", "never: false", "b: x >= 0, x <= 5"]
    );
}

#[test]
fn natural_spellings_mean_the_same() {
    let plain = "variable [x y] location l x = 0 y >= 0 y <= 3
        transition t: l, 0-1*x + 4 >= 0 'x - x - 2 = 0 preserve[y] end";
    let natural = "\u{feff}Variable [x, y]\r\nlocation l: x == 0; 0 <= y <= 1.5*2 // start\r\n\
        transition t: l, x'/2 = (x + 2)*0.5\r\n  -2x >= -8\r\n preserve [y]\r\nEND";
    assert_eq!(facts(natural, ""), facts(plain, ""));
}

#[test]
fn what_sting_misreads_is_read_right() {
    let model = "variable [x y] location l x = 0 y = 300000000000000000000
        transition t: l, m, x != 0 preserve[x y] end";
    assert_eq!(facts(model, ""), ["l: x == 0, y == 300000000000000000000", "m: false"]);
}

#[test]
fn errors_have_a_place() {
    let deep = format!("location l x = {}", "(".repeat(10_000));
    for (rest, message) in [
        ("location l x * y = 0 end", "a product of variables is not linear"),
        ("location l z = 0 end", "`z` is not a variable"),
        ("location l x' = 0 end", "only a transition can mention a primed variable"),
        ("location l x = 0 $ end", "found `$`"),
        ("location l x <= 0 -y <= 3 end", "put a `;` before it"),
        ("location l x = 0", "the file ends"),
        ("end end", "nothing after `end`"),
        (&deep, "nested more than"),
    ] {
        let outcome = run(&format!("variable [x y]\n{rest}"), "");
        assert_eq!(outcome.code, 2, "{outcome:?}");
        assert!(outcome.err.contains(message) && outcome.err.contains("m.in:2"), "{outcome:?}");
    }
}

#[test]
fn lsting_prints_stings_blocks() {
    let workspace = Workspace::with(&[("m.in", DOUBLING)]);
    let mut command = workspace.command("lsting one nobhrz03");
    let output = command.stdin(File::open(workspace.path("m.in")).unwrap()).output().unwrap();
    let out = String::from_utf8(output.stdout).unwrap();
    assert!(
        out.contains("Location:l\n# of variables2\n Initial Condition: [[ \n\n1*x -1  = 0 \n"),
        "{out}"
    );
    assert!(out.contains(" Invariant: [[ \n\n1*x -1*y  + 1  = 0 \n1*x -1 >= 0\n\n]]"), "{out}");
    assert!(out.contains("vs. CH79\nLocation :l  == \n") && !out.contains("BHRZ03"), "{out}");
}

#[test]
fn a_c_loop_gets_a_linear_invariant_without_an_option() {
    let program = "int more(void);
        int main(void) {
          int x = 0, y = 0;
          while (more()) {
            if (more()) { x += 7; y += 2; } else { x += 2; y += 1; }
          }
        }";
    let out = Workspace::with(&[("a.c", program)]).run("a.c --solver none").out;
    assert!(out.contains("proved   2*y <= x") && out.contains("proved   2*x <= 7*y"), "{out}");
}
