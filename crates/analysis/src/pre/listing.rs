//! The invariant and a convex sufficient condition at every point, as Banal reports them.

use invaria_base::Stop;
use invaria_logic::{Formula, Op, Term, implies};
use invaria_program::horn::{Clause, Head, System};
use invaria_program::{CheckKind, Entry, PointId, Program, Task};
use invaria_proof::{Lemma, Proof};
use itertools::Itertools;

use super::round::effort;
use crate::Settings;
use crate::linear::{Conditions, Pass, cut_at, sufficient};

/// The steps for the two passes, and as many for the checker.
const STEPS: u64 = 3_000_000;

/// What is proved at one point.
#[derive(Clone, Debug)]
pub struct Listed {
    /// The point.
    pub point: PointId,
    /// These hold whenever a run gets here.
    pub invariant: Vec<Formula>,
    /// If this holds as well, no check fails from here on. There is none if it was not confirmed.
    pub sufficient: Option<Formula>,
}

/// What a forward and a backward pass over polyhedra find at each point, as far as the checker
/// confirms it.
pub fn listing(
    program: &Program,
    entry: &Entry,
    kinds: &[CheckKind],
    passes: [Pass; 2],
    settings: Settings,
) -> Result<Vec<Listed>, Stop> {
    let mut task = Task::new(program, entry, kinds);
    cut_at(&mut task, |_| true);
    let system = System::new(&task);
    let mut proof = Proof::new(&system);
    let found = sufficient(&task, &proof, passes, &mut settings.deadline.budget(STEPS))?;
    let mut budget = settings.deadline.budget(STEPS);
    let effort = &mut effort(&mut budget, None);
    let reached = found.reached.iter().enumerate();
    proof.extend(
        reached.flat_map(|(id, own)| {
            own.operands_of(Op::And).iter().map(move |own| Lemma::new(id, own.clone()))
        }),
        effort,
    );
    let keeps = |clause: &Clause| {
        let Some(source) = clause.source else { return true };
        let goal = match &clause.head {
            Head::Holds(head) => system.instantiate(&found.safe[head.predicate], head),
            Head::Passes(_, goal) => goal.clone(),
        };
        proof.after(clause, effort)(&found.safe[source].with(Op::Implies, goal), effort)
    };
    // What follows the return of a call that is not inlined is no clause of the callee.
    let is_closed = system.clauses.iter().all(keeps);
    let listed = found.points.iter().map(|(&point, Conditions { invariant, sufficient })| {
        let cuts = task.predicates.iter().enumerate().filter(|(_, own)| own.point == Some(point));
        let cuts = cuts.filter_map(|(id, own)| Some((id, own.cut?.0))).collect_vec();
        let mut follows = |goal: &dyn Fn(usize) -> Formula| {
            cuts.iter().all(|&(id, _)| {
                let parameters =
                    task.predicates[id].parameters.iter().filter(|var| var.sort.is_number());
                let ranges =
                    parameters.filter_map(|&var| Some(task.range(var)?.contains(&var.into())));
                implies(&ranges.chain(proof.facts(id)).collect_vec(), &goal(id), effort.budget)
            })
        };
        let invariant =
            invariant.iter().filter(|own| follows(&|_| (*own).clone())).cloned().collect();
        let sufficient = Some(Term::all(sufficient.clone())).filter(|own| {
            is_closed
                && cuts.iter().all(|&(_, routine)| routine == 0)
                && follows(&|id| own.with(Op::Implies, &found.safe[id]))
        });
        Listed { point, invariant, sufficient }
    });
    Ok(listed.collect())
}
