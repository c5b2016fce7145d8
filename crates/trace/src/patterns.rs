//! The user's choice of points and variables.

use regex::Regex;

/// A choice of names, by unanchored regular expressions.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    /// If there are any, a name must match one.
    pub select: Vec<Regex>,
    /// A name must match none.
    pub omit: Vec<Regex>,
}

impl Patterns {
    /// Whether `name` is chosen. Where nothing is selected, `by_default` decides.
    pub fn admit(&self, name: &str, by_default: bool) -> bool {
        let matches = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(name));
        let selected = if self.select.is_empty() { by_default } else { matches(&self.select) };
        selected && !matches(&self.omit)
    }
}
