//! Quantified candidates for loops that walk an array: fill, copy, search, maximum, reversal.
//!
//! What one turn writes or tests at its counter is guessed of all the values that the counter has
//! had, and what it has not reached yet is guessed to be unchanged. The samples weed out the rest.

use invaria_logic::{Atoms, Formula, Op, Sort, Term, Var};
use invaria_math::{Poly, Rat};
use invaria_program::Task;
use itertools::Itertools;

use super::outcomes::vacuity;
use crate::states::States;
use crate::step::{Step, reads_array, says_type};

/// The most candidates that one loop gives.
const MAX_PER_LOOP: usize = 24;
/// The most ways round a loop that are looked at.
const MAX_TURNS: usize = 8;
/// The most nodes in a candidate.
const MAX_NODES: usize = 100;

/// A candidate for the head of a loop.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Walk {
    pub fact: Formula,
    /// What it may say when the loop ends: at the limit of the counter, or in the middle of a turn.
    pub finals: Vec<Formula>,
    /// That what the loop writes does not overlap what it reads through other pointers.
    pub separation: Option<Formula>,
}

/// The candidates that fit the `states` of the loop that has these `turns` and `entries`.
pub fn walks(task: &Task, turns: &[&Step], entries: &[&Step], states: &States) -> Vec<Walk> {
    let turns =
        turns.iter().take(MAX_TURNS).map(|step| Turn::new(task, step, states)).collect_vec();
    let writes = turns.iter().flat_map(|turn| turn.writes.clone()).unique().collect_vec();
    let moves = |var: Var| turns.iter().any(|turn| turn.step.changes(var, &states.parameters));
    let start = |var: Var| entries.first()?.start(var, &states.parameters, |own| !moves(own));
    let marks = turns.iter().flat_map(Turn::marks).collect_vec();
    let found = turns.iter().flat_map(|turn| turn.walks(&writes, &marks, &start));
    let is_small = |walk: &Walk| walk.fact.subterms().nth(MAX_NODES).is_none();
    let fits = |walk: &Walk| states.know(&walk.fact) && is_supported(&walk.fact, states);
    found.filter(is_small).unique().filter(fits).take(MAX_PER_LOOP).collect()
}

/// Whether no row breaks `fact`, and some row puts it to the test.
pub fn is_supported(fact: &Formula, states: &States) -> bool {
    states.satisfy(fact) && !states.satisfy(&vacuity(fact))
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Write {
    array: Var,
    index: Term,
    value: Term,
}

impl Write {
    fn place(&self) -> Term {
        Term::from(self.array).with(Op::Select, &self.index)
    }
}

/// One way round a loop.
struct Turn<'a> {
    task: &'a Task<'a>,
    step: &'a Step<'a>,
    parameters: &'a [Var],
    writes: Vec<Write>,
    /// The variables that it adds a constant to.
    strides: Vec<(Var, Rat)>,
}

impl<'a> Turn<'a> {
    fn new(task: &'a Task, step: &'a Step, states: &'a States) -> Turn<'a> {
        let (mut writes, mut strides) = (Vec::new(), Vec::new());
        for (&var, mut result) in states.parameters.iter().zip(&step.results) {
            if var.sort.is_integer() {
                let stride = Atoms::default().poly(&(result.clone() - var)).as_constant();
                strides.extend(stride.filter(|own| !own.is_zero()).map(|own| (var, own)));
            }
            while let Some((Op::Store, [rest, index, value])) = result.as_app() {
                let write = Write { array: var, index: index.clone(), value: value.clone() };
                writes.extend((write.place() != *value).then_some(write));
                result = rest;
            }
        }
        Turn { task, step, parameters: &states.parameters, writes, strides }
    }

    /// `term` with each array as it was at the entry of the function.
    fn on_entry(&self, term: &Term) -> Term {
        let keeps = |own: Var| self.task.program.variables.get(own.index())?.entry_value_of;
        term.substitute(|var| {
            let copy = self.parameters.iter().find(|&&own| keeps(own) == Some(var));
            copy.filter(|_| !var.sort.is_number()).map(|&own| own.into())
        })
    }

    /// What is true of the elements that this turn has dealt with, if no later one undoes it.
    /// `others` are the writes of all the turns.
    fn achievements(&self, others: &[Write]) -> Vec<Formula> {
        let is_news = |test: &&Formula| reads_array(test) && !says_type(self.task, test);
        let tests = self.step.tests.iter().filter(is_news).collect_vec();
        let mut found = Vec::new();
        for &test in &tests {
            found.push(test.clone());
            found.extend(match test.as_app() {
                Some((Op::Lt, [a, b])) => Some(a.with(Op::Le, b)),
                Some((Op::Gt, [a, b])) => Some(a.with(Op::Ge, b)),
                _ => None,
            });
            let moved =
                |own: &Write| test.rewrite(&mut |part| (*part == own.value).then(|| own.place()));
            found.extend(self.writes.iter().map(moved));
        }
        let kept = |own: &Write| Write { value: own.place(), ..own.clone() };
        let writes = if self.writes.is_empty() {
            others.iter().map(kept).collect()
        } else {
            self.writes.clone()
        };
        let case = Term::all(tests.into_iter().cloned());
        for write in writes {
            let now = [case.clone(), write.value.clone()];
            for [case, value] in [now.clone().map(|term| self.on_entry(&term)), now] {
                let holds = (write.place() != value).then(|| write.place().with(Op::Eq, value));
                found.extend(holds.map(|holds| case.with(Op::Implies, holds)));
            }
        }
        found.retain(|body| !says_type(self.task, body));
        found
    }

    /// Where the tests of this turn stop `counter`.
    fn limits(&self, counter: Var) -> Vec<Term> {
        let limit = |test: &Formula| {
            let mut atoms = Atoms::from_iter([counter.into()]);
            let (op, [a, b]) = test.as_app()? else { return None };
            let (poly, slack) = match op {
                Op::Ne if a.sort().is_number() => (atoms.poly(&(a.clone() - b)), 0),
                _ => (atoms.constraint(test).filter(|_| op != Op::Eq)?.poly, 1),
            };
            let (_, sign) = poly.lone_variables().find(|(x, own)| *x == 0 && own.abs().is_one())?;
            let is_ahead = slack == 0 || sign.is_positive() != self.stride(counter)?.is_positive();
            let limit = Poly::variable(0) - (&poly + Poly::constant(slack)).scaled(sign);
            is_ahead.then(|| atoms.term(&limit))
        };
        let tests = self.step.tests.iter().filter(|test| !says_type(self.task, test));
        let is_fixed =
            |own: &Term| own.occurrences().all(|var| !self.step.changes(var, self.parameters));
        let is_bounds_check = |own: &Term| own.occurrences().any(|var| var.sort == Sort::Pointer);
        let limits = tests.filter_map(limit).filter(is_fixed);
        limits
            .filter(|own| counter.sort == Sort::Pointer || !is_bounds_check(own))
            .unique()
            .collect()
    }

    fn stride(&self, var: Var) -> Option<&Rat> {
        self.strides.iter().find(|(own, _)| *own == var).map(|(_, stride)| stride)
    }

    /// The variables that this turn moves up to a counter, as it does the start of a run of elements.
    fn marks(&self) -> Vec<Term> {
        let is_near = |result: &Term, counter: Var| {
            Atoms::default().poly(&(result.clone() - counter)).as_constant().is_some()
        };
        let moved = self.parameters.iter().zip(&self.step.results).filter(|(var, result)| {
            var.sort == Sort::Int
                && self.strides.iter().any(|own| own.0 != **var && is_near(result, own.0))
        });
        moved.map(|(&var, _)| var.into()).collect()
    }

    fn walks(
        &self,
        writes: &[Write],
        marks: &[Term],
        start: &dyn Fn(Var) -> Option<Term>,
    ) -> Vec<Walk> {
        let (bodies, mut found) = (self.achievements(writes), Vec::new());
        let bound = Term::from(Var::bound(0));
        for (counter, stride) in self.strides.iter().filter(|(_, stride)| stride.abs().is_one()) {
            let first = start(*counter);
            // A pointer is counted from where it started.
            let origin =
                if counter.sort == Sort::Pointer { first.clone() } else { Some(Term::int(0)) };
            let Some(origin) = origin else { continue };
            // The values of the counters on the turn that the bound variable stands for.
            let earlier = |var: Var| {
                let (own, base) =
                    start(var).zip(first.clone()).unwrap_or((var.into(), (*counter).into()));
                Some(own + (origin.clone() + &bound - base) * (self.stride(var)? * stride))
            };
            let over = |from: &Term, to: &Term, body: &Formula| {
                let [from, to] = [from, to].map(|end| end.clone() - &origin);
                let range = if stride.is_positive() { [from, to] } else { [to + 1, from + 1] };
                quantified(range, &body.substitute(earlier))
            };
            let (now, limits) = (Term::from(*counter), self.limits(*counter));
            let separation = self.separation(writes, start);
            let mut add = |fact: Option<Formula>, finals: Vec<Formula>| {
                found.extend(fact.map(|fact| Walk {
                    fact,
                    finals,
                    separation: separation.clone(),
                }));
            };
            let zero = stride.is_positive().then(|| origin.clone());
            let starts = zero.into_iter().chain(first.clone()).chain(marks.iter().cloned());
            for (from, body) in starts.unique().cartesian_product(&bodies) {
                let ends = limits.iter().cloned().chain([now.clone() + stride.clone()]);
                let finals = ends.filter_map(|end| over(&from, &end, body));
                add(over(&from, &now, body), finals.collect());
            }
            for write in writes {
                let (place, before) = (write.place(), self.on_entry(&write.place()));
                // Two writes that approach each other leave what lies between them.
                let others = writes.iter().filter(|own| own.array == write.array);
                let gaps = others.map(|own| super::tidy(&(own.index.clone() - &write.index)));
                let mirrors = gaps.filter(|gap| gap.occurrences().contains(counter));
                let mirrors = mirrors.map(|gap| gap + &now + stride.clone());
                for to in mirrors.chain(limits.iter().cloned()).filter(|_| place != before) {
                    add(over(&now, &to, &place.with(Op::Eq, &before)), Vec::new());
                }
            }
        }
        found
    }

    /// That the stretches which the loop covers from its pointers do not overlap a written one.
    fn separation(&self, writes: &[Write], start: &dyn Fn(Var) -> Option<Term>) -> Option<Formula> {
        let pointer = |index: &Term| {
            let own =
                index.occurrences().filter(|var| var.sort == Sort::Pointer).exactly_one().ok()?;
            if self.stride(own).is_some() { start(own) } else { Some(own.into()) }
        };
        let mut counters = self.strides.iter().filter(|(var, _)| var.sort == Sort::Int);
        let length = counters.find_map(|(var, stride)| {
            if stride.is_positive() { self.limits(*var).into_iter().next() } else { start(*var) }
        })?;
        let terms = self.step.tests.iter().chain(&self.step.results).flat_map(Term::subterms);
        let accesses = terms.filter_map(|term| match term.as_app()? {
            (Op::Select | Op::Store, [array, index, ..]) => {
                Some((array.occurrences().next()?, pointer(index)?))
            }
            _ => None,
        });
        let pairs =
            accesses.unique().cartesian_product(writes).filter_map(|((array, one), write)| {
                let other =
                    pointer(&write.index).filter(|other| array == write.array && *other != one)?;
                Some([one.clone().min(other.clone()), one.max(other)])
            });
        let all = Term::all(
            pairs.unique().map(|[p, q]| Term::app(Op::Separated, [p, q, length.clone()])),
        );
        (all != Term::TRUE).then_some(all)
    }
}

/// That `body` holds over `range`, unless it ignores the index. The range is shifted to make the
/// reads say `a[k]` where they would all say `a[k - 1]`.
fn quantified(range: [Term; 2], body: &Formula) -> Option<Formula> {
    let bound = Term::from(Var::bound(0));
    let offset = |index: &Term| {
        let poly = Atoms::from_iter([bound.clone()]).poly(index);
        let is_forward = poly.lone_variables().any(|(x, slope)| x == 0 && *slope == Rat::ONE);
        if is_forward { poly.constant_term() } else { Rat::ZERO }
    };
    let is_walked = |index: &&Term| index.subterms().contains(&bound);
    let indexes = body.subterms().filter_map(|part| match part.as_app()? {
        (Op::Select, [_, index]) => Some(index),
        _ => None,
    });
    let offsets = indexes.filter(is_walked).map(offset).unique().collect_vec();
    let shift = match &offsets[..] {
        [] => return None,
        [only] if only.abs().is_one() => only.clone(),
        _ => Rat::ZERO,
    };
    let body = body.substitute(|var| (var == Var::bound(0)).then(|| bound.clone() - shift.clone()));
    let [low, high] = range.map(|end| end + shift.clone());
    Some(super::tidy(&Term::app(Op::Forall, [bound, low, high, body])))
}
