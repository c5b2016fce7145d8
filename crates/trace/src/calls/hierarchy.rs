//! The points of a run, from the particular to the general: a numbered exit, the combined exit,
//! the entry, the object, the class.
//!
//! A point is announced with its first batch, so that what is declared until then counts.

use std::sync::Arc;

use invaria_base::Stop;
use invaria_logic::Var;
use rustc_hash::FxHashMap;

use super::{Link, Site};
use crate::{Batch, Column, Details, Parent, Point, PointId, PointKind, Sink};

/// The longest chain of parents that is followed.
const MAX_DEPTH: usize = 64;

pub(super) struct Hierarchy<'a> {
    sink: &'a mut dyn Sink,
    /// Whether each point stands alone, and an entry counts whether or not its call returns.
    pub is_flat: bool,
    /// The file that the samples come from.
    pub file: Option<Arc<str>>,
    nodes: Vec<Node>,
    /// The places in `nodes` that nothing refers to any more.
    spare: Vec<usize>,
    named: FxHashMap<String, usize>,
    /// The declared exits of each function, by return or by exception.
    ends: FxHashMap<String, Vec<usize>>,
    /// The points as the sink knows them: all the nodes of one name together.
    announced: FxHashMap<String, Point>,
}

#[derive(Clone, Default)]
struct Node {
    point: Point,
    links: Vec<Link>,
    /// At an exit, once they are added: the entry's variables that it has an `orig` for.
    origs: Option<Vec<usize>>,
    is_visited: bool,
    id: Option<PointId>,
    /// What its variables are in the point that the sink knows.
    images: Vec<Option<Var>>,
    /// The parents that take this point's samples, each with its variables here.
    routes: Vec<(usize, Vec<Option<Var>>)>,
}

impl<'a> Hierarchy<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Hierarchy {
            sink,
            is_flat: false,
            file: None,
            nodes: Vec::new(),
            spare: Vec::new(),
            named: Default::default(),
            ends: Default::default(),
            announced: Default::default(),
        }
    }

    pub fn add(&mut self, Site { point, links }: Site) -> usize {
        let node = self.place(Node { point, links, ..Node::default() });
        let point = &self.nodes[node].point;
        if matches!(point.kind, PointKind::Exit | PointKind::Throw) {
            self.ends.entry(point.owner().into()).or_default().push(node);
        }
        self.named.insert(point.name.clone(), node);
        node
    }

    fn place(&mut self, node: Node) -> usize {
        let at = self.spare.pop().unwrap_or(self.nodes.len());
        match self.nodes.get_mut(at) {
            Some(old) => *old = node,
            None => self.nodes.push(node),
        }
        at
    }

    /// Frees the nodes of replaced declarations, but for those `in_use` and their ancestors.
    pub fn sweep(&mut self, in_use: impl Iterator<Item = usize>) {
        let known = self.named.values().chain(self.ends.values().flatten());
        let mut waiting: Vec<_> = in_use.chain(known.copied()).collect();
        let mut is_spare = vec![true; self.nodes.len()];
        while let Some(node) = waiting.pop() {
            if std::mem::take(&mut is_spare[node]) {
                waiting.extend(self.nodes[node].routes.iter().map(|(parent, _)| parent));
            }
        }
        self.spare = (0..self.nodes.len()).filter(|&node| is_spare[node]).collect();
    }

    /// Forgets the exits of the function `owner`, which are about to be added anew.
    pub fn forget_ends(&mut self, owner: &str) {
        self.ends.remove(owner);
        self.named.remove(&format!("{owner}:::EXIT"));
    }

    /// The entry of the function of `node`.
    pub fn entry(&self, node: usize) -> Option<usize> {
        self.sibling(node, "ENTER")
    }

    /// Whether any exit is declared for the function of `node`.
    pub fn can_end(&self, node: usize) -> bool {
        self.ends.contains_key(self.nodes[node].point.owner())
    }

    fn sibling(&self, node: usize, label: &str) -> Option<usize> {
        self.named.get(&format!("{}:::{label}", self.nodes[node].point.owner())).copied()
    }

    /// Gives the exit `node` its `orig` variables, once. Returns their numbers at the entry.
    pub fn origs(&mut self, node: usize) -> &[usize] {
        if self.nodes[node].origs.is_none() {
            let entry = self.entry(node).map(|entry| self.nodes[entry].point.clone());
            let exit = &mut self.nodes[node];
            exit.origs = entry.map(|entry| add_origs(&mut exit.point, &entry));
        }
        self.nodes[node].origs.get_or_insert_default()
    }

    /// Passes `batch` to the point `node` and all above it.
    pub fn deliver(
        &mut self,
        node: usize,
        batch: Batch,
        lines: &[u64],
        unreturned: Batch,
    ) -> Result<(), Stop> {
        self.announce(node, 0);
        if let Some(id) = self.nodes[node].id.filter(|_| unreturned.rows > 0) {
            self.sink.unreturned(id, self.fitted(node, unreturned));
        }
        if batch.rows > 0 { self.route(node, batch, lines, &mut Vec::new()) } else { Ok(()) }
    }

    /// An ancestor takes the samples once, however many ways lead to it. It is then `reached`.
    fn route(
        &mut self,
        node: usize,
        batch: Batch,
        lines: &[u64],
        reached: &mut Vec<usize>,
    ) -> Result<(), Stop> {
        reached.push(node);
        let column = |var: &Option<Var>| {
            var.map_or_else(|| Column::absent(batch.rows), |var| batch.columns[var.index()].clone())
        };
        for at in 0..self.nodes[node].routes.len() {
            let (parent, variables) = &self.nodes[node].routes[at];
            if !reached.contains(parent) {
                let columns = variables.iter().map(column).collect();
                self.route(*parent, Batch { columns, rows: batch.rows }, lines, reached)?;
            }
        }
        self.file.iter().for_each(|file| self.sink.locate(file, lines));
        let batch = self.fitted(node, batch);
        self.nodes[node].id.map_or(Ok(()), |id| self.sink.samples(id, batch))
    }

    /// A batch of `node`, with the columns that the sink expects.
    fn fitted(&self, node: usize, mut batch: Batch) -> Batch {
        let Node { point, images, .. } = &self.nodes[node];
        let scope = &self.announced[&point.name].scope;
        if !images.iter().copied().eq(scope.vars().map(Some)) {
            batch.rearrange(images, scope.len());
        }
        batch
    }

    fn announce(&mut self, node: usize, depth: usize) {
        if depth > MAX_DEPTH || std::mem::replace(&mut self.nodes[node].is_visited, true) {
            return;
        }
        let kind = self.nodes[node].point.kind;
        if matches!(kind, PointKind::Exit | PointKind::Throw) {
            self.origs(node);
        }
        let combined = if kind == PointKind::Exit { self.combined_exit(node) } else { node };
        let links = if combined != node {
            vec![Link::to(&self.nodes[combined].point.name)]
        } else if self.is_flat {
            Vec::new()
        } else {
            self.nodes[node].links.clone()
        };
        for link in &links {
            let here = |name: &str| {
                let renamed = link.renamed.iter().find(|(there, _)| there == name);
                renamed.map_or(name, |(_, here)| here).to_owned()
            };
            if let Some(&parent) = self.named.get(&link.parent)
                && let Some(variables) = self.adopt(node, parent, here, depth)
            {
                self.nodes[node].routes.push((parent, variables));
            }
        }
        // The entry has the same samples already, from the pairing of calls.
        if let Some(entry) = self.entry(node)
            && (kind, combined, self.is_flat) == (PointKind::Exit, node, false)
        {
            self.adopt(node, entry, |name| format!("orig({name})"), depth);
        }
        let Node { point, images, id, .. } = &mut self.nodes[node];
        let whole = self.announced.entry(point.name.clone()).or_insert_with(|| point.clone());
        *images = whole.absorb(point);
        *id = Some(self.sink.declare(whole.clone()));
    }

    /// Makes `parent` a parent of `node`, unless that would close a cycle.
    fn adopt(
        &mut self,
        node: usize,
        parent: usize,
        name_here: impl Fn(&str) -> String,
        depth: usize,
    ) -> Option<Vec<Option<Var>>> {
        self.announce(parent, depth + 1);
        self.nodes[parent].id?;
        let (here, there) = (&self.nodes[node].point.scope, &self.nodes[parent].point.scope);
        let own: FxHashMap<_, _> = here.vars().map(|var| (here.name(var), var)).collect();
        let counterpart =
            |var| own.get(&*name_here(there.name(var))).copied().filter(|own| own.sort == var.sort);
        let variables: Vec<_> = there.vars().map(counterpart).collect();
        let name = self.nodes[parent].point.name.clone();
        let mut link = Parent { name, variables: variables.clone() };
        link.renumber(&self.nodes[parent].images);
        self.nodes[node].point.parents.push(link);
        Some(variables)
    }

    /// The point for all the returns of a function. Its only return serves as that point.
    fn combined_exit(&mut self, node: usize) -> usize {
        if let Some(combined) = self.sibling(node, "EXIT") {
            return combined;
        }
        let owner = self.nodes[node].point.owner().to_owned();
        let is_return = |&end: &usize| self.nodes[end].point.kind == PointKind::Exit;
        let returns: Vec<_> = self.ends[&owner].iter().copied().filter(is_return).collect();
        let mut combined = node;
        if returns.len() > 1 {
            self.origs(returns[0]);
            let Node { point, links, origs, .. } = self.nodes[returns[0]].clone();
            let point = Point { parents: Vec::new(), ..point };
            combined = self.place(Node { point, links, origs, ..Node::default() });
        }
        self.nodes[combined].point.name = format!("{owner}:::EXIT");
        self.named.insert(self.nodes[combined].point.name.clone(), combined);
        combined
    }
}

/// Adds `orig(x)` for each variable `x` of `entry` but the constants, and returns those numbers.
fn add_origs(exit: &mut Point, entry: &Point) -> Vec<usize> {
    let names = exit.scope.clone();
    let own: FxHashMap<_, _> = names.vars().map(|var| (names.name(var), var)).collect();
    let changing: Vec<_> =
        entry.scope.vars().filter(|&var| entry.details(var).constant.is_none()).collect();
    let mut orig_of = vec![None; entry.scope.len()];
    for (at, var) in changing.iter().enumerate() {
        orig_of[var.index()] = Some((names.len() + at) as u32);
    }
    for &var in &changing {
        let name = entry.scope.name(var);
        let twin = own.get(name).copied().filter(|twin| twin.sort == var.sort);
        // The numbers of groups mean something only within one point.
        let grouped = twin.map(|twin| exit.details(twin));
        let details = Details {
            is_orig: true,
            twin: twin.map(|twin| twin.id),
            enclosing: entry.details(var).enclosing.and_then(|outer| orig_of[outer as usize]),
            group: grouped.and_then(|details| details.group),
            index_group: grouped.and_then(|details| details.index_group),
            ..entry.details(var).clone()
        };
        let orig = exit.declare(format!("orig({name})"), var.sort, details);
        if let Some(twin) = twin {
            exit.details[twin.index()].twin = Some(orig.id);
        }
    }
    changing.into_iter().map(Var::index).collect()
}
