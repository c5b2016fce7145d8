//! Python: a `sitecustomize` module recompiles the watched functions with calls of the recorder.

use std::io;
use std::path::Path;
use std::process::Command;

use invaria_base::Position;

use crate::run::variable;
use crate::wire::{Field, Form, Registry, Routine, unpack};
use crate::{Function, is_secret};

const FILES: &[(&str, &str)] = &[
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("invaria_hooks.py", include_str!("invaria_hooks.py")),
    ("invaria_rewrite.py", include_str!("invaria_rewrite.py")),
    ("invaria_values.py", include_str!("invaria_values.py")),
];

/// Has every Python that `command` starts load the recorder, which is unpacked under `folder`.
pub fn attach(command: &mut Command, folder: &Path) -> io::Result<()> {
    let folder = folder.join("python");
    unpack(&folder, FILES)?;
    let (mut path, theirs) = (folder.into_os_string(), variable(command, "PYTHONPATH"));
    if !theirs.is_empty() {
        path.extend([":".into(), theirs]);
    }
    command.env("PYTHONPATH", path);
    Ok(())
}

/// Takes a function. If it is watched, gives its number and the variables to send.
pub fn function(registry: &Registry<'_>, question: &[Form<'_>]) -> Option<Vec<String>> {
    let [name, class, file, Form::Int(line), Form::Bool(is_own), parameters, globals] = question
    else {
        return None;
    };
    let name = name.text()?.into_owned();
    let own_name = name.split('(').next()?.rsplit('.').next()?;
    let routine = Routine {
        parameters: Field::all_public(parameters.texts()),
        globals: Field::all_public(globals.texts()),
        result: (!is_secret(own_name)).then(|| Field::untyped("return")),
        loops: Vec::new(),
    };
    let fields = routine.parameters.iter().chain(&routine.globals).chain(&routine.result);
    let mut answer: Vec<_> = fields.map(|field| field.name.clone()).collect();
    let position = Some(Position::line(file.text()?, *line as u64));
    let function = Function { name, class: class.text().map(Into::into), position };
    answer.insert(0, registry.function(function, *is_own, routine)?.to_string());
    Some(answer)
}

/// Takes the next loop of a function, and gives the locals to send.
pub fn r#loop(registry: &Registry<'_>, question: &[Form<'_>]) -> Option<Vec<String>> {
    let [Form::Int(function), Form::Int(line), locals] = question else { return None };
    let locals = Field::all_public(locals.texts());
    let answer = locals.iter().map(|local| local.name.clone()).collect();
    registry.add_loop(*function as usize, *line as u32, locals)?;
    Some(answer)
}

/// Takes the functions of an installed module, and answers if the patterns select any.
pub fn selected(registry: &Registry<'_>, names: &Form<'_>) -> Option<Vec<String>> {
    let found = names.texts().into_iter().find(|name| registry.log.watches(name, None, false));
    Some(vec![found?])
}
