//! Clauses as plain steps: a conjunction of tests, and the new state. Guesses and leaps are read
//! off these.

use invaria_logic::{Atoms, Formula, LEAST_WRAP, Op, Sign, Term, Var};
use invaria_math::{Monomial, Rat};
use invaria_program::horn::{Application, Clause, Head, System};
use invaria_program::{PredicateId, Task};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// The most steps that one clause is split into.
const MAX_VARIANTS: usize = 16;
/// About the most steps from one predicate to another. Only guesses and leaps are lost beyond it.
const MAX_PER_PAIR: usize = 64;

/// One way through a clause.
#[derive(Clone, Debug)]
pub struct Step<'s> {
    pub clause: &'s Clause,
    pub tests: Vec<Formula>,
    /// The head's arguments, or the one formula that a check requires.
    pub results: Vec<Term>,
}

impl<'s> Step<'s> {
    /// The whole of `clause`.
    pub fn whole(clause: &'s Clause) -> Step<'s> {
        let results = match &clause.head {
            Head::Holds(head) => head.arguments.clone(),
            Head::Passes(_, goal) => vec![goal.clone()],
        };
        Step { clause, tests: clause.constraints.clone(), results }
    }

    /// The ways through every clause on which nothing wraps around, with disjunctions and `?:` split.
    pub fn all(system: &'s System) -> Vec<Step<'s>> {
        let pairs =
            system.clauses.iter().into_group_map_by(|clause| (clause.source, clause.target()));
        let (mut done, mut taken) = (Vec::new(), FxHashMap::default());
        for clause in &system.clauses {
            let (pair, start) = ((clause.source, clause.target()), done.len());
            let variants = (MAX_PER_PAIR / pairs[&pair].len()).clamp(1, MAX_VARIANTS);
            let taken = taken.entry(pair).or_insert(0);
            if *taken >= MAX_PER_PAIR {
                continue;
            }
            let (mut open, mut room) = (vec![Step::whole(clause).unwrapped()], variants - 1);
            while let Some(step) = open.pop() {
                match step.variants().filter(|more| more.len() - 1 <= room) {
                    Some(more) => {
                        room -= more.len() - 1;
                        open.extend(
                            more.into_iter().filter(|step| !step.tests.contains(&Term::FALSE)),
                        );
                    }
                    None => done.push(step),
                }
            }
            *taken += done.len() - start;
        }
        done
    }

    /// The predicate that this leads to, unless it ends in a check.
    pub fn target(&self) -> Option<PredicateId> {
        self.clause.target()
    }

    /// What `formula`, about the target's parameters, says of the state before this.
    pub fn before(&self, formula: &Formula, system: &System) -> Formula {
        let reached = self
            .target()
            .map(|predicate| Application { predicate, arguments: self.results.clone() });
        reached.map_or_else(|| formula.clone(), |reached| system.instantiate(formula, &reached))
    }

    /// Whether this leads back to where it starts.
    pub fn is_loop(&self) -> bool {
        self.target().is_some() && self.target() == self.clause.source
    }

    /// Whether this turn of a loop changes `var`, one of its `parameters`.
    pub fn changes(&self, var: Var, parameters: &[Var]) -> bool {
        parameters
            .iter()
            .zip(&self.results)
            .any(|(&own, result)| own == var && *result != var.into())
    }

    /// The value that this way into a loop gives `var`, in terms of the `parameters` that are `steady`.
    pub fn start(
        &self,
        var: Var,
        parameters: &[Var],
        steady: impl Fn(Var) -> bool,
    ) -> Option<Term> {
        let values = || parameters.iter().copied().zip(&self.results);
        let keeper = |old: &Term| {
            let keeps = |(own, result): &(Var, &Term)| *result == old && steady(*own);
            values().find(keeps).filter(|_| old.occurrences().next().is_some()).map(|own| own.0)
        };
        let mut is_known = true;
        let start = values().find(|own| own.0 == var)?.1.rewrite(&mut |part| {
            is_known &= keeper(part).is_some() || part.as_var().is_none();
            keeper(part).map(Term::from)
        });
        is_known.then_some(start)
    }

    fn rewritten(
        &self,
        more: impl IntoIterator<Item = Formula>,
        image: &mut impl FnMut(&Term) -> Option<Term>,
    ) -> Step<'s> {
        let results = self.results.iter().map(|term| term.rewrite(image)).collect();
        let tests = self.tests.iter().map(|test| test.rewrite(image)).chain(more);
        let is_idle = |test: &Formula| matches!(test.as_app(), Some((Op::Eq, [a, b])) if a == b);
        let tests =
            Term::all(tests.filter(|test| !is_idle(test)).map(|test| without_negation(&test)));
        Step { clause: self.clause, tests: tests.operands_of(Op::And).to_vec(), results }
    }

    fn unwrapped(self) -> Step<'s> {
        fn unwrap(term: &Term, limits: &mut Vec<Formula>) -> Option<Term> {
            let (Op::Mod, [inner, modulus]) = term.as_app()? else { return None };
            modulus.as_int().filter(|&modulus| *modulus >= LEAST_WRAP.into())?;
            let inner = inner.rewrite(&mut |part| unwrap(part, limits));
            limits.extend([inner.with(Op::Ge, 0), inner.with(Op::Lt, modulus)]);
            Some(inner)
        }
        let mut limits = Vec::new();
        let step = self.rewritten([], &mut |term| unwrap(term, &mut limits));
        step.rewritten(limits, &mut |_| None)
    }

    fn variants(&self) -> Option<Vec<Step<'s>>> {
        if let Some(at) = self.tests.iter().position(|test| test.operands_of(Op::Or).len() > 1) {
            let mut rest = self.clone();
            let cases = rest.tests.remove(at);
            return Some(
                cases
                    .operands_of(Op::Or)
                    .iter()
                    .map(|case| rest.rewritten([case.clone()], &mut |_| None))
                    .collect(),
            );
        }
        let results = self.results.iter().filter(|_| self.target().is_some());
        let test =
            results.chain(&self.tests).flat_map(Term::subterms).find_map(|term| {
                match term.as_app()? {
                    (Op::Ite, [test, ..]) => Some(test),
                    _ => None,
                }
            })?;
        let side = |truth: bool| {
            let decided = if truth { test.clone() } else { !test.clone() };
            self.rewritten([decided], &mut |term| (term == test).then_some(truth.into()))
        };
        Some(vec![side(true), side(false)])
    }
}

/// `formula` with negations pushed down to the comparisons. A program's numbers are never NaN.
pub fn without_negation(formula: &Formula) -> Formula {
    let negated = |part: &Formula| without_negation(&!part.clone());
    match formula.as_app() {
        Some((op @ (Op::And | Op::Or), parts)) => Term::app(op, parts.iter().map(without_negation)),
        Some((Op::Implies, [a, b])) => Term::any([negated(a), without_negation(b)]),
        Some((Op::Not, [inner])) => match inner.as_app() {
            Some((Op::And, parts)) => Term::any(parts.iter().map(negated)),
            Some((Op::Or, parts)) => Term::all(parts.iter().map(negated)),
            Some((Op::Implies, [a, b])) => Term::all([without_negation(a), negated(b)]),
            Some((op, [a, b])) if let Some(opposite) = op.opposite() => a.with(opposite, b),
            _ => formula.clone(),
        },
        _ => formula.clone(),
    }
}

/// The comparisons and Boolean variables that `formula` is made of.
pub fn literals(formula: &Formula) -> impl Iterator<Item = &Formula> {
    formula.subterms().filter(|term| match term {
        Term::Var(var) => var.sort == invaria_logic::Sort::Bool,
        Term::App(op, parts) => op.is_comparison() && parts[0].sort().is_number(),
        Term::Const(_) => false,
    })
}

/// Whether `formula` only says that something fits its type.
pub fn is_type_limit(formula: &Formula) -> bool {
    let is_limit = |number: &invaria_math::Int| {
        let near = |offset: i64| {
            let size = number.abs() + invaria_math::Int::new(offset);
            size.bits() >= 32 && size == invaria_math::Int::power_of_two(size.bits() as u32 - 1)
        };
        (-2..=3).any(near)
    };
    let is_inequality = matches!(formula, Term::App(Op::Le | Op::Lt | Op::Ge | Op::Gt, _));
    is_inequality && formula.subterms().filter_map(Term::as_int).any(is_limit)
}

/// The same, or that the types of its variables and elements imply it.
pub fn says_type(task: &Task, formula: &Formula) -> bool {
    let least = || {
        let mut atoms = Atoms::default();
        let bound = atoms.constraint(formula).filter(|own| own.sign == Sign::NonNegative)?;
        let least = |(monomial, coefficient): &(Monomial, Rat)| {
            let &[x] = monomial.factors() else { return None };
            let atom = &atoms.terms()[x as usize];
            matches!(atom, Term::Var(_) | Term::App(Op::Select, _)).then_some(())?;
            let range = task.range(atom.occurrences().next()?)?;
            Some(
                coefficient
                    * Rat::from(
                        if coefficient.is_positive() { &range.low } else { &range.high }.clone(),
                    ),
            )
        };
        Some(
            bound.poly.variable_terms().iter().map(least).sum::<Option<Rat>>()?
                + bound.poly.constant_term(),
        )
    };
    is_type_limit(formula) || least().is_some_and(|own| !own.is_negative())
}

pub fn reads_array(term: &Term) -> bool {
    term.subterms().any(|own| matches!(own, Term::App(Op::Select, _)))
}
