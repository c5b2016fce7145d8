//! From Horn clauses to a linear transition system, and from its facts back to lemmas.

use invaria_base::Budget;
use invaria_logic::{Atoms, Formula, Op, Sign, Term, Var};
use invaria_math::polyhedra::{Constraint, Relation};
use invaria_math::{Int, Poly};
use invaria_program::Predicate;
use invaria_program::horn::{Clause, Head, System};
use itertools::Itertools;

use super::cases::{Condition, Linearizer, relation};
use super::graph::{Graph, Transition};
use super::products::envelope;

/// Those `parameters` that are the variables of a location, with their places.
pub fn numbers(parameters: &[Var]) -> impl Iterator<Item = (usize, Var)> {
    parameters.iter().copied().enumerate().filter(|(_, var)| var.sort.is_number())
}

/// Translates between formulas about a predicate and constraints at its location.
pub struct Vocabulary(Atoms);

impl Vocabulary {
    pub fn of(parameters: &[Var]) -> Vocabulary {
        Vocabulary(numbers(parameters).map(|(_, var)| var.into()).collect())
    }

    /// Those conjuncts of `facts` that are linear constraints.
    pub fn constraints(mut self, facts: &[Formula]) -> Vec<Constraint> {
        let integers: Vec<_> = self.0.terms().iter().map(|var| var.sort().is_integer()).collect();
        let arity = integers.len() as u32;
        let parts = facts.iter().flat_map(|fact| fact.operands_of(Op::And));
        let linear = parts.filter_map(|part| {
            if *part == Term::FALSE {
                return Some(Constraint::FALSE);
            }
            let own = self.0.constraint(part)?;
            Constraint::from_poly(&own.poly, relation(own.sign))
        });
        let is_usable = |c: &Constraint| {
            c.variables().all(|x| x < arity) && !is_type_bound(c, |x| integers[x as usize])
        };
        linear.filter(is_usable).unique().collect()
    }

    pub fn formula(&self, constraint: &Constraint) -> Formula {
        let sign = match constraint.relation() {
            Relation::Equal => Sign::Zero,
            Relation::AtLeast => Sign::NonNegative,
            Relation::Above => Sign::Positive,
        };
        self.0.formula(&invaria_logic::Constraint { poly: constraint.to_poly(), sign })
    }
}

/// Whether `constraint` only keeps a value from the far end of a machine type. Such bounds close
/// every polyhedron into a box with huge vertices, and the checker knows them anyway.
fn is_type_bound(constraint: &Constraint, is_integer: impl Fn(u32) -> bool) -> bool {
    let near = |bits| (constraint.constant() - Int::power_of_two(bits)).bits() <= 16;
    !constraint.is_equality()
        && constraint.constant().bits() > 30
        && [31, 32, 63, 64].into_iter().any(near)
        && constraint.variables().all(is_integer)
}

impl Graph {
    /// A location for each predicate, and a last one that the runs which fail a check reach.
    /// The facts that are `known` serve to bound products.
    pub fn of<'a>(
        system: &System,
        clauses: impl IntoIterator<Item = &'a Clause>,
        known: &[Vec<Constraint>],
        budget: &mut Budget,
    ) -> Graph {
        let integers = |own: &Predicate| {
            numbers(&own.parameters).map(|(_, var)| var.sort.is_integer()).collect()
        };
        let locations = system.predicates.iter().map(integers).chain([Vec::new()]).collect();
        let (mut all, mut has_products) = (Vec::new(), false);
        for clause in clauses {
            let mut linearizer = Linearizer::default();
            let facts =
                clause.source.and_then(|source| known.get(source)).map_or(&[][..], Vec::as_slice);
            all.extend(transitions(system, clause, facts, &mut linearizer, budget));
            has_products |= !linearizer.products.is_empty();
        }
        let mut graph = Graph::new(locations, all);
        graph.has_products = has_products;
        graph
    }
}

fn transitions(
    system: &System,
    clause: &Clause,
    known: &[Constraint],
    linearizer: &mut Linearizer,
    budget: &mut Budget,
) -> Vec<Transition> {
    let mut condition = Condition::default();
    for (_, var) in
        clause.source.iter().flat_map(|&source| numbers(&system.predicates[source].parameters))
    {
        linearizer.declare(Some(&var.into()), var.sort.is_integer());
    }
    let head = if let Head::Holds(head) = &clause.head { Some(head) } else { None };
    let arguments = clause.calls.iter().chain(head).flat_map(|application| {
        let parameters = numbers(&system.predicates[application.predicate].parameters);
        parameters.map(|(at, var)| (&application.arguments[at], var.sort.is_integer()))
    });
    let arguments: Vec<_> =
        arguments.map(|(term, integer)| (term, linearizer.declare(None, integer))).collect();
    let outputs =
        head.map_or(0, |head| numbers(&system.predicates[head.predicate].parameters).count());
    let outputs = (linearizer.integers.len() - outputs) as u32..linearizer.integers.len() as u32;

    for (term, variable) in arguments {
        let difference = linearizer.linear(term) - Poly::variable(variable);
        condition.constraints.push(linearizer.constraint(&difference, Relation::Equal));
    }
    if let Head::Passes(_, goal) = &clause.head {
        linearizer.assume(goal, false, &mut condition);
    }
    clause.constraints.iter().for_each(|formula| linearizer.assume(formula, true, &mut condition));
    linearizer.define(&mut condition);

    let from: Vec<_> =
        clause.source.into_iter().chain(clause.calls.iter().map(|call| call.predicate)).collect();
    let to = head.map_or(system.predicates.len(), |head| head.predicate);
    let cases = condition.split(&mut budget.deadline().budget(u64::MAX));
    let transition = |mut condition: Condition| {
        let bounds =
            envelope(&linearizer.products, &[known, &condition.constraints].concat(), budget);
        condition.constraints.extend(bounds);
        // A spent budget stops the engines, not this: a missing transition would be unsound.
        let _ = budget.spend(64 * condition.constraints.len() as u64);
        let names = simplify(&mut condition, &outputs, linearizer);
        let possible =
            condition.constraints.iter().all(|constraint| constraint.truth() != Some(false));
        possible.then(|| Transition { from: from.clone(), to, condition, names })
    };
    cases.into_iter().filter_map(transition).collect()
}

/// Removes the variables beyond `outputs` that an equality defines, and the outputs that merely
/// copy an input. Gives each variable that is left the output that it stands for.
fn simplify(
    condition: &mut Condition,
    outputs: &std::ops::Range<u32>,
    linearizer: &Linearizer,
) -> Vec<Option<u32>> {
    let count = linearizer.integers.len() as u32;
    let mut names: Vec<_> =
        (0..count).map(|x| outputs.contains(&x).then(|| x - outputs.start)).collect();
    condition.edit(&mut |constraints| {
        constraints
            .retain(|constraint| !is_type_bound(constraint, |x| linearizer.integers[x as usize]))
    });
    let eliminate = |condition: &mut Condition, index: usize, variable: u32| {
        let equality = condition.constraints.remove(index);
        condition.edit(&mut |constraints| {
            for own in constraints.iter_mut() {
                if let Some(simpler) = own.eliminated(variable, &equality) {
                    *own = linearizer.rounded(simpler);
                }
            }
        });
    };
    loop {
        let equalities = condition.constraints.iter().enumerate().filter(|(_, c)| c.is_equality());
        let locals = equalities.filter_map(|(index, equality)| {
            let own = equality.terms().iter().filter(|(x, _)| *x >= outputs.end);
            let (variable, _) = own.min_by_key(|(_, coefficient)| coefficient.abs())?;
            Some((equality.terms().len(), index, *variable))
        });
        let Some((_, index, variable)) = locals.min() else { break };
        eliminate(condition, index, variable);
    }
    for index in (0..condition.constraints.len()).rev() {
        let own = &condition.constraints[index];
        if let &[(input, ref a), (output, ref b)] = own.terms()
            && own.is_equality()
            && own.constant().is_zero()
            && (a + b).is_zero()
            && names[input as usize].is_none()
            && outputs.contains(&output)
        {
            names.swap(input as usize, output as usize);
            eliminate(condition, index, output);
        }
    }
    condition.edit(&mut |constraints| {
        *constraints = constraints.drain(..).filter(|c| c.truth() != Some(true)).unique().collect();
    });
    drop_idle(condition, outputs.end, count);

    let mut used: Vec<bool> =
        (0..count).map(|x| x < outputs.start || names[x as usize].is_some()).collect();
    condition.edit(&mut |all| {
        all.iter().flat_map(Constraint::variables).for_each(|x| used[x as usize] = true)
    });
    let kept: Vec<u32> = (0..count).filter(|&x| used[x as usize]).collect();
    let packed = |x| kept.partition_point(|&own| own < x) as u32;
    condition.edit(&mut |all| all.iter_mut().for_each(|own| *own = own.renamed(packed)));
    kept.iter().map(|&x| names[x as usize]).collect()
}

/// Drops the inequalities that a variable from `first` on can always satisfy, because it is
/// bounded on one side only.
fn drop_idle(condition: &mut Condition, first: u32, count: u32) {
    let mut bounded = vec![[false; 2]; count as usize];
    condition.edit(&mut |constraints| {
        for constraint in constraints.iter() {
            for (x, coefficient) in constraint.terms() {
                bounded[*x as usize][usize::from(coefficient.is_positive())] = true;
                bounded[*x as usize][usize::from(coefficient.is_negative())] |=
                    constraint.is_equality();
            }
        }
    });
    let matters = |x: u32| x < first || bounded[x as usize] == [true; 2];
    condition.edit(&mut |constraints| constraints.retain(|own| own.variables().all(matters)));
}
