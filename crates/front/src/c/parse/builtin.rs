//! Names that mean something without a declaration.

use std::rc::Rc;

use invaria_logic::Op;

use super::declarator::Declared;
use super::{Parsed, Parser, Symbol};
use crate::c::tree::{Binary, Expr, ExprKind, RoutineId, Stmt, StmtKind};
use crate::c::types::{Kind, Precision, Rank, Signature, Type};

impl<'a> Parser<'a> {
    /// Reads the rest of a form that starts with `name` and is not a plain name or call.
    pub(super) fn special(&mut self, name: &'a str, start: usize) -> Parsed<Option<Expr>> {
        let expr = match name {
            _ if name.starts_with('\\') => self.logical_form(name, start)?,
            "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => {
                let own = self.routine.map(|id| &self.tree.routines[id].name);
                let units: Vec<_> = own.iter().flat_map(|own| own.bytes()).map(u32::from).collect();
                self.string_object(&units, self.machine.char(), self.since(start))?
            }
            "NULL" if self.lookup(name).is_none() => {
                self.cast(self.int(0, self.since(start)), &Type::VOID.pointer())?
            }
            "setjmp" | "_setjmp" | "sigsetjmp" | "__sigsetjmp" | "__builtin_setjmp" | "vfork"
            | "getcontext" | "swapcontext" => return Err(self.unsupported(start, name)),
            "_Generic" => self.generic()?,
            "__builtin_offsetof" => {
                self.expect("(")?;
                let ty = self.type_name()?.pointer();
                self.expect(",")?;
                let (name, span) = (self.name()?, self.since(start));
                let null = self.cast(self.int(0, span), &ty)?;
                let whole = self.deref(null, span)?;
                let member = self.member(whole, name, span)?;
                let member = self.postfix(member)?;
                self.expect(")")?;
                let address = self.address(member)?;
                let offset = self.tree.types.constant(&address);
                let ty = self.machine.word(false).into();
                Expr::new(offset.map_or(ExprKind::Unknown, ExprKind::Int), ty, span)
            }
            "__builtin_types_compatible_p" => {
                self.expect("(")?;
                let first = self.type_name()?;
                self.expect(",")?;
                let [a, b] = [first, self.type_name()?].map(|own| own.qualified(true, true));
                let same = a.is_compatible(&b);
                self.expect(")")?;
                self.int(i32::from(same), self.since(start))
            }
            "__builtin_va_arg" => {
                self.expect("(")?;
                let list = Box::new(self.assignment()?);
                self.expect(",")?;
                let (ty, span) = (self.type_name()?, self.since(start));
                self.expect(")")?;
                let value = Box::new(Expr::new(ExprKind::Unknown, ty.clone(), span));
                Expr::new(ExprKind::Comma(list, value), ty, span)
            }
            "__builtin_va_start" | "__builtin_va_end" | "__builtin_va_copy" => {
                // What is taken from a list is not modelled, so only the effects of the operands count.
                self.expect("(")?;
                let evaluate = |own: Expr| Stmt { span: own.span, kind: StmtKind::Expr(own) };
                let operands = self.arguments()?.into_iter().filter(|own| !own.pure).map(evaluate);
                Expr::new(ExprKind::Block(operands.collect(), None), Type::VOID, self.since(start))
            }
            "__builtin_constant_p" => {
                self.skip_brackets()?;
                self.truth(ExprKind::Unknown, self.since(start))
            }
            "__builtin_add_overflow" => self.overflowing(Binary::Add)?,
            "__builtin_sub_overflow" => self.overflowing(Binary::Sub)?,
            "__builtin_mul_overflow" => self.overflowing(Binary::Mul)?,
            "__builtin_expect" | "__builtin_choose_expr" => {
                self.expect("(")?;
                match (name, &self.arguments()?[..]) {
                    ("__builtin_expect", [value, _]) => {
                        self.cast(value.clone(), &self.machine.integer(Rank::Long, true).into())?
                    }
                    (_, [test, a, b]) if let Some(test) = self.tree.types.constant(test) => {
                        if test.is_zero() { b } else { a }.clone()
                    }
                    _ => return Err(self.unsupported(start, name)),
                }
            }
            _ if ["__atomic_", "__sync_", "__c11_atomic_"]
                .iter()
                .any(|own| name.starts_with(own)) =>
            {
                return Err(self.unsupported(start, "an atomic operation"));
            }
            _ if name.starts_with("__builtin_") && self.library_type(name).is_none() => {
                return Err(self.unsupported(start, name));
            }
            _ => return Ok(None),
        };
        Ok(Some(Expr { span: self.since(start), ..expr }))
    }

    /// `(a, b, p)` stores the wrapped result of `op` at `p`, and tells whether it differs from the exact one.
    fn overflowing(&mut self, op: Binary) -> Parsed<Expr> {
        self.expect("(")?;
        let arguments = <[Expr; 3]>::try_from(self.arguments()?);
        let [a, b, pointer] =
            arguments.map_err(|_| self.error_at(self.at - 1, "expected three arguments"))?;
        let span = pointer.span;
        let a = self.cast(a, &self.machine.integer(Rank::Exact, true).into())?;
        let exact = self.binary(op, a, b)?;
        let exact = self.temporary(exact)?;
        let again = self.object(self.tree.objects.len() - 1, span);
        let target = self.deref(pointer, span)?;
        let stored = self.assign(target, exact)?;
        self.compare(Op::Ne, stored, again)
    }

    fn generic(&mut self) -> Parsed<Expr> {
        let start = self.at;
        self.expect("(")?;
        let control = self.assignment()?;
        let control = self.rvalue(control)?.ty;
        let (mut chosen, mut default) = (None, None);
        while self.eat(",") {
            let ty = if self.eat("default") { None } else { Some(self.type_name()?) };
            self.expect(":")?;
            let value = self.assignment()?;
            match ty {
                None => default = Some(value),
                Some(ty) if ty.is_compatible(&control.unqualified()) => chosen = Some(value),
                Some(_) => {}
            }
        }
        self.expect(")")?;
        chosen.or(default).ok_or_else(|| self.unsupported(start, "this selection"))
    }

    /// Declares a function that is called without a declaration.
    pub(super) fn declare_implicitly(&mut self, name: &'a str, at: usize) -> RoutineId {
        let known = self.library_type(name);
        let signature = known.unwrap_or_else(|| {
            let suffix = name.rsplit_once("nondet_").map_or("", |(_, suffix)| suffix);
            let result = self.nondet_type(suffix).unwrap_or(self.machine.int().into());
            Signature { result, parameters: None }
        });
        if let Some(Symbol::Routine(id)) = self.linked.get(name) {
            return *id;
        }
        let ty = Kind::Function(Rc::new(signature)).into();
        let declared = Declared { name, at, ty, attributes: Default::default(), parameters: None };
        let id = self.declare_routine(&declared, false);
        self.tree.routines[id].is_undeclared = true;
        id
    }

    /// The type that the end of a name such as `__VERIFIER_nondet_uint` stands for.
    fn nondet_type(&self, suffix: &str) -> Option<Type> {
        let rank = match suffix.strip_prefix('u').unwrap_or(suffix) {
            "float" => return Some(Kind::Float(Precision::Single).into()),
            "double" => return Some(Kind::Float(Precision::Double).into()),
            "pointer" => return Some(Type::VOID.pointer()),
            "size_t" => return Some(self.machine.word(false).into()),
            "bool" => return Some(self.machine.integer(Rank::Bool, false).into()),
            "char" if suffix == "char" => return Some(self.machine.char().into()),
            "char" => Rank::Byte,
            "short" => Rank::Short,
            "int" | "nsigned" => Rank::Int,
            "long" => Rank::Long,
            "longlong" => Rank::LongLong,
            "int128" => Rank::Int128,
            _ => return None,
        };
        Some(self.machine.integer(rank, !suffix.starts_with('u')).into())
    }

    /// The prototype that compilers assume for a function of the C library.
    fn library_type(&self, name: &str) -> Option<Signature> {
        // The result comes first.
        let letters = match name.strip_prefix("__builtin_").unwrap_or(name) {
            "abort" | "unreachable" | "trap" => "v",
            "exit" => "vi",
            "abs" => "ii",
            "labs" => "ll",
            "llabs" => "LL",
            "malloc" | "alloca" => "pz",
            "calloc" => "pzz",
            "realloc" => "ppz",
            "free" => "vp",
            "memcpy" | "memmove" => "ppcz",
            "memset" => "ppiz",
            "memcmp" => "iccz",
            "strlen" => "zc",
            "strcmp" => "icc",
            "strncmp" => "iccz",
            "strcpy" | "strcat" => "ppc",
            "strncpy" | "mempcpy" => "ppcz",
            "strchr" | "strrchr" => "pci",
            "printf" | "puts" => "ic",
            "sprintf" => "ipc",
            "snprintf" => "ipzc",
            "prefetch" if name != "prefetch" => "vc",
            "sqrt" | "fabs" | "floor" | "ceil" | "round" | "trunc" | "exp" | "log" | "log2"
            | "sin" | "cos" | "tan" => "dd",
            "pow" | "fmod" | "fmin" | "fmax" => "ddd",
            "sqrtf" | "fabsf" => "ff",
            "inf" | "huge_val" => "d",
            "inff" | "huge_valf" => "f",
            "nan" => "dc",
            "nanf" => "fc",
            "bswap16" if name != "bswap16" => "ss",
            "bswap32" if name != "bswap32" => "uu",
            "bswap64" if name != "bswap64" => "UU",
            own if own != name
                && ["popcount", "clz", "ctz", "ffs", "parity", "is", "signbit"]
                    .iter()
                    .any(|start| own.starts_with(start)) =>
            {
                "i"
            }
            _ => return None,
        };
        let mut types = letters.chars().map(|letter| match letter {
            'v' => Type::VOID,
            'p' => Type::VOID.pointer(),
            'c' => Type::VOID.qualified(true, false).pointer(),
            'd' => Kind::Float(Precision::Double).into(),
            'f' => Kind::Float(Precision::Single).into(),
            'z' => self.machine.word(false).into(),
            's' => self.machine.integer(Rank::Short, false).into(),
            'l' => self.machine.integer(Rank::Long, true).into(),
            'L' | 'U' => self.machine.integer(Rank::LongLong, letter == 'L').into(),
            _ => self.machine.integer(Rank::Int, letter == 'i').into(),
        });
        Some(Signature { result: types.next()?, parameters: Some(types.collect()) })
    }
}
