//! The variables of a trace, as the method spells them.

use std::collections::BTreeSet;

use invaria_logic::{Sort, Var};
use itertools::Itertools;

use super::Writer;

/// The endings by which traces name the type of an object, and the text of a string.
pub(super) const TYPE_NAME: &str = ".getClass().getName()";
pub(super) const TEXT: &str = ".toString";

impl<'a> Writer<'a> {
    /// The array or the collection whose contents `var` is, or a field of them.
    pub(super) fn holder(&mut self, var: Var) -> Option<Holder<'a>> {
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

    pub(super) fn variable(&mut self, var: Var) -> Option<String> {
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

pub(super) struct Holder<'a> {
    pub text: String,
    /// What follows the brackets in the sequence's name.
    pub field: &'a str,
    pub is_array: bool,
    /// Whether each use must stand inside `\old`.
    pub in_old: bool,
}

fn split_orig(name: &str) -> (bool, &str) {
    let inner = name.strip_prefix("orig(").and_then(|rest| rest.strip_suffix(')'));
    (inner.is_some(), inner.unwrap_or(name))
}

/// The parts of `path` before each dot.
pub(super) fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(at, _)| &path[..at])
}

fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit())
        && word.chars().all(|c| c.is_alphanumeric() || "_$".contains(c))
}

/// `object` followed by the `fields` of a variable's name, if they are Java's.
pub(super) fn followed(object: &str, fields: &str) -> Option<String> {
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

fn neutral(sort: Sort) -> &'static str {
    match sort {
        Sort::Bool => "false",
        Sort::Int | Sort::Real => "0",
        _ => "null",
    }
}
