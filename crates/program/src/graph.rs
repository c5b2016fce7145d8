//! A function as a graph whose edges are commands.

use invaria_logic::{Formula, Term, Var};

use crate::{CheckId, FunctionId, PointId};

/// A node of one function's graph.
pub type Location = usize;

/// What an edge does. Terms are exact mathematics: wrap-around and the like are spelled out.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Assigns all at once. An empty list does nothing.
    Assign(Vec<(Var, Term)>),
    /// Passes only where the formula holds. A run with no edge to take ends harmlessly.
    Assume(Formula),
    /// The environment chooses a value within the variable's range; for an array, every element.
    Input {
        /// Receives the value.
        var: Var,
        /// What a counterexample calls it: a variable, or a call such as `nondet()`.
        name: String,
    },
    /// The variable gets a value within its range that is not modelled. Proofs cover every value,
    /// but no counterexample may rest on one.
    Approximate(Var),
    /// The run fails, and ends, unless the formula holds.
    Check(CheckId, Formula),
    /// Runs a function. The callee's locals are its own, also under recursion.
    Call {
        /// The function.
        callee: FunctionId,
        /// One term for each of its parameters.
        arguments: Vec<Term>,
        /// One variable for each of its results.
        results: Vec<Var>,
    },
    /// Chooses values of `chosen` under which `holds`, then assigns `updates` all at once.
    Relation {
        /// Variables that mean something on this edge only, such as primed ones.
        chosen: Vec<Var>,
        /// A formula over the state before, and the chosen variables.
        holds: Formula,
        /// The new state, in the same variables.
        updates: Vec<(Var, Term)>,
    },
    /// Does nothing. The point's facts are about the states that pass here.
    Observe(PointId),
}

impl Command {
    /// The command that does nothing.
    pub const SKIP: Command = Command::Assign(Vec::new());

    /// The terms that this evaluates.
    pub fn terms(&self) -> Vec<&Term> {
        match self {
            Command::Assign(updates) => updates.iter().map(|(_, term)| term).collect(),
            Command::Assume(formula) | Command::Check(_, formula) => vec![formula],
            Command::Call { arguments, .. } => arguments.iter().collect(),
            Command::Relation { holds, updates, .. } => {
                updates.iter().map(|(_, term)| term).chain([holds]).collect()
            }
            Command::Input { .. } | Command::Approximate(_) | Command::Observe(_) => Vec::new(),
        }
    }

    /// The variables that this assigns, apart from the globals that a callee may.
    pub fn targets(&self) -> Vec<Var> {
        match self {
            Command::Assign(updates) | Command::Relation { updates, .. } => {
                updates.iter().map(|(var, _)| *var).collect()
            }
            Command::Input { var, .. } | Command::Approximate(var) => vec![*var],
            Command::Call { results, .. } => results.clone(),
            Command::Assume(_) | Command::Check(..) | Command::Observe(_) => Vec::new(),
        }
    }
}

/// One step. Where several edges can be taken, the environment chooses.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Edge {
    pub from: Location,
    pub to: Location,
    pub command: Command,
    /// The source line, or 0 for a step that has none.
    pub line: u32,
}

/// A function, or a whole transition system.
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// Its name in the source.
    pub name: String,
    /// The locals that a call sets.
    pub parameters: Vec<Var>,
    /// The locals whose values at the exit a call returns.
    pub results: Vec<Var>,
    /// The number of locations.
    pub locations: usize,
    /// The edges, in any order. The graph need not be reducible.
    pub edges: Vec<Edge>,
}

impl Function {
    /// Where a function starts. No edge leads here.
    pub const ENTRY: Location = 0;
    /// Where it returns. No edge leaves from here.
    pub const EXIT: Location = 1;

    /// A function with an entry, an exit and no edges.
    pub fn new(name: impl Into<String>) -> Function {
        let name = name.into();
        Function {
            name,
            parameters: Vec::new(),
            results: Vec::new(),
            locations: 2,
            edges: Vec::new(),
        }
    }

    /// Adds a location.
    pub fn location(&mut self) -> Location {
        self.locations += 1;
        self.locations - 1
    }

    /// Adds an edge.
    pub fn connect(&mut self, from: Location, to: Location, command: Command, line: u32) {
        self.edges.push(Edge { from, to, command, line });
    }

    /// Adds an edge to a new location, and returns that.
    pub fn append(&mut self, from: Location, command: Command, line: u32) -> Location {
        let to = self.location();
        self.connect(from, to, command, line);
        to
    }

    /// For each location, the indexes of the edges that leave it.
    pub fn outgoing(&self) -> Vec<Vec<usize>> {
        let mut outgoing = vec![Vec::new(); self.locations];
        for (index, edge) in self.edges.iter().enumerate() {
            outgoing[edge.from].push(index);
        }
        outgoing
    }
}
