//! Tokens to a typed tree, by recursive descent in one pass.
//!
//! The bodies of a unit's functions are read after its declarations, each by itself, so that a
//! construct that is not modelled costs only its own function.

mod annotation;
mod attribute;
mod builtin;
mod compound;
mod declaration;
mod declarator;
mod expression;
mod initializer;
mod link;
mod literal;
mod specifier;
mod statement;
mod typing;

use invaria_base::Diagnostic;
use invaria_math::Int;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::{Class, Span, Token, Tokens, Unit, closer};
use super::tree::{Expr, ExprKind, Object, ObjectId, RoutineId, Stmt, Tree};
use super::types::{Integer, Machine, Type, Types};

/// The most that expressions, statements and declarators may nest, chains of operators included.
const MAX_DEPTH: usize = 1000;

/// A few forms are read twice or copied, and may nest. This bounds the steps for each token.
const STEPS_PER_TOKEN: usize = 10;
const SPARE_STEPS: usize = 1 << 20;

/// Parses and links `units`. Each of `conditions` becomes a requirement of the entry.
pub fn parse<'a>(
    tokens: Tokens<'a>,
    units: Vec<Unit<'a>>,
    machine: Machine,
    entry: Option<&str>,
    conditions: &'a [String],
) -> Result<Tree<'a>, Diagnostic> {
    let types = Types { machine, records: Vec::new() };
    let steps = SPARE_STEPS + STEPS_PER_TOKEN * tokens.list.len();
    let mut parser = Parser {
        tree: Tree { tokens, types, objects: vec![], routines: vec![], warnings: vec![] },
        machine,
        unit: Unit::default(),
        at: 0,
        depth: 0,
        steps,
        values: 0,
        scopes: Vec::new(),
        linked: FxHashMap::default(),
        aliases: Vec::new(),
        realigned: FxHashSet::default(),
        routine: None,
        function: None,
        lengths: Vec::new(),
        contracts: Vec::new(),
        logic: false,
    };
    let mut files = Vec::new();
    for unit in units {
        (parser.at, parser.values, parser.unit) = (unit.start, 0, unit);
        parser.translation_unit().map_err(Fault::into_diagnostic)?;
        files.push((std::mem::take(&mut parser.unit), std::mem::take(&mut parser.scopes)));
    }
    parser.link_aliases().map_err(Fault::into_diagnostic)?;
    parser.assume(entry, conditions, files)?;
    Ok(parser.tree)
}

enum Fault {
    /// The text is not C.
    Syntax(Diagnostic),
    /// It is C, or may be, but it is not modelled.
    Unsupported(Diagnostic),
}

impl Fault {
    fn into_diagnostic(self) -> Diagnostic {
        let (Fault::Syntax(diagnostic) | Fault::Unsupported(diagnostic)) = self;
        diagnostic
    }
}

type Parsed<T> = Result<T, Fault>;

#[derive(Clone)]
enum Symbol {
    Object(ObjectId),
    Routine(RoutineId),
    Typedef(Type),
    Constant(Int, Integer),
}

#[derive(Default)]
struct Scope<'a> {
    names: FxHashMap<&'a str, Symbol>,
    tags: FxHashMap<&'a str, Type>,
}

struct Parser<'a> {
    tree: Tree<'a>,
    machine: Machine,
    unit: Unit<'a>,
    at: usize,
    depth: usize,
    /// How many are left.
    steps: usize,
    /// The number of those in the initializers and strings of this unit.
    values: usize,
    /// The file's scope comes first.
    scopes: Vec<Scope<'a>>,
    /// The names with external linkage.
    linked: FxHashMap<&'a str, Symbol>,
    aliases: Vec<link::Alias<'a>>,
    /// The types and objects whose alignment an attribute has changed.
    realigned: FxHashSet<&'a str>,
    /// The function whose text this is. In the initializer of a static local, `function` is none.
    routine: Option<RoutineId>,
    function: Option<statement::Context<'a>>,
    /// Sets the lengths of the variable-length arrays that were just declared.
    lengths: Vec<Stmt>,
    contracts: Vec<annotation::Contract<'a>>,
    /// Whether this is an annotation, with ACSL's operators and integers.
    logic: bool,
}

impl<'a> Parser<'a> {
    fn token(&self) -> Token<'a> {
        self.tree.tokens.list[self.at]
    }

    fn peek(&self) -> &'a str {
        self.token().text
    }

    /// The text of the token that is `count` ahead.
    fn ahead(&self, count: usize) -> &'a str {
        self.tree.tokens.list.get(self.at + count).map_or("", |token| token.text)
    }

    fn advance(&mut self) -> &'a str {
        let token = self.token();
        self.at += usize::from(token.class != Class::End);
        token.text
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) {
            return Ok(());
        }
        // A missing semicolon is at the end of what came before, which may be lines away.
        let message = format!("expected `{text}`, found {}", self.found());
        Err(self.error_at(self.at - usize::from(text == ";"), message))
    }

    fn is_name(&self) -> bool {
        self.token().class == Class::Word && !specifier::is_keyword(self.peek())
    }

    fn name(&mut self) -> Parsed<&'a str> {
        if self.is_name() { Ok(self.advance()) } else { Err(self.expected("a name")) }
    }

    fn found(&self) -> String {
        if self.peek().is_empty() { "the end".into() } else { format!("`{}`", self.peek()) }
    }

    fn expected(&self, what: &str) -> Fault {
        self.error_at(self.at, format!("expected {what}, found {}", self.found()))
    }

    fn error_at(&self, at: usize, message: impl Into<String>) -> Fault {
        Fault::Syntax(Diagnostic::at(self.tree.tokens.position(at), message))
    }

    fn unsupported(&self, at: usize, what: &str) -> Fault {
        let message = format!("{what} is not supported");
        Fault::Unsupported(Diagnostic::at(self.tree.tokens.position(at), message))
    }

    /// Passes the bracket here and all up to the one that closes it.
    fn skip_brackets(&mut self) -> Parsed<()> {
        let unclosed = || self.error_at(self.at, format!("this `{}` is not closed", self.peek()));
        self.at += 1 + closer(&self.tree.tokens.list[self.at..]).ok_or_else(unclosed)?;
        Ok(())
    }

    fn since(&self, start: usize) -> Span {
        Span { start, end: self.at }
    }

    fn spend(&mut self, steps: usize) -> Parsed<()> {
        let exhausted = || self.error_at(self.at, "this repeats its parts too often to be read");
        self.steps = self.steps.checked_sub(steps).ok_or_else(exhausted)?;
        Ok(())
    }

    /// Refuses a type that typedefs and structs have nested too deeply.
    fn limit_depth(&self, ty: &Type, at: usize) -> Parsed<()> {
        if self.tree.types.depth(ty) > MAX_DEPTH {
            return Err(
                self.error_at(at, format!("this type nests deeper than {MAX_DEPTH} levels"))
            );
        }
        Ok(())
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.spend(1)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(
                self.error_at(self.at, format!("this nests deeper than {MAX_DEPTH} levels"))
            );
        }
        Ok(())
    }

    /// Runs `read` one level deeper. Levels that it adds with `deepen` end with it.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| read(self));
        self.depth = depth;
        result
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.scopes.push(Scope::default());
        let result = read(self);
        self.scopes.pop();
        result
    }

    fn scope(&mut self) -> &mut Scope<'a> {
        self.scopes.last_mut().expect("the file's scope stays")
    }

    fn lookup(&self, name: &str) -> Option<&Symbol> {
        self.scopes.iter().rev().find_map(|scope| scope.names.get(name))
    }

    /// Adds an object that lives as long as the present block.
    fn add_object(&mut self, name: &str, ty: Type) -> ObjectId {
        let owner = self.function.as_ref().map(|function| function.id);
        self.tree.objects.push(Object {
            name: name.into(),
            ty,
            owner,
            depth: self.scopes.len() - 1,
            is_static: owner.is_none(),
            is_external: false,
            is_defined: true,
            is_weak: false,
            address_taken: false,
            alias: None,
            initializer: Vec::new(),
        });
        self.tree.objects.len() - 1
    }

    fn object(&self, id: ObjectId, span: Span) -> Expr {
        Expr::new(ExprKind::Object(id), self.tree.objects[id].ty.clone(), span)
    }

    fn int(&self, value: impl Into<Int>, span: Span) -> Expr {
        Expr::new(ExprKind::Int(value.into()), self.machine.int().into(), span)
    }
}
