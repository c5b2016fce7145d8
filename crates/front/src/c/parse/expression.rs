//! The grammar of expressions.

use invaria_logic::Op;
use invaria_math::Int;

use super::typing::join;
use super::{Parsed, Parser, Symbol};
use crate::c::lexer::Class;
use crate::c::tree::{Binary, Expr, ExprKind, Stmt, StmtKind};
use crate::c::types::Type;

#[derive(Clone, Copy)]
enum Infix {
    Equivalent,
    Implies,
    Or,
    And,
    Compare(Op),
    Compute(Binary),
}

/// The operator that `text` spells, and how tightly it binds.
fn infix(text: &str) -> Option<(Infix, u8)> {
    use Infix::{Compare, Compute};
    Some(match text {
        "<==>" => (Infix::Equivalent, 1),
        "==>" => (Infix::Implies, 2),
        "||" => (Infix::Or, 3),
        "&&" => (Infix::And, 4),
        "|" => (Compute(Binary::Or), 5),
        "^" => (Compute(Binary::Xor), 6),
        "&" => (Compute(Binary::And), 7),
        "==" => (Compare(Op::Eq), 8),
        "!=" => (Compare(Op::Ne), 8),
        "<" => (Compare(Op::Lt), 9),
        "<=" => (Compare(Op::Le), 9),
        ">" => (Compare(Op::Gt), 9),
        ">=" => (Compare(Op::Ge), 9),
        "<<" => (Compute(Binary::Shl), 10),
        ">>" => (Compute(Binary::Shr), 10),
        "+" => (Compute(Binary::Add), 11),
        "-" => (Compute(Binary::Sub), 11),
        "*" => (Compute(Binary::Mul), 12),
        "/" => (Compute(Binary::Div), 12),
        "%" => (Compute(Binary::Rem), 12),
        _ => return None,
    })
}

fn size(expr: &Expr) -> usize {
    1 + expr.operands().into_iter().map(size).sum::<usize>()
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let mut all = parser.assignment()?;
            while parser.eat(",") {
                parser.deepen()?;
                let next = parser.assignment()?;
                let (first, next) = (parser.rvalue(all)?, parser.rvalue(next)?);
                let (ty, span) = (next.ty.unqualified(), join(&first, &next));
                all = Expr::new(ExprKind::Comma(Box::new(first), Box::new(next)), ty, span);
            }
            Ok(all)
        })
    }

    pub(super) fn constant(&mut self) -> Parsed<Int> {
        let expr = self.conditional()?;
        let unknown = || self.unsupported(expr.span.start, "this constant expression");
        self.tree.types.constant(&expr).ok_or_else(unknown)
    }

    pub(super) fn assignment(&mut self) -> Parsed<Expr> {
        let target = self.conditional()?;
        let Some(operator) = self.peek().strip_suffix('=') else { return Ok(target) };
        self.at += 1;
        let value = self.nested(Self::assignment)?;
        match infix(operator) {
            Some((Infix::Compute(op), _)) => self.update(op, target, value, false),
            _ => self.assign(target, value),
        }
    }

    pub(super) fn conditional(&mut self) -> Parsed<Expr> {
        let mut test = self.nested(|parser| parser.operators(0))?;
        if !self.eat("?") {
            return Ok(test);
        }
        let then = if self.peek() == ":" {
            let value = self.rvalue(test)?;
            test = self.temporary(value)?;
            self.object(self.tree.objects.len() - 1, test.span)
        } else {
            self.expression()?
        };
        self.expect(":")?;
        let otherwise = self.nested(Self::conditional)?;
        self.choose(test, then, otherwise)
    }

    /// Reads operands joined by operators that bind tighter than `floor`.
    fn operators(&mut self, floor: u8) -> Parsed<Expr> {
        let mut left = self.unary()?;
        // In an annotation, `a < b < c` compares `b` twice.
        let mut middle: Option<Expr> = None;
        while let Some((operator, mut level)) = infix(self.peek()) {
            if self.logic && matches!(operator, Infix::Compare(_)) {
                level = 9;
            }
            if level <= floor || level <= 2 && !self.logic {
                break;
            }
            self.at += 1;
            self.deepen()?;
            let level = level - u8::from(matches!(operator, Infix::Implies));
            let right = self.nested(|parser| parser.operators(level))?;
            let chained = middle.take();
            left = match operator {
                Infix::Compute(op) => self.binary(op, left, right)?,
                Infix::And => self.logical(ExprKind::And, left, right)?,
                Infix::Or => self.logical(ExprKind::Or, left, right)?,
                Infix::Compare(op) => {
                    if self.logic && matches!(infix(self.peek()), Some((Infix::Compare(_), _))) {
                        self.spend(size(&right))?;
                        middle = Some(right.clone());
                    }
                    match chained {
                        Some(chained) => {
                            let link = self.compare(op, chained, right)?;
                            self.logical(ExprKind::And, left, link)?
                        }
                        None => self.compare(op, left, right)?,
                    }
                }
                Infix::Implies | Infix::Equivalent => {
                    let span = join(&left, &right);
                    let denied = self.not(left, span)?;
                    if let Infix::Implies = operator {
                        self.logical(ExprKind::Or, denied, right)?
                    } else {
                        let other = self.not(right, span)?;
                        self.compare(Op::Eq, denied, other)?
                    }
                }
            };
        }
        Ok(left)
    }

    pub(super) fn unary(&mut self) -> Parsed<Expr> {
        let (start, operator) = (self.at, self.peek());
        match operator {
            "&&" => return Err(self.unsupported(start, "the address of a label")),
            "__real" | "__real__" | "__imag" | "__imag__" => {
                return Err(self.unsupported(start, "a complex number"));
            }
            "(" if self.starts_type(1) => return self.nested(Self::cast_or_literal),
            "sizeof" | "_Alignof" | "__alignof__" | "__alignof" => {
                return self.nested(Self::measure);
            }
            "++" | "--" | "&" | "*" | "+" | "-" | "~" | "!" | "__extension__" => self.at += 1,
            _ => {
                let operand = self.primary()?;
                return self.nested(|parser| parser.postfix(operand));
            }
        }
        let operand = self.nested(Self::unary)?;
        let span = self.since(start);
        let mut result = match operator {
            "++" => self.update(Binary::Add, operand, self.int(1, span), false)?,
            "--" => self.update(Binary::Sub, operand, self.int(1, span), false)?,
            "&" => self.address(operand)?,
            "*" => self.deref(operand, span)?,
            "!" => self.not(operand, span)?,
            "+" => self.promote(operand)?,
            "-" => {
                let (operand, _) = self.balance(operand, self.int(0, span))?;
                let ty = operand.ty.unqualified();
                Expr::new(ExprKind::Negate(Box::new(operand)), ty, span)
            }
            "~" => {
                let operand = self.promote_integer(operand)?;
                let ty = operand.ty.unqualified();
                Expr::new(ExprKind::Complement(Box::new(operand)), ty, span)
            }
            _ => operand,
        };
        result.span = span;
        Ok(result)
    }

    fn parenthesized_type(&mut self) -> Parsed<Type> {
        self.expect("(")?;
        let ty = self.type_name()?;
        self.expect(")")?;
        Ok(ty)
    }

    fn cast_or_literal(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let ty = self.parenthesized_type()?;
        if !self.lengths.is_empty() {
            return Err(self.unsupported(start, "a variable length in a cast"));
        } else if self.peek() != "{" {
            let operand = self.unary()?;
            let cast = self.cast(operand, &ty)?;
            return Ok(Expr {
                span: self.since(start),
                ty: Type { constant: false, ..cast.ty.clone() },
                ..cast
            });
        }
        let id = self.add_object("", ty);
        let assignments = self.initializer(id, start)?;
        let literal = self.unnamed(id, assignments, self.since(start));
        self.postfix(literal)
    }

    /// Reads `sizeof` or `_Alignof`.
    fn measure(&mut self) -> Parsed<Expr> {
        let (start, lengths) = (self.at, self.lengths.len());
        let is_size = self.advance() == "sizeof";
        let named = (self.peek() == "(" && self.starts_type(1)).then(|| self.parenthesized_type());
        let ty = match named.transpose()? {
            Some(ty) if self.peek() != "{" => ty,
            _ => {
                self.at = start + 1;
                self.unary().and_then(|operand| self.type_of(operand))?
            }
        };
        let span = self.since(start);
        if is_size {
            let size = self.size_of(&ty, span)?;
            let (ty, lengths) = (size.ty.clone(), self.lengths.split_off(lengths));
            return Ok(match lengths[..] {
                [] => size,
                _ => Expr::new(ExprKind::Block(lengths, Some(Box::new(size))), ty, span),
            });
        }
        let mut tokens = self.tree.tokens.list[start..self.at].iter();
        let is_usual = !tokens.any(|own| self.realigned.contains(own.text));
        let layout = self.tree.types.layout(ty.element()).filter(|_| is_usual);
        let kind = layout.map_or(ExprKind::Unknown, |layout| ExprKind::Int(layout.align.into()));
        Ok(Expr::new(kind, self.machine.word(false).into(), span))
    }

    pub(super) fn postfix(&mut self, mut operand: Expr) -> Parsed<Expr> {
        let start = operand.span.start;
        while matches!(self.peek(), "[" | "(" | "." | "->" | "++" | "--") {
            self.deepen()?;
            operand = match self.advance() {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    self.index(operand, index, self.since(start))?
                }
                "(" => {
                    let arguments = self.arguments()?;
                    self.call(operand, arguments, self.since(start))?
                }
                "++" => self.update(Binary::Add, operand, self.int(1, self.since(start)), true)?,
                "--" => self.update(Binary::Sub, operand, self.int(1, self.since(start)), true)?,
                operator => {
                    let name = self.name()?;
                    let span = self.since(start);
                    let base = if operator == "->" { self.deref(operand, span)? } else { operand };
                    self.member(base, name, span)?
                }
            };
        }
        Ok(operand)
    }

    /// Reads the arguments of a call, and its closing parenthesis.
    pub(super) fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            arguments.push(self.assignment()?);
        }
        Ok(arguments)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let start = self.at;
        match self.token().class {
            Class::Number => self.number(),
            Class::Character => self.character(),
            Class::String => {
                let (units, ty) = self.string()?;
                self.string_object(&units, ty, self.since(start))
            }
            _ if self.is_name() => self.named(),
            _ if self.eat("(") => {
                let is_block = self.peek() == "{" && self.function.is_some();
                let inner =
                    if is_block { self.statement_expression()? } else { self.expression()? };
                self.expect(")")?;
                Ok(Expr { span: self.since(start), ..inner })
            }
            _ => Err(self.expected("an expression")),
        }
    }

    fn statement_expression(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let mut statements = self.scoped(Self::block)?;
        let value = match statements.pop() {
            Some(Stmt { kind: StmtKind::Expr(value), .. }) => Some(Box::new(value)),
            last => {
                statements.extend(last);
                None
            }
        };
        let ty = value.as_ref().map_or(Type::VOID, |value| value.ty.unqualified());
        Ok(Expr::new(ExprKind::Block(statements, value), ty, self.since(start)))
    }

    fn named(&mut self) -> Parsed<Expr> {
        let start = self.at;
        let name = self.advance();
        let span = self.since(start);
        if let Some(special) = self.nested(|parser| parser.special(name, start))? {
            return Ok(special);
        }
        let id = match self.lookup(name).cloned() {
            Some(Symbol::Object(id)) => return Ok(self.object(id, span)),
            Some(Symbol::Constant(value, ty)) => {
                return Ok(Expr::new(ExprKind::Int(value), ty.into(), span));
            }
            Some(Symbol::Typedef(_)) => {
                return Err(
                    self.error_at(start, format!("expected a value, found the type `{name}`"))
                );
            }
            Some(Symbol::Routine(id)) => id,
            None if self.peek() == "(" && !self.logic => self.declare_implicitly(name, start),
            None => return Err(self.error_at(start, format!("`{name}` is not declared"))),
        };
        self.tree.routines[id].is_used = true;
        Ok(Expr::new(ExprKind::Routine(id), self.tree.routines[id].ty.clone(), span))
    }
}
