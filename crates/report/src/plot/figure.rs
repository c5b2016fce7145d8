//! What can be drawn of a point: its numbers, their samples, and its facts as polynomials.

use invaria_logic::{Atoms, Constraint, Formula, Op, SequenceOp, Sign, Sort, Term};
use invaria_math::Poly;
use itertools::Itertools;
use serde::{Serialize, Serializer};

use crate::known::{known, parse};
use crate::{Point, Report, Type};

/// The most cases that a fact is split into.
const MAX_CASES: usize = 16;
/// How many `abs`, `min`, `max` and `?:` of one comparison are split into cases.
const MAX_CHOICES: u32 = 3;

/// A fact, as cases of which at least one holds.
type Clause = Vec<Vec<Row>>;

/// A constraint with whole coefficients. The page gets them as digits, to keep them exact.
#[derive(Clone)]
struct Row(Constraint);

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let terms = self.0.poly.terms().iter();
        let terms = terms.map(|(monomial, c)| (monomial.factors(), c.numerator().to_string()));
        (self.0.sign as u8, terms.collect_vec()).serialize(to)
    }
}

/// A number that can go on an axis.
#[derive(Serialize)]
pub struct Axis<'a> {
    pub name: &'a str,
    samples: &'a [Option<f64>],
}

#[derive(Serialize)]
pub struct Figure<'a> {
    /// The first variables of the polynomials. The others stand for terms that are no polynomials.
    pub axes: Vec<Axis<'a>>,
    /// For each variable, whether it is an integer.
    integers: Vec<bool>,
    invariant: Vec<Clause>,
    sufficient: Option<Vec<Clause>>,
}

/// A point for each precondition of `report`, so that it can be drawn like the others.
pub fn precondition_points(report: &Report) -> Vec<Point> {
    let point = |own: &crate::Precondition| Point {
        name: format!("{}:precondition", own.function),
        variables: own.variables.clone(),
        sufficient: Some(own.condition.clone()),
        ..Point::default()
    };
    report.all_preconditions().map(point).collect()
}

impl<'a> Figure<'a> {
    pub fn of(point: &'a Point, report: &Report) -> Figure<'a> {
        let (scope, mut atoms, mut axes) = (point.scope(), Atoms::default(), Vec::new());
        for (index, variable) in point.variables.iter().enumerate() {
            if matches!(variable.r#type, Type::Int | Type::Real)
                && let Some(term) = variable.term(&scope)
                && atoms.number(&term) as usize == axes.len()
            {
                let samples = point.plotted.get(index).map_or(&[][..], Vec::as_slice);
                axes.push(Axis { name: &variable.name, samples });
            }
        }
        let is_size = |atom: &&Term| matches!(atom, Term::App(Op::Sequence(SequenceOp::Size), _));
        let sizes =
            atoms.terms().iter().filter(is_size).map(|size| size.with(Op::Ge, 0)).collect_vec();
        let mut clauses = |formula: Formula| {
            let parts = formula.operands_of(Op::And).iter();
            parts.map(|part| cases(part, true, MAX_CHOICES, &mut atoms)).collect_vec()
        };
        let facts = known(report, point, &scope).into_iter();
        let facts =
            facts.filter(|own| own.fact.violations.unwrap_or(0) == 0).map(|own| own.formula);
        let invariant = facts.chain(sizes).flat_map(&mut clauses).collect();
        let sufficient =
            point.sufficient.as_ref().and_then(|own| parse(&scope, &own.text).ok()).map(clauses);
        let integers = atoms.terms().iter().map(|atom| atom.sort() != Sort::Real).collect();
        Figure { axes, integers, invariant, sufficient }
    }
}

/// The cases in which `formula` has the value `truth`.
fn cases(formula: &Formula, truth: bool, choices: u32, atoms: &mut Atoms) -> Clause {
    split(formula, truth, choices, atoms).unwrap_or_else(|| {
        // A variable of its own stands for what cannot be drawn, and is projected away.
        let flag = Poly::variable(atoms.number(formula));
        let poly = flag - Poly::constant(i64::from(truth));
        vec![vec![Row(Constraint { poly, sign: Sign::Zero })]]
    })
}

fn split(formula: &Formula, truth: bool, choices: u32, atoms: &mut Atoms) -> Option<Clause> {
    if let Some(value) = formula.as_bool() {
        return Some(if value == truth { vec![Vec::new()] } else { Vec::new() });
    }
    let mut same = |formula: Formula, choices| Some(cases(&formula, truth, choices, atoms));
    match formula.as_app()? {
        (Op::Not, [inner]) => Some(cases(inner, !truth, choices, atoms)),
        (Op::Implies, [premise, conclusion]) => {
            same(Term::any([!premise.clone(), conclusion.clone()]), choices)
        }
        (op @ (Op::And | Op::Or), parts) => {
            let mut parts = parts.iter().map(|part| cases(part, truth, choices, atoms));
            if (op == Op::Or) == truth {
                return Some(parts.concat()).filter(|all| all.len() <= MAX_CASES);
            }
            parts.try_fold(vec![Vec::new()], |all, part| both(&all, &part))
        }
        (Op::Near, [a, b]) => same(a.with(Op::Eq, b.clone()), choices),
        (op, [a, b]) if op.is_comparison() && a.sort().is_number() => {
            let choice = formula.subterms().find_map(|term| Some((term, term.as_choice()?)));
            if let Some((term, [test, then, otherwise])) = choice.filter(|_| choices > 0) {
                let with = |test, value: Term| {
                    let chosen = formula.rewrite(&mut |own| (own == term).then(|| value.clone()));
                    Term::all([test, chosen])
                };
                let either = Term::any([with(test.clone(), then), with(!test, otherwise)]);
                return same(either, choices - 1);
            }
            let op = if truth { op } else { op.opposite()? };
            let ops = if op == Op::Ne { vec![Op::Lt, Op::Gt] } else { vec![op] };
            let (a, b) = (atoms.poly(a), atoms.poly(b));
            let row = |op| Some(vec![Row(Constraint::comparing(&a, op, &b)?.normalized(false))]);
            ops.into_iter().map(row).collect()
        }
        _ => None,
    }
}

/// The cases in which both clauses hold, unless they are too many.
fn both(first: &Clause, second: &Clause) -> Option<Clause> {
    let pairs = first.iter().cartesian_product(second);
    (first.len() * second.len() <= MAX_CASES)
        .then(|| pairs.map(|(a, b)| [&a[..], b].concat()).collect())
}
