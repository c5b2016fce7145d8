//! The environment of a run: it makes the choices, and keeps the samples.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use invaria_base::Budget;
use invaria_logic::{Formula, Value, Var};
use invaria_program::horn::System;
use invaria_program::{Environment, Machine, PointId, PredicateId, Site, Task, Variable};

use super::RETRIES;
use super::draw::Draw;
use super::script::{self, Choices};
use crate::states::States;

/// The most rows that are kept of one predicate, and about the most values in them.
const MAX_ROWS: usize = 2000;
const MAX_VALUES: usize = 32_000;
/// A run's first visits to a predicate are all sampled; later ones ever more seldom.
const EARLY_VISITS: u32 = 6;
/// How many elements of a block copy count as one step.
const ELEMENTS_PER_STEP: u64 = 64;

pub struct World<'a> {
    pub task: &'a Task<'a>,
    pub draw: Draw,
    pub states: Vec<States>,
    /// For each routine, the edges that some run has taken.
    pub taken: Vec<FixedBitSet>,
    pub visits: Vec<u32>,
    /// For each predicate, the number of runs that have reached it.
    pub arrivals: Vec<u32>,
    pub keeps_all: bool,
    /// Whether only the written elements of a planned array count.
    pub fills_arrays: bool,
    /// The choices that this leg should make, if it is told.
    pub planned: Option<Choices>,
    pub made: Choices,
    pub budget: Budget,
}

impl<'a> World<'a> {
    pub fn new(task: &'a Task<'a>, system: &System, seed: u64) -> World<'a> {
        let states = task.predicates.iter().map(|own| States::new(&own.parameters)).collect();
        let (draw, budget) = (Draw::new(system, seed), Budget::unlimited());
        World {
            task,
            draw,
            states,
            taken: task
                .routines
                .iter()
                .map(|own| FixedBitSet::with_capacity(own.graph.edges.len()))
                .collect(),
            visits: Vec::new(),
            arrivals: vec![0; task.predicates.len()],
            keeps_all: false,
            fills_arrays: false,
            planned: None,
            made: Vec::new(),
            budget,
        }
    }

    pub fn row(&self, predicate: PredicateId, machine: &Machine) -> Option<Vec<Value>> {
        self.states[predicate].parameters.iter().map(|&var| machine.value(var)).collect()
    }

    pub fn visit(&mut self, predicate: PredicateId, machine: &Machine) {
        self.arrivals[predicate] += u32::from(self.visits[predicate] == 0);
        self.visits[predicate] += 1;
        let wanted = self.draw.random.u32(..self.visits[predicate]) < EARLY_VISITS;
        if (wanted || self.keeps_all)
            && let Some(row) = self.row(predicate, machine)
        {
            let states = &mut self.states[predicate];
            let most = (MAX_VALUES / row.len().max(1)).clamp(MAX_ROWS / 5, MAX_ROWS);
            if states.rows.len() == most {
                states.rows.swap_remove(self.draw.random.usize(..most));
            }
            states.add(row);
        }
    }
}

impl Environment for World<'_> {
    fn choose(&mut self, site: Site, var: Var) -> Value {
        let planned = self.planned.as_ref().and_then(|choices| script::chosen(choices, site));
        let mut drawn = || self.draw.value(site, var.sort, self.task.program.variable(var));
        let value = match planned.map(|values| &values[0]) {
            Some(Value::Array(cells))
                if self.fills_arrays
                    && let Value::Array(mut array) = drawn() =>
            {
                let filled = Arc::make_mut(&mut array);
                cells.written().for_each(|(at, value)| filled.set(at.clone(), value.clone()));
                Value::Array(array)
            }
            planned => planned.cloned().unwrap_or_else(drawn),
        };
        self.made.push((site, vec![value.clone()]));
        value
    }

    fn solve(&mut self, site: Site, chosen: &[Var], holds: &Formula) -> Option<Vec<Value>> {
        let variable = variable_at(self.task, site);
        let wishes = |draw: &mut Draw| -> Vec<_> {
            chosen.iter().map(|&var| (var, draw.value(site, var.sort, variable))).collect()
        };
        let fits = |wishes: &Vec<(Var, Value)>| {
            holds.holds(&|var| wishes.iter().find(|wish| wish.0 == var).map(|wish| wish.1.clone()))
                == Some(true)
        };
        let values = match &self.planned {
            Some(choices) => script::chosen(choices, site)?.clone(),
            None => match (0..RETRIES).map(|_| wishes(&mut self.draw)).find(fits) {
                Some(lucky) => lucky.into_iter().map(|wish| wish.1).collect(),
                None => {
                    let wishes = wishes(&mut self.draw);
                    self.draw.solve(std::slice::from_ref(holds), wishes, &mut self.budget)?
                }
            },
        };
        self.made.push((site, values.clone()));
        Some(values)
    }

    fn passed(&mut self, (routine, edge): Site, _: &Machine) {
        self.taken[routine].insert(edge);
    }

    fn affords(&mut self, elements: u64) -> bool {
        let steps = elements / ELEMENTS_PER_STEP;
        steps <= self.budget.left() / 8 && self.budget.spend(steps).is_ok()
    }

    fn pick(&mut self, count: usize) -> usize {
        self.draw.pick(count)
    }

    fn observe(&mut self, point: PointId, machine: &Machine) {
        let predicate = self.task.points[&point];
        if self.task.predicates[predicate].cut.is_none() {
            self.visit(predicate, machine);
        }
    }
}

/// What is known of the variable that the edge at `site` reads.
pub fn variable_at<'a>(task: &'a Task, (routine, edge): Site) -> &'a Variable {
    use invaria_program::Command::{Approximate, Input};
    const PLAIN: &Variable = &Variable {
        global: false,
        range: None,
        may_overflow: false,
        usual: None,
        faithful: None,
        region: None,
        is_hidden: false,
        entry_value_of: None,
    };
    match task.routines[routine].graph.edges[edge].command {
        Input { var, .. } | Approximate(var) => task.program.variable(var),
        _ => PLAIN,
    }
}
