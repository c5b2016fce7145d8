//! From the trees of values that a runtime sends to a row of named variables.

use std::sync::Arc;

use invaria_logic::{Element, Sort, Value};
use invaria_trace::{Details, Role};
use rustc_hash::FxHashMap;

use super::registry::{Kind, Shape};
use super::{Field, Form, Registry, Routine};
use crate::survey::{NULL_TYPE, SCALAR_TYPES, length_name, size_name, type_name};
use crate::{FunctionId, Layout, LayoutId, Log, Place, Variable, is_secret};

/// One connection's copy of the shapes, which needs no lock.
pub struct Shapes<'a> {
    registry: &'a Registry<'a>,
    known: Vec<Arc<Shape>>,
    null: Arc<str>,
    scalars: [Arc<str>; 5],
}

impl<'a> Shapes<'a> {
    pub fn new(registry: &'a Registry<'a>) -> Shapes<'a> {
        let scalars = SCALAR_TYPES.map(Arc::from);
        Shapes { registry, known: Vec::new(), null: NULL_TYPE.into(), scalars }
    }

    /// The shape of `form`, and what follows its number.
    fn of<'f, 'b>(&mut self, form: &'f Form<'b>) -> Option<(&Arc<Shape>, &'f [Form<'b>])> {
        let [Form::Int(number), rest @ ..] = form.parts() else { return None };
        if *number as usize >= self.known.len() {
            self.known.extend(self.registry.shapes_from(self.known.len()));
        }
        Some((self.known.get(*number as usize)?, rest))
    }

    /// `form` as a single value: a scalar as itself, and anything else as its identity.
    fn scalar(&mut self, form: &Form<'_>) -> Option<(Class, Value)> {
        Some(match form {
            Form::Unknown => return None,
            Form::Null => (Class::Reference, Value::Null),
            Form::Bool(truth) => (Class::Bool, (*truth).into()),
            Form::Int(number) => (Class::Int, (*number).into()),
            Form::Big(number) => (Class::Int, number.clone().into()),
            Form::Float(number) => (Class::Real, (*number).into()),
            Form::Text(_) => (Class::Text, Value::Text(form.text()?.into())),
            Form::Bytes(bytes) => {
                let text: String = bytes.iter().map(|&byte| char::from(byte)).collect();
                (Class::Text, Value::Text(text.into()))
            }
            Form::Tuple(_) => match self.of(form)? {
                (shape, [name]) if shape.kind == Kind::Enum => {
                    (Class::Name, Value::Text(name.text()?.into()))
                }
                (shape, [Form::Int(identity), ..]) if shape.kind != Kind::Text => {
                    (Class::Reference, (*identity).into())
                }
                _ => return None,
            },
        })
    }

    fn type_of(&mut self, form: &Form<'_>) -> Option<Value> {
        let [boolean, int, float, string, bytes] = &self.scalars;
        let name = match form {
            Form::Unknown => return None,
            Form::Null => &self.null,
            Form::Bool(_) => boolean,
            Form::Int(_) | Form::Big(_) => int,
            Form::Float(_) => float,
            Form::Text(_) => string,
            Form::Bytes(_) => bytes,
            Form::Tuple(_) => &self.of(form).filter(|(shape, _)| shape.kind != Kind::Text)?.0.name,
        };
        Some(Value::Text(name.clone()))
    }
}

/// The kinds of single value.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Bool,
    Int,
    Real,
    Text,
    /// Text from the program's source.
    Name,
    Reference,
}

impl Class {
    fn element(self) -> Element {
        match self {
            Class::Bool => Element::Bool,
            Class::Int => Element::Int,
            Class::Real => Element::Real,
            Class::Text | Class::Name => Element::String,
            Class::Reference => Element::Pointer,
        }
    }

    /// The class that holds the values of both.
    fn join(self, other: Class) -> Class {
        let wider = self.max(other);
        if self == other || wider <= Class::Real { wider } else { Class::Reference }
    }
}

/// The ways from one variable to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step {
    /// By the numbers of a shape and of its field.
    Field(usize, usize),
    /// To the nodes that this field of this shape links.
    Chain(usize, usize),
    Contents,
    MapValues,
    Type,
    Size,
    Length,
}

/// A name, which has a variable in the layout for each class of value that it was seen with.
struct Path {
    name: String,
    parent: Option<usize>,
    details: Details,
    is_sequence: bool,
    has_fixed_type: bool,
    variables: [Option<usize>; 6],
}

/// The variables of one place, which grow with what is seen there.
pub struct Flattener {
    layout: Layout,
    announced: Option<LayoutId>,
    /// The values of a sample go to the first paths, in order.
    roots: usize,
    paths: Vec<Path>,
    steps: FxHashMap<(usize, Step), usize>,
    row: Vec<Option<Value>>,
}

impl Flattener {
    pub fn new(function: FunctionId, place: Place, routine: &Routine, locals: &[Field]) -> Self {
        let exception = Field::untyped("type(exception)");
        let mut roots: Vec<_> = locals.iter().map(|field| (field, Role::Variable)).collect();
        if !place.is_inner() {
            roots.extend(routine.parameters.iter().map(|field| (field, Role::Parameter)));
            roots.extend(routine.globals.iter().map(|field| (field, Role::Variable)));
        }
        match (place, &routine.result) {
            (Place::Throw, _) => roots.push((&exception, Role::ClassName)),
            (Place::Exit(_), Some(this)) if this.name == "this" => {
                roots.push((this, Role::Parameter))
            }
            (Place::Exit(_), Some(result)) => roots.push((result, Role::Return)),
            _ => {}
        }
        let mut flattener = Flattener {
            layout: Layout { function, place, variables: Vec::new() },
            announced: None,
            roots: roots.len(),
            paths: Vec::new(),
            steps: FxHashMap::default(),
            row: Vec::new(),
        };
        for (field, role) in roots {
            let details = Details { role, type_name: field.declared.clone(), ..Details::default() };
            flattener.add_path(field.name.clone(), None, details);
        }
        flattener
    }

    pub fn flatten(
        &mut self,
        forms: &[Form<'_>],
        shapes: &mut Shapes<'_>,
        log: &Log<'_>,
    ) -> (LayoutId, Vec<Option<Value>>) {
        self.row.resize(self.layout.variables.len(), None);
        for (path, form) in (0..self.roots).zip(forms) {
            match form.text() {
                Some(name) if self.paths[path].details.role == Role::ClassName => {
                    self.set(path, Class::Name, name.replace("<locals>.", "").as_str().into())
                }
                _ => self.value(path, form, None, shapes),
            }
        }
        let layout = *self.announced.get_or_insert_with(|| log.layout(self.layout.clone()));
        (layout, std::mem::take(&mut self.row))
    }

    fn add_path(&mut self, name: String, parent: Option<usize>, details: Details) -> usize {
        const FIXED: [&str; 8] =
            ["int", "long", "short", "byte", "char", "boolean", "float", "double"];
        let has_fixed_type = details.type_name.as_deref().is_some_and(|name| FIXED.contains(&name));
        let is_sequence = name.contains("[]") && !name.starts_with("size(");
        let variables = [None; 6];
        self.paths.push(Path { name, parent, details, is_sequence, has_fixed_type, variables });
        self.paths.len() - 1
    }

    fn step(&mut self, from: usize, step: Step, shape: Option<&Shape>) -> usize {
        if let Some(&path) = self.steps.get(&(from, step)) {
            return path;
        }
        let Path { name: outer, details: outer_details, .. } = &self.paths[from];
        let field = |at: usize| &shape.expect("a field has a shape").fields[at];
        let mut details = Details { unordered: outer_details.unordered, ..Details::default() };
        let name = match step {
            Step::Field(_, at) => {
                details.type_name = field(at).declared.clone();
                format!("{outer}.{}", field(at).name)
            }
            Step::Chain(_, at) => format!("chain({outer}:{})[]", field(at).name),
            Step::Contents => {
                details.unordered = shape.is_some_and(|shape| shape.kind != Kind::List);
                details.type_name = outer_details.type_name.clone().filter(|t| t.ends_with("[]"));
                format!("{outer}[]")
            }
            Step::MapValues => format!("{outer}.value"),
            Step::Type => {
                details.role = Role::ClassName;
                // Daikon takes no parentheses around the name of a sequence.
                if self.paths[from].is_sequence {
                    format!("{outer}.__class__")
                } else {
                    type_name(outer)
                }
            }
            Step::Size => size_name(&format!("{outer}[]")),
            Step::Length => length_name(outer),
        };
        let known = self.paths.iter().position(|path| path.name == name);
        let path = known.unwrap_or_else(|| self.add_path(name, Some(from), details));
        self.steps.insert((from, step), path);
        path
    }

    fn set(&mut self, path: usize, class: Class, value: Value) {
        if let Some(variable) = self.paths[path].variables[class as usize] {
            self.row[variable] = Some(value);
            return;
        }
        let Path { name, parent, details, is_sequence, .. } = &self.paths[path];
        let enclosing = parent.and_then(|at| self.paths[at].variables.into_iter().flatten().next());
        let sequence = Sort::Sequence(class.element());
        self.layout.variables.push(Variable {
            name: name.clone(),
            sort: sequence.element().filter(|_| !is_sequence).unwrap_or(sequence),
            details: Details { enclosing: enclosing.map(|at| at as u32), ..details.clone() },
            is_public: class == Class::Name,
        });
        self.paths[path].variables[class as usize] = Some(self.row.len());
        self.row.push(Some(value));
        self.announced = None;
    }

    /// Sets `path` and all below it. `owner` is the type that it is a field of.
    fn value(
        &mut self,
        path: usize,
        form: &Form<'_>,
        owner: Option<&str>,
        shapes: &mut Shapes<'_>,
    ) {
        if let Some((class, value)) = shapes.scalar(form) {
            self.set(path, class, value);
        }
        if !self.paths[path].has_fixed_type
            && let Some(name) = shapes.type_of(form)
        {
            let below = self.step(path, Step::Type, None);
            self.set(below, Class::Name, name);
        }
        let Some((shape, [_, rest @ ..])) = shapes.of(form) else { return };
        let shape = &shape.clone();
        match (shape.kind, rest) {
            (Kind::Object, _) => {
                let (fields, chain) = rest.split_at(shape.fields.len().min(rest.len()));
                for (at, field) in fields.iter().enumerate() {
                    let below = self.step(path, Step::Field(shape.number, at), Some(shape));
                    self.value(below, field, Some(&shape.name), shapes);
                }
                if let &[Form::Int(link), ref nodes] = chain
                    && (link as usize) < fields.len()
                    && owner != Some(&shape.name)
                {
                    let step = Step::Chain(shape.number, link as usize);
                    let below = self.step(path, step, Some(shape));
                    let link = Some(&*shape.fields[link as usize].name);
                    match nodes {
                        Form::Tuple(nodes) => {
                            self.sequence(below, &Vec::from_iter(nodes), link, shapes)
                        }
                        _ => self.set(below, Class::Reference, Value::Unknown),
                    }
                }
            }
            (kind, [Form::Int(size)]) => {
                let step = if kind == Kind::Text { Step::Length } else { Step::Size };
                let below = self.step(path, step, None);
                self.set(below, Class::Int, (*size).into());
            }
            (_, [_, items, values @ ..]) => {
                let (below, items) = (self.step(path, Step::Contents, Some(shape)), items.parts());
                let mut order: Vec<_> = (0..items.len()).collect();
                if shape.kind != Kind::List {
                    order.sort_by_cached_key(|&at| shapes.scalar(&items[at]));
                }
                let sorted: Vec<_> = order.iter().map(|&at| &items[at]).collect();
                self.sequence(below, &sorted, None, shapes);
                if let [values] = values {
                    let is_public =
                        |at: usize| !items[at].text().is_some_and(|key| is_secret(&key));
                    let value = |&at: &usize| values.parts().get(at).filter(|_| is_public(at));
                    let values: Vec<_> =
                        order.iter().map(|at| value(at).unwrap_or(&Form::Unknown)).collect();
                    let below = self.step(below, Step::MapValues, None);
                    self.sequence(below, &values, None, shapes);
                }
            }
            _ => {}
        }
    }

    /// Sets the sequence `path`, and one for each field of its elements but `link`.
    fn sequence(
        &mut self,
        path: usize,
        items: &[&Form<'_>],
        link: Option<&str>,
        shapes: &mut Shapes<'_>,
    ) {
        let mut class = None;
        let mut element = |item: &&Form<'_>| {
            let Some((own, value)) = shapes.scalar(item) else { return Value::Unknown };
            class = Some(class.map_or(own, |class: Class| class.join(own)));
            value
        };
        let values = Value::Sequence(items.iter().map(&mut element).collect());
        let known = || {
            let classes = [Class::Bool, Class::Int, Class::Real, Class::Text, Class::Name];
            classes.into_iter().find(|&class| self.paths[path].variables[class as usize].is_some())
        };
        let class = class.or_else(known).unwrap_or(Class::Reference);
        self.set(path, class, values);
        if class != Class::Reference || items.is_empty() {
            return;
        }

        let mut columns: Vec<(usize, Vec<&Form<'_>>)> = Vec::new();
        for (index, item) in items.iter().enumerate() {
            let Some((shape, [_, fields @ ..])) = shapes.of(item) else { continue };
            for (at, (field, form)) in shape.fields.iter().zip(fields).enumerate() {
                if Some(&*field.name) != link {
                    let below = self.step(path, Step::Field(shape.number, at), Some(shape));
                    let known = columns.iter().position(|(own, _)| *own == below);
                    let column = known.unwrap_or_else(|| {
                        columns.push((below, vec![&Form::Unknown; items.len()]));
                        columns.len() - 1
                    });
                    columns[column].1[index] = form;
                }
            }
        }
        for (below, forms) in columns {
            self.sequence(below, &forms, None, shapes);
        }
        let types = items.iter().map(|item| shapes.type_of(item).unwrap_or(Value::Unknown));
        let (types, below) = (Value::Sequence(types.collect()), self.step(path, Step::Type, None));
        self.set(below, Class::Name, types);
    }
}
