//! Self-contained SMT-LIB problems.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;

use super::Smt;
use crate::theory::{Theory, expansion};
use crate::{Formula, Op, Sort, Term, Var};

/// Declarations and assertions. An operation that SMT-LIB lacks becomes a constant, with what the
/// theory knows of it. No name of the user's gets into the text.
#[derive(Clone, Default)]
pub struct Script {
    assertions: Vec<String>,
    symbols: BTreeMap<Term, String>,
    theory: Theory,
}

impl Script {
    /// Asserts `formula`. Says whether it could be written; if not, nothing was asserted of it.
    pub fn assert(&mut self, formula: &Formula) -> bool {
        self.term(formula).map(|text| self.assert_text(text)).is_some()
    }

    /// Asserts a formula that is already SMT-LIB.
    pub fn assert_text(&mut self, text: String) {
        self.assertions.push(text);
    }

    /// Whether SMT-LIB has every operation of `term`.
    pub fn is_native(term: &Term) -> bool {
        !term
            .subterms()
            .filter_map(Term::as_app)
            .any(|(op, parts)| is_foreign(op, parts) || matches!(op, Op::BitOr | Op::BitXor))
    }

    /// `term` as text, after declaring what it mentions.
    pub fn term(&mut self, term: &Term) -> Option<String> {
        self.term_as(term, term.sort())
    }

    /// The same where a value of `sort` is expected.
    pub fn term_as(&mut self, term: &Term, sort: Sort) -> Option<String> {
        let term = expanded(term);
        self.declare(&term)?;
        Smt { symbol: &|term| self.symbols.get(term).cloned(), for_solver: true }
            .term_as(&term, sort)
    }

    /// The closed formula which says that the assertions always imply `head`.
    pub fn implying(&self, head: &str) -> String {
        let bound =
            self.declarations().map(|(symbol, sort)| format!("({symbol} {sort})")).join(" ");
        format!(
            "(forall ((unused Int) {bound}) (=> (and true {}) {head}))",
            self.assertions.join(" ")
        )
    }

    fn declarations(&self) -> impl Iterator<Item = (&str, &str)> {
        self.symbols
            .iter()
            .filter_map(|(term, symbol)| Some((symbol.as_str(), Smt::sort(term.sort())?)))
    }

    /// The variables declared so far, with their symbols.
    pub fn variables(&self) -> impl Iterator<Item = (Var, &str)> {
        self.symbols.iter().filter_map(|(term, symbol)| Some((term.as_var()?, symbol.as_str())))
    }

    fn declare(&mut self, term: &Term) -> Option<()> {
        let symbol = match term {
            Term::Var(var) if var.bound_depth().is_none() => format!("v{}", var.id),
            Term::App(op, parts) if is_foreign(*op, parts) => format!("t{}", self.symbols.len()),
            Term::App(_, parts) => return parts.iter().try_for_each(|part| self.declare(part)),
            _ => return Some(()),
        };
        if term.has_bound_variable() {
            return None;
        } else if !self.symbols.contains_key(term) {
            Smt::sort(term.sort())?;
            self.symbols.insert(term.clone(), symbol);
            let known = self.theory.introduce(term);
            if known != Term::TRUE {
                self.assert(&known);
            }
        }
        Some(())
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.declarations()
            .try_for_each(|(symbol, sort)| writeln!(f, "(declare-const {symbol} {sort})"))?;
        self.assertions.iter().try_for_each(|text| writeln!(f, "(assert {text})"))
    }
}

/// `term` with bit operations and reads of copied arrays spelled out where the theory can.
fn expanded(term: &Term) -> Term {
    term.rewrite(&mut |term| match term.as_app()? {
        (Op::BitAnd | Op::BitOr | Op::BitXor | Op::Separated, _) => {
            Some(expanded(&expansion(term)?))
        }
        (Op::Select, [array, _])
            if array.subterms().any(|part| matches!(part, Term::App(Op::Copy, _))) =>
        {
            Some(expanded(&expansion(term)?))
        }
        _ => None,
    })
}

fn is_foreign(op: Op, parts: &[Term]) -> bool {
    use Op::*;
    match op {
        Pow => parts[1].as_int().is_none(),
        _ => matches!(op, Gcd | Log2 | Isqrt | ToFloat | ToDouble | BitAnd | PowerOf | Copy),
    }
}
