//! Random inputs. Each run has a style of its own, so that the runs together cover small, negative
//! and large numbers, the program's own constants, and long streaks of one choice.

use std::sync::Arc;

use fastrand::Rng;
use invaria_base::Budget;
use invaria_logic::{Answer, Array, Formula, Op, Prover, Sort, Term, Value, Var};
use invaria_math::{Int, Rat};
use invaria_program::horn::System;
use invaria_program::{Site, Variable};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::step::{Step, is_type_limit};

/// The prover's steps for one attempt to meet an assumption.
const STEPS_TO_SOLVE: u64 = 400;

pub struct Draw {
    pub random: Rng,
    /// The numbers that the program mentions, in ascending order.
    pub constants: Vec<Int>,
    /// The places whose value only matters in being 0 or not.
    flags: FxHashSet<Site>,
    /// The magnitude of most numbers in this run.
    scale: i64,
    /// The chance of a negative number in this run.
    negative: f32,
    /// Gives each flag its bias in this run.
    bias: u64,
    last: Int,
    /// Whether to go for the far ends more often.
    pub bold: bool,
}

impl Draw {
    pub fn new(system: &System, seed: u64) -> Draw {
        let (mut constants, mut flags, mut data) =
            (Vec::new(), FxHashSet::default(), FxHashSet::default());
        for step in system.clauses.iter().map(Step::whole) {
            let terms =
                || step.tests.iter().filter(|test| !is_type_limit(test)).chain(&step.results);
            constants.extend(
                terms()
                    .flat_map(Term::subterms)
                    .filter_map(Term::as_number)
                    .map(|number| number.floor()),
            );
            let is_zero_test = |term: &Term| matches!(term.as_app(), Some((Op::Eq | Op::Ne, [Term::Var(_), zero])) if *zero == Term::int(0));
            let read: FxHashSet<_> = terms()
                .flat_map(|term| {
                    term.rewrite(&mut |part| is_zero_test(part).then_some(Term::Var(Var::bound(0))))
                        .variables()
                })
                .collect();
            for (site, chosen) in &step.clause.choices {
                if chosen.iter().any(|var| read.contains(var)) { &mut data } else { &mut flags }
                    .insert(*site);
            }
        }
        flags.retain(|site| !data.contains(site));
        let constants = constants.into_iter().chain([Int::ZERO]).sorted().dedup().collect();
        Draw {
            random: Rng::with_seed(seed),
            constants,
            flags,
            scale: 1,
            negative: 0.0,
            bias: 0,
            last: Int::ZERO,
            bold: false,
        }
    }

    /// Picks the style of the next run.
    pub fn restyle(&mut self) {
        let scales = if self.bold {
            [2, 6, 25, 300, 5000, 100_000, 1 << 22, 1 << 31]
        } else {
            [3, 6, 10, 15, 30, 60, 200, 1000]
        };
        self.scale = scales[self.random.usize(..scales.len())];
        self.negative = [0.0, 0.0, 0.15, 0.5][self.random.usize(..4)];
        self.bias = self.random.u64(..);
    }

    /// One of `count` edges. Each run has a favourite, which it takes more or less often.
    pub fn pick(&mut self, count: usize) -> usize {
        let loyal = self.random.u64(..16) < self.bias % 16;
        if loyal { (self.bias >> 8) as usize % count } else { self.random.usize(..count) }
    }

    /// A value for a variable of `sort`.
    pub fn value(&mut self, site: Site, sort: Sort, variable: &Variable) -> Value {
        let chance_of_zero = || {
            let bias = Rng::with_seed(self.bias ^ (site.0 << 20 | site.1) as u64).usize(..8);
            [0.01, 0.03, 0.08, 0.15, 0.3, 0.5, 0.5, 0.9][bias]
        };
        let is_flag = sort == Sort::Bool
            || sort == Sort::Int && variable.usual.is_none() && self.flags.contains(&site);
        let truth = is_flag.then(chance_of_zero).map(|chance| self.random.f32() >= chance);
        match (sort.element(), truth) {
            (Some(element), _) => {
                let cells = (0..61).map(|at| self.value((usize::MAX >> 32, at), element, variable));
                Value::Array(Arc::new(Array::repeating(cells.collect())))
            }
            (_, Some(truth)) if sort == Sort::Bool => truth.into(),
            (_, Some(truth)) => within(i64::from(truth).into(), variable).into(),
            _ if sort == Sort::Real && self.random.bool() => (Rat::from(self.integer(variable))
                + Rat::new(self.random.i64(0..8).into(), 8.into()))
            .into(),
            _ => self.integer(variable).into(),
        }
    }

    fn integer(&mut self, variable: &Variable) -> Int {
        let random = &mut self.random;
        let usual = variable
            .usual
            .as_ref()
            .and_then(|range| Some(range.low.to_i64()?..=range.high.to_i64()?));
        let nudge = Int::new(random.i64(-1..=1));
        let value = match (random.u32(..32), usual, &variable.range) {
            (kind, Some(usual), _) if kind > 0 || !self.bold => random.i64(usual).into(),
            (0..3, ..) => &self.constants[random.usize(..self.constants.len())] + nudge,
            (3..5, ..) => &self.last + nudge,
            (5, _, Some(range)) if self.bold => {
                if random.bool() { &range.high } else { &range.low }.clone() + nudge
            }
            (kind, ..) => {
                let scale = if kind < 14 { self.scale.isqrt() + 2 } else { self.scale };
                let sign = if random.f32() < self.negative { -1 } else { 1 };
                (sign * random.i64(0..=scale)).into()
            }
        };
        self.last = within(value, variable);
        self.last.clone()
    }

    /// Values of `unknowns` that satisfy `tests`, as near to the given wishes as is easy.
    pub fn solve(
        &mut self,
        tests: &[Formula],
        mut wishes: Vec<(Var, Value)>,
        budget: &mut Budget,
    ) -> Option<Vec<Value>> {
        let unknowns: Vec<_> = wishes.iter().map(|wish| wish.0).collect();
        let fallback: Vec<_> = wishes.iter().map(|wish| wish.1.clone()).collect();
        let solution = |prover: &Prover, budget: &mut Budget| match budget
            .lend(STEPS_TO_SOLVE, |budget| prover.refute(&Term::FALSE, budget))
        {
            Answer::Refuted(model) => Some(model),
            _ => None,
        };
        let mut prover = Prover::new(tests, budget);
        let mut model = solution(&prover, budget)?;
        self.random.shuffle(&mut wishes);
        for (var, wish) in wishes.into_iter().filter(|(var, _)| var.sort.element().is_none()) {
            let (Some(now), var) = (model.value(var), Term::from(var)) else { continue };
            // Where the wish is ruled out, a step of the same size from the present value may do.
            let step = || {
                Some(Term::from(
                    wish.to_rat()?.abs() * Rat::from(if wish < now { 1 } else { -1 })
                        + now.to_rat()?,
                ))
            };
            for target in [Some(Term::Const(wish.clone())), step()].into_iter().flatten() {
                let mut narrower = prover.clone();
                narrower.assume([&var.with(Op::Eq, target)], budget);
                if let Some(better) = solution(&narrower, budget) {
                    (prover, model) = (narrower, better);
                    break;
                }
            }
        }
        let mentioned =
            |var: &Var| tests.iter().any(|test| test.occurrences().any(|other| other == *var));
        Some(
            unknowns
                .iter()
                .zip(fallback)
                .map(|(var, wish)| model.value(*var).filter(|_| mentioned(var)).unwrap_or(wish))
                .collect(),
        )
    }
}

/// `value`, or another in the variable's range if it lies outside.
fn within(value: Int, variable: &Variable) -> Int {
    match &variable.range {
        Some(range) if value < range.low || value > range.high => {
            &range.low
                + (value.abs() - &range.low).rem_euclid(&(&range.high - &range.low + Int::ONE))
        }
        _ => value,
    }
}
