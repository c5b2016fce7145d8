//! StInG's language of linear transition systems over the rationals.

mod constraint;

use invaria_base::Diagnostic;
use invaria_logic::{Atoms, Formula, Sort, Term, Var};
use invaria_program::{Command, Entry, Function, Point, PointKind, Program, Variable};
use rustc_hash::FxHashMap;

use crate::tokens::{Kind, Token, Tokens};

/// A transition system.
#[derive(Clone, Debug)]
pub struct Model {
    /// Each transition's name, the points that it leads from and to, and its line.
    pub transitions: Vec<(String, [usize; 2], u32)>,
    /// One function, with a point for each location and the transitions in the order given.
    pub program: Program,
    /// The rounds of propagation before widening that `propsteps` asks for.
    pub delay: Option<u32>,
}

/// Reads the model `text`, which stands in `file`.
pub fn read(file: &str, text: &str) -> Result<Model, Diagnostic> {
    let mut reader = Reader {
        tokens: Tokens::new(file, text)?,
        program: Program::default(),
        variables: FxHashMap::default(),
        atoms: Atoms::default(),
        locations: FxHashMap::default(),
        guards: Vec::new(),
        steps: Vec::new(),
        transitions: Vec::new(),
    };
    reader.declarations()?;
    let mut delay = None;
    loop {
        let token = reader.tokens.peek();
        let keyword = reader.keyword().filter(|word| !["variable", "preserve"].contains(word));
        let what = "`location`, `transition`, `invariant` or `end`";
        let keyword = keyword.ok_or_else(|| reader.tokens.expected(what))?;
        reader.tokens.take();
        match keyword {
            "propsteps" => delay = Some(reader.delay()?),
            "transition" => reader.transition(token.line)?,
            "end" => break,
            _ => reader.condition(keyword == "location", token.line)?,
        }
    }
    if reader.tokens.peek().kind != Kind::End {
        return Err(reader.tokens.expected("nothing after `end`"));
    }
    let transitions = std::mem::take(&mut reader.transitions);
    Ok(Model { program: reader.finish(file), transitions, delay })
}

const KEYWORDS: [&str; 7] =
    ["variable", "propsteps", "location", "transition", "invariant", "preserve", "end"];

/// An initial condition or a transition.
struct Step {
    from: Option<usize>,
    to: usize,
    holds: Formula,
    preserved: Vec<bool>,
    line: u32,
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    /// Declares the variables, and then their primed forms in the same order.
    program: Program,
    variables: FxHashMap<&'a str, u32>,
    /// Numbers the variables by their ids.
    atoms: Atoms,
    locations: FxHashMap<&'a str, usize>,
    /// For each location, its `invariant` blocks.
    guards: Vec<Vec<Formula>>,
    steps: Vec<Step>,
    transitions: Vec<(String, [usize; 2], u32)>,
}

impl<'a> Reader<'a> {
    /// The keyword that comes next, in any letter case, unless a variable has that name.
    fn keyword(&self) -> Option<&'static str> {
        let text = self.tokens.peek().text;
        let keyword = KEYWORDS.into_iter().find(|word| word.eq_ignore_ascii_case(text));
        keyword.filter(|_| !self.variables.contains_key(text))
    }

    /// A list of names in brackets, with or without commas.
    fn names(&mut self) -> Result<Vec<Token<'a>>, Diagnostic> {
        let mut names = Vec::new();
        self.tokens.expect("[")?;
        while !self.tokens.skip("]") {
            names.push(self.tokens.name("a variable or `]`")?);
            self.tokens.skip(",");
        }
        Ok(names)
    }

    fn declarations(&mut self) -> Result<(), Diagnostic> {
        if self.keyword() != Some("variable") {
            return Err(self.tokens.expected("`variable [...]`, which starts a StInG model"));
        }
        self.tokens.take();
        let names = self.names()?;
        for (&name, index) in names.iter().zip(0..) {
            self.tokens.limit_variables(name, self.variables.len())?;
            if KEYWORDS.contains(&name.text) {
                return Err(self.tokens.error(name, format!("`{}` is a keyword", name.text)));
            } else if self.variables.insert(name.text, index).is_some() {
                return Err(self.tokens.error(name, format!("`{}` is declared twice", name.text)));
            }
        }
        for prime in ["", "'"] {
            for name in &names {
                let name = format!("{}{prime}", name.text);
                let var = self.program.declare(&name, Sort::Real, Variable::default());
                self.atoms.number(&var.into());
            }
        }
        Ok(())
    }

    fn delay(&mut self) -> Result<u32, Diagnostic> {
        self.tokens.expect("(")?;
        let rounds = self.tokens.peek().text.parse();
        let rounds = rounds.map_err(|_| self.tokens.expected("a number of rounds"))?;
        self.tokens.take();
        self.tokens.expect(")")?;
        Ok(rounds)
    }

    fn variable(&self, name: Token) -> Result<u32, Diagnostic> {
        let unknown = || self.tokens.error(name, format!("`{}` is not a variable", name.text));
        self.variables.get(name.text).copied().ok_or_else(unknown)
    }

    fn state(&self) -> impl Iterator<Item = Var> {
        self.program.scope.vars().take(self.variables.len())
    }

    fn primed(&self, var: Var) -> Var {
        self.program.scope.var(var.index() + self.variables.len())
    }

    /// Takes the name of a location, which its first mention declares.
    fn location(&mut self) -> Result<usize, Diagnostic> {
        let name = self.tokens.name("the name of a location")?;
        let index = *self.locations.entry(name.text).or_insert(self.guards.len());
        if index == self.guards.len() {
            self.guards.push(Vec::new());
            self.program.points.push(Point {
                name: name.text.to_owned(),
                kind: PointKind::Location,
                function: 0,
                position: Some(self.tokens.position(name)),
                variables: self.state().collect(),
                views: Vec::new(),
            });
        }
        Ok(index)
    }

    /// The rest of a `location` block if `initial`, or else of an `invariant` block.
    fn condition(&mut self, initial: bool, line: u32) -> Result<(), Diagnostic> {
        let to = self.location()?;
        self.tokens.skip(":");
        let parts = self.constraints(None)?;
        if !initial {
            self.guards[to].extend(parts);
        } else if !parts.is_empty() {
            let holds = Term::all(parts).substitute(|var| Some(self.primed(var).into()));
            let preserved = vec![false; self.variables.len()];
            self.steps.push(Step { from: None, to, holds, preserved, line });
        }
        Ok(())
    }

    fn transition(&mut self, line: u32) -> Result<(), Diagnostic> {
        let name = self.tokens.name("the name of the transition")?.text;
        self.tokens.expect(":")?;
        let from = self.location()?;
        self.tokens.expect(",")?;
        let mut to = from;
        if self.tokens.get(self.tokens.at + 1).text == "," {
            to = self.location()?;
        }
        let mut preserved = vec![false; self.variables.len()];
        let holds = Term::all(self.constraints(Some(&mut preserved))?);
        self.transitions.push((name.into(), [from, to], line));
        self.steps.push(Step { from: Some(from), to, holds, preserved, line });
        Ok(())
    }

    /// The constraints of one block. Only a transition has `preserved` variables, and primes.
    fn constraints(
        &mut self,
        mut preserved: Option<&mut [bool]>,
    ) -> Result<Vec<Formula>, Diagnostic> {
        let mut parts = Vec::new();
        loop {
            while [",", ";", "&&"].iter().any(|separator| self.tokens.skip(separator)) {}
            match (self.keyword(), &mut preserved) {
                (Some("preserve"), Some(preserved)) => {
                    self.tokens.take();
                    for name in self.names()? {
                        preserved[self.variable(name)? as usize] = true;
                    }
                }
                (None, _) if self.tokens.peek().kind != Kind::End => {
                    parts.extend(self.comparisons(preserved.is_some())?);
                }
                _ => return Ok(parts),
            }
        }
    }

    fn finish(mut self, file: &str) -> Program {
        let mut function = Function::new("model");
        let observed = |point| {
            let before = function.location();
            (before, function.append(before, Command::Observe(point), 0))
        };
        let nodes: Vec<_> = (0..self.guards.len()).map(observed).collect();
        for step in &self.steps {
            let holds = step.holds.substitute(|var| {
                let index = var.index().checked_sub(self.variables.len())?;
                step.preserved[index].then(|| self.program.scope.var(index).into())
            });
            let guards = step.from.iter().flat_map(|&from| self.guards[from].iter().cloned());
            let changed = || self.state().filter(|var| !step.preserved[var.index()]);
            let command = Command::Relation {
                chosen: changed().map(|var| self.primed(var)).collect(),
                holds: Term::all(guards.chain([holds])),
                updates: changed().map(|var| (var, self.primed(var).into())).collect(),
            };
            let from = step.from.map_or(Function::ENTRY, |from| nodes[from].1);
            function.connect(from, nodes[step.to].0, command, step.line);
        }
        if self.steps.iter().all(|step| step.from.is_some()) {
            let message = "no location has an initial condition; `0 = 0` admits every state";
            self.program.warnings.push(Diagnostic::file(file, message));
        }
        self.program.functions.push(function);
        self.program.entries.push(Entry { start: 0, function: 0, alone: false });
        self.program
    }
}
