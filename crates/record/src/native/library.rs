//! The classes of the C++ library that are shown as values, and not as their insides. The layouts
//! are those of libstdc++, whose ABI fixes them, and for the commonest classes those of libc++.

use std::rc::Rc;

use super::dwarf::DieId;
use super::protocol::{Elements, Run};
use super::types::{Field, Kind, Record, Type, Types};

/// What an object of a library class stands for.
pub enum Meaning {
    /// The value of this type at this offset.
    Wrapper(usize, Rc<Type>),
    /// A pointer, at the start, to one object of this type.
    Owner(Option<DieId>),
    Text(Run),
    Collection(Collection),
}

pub struct Collection {
    /// Where in the object `elements` are found from.
    pub start: usize,
    pub elements: Elements,
    /// Where in a node its value is.
    pub offset: usize,
    pub element: Rc<Type>,
    /// Where in the object its size is kept, if `elements` cannot tell it.
    pub count: Option<usize>,
    pub is_unordered: bool,
}

impl Collection {
    pub fn new(elements: Elements, element: Rc<Type>) -> Collection {
        Collection { start: 0, elements, offset: 0, element, count: None, is_unordered: false }
    }

    /// Values that lie behind `links` bytes of each node.
    fn linked(elements: Elements, links: usize, element: Rc<Type>) -> Collection {
        let offset = links.next_multiple_of(element.alignment);
        Collection { offset, ..Collection::new(elements, element) }
    }
}

pub fn meaning(ty: &Type, types: &Types) -> Option<Meaning> {
    let record = ty.record()?;
    let name = record.name.strip_prefix("std::")?;
    let (class, arguments) = name.split_once('<')?;
    let (space, class) = class.rsplit_once("::").unwrap_or(("", class));
    let is_libcxx = space == "__1";
    let argument = |index: usize| Some(types.get(*record.arguments.get(index)?));
    let stride = || argument(0).map(|element| element.size).filter(|&size| size > 0);
    let member = |name| ty.member(name).map(|(offset, ty)| Meaning::Wrapper(offset, ty.clone()));
    let entry = || {
        if class.ends_with("map") { Some(pair(argument(0)?, argument(1)?)) } else { argument(0) }
    };
    let is_narrow = arguments.starts_with("char,");

    // The size tells the usual layout from that with a stateful allocator or with debug checks.
    let collection = match (class, ty.size, is_libcxx) {
        ("basic_string", 32, false) | ("basic_string_view", 16, true) if is_narrow => {
            return Some(Meaning::Text(Run::Counted { pointer: 0, count: 8 }));
        }
        ("basic_string_view", 16, false) if is_narrow => {
            return Some(Meaning::Text(Run::Counted { pointer: 8, count: 0 }));
        }
        ("basic_string", 24, true) if is_narrow => return Some(Meaning::Text(Run::Packed)),
        ("array", ..) => return member("_M_elems").or_else(|| member("__elems_")),
        ("atomic", ..) => return Some(Meaning::Wrapper(0, argument(0)?)),
        ("stack" | "queue" | "priority_queue", ..) => return member("c"),
        ("unique_ptr", 8, _) | ("shared_ptr", 16, _) => {
            return Some(match &argument(0)?.kind {
                Kind::Array { .. } => Meaning::Wrapper(0, find_pointer(ty)?.clone()),
                _ => Meaning::Owner(*record.arguments.first()?),
            });
        }
        ("vector", 40, false) if arguments.starts_with("bool,") => {
            let truth = Type::new("bool", 1, Kind::Bool);
            Collection::new(Elements::Bits, Rc::new(truth))
        }
        ("vector", 24, _) if !arguments.starts_with("bool,") => {
            Collection::new(Elements::Run { run: Run::Between, stride: stride()? }, argument(0)?)
        }
        ("span", 16, _) => {
            let run = Run::Counted { pointer: 0, count: 8 };
            Collection::new(Elements::Run { run, stride: stride()? }, argument(0)?)
        }
        ("deque", 80, false) => {
            Collection::new(Elements::Deque { stride: stride()? }, argument(0)?)
        }
        ("list", 24, false) => Collection::linked(Elements::List, 16, argument(0)?),
        ("forward_list", 8, _) => Collection::linked(Elements::Chain { next: 0 }, 8, argument(0)?),
        ("set" | "multiset" | "map" | "multimap", 48, false) => {
            let nodes = Collection::linked(Elements::Tree { left: 16, right: 24 }, 32, entry()?);
            Collection { start: 16, count: Some(40), ..nodes }
        }
        (
            "unordered_set" | "unordered_multiset" | "unordered_map" | "unordered_multimap",
            56,
            false,
        ) => {
            let nodes = Collection::linked(Elements::Chain { next: 0 }, 8, entry()?);
            Collection { start: 16, count: Some(24), is_unordered: true, ..nodes }
        }
        _ => return None,
    };
    Some(Meaning::Collection(collection))
}

/// The first pointer in a record.
fn find_pointer(ty: &Type) -> Option<&Rc<Type>> {
    ty.record()?.fields.iter().find_map(|field| match field.ty.kind {
        Kind::Pointer(_) => Some(&field.ty),
        _ => find_pointer(&field.ty),
    })
}

/// `std::pair<First, Second>`, which a program need not have described.
fn pair(first: Rc<Type>, second: Rc<Type>) -> Rc<Type> {
    let alignment = first.alignment.max(second.alignment);
    let offset = first.size.next_multiple_of(second.alignment);
    let size = (offset + second.size).next_multiple_of(alignment);
    let field = |name: &str, offset, ty| Field { name: Some(name.into()), offset, bits: None, ty };
    let fields = vec![field("first", 0, first), field("second", offset, second)];
    let record = Record { fields, is_own: true, ..Record::default() };
    Rc::new(Type { alignment, ..Type::new("std::pair", size, Kind::Record(Rc::new(record))) })
}

/// Whether the fields of a record are for its users to see.
pub fn is_transparent(record: &Record) -> bool {
    let is_pair = ["std::pair<", "std::__1::pair<"].iter().any(|it| record.name.starts_with(it));
    !record.is_union && (record.is_own || is_pair)
}
