//! Loop unrolling, as a transition system with several copies of each location in a loop.

use rustc_hash::FxHashMap;

use crate::linear::graph::{Graph, Transition};
use crate::linear::order::Step;

/// Once there are this many copies, no further iterations are told apart.
const MAX_COPIES: usize = 2000;

impl Graph {
    /// A system in which the first `times` iterations of each loop have locations of their own,
    /// and for each of its locations the one that it copies.
    pub fn unrolled(self, times: u32) -> (Graph, Vec<usize>) {
        // A summary would have to be matched with the copy of its call.
        if times == 0 || self.transitions.iter().any(|transition| transition.from.len() > 1) {
            let origins = (0..self.len()).collect();
            return (self, origins);
        }
        let mut loops = vec![Vec::new(); self.len()];
        for component in self.components() {
            self.note_loops(&self.nested(&component), &mut Vec::new(), &mut loops);
        }
        // A copy is a location, and the iterations so far of each loop around it.
        let (mut copies, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut transitions = Vec::new();
        let mut follow = |from: Option<usize>,
                          transition: &Transition,
                          copies: &mut Vec<(usize, Vec<u32>)>| {
            let count = |(depth, head): (usize, &usize)| {
                let (source, counts) = &copies[from?];
                let stays = loops[*source].get(depth) == Some(head);
                stays.then(|| (counts[depth] + u32::from(*head == transition.to)).min(times))
            };
            let counts = loops[transition.to].iter().enumerate().map(count);
            let counts = counts
                .map(|count| if copies.len() < MAX_COPIES { count.unwrap_or(0) } else { times });
            let copy = (transition.to, counts.collect::<Vec<_>>());
            let to = *numbers.entry(copy.clone()).or_insert(copies.len());
            copies.extend((to == copies.len()).then_some(copy));
            transitions.push(Transition {
                from: from.into_iter().collect(),
                to,
                ..transition.clone()
            });
        };
        for start in self.transitions.iter().filter(|transition| transition.from.is_empty()) {
            follow(None, start, &mut copies);
        }
        for next in 0.. {
            let Some(&(location, _)) = copies.get(next) else { break };
            self.leaving(location)
                .for_each(|(_, transition)| follow(Some(next), transition, &mut copies));
        }
        let origins: Vec<usize> = copies.into_iter().map(|(location, _)| location).collect();
        let integers = origins.iter().map(|&origin| self.integers[origin].clone()).collect();
        (Graph::new(integers, transitions), origins)
    }

    /// Gives each location that `steps` lead to the heads of the loops around it, outermost first.
    fn note_loops(&self, steps: &[Step], around: &mut Vec<usize>, loops: &mut [Vec<usize>]) {
        for step in steps {
            match step {
                &Step::Fire(index) => loops[self.transitions[index].to] = around.clone(),
                Step::Loop { heads, body } => {
                    around.push(heads[0]);
                    self.note_loops(body, around, loops);
                    around.pop();
                }
            }
        }
    }
}
