//! Facts as Java or JML expressions that stand in the method or the class of their point.
//!
//! Java has no `orig`, so each such value is first saved in a local variable, and the result is
//! called `result`. A fact that has no value in some states is true there, rather than throwing.

mod names;
mod sequence;

use std::collections::BTreeMap;

use invaria_logic::{Formula, Op, Relation, Scope, SequenceOp, Sort, Term, Value, Var};
use itertools::Itertools;

use crate::{Point, Variable};

pub struct Writer<'a> {
    scope: &'a Scope,
    variables: BTreeMap<&'a str, &'a Variable>,
    is_jml: bool,
    /// The statements that save values on entry, by the names that they give them.
    saved: BTreeMap<String, String>,
    /// The conditions under which the present fact, or the present element of it, has a value.
    guards: Vec<String>,
    /// The number of index variables in the present fact.
    indices: usize,
    /// In JML, the index variables that carry a value into an `\old`, with those values.
    carried: Vec<(String, String)>,
}

impl<'a> Writer<'a> {
    pub fn new(point: &'a Point, scope: &'a Scope, is_jml: bool) -> Writer<'a> {
        let variables = point.variables.iter().map(|own| (&own.name[..], own)).collect();
        Writer {
            scope,
            variables,
            is_jml,
            saved: BTreeMap::new(),
            guards: Vec::new(),
            indices: 0,
            carried: Vec::new(),
        }
    }

    /// The statements to run on entry, for all the facts so far.
    pub fn saved(self) -> impl Iterator<Item = String> {
        self.saved.into_values().map(|statement| format!("{statement} // on entry"))
    }

    /// `formula`, if it can be written. One that `is_total` always had a value, and needs no guard.
    pub fn fact(&mut self, formula: &Formula, is_total: bool) -> Option<String> {
        (self.guards, self.indices, self.carried) = (Vec::new(), 0, Vec::new());
        let before = self.saved.clone();
        let Some(text) = self.term(formula) else {
            self.saved = before;
            return None;
        };
        let mut text = if is_total { text } else { self.guarded(text) };
        for (index, value) in self.carried.iter().rev() {
            text = format!("(\\forall int {index}; {index} == {value}; {text})");
        }
        Some(text)
    }

    fn guarded(&mut self, text: String) -> String {
        let guards = std::mem::take(&mut self.guards).into_iter().unique().join(" && ");
        match (guards.is_empty(), self.is_jml) {
            (true, _) => text,
            (false, true) => format!("{guards} ==> ({text})"),
            (false, false) => format!("!({guards}) || {text}"),
        }
    }

    /// `term`, in parentheses unless it is a name, a call or the like.
    fn operand(&mut self, term: &Term) -> Option<String> {
        let text = self.term(term)?;
        let is_atom = match term.as_app() {
            Some((op, _)) => term.is_derived() || matches!(op, Op::Abs | Op::Min | Op::Max),
            None => !text.starts_with('-'),
        };
        Some(if is_atom { text } else { format!("({text})") })
    }

    fn chain(&mut self, parts: &[Term], symbol: &str) -> Option<String> {
        let parts: Option<Vec<_>> = parts.iter().map(|part| self.operand(part)).collect();
        Some(parts?.join(&format!(" {symbol} ")))
    }

    fn term(&mut self, term: &Term) -> Option<String> {
        let (op, parts) = match term {
            Term::Const(value) => return literal(value),
            Term::Var(var) => return self.variable(*var),
            Term::App(op, parts) => (*op, &parts[..]),
        };
        // The facts are about unbounded integers, and an `int` would overflow.
        let wide = if term.sort() == Sort::Int { "(long) " } else { "" };
        if let (
            Op::Quot | Op::Rem | Op::Mod | Op::EuclidDiv,
            [_, by @ (Term::Var(_) | Term::App(..))],
        ) = (op, parts)
        {
            let by = self.operand(by)?;
            self.guards.push(format!("{by} != 0"));
        }
        Some(match (op, parts) {
            (Op::Add, _) => self.chain(parts, "+")?,
            (Op::Sub, _) => self.chain(parts, "-")?,
            (Op::Mul, _) => format!("{wide}{}", self.chain(parts, "*")?),
            (Op::Div, _) => format!("(double) {}", self.chain(parts, "/")?),
            (Op::Quot, _) => self.chain(parts, "/")?,
            (Op::Rem, _) => self.chain(parts, "%")?,
            (Op::BitAnd, _) => self.chain(parts, "&")?,
            (Op::BitOr, _) => self.chain(parts, "|")?,
            (Op::BitXor, _) => self.chain(parts, "^")?,
            (Op::And, _) => self.chain(parts, "&&")?,
            (Op::Or, _) => self.chain(parts, "||")?,
            (Op::Neg, [a]) => format!("-{}", self.operand(a)?),
            (Op::Not, [a]) => format!("!{}", self.operand(a)?),
            (Op::ToReal, [a]) => format!("(double) {}", self.operand(a)?),
            (Op::Implies, _) if self.is_jml => self.chain(parts, "==>")?,
            (Op::Implies, [a, b]) => {
                format!("{} || {}", self.operand(&!a.clone())?, self.operand(b)?)
            }
            (Op::Ite, [test, a, b]) => {
                format!("{} ? {} : {}", self.operand(test)?, self.operand(a)?, self.operand(b)?)
            }
            (Op::Abs, [a]) => format!("Math.abs({})", self.term(a)?),
            (Op::Mod, [a, b]) => {
                format!("Math.floorMod({}, Math.abs({}))", self.term(a)?, self.term(b)?)
            }
            (Op::Min | Op::Max, _) => {
                let name = op.name()?;
                let parts: Option<Vec<_>> = parts.iter().map(|part| self.term(part)).collect();
                parts?.into_iter().reduce(|a, b| format!("Math.{name}({a}, {b})"))?
            }
            (Op::Pow, [base, exponent]) => match exponent.as_int().and_then(|count| count.to_i64())
            {
                Some(count @ 1..=8) => {
                    format!("{wide}{}", self.chain(&vec![base.clone(); count as usize], "*")?)
                }
                _ => format!("Math.pow({}, {})", self.term(base)?, self.term(exponent)?),
            },
            (Op::Gcd, [a, b]) => {
                let big = "java.math.BigInteger.valueOf";
                format!("{big}({}).gcd({big}({})).longValue()", self.term(a)?, self.term(b)?)
            }
            (Op::PowerOf, [base, x, start]) if (base, start) == (&Term::int(2), &Term::int(1)) => {
                format!("{0} > 0 && Long.bitCount({0}) == 1", self.operand(x)?)
            }
            (Op::Near, [a, b, tolerance]) => {
                self.term(&Term::app(Op::Abs, [a.clone() - b]).with(Op::Le, tolerance))?
            }
            (Op::Forall, [Term::Var(place), low, high, body]) => {
                let range = [self.term(low)?, self.term(high)?];
                self.quantified(true, self.bound(*place)?, range, |own, _| own.term(body))?
            }
            (Op::Select, [sequence, at]) => {
                let (size, mut place) = (self.size(sequence)?, self.index(at)?);
                self.guards.push(format!("0 <= {place} && {place} < {size}"));
                if self.is_jml && self.is_orig(sequence) && at.occurrences().next().is_some() {
                    place = self.carry(place, at)?;
                }
                self.element(sequence, &place)?
            }
            (Op::Sequence(op), _) => self.on_sequences(op, parts)?,
            (Op::Eq, [a, b]) if a.sort().element().is_some() => {
                self.on_sequences(SequenceOp::Pairwise(Relation::Eq), &[a.clone(), b.clone()])?
            }
            (Op::Eq, [a, _]) if self.is_jml && a.sort() == Sort::Bool => {
                self.chain(parts, "<==>")?
            }
            (_, [a, b]) if a.sort().element().is_none() => {
                let mut side = |own: &Term| match own.as_app() {
                    Some((Op::Add | Op::Sub | Op::Mul | Op::Rem | Op::Quot | Op::Neg, _))
                    | None => self.term(own),
                    _ => self.operand(own),
                };
                compared(Relation::of(op)?, a.sort(), &side(a)?, &side(b)?)?
            }
            _ => return None,
        })
    }

    /// That `body` holds for `all` the values of `index` in a half-open range, or for one.
    fn quantified(
        &mut self,
        all: bool,
        index: String,
        [low, high]: [String; 2],
        body: impl FnOnce(&mut Self, &str) -> Option<String>,
    ) -> Option<String> {
        let outer = std::mem::take(&mut self.guards);
        let text = body(self, &index)?;
        let (inner, general): (Vec<_>, Vec<_>) =
            self.guards.drain(..).partition(|guard| guard.contains(&index));
        self.guards = inner;
        let text = match all {
            true => self.guarded(text),
            false => self.guards.drain(..).chain([text]).join(" && "),
        };
        self.guards = [outer, general].concat();
        Some(match (self.is_jml, all) {
            (true, true) => {
                format!("(\\forall int {index}; {low} <= {index} && {index} < {high}; {text})")
            }
            (true, false) => {
                format!("(\\exists int {index}; {low} <= {index} && {index} < {high}; {text})")
            }
            (false, true) => format!("{RANGE}({low}, {high}).allMatch({index} -> {text})"),
            (false, false) => format!("{RANGE}({low}, {high}).anyMatch({index} -> {text})"),
        })
    }

    fn fresh(&mut self) -> String {
        self.indices += 1;
        format!("i{}$", self.indices)
    }

    fn bound(&self, var: Var) -> Option<String> {
        Some(format!("k{}$", var.bound_depth()?))
    }

    /// Inside `\old`, a variable would mean its value on entry, so a quantifier hands the value in.
    fn carry(&mut self, text: String, term: &Term) -> Option<String> {
        if term.has_bound_variable() {
            return None;
        }
        let index = self.fresh();
        self.carried.push((index.clone(), text));
        Some(index)
    }

    /// An integer as an `int`.
    fn index(&mut self, term: &Term) -> Option<String> {
        let is_int = |var| {
            self.variables[self.scope.name(var)].declared.as_deref().is_none_or(|own| own != "long")
        };
        let is_narrow = term.occurrences().all(is_int)
            && term.subterms().all(|own| !matches!(own, Term::App(Op::Mul, _)));
        if is_narrow { self.term(term) } else { Some(format!("(int) {}", self.operand(term)?)) }
    }

    /// A string whose methods can be called.
    fn text(&mut self, term: &Term) -> Option<String> {
        let text = self.operand(term)?;
        self.guards.extend(term.as_var().map(|_| format!("{text} != null")));
        Some(text)
    }
}

const RANGE: &str = "java.util.stream.IntStream.range";

fn compared(relation: Relation, sort: Sort, a: &str, b: &str) -> Option<String> {
    let symbol = relation.symbol();
    let is_order = !matches!(relation, Relation::Eq | Relation::Ne);
    Some(match sort {
        _ if b == "null" => format!("{a} {symbol} null"),
        Sort::String if is_order => format!("{a}.compareTo({b}) {symbol} 0"),
        Sort::String => {
            // Front ends differ on whether a nested class follows a dot or a dollar sign.
            let is_type = a.contains(".getTypeName()") || a.ends_with("$class");
            let [a, b] = [a, b].map(|own| {
                if is_type {
                    format!("String.valueOf({own}).replace('$', '.')")
                } else {
                    own.into()
                }
            });
            format!(
                "{}java.util.Objects.equals({a}, {b})",
                if relation == Relation::Ne { "!" } else { "" }
            )
        }
        Sort::Pointer | Sort::Bool if is_order => return None,
        // References of unrelated types cannot be compared otherwise.
        Sort::Pointer => format!("(Object) {a} {symbol} {b}"),
        _ => format!("{a} {symbol} {b}"),
    })
}

fn literal(value: &Value) -> Option<String> {
    Some(match value {
        Value::Bool(_) | Value::Null => value.to_string(),
        Value::Int(number) => {
            format!("{number}{}", if i32::try_from(number.to_i64()?).is_ok() { "" } else { "L" })
        }
        Value::Real(_) | Value::Float(_) => match value.to_f64()? {
            number if number.is_nan() => "Double.NaN".into(),
            f64::INFINITY => "Double.POSITIVE_INFINITY".into(),
            f64::NEG_INFINITY => "Double.NEGATIVE_INFINITY".into(),
            number => format!("{number:?}"),
        },
        Value::Text(text) => {
            let escaped = text.encode_utf16().map(|unit| match u8::try_from(unit) {
                Ok(byte @ (b'"' | b'\\')) => format!("\\{}", char::from(byte)),
                Ok(byte @ b' '..=b'~') => char::from(byte).into(),
                Ok(byte) => format!("\\{byte:03o}"),
                Err(_) => format!("\\u{unit:04x}"),
            });
            format!("\"{}\"", escaped.format(""))
        }
        _ => return None,
    })
}
