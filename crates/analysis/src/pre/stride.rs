//! Strides: the ways from one cut to another, from a single path to all the turns of nested loops.
//!
//! Inner loops are accelerated first, and then become part of the bodies of outer ones (Frohn and
//! others, "Lower Runtime Bounds for Integer Programs").

use std::collections::BTreeSet;
use std::rc::Rc;

use invaria_base::Budget;
use invaria_logic::{Formula, Op, Prover, Sort, Term, Var};
use invaria_program::PredicateId;
use invaria_program::horn::{Application, Head, System};
use invaria_proof::{Doom, Proof};
use itertools::Itertools;

use super::algebra::{Algebra, Cube};
use super::eliminate::{Side, mentions, replaced};
use super::loops::Shape;
use crate::leap::{TURNS, leaps_of};
use crate::step::{Step, is_type_limit};

/// The most bodies of one loop that are accelerated.
const MAX_BODIES: usize = 40;
/// The most ways in which the choices of one stride are fixed.
const MAX_INSTANCES: usize = 8;
/// The most turns of a loop that are taken together as one body.
const MAX_PERIOD: i64 = 8;
/// A modulus from here on is the wrap-around of a type.
const LEAST_WRAP: i64 = 256;
/// The id of a value that has no closed form. Counts of turns get the ids after it.
const LOST: u32 = 1 << 29;

/// What a stride is made of.
pub enum Route {
    /// The clause with this number.
    Clause(usize),
    Then(Rc<Stride>, Rc<Stride>),
    /// A stride, with this value for one of its choices.
    Choose(Rc<Stride>, Var, Term),
    /// A stride without choices, as often as the variable says.
    Repeat(Rc<Stride>, Var),
}

/// A way on. Any variable in it but the parameters of its source is a choice.
pub struct Stride {
    pub source: PredicateId,
    /// None if it ends in a failure.
    pub target: Option<PredicateId>,
    pub tests: Cube,
    results: Vec<Term>,
    pub route: Route,
}

impl Stride {
    /// That this can be taken and leads to a state where `formula` holds, if that can be said.
    pub fn leading_to(&self, formula: &Formula, system: &System) -> Option<Formula> {
        let before = self.before(formula, system);
        (!is_lost(&before)).then(|| Term::all(self.tests.iter().cloned().chain([before])))
    }

    fn before(&self, term: &Term, system: &System) -> Term {
        self.target.map_or(term.clone(), |predicate| {
            system.instantiate(term, &Application { predicate, arguments: self.results.clone() })
        })
    }

    /// The parameters of the target that this may change.
    pub fn changes<'s>(&'s self, system: &'s System) -> impl Iterator<Item = Var> {
        let parameters = self.target.iter().flat_map(|&own| &system.predicates[own].parameters);
        let pairs = parameters.zip(&self.results);
        pairs.filter(|(var, term)| term.as_var() != Some(**var)).map(|(var, _)| *var)
    }
}

fn is_lost(term: &Term) -> bool {
    term.occurrences().any(|var| var.id == LOST)
}

/// The strides of a task, and what is known where they start.
pub struct Strides<'a> {
    pub system: &'a System,
    pub shape: Shape,
    pub algebra: Algebra,
    /// For each predicate, the proved facts and the ranges of the types.
    pub facts: Vec<Vec<Formula>>,
    pub known: Vec<Prover>,
    /// Single paths. Together they cover every step of every run.
    pub plain: Vec<Rc<Stride>>,
    /// For each predicate, any number of turns of its loop.
    pub leaps: Vec<Vec<Rc<Stride>>>,
    /// For each predicate, strides without choices that leave it, at once or after a leap.
    exits: Vec<Option<Vec<Rc<Stride>>>>,
    counters: u32,
}

impl<'a> Strides<'a> {
    pub fn new(doom: &'a Doom, proof: &Proof, budget: &mut Budget) -> Strides<'a> {
        let system = doom.system();
        let count = system.predicates.len();
        let facts =
            (0..count).map(|id| [proof.facts(id), doom.ranges(id, [])].concat()).collect_vec();
        let mut own = Strides {
            system,
            shape: Shape::of(system.clauses.iter()),
            algebra: Algebra::new(&system.scope),
            known: facts.iter().map(|facts| Prover::new(facts, budget)).collect(),
            facts,
            plain: Vec::new(),
            leaps: vec![Vec::new(); count],
            exits: vec![None; count],
            counters: 0,
        };
        (0..system.clauses.len()).for_each(|number| own.add_clause(number, doom, proof, budget));
        budget.lend(budget.left() / 2, |budget| {
            for head in (0..count).rev() {
                let bodies = own.bodies(head, budget);
                own.leaps[head] =
                    bodies.iter().flat_map(|body| own.repeated(body, budget)).collect();
            }
        });
        own
    }

    fn add_clause(&mut self, number: usize, doom: &Doom, proof: &Proof, budget: &mut Budget) {
        let (system, clause) = (self.system, &self.system.clauses[number]);
        let Some(source) = clause.source else { return };
        let (failure, results, ranges) = match &clause.head {
            Head::Passes(_, goal) => (!goal.clone(), Vec::new(), doom.ranges(source, [])),
            Head::Holds(head) if system.predicates[head.predicate].cut.is_some() => {
                (Term::TRUE, head.arguments.clone(), doom.ranges(source, &clause.constraints))
            }
            Head::Holds(_) => return,
        };
        let ranges = Term::all(ranges);
        let tests =
            clause.constraints.iter().filter(|own| !ranges.operands_of(Op::And).contains(own));
        let summaries =
            clause.calls.iter().map(|call| system.instantiate(&summary(proof, call), call));
        let formula = unwrapped(
            &Term::all(tests.cloned().chain(summaries).chain([failure])),
            &mut self.algebra,
        );
        let results = results.iter().map(|own| unwrapped(own, &mut self.algebra)).collect();
        for (tests, results) in self.algebra.cases(formula, results, &self.known[source], budget) {
            let results = results.iter().map(|term| self.algebra.plain(term)).collect();
            let (target, route) = (clause.target(), Route::Clause(number));
            let mut stride = Rc::new(Stride { source, target, tests, results, route });
            // A choice that only picks the path is made once and for all.
            for var in self.choices(&stride) {
                let about = stride.tests.iter().filter(|test| mentions(test, var));
                if about.flat_map(Term::occurrences).all(|own| own == var)
                    && !stride.results.iter().any(|term| mentions(term, var))
                    && let Some((tests, value)) =
                        self.algebra.eliminate(&stride.tests, var, Side::Under).into_iter().next()
                {
                    stride = self.chosen(&stride, var, value, tests);
                }
            }
            self.plain.push(stride);
        }
    }

    pub fn parameters(&self, predicate: PredicateId) -> &'a [Var] {
        &self.system.predicates[predicate].parameters
    }

    fn choices(&self, stride: &Stride) -> BTreeSet<Var> {
        let all = stride.tests.iter().chain(&stride.results).flat_map(Term::occurrences);
        all.filter(|var| var.id != LOST && !self.parameters(stride.source).contains(var)).collect()
    }

    fn chosen(&mut self, stride: &Rc<Stride>, var: Var, value: Term, tests: Cube) -> Rc<Stride> {
        let results =
            stride.results.iter().map(|term| self.algebra.plain(&replaced(term, var, &value)));
        let results = results.collect();
        let route = Route::Choose(stride.clone(), var, value);
        Rc::new(Stride { source: stride.source, target: stride.target, tests, results, route })
    }

    /// `stride` with its choices fixed at their extremes, in a few ways.
    fn instances(&mut self, stride: Rc<Stride>, budget: &mut Budget) -> Vec<Rc<Stride>> {
        let (mut done, mut open) = (Vec::<Rc<Stride>>::new(), vec![stride]);
        while let Some(stride) = open.pop().filter(|_| done.len() < MAX_INSTANCES) {
            let Some(&var) = self.choices(&stride).first() else {
                done.push(stride);
                continue;
            };
            let mut values = self.algebra.extremes(&stride.tests, var);
            if var.sort.is_number()
                && values.iter().all(|own| is_type_limit(&own.with(Op::Le, var)))
            {
                values.push(Term::int(0));
            }
            for value in values.into_iter().rev() {
                let tests = Term::all(stride.tests.iter().map(|test| replaced(test, var, &value)));
                let cases =
                    self.algebra.cases(tests, Vec::new(), &self.known[stride.source], budget);
                if let Some((tests, _)) = cases.into_iter().next().filter(|_| budget.left() > 0) {
                    open.push(self.chosen(&stride, var, value, tests));
                }
            }
        }
        done.into_iter().unique_by(|own| (own.tests.clone(), own.results.clone())).collect()
    }

    fn then(
        &mut self,
        first: &Rc<Stride>,
        second: &Rc<Stride>,
        budget: &mut Budget,
    ) -> Vec<Rc<Stride>> {
        let Some(tests) = first.leading_to(&Term::all(second.tests.clone()), self.system) else {
            return Vec::new();
        };
        let results = second.results.iter().map(|term| first.before(term, self.system)).collect();
        let cases = self.algebra.cases(tests, results, &self.known[first.source], budget);
        let stride = |(tests, results): (Cube, Vec<Term>)| {
            let results = results.iter().map(|term| self.algebra.plain(term)).collect();
            let route = Route::Then(first.clone(), second.clone());
            Rc::new(Stride { source: first.source, target: second.target, tests, results, route })
        };
        cases.into_iter().map(stride).collect()
    }

    /// The plain strides from `source` to a cut on a cycle with it, with their choices fixed.
    fn onward(&mut self, source: PredicateId, budget: &mut Budget) -> Vec<Rc<Stride>> {
        let returns = |own: &Stride| own.target.is_some_and(|to| self.shape.reaches(to, source));
        let strides = self.plain.iter().filter(|own| own.source == source && returns(own));
        let strides = strides.cloned().collect_vec();
        strides.into_iter().flat_map(|own| self.instances(own, budget)).collect()
    }

    fn exits(&mut self, source: PredicateId, budget: &mut Budget) -> Vec<Rc<Stride>> {
        if let Some(known) = &self.exits[source] {
            return known.clone();
        }
        let inside = self.shape.body(source);
        let mut exits = self.onward(source, budget);
        exits.retain(|own| own.target.is_some_and(|to| !inside.contains(&to)));
        for (leap, exit) in self.leaps[source].clone().iter().cartesian_product(&exits.clone()) {
            for whole in self.then(leap, exit, budget) {
                exits.extend(self.instances(whole, budget));
            }
        }
        self.exits[source].insert(exits).clone()
    }

    /// Ways round the loop at `head`, without choices.
    fn bodies(&mut self, head: PredicateId, budget: &mut Budget) -> Vec<Rc<Stride>> {
        let (inside, mut done) = (self.shape.body(head), Vec::new());
        let mut open = self.onward(head, budget);
        while let Some(path) = open.pop().filter(|_| done.len() < MAX_BODIES && budget.left() > 0) {
            match path.target.filter(|at| inside.contains(at)) {
                Some(at) if at == head => done.push(path),
                Some(at) => {
                    let exits = self.exits(at, budget);
                    let ahead = exits
                        .iter()
                        .filter(|own| own.target == Some(head) || own.target > Some(at));
                    open.extend(ahead.flat_map(|exit| self.then(&path, exit, budget)));
                }
                None => {}
            }
        }
        let rounds = self.rounds(&done, budget);
        [done, rounds].concat()
    }

    /// Sequences of `bodies` after which a counter has its residue again, or a switch its position.
    fn rounds(&mut self, bodies: &[Rc<Stride>], budget: &mut Budget) -> Vec<Rc<Stride>> {
        let system = self.system;
        let terms = bodies.iter().flat_map(|own| &own.tests).flat_map(Term::subterms);
        let moduli = terms.filter_map(|term| match term.as_app()? {
            (Op::Mod, [_, modulus]) => modulus.as_int()?.to_i64().filter(|&own| own <= MAX_PERIOD),
            _ => None,
        });
        let (period, mut parts) = (moduli.max(), bodies.to_vec());
        parts.retain(|own| {
            let undoes = |twice: &Rc<Stride>| {
                own.changes(system).any(|var| !twice.changes(system).contains(&var))
            };
            bodies.len() <= MAX_INSTANCES
                && (period.is_some() || self.then(own, own, budget).iter().all(undoes))
        });
        let longer = |rounds: Vec<Rc<Stride>>, _| {
            let pairs = rounds.iter().cartesian_product(&parts);
            pairs
                .flat_map(|(round, part)| self.then(round, part, budget))
                .take(MAX_BODIES / 2)
                .collect()
        };
        (1..period.unwrap_or(2)).fold(parts.clone(), longer)
    }

    /// Any number of turns of `body`. A variable without a closed form is lost.
    fn repeated(&mut self, body: &Rc<Stride>, budget: &mut Budget) -> Vec<Rc<Stride>> {
        let (system, parameters) = (self.system, self.parameters(body.source));
        let changing: BTreeSet<_> = body.changes(system).collect();
        let (steady, tests): (Vec<_>, Vec<_>) = body.tests.iter().cloned().partition(|test| {
            self.algebra.cube([body.before(test, system)]) == Some(vec![test.clone()])
        });
        // Accelerates only those variables that `wanted` depends on.
        let mut sliced = |wanted: &[Term], tests: &[Formula]| {
            let (mut slice, mut results) = (Vec::new(), Vec::new());
            let mut open = wanted.iter().flat_map(Term::occurrences).collect_vec();
            while let Some(var) = open.pop() {
                if var.id == LOST || var.sort.element().is_some() && changing.contains(&var) {
                    return Vec::new();
                } else if changing.contains(&var) && !slice.contains(&var) {
                    let result = self.algebra.poly(&body.before(&var.into(), system));
                    results.push(self.algebra.atoms.term(&result));
                    open.extend(results[slice.len()].occurrences());
                    slice.push(var);
                }
            }
            let _ = budget.spend(40 * slice.len() as u64);
            let step = Step { clause: &system.clauses[0], tests: tests.to_vec(), results };
            let closed =
                |leap: Step| (leap.tests, slice.iter().copied().zip(leap.results).collect_vec());
            leaps_of(&step, &slice).into_iter().map(closed).collect_vec()
        };
        let is_steady = |term: &Term| term.occurrences().all(|var| !changing.contains(&var));
        let mut wanted = tests.clone();
        for var in changing.iter().map(|&var| Term::from(var)) {
            if !is_steady(&body.before(&var, system))
                && !sliced(std::slice::from_ref(&var), &[]).is_empty()
            {
                wanted.push(var);
            }
        }
        let mut leaps = Vec::new();
        for (tests, closed) in sliced(&wanted, &tests) {
            self.counters += 1;
            let turns = Var { id: LOST + self.counters, sort: Sort::Int };
            let named = |term: &Term| replaced(term, TURNS, &turns.into());
            let result = |(var, once): (&Var, &Term)| match closed.iter().find(|own| own.0 == *var)
            {
                Some((_, term)) => named(term),
                None if is_steady(once) => once.clone(),
                None => Var { id: LOST, ..*var }.into(),
            };
            let results = parameters.iter().zip(&body.results).map(result).collect();
            let (source, target, route) =
                (body.source, body.target, Route::Repeat(body.clone(), turns));
            if let Some(tests) = self.algebra.cube(tests.iter().map(named).chain(steady.clone())) {
                leaps.push(Rc::new(Stride { source, target, tests, results, route }));
            }
        }
        leaps
    }
}

/// What `proof` says of the callee of `call`, with each case stated once.
fn summary(proof: &Proof, call: &Application) -> Formula {
    let lemmas = proof.lemmas().iter().filter(|own| own.predicate == call.predicate);
    let cases = lemmas.sorted_by_key(|own| &own.when).chunk_by(|own| &own.when);
    Term::all(cases.into_iter().map(|(when, lemmas)| {
        Term::all(when.clone()).with(Op::Implies, Term::all(lemmas.map(|own| own.fact.clone())))
    }))
}

/// `term` with the likely cases of each wrap-around spelled out.
fn unwrapped(term: &Term, algebra: &mut Algebra) -> Term {
    term.rewrite(&mut |part| {
        let (Op::Mod, [_, modulus]) = part.as_app()? else { return None };
        modulus.as_int().filter(|&own| *own >= LEAST_WRAP.into())?;
        // Wraps within wraps mostly cancel.
        let part = algebra.plain(part);
        let Some((Op::Mod, [inner, modulus])) = part.as_app() else { return Some(part) };
        let shifted = [inner.clone() + modulus, inner.clone() - modulus, inner.clone()];
        Some(shifted.into_iter().fold(part.clone(), |otherwise, value| {
            let fits = Term::all([value.with(Op::Ge, 0), value.with(Op::Lt, modulus)]);
            Term::ite(fits, value, otherwise)
        }))
    })
}
