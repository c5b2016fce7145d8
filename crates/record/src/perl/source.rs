//! What the text of a sub says of its name, its parameters and its globals.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static HEAD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*(?::\s*\w+(?:\([^)]*\))?\s*)*(?:\(((?s).*?)\)\s*)?\{"));
static UNPACKING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ (?: \s | \#.* )* my \s* (?: \( (?<list>[^)]*) \) | (?<one>[$@%]\w+) ) \s* = \s*
          (?: (?<shift>shift) \b (?: \s* \(? \s* @_ )? [^;,]* | \$_\[ (?<index>\d{1,3}) \] | @_
            | \( (?<shifts> (?: \s* shift \s* ,? )+ ) \s* \) ) \s* ;",
    )
});
static OUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bour\s*(\([^)]*\)|[$@%]\w+)"));
/// An anonymous sub, up to where its code starts.
static ANONYMOUS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bsub\s*(?:\(|\{(?:\s|#.*)*)"));
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(\w+)['"}\s]*(?:=>|(?://|\|\|)?=)\s*$"#));
static NAMED: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bsub\s+(\w+)"));

/// The parameters of the sub whose name `text` follows, with their sigils and places in `@_`.
pub fn parameters(text: &str) -> Vec<(usize, String)> {
    let listed = |list: &str, start: usize| {
        let name = |item: &str| {
            let item = item.trim_start().strip_prefix("my ").unwrap_or(item).trim_start();
            let rest = item.strip_prefix(['$', '@', '%'])?;
            let length =
                rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
            (length > 0).then(|| item[..=length].to_owned())
        };
        (start..)
            .zip(list.split(','))
            .filter_map(|(at, item)| Some((at, name(item)?)))
            .collect_vec()
    };
    let Some(head) = HEAD.captures(text) else { return Vec::new() };
    let mut found = head.get(1).map(|signature| listed(signature.as_str(), 0)).unwrap_or_default();
    let (mut rest, mut shifted) = (&text[head[0].len()..], 0);
    while let Some(statement) = UNPACKING.captures(rest) {
        let names =
            statement.name("list").or(statement.name("one")).map_or("", |names| names.as_str());
        let index = statement.name("index").and_then(|index| index.as_str().parse().ok());
        let is_count = statement.name("one").is_some()
            && names.starts_with('$')
            && statement[0].contains("@_")
            && statement.name("shift").is_none();
        if !is_count {
            found.extend(listed(names, shifted + index.unwrap_or(0)));
        }
        let shifts = statement.name("shift").or(statement.name("shifts"));
        shifted += shifts.map_or(0, |shifts| shifts.as_str().matches("shift").count());
        rest = &rest[statement[0].len()..];
    }
    found
}

/// The text after `sub NAME`, for the definition whose first statement is on `line`.
pub fn definition<'a>(source: &'a str, name: &str, line: usize) -> Option<&'a str> {
    let end: usize = source.split_inclusive('\n').take(line).map(str::len).sum();
    let is_definition = |&(at, _): &(usize, &str)| {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let before = source[..at].trim_end_matches(|c| is_word(c) || c == ':');
        let is_whole =
            !source[..at].ends_with(is_word) && !source[at + name.len()..].starts_with(is_word);
        is_whole && before.trim_end().ends_with("sub")
    };
    let (at, _) = source[..end].rmatch_indices(name).find(is_definition)?;
    Some(&source[at + name.len()..])
}

/// An anonymous sub.
pub struct Anonymous<'a> {
    /// That of the variable or key that it is assigned to, or else after the sub that makes it.
    pub name: String,
    /// Whether it is only passed to a call, as a block would be.
    pub is_argument: bool,
    /// What follows `sub`.
    pub text: &'a str,
}

/// The anonymous sub whose first statement is on `line`, if there is just one.
pub fn anonymous(source: &str, line: usize) -> Option<Anonymous<'_>> {
    let end_of = |line| source.split_inclusive('\n').take(line).map(str::len).sum::<usize>();
    let span = end_of(line.checked_sub(1)?)..end_of(line);
    let found = ANONYMOUS.find_iter(source).filter(|found| span.contains(&found.end()));
    let (before, rest) = source.split_at(found.exactly_one().ok()?.start());
    let before = before.trim_end();
    let last_line = before.rsplit('\n').next().unwrap_or_default();
    let assigned = ASSIGNMENT.captures(last_line).map(|found| found[1].to_owned());
    let is_argument =
        assigned.is_none() && !before.ends_with("return") && !before.ends_with([';', '{', '}']);
    let name = assigned.unwrap_or_else(|| match NAMED.captures_iter(before).last() {
        Some(maker) => format!("{}::__ANON__", &maker[1]),
        None => "__ANON__".into(),
    });
    Some(Anonymous { name, is_argument, text: &rest["sub".len()..] })
}

/// The `our` variables of `source` that the sub at the start of `text` mentions.
pub fn package_variables(source: &str, text: &str) -> Vec<String> {
    let body = &text
        [..["\nsub ", "\n}"].iter().filter_map(|end| text.find(end)).min().unwrap_or(text.len())];
    let is_mentioned = |variable: &&str| {
        let uses = body.split(['$', '@', '%']).skip(1);
        uses.filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next())
            .contains(&&variable[1..])
    };
    let lists = OUR.captures_iter(source).map(|found| found.extract::<1>().1[0]);
    let variables = lists.flat_map(|list| list.split(['(', ',', ')'])).map(str::trim);
    variables
        .filter(|variable| variable.starts_with(['$', '@', '%']))
        .filter(is_mentioned)
        .map(Into::into)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_are_found_where_they_are_plain() {
        let cases = [
            (" { my ($self, undef, $x) = @_; my $y = 1; my $z = shift; }", "0 $self, 2 $x"),
            (
                " {\n  my $a = shift; # one\n  my $b = shift // 3;\n  my ($c, @d) = @_;",
                "0 $a, 1 $b, 2 $c, 3 @d",
            ),
            (" ($w, $, $h = 2) {", "0 $w, 2 $h"),
            (" ($$) { my $count = @_; my $second = $_[1];", "1 $second"),
            (" { my($s, $k) = (shift, shift); my $v = shift;", "0 $s, 1 $k, 2 $v"),
            (" { return $_[0] }", ""),
        ];
        for (text, expected) in cases {
            let found = parameters(text).iter().map(|(at, name)| format!("{at} {name}")).join(", ");
            assert_eq!(found, expected, "{text}");
        }
    }
}
