//! A task as constrained Horn clauses: one for each path from a cut to a cut, a point or a check.

use std::collections::{BTreeMap, BTreeSet};

use invaria_logic::{Atoms, Formula, Op, Scope, Term, Var};

use crate::{
    CheckId, Command, Edge, Function, Location, Predicate, PredicateId, Range, Routine, Site, Task,
};

/// Paths that meet go on as one, with a disjunction, where they would make more clauses than this.
const MAX_PATHS: usize = 32;
/// A larger term gets a name, so that a chain of assignments cannot double it again and again.
const MAX_NODES: usize = 48;

/// How far back a path looks for a constraint that it has already.
const MAX_COMPARED: usize = 200;

/// A predicate applied to terms.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Application {
    pub predicate: PredicateId,
    pub arguments: Vec<Term>,
}

/// What a clause concludes.
#[derive(Clone, Debug)]
pub enum Head {
    /// A predicate holds.
    Holds(Application),
    /// A check passes, which is that the formula holds.
    Passes(CheckId, Formula),
}

/// For all values of its variables, the premises and the constraints imply the head.
#[derive(Clone, Debug)]
pub struct Clause {
    /// The predicate where the path starts, applied to its own parameters; none at the start of a run.
    pub source: Option<PredicateId>,
    /// The summaries of the calls on the path.
    pub calls: Vec<Application>,
    /// What the path's tests say, and the ranges of its variables.
    pub constraints: Vec<Formula>,
    /// The conclusion.
    pub head: Head,
    /// The variables that stand for what the environment chooses at each edge of the path.
    pub choices: Vec<(Site, Vec<Var>)>,
}

impl Clause {
    /// The predicate that it concludes, unless it ends in a check.
    pub fn target(&self) -> Option<PredicateId> {
        if let Head::Holds(head) = &self.head { Some(head.predicate) } else { None }
    }
}

/// Horn clauses. Any interpretation of the predicates that makes them true holds in every run.
#[derive(Clone, Debug)]
pub struct System {
    /// The task's variables, and those that paths bring.
    pub scope: Scope,
    /// The task's predicates.
    pub predicates: Vec<Predicate>,
    /// The clauses, ordered by source.
    pub clauses: Vec<Clause>,
}

impl System {
    /// The clauses of `task`.
    pub fn new(task: &Task) -> System {
        System::build(task, false)
    }

    /// Clauses whose paths go on past the checks that count, and are not asked to pass them. A run
    /// that meets the constraints of one either follows its path or fails on the way.
    pub fn heedless(task: &Task) -> System {
        System::build(task, true)
    }

    fn build(task: &Task, heedless: bool) -> System {
        let onward = task.routines.iter().map(onward_paths).collect();
        let mut builder =
            Builder { task, heedless, scope: task.scope.clone(), clauses: Vec::new(), onward };
        builder.explore(None, (0, Function::ENTRY));
        for (id, predicate) in task.predicates.iter().enumerate() {
            predicate.cut.into_iter().for_each(|start| builder.explore(Some(id), start));
        }
        System {
            scope: builder.scope,
            predicates: task.predicates.clone(),
            clauses: builder.clauses,
        }
    }

    /// `formula`, which is about the parameters of a predicate, at the arguments of `application`.
    pub fn instantiate(&self, formula: &Formula, application: &Application) -> Formula {
        let parameters = &self.predicates[application.predicate].parameters;
        formula.substitute(|var| {
            Some(application.arguments[parameters.iter().position(|&own| own == var)?].clone())
        })
    }
}

/// A symbolic state. A variable that is not in the store has its value from the source.
#[derive(Clone, Default)]
struct Path {
    source: Option<PredicateId>,
    store: BTreeMap<Var, Term>,
    calls: Vec<Application>,
    constraints: Vec<Formula>,
    choices: Vec<(Site, Vec<Var>)>,
}

impl Path {
    fn value(&self, var: Var) -> Term {
        self.store.get(&var).cloned().unwrap_or(var.into())
    }

    fn now(&self, term: &Term) -> Term {
        term.substitute(|var| self.store.get(&var).cloned())
    }

    /// Adds a constraint, and says whether the path may still be taken.
    fn assume(&mut self, formula: Formula) -> bool {
        for part in formula.operands_of(Op::And) {
            let recent = &self.constraints[self.constraints.len().saturating_sub(MAX_COMPARED)..];
            if *part != Term::TRUE && !recent.contains(part) {
                self.constraints.push(part.clone());
            }
        }
        formula != Term::FALSE
    }

    fn confine(&mut self, term: &Term, range: Option<&Range>) {
        if let Some(range) = range.filter(|_| term.sort().is_number()) {
            self.assume(range.contains(term));
        }
    }
}

struct Builder<'a> {
    task: &'a Task<'a>,
    heedless: bool,
    scope: Scope,
    clauses: Vec<Clause>,
    /// For each routine and location, the number of paths from there to the next cuts.
    onward: Vec<Vec<usize>>,
}

fn onward_paths(routine: &Routine) -> Vec<usize> {
    let mut counts = vec![1usize; routine.graph.locations];
    for &at in routine.order.iter().rev() {
        let next = routine.outgoing[at].iter().map(|&edge| routine.graph.edges[edge].to);
        let each = next.map(|to| if routine.cuts[to].is_some() { 1 } else { counts[to] });
        counts[at] = each.fold(0, usize::saturating_add).max(1);
    }
    counts
}

impl Builder<'_> {
    /// Follows every path from `start` to the next cuts.
    fn explore(&mut self, source: Option<PredicateId>, (index, start): (usize, Location)) {
        let routine = &self.task.routines[index];
        let mut first = Path { source, ..Path::default() };
        for &var in source.iter().flat_map(|&id| &self.task.predicates[id].parameters) {
            first.confine(&var.into(), self.task.range(var));
        }
        let mut waiting = BTreeMap::from([(start, vec![first])]);
        for &at in routine.order.iter().skip_while(|&&at| at != start) {
            let Some(mut paths) = waiting.remove(&at) else { continue };
            if paths.len() > 1 && paths.len().saturating_mul(self.onward[index][at]) > MAX_PATHS {
                paths = vec![self.merge(paths, |var| routine.is_live(var, at))];
            }
            for (nth, &edge) in routine.outgoing[at].iter().enumerate() {
                let is_last = nth + 1 == routine.outgoing[at].len();
                let (site, edge) = ((index, edge), &routine.graph.edges[edge]);
                for mut path in if is_last { std::mem::take(&mut paths) } else { paths.clone() } {
                    match (self.follow(&mut path, site, edge), routine.cuts[edge.to]) {
                        (false, _) => {}
                        (true, Some(predicate)) => self.reach(&path, predicate),
                        (true, None) => waiting.entry(edge.to).or_default().push(path),
                    }
                }
            }
        }
    }

    /// Takes `edge`, and says whether the path goes on.
    fn follow(&mut self, path: &mut Path, site: Site, edge: &Edge) -> bool {
        let task = self.task;
        for read in edge.command.terms().into_iter().flat_map(Term::subterms) {
            if let Some((Op::Select, [Term::Var(array), _])) = read.as_app()
                && !read.has_bound_variable()
            {
                path.confine(&path.now(read), task.range(*array));
            }
        }
        match &edge.command {
            Command::Assign(updates) => self.assign(path, updates),
            Command::Assume(formula) => return path.assume(path.now(formula)),
            Command::Check(check, _) if task.ignores(*check) => {}
            Command::Check(check, formula) => {
                let formula = path.now(formula);
                if task.counts(*check) && formula != Term::TRUE {
                    self.conclude(path, Head::Passes(*check, formula.clone()));
                }
                return self.heedless && task.counts(*check) || path.assume(formula);
            }
            Command::Input { var, .. } | Command::Approximate(var) => {
                let chosen = self.renew(path, *var);
                path.confine(&chosen.into(), task.program.variable(*var).range.as_ref());
                path.choices.push((site, vec![chosen]));
            }
            Command::Relation { chosen, holds, updates } => {
                let chosen = chosen.iter().map(|&var| self.renew(path, var)).collect();
                path.choices.push((site, chosen));
                let possible = path.assume(path.now(holds));
                self.assign(path, updates);
                return possible;
            }
            Command::Observe(point) if task.predicates[task.points[point]].cut.is_none() => {
                self.reach(path, task.points[point]);
            }
            Command::Observe(_) => {}
            Command::Call { callee, arguments, results } => {
                let callee = &task.routines[*callee];
                let [entry, exit] = [Function::ENTRY, Function::EXIT]
                    .map(|end| callee.cuts[end].expect("a callee's ends are cuts"));
                let globals = callee.used.iter().map(|&var| path.value(var));
                let mut arguments: Vec<_> =
                    arguments.iter().map(|term| path.now(term)).chain(globals).collect();
                self.conclude(
                    path,
                    Head::Holds(Application { predicate: entry, arguments: arguments.clone() }),
                );
                for &var in callee.written.iter().chain(results) {
                    arguments.push(self.renew(path, var).into());
                    path.confine(&path.value(var), task.range(var));
                }
                path.calls.push(Application { predicate: exit, arguments });
            }
        }
        true
    }

    fn assign(&mut self, path: &mut Path, updates: &[(Var, Term)]) {
        let values: Vec<_> = updates.iter().map(|(var, term)| (*var, path.now(term))).collect();
        for (var, value) in values {
            if value.subterms().nth(MAX_NODES).is_some() {
                let name = Term::from(self.renew(path, var));
                path.assume(name.with(Op::Eq, value));
            } else {
                path.store.insert(var, value);
            }
        }
    }

    /// Gives `var` a value of which nothing is known.
    fn renew(&mut self, path: &mut Path, var: Var) -> Var {
        let fresh =
            self.scope.declare(format!("{}#{}", self.scope.name(var), self.scope.len()), var.sort);
        path.store.insert(var, fresh.into());
        fresh
    }

    /// One path for all of `paths`. It keeps what they agree on, and forgets the calls that only some make.
    fn merge(&mut self, mut paths: Vec<Path>, is_live: impl Fn(Var) -> bool) -> Path {
        let first = paths[0].clone();
        // A call that is forgotten may never return, so its path cannot be promised.
        paths.retain(|path| !self.heedless || path.calls == first.calls);
        let shared = |at: &usize| {
            paths.iter().all(|path| path.constraints.get(*at) == Some(&first.constraints[*at]))
        };
        let common = (0..first.constraints.len()).take_while(shared).count();
        let mut merged = Path {
            source: first.source,
            constraints: first.constraints[..common].to_vec(),
            ..Path::default()
        };
        merged.calls = first
            .calls
            .iter()
            .filter(|call| paths.iter().all(|path| path.calls.contains(call)))
            .cloned()
            .collect();
        merged.choices = paths
            .iter()
            .flat_map(|path| path.choices.clone())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let assigned: BTreeSet<_> =
            paths.iter().flat_map(|path| path.store.keys().copied()).collect();
        for var in assigned.into_iter().filter(|&var| is_live(var)) {
            if paths.iter().all(|path| path.value(var) == first.value(var)) {
                merged.store.insert(var, first.value(var));
            } else {
                let name = Term::from(self.renew(&mut merged, var));
                merged.assume(hull(&name, paths.iter().map(|path| path.value(var)).collect()));
                paths
                    .iter_mut()
                    .for_each(|path| path.constraints.push(name.with(Op::Eq, path.value(var))));
            }
        }
        let cases: Vec<_> = paths.iter().map(|path| &path.constraints[common..]).collect();
        merged.assume(factored(&cases));
        merged
    }

    fn reach(&mut self, path: &Path, predicate: PredicateId) {
        let arguments =
            self.task.predicates[predicate].parameters.iter().map(|&var| path.value(var)).collect();
        self.conclude(path, Head::Holds(Application { predicate, arguments }));
    }

    fn conclude(&mut self, path: &Path, head: Head) {
        let Path { source, calls, constraints, choices, .. } = path.clone();
        self.clauses.push(Clause { source, calls, constraints, head, choices });
    }
}

/// Bounds on `name`, which has one of `values`, if these differ by constants. They spare most proofs
/// the split into cases.
fn hull(name: &Term, values: Vec<Term>) -> Formula {
    let mut atoms = Atoms::default();
    let offset = |value: &Term| {
        value.sort().is_number().then(|| atoms.poly(&(value.clone() - &values[0])).as_constant())?
    };
    let Some(offsets) = values.iter().map(offset).collect::<Option<BTreeSet<_>>>() else {
        return Term::TRUE;
    };
    let ends = [(Op::Ge, offsets.first()), (Op::Le, offsets.last())];
    Term::all(
        ends.into_iter()
            .filter_map(|(op, offset)| Some(name.with(op, values[0].clone() + offset?.clone()))),
    )
}

/// The disjunction of conjunctions, as a tree that states each shared beginning once.
fn factored(cases: &[&[Formula]]) -> Formula {
    if let [only] = cases {
        return Term::all(only.to_vec());
    }
    let mut groups: Vec<(&Formula, Vec<&[Formula]>)> = Vec::new();
    for case in cases {
        let Some((first, rest)) = case.split_first() else { return Term::TRUE };
        match groups.iter_mut().find(|(own, _)| *own == first) {
            Some((_, rests)) => rests.push(rest),
            None => groups.push((first, vec![rest])),
        }
    }
    Term::any(groups.into_iter().map(|(first, rests)| Term::all([first.clone(), factored(&rests)])))
}
