//! The weak topological order of Bourdoncle, "Efficient chaotic iteration strategies with
//! widenings" (1993).

use super::graph::Graph;

/// The deepest nesting that is looked for. Within it, each location is the head of a loop.
const MAX_DEPTH: usize = 8;

/// What the iterator does next.
pub enum Step {
    /// Joins the image under one transition into its target.
    Fire(usize),
    /// Repeats `body` and widens at `heads`, until they are stable.
    Loop { heads: Vec<usize>, body: Vec<Step> },
}

impl Graph {
    /// The strongly connected components of all locations, each after those that lead to it.
    pub fn components(&self) -> Vec<Vec<usize>> {
        self.components_of(&(0..self.len()).collect::<Vec<_>>())
    }

    /// Whether a run can stay in `component`.
    pub fn is_cyclic(&self, component: &[usize]) -> bool {
        component.len() > 1 || self.successors(component[0]).any(|next| next == component[0])
    }

    /// Kosaraju's algorithm among `locations`. Each component starts where the search from the
    /// earliest locations entered it, and lists the rest in reverse postorder.
    fn components_of(&self, locations: &[usize]) -> Vec<Vec<usize>> {
        let mut unseen = vec![false; self.len()];
        locations.iter().for_each(|&location| unseen[location] = true);
        let entered = |&location: &usize| {
            self.entering(location).any(|(_, edge)| edge.from.iter().all(|&from| !unseen[from]))
        };
        let roots: Vec<usize> = locations.iter().copied().filter(entered).collect();
        let mut finished = Vec::new();
        for &root in roots.iter().chain(locations) {
            let mut path = Vec::new();
            let mut next = std::mem::take(&mut unseen[root]).then_some(root);
            loop {
                path.extend(next.map(|location| (location, self.successors(location))));
                let Some((location, successors)) = path.last_mut() else { break };
                next = successors.find(|&next| std::mem::take(&mut unseen[next]));
                if next.is_none() {
                    finished.push(*location);
                    path.pop();
                }
            }
        }
        let mut rank = vec![None; self.len()];
        finished.iter().rev().zip(0..).for_each(|(&location, at)| rank[location] = Some(at));
        let mut components = Vec::new();
        for &head in finished.iter().rev() {
            let (mut members, mut waiting): (Vec<(usize, usize)>, _) = (Vec::new(), vec![head]);
            while let Some(location) = waiting.pop() {
                if let Some(at) = rank[location].take() {
                    members.push((at, location));
                    waiting.extend(self.entering(location).flat_map(|(_, edge)| &edge.from));
                }
            }
            members.sort_unstable();
            if !members.is_empty() {
                components.push(members.into_iter().map(|(_, location)| location).collect());
            }
        }
        components
    }

    /// The recursive strategy for `component`: an inner loop is stable before the outer goes on.
    pub fn nested(&self, component: &[usize]) -> Vec<Step> {
        self.nested_within(component, MAX_DEPTH)
    }

    fn nested_within(&self, component: &[usize], depth: usize) -> Vec<Step> {
        if depth == 0 {
            return self.flat(component);
        }
        let (mut steps, back) = self.firings(&component[..1], component);
        if !back.is_empty() {
            let inner = self.components_of(&component[1..]);
            let body = inner.iter().flat_map(|inner| self.nested_within(inner, depth - 1));
            steps.push(Step::Loop { heads: vec![component[0]], body: body.chain(back).collect() });
        }
        steps
    }

    /// StInG's strategy: sweep over the transitions in their given order, and widen everywhere.
    pub fn flat(&self, locations: &[usize]) -> Vec<Step> {
        let (mut steps, body) = self.firings(locations, locations);
        steps.push(Step::Loop { heads: locations.to_vec(), body });
        steps
    }

    /// The transitions into `targets`: those from outside `part`, and those from within.
    fn firings(&self, targets: &[usize], part: &[usize]) -> (Vec<Step>, Vec<Step>) {
        let mut edges: Vec<_> = targets.iter().flat_map(|&to| self.entering(to)).collect();
        edges.sort_unstable_by_key(|&(index, _)| index);
        let (mut outer, mut inner) = (Vec::new(), Vec::new());
        for (index, edge) in edges {
            let within = edge.from.iter().any(|from| part.contains(from));
            if within { &mut inner } else { &mut outer }.push(Step::Fire(index));
        }
        (outer, inner)
    }
}
