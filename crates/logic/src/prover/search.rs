//! The search for a contradiction or a model. It looks at a solution of the linear part, and does
//! the least that rules it out: a case split, a cut, an equation that was hidden, or a product.

use std::convert::Infallible;

use invaria_base::Budget;
use invaria_math::{Monomial, Poly, Rat};

use super::kernel::{Fact, Kernel};
use super::prop::Prop;
use super::state::{Halt, Point, State};
use super::{boxes, instances, products};
use crate::{Constraint, Sign};

/// How often each kind of step that could go on for ever may still be taken on this branch.
#[derive(Clone, Copy)]
pub struct Fuel {
    depth: u32,
    cuts: u32,
    branches: u32,
    completions: u32,
    products: u32,
    cases: u32,
    trials: u32,
    instances: u32,
    boxes: u32,
    /// Whether to look for a model in later cases, after one case was left open.
    persistent: bool,
}

impl Fuel {
    /// This without the steps that multiply inequalities or try out values.
    pub fn linear(self) -> Fuel {
        Fuel { products: 0, boxes: 0, cases: 0, trials: 0, ..self }
    }
    pub fn new(persistent: bool) -> Fuel {
        Fuel {
            depth: 300,
            cuts: 3,
            branches: 24,
            completions: 3,
            products: 4,
            cases: 12,
            trials: 12,
            instances: 10,
            boxes: 2,
            persistent,
        }
    }
}

fn take(fuel: &mut u32) -> bool {
    fuel.checked_sub(1).map(|left| *fuel = left).is_some()
}

/// Searches `state` with `facts` added.
pub fn search(
    state: State,
    facts: Vec<Fact>,
    fuel: Fuel,
    kernel: &mut Kernel,
    budget: &mut Budget,
) -> Halt {
    let Err(halt) = Search { state, fuel, kernel, budget }.run(facts);
    halt
}

/// Draws the conclusions from `state` that every search from it would need: hidden equations, and
/// disjunctions that have one case left.
pub fn prepare(state: &mut State, kernel: &mut Kernel, budget: &mut Budget) -> Result<(), Halt> {
    const ROUNDS: usize = 4;
    for _ in 0..ROUNDS {
        let mut facts = Vec::new();
        for mut choice in std::mem::take(&mut state.choices) {
            choice.fact = kernel.narrow(&choice.fact, |kernel: &mut Kernel, case| {
                match state.clone().add(vec![case], kernel, budget) {
                    Err(Halt::Absurd(absurd)) => Some(absurd),
                    _ => None,
                }
            });
            facts.push(choice.fact);
        }
        let settled = facts.iter().any(|fact| !matches!(fact.prop(), Prop::Any(_)));
        state.add(facts, kernel, budget)?;
        let mut equations =
            if state.degree() > 1 { state.squeezed(kernel, budget)? } else { Vec::new() };
        equations.extend(state.equations.overlaps(kernel, budget));
        if !settled && equations.is_empty() {
            break;
        }
        state.add(equations, kernel, budget)?;
    }
    Ok(())
}

struct Search<'a> {
    state: State,
    fuel: Fuel,
    kernel: &'a mut Kernel,
    budget: &'a mut Budget,
}

impl Search<'_> {
    fn run(&mut self, mut facts: Vec<Fact>) -> Result<Infallible, Halt> {
        loop {
            self.state.add(facts, self.kernel, self.budget)?;
            self.budget
                .spend(1 + (self.state.choices.len() + self.state.bounds.len() / 8) as u64)?;
            let point = self.state.point(self.kernel);
            let fractional = (0..point.values.len())
                .find(|&x| self.kernel.encoder().integer[x] && !point.values[x].is_integer());
            if fractional.is_none() && self.is_model(&point) {
                let mut values = point.values;
                self.state.equations.complete(&mut values);
                facts = self.instantiate(&values)?;
                if facts.is_empty() {
                    return Err(Halt::Model(values));
                }
                continue;
            }
            let holds =
                |constraint: &Constraint| constraint.sign.admits(&point.linear(&constraint.poly));
            self.split_on(|shadow| !shadow.holds(&holds))?;
            facts = self.state.squeezed(self.kernel, self.budget)?;
            if facts.is_empty() {
                facts = match fractional {
                    Some(x) => self.round(x as u32, &point)?,
                    None => self.straighten(&point)?,
                };
            }
        }
    }

    fn is_model(&self, point: &Point) -> bool {
        let State { equations, bounds, choices, .. } = &self.state;
        let curved = bounds.iter().filter(|bound| bound.poly().degree() > 1);
        curved.chain(equations.rules()).all(|fact| point.satisfies(fact.constraint()))
            && choices.iter().rev().all(|choice| choice.shadow.holds(&|atom| point.satisfies(atom)))
    }

    /// Excludes a model that breaks a quantifier. There are no facts if it is not seen to.
    fn instantiate(&mut self, values: &[Rat]) -> Result<Vec<Fact>, Halt> {
        let unseen = |own: &Self| own.kernel.background()[own.state.background..].to_vec();
        let mut facts = Vec::new();
        // Until it has all the background, the model may give the terms there any value.
        if unseen(self).is_empty() {
            let broken = instances::broken(self.kernel.encoder(), values);
            if !broken.is_empty() && !take(&mut self.fuel.instances) {
                return Err(Halt::Unknown);
            }
            self.budget.spend(10 * self.kernel.encoder().quantified.len() as u64)?;
            facts.extend(broken.iter().filter_map(|(own, at)| self.kernel.instance(own, at)));
        }
        facts.extend(unseen(self));
        self.state.background = self.kernel.background().len();
        Ok(facts)
    }

    /// Excludes a fractional value of the integer `x`.
    fn round(&mut self, x: u32, point: &Point) -> Result<Vec<Fact>, Halt> {
        if take(&mut self.fuel.cuts)
            && let Some(cut) = self.state.cut(x, self.kernel)
        {
            return Ok(vec![cut]);
        }
        if self.fuel.branches.is_multiple_of(4) && take(&mut self.fuel.cases) {
            self.split_on(has_equation)?;
        }
        if !take(&mut self.fuel.branches) {
            return Err(Halt::Unknown);
        }
        Err(self.split_at(x, point))
    }

    /// Excludes a point at which the products are wrong.
    fn straighten(&mut self, point: &Point) -> Result<Vec<Fact>, Halt> {
        if take(&mut self.fuel.boxes) {
            let bounds = boxes::excluding(point, &self.state, self.kernel, self.budget);
            if !bounds.is_empty() {
                return Ok(bounds);
            }
        }
        let overlaps = if self.fuel.completions > 0 {
            self.state.equations.overlaps(self.kernel, self.budget)
        } else {
            Vec::new()
        };
        if !overlaps.is_empty() {
            self.fuel.completions -= 1;
            return Ok(overlaps);
        }
        if take(&mut self.fuel.products) {
            let products = products::excluding(point, &self.state, self.kernel, self.budget);
            if !products.is_empty() {
                return Ok(products);
            }
        }
        if take(&mut self.fuel.cases) {
            self.fuel.products = self.fuel.products.max(1);
            self.split_on(has_equation)?;
            if let Some(factors) =
                self.state.equations.rules().iter().find_map(|rule| self.factor(rule))
            {
                return Err(self.split(&factors));
            }
        }
        let broken =
            self.state.equations.rules().iter().filter(|rule| !point.satisfies(rule.constraint()));
        let products =
            point.wrong_products().into_iter().chain(broken.map(|rule| &rule.poly().terms()[0].0));
        match products.flat_map(Monomial::factors).min() {
            Some(&x) if take(&mut self.fuel.trials) => {
                self.fuel.products = self.fuel.products.max(1);
                Err(self.split_at(x, point))
            }
            _ => Err(Halt::Unknown),
        }
    }

    /// The cases of an equation that has a variable, or a difference of two, as a factor.
    fn factor(&self, rule: &Fact) -> Option<Fact> {
        let mut variables: Vec<_> = rule.poly().variables().collect();
        variables.sort_unstable();
        variables.dedup();
        let lead = rule.poly().terms()[0].0.powers().map(|(x, _)| x);
        let mut factors = lead.flat_map(|x| {
            let others = variables.iter().filter(move |&&y| y < x).map(|&y| Poly::variable(y));
            others.chain([0, 1].map(Poly::constant)).map(move |other| Poly::variable(x) - other)
        });
        factors.find_map(|factor| self.kernel.factor(rule, factor))
    }

    /// Splits the narrowest and latest disjunction that passes `test`, if there is one.
    fn split_on(&mut self, test: impl Fn(&Prop) -> bool) -> Result<(), Halt> {
        let width = |shadow: &Prop| if let Prop::Any(cases) = shadow { cases.len() } else { 1 };
        let wanted =
            self.state.choices.iter().enumerate().rev().filter(|(_, choice)| test(&choice.shadow));
        let Some((at, _)) = wanted.min_by_key(|(_, choice)| width(&choice.shadow).min(2)) else {
            return Ok(());
        };
        let choice = self.state.choices.remove(at);
        Err(self.split(&choice.fact))
    }

    /// Splits on whether `x` is at, below or above its value at `point`.
    fn split_at(&mut self, x: u32, point: &Point) -> Halt {
        let distance = Poly::variable(x) - Poly::constant(point.values[x as usize].clone());
        self.split(&self.kernel.trichotomy(&distance))
    }

    fn split(&mut self, disjunction: &Fact) -> Halt {
        if !take(&mut self.fuel.depth) {
            return Halt::Unknown;
        }
        let mut open = None;
        let rest = self.kernel.narrow(disjunction, |kernel: &mut Kernel, case| {
            if matches!((&open, self.fuel.persistent), (Some(Halt::Model(_)), _) | (Some(_), false))
            {
                return None;
            }
            match search(self.state.clone(), vec![case], self.fuel, kernel, self.budget) {
                Halt::Absurd(absurd) => return Some(absurd),
                halt => open = Some(halt),
            }
            None
        });
        if rest.prop().is_false() { Halt::Absurd(rest) } else { open.unwrap_or(Halt::Unknown) }
    }
}

fn has_equation(shadow: &Prop) -> bool {
    !matches!(shadow, Prop::Any(_)) || shadow.mentions(&|constraint| constraint.sign == Sign::Zero)
}
