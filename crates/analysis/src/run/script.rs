//! The choices that make up a run, and their replay.

use std::collections::BTreeMap;

use invaria_base::Budget;
use invaria_logic::{Array, Formula, Op, Term, Value, Var};
use invaria_math::Int;
use invaria_program::{CheckId, Command, End, Environment, Location, Machine, Routine, Site, Task};

/// The most edges that a replay takes.
const MAX_STEPS: u64 = 60_000_000;
/// The most inputs in a counterexample.
const MAX_INPUTS: usize = 100_000;
/// The legs that may be replayed to make a counterexample smaller, and how many a start counts as.
const STEPS_TO_SHRINK: u64 = 20_000;
const STEPS_TO_START: u64 = 100;
/// How many lines at the end of a failing run are kept.
const PATH_LINES: usize = 200;

/// What is chosen on the way from one cut to the next.
pub type Choices = Vec<(Site, Vec<Value>)>;

/// The choices of a run, leg by leg, each with the number of legs in a row that make them.
#[derive(Clone, Debug, Default)]
pub struct Script(pub Vec<(Choices, u64)>);

/// A run that fails, as the interpreter has confirmed it.
#[derive(Clone, Debug, PartialEq)]
pub struct Counterexample {
    /// The check that fails.
    pub check: CheckId,
    /// The inputs, in the order in which they are read.
    pub inputs: Vec<Input>,
    /// The last source lines that the run passes.
    pub path: Vec<u32>,
}

/// One value that a run reads.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// The variable, or the call that returns it.
    pub name: String,
    /// The variable that receives it.
    pub var: Var,
    /// The value.
    pub value: Value,
    /// The source line.
    pub line: u32,
}

pub fn chosen(choices: &Choices, site: Site) -> Option<&Vec<Value>> {
    choices.iter().find(|(own, _)| *own == site).map(|(_, values)| values)
}

impl Script {
    pub fn push(&mut self, choices: Choices, times: u64) {
        match self.0.last_mut() {
            Some((last, count)) if *last == choices => *count += times,
            _ => self.0.push((choices, times)),
        }
    }

    /// The number of legs.
    pub fn length(&self) -> u64 {
        self.0.iter().map(|(_, times)| times).sum()
    }

    /// The failure that the script leads to, with the first inputs as small as are easily found.
    pub fn failure(&self, task: &Task, budget: &mut Budget) -> Option<Counterexample> {
        let (mut script, mut best) = (self.clone(), self.replay(task, budget)?);
        let spare = &mut budget.deadline().budget(STEPS_TO_SHRINK);
        for at in
            0..self.0.first().filter(|(_, times)| *times == 1).map_or(0, |(first, _)| first.len())
        {
            let [Value::Int(value)] = &self.0[0].0[at].1[..] else { continue };
            let sizes = [Int::ZERO].into_iter().chain((0..).map(Int::power_of_two));
            for size in sizes.take_while(|size| *size < value.abs()) {
                let mut smaller = script.clone();
                smaller.0[0].0[at].1 = vec![if value.is_negative() { -size } else { size }.into()];
                if spare.spend(STEPS_TO_START).is_ok()
                    && let Some(failure) =
                        smaller.replay(task, spare).filter(|own| own.check == best.check)
                {
                    (script, best) = (smaller, failure);
                    break;
                }
            }
        }
        Some(best)
    }

    /// Runs the script edge by edge, and gives the first failure, an overflow included. There is
    /// none if the way there depends on a value that is not modelled.
    pub fn replay(&self, task: &Task, budget: &mut Budget) -> Option<Counterexample> {
        let mut machine = Machine::new(task);
        let mut replay = Replay {
            task,
            choices: &Vec::new(),
            inputs: Vec::new(),
            cells: BTreeMap::new(),
            path: Vec::new(),
            complete: true,
        };
        for choices in self.0.iter().flat_map(|(choices, times)| (0..*times).map(move |_| choices))
        {
            replay.choices = choices;
            let end = machine.advance(&mut replay).err();
            let failed = machine.overflow.or(if let Some(End::Failed(check)) = end {
                Some(check)
            } else {
                None
            });
            if machine.approximate
                || !replay.complete
                || machine.steps > MAX_STEPS
                || replay.inputs.len() > MAX_INPUTS
            {
                break;
            } else if let Some(check) = failed {
                let mut path = replay.path.split_off(replay.path.len().saturating_sub(PATH_LINES));
                path.push(task.program.checks[check].position.line as u32);
                path.dedup();
                return Some(Counterexample { check, inputs: replay.into_inputs(), path });
            } else if end.is_some() || budget.spend(1).is_err() {
                break;
            }
        }
        None
    }
}

struct Replay<'a> {
    task: &'a Task<'a>,
    choices: &'a Choices,
    inputs: Vec<Input>,
    /// For each array that is an input, its place among the inputs and the cells that were read.
    cells: BTreeMap<Var, (usize, Array)>,
    path: Vec<u32>,
    /// Whether the script had every value that was asked for, within its range.
    complete: bool,
}

impl Replay<'_> {
    /// Notes the cells of input arrays that the edges from `location` read.
    fn note_reads(&mut self, routine: &Routine, location: Location, machine: &Machine) {
        let terms = routine.outgoing[location]
            .iter()
            .flat_map(|&edge| routine.graph.edges[edge].command.terms());
        for read in terms.flat_map(Term::subterms) {
            if let Some((Op::Select, [Term::Var(array), index])) = read.as_app()
                && let Some((place, cells)) = self.cells.get_mut(array)
                && let Value::Array(whole) = &self.inputs[*place].value
                && let Some(Value::Int(index)) = index
                    .evaluate(&|var| var.bound_depth().is_none().then(|| machine.value(var))?)
            {
                cells.set(index.clone(), whole.get(&index).clone());
            }
        }
    }

    /// The inputs, with each array cut down to the cells that were read.
    fn into_inputs(mut self) -> Vec<Input> {
        for (place, cells) in self.cells.into_values() {
            self.inputs[place].value = Value::Array(cells.into());
        }
        self.inputs.retain(
            |input| !matches!(&input.value, Value::Array(cells) if cells.written().len() == 0),
        );
        self.inputs
    }
}

impl Environment for Replay<'_> {
    fn choose(&mut self, site: Site, var: Var) -> Value {
        let value = chosen(self.choices, site).map(|values| values[0].clone());
        let range = self.task.program.variable(var).range.as_ref();
        let is_inside = |value: &Value| {
            range
                .zip(value.as_int())
                .is_none_or(|(range, value)| (&range.low..=&range.high).contains(&value))
        };
        let fits = |value: &Value| match value {
            Value::Array(array) => array.written().all(|(_, value)| is_inside(value)),
            _ => is_inside(value),
        };
        self.complete &= value.as_ref().is_some_and(fits);
        value.unwrap_or(0.into())
    }

    fn solve(&mut self, site: Site, _: &[Var], _: &Formula) -> Option<Vec<Value>> {
        chosen(self.choices, site).cloned()
    }

    fn passed(&mut self, (routine, edge): Site, machine: &Machine) {
        if machine.overflow.is_some() {
            return;
        }
        let routine = &self.task.routines[routine];
        let edge = &routine.graph.edges[edge];
        let read = match &edge.command {
            // A call takes its turn in a harness even if its result is not used.
            Command::Input { var, name }
                if name.ends_with(')') || routine.is_live(*var, edge.to) =>
            {
                vec![(*var, &name[..])]
            }
            Command::Relation { updates, .. } => {
                updates.iter().map(|(var, _)| (*var, self.task.scope.name(*var))).collect()
            }
            _ => Vec::new(),
        };
        let input = |(var, name): (Var, &str)| {
            Some(Input { name: name.into(), var, value: machine.value(var)?, line: edge.line })
        };
        for input in read.into_iter().filter_map(input) {
            if input.var.sort.element().is_some() {
                self.cells.insert(input.var, (self.inputs.len(), Array::repeating(vec![0.into()])));
            }
            self.inputs.push(input);
        }
        if !self.cells.is_empty() {
            self.note_reads(routine, edge.to, machine);
        }
        if edge.line > 0 && self.path.last() != Some(&edge.line) {
            self.path.push(edge.line);
            if self.path.len() > 16 * PATH_LINES {
                self.path.drain(..15 * PATH_LINES);
            }
        }
    }
}
