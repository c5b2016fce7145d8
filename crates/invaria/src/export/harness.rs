//! A copy of the program that takes the inputs of a counterexample, for the user's own compiler.

use std::path::Path;

use invaria_base::{Diagnostic, Position, replace_file};
use invaria_front::c::outline::{Function, Helper, Role};
use invaria_report::{Check, Input, Outcome};
use itertools::Itertools;

use super::{Source, with_insertions, words};
use crate::Report;

const PRELUDE: &str = "\
/* Each evaluation gives the next of the values, and then 0. */
#define INVARIA_NEXT(type, ...) __extension__({ \\
    static const type values[] = {__VA_ARGS__}; \\
    static unsigned long used; \\
    used < sizeof values / sizeof *values ? values[used++] : 0; })
#define INVARIA_FAIL() (__builtin_printf(\"%s: failed\\n\", __func__), __builtin_exit(1))
";

/// The inputs that have not been given a place yet.
struct Remaining<'r>(Vec<&'r Input>);

impl Remaining<'_> {
    /// Removes the inputs that `is_wanted`, and gives their values as C.
    fn take(&mut self, is_wanted: impl Fn(&Input) -> bool) -> Vec<String> {
        let suffix = |value: &str| {
            if value.parse::<i64>().is_err() && value.parse::<u64>().is_ok() { "u" } else { "" }
        };
        let taken = self.0.extract_if(.., |own| is_wanted(own) && !own.value.starts_with('{'));
        taken.map(|own| format!("{}{}", own.value, suffix(&own.value))).collect()
    }

    fn first(&mut self, name: &str) -> Option<String> {
        let own = *self.0.iter().find(|own| own.name == name)?;
        self.take(|other| std::ptr::eq(other, own)).pop()
    }
}

impl Source {
    /// Replaces `path` with C that fails as the counterexample of `report` does. Warns of what it could not do.
    pub fn write_harness(
        &self,
        report: &Report,
        path: &Path,
    ) -> Result<Option<Diagnostic>, Diagnostic> {
        let Some((code, unset)) = self.harness(report, &path.to_string_lossy()) else {
            return Ok(Some(Diagnostic::file(path, "not written, since no check is broken")));
        };
        replace_file(path, |out| out.write_all(code.as_bytes()))?;
        Ok((!unset.is_empty())
            .then(|| Diagnostic::file(path, format!("it cannot set {}", unset.join(", ")))))
    }

    /// The code, and the inputs that it cannot set.
    fn harness(&self, report: &Report, file: &str) -> Option<(String, Vec<String>)> {
        let is_shown = |check: &&Check| matches!(&check.outcome, Outcome::Broken { counterexample } if Some(counterexample) == report.counterexample.as_ref());
        let check = report.checks.iter().find(is_shown)?;
        let mut inputs = Remaining(report.counterexample.as_ref()?.inputs.iter().collect());
        let entries = self.outline.functions.iter().filter(|own| own.is_entry).collect_vec();
        let precedes = |own: &&&Function| {
            own.start.position.file == check.position.file && own.start.position <= check.position
        };
        let entry = entries
            .iter()
            .filter(precedes)
            .max_by_key(|own| &own.start.position)
            .or(entries.first())?;
        let main = self.main(entry, &mut inputs);
        let undefined = || self.outline.helpers.iter().filter(|own| !own.is_defined);
        let prototypes: String = undefined()
            .filter(|own| own.is_undeclared)
            .map(|own| format!("{};\n", own.prototype))
            .collect();
        let definitions: String = undefined().map(|own| definition(own, &mut inputs)).collect();
        let text = self.with_locals_set(&mut inputs);
        let is_usual = |own: &Input| own.name.ends_with("!= NULL") && own.value == "1";
        let unset = inputs
            .0
            .iter()
            .filter(|own| !is_usual(own))
            .map(|own| own.name.clone())
            .unique()
            .collect_vec();

        let Check { kind, text: failing, position, .. } = check;
        let mut header = format!(
            "Breaks `{failing}` ({kind}) at {position}. To see it:\n\n    {}",
            self.command(kind, file)
        );
        if !unset.is_empty() {
            header += &format!(
                "\n\nIt cannot set these inputs, so the run may differ: {}.",
                unset.join(", ")
            );
        }
        let header = header
            .replace("*/", "* /")
            .lines()
            .map(|line| format!(" * {line}").trim_end().to_owned())
            .join("\n");
        let name = serde_json::Value::from(&*self.name);
        let code = format!(
            "/*\n{header}\n */\n{PRELUDE}{prototypes}#define main invaria_main\n#line 1 {name}\n{}\n\
             #undef main\n#line 1 \"harness\"\n{definitions}{main}",
            text.trim_start_matches('\u{feff}'),
        );
        Some((code, unset))
    }

    fn command(&self, kind: &str, file: &str) -> String {
        let folder = self.inputs[0]
            .parent()
            .filter(|own| *own != "")
            .map(|own| format!("-I{}", own.display()));
        let narrow = (self.outline.pointer_bits < usize::BITS).then(|| "-m32".into());
        let guards =
            ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];
        let guards = guards.into_iter().filter(|_| kind != "assert").map(String::from);
        let files = self.inputs[1..].iter().map(|own| own.display().to_string());
        let words = self
            .flags
            .iter()
            .cloned()
            .chain(folder)
            .chain(narrow)
            .chain(guards)
            .chain([file.into()])
            .chain(files);
        let words = words.map(|word| shlex::try_quote(&word).map(String::from).unwrap_or_default());
        format!("cc -w {} -lm && ./a.out", words.format(" "))
    }

    /// Sets the globals that are inputs, and calls the entry.
    fn main(&self, entry: &Function, inputs: &mut Remaining) -> String {
        let mut code = String::from("int main(void) {\n");
        let is_global = |name: &str| {
            self.program.scope.vars().any(|var| {
                self.program.variable(var).global && self.program.scope.name(var) == name
            })
        };
        // They are read first, on no line.
        for name in inputs
            .0
            .iter()
            .filter(|own| own.line == 0 && is_global(&own.name))
            .map(|own| &own.name)
            .collect_vec()
        {
            code.extend(
                value(name, &format!("__typeof__({name})"), inputs)
                    .map(|value| format!("    {name} = {value};\n")),
            );
        }
        let arguments = entry.parameters.iter().map(|(name, ty)| {
            value(name, ty.as_deref().unwrap_or("void *"), inputs).unwrap_or_else(|| {
                let prefix = format!("{name}.");
                let fields = inputs
                    .0
                    .iter()
                    .filter(|own| own.name.starts_with(&prefix))
                    .map(|own| &own.name)
                    .collect_vec();
                let fields = fields.into_iter().filter_map(|field| {
                    Some(format!("{} = {}", &field[name.len()..], value(field, "void *", inputs)?))
                });
                format!("({}){{{}}}", ty.as_deref().unwrap_or("int"), fields.format(", "))
            })
        });
        let name = if entry.name == "main" { "invaria_main" } else { &entry.name };
        format!("{code}    {name}({});\n    return 0;\n}}\n", arguments.format(", "))
    }

    /// The text, with an initializer for each local whose indeterminate value is an input.
    fn with_locals_set(&self, inputs: &mut Remaining) -> String {
        let places = inputs.0.iter().map(|own| (&own.name, own.line)).unique().collect_vec();
        let initializers = places.into_iter().filter_map(|(name, number)| {
            let (start, line) = self.line(&Position::line("", number.into()))?;
            let is_declarator = |&at: &usize| {
                let (before, after) = (line[..at].trim_end(), line[at + name.len()..].trim_start());
                let follows_type =
                    before.ends_with(|c: char| c.is_alphanumeric() || c == ',' || c == '_');
                after.starts_with([',', ';'])
                    && (follows_type || before.is_empty())
                    && !before.ends_with("return")
                    && !before.contains("volatile")
            };
            let end = start + words(line, name).find(is_declarator)? + name.len();
            let values = inputs.take(|own| (&own.name, own.line) == (name, number));
            Some((end, format!(" = INVARIA_NEXT(__typeof__({name}), {})", values.join(", "))))
        });
        with_insertions(&self.text, initializers.collect())
    }
}

/// The value of the input `name`. A pointer of type `ty` gets a block of the right size, full of zeros.
fn value(name: &str, ty: &str, inputs: &mut Remaining) -> Option<String> {
    let own = inputs.first(name)?;
    let extent = ["length", "offset"].map(|role| inputs.first(&format!("\\{role}({name})")));
    Some(match extent {
        [Some(length), Some(offset)] if own != "0" => {
            format!("({ty})__builtin_calloc({offset} + {length}, sizeof *({ty})0) + {offset}")
        }
        _ => own,
    })
}

fn definition(helper: &Helper, inputs: &mut Remaining) -> String {
    let Helper { name, result, prototype, .. } = helper;
    let values = inputs.take(|own| own.name.strip_suffix("()") == Some(name));
    let body = match helper.role {
        Some(Role::Assert) => "if (!p0) INVARIA_FAIL();".into(),
        Some(Role::Assume) => "if (!p0) __builtin_exit(0);".into(),
        Some(Role::Fail) => "INVARIA_FAIL();".into(),
        _ if values.is_empty() || result.ends_with('*') => String::new(),
        _ => format!("return INVARIA_NEXT({result}, {});", values.join(", ")),
    };
    format!("{prototype} {{ {body} }}\n")
}
