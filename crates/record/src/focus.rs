//! Which fields bear on a function.
//!
//! An object may have dozens, of which a function uses two. What happens to hold of the others
//! at its entry says something of the test, and nothing of the function.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Function;

/// A point with no more variables than this has no focus, and shows them all.
pub const FEW: usize = 16;
/// What follows a dot in the name of a variable, and is no field of the program's.
const BUILT_IN: [&str; 4] = ["value", "first", "second", "__class__"];

/// The identifiers in `text`, each with its offset.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let words = words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
    words.map(|word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

/// The identifiers in the code between the first brace of `text` and its match, and before it.
pub fn words_of_body(text: &str) -> Vec<String> {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == '}' && depth <= 0
    });
    let words: FxHashSet<_> = words(&text[..end.unwrap_or(text.len())]).map(|it| it.1).collect();
    words.into_iter().map(Into::into).collect()
}

/// The fields in the name of a variable, or in a formula: those of `a.b`, `a->b` and `chain(a:b)`.
pub fn fields(text: &str) -> impl Iterator<Item = &str> {
    let is_field = |before: &str| {
        before.ends_with('.') && !before.ends_with("..")
            || before.ends_with("->")
            || before.ends_with(':') && !before.ends_with("::")
    };
    let unquoted = text.split('"').step_by(2);
    unquoted.flat_map(move |part| {
        words(part).filter(move |&(at, _)| is_field(&part[..at])).map(|(_, word)| word)
    })
}

/// The names of the fields that a function or its callees mention, or that its calls changed.
#[derive(Debug, Default)]
pub struct Focus(FxHashSet<String>);

impl Focus {
    /// Adds the fields on the way to the variable `name`.
    pub(crate) fn add(&mut self, name: &str) {
        self.0.extend(fields(name).map(Into::into));
    }

    /// Whether it has every field in a formula, or in the name of a variable.
    pub fn covers(&self, text: &str) -> bool {
        fields(text).all(|field| self.0.contains(field) || BUILT_IN.contains(&field))
    }
}

/// The identifiers that the watched functions mention, by the short names that calls use.
#[derive(Default)]
pub struct Vocabulary(FxHashMap<String, FxHashSet<String>>);

impl Vocabulary {
    /// A constructor is passed over, since code names a class for many reasons besides calling it.
    pub fn add(&mut self, function: &Function) {
        let head = function.name.split('(').next().unwrap_or_default();
        let (scope, last) = head.rsplit_once(['.', ':']).unwrap_or(("", head));
        if let Some((_, short)) = words(last).next()
            && !(short.starts_with(char::is_uppercase)
                && words(scope).any(|(_, word)| word == short))
        {
            let known = self.0.entry(short.into()).or_default();
            known.extend(function.words.iter().flatten().cloned());
        }
    }

    /// The focus of `function` as far as its code tells, if that is known.
    pub fn focus(&self, function: &Function) -> Option<Focus> {
        let own = function.words.as_ref()?;
        let of_callees = own.iter().filter_map(|word| self.0.get(word)).flatten();
        Some(Focus(own.iter().chain(of_callees).cloned().collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_told_from_other_words() {
        let formula = r#"type(a.b) == "x.y" ==> chain(N::c->d:e)[0..n].f > 1.5e3"#;
        assert_eq!(Vec::from_iter(fields(formula)), ["b", "d", "e", "f"]);
    }
}
