//! Cubes: conjunctions of comparisons in a normal form, in which remainders by constants cancel.

use std::collections::BTreeMap;

use invaria_base::Budget;
use invaria_logic::{Atoms, Constraint, Formula, Op, Prover, Scope, Sign, Sort, Term};
use invaria_math::{Int, Monomial, Poly, Rat};
use itertools::Itertools;

use super::remainder::with_known_remainders;
use crate::step::without_negation;

/// The most cases that one formula is split into.
const MAX_CASES: usize = 48;

/// A conjunction, sorted.
pub type Cube = Vec<Formula>;

/// A comparison of a polynomial with 0.
#[derive(Clone)]
pub struct Comparison {
    pub constraint: Constraint,
    /// Whether an equation is denied.
    pub denied: bool,
}

/// The values that a cube leaves to one integer polynomial.
#[derive(Default)]
struct Interval {
    low: Option<Int>,
    high: Option<Int>,
    holes: Vec<Int>,
}

/// Keeps the numbering of atoms, so that equal comparisons are written alike.
pub struct Algebra {
    pub atoms: Atoms,
}

impl Algebra {
    pub fn new(scope: &Scope) -> Algebra {
        Algebra { atoms: scope.vars().map(Term::from).collect() }
    }

    pub fn atom(&self, x: u32) -> &Term {
        &self.atoms.terms()[x as usize]
    }

    pub fn is_integer(&self, poly: &Poly) -> bool {
        poly.variables().all(|x| self.atom(x).sort().is_integer())
    }

    /// `term` as a polynomial. A quotient by a constant is expressed by its remainder.
    pub fn poly(&mut self, term: &Term) -> Poly {
        term.to_poly(&mut |atom| match atom.as_app() {
            Some((op @ (Op::Mod | Op::EuclidDiv), [a, modulus]))
                if let Some(modulus) = modulus.as_int().filter(|own| own.is_positive()) =>
            {
                let a = self.poly(a);
                let rest = self.remainder(&a, modulus);
                if op == Op::Mod {
                    rest
                } else {
                    (a - rest).scaled(&Rat::from(modulus.clone()).recip())
                }
            }
            Some((op, parts)) => {
                let plain = Term::app(op, parts.iter().map(|part| self.plain(part)).collect_vec());
                plain.as_number().map_or_else(|| self.variable(&plain), Poly::constant)
            }
            None => self.variable(atom),
        })
    }

    pub fn variable(&mut self, atom: &Term) -> Poly {
        Poly::variable(self.atoms.number(atom))
    }

    /// `term`, with its integer arithmetic in normal form.
    pub fn plain(&mut self, term: &Term) -> Term {
        if term.as_app().is_none() || !term.sort().is_integer() {
            return term.clone();
        }
        let poly = self.poly(term);
        self.floor(&poly)
    }

    /// The greatest integer that is not above `poly`, whose atoms are integers.
    pub fn floor(&self, poly: &Poly) -> Term {
        let denominator = Poly::content(poly.terms()).denominator().clone();
        if denominator.is_one() {
            return self.atoms.term(poly);
        }
        let whole: Poly = poly.terms().iter().filter(|(_, c)| c.is_integer()).cloned().collect();
        let parts = self.atoms.term(&(poly - &whole).scaled(&denominator.clone().into()));
        self.atoms.term(&whole) + parts.with(Op::EuclidDiv, denominator)
    }

    /// `literal` in normal form, if it compares numbers.
    pub fn comparison(&mut self, literal: &Formula) -> Option<Comparison> {
        let (op, [a, b]) = literal.as_app()? else { return None };
        (op.is_comparison() && a.sort().is_number()).then_some(())?;
        let denied = op == Op::Ne;
        let constraint =
            Constraint::comparing(&self.poly(a), if denied { Op::Eq } else { op }, &self.poly(b))?;
        let constraint = constraint.normalized(self.is_integer(&constraint.poly));
        Some(Comparison { constraint, denied })
    }

    /// The conjunction of `parts`, unless it is plainly false. Disjunctions are left as they are.
    pub fn cube(&mut self, parts: impl IntoIterator<Item = Formula>) -> Option<Cube> {
        let (mut cube, mut intervals) = (Vec::new(), BTreeMap::<Poly, Interval>::new());
        let mut open = without_negation(&Term::all(parts)).operands_of(Op::And).to_vec();
        while let Some(part) = open.pop() {
            let Some(comparison) = self.comparison(&part) else {
                cube.push(part);
                continue;
            };
            if let Some(plainer) =
                self.without_quotient(&comparison).or_else(|| self.on_bare_remainder(&comparison))
            {
                open.extend_from_slice(plainer.operands_of(Op::And));
                continue;
            }
            let Comparison { constraint, denied } = comparison;
            if constraint.poly.degree() == 0 || !self.is_integer(&constraint.poly) {
                let formula = self.atoms.formula(&constraint);
                cube.push(if denied { !formula } else { formula });
                continue;
            }
            let is_lower = constraint.poly.terms()[0].1.is_positive();
            let poly = if is_lower { constraint.poly } else { -constraint.poly };
            let edge = -poly.constant_term().floor();
            let own = intervals.entry(poly + Poly::constant(edge.clone())).or_default();
            let is_equation = constraint.sign == Sign::Zero;
            if denied {
                own.holes.push(edge);
                continue;
            }
            if is_lower || is_equation {
                own.low = own.low.take().max(Some(edge.clone()));
            }
            if !is_lower || is_equation {
                own.high = own.high.take().into_iter().chain([edge]).min();
            }
        }
        for (poly, interval) in intervals {
            cube.extend(self.confine(&poly, interval)?);
        }
        cube.retain(|literal| *literal != Term::TRUE);
        let cube = cube.into_iter().sorted().dedup().collect_vec();
        (!cube.contains(&Term::FALSE)).then_some(())?;
        match with_known_remainders(&cube) {
            Some(simpler) => self.cube(simpler),
            None => Some(cube),
        }
    }

    /// The fewest literals that keep `poly` within `interval`, unless that is empty.
    fn confine(&self, poly: &Poly, interval: Interval) -> Option<Vec<Formula>> {
        let Interval { mut low, mut high, mut holes } = interval;
        let (mut least, mut most) = (None, None);
        if let [(monomial, _)] = poly.terms()
            && let &[x] = monomial.factors()
            && let Some((_, modulus)) = self.as_remainder(x)
        {
            (least, most) = (Some(Int::ZERO), Some(modulus - Int::ONE));
            (low, high) = (low.max(least.clone()), high.into_iter().chain(most.clone()).min());
        }
        for (end, step) in [(&mut low, 1), (&mut high, -1)] {
            while let Some(end) = end.as_mut().filter(|end| holes.contains(&**end)) {
                *end += Int::new(step);
            }
        }
        let compare = |op, edge: &Int| {
            let constraint = Constraint::comparing(poly, op, &Poly::constant(edge.clone()));
            self.atoms.formula(&constraint.expect("it is no disequality"))
        };
        match (&low, &high) {
            (Some(low), Some(high)) if low > high => return None,
            (Some(low), Some(high)) if low == high => return Some(vec![compare(Op::Eq, low)]),
            _ => {}
        }
        holes
            .retain(|hole| low.iter().all(|low| low < hole) && high.iter().all(|high| hole < high));
        let mut literals = holes.iter().map(|hole| !compare(Op::Eq, hole)).collect_vec();
        for (end, limit, op) in [(low, least, Op::Ge), (high, most, Op::Le)] {
            literals.extend(match (end, limit) {
                (end, limit) if end == limit => None,
                (Some(end), Some(limit)) if (&end - &limit).abs().is_one() => {
                    Some(!compare(Op::Eq, &limit))
                }
                (end, _) => end.map(|end| compare(op, &end)),
            });
        }
        Some(literals)
    }

    /// The cases of `formula` that `known` allows, each with what `terms` are in it. No case has
    /// `||` or `?:`, unless there would be too many.
    pub fn cases(
        &mut self,
        formula: Formula,
        terms: Vec<Term>,
        known: &Prover,
        budget: &mut Budget,
    ) -> Vec<(Cube, Vec<Term>)> {
        let (mut done, mut open) = (Vec::new(), vec![(formula, terms)]);
        while let Some((formula, terms)) = open.pop() {
            let Some(cube) = self.cube([formula]) else { continue };
            let has_room =
                budget.spend(cube.iter().flat_map(Term::subterms).count() as u64).is_ok()
                    && done.len() + open.len() < MAX_CASES;
            let mut narrower = known.clone();
            narrower.assume(cube.iter().filter(|own| own.operands_of(Op::Or).len() == 1), budget);
            match fork(&cube, &terms).filter(|_| has_room) {
                _ if narrower.is_absurd() => {}
                Some(more) => open.extend(more),
                None => done.push((cube, terms)),
            }
        }
        done
    }
}

/// The alternatives for the first part of `cube` or `terms` that has cases, or a plainer spelling.
fn fork(cube: &[Formula], terms: &[Term]) -> Option<Vec<(Formula, Vec<Term>)>> {
    let with = |old: &Term, new: &Term, test: Formula| {
        let put = |own: &Term| own.rewrite(&mut |part| (part == old).then(|| new.clone()));
        (Term::all(cube.iter().map(put).chain([test])), terms.iter().map(put).collect())
    };
    if let Some(at) = cube.iter().position(|own| own.operands_of(Op::Or).len() > 1) {
        let case = |own: &Formula| {
            let parts = cube[..at].iter().chain([own]).chain(&cube[at + 1..]);
            (Term::all(parts.cloned()), terms.to_vec())
        };
        return Some(cube[at].operands_of(Op::Or).iter().map(case).collect());
    }
    let scalars = terms.iter().filter(|own| own.sort().element().is_none());
    let is_free = |term: &Term| !term.has_bound_variable();
    cube.iter().chain(scalars).flat_map(Term::subterms).find_map(|term| {
        let (test, a, b) = branches(term).filter(|_| is_free(term))?;
        Some(vec![with(term, &a, test.clone()), with(term, &b, !test)])
    })
}

/// A test, and what `term` is where it holds and where it does not.
fn branches(term: &Term) -> Option<(Formula, Term, Term)> {
    let is_positive = |own: &Term| own.as_int().is_some_and(Int::is_positive);
    Some(match term.as_app()? {
        _ if let Some(choice) = term.as_choice() => choice.into(),
        (Op::Eq, [a, b]) if a.sort() == Sort::Bool => (a.clone(), b.clone(), !b.clone()),
        (Op::Ne, [a, b]) if a.sort() == Sort::Bool => (a.clone(), !b.clone(), b.clone()),
        (op @ (Op::Eq | Op::Ne), [Term::App(Op::Rem, parts), zero])
            if *zero == Term::int(0) && is_positive(&parts[1]) =>
        {
            (Term::TRUE, parts[0].with(Op::Mod, &parts[1]).with(op, 0), Term::FALSE)
        }
        (op @ (Op::Quot | Op::Rem), [a, b]) if is_positive(b) => {
            let op = if op == Op::Quot { Op::EuclidDiv } else { Op::Mod };
            (a.with(Op::Ge, 0), a.with(op, b), -(-a.clone()).with(op, b))
        }

        _ => {
            let simpler = term.expansion()?;
            (Term::TRUE, simpler.clone(), simpler)
        }
    })
}

/// The coefficients of the powers of `x` in `poly`, from the constant one up.
pub fn coefficients(poly: &Poly, x: u32) -> Vec<Poly> {
    let mut found = vec![Poly::default()];
    for (monomial, c) in poly.terms() {
        let rest: Monomial = monomial.factors().iter().copied().filter(|&y| y != x).collect();
        let power = monomial.degree() - rest.degree();
        found.resize(found.len().max(power + 1), Poly::default());
        found[power] += Poly::term(rest, c.clone());
    }
    found
}
