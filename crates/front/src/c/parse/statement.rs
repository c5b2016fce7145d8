//! The grammar of statements.

use rustc_hash::{FxHashMap, FxHashSet};

use super::attribute::Attributes;
use super::{Parsed, Parser};
use crate::c::lexer::{Class, Span};
use crate::c::tree::{Case, Expr, ExprKind, LabelId, ObjectId, RoutineId, Stmt, StmtKind};
use crate::c::types::{Integer, Kind, Type};

const MAX_CASES: usize = 2000;
const MAX_LOCALS: usize = 2000;

/// What is known of the function that is being read.
pub struct Context<'a> {
    pub id: RoutineId,
    result: ObjectId,
    labels: Vec<Label<'a>>,
    names: FxHashMap<&'a str, LabelId>,
    switches: Vec<Switch>,
    loops: usize,
    /// The statements whose annotations have been read.
    annotated: FxHashSet<usize>,
}

struct Label<'a> {
    /// Empty for a `case`.
    name: &'a str,
    at: usize,
    is_placed: bool,
    is_looping: bool,
}

struct Switch {
    ty: Integer,
    cases: Vec<Case>,
    default: Option<LabelId>,
}

impl<'a> Context<'a> {
    pub fn new(id: RoutineId, result: ObjectId) -> Self {
        Context {
            id,
            result,
            labels: Vec::new(),
            names: FxHashMap::default(),
            switches: Vec::new(),
            loops: 0,
            annotated: FxHashSet::default(),
        }
    }

    fn label(&mut self, name: &'a str, at: usize) -> LabelId {
        let known = self.names.get(name).copied().filter(|_| !name.is_empty());
        known.unwrap_or_else(|| {
            self.names.insert(name, self.labels.len());
            self.labels.push(Label { name, at, is_placed: name.is_empty(), is_looping: false });
            self.labels.len() - 1
        })
    }
}

impl<'a> Parser<'a> {
    fn context(&mut self) -> &mut Context<'a> {
        self.function.as_mut().expect("statements stand in functions")
    }

    /// For each label of the function that was read, whether a `goto` jumps back to it.
    pub(super) fn finish_labels(&mut self) -> Parsed<Vec<bool>> {
        let labels = std::mem::take(&mut self.context().labels);
        match labels.iter().find(|label| !label.is_placed) {
            Some(lost) => Err(self.error_at(lost.at, format!("there is no label `{}`", lost.name))),
            None => Ok(labels.iter().map(|label| label.is_looping).collect()),
        }
    }

    /// The assertions in `span` that stand where no statement does. They stay unknown.
    pub(super) fn stray_assertions(&mut self, span: Span) -> Vec<Stmt> {
        let read = std::mem::take(&mut self.context().annotated);
        let is_stray = |at: &usize| {
            let mut snippets = self.unit.annotations.get(at).into_iter().flatten();
            !read.contains(at) && snippets.any(|own| own.text.trim_start().starts_with("assert"))
        };
        let assertion = |at| {
            let span = Span { start: at, end: at };
            Stmt { kind: StmtKind::Assert(self.truth(ExprKind::Unknown, span)), span }
        };
        (span.start..span.end).filter(is_stray).map(assertion).collect()
    }

    /// Reads braces and what they hold, in the present scope.
    pub(super) fn block(&mut self) -> Parsed<Vec<Stmt>> {
        self.expect("{")?;
        let mut out = Vec::new();
        loop {
            self.labels(&mut out)?;
            if self.eat("}") {
                return Ok(out);
            } else if self.starts_declaration() {
                self.local_declaration(&mut out)?;
                if self.scopes[1..].iter().map(|own| own.names.len()).sum::<usize>() > MAX_LOCALS {
                    return Err(self
                        .unsupported(self.at - 1, &format!("more than {MAX_LOCALS} local names")));
                }
            } else {
                out.push(self.nested(Self::unlabelled)?);
            }
        }
    }

    fn starts_declaration(&self) -> bool {
        self.starts_type(usize::from(self.peek() == "__extension__"))
    }

    /// Reads a `_Static_assert`, if one is next, and returns its condition.
    pub(super) fn static_assertion(&mut self) -> Parsed<Option<Expr>> {
        if !self.eat("_Static_assert") {
            return Ok(None);
        }
        self.expect("(")?;
        let condition = self.assignment()?;
        if self.eat(",") {
            self.string()?;
        }
        self.expect(")")?;
        self.expect(";")?;
        self.scalar(condition).map(Some)
    }

    /// Reads the labels and annotations before a statement.
    fn labels(&mut self, out: &mut Vec<Stmt>) -> Parsed<()> {
        loop {
            if self.unit.annotations.contains_key(&self.at) {
                let at = self.at;
                self.context().annotated.insert(at);
                self.assertions(out);
            }
            let start = self.at;
            let label = if matches!(self.peek(), "case" | "default") {
                self.case()?
            } else if self.is_name() && self.ahead(1) == ":" {
                let name = self.advance();
                let label = self.context().label(name, start);
                if std::mem::replace(&mut self.context().labels[label].is_placed, true) {
                    return Err(self.error_at(start, format!("`{name}` is defined twice")));
                }
                label
            } else {
                return Ok(());
            };
            self.expect(":")?;
            out.push(Stmt { kind: StmtKind::Label(label), span: self.since(start) });
        }
    }

    fn case(&mut self) -> Parsed<LabelId> {
        let start = self.at;
        let low = if self.advance() == "case" { Some(self.constant()?) } else { None };
        let high = if self.eat("...") { Some(self.constant()?) } else { low.clone() };
        let label = self.context().label("", start);
        let Some(switch) = self.context().switches.last_mut() else {
            return Err(self.error_at(start, "this label is outside a `switch`"));
        };
        match low.zip(high) {
            Some((low, high)) => {
                let (low, high) = (switch.ty.wrap(&low), switch.ty.wrap(&high));
                switch.cases.push(Case { low, high, label });
                if switch.cases.len() > MAX_CASES {
                    return Err(self.unsupported(
                        start,
                        &format!("a `switch` of more than {MAX_CASES} cases"),
                    ));
                }
            }
            None => switch.default = Some(label),
        }
        Ok(label)
    }

    fn statement(&mut self) -> Parsed<Box<Stmt>> {
        let (start, mut out) = (self.at, Vec::new());
        self.labels(&mut out)?;
        let own = self.scoped(|parser| parser.nested(Self::unlabelled))?;
        if out.is_empty() {
            return Ok(Box::new(own));
        }
        out.push(own);
        Ok(Box::new(Stmt { kind: StmtKind::Block(out), span: self.since(start) }))
    }

    fn loop_body(&mut self) -> Parsed<Box<Stmt>> {
        self.context().loops += 1;
        let body = self.statement();
        self.context().loops -= 1;
        body
    }

    fn condition(&mut self) -> Parsed<Expr> {
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        self.scalar(condition)
    }

    /// Reads an expression, unless `end` comes at once, and then `end`.
    fn expression_until(&mut self, end: &str) -> Parsed<Option<Expr>> {
        let expr = (self.peek() != end).then(|| self.expression()).transpose()?;
        self.expect(end)?;
        expr.map(|expr| self.rvalue(expr)).transpose()
    }

    fn unlabelled(&mut self) -> Parsed<Stmt> {
        if !self.peek().contains("asm") {
            self.attributes(&mut Attributes::default())?;
        }
        let start = self.at;
        if let Some(condition) = self.static_assertion()? {
            // Verification tasks use it for conditions that are not constant.
            let is_settled = self.tree.types.constant(&condition).is_some_and(|own| !own.is_zero());
            let kind =
                if is_settled { StmtKind::Block(Vec::new()) } else { StmtKind::Assert(condition) };
            return Ok(Stmt { kind, span: self.since(start) });
        }
        let kind = match self.advance() {
            "if" => {
                let (test, then) = (self.condition()?, self.statement()?);
                let otherwise = self.eat("else").then(|| self.statement()).transpose()?;
                StmtKind::If(test, then, otherwise)
            }
            "while" => {
                let (test, body) = (Some(self.condition()?), self.loop_body()?);
                StmtKind::Loop { test, step: None, body, tests_first: true }
            }
            "do" => {
                let body = self.loop_body()?;
                self.expect("while")?;
                let test = Some(self.condition()?);
                self.expect(";")?;
                StmtKind::Loop { test, step: None, body, tests_first: false }
            }
            "for" => self.scoped(|parser| parser.for_loop(start))?,
            "switch" => self.switch()?,
            "goto" if self.peek() == "*" => return Err(self.unsupported(start, "a computed goto")),
            "goto" => {
                let name = self.name()?;
                self.expect(";")?;
                let id = self.context().label(name, start);
                let label = &mut self.context().labels[id];
                label.is_looping |= label.is_placed;
                StmtKind::Goto(id)
            }
            word @ ("break" | "continue") => {
                self.expect(";")?;
                let in_switch = word == "break" && !self.context().switches.is_empty();
                if self.context().loops == 0 && !in_switch {
                    return Err(self.error_at(start, format!("this `{word}` is outside a loop")));
                }
                if word == "break" { StmtKind::Break } else { StmtKind::Continue }
            }
            "return" => {
                let result = self.context().result;
                let result = self.object(result, self.since(start));
                StmtKind::Return(match self.expression_until(";")? {
                    Some(value) if result.ty != Type::VOID && value.ty.kind != Kind::Void => {
                        Some(self.assign(result, value)?)
                    }
                    value => value,
                })
            }
            "asm" | "__asm" | "__asm__" => self.assembly(start)?,
            "__label__" => return Err(self.unsupported(start, "a local label")),
            first => {
                self.at = start;
                if first == "{" {
                    StmtKind::Block(self.scoped(Self::block)?)
                } else {
                    self.refuse_unknown_type()?;
                    self.expression_until(";")?.map_or(StmtKind::Block(Vec::new()), StmtKind::Expr)
                }
            }
        };
        Ok(Stmt { kind, span: self.since(start) })
    }

    fn for_loop(&mut self, start: usize) -> Parsed<StmtKind> {
        self.expect("(")?;
        let mut out = Vec::new();
        if self.starts_declaration() {
            self.local_declaration(&mut out)?;
        } else {
            self.refuse_unknown_type()?;
            let first = self.expression_until(";")?;
            out.extend(first.map(|first| Stmt { span: first.span, kind: StmtKind::Expr(first) }));
        }
        let test = self.expression_until(";")?.map(|test| self.scalar(test)).transpose()?;
        let (step, body) = (self.expression_until(")")?, self.loop_body()?);
        let kind = StmtKind::Loop { test, step, body, tests_first: true };
        out.push(Stmt { kind, span: self.since(start) });
        Ok(StmtKind::Block(out))
    }

    fn switch(&mut self) -> Parsed<StmtKind> {
        let value = self.condition()?;
        let value = self.promote_integer(value)?;
        let ty = value.ty.integer().unwrap_or(self.machine.int());
        self.context().switches.push(Switch { ty, cases: Vec::new(), default: None });
        let body = self.statement()?;
        let Switch { cases, default, .. } = self.context().switches.pop().expect("it was pushed");
        Ok(StmtKind::Switch { value, cases, default, body })
    }

    fn assembly(&mut self, start: usize) -> Parsed<StmtKind> {
        self.qualifiers(Type::VOID, &mut Attributes::default())?;
        if self.peek() == "goto" {
            return Err(self.unsupported(start, "`asm goto`"));
        }
        self.expect("(")?;
        let (mut outputs, mut inputs, mut section) = (Vec::new(), Vec::new(), 0);
        while !self.eat(")") {
            match self.peek() {
                ":" => section += 1,
                "[" => self.at += 2,
                "(" => {
                    self.at += 1;
                    let operand = self.expression()?;
                    if section == 1 && operand.is_lvalue() {
                        outputs.push(operand);
                    } else {
                        inputs.push(self.rvalue(operand)?);
                    }
                }
                text if text == "," || self.token().class == Class::String => {}
                _ => return Err(self.expected("an operand")),
            }
            self.advance();
        }
        self.expect(";")?;
        Ok(StmtKind::Assembly { outputs, inputs })
    }
}
