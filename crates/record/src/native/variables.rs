//! From a parameter, a result or a global to the variables that it stands for, each with the path
//! by which the probe gets at its value.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use invaria_logic::{Element, Sort};
use invaria_trace::{Details, Role};

use super::dwarf::DieId;
use super::library::{self, Collection, Meaning};
use super::protocol::{Elements, List, MAX_TEXT, Path, Run, Start, Step};
use super::samples::{Column, Decoding};
use super::tables::Tables;
use super::types::{Field, Kind, Record, Type, Types};
use crate::survey::{length_name, size_name, type_name};
use crate::{Settings, Variable, is_secret};

/// A value with more variables than this is looked at less deeply.
const MAX_VARIABLES: usize = 100;
/// The most fields of a node whose neighbours are shown in full.
const SMALL_NODE: usize = 6;

/// Where an object is, and what it is called.
#[derive(Clone, Default)]
struct Object {
    name: String,
    path: Vec<Step>,
    role: Role,
    enclosing: Option<u32>,
    /// The references that may still be followed.
    depth: usize,
    /// Whether it stands for each element of a sequence.
    is_element: bool,
    is_unordered: bool,
    /// Whether, of its fields, only those that link it to others of its kind are wanted.
    has_only_links: bool,
}

impl Object {
    fn then(&self, step: Step) -> Object {
        Object { path: [&self.path[..], &[step]].concat(), ..self.clone() }
    }

    fn at(&self, offset: usize) -> Object {
        if offset == 0 { self.clone() } else { self.then(Step::Offset(offset)) }
    }

    /// A part or a property of the variable numbered `enclosing`.
    fn within(&self, enclosing: u32, name: String) -> Object {
        Object { name, enclosing: Some(enclosing), ..self.clone() }
    }
}

/// A parameter, a result or a global.
pub struct Root {
    pub name: String,
    pub ty: Rc<Type>,
    pub role: Role,
    pub start: Start,
    /// Whether its address lies there.
    pub is_indirect: bool,
}

impl Root {
    /// What decides its variables. Types are read once, so their addresses tell them apart.
    fn key(&self) -> (&str, *const Type, Start, bool) {
        (&self.name, Rc::as_ptr(&self.ty), self.start, self.is_indirect)
    }
}

impl PartialEq for Root {
    fn eq(&self, other: &Root) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Root {}

impl Hash for Root {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

pub struct Explorer<'a, 'i> {
    types: &'a Types<'i>,
    tables: &'a mut Tables,
    settings: &'a Settings,
    root: &'a Root,
    columns: Vec<Column>,
    /// The node types whose links are being followed, so that each list shows once.
    linked: Vec<Rc<Record>>,
}

impl<'a, 'i> Explorer<'a, 'i> {
    pub fn new(
        types: &'a Types<'i>,
        tables: &'a mut Tables,
        settings: &'a Settings,
        root: &'a Root,
    ) -> Self {
        Explorer { types, tables, settings, root, columns: Vec::new(), linked: Vec::new() }
    }

    /// The variables of the root. Each comes after the one that encloses it.
    pub fn explore(mut self) -> Vec<Column> {
        let &Root { ref name, ref ty, role, is_indirect, .. } = self.root;
        let mut object = Object { name: name.clone(), role, ..Object::default() };
        if is_indirect {
            object = self.follow(&object, ty);
        }
        let mut best = Vec::new();
        for depth in self.settings.depth.min(1)..=self.settings.depth {
            self.value(ty, &Object { depth, ..object.clone() });
            let is_too_many = self.columns.len() > MAX_VARIABLES;
            if is_too_many && !best.is_empty() || self.columns.len() == best.len() {
                break;
            }
            best = std::mem::take(&mut self.columns);
        }
        best
    }

    fn add(&mut self, object: &Object, ty: &Type, decoding: Decoding) -> u32 {
        let element = decoding.element();
        let details = Details {
            type_name: Some(if object.is_element {
                format!("{}[]", ty.name).into()
            } else {
                ty.name.clone()
            }),
            role: object.role,
            enclosing: object.enclosing,
            unordered: object.is_unordered,
            ..Details::default()
        };
        let sequence = Sort::Sequence(element);
        let variable = Variable {
            name: object.name.clone(),
            sort: sequence.element().filter(|_| !object.is_element).unwrap_or(sequence),
            details,
            is_public: matches!(decoding, Decoding::Enum(..) | Decoding::TypeName),
        };
        let path = Path { start: self.root.start, steps: self.tables.path(&object.path) };
        self.columns.push(Column { variable, decoding, path });
        self.columns.len() as u32 - 1
    }

    /// The variable that encloses the parts of an object that has no value of its own. For a
    /// root, that is one which is always missing.
    fn holder(&mut self, object: &Object, ty: &Type) -> u32 {
        let pathless = Object { path: Vec::new(), ..object.clone() };
        object.enclosing.unwrap_or_else(|| self.add(&pathless, ty, Decoding::Pointer))
    }

    fn add_count(&mut self, object: &Object, name: String, enclosing: u32) {
        let count = Object { role: Role::Variable, ..object.within(enclosing, name) };
        let ty = Type::new("unsigned long", 8, Kind::Int { is_signed: false });
        self.add(&count, &ty, Decoding::Int { is_signed: false, bits: (0, 64) });
    }

    /// The object of type `target` that the pointer at `object` leads to.
    fn follow(&mut self, object: &Object, target: &Type) -> Object {
        let shape =
            if target.record().is_some() { self.tables.shape(target) } else { List::default() };
        // An array may be empty.
        let size = if target.record().is_some() { target.size } else { 0 };
        object.then(Step::Follow { size, shape })
    }

    fn value(&mut self, ty: &Type, object: &Object) {
        if self.columns.len() > MAX_VARIABLES {
            return;
        }
        match &ty.kind {
            Kind::Pointer(target) => self.pointer(ty, *target, object, true),
            Kind::Reference(_) if object.depth == 0 && object.enclosing.is_some() => {}
            Kind::Reference(target) => {
                let target = self.types.get(*target);
                let role =
                    if object.role == Role::Parameter { Role::Variable } else { object.role };
                let depth = object.depth.saturating_sub(1);
                let referent = Object { role, depth, ..self.follow(object, &target) };
                let holder = object.enclosing.unwrap_or(self.columns.len() as u32);
                self.value(&target, &referent);
                self.run_time_type(&target, &referent, holder);
            }
            // An array of one record is declared so that it is passed as a pointer.
            Kind::Array { element, count: Some(1) }
                if let Some(record) = element.record()
                    && library::meaning(element, self.types).is_none() =>
            {
                let holder = self.holder(object, ty);
                self.fields(record, &object.within(holder, format!("{}->", object.name)));
            }
            Kind::Array { element, count } => {
                let run = count.map_or(Run::Rest, Run::Fixed);
                let limit = if element.size == 1 { MAX_TEXT } else { self.settings.max_elements };
                match element.kind {
                    Kind::Character { is_plain: true, .. } => {
                        self.add(
                            &object.then(Step::String(count.unwrap_or(0))),
                            ty,
                            Decoding::Text,
                        );
                    }
                    // Only its size could be shown, which the declaration tells.
                    _ if count.is_some_and(|count| count > limit) => {}
                    _ => self.collection(ty, &run_of(run, element), object),
                }
            }
            Kind::Record(record) => match library::meaning(ty, self.types) {
                Some(Meaning::Wrapper(offset, inner)) => self.value(&inner, &object.at(offset)),
                Some(Meaning::Owner(target)) => self.pointer(ty, target, object, false),
                Some(Meaning::Text(run)) => self.buffer(ty, run, object),
                Some(Meaning::Collection(collection)) => self.collection(ty, &collection, object),
                None => {
                    let holder = self.holder(object, ty);
                    self.fields(record, &object.within(holder, format!("{}.", object.name)));
                }
            },
            _ => self.scalar(ty, (0, 8 * ty.size as u32), object),
        }
    }

    fn scalar(&mut self, ty: &Type, bits: (u32, u32), object: &Object) {
        let decoding = match &ty.kind {
            Kind::Bool => Decoding::Bool(bits),
            // A sequence of characters is text, which is private.
            Kind::Character { .. } if object.is_element => return,
            &Kind::Int { is_signed } | &Kind::Character { is_signed, .. } => {
                Decoding::Int { is_signed, bits }
            }
            Kind::Enum { is_signed, names } => Decoding::Enum(names.clone(), *is_signed, bits),
            Kind::Float => Decoding::Float,
            _ => return,
        };
        if bits.1 > 0 && bits.0 + bits.1 <= 128 {
            self.add(&object.then(Step::Bytes((bits.0 + bits.1).div_ceil(8))), ty, decoding);
        }
    }

    /// The fields of a record. The name of `object` is what theirs start with.
    fn fields(&mut self, record: &Record, object: &Object) {
        if !library::is_transparent(record) {
            return;
        }
        let role = if object.role == Role::Parameter { object.role } else { Role::Variable };
        let hides = |name: &str| self.columns.iter().any(|column| column.variable.name == name);
        let (named, unnamed): (Vec<_>, Vec<_>) =
            record.fields.iter().partition(|it| it.name.is_some());
        let visible = |field: &'_ Field| {
            let own = field.name.as_deref().filter(|name| !is_secret(name))?;
            Some(format!("{}{own}", object.name)).filter(|name| !hides(name))
        };
        let named: Vec<_> = named.into_iter().filter_map(|it| Some((visible(it)?, it))).collect();
        for (name, field) in named {
            let member = Object { name, role, has_only_links: false, ..object.at(field.offset) };
            let is_link = self.linked.last().is_some_and(|node| self.points_to(&field.ty, node));
            match field.bits {
                _ if object.has_only_links && !is_link => {}
                Some(bits) => self.scalar(&field.ty, bits, &member),
                None if is_link && object.is_element => {}
                None => self.value(&field.ty, &member),
            }
        }
        for field in unnamed {
            if let Some(base) = field.ty.record() {
                self.fields(base, &object.at(field.offset));
            }
        }
    }

    fn pointer(&mut self, ty: &Type, target: Option<DieId>, object: &Object, may_be_array: bool) {
        let target = self.types.get(target);
        let pointee = Object { role: Role::Variable, ..self.follow(object, &target) };
        if let Kind::Character { is_plain, .. } = target.kind
            && target.size == 1
        {
            return self.text(ty, is_plain, target.is_const, object);
        }
        if matches!(target.kind, Kind::Function) && object.enclosing.is_some() {
            return;
        }
        // A run-time type is news where it differs from the declared one.
        let declared = if target.is_polymorphic() { &target } else { ty };
        let pointer = self.add(&object.then(Step::Bytes(8)), declared, Decoding::Pointer);
        self.run_time_type(&target, &pointee, pointer);
        let Some(depth) = object.depth.checked_sub(1).filter(|_| target.size > 0) else { return };
        let named = |name| Object { depth, ..pointee.within(pointer, name) };
        let name = &object.name;
        match (target.record(), library::meaning(&target, self.types)) {
            (Some(record), None) => {
                let start =
                    Object { depth, role: Role::Variable, ..object.within(pointer, name.clone()) };
                let is_linked = self.node(record, &start, &named(format!("{name}->")));
                // A last field of one byte may be the start of data that follows the record.
                let is_open_ended = record.fields.last().is_some_and(|last| last.ty.size <= 1);
                let is_single =
                    is_linked || is_open_ended || record.is_polymorphic || name == "this";
                if may_be_array && !is_single && !object.is_element {
                    self.elements(&run_of(Run::Whole, &target), &named(name.clone()));
                }
            }
            (_, Some(Meaning::Collection(collection))) if !object.is_element => {
                self.elements(&collection, &named(name.clone()));
            }
            (None, _) if may_be_array && !object.is_element => {
                self.elements(&run_of(Run::Rest, &target), &named(name.clone()));
                if object.enclosing.is_none() {
                    let lone = named(format!("deref({name})")).then(Step::Lone(target.size));
                    self.value(&target, &lone);
                }
            }
            (None, _) if may_be_array => {}
            _ => self.value(&target, &named(format!("deref({name})"))),
        }
    }

    /// The record that the pointer at `start` leads to, and the list or tree that it starts.
    /// Tells whether the record has links to others of its kind.
    fn node(&mut self, record: &Rc<Record>, start: &Object, fields: &Object) -> bool {
        let links = record.fields.iter().filter(|field| self.points_to(&field.ty, record));
        let links: Vec<_> = links.filter_map(|it| Some((it.name.as_deref()?, it.offset))).collect();
        let is_neighbour = self.linked.last().is_some_and(|node| Rc::ptr_eq(node, record));
        // Of a large node's neighbours only the links are shown, and only its children as a list.
        let is_large = record.fields.len() > SMALL_NODE;
        let is_child = ["child", "first"].iter().any(|part| {
            start.name.rsplit("->").next().is_some_and(|link| link.to_lowercase().contains(part))
        });
        let is_head = match (is_large, is_neighbour) {
            (true, true) => is_child,
            (true, false) => start.name.contains(['>', '.']),
            (false, _) => !is_neighbour,
        };
        self.linked.push(record.clone());
        self.fields(record, &Object { has_only_links: is_large && is_neighbour, ..fields.clone() });
        if !start.is_element
            && is_head
            && let Some((name, elements)) = traversal(&links, &start.name)
        {
            let each =
                Object { name, is_element: true, depth: 0, ..start.then(Step::Each(elements)) };
            let first = self.columns.len();
            if !is_large {
                self.fields(record, &Object { name: format!("{}.", each.name), ..each.clone() });
            }
            if self.columns.len() == first {
                let ty = Type::new(format!("{}*", record.name), 8, Kind::Opaque);
                self.add(&each.then(Step::Address), &ty, Decoding::Pointer);
            }
        }
        self.linked.pop();
        !links.is_empty()
    }

    /// A pointer to characters or bytes.
    fn text(&mut self, ty: &Type, is_plain: bool, is_const: bool, object: &Object) {
        let follow = Step::Follow { size: 0, shape: List::default() };
        // The caller sees what becomes of the text.
        let role =
            if object.role == Role::Parameter && !is_const { Role::Variable } else { object.role };
        let start = Object { role, ..object.then(Step::UnlessNull).then(follow) };
        if !is_plain {
            return self.buffer(ty, Run::Rest, &start);
        }
        let text = self.add(&start.then(Step::String(0)), ty, Decoding::Text);
        if !is_const
            && !object.is_element
            && object.enclosing.is_none()
            && object.role == Role::Parameter
        {
            let count = Step::Count(Elements::Run { run: Run::Rest, stride: 1 }, 0);
            self.add_count(
                &object.then(follow).then(count),
                format!("capacity({})", object.name),
                text,
            );
        }
    }

    fn buffer(&mut self, ty: &Type, run: Run, object: &Object) {
        let text = self.add(&object.then(Step::Buffer(run)), ty, Decoding::Text);
        if !object.is_element {
            let mut count =
                object.then(Step::Count(Elements::Run { run, stride: 1 }, MAX_TEXT + 1));
            count.path.retain(|step| *step != Step::UnlessNull);
            self.add_count(&count, length_name(&object.name), text);
        }
    }

    fn run_time_type(&mut self, ty: &Type, object: &Object, enclosing: u32) {
        if ty.is_polymorphic() {
            let name = object.then(Step::TypeOfObject).within(enclosing, type_name(&object.name));
            let class = Type::new("string", 0, Kind::Opaque);
            self.add(&Object { role: Role::ClassName, ..name }, &class, Decoding::TypeName);
        }
    }

    /// An array or a container that lies at `object`.
    fn collection(&mut self, ty: &Type, collection: &Collection, object: &Object) {
        match (collection.elements, &collection.element.kind) {
            (Elements::Run { run, stride: 1 }, Kind::Character { .. }) => {
                self.buffer(ty, run, object)
            }
            _ if object.is_element => {}
            _ => {
                let holder = self.holder(object, ty);
                self.elements(collection, &object.within(holder, object.name.clone()));
            }
        }
    }

    /// The contents of what `object` is named after and enclosed by.
    fn elements(&mut self, collection: &Collection, object: &Object) {
        let &Collection { start, elements, offset, ref element, count, is_unordered } = collection;
        let (Some(enclosing), 1..) = (object.enclosing, element.size) else { return };
        let name = format!("{}[]", object.name);
        let each = object.at(start).then(Step::Each(elements)).at(offset);
        let each = Object { name, role: Role::Variable, is_element: true, is_unordered, ..each };
        let first = self.columns.len();
        self.value(element, &each);

        // The size stands in for elements that are too many, or that cannot be shown.
        let is_shown = self.columns.len() > first;
        let least = if is_shown { self.settings.max_elements + 1 } else { 0 };
        let size = match count {
            Some(offset) => Step::Count(Elements::Kept(offset), least),
            None => Step::Count(elements, least),
        };
        if is_shown || !matches!(elements, Elements::Run { run: Run::Whole | Run::Fixed(_), .. }) {
            let name = if is_shown { size_name(&each.name) } else { length_name(&object.name) };
            self.add_count(&object.then(size), name, enclosing);
        }
    }

    /// Whether `ty` is a pointer, plain or smart, to `record`.
    fn points_to(&self, ty: &Type, record: &Record) -> bool {
        let target = match (&ty.kind, library::meaning(ty, self.types)) {
            (&Kind::Pointer(target), _) | (_, Some(Meaning::Owner(target))) => {
                self.types.get(target)
            }
            _ => return false,
        };
        target.record().is_some_and(|target| std::ptr::eq(&**target, record))
    }
}

/// The name and the order of the nodes from `start` on, given the names and offsets of the links.
fn traversal(links: &[(&str, usize)], start: &str) -> Option<(String, Elements)> {
    let called = |part| links.iter().find(|(name, _)| name.to_lowercase().contains(part));
    if let (Some(&(_, left)), Some(&(_, right))) = (called("left"), called("right")) {
        return Some((format!("inorder({start})[]"), Elements::Tree { left, right }));
    }
    let &(link, next) = called("next").or(links.first().filter(|_| links.len() == 1))?;
    Some((format!("chain({start}:{link})[]"), Elements::Chain { next }))
}

fn run_of(run: Run, element: &Rc<Type>) -> Collection {
    Collection::new(Elements::Run { run, stride: element.size }, element.clone())
}

impl Decoding {
    fn element(&self) -> Element {
        match self {
            Decoding::Bool(_) => Element::Bool,
            Decoding::Int { .. } => Element::Int,
            Decoding::Float => Element::Real,
            Decoding::Pointer => Element::Pointer,
            Decoding::Enum(..) | Decoding::Text | Decoding::TypeName => Element::String,
        }
    }
}
