//! The interpreter. It runs on exact numbers, from one cut to the next.

use std::cell::Cell;
use std::sync::Arc;

use invaria_logic::{Formula, Op, Term, Value, Var};
use smallvec::SmallVec;

use crate::{CheckId, Command, Function, Location, PointId, PredicateId, Site, Task};

/// A run stops when a number has more bits than this.
const MAX_BITS: usize = 1024;
/// A run stops when calls nest deeper than this.
const MAX_CALLS: usize = 2000;

/// Makes a run's choices, and watches it.
pub trait Environment {
    /// The value that `var` gets at an `Input` or `Approximate` edge.
    fn choose(&mut self, site: Site, var: Var) -> Value;

    /// Values of `chosen` under which `holds`, a formula over them alone, or none to leave the edge.
    fn solve(&mut self, _site: Site, chosen: &[Var], _holds: &Formula) -> Option<Vec<Value>> {
        chosen.is_empty().then(Vec::new)
    }

    /// Which of the `count` relations that leave a location to try first.
    fn pick(&mut self, _count: usize) -> usize {
        0
    }

    /// Whether the run may copy so many elements at once.
    fn affords(&mut self, _elements: u64) -> bool {
        true
    }

    /// The run passes a point.
    fn observe(&mut self, _point: PointId, _machine: &Machine) {}

    /// The run has taken an edge.
    fn passed(&mut self, _site: Site, _machine: &Machine) {}
}

/// Why a run is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// The start function returned.
    Returned,
    /// No edge can be taken, as after a failed assumption.
    Blocked,
    /// A check failed.
    Failed(CheckId),
    /// A value is too large or undefined, or calls nest too deeply.
    Abandoned,
}

#[derive(Clone, Default)]
struct Slot {
    value: Option<Value>,
    /// Whether the value comes from an approximated one.
    approximate: bool,
}

/// A call in progress, and the values that the callee's locals had before it.
struct Frame {
    site: Site,
    saved: Vec<Slot>,
}

/// A run in progress.
pub struct Machine<'a> {
    task: &'a Task<'a>,
    /// The locals that each routine assigns.
    locals: Vec<Vec<Var>>,
    slots: Vec<Slot>,
    frames: Vec<Frame>,
    place: (usize, Location),
    /// The number of edges taken since the machine was made.
    pub steps: u64,
    /// Whether some test of this run has read an approximated value.
    pub approximate: bool,
    /// The first overflow that this run went past.
    pub overflow: Option<CheckId>,
}

impl<'a> Machine<'a> {
    /// A machine at the start of a run.
    pub fn new(task: &'a Task<'a>) -> Machine<'a> {
        let is_local =
            |var: &Var| !task.program.variables.get(var.index()).is_some_and(|own| own.global);
        let locals = task.routines.iter().map(|routine| {
            let assigned = routine.graph.edges.iter().flat_map(|edge| edge.command.targets());
            let all: std::collections::BTreeSet<_> =
                assigned.chain(routine.graph.parameters.clone()).collect();
            all.into_iter().filter(is_local).collect()
        });
        let slots = vec![Slot::default(); task.scope.len()];
        let place = (0, Function::ENTRY);
        Machine {
            task,
            locals: locals.collect(),
            slots,
            frames: Vec::new(),
            place,
            steps: 0,
            approximate: false,
            overflow: None,
        }
    }

    /// Goes back to the start.
    pub fn restart(&mut self) {
        self.frames.clear();
        (self.place, self.approximate, self.overflow) = ((0, Function::ENTRY), false, None);
    }

    /// Goes to a cut, with `values` for its parameters. The calls in progress stay as they are.
    pub fn jump(&mut self, predicate: PredicateId, values: &[Value]) {
        let predicate = &self.task.predicates[predicate];
        self.place = predicate.cut.expect("only a cut can be jumped to");
        for (var, value) in predicate.parameters.iter().zip(values) {
            self.slots[var.index()].value = Some(value.clone());
        }
    }

    /// The value of `var`, if it has been assigned.
    pub fn value(&self, var: Var) -> Option<Value> {
        self.slots[var.index()].value.clone()
    }

    /// Whether the value of `var` comes from an approximated one.
    pub fn is_approximate(&self, var: Var) -> bool {
        self.slots[var.index()].approximate
    }

    /// The number of calls in progress.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// Runs to the next cut. Every cycle has one, so this ends.
    pub fn advance(&mut self, environment: &mut impl Environment) -> Result<PredicateId, End> {
        loop {
            self.steps += 1;
            if self.place.1 == Function::EXIT {
                self.leave()?;
            } else {
                let site = self.step(environment)?;
                environment.passed(site, self);
            }
            if let Some(predicate) = self.task.routines[self.place.0].cuts[self.place.1] {
                return Ok(predicate);
            }
        }
    }

    fn step(&mut self, environment: &mut impl Environment) -> Result<Site, End> {
        let (index, routine) = (self.place.0, &self.task.routines[self.place.0]);
        let edges = &routine.outgoing[self.place.1];
        let open =
            edges.len() > 1 && !matches!(routine.graph.edges[edges[0]].command, Command::Assume(_));
        let (later, first) = edges.split_at(if open { environment.pick(edges.len()) } else { 0 });
        for &number in first.iter().chain(later) {
            let edge = &routine.graph.edges[number];
            self.place = (index, edge.to);
            if self.take((index, number), &edge.command, environment)? {
                return Ok((index, number));
            }
        }
        Err(End::Blocked)
    }

    /// Carries out `command`, unless its edge cannot be taken.
    fn take(
        &mut self,
        site: Site,
        command: &Command,
        environment: &mut impl Environment,
    ) -> Result<bool, End> {
        match command {
            Command::Assign(updates) => {
                for (_, term) in updates {
                    if let Some((Op::Copy, [.., count])) = term.as_app()
                        && let Some(Value::Int(count)) = self.evaluate(count)?.value
                        && !environment
                            .affords(count.to_i64().map_or(u64::MAX, |own| own.max(0) as u64))
                    {
                        return Err(End::Abandoned);
                    }
                }
                self.assign(updates)?
            }
            Command::Assume(formula) => return self.test(formula),
            Command::Check(check, formula) if self.task.ignores(*check) => {
                if self.overflow.is_none() && self.test(formula) == Ok(false) {
                    self.overflow = Some(*check);
                }
            }
            Command::Check(check, formula) => {
                return self.test(formula)?.then_some(true).ok_or(End::Failed(*check));
            }
            Command::Input { var, .. } | Command::Approximate(var) => {
                let approximate = matches!(command, Command::Approximate(_));
                self.slots[var.index()] =
                    Slot { value: Some(environment.choose(site, *var)), approximate };
            }
            Command::Relation { chosen, holds, updates } => {
                let open = holds.substitute(|var| {
                    self.value(var).filter(|_| !chosen.contains(&var)).map(Term::Const)
                });
                let values =
                    if open == Term::FALSE { None } else { environment.solve(site, chosen, &open) };
                let Some(values) = values else { return Ok(false) };
                for (var, value) in chosen.iter().zip(values) {
                    self.slots[var.index()] = Slot { value: Some(value), approximate: false };
                }
                return Ok(self.test(holds)? && self.assign(updates).map(|()| true)?);
            }
            Command::Observe(point) => environment.observe(*point, self),
            Command::Call { .. } if self.frames.len() == MAX_CALLS => return Err(End::Abandoned),
            Command::Call { callee, arguments, .. } => {
                let values = arguments
                    .iter()
                    .map(|term| self.evaluate(term))
                    .collect::<Result<Vec<_>, _>>()?;
                let saved = self.locals[*callee]
                    .iter()
                    .map(|var| std::mem::take(&mut self.slots[var.index()]));
                self.frames.push(Frame { site, saved: saved.collect() });
                self.store(&self.task.routines[*callee].graph.parameters, values);
                self.place = (*callee, Function::ENTRY);
            }
        }
        Ok(true)
    }

    fn leave(&mut self) -> Result<(), End> {
        let Frame { site: (caller, edge), saved } = self.frames.pop().ok_or(End::Returned)?;
        let (callee, edge) = (self.place.0, &self.task.routines[caller].graph.edges[edge]);
        let returned = self.task.routines[callee].graph.results.iter();
        let values = returned.map(|var| self.slots[var.index()].clone()).collect();
        for (var, slot) in self.locals[callee].iter().zip(saved) {
            self.slots[var.index()] = slot;
        }
        if let Command::Call { results, .. } = &edge.command {
            self.store(results, values);
        }
        self.place = (caller, edge.to);
        Ok(())
    }

    fn store(&mut self, targets: &[Var], values: Vec<Slot>) {
        targets.iter().zip(values).for_each(|(var, slot)| self.slots[var.index()] = slot);
    }

    fn assign(&mut self, updates: &[(Var, Term)]) -> Result<(), End> {
        // An array is changed in place, so that filling one takes linear time.
        let change = |(var, term): &(Var, Term)| match term.as_app() {
            Some((Op::Store, [Term::Var(array), at, value])) if array == var => {
                Ok((Some(self.evaluate(at)?), self.evaluate(value)?))
            }
            _ => Ok((None, self.evaluate(term)?)),
        };
        let changes: SmallVec<[_; 2]> = updates.iter().map(change).collect::<Result<_, End>>()?;
        for ((var, _), (at, value)) in updates.iter().zip(changes) {
            let slot = &mut self.slots[var.index()];
            let Some(at) = at else {
                *slot = value;
                continue;
            };
            slot.approximate |= at.approximate || value.approximate;
            let (Some(Value::Array(array)), Some(Value::Int(at)), Some(value)) =
                (&mut slot.value, at.value, value.value)
            else {
                return Err(End::Abandoned);
            };
            // A write through a pointer leaves all but one of its possible targets as they are.
            if *array.get(&at) != value {
                Arc::make_mut(array).set(at, value);
            }
        }
        Ok(())
    }

    fn test(&mut self, formula: &Formula) -> Result<bool, End> {
        let outcome = self.evaluate(formula)?;
        self.approximate |= outcome.approximate;
        Ok(outcome.value == Some(true.into()))
    }

    fn evaluate(&self, term: &Term) -> Result<Slot, End> {
        let approximate = Cell::new(false);
        let value = term.evaluate_in(&|var: Var| {
            let slot = &self.slots[var.index()];
            approximate.set(approximate.get() | slot.approximate);
            slot.value.as_ref()
        });
        let bits = match value.as_ref().ok_or(End::Abandoned)? {
            Value::Int(number) => number.bits(),
            Value::Real(number) => (number.numerator().bits() + number.denominator().bits()) / 4,
            _ => 0,
        };
        if bits > MAX_BITS {
            Err(End::Abandoned)
        } else {
            Ok(Slot { value, approximate: approximate.get() })
        }
    }
}
