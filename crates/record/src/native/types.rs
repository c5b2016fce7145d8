//! The types of C and C++, as far as reading a value and passing it depend on them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use gimli::{DW_AT_artificial, DW_AT_byte_size, DW_AT_type};
use rustc_hash::FxHashMap;

use super::dwarf::{Die, DieId, Info, MAX_NESTING, is_record};
use super::names;

#[derive(Clone)]
pub struct Type {
    pub name: Arc<str>,
    pub size: usize,
    pub alignment: usize,
    pub is_const: bool,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    /// Not even its size can be trusted.
    Unknown,
    Void,
    Function,
    /// Bits without a meaning for us, which are passed as integers are.
    Opaque,
    Bool,
    Int {
        is_signed: bool,
    },
    /// An integer of which text and raw data are made. Only plain `char` ends at a zero.
    Character {
        is_signed: bool,
        is_plain: bool,
    },
    Enum {
        is_signed: bool,
        names: Enumerators,
    },
    Float,
    Complex,
    /// The target is looked up when needed, as records point to each other.
    Pointer(Option<DieId>),
    Reference(Option<DieId>),
    Array {
        element: Rc<Type>,
        count: Option<usize>,
    },
    Record(Rc<Record>),
}

/// The names of an enum's values, which are given by their bits.
pub type Enumerators = Arc<[(u64, Arc<str>)]>;

#[derive(Default)]
pub struct Record {
    /// With its scopes, as the compiler spells it.
    pub name: String,
    pub fields: Vec<Field>,
    /// The types that it is a template over.
    pub arguments: Vec<Option<DieId>>,
    pub is_union: bool,
    pub is_own: bool,
    pub is_polymorphic: bool,
    /// Whether calls pass it by a hidden reference.
    pub is_nontrivial: bool,
}

pub struct Field {
    /// A base class and an anonymous record have none.
    pub name: Option<String>,
    pub offset: usize,
    /// For a bit-field, the bits to skip and the bits to take.
    pub bits: Option<(u32, u32)>,
    pub ty: Rc<Type>,
}

impl Type {
    pub fn new(name: impl Into<Arc<str>>, size: usize, kind: Kind) -> Type {
        Type { name: name.into(), size, alignment: size.max(1), is_const: false, kind }
    }

    fn unknown() -> Type {
        Type::new("?", 0, Kind::Unknown)
    }

    pub fn record(&self) -> Option<&Rc<Record>> {
        if let Kind::Record(record) = &self.kind { Some(record) } else { None }
    }

    pub fn is_polymorphic(&self) -> bool {
        self.record().is_some_and(|record| record.is_polymorphic)
    }

    /// The record that it is, or is an array of.
    pub fn innermost_record(&self) -> Option<&Rc<Record>> {
        match &self.kind {
            Kind::Array { element, .. } => element.innermost_record(),
            _ => self.record(),
        }
    }

    /// The offset and type of the first member called `name`, at any depth.
    pub fn member(&self, name: &str) -> Option<(usize, &Rc<Type>)> {
        self.record()?.fields.iter().find_map(|field| match field.name.as_deref() {
            Some(own) if own == name => Some((field.offset, &field.ty)),
            _ => field.ty.member(name).map(|(offset, ty)| (field.offset + offset, ty)),
        })
    }
}

/// The types of one file, each read once.
pub struct Types<'a> {
    info: &'a Info<'a>,
    known: RefCell<FxHashMap<Option<DieId>, Rc<Type>>>,
    nesting: Cell<usize>,
}

impl<'a> Types<'a> {
    pub fn new(info: &'a Info<'a>) -> Types<'a> {
        Types { info, known: RefCell::default(), nesting: Cell::new(0) }
    }

    /// The type of a variable, a member or a function's result.
    pub fn of(&self, die: &Die<'a>) -> Rc<Type> {
        match die.type_die() {
            None if die.has(DW_AT_type) => Rc::new(Type::unknown()),
            found => self.get(found.map(|die| die.id)),
        }
    }

    pub fn get(&self, id: Option<DieId>) -> Rc<Type> {
        if let Some(known) = self.known.borrow().get(&id) {
            return known.clone();
        }
        let nesting = self.nesting.replace(self.nesting.get() + 1);
        let ty = match id {
            None => Some(Type::new("void", 0, Kind::Void)),
            Some(id) => self
                .info
                .die(id)
                .filter(|_| nesting < 4 * MAX_NESTING)
                .and_then(|die| self.read(&die)),
        };
        self.nesting.set(nesting);
        let ty = Rc::new(ty.unwrap_or_else(Type::unknown));
        self.known.borrow_mut().insert(id, ty.clone());
        ty
    }

    fn read(&self, die: &Die<'a>) -> Option<Type> {
        let size = die.number(DW_AT_byte_size).map(|size| size as usize);
        let target = || die.type_die().map(|target| target.id);
        let name = spell(Some(die), 0);
        let mut ty = match die.tag() {
            gimli::DW_TAG_base_type => base(die, name, size?)?,
            gimli::DW_TAG_const_type => Type { is_const: true, ..(*self.of(die)).clone() },
            gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type => (*self.of(die)).clone(),
            gimli::DW_TAG_typedef if is_wide_character(&name) => Type::new(
                name,
                self.of(die).size,
                Kind::Character { is_signed: false, is_plain: false },
            ),
            // The plain name of a number's type tells its range.
            gimli::DW_TAG_typedef => match (*self.of(die)).clone() {
                number @ Type { kind: Kind::Int { .. } | Kind::Character { .. }, .. } => number,
                other => Type { name: name.into(), ..other },
            },
            gimli::DW_TAG_pointer_type => Type::new(name, 8, Kind::Pointer(target())),
            gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => {
                Type::new(name, 8, Kind::Reference(target()))
            }
            gimli::DW_TAG_ptr_to_member_type => {
                let is_method = die.type_die()?.tag() == gimli::DW_TAG_subroutine_type;
                Type {
                    alignment: 8,
                    ..Type::new(name, if is_method { 16 } else { 8 }, Kind::Opaque)
                }
            }
            gimli::DW_TAG_unspecified_type if name.contains("nullptr") => {
                Type::new(name, 8, Kind::Opaque)
            }
            // Where `auto` stands for a type, the function's definition names it.
            gimli::DW_TAG_unspecified_type if name.contains("auto") => {
                Type::new(name, 0, Kind::Void)
            }
            gimli::DW_TAG_subroutine_type => Type::new(name, 0, Kind::Function),
            gimli::DW_TAG_enumeration_type => self.enumeration(die, name, size?),
            gimli::DW_TAG_array_type if !die.has(gimli::DW_AT_GNU_vector) => self.array(die),
            tag if is_record(tag) => match size {
                Some(size) => self.record(die, name, size),
                None => self.declared(die, name)?,
            },
            _ => return None,
        };
        ty.alignment = ty.alignment.max(die.number(gimli::DW_AT_alignment).unwrap_or(1) as usize);
        Some(ty)
    }

    fn enumeration(&self, die: &Die<'a>, name: String, size: usize) -> Type {
        let mask = u64::MAX >> (64 - 8 * size.clamp(1, 8));
        let enumerator =
            |it: &Die| Some((it.number(gimli::DW_AT_const_value)? & mask, it.name()?.into()));
        let names: Enumerators = die.children().iter().filter_map(enumerator).collect();
        let is_signed = matches!(
            self.of(die).kind,
            Kind::Int { is_signed: true } | Kind::Character { is_signed: true, .. }
        );
        let kind = match (names.is_empty(), size) {
            (true, 1) => Kind::Character { is_signed, is_plain: false }, // std::byte
            (true, _) => Kind::Int { is_signed },
            _ => Kind::Enum { is_signed, names },
        };
        Type::new(name, size, kind)
    }

    fn array(&self, die: &Die<'a>) -> Type {
        let dimensions =
            die.children().into_iter().filter(|it| it.tag() == gimli::DW_TAG_subrange_type);
        dimensions.rfold((*self.of(die)).clone(), |element, dimension| {
            let last = || Some(dimension.number(gimli::DW_AT_upper_bound)?.wrapping_add(1));
            let count = dimension.number(gimli::DW_AT_count).or_else(last);
            // Before C99, a length of 0 stood for none.
            let count = count.map(|count| count as usize).filter(|&count| count > 0);
            Type {
                name: format!("{}[]", element.name).into(),
                size: element.size.checked_mul(count.unwrap_or(0)).unwrap_or(0),
                alignment: element.alignment,
                is_const: element.is_const,
                kind: Kind::Array { element: Rc::new(element), count },
            }
        })
    }

    /// A record that this unit only names.
    fn declared(&self, die: &Die<'a>, name: String) -> Option<Type> {
        let full_name = die.qualified_name()?;
        if let Some(definition) = self.info.definition(&full_name) {
            return Some((*self.get(Some(definition.id))).clone());
        }
        // Clang leaves strings to the library's own debugging information. GCC does so with the
        // classes that have a virtual table.
        let is_string = name == "std::string";
        let is_polymorphic = !is_string && die.unit().is_gcc() && die.unit().is_cpp;
        let record = Record { name: full_name, is_nontrivial: true, ..Record::default() };
        let ty = Type { alignment: 8, ..Type::new(name, 0, Kind::Record(Rc::new(record))) };
        let size = if die.unit().is_cpp && is_string { string_size(die) } else { 0 };
        (is_string || is_polymorphic).then_some(Type { size, ..ty })
    }

    fn record(&self, die: &Die<'a>, name: String, size: usize) -> Type {
        let children = die.children();
        let tagged = |tag| children.iter().filter(move |child| child.tag() == tag);
        let members = tagged(gimli::DW_TAG_inheritance).chain(tagged(gimli::DW_TAG_member));
        let members = members.filter(|member| member.own(gimli::DW_AT_declaration).is_none());
        let is_union = die.tag() == gimli::DW_TAG_union_type;
        let fields: Vec<_> = members.filter_map(|member| self.field(member, is_union)).collect();

        let is_virtual =
            |child: &Die| child.number(gimli::DW_AT_virtuality).is_some_and(|it| it > 0);
        let inherits = |field: &Field| field.name.is_none() && field.ty.is_polymorphic();
        let is_polymorphic = children.iter().any(is_virtual) || fields.iter().any(inherits);
        let holds_nontrivial =
            |it: &Field| it.ty.innermost_record().is_some_and(|it| it.is_nontrivial);
        let is_nontrivial = match die.number(gimli::DW_AT_calling_convention) {
            Some(convention) => convention == u64::from(gimli::DW_CC_pass_by_reference.0),
            None => {
                is_polymorphic
                    || fields.iter().any(holds_nontrivial)
                    || copies_by_hand(die, &children)
            }
        };
        let alignment = fields.iter().map(|field| field.ty.alignment).max().unwrap_or(1);
        let arguments = tagged(gimli::DW_TAG_template_type_parameter);
        let record = Record {
            name: die.qualified_name().unwrap_or_default(),
            arguments: arguments.map(|argument| argument.type_die().map(|die| die.id)).collect(),
            is_own: die.is_own(),
            fields,
            is_union,
            is_polymorphic,
            is_nontrivial,
        };
        Type { alignment, ..Type::new(name, size, Kind::Record(Rc::new(record))) }
    }

    /// A virtual base has no fixed offset, and is left out.
    fn field(&self, die: &Die<'a>, is_in_union: bool) -> Option<Field> {
        let mut ty = self.of(die);
        if die.has(DW_AT_artificial) {
            ty = Rc::new(Type::new("", ty.size, Kind::Opaque));
        }
        let name = die.name().map(str::to_owned);
        let offset = die.number(gimli::DW_AT_data_member_location).or(is_in_union.then_some(0));
        let Some(bits) = die.number(gimli::DW_AT_bit_size) else {
            return Some(Field { name, offset: offset? as u32 as usize, bits: None, ty });
        };
        // DWARF 4 may count from the top bit of the storage unit.
        let first = die.number(gimli::DW_AT_data_bit_offset).or_else(|| {
            let end = offset?.wrapping_add(die.number(DW_AT_byte_size).unwrap_or(ty.size as u64));
            Some(
                end.wrapping_mul(8)
                    .wrapping_sub(die.number(gimli::DW_AT_bit_offset)?)
                    .wrapping_sub(bits),
            )
        });
        let first = first.or(offset.map(|offset| offset.wrapping_mul(8)))? as u32;
        Some(Field {
            name,
            offset: first as usize / 8,
            bits: Some((first % 8, bits as u8 as u32)),
            ty,
        })
    }
}

fn string_size(die: &Die) -> usize {
    match die.scope().and_then(|scope| scope.name()) {
        Some("__cxx11") => 32,
        Some("__1") => 24,
        _ => 8,
    }
}

fn is_wide_character(name: &str) -> bool {
    matches!(name, "wchar_t" | "char16_t" | "char32_t")
}

fn base(die: &Die, name: String, size: usize) -> Option<Type> {
    let encoding = gimli::DwAte(die.number(gimli::DW_AT_encoding)? as u8);
    let is_signed = matches!(encoding, gimli::DW_ATE_signed | gimli::DW_ATE_signed_char);
    let kind = match encoding {
        gimli::DW_ATE_boolean => Kind::Bool,
        gimli::DW_ATE_float if matches!(size, 4 | 8) || name == "long double" => Kind::Float,
        gimli::DW_ATE_complex_float if size <= 16 => {
            return Some(Type {
                alignment: (size / 2).max(1),
                ..Type::new(name, size, Kind::Complex)
            });
        }
        _ if size == 1 || is_wide_character(&name) => {
            Kind::Character { is_signed, is_plain: name == "char" }
        }
        gimli::DW_ATE_signed | gimli::DW_ATE_unsigned if size <= 16 => Kind::Int { is_signed },
        _ => return None,
    };
    Some(Type::new(name, size, kind))
}

/// Whether a class provides its own destructor, copy or move, or has no way to be copied or moved
/// (Itanium C++ ABI, 1.1: "non-trivial for the purposes of calls").
fn copies_by_hand(class: &Die, children: &[Die]) -> bool {
    let short_name = class.name().and_then(|name| name.split('<').next());
    let copies = |method: &&Die| {
        let declared =
            |it: &Die| it.tag() == gimli::DW_TAG_formal_parameter && !it.has(DW_AT_artificial);
        let parameters: Vec<_> = method.children().into_iter().filter(declared).collect();
        let [only] = &parameters[..] else { return false };
        let mut chain = std::iter::successors(only.type_die(), Die::type_die).take(MAX_NESTING);
        let stop = chain.find(|ty| ty.tag() == gimli::DW_TAG_pointer_type || is_record(ty.tag()));
        stop.is_some_and(|ty| ty.id == class.id)
    };
    let is_deleted = |method: &Die| method.has(gimli::DW_AT_deleted);
    let is_provided = |method: &Die| {
        let is_defaulted = method.number(gimli::DW_AT_defaulted) == Some(1);
        !(method.has(DW_AT_artificial) || is_defaulted || is_deleted(method))
    };
    let methods = || children.iter().filter(|child| child.tag() == gimli::DW_TAG_subprogram);
    let constructors: Vec<_> =
        methods().filter(|it| it.name() == short_name).filter(copies).collect();
    let destructors = methods().filter(|it| it.name().is_some_and(|name| name.starts_with('~')));
    destructors.chain(constructors.iter().copied()).any(is_provided)
        || !constructors.is_empty() && constructors.iter().all(|it| is_deleted(it))
}

fn spell(die: Option<&Die>, nesting: usize) -> String {
    let Some(die) = die.filter(|_| nesting < MAX_NESTING) else { return "void".into() };
    let inner = || spell(die.type_die().as_ref(), nesting + 1);
    match die.tag() {
        gimli::DW_TAG_pointer_type => inner() + "*",
        gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => inner() + "&",
        gimli::DW_TAG_array_type => inner() + "[]",
        gimli::DW_TAG_subroutine_type => inner() + "()",
        tag if is_record(tag) && die.name().is_none() => "struct".into(),
        _ => die.qualified_name().map_or_else(inner, |name| names::tidy(&name)),
    }
}
