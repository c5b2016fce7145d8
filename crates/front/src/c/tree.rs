//! A linked program with its names resolved, its types known and its conversions spelled out.

use invaria_base::Diagnostic;
use invaria_math::{Int, Rat};

use super::lexer::{Span, Tokens};
use super::types::{Type, Types};

pub type ObjectId = usize;
pub type RoutineId = usize;
pub type LabelId = usize;

pub struct Tree<'a> {
    pub tokens: Tokens<'a>,
    pub types: Types,
    pub objects: Vec<Object>,
    pub routines: Vec<Routine>,
    pub warnings: Vec<Diagnostic>,
}

/// A variable, a string literal or a compound literal.
#[derive(Debug)]
pub struct Object {
    /// Empty if the source has none for it.
    pub name: String,
    pub ty: Type,
    /// The function that declares it.
    pub owner: Option<RoutineId>,
    /// How many blocks enclose it. The outermost block of a function is 1.
    pub depth: usize,
    /// Whether it lives as long as the program.
    pub is_static: bool,
    /// Whether other translation units can name it.
    pub is_external: bool,
    pub is_defined: bool,
    /// Whether its address is null if nothing defines it.
    pub is_weak: bool,
    pub address_taken: bool,
    /// What the linker makes it stand for.
    pub alias: Option<ObjectId>,
    /// For a static object, the assignments that follow its zeroing.
    pub initializer: Vec<Expr>,
}

/// A C function.
#[derive(Debug)]
pub struct Routine {
    pub name: String,
    pub ty: Type,
    /// The token of its name.
    pub at: usize,
    /// The first token of its definition.
    pub start: usize,
    /// Whether only calls declare it.
    pub is_undeclared: bool,
    pub is_static: bool,
    /// Whether a system header declares it.
    pub is_system: bool,
    pub never_returns: bool,
    /// Whether the run time calls it, as it does a constructor.
    pub is_implicit: bool,
    /// Whether its address is null if nothing defines it.
    pub is_weak: bool,
    /// What the linker makes it stand for.
    pub alias: Option<RoutineId>,
    /// Whether an expression names it.
    pub is_used: bool,
    pub parameter_names: Vec<String>,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Missing,
    Defined(Definition),
    /// Not modelled. It can touch only what it names and what it is given.
    Unsupported {
        objects: Vec<ObjectId>,
        routines: Vec<RoutineId>,
        cause: Diagnostic,
    },
}

#[derive(Debug)]
pub struct Definition {
    pub parameters: Vec<ObjectId>,
    /// Holds the value to return.
    pub result: ObjectId,
    pub statements: Vec<Stmt>,
    /// For each label, whether a `goto` jumps back to it.
    pub looping: Vec<bool>,
    /// What holds of the inputs when this is the entry.
    pub requires: Vec<Expr>,
    /// The texts of those that are options.
    pub assumed: Vec<String>,
    pub span: Span,
}

impl Routine {
    pub fn definition(&self) -> Option<&Definition> {
        if let Body::Defined(definition) = &self.body { Some(definition) } else { None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    Or,
    Xor,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
    /// Whether evaluating it changes nothing and reads no input.
    pub pure: bool,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Int(Int),
    /// As written, before rounding.
    Float(Rat),
    Object(ObjectId),
    Routine(RoutineId),
    Deref(Box<Expr>),
    Member(Box<Expr>, usize),
    /// An element of an array, not of a pointer.
    Index(Box<Expr>, Box<Expr>),
    /// The address of an object, a member or a function.
    Address(Box<Expr>),
    /// An object without a name, which the statement declares.
    Temporary(ObjectId, Box<Stmt>),
    Cast(Box<Expr>),
    Negate(Box<Expr>),
    Complement(Box<Expr>),
    Not(Box<Expr>),
    /// The operands have the type of the result, but for the count of a shift.
    Binary(Binary, Box<Expr>, Box<Expr>),
    Compare(invaria_logic::Op, Box<Expr>, Box<Expr>),
    /// A pointer plus or minus an integer.
    Offset(Binary, Box<Expr>, Box<Expr>),
    /// A pointer minus a pointer.
    Distance(Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Comma(Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    /// `+=`, `++` and their kin. `value` names the target and `operand` as [`ExprKind::Operand`].
    Update {
        target: Box<Expr>,
        operand: Box<Expr>,
        value: Box<Expr>,
        yields_previous: bool,
    },
    /// In an update, the value of its target (0) or of its operand (1).
    Operand(usize),
    Call(Box<Expr>, Vec<Expr>),
    /// A statement expression, and its value.
    Block(Vec<Stmt>, Option<Box<Expr>>),
    /// A value that is not modelled.
    Unknown,
    /// ACSL's `\valid`.
    Valid(Box<Slice>),
    /// ACSL's `\separated`.
    Separated(Vec<Slice>),
}

/// The elements from `first` to `last`, both included.
#[derive(Clone, Debug)]
pub struct Slice {
    pub pointer: Expr,
    pub first: Expr,
    pub last: Expr,
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Expr {
        use ExprKind::*;
        let acts =
            matches!(kind, Temporary(..) | Assign(..) | Update { .. } | Call(..) | Block(..));
        let mut expr = Expr { pure: !acts && !ty.volatile, kind, ty, span };
        expr.pure &= expr.operands().iter().all(|operand| operand.pure);
        expr
    }

    pub fn is_lvalue(&self) -> bool {
        use ExprKind::*;
        matches!(self.kind, Object(_) | Deref(_) | Member(..) | Index(..) | Temporary(..))
    }

    /// The expressions that this is made of, apart from those in statements.
    pub fn operands(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Int(_) | Float(_) | Object(_) | Routine(_) | Operand(_) | Unknown | Temporary(..) => {
                vec![]
            }
            Valid(_) | Separated(_) => vec![],
            Deref(a) | Member(a, _) | Address(a) | Cast(a) => vec![a],
            Negate(a) | Complement(a) | Not(a) => vec![a],
            Index(a, b) | Binary(_, a, b) | Compare(_, a, b) | Offset(_, a, b) => vec![a, b],
            Distance(a, b) | And(a, b) | Or(a, b) | Comma(a, b) | Assign(a, b) => vec![a, b],
            Update { target, operand, .. } => vec![target, operand],
            Conditional(a, b, c) => vec![a, b, c],
            Call(callee, arguments) => std::iter::once(&**callee).chain(arguments).collect(),
            Block(_, value) => value.as_deref().into_iter().collect(),
        }
    }

    /// This without the conversions around it.
    pub fn uncast(&self) -> &Expr {
        if let ExprKind::Cast(inner) = &self.kind { inner.uncast() } else { self }
    }

    /// The function that this calls by name, and the arguments.
    pub fn as_call(&self) -> Option<(RoutineId, &[Expr])> {
        let ExprKind::Call(callee, arguments) = &self.kind else { return None };
        if let ExprKind::Routine(id) = callee.kind { Some((id, arguments)) } else { None }
    }
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

impl Stmt {
    /// The expressions that this evaluates itself.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StmtKind::Expr(own) | StmtKind::If(own, ..) | StmtKind::Switch { value: own, .. } => {
                vec![own]
            }
            StmtKind::Declare(_, assignments) => assignments.iter().flatten().collect(),
            StmtKind::Loop { test, step, .. } => test.iter().chain(step).collect(),
            StmtKind::Return(value) => value.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// This and all the statements in it, also in its expressions, parents first.
    pub fn descendants(&self) -> Vec<&Stmt> {
        let (mut inner, mut waiting) = (Vec::new(), self.expressions());
        while let Some(expr) = waiting.pop() {
            waiting.extend(expr.operands());
            match &expr.kind {
                ExprKind::Block(statements, _) => inner.extend(statements),
                ExprKind::Temporary(_, declaration) => inner.push(declaration),
                _ => {}
            }
        }
        match &self.kind {
            StmtKind::Block(statements) => inner.extend(statements),
            StmtKind::If(_, then, otherwise) => {
                inner.extend([&**then].into_iter().chain(otherwise.as_deref()))
            }
            StmtKind::Loop { body, .. } | StmtKind::Switch { body, .. } => inner.push(body),
            _ => {}
        }
        std::iter::once(self).chain(inner.into_iter().flat_map(Stmt::descendants)).collect()
    }
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    Expr(Expr),
    /// A local comes to life. With an initializer, it is zeroed unless one assignment sets it all.
    Declare(ObjectId, Option<Vec<Expr>>),
    Block(Vec<Stmt>),
    If(Expr, Box<Stmt>, Option<Box<Stmt>>),
    Loop {
        test: Option<Expr>,
        step: Option<Expr>,
        body: Box<Stmt>,
        tests_first: bool,
    },
    Switch {
        value: Expr,
        cases: Vec<Case>,
        default: Option<LabelId>,
        body: Box<Stmt>,
    },
    Label(LabelId),
    Goto(LabelId),
    Break,
    Continue,
    /// With the assignment of the result.
    Return(Option<Expr>),
    /// An assertion in an annotation.
    Assert(Expr),
    /// Inline assembly, with what it writes and what it reads.
    Assembly {
        outputs: Vec<Expr>,
        inputs: Vec<Expr>,
    },
}

#[derive(Clone, Debug)]
pub struct Case {
    pub low: Int,
    pub high: Int,
    pub label: LabelId,
}

impl Tree<'_> {
    pub fn linked_object(&self, id: ObjectId) -> ObjectId {
        self.objects[id].alias.unwrap_or(id)
    }

    pub fn linked_routine(&self, id: RoutineId) -> RoutineId {
        self.routines[id].alias.unwrap_or(id)
    }

    /// Whether a loop with this test is one, unlike `do … while (0)`.
    pub fn repeats(&self, test: Option<&Expr>) -> bool {
        test.and_then(|test| self.types.constant(test)).is_none_or(|value| !value.is_zero())
    }

    /// The function that is called `name`, else `mainQ`, else `main`, else none.
    pub fn entry(&self, name: Option<&str>) -> Result<Option<RoutineId>, Diagnostic> {
        let find = |name: &str| {
            let is_defined = |own: &Routine| own.name == name && !matches!(own.body, Body::Missing);
            self.routines.iter().position(is_defined)
        };
        match name {
            Some(name) => find(name)
                .map(Some)
                .ok_or_else(|| Diagnostic::new(format!("no function `{name}` is defined"))),
            None => Ok(find("mainQ").or_else(|| find("main"))),
        }
    }
}
