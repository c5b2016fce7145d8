//! A program rearranged so that it reads all the entry's inputs first, and then passes a gate that
//! admits some of them.

use std::collections::BTreeMap;

use invaria_logic::{Formula, Op, Term, Var};
use invaria_program::{Command, Entry, Function, Point, PointId, PointKind, Program, Variable};

pub struct Gate {
    /// Its one entry is the one in question.
    pub program: Program,
    /// The parameters and globals, each in a variable that never changes.
    pub inputs: Vec<Var>,
    /// What the start assumes of them.
    pub given: Vec<Formula>,
    pub point: PointId,
    /// The edge of the start that tests the inputs.
    edge: usize,
}

impl Gate {
    pub fn new(original: &Program, entry: &Entry) -> Gate {
        let mut program = original.clone();
        // A failure in a callee is the caller's to prevent.
        program.entries = vec![Entry { alone: false, ..entry.clone() }];
        // Points would keep variables alive that no check depends on.
        for point in &mut program.points {
            point.variables.clear();
            point.views.clear();
        }
        for edge in program.functions.iter_mut().flat_map(|own| &mut own.edges) {
            if let Command::Observe(point) = edge.command
                && !matches!(program.points[point].kind, PointKind::Loop | PointKind::Location)
            {
                edge.command = Command::SKIP;
            }
        }
        let mut start = program.functions[entry.start].clone();
        let prefix = straight_start(&start);
        let copies: BTreeMap<_, _> = (start.edges.iter())
            .filter_map(|edge| match &edge.command {
                Command::Assign(updates) => Some((updates.first()?.1.as_var()?, updates[0].0)),
                _ => None,
            })
            .collect();
        let (mut reads, mut inputs) = (Vec::new(), Vec::new());
        for (at, edge) in start.edges.iter_mut().enumerate() {
            let Command::Input { var, name } = &edge.command else { continue };
            let is_own = entry.start != entry.function || prefix.contains(&at);
            if is_own && !name.starts_with("uninitialised") {
                let variable = Variable {
                    global: false,
                    may_overflow: false,
                    ..program.variable(*var).clone()
                };
                // An interval goes by the name of the variable that it initialises.
                let holder = copies.get(var).filter(|_| name.starts_with('['));
                let name =
                    holder.map_or(name.trim_start_matches('\\'), |&own| original.scope.name(own));
                let input = program.declare(name, var.sort, variable);
                reads.push((Command::Input { var: input, name: name.into() }, edge.line));
                inputs.push(input);
                edge.command = Command::Assign(vec![(*var, input.into())]);
            }
        }
        let given = assumed(&mut start, &prefix, &inputs);

        let body = start.location();
        let first = start.edges.iter_mut().filter(|edge| edge.from == Function::ENTRY);
        first.for_each(|edge| edge.from = body);
        let read =
            reads.into_iter().fold(Function::ENTRY, |at, (own, line)| start.append(at, own, line));
        let (edge, point) = (start.edges.len(), program.points.len());
        let admitted = start.append(read, Command::SKIP, 0);
        start.connect(admitted, body, Command::Observe(point), 0);
        program.points.push(Point {
            name: "inputs".into(),
            kind: PointKind::Location,
            function: entry.start,
            position: None,
            variables: inputs.clone(),
            views: Vec::new(),
        });
        program.functions[entry.start] = start;
        Gate { program, inputs, given, point, edge }
    }

    /// The program whose runs are those with inputs in `region`.
    pub fn admitting(&self, region: &Formula) -> Program {
        let mut program = self.program.clone();
        let test = Term::all(self.given.iter().chain([region]).cloned());
        program.functions[self.program.entries[0].start].edges[self.edge].command =
            Command::Assume(test);
        program
    }

    /// All that is known of the inputs, and of those elements of arrays that `formulas` read.
    pub fn context<'f>(&self, formulas: impl IntoIterator<Item = &'f Formula>) -> Vec<Formula> {
        let reads = formulas.into_iter().flat_map(Term::subterms).filter_map(|read| {
            match read.as_app()? {
                (Op::Select, [Term::Var(array), _]) => Some((*array, read.clone())),
                _ => None,
            }
        });
        let values = self.inputs.iter().map(|&var| (var, var.into())).chain(reads);
        let numbers = values.filter(|(_, term)| term.sort().is_number());
        let ranges = numbers.filter_map(|(var, term)| {
            Some(self.program.variable(var).range.as_ref()?.contains(&term))
        });
        ranges.chain(self.given.clone()).collect()
    }
}

/// The edges that every run of `start` begins with, before it can fail.
fn straight_start(start: &Function) -> Vec<usize> {
    let (outgoing, mut at, mut prefix) = (start.outgoing(), Function::ENTRY, Vec::new());
    while let [only] = outgoing[at][..]
        && !prefix.contains(&only)
        && !matches!(start.edges[only].command, Command::Check(..) | Command::Call { .. })
    {
        prefix.push(only);
        at = start.edges[only].to;
    }
    prefix
}

/// What the edges `prefix` assume of `inputs`. A floating input is no longer rounded there: that
/// admits more values, and a condition on it then speaks of the value itself.
fn assumed(start: &mut Function, prefix: &[usize], inputs: &[Var]) -> Vec<Formula> {
    let (mut store, mut given) = (BTreeMap::<Var, Term>::new(), Vec::new());
    for &at in prefix {
        let now = |term: &Term| term.substitute(|var| store.get(&var).cloned());
        match &mut start.edges[at].command {
            Command::Assume(test) => given.extend(now(test).operands_of(Op::And).to_vec()),
            Command::Assign(updates) => {
                updates.retain(|(var, term)| {
                    let is_input = now(&(*var).into()).as_var().is_some_and(|own| inputs.contains(&own));
                    let rounds = matches!(term.as_app(), Some((Op::ToFloat | Op::ToDouble, [own])) if own.as_var() == Some(*var));
                    !(is_input && rounds)
                });
                let values: Vec<_> = updates.iter().map(|(var, term)| (*var, now(term))).collect();
                store.extend(values);
            }
            other => other.targets().iter().for_each(|var| drop(store.remove(var))),
        }
    }
    given.retain(|test| test.occurrences().all(|var| inputs.contains(&var)));
    given
}
