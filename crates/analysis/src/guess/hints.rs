//! Candidates that the program's text suggests: its tests and assertions, loosened, pushed forward
//! through loop bodies, and pulled back to earlier loops.

use invaria_base::Deadline;
use invaria_logic::{Atoms, Constraint, Formula, Op, Sign, Term};
use invaria_math::{Poly, Rat};
use invaria_program::horn::System;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::project;
use crate::states::States;
use crate::step::{Step, is_type_limit, literals, without_negation};

/// The most hints for one predicate.
const MAX_HINTS: usize = 150;
/// The most steps into one predicate whose tests are pushed through.
const MAX_PUSHES: usize = 32;
/// The most nodes in a hint.
const MAX_NODES: usize = 120;
/// A hint is loosened to fit the samples only if its constant moves by at most this.
const MAX_SLACK: i64 = 16;

/// For each cut, formulas over its parameters. They need not hold.
pub fn hints(
    system: &System,
    steps: &[Step],
    states: &[States],
    deadline: &Deadline,
) -> Vec<Vec<Formula>> {
    let mut found: Vec<Vec<Formula>> = vec![Vec::new(); states.len()];
    let is_cut = |predicate: &usize| system.predicates[*predicate].cut.is_some();
    let add = |found: &mut Vec<Vec<Formula>>, predicate: usize, formula: &Formula| {
        let (own, is_small) = (&mut found[predicate], formula.subterms().nth(MAX_NODES).is_none());
        let is_new =
            formula.as_bool().is_none() && !is_type_limit(formula) && !own.contains(formula);
        if is_new && is_small && own.len() < MAX_HINTS && states[predicate].know(formula) {
            own.push(formula.clone());
        }
    };

    // What the checks need, from the last loops to the first.
    let checks = system
        .clauses
        .iter()
        .filter(|clause| clause.target().is_none())
        .map(Step::whole)
        .collect_vec();
    for step in checks.iter().chain(steps.iter().rev().filter(|step| !step.is_loop())) {
        let has_room =
            |&source: &usize| found[source].len() < MAX_HINTS && deadline.check().is_ok();
        let Some(source) = step.clause.source.filter(has_room) else { continue };
        let needs = match step.target() {
            None if step.results[0] == Term::FALSE => {
                let tests = Term::all(
                    step.tests
                        .iter()
                        .filter(|test| !is_type_limit(test) && states[source].know(test))
                        .cloned(),
                );
                let safe = without_negation(&!tests);
                [safe.operands_of(Op::Or), std::slice::from_ref(&safe)].concat()
            }
            None => step.results[0].operands_of(Op::And).to_vec(),
            Some(target) => found[target].iter().map(|need| step.before(need, system)).collect(),
        };
        needs.iter().for_each(|need| add(&mut found, source, need));
    }
    let goals = checks
        .iter()
        .flat_map(|step| literals(&step.results[0]))
        .unique()
        .take(MAX_HINTS)
        .collect_vec();
    for predicate in (0..states.len()).filter(is_cut) {
        let own = found[predicate].clone();
        own.iter()
            .flat_map(literals)
            .chain(goals.iter().copied())
            .for_each(|own| add(&mut found, predicate, own));
    }

    // What the tests give, from the first loops to the last.
    let mut holding: FxHashMap<usize, Vec<Formula>> = FxHashMap::default();
    let mut pushes = vec![0; states.len()];
    for step in steps.iter().take_while(|_| deadline.check().is_ok()) {
        let source = step.clause.source;
        source
            .into_iter()
            .cartesian_product(&step.tests)
            .for_each(|(source, test)| add(&mut found, source, test));
        let has_room =
            |&target: &usize| pushes[target] < MAX_PUSHES && found[target].len() < MAX_HINTS;
        let Some(target) = step.target().filter(is_cut).filter(has_room) else { continue };
        pushes[target] += 1;
        let known = source.filter(|_| !step.is_loop()).map_or(&[][..], |source| {
            holding.entry(source).or_insert_with(|| {
                found[source].iter().filter(|hint| states[source].satisfy(hint)).cloned().collect()
            })
        });
        let pushed = project(step, known, &system.predicates[target].parameters);
        pushed.iter().for_each(|hint| add(&mut found, target, hint));
    }
    found
}

/// The variations on `hints` that no row of `states` breaks.
pub fn fitting(hints: &[Formula], states: &States) -> Vec<Formula> {
    let mut atoms: Atoms = states.parameters.iter().map(|&var| var.into()).collect();
    let (mut found, mut forms) = (Vec::new(), Vec::new());
    for hint in hints {
        let is_disequality = matches!(hint, Term::App(Op::Ne, _));
        let constraint =
            atoms.constraint(&if is_disequality { !hint.clone() } else { hint.clone() });
        let plain = constraint.as_ref().map_or_else(|| hint.clone(), |own| atoms.formula(own));
        found.extend(
            [without_negation(&!plain.clone()), plain]
                .into_iter()
                .filter(|own| states.satisfy(own)),
        );
        forms.extend(constraint.into_iter().flat_map(|own| [-&own.poly, own.poly]));
    }
    for poly in forms.into_iter().unique() {
        let term = atoms.term(&poly);
        let values = states.rows.iter().filter_map(|row| states.evaluate(&term, row)?.to_rat());
        let least = values
            .take_while_inclusive(|value| *value >= Rat::from(-MAX_SLACK))
            .min()
            .unwrap_or_default();
        let bounds = [least.clone(), Rat::ZERO, -Rat::ONE].into_iter();
        let bounds = bounds.filter(|bound| *bound <= least && bound.abs() <= Rat::from(MAX_SLACK));
        found.extend(bounds.map(|bound| {
            atoms.formula(&Constraint {
                poly: &poly - Poly::constant(bound),
                sign: Sign::NonNegative,
            })
        }));
    }
    found.into_iter().filter(|own| *own != Term::TRUE).unique().collect()
}
