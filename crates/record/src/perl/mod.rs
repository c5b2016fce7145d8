//! Perl: the debugger's hook sees each call, and the names of parameters come from the source.

mod source;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use invaria_base::Position;
use itertools::Itertools;

use crate::focus::words_of_body;
use crate::process::variable;
use crate::wire::{Field, Form, Registry, Routine};
use crate::{Function, is_secret};
use source::{Anonymous, anonymous, definition, package_variables, parameters};

/// Has every Perl that `command` starts load the recorder, which is unpacked in `folder`.
pub fn attach(command: &mut Command, folder: &Path) -> io::Result<()> {
    let file = folder.join("record.pl");
    fs::write(&file, include_str!("record.pl"))?;
    let spelled = file.as_os_str().as_bytes().iter().map(|byte| format!("\\x{byte:02x}")).join("");
    // Unlike `use`, `do` lets a Perl that is too old, or outlives the file, run on.
    let mut options = variable(command, "PERL5OPT");
    options.push(format!(" -M5;BEGIN{{local($@,$!);do(qq({spelled}))}}"));
    command.env("PERL5OPT", options);
    Ok(())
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
    let (own_name, is_own, text) = if own_name == "__ANON__" {
        let Anonymous { name, is_argument, text } = anonymous(&source, *line as usize)?;
        (name, is_own && !is_argument, text)
    } else {
        (own_name.into(), is_own, definition(&source, own_name, *line as usize).unwrap_or_default())
    };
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
    let is_public = !own_name.starts_with('_')
        && !name.ends_with("::__ANON__")
        && !["DESTROY", "new"].contains(&&*own_name);
    parameters.retain(|(_, name)| name != "$class" && !name.starts_with('%') && !is_secret(name));
    parameters.sort_by_key(|(_, name)| name.starts_with('@'));
    let globals = lexicals.texts().into_iter().chain(package_variables(&source, text));
    let is_shared = |name: &String| {
        let is_table = !name.starts_with('$') && !name.contains(char::is_lowercase);
        let is_hidden = parameters.iter().any(|(_, own)| own.get(1..) == name.get(1..));
        name.starts_with(['$', '@', '%']) && !is_table && !is_hidden && !is_secret(name)
    };
    let globals = globals.filter(is_shared).unique_by(|name| name[1..].to_owned()).collect_vec();

    let has_result = !is_secret(&own_name);
    let routine = Routine {
        parameters: parameters.iter().map(|(_, name)| Field::untyped(&name[1..])).collect(),
        globals: globals.iter().map(|name| Field::untyped(&name[1..])).collect(),
        result: has_result.then(|| Field::untyped("return")),
        inner: Vec::new(),
    };
    let function = Function {
        name: format!("{package}::{own_name}({shown})"),
        class: (is_method && is_public).then(|| package.into()),
        position: Some(Position::line(&*file, *line as u64)),
        words: (!text.is_empty()).then(|| words_of_body(text)),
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
