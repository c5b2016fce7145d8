//! The functions and types that processes have described. A forked child goes on using them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Form;
use crate::{Function, FunctionId, Log, Place, is_secret};

/// A parameter, a local, a global or a field.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    /// Its type, in a language that declares one.
    pub declared: Option<Arc<str>>,
}

impl Field {
    pub fn untyped(name: impl Into<String>) -> Field {
        Field { name: name.into(), declared: None }
    }

    /// The fields of these names, but for the secret ones.
    pub fn all_public(names: Vec<String>) -> Vec<Field> {
        names.into_iter().filter(|name| !is_secret(name)).map(Field::untyped).collect()
    }
}

/// What the samples of a function hold.
#[derive(Clone, Debug, Default)]
pub struct Routine {
    pub parameters: Vec<Field>,
    pub globals: Vec<Field>,
    pub result: Option<Field>,
    /// Each loop head and `yield`, with its locals.
    pub inner: Vec<(Place, Vec<Field>)>,
}

/// How the values of a type are sent, after the number of the shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The identity; then, unless it is too deep, the fields; then, if it is a node, the number
    /// of the field that leads on, and all the nodes from here unless they are too many.
    Object,
    /// The identity; then, unless it is too deep, the size; then, unless that is too great,
    /// the elements.
    List,
    /// Likewise, in no order.
    Set,
    /// Likewise, with the keys and then the values.
    Map,
    /// A string that is too long to send: 0, and the length.
    Text,
    /// The name of the constant.
    Enum,
}

/// A type, with the fields that some of its values have.
#[derive(Debug)]
pub struct Shape {
    pub number: usize,
    pub kind: Kind,
    pub name: Arc<str>,
    pub fields: Vec<Field>,
}

pub struct Registry<'a> {
    pub log: &'a Log<'a>,
    field_use: Regex,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    routines: FxHashMap<FunctionId, Routine>,
    shapes: Vec<Arc<Shape>>,
    sources: FxHashMap<String, Arc<str>>,
    /// The words that the sources use as fields. Any other key of an object may be recorded data.
    field_names: FxHashSet<String>,
}

impl<'a> Registry<'a> {
    pub fn new(log: &'a Log<'a>) -> Registry<'a> {
        let field_use = r#"(?-u)(?:\.|\{\s*['"]?)(\w+)|(\w+)['"]?[ \t]*[:=]"#;
        let field_use = Regex::new(field_use).expect("the pattern is valid");
        Registry { log, field_use, known: Mutex::default() }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Announces `function`, unless the patterns leave it out.
    pub fn function(
        &self,
        function: Function,
        is_own: bool,
        routine: Routine,
    ) -> Option<FunctionId> {
        let id = self.log.function(function, is_own)?;
        self.known().routines.insert(id, routine);
        Some(id)
    }

    /// Adds a loop head or a `yield` to `function`, and gives its code.
    pub fn add_inner(&self, function: FunctionId, place: Place, locals: Vec<Field>) -> Option<i64> {
        let mut known = self.known();
        let inner = &mut known.routines.get_mut(&function)?.inner;
        inner.push((place, locals));
        Some(-(inner.len() as i64))
    }

    pub fn routine(&self, function: FunctionId) -> Option<Routine> {
        self.known().routines.get(&function).cloned()
    }

    /// The text of a watched file, whose names for fields are then known.
    pub fn source(&self, path: &str) -> Arc<str> {
        let known = &mut *self.known();
        let text = known.sources.entry(path.into()).or_insert_with(|| {
            let bytes = std::fs::read(path).unwrap_or_default();
            let text: Arc<str> = String::from_utf8_lossy(&bytes).into();
            let uses = self.field_use.captures_iter(&text);
            known.field_names.extend(uses.map(|found| found.extract::<1>().1[0].to_owned()));
            text
        });
        text.clone()
    }

    /// Takes a kind, a type, fields and their types. Gives a number, and the fields to send.
    pub fn shape(&self, question: &[Form<'_>]) -> Option<Vec<String>> {
        let [kind, name, names, types] = question else { return None };
        let word = kind.text()?;
        let kind = match &*word {
            "list" => Kind::List,
            "set" => Kind::Set,
            "map" => Kind::Map,
            "text" => Kind::Text,
            "enum" => Kind::Enum,
            _ => Kind::Object,
        };
        let mut known = self.known();
        // A record's fields are declared, and an object's are the keys of a table.
        let is_field = |name: &str| {
            let unmangled = name.rfind("__").map_or(name, |at| &name[at..]);
            let is_used = [name, unmangled].iter().any(|name| known.field_names.contains(*name));
            (word == "record" || is_used) && !name.ends_with("__") && !is_secret(name)
        };
        let mut types = types.texts().into_iter().map(Arc::from);
        let fields = names.texts().into_iter().map(|name| Field { name, declared: types.next() });
        let fields: Vec<_> = fields.filter(|field| is_field(&field.name)).collect();

        let number = known.shapes.len();
        let names = fields.iter().map(|field| field.name.clone());
        let answer = [number.to_string()].into_iter().chain(names).collect();
        let name = name.text()?.replace("<locals>.", "").into();
        known.shapes.push(Arc::new(Shape { number, kind, name, fields }));
        Some(answer)
    }

    pub fn shapes_from(&self, start: usize) -> Vec<Arc<Shape>> {
        self.known().shapes[start..].to_vec()
    }
}
