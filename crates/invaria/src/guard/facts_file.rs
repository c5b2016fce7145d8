//! Facts that the user wrote: one a line, under `[POINT]` headings. The text view reads as one too.

use std::sync::LazyLock;

use regex::Regex;

/// The pattern of the facts that stand above every heading.
pub const EVERYWHERE: &str = "*";

/// A fact, and where it is meant to hold.
pub struct Entry {
    /// The name of a point, in which `*` stands for anything.
    pub point: String,
    pub text: String,
    pub line: u64,
}

/// The parts of a line. Each alternative names the one that it has.
static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let alternatives = [
        r"\s*(#.*|note: .*)?",
        r"(Proofs assume|Incomplete|No (facts|samples) at \d+ points?): .*",
        r"\s*\[\s*(?<section>[^=]*?)\s*\]\s*",
        r"(?<heading>\S.*?)  (\d+ samples?|\S+:\d+)(  .*)?",
        r"\s*((likely|bounded|proved)\s\s+)?(unchanged: (?<unchanged>.*?)|not null: (?<set>.*?)|(?<fact>.*?))(  \((holds on|applies to|to depth) .*\))?\s*",
    ];
    Regex::new(&format!("^(?:{})$", alternatives.join("|"))).expect("the pattern is valid")
});

/// The facts in `text`. They are parsed later, since that takes the variables of a point.
pub fn entries(text: &str) -> Vec<Entry> {
    let mut point = EVERYWHERE;
    let mut entries = Vec::new();
    for (parts, line) in text.lines().map(|line| LINE.captures(line)).zip(1..) {
        let part = |name| Some(parts.as_ref()?.name(name)?.as_str());
        point = part("section").or(part("heading")).unwrap_or(point);
        let listed = |list| part(list).into_iter().flat_map(|names| names.split(", "));
        let texts = listed("unchanged").map(|name| format!("{name} == orig({name})"));
        let texts = texts.chain(listed("set").map(|name| format!("{name} != null")));
        let texts = texts.chain(part("fact").map(String::from));
        entries.extend(texts.map(|text| Entry { point: point.into(), text, line }));
    }
    entries
}
