//! Operations on sequences, as loops over the indices of an array or a collection.

use invaria_logic::{Op, Relation, SequenceOp, Sort, Term, Value};

use super::names::{TEXT, TYPE_NAME, followed, prefixes};
use super::{RANGE, Writer, compared, literal};

impl Writer<'_> {
    pub(super) fn on_sequences(&mut self, op: SequenceOp, parts: &[Term]) -> Option<String> {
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

    pub(super) fn is_orig(&self, sequence: &Term) -> bool {
        sequence.occurrences().next().is_some_and(|var| self.scope.name(var).starts_with("orig("))
    }

    pub(super) fn size(&mut self, sequence: &Term) -> Option<String> {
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

    pub(super) fn element(&mut self, sequence: &Term, at: &str) -> Option<String> {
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
}

/// `last + 1`, without a `- 1 + 1`.
fn successor(last: &Term) -> Term {
    match last.as_app() {
        Some((Op::Sub, [end, one])) if *one == Term::int(1) => end.clone(),
        _ => last.clone() + 1,
    }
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
