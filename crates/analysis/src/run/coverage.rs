//! Whether the runs have seen enough of the code for their samples to be evidence.

use fixedbitset::FixedBitSet;
use invaria_logic::{Term, Var};
use invaria_program::{Command, PointId, Task};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// The samples of a point mean little if runs missed more than one in so many edges before it.
const EDGES_PER_GAP: usize = 5;

/// The variables of `point` whose samples are evidence. `taken` has the edges of each routine that
/// some run has taken. A variable is left out if its value may come from any other.
pub fn witnessed(task: &Task, taken: &[FixedBitSet], point: PointId) -> Vec<Var> {
    let mut edges = Vec::new();
    for (routine, taken) in task.routines.iter().zip(taken) {
        let all = &routine.graph.edges;
        let incoming = (0..all.len()).into_group_map_by(|&at| all[at].to);
        let observing = all.iter().filter(|edge| edge.command == Command::Observe(point));
        let mut waiting = observing.map(|edge| edge.from).collect_vec();
        let mut seen: FxHashSet<_> = waiting.iter().copied().collect();
        while let Some(location) = waiting.pop() {
            for &at in incoming.get(&location).into_iter().flatten() {
                // No run has gone round some loop.
                if !taken.contains(at) && routine.cuts[location].is_some() {
                    return Vec::new();
                }
                edges.push((&all[at].command, taken.contains(at)));
                waiting.extend(seen.insert(all[at].from).then_some(all[at].from));
            }
        }
    }
    let missed = edges.iter().filter(|(_, is_taken)| !is_taken).collect_vec();
    if missed.len() * EDGES_PER_GAP > edges.len() {
        return Vec::new();
    }
    let mut unseen: FxHashSet<_> =
        missed.iter().flat_map(|(command, _)| command.targets()).collect();
    let updates = edges.iter().flat_map(|(command, _)| match command {
        Command::Assign(updates) => &updates[..],
        _ => &[],
    });
    let mut updates: Vec<&(Var, Term)> = updates.collect();
    while let Some(at) =
        updates.iter().position(|(_, term)| term.occurrences().any(|var| unseen.contains(&var)))
    {
        unseen.insert(updates.swap_remove(at).0);
    }
    task.program.points[point]
        .variables
        .iter()
        .copied()
        .filter(|var| !unseen.contains(var))
        .collect()
}
