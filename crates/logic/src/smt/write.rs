//! Terms in SMT-LIB.

use invaria_math::Rat;
use itertools::Itertools;

use crate::{Element, Op, Sort, Term, Value, Var};

/// Writes terms in SMT-LIB, without `let`.
pub struct Smt<'a> {
    /// The symbol for a term that stands for itself. It is asked about each subterm, outermost
    /// first, and must name the free variables.
    pub symbol: &'a dyn Fn(&Term) -> Option<String>,
    /// Whether to write for a solver: with arrays, quantifiers and explicit conversions to reals.
    /// Otherwise only arithmetic and the connectives are used.
    pub for_solver: bool,
}

impl Smt<'_> {
    /// The highest power that is written out as a product.
    const MAX_EXPONENT: i64 = 64;

    /// `name` as a symbol. SMT-LIB has no way to quote `|` or `\`, so such a name has none.
    pub fn quote(name: &str) -> Option<String> {
        const RESERVED: [&str; 32] = [
            "_", "abs", "and", "as", "assert", "distinct", "div", "echo", "exists", "exit",
            "false", "forall", "is_int", "ite", "let", "match", "mod", "not", "or", "par", "pop",
            "push", "reset", "return", "select", "store", "to_int", "to_real", "true", "xor",
            "lambda", "rem",
        ];
        let simple = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && !RESERVED.contains(&name);
        if simple {
            Some(name.into())
        } else {
            (!name.contains(['|', '\\'])).then(|| format!("|{name}|"))
        }
    }

    /// The name of a sort, if it has one.
    pub fn sort(sort: Sort) -> Option<&'static str> {
        Some(match sort {
            Sort::Bool => "Bool",
            Sort::Int | Sort::Pointer => "Int",
            Sort::Real => "Real",
            Sort::Array(Element::Bool) => "(Array Int Bool)",
            Sort::Array(Element::Int | Element::Pointer) => "(Array Int Int)",
            Sort::Array(Element::Real) => "(Array Int Real)",
            _ => return None,
        })
    }

    /// `term` as text, if it has such a form.
    pub fn term(&self, term: &Term) -> Option<String> {
        if let Some(symbol) = (self.symbol)(term) {
            return Some(symbol);
        }
        match term {
            Term::Const(Value::Bool(truth)) => Some(truth.to_string()),
            Term::Const(Value::Float(number)) => {
                Some(numeral(&format!("{:e}", number.get()).parse().ok()?, true))
            }
            Term::Const(value) => Some(numeral(&value.to_rat()?, value.sort() == Sort::Real)),
            Term::Var(var) => bound_name(*var),
            Term::App(op, parts) => self.application(*op, parts, term.sort()),
        }
    }

    /// `term` where a value of `sort` is expected.
    pub fn term_as(&self, term: &Term, sort: Sort) -> Option<String> {
        if !self.for_solver || sort != Sort::Real || term.sort() == Sort::Real {
            return self.term(term);
        }
        match term.as_number() {
            Some(number) => Some(numeral(&number, true)),
            None => Some(format!("(to_real {})", self.term(term)?)),
        }
    }

    fn application(&self, op: Op, parts: &[Term], sort: Sort) -> Option<String> {
        let real = op == Op::Div || parts.iter().any(|part| part.sort() == Sort::Real);
        let operand = |part: &Term| {
            let own = Some(part.sort()).filter(|&own| Smt::sort(own).is_some())?;
            self.term_as(part, if real && own.is_number() { Sort::Real } else { own })
        };
        let call = |name: &str| {
            let operands: Option<Vec<_>> = parts.iter().map(operand).collect();
            Some(format!("({name} {})", operands?.join(" ")))
        };
        let element = |array: Sort, value| self.term_as(value, array.element()?);
        match (op, parts) {
            (Op::Add, _) => call("+"),
            (Op::Sub | Op::Neg, _) => call("-"),
            (Op::Mul, _) => call("*"),
            (Op::Div, _) => call("/"),
            (Op::EuclidDiv, _) => call("div"),
            (Op::Mod, _) => call("mod"),
            (Op::Abs, [a]) if real && self.for_solver => self.term(&a.with(Op::Max, -a.clone())),
            (Op::Abs, _) => call("abs"),
            (Op::Eq, _) => call("="),
            (Op::Ne, _) => call("distinct"),
            (Op::Lt | Op::Le | Op::Gt | Op::Ge, [a, _]) if !a.sort().is_number() => None,
            (Op::Lt, _) => call("<"),
            (Op::Le, _) => call("<="),
            (Op::Gt, _) => call(">"),
            (Op::Ge, _) => call(">="),
            (Op::Not, _) => call("not"),
            (Op::And, _) => call("and"),
            (Op::Or, _) => call("or"),
            (Op::Implies, _) => call("=>"),
            (Op::Ite, _) => call("ite"),
            (Op::ToReal, [a]) => self.term_as(a, Sort::Real),
            (Op::Quot | Op::Rem, [a, b]) => {
                let (a, b) = (self.term(a)?, self.term(b)?);
                let name = if op == Op::Quot { "div" } else { "mod" };
                Some(format!("(ite (>= {a} 0) ({name} {a} {b}) (- ({name} (- {a}) {b})))"))
            }
            (Op::Min | Op::Max, _) => {
                let keep = if op == Op::Min { "<=" } else { ">=" };
                let operands: Option<Vec<_>> = parts.iter().map(operand).collect();
                operands?.into_iter().reduce(|a, b| format!("(ite ({keep} {a} {b}) {a} {b})"))
            }
            (Op::Pow, [base, exponent]) => {
                let count =
                    exponent.as_int()?.to_i64().filter(|n| (0..=Self::MAX_EXPONENT).contains(n))?;
                self.term_as(&Term::app(Op::Mul, vec![base.clone(); count as usize]), sort)
            }
            (Op::Near, [a, b, tolerance]) => {
                self.term(&Term::app(Op::Abs, [a.clone() - b]).with(Op::Le, tolerance))
            }
            _ if !self.for_solver => None,
            (Op::Floor, [a]) => Some(format!("(to_int {})", self.term_as(a, Sort::Real)?)),
            (Op::Select, _) => call("select"),
            (Op::Store, [array, at, value]) => Some(format!(
                "(store {} {} {})",
                self.term(array)?,
                self.term(at)?,
                element(sort, value)?
            )),
            (Op::Filled, [value]) => {
                Some(format!("((as const {}) {})", Smt::sort(sort)?, self.term(value)?))
            }
            (Op::Forall | Op::Exists, _) => {
                let (k, low, high, body) =
                    parts.iter().map(|part| self.term(part)).collect_tuple()?;
                let (k, low, high, body) = (k?, low?, high?, body?);
                let (word, join) =
                    if op == Op::Forall { ("forall", "=>") } else { ("exists", "and") };
                Some(format!(
                    "({word} (({k} Int)) ({join} (and (<= {low} {k}) (< {k} {high})) {body}))"
                ))
            }
            _ => None,
        }
    }
}

fn bound_name(var: Var) -> Option<String> {
    Some(format!("?i{}", var.bound_depth()?))
}

fn numeral(number: &Rat, real: bool) -> String {
    let size = number.abs();
    let text = match size.to_decimal() {
        Some(digits) if real && size.is_integer() => digits + ".0",
        Some(digits) => digits,
        None => format!("(/ {}.0 {}.0)", size.numerator(), size.denominator()),
    };
    if number.is_negative() { format!("(- {text})") } else { text }
}
