//! The shortest formula that can be found for a condition: prime cubes over its own comparisons, of
//! the condition or of its negation, with common literals factored out.

use std::cmp::Reverse;

use invaria_base::Budget;
use invaria_logic::{Answer, Formula, Model, Op, Prover, Sort, Term};
use invaria_math::{Int, Rat};
use itertools::Itertools;

use super::algebra::{Algebra, Cube, coefficients};
use super::backward::{ask, excluding, halves, weight};
use crate::step::without_negation;

/// The most cubes in a cover.
const MAX_CUBES: usize = 24;

/// The formula among `forms`, and those like them, that reads best. They all say the same wherever
/// `given` holds, as far as the caller knows.
pub fn shortest(
    forms: &[Formula],
    given: &[Formula],
    algebra: &mut Algebra,
    budget: &mut Budget,
) -> Vec<Formula> {
    let forms = forms.iter().map(without_negation).sorted_by_key(weight).collect_vec();
    let mut words = Vec::new();
    for leaf in forms.iter().flat_map(leaves).unique() {
        let equation =
            if matches!(leaf, Term::App(Op::Ne, _)) { !leaf.clone() } else { leaf.clone() };
        for word in [halves(&equation), around_roots(&equation, algebra), vec![equation]].concat() {
            words.extend(
                [!word.clone(), word].into_iter().filter_map(|own| algebra.cube([own])).flatten(),
            );
        }
    }
    let looser = words.iter().flat_map(|own| looser(own, algebra)).collect_vec();
    let words = words.into_iter().chain(looser).unique().collect_vec();
    let given = Prover::new(given, budget);
    let mut found = Vec::new();
    for is_negated in [true, false] {
        let target = if is_negated { excluding(&forms[..1]) } else { forms[0].clone() };
        let cubes =
            budget.lend(budget.left() / 2, |loan| cover(&target, &words, &given, algebra, loan));
        let formula = cubes.map(factored);
        found.extend(formula.map(|own| if is_negated { excluding(&[own]) } else { own }));
    }
    for form in &forms {
        let cubes = excluding(std::slice::from_ref(form));
        let cubes = cubes.operands_of(Op::Or).iter().map(|own| own.operands_of(Op::And).to_vec());
        found.push(excluding(&[factored(irredundant(cubes.collect(), &given, budget))]));
    }
    found.iter().map(|own| arranged(own, algebra)).sorted_by_key(weight).dedup().collect()
}

/// Bounds next to the roots of `literal`, if it is a quadratic in one integer.
fn around_roots(literal: &Formula, algebra: &mut Algebra) -> Vec<Formula> {
    let Some(poly) = algebra.comparison(literal).map(|own| own.constraint.poly) else {
        return Vec::new();
    };
    let Ok(x) = poly.variables().dedup().exactly_one() else { return Vec::new() };
    let powers = coefficients(&poly, x).iter().map(|own| own.constant_term()).collect_vec();
    let [c, b, a] = &powers[..] else { return Vec::new() };
    let square = (b * b - a * c * Rat::from(4)).floor();
    if square.is_negative() || !algebra.is_integer(&poly) {
        return Vec::new();
    }
    let roots = [square.isqrt(), -square.isqrt()]
        .map(|own| ((Rat::from(own) - b) * (a + a).recip()).floor());
    let near = roots.iter().cartesian_product(-1..=1).map(|(root, step)| root + Int::new(step));
    near.map(|edge| algebra.atom(x).with(Op::Le, edge)).collect()
}

/// Literals that follow from `word` and say less about its remainders, and their negations.
fn looser(word: &Formula, algebra: &mut Algebra) -> Vec<Formula> {
    let mut found = vec![algebra.without_remainders(word.clone())];
    if let Some((Op::Eq, [Term::App(Op::Mod, parts), rest])) = word.as_app() {
        let divides = |own: &i64| parts[1].with(Op::Mod, *own) == Term::int(0);
        found.extend(
            (2..=8)
                .filter(divides)
                .map(|own| (parts[0].clone() - rest).with(Op::Mod, own).with(Op::Eq, 0)),
        );
    }
    found
        .into_iter()
        .flat_map(|own| [!own.clone(), own])
        .filter_map(|own| algebra.cube([own]))
        .flatten()
        .collect()
}

/// The highest power or modulus in `word`.
fn curvature(word: &Formula) -> Option<&Int> {
    let numbers = word.subterms().filter_map(|own| match own.as_app()? {
        (Op::Pow | Op::Mod, [_, number]) => number.as_int(),
        _ => None,
    });
    numbers.max()
}

/// The parts of `formula` below its connectives.
fn leaves(formula: &Formula) -> Vec<&Formula> {
    match formula.as_app() {
        Some((Op::And | Op::Or, parts)) => parts.iter().flat_map(leaves).collect(),
        _ => vec![formula],
    }
}

/// Few and large cubes of `words`, whose union is `target`.
fn cover(
    target: &Formula,
    words: &[Formula],
    given: &Prover,
    algebra: &mut Algebra,
    budget: &mut Budget,
) -> Option<Vec<Cube>> {
    let (mut left, mut beyond, mut cubes) = (given.clone(), given.clone(), Vec::new());
    left.assume([target], budget);
    beyond.assume([&!target.clone()], budget);
    let mut strangers: Vec<Model> = Vec::new();
    loop {
        let model = match budget.lend(budget.left() / 4, |loan| left.refute(&Term::FALSE, loan)) {
            Answer::Proved(_) => return Some(irredundant(cubes, given, budget)),
            Answer::Refuted(model) if cubes.len() < MAX_CUBES && !model.breaks(target) => model,
            _ => return None,
        };
        // Of two bounds on one term, the tighter goes first, or it would make the other look idle.
        let slack = |word: &Formula| match word.as_app()? {
            (Op::Eq, _) => None,
            (_, [a, b]) if a.sort().is_number() => {
                Some(model.evaluate(&(a.clone() - b))?.to_rat()?.abs())
            }
            _ => None,
        };
        let holding = words.iter().filter(|own| model.evaluate(own) == Some(true.into()));
        let order = holding.sorted_by_cached_key(|own| {
            (
                Reverse((curvature(own).cloned(), own.variables().len())),
                slack(own),
                Reverse(weight(own)),
            )
        });
        let mut cube = order.cloned().collect_vec();
        ask(&beyond, &excluding(&cube), budget).is_proved().then_some(())?;
        for word in cube.clone() {
            let rest = cube.iter().filter(|own| **own != word).cloned().collect_vec();
            if strangers.iter().any(|own| rest.iter().all(|word| !own.breaks(word))) {
                continue;
            }
            match ask(&beyond, &excluding(&rest), budget) {
                Answer::Proved(_) => cube = rest,
                Answer::Refuted(stranger) => strangers.push(stranger),
                Answer::Unknown => {}
            }
        }
        left.assume([&excluding(&cube)], budget);
        cubes.push(algebra.cube(cube)?);
    }
}

/// `cubes` without those that the others cover.
fn irredundant(mut cubes: Vec<Cube>, given: &Prover, budget: &mut Budget) -> Vec<Cube> {
    cubes.sort_by_cached_key(|cube| cube.iter().map(weight).sum::<usize>());
    for at in (0..cubes.len()).rev() {
        let cube = cubes.remove(at);
        let goal = Term::any(cubes.iter().cloned().map(Term::all).chain([excluding(&cube)]));
        if !ask(given, &goal, budget).is_proved() {
            cubes.insert(at, cube);
        }
    }
    cubes
}

/// The union of `cubes`, with a literal that several share stated once.
fn factored(cubes: Vec<Cube>) -> Formula {
    let counts = cubes.iter().flatten().counts();
    let shared = counts.iter().filter(|(_, count)| **count > 1);
    let best = shared.max_by_key(|(literal, count)| (**count, weight(literal), **literal));
    let Some(literal) = best.map(|(literal, _)| (*literal).clone()) else {
        return Term::any(cubes.into_iter().map(Term::all));
    };
    let (mut with, without): (Vec<_>, Vec<_>) =
        cubes.into_iter().partition(|own| own.contains(&literal));
    with.iter_mut().for_each(|cube| cube.retain(|own| *own != literal));
    Term::any([Term::all([literal, factored(with)]), factored(without)])
}

/// `formula` with its comparisons in normal form, the plain parts first, and lower bounds before upper.
fn arranged(formula: &Formula, algebra: &mut Algebra) -> Formula {
    let Some((op @ (Op::And | Op::Or), parts)) = formula.as_app() else {
        let plain = algebra.cube([formula.clone()]).map_or(Term::FALSE, Term::all);
        return match plain.as_app() {
            Some((Op::Le, [a, b])) if *b == Term::int(-1) && a.sort().is_integer() => {
                a.with(Op::Lt, 0)
            }
            Some((op @ (Op::Eq | Op::Ne), [Term::App(Op::Mod, parts), rest @ Term::Const(_)]))
                if rest
                    .as_int()
                    .zip(parts[1].as_int())
                    .is_some_and(|(rest, modulus)| rest < modulus) =>
            {
                if parts[1] == Term::int(2) {
                    let is_even = (op == Op::Eq) == (*rest == Term::int(0));
                    return parts[0]
                        .with(Op::Mod, 2)
                        .with(if is_even { Op::Eq } else { Op::Ne }, 0);
                }
                let gap = algebra.poly(&(parts[0].clone() - rest));
                let is_negative = gap.variable_terms().iter().all(|(_, c)| c.is_negative());
                algebra
                    .atoms
                    .term(&if is_negative { -gap } else { gap })
                    .with(Op::Mod, &parts[1])
                    .with(op, 0)
            }
            _ => plain,
        };
    };
    let key = |part: &Formula| {
        // What divides or reads memory may only make sense once the rest is known.
        let is_partial = part.subterms().any(|own| match own.as_app() {
            Some((Op::Quot | Op::Rem | Op::Div, [_, divisor])) => divisor.as_number().is_none(),
            _ => matches!(own.sort(), Sort::Array(_)),
        });
        let is_upper = matches!(part, Term::App(Op::Le | Op::Lt, _)) == (op == Op::And);
        let variables = part.variables();
        (is_partial, leaves(part).len(), variables.len(), variables, is_upper, weight(part))
    };
    Term::app(op, parts.iter().map(|own| arranged(own, algebra)).sorted_by_cached_key(key))
}
