//! Self-contained SMT-LIB problems.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::Smt;
use crate::theory::{Theory, expansion};
use crate::{Formula, Op, Term, Var};

/// Declarations and assertions. An operation that SMT-LIB lacks becomes a constant, with what the
/// theory knows of it. No name of the user's gets into the text.
#[derive(Clone, Default)]
pub struct Script {
    text: String,
    symbols: BTreeMap<Term, String>,
    theory: Theory,
}

impl Script {
    /// Asserts `formula`. Says whether it could be written; if not, nothing was asserted of it.
    pub fn assert(&mut self, formula: &Formula) -> bool {
        let written = self.term(formula);
        written.is_some_and(|text| writeln!(self.text, "(assert {text})").is_ok())
    }

    /// `term` as text, after declaring what it mentions.
    pub fn term(&mut self, term: &Term) -> Option<String> {
        let term = expanded(term);
        self.declare(&term)?;
        Smt { symbol: &|term| self.symbols.get(term).cloned(), for_solver: true }.term(&term)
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
        if term.subterms().filter_map(Term::as_var).any(|var| var.bound_depth().is_some()) {
            return None;
        } else if !self.symbols.contains_key(term) {
            writeln!(self.text, "(declare-const {symbol} {})", Smt::sort(term.sort())?).ok()?;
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
        f.write_str(&self.text)
    }
}

/// `term` with bit operations and reads of copied arrays spelled out where the theory can.
fn expanded(term: &Term) -> Term {
    term.rewrite(&mut |term| match term.as_app()? {
        (Op::BitAnd | Op::BitOr | Op::BitXor, _) => Some(expanded(&expansion(term)?)),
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
