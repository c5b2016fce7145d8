//! A formula as a few convex cases. What is not linear is weakened, so no solution is lost.

use std::collections::VecDeque;

use invaria_base::Budget;
use invaria_logic::{Formula, LEAST_WRAP, Op, Sign, Sort, Term};
use invaria_math::polyhedra::{Constraint, Relation};
use invaria_math::{Int, Monomial, Poly, Rat, Simplex};
use rustc_hash::FxHashMap;

use super::conjunction::assert;

/// The most cases of one formula. The disjunctions beyond are left to the domain's join.
const MAX_CASES: usize = 16;
/// The most comparisons that are read from one formula, and the steps of one test of a case.
const MAX_COMPARISONS: usize = 20_000;
const TEST_STEPS: u64 = 2_000;

/// A conjunction of linear constraints and of disjunctions.
#[derive(Clone, Debug, Default)]
pub struct Condition {
    pub constraints: Vec<Constraint>,
    pub choices: Vec<Vec<Condition>>,
}

impl Condition {
    /// Applies `change` to each list of constraints, at any depth.
    pub fn edit(&mut self, change: &mut impl FnMut(&mut Vec<Constraint>)) {
        change(&mut self.constraints);
        self.choices.iter_mut().flatten().for_each(|option| option.edit(change));
    }

    /// Disjoint or not, these cover the condition, and none is plainly contradictory.
    pub fn split(self, budget: &mut Budget) -> Vec<Condition> {
        if self.choices.is_empty() {
            return vec![self];
        }
        let mut conjoin = |mut case: Condition, mut simplex: Simplex, more: Condition| {
            more.constraints.iter().for_each(|constraint| assert(&mut simplex, constraint));
            case.constraints.extend(more.constraints);
            case.choices.splice(0..0, more.choices);
            let refuted =
                matches!(budget.lend(TEST_STEPS, |loan| simplex.solve(loan)), Ok(Some(_)));
            (!refuted).then_some((case, simplex))
        };
        let mut open = VecDeque::from_iter(conjoin(Condition::default(), Simplex::default(), self));
        let mut done = Vec::new();
        while let Some((mut case, simplex)) = open.pop_front() {
            let room = MAX_CASES.saturating_sub(done.len() + open.len());
            if case.choices.is_empty() || room <= 1 {
                done.push(case);
                continue;
            }
            let options = case.choices.remove(0).into_iter();
            open.extend(
                options.filter_map(|option| conjoin(case.clone(), simplex.clone(), option)),
            );
        }
        done
    }
}

/// Numbers the variables, and every other term that is not linear in them.
#[derive(Default)]
pub struct Linearizer {
    atoms: FxHashMap<Term, u32>,
    /// Two factors and their product, each after those that it is made of.
    pub products: Vec<[u32; 3]>,
    /// Whether each number stands for an integer.
    pub integers: Vec<bool>,
    /// What is known of the numbered terms, and is not yet part of a condition.
    meanings: VecDeque<Formula>,
    comparisons: usize,
}

impl Linearizer {
    /// A new variable, which stands for `term` unless another does.
    pub fn declare(&mut self, term: Option<&Term>, integer: bool) -> u32 {
        let number = self.integers.len() as u32;
        self.integers.push(integer);
        term.map(|term| self.atoms.entry(term.clone()).or_insert(number));
        number
    }

    fn atom(&mut self, term: &Term) -> u32 {
        self.atoms.get(term).copied().unwrap_or_else(|| {
            self.meanings.push_back(meaning(term));
            self.declare(Some(term), term.sort() != Sort::Real)
        })
    }

    /// `term`, with a variable for each product.
    pub fn linear(&mut self, term: &Term) -> Poly {
        let poly = term.to_poly(&mut |atom| Poly::variable(self.atom(atom)));
        if poly.degree() <= 1 {
            return poly;
        }
        let flatten = |(monomial, c): &(Monomial, Rat)| {
            let product = monomial.factors().iter().copied().reduce(|a, b| self.product(a, b));
            (product.into_iter().collect(), c.clone())
        };
        poly.terms().iter().map(flatten).collect()
    }

    fn product(&mut self, a: u32, b: u32) -> u32 {
        let known = self.products.iter().find(|own| own[..2] == [a, b]).map(|own| own[2]);
        known.unwrap_or_else(|| {
            let product =
                self.declare(None, self.integers[a as usize] && self.integers[b as usize]);
            self.products.push([a, b, product]);
            product
        })
    }

    /// `poly`, which is linear, compared with 0, and rounded if it is over integers.
    pub fn constraint(&self, poly: &Poly, relation: Relation) -> Constraint {
        let constraint = Constraint::from_poly(poly, relation).expect("products are variables");
        self.rounded(constraint)
    }

    pub fn rounded(&self, constraint: Constraint) -> Constraint {
        let integers = constraint.variables().all(|x| self.integers[x as usize]);
        if integers { constraint.tightened() } else { constraint }
    }

    /// Adds to `condition` that `formula` is `truth`.
    pub fn assume(&mut self, formula: &Formula, truth: bool, condition: &mut Condition) {
        if self.comparisons > MAX_COMPARISONS {
            return;
        }
        let all = |parts: &[(&Formula, bool)], this: &mut Linearizer| {
            let mut option = Condition::default();
            parts.iter().for_each(|&(part, truth)| this.assume(part, truth, &mut option));
            option
        };
        let options = match formula.as_app() {
            Some((Op::Not, [inner])) => return self.assume(inner, !truth, condition),
            Some((op @ (Op::And | Op::Or), parts)) if (op == Op::And) == truth => {
                return parts.iter().for_each(|part| self.assume(part, truth, condition));
            }
            Some((Op::And | Op::Or, parts)) => {
                parts.iter().map(|p| all(&[(p, truth)], self)).collect()
            }
            Some((Op::Implies, [a, b])) if truth => {
                vec![all(&[(a, false)], self), all(&[(b, true)], self)]
            }
            Some((Op::Implies, [a, b])) => vec![all(&[(a, true), (b, false)], self)],
            Some((Op::Ite, [test, a, b])) => {
                vec![
                    all(&[(test, true), (a, truth)], self),
                    all(&[(test, false), (b, truth)], self),
                ]
            }
            Some((op @ (Op::Eq | Op::Ne), [a, b])) if a.sort() == Sort::Bool => {
                let same = (op == Op::Eq) == truth;
                vec![all(&[(a, true), (b, same)], self), all(&[(a, false), (b, !same)], self)]
            }
            Some((op, [a, b])) if op.is_comparison() && a.sort().is_number() => {
                let op = op.opposite().filter(|_| !truth).unwrap_or(op);
                let (a, b) = (self.linear(a), self.linear(b));
                let ops = if op == Op::Ne { vec![Op::Lt, Op::Gt] } else { vec![op] };
                let sides = ops
                    .into_iter()
                    .filter_map(|op| invaria_logic::Constraint::comparing(&a, op, &b));
                sides.map(|side| self.only(&side.poly, relation(side.sign))).collect()
            }
            _ => match (formula.as_bool(), formula.expansion()) {
                (Some(value), _) if value == truth => return,
                (Some(_), _) => Vec::new(),
                (_, Some(simpler)) => return self.assume(&simpler, truth, condition),
                // Any other formula holds where a variable of its own is positive.
                _ => {
                    let flag = Poly::variable(self.atom(formula));
                    let (poly, relation) =
                        if truth { (flag, Relation::Above) } else { (-flag, Relation::AtLeast) };
                    vec![self.only(&poly, relation)]
                }
            },
        };
        choose(options, condition);
    }

    fn only(&mut self, poly: &Poly, relation: Relation) -> Condition {
        self.comparisons += 1;
        let mut constraints = vec![self.constraint(poly, relation)];
        constraints.retain(|constraint| constraint.truth() != Some(true));
        Condition { constraints, choices: Vec::new() }
    }

    /// Adds to `condition` what the terms that were numbered mean.
    pub fn define(&mut self, condition: &mut Condition) {
        while let Some(meaning) = self.meanings.pop_front() {
            self.assume(&meaning, true, condition);
        }
    }
}

pub fn relation(sign: Sign) -> Relation {
    match sign {
        Sign::Zero => Relation::Equal,
        Sign::NonNegative => Relation::AtLeast,
        Sign::Positive => Relation::Above,
    }
}

/// Adds to `condition` that one of `options` holds.
fn choose(mut options: Vec<Condition>, condition: &mut Condition) {
    options.retain(|option| option.constraints.iter().all(|c| c.truth() != Some(false)));
    match &mut options[..] {
        [] => condition.constraints.push(Constraint::FALSE),
        [only] => {
            condition.constraints.append(&mut only.constraints);
            condition.choices.append(&mut only.choices);
        }
        all if all.iter().any(|own| own.constraints.is_empty() && own.choices.is_empty()) => {}
        _ => condition.choices.push(options),
    }
}

/// What is worth knowing of `term` over the rationals.
fn meaning(term: &Term) -> Formula {
    match term.as_app() {
        // A rational quotient would let the remainder be anything, even where nothing wraps.
        Some((Op::Mod, [value, Term::Const(modulus)]))
            if let Some(modulus) = modulus.as_int().filter(|&m| *m >= LEAST_WRAP.into()) =>
        {
            let wraps = [value.with(Op::Lt, 0), value.with(Op::Ge, modulus.clone())];
            let range = [term.with(Op::Ge, 0), term.with(Op::Le, modulus - Int::ONE)];
            Term::all(
                range
                    .into_iter()
                    .chain([Term::any([term.with(Op::Eq, value)].into_iter().chain(wraps))]),
            )
        }
        _ => {
            // A list of the values of a small remainder says no more than its range.
            let is_value = |case: &Term| matches!(case.as_app(), Some((Op::Eq, [own, Term::Const(_)])) if own == term);
            let lists_values = |part: &Term| matches!(part.as_app(), Some((Op::Or, cases)) if cases.iter().all(is_value));
            Term::all(
                term.meaning()
                    .operands_of(Op::And)
                    .iter()
                    .filter(|part| !lists_values(part))
                    .cloned(),
            )
        }
    }
}
