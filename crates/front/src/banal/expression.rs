//! Expressions, which are evaluated from left to right.

use invaria_logic::{Op, Sort, Term};
use invaria_math::Rat;
use invaria_program::{CheckKind, Command};

use super::types::{Type, Value};
use super::{Lowered, Object, Place, Reader};
use crate::tokens::{Kind, Token};

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 6] =
    [&["||"], &["&&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/", "%"]];
/// A larger term gets a variable, so that a long chain of operators makes no deep tree.
const MAX_NODES: usize = 200;

impl<'a> Reader<'a> {
    pub(super) fn object(&self, name: Token) -> Lowered<Object<'a>> {
        let found = self.visible.iter().rfind(|object| object.name == name.text).cloned();
        found.ok_or_else(|| self.tokens.error(name, format!("`{}` is not declared", name.text)))
    }

    /// An expression, converted for a variable of type `ty` that is called `name`.
    pub(super) fn assigned(&mut self, name: Token, ty: Type) -> Lowered<Value> {
        let (at, first) = (self.tokens.peek(), self.tokens.at);
        // An interval by itself is a choice of the variable, and a counterexample says so.
        if at.text == "[" {
            let (ends, own) = self.interval()?;
            if [";", ","].contains(&self.tokens.peek().text) {
                let chosen = self.choose(name.text, own, &ends.map(Some));
                return self.convert(chosen, ty, at);
            }
            self.tokens.at = first;
        }
        let value = self.expression()?;
        self.convert(value, ty, at)
    }

    pub(super) fn expression(&mut self) -> Lowered<Value> {
        let (first, name) = (self.tokens.at, self.tokens.peek());
        let operator = self.tokens.get(first + 1);
        if name.kind != Kind::Name || !["=", "+=", "-=", "*=", "/=", "%="].contains(&operator.text)
        {
            return self.binary(0);
        }
        self.tokens.enter()?;
        self.tokens.at += 2;
        let object = self.object(name)?;
        let value = if let (Place::Adjustable(ends), "=") = (&object.place, operator.text) {
            let values = self.volatile_values(object.ty)?.into_iter().flatten();
            let updates = ends.iter().copied().zip(values.map(|end| object.ty.constant(end)));
            self.emit(Command::Assign(updates.collect()));
            Value::loaded(ends[0].into(), object.ty)
        } else if operator.text == "=" {
            let value = self.assigned(name, object.ty)?;
            self.store(name, value)?
        } else {
            let old = self.load(&object);
            let (old, right) = self.after(old, Self::expression)?;
            let value = self.arithmetic(
                Token { text: &operator.text[..1], ..operator },
                old,
                right,
                first,
            )?;
            self.store(name, value)?
        };
        self.tokens.leave();
        Ok(value)
    }

    fn load(&mut self, &Object { name, ty, ref place }: &Object) -> Value {
        let stored = match place {
            Place::Variable(var) => return Value::loaded((*var).into(), ty),
            Place::Volatile(values) => self.choose(name, ty, values).term,
            &Place::Adjustable([low, high]) => {
                let chosen = self.choose(name, ty, &[None, None]).term;
                self.emit(Command::Assume(Term::all([
                    chosen.with(Op::Ge, low),
                    chosen.with(Op::Le, high),
                ])));
                chosen
            }
        };
        Value::loaded(stored, ty)
    }

    /// Assigns `value` to `name`, and gives what that then holds.
    fn store(&mut self, name: Token, value: Value) -> Lowered<Value> {
        let Object { ty, place: Place::Variable(var), .. } = self.object(name)? else {
            return Err(self
                .tokens
                .error(name, "a volatile takes only a number or an interval, with `=`"));
        };
        let stored = self.convert(value, ty, name)?.stored();
        self.emit(Command::Assign(vec![(var, stored)]));
        Ok(Value::loaded(var.into(), ty))
    }

    /// `value`, safe from later assignments.
    fn saved(&mut self, value: Value) -> Value {
        if matches!(value.term, Term::Const(_)) {
            return value;
        }
        let (ty, var) = (value.ty, self.variable("temporary", value.ty, false));
        self.emit(Command::Assign(vec![(var, value.stored())]));
        Value::loaded(var.into(), ty)
    }

    /// Lowers `next`. If that has effects, `before` is put ahead of them, and its result given.
    fn detached<T>(
        &mut self,
        next: impl FnOnce(&mut Self) -> Lowered<Value>,
        before: impl FnOnce(&mut Self) -> T,
    ) -> Lowered<(Option<T>, Value)> {
        let (from, start) = (self.body.here, self.graph().location());
        self.body.here = start;
        let value = next(self)?;
        let end = std::mem::replace(&mut self.body.here, from);
        if end == start {
            self.graph().locations = start;
            return Ok((None, value));
        }
        let prepared = before(self);
        self.jump(start, end);
        Ok((Some(prepared), value))
    }

    /// The value that `first` had before `next` was evaluated, and that of `next`.
    fn after(
        &mut self,
        first: Value,
        next: impl FnOnce(&mut Self) -> Lowered<Value>,
    ) -> Lowered<(Value, Value)> {
        let (saved, second) = self.detached(next, |own| own.saved(first.clone()))?;
        Ok((saved.unwrap_or(first), second))
    }

    fn binary(&mut self, level: usize) -> Lowered<Value> {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let (first, mut left) = (self.tokens.at, self.binary(level + 1)?);
        while operators.contains(&self.tokens.peek().text) {
            let operator = self.tokens.take();
            left = if level < 2 {
                self.logical(operator, left, level)?
            } else {
                let (left, right) = self.after(left, |own| own.binary(level + 1))?;
                self.arithmetic(operator, left, right, first)?
            };
            left = self.compact(left, operator)?;
        }
        Ok(left)
    }

    /// `value` in a form that may be repeated.
    fn compact(&mut self, value: Value, at: Token) -> Lowered<Value> {
        value.term.as_number().iter().try_for_each(|own| self.tokens.limit_constant(at, own))?;
        Ok(if value.term.subterms().nth(MAX_NODES).is_some() { self.saved(value) } else { value })
    }

    /// `&&` or `||`, whose right side has its effects only where the left does not decide.
    fn logical(&mut self, operator: Token, left: Value, level: usize) -> Lowered<Value> {
        let (is_and, left) =
            (operator.text == "&&", self.convert(left, Type::Bool, operator)?.term);
        let undecided = if is_and { left.clone() } else { !left.clone() };
        let (decided, right) =
            self.detached(|own| own.binary(level + 1), |own| own.fork(undecided))?;
        let right = self.convert(right, Type::Bool, operator)?;
        let Some(decided) = decided else {
            return Ok(Value {
                term: left.with(if is_and { Op::And } else { Op::Or }, right.term),
                ..right
            });
        };
        let (var, end) = (self.variable("temporary", Type::Bool, false), self.graph().location());
        self.emit(Command::Assign(vec![(var, right.stored())]));
        self.jump(end, decided);
        self.emit(Command::Assign(vec![(var, Term::int(i32::from(!is_and)))]));
        self.jump(end, end);
        Ok(Value::loaded(var.into(), Type::Bool))
    }

    /// A comparison or an arithmetic operation, whose text starts at the token numbered `first`.
    fn arithmetic(
        &mut self,
        operator: Token,
        left: Value,
        right: Value,
        first: usize,
    ) -> Lowered<Value> {
        let compares_truth = left.ty == Type::Bool && ["==", "!="].contains(&operator.text);
        let ty =
            if compares_truth { Type::Bool } else { left.ty.with(right.ty).with(Type::INTEGER) };
        let (a, b) =
            (self.convert(left, ty, operator)?.term, self.convert(right, ty, operator)?.term);
        if let Some(op) = operator.comparison() {
            return Ok(Value { term: a.with(op, b), ty: Type::Bool });
        }
        let op = match (operator.text, ty.sort()) {
            ("+", _) => Op::Add,
            ("-", _) => Op::Sub,
            ("*", _) => Op::Mul,
            ("/", Sort::Int) => Op::Quot,
            ("/", _) => Op::Div,
            (_, Sort::Int) => Op::Rem,
            _ => return Err(self.tokens.error(operator, "`%` takes integers")),
        };
        let nonzero = b.with(Op::Ne, 0);
        if matches!(op, Op::Quot | Op::Div | Op::Rem) && nonzero != Term::TRUE {
            self.check(CheckKind::Division, nonzero, first);
        }
        Ok(Reader::rounded(a.with(op, b), ty))
    }

    fn unary(&mut self) -> Lowered<Value> {
        self.tokens.enter()?;
        let (first, token) = (self.tokens.at, self.tokens.take());
        let value = match token.text {
            "!" => {
                let operand = self.unary()?;
                Value { term: !self.convert(operand, Type::Bool, token)?.term, ty: Type::Bool }
            }
            "+" | "-" => {
                let operand = self.unary()?;
                let ty = operand.ty.with(Type::INTEGER);
                let Value { term, .. } = self.convert(operand, ty, token)?;
                Value { term: if token.text == "-" { -term } else { term }, ty }
            }
            "++" | "--" => {
                let name = self.new_name()?;
                self.step(name, token)?
            }
            "(" => {
                let cast = self.ty()?;
                let inner = if cast.is_none() { Some(self.expression()?) } else { None };
                self.tokens.expect(")")?;
                let operand = inner.map_or_else(|| self.unary(), Ok)?;
                let ty = cast.unwrap_or(operand.ty);
                self.convert(operand, ty, token)?
            }
            "true" | "false" => Value { term: (token.text == "true").into(), ty: Type::Bool },
            _ => {
                self.tokens.at = first;
                self.primary()?
            }
        };
        self.tokens.leave();
        self.compact(value, token)
    }

    /// Applies `++` or `--` to `name`.
    fn step(&mut self, name: Token, operator: Token) -> Lowered<Value> {
        let (old, one) =
            (self.load(&self.object(name)?), Value { term: Term::int(1), ty: Type::INTEGER });
        let new = self.arithmetic(Token { text: &operator.text[..1], ..operator }, old, one, 0)?;
        self.store(name, new)
    }

    fn primary(&mut self) -> Lowered<Value> {
        let (token, next) = (self.tokens.peek(), self.tokens.get(self.tokens.at + 1));
        match token.kind {
            Kind::Number => {
                self.literal().map(|(value, ty)| Value { term: ty.constant(value), ty })
            }
            Kind::Name if next.text == "(" => self.call()?.ok_or_else(|| {
                self.tokens.error(token, format!("`{}` returns no value", token.text))
            }),
            Kind::Name => {
                let value = self.load(&self.object(token)?);
                self.tokens.take();
                if !(self.tokens.skip("++") || self.tokens.skip("--")) {
                    return Ok(value);
                }
                let old = self.saved(value);
                self.step(token, next).map(|_| old)
            }
            _ if token.text == "[" => {
                let (ends, ty) = self.interval()?;
                let name = format!("[{};{}]", ends[0], ends[1]);
                Ok(self.choose(&name, ty, &ends.map(Some)))
            }
            _ => Err(self.tokens.expected("an expression")),
        }
    }

    /// A number with an optional sign.
    pub(super) fn literal(&mut self) -> Lowered<(Rat, Type)> {
        let negative = !self.tokens.skip("+") && self.tokens.skip("-");
        let is_whole = self.tokens.peek().text.bytes().all(|byte| byte.is_ascii_digit());
        let value = self.tokens.number()?;
        Ok((
            if negative { -value } else { value },
            if is_whole { Type::INTEGER } else { Type::Decimal },
        ))
    }

    /// The ends and the type of `[a;b]`.
    pub(super) fn interval(&mut self) -> Lowered<([Rat; 2], Type)> {
        let open = self.tokens.take();
        let (low, first) = self.literal()?;
        if !self.tokens.skip(",") {
            self.tokens.expect(";")?;
        }
        let (high, second) = self.literal()?;
        self.tokens.expect("]")?;
        if low > high {
            return Err(self.tokens.error(open, "this interval is empty"));
        }
        Ok(([low, high], first.with(second)))
    }

    /// A call, and its result if it has one.
    pub(super) fn call(&mut self) -> Lowered<Option<Value>> {
        let name = self.tokens.take();
        let missing = || self.tokens.error(name, format!("there is no function `{}`", name.text));
        let callee = *self.callees.get(name.text).ok_or_else(missing)?;
        if self.body.function == 0 {
            // It could read a global that has no value yet.
            return Err(self
                .tokens
                .error(name, "the first value of a global cannot come from a call"));
        }
        let signature = self.signatures[callee].clone();
        let mut arguments = Vec::new();
        self.tokens.expect("(")?;
        for parameter in &signature.parameters {
            if !arguments.is_empty() {
                self.tokens.expect(",")?;
            }
            let (at, value) = (self.tokens.peek(), self.expression()?);
            arguments.push(self.saved(self.convert(value, parameter.ty, at)?).stored());
        }
        self.tokens.expect(")")?;
        let result = signature.result.map(|(ty, _)| (self.variable("result", ty, false), ty));
        let results = result.iter().map(|&(var, _)| var).collect();
        self.emit(Command::Call { callee, arguments, results });
        Ok(result.map(|(var, ty)| Value::loaded(var.into(), ty)))
    }
}
