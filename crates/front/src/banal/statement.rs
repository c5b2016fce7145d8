//! Declarations and statements.

use invaria_logic::{Formula, Op, Term};
use invaria_program::{Check, CheckKind, Command, Location, PointKind};
use itertools::Itertools;

use super::types::{Interval, Type};
use super::{Lowered, Object, Place, Reader};
use crate::tokens::{Kind, Token};

impl<'a> Reader<'a> {
    /// The names after the type `ty`, each with its first value.
    pub(super) fn declaration(&mut self, ty: Type, volatile: bool) -> Lowered {
        loop {
            let name = self.new_name()?;
            self.body.line = name.line;
            self.tokens.limit_variables(name, self.visible.len())?;
            if self.visible[self.body.outside..].iter().any(|own| own.name == name.text) {
                return Err(self.tokens.error(name, format!("`{}` is declared twice", name.text)));
            }
            let place =
                if volatile { self.volatile(name, ty)? } else { self.initialized(name, ty)? };
            self.visible.push(Object { name: name.text, ty, place });
            if !self.tokens.skip(",") {
                return self.tokens.expect(";");
            }
        }
    }

    fn initialized(&mut self, name: Token, ty: Type) -> Lowered<Place> {
        let stored = match self.tokens.skip("=") {
            true => self.assigned(name, ty)?.stored(),
            false => self.choose(name.text, ty, &ty.values()).term,
        };
        let var = self.variable(name.text, ty, self.body.function == 0);
        self.emit(Command::Assign(vec![(var, stored)]));
        Ok(Place::Variable(var))
    }

    fn volatile(&mut self, name: Token, ty: Type) -> Lowered<Place> {
        let is_set = self.tokens.skip("=");
        let values = if is_set { self.volatile_values(ty)? } else { ty.values() };
        let all = (0..).map(|at| self.tokens.get(at)).take_while(|token| token.kind != Kind::End);
        let assignments =
            all.tuple_windows().filter(|(own, next)| own.text == name.text && next.text == "=");
        if assignments.count() <= usize::from(is_set) {
            return Ok(Place::Volatile(values));
        }
        let ends =
            ["low", "high"].map(|end| self.variable(&format!("{}.{end}", name.text), ty, true));
        let [Some(low), Some(high)] = values else {
            return Err(self
                .tokens
                .error(name, "a volatile that is assigned needs a first interval"));
        };
        self.emit(Command::Assign(
            ends.into_iter().zip([low, high].map(|end| ty.constant(end))).collect(),
        ));
        Ok(Place::Adjustable(ends))
    }

    /// The interval or the number that a volatile of type `ty` is set to.
    pub(super) fn volatile_values(&mut self, ty: Type) -> Lowered<Interval> {
        let first = self.tokens.peek();
        let (ends, given) = match first.text {
            "[" => self.interval()?,
            _ => self.literal().map(|(value, ty)| ([value.clone(), value], ty))?,
        };
        if ![";", ","].contains(&self.tokens.peek().text) || given.sort() > ty.sort() {
            return Err(self
                .tokens
                .error(first, "a volatile takes only a number or an interval of its type"));
        }
        Ok(ends.map(Some))
    }

    pub(super) fn check(&mut self, kind: CheckKind, holds: Formula, first: usize) {
        let tokens = (first..self.tokens.at).map(|at| self.tokens.get(at));
        let text: String =
            tokens.flat_map(|own| [if own.joined { "" } else { " " }, own.text]).collect();
        let (function, position) =
            (self.body.function, self.tokens.position(self.tokens.get(first)));
        self.program.checks.push(Check { kind, function, position, text: text.trim().into() });
        self.emit(Command::Check(self.program.checks.len() - 1, holds));
    }

    fn condition(&mut self) -> Lowered<Formula> {
        let (at, value) = (self.tokens.peek(), self.expression()?);
        Ok(self.convert(value, Type::Bool, at)?.term)
    }

    /// Goes on where the condition in parentheses holds, and gives the place where it does not.
    fn branch(&mut self) -> Lowered<Location> {
        self.tokens.expect("(")?;
        let test = self.condition()?;
        self.tokens.expect(")")?;
        Ok(self.fork(test))
    }

    pub(super) fn fork(&mut self, test: Formula) -> Location {
        let (from, line) = (self.body.here, self.body.line);
        self.emit(Command::Assume(test.clone()));
        self.graph().append(from, Command::Assume(Term::app(Op::Not, [test])), line)
    }

    /// Runs `inner` in a scope of its own.
    fn scoped(&mut self, inner: impl FnOnce(&mut Self) -> Lowered) -> Lowered {
        let outside = std::mem::replace(&mut self.body.outside, self.visible.len());
        inner(self)?;
        self.visible.truncate(std::mem::replace(&mut self.body.outside, outside));
        Ok(())
    }

    pub(super) fn statement(&mut self) -> Lowered {
        self.tokens.enter()?;
        let first = self.tokens.peek();
        self.body.line = first.line;
        let is_wanted =
            self.everywhere || self.options.lines.iter().any(|at| at.line == first.line);
        let is_label = first.kind == Kind::Name && self.tokens.get(self.tokens.at + 1).text == ":";
        let is_plain = !is_label && !["{", "while", "print"].contains(&first.text);
        if is_wanted
            && is_plain
            && std::mem::replace(&mut self.body.observed, first.line) != first.line
        {
            self.observe(&format!("line@{}", first.line), PointKind::Line, first, self.variables());
        }
        if is_label {
            let label = self.new_name()?;
            self.tokens.take();
            self.observe(label.text, PointKind::Line, first, self.variables());
            self.body.observed = first.line;
            if self.tokens.peek().text != "}" {
                self.statement()?;
            }
        } else if let Some(ty) = self.ty()? {
            self.declaration(ty, false)?;
        } else {
            self.command(first)?;
        }
        self.tokens.leave();
        Ok(())
    }

    fn command(&mut self, first: Token) -> Lowered {
        self.tokens.take();
        match first.text {
            ";" => return Ok(()),
            "{" => {
                return self.scoped(|own| {
                    while !own.tokens.skip("}") {
                        own.statement()?;
                    }
                    Ok(())
                });
            }
            "if" => {
                let (otherwise, end) = (self.branch()?, self.graph().location());
                self.scoped(Self::statement)?;
                self.jump(end, otherwise);
                if self.tokens.skip("else") {
                    self.scoped(Self::statement)?;
                }
                self.jump(end, end);
                return Ok(());
            }
            "while" => {
                let head = self.graph().location();
                self.jump(head, head);
                self.observe(
                    &format!("loop@{}", first.line),
                    PointKind::Loop,
                    first,
                    self.variables(),
                );
                let end = self.branch()?;
                self.body.breaks.push(end);
                self.scoped(Self::statement)?;
                self.body.breaks.pop();
                self.jump(head, end);
                return Ok(());
            }
            "break" => {
                let &[_, .., end] = &self.body.breaks[..] else {
                    return Err(self.tokens.error(first, "this `break` is in no loop"));
                };
                let nowhere = self.graph().location();
                self.jump(end, nowhere);
            }
            "return" => {
                if let Some((ty, var)) = self.signatures[self.body.function].result {
                    let stored = self.assigned(first, ty)?.stored();
                    self.emit(Command::Assign(vec![(var, stored)]));
                }
                let nowhere = self.graph().location();
                self.jump(self.body.breaks[0], nowhere);
                self.body.has_returned = true;
            }
            "assert" | "assume" => {
                self.tokens.expect("(")?;
                let (start, holds) = (self.tokens.at, self.condition()?);
                match first.text {
                    "assert" => self.check(CheckKind::Assert, holds, start),
                    _ => self.emit(Command::Assume(holds)),
                }
                self.tokens.expect(")")?;
            }
            "print" => self.print(first)?,
            "for" | "do" | "continue" | "goto" | "switch" if self.object(first).is_err() => {
                return Err(self.tokens.error(first, format!("Banal has no `{}`", first.text)));
            }
            _ => {
                self.tokens.at -= 1;
                let callee = self
                    .callees
                    .get(first.text)
                    .filter(|_| self.tokens.get(self.tokens.at + 1).text == "(");
                match callee.is_some_and(|&own| self.signatures[own].result.is_none()) {
                    true => drop(self.call()?),
                    false => drop(self.expression()?),
                }
            }
        }
        self.tokens.expect(";")
    }

    /// A point over the variables that are listed, or over all.
    fn print(&mut self, first: Token) -> Lowered {
        let mut variables = Vec::new();
        self.tokens.expect("(")?;
        while !self.tokens.skip(")") {
            let name = self.tokens.name("a variable")?;
            if let Place::Variable(var) = self.object(name)?.place
                && !variables.contains(&var)
            {
                variables.push(var);
            }
            self.tokens.skip(",");
        }
        let variables = if variables.is_empty() { self.variables() } else { variables };
        self.observe(&format!("line@{}", first.line), PointKind::Line, first, variables);
        Ok(())
    }
}
