//! The states from which a failure can be reached, found backwards from the checks, cube by cube.
//!
//! From below, every cube is doomed, but the search may never end. From above, cubes that keep
//! coming round a loop are rounded to a finite vocabulary (predicate abstraction), so it does.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::rc::Rc;

use invaria_base::{Budget, Stop};
use invaria_logic::{Answer, Constraint, Formula, Op, Prover, Sort, Term, Var};
use invaria_program::PredicateId;
use invaria_proof::Lemma;
use itertools::Itertools;

use super::algebra::Cube;
use super::eliminate::{Side, Witnesses};
use super::stride::{Route, Stride, Strides};
use crate::step::{is_type_limit, without_negation};

/// The prover's steps for one question.
const STEPS_PER_QUESTION: u64 = 1500;
/// The most literals in the vocabulary of one predicate.
const MAX_WORDS: usize = 64;
/// The most variables of one cube whose differences become words.
const MAX_COMPARED: usize = 5;
/// From above, a predicate that would get more cubes than this gets all its states.
const MAX_CUBES: usize = 48;

/// States from which one stride leads to a failure, or into a cube.
#[derive(Clone)]
pub struct Piece {
    pub cube: Cube,
    pub stride: Rc<Stride>,
    pub witnesses: Witnesses,
    /// The number of the cube.
    pub to: Option<usize>,
}

/// States that are taken to be doomed.
pub struct Bad {
    pub predicate: PredicateId,
    pub cube: Cube,
    /// Where it comes from.
    pub piece: Piece,
    /// The earlier cubes that it has been stretched over.
    pub absorbed: Vec<usize>,
    /// Whether later cubes hold all its states.
    pub is_covered: bool,
    /// How often it has been round the loops that it is in.
    age: usize,
}

pub struct Search<'s, 'a> {
    strides: &'s mut Strides<'a>,
    side: Side,
    /// The age at which cubes are given up from below, and rounded from above.
    patience: usize,
    pub bad: Vec<Bad>,
    /// Every piece of a plain stride, new or not. They are kept from above only.
    pub pieces: Vec<Piece>,
    /// Whether every cube has been followed back.
    pub is_closed: bool,
    /// For each predicate, the numbers of its cubes, and a prover for the states outside them.
    numbers: Vec<Vec<usize>>,
    outside: Vec<Prover>,
    words: Vec<Vec<Formula>>,
    queue: BinaryHeap<(Reverse<usize>, PredicateId, Reverse<usize>)>,
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn run(
        strides: &'s mut Strides<'a>,
        side: Side,
        patience: usize,
        budget: &mut Budget,
    ) -> Search<'s, 'a> {
        let count = strides.known.len();
        let mut search = Search {
            outside: strides.known.clone(),
            strides,
            side,
            patience,
            bad: Vec::new(),
            pieces: Vec::new(),
            is_closed: true,
            numbers: vec![Vec::new(); count],
            words: vec![Vec::new(); count],
            queue: BinaryHeap::new(),
        };
        search.is_closed &= search.saturate(budget).is_ok();
        search
    }

    /// The states of `predicate` that are in no cube.
    pub fn safe(&self, predicate: PredicateId) -> Formula {
        Term::all(self.lemmas().filter(|own| own.predicate == predicate).map(|own| own.fact))
    }

    /// For each cube, that no run meets it.
    pub fn lemmas(&self) -> impl Iterator<Item = Lemma> {
        let needed = self.bad.iter().filter(|own| !own.is_covered);
        needed.map(|own| Lemma::new(own.predicate, excluding(&own.cube)))
    }

    fn saturate(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let plain = self.strides.plain.clone();
        for stride in plain.iter().filter(|own| own.target.is_none()) {
            self.pull(stride, None, budget)?;
        }
        while let Some((Reverse(age), predicate, Reverse(at))) = self.queue.pop() {
            if self.side == Side::Under || age < self.patience {
                for leap in self.strides.leaps[predicate].clone() {
                    if !Rc::ptr_eq(&leap, &self.bad[at].piece.stride) && age <= self.patience {
                        self.pull(&leap, Some(at), budget)?;
                    }
                }
            }
            self.bad[at].is_covered = self.is_covered(at, budget);
            if self.bad[at].is_covered {
                continue;
            } else if self.side == Side::Under && age > self.patience {
                self.is_closed = false;
                continue;
            }
            for stride in plain.iter().filter(|own| own.target == Some(predicate)) {
                self.pull(stride, Some(at), budget)?;
            }
        }
        Ok(())
    }

    fn is_covered(&self, at: usize, budget: &mut Budget) -> bool {
        let Bad { predicate, cube, .. } = &self.bad[at];
        let later = self.numbers[*predicate].iter().filter(|&&other| other > at);
        let later = Term::any(later.map(|&other| Term::all(self.bad[other].cube.clone())));
        let goal = Term::all(cube.clone()).with(Op::Implies, &later);
        later != Term::FALSE && ask(&self.strides.known[*predicate], &goal, budget).is_proved()
    }

    /// Adds the states from which `stride` leads into the cube numbered `to`, or to a failure.
    fn pull(
        &mut self,
        stride: &Rc<Stride>,
        to: Option<usize>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let Strides { system, algebra, known, shape, .. } = &mut *self.strides;
        let goal = to.map_or(Term::TRUE, |to| Term::all(self.bad[to].cube.clone()));
        let Some(formula) = stride.leading_to(&goal, system) else { return Ok(()) };
        let source = stride.source;
        let is_cyclic = stride.target.is_some_and(|target| shape.reaches(target, source));
        let is_turn = is_cyclic && stride.target <= Some(source);
        let age = to.filter(|_| is_cyclic).map_or(0, |to| self.bad[to].age + usize::from(is_turn));
        let is_leap = matches!(stride.route, Route::Repeat(..));
        let (side, kept) =
            (if is_leap { Side::Under } else { self.side }, &system.predicates[source].parameters);
        let cases = algebra.cases(formula, Vec::new(), &known[source], budget).into_iter();
        let pieces: Vec<_> =
            cases.map(|(cube, _)| algebra.project(cube, kept, side, budget)).try_collect()?;
        for (cube, witnesses) in pieces.into_iter().flatten() {
            budget.spend(4 * cube.len() as u64)?;
            let piece = Piece { cube, stride: stride.clone(), witnesses, to };
            if side == Side::Over {
                self.pieces.push(piece.clone());
            }
            let is_rounded = side == Side::Over && is_turn && age >= self.patience;
            self.add(piece, age, is_rounded, budget);
        }
        budget.spend(1)
    }

    fn add(&mut self, piece: Piece, age: usize, is_rounded: bool, budget: &mut Budget) {
        let (predicate, mut cube) = (piece.stride.source, piece.cube.clone());
        if ask(&self.outside[predicate], &excluding(&cube), budget).is_proved() {
            return;
        }
        if self.side == Side::Over {
            let has_loop = self.strides.shape.reaches(predicate, predicate);
            if has_loop && self.numbers[predicate].len() >= MAX_CUBES {
                cube.clear();
            } else if is_rounded {
                let head = piece.stride.target.unwrap_or(predicate);
                self.learn([predicate, head], &cube, self.words[predicate].is_empty(), budget);
                cube = self.rounded(predicate, &cube, budget);
            } else if has_loop {
                self.learn([predicate; 2], &cube, true, budget);
            }
        }
        // A literal can go if all that lies beyond it is bad already.
        let (facts, mut absorbed) = (self.strides.facts[predicate].len(), Vec::new());
        let loose = cube.iter().filter(|own| !is_sign_of_factor(own, &cube)).cloned();
        for literal in &loose.sorted_by_key(|own| Reverse(weight(own))).collect_vec() {
            let rest = cube.iter().filter(|own| *own != literal).cloned().collect_vec();
            let goal = Term::any([excluding(&rest), literal.clone()]);
            if let Answer::Proved(used) = ask(&self.outside[predicate], &goal, budget) {
                let cubes = used.into_iter().filter_map(|number| number.checked_sub(facts));
                absorbed.extend(cubes.map(|nth| self.numbers[predicate][nth]));
                cube = rest;
            }
        }
        self.outside[predicate].assume([&excluding(&cube)], budget);
        self.numbers[predicate].push(self.bad.len());
        self.queue.push((Reverse(age), predicate, Reverse(self.bad.len())));
        self.bad.push(Bad { predicate, cube, piece, absorbed, is_covered: false, age });
    }

    /// Adds to the vocabulary of `predicate` what `cube` says of the variables that the loop at
    /// `head` leaves alone and, if `verbatim`, also its own literals, their sums, and differences.
    fn learn(
        &mut self,
        [predicate, head]: [PredicateId; 2],
        cube: &[Formula],
        verbatim: bool,
        budget: &mut Budget,
    ) {
        if self.words[predicate].len() == MAX_WORDS {
            return;
        }
        let Strides { system, shape, algebra, facts, plain, known: provers, .. } =
            &mut *self.strides;
        let body = shape.body(head);
        let is_inside = |own: &&Rc<Stride>| {
            body.contains(&own.source) && own.target.is_some_and(|to| body.contains(&to))
        };
        let turns = plain.iter().filter(is_inside);
        let moving: BTreeSet<Var> = turns.clone().flat_map(|own| own.changes(system)).collect();
        let moves = |term: &Term| term.occurrences().any(|var| moving.contains(&var));

        let bounds = facts[predicate].iter().filter(|own| !is_type_limit(own));
        let mut known = Vec::new();
        for literal in cube.iter().chain(bounds).flat_map(halves) {
            known.extend(
                algebra.comparison(&literal).filter(|own| !own.denied).map(|own| own.constraint),
            );
        }
        let own = cube.iter().flat_map(halves).filter_map(|own| algebra.comparison(&own));
        let mut sums = own.filter(|own| !own.denied).map(|own| own.constraint).collect_vec();
        let mut words = cube.iter().flat_map(halves).collect_vec();
        for round in 0..2 {
            let cancelled = |(a, b): (&Constraint, &Constraint)| {
                let opposed = a.poly.variable_terms().iter().find(|(monomial, c)| {
                    monomial.factors().iter().any(|&x| moves(algebra.atom(x)))
                        && (c * b.poly.coefficient(monomial)).is_negative()
                })?;
                let poly = a.poly.scaled(&b.poly.coefficient(&opposed.0).abs())
                    + b.poly.scaled(&opposed.1.abs());
                Some(Constraint { poly, sign: a.sign.max(b.sign) })
            };
            sums = sums
                .iter()
                .cartesian_product(&known)
                .filter_map(cancelled)
                .take(MAX_WORDS)
                .collect();
            let formulas = sums.iter().map(|own| algebra.atoms.formula(own));
            words.extend(formulas.filter(|own| round == 0 || !moves(own)));
        }
        if verbatim {
            let mut inside = provers[predicate].clone();
            inside.assume(cube, budget);
            let numbers =
                cube.iter().flat_map(Term::occurrences).filter(|var| var.sort == Sort::Int);
            let numbers = numbers.unique().take(MAX_COMPARED).map(Term::from).collect_vec();
            for (a, b) in numbers.iter().chain([&Term::int(0)]).tuple_combinations() {
                for gap in [a.clone() - b, b.clone() - a] {
                    let least = inside.lower_bound(&gap, budget).map(|own| own.ceil());
                    words.extend(
                        least.filter(|own| own.bits() < 16).map(|own| gap.with(Op::Ge, own)),
                    );
                }
            }
            let moduli =
                cube.iter().flat_map(Term::subterms).filter_map(|term| match term.as_app()? {
                    (Op::Mod, [_, modulus @ Term::Const(_)]) => Some(modulus),
                    _ => None,
                });
            let integers =
                cube.iter().flat_map(Term::occurrences).filter(|var| var.sort.is_integer());
            let divisible = integers.unique().cartesian_product(moduli.unique().collect_vec());
            let divisible = divisible
                .map(|(var, modulus)| Term::from(var).with(Op::Mod, modulus).with(Op::Eq, 0));
            let guards =
                turns.filter(|own| own.source == predicate).flat_map(|own| own.tests.clone());
            words.extend(divisible.flat_map(|own| [!own.clone(), own]).chain(guards));
        } else {
            // There are only so many congruences, so those can be learnt at any age.
            let is_congruence = |own: &Formula| {
                matches!(own.as_app(), Some((_, [Term::App(Op::Mod, _), Term::Const(_)])))
            };
            let has_room = self.words[predicate].len() < MAX_WORDS / 2;
            words.retain(|own| is_congruence(own) || has_room && !moves(own));
        }
        let parameters = &system.predicates[predicate].parameters;
        words.retain(|own| own.occurrences().all(|var| parameters.contains(&var)));
        let wanders =
            |term: &Term| matches!(term.as_app(), Some((Op::Select, [_, at])) if moves(at));
        let words = words.into_iter().filter(|own| !own.subterms().any(wanders));
        let words = words.filter_map(|own| {
            let plainer = algebra.without_remainders(own);
            algebra.cube([plainer])
        });
        let all = std::mem::take(&mut self.words[predicate]).into_iter().chain(words.flatten());
        self.words[predicate] = all.unique().take(MAX_WORDS).collect();
    }

    /// The words that hold throughout `cube`.
    fn rounded(&mut self, predicate: PredicateId, cube: &[Formula], budget: &mut Budget) -> Cube {
        let mut inside = self.strides.known[predicate].clone();
        inside.assume(cube, budget);
        let (mut open, mut kept) = (self.words[predicate].clone(), Vec::new());
        while let Some(word) = open.pop() {
            match ask(&inside, &word, budget) {
                Answer::Proved(_) => kept.push(word),
                Answer::Refuted(model) => open.retain(|own| !model.breaks(own)),
                Answer::Unknown => {}
            }
        }
        self.strides.algebra.cube(kept).unwrap_or_else(|| cube.to_vec())
    }
}

/// Whether `literal` bounds a factor of some product in `cube`. The prover would have to guess it.
fn is_sign_of_factor(literal: &Formula, cube: &[Formula]) -> bool {
    let Some((_, [factor @ Term::Var(_), Term::Const(_)])) = literal.as_app() else { return false };
    cube.iter().flat_map(Term::subterms).any(|term| {
        let factors = term.operands_of(Op::Mul);
        factors.contains(factor)
            && factors.iter().filter(|own| own.as_number().is_none()).count() > 1
    })
}

pub fn ask(prover: &Prover, goal: &Formula, budget: &mut Budget) -> Answer {
    budget.lend(STEPS_PER_QUESTION, |budget| {
        let _ = budget.spend(10);
        prover.prove(goal, budget)
    })
}

pub fn excluding(cube: &[Formula]) -> Formula {
    without_negation(&!Term::all(cube.iter().cloned()))
}

/// How hard `formula` is to read.
pub fn weight(formula: &Formula) -> usize {
    let cost = |term: &Term| match term {
        Term::App(Op::And | Op::Or, _) => 0,
        Term::App(op, _) if op.is_comparison() => 4,
        Term::App(Op::Pow, _) => 6,
        Term::App(Op::Mod | Op::EuclidDiv, _) | Term::Var(_) => 2,
        Term::Const(_) if term.as_int().is_some_and(|own| own.bits() > 16) => 3,
        _ => 1,
    };
    formula.subterms().map(cost).sum()
}

/// An equation of numbers as two inequalities, and any other literal as it is.
pub fn halves(literal: &Formula) -> Vec<Formula> {
    match literal.as_app() {
        Some((Op::Eq, [a, b])) if a.sort().is_number() => {
            vec![a.with(Op::Le, b), a.with(Op::Ge, b)]
        }
        _ => vec![literal.clone()],
    }
}
