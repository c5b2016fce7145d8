//! Banal's language: a small C with `[a;b]` for a choice, and integers that never wrap.
//!
//! One pass declares the globals and the functions, and a second lowers their text.

mod expression;
mod statement;
mod types;

use invaria_base::Diagnostic;
use invaria_logic::{Term, Var};
use invaria_program::{
    Command, Entry, Function, FunctionId, Location, Point, PointKind, Program, Variable,
};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::c::{Floats, Options};
use crate::tokens::{Kind, Token, Tokens};
use types::{Interval, Type, Value};

type Lowered<T = ()> = Result<T, Diagnostic>;

/// Reads the program `text`, which stands in `file`. Of the `options`, it heeds the entry, the
/// lines, the assumptions and the meaning of floats. With `everywhere`, each line is a point.
pub fn read(file: &str, text: &str, options: &Options, everywhere: bool) -> Lowered<Program> {
    let mut reader = Reader {
        tokens: Tokens::new(file, text)?,
        options,
        everywhere,
        program: Program::default(),
        signatures: Vec::new(),
        callees: FxHashMap::default(),
        visible: Vec::new(),
        body: Body::default(),
    };
    reader.program.functions.push(Function::new("<start>"));
    reader.signatures.push(Signature::default());
    reader.outline()?;
    reader.tokens.at = 0;
    while reader.tokens.peek().kind != Kind::End {
        reader.global()?;
    }
    let start = std::mem::take(&mut reader.body);
    (1..reader.signatures.len()).try_for_each(|function| reader.function(function))?;
    reader.body = start;
    reader.start(file)?;
    let is_reported = |line: u32| {
        let mut positions = reader.program.points.iter().flat_map(|point| &point.position);
        positions.any(|position| position.line == u64::from(line))
    };
    match options.lines.iter().find(|at| !is_reported(at.line)) {
        Some(at) => Err(Diagnostic::file(file, format!("no statement starts on line {}", at.line))),
        None => Ok(reader.program),
    }
}

/// What a name stands for.
#[derive(Clone)]
struct Object<'a> {
    name: &'a str,
    ty: Type,
    place: Place,
}

#[derive(Clone)]
enum Place {
    Variable(Var),
    /// A `volatile` that is never assigned, with the values that a read can give.
    Volatile(Interval),
    /// Any other `volatile`, with the variables that hold its least and its greatest value.
    Adjustable([Var; 2]),
}

#[derive(Clone, Default)]
struct Signature<'a> {
    parameters: Vec<Object<'a>>,
    result: Option<(Type, Var)>,
    /// The indexes of the tokens of its name, and of the first and the last of its body.
    name: usize,
    body: [usize; 2],
}

/// Where code is being added.
#[derive(Default)]
struct Body {
    function: FunctionId,
    here: Location,
    line: u32,
    /// Where `return` leads, and then where `break` does in each loop around.
    breaks: Vec<Location>,
    /// How many of the visible names stand outside the innermost block.
    outside: usize,
    has_returned: bool,
    /// The last line that was made a point.
    observed: u32,
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    options: &'a Options,
    everywhere: bool,
    /// Function 0 sets up the globals and calls the entry.
    program: Program,
    signatures: Vec<Signature<'a>>,
    callees: FxHashMap<&'a str, FunctionId>,
    visible: Vec<Object<'a>>,
    body: Body,
}

impl<'a> Reader<'a> {
    fn graph(&mut self) -> &mut Function {
        &mut self.program.functions[self.body.function]
    }

    fn emit(&mut self, command: Command) {
        let Body { here, line, .. } = self.body;
        self.body.here = self.graph().append(here, command, line);
    }

    /// Leads to `target`, and goes on from `next`.
    fn jump(&mut self, target: Location, next: Location) {
        let Body { here, line, .. } = self.body;
        self.graph().connect(here, target, Command::SKIP, line);
        self.body.here = next;
    }

    fn variable(&mut self, name: &str, ty: Type, global: bool) -> Var {
        self.program.declare(name, ty.sort(), Variable { global, ..Variable::default() })
    }

    /// The variables that can be named here.
    fn variables(&self) -> Vec<Var> {
        let named = self.visible.iter().rev().unique_by(|object| object.name);
        let variable =
            |own: &Object| if let Place::Variable(var) = own.place { Some(var) } else { None };
        named.filter_map(variable).sorted().collect()
    }

    fn observe(&mut self, label: &str, kind: PointKind, at: Token, variables: Vec<Var>) {
        let stem = format!("{}:{label}", self.graph().name);
        let same_line = self.program.points.iter().rev().take_while(|point| {
            point.position.as_ref().is_some_and(|position| position.line == u64::from(at.line))
        });
        let name =
            match same_line.filter(|point| point.name.split('#').next() == Some(&stem)).count() {
                0 => stem,
                earlier => format!("{stem}#{}", earlier + 1),
            };
        let (function, position) = (self.body.function, Some(self.tokens.position(at)));
        self.program.points.push(Point {
            name,
            kind,
            function,
            position,
            variables,
            views: Vec::new(),
        });
        self.emit(Command::Observe(self.program.points.len() - 1));
    }

    /// Declares every function, so that one can call another that follows it.
    fn outline(&mut self) -> Lowered {
        while self.tokens.peek().kind != Kind::End {
            let start = self.tokens.at;
            let result = if self.tokens.skip("void") { None } else { self.ty()? };
            let is_function = self.tokens.get(self.tokens.at + 1).text == "(";
            if self.tokens.at > start && is_function {
                self.signature(result)?;
                continue;
            }
            while self.tokens.peek().kind != Kind::End && self.tokens.take().text != ";" {
                self.tokens.at -= 1;
                self.skip_nested()?;
            }
        }
        Ok(())
    }

    /// Passes over one token, or over all up to the bracket that closes it.
    fn skip_nested(&mut self) -> Lowered {
        let open = self.tokens.take();
        let Some(close) = [("[", "]"), ("{", "}")].iter().find(|(own, _)| *own == open.text) else {
            return Ok(());
        };
        let mut depth = 1;
        while depth > 0 {
            let token = self.tokens.take();
            if token.kind == Kind::End {
                return Err(self
                    .tokens
                    .error(open, format!("this `{}` is never closed", open.text)));
            }
            depth += i32::from(token.text == open.text) - i32::from(token.text == close.1);
        }
        Ok(())
    }

    fn signature(&mut self, result: Option<Type>) -> Lowered {
        let (at, name) = (self.tokens.at, self.new_name()?);
        if self.callees.insert(name.text, self.signatures.len()).is_some() {
            return Err(self.tokens.error(name, format!("`{}` is defined twice", name.text)));
        }
        let (mut function, mut parameters) = (Function::new(name.text), Vec::<Object>::new());
        self.tokens.expect("(")?;
        self.tokens.skip("void");
        while !self.tokens.skip(")") {
            if !parameters.is_empty() {
                self.tokens.expect(",")?;
            }
            let ty = self.ty()?.ok_or_else(|| self.tokens.expected("a type"))?;
            let name = self.new_name()?;
            self.tokens.limit_variables(name, parameters.len())?;
            if parameters.iter().any(|own| own.name == name.text) {
                return Err(self.tokens.error(name, format!("`{}` is declared twice", name.text)));
            }
            let var = self.variable(name.text, ty, false);
            function.parameters.push(var);
            parameters.push(Object { name: name.text, ty, place: Place::Variable(var) });
        }
        let result = result.map(|ty| (ty, self.variable("return", ty, false)));
        function.results.extend(result.map(|(_, var)| var));
        let first = self.tokens.at;
        if self.tokens.peek().text != "{" {
            return Err(self.tokens.expected("`{`"));
        }
        self.skip_nested()?;
        self.program.functions.push(function);
        self.signatures.push(Signature {
            parameters,
            result,
            name: at,
            body: [first, self.tokens.at - 1],
        });
        Ok(())
    }

    /// Lowers the declaration that comes next, or passes over a function.
    fn global(&mut self) -> Lowered {
        let volatile = self.tokens.skip("volatile");
        if !volatile {
            self.tokens.skip("input");
        }
        let ty = if self.tokens.skip("void") { None } else { self.ty()? };
        if let Ok(index) =
            self.signatures[1..].binary_search_by_key(&self.tokens.at, |own| own.name)
        {
            self.tokens.at = self.signatures[index + 1].body[1] + 1;
            return Ok(());
        } else if ty.is_none() && self.tokens.skip(";") {
            return Ok(());
        }
        let ty = ty.ok_or_else(|| self.tokens.expected("a variable's type or a function"))?;
        self.declaration(ty, volatile)
    }

    fn function(&mut self, function: FunctionId) -> Lowered {
        let Signature { parameters, result, name, body: [first, last] } =
            self.signatures[function].clone();
        let (name, globals) = (self.tokens.get(name), self.visible.len());
        self.body = Body { function, line: name.line, outside: globals, ..Body::default() };
        self.visible.extend(parameters);
        self.emit(Command::SKIP);
        self.observe("entry", PointKind::Entry, name, self.variables());
        let exit = self.graph().location();
        self.body.breaks.push(exit);
        self.tokens.at = first + 1;
        // The variables that have a value on every way to the exit.
        let mut settled = self.variables();
        while self.tokens.at < last {
            self.statement()?;
            if !self.body.has_returned {
                settled = self.variables();
            }
        }
        if let Some((_, var)) = result {
            self.emit(Command::Approximate(var));
            settled.push(var);
        }
        self.jump(exit, exit);
        self.observe("exit", PointKind::Exit, self.tokens.get(last), settled);
        self.jump(Function::EXIT, Function::EXIT);
        self.visible.truncate(globals);
        Ok(())
    }

    /// Ends the start of a run: chooses the arguments of the entry, and calls it.
    fn start(&mut self, file: &str) -> Lowered {
        let name = self.options.entry.as_deref().unwrap_or("main");
        let only = (self.options.entry.is_none() && self.signatures.len() == 2).then_some(1);
        let function = self.callees.get(name).copied().or(only).ok_or_else(|| {
            Diagnostic::file(
                file,
                format!("there is no function `{name}`; name the entry with --entry"),
            )
        })?;
        let Signature { parameters, result, name, .. } = self.signatures[function].clone();
        self.body.line = self.tokens.get(name).line;
        let mut arguments = Vec::new();
        for Object { name, ty, .. } in parameters {
            let Value { term, .. } = self.choose(name, ty, &ty.values());
            self.visible.extend(term.as_var().map(|var| Object {
                name,
                ty,
                place: Place::Variable(var),
            }));
            arguments.push(term);
        }
        for text in &self.options.assumptions {
            let formula = self.program.scope.parse_among(text, self.variables());
            let formula = formula.map_err(|error| Diagnostic::new(format!("--assume: {error}")))?;
            if formula.sort() != Term::TRUE.sort() {
                return Err(Diagnostic::new(format!("--assume: `{text}` is not a condition")));
            }
            self.emit(Command::Assume(formula));
        }
        let results =
            result.map(|(ty, _)| self.variable("result", ty, false)).into_iter().collect();
        self.emit(Command::Call { callee: function, arguments, results });
        self.jump(Function::EXIT, Function::EXIT);
        self.program.entries.push(Entry { start: 0, function, alone: false });
        Ok(())
    }

    /// Whether `float` and `double` round.
    fn rounds(&self) -> bool {
        self.options.floats == Floats::Ieee
    }
}
