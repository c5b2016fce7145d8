//! Every method on seeded random models.

use std::cmp::Ordering;

use fastrand::Rng;
use invaria_analysis::linear::{Method, Model};
use invaria_base::Deadline;
use invaria_front::sting;
use invaria_program::Task;
use invaria_program::horn::System;
use itertools::Itertools;

fn random_model(random: &mut Rng) -> String {
    let transition = |index: usize| {
        let (from, to) = (random.usize(..=index.min(1)), random.usize(..3));
        let guard = format!(
            "{} {} {}",
            ["x", "y", "x - z"][random.usize(..3)],
            ["<=", ">=", "<", "!="][random.usize(..4)],
            random.i32(-2..9)
        );
        let updates = ["x", "y", "z"].map(|name| match random.u32(..8) {
            0 => format!("'{name} = {}", random.i32(0..3)),
            1 => format!("'{name} >= {name}"),
            2 => format!("'{name} = {name} + y"),
            _ => format!("'{name} = {name} + {}", random.i32(-1..3)),
        });
        format!("transition t: l{from}, l{to}, {guard} {}", updates.join(" "))
    };
    format!(
        "variable [x y z] location l0 x = 0 0 <= y <= 2 z = y {} end",
        (0..4).map(transition).join(" ")
    )
}

#[test]
fn the_checker_proves_all_that_is_found_and_auto_is_the_strongest() {
    let (deadline, mut gains) = (Deadline::default(), 0);
    for seed in 0..60 {
        let text = random_model(&mut Rng::with_seed(seed));
        let program = sting::read("random.in", &text).unwrap().program;
        let system = System::new(&Task::new(&program, &program.entries[0], &[]));
        let model = Model::new(&system, 1, &deadline);
        let solutions = model.solve_each(&Method::ALL);
        for (method, found) in Method::ALL.into_iter().zip(&solutions) {
            let mut checked = found.clone();
            model.check(&mut checked, &deadline);
            for predicate in 0..system.predicates.len() {
                assert_eq!(
                    checked.compare(found, predicate),
                    Some(Ordering::Equal),
                    "{method} {text}"
                );
                if Method::CLASSIC.contains(&method) {
                    let order = solutions[0].compare(found, predicate);
                    assert!(order.is_some_and(Ordering::is_le), "{method} {text}");
                    gains += usize::from(order == Some(Ordering::Less));
                }
            }
        }
    }
    assert!(gains > 20, "auto was stronger only {gains} times");
}
