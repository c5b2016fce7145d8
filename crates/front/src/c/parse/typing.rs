//! Builds expressions by C's typing rules, with each implicit conversion as a node.

use invaria_logic::Op;

use super::{Fault, Parsed, Parser};
use crate::c::lexer::Span;
use crate::c::tree::{Binary, Expr, ExprKind, ObjectId, Stmt, StmtKind};
use crate::c::types::{Kind, Length, Precision, Rank, Type};

pub fn join(a: &Expr, b: &Expr) -> Span {
    Span { start: a.span.start.min(b.span.start), end: a.span.end.max(b.span.end) }
}

impl Parser<'_> {
    fn mistyped(&self, expr: &Expr, wanted: &str) -> Fault {
        let message = format!("`{}` is not {wanted}", self.tree.tokens.text(expr.span));
        self.error_at(expr.span.start, message)
    }

    /// `expr` as a value: an array or a function stands for its address.
    pub(super) fn rvalue(&mut self, expr: Expr) -> Parsed<Expr> {
        match expr.ty.kind.clone() {
            Kind::Array(element, _) => {
                let address = self.address(expr)?;
                self.cast(address, &Kind::Pointer(element).into())
            }
            Kind::Function(_) => self.address(expr),
            Kind::Unsupported(what) => Err(self.unsupported(expr.span.start, what)),
            _ => Ok(expr),
        }
    }

    pub(super) fn scalar(&mut self, expr: Expr) -> Parsed<Expr> {
        let expr = self.rvalue(expr)?;
        if expr.ty.is_scalar() { Ok(expr) } else { Err(self.mistyped(&expr, "a scalar")) }
    }

    pub(super) fn address(&mut self, place: Expr) -> Parsed<Expr> {
        let (ty, span) = (place.ty.clone().pointer(), place.span);
        match place.kind {
            ExprKind::Deref(pointer) => return Ok(Expr { span, ..*pointer }),
            ExprKind::Index(array, index) => return self.binary(Binary::Add, *array, *index),
            ExprKind::Routine(_) => {}
            _ if place.is_lvalue() => {}
            _ => return Err(self.mistyped(&place, "something that has an address")),
        }
        let mut whole = &place;
        while let ExprKind::Member(base, _) | ExprKind::Index(base, _) = &whole.kind {
            whole = base;
        }
        if let ExprKind::Object(id) | ExprKind::Temporary(id, _) = whole.kind {
            self.tree.objects[id].address_taken = true;
        }
        Ok(Expr::new(ExprKind::Address(Box::new(place)), ty, span))
    }

    pub(super) fn deref(&mut self, pointer: Expr, span: Span) -> Parsed<Expr> {
        let pointer = self.rvalue(pointer)?;
        let ty = pointer.ty.pointee().ok_or_else(|| self.mistyped(&pointer, "a pointer"))?.clone();
        Ok(Expr::new(ExprKind::Deref(Box::new(pointer)), ty, span))
    }

    pub(super) fn index(&mut self, base: Expr, index: Expr, span: Span) -> Parsed<Expr> {
        if let Kind::Array(element, _) = base.ty.kind.clone()
            && index.ty.integer().is_some()
            && !matches!(base.kind, ExprKind::Deref(_))
        {
            let kind = ExprKind::Index(Box::new(base), Box::new(index));
            return Ok(Expr::new(kind, (*element).clone(), span));
        }
        let address = self.binary(Binary::Add, base, index)?;
        self.deref(address, span)
    }

    /// The numbers of the fields that lead to `name`, through anonymous structs and unions.
    pub(super) fn field_path(&self, ty: &Type, name: &str, at: usize) -> Parsed<Vec<usize>> {
        let fields = self.tree.types.record(ty).map_or(&[][..], |record| &record.fields);
        let path = fields.iter().enumerate().find_map(|(number, field)| match &*field.name {
            "" => Some([vec![number], self.field_path(&field.ty, name, at).ok()?].concat()),
            own => (own == name).then(|| vec![number]),
        });
        path.ok_or_else(|| self.error_at(at, format!("there is no member `{name}` here")))
    }

    pub(super) fn member(&mut self, mut base: Expr, name: &str, span: Span) -> Parsed<Expr> {
        let path = self.field_path(&base.ty, name, span.end - 1)?;
        if !base.is_lvalue() {
            base = self.temporary(base)?;
        }
        for number in path {
            let field = self.tree.types.record(&base.ty).map(|record| &record.fields[number].ty);
            let ty = field.unwrap_or(&Type::VOID).qualified(base.ty.constant, base.ty.volatile);
            base = Expr::new(ExprKind::Member(Box::new(base), number), ty, span);
        }
        Ok(base)
    }

    /// An object without a name that starts as `value`.
    pub(super) fn temporary(&mut self, value: Expr) -> Parsed<Expr> {
        let (ty, span) = (value.ty.unqualified(), value.span);
        let id = self.add_object("", ty);
        let assignment = self.assign(self.object(id, span), value)?;
        Ok(self.unnamed(id, vec![assignment], span))
    }

    /// The object `id`, which has no name and which `assignments` set.
    pub(super) fn unnamed(&mut self, id: ObjectId, assignments: Vec<Expr>, span: Span) -> Expr {
        let object = self.object(id, span);
        if self.function.is_none() {
            self.tree.objects[id].initializer = assignments;
            return object;
        }
        let declaration = Stmt { kind: StmtKind::Declare(id, Some(assignments)), span };
        Expr::new(ExprKind::Temporary(id, Box::new(declaration)), object.ty, span)
    }

    pub(super) fn cast(&mut self, expr: Expr, ty: &Type) -> Parsed<Expr> {
        let expr = self.rvalue(expr)?;
        let (ty, span) = (ty.unqualified(), expr.span);
        match (&expr.ty.kind, &ty.kind) {
            (from, to) if from == to => return Ok(expr),
            (_, Kind::Unsupported(what)) => return Err(self.unsupported(span.start, what)),
            (Kind::Record(_), Kind::Record(_)) if self.tree.types.alike(&expr.ty, &ty) => {
                return Ok(expr);
            }
            (_, Kind::Record(id)) if self.tree.types.records[*id].is_union => {
                return Err(self.unsupported(span.start, "a conversion to a union"));
            }
            (_, Kind::Void)
            | (Kind::Int(_) | Kind::Float(_), Kind::Int(_) | Kind::Float(_))
            | (Kind::Int(_) | Kind::Pointer(_), Kind::Int(_) | Kind::Pointer(_)) => {}
            _ => return Err(self.mistyped(&expr, "of a type that can be converted here")),
        }
        let is_offset = expr.ty.pointee().is_some() && ty.integer().is_some();
        let is_literal = matches!(expr.kind, ExprKind::Int(_)) && ty.integer().is_some();
        let cast = Expr::new(ExprKind::Cast(Box::new(expr)), ty, span);
        let known = (is_offset || is_literal).then(|| self.tree.types.constant(&cast)).flatten();
        Ok(match known {
            Some(value) => Expr::new(ExprKind::Int(value), cast.ty, span),
            None => cast,
        })
    }

    /// The integer promotions.
    pub(super) fn promote(&mut self, expr: Expr) -> Parsed<Expr> {
        let expr = self.rvalue(expr)?;
        let ty = match expr.ty.integer() {
            Some(_) if self.logic => self.machine.integer(Rank::Exact, true),
            Some(integer) => self.machine.promote(integer),
            None => return Ok(expr),
        };
        self.cast(expr, &ty.into())
    }

    pub(super) fn promote_integer(&mut self, expr: Expr) -> Parsed<Expr> {
        let expr = self.promote(expr)?;
        if expr.ty.integer().is_some() { Ok(expr) } else { Err(self.mistyped(&expr, "an integer")) }
    }

    /// The usual arithmetic conversions.
    pub(super) fn balance(&mut self, a: Expr, b: Expr) -> Parsed<(Expr, Expr)> {
        let (a, b) = (self.promote(a)?, self.promote(b)?);
        let ty = match (&a.ty.kind, &b.ty.kind) {
            (Kind::Int(a), Kind::Int(b)) => Kind::Int(self.machine.common(*a, *b)),
            (Kind::Float(a), Kind::Float(b)) => Kind::Float(*a.max(b)),
            (Kind::Float(own), Kind::Int(_)) | (Kind::Int(_), Kind::Float(own)) => {
                Kind::Float(*own)
            }
            _ => return Err(self.mistyped(if a.ty.is_arithmetic() { &b } else { &a }, "a number")),
        };
        let ty = ty.into();
        Ok((self.cast(a, &ty)?, self.cast(b, &ty)?))
    }

    pub(super) fn binary(&mut self, op: Binary, a: Expr, b: Expr) -> Parsed<Expr> {
        let (a, b) = (self.rvalue(a)?, self.rvalue(b)?);
        let span = join(&a, &b);
        let (a, b) = match (op, a.ty.pointee().is_some(), b.ty.pointee().is_some()) {
            (Binary::Add, false, true) => return self.offset(op, b, a, span),
            (Binary::Add | Binary::Sub, true, false) => return self.offset(op, a, b, span),
            (Binary::Sub, true, true) => {
                let a = self.sized_pointer(a)?;
                let b = self.cast(b, &a.ty)?;
                let kind = ExprKind::Distance(Box::new(a), Box::new(b));
                return Ok(Expr::new(kind, self.machine.word(true).into(), span));
            }
            (Binary::Shl | Binary::Shr, ..) => (self.promote_integer(a)?, self.promote_integer(b)?),
            (Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, ..) => self.balance(a, b)?,
            _ => {
                let (a, b) = (self.promote_integer(a)?, self.promote_integer(b)?);
                self.balance(a, b)?
            }
        };
        let ty = a.ty.unqualified();
        Ok(Expr::new(ExprKind::Binary(op, Box::new(a), Box::new(b)), ty, span))
    }

    /// GCC counts a `void *` in bytes.
    fn sized_pointer(&mut self, pointer: Expr) -> Parsed<Expr> {
        match pointer.ty.pointee().map(|pointee| &pointee.kind) {
            Some(Kind::Void) => self.cast(pointer, &Type::from(self.machine.char()).pointer()),
            _ => Ok(pointer),
        }
    }

    fn offset(&mut self, op: Binary, pointer: Expr, count: Expr, span: Span) -> Parsed<Expr> {
        let ty = pointer.ty.unqualified();
        let (pointer, count) = (self.sized_pointer(pointer)?, self.promote_integer(count)?);
        let own = pointer.ty.unqualified();
        self.cast(
            Expr::new(ExprKind::Offset(op, Box::new(pointer), Box::new(count)), own, span),
            &ty,
        )
    }

    /// Brings two operands, of which one at least is a pointer, to one type.
    fn balance_pointers(&mut self, a: Expr, b: Expr) -> Parsed<(Expr, Expr)> {
        let is_null = |expr: &Expr| {
            let is_zero = self.tree.types.constant(expr).is_some_and(|own| own.is_zero());
            is_zero && expr.ty.pointee() == Some(&Type::VOID)
        };
        let weight = |expr: &Expr| match expr.ty.pointee() {
            None => 0,
            Some(_) if is_null(expr) => 1,
            Some(pointee) => 2 + u8::from(pointee.kind == Kind::Void),
        };
        let (first, second) =
            if weight(&a) >= weight(&b) { (&a.ty, &b.ty) } else { (&b.ty, &a.ty) };
        let ty = match (first.pointee(), second.pointee().map(Type::element)) {
            (Some(own), Some(other)) => own.qualified(other.constant, other.volatile).pointer(),
            _ => first.clone(),
        };
        Ok((self.cast(a, &ty)?, self.cast(b, &ty)?))
    }

    pub(super) fn compare(&mut self, op: Op, a: Expr, b: Expr) -> Parsed<Expr> {
        let (a, b) = (self.scalar(a)?, self.scalar(b)?);
        let span = join(&a, &b);
        let are_numbers = a.ty.is_arithmetic() && b.ty.is_arithmetic();
        let (a, b) = if are_numbers { self.balance(a, b)? } else { self.balance_pointers(a, b)? };
        Ok(self.truth(ExprKind::Compare(op, Box::new(a), Box::new(b)), span))
    }

    pub(super) fn truth(&self, kind: ExprKind, span: Span) -> Expr {
        Expr::new(kind, self.machine.int().into(), span)
    }

    pub(super) fn not(&mut self, operand: Expr, span: Span) -> Parsed<Expr> {
        let operand = self.scalar(operand)?;
        Ok(self.truth(ExprKind::Not(Box::new(operand)), span))
    }

    /// `a && b` or `a || b`, as `build` says.
    pub(super) fn logical(
        &mut self,
        build: fn(Box<Expr>, Box<Expr>) -> ExprKind,
        a: Expr,
        b: Expr,
    ) -> Parsed<Expr> {
        let span = join(&a, &b);
        let (a, b) = (self.scalar(a)?, self.scalar(b)?);
        Ok(self.truth(build(Box::new(a), Box::new(b)), span))
    }

    pub(super) fn choose(&mut self, test: Expr, a: Expr, b: Expr) -> Parsed<Expr> {
        let span = join(&test, &b);
        let (test, a, b) = (self.scalar(test)?, self.rvalue(a)?, self.rvalue(b)?);
        let (a, b) = if a.ty.is_arithmetic() && b.ty.is_arithmetic() {
            self.balance(a, b)?
        } else if a.ty.is_scalar() && b.ty.is_scalar() {
            self.balance_pointers(a, b)?
        } else {
            let ty = if b.ty.kind == Kind::Void { Type::VOID } else { a.ty.clone() };
            (self.cast(a, &ty)?, self.cast(b, &ty)?)
        };
        let ty = a.ty.unqualified();
        Ok(Expr::new(ExprKind::Conditional(Box::new(test), Box::new(a), Box::new(b)), ty, span))
    }

    fn assignable(&self, target: &Expr) -> Parsed<Type> {
        if !target.is_lvalue() || target.ty.is_array() {
            return Err(self.mistyped(target, "something that can be assigned"));
        }
        Ok(target.ty.unqualified())
    }

    pub(super) fn assign(&mut self, target: Expr, value: Expr) -> Parsed<Expr> {
        let (ty, span) = (self.assignable(&target)?, join(&target, &value));
        let value = self.cast(value, &ty)?;
        if let ExprKind::Object(id) = target.kind {
            // A variable of the library that the program sets is no longer the library's alone.
            let object = &mut self.tree.objects[id];
            object.address_taken |= !object.is_defined;
        }
        Ok(Expr::new(ExprKind::Assign(Box::new(target), Box::new(value)), ty, span))
    }

    /// `target op= operand`.
    pub(super) fn update(
        &mut self,
        op: Binary,
        target: Expr,
        operand: Expr,
        yields_previous: bool,
    ) -> Parsed<Expr> {
        let (ty, span) = (self.assignable(&target)?, join(&target, &operand));
        let operand = self.rvalue(operand)?;
        let stand_in = |number, own: &Expr| {
            Expr::new(ExprKind::Operand(number), own.ty.unqualified(), own.span)
        };
        let value = self.binary(op, stand_in(0, &target), stand_in(1, &operand))?;
        let [target, operand, value] = [target, operand, self.cast(value, &ty)?].map(Box::new);
        Ok(Expr::new(ExprKind::Update { target, operand, value, yields_previous }, ty, span))
    }

    pub(super) fn call(&mut self, callee: Expr, arguments: Vec<Expr>, span: Span) -> Parsed<Expr> {
        let is_direct = matches!(callee.kind, ExprKind::Routine(_));
        let callee = if is_direct { callee } else { self.rvalue(callee)? };
        let signature = callee.ty.pointee().unwrap_or(&callee.ty).signature().cloned();
        let signature = signature.ok_or_else(|| self.mistyped(&callee, "a function"))?;
        let parameters = signature.parameters.as_deref().unwrap_or_default();
        if arguments.len() < parameters.len() {
            return Err(self.error_at(span.start, "this call has too few arguments"));
        }
        let convert = |(number, argument): (usize, Expr)| match parameters.get(number) {
            Some(ty) => self.cast(argument, ty),
            None if argument.ty.kind == Kind::Float(Precision::Single) => {
                self.cast(argument, &Kind::Float(Precision::Double).into())
            }
            None => self.promote(argument),
        };
        let arguments = arguments.into_iter().enumerate().map(convert).collect::<Parsed<_>>()?;
        Ok(Expr::new(ExprKind::Call(Box::new(callee), arguments), signature.result.clone(), span))
    }

    /// The type of the operand of `sizeof` or `typeof`, which C evaluates if its size varies.
    pub(super) fn type_of(&self, operand: Expr) -> Parsed<Type> {
        if operand.ty.is_variable() && !operand.pure {
            return Err(self.unsupported(operand.span.start, "an effect in this operand"));
        }
        Ok(operand.ty)
    }

    pub(super) fn size_of(&mut self, ty: &Type, span: Span) -> Parsed<Expr> {
        let word = Type::from(self.machine.word(false));
        let length = match (self.tree.types.size(ty), &ty.kind) {
            (Some(size), _) => return Ok(Expr::new(ExprKind::Int(size.into()), word, span)),
            (_, Kind::Array(_, Length::Variable(holder))) => self.object(*holder, span),
            (_, Kind::Array(_, Length::Fixed(length))) => {
                Expr::new(ExprKind::Int((*length).into()), word, span)
            }
            _ => return Ok(Expr::new(ExprKind::Unknown, word, span)),
        };
        let Kind::Array(element, _) = &ty.kind else { return Ok(length) };
        let each = self.size_of(element, span)?;
        self.binary(Binary::Mul, length, each)
    }
}
