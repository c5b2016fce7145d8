//! The report as DIG prints it. Facts that have no form there are left out.

use std::cmp::Reverse;
use std::fmt::Write as _;
use std::io::{self, Write};

use invaria_logic::{Atoms, Constraint, Formula, Op, Scope, SequenceOp, Sign, Term, Var};
use invaria_math::{Poly, Rat};
use itertools::Itertools;

use crate::text::Inert;
use crate::{Point, Report};

/// DIG's kinds of invariant, in the order in which it lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Shape {
    Equality,
    Inequality,
    MinMax,
    Congruence,
    Array,
}

/// A fact in DIG's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Its kind.
    pub shape: Shape,
    /// Its text, which is Python but for `===`.
    pub text: String,
    /// The highest degree of a term.
    pub degree: usize,
    /// The constant of an inequality.
    pub bound: Option<Rat>,
}

/// Each point's name, with its facts.
pub struct Listing(Vec<(String, Vec<Line>)>);

impl Listing {
    /// Those facts of `report` that DIG has words for and that are `wanted`.
    pub fn of(report: &Report, wanted: impl Fn(&Line) -> bool) -> Listing {
        let lines = |point: &Point| {
            let scope = point.scope();
            let formulas = point.invariants.iter().filter_map(|fact| scope.parse(&fact.text).ok());
            let parts = formulas.flat_map(|formula| formula.operands_of(Op::And).to_vec());
            let lines = parts.filter_map(|part| Python(&scope).line(&part)).filter(&wanted);
            lines.sorted_by_key(|line| (line.shape, line.text.len())).collect_vec()
        };
        let points = report.points.iter().map(|point| (point.name.clone(), lines(point)));
        Listing(
            points.filter(|(_, lines)| !lines.is_empty()).sorted_by(|a, b| a.0.cmp(&b.0)).collect(),
        )
    }

    /// Writes what DIG prints.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for (name, lines) in &self.0 {
            writeln!(out, "{} ({} invs):", Inert(name), lines.len())?;
            for (line, number) in lines.iter().zip(1..) {
                writeln!(out, "{number}. {}", Inert(&line.text))?;
            }
        }
        Ok(())
    }

    /// Writes the file of DIG's `-writeresults`: a line for each point.
    pub fn write_results(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.iter().try_for_each(|(name, lines)| {
            let facts = lines.iter().map(|line| format!("{} {}", Inert(&line.text), line.degree));
            writeln!(out, "{} ; {}", Inert(name), facts.format("; "))
        })
    }
}

/// Prints as SymPy does.
struct Python<'a>(&'a Scope);

impl Python<'_> {
    fn line(&self, formula: &Formula) -> Option<Line> {
        let mut atoms =
            Atoms::from_iter(self.0.vars().sorted_by_key(|&var| self.0.name(var)).map(Term::from));
        let line =
            |shape, text, poly: &Poly, bound| Line { shape, text, degree: poly.degree(), bound };
        let Constraint { poly, sign } = match formula.as_app() {
            Some((Op::Forall, [Term::Var(index), low, high, body])) => {
                let text = self.lambda(*index, [low, high], body)?;
                return Some(Line { shape: Shape::Array, text, degree: 1, bound: None });
            }
            Some((Op::Eq, [Term::App(Op::Rem | Op::Mod, parts), Term::Const(residue)]))
                if let Some(modulus) = parts[1].as_int().filter(|own| own.is_positive()) =>
            {
                let poly = atoms.poly(&parts[0]) - Poly::constant(residue.to_rat()?);
                let residue = (-poly.constant_term()).floor().rem_euclid(modulus);
                let sum = self.sum(&without_constant(&poly), &atoms)?;
                let text = format!("{sum} === {residue} (mod {modulus})");
                return Some(line(Shape::Congruence, text, &poly, None));
            }
            // One of several equations holds exactly if their product is zero.
            Some((Op::Or, cases)) => {
                let factor = |case| atoms.constraint(case).filter(|own| own.sign == Sign::Zero);
                let factors: Vec<_> = cases.iter().map(factor).collect::<Option<_>>()?;
                let poly = factors.into_iter().map(|own| own.poly).reduce(|a, b| a * b)?;
                Constraint { poly, sign: Sign::Zero }
            }
            _ => atoms.constraint(formula)?,
        };
        let is_min_max =
            atoms.terms().iter().any(|own| matches!(own, Term::App(Op::Min | Op::Max, _)));
        let (bound, relation) =
            (poly.constant_term(), if sign == Sign::Positive { "<" } else { "<=" });
        Some(if sign == Sign::Zero {
            let poly = if ordered(&poly).next()?.1.is_negative() { -poly } else { poly };
            let shape = if is_min_max { Shape::MinMax } else { Shape::Equality };
            line(shape, format!("{} == 0", self.sum(&poly, &atoms)?), &poly, None)
        } else if is_min_max {
            let text = format!("{} {relation} 0", self.sum(&-&poly, &atoms)?);
            line(Shape::MinMax, text, &poly, None)
        } else {
            let text =
                format!("{} {relation} {bound}", self.sum(&-without_constant(&poly), &atoms)?);
            line(Shape::Inequality, text, &poly, Some(bound))
        })
    }

    /// DIG lets the index run over the first array. Any other range becomes a condition.
    fn lambda(&self, index: Var, [low, high]: [&Term; 2], body: &Formula) -> Option<String> {
        let (Op::Eq, [left, right]) = body.as_app()? else { return None };
        let mentioned = [body, high].into_iter().flat_map(Term::occurrences).unique().collect_vec();
        let names = mentioned.iter().map(|&var| self.0.name(var)).format(",");
        let whole = Term::app(Op::Sequence(SequenceOp::Size), [(*mentioned.first()?).into()]);
        let i = self.term(&index.into())?;
        let guard = match *low == Term::int(0) && *high == whole {
            true => String::new(),
            false => format!("not {} <= {i} < {} or ", self.term(low)?, self.term(high)?),
        };
        Some(format!("lambda {names},{i}: {guard}{} == {}", self.term(left)?, self.term(right)?))
    }

    fn term(&self, term: &Term) -> Option<String> {
        let mut atoms = Atoms::default();
        self.sum(&atoms.poly(term), &atoms)
    }

    fn sum(&self, poly: &Poly, atoms: &Atoms) -> Option<String> {
        let mut text = String::new();
        for (powers, coefficient) in ordered(poly) {
            let size = coefficient.abs();
            let mut factors =
                Vec::from_iter((!size.is_one() || powers.is_empty()).then(|| size.to_string()));
            for (atom, exponent) in powers {
                let atom = self.atom(&atoms.terms()[atom as usize])?;
                factors.push(if exponent == 1 { atom } else { format!("{atom}**{exponent}") });
            }
            let sign = match (text.is_empty(), coefficient.is_negative()) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            write!(text, "{sign}{}", factors.join("*")).ok()?;
        }
        Some(if text.is_empty() { "0".into() } else { text })
    }

    fn atom(&self, term: &Term) -> Option<String> {
        let Some((op, parts)) = term.as_app() else {
            let var = term.as_var()?;
            let bound = var.bound_depth().map(|depth| format!("i{}", depth + 1));
            return Some(bound.unwrap_or_else(|| self.0.name(var).into()));
        };
        let texts: Vec<_> = parts.iter().map(|part| self.term(part)).collect::<Option<_>>()?;
        let tight = |at: usize| match texts[at].contains([' ', '-', '*', '/']) {
            true => format!("({})", texts[at]),
            false => texts[at].clone(),
        };
        // Python's division differs from C's below zero, where no index is.
        let is_index = || {
            term.subterms().any(|own| {
                matches!(own, Term::App(Op::Sequence(_), _))
                    || own.as_var().is_some_and(|var| var.bound_depth().is_some())
            })
        };
        Some(match op {
            Op::Select => format!("{}[{}]", texts[0], texts[1]),
            Op::Pow => format!("{}**{}", tight(0), tight(1)),
            Op::Quot if is_index() => format!("({}//{})", tight(0), tight(1)),
            Op::Rem if is_index() => format!("({}%{})", tight(0), tight(1)),
            Op::Sequence(SequenceOp::Size) => format!("len({})", texts[0]),
            Op::Min | Op::Max | Op::Abs | Op::Gcd => {
                format!("{}({})", op.name()?, texts.join(", "))
            }
            _ => return None,
        })
    }
}

/// The terms of `poly`, each as its powers and its coefficient: in lexical order.
fn ordered(poly: &Poly) -> impl Iterator<Item = (Vec<(u32, u32)>, &Rat)> {
    let terms =
        poly.terms().iter().map(|(own, factor)| (own.powers().sorted().collect_vec(), factor));
    terms.sorted_by_cached_key(|(powers, _)| {
        Reverse(powers.iter().map(|&(atom, exponent)| (Reverse(atom), exponent)).collect_vec())
    })
}

fn without_constant(poly: &Poly) -> Poly {
    poly.variable_terms().iter().cloned().collect()
}
