//! Inlining, which gives every call its own context.
//!
//! Two activations of a function that is not recursive never overlap, so its copies share its
//! variables, and only the locations are copied.

use std::collections::BTreeSet;

use invaria_logic::{Term, Var};

use crate::{Command, Entry, Function, FunctionId, Location, Program};

/// A function is inlined while it has at most this many edges, counting those of its callees.
const MAX_CALLEE: usize = 3000;
/// The same where each callee is analysed by itself anyway. A larger one is only a clobber.
const MAX_CALLEE_ALONE: usize = 200;
/// No more calls are inlined once all the graphs have this many edges.
const MAX_EDGES: usize = 20_000;

/// What a function and everything that it calls amount to.
pub struct Reach {
    callees: BTreeSet<FunctionId>,
    size: usize,
    /// The globals that they mention.
    pub used: BTreeSet<Var>,
    /// The globals that they assign.
    pub written: BTreeSet<Var>,
}

impl Reach {
    pub fn of(function: FunctionId, program: &Program) -> Reach {
        let mut reach = Reach { callees: [].into(), size: 0, used: [].into(), written: [].into() };
        let (mut waiting, is_global) = (vec![function], |var: &Var| program.variable(*var).global);
        while let Some(next) = waiting.pop() {
            for command in program.functions[next].edges.iter().map(|edge| &edge.command) {
                reach.size += 1;
                reach.written.extend(command.targets().into_iter().filter(is_global));
                reach.used.extend(
                    command.terms().into_iter().flat_map(Term::occurrences).filter(is_global),
                );
                match command {
                    Command::Call { callee, .. } if reach.callees.insert(*callee) => {
                        waiting.push(*callee)
                    }
                    Command::Observe(point) => {
                        reach
                            .used
                            .extend(program.points[*point].reads().into_iter().filter(is_global));
                    }
                    _ => {}
                }
            }
        }
        reach.used.extend(&reach.written);
        reach
    }
}

/// The graphs for `entry`, its start first, each with the function that it comes from. The calls
/// that remain refer to this list.
pub fn inline(program: &Program, entry: &Entry) -> Vec<(FunctionId, Function)> {
    let reaches = program.functions.iter().map(|_| None).collect();
    let mut inliner = Inliner { program, entry, reaches, kept: vec![entry.start], edges: 0 };
    let mut graphs = Vec::new();
    while let Some(&id) = inliner.kept.get(graphs.len()) {
        let mut graph =
            Function { locations: 2, edges: Vec::new(), ..program.functions[id].clone() };
        inliner.copy(id, [Function::ENTRY, Function::EXIT], &mut graph);
        inliner.edges += graph.edges.len();
        graphs.push((id, graph));
    }
    graphs
}

struct Inliner<'a> {
    program: &'a Program,
    entry: &'a Entry,
    reaches: Vec<Option<Reach>>,
    kept: Vec<FunctionId>,
    /// The edges of the finished graphs.
    edges: usize,
}

impl Inliner<'_> {
    /// Copies a function into `graph`, with its entry and exit at `ends`.
    fn copy(&mut self, id: FunctionId, ends: [Location; 2], graph: &mut Function) {
        let function = &self.program.functions[id];
        let places: Vec<_> =
            ends.into_iter().chain((2..function.locations).map(|_| graph.location())).collect();
        for edge in &function.edges {
            let (from, to, line) = (places[edge.from], places[edge.to], edge.line);
            let Command::Call { callee, arguments, results } = &edge.command else {
                graph.connect(from, to, edge.command.clone(), line);
                continue;
            };
            let reach =
                self.reaches[*callee].get_or_insert_with(|| Reach::of(*callee, self.program));
            let is_entry = *callee == self.entry.function;
            let fits =
                is_entry || reach.size <= MAX_CALLEE && self.edges + graph.edges.len() <= MAX_EDGES;
            let foreign =
                self.entry.alone && !is_entry && !reach.callees.contains(&self.entry.function);
            if foreign && (reach.size > MAX_CALLEE_ALONE || !fits) {
                let clobbered = reach.written.iter().chain(results);
                let last = clobbered
                    .fold(from, |at, &var| graph.append(at, Command::Approximate(var), line));
                graph.connect(last, to, Command::SKIP, line);
            } else if fits && !reach.callees.contains(callee) {
                let body = &self.program.functions[*callee];
                let passed = body.parameters.iter().copied().zip(arguments.iter().cloned());
                let returned =
                    results.iter().copied().zip(body.results.iter().map(|&var| var.into()));
                let ends =
                    [graph.append(from, Command::Assign(passed.collect()), line), graph.location()];
                graph.connect(ends[1], to, Command::Assign(returned.collect()), line);
                self.copy(*callee, ends, graph);
            } else {
                if !self.kept.contains(callee) {
                    self.kept.push(*callee);
                }
                let callee =
                    self.kept.iter().position(|kept| kept == callee).expect("it was just kept");
                graph.connect(
                    from,
                    to,
                    Command::Call {
                        callee,
                        arguments: arguments.clone(),
                        results: results.clone(),
                    },
                    line,
                );
            }
        }
    }
}
