//! Equations as rewrite rules: substitution where a variable can be isolated, and Buchberger's
//! completion for the rest.

use invaria_base::Budget;
use invaria_math::{Monomial, Poly, Rat};

use super::kernel::{Fact, Kernel};
use super::prop::Prop;

/// Completion stops at this many rules.
const MAX_RULES: usize = 24;

#[derive(Clone, Default)]
pub struct Equations {
    /// Each variable that was eliminated, with its equation. A later one mentions no earlier variable.
    solved: Vec<(u32, Fact)>,
    /// For each variable, its place in `solved`.
    places: Vec<Option<u32>>,
    /// Equations without eliminated variables, each of which rewrites its leading monomial.
    rules: Vec<Fact>,
    /// The rules before this one have had their overlaps resolved.
    completed: usize,
}

impl Equations {
    pub fn rules(&self) -> &[Fact] {
        &self.rules
    }

    /// The multiple of an equation that cancels the greatest reducible term of `poly`.
    fn step(&self, poly: &Poly) -> Option<(Rat, Monomial, &Fact)> {
        poly.variable_terms().iter().find_map(|(monomial, coefficient)| {
            let place =
                monomial.factors().iter().filter_map(|&x| *self.places.get(x as usize)?).min();
            let solved = place.map(|at| &self.solved[at as usize]);
            let (lead, equation) = match solved {
                Some((x, equation)) => (Monomial::variable(*x), equation),
                None => {
                    let rule = self.rules.iter().find(|rule| lead(rule).divides(monomial))?;
                    (lead(rule).clone(), rule)
                }
            };
            Some((
                -(coefficient / equation.poly().coefficient(&lead)),
                monomial.without(&lead),
                equation,
            ))
        })
    }

    fn paid_step(&self, poly: &Poly, budget: &mut Budget) -> Option<(Rat, Monomial, &Fact)> {
        self.step(poly).filter(|_| budget.spend(1 + poly.terms().len() as u64 / 4).is_ok())
    }

    pub fn reduces(&self, poly: &Poly) -> bool {
        self.step(poly).is_some()
    }

    /// The normal form of a constraint. If the budget runs out, it is only partly reduced.
    pub fn reduce(&self, fact: &Fact, kernel: &Kernel, budget: &mut Budget) -> Fact {
        kernel.rewrite(fact, |poly| self.paid_step(poly, budget))
    }

    /// The normal form of a proposition, as a guide for the search: it is no fact.
    pub fn simplify(&self, prop: &Prop, kernel: &Kernel, budget: &mut Budget) -> Prop {
        if !prop.mentions(&|constraint| self.reduces(&constraint.poly)) {
            return prop.clone();
        }
        prop.map(&mut |constraint| {
            let mut poly = self.reduces(&constraint.poly).then(|| constraint.poly.clone())?;
            while let Some((factor, monomial, equation)) = self.paid_step(&poly, budget) {
                poly = poly.plus_multiple(&factor, &monomial, equation.poly());
            }
            Some(kernel.encoder().atom(poly, constraint.sign))
        })
    }

    /// Adds an equation in normal form. Gives back the equations that must be reduced again.
    pub fn add(&mut self, equation: Fact, kernel: &mut Kernel) -> Vec<Fact> {
        let poly = equation.poly();
        let lone: Vec<_> = poly.lone_variables().collect();
        // An integer may be replaced only by an integer, or what follows from its being one is lost.
        let integers = kernel.encoder().is_integer(poly);
        let isolable = |&&(x, coefficient): &&(u32, &Rat)| {
            !kernel.encoder().integer[x as usize] || integers && coefficient.abs().is_one()
        };
        let mut again = Vec::new();
        if let Some(&(x, _)) = lone.iter().find(isolable) {
            self.solved.push((x, equation));
        } else if let Some(&(x, least)) =
            lone.iter().min_by_key(|(_, coefficient)| coefficient.abs())
            && integers
            && lone.len() > 1
            && (poly.degree() == 1
                || !self
                    .rules
                    .iter()
                    .flat_map(|rule| rule.poly().variables())
                    .any(|y| lone.iter().any(|own| own.0 == y)))
        {
            // A step of Euclid's algorithm, as in Pugh's Omega test, makes the coefficients smaller.
            // Two rules with variables in common could undo each other's steps for ever.
            let quotients =
                lone.iter().map(|&(y, c)| (Monomial::variable(y), (c / least).round().into()));
            self.solved.push((x, kernel.define(&quotients.collect())));
            again.push(equation);
        } else {
            let own = lead(&equation);
            let stale = |rule: &mut Fact| {
                rule.poly().terms().iter().any(|(monomial, _)| own.divides(monomial))
            };
            again.extend(self.rules.extract_if(.., stale));
            self.rules.push(equation);
            self.completed = if again.is_empty() { self.completed } else { 0 };
            return again;
        }
        let (x, _) = self.solved[self.solved.len() - 1];
        self.places.resize(kernel.encoder().integer.len(), None);
        self.places[x as usize] = Some(self.solved.len() as u32 - 1);
        again.extend(self.rules.extract_if(.., |rule| rule.poly().variables().any(|y| y == x)));
        self.completed = if again.is_empty() { self.completed } else { 0 };
        again
    }

    /// The equations that arise where the leading monomials of two rules overlap.
    pub fn overlaps(&mut self, kernel: &Kernel, budget: &mut Budget) -> Vec<Fact> {
        let mut found = Vec::new();
        let count = if self.rules.len() <= MAX_RULES { self.rules.len() } else { 0 };
        let most = self.rules.iter().map(|rule| lead(rule).degree()).max().unwrap_or(0) + 2;
        for later in self.completed..count {
            for earlier in &self.rules[..later] {
                let rule = &self.rules[later];
                let missing = lead(earlier).without(lead(rule));
                if missing == *lead(earlier) || missing.degree() + lead(rule).degree() > most {
                    continue;
                }
                // Rules are tried in order, so the multiple is not simply cancelled by its own.
                let overlap = self.reduce(&kernel.multiple(rule, missing), kernel, budget);
                found.extend(Some(overlap).filter(|fact| !fact.prop().is_true()));
            }
        }
        self.completed = self.rules.len();
        found
    }

    /// Fills in the eliminated variables of `values` from the others.
    pub fn complete(&self, values: &mut [Rat]) {
        for (x, equation) in self.solved.iter().rev() {
            values[*x as usize] = Rat::ZERO;
            let rest = equation.poly().evaluate(|y| values[y as usize].clone());
            values[*x as usize] = -rest / equation.poly().coefficient(&Monomial::variable(*x));
        }
    }
}

fn lead(rule: &Fact) -> &Monomial {
    &rule.poly().terms()[0].0
}
