//! Terms as C-like text, which the parser reads back.

use itertools::Itertools;

use crate::op::{INFIX, Level};
use crate::{Op, Scope, SequenceOp, Sort, Term, Value, Var};

impl Scope {
    /// `term` as text.
    pub fn text(&self, term: &Term) -> String {
        let names = term.occurrences().map(|var| self.name(var));
        let taken: Vec<_> = names.map(|name| before_orig(name).unwrap_or(name)).collect();
        Printer { scope: self, taken: &taken, in_orig: false }.at_least(Level::Quantifier, term)
    }
}

#[derive(Clone, Copy)]
struct Printer<'a> {
    scope: &'a Scope,
    /// The names that a quantifier must not hide.
    taken: &'a [&'a str],
    /// Whether this stands inside `orig(…)`, where a variable's own value is `post(x)`.
    in_orig: bool,
}

impl Printer<'_> {
    /// The text of `term`, in parentheses if it binds less tightly than `least`.
    fn at_least(&self, least: Level, term: &Term) -> String {
        let (text, level) = self.print(term);
        if level < least { format!("({text})") } else { text }
    }

    fn print(&self, term: &Term) -> (String, Level) {
        let (op, parts) = match term {
            Term::Const(value) => return constant(value),
            Term::Var(var) => {
                // `2*(*p)` must not become a power.
                let name = self.name(*var);
                let level = if name.starts_with('*') { Level::Product } else { Level::Atom };
                return (name, level);
            }
            Term::App(op, parts) => (*op, &parts[..]),
        };
        if !self.in_orig && self.is_of_orig(term) {
            let inner = Printer { in_orig: true, ..*self }.print(term).0;
            return (format!("orig({inner})"), Level::Atom);
        }
        let whole = |part| self.at_least(Level::Quantifier, part);
        let call = |parts: &[Term]| {
            let operands =
                parts.iter().map(|part| self.at_least(Level::Quantifier, part)).join(", ");
            (format!("{}({operands})", op.name().unwrap_or_default()), Level::Atom)
        };
        match (op, parts) {
            (Op::Neg, [a]) => (format!("-{}", self.at_least(Level::Power, a)), Level::Prefix),
            (Op::Not, [a]) => (format!("!{}", self.at_least(Level::Atom, a)), Level::Prefix),
            (Op::Ite, [test, a, b]) => {
                let [test, a] = [test, a].map(|part| self.at_least(Level::Iff, part));
                (
                    format!("{test} ? {a} : {}", self.at_least(Level::Conditional, b)),
                    Level::Conditional,
                )
            }
            (Op::Forall | Op::Exists, [k, low, high, body]) => {
                let word = if op == Op::Forall { "forall" } else { "exists" };
                let [k, low, high, body] = [k, low, high, body].map(whole);
                (format!("{word} {k} in [{low}, {high}): {body}"), Level::Quantifier)
            }
            (Op::Select, [array, index]) => self.subscripted(array, whole(index)),
            (Op::Sequence(SequenceOp::Slice), [a, first, last]) => {
                let last = if *last == a.last_index() { String::new() } else { whole(last) };
                self.subscripted(a, format!("{}..{last}", whole(first)))
            }
            (Op::Sequence(op), _) if let Some(text) = self.about_elements(op, parts) => {
                (text, Level::Comparison)
            }
            (Op::PowerOf, [_, _, start]) if *start == Term::int(1) => call(&parts[..2]),
            // C's `%` agrees with `mod` only on whether the remainder is zero.
            (Op::Eq | Op::Ne, [Term::App(Op::Mod, inner), residue])
                if let Some(residue) = residue.as_int()
                    && !residue.is_negative()
                    && (residue.is_zero() || inner[1].as_int().is_some_and(|m| residue < m)) =>
            {
                let rest = (inner[0].clone() - residue.clone()).with(Op::Rem, &inner[1]);
                self.print(&rest.with(op, 0))
            }
            _ => self.infix(op, parts).unwrap_or_else(|| call(parts)),
        }
    }

    /// Whether `term` is taken from a sequence or a string on entry, and so is written as Daikon
    /// writes it: `orig(size(a[]))`, `orig(a[i])`.
    fn is_of_orig(&self, term: &Term) -> bool {
        match term.as_app() {
            // Elsewhere the index would have to say `post(i)`.
            Some((Op::Select, [Term::Var(array), index])) if let Sort::Array(_) = array.sort => {
                let before = before_orig(self.scope.name(*array));
                before.is_some_and(|name| name.ends_with("[]")) && index.occurrences().count() == 0
            }
            Some((op, [source, ..]))
                if term.is_derived() || op == Op::Sequence(SequenceOp::Slice) =>
            {
                let var = source.as_var().map(|var| self.scope.name(var));
                var.map_or_else(|| self.is_of_orig(source), |name| before_orig(name).is_some())
            }
            _ => false,
        }
    }

    /// `a[i]` for the sequence `a` or `a[]`; `a[i].f` for `a[].f`.
    fn subscripted(&self, sequence: &Term, mut index: String) -> (String, Level) {
        let name = self.at_least(Level::Atom, sequence);
        if matches!(sequence.sort(), Sort::Sequence(_)) && !index.contains(['`', '"']) {
            index = index.replace(" - ", "-").replace(" + ", "+");
        }
        let is_plain = sequence.as_var().is_some()
            && !name.contains('`')
            && !name.starts_with("post(")
            && !name.ends_with("[])");
        let text = match name.split_once("[]") {
            Some((before, after)) if is_plain && !after.contains(['[', ',']) => {
                format!("{before}[{index}]{after}")
            }
            _ => format!("{name}[{index}]"),
        };
        (text, Level::Atom)
    }

    fn about_elements(&self, op: SequenceOp, parts: &[Term]) -> Option<String> {
        let first = || self.at_least(Level::Atom, &parts[0]);
        let second = || self.at_least(Level::Sum, &parts[1]);
        Some(match op {
            SequenceOp::Each(relation) => {
                format!("{} elements {} {}", first(), relation.symbol(), second())
            }
            SequenceOp::Pairwise(relation) => {
                format!("{} elements {} {} elements", first(), relation.symbol(), second())
            }
            SequenceOp::Subset => format!("{} elements in {}", first(), second()),
            SequenceOp::Sorted(relation) => format!("{} sorted by {}", first(), relation.symbol()),
            _ => return None,
        })
    }

    fn infix(&self, op: Op, parts: &[Term]) -> Option<(String, Level)> {
        let is_formula = |part: &Term| part.sort() == Sort::Bool && part.as_app().is_some();
        let iff = op == Op::Eq && parts.iter().any(is_formula);
        let spelled = if op == Op::Div { Op::Quot } else { op };
        let &(_, symbol, level) = INFIX
            .iter()
            .find(|(own, _, level)| *own == spelled && (*level == Level::Iff) == iff)?;
        let (first, rest) = match level {
            Level::Iff | Level::Implies => (Level::Or, Level::Or),
            Level::Or => (Level::And, Level::And),
            Level::And => (Level::Comparison, Level::Comparison),
            // Readers of C expect `&` and `|` to bind less tightly than a comparison.
            Level::Comparison => (Level::Sum, Level::Sum),
            Level::BitOr | Level::BitAnd => (Level::Prefix, Level::Prefix),
            Level::Sum => (Level::Sum, Level::Product),
            Level::Product => (Level::Product, Level::Prefix),
            _ => (Level::Atom, Level::Atom),
        };
        let mut text = self.at_least(first, &parts[0]);
        for part in &parts[1..] {
            let operand = self.at_least(rest, part);
            text += &match (op, operand.strip_prefix('-')) {
                (Op::Add, Some(positive)) => format!(" - {positive}"),
                (Op::Mul | Op::Pow, _) => format!("{symbol}{operand}"),
                _ => format!(" {symbol} {operand}"),
            };
        }
        Some((text, level))
    }

    fn name(&self, var: Var) -> String {
        if let Some(depth) = var.bound_depth() {
            let names =
                ["i", "j", "k"].map(String::from).into_iter().chain((1..).map(|n| format!("i{n}")));
            return names
                .filter(|name| !self.taken.contains(&&**name))
                .nth(depth)
                .unwrap_or_default();
        }
        let name = self.scope.name(var);
        let spelled = |name: &str| {
            if is_plain(name) { name.into() } else { format!("`{}`", name.replace('`', "``")) }
        };
        match before_orig(name) {
            Some(before) if self.in_orig => spelled(before),
            None if self.in_orig => format!("post({})", spelled(name)),
            _ => spelled(name),
        }
    }
}

/// `x`, for the name `orig(x)`.
pub(crate) fn before_orig(name: &str) -> Option<&str> {
    name.strip_prefix("orig(")?.strip_suffix(')')
}

/// Whether a name can stand in a formula without backquotes.
fn is_plain(name: &str) -> bool {
    let name = name.strip_prefix('*').unwrap_or(name);
    let allowed = |c: char| c.is_alphanumeric() || "_.$@#:'()[]".contains(c);
    name.starts_with(|c: char| c.is_alphabetic() || "_$@:".contains(c))
        && name.replace("->", "").replace("(*", "").chars().all(allowed)
        && !["true", "false", "null", "forall", "exists", "Infinity", "NaN"].contains(&name)
}

fn constant(value: &Value) -> (String, Level) {
    let text = match value {
        Value::Bool(truth) => truth.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Real(number) => match number.to_decimal() {
            Some(digits) if number.is_integer() => digits + ".0",
            Some(digits) => digits,
            None => {
                return (
                    format!("{}.0 / {}", number.numerator(), number.denominator()),
                    Level::Product,
                );
            }
        },
        Value::Float(number) => format!("{:?}", number.get()).replace("inf", "Infinity"),
        Value::Text(text) => format!("{text:?}"),
        Value::Null => "null".into(),
        Value::Unknown => "?".into(),
        Value::Sequence(items) => {
            format!("[{}]", items.iter().map(|item| constant(item).0).join(", "))
        }
        Value::Array(array) => {
            let cells = array.written().map(|(at, item)| format!("[{at}] = {}", constant(item).0));
            format!("{{{}}}", cells.format(", "))
        }
    };
    let level = if text.starts_with('-') { Level::Prefix } else { Level::Atom };
    (text, level)
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&constant(self).0)
    }
}
