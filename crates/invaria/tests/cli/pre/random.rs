//! Preconditions of random programs, against a search of all their runs from each small input.

use std::collections::BTreeSet;

use fastrand::Rng;
use invaria_logic::{Scope, Sort, Value, Var};
use itertools::Itertools;

const NAMES: [&str; 3] = ["a", "b", "c"];
/// The search gives up on a loop with more states than this, and on larger numbers.
const MAX_STATES: usize = 300;
const MAX_NUMBER: i64 = 100_000;

type State = [i64; 3];

/// The coefficients of the variables, and a constant.
struct Sum([i64; 4]);

enum Test {
    Compare(Sum, &'static str),
    Divides(i64, Sum),
    Any,
}

enum Statement {
    Assign(usize, Sum),
    /// Adds any number from 0 to this one.
    Raise(usize, i64),
    Assert(Test),
    Assume(Test),
    If(Test, Vec<Statement>, Vec<Statement>),
    While(Test, Vec<Statement>),
}

impl Sum {
    fn random(random: &mut Rng) -> Sum {
        let mut parts = [0, 0, 0, random.i64(-5..=5)];
        for _ in 0..random.usize(1..=2) {
            parts[random.usize(..3)] = [1, 1, -1, -1, 2][random.usize(..5)];
        }
        Sum(parts)
    }

    fn value(&self, state: &State) -> i64 {
        state.iter().zip(self.0).map(|(value, factor)| value * factor).sum::<i64>() + self.0[3]
    }

    fn text(&self) -> String {
        let parts = NAMES.iter().zip(self.0).filter(|(_, factor)| *factor != 0);
        format!(
            "({}{})",
            parts.map(|(name, factor)| format!("{factor}*{name} + ")).join(""),
            self.0[3]
        )
    }
}

impl Test {
    fn random(random: &mut Rng, may_choose: bool) -> Test {
        match random.u32(..10) {
            0 => Test::Divides(random.i64(2..=3), Sum::random(random)),
            1 | 2 if may_choose => Test::Any,
            _ => Test::Compare(Sum::random(random), ["<", ">=", ">=", "!="][random.usize(..4)]),
        }
    }

    fn can_be(&self, truth: bool, state: &State) -> bool {
        match self {
            Test::Compare(sum, "<") => (sum.value(state) < 0) == truth,
            Test::Compare(sum, ">=") => (sum.value(state) >= 0) == truth,
            Test::Compare(sum, _) => (sum.value(state) != 0) == truth,
            Test::Divides(divisor, sum) => (sum.value(state) % divisor == 0) == truth,
            Test::Any => true,
        }
    }

    fn text(&self) -> String {
        match self {
            Test::Compare(sum, sign) => format!("{} {sign} 0", sum.text()),
            Test::Divides(divisor, sum) => format!("{} % {divisor} == 0", sum.text()),
            Test::Any => "any()".into(),
        }
    }
}

fn block(random: &mut Rng, depth: u32) -> Vec<Statement> {
    (0..random.usize(1..=2)).map(|_| statement(random, depth)).collect()
}

fn step(var: usize, by: i64) -> Statement {
    let mut parts = [0, 0, 0, by];
    parts[var] = 1;
    Statement::Assign(var, Sum(parts))
}

fn statement(random: &mut Rng, depth: u32) -> Statement {
    let var = random.usize(..3);
    match random.u32(..if depth > 0 { 13 } else { 9 }) {
        0 => Statement::Assign(var, Sum::random(random)),
        1 => Statement::Raise(var, random.i64(1..=2)),
        2 | 3 => Statement::Assert(Test::random(random, false)),
        4 => Statement::Assume(Test::random(random, false)),
        5..9 => step(var, random.i64(-2..=3)),
        9..12 => {
            Statement::If(Test::random(random, true), block(random, depth - 1), block(random, 0))
        }
        _ => repetition(random, depth - 1),
    }
}

fn repetition(random: &mut Rng, depth: u32) -> Statement {
    let (test, mut body) = (Test::random(random, true), block(random, depth));
    // Most loops move towards their end.
    if let Test::Compare(Sum(parts), sign) = &test
        && let Some(var) = parts[..3].iter().position(|&factor| factor != 0)
    {
        body.push(step(var, parts[var].signum() * if *sign == "<" { 1 } else { -1 }));
    }
    Statement::While(test, body)
}

fn text(block: &[Statement]) -> String {
    let line = |statement: &Statement| match statement {
        Statement::Assign(var, sum) => format!("{} = {};", NAMES[*var], sum.text()),
        Statement::Raise(var, most) => {
            format!("{{ int d = any(); assume(0 <= d && d <= {most}); {} += d; }}", NAMES[*var])
        }
        Statement::Assert(test) => format!("assert({});", test.text()),
        Statement::Assume(test) => format!("assume({});", test.text()),
        Statement::If(test, a, b) => {
            format!("if ({}) {{\n{}}} else {{\n{}}}", test.text(), text(a), text(b))
        }
        Statement::While(test, body) => format!("while ({}) {{\n{}}}", test.text(), text(body)),
    };
    block.iter().map(|statement| line(statement) + "\n").collect()
}

/// What all the runs from one input come to.
#[derive(Default)]
struct Runs {
    fails: bool,
    gave_up: bool,
}

impl Runs {
    fn through(&mut self, block: &[Statement], states: BTreeSet<State>) -> BTreeSet<State> {
        block.iter().fold(states, |states, statement| self.after(statement, states))
    }

    fn after(&mut self, statement: &Statement, mut states: BTreeSet<State>) -> BTreeSet<State> {
        let count = states.len();
        states.retain(|state| state.iter().all(|value| value.abs() <= MAX_NUMBER) && !self.fails);
        self.gave_up |= states.len() < count;
        let side = |states: &BTreeSet<State>, test: &Test, truth| -> BTreeSet<_> {
            states.iter().copied().filter(|state| test.can_be(truth, state)).collect()
        };
        let with = |mut state: State, var: usize, value| {
            state[var] = value;
            state
        };
        match statement {
            Statement::Assign(var, sum) => {
                states.iter().map(|own| with(*own, *var, sum.value(own))).collect()
            }
            Statement::Raise(var, most) => {
                let all = states.iter().cartesian_product(0..=*most);
                all.map(|(own, by)| with(*own, *var, own[*var] + by)).collect()
            }
            Statement::Assert(test) => {
                self.fails |= !side(&states, test, false).is_empty();
                states
            }
            Statement::Assume(test) => side(&states, test, true),
            Statement::If(test, a, b) => {
                &self.through(a, side(&states, test, true))
                    | &self.through(b, side(&states, test, false))
            }
            Statement::While(test, body) => {
                let mut fresh = states.clone();
                while !fresh.is_empty() && states.len() <= MAX_STATES && !self.gave_up {
                    fresh = self.through(body, side(&fresh, test, true));
                    fresh.retain(|state| states.insert(*state));
                }
                self.gave_up |= !fresh.is_empty();
                side(&states, test, false)
            }
        }
    }
}

#[test]
fn no_input_inside_fails_and_each_outside_a_weakest_condition_can() {
    let scope: Scope = NAMES.map(|name| (name, Sort::Int)).into_iter().collect();
    let (mut inside, mut outside) = (0, 0);
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let program = [
            statement(random, 1),
            repetition(random, 1),
            Statement::Assert(Test::random(random, false)),
        ];
        let source = format!("void f(int a, int b) {{\nint c = 0;\n{}}}\n", text(&program));
        let found = super::precondition(&source, "--check assert");
        let condition = scope.parse(&found.condition.text).unwrap();
        for (a, b) in (-7..=7).cartesian_product(-7..=7) {
            let mut runs = Runs::default();
            runs.through(&program, [[a, b, 0]].into());
            let case = || format!("a = {a}, b = {b}, under {}, in\n{source}", found.condition.text);
            if condition.holds(&|var: Var| Some(Value::from([a, b][var.index()]))).unwrap() {
                assert!(!runs.fails, "unsound at {}", case());
                inside += 1;
            } else if found.weakest {
                assert!(runs.fails || runs.gave_up, "not weakest at {}", case());
                outside += usize::from(runs.fails);
            }
        }
    }
    assert!(inside > 2000 && outside > 2000, "only {inside} and {outside} inputs were judged");
}
