//! One conjunction of facts, with its linear consequences. Monomials are the simplex's variables.

use std::rc::Rc;

use invaria_base::{Budget, Stop};
use invaria_math::{Monomial, Multipliers, Poly, Rat, Simplex};
use rustc_hash::FxHashMap;

use super::equations::Equations;
use super::kernel::{Fact, Kernel};
use super::prop::Prop;
use crate::{Constraint, Sign};

/// Why work on a state ends.
#[derive(Clone)]
pub enum Halt {
    /// The facts contradict each other.
    Absurd(Fact),
    /// They hold for these values of the variables.
    Model(Vec<Rat>),
    /// Neither was found.
    Unknown,
}

impl From<Stop> for Halt {
    fn from(_: Stop) -> Halt {
        Halt::Unknown
    }
}

/// A disjunction that has not been split yet.
#[derive(Clone)]
pub struct Choice {
    pub fact: Fact,
    /// The disjunction, rewritten by the equations.
    pub shadow: Prop,
}

#[derive(Clone, Default)]
pub struct State {
    pub equations: Equations,
    /// The inequalities, in normal form, in the order in which the simplex numbers them.
    pub bounds: Vec<Fact>,
    pub choices: Vec<Choice>,
    /// How much of the kernel's background is among the facts.
    pub background: usize,
    simplex: Simplex,
    columns: Rc<FxHashMap<Monomial, u32>>,
}

/// A solution of the linear part, in which a product need not equal the product of its factors.
pub struct Point {
    columns: Rc<FxHashMap<Monomial, u32>>,
    monomials: Vec<Rat>,
    /// The values of the variables.
    pub values: Vec<Rat>,
}

impl Point {
    /// The value of `poly`, with the simplex's value for each monomial that it has.
    pub fn linear(&self, poly: &Poly) -> Rat {
        let term = |(monomial, coefficient): &(Monomial, Rat)| match self.columns.get(monomial) {
            Some(&column) => coefficient * &self.monomials[column as usize],
            None => coefficient * self.product(monomial),
        };
        poly.terms().iter().map(term).sum()
    }

    pub fn product(&self, monomial: &Monomial) -> Rat {
        monomial.factors().iter().fold(Rat::ONE, |product, &x| product * &self.values[x as usize])
    }

    /// Whether `constraint` holds with true products.
    pub fn satisfies(&self, constraint: &Constraint) -> bool {
        constraint.sign.admits(&constraint.poly.evaluate(|x| self.values[x as usize].clone()))
    }

    /// The size of the largest value.
    pub fn bits(&self) -> usize {
        self.monomials.iter().map(|value| value.floor().bits()).max().unwrap_or(0)
    }

    /// The monomials whose values are not the products of their factors', in ascending order.
    pub fn wrong_products(&self) -> Vec<&Monomial> {
        let wrong = self.columns.iter().filter(|(monomial, column)| {
            monomial.degree() > 1 && self.product(monomial) != self.monomials[**column as usize]
        });
        let mut wrong: Vec<_> = wrong.map(|(monomial, _)| monomial).collect();
        wrong.sort();
        wrong
    }
}

impl State {
    /// Adds `facts` and finds a solution of the linear part, without splitting any disjunction.
    pub fn add(
        &mut self,
        mut facts: Vec<Fact>,
        kernel: &mut Kernel,
        budget: &mut Budget,
    ) -> Result<(), Halt> {
        let (mut equations, mut bounds, mut choices) = (Vec::new(), Vec::new(), Vec::new());
        let mut rewritten = false;
        loop {
            budget.spend(1 + facts.len() as u64 / 2)?;
            while let Some(fact) = facts.pop() {
                match fact.prop() {
                    Prop::Atom(constraint) if constraint.sign == Sign::Zero => equations.push(fact),
                    Prop::Atom(_) => bounds.push(fact),
                    Prop::All(_) => facts.extend(fact.conjuncts()),
                    Prop::Any(cases) if cases.is_empty() => return Err(Halt::Absurd(fact)),
                    Prop::Any(_) => choices.push(Choice { shadow: fact.prop().clone(), fact }),
                }
            }
            let size =
                |at: &usize| (equations[*at].poly().degree(), equations[*at].poly().terms().len());
            let Some(simplest) = (0..equations.len()).min_by_key(size) else { break };
            let equation = equations.swap_remove(simplest);
            if self.equations.reduces(equation.poly()) {
                facts.push(self.equations.reduce(&equation, kernel, budget));
            } else {
                facts = self.equations.add(equation, kernel);
                rewritten = true;
            }
        }
        if rewritten {
            budget.spend((self.bounds.len() / 8 + self.choices.len()) as u64)?;
            choices.extend(self.choices.drain(..).rev());
            if self.bounds.iter().any(|bound| self.equations.reduces(bound.poly())) {
                bounds.extend(self.bounds.drain(..).rev());
                (self.simplex, self.columns) = Default::default();
                budget.spend(bounds.len() as u64 / 2)?;
            }
        }
        for Choice { fact, shadow } in choices.into_iter().rev() {
            let shadow = self.equations.simplify(&shadow, kernel, budget);
            self.choices.extend((!shadow.is_true()).then_some(Choice { fact, shadow }));
        }
        for fact in bounds.iter().rev() {
            let fact = self.equations.reduce(fact, kernel, budget);
            match fact.prop() {
                Prop::Atom(constraint) => {
                    let terms = self.linear(&constraint.poly);
                    self.simplex.add(
                        terms,
                        constraint.poly.constant_term(),
                        constraint.sign == Sign::Positive,
                    );
                    self.bounds.push(fact);
                }
                prop if prop.is_false() => return Err(Halt::Absurd(fact)),
                _ => {}
            }
        }
        budget.spend(1)?;
        match self.simplex.solve(budget)? {
            Some(multipliers) => Err(Halt::Absurd(self.sum(multipliers, kernel))),
            None => Ok(()),
        }
    }

    fn linear(&mut self, poly: &Poly) -> Vec<(u32, Rat)> {
        let term = |(monomial, coefficient): &(Monomial, Rat)| {
            let column = self.columns.get(monomial).copied().unwrap_or_else(|| {
                let next = self.columns.len() as u32;
                Rc::make_mut(&mut self.columns).insert(monomial.clone(), next);
                next
            });
            (column, coefficient.clone())
        };
        poly.variable_terms().iter().map(term).collect()
    }

    /// The sum of multiples of bounds. A number past the last bound is ignored.
    fn sum(&self, multipliers: Multipliers, kernel: &Kernel) -> Fact {
        let parts =
            multipliers.into_iter().filter_map(|(at, factor)| Some((self.bounds.get(at)?, factor)));
        kernel.sum(&parts.collect::<Vec<_>>())
    }

    pub fn point(&self, kernel: &Kernel) -> Point {
        let monomials = self.simplex.point();
        let mut values = vec![Rat::ZERO; kernel.encoder().integer.len()];
        for (monomial, &column) in self.columns.iter() {
            if let &[x] = monomial.factors() {
                values[x as usize] = monomials[column as usize].clone();
            }
        }
        Point { columns: self.columns.clone(), monomials, values }
    }

    /// The highest degree of any bound or rule.
    pub fn degree(&self) -> usize {
        let rules = self.equations.rules().iter().map(|rule| rule.poly().degree());
        self.columns.keys().map(Monomial::degree).chain(rules).max().unwrap_or(0)
    }

    /// Gomory's cut against a fractional value of `x`.
    pub fn cut(&self, x: u32, kernel: &Kernel) -> Option<Fact> {
        let multipliers = self.simplex.cut(*self.columns.get(&Monomial::variable(x))?)?;
        Some(self.sum(multipliers, kernel))
    }

    /// The equations among the bounds: those that leave no room above 0.
    pub fn squeezed(&mut self, kernel: &Kernel, budget: &mut Budget) -> Result<Vec<Fact>, Stop> {
        let point = self.point(kernel);
        let mut tight = self.bounds.clone();
        tight.retain(|bound| point.linear(bound.poly()).is_zero());
        let mut found = Vec::new();
        while let Some(bound) = tight.pop() {
            let integer = kernel.encoder().is_integer(bound.poly());
            let (terms, mut probe) = (self.linear(bound.poly()), self.simplex.clone());
            probe.add(
                terms,
                bound.poly().constant_term() - Rat::from(i32::from(integer)),
                !integer,
            );
            match probe.solve(budget)?.map(|multipliers| self.sum(multipliers, kernel)) {
                Some(opposite) if matches!(opposite.prop(), Prop::Atom(_)) => {
                    found.extend(kernel.squeeze(&bound, &opposite));
                }
                Some(_) => {}
                None => {
                    let moved = Point {
                        columns: self.columns.clone(),
                        monomials: probe.point(),
                        values: Vec::new(),
                    };
                    let room = |bound: &Fact| moved.linear(bound.poly());
                    tight.retain(|bound| {
                        room(bound) < Rat::ONE && (integer || room(bound).is_zero())
                    });
                }
            }
        }
        Ok(found)
    }

    /// That `poly` is at least its infimum over the linear part, if it has one.
    pub fn least(&self, poly: &Poly, kernel: &Kernel, budget: &mut Budget) -> Option<Fact> {
        let mut probe = self.clone();
        let (terms, opposite) = (probe.linear(poly), probe.linear(&-poly));
        let least = probe.simplex.minimize(terms, budget).ok()??;
        probe.simplex.add(opposite, least, true);
        let fact = self.sum(probe.simplex.solve(budget).ok()??, kernel);
        matches!(fact.prop(), Prop::Atom(_)).then_some(fact)
    }

    /// The infimum of `poly` over the linear part, if it has one.
    pub fn minimum(mut self, poly: &Poly, budget: &mut Budget) -> Option<Rat> {
        let terms = self.linear(poly);
        Some(self.simplex.minimize(terms, budget).ok()?? + poly.constant_term())
    }
}
