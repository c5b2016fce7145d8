//! The checker keeps exactly what is inductive.

use invaria_base::{Budget, Position};
use invaria_logic::Sort;
use invaria_program::horn::System;
use invaria_program::{Check, CheckKind, Command, Entry, Function, Program, Task, Variable};
use invaria_proof::{Effort, Lemma, Proof};

/// `x = y = 0; loop { assert(y <= x); x++; if (x > 5) y++; }`
fn program() -> Program {
    let mut program = Program::default();
    let [x, y] = ["x", "y"].map(|name| program.declare(name, Sort::Int, Variable::default()));
    let term = |text| program.scope.parse(text).unwrap();
    let mut graph = Function::new("main");
    let head =
        graph.append(Function::ENTRY, Command::Assign(vec![(x, 0.into()), (y, 0.into())]), 1);
    let body = graph.append(head, Command::Check(0, term("y <= x")), 2);
    graph.connect(
        body,
        head,
        Command::Assign(vec![(x, term("x + 1")), (y, term("x >= 5 ? y + 1 : y"))]),
        3,
    );
    program.functions.push(graph);
    program.checks.push(Check {
        kind: CheckKind::Assert,
        function: 0,
        position: Position::line("a.c", 2),
        text: String::new(),
    });
    program.entries.push(Entry { start: 0, function: 0, alone: false });
    program
}

/// The candidates that are kept, and whether the assertion follows. `WHEN : FACT` is a case.
fn kept(candidates: &[&str], steps: u64) -> (Vec<String>, bool) {
    let program = program();
    let system = System::new(&Task::new(&program, &program.entries[0], &[CheckKind::Assert]));
    let lemmas = candidates.iter().map(|text| {
        let mut parts: Vec<_> =
            text.split(':').map(|part| program.scope.parse(part).unwrap()).collect();
        Lemma { predicate: 0, fact: parts.pop().unwrap(), when: parts }
    });
    let effort =
        &mut Effort { budget: &mut Budget::unlimited(), steps_per_goal: steps, solver: None };
    let mut proof = Proof::new(&system);
    proof.extend(lemmas, effort);
    (
        proof.facts(0).iter().map(|fact| program.scope.text(fact)).collect(),
        proof.passes(0, effort).is_ok(),
    )
}

#[test]
fn a_lemma_falls_with_the_lemma_that_it_leans_on() {
    assert_eq!(kept(&["y == 0", "x <= 3", "x >= 0"], 1000), (vec!["x >= 0".into()], false));
}

#[test]
fn cases_are_proved_together_or_not_at_all() {
    let cases = ["x <= 5 : y == 0", "x > 5 : y == x - 5", "x >= 0"];
    assert_eq!(kept(&cases, 1000).0.len(), 3);
    assert!(kept(&cases, 1000).1);
    assert_eq!(kept(&cases[1..], 1000).0, ["x >= 0"]);
}

#[test]
fn what_there_is_no_effort_for_is_not_proved() {
    assert_eq!(kept(&["x >= 0"], 0), (Vec::new(), false));
}
