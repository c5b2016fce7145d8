//! Candidates from the miner.

use invaria_base::Deadline;
use invaria_logic::{Formula, Op, Scope, Sort, Term, Var};
use invaria_math::Int;
use invaria_mine::{Mined, Settings};
use invaria_program::Task;

use crate::states::States;

/// The most rows that are mined. Candidates are then tested on all.
const MAX_ROWS: usize = 600;

/// What the miner finds in `states`, over the program's variables. Only proofs of memory safety
/// need the `hidden` ones.
pub fn mine(
    task: &Task,
    states: &States,
    hidden: bool,
    settings: &Settings,
    deadline: &Deadline,
) -> Mined {
    let wanted = states.parameters.iter().copied().filter(|&var| hidden || !task.is_hidden(var));
    let columns = columns(task, &wanted.collect::<Vec<_>>());
    let scope: Scope =
        columns.iter().map(|column| (task.scope.text(column), column.sort())).collect();
    let mut mined =
        invaria_mine::mine(&scope, &states.batch(&columns, MAX_ROWS), settings, deadline);
    for fact in &mut mined.facts {
        fact.formula = fact.formula.substitute(|var| columns.get(var.index()).cloned());
    }
    if states.rows.len() > MAX_ROWS {
        mined.facts.retain(|fact| states.satisfy(&fact.formula));
    }
    mined
}

/// The numbers and truth values among `parameters`, with each pointer measured from another into the
/// same object, since addresses themselves mean nothing.
fn columns(task: &Task, parameters: &[Var]) -> Vec<Term> {
    let (pointers, others): (Vec<Var>, Vec<Var>) =
        parameters.iter().partition(|var| var.sort == Sort::Pointer);
    let region = |var: Var| task.program.variables.get(var.index())?.region;
    let offsets = pointers.iter().filter_map(|&pointer| {
        let peers = pointers
            .iter()
            .filter(|&&other| region(other).is_some() && region(other) == region(pointer));
        let anchor =
            *peers.min_by_key(|&&other| task.program.variable(other).entry_value_of.is_none())?;
        (anchor != pointer).then(|| Term::from(pointer) - anchor)
    });
    offsets
        .chain(others.into_iter().filter(|var| var.sort.element().is_none()).map(Term::from))
        .collect()
}

/// Whether `formula` is more than a bound that the samples happen to have: any other kind of fact,
/// or a bound whose number is small or near one of the program's `constants`.
pub fn is_plausible(formula: &Formula, constants: &[Int]) -> bool {
    let is_familiar = |number: &Int| {
        let near = |target: Int| {
            let at = constants.partition_point(|constant| *constant < &target - Int::new(2));
            constants.get(at).is_some_and(|constant| *constant <= target + Int::new(2))
        };
        near(number.clone()) || near(-number)
    };
    let is_bound = matches!(formula, Term::App(Op::Le | Op::Lt | Op::Ge | Op::Gt, _));
    !is_bound
        || formula.subterms().filter_map(Term::as_number).all(|number| is_familiar(&number.floor()))
}
