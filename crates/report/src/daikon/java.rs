//! Facts as Java or JML expressions that stand in the method or the class of their point.
//!
//! Java has no `orig`, so each such value is first saved in a local variable, and the result is
//! called `result`. A fact that has no value in some states is true there, rather than throwing.

use std::collections::{BTreeMap, BTreeSet};

use invaria_logic::{Formula, Op, Relation, Scope, SequenceOp, Sort, Term, Value, Var};
use itertools::Itertools;

use crate::{Point, Variable};

/// The endings by which traces name the type of an object, and the text of a string.
const TYPE_NAME: &str = ".getClass().getName()";
const TEXT: &str = ".toString";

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

    fn on_sequences(&mut self, op: SequenceOp, parts: &[Term]) -> Option<String> {
        use SequenceOp::*;
        let element = parts.iter().find_map(|part| part.sort().element()).unwrap_or(Sort::String);
        let places = |own: &mut Self, sequence| Some(["0".into(), own.size(sequence)?]);
        Some(match (op, parts) {
            (Size, [a]) => self.size(a)?,
            (Length, [s]) => format!("{}.length()", self.text(s)?),
            (StartsWith, [s, t]) => format!("{}.startsWith({})", self.text(s)?, self.text(t)?),
            (EndsWith, [s, t]) => format!("{}.endsWith({})", self.text(s)?, self.text(t)?),
            (Member, [t, s]) if s.sort() == Sort::String => {
                format!("{}.contains({})", self.text(s)?, self.text(t)?)
            }
            (Member, [x, a]) => {
                let x = self.operand(x)?;
                self.contains(a, &x)?
            }
            (Each(relation), [a, x]) => {
                let (range, x, index) = (places(self, a)?, self.operand(x)?, self.fresh());
                self.quantified(true, index, range, |own, i| {
                    compared(relation, element, &own.element(a, i)?, &x)
                })?
            }
            (Subset, [a, b]) => {
                let (range, index) = (places(self, a)?, self.fresh());
                self.quantified(true, index, range, |own, i| {
                    let item = own.element(a, i)?;
                    own.contains(b, &item)
                })?
            }
            (Pairwise(relation), [a, b]) => {
                let (range, other, index) = (places(self, a)?, self.size(b)?, self.fresh());
                let sizes = format!("{} == {other}", range[1]);
                let body = |own: &mut Self, i: &str| {
                    compared(relation, element, &own.element(a, i)?, &own.element(b, i)?)
                };
                format!("({sizes} && {})", self.quantified(true, index, range, body)?)
            }
            (Sorted(relation), [a]) => {
                let (range, index) = (["1".into(), self.size(a)?], self.fresh());
                self.quantified(true, index, range, |own, i| {
                    compared(
                        relation,
                        element,
                        &own.element(a, &format!("{i} - 1"))?,
                        &own.element(a, i)?,
                    )
                })?
            }
            (Distinct, [a]) => {
                let (range, outer, inner) = (places(self, a)?, self.fresh(), self.fresh());
                self.quantified(true, outer, range, |own, i| {
                    own.quantified(true, inner, ["0".into(), i.into()], |own, j| {
                        compared(Relation::Ne, element, &own.element(a, i)?, &own.element(a, j)?)
                    })
                })?
            }
            (Sum | Min | Max, [a]) => {
                let (size, i) = (self.size(a)?, self.fresh());
                let (name, guards) = (Op::Sequence(op).name()?, self.guards.len());
                let item = self.element(a, &i)?;
                // An element that cannot be read leaves the whole without a value.
                let mut inner = self.guards.split_off(guards);
                inner.retain(|guard| guard.contains(&i));
                if !inner.is_empty() {
                    let index = i.clone();
                    let all =
                        self.quantified(true, index, ["0".into(), size.clone()], |_, _| {
                            Some(inner.join(" && "))
                        })?;
                    self.guards.push(all);
                }
                self.guards.extend((op != Sum).then(|| format!("{size} > 0")));
                let kind = if element == Sort::Real { "Double" } else { "Long" };
                let end = if op == Sum { String::new() } else { format!(".getAs{kind}()") };
                match self.is_jml {
                    true => format!("(\\{name} int {i}; 0 <= {i} && {i} < {size}; {item})"),
                    false => format!("{RANGE}(0, {size}).mapTo{kind}({i} -> {item}).{name}(){end}"),
                }
            }
            _ => return None,
        })
    }

    /// Whether some element of `sequence` equals `item`.
    fn contains(&mut self, sequence: &Term, item: &str) -> Option<String> {
        let element = sequence.sort().element()?;
        if let Term::Const(Value::Sequence(values)) = sequence {
            let cases =
                values.iter().map(|value| compared(Relation::Eq, element, item, &literal(value)?));
            return Some(format!("({})", cases.collect::<Option<Vec<_>>>()?.join(" || ")));
        }
        let (range, index) = (["0".into(), self.size(sequence)?], self.fresh());
        self.quantified(false, index, range, |own, i| {
            compared(Relation::Eq, element, &own.element(sequence, i)?, item)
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
        if term.subterms().filter_map(Term::as_var).any(|var| var.bound_depth().is_some()) {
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

    fn is_orig(&self, sequence: &Term) -> bool {
        sequence.occurrences().next().is_some_and(|var| self.scope.name(var).starts_with("orig("))
    }

    fn size(&mut self, sequence: &Term) -> Option<String> {
        Some(match (sequence, sequence.as_app()) {
            (Term::Const(Value::Sequence(items)), _) => items.len().to_string(),
            (_, Some((Op::Sequence(SequenceOp::Reverse), [whole]))) => self.size(whole)?,
            (_, Some((Op::Sequence(SequenceOp::Slice), [whole, first, last]))) => {
                let (size, start, end) =
                    (self.size(whole)?, self.index(first)?, self.index(&successor(last))?);
                self.guards.push(format!("0 <= {start} && {start} <= {end} && {end} <= {size}"));
                if start == "0" { end } else { format!("{end} - ({start})") }
            }
            _ => {
                let holder = self.holder(sequence.as_var()?)?;
                let size = format!(
                    "{}{}",
                    holder.text,
                    if holder.is_array { ".length" } else { ".size()" }
                );
                if holder.in_old { format!("\\old({size})") } else { size }
            }
        })
    }

    fn element(&mut self, sequence: &Term, at: &str) -> Option<String> {
        match (sequence, sequence.as_app()) {
            (Term::Const(Value::Sequence(items)), _) => {
                let kind = type_of(sequence.sort().element()?).replace("int", "long");
                let items: Option<Vec<_>> = items.iter().map(literal).collect();
                return Some(format!("(new {kind}[] {{{}}})[{at}]", items?.join(", ")));
            }
            (_, Some((Op::Sequence(SequenceOp::Reverse), [whole]))) => {
                let size = self.size(whole)?;
                return self.element(whole, &format!("{size} - 1 - ({at})"));
            }
            (_, Some((Op::Sequence(SequenceOp::Slice), [whole, first, _]))) => {
                let mut start = self.index(first)?;
                if self.is_jml && self.is_orig(whole) && first.occurrences().next().is_some() {
                    start = self.carry(start, first)?;
                }
                return self.element(
                    whole,
                    &if start == "0" { at.into() } else { format!("{start} + {at}") },
                );
            }
            _ => {}
        }
        let var = sequence.as_var()?;
        let holder = self.holder(var)?;
        let old = |text: String| if holder.in_old { format!("\\old({text})") } else { text };
        let item = match (holder.is_array, var.sort.element()?) {
            (true, _) => format!("{}[{at}]", holder.text),
            (false, sort) if holder.field.is_empty() && sort != Sort::Pointer => {
                format!("(({}) {}.toArray()[{at}])", boxed(sort), holder.text) + unboxing(sort)
            }
            (false, _) => format!("new java.util.ArrayList<>({}).get({at})", holder.text),
        };
        // The copy that is saved on entry does not keep the fields of its elements.
        let is_fixed = [TYPE_NAME, TEXT, ""].contains(&holder.field);
        if !is_fixed && !self.is_jml && self.is_orig(sequence) {
            return None;
        }
        let owners =
            prefixes(holder.field).map(|prefix| old(format!("{item}{prefix}")) + " != null");
        self.guards.extend(owners.filter(|_| holder.field != TYPE_NAME && holder.field != TEXT));
        Some(old(followed(&item, holder.field)?))
    }

    /// The array or the collection whose contents `var` is, or a field of them.
    fn holder(&mut self, var: Var) -> Option<Holder<'a>> {
        let (is_orig, name) = split_orig(self.scope.name(var));
        let (path, field) = name.split_once("[]")?;
        let declared = self.variables.get(path).and_then(|own| own.declared.as_deref());
        let is_array = declared.is_none_or(|own| own.ends_with("[]"));
        let mut text = self.path(path, is_orig)?;
        if is_orig && !self.is_jml {
            let copy = if is_array {
                format!("{text}.clone()")
            } else {
                format!("new java.util.ArrayList<>({text})")
            };
            text = self.save(&format!("{path}.contents"), &format!("{path}."), &copy, "null");
        }
        let in_old = is_orig && self.is_jml;
        self.guards.push(if in_old {
            format!("\\old({text}) != null")
        } else {
            format!("{text} != null")
        });
        Some(Holder { text, field, is_array, in_old })
    }

    fn variable(&mut self, var: Var) -> Option<String> {
        if var.bound_depth().is_some() {
            return self.bound(var);
        }
        let (is_orig, name) = split_orig(self.scope.name(var));
        // At an exit, a parameter means its value on entry. The method may have assigned to it.
        let is_parameter = !self.is_jml
            && name != "this"
            && is_identifier(name)
            && self.variables.contains_key(&format!("orig({name})")[..]);
        let is_orig = is_orig || is_parameter;
        let mut text = self.path(name, is_orig).filter(|_| var.sort.element().is_none())?;
        if var.sort == Sort::Int
            && self.variables[self.scope.name(var)].declared.as_deref() == Some("boolean")
        {
            text = format!("({text} ? 1 : 0)");
        }
        Some(match (is_orig, self.is_jml) {
            (false, _) => text,
            (true, true) => format!("\\old({text})"),
            (true, false) => self.save(name, name, &text, neutral(var.sort)),
        })
    }

    /// The expression for the variable `name`, with guards for the references that it follows.
    fn path(&mut self, name: &str, is_orig: bool) -> Option<String> {
        let text = self.spelled(name)?;
        for owner in self.owners(name) {
            let reference = self.spelled(owner)?;
            let guard = match (is_orig, self.is_jml) {
                (false, _) => reference,
                (true, true) => format!("\\old({reference})"),
                (true, false) => self.save(owner, owner, &reference, "null"),
            };
            self.guards.push(format!("{guard} != null"));
        }
        Some(text)
    }

    /// The references on the way to `name` that may be null.
    fn owners<'n>(&self, name: &'n str) -> Vec<&'n str> {
        let is_reference = |prefix: &&str| *prefix != "this" && self.variables.contains_key(prefix);
        prefixes(name).filter(is_reference).collect()
    }

    fn spelled(&self, name: &str) -> Option<String> {
        let (root, field) = name.split_at(name.find('.').unwrap_or(name.len()));
        let result = if self.is_jml { "\\result" } else { "result" };
        is_identifier(root)
            .then(|| followed(if root == "return" { result } else { root }, field))?
    }

    /// Saves `value` on entry, or `otherwise` if a reference on the way to `path` is null.
    fn save(&mut self, name: &str, path: &str, value: &str, otherwise: &str) -> String {
        let nulls: BTreeSet<_> =
            self.owners(path).into_iter().filter_map(|owner| self.spelled(owner)).collect();
        let nulls = nulls.into_iter().map(|owner| owner + " == null").join(" || ");
        let value = if nulls.is_empty() {
            value.into()
        } else {
            format!("{nulls} ? {otherwise} : {value}")
        };
        let local = format!("old${}", name.replace(TYPE_NAME, ".class").replace('.', "$"));
        self.saved.insert(local.clone(), format!("var {local} = {value};"));
        local
    }
}

const RANGE: &str = "java.util.stream.IntStream.range";

struct Holder<'a> {
    text: String,
    /// What follows the brackets in the sequence's name.
    field: &'a str,
    is_array: bool,
    /// Whether each use must stand inside `\old`.
    in_old: bool,
}

fn split_orig(name: &str) -> (bool, &str) {
    let inner = name.strip_prefix("orig(").and_then(|rest| rest.strip_suffix(')'));
    (inner.is_some(), inner.unwrap_or(name))
}

/// `last + 1`, without a `- 1 + 1`.
fn successor(last: &Term) -> Term {
    match last.as_app() {
        Some((Op::Sub, [end, one])) if *one == Term::int(1) => end.clone(),
        _ => last.clone() + 1,
    }
}

/// The parts of `path` before each dot.
fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(at, _)| &path[..at])
}

fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit())
        && word.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
}

/// `object` followed by the `fields` of a variable's name, if they are Java's.
fn followed(object: &str, fields: &str) -> Option<String> {
    let plain = fields.strip_suffix(TYPE_NAME).or(fields.strip_suffix(TEXT)).unwrap_or(fields);
    let mut steps = plain.split('.');
    if steps.next() != Some("") || !steps.all(|step| is_identifier(step.trim_end_matches("()"))) {
        return None;
    }
    // A nested class is `Outer$Inner` in a trace.
    let value =
        format!("{object}{}", plain.split('.').map(|step| step.replace('$', ".")).join("."));
    Some(match fields.ends_with(TYPE_NAME) {
        true => format!("({value} == null ? null : {value}.getClass().getTypeName())"),
        false => value,
    })
}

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

fn type_of(sort: Sort) -> &'static str {
    match sort {
        Sort::Bool => "boolean",
        Sort::Int => "int",
        Sort::Real => "double",
        Sort::String => "String",
        _ => "Object",
    }
}

fn neutral(sort: Sort) -> &'static str {
    match sort {
        Sort::Bool => "false",
        Sort::Int | Sort::Real => "0",
        _ => "null",
    }
}

fn boxed(sort: Sort) -> &'static str {
    match sort {
        Sort::Bool => "Boolean",
        Sort::Int | Sort::Real => "Number",
        _ => type_of(sort),
    }
}

fn unboxing(sort: Sort) -> &'static str {
    match sort {
        Sort::Bool => ".booleanValue()",
        Sort::Int => ".longValue()",
        Sort::Real => ".doubleValue()",
        _ => "",
    }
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
