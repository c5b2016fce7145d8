//! Runs of a generated program, compiled and interpreted.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use invaria_logic::{Array, Sort, Value, Var};
use invaria_math::Rat;
use invaria_program::{
    CheckKind, Command as Step, End, Environment, Machine, PointId, Program, Site, Task,
};
use itertools::Itertools;

use super::generate::Generated;

pub const ALL_CHECKS: [CheckKind; 4] =
    [CheckKind::Assert, CheckKind::Division, CheckKind::Bounds, CheckKind::Overflow];

const HARNESS: &str = r#"
int dprintf(int, const char *, ...), atoi(const char *);
void _exit(int);
static char **words;
int __VERIFIER_nondet_int(void) { return *words ? atoi(*words++) : 0; }
#define __VERIFIER_assert(holds) ((holds) ? (void)0 : _exit(1 + __LINE__ % 255))
#define __VERIFIER_assume(holds) ((holds) ? (void)0 : _exit(0))
#define main tested
#include "program.c"
#undef main
int main(int argc, char **argv) { words = argv + 1; return tested(); }
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Done,
    /// At a line, modulo 255.
    AssertionFailed(u64),
    Undefined,
}

/// The name of a point, and the values of its variables. An infinity or a NaN is none.
pub type Row = (String, Vec<Option<Value>>);

#[derive(Debug)]
pub struct Run {
    pub rows: Vec<Row>,
    pub outcome: Outcome,
}

/// Compiles the `program.c` in `folder`, so that it prints each `vtrace` and traps where undefined.
pub fn compile(generated: &Generated, folder: &Path) -> PathBuf {
    let mut harness = HARNESS.to_owned();
    for (number, types) in generated.traces.iter().enumerate() {
        let parameters = types.iter().enumerate().map(|(at, ty)| format!("{ty} t{at}")).join(", ");
        let (formats, values): (String, String) = (types.iter().enumerate())
            .map(|(at, ty)| match *ty {
                "double" => (" f%llu", format!(", *(unsigned long long *)&t{at}")),
                "long long" => (" %lld", format!(", t{at}")),
                _ => (" %llu", format!(", t{at}")),
            })
            .unzip();
        harness += &format!(
            "void vtrace{number}({parameters}) {{ dprintf(1, \"vtrace{number}{formats}\\n\"{values}); }}\n"
        );
    }
    std::fs::write(folder.join("harness.c"), harness).unwrap();
    let flags = "-w -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error \
        -ffp-contract=off harness.c -o program -lm";
    let output =
        Command::new("cc").args(flags.split_whitespace()).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    folder.join("program")
}

pub fn execute(binary: &Path, inputs: &[i32]) -> Run {
    let output = Command::new(binary).args(inputs.iter().map(i32::to_string)).output().unwrap();
    let value = |word: &str| match word.strip_prefix('f') {
        Some(bits) => Rat::from_f64(f64::from_bits(bits.parse().unwrap())).map(Value::from),
        None => Some(Value::Int(word.parse().unwrap())),
    };
    let row = |line: &str| {
        let mut words = line.split(' ');
        (words.next().unwrap().to_owned(), words.map(value).collect())
    };
    let outcome = match output.status.code() {
        Some(0) => Outcome::Done,
        Some(code) => Outcome::AssertionFailed(code as u64 - 1),
        None => Outcome::Undefined,
    };
    Run { rows: String::from_utf8(output.stdout).unwrap().lines().map(row).collect(), outcome }
}

struct Observer<'a> {
    task: &'a Task<'a>,
    inputs: std::slice::Iter<'a, i32>,
    rows: Vec<Row>,
    /// Whether a value was made up, after which the run need not be the real one.
    has_guessed: bool,
}

impl Environment for Observer<'_> {
    fn choose(&mut self, (routine, edge): Site, var: Var) -> Value {
        let usual = self.task.program.variable(var).usual.as_ref().map(|own| own.low.clone());
        match &self.task.routines[routine].graph.edges[edge].command {
            // Fresh memory is written before it is read, and no array is forgotten without a scalar.
            _ if var.sort.element().is_some() => {}
            Step::Input { .. } if usual.is_none() => {
                return self.inputs.next().map_or(0, |own| *own).into();
            }
            _ => self.has_guessed |= usual != Some(1.into()),
        }
        let value = Value::Int(usual.unwrap_or_default());
        if var.sort.element().is_some() {
            Value::Array(Arc::new(Array::repeating(vec![value])))
        } else {
            value
        }
    }

    fn observe(&mut self, point: PointId, machine: &Machine) {
        let Program { points, variables, .. } = self.task.program;
        let value = |&var: &Var| {
            let faithful = variables[var.index()].faithful.as_ref();
            let is_finite =
                faithful.is_none_or(|own| own.holds(&|var| machine.value(var)) == Some(true));
            let value = machine.value(var).filter(|_| is_finite)?;
            Some(value.to_rat().map_or(value, Value::from))
        };
        if !self.has_guessed {
            self.rows.push((
                points[point].name.clone(),
                points[point].variables.iter().map(value).collect(),
            ));
        }
    }
}

/// The rows at all points up to the first guess, and how the run ends if it has none.
pub fn interpret(task: &Task, inputs: &[i32]) -> (Vec<Row>, Option<End>) {
    let mut observer =
        Observer { task, inputs: inputs.iter(), rows: Vec::new(), has_guessed: false };
    let mut machine = Machine::new(task);
    while !observer.has_guessed {
        if let Err(end) = machine.advance(&mut observer) {
            // A product beyond the largest `double` is too large for the interpreter.
            let is_infinite =
                end == End::Abandoned && task.scope.vars().any(|own| own.sort == Sort::Real);
            return (observer.rows, Some(end).filter(|_| !observer.has_guessed && !is_infinite));
        }
    }
    (observer.rows, None)
}
