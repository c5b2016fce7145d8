//! Concrete runs, for samples and for failures.
//!
//! A run that an assumption blocks goes back to its last cut and solves for choices that pass, and
//! a run in a long simple loop leaps to its end. So points behind either still get samples.

mod coverage;
mod draw;
mod script;
mod seeds;
mod world;

use std::collections::BTreeMap;

use invaria_base::Budget;
use invaria_logic::{Term, Value, Var};
use invaria_math::Int;
use invaria_program::horn::{Clause, Head, System};
use invaria_program::{CheckId, End, Function, Machine, PointId, PredicateId, Task};

use crate::leap::{TURNS, longest};
use crate::states::States;
use crate::step::Step;
pub use script::{Choices, Counterexample, Input, Script};
use world::{World, variable_at};

/// The samples of fewer runs are no evidence.
const LEAST_RUNS: u32 = 8;
/// A run tries to leap after this many visits to a loop's head.
const VISITS_PER_LEAP: u32 = 12;
/// How often a blocked leg is tried again with random choices before they are solved for.
const RETRIES: u32 = 6;

/// Makes runs, and keeps what they show.
pub struct Explorer<'a> {
    system: &'a System,
    leaps: Vec<Step<'a>>,
    machine: Machine<'a>,
    world: World<'a>,
    /// Beginnings that lead where random runs do not.
    seeds: Vec<Script>,
    /// For each check that some run failed or overflowed at, the shortest such run.
    pub failures: BTreeMap<CheckId, Script>,
}

impl<'a> Explorer<'a> {
    pub fn new(
        task: &'a Task<'a>,
        system: &'a System,
        leaps: Vec<Step<'a>>,
        seed: u64,
    ) -> Explorer<'a> {
        let world = World::new(task, system, seed);
        Explorer {
            system,
            leaps,
            machine: Machine::new(task),
            world,
            seeds: Vec::new(),
            failures: BTreeMap::new(),
        }
    }

    /// The samples, by predicate.
    pub fn states(&self) -> &[States] {
        &self.world.states
    }

    /// The variables of `point` whose samples are evidence.
    pub fn witnessed(&self, point: PointId) -> Vec<Var> {
        let World { task, taken, arrivals, .. } = &self.world;
        if self.chooses() && arrivals[task.points[&point]] < LEAST_RUNS {
            return Vec::new();
        }
        coverage::witnessed(task, taken, point)
    }

    fn chooses(&self) -> bool {
        self.system.clauses.iter().any(|clause| !clause.choices.is_empty())
    }

    /// How many ways there are to start a run that random choices would miss.
    pub fn seeds(&self) -> usize {
        self.seeds.len()
    }

    /// The numbers that the program mentions, in ascending order.
    pub fn constants(&self) -> &[Int] {
        &self.world.draw.constants
    }

    /// Makes up to `runs` random runs, while the budget lasts. Bold ones use larger numbers.
    pub fn explore(&mut self, runs: usize, bold: bool, budget: &mut Budget) {
        let chooses = self.chooses();
        let runs = if chooses { runs } else { 2 };
        self.world.draw.bold = bold;
        let loops =
            self.system.predicates.iter().filter(|own| own.cut.is_some()).count().max(1) as u64;
        for run in 0..runs {
            // Most runs are cut early, for variety. A few go far, for what lies behind long loops.
            let legs = if run % 16 == 1 {
                budget.left() / if chooses { 16 } else { 2 }
            } else {
                60 * loops
            };
            // Each seed gets as many runs as pure chance does.
            let seed = self.seeds.get(run % (self.seeds.len() + 1)).cloned().unwrap_or_default();
            if budget.spend(1).is_ok() {
                self.run_like(&seed, legs.max(60 * loops), budget);
            }
        }
    }

    /// Follows `script`, and goes on at random for at most `legs` more.
    pub fn run(&mut self, script: &Script, legs: u64, budget: &mut Budget) {
        self.machine.restart();
        self.world.draw.restyle();
        self.world.visits = vec![0; self.system.predicates.len()];
        self.world.budget = budget.deadline().budget(budget.left());
        let mut run = Run { at: None, taken: Script::default() };
        let _ = self
            .follow(script, &mut run)
            .and_then(|()| (0..legs).try_for_each(|_| self.wander(&mut run)));
        let _ = budget.spend(budget.left() - self.world.budget.left());
    }

    /// Follows `script`, and keeps every state on the way.
    pub fn witness(&mut self, script: &Script, budget: &mut Budget) {
        self.world.keeps_all = true;
        self.run(script, 0, budget);
        self.world.keeps_all = false;
    }

    fn follow(&mut self, script: &Script, run: &mut Run) -> Result<(), End> {
        for (choices, times) in &script.0 {
            let mut left = *times;
            while left > 0 {
                self.leg(Some(choices.clone()), run)?;
                left -= 1;
                left -= self.leap(left as i64 - 1, run);
            }
        }
        Ok(())
    }

    fn wander(&mut self, run: &mut Run) -> Result<(), End> {
        if run.at.is_some_and(|at| self.world.visits[at].is_multiple_of(VISITS_PER_LEAP)) {
            let most = 1 << self.world.draw.random.u32(4..34);
            self.leap(most, run);
        }
        let source = run.at;
        let from = self.system.clauses.partition_point(|clause| clause.source < source);
        let clauses =
            self.system.clauses[from..].iter().take_while(|clause| clause.source == source);
        let ways: Vec<_> = clauses
            .filter(|clause| !clause.choices.is_empty() && matches!(clause.head, Head::Holds(_)))
            .collect();
        if ways.is_empty() {
            return self.leg(None, run);
        }
        let (state, depth, taken) = (
            source.and_then(|at| self.world.row(at, &self.machine)),
            self.machine.depth(),
            run.taken.mark(),
        );
        let mut planned = None;
        for attempt in 0.. {
            let end = match self.leg(planned.take(), run) {
                Err(end @ End::Blocked) => end,
                Err(end @ (End::Returned | End::Failed(_)))
                    if source.is_none() && self.world.visits.iter().all(|&n| n == 0) =>
                {
                    end
                }
                outcome => return outcome,
            };
            match (source, &state) {
                _ if attempt > RETRIES || self.world.made.is_empty() && attempt == 0 => {
                    return Err(end);
                }
                (None, _) => self.machine.restart(),
                (Some(at), Some(state)) if self.machine.depth() == depth => {
                    self.machine.jump(at, state)
                }
                _ => return Err(end),
            }
            run.taken.rewind(taken);
            if attempt == RETRIES {
                planned = Some(self.solve(&ways, state.as_deref().unwrap_or_default()).ok_or(end)?);
            } else if source.is_none() {
                self.world.draw.restyle();
            }
        }
        unreachable!("the attempts end by returning")
    }

    /// Choices under which one of `ways` can be taken from `state`.
    fn solve(&mut self, ways: &[&Clause], state: &[Value]) -> Option<Choices> {
        let World { draw, task, budget, .. } = &mut self.world;
        let first = draw.random.usize(..ways.len());
        ways.iter().cycle().skip(first).take(ways.len().min(4)).find_map(|clause| {
            let parameters = clause.source.map_or(&[][..], |at| &task.predicates[at].parameters);
            let known = |var| {
                Some(Term::Const(state[parameters.iter().position(|&own| own == var)?].clone()))
            };
            let tests: Vec<_> =
                clause.constraints.iter().map(|test| test.substitute(known)).collect();
            let unknowns = clause
                .choices
                .iter()
                .flat_map(|(site, chosen)| chosen.iter().map(move |var| (*site, *var)));
            let wishes = unknowns
                .map(|(site, var)| (var, draw.value(site, var.sort, variable_at(task, site))))
                .collect();
            let mut values = draw.solve(&tests, wishes, budget)?.into_iter();
            Some(
                clause
                    .choices
                    .iter()
                    .map(|(site, chosen)| (*site, values.by_ref().take(chosen.len()).collect()))
                    .collect(),
            )
        })
    }

    /// Goes on to the next cut.
    fn leg(&mut self, planned: Option<Choices>, run: &mut Run) -> Result<(), End> {
        (self.world.planned, self.world.made) = (planned, Vec::new());
        let (steps, overflow) = (self.machine.steps, self.machine.overflow);
        let outcome = self.machine.advance(&mut self.world);
        run.taken.push(self.world.made.clone(), 1);
        let failed = if let Err(End::Failed(check)) = outcome { Some(check) } else { None };
        // A failure after an overflow, or after a guess at a value that is not modelled, is not real.
        if let Some(check) = self
            .machine
            .overflow
            .or(failed)
            .filter(|_| overflow.is_none() && !self.machine.approximate)
            && self.failures.get(&check).is_none_or(|known| run.taken.length() < known.length())
        {
            self.failures.insert(check, run.taken.clone());
        }
        self.world
            .budget
            .spend(1 + (self.machine.steps - steps) / 16)
            .map_err(|_| End::Abandoned)?;
        run.at = Some(outcome?);
        self.world.visit(outcome?, &self.machine);
        Ok(())
    }

    /// Repeats the last leg many times at once, `most` at most, if it is a simple loop. Says how often.
    fn leap(&mut self, most: i64, run: &mut Run) -> u64 {
        // Calls cannot be leapt over: each has its return still to come.
        let place = run.at.and_then(|at| self.system.predicates[at].cut);
        let may_leap = most >= 2 && place.is_some_and(|(_, at)| at != Function::ENTRY);
        let leaps = self.leaps.iter().filter(|leap| leap.clause.source == run.at && may_leap);
        let (machine, made) = (&self.machine, &self.world.made);
        let found = leaps.into_iter().find_map(|leap| {
            let state = |var: Var| {
                let choice = leap.clause.choices.iter().find_map(|(site, chosen)| {
                    Some((*site, chosen.iter().position(|&own| own == var)?))
                });
                match choice {
                    Some((site, at)) => script::chosen(made, site).map(|values| values[at].clone()),
                    None => {
                        (var.index() < self.world.task.scope.len()).then(|| machine.value(var))?
                    }
                }
            };
            leap.clause
                .choices
                .iter()
                .all(|(site, _)| script::chosen(made, *site).is_some())
                .then_some(())?;
            // The last turn is left to the interpreter, so that it is sampled.
            let turns = longest(leap, &state, most)? - 1;
            let after = |var| if var == TURNS { Some(turns.into()) } else { state(var) };
            Some((
                turns as u64,
                leap.results
                    .iter()
                    .map(|term| term.evaluate(&after))
                    .collect::<Option<Vec<_>>>()?,
            ))
        });
        let (Some((turns, state)), Some(at)) = (found, run.at) else { return 0 };
        self.machine.jump(at, &state);
        run.taken.push(self.world.made.clone(), turns);
        self.world.visits.iter_mut().for_each(|visits| *visits = (*visits).min(1));
        self.world.visit(at, &self.machine);
        turns
    }
}

struct Run {
    at: Option<PredicateId>,
    taken: Script,
}

impl Script {
    /// Where the script ends now.
    fn mark(&self) -> (usize, u64) {
        (self.0.len(), self.0.last().map_or(0, |(_, times)| *times))
    }

    fn rewind(&mut self, (length, times): (usize, u64)) {
        self.0.truncate(length);
        self.0.last_mut().into_iter().for_each(|last| last.1 = times);
    }
}
