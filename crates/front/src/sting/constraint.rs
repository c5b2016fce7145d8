//! Linear constraints. StInG puts no separator between them, so where one ends takes some care.

use invaria_base::Diagnostic;
use invaria_logic::{Constraint, Formula, Op};
use invaria_math::Poly;

use super::Reader;
use crate::tokens::{Kind, Token};

const AMBIGUOUS: &str = "it is not clear where this constraint starts; put a `;` before it";

fn comparison(token: Token) -> Option<Op> {
    if token.text == "=" { Some(Op::Eq) } else { token.comparison() }
}

impl Reader<'_> {
    /// One comparison, or a chain such as `0 <= x < n`.
    pub(super) fn comparisons(&mut self, primes: bool) -> Result<Vec<Formula>, Diagnostic> {
        let rising = |op| match op {
            Op::Lt | Op::Le => Some(true),
            Op::Gt | Op::Ge => Some(false),
            _ => None,
        };
        let (mut left, mut parts) = (self.sum(primes, false)?, Vec::new());
        let mut op = comparison(self.tokens.peek())
            .ok_or_else(|| self.tokens.expected("`<=`, `>=` or `=`"))?;
        loop {
            self.tokens.take();
            let start = self.tokens.at;
            let right = self.sum(primes, true)?;
            let formula =
                |op| Constraint::comparing(&left, op, &right).map(|c| self.atoms.formula(&c));
            parts.extend(formula(op).or_else(|| Some(!formula(Op::Eq)?)));
            let Some(next) = comparison(self.tokens.peek()) else { return Ok(parts) };
            if let Some(index) = (start + 1..self.tokens.at).find(|&index| self.may_start(index)) {
                return Err(self.tokens.error(self.tokens.get(index), AMBIGUOUS));
            } else if rising(op).is_none() || rising(op) != rising(next) {
                let message = "only inequalities of one direction can be chained; \
                               put a `;` between constraints";
                return Err(self.tokens.error(self.tokens.peek(), message));
            }
            (left, op) = (right, next);
        }
    }

    /// Whether a constraint might start at `index`: at the `y` of `2y`, or the sign of `x -y`.
    fn may_start(&self, index: usize) -> bool {
        let [before, token, after] = [index - 1, index, index + 1].map(|at| self.tokens.get(at));
        token.kind == Kind::Name && before.kind == Kind::Number
            || token.text == "-" && !token.joined && after.joined && before.kind != Kind::Symbol
    }

    /// A sum. On the right of a comparison, it ends before a line that starts with `-` and
    /// leads to the next comparison.
    fn sum(&mut self, primes: bool, on_right: bool) -> Result<Poly, Diagnostic> {
        let mut total = self.product(primes)?;
        let mut breaks = Vec::new();
        while let sign @ Token { text: "+" | "-" | "--", .. } = self.tokens.peek() {
            if on_right && sign.text == "-" && sign.starts_line && breaks.len() < 2 {
                breaks.push((self.tokens.at, total.clone()));
            }
            self.tokens.take();
            let term = self.product(primes)?;
            total = if sign.text == "-" { total - term } else { total + term };
        }
        match (comparison(self.tokens.peek()), &breaks[..]) {
            (None, _) | (_, []) => Ok(total),
            (_, [(index, before)]) => {
                self.tokens.at = *index;
                Ok(before.clone())
            }
            (_, [(index, _), ..]) => Err(self.tokens.error(self.tokens.get(*index), AMBIGUOUS)),
        }
    }

    fn product(&mut self, primes: bool) -> Result<Poly, Diagnostic> {
        let mut product = self.factor(primes)?;
        loop {
            let (before, token) = (self.tokens.get(self.tokens.at - 1), self.tokens.peek());
            let juxtaposed = before.kind == Kind::Number
                && token.joined
                && (token.text == "(" || self.variables.contains_key(token.text));
            if !(juxtaposed || self.tokens.skip("*") || self.tokens.skip("/")) {
                return Ok(product);
            }
            let factor = self.factor(primes)?;
            product = if token.text == "/" {
                let divisor = factor.as_constant().filter(|divisor| !divisor.is_zero());
                let refusal =
                    || self.tokens.error(token, "a divisor must be a number other than 0");
                product.scaled(&divisor.ok_or_else(refusal)?.recip())
            } else if product.degree() + factor.degree() > 1 {
                return Err(self.tokens.error(token, "a product of variables is not linear"));
            } else {
                product * factor
            };
            product
                .terms()
                .iter()
                .try_for_each(|(_, factor)| self.tokens.limit_constant(token, factor))?;
        }
    }

    fn factor(&mut self, primes: bool) -> Result<Poly, Diagnostic> {
        self.tokens.enter()?;
        let factor = if self.tokens.skip("-") {
            -self.factor(primes)?
        } else if self.tokens.skip("+") {
            self.factor(primes)?
        } else if self.tokens.skip("(") {
            let sum = self.sum(primes, false)?;
            self.tokens.expect(")")?;
            sum
        } else if self.tokens.peek().kind == Kind::Number {
            Poly::constant(self.tokens.number()?)
        } else {
            self.mention(primes)?
        };
        self.tokens.leave();
        Ok(factor)
    }

    /// `x`, `'x` or `x'`.
    fn mention(&mut self, primes: bool) -> Result<Poly, Diagnostic> {
        let mut primed = self.tokens.skip("'");
        let what = "a number or a variable";
        if self.keyword().is_some() {
            return Err(self.tokens.expected(what));
        }
        let name = self.tokens.name(what)?;
        let index = self.variable(name)?;
        let (mark, after) = (self.tokens.peek(), self.tokens.get(self.tokens.at + 1));
        if !primed && mark.joined && !(after.joined && after.kind == Kind::Name) {
            primed = self.tokens.skip("'");
        }
        if primed && !primes {
            return Err(self.tokens.error(name, "only a transition can mention a primed variable"));
        }
        Ok(Poly::variable(index + if primed { self.variables.len() as u32 } else { 0 }))
    }
}
