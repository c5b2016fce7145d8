//! The one fixpoint iterator, for any domain and any order.

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Relation};
use rustc_hash::FxHashMap;

use super::cases::Condition;
use super::domain::Domain;
use super::graph::{Facts, Graph};
use super::order::Step;

/// How many widenings of one loop may fall back on thresholds.
const THRESHOLD_ROUNDS: u32 = 12;

/// What trades time for precision.
#[derive(Clone, Copy, Default)]
pub struct Tuning<'a> {
    /// The rounds of a loop before widening starts.
    pub delay: u32,
    /// For each location, or for none, constraints that widening keeps for as long as they hold.
    pub thresholds: &'a [Vec<Constraint>],
    /// The decreasing rounds afterwards.
    pub narrowing: u32,
}

impl Tuning<'_> {
    /// The usual two decreasing rounds, after `delay`.
    pub fn delayed(delay: u32) -> Self {
        Tuning { delay, thresholds: &[], narrowing: 2 }
    }
}

/// A problem for the iterator: to bound the states at some locations.
pub struct Problem<'a> {
    pub graph: &'a Graph,
    /// What holds already, here and at the locations that lead here.
    pub known: &'a Facts,
    /// The locations, each as far as possible after those that lead to it.
    pub locations: &'a [usize],
    pub steps: &'a [Step],
    pub tuning: Tuning<'a>,
}

impl Problem<'_> {
    /// A set for each location. Together they are inductive, given what is known.
    pub fn solve<D: Domain>(&self, domain: &D, budget: &mut Budget) -> Result<Vec<D::Set>, Stop> {
        let mut iteration = Iteration {
            problem: self,
            domain,
            states: self.locations.iter().map(|&location| (location, (D::EMPTY, 0))).collect(),
            images: FxHashMap::default(),
            clock: 1,
        };
        iteration.run(self.steps, budget)?;
        for _ in 0..self.tuning.narrowing {
            // Every decreasing step leaves an invariant, so one that fails loses nothing.
            if iteration.narrow(budget) != Ok(true) {
                break;
            }
        }
        Ok(self.locations.iter().map(|location| iteration.states[location].0.clone()).collect())
    }
}

struct Iteration<'a, D: Domain> {
    problem: &'a Problem<'a>,
    domain: &'a D,
    /// The set at each location, with the time when it last changed.
    states: FxHashMap<usize, (D::Set, u64)>,
    /// The last image under each transition, with the time when it was taken.
    images: FxHashMap<usize, (D::Set, u64)>,
    clock: u64,
}

impl<D: Domain> Iteration<'_, D> {
    fn store(&mut self, location: usize, set: D::Set) {
        self.clock += 1;
        self.states.insert(location, (set, self.clock));
    }

    /// Brings the image under a transition up to date, and says whether it was not.
    fn refresh(&mut self, index: usize, budget: &mut Budget) -> Result<bool, Stop> {
        let Problem { graph, known, .. } = self.problem;
        let transition = &graph.transitions[index];
        let sources = || transition.from.iter().filter_map(|from| self.states.get(from));
        if self.images.get(&index).is_some_and(|(_, at)| sources().all(|(_, own)| own <= at)) {
            return Ok(false);
        }
        let constraints = graph.guarded(transition, |place, from| {
            let current = self.states.get(&from).filter(|_| place > 0);
            let current = current.into_iter().flat_map(|(set, _)| D::constraints(set));
            current.chain(known[from].iter().cloned()).collect()
        });
        let universe = D::UNIVERSE;
        let first = transition.from.first().and_then(|from| self.states.get(from));
        let source = first.map_or(&universe, |(set, _)| set);
        // The domains are closed, and would let a strict guard pass on its boundary.
        let blocks = |guard: &Constraint| {
            guard.relation() == Relation::Above
                && D::entails(source, &guard.flipped(Relation::AtLeast))
        };
        let image = match &transition.condition.choices[..] {
            _ if constraints.iter().any(blocks) => D::EMPTY,
            [] => D::image(source, &constraints, |x| transition.name(x), budget)?,
            choices => {
                let met = self.meet(source, &constraints, choices, budget)?;
                D::image(&met, &[], |x| transition.name(x), budget)?
            }
        };
        self.images.insert(index, (image, self.clock));
        Ok(true)
    }

    /// The part of `set` that satisfies `constraints`, and one option of each of `choices`.
    fn meet(
        &self,
        set: &D::Set,
        constraints: &[Constraint],
        choices: &[Vec<Condition>],
        budget: &mut Budget,
    ) -> Result<D::Set, Stop> {
        let mut met = D::image(set, constraints, Some, budget)?;
        for options in choices {
            met = options.iter().try_fold(D::EMPTY, |union, option| {
                let part = self.meet(&met, &option.constraints, &option.choices, budget)?;
                self.domain.join(&union, &part, budget)
            })?;
        }
        Ok(met)
    }

    fn run(&mut self, steps: &[Step], budget: &mut Budget) -> Result<(), Stop> {
        for step in steps {
            budget.spend(2)?;
            match step {
                Step::Loop { heads, body } => self.stabilize(heads, body, budget)?,
                &Step::Fire(index) if self.refresh(index, budget)? => {
                    let to = self.problem.graph.transitions[index].to;
                    let (old, image) = (&self.states[&to].0, &self.images[&index].0);
                    if !D::includes(old, image) {
                        let joined = self.domain.join(old, image, budget)?;
                        self.store(to, joined);
                    }
                }
                Step::Fire(_) => {}
            }
        }
        Ok(())
    }

    /// Only growth within the loop is widened, not what enters it from outside.
    fn stabilize(
        &mut self,
        heads: &[usize],
        body: &[Step],
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let Tuning { delay, thresholds, .. } = self.problem.tuning;
        for round in 0.. {
            let before: Vec<_> = heads.iter().map(|head| self.states[head].clone()).collect();
            self.run(body, budget)?;
            let mut stable = true;
            for (&head, (old, time)) in heads.iter().zip(before) {
                let (new, changed) = &self.states[&head];
                stable &= *changed == time;
                if *changed == time || round < delay {
                    continue;
                }
                let mut widened = self.domain.widen(&old, new, budget)?;
                let limits = thresholds.get(head).filter(|_| round - delay < THRESHOLD_ROUNDS);
                let limits = limits.into_iter().flatten();
                budget.spend(16 * limits.clone().count() as u64)?;
                let kept: Vec<_> = limits.filter(|c| D::entails(new, c)).cloned().collect();
                if !kept.is_empty() {
                    // The join keeps the chain rising where the domain rounds.
                    let limited = D::image(&widened, &kept, Some, budget)?;
                    widened = self.domain.join(new, &limited, budget)?;
                }
                self.store(head, widened);
            }
            if stable {
                break;
            }
        }
        Ok(())
    }

    /// One decreasing round, and whether it changed anything.
    fn narrow(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        let start = self.clock;
        for &location in self.problem.locations {
            let mut reached = D::EMPTY;
            for (index, _) in self.problem.graph.entering(location) {
                self.refresh(index, budget)?;
                reached = self.domain.join(&reached, &self.images[&index].0, budget)?;
            }
            let old = &self.states[&location].0;
            // Any constraint of the image may be left out. Intricate ones only describe the
            // last few steps, and would make the next round slower and the result unreadable.
            let size = |c: &Constraint| c.terms().iter().map(|(_, c)| c.bits()).sum::<usize>();
            let limit = D::constraints(old).iter().map(size).fold(4, usize::max);
            let mut gains = D::constraints(&reached);
            gains.retain(|c| (c.is_equality() || size(c) <= limit) && !D::entails(old, c));
            if !gains.is_empty() {
                let narrowed = D::image(old, &gains, Some, budget)?;
                self.store(location, narrowed);
            }
        }
        Ok(self.clock > start)
    }
}
