//! Perl: the debugger's hook sees each call, and the names of parameters come from the source.

use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use invaria_base::Position;
use itertools::Itertools;
use regex::Regex;

use crate::run::variable;
use crate::wire::{Field, Form, Registry, Routine, unpack};
use crate::{Function, is_secret};

/// Has every Perl that `command` starts load the recorder, which is unpacked in `folder`.
pub fn attach(command: &mut Command, folder: &Path) -> io::Result<()> {
    unpack(folder, &[("record.pl", include_str!("record.pl"))])?;
    let file = folder.join("record.pl");
    let spelled = file.as_os_str().as_bytes().iter().map(|byte| format!("\\x{byte:02x}")).join("");
    // Unlike `use`, `do` lets a Perl that is too old, or outlives the file, run on.
    let mut options = variable(command, "PERL5OPT");
    options.push(format!(" -M5;BEGIN{{local($@,$!);do(qq({spelled}))}}"));
    command.env("PERL5OPT", options);
    Ok(())
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static HEAD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*(?::\s*\w+(?:\([^)]*\))?\s*)*(?:\(((?s).*?)\)\s*)?\{"));
static UNPACKING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) ^ (?: \s | \#.* )* my \s* (?: \( (?<list>[^)]*) \) | (?<one>[$@%]\w+) ) \s* = \s*
          (?: (?<shift>shift) \b (?: \s* \(? \s* @_ )? [^;,]* | \$_\[ (?<index>\d+) \] | @_
            | \( (?<shifts> (?: \s* shift \s* ,? )+ ) \s* \) ) \s* ;",
    )
});
static OUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bour\s*(\([^)]*\)|[$@%]\w+)"));

/// The parameters of the sub whose name `text` follows, with their sigils and places in `@_`.
fn parameters(text: &str) -> Vec<(usize, String)> {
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
fn definition<'a>(source: &'a str, name: &str, line: usize) -> Option<&'a str> {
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

/// The `our` variables of `source` that the sub at the start of `text` mentions.
fn package_variables(source: &str, text: &str) -> Vec<String> {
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

/// Takes a sub. If it is watched, gives its number, whether to send its result, and what else to
/// send: `=N` for an argument, `*N` for the arguments from there on, and the names of globals.
pub fn sub(registry: &Registry<'_>, question: &[Form<'_>]) -> Option<Vec<String>> {
    let [name, file, Form::Int(line), Form::Bool(is_own), lexicals] = question else { return None };
    let (name, file) = (name.text()?, file.text()?);
    let (package, own_name) = name.rsplit_once("::")?;
    let is_own = *is_own && !file.starts_with("t/") && !file.starts_with('(');
    let is_special = ["BEGIN", "END", "INIT", "CHECK", "UNITCHECK", "import"].contains(&own_name);
    if is_special || !is_own && registry.log.settings.points.select.is_empty() {
        return None;
    }

    let source = registry.source(&file);
    let text = definition(&source, own_name, *line as usize).unwrap_or_default();
    let mut parameters = parameters(text);
    let is_receiver = |name: &str| ["$self", "$this", "$class"].contains(&name);
    let shown = parameters
        .iter()
        .filter(|(_, name)| !is_receiver(name))
        .map(|(_, name)| &name[1..])
        .join(", ");
    let is_method = parameters
        .first()
        .is_some_and(|(at, name)| *at == 0 && is_receiver(name) && name != "$class");
    let is_public = !own_name.starts_with('_') && own_name != "DESTROY" && own_name != "new";
    parameters.retain(|(_, name)| name != "$class" && !name.starts_with('%') && !is_secret(name));
    parameters.sort_by_key(|(_, name)| name.starts_with('@'));
    let globals = lexicals.texts().into_iter().chain(package_variables(&source, text));
    let is_shared = |name: &String| {
        let is_table = !name.starts_with('$') && !name.contains(char::is_lowercase);
        let is_hidden = parameters.iter().any(|(_, own)| own[1..] == name[1..]);
        name.starts_with(['$', '@', '%']) && !is_table && !is_hidden && !is_secret(name)
    };
    let globals = globals.filter(is_shared).unique_by(|name| name[1..].to_owned()).collect_vec();

    let has_result = !is_secret(own_name);
    let routine = Routine {
        parameters: parameters.iter().map(|(_, name)| Field::untyped(&name[1..])).collect(),
        globals: globals.iter().map(|name| Field::untyped(&name[1..])).collect(),
        result: has_result.then(|| Field::untyped("return")),
        loops: Vec::new(),
    };
    let function = Function {
        name: format!("{name}({shown})"),
        class: (is_method && is_public).then(|| package.into()),
        position: Some(Position::line(&*file, *line as u64)),
    };
    let number = registry.function(function, is_own, routine)?;
    let arguments = parameters
        .iter()
        .map(|(at, name)| format!("{}{at}", if name.starts_with('@') { '*' } else { '=' }));
    Some(
        [number.to_string(), u8::from(has_result).to_string()]
            .into_iter()
            .chain(arguments)
            .chain(globals)
            .collect(),
    )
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
