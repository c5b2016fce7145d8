//! Analyses and simplifications of the finished graphs.

use std::collections::BTreeSet;

use invaria_logic::{Term, Var};
use invaria_program::{Command, Edge, Function, FunctionId, Location, PointId, Program};
use rustc_hash::FxHashMap;

use crate::c::memory::descendants;

/// The variables that a function mentions, with the globals of those that it calls.
#[derive(Clone, Default, PartialEq)]
pub struct Footprint {
    pub used: BTreeSet<Var>,
    pub written: BTreeSet<Var>,
}

pub fn mentions(command: &Command) -> impl Iterator<Item = Var> {
    command.terms().into_iter().flat_map(Term::occurrences).chain(command.targets())
}

/// For each function, those that it calls.
pub fn callees(program: &Program) -> Vec<Vec<FunctionId>> {
    let callee = |edge: &Edge| match edge.command {
        Command::Call { callee, .. } => Some(callee),
        _ => None,
    };
    program.functions.iter().map(|own| own.edges.iter().filter_map(callee).collect()).collect()
}

/// Marks as global each variable that several functions mention, and returns all footprints.
pub fn footprints(program: &mut Program) -> Vec<Footprint> {
    let mut all = Vec::new();
    let mut owners = vec![None; program.variables.len()];
    for (id, function) in program.functions.iter().enumerate() {
        let commands = || function.edges.iter().map(|edge| &edge.command);
        let mut used: BTreeSet<_> = commands().flat_map(mentions).collect();
        for command in commands() {
            if let Command::Observe(point) = command {
                used.extend(&program.points[*point].variables);
            }
        }
        for var in &used {
            program.variables[var.index()].global |= *owners[var.index()].get_or_insert(id) != id;
        }
        all.push(Footprint { used, written: commands().flat_map(Command::targets).collect() });
    }
    let globals = |vars: &BTreeSet<Var>| {
        vars.iter().copied().filter(|&var| program.variable(var).global).collect::<Vec<_>>()
    };
    let own: Vec<_> = all.iter().map(|own| (globals(&own.used), globals(&own.written))).collect();
    let callees = callees(program);
    for (id, footprint) in all.iter_mut().enumerate() {
        for callee in descendants(&callees, id).ones() {
            footprint.used.extend(&own[callee].0);
            footprint.written.extend(&own[callee].1);
        }
    }
    all
}

/// The locations that can be reached from `starts`, by the edges that `passes` lets through.
fn reach(
    function: &Function,
    outgoing: &[Vec<usize>],
    mut starts: Vec<Location>,
    passes: impl Fn(&Command) -> bool,
) -> Vec<bool> {
    let mut reached = vec![false; function.locations];
    while let Some(location) = starts.pop() {
        if !std::mem::replace(&mut reached[location], true) {
            let edges = outgoing[location].iter().map(|&at| &function.edges[at]);
            starts.extend(edges.filter(|edge| passes(&edge.command)).map(|edge| edge.to));
        }
    }
    reached
}

/// Tells whether a variable may have been read or set since its declaration, at a point of `id`.
/// It also tells no of one whose declaration some path to the point has not passed.
pub fn touched_before(
    program: &Program,
    id: FunctionId,
    footprints: &[Footprint],
) -> impl Fn(PointId, Var) -> bool + use<> {
    let function = &program.functions[id];
    let outgoing = function.outgoing();
    let observed: Vec<_> = function
        .edges
        .iter()
        .filter_map(|edge| match edge.command {
            Command::Observe(point) => Some((point, edge.from)),
            _ => None,
        })
        .collect();
    let wanted: BTreeSet<Var> = observed
        .iter()
        .flat_map(|(point, _)| program.points[*point].variables.iter().copied())
        .collect();
    let mut touches: FxHashMap<Var, Vec<Location>> = FxHashMap::default();
    let declares = |command: &Command| match command {
        Command::Input { var, .. } => Some(*var),
        _ => None,
    };
    for edge in &function.edges {
        let by_callee = match edge.command {
            Command::Call { callee, .. } => {
                Some(wanted.intersection(&footprints[callee].used).copied())
            }
            _ => None,
        };
        for var in mentions(&edge.command).chain(by_callee.into_iter().flatten()) {
            if wanted.contains(&var) && declares(&edge.command) != Some(var) {
                touches.entry(var).or_default().push(edge.to);
            }
        }
    }
    let mut absent = BTreeSet::new();
    for var in wanted {
        let is_lasting = program.variable(var).global
            && !function.edges.iter().any(|edge| declares(&edge.command) == Some(var));
        if function.parameters.contains(&var) || is_lasting {
            continue;
        }
        let touched = reach(function, &outgoing, touches.remove(&var).unwrap_or_default(), |own| {
            declares(own) != Some(var)
        });
        let unset =
            reach(function, &outgoing, vec![Function::ENTRY], |own| !own.targets().contains(&var));
        absent.extend(
            observed
                .iter()
                .filter(|(_, at)| !touched[*at] || unset[*at])
                .map(|(point, _)| (*point, var)),
        );
    }
    move |point, var| !absent.contains(&(point, var))
}

/// Removes the edges that do nothing, and the locations that cannot be reached.
pub fn simplify(function: &mut Function) {
    let outgoing = function.outgoing();
    let mut successor: Vec<Location> = (0..function.locations).collect();
    let resolve = |successor: &mut [Location], mut at: Location| {
        while successor[at] != at {
            (at, successor[at]) = (successor[at], successor[successor[at]]);
        }
        at
    };
    for (from, edges) in outgoing.iter().enumerate().skip(2) {
        if let [only] = edges[..]
            && function.edges[only].command == Command::SKIP
        {
            successor[from] = resolve(&mut successor, function.edges[only].to);
        }
    }
    for edge in &mut function.edges {
        edge.to = resolve(&mut successor, edge.to);
    }
    let mut reached = reach(function, &outgoing, vec![Function::ENTRY], |_| true);
    reached[Function::EXIT] = true;
    let numbers: Vec<_> = reached
        .iter()
        .scan(0, |next, &is_kept| Some(std::mem::replace(next, *next + usize::from(is_kept))))
        .collect();
    function.edges.retain(|edge| reached[edge.from]);
    for edge in &mut function.edges {
        (edge.from, edge.to) = (numbers[edge.from], numbers[edge.to]);
    }
    function.locations = reached.iter().filter(|&&is_kept| is_kept).count();
}
