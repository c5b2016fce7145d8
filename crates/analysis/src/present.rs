//! From all that is known of a point to the few facts that a reader wants.

use invaria_base::Deadline;
use invaria_logic::{
    Atoms, Constraint, Formula, Op, Sign, Sort, Term, Value, Var, shortlist as independent,
};
use invaria_math::{Poly, Rat};
use invaria_mine::{Fact, Families, Family};
use invaria_program::{PointId, PointKind, Task};
use itertools::Itertools;

use crate::engine::Engine;
use crate::guess::{dominated, mined};
use crate::infer::Evidence;
use crate::states::States;
use crate::step::{is_type_limit, literals};
use crate::views::is_relative;

/// The prover's steps for the list of one point.
const STEPS: u64 = 100_000;
/// The most nonlinear equations of one point that are believed without a proof.
const MAX_LAWS: usize = 3;
/// The most terms in an equation that no variable can be solved for.
const MAX_TERMS: usize = 8;

/// The facts of `point` that are proved, and the `unproved` ones, without any that the rest imply.
pub fn shortlist(
    engine: &Engine,
    point: PointId,
    unproved: Vec<(Formula, Evidence)>,
) -> Vec<(Formula, Evidence)> {
    let predicate = engine.task.points[&point];
    let (task, states) = (engine.task, &engine.states()[predicate]);
    let proved = engine.stated(predicate, |lemma| lemma.when.is_empty());
    if proved.contains(&Term::FALSE) {
        return vec![(Term::FALSE, Evidence::Proved)];
    }
    // A float that may be infinite or NaN is not what the proof speaks of.
    let is_faithful = |var: Var| {
        task.program.variable(var).faithful.as_ref().is_none_or(|own| proved.contains(own))
    };
    let rate = |fact: &Formula| {
        (
            fact.clone(),
            if fact.occurrences().all(is_faithful) { Evidence::Proved } else { Evidence::Likely },
        )
    };
    let is_housekeeping = |fact: &Formula| {
        fact.occurrences().any(|var| task.program.variable(var).faithful.as_ref() == Some(fact))
    };
    let facts = proved.iter().map(rate).chain(unproved);
    let facts = facts.filter(|(fact, _)| {
        !is_type_limit(fact)
            && !is_housekeeping(fact)
            && !is_idle(fact)
            && !is_coincidence(engine, point, fact)
            && ignores_addresses(task, fact)
    });
    let facts = facts.map(|(fact, evidence)| (plainer(task, fact, &proved), evidence));
    let facts = facts
        .sorted_by_cached_key(|(fact, evidence)| (*evidence != Evidence::Proved, complexity(fact)))
        .collect_vec();

    let types: Vec<_> = states
        .parameters
        .iter()
        .filter(|var| var.sort.is_number())
        .filter_map(|&var| Some(task.program.variable(var).range.as_ref()?.contains(&var.into())))
        .collect();
    // Even a run that was cut short gets a readable list.
    let steps = if engine.settings.deadline.check().is_ok() { STEPS } else { STEPS / 10 };
    let mut budget = Deadline::default().budget(steps);
    let mut kept: Vec<(Formula, Evidence)> = Vec::new();
    for (_, own) in &facts.iter().sorted_by_cached_key(|own| tier(own)).chunk_by(|own| tier(own)) {
        let context = types.iter().chain(kept.iter().map(|(fact, _)| fact)).cloned().collect_vec();
        let mut own = own.collect_vec();
        let formulas =
            |own: &[&(Formula, Evidence)]| own.iter().map(|(fact, _)| fact.clone()).collect_vec();
        let mut redundant = dominated(&context, &formulas(&own)).into_iter();
        own.retain(|_| redundant.next() == Some(false));
        kept.extend(
            independent(&context, &formulas(&own), &mut budget)
                .into_iter()
                .map(|at| own[at].clone()),
        );
    }
    kept
}

/// A fact gives way only to those of its own tier or an earlier one: never to a less certain fact,
/// a harder one, or one that other tools cannot read.
fn tier((fact, evidence): &(Formula, Evidence)) -> (bool, bool, u8) {
    let hardness = match complexity(fact) {
        (0..=3, ..) | (4, 1, ..) => 0,
        (4, ..) => 2,
        _ => 1,
    };
    (*evidence != Evidence::Proved, is_exotic(fact), hardness)
}

/// Whether `fact` is worth stating without a proof. Samples obey many odd inequalities by accident.
pub fn is_worth_doubt(fact: &Formula) -> bool {
    let picks = fact.subterms().any(|term| matches!(term, Term::App(Op::Min | Op::Max, _)));
    match fact.as_app() {
        Some((Op::Le | Op::Lt | Op::Ge | Op::Gt, _)) => !picks,
        Some((Op::Ne, _)) => false,
        Some((Op::Eq, [Term::App(Op::Rem | Op::Mod, parts), _])) => parts[1].as_int().is_some(),
        _ => true,
    }
}

/// Whether `fact` is a nonlinear equation that is only a riddle for a few linear cases: it has a
/// common factor, is long and gives no variable, or is about what is only ever copied or counted.
/// Where the user has asked for the point, it stays.
fn is_coincidence(engine: &Engine, point: PointId, fact: &Formula) -> bool {
    let has_cases = || {
        let equation = Atoms::default().constraint(fact).map(|own| own.poly).unwrap_or_default();
        let divides_all = |x| equation.terms().iter().all(|(own, _)| own.factors().contains(&x));
        let is_tangled =
            equation.terms().len() > MAX_TERMS && equation.lone_variables().count() == 0;
        is_tangled || equation.variables().any(divides_all)
    };
    is_unasked_law(engine, point, fact)
        && (fact.occurrences().all(|var| !engine.is_compounded(var)) || has_cases())
}

fn is_asked(engine: &Engine, point: PointId) -> bool {
    matches!(engine.task.program.points[point].kind, PointKind::Trace | PointKind::Location)
}

fn is_unasked_law(engine: &Engine, point: PointId, fact: &Formula) -> bool {
    matches!(fact, Term::App(Op::Eq, _))
        && !is_asked(engine, point)
        && Atoms::default().constraint(fact).is_some_and(|own| own.poly.degree() > 1)
}

/// The mined `facts` of `point` that are worth stating without a proof. A law takes an equation or
/// two, but a few linear cases take a crowd of them.
pub fn without_riddles(
    engine: &Engine,
    point: PointId,
    mut facts: Vec<Formula>,
) -> impl Iterator<Item = Formula> + use<> {
    let has_subject = |fact: &Formula| {
        let cases = fact.operands_of(Op::Or);
        cases.len() == 1
            || fact
                .occurrences()
                .any(|var| cases.iter().all(|own| own.occurrences().contains(&var)))
    };
    facts.retain(|fact| {
        !is_coincidence(engine, point, fact) && (has_subject(fact) || is_asked(engine, point))
    });
    if facts.iter().filter(|fact| is_unasked_law(engine, point, fact)).count() > MAX_LAWS {
        facts.retain(|fact| !is_unasked_law(engine, point, fact));
    }
    facts.into_iter()
}

/// That two variables differ is seldom of interest.
fn is_idle(fact: &Formula) -> bool {
    matches!(fact, Term::App(Op::Ne, _)) && fact.occurrences().count() > 1
}

fn is_exotic(fact: &Formula) -> bool {
    fact.subterms().any(|term| {
        matches!(
            term,
            Term::App(
                Op::PowerOf | Op::Gcd | Op::Log2 | Op::Forall | Op::BitAnd | Op::BitOr | Op::BitXor,
                _
            )
        )
    })
}

/// Equations come before bounds, and those before the rest; within each, the plainest first.
fn complexity(fact: &Formula) -> (u8, usize, usize, usize) {
    let degree = Atoms::default().constraint(fact).map_or(1, |own| own.poly.degree());
    let is_polynomial = fact.subterms().skip(1).all(|term| {
        term.as_app()
            .is_none_or(|(op, _)| matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Pow))
    });
    let rank = match fact.as_app() {
        Some((Op::Eq, [subject, Term::App(Op::Max | Op::Min, parts)]))
            if !parts.contains(subject) =>
        {
            1
        }
        Some((Op::Or, _)) => 2,
        Some((Op::Eq, _)) if is_polynomial && degree == 1 => 0,
        Some((Op::Eq, _)) if is_polynomial => 3,
        Some((Op::Le | Op::Lt | Op::Ge | Op::Gt, _)) if is_polynomial => 4,
        _ => 5,
    };
    // A difference of two pointers reads as one number.
    let is_offset = |term: &&Term| matches!(term, Term::App(Op::Sub, sides) if sides.iter().all(|side| side.sort() == Sort::Pointer));
    (
        rank,
        degree,
        fact.occurrences().count() - fact.subterms().filter(is_offset).count(),
        fact.subterms().count(),
    )
}

/// `fact` with constants on the right, `null` for 0, and C's `%` where the dividend is known not to
/// be negative.
fn plainer(task: &Task, fact: Formula, proved: &[Formula]) -> Formula {
    let fact = fact.rewrite(&mut |part| match part.as_app()? {
        (op, [a @ Term::Const(_), b]) if op.is_comparison() => Some(b.with(op.mirrored(), a)),
        (op @ (Op::Eq | Op::Ne), [a, b]) if a.sort() == Sort::Pointer && *b == Term::int(0) => {
            Some(a.with(op, Value::Null))
        }
        _ => None,
    });
    let fact = with_offsets(task, &fact).unwrap_or(fact);
    let is_natural = |dividend: &Term| {
        proved.iter().any(|own| matches!(own.as_app(), Some((Op::Ge, [term, least])) if term == dividend && least.as_int().is_some_and(|least| !least.is_negative())))
    };
    match fact.as_app() {
        Some((Op::Eq, [Term::App(Op::Mod, parts), residue]))
            if is_natural(&parts[0]) && *residue != Term::int(0) =>
        {
            parts[0].with(Op::Rem, &parts[1]).with(Op::Eq, residue)
        }
        _ => fact,
    }
}

/// A comparison of pointers, without the third one that they were counted from, and with how far
/// each has moved as one number: `len == orig(len) - (p - orig(p))`.
fn with_offsets(task: &Task, fact: &Formula) -> Option<Formula> {
    fact.occurrences().any(|var| var.sort == Sort::Pointer).then_some(())?;
    let mut atoms = Atoms::default();
    let plain = atoms.constraint(fact).map(|own| atoms.formula(&own))?;
    let present = plain.variables();
    let moved = |start: Var| {
        let now = task.program.variable(start).entry_value_of?;
        (start.sort == Sort::Pointer && present.contains(&now) && present.len() > 2).then_some(now)
    };
    let Some((start, now)) = present.iter().find_map(|&start| Some((start, moved(start)?))) else {
        return (plain.occurrences().count() < fact.occurrences().count()).then_some(plain);
    };
    // The pointer stands in for its offset while the terms are put in order.
    let mut atoms = Atoms::from_iter([now.into()]);
    let relative =
        atoms.constraint(&plain.substitute(|var| (var == now).then(|| Term::from(now) + start)))?;
    Some(atoms.formula(&relative).substitute(|var| (var == now).then(|| Term::from(now) - start)))
}

/// Whether `fact` means the same wherever objects lie: it tests pointers for null, or subtracts them.
fn ignores_addresses(task: &Task, fact: &Formula) -> bool {
    literals(fact).all(|literal| {
        let Some((op, [a, b])) = literal.as_app() else { return true };
        let is_null_test = matches!(op, Op::Eq | Op::Ne)
            && a.as_var().is_some()
            && b.as_number() == Some(Rat::ZERO);
        let has_pointer = literal.occurrences().any(|var| var.sort == Sort::Pointer);
        is_null_test || !has_pointer || is_relative(task, &(a.clone() - b))
    })
}

/// Clearer forms of the equations among `facts` that are products: their cases, and where these give
/// one variable the greatest or least of some values, as they do a step counter, that.
pub fn as_cases(engine: &Engine, states: &States, facts: &[Fact]) -> Vec<Formula> {
    let mut atoms: Atoms = states.parameters.iter().map(|&var| var.into()).collect();
    let equations = facts
        .iter()
        .filter_map(|fact| atoms.constraint(&fact.formula))
        .filter(|own| own.sign == Sign::Zero);
    if !equations.collect_vec().iter().any(|own| own.poly.lone_variables().next().is_none()) {
        return Vec::new();
    }
    let settings = invaria_mine::Settings {
        families: Families::only([Family::Equality]),
        degree: engine.settings.mining.degree,
        ..Default::default()
    };
    let found = mined::mine(engine.task, states, false, &settings, engine.settings.deadline)
        .facts
        .into_iter();
    let disjunctions = found.map(|own| own.formula).filter(|own| own.operands_of(Op::Or).len() > 1);
    disjunctions
        .flat_map(|cases| solved(&cases, states, &mut atoms).unwrap_or_else(|| vec![cases]))
        .collect()
}

/// The equations of `cases`, all solved for one variable.
fn solved(cases: &Formula, states: &States, atoms: &mut Atoms) -> Option<Vec<Formula>> {
    let factors: Vec<_> = cases
        .operands_of(Op::Or)
        .iter()
        .map(|case| atoms.constraint(case))
        .collect::<Option<_>>()?;
    let (subject, roots) = states.parameters.iter().enumerate().rev().find_map(|(x, &var)| {
        let root = |Constraint { poly, .. }: &Constraint| {
            let (x, sign) =
                poly.lone_variables().find(|(y, own)| *y == x as u32 && own.abs().is_one())?;
            Some(atoms.term(&(Poly::variable(x) - poly.scaled(sign))))
        };
        let roots: Vec<_> = factors.iter().map(root).collect::<Option<_>>()?;
        Some((
            Term::from(var),
            roots.into_iter().sorted_by_key(|root| root.occurrences().count()).collect_vec(),
        ))
    })?;
    let extremes = [Op::Max, Op::Min].map(|op| subject.with(Op::Eq, Term::app(op, roots.clone())));
    let cases = Term::any(roots.iter().map(|root| subject.with(Op::Eq, root)));
    Some(extremes.into_iter().filter(|own| states.satisfy(own)).chain([cases]).collect())
}
