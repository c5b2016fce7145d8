//! The declaration of a point, in either version of the format.

use std::collections::BTreeMap;

use invaria_base::Diagnostic;
use invaria_logic::{Formula, Op, SequenceOp, Sort, Term, Value};
use rustc_hash::FxHashMap;

use super::value::Values;
use super::{unescape, variable_name};
use crate::{Details, Link, Patterns, Point, PointKind, Role, Site, Source};

/// The most variables, and the most parents, of one point.
const MAX_VARIABLES: usize = 10_000;
const MAX_PARENTS: usize = 1000;

/// A point as it was read, before any variable is left out.
#[derive(Default)]
pub(super) struct Declaration {
    /// The name as samples spell it.
    pub spelled: String,
    pub name: String,
    kind: PointKind,
    links: Vec<Link>,
    pub variables: Vec<Variable>,
}

pub(super) struct Variable {
    /// The name as samples spell it.
    pub spelled: String,
    pub name: String,
    pub sort: Sort,
    pub details: Details,
    enclosing: Option<String>,
    /// The lines that restrict its values: a keyword, and the rest.
    limits: BTreeMap<String, String>,
}

impl Variable {
    fn new(spelled: &str, name: String) -> Variable {
        let role = if name == "return" { Role::Return } else { Role::Variable };
        let details = Details { role, ..Details::default() };
        Variable {
            spelled: spelled.into(),
            name,
            sort: Sort::Int,
            details,
            enclosing: None,
            limits: BTreeMap::new(),
        }
    }

    /// Takes the representation type, and the text of the value if it is a constant.
    fn represent(&mut self, type_name: &str, constant: Option<&str>) -> Result<(), String> {
        let base = type_name.trim_end_matches("[]");
        let sort = match base {
            "boolean" | "bool" => Sort::Bool,
            "int" | "long" | "short" | "char" | "byte" => Sort::Int,
            "double" | "float" => Sort::Real,
            "hashcode" | "address" | "pointer" => Sort::Pointer,
            "java.lang.String" | "String" | "string" => Sort::String,
            _ => return Err(format!("`{type_name}` is no representation type")),
        };
        self.sort = match (&type_name[base.len()..], sort.as_element()) {
            ("", _) => sort,
            ("[]", Some(element)) => Sort::Sequence(element),
            _ => return Err("an array has only one dimension".into()),
        };
        if let Some(text) = constant {
            let value = Values::default().read(text.as_bytes(), self.sort).ok().flatten();
            let wrong = || format!("the constant `{text}` is no {type_name}");
            self.details.constant = Some(value.ok_or_else(wrong)?);
        }
        Ok(())
    }

    /// Takes `8` or `8[5]`. Anything else, and a negative number, is related to everything.
    fn compare_as(&mut self, text: &str) {
        let (own, index) = text.split_once('[').unwrap_or((text, ""));
        self.details.group = own.trim().parse().ok();
        self.details.index_group = index.trim_end_matches(']').parse().ok();
    }

    fn flag(&mut self, flag: &str) {
        match flag {
            "nomod" => self.details.is_fixed = true,
            "is_param" => self.details.role = Role::Parameter,
            "classname" => self.details.role = Role::ClassName,
            "to_string" => self.details.role = Role::Text,
            "not_ordered" => self.details.unordered = true,
            "non_null" | "no_dups" => _ = self.limits.insert(flag.into(), String::new()),
            _ => {}
        }
    }

    /// What the declaration states about this variable, which is `own`.
    fn given(&self, own: &Term) -> impl Iterator<Item = Formula> {
        let is_sequence = self.sort.element().is_some();
        let constant = self.details.constant.clone().map(|value| own.with(Op::Eq, value));
        let value = |text: &str, sort| Values::default().read(text.as_bytes(), sort).ok().flatten();
        let limits = self.limits.iter().filter_map(move |(keyword, text)| {
            let size = || SequenceOp::Size.of([own]);
            Some(match &keyword[..] {
                "non_null" if self.sort == Sort::Pointer => own.with(Op::Ne, Value::Null),
                "no_dups" if is_sequence => SequenceOp::Distinct.of([own]),
                "min-length" if is_sequence => size().with(Op::Ge, value(text, Sort::Int)?),
                "max-length" if is_sequence => size().with(Op::Le, value(text, Sort::Int)?),
                "min-value" if self.sort.is_number() => own.with(Op::Ge, value(text, self.sort)?),
                "max-value" if self.sort.is_number() => own.with(Op::Le, value(text, self.sort)?),
                "valid-values" => match value(text, Sort::Sequence(self.sort.as_element()?))? {
                    Value::Sequence(valid) if !valid.is_empty() => {
                        Term::any(valid.iter().map(|valid| own.with(Op::Eq, valid.clone())))
                    }
                    _ => return None,
                },
                _ => return None,
            })
        });
        constant.into_iter().chain(limits)
    }
}

/// The next line of a record, unless it has ended.
pub(super) fn next_line(source: &mut Source) -> Result<Option<String>, Diagnostic> {
    let line = source.line()?.map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    Ok(line.map(|line| String::from_utf8_lossy(line).into_owned()))
}

fn kind_by_name(name: &str) -> PointKind {
    let label = name.rsplit_once(":::").map_or("", |(_, label)| label);
    match label.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "ENTER" => PointKind::Enter,
        "EXIT" => PointKind::Exit,
        "THROW" | "THROWS" | "EXCEPTION" => PointKind::Throw,
        "OBJECT" => PointKind::Object,
        "CLASS" => PointKind::Class,
        _ => PointKind::Plain,
    }
}

impl Declaration {
    /// Reads what follows the line `ppt SPELLED`.
    pub fn version_2(spelled: &str, source: &mut Source) -> Result<Declaration, Diagnostic> {
        let name = unescape(spelled);
        let kind = kind_by_name(&name);
        let mut point = Declaration { spelled: spelled.into(), name, kind, ..Default::default() };
        // These two lines are needed together, and come in either order.
        let (mut representation, mut constant): (Option<String>, Option<String>) = (None, None);
        loop {
            let line = next_line(source)?;
            let text = line.as_deref().unwrap_or_default();
            let (keyword, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
            let rest = rest.trim_start();
            let ends_variable = matches!(keyword, "variable" | "");
            match (keyword, point.variables.last_mut()) {
                (_, Some(last)) if ends_variable => {
                    let lacking = || format!("the variable `{}` has no `rep-type`", last.name);
                    let type_name = representation.take().ok_or_else(lacking);
                    type_name
                        .and_then(|type_name| {
                            last.represent(&type_name, constant.take().as_deref())
                        })
                        .map_err(|message| source.error(message))?;
                }
                (_, None) if ends_variable => {}
                ("rep-type", Some(_)) => representation = Some(rest.into()),
                ("constant", Some(_)) => constant = Some(rest.into()),
                _ if keyword.starts_with('#') || keyword.starts_with("//") => {}
                _ => {
                    if !point.take(keyword, rest) {
                        return Err(
                            source.error(format!("a declaration cannot hold `{text:.60}` here"))
                        );
                    }
                }
            }
            match keyword {
                "" => return Ok(point),
                "variable" => point.add(Variable::new(rest, variable_name(rest)), source)?,
                "parent" if point.links.len() > MAX_PARENTS => {
                    return Err(
                        source.error(format!("a point has more than {MAX_PARENTS} parents"))
                    );
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, variable: Variable, source: &Source) -> Result<(), Diagnostic> {
        if self.variables.len() == MAX_VARIABLES {
            return Err(source.error(format!("a point has more than {MAX_VARIABLES} variables")));
        }
        self.variables.push(variable);
        Ok(())
    }

    /// Takes a line about the point or its last variable, if it is one.
    fn take(&mut self, keyword: &str, rest: &str) -> bool {
        let words: Vec<_> = rest.split_whitespace().collect();
        let Some(variable) = self.variables.last_mut() else {
            match (keyword, &words[..]) {
                ("parent", ["parent", parent, _]) => self.links.push(Link::to(unescape(parent))),
                ("parent", [_, _, _]) | ("ppt-type" | "flags", _) => {}
                _ => return false,
            }
            return true;
        };
        match (keyword, &words[..]) {
            ("dec-type", _) => variable.details.type_name = Some(unescape(rest).into()),
            ("enclosing-var", _) => variable.enclosing = Some(variable_name(rest)),
            ("comparability", _) => variable.compare_as(rest),
            ("flags", flags) => flags.iter().for_each(|flag| variable.flag(flag)),
            ("var-kind", ["return"]) => variable.details.role = Role::Return,
            ("parent", [parent, _, there]) => {
                let parent = unescape(parent);
                for link in self.links.iter_mut().filter(|link| link.parent == parent) {
                    link.renamed.pop_if(|(_, here)| *here == variable.name);
                    link.renamed.push((variable_name(there), variable.name.clone()));
                }
            }
            ("min-value" | "max-value" | "min-length" | "max-length" | "valid-values", _) => {
                variable.limits.insert(keyword.into(), rest.into());
            }
            (
                "var-kind" | "reference-type" | "array" | "function-args" | "lang-flags" | "parent",
                _,
            ) => {}
            _ => return false,
        }
        true
    }

    /// Reads what follows the line `DECLARE`. This version leaves the structure to be guessed
    /// from the names.
    pub fn version_1(source: &mut Source) -> Result<Declaration, Diagnostic> {
        let required = |source: &mut Source| {
            next_line(source)?.ok_or_else(|| source.error("the declaration is cut short"))
        };
        let name = required(source)?;
        let kind = kind_by_name(&name);
        let mut point = Declaration { spelled: name.clone(), name, kind, ..Default::default() };
        while let Some(name) = next_line(source)? {
            let mut variable = Variable::new(&name, name.clone());
            let declared = required(source)?;
            let (type_name, notes) = declared.split_once('#').unwrap_or((&declared, ""));
            variable.details.type_name = Some(type_name.trim().into());
            for note in notes.replace(' ', "").split(',') {
                variable.flag(match note {
                    "isParam=true" => "is_param",
                    "hasOrder=false" => "not_ordered",
                    "hasDuplicates=false" => "no_dups",
                    "isNonNull=true" => "non_null",
                    _ => "",
                });
            }
            let representation = required(source)?;
            let mut parts = representation.splitn(2, '=').map(str::trim);
            let represented = variable.represent(parts.next().unwrap_or_default(), parts.next());
            represented.map_err(|message| source.error(message))?;
            variable.compare_as(&required(source)?);
            let property =
                [(".getClass()", "classname"), (".class", "classname"), (".toString", "to_string")]
                    .into_iter()
                    .find(|(suffix, _)| name.ends_with(suffix));
            variable.flag(property.map_or("", |(_, flag)| flag));
            variable.enclosing = (name.strip_suffix("[]"))
                .or_else(|| name.rfind('.').max(name.rfind("->")).map(|end| &name[..end]))
                .map(String::from);
            point.add(variable, source)?;
        }
        point.links.extend(point.guessed_parent().map(Link::to));
        Ok(point)
    }

    fn guessed_parent(&self) -> Option<String> {
        let (owner, _) = self.name.rsplit_once(":::")?;
        let class = || Some(owner.split_once('(')?.0.rsplit_once('.')?.0);
        let has_receiver =
            self.variables.iter().any(|own| own.name.split('.').next() == Some("this"));
        match self.kind {
            PointKind::Enter | PointKind::Exit if has_receiver => {
                Some(format!("{}:::OBJECT", class()?))
            }
            PointKind::Enter | PointKind::Exit => Some(format!("{}:::CLASS", class()?)),
            PointKind::Object => Some(format!("{owner}:::CLASS")),
            _ => None,
        }
    }

    /// The site with the `chosen` variables, and the place that each variable has in it.
    pub fn site(&self, chosen: &Patterns, has_groups: bool) -> (Site, Vec<Option<u32>>) {
        let mut point = Point { name: self.name.clone(), kind: self.kind, ..Point::default() };
        let mut numbers = FxHashMap::default();
        let mut place = |variable: &Variable| {
            // Some front ends declare a shadowed name twice; the first one stands.
            if !chosen.admit(&variable.name, true) || numbers.contains_key(&variable.name) {
                return None;
            }
            let mut details = variable.details.clone();
            details.enclosing =
                variable.enclosing.as_ref().and_then(|name| numbers.get(name).copied());
            if !has_groups {
                (details.group, details.index_group) = (None, None);
            }
            let var = point.declare(&variable.name[..], variable.sort, details);
            point.given.extend(variable.given(&var.into()));
            numbers.insert(variable.name.clone(), var.id);
            Some(var.id)
        };
        let places = self.variables.iter().map(&mut place).collect();
        (Site { point, links: self.links.clone() }, places)
    }
}
