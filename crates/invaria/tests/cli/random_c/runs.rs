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
static int *kept_int;
static void (*kept_routine)(void);
void poke(void *to) { ++*(int *)to; }
void keep(void *to) { kept_int = to; }
void *kept(void) { return kept_int; }
void touch_kept(void) { ++*kept_int; }
void keep_routine(void (*routine)(void)) { kept_routine = routine; }
void call_kept(void) { kept_routine(); }
const char *__asan_default_options(void) { return "detect_leaks=0:abort_on_error=1:symbolize=0"; }
#define main tested
#include "program.c"
#undef main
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
    /// The values that the driver of a library has printed.
    pub inputs: Vec<(String, Value)>,
    pub rows: Vec<Row>,
    pub outcome: Outcome,
}

/// Compiles the `program.c` in `folder`, so that it prints each `vtrace` and traps where undefined.
pub fn compile(generated: &Generated, folder: &Path) -> Result<PathBuf, String> {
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
    let driver = &generated.driver;
    harness += &format!("int main(int argc, char **argv) {{\nwords = argv + 1;\n{driver}\n}}\n");
    std::fs::write(folder.join("harness.c"), harness).unwrap();
    let flags = "-w -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error \
        -ffp-contract=off harness.c -o program -lm";
    let flags =
        flags.split_whitespace().chain(generated.is_hazardous.then_some("-fsanitize=address"));
    let output = Command::new("cc").args(flags).current_dir(folder).output().unwrap();
    let errors = || String::from_utf8_lossy(&output.stderr).into_owned();
    output.status.success().then(|| folder.join("program")).ok_or_else(errors)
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
    let input = |line: &str| {
        let (name, numbers) = line.strip_prefix("input ")?.split_once(' ')?;
        let list = || numbers.split(',').map(value).collect::<Option<_>>().map(Value::Sequence);
        Some((name.to_owned(), if numbers.contains(',') { list()? } else { value(numbers)? }))
    };
    let text = String::from_utf8(output.stdout).unwrap();
    let rows = text.lines().filter(|line| line.starts_with("vtrace")).map(row).collect();
    Run { inputs: text.lines().filter_map(input).collect(), rows, outcome }
}

struct Observer<'a> {
    task: &'a Task<'a>,
    inputs: std::slice::Iter<'a, i32>,
    rows: Vec<Row>,
    /// Whether a branch has rested on a value that was made up, so that the run need not be the real one.
    is_lost: bool,
}

impl<'a> Observer<'a> {
    fn command(&self, (routine, edge): Site) -> &'a Step {
        &self.task.routines[routine].graph.edges[edge].command
    }
}

impl Environment for Observer<'_> {
    fn choose(&mut self, site: Site, var: Var) -> Value {
        if let Step::Input { name, .. } = self.command(site) {
            if name.contains("nondet") {
                return self.inputs.next().map_or(0, |own| *own).into();
            }
            // Fresh memory is written before it is read.
            self.is_lost |= is_unrepeatable(name);
        }
        let usual = self.task.program.variable(var).usual.as_ref().map(|own| own.low.clone());
        let value = Value::Int(usual.unwrap_or_default());
        if var.sort.element().is_some() {
            Value::Array(Arc::new(Array::repeating(vec![value])))
        } else {
            value
        }
    }

    fn passed(&mut self, site: Site, machine: &Machine) {
        if let Step::Assume(test) = self.command(site) {
            self.is_lost |= test.occurrences().any(|var| machine.is_approximate(var));
        }
    }

    fn observe(&mut self, point: PointId, machine: &Machine) {
        let Program { points, variables, .. } = self.task.program;
        let value = |&var: &Var| {
            let faithful = variables[var.index()].faithful.as_ref();
            let is_finite =
                faithful.is_none_or(|own| own.holds(&|var| machine.value(var)) == Some(true));
            let value = machine.value(var).filter(|_| is_finite && !machine.is_approximate(var))?;
            Some(value.to_rat().map_or(value, Value::from))
        };
        if !self.is_lost {
            self.rows.push((
                points[point].name.clone(),
                points[point].variables.iter().map(value).collect(),
            ));
        }
    }
}

/// Whether a compiled run cannot be given the input called `name`.
pub fn is_unrepeatable(name: &str) -> bool {
    name.contains("fickle") || name.contains("kept()")
}

/// The rows at all points while the run is the real one, and how it ends if it stays so.
pub fn interpret(task: &Task, inputs: &[i32]) -> (Vec<Row>, Option<End>) {
    let mut observer = Observer { task, inputs: inputs.iter(), rows: Vec::new(), is_lost: false };
    let mut machine = Machine::new(task);
    while !observer.is_lost {
        if let Err(end) = machine.advance(&mut observer) {
            // A product beyond the largest `double` is too large for the interpreter.
            let is_infinite =
                end == End::Abandoned && task.scope.vars().any(|own| own.sort == Sort::Real);
            let is_real = !observer.is_lost && !machine.approximate && !is_infinite;
            return (observer.rows, is_real.then_some(end));
        }
    }
    (observer.rows, None)
}
