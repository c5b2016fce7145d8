//! Formulas as ACSL and as C. Both have C's operators, so the others are spelled out in those.

use invaria_logic::{Atoms, Formula, Op, Scope, Sort, Term, Var};
use invaria_math::Int;
use invaria_program::Program;
use itertools::Itertools;

/// The highest power that is written as a product.
const MAX_POWER: i64 = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Acsl,
    /// In an ACSL postcondition.
    Ensures,
    /// C that cannot overflow, with integer types of up to so many bits.
    C(usize),
}

pub struct Speller<'a> {
    pub program: &'a Program,
    pub dialect: Dialect,
}

impl Speller<'_> {
    /// `formula` in the dialect, if it can be said there.
    pub fn spell(&self, formula: &Formula) -> Option<String> {
        let is_c = matches!(self.dialect, Dialect::C(_));
        let inner = |part: &Formula| {
            let is_compound = part.as_app().is_some_and(|(op, _)| !op.is_comparison());
            self.spell(part).map(|text| if is_compound { format!("({text})") } else { text })
        };
        let joined = |parts: &[Formula], symbol| {
            Some(parts.iter().map(inner).collect::<Option<Vec<_>>>()?.join(symbol))
        };
        match formula.as_app() {
            None if is_c => formula.as_bool().map(|truth| u8::from(truth).to_string()),
            None => formula.as_bool().map(|truth| format!("\\{truth}")),
            Some((Op::And, parts)) => joined(parts, " && "),
            Some((Op::Or, parts)) => joined(parts, " || "),
            Some((Op::Not, [part])) => Some(format!("!({})", self.spell(part)?)),
            Some((Op::Implies, [a, b])) if is_c => joined(&[!a.clone(), b.clone()], " || "),
            Some((Op::Implies, parts)) => joined(parts, " ==> "),
            Some((Op::Eq, [a, b])) if a.sort() == Sort::Bool => {
                self.spell(&Term::all([a.with(Op::Implies, b), b.with(Op::Implies, a)]))
            }
            Some((op @ (Op::Forall | Op::Exists), [index, low, high, body])) if !is_c => {
                let range = Term::all([low.with(Op::Le, index), index.with(Op::Lt, high)]);
                let (word, link) =
                    if op == Op::Forall { ("forall", " ==> ") } else { ("exists", " && ") };
                Some(format!(
                    "\\{word} integer {}; {}",
                    self.name(index.as_var()?)?,
                    joined(&[range, body.clone()], link)?
                ))
            }
            Some((Op::Separated, [p, q, count])) if !is_c => {
                let last = self.number(&(count.clone() - 1))?;
                let [p, q] = [p, q].map(|own| self.name(own.as_var()?));
                Some(format!("\\separated({} + (0 .. {last}), {} + (0 .. {last}))", p?, q?))
            }
            Some((op, [a, b])) if op.is_comparison() => self.comparison(op, a, b),
            _ => None,
        }
    }

    fn name(&self, var: Var) -> Option<String> {
        if let Some(depth) = var.bound_depth() {
            return Some(format!("k_{depth}"));
        }
        self.spell_name(self.program.scope.name(var))
    }

    fn spell_name(&self, name: &str) -> Option<String> {
        match (name.strip_prefix("orig(").and_then(|own| own.strip_suffix(')')), self.dialect) {
            (Some(before), Dialect::Acsl) => Some(format!("\\at({before}, Pre)")),
            (Some(before), Dialect::Ensures) => Some(format!("\\old({before})")),
            (Some(_), Dialect::C(_)) => None,
            // C could not evaluate it where the pointer is invalid.
            (None, Dialect::C(_)) if name.contains(['*', '>']) => None,
            (None, _) if name.starts_with('*') => Some(format!("({name})")),
            (None, _) => match name.strip_prefix("return") {
                Some(field) if field.is_empty() || field.starts_with('.') => {
                    Some(format!("\\result{field}"))
                }
                _ => Some(name.into()),
            },
        }
    }

    /// `term` with C's operators, where `name` spells each number.
    fn text(&self, term: &Term, name: &dyn Fn(Var) -> Option<String>) -> Option<String> {
        let (mut scope, mut is_complete) = (Scope::default(), true);
        let renamed = term.rewrite(&mut |part| {
            let text = match part {
                Term::Var(var) => name(*var),
                Term::App(Op::Select, own) => {
                    own[0].as_var().and_then(|array| self.element(array, &own[1]))
                }
                _ => return None,
            };
            is_complete &= text.is_some();
            Some(scope.declare(text.unwrap_or_default(), part.sort()).into())
        });
        is_complete.then(|| scope.text(&renamed).replace('`', ""))
    }

    /// An index or a count.
    fn number(&self, term: &Term) -> Option<String> {
        let name = |var: Var| self.name(var).filter(|_| var.sort != Sort::Pointer);
        self.text(&with_c_operators(term)?, &name)
    }

    /// An element of an array, as it is now or was at the entry.
    fn element(&self, array: Var, index: &Term) -> Option<String> {
        let name = self.program.scope.name(array).replace("[]", "");
        if !self.program.scope.name(array).ends_with(')') {
            return Some(format!("{}[{}]", self.spell_name(&name)?, self.number(index)?));
        }
        let before = name.strip_prefix("orig(")?.strip_suffix(')')?;
        let at = |index: &str| self.spell_name(&format!("orig({before}[{index}])"));
        // Inside the parentheses, a variable would mean its value at the entry.
        match index.occurrences().next() {
            Some(_) => Some(format!("(\\let at_ = {}; {})", self.number(index)?, at("at_")?)),
            None => at(&self.number(index)?),
        }
    }

    fn comparison(&self, op: Op, a: &Term, b: &Term) -> Option<String> {
        let whole = a.with(op, b);
        let pointers =
            whole.occurrences().filter(|var| var.sort == Sort::Pointer).unique().collect_vec();
        let is_c = matches!(self.dialect, Dialect::C(_));
        if let ([pointer], Term::Var(_), Op::Eq | Op::Ne) = (&pointers[..], a, op)
            && b.as_number().is_some_and(|own| own.is_zero())
        {
            let (symbol, null) =
                (if op == Op::Eq { "==" } else { "!=" }, if is_c { "0" } else { "\\null" });
            return Some(format!("{} {symbol} {null}", self.name(*pointer)?));
        }
        let origins = if pointers.is_empty() {
            Vec::new()
        } else {
            self.origins(&(a.clone() - b), &pointers).filter(|_| !is_c)?
        };
        let origin =
            |var: Var| origins.iter().find(|(own, _)| *own == var).map(|(_, origin)| *origin);
        let relative = whole.substitute(|var| (origin(var) == Some(var)).then(|| Term::int(0)));
        let plain = with_c_operators(&relative)?;
        // WP's provers seldom derive a quotient from the products that define it, which are stated too.
        let divides = |part: &Term| matches!(part.as_app(), Some((Op::Quot | Op::Rem, [_, by])) if by.as_int().is_none());
        if self.dialect == Dialect::Ensures && plain.subterms().any(divides) {
            return None;
        }
        let cast = if let Dialect::C(bits) = self.dialect { self.cast(&plain, bits)? } else { "" };
        let name = |var: Var| match origin(var) {
            Some(origin) => Some(format!("({} - {})", self.name(var)?, self.name(origin)?)),
            None => Some(format!("{cast}{}", self.name(var)?)),
        };
        let mut parts = vec![self.text(&plain, &name)?];
        // WP gives a difference no meaning unless it is told that both pointers are in one object.
        for (own, origin) in origins.into_iter().filter(|(own, origin)| own != origin) {
            parts.push(format!(
                "\\base_addr({}) == \\base_addr({})",
                self.name(own)?,
                self.name(origin)?
            ));
        }
        let text = if let [only] = &parts[..] {
            only.clone()
        } else {
            format!("({})", parts.join(" && "))
        };
        plain.as_bool().is_none().then_some(text)
    }

    /// Pointers can only be subtracted. For each of those in `gap`, the one that it is counted
    /// from: its own value at the entry if that will do, or else one for all.
    fn origins(&self, gap: &Term, pointers: &[Var]) -> Option<Vec<(Var, Var)>> {
        let name = |var: Var| self.program.scope.name(var);
        let at_entry = |own: Var| {
            pointers.iter().copied().find(|&other| name(other) == format!("orig({})", name(own)))
        };
        let by_name = pointers.iter().map(|&own| (own, at_entry(own).unwrap_or(own))).collect_vec();
        let shared = pointers.iter().map(|&own| (own, pointers[0])).collect_vec();
        [by_name, shared].into_iter().find(|origins| {
            let region = |var: Var| self.program.variable(var).region;
            let relative = gap.substitute(|var| {
                origins.iter().find(|own| own.0 == var).map(|own| Term::from(var) - own.1)
            });
            let mut atoms = Atoms::default();
            atoms.poly(gap) == atoms.poly(&relative)
                && origins.iter().all(|&(own, origin)| region(own) == region(origin))
        })
    }

    /// The conversion that keeps every part of `comparison` from overflowing or wrapping.
    fn cast(&self, comparison: &Formula, widest: usize) -> Option<&'static str> {
        let parts = comparison.subterms().filter(|part| part.sort() != Sort::Bool);
        let largest = parts
            .map(|part| self.magnitude(part))
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .max()?;
        let is_bare = comparison.as_app()?.1.iter().all(|side| side.as_app().is_none());
        match largest.bits() {
            _ if is_bare && largest <= Int::power_of_two(31) => Some(""),
            ..64 => Some("(long long)"),
            bits if bits < widest => Some("(__int128)"),
            _ => None,
        }
    }

    /// A bound on the absolute value of an integer term that C can evaluate.
    fn magnitude(&self, term: &Term) -> Option<Int> {
        let Some((op, parts)) = term.as_app() else {
            let Some(var) = term.as_var() else {
                return term.as_int().map(Int::abs).filter(|own| own.bits() < 64);
            };
            let range =
                self.program.variable(var).range.as_ref().filter(|_| var.sort == Sort::Int)?;
            return Some(range.low.abs().max(range.high.abs()));
        };
        let numbers = parts.iter().filter(|part| part.sort() != Sort::Bool);
        let mut sizes =
            numbers.map(|part| self.magnitude(part)).collect::<Option<Vec<_>>>()?.into_iter();
        match op {
            Op::Mul => sizes.reduce(|a, b| a * b),
            Op::Add | Op::Sub | Op::Neg => Some(sizes.sum()),
            Op::Quot | Op::Rem if parts[1].as_int().is_some_and(Int::is_positive) => sizes.next(),
            Op::Ite => sizes.max(),
            _ => None,
        }
    }
}

/// `term` with only the operations that C has, if they can express it.
fn with_c_operators(term: &Term) -> Option<Term> {
    let Some((op, parts)) = term.as_app() else { return Some(term.clone()) };
    // Both remainders are zero together.
    if let (Op::Eq | Op::Ne, [Term::App(Op::Mod, inner), residue]) = (op, parts)
        && residue.as_int().is_some_and(|own| !own.is_negative() && Some(own) < inner[1].as_int())
    {
        return with_c_operators(
            &(inner[0].clone() - residue).with(Op::Rem, &inner[1]).with(op, 0),
        );
    }
    let parts = parts.iter().map(with_c_operators).collect::<Option<Vec<_>>>()?;
    let is_positive = |term: &Term| term.as_int().is_some_and(Int::is_positive);
    let modulo = |a: &Term, m: &Term| (a.with(Op::Rem, m) + m).with(Op::Rem, m);
    Some(match (op, &parts[..]) {
        (Op::Mod, [a, m]) if is_positive(m) => modulo(a, m),
        (Op::EuclidDiv, [a, m]) if is_positive(m) => (a.clone() - modulo(a, m)).with(Op::Quot, m),
        (Op::Pow, [a, n]) => {
            let n = n.as_int()?.to_i64().filter(|n| (0..=MAX_POWER).contains(n))?;
            Term::app(Op::Mul, vec![a.clone(); n as usize])
        }
        (Op::Abs, [a]) => Term::ite(a.with(Op::Lt, 0), -a.clone(), a),
        (Op::Min | Op::Max, _) => {
            let order = if op == Op::Min { Op::Le } else { Op::Ge };
            parts.into_iter().reduce(|a, b| Term::ite(a.with(order, &b), a, b))?
        }
        (Op::ToReal, [a]) => a.clone(),
        (
            Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Quot | Op::Rem | Op::BitAnd | Op::BitOr,
            _,
        )
        | (Op::Ite | Op::Select | Op::And | Op::Or | Op::Not, _) => Term::app(op, parts),
        _ if op.is_comparison() => Term::app(op, parts),
        _ => return None,
    })
}
