//! The rules of inference. Only this module can make a [`Fact`], and it redoes the arithmetic with
//! each multiplier and cofactor that the search suggests. So a fault in the search can lose a proof,
//! but cannot forge one.

use std::rc::Rc;

use invaria_math::{Monomial, Poly, Rat};
use itertools::Itertools;

use super::encode::Encoder;
use super::prop::Prop;
use crate::theory::instance;
use crate::{Constraint, Formula, Op, Sign, Term};

/// The numbers of some assumptions, in ascending order.
type Basis = Rc<[u32]>;

/// Temporary assumptions are numbered from here, and the caller's hypotheses below.
const TEMPORARY: u32 = 1 << 31;

/// A proposition that follows from the assumptions in its basis.
#[derive(Clone, Debug)]
pub struct Fact {
    prop: Prop,
    basis: Basis,
}

impl Fact {
    pub fn prop(&self) -> &Prop {
        &self.prop
    }

    /// The constraint that this is. It panics on a conjunction or a disjunction.
    pub fn constraint(&self) -> &Constraint {
        let Prop::Atom(constraint) = &self.prop else { panic!("not a constraint: {self:?}") };
        constraint
    }

    pub fn poly(&self) -> &Poly {
        &self.constraint().poly
    }

    /// The parts of a conjunction.
    pub fn conjuncts(&self) -> impl Iterator<Item = Fact> {
        let parts = if let Prop::All(parts) = &self.prop {
            parts
        } else {
            std::slice::from_ref(&self.prop)
        };
        parts.iter().map(|part| Fact { prop: part.clone(), basis: self.basis.clone() })
    }
}

fn union<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> Basis {
    let all = facts.into_iter().flat_map(|fact| fact.basis.iter().copied());
    all.sorted_unstable().dedup().collect()
}

/// Turns a case into a contradiction, if it can.
pub trait Refuter: FnMut(&mut Kernel, Fact) -> Option<Fact> {}
impl<F: FnMut(&mut Kernel, Fact) -> Option<Fact>> Refuter for F {}

#[derive(Clone, Default)]
pub struct Kernel {
    encoder: Encoder,
    hypotheses: u32,
    temporaries: u32,
    /// What is known of the terms that instances have brought. Every case of a split may use it.
    background: Vec<Fact>,
}

impl Kernel {
    pub fn encoder(&self) -> &Encoder {
        &self.encoder
    }

    /// Takes `formula` as the next hypothesis. Also gives what is known of its terms.
    pub fn assume(&mut self, formula: &Formula) -> [Fact; 2] {
        let (prop, known) = self.encoder.encode(formula, true);
        self.hypotheses += 1;
        [Fact { prop, basis: [self.hypotheses - 1].into() }, self.valid(known)]
    }

    /// That `quantified` binds the index `at`, if it is a true `forall` or a false `exists`.
    pub fn instance(&mut self, quantified: &Formula, at: &Term) -> Option<Fact> {
        let is_idle = self.encoder.opaque(quantified, quantified.as_app()?.0 == Op::Exists);
        let (claim, known) = self.encoder.encode(&instance(quantified, at)?, true);
        self.background.push(self.valid(known));
        Some(self.valid(Prop::join(false, [is_idle, claim])))
    }

    pub fn background(&self) -> &[Fact] {
        &self.background
    }

    /// The hypotheses from which `goal` follows, if `refute` finds its negation contradictory.
    pub fn prove(&mut self, goal: &Formula, refute: impl Refuter) -> Option<Vec<usize>> {
        let (denial, known) = self.encoder.encode(goal, false);
        let basis = self.refute(Prop::join(true, [known, denial]), refute)?.0;
        basis.iter().map(|&number| (number < TEMPORARY).then_some(number as usize)).collect()
    }

    /// The other assumptions that contradict `case`, and whether `case` was needed at all.
    fn refute(&mut self, case: Prop, mut refute: impl Refuter) -> Option<(Vec<u32>, bool)> {
        let number = TEMPORARY + self.temporaries;
        self.temporaries += 1;
        let absurd = refute(self, Fact { prop: case, basis: [number].into() })?;
        let others = absurd.basis.iter().copied().filter(|&other| other != number).collect();
        absurd.prop.is_false().then(|| (others, absurd.basis.contains(&number)))
    }

    /// A disjunction without the cases that `refute` finds contradictory.
    pub fn narrow(&mut self, disjunction: &Fact, mut refute: impl Refuter) -> Fact {
        let Prop::Any(cases) = &disjunction.prop else { return disjunction.clone() };
        let (mut open, mut basis) = (Vec::new(), disjunction.basis.to_vec());
        for case in cases.iter() {
            match self.refute(case.clone(), &mut refute) {
                None => open.push(case.clone()),
                Some((others, true)) => basis.extend(others),
                Some((others, false)) => {
                    return Fact { prop: Prop::join(false, []), basis: others.into() };
                }
            }
        }
        Fact {
            prop: Prop::join(false, open),
            basis: basis.into_iter().sorted_unstable().dedup().collect(),
        }
    }

    /// A constraint plus the multiples of equations that `next` names, one after another.
    pub fn rewrite<'a>(
        &self,
        fact: &'a Fact,
        mut next: impl FnMut(&Poly) -> Option<(Rat, Monomial, &'a Fact)>,
    ) -> Fact {
        let (mut poly, mut used) = (None, Vec::new());
        while let Some((factor, monomial, equation)) = next(poly.as_ref().unwrap_or(fact.poly())) {
            assert_eq!(equation.constraint().sign, Sign::Zero);
            poly = Some(poly.as_ref().unwrap_or(fact.poly()).plus_multiple(
                &factor,
                &monomial,
                equation.poly(),
            ));
            used.push(equation);
        }
        let Some(poly) = poly else { return fact.clone() };
        self.derive(poly, fact.constraint().sign, used.into_iter().chain([fact]))
    }

    /// The sum of positive multiples of constraints.
    pub fn sum(&self, parts: &[(&Fact, Rat)]) -> Fact {
        assert!(parts.iter().all(|(_, factor)| factor.is_positive()));
        let add = |total: Poly, (fact, factor): &(&Fact, Rat)| {
            total.plus_multiple(factor, &Monomial::one(), fact.poly())
        };
        let sign = parts.iter().map(|(fact, _)| fact.constraint().sign).max().unwrap_or(Sign::Zero);
        self.derive(parts.iter().fold(Poly::default(), add), sign, parts.iter().map(|part| part.0))
    }

    /// The product of two constraints.
    pub fn product(&self, a: &Fact, b: &Fact) -> Fact {
        self.derive(a.poly() * b.poly(), a.constraint().sign.min(b.constraint().sign), [a, b])
    }

    /// An equation times a monomial.
    pub fn multiple(&self, equation: &Fact, monomial: Monomial) -> Fact {
        assert_eq!(equation.constraint().sign, Sign::Zero);
        self.derive(equation.poly() * Poly::term(monomial, Rat::ONE), Sign::Zero, [equation])
    }

    /// `p == 0` from `p >= 0` and `-p >= 0`.
    pub fn squeeze(&self, a: &Fact, b: &Fact) -> Option<Fact> {
        let gap = (a.poly() + b.poly()).as_constant()?;
        (!gap.is_positive()).then(|| self.derive(a.poly().clone(), Sign::Zero, [a, b]))
    }

    /// `f == 0 || g == 0` from `f*g == 0`.
    pub fn factor(&self, equation: &Fact, f: Poly) -> Option<Fact> {
        let g = equation.poly().divide_exactly(&f)?;
        let is_product = equation.constraint().sign == Sign::Zero && &f * &g == *equation.poly();
        let prop = Prop::join(false, [f, g].map(|factor| self.encoder.atom(factor, Sign::Zero)));
        is_product.then(|| Fact { prop, basis: equation.basis.clone() })
    }

    /// `p*p >= 0`; for an integer `p`, the stronger `p*(p - 1) >= 0`.
    pub fn square(&self, p: &Poly) -> Fact {
        let other = p - Poly::constant(i32::from(self.is_whole(p)));
        self.derive(p * other, Sign::NonNegative, [])
    }

    /// `p == 0 || p < 0 || p > 0`.
    pub fn trichotomy(&self, p: &Poly) -> Fact {
        let cases = [(p.clone(), Sign::Zero), (-p, Sign::Positive), (p.clone(), Sign::Positive)];
        self.valid(Prop::join(false, cases.map(|(poly, sign)| self.encoder.atom(poly, sign))))
    }

    /// `x == p`, for a new variable `x`.
    pub fn define(&mut self, p: &Poly) -> Fact {
        let new = Poly::variable(self.encoder.integer.len() as u32);
        self.encoder.integer.push(self.is_whole(p));
        self.derive(new - p, Sign::Zero, [])
    }

    fn is_whole(&self, p: &Poly) -> bool {
        self.encoder.is_integer(p)
            && p.terms().iter().all(|(_, coefficient)| coefficient.is_integer())
    }

    fn valid(&self, prop: Prop) -> Fact {
        Fact { prop, basis: [].into() }
    }

    fn derive<'a>(&self, poly: Poly, sign: Sign, from: impl IntoIterator<Item = &'a Fact>) -> Fact {
        Fact { prop: self.encoder.atom(poly, sign), basis: union(from) }
    }
}
