//! The shape of a graph: an order of its locations, its loop heads, and its live variables.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use invaria_logic::Var;

use crate::{Command, Function, Location};

/// The reachable locations in reverse postorder, and for each location whether an edge leads back
/// to it. Every cycle passes such a head, also in an irreducible graph.
pub fn order_and_heads(graph: &Function, outgoing: &[Vec<usize>]) -> (Vec<Location>, Vec<bool>) {
    let [mut seen, mut open, mut heads] = [(); 3].map(|()| vec![false; graph.locations]);
    let mut stack = vec![(Function::ENTRY, outgoing[Function::ENTRY].iter())];
    let mut order = Vec::new();
    while let Some((at, edges)) = stack.last_mut() {
        (seen[*at], open[*at]) = (true, true);
        // The last edge is followed first, so that a loop's body comes before what follows it.
        match edges.next_back().map(|&edge| graph.edges[edge].to) {
            Some(next) if seen[next] => heads[next] |= open[next],
            Some(next) => stack.push((next, outgoing[next].iter())),
            None => {
                open[*at] = false;
                order.extend(stack.pop().map(|(at, _)| at));
            }
        }
    }
    order.reverse();
    (order, heads)
}

/// Marks more `cuts`, so that paths from at most `most` of them meet anywhere. Otherwise a row of
/// loops that may each be skipped would have a clause for every pair.
pub fn cut_joins(
    graph: &Function,
    (order, outgoing): (&[Location], &[Vec<usize>]),
    most: usize,
    cuts: &mut [bool],
) {
    let mut sources = vec![BTreeSet::new(); graph.locations];
    for &at in order {
        let mut own = std::mem::take(&mut sources[at]);
        cuts[at] |= own.len() > most && at != Function::EXIT;
        if cuts[at] || at == Function::ENTRY {
            own = [at].into();
        }
        outgoing[at].iter().for_each(|&edge| sources[graph.edges[edge].to].extend(&own));
    }
}

/// For each location, the ids of the variables that may be read before they are assigned again.
pub fn liveness(
    graph: &Function,
    (order, outgoing): (&[Location], &[Vec<usize>]),
    at_exit: &[Var],
    reads: impl Fn(&Command) -> Vec<Var>,
) -> Vec<FixedBitSet> {
    let effects: Vec<_> =
        graph.edges.iter().map(|edge| (edge.command.targets(), reads(&edge.command))).collect();
    let mut live = vec![FixedBitSet::new(); graph.locations];
    live[Function::EXIT].extend(at_exit.iter().map(|var| var.index()));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &edge in order.iter().rev().flat_map(|&at| &outgoing[at]) {
            let (from, (targets, read)) = (graph.edges[edge].from, &effects[edge]);
            let mut before = live[graph.edges[edge].to].clone();
            let length = before.len();
            targets
                .iter()
                .filter(|var| var.index() < length)
                .for_each(|var| before.remove(var.index()));
            before.extend(read.iter().map(|var| var.index()));
            changed |= !before.is_subset(&live[from]);
            live[from].union_with(&before);
        }
    }
    live
}
