//! What one transition demands of the inequalities at its two ends.

use invaria_base::{Budget, Stop};
use invaria_math::polyhedra::{Constraint, Polyhedron, Relation, Row, Span};
use invaria_math::{Int, Rat};
use itertools::Itertools;

use super::Farkas;
use super::multipliers::eigenvalues;
use crate::linear::graph::Transition;

/// A generator of a transition's relation, split into the state before and the state after.
pub struct Move {
    pub before: Row,
    pub after: Row,
    line: bool,
}

/// A transition within a component, whose locations are numbered from 0.
pub struct Passage {
    pub from: usize,
    pub to: usize,
    moves: Vec<Move>,
    /// Constraints on all the unknowns: one set for each multiplier that is tried.
    pub cases: Vec<Span>,
}

/// Whether a transition leads into an inequality.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Consecution {
    /// From any state.
    Always,
    /// From the states that satisfy the inequality at its source.
    Inductive,
    Fails,
}

/// The generators of the relation that `constraints` describe.
fn moves(
    transition: &Transition,
    constraints: &[Constraint],
    [before, after]: [u32; 2],
    budget: &mut Budget,
) -> Result<Vec<Move>, Stop> {
    // A variable that is handed on unchanged needs no second column.
    let name = |x| if x < before { Some(x) } else { Some(before + transition.name(x)?) };
    let relation = Polyhedron::UNIVERSE.image(constraints, name, budget)?;
    let mut outputs: Vec<u32> = (before..before + after).collect();
    for (old, new) in (0..before).filter_map(|x| Some((x, transition.name(x)?))) {
        outputs[new as usize] = old;
    }
    let variables: Vec<u32> = (0..before).chain(outputs.clone()).sorted().dedup().collect();
    let columns = |of: Vec<u32>| -> Vec<Option<usize>> {
        let own = of.iter().map(|x| variables.binary_search(x).ok().map(|index| index + 1));
        [Some(0)].into_iter().chain(own).collect()
    };
    let (before, after) = (columns((0..before).collect()), columns(outputs));
    let split = |(row, line): (&Row, bool)| Move {
        before: row.select(&before),
        after: row.select(&after),
        line,
    };
    Ok(relation.generators(&variables, budget)?.rows().map(split).collect())
}

impl Passage {
    /// The passage under `constraints`, unless they are contradictory. Each of its `ends` comes
    /// with the place of its columns among all the unknowns.
    pub fn new(
        method: &Farkas,
        transition: &Transition,
        constraints: &[Constraint],
        [(from, source), (to, target)]: [(usize, &[Option<usize>]); 2],
        budget: &mut Budget,
    ) -> Result<Option<Passage>, Stop> {
        let arities = [transition.from[0], transition.to].map(|end| method.graph.arity(end));
        let generators = moves(transition, constraints, arities, budget)?;
        if generators.is_empty() {
            return Ok(None);
        }
        let mut multipliers = vec![Rat::ONE, Rat::ZERO];
        if from == to {
            let equal = |c: &&Constraint| c.relation() == Relation::Equal;
            let updates: Vec<_> =
                transition.condition.constraints.iter().filter(equal).cloned().collect();
            let mut directions = moves(transition, &updates, arities, budget)?;
            directions.retain(|direction| direction.line);
            multipliers.extend(eigenvalues(&directions, budget)?);
        }
        // Each case asks that `a*before + b*after` be non-negative on every generator.
        let weights =
            multipliers.into_iter().unique().map(|m| (-m.numerator(), m.denominator().clone()));
        let weights = weights.chain(method.disabling.then_some((-Int::ONE, Int::ZERO)));
        let mut cases = Vec::new();
        for (a, b) in weights {
            budget.spend((generators.len() * (4 + source.len() / 4)) as u64)?;
            let demands = generators.iter().map(|Move { before, after, line }| {
                (before.select(source).combine(&a, &after.select(target), &b), *line)
            });
            let mut case = Span::default();
            demands
                .filter(|(row, _)| !row.is_zero())
                .unique()
                .for_each(|(row, line)| case.push(row, line));
            cases.push(case);
        }
        Ok(Some(Passage { from, to, moves: generators, cases }))
    }

    /// Judges two inequalities under every multiplier at once.
    pub fn consecution(&self, source: &Row, target: &Row, steps: &mut u64) -> Consecution {
        // The multipliers that every move so far allows, as fractions; `1/0` is infinite.
        let (mut low, mut high) = ((Int::ZERO, Int::ONE), (Int::ONE, Int::ZERO));
        let below = |a: &(Int, Int), b: &(Int, Int)| &a.0 * &b.1 < &b.0 * &a.1;
        let (mut possible, mut disabled) = (true, true);
        for Move { before, after, line } in &self.moves {
            *steps += 1 + before.cost();
            let (before_value, after_value) = (source.dot(before), target.dot(after));
            disabled &= match before_value.signum() {
                0 => before.sign(0) == 0,
                sign => sign < 0 && !line,
            };
            if before_value.is_zero() {
                possible &= after_value.is_zero() || after_value.is_positive() && !line;
            } else {
                let caps = before_value.is_positive();
                let ratio =
                    if caps { (after_value, before_value) } else { (-after_value, -before_value) };
                if (*line || !caps) && below(&low, &ratio) {
                    low = ratio.clone();
                }
                if (*line || caps) && below(&ratio, &high) {
                    high = ratio;
                }
                possible &= !below(&high, &low);
            }
            if !possible && !disabled {
                return Consecution::Fails;
            }
        }
        if possible && low.0.is_zero() { Consecution::Always } else { Consecution::Inductive }
    }
}
