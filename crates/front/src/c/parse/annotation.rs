//! ACSL's `assert` and `requires`, and the conditions that the user gives as options.

use invaria_base::Diagnostic;

use super::declarator::Declared;
use super::statement::Context;
use super::{Fault, Parsed, Parser, Scope, Symbol};
use crate::c::lexer::{Snippet, Span, Unit};
use crate::c::tree::{Body, Expr, ExprKind, ObjectId, RoutineId, Slice, Stmt, StmtKind};

/// The annotations before a declaration of a function, with the names that it gives the parameters.
pub struct Contract<'a> {
    routine: RoutineId,
    names: Vec<&'a str>,
    snippets: Vec<Snippet<'a>>,
}

impl<'a> Parser<'a> {
    /// Reads the assertions in the comments before the next token.
    pub(super) fn assertions(&mut self, out: &mut Vec<Stmt>) {
        let snippets = self.unit.annotations.get(&self.at).cloned();
        for snippet in snippets.into_iter().flatten() {
            for (span, condition) in self.clauses(snippet, &["assert", "check"]) {
                let condition = condition.unwrap_or_else(|| self.truth(ExprKind::Unknown, span));
                out.push(Stmt { kind: StmtKind::Assert(condition), span });
            }
        }
    }

    pub(super) fn note_contract(&mut self, routine: RoutineId, start: usize, own: &Declared<'a>) {
        if let Some(snippets) = self.unit.annotations.get(&start).cloned() {
            let names = own.parameters.clone().unwrap_or_default().1;
            self.contracts.push(Contract { routine, names, snippets });
        }
    }

    /// What the contracts of `routine` require.
    pub(super) fn requirements(
        &mut self,
        routine: RoutineId,
        parameters: &[ObjectId],
    ) -> Vec<Expr> {
        let own: Vec<_> = self.contracts.extract_if(.., |own| own.routine == routine).collect();
        let (locals, mut found) = (self.scopes.split_off(1), Vec::new());
        for Contract { names, snippets, .. } in own {
            let names = names.into_iter().zip(parameters.iter().map(|&id| Symbol::Object(id)));
            self.scopes.push(Scope { names: names.collect(), ..Scope::default() });
            for snippet in snippets {
                found
                    .extend(self.clauses(snippet, &["requires"]).into_iter().flat_map(|own| own.1));
            }
            self.scopes.pop();
        }
        self.scopes.extend(locals);
        found
    }

    /// The conditions that follow one of `keywords` in `snippet`. One that cannot be read is none.
    fn clauses(&mut self, snippet: Snippet<'a>, keywords: &[&str]) -> Vec<(Span, Option<Expr>)> {
        if !keywords.iter().any(|keyword| snippet.text.contains(keyword)) {
            return Vec::new();
        }
        let resume = self.at;
        let Some(start) = self.tree.tokens.read_snippet(snippet, &self.unit) else {
            let position = self.tree.tokens.line(snippet.file, snippet.line);
            self.tree.warnings.push(Diagnostic::at(position, "this annotation cannot be read"));
            return vec![(Span { start: resume, end: resume }, None)];
        };
        let mut clauses = Vec::new();
        self.at = start;
        // What a behavior requires holds only in its own case.
        while !matches!(self.peek(), "" | "behavior") {
            let is_wanted = keywords.contains(&self.advance());
            while is_wanted && self.is_name() && self.ahead(1) == ":" {
                self.at += 2;
            }
            let start = self.at;
            let read = is_wanted.then(|| self.formula());
            while !matches!(self.peek(), "" | ";") {
                self.at += 1;
            }
            let span = self.since(start);
            self.advance();
            if let Some(read) = read {
                let read = read.map_err(Fault::into_diagnostic).map_err(|mut warning| {
                    warning.message = format!("this annotation is not read: {}", warning.message);
                    self.tree.warnings.push(warning);
                });
                clauses.push((span, read.ok()));
            }
        }
        self.at = resume;
        clauses
    }

    fn formula(&mut self) -> Parsed<Expr> {
        self.logic = true;
        let formula = self.conditional().and_then(|formula| self.scalar(formula));
        self.logic = false;
        match formula {
            Ok(_) if !matches!(self.peek(), "" | ";") => Err(self.expected("an operator")),
            Ok(formula) if !formula.pure => {
                Err(self.unsupported(formula.span.start, "a call here"))
            }
            formula => formula,
        }
    }

    /// Adds `conditions` to the requirements of the entry or, if each function is one, of those
    /// that have the names in them. `files` has the macros and the scope of each unit.
    pub(super) fn assume(
        &mut self,
        entry: Option<&str>,
        conditions: &'a [String],
        mut files: Vec<(Unit<'a>, Vec<Scope<'a>>)>,
    ) -> Result<(), Diagnostic> {
        let only = self.tree.entry(entry)?;
        let file = self.tree.tokens.file("--assume", false);
        for text in conditions {
            let mut outcome = Err(Diagnostic::new("the entry is not modelled"));
            for id in (0..self.tree.routines.len()).filter(|&id| only.is_none_or(|own| own == id)) {
                let routine = &self.tree.routines[id];
                let Some(definition) = routine.definition() else { continue };
                let home = files.partition_point(|(unit, _)| unit.start <= routine.at) - 1;
                let tokens = &self.tree.tokens.list[definition.span.start..definition.span.end];
                let names = definition.parameters.iter().filter_map(|&id| {
                    let token = tokens.iter().find(|own| own.text == self.tree.objects[id].name)?;
                    Some((token.text, Symbol::Object(id)))
                });
                let parameters = Scope { names: names.collect(), ..Scope::default() };
                self.function = Some(Context::new(id, definition.result));
                (self.unit, self.scopes) = std::mem::take(&mut files[home]);
                self.scopes.push(parameters);
                let read = self.condition_of(Snippet { text, file, line: 1, next: usize::MAX });
                self.scopes.pop();
                files[home] = (std::mem::take(&mut self.unit), std::mem::take(&mut self.scopes));
                match (read, &mut self.tree.routines[id].body) {
                    (Ok(condition), Body::Defined(definition)) => {
                        definition.requires.push(condition);
                        definition.assumed.push(text.clone());
                        outcome = Ok(());
                    }
                    (read, _) => outcome = outcome.or(read.map(drop)),
                }
            }
            outcome.map_err(|error| {
                Diagnostic::new(format!("--assume `{text}`: {}", error.message))
            })?;
        }
        Ok(())
    }

    fn condition_of(&mut self, snippet: Snippet<'a>) -> Result<Expr, Diagnostic> {
        let start = self.tree.tokens.read_snippet(snippet, &self.unit);
        self.at = start.ok_or_else(|| Diagnostic::new("this is not an expression"))?;
        self.formula().map_err(Fault::into_diagnostic)
    }

    /// Reads the rest of a form whose name starts with a backslash.
    pub(super) fn logical_form(&mut self, name: &str, start: usize) -> Parsed<Expr> {
        let kind = match name {
            "\\true" => ExprKind::Int(1.into()),
            "\\false" | "\\null" => ExprKind::Int(0.into()),
            "\\valid" | "\\valid_read" | "\\separated" => {
                self.expect("(")?;
                let mut slices = vec![self.slice()?];
                while name == "\\separated" && self.eat(",") {
                    slices.push(self.slice()?);
                }
                self.expect(")")?;
                match name {
                    "\\separated" => ExprKind::Separated(slices),
                    _ => ExprKind::Valid(Box::new(slices.remove(0))),
                }
            }
            _ => return Err(self.unsupported(start, &format!("`{name}`"))),
        };
        Ok(self.truth(kind, self.since(start)))
    }

    /// Reads a pointer, or `p + (first .. last)`.
    fn slice(&mut self) -> Parsed<Slice> {
        let start = self.at;
        let mut pointer = self.unary()?;
        let mut bounds = None;
        if self.eat("+") && self.eat("(") {
            let first = self.conditional()?;
            if self.eat("..") {
                bounds = Some((first, self.conditional()?));
                self.expect(")")?;
            }
        }
        if bounds.is_none() {
            self.at = start;
            pointer = self.conditional()?;
        }
        let span = pointer.span;
        let (first, last) = bounds.unwrap_or((self.int(0, span), self.int(0, span)));
        let element = self.deref(pointer, span)?;
        Ok(Slice {
            pointer: self.address(element)?,
            first: self.promote_integer(first)?,
            last: self.promote_integer(last)?,
        })
    }
}
