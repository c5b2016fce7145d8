//! From formulas to polynomial constraints. Proofs rest on this translation.
//!
//! Each term that is not a polynomial becomes a variable, of which the theory says what it can.

use invaria_math::Poly;
use rustc_hash::FxHashMap;

use super::prop::Prop;
use crate::theory::{Theory, expansion, instance};
use crate::{Constraint, Formula, Op, Sign, Sort, Term, Value, Var};

/// Witnesses are numbered from here. No caller's variable is.
const FIRST_WITNESS: u32 = 3 << 30;

#[derive(Clone, Default)]
pub struct Encoder {
    /// The variable of each term. A truth value is true where its variable is positive.
    pub numbers: FxHashMap<Term, u32>,
    /// For each variable, whether it is an integer.
    pub integer: Vec<bool>,
    /// The new variables that stand for an exception to a `forall` or an example of an `exists`.
    pub witnesses: Vec<Term>,
    /// The formulas among the terms that start with a quantifier.
    pub quantified: Vec<Formula>,
    theory: Theory,
    /// What is known of the new variables, and has not been handed out yet.
    unsaid: Vec<Formula>,
}

impl Encoder {
    /// `formula`, or its negation, together with what is known of the variables that it brings.
    pub fn encode(&mut self, formula: &Formula, truth: bool) -> (Prop, Prop) {
        let prop = self.prop(formula, truth);
        let mut known = Vec::new();
        while let Some(next) = self.unsaid.pop() {
            known.push(self.prop(&next, true));
        }
        (prop, Prop::join(true, known))
    }

    pub fn atom(&self, poly: Poly, sign: Sign) -> Prop {
        let integers = self.is_integer(&poly);
        Prop::atom(poly, sign, integers)
    }

    /// Whether every variable of `poly` is an integer.
    pub fn is_integer(&self, poly: &Poly) -> bool {
        poly.variables().all(|x| self.integer[x as usize])
    }

    fn prop(&mut self, formula: &Formula, truth: bool) -> Prop {
        if let Some(value) = formula.as_bool() {
            return Prop::join(value == truth, []);
        }
        match formula.as_app() {
            Some((Op::Not, [a])) => self.prop(a, !truth),
            Some((op @ (Op::And | Op::Or), parts)) => Prop::join(
                (op == Op::And) == truth,
                parts.iter().map(|part| self.prop(part, truth)),
            ),
            Some((Op::Implies, [a, b])) => {
                Prop::join(!truth, [self.prop(a, !truth), self.prop(b, truth)])
            }
            Some((Op::Ite, [test, a, b])) => self.choice(test, (a, truth), (b, truth)),
            Some((Op::Eq, [a, b])) if a.sort() == Sort::Bool => {
                self.choice(a, (b, truth), (b, !truth))
            }
            Some((Op::Ne, [a, b])) => self.prop(&a.with(Op::Eq, b), !truth),
            Some((op, [a, b])) if op.is_comparison() && is_ordered(op, a.sort()) => {
                let (a, b) = (self.poly(a), self.poly(b));
                self.compare(&a, op.opposite().filter(|_| !truth).unwrap_or(op), &b)
            }
            _ => match expansion(formula) {
                Some(simpler) => self.prop(&simpler, truth),
                None => {
                    let atom = self.opaque(formula, truth);
                    Prop::join(true, [atom].into_iter().chain(self.witness(formula, truth)))
                }
            },
        }
    }

    /// That `formula` has this `truth`, without a look inside it.
    pub fn opaque(&mut self, formula: &Formula, truth: bool) -> Prop {
        let variable = self.variable(formula);
        self.compare(&variable, if truth { Op::Gt } else { Op::Le }, &Poly::default())
    }

    /// If some index must show that `formula` has this `truth`, that a new variable does.
    fn witness(&mut self, formula: &Formula, truth: bool) -> Option<Prop> {
        let (op, _) = formula.as_app()?;
        (op == if truth { Op::Exists } else { Op::Forall }).then_some(())?;
        let id = FIRST_WITNESS + self.witnesses.len() as u32;
        let witness = Term::from(Var { id, sort: Sort::Int });
        let unremarkable = instance(formula, &witness)?;
        self.witnesses.push(witness);
        Some(self.prop(&unremarkable, false))
    }

    fn choice(
        &mut self,
        test: &Formula,
        then: (&Formula, bool),
        otherwise: (&Formula, bool),
    ) -> Prop {
        let cases = [(true, then), (false, otherwise)].map(|(side, (formula, truth))| {
            Prop::join(true, [self.prop(test, side), self.prop(formula, truth)])
        });
        Prop::join(false, cases)
    }

    fn compare(&self, a: &Poly, op: Op, b: &Poly) -> Prop {
        match Constraint::comparing(a, op, b) {
            Some(Constraint { poly, sign }) => self.atom(poly, sign),
            None => Prop::join(false, [Op::Gt, Op::Lt].map(|op| self.compare(a, op, b))),
        }
    }

    fn poly(&mut self, term: &Term) -> Poly {
        term.to_poly(&mut |atom| match (atom, expansion(atom)) {
            // These mention each operand twice, so a chain of them would double at each link.
            (Term::App(Op::BitOr | Op::BitXor, _), _) => self.variable(atom),
            (_, Some(simpler)) => self.poly(&simpler),
            // Distinct strings get distinct numbers, and none gets null's.
            (Term::Const(Value::Text(_)), _) => Poly::constant(self.number(atom) + 1),
            _ => self.variable(atom),
        })
    }

    fn variable(&mut self, term: &Term) -> Poly {
        Poly::variable(self.number(term))
    }

    fn number(&mut self, term: &Term) -> u32 {
        if let Some(&number) = self.numbers.get(term) {
            return number;
        }
        let number = self.integer.len() as u32;
        self.integer.push(term.sort() != Sort::Real);
        self.numbers.insert(term.clone(), number);
        if let Term::App(op, _) = term {
            self.quantified.extend(matches!(op, Op::Forall | Op::Exists).then(|| term.clone()));
            self.unsaid.push(self.theory.introduce(term));
            self.unsaid.extend(expansion(term).map(|simpler| term.with(Op::Eq, simpler)));
        }
        number
    }
}

/// Whether values of `sort` can stand as numbers in this comparison. For equality, any numbering of
/// strings or sequences will do.
fn is_ordered(op: Op, sort: Sort) -> bool {
    sort.is_number() || op == Op::Eq && !matches!(sort, Sort::Array(_))
}
