//! One entry of a program, made ready to be run and to be proved: calls inlined, and a predicate
//! at each place that needs an invariant.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use invaria_logic::{Formula, Op, Scope, Term, Var};

use crate::inline::{Reach, inline};
use crate::{
    CheckId, CheckKind, Command, Entry, Function, FunctionId, Location, PointId, PointKind,
    Program, Range, View, flow,
};

/// Where paths from more loops than this meet, they are cut.
const MAX_SOURCES: usize = 6;

/// An index into [`Task::predicates`].
pub type PredicateId = usize;

/// An edge: the index of its routine, and its index there.
pub type Site = (usize, usize);

/// The set of states that reach some place, of which an invariant is wanted.
#[derive(Clone, Debug)]
pub struct Predicate {
    /// The variables that matter there.
    pub parameters: Vec<Var>,
    /// The routine and the location at which paths are cut. There is none for a predicate that only
    /// stands for a point, and that no other depends on.
    pub cut: Option<(usize, Location)>,
    /// The point that is observed right there, whose variables are among the parameters.
    pub point: Option<PointId>,
    /// The arrays behind pointers that the source can name there.
    pub views: Vec<View>,
}

/// The start of the run, or a function that is not inlined.
pub struct Routine {
    /// The function that it comes from.
    pub origin: FunctionId,
    /// Its graph. A call in it refers to [`Task::routines`].
    pub graph: Function,
    /// For each location, the edges that leave it.
    pub outgoing: Vec<Vec<usize>>,
    /// For each location, the predicate that cuts paths there.
    pub cuts: Vec<Option<PredicateId>>,
    /// The globals that it reads or writes. Its entry predicate has the parameters, then these.
    pub used: Vec<Var>,
    /// The globals that it writes. Its exit predicate has the values that the entry predicate had,
    /// then these, then the results.
    pub written: Vec<Var>,
    pub(crate) order: Vec<Location>,
    live: Vec<FixedBitSet>,
}

impl Routine {
    /// Whether the value of `var` at `location` may be read later.
    pub fn is_live(&self, var: Var, location: Location) -> bool {
        self.live[location].contains(var.index())
    }
}

/// What to analyse: one entry, and the kinds of failure that count.
pub struct Task<'a> {
    /// The whole program.
    pub program: &'a Program,
    /// The entry.
    pub entry: &'a Entry,
    /// The program's variables, and the copies that keep a routine's inputs for its summary.
    pub scope: Scope,
    /// The graphs. The first is the start.
    pub routines: Vec<Routine>,
    /// The predicates, roughly in the order in which runs reach them.
    pub predicates: Vec<Predicate>,
    /// The predicate that holds all the states of each point that counts.
    pub points: BTreeMap<PointId, PredicateId>,
    kinds: Vec<CheckKind>,
}

impl<'a> Task<'a> {
    /// Unless `kinds` has `Overflow`, runs go on past it, on unbounded integers.
    pub fn new(program: &'a Program, entry: &'a Entry, kinds: &[CheckKind]) -> Task<'a> {
        let (scope, kinds) = (program.scope.clone(), kinds.to_vec());
        let mut task = Task {
            program,
            entry,
            scope,
            routines: Vec::new(),
            predicates: Vec::new(),
            points: BTreeMap::new(),
            kinds,
        };
        let graphs = inline(program, entry);
        let reaches: Vec<_> =
            graphs.iter().skip(1).map(|(origin, _)| Reach::of(*origin, program)).collect();
        for (origin, graph) in graphs {
            task.add_routine(origin, graph, &reaches);
        }
        task.add_points();
        task
    }

    /// Whether a failure of this check is a failure of the task. Any other only ends the run.
    pub fn counts(&self, check: CheckId) -> bool {
        let check = &self.program.checks[check];
        self.kinds.contains(&check.kind) && self.is_own(check.function)
    }

    /// Whether runs go on where this check fails.
    pub fn ignores(&self, check: CheckId) -> bool {
        self.program.checks[check].kind == CheckKind::Overflow
            && !self.kinds.contains(&CheckKind::Overflow)
    }

    /// The range that `var`, or each of its elements, never leaves.
    pub fn range(&self, var: Var) -> Option<&'a Range> {
        let variable = self.program.variables.get(var.index())?;
        variable
            .range
            .as_ref()
            .filter(|_| !variable.may_overflow || self.kinds.contains(&CheckKind::Overflow))
    }

    /// Whether `var` is the front end's bookkeeping.
    pub fn is_hidden(&self, var: Var) -> bool {
        self.program.variables.get(var.index()).is_some_and(|own| own.is_hidden)
    }

    fn is_own(&self, function: FunctionId) -> bool {
        !self.entry.alone || function == self.entry.function || function == self.entry.start
    }

    fn add_routine(&mut self, origin: FunctionId, mut graph: Function, reaches: &[Reach]) {
        let index = self.routines.len();
        let views = self.views_ahead(&graph);
        for edge in &mut graph.edges {
            match &mut edge.command {
                Command::Observe(point) if !self.is_own(self.program.points[*point].function) => {
                    edge.command = Command::SKIP
                }
                Command::Relation { chosen, holds, updates } => solve(chosen, holds, updates),
                _ => {}
            }
        }
        let globals = |of: fn(&Reach) -> &BTreeSet<Var>| -> Vec<Var> {
            index
                .checked_sub(1)
                .map(|at| of(&reaches[at]).iter().copied().collect())
                .unwrap_or_default()
        };
        let (used, written) = (globals(|reach| &reach.used), globals(|reach| &reach.written));
        let inputs = [&graph.parameters[..], &used].concat();
        let outputs =
            [self.snapshots(&inputs, &written, &mut graph), written.clone(), graph.results.clone()]
                .concat();

        let outgoing = graph.outgoing();
        let (order, mut heads) = flow::order_and_heads(&graph, &outgoing);
        // A transition system has its own cuts, and a precondition needs whole paths from its inputs.
        if self.program.points.iter().all(|point| point.kind != PointKind::Location) {
            flow::cut_joins(&graph, (&order, &outgoing), MAX_SOURCES, &mut heads);
        }
        let live = flow::liveness(&graph, (&order, &outgoing), &outputs, |command| {
            let mut read: Vec<_> =
                command.terms().into_iter().flat_map(Term::occurrences).collect();
            match command {
                Command::Check(check, _) if self.ignores(*check) => read.clear(),
                Command::Observe(point) => read.extend(self.program.points[*point].reads()),
                Command::Call { callee, .. } => read.extend(&reaches[callee - 1].used),
                Command::Relation { chosen, .. } => read.retain(|var| !chosen.contains(var)),
                _ => {}
            }
            read
        });

        // The copy of an array is costly, and only the points that count read it.
        let is_copy = |var: Var| {
            self.program.variables.get(var.index()).is_some_and(|own| own.entry_value_of.is_some())
        };
        for edge in &mut graph.edges {
            if let Command::Assign(updates) = &mut edge.command {
                updates.retain(|(var, _)| !is_copy(*var) || live[edge.to].contains(var.index()));
            }
        }

        let mut cuts = vec![None; graph.locations];
        let ends = [Function::EXIT].into_iter().filter(|exit| !order.contains(exit));
        for at in order.iter().copied().chain(ends) {
            let point = match outgoing[at][..] {
                [only] if let Command::Observe(point) = graph.edges[only].command => Some(point),
                _ => None,
            };
            let parameters: Vec<_> = match at {
                Function::ENTRY if index > 0 => inputs.clone(),
                Function::EXIT if index > 0 => outputs.clone(),
                _ if heads[at]
                    || point.is_some_and(|point| {
                        self.program.points[point].kind == PointKind::Location
                    }) =>
                {
                    live[at].ones().map(|id| self.scope.var(id)).collect()
                }
                _ => continue,
            };
            cuts[at] = Some(self.predicates.len());
            let views = views.get(&at).copied().unwrap_or_default().iter();
            let is_live = |view: &&View| view.behind().all(|var| parameters.contains(&var));
            let views = views.filter(is_live).cloned().collect();
            self.predicates.push(Predicate { parameters, cut: Some((index, at)), point, views });
        }
        self.routines.push(Routine { origin, graph, outgoing, cuts, used, written, order, live });
    }

    /// The views of each point, by the locations where it is observed and where its ghosts are set.
    fn views_ahead(&self, graph: &Function) -> BTreeMap<Location, &'a [View]> {
        let mut views = BTreeMap::new();
        for edge in graph.edges.iter().rev() {
            let own = match edge.command {
                Command::Observe(point) => Some(&self.program.points[point].views[..]),
                Command::Assign(_) => views.get(&edge.to).copied(),
                _ => None,
            };
            views.extend(own.map(|own| (edge.from, own)));
        }
        views
    }

    /// For each of `inputs`, a variable that still has its value at the exit.
    fn snapshots(&mut self, inputs: &[Var], written: &[Var], graph: &mut Function) -> Vec<Var> {
        let mut changed: BTreeSet<_> =
            graph.edges.iter().flat_map(|edge| edge.command.targets()).collect();
        changed.extend(written.iter().chain(&graph.results));
        let mut copies = Vec::new();
        let kept = inputs.iter().map(|&var| {
            if !changed.contains(&var) {
                return var;
            }
            copies.push((
                self.scope.declare(format!("orig({})", self.scope.name(var)), var.sort),
                var.into(),
            ));
            copies[copies.len() - 1].0
        });
        let kept = kept.collect();
        let body = graph.location();
        graph
            .edges
            .iter_mut()
            .filter(|edge| edge.from == Function::ENTRY)
            .for_each(|edge| edge.from = body);
        graph.connect(Function::ENTRY, body, Command::Assign(copies), 0);
        kept
    }

    /// A point that is observed only at one cut, with the same variables, shares its predicate.
    fn add_points(&mut self) {
        let mut sites: BTreeMap<PointId, Vec<Option<PredicateId>>> = BTreeMap::new();
        for routine in &self.routines {
            for edge in &routine.graph.edges {
                if let Command::Observe(point) = edge.command {
                    sites.entry(point).or_default().push(routine.cuts[edge.from]);
                }
            }
        }
        for (point, sites) in sites {
            let (parameters, views) =
                (self.program.points[point].reads(), self.program.points[point].views.clone());
            let shared = match sites[..] {
                [Some(cut)] if self.predicates[cut].point == Some(point) => Some(cut),
                _ => None,
            };
            let predicate = shared
                .filter(|&cut| self.predicates[cut].parameters.len() == parameters.len())
                .unwrap_or_else(|| {
                    self.predicates.push(Predicate {
                        parameters,
                        cut: None,
                        point: Some(point),
                        views,
                    });
                    self.predicates.len() - 1
                });
            self.points.insert(point, predicate);
        }
    }
}

/// Eliminates the chosen variables that `holds` defines, so that fewer are left to solve for.
fn solve(chosen: &mut Vec<Var>, holds: &mut Formula, updates: &mut [(Var, Term)]) {
    /// Substitution stops at definitions this large, since it could double them at every step.
    const MAX_NODES: usize = 60;
    let defined = |var: &Term, value: &Term, chosen: &[Var]| {
        let var = var.as_var().filter(|var| chosen.contains(var) && var.sort == value.sort())?;
        let fits = value.subterms().nth(MAX_NODES).is_none()
            && value.occurrences().all(|other| other != var);
        fits.then(|| (var, value.clone()))
    };
    while let Some((var, value)) =
        holds.operands_of(Op::And).iter().find_map(|part| match part.as_app() {
            Some((Op::Eq, [a, b])) => defined(a, b, chosen).or_else(|| defined(b, a, chosen)),
            Some((Op::Not, [a])) => defined(a, &Term::FALSE, chosen),
            _ => defined(part, &Term::TRUE, chosen),
        })
    {
        let replace = |term: &Term| term.substitute(|other| (other == var).then(|| value.clone()));
        let parts = holds.operands_of(Op::And).iter().map(replace);
        *holds = Term::all(
            parts.filter(|part| !matches!(part.as_app(), Some((Op::Eq, [a, b])) if a == b)),
        );
        updates.iter_mut().for_each(|(_, term)| *term = replace(term));
        chosen.retain(|&other| other != var);
    }
}
