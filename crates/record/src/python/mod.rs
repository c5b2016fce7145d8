//! Python: a `sitecustomize` module recompiles the watched functions with calls of the recorder.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use invaria_base::Position;

use crate::process::prepend;
use crate::wire::{Field, Form, Registry, Routine};
use crate::{Function, Place, is_secret};

const FILES: &[(&str, &str)] = &[
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("invaria_calls.py", include_str!("invaria_calls.py")),
    ("invaria_hooks.py", include_str!("invaria_hooks.py")),
    ("invaria_rewrite.py", include_str!("invaria_rewrite.py")),
    ("invaria_values.py", include_str!("invaria_values.py")),
];

/// Has every Python that `command` starts load the recorder, which is unpacked under `folder`.
pub fn attach(command: &mut Command, folder: &Path) -> io::Result<()> {
    let folder = folder.join("python");
    fs::create_dir(&folder)?;
    FILES.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    prepend(command, "PYTHONPATH", folder);
    Ok(())
}

/// Takes a function. If it is watched, gives its number and the variables to send.
pub fn function(registry: &Registry<'_>, question: &[Form<'_>]) -> Option<Vec<String>> {
    let [name, class, file, Form::Int(line), Form::Bool(is_own), parameters, globals, words] =
        question
    else {
        return None;
    };
    let name = name.text()?.into_owned();
    let own_name = name.split('(').next()?.rsplit('.').next()?;
    let routine = Routine {
        parameters: Field::all_public(parameters.texts()),
        globals: Field::all_public(globals.texts()),
        result: (!is_secret(own_name)).then(|| Field::untyped("return")),
        inner: Vec::new(),
    };
    let fields = routine.parameters.iter().chain(&routine.globals).chain(&routine.result);
    let mut answer: Vec<_> = fields.map(|field| field.name.clone()).collect();
    let position = Some(Position::line(file.text()?, *line as u64));
    let function = Function {
        name,
        class: class.text().map(Into::into),
        position,
        words: Some(words.texts()),
    };
    answer.insert(0, registry.function(function, *is_own, routine)?.to_string());
    Some(answer)
}

/// Takes the next loop head or `yield` of a function, and gives the locals to send.
pub fn inner(
    registry: &Registry<'_>,
    place: fn(u32) -> Place,
    question: &[Form<'_>],
) -> Option<Vec<String>> {
    let [Form::Int(function), Form::Int(line), locals] = question else { return None };
    let (place, mut locals) = (place(*line as u32), Field::all_public(locals.texts()));
    let answer = locals.iter().map(|local| local.name.clone()).collect();
    if matches!(place, Place::Yield(_)) {
        locals.push(Field::untyped("yielded"));
    }
    registry.add_inner(*function as usize, place, locals)?;
    Some(answer)
}

/// Takes the functions of an installed module, and answers if the patterns select any.
pub fn selected(registry: &Registry<'_>, names: &Form<'_>) -> Option<Vec<String>> {
    let found = names.texts().into_iter().find(|name| registry.log.watches(name, None, false));
    Some(vec![found?])
}
