//! Which variables can obey a nonlinear law.

use invaria_logic::{Atoms, Op, Term, Var};
use invaria_program::{Command, Task};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::step::literals;

/// The variables that a product, a quotient or a repeated sum flows into. The others are only ever
/// copied, counted, or computed by the bit.
pub fn compounded(task: &Task) -> FxHashSet<Var> {
    let is_product = |term: &Term| {
        let mut atoms = Atoms::default();
        let is_quotient =
            |own: &Term| matches!(own, Term::App(Op::Quot | Op::Rem | Op::Div | Op::Pow, _));
        arithmetic(term).any(|own| {
            is_quotient(own) || matches!(own, Term::App(Op::Mul, _)) && atoms.poly(own).degree() > 1
        })
    };
    let can_repeat = task.predicates.iter().any(|own| own.cut.is_some());
    let is_sum = |term: &Term| {
        let is_scaled = arithmetic(term)
            .any(|own| matches!(own, Term::App(Op::Mul | Op::Neg | Op::EuclidDiv, _)));
        let adds = |own: &Term| matches!(own, Term::App(Op::Add | Op::Sub, parts) if parts.iter().filter(|part| part.as_number().is_none()).count() > 1);
        can_repeat && (is_scaled || arithmetic(term).any(adds))
    };
    let (mut found, mut flows) = (FxHashSet::default(), Vec::new());
    for edge in task.routines.iter().flat_map(|routine| &routine.graph.edges) {
        let updates = match &edge.command {
            Command::Assign(updates) => {
                updates.iter().filter(|(var, _)| var.sort.is_number()).collect_vec()
            }
            Command::Assume(test) => {
                let equations = literals(test).filter(|own| matches!(own, Term::App(Op::Eq, _)));
                found.extend(equations.filter(|own| is_product(own)).flat_map(Term::occurrences));
                continue;
            }
            Command::Call { .. } | Command::Relation { .. } => {
                found.extend(edge.command.targets());
                continue;
            }
            _ => continue,
        };
        for (var, term) in updates {
            found.extend((is_product(term) || is_sum(term)).then_some(*var));
            flows.extend(arithmetic(term).filter_map(Term::as_var).map(|from| (from, *var)));
        }
    }
    let (flows, mut waiting) =
        (flows.into_iter().into_group_map(), found.iter().copied().collect_vec());
    while let Some(from) = waiting.pop() {
        waiting.extend(flows.get(&from).into_iter().flatten().filter(|&&to| found.insert(to)));
    }
    found
}

/// The subterms of `term` that are not part of an index or of a bit operation.
fn arithmetic(term: &Term) -> impl Iterator<Item = &Term> {
    let mut waiting = vec![term];
    std::iter::from_fn(move || {
        let next = waiting.pop()?;
        if let Term::App(op, parts) = next
            && !matches!(op, Op::Select | Op::BitAnd | Op::BitOr | Op::BitXor)
        {
            waiting.extend(parts.iter());
        }
        Some(next)
    })
}
