//! C's types, and their sizes on the machine that the program is compiled for.

use std::rc::Rc;

use invaria_math::Int;
use invaria_program::Range;

use super::tree::ObjectId;

pub type RecordId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Bool,
    /// Plain `char`.
    Char,
    /// `signed char` and `unsigned char`.
    Byte,
    Short,
    Int,
    Long,
    LongLong,
    Int128,
    /// The integers of annotations, which never overflow.
    Exact,
}

/// An integer type. That of a bit-field has fewer bits than its rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub rank: Rank,
    pub signed: bool,
    pub bits: u32,
}

impl Integer {
    pub fn range(self) -> Range {
        let limit = Int::power_of_two(self.bits - u32::from(self.signed));
        Range { low: if self.signed { -&limit } else { Int::ZERO }, high: limit - Int::ONE }
    }

    /// `value` converted to this type.
    pub fn wrap(self, value: &Int) -> Int {
        if self.rank == Rank::Bool {
            return i32::from(!value.is_zero()).into();
        }
        let low = self.range().low;
        (value - &low).rem_euclid(&Int::power_of_two(self.bits)) + low
    }

    /// Whether this has every value of `other`.
    pub fn includes(self, other: Integer) -> bool {
        (self.signed || !other.signed)
            && self.bits >= other.bits + u32::from(self.signed != other.signed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    Single,
    Double,
    /// Anything wider than `double`.
    Extended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Fixed(u64),
    /// Held by a hidden variable.
    Variable(ObjectId),
    /// Left out.
    Open,
    /// A constant that is not modelled.
    Unknown,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Signature {
    pub result: Type,
    /// Without a prototype, none.
    pub parameters: Option<Vec<Type>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Int(Integer),
    Float(Precision),
    Pointer(Rc<Type>),
    Array(Rc<Type>, Length),
    Record(RecordId),
    Function(Rc<Signature>),
    /// May be declared, but a function that computes with it is not modelled.
    Unsupported(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub constant: bool,
    pub volatile: bool,
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Type {
        Type { kind, constant: false, volatile: false }
    }
}

impl From<Integer> for Type {
    fn from(integer: Integer) -> Type {
        Kind::Int(integer).into()
    }
}

impl Type {
    pub const VOID: Type = Type { kind: Kind::Void, constant: false, volatile: false };

    pub fn pointer(self) -> Type {
        Kind::Pointer(Rc::new(self)).into()
    }

    pub fn array(self, length: Length) -> Type {
        Kind::Array(Rc::new(self), length).into()
    }

    pub fn unqualified(&self) -> Type {
        self.kind.clone().into()
    }

    /// Adds qualifiers. Those of an array belong to its elements.
    pub fn qualified(&self, constant: bool, volatile: bool) -> Type {
        match &self.kind {
            Kind::Array(element, length) => element.qualified(constant, volatile).array(*length),
            kind => Type {
                kind: kind.clone(),
                constant: self.constant || constant,
                volatile: self.volatile || volatile,
            },
        }
    }

    pub fn integer(&self) -> Option<Integer> {
        if let Kind::Int(integer) = self.kind { Some(integer) } else { None }
    }

    pub fn pointee(&self) -> Option<&Type> {
        if let Kind::Pointer(pointee) = &self.kind { Some(pointee) } else { None }
    }

    pub fn signature(&self) -> Option<&Rc<Signature>> {
        if let Kind::Function(signature) = &self.kind { Some(signature) } else { None }
    }

    pub fn is_arithmetic(&self) -> bool {
        matches!(self.kind, Kind::Int(_) | Kind::Float(_))
    }

    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.pointee().is_some()
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, Kind::Array(..))
    }

    /// Whether its size is computed at run time.
    pub fn is_variable(&self) -> bool {
        matches!(&self.kind, Kind::Array(item, length) if matches!(length, Length::Variable(_)) || item.is_variable())
    }

    /// C's compatibility, but that an `enum` is the same as its integer type.
    pub fn is_compatible(&self, other: &Type) -> bool {
        let is_same_kind = match (&self.kind, &other.kind) {
            (Kind::Pointer(a), Kind::Pointer(b)) => a.is_compatible(b),
            (Kind::Array(a, m), Kind::Array(b, n)) => {
                a.is_compatible(b)
                    && !matches!((m, n), (Length::Fixed(m), Length::Fixed(n)) if m != n)
            }
            (Kind::Function(a), Kind::Function(b)) => {
                let lists = a.parameters.as_ref().zip(b.parameters.as_ref());
                Rc::ptr_eq(a, b)
                    || a.result.is_compatible(&b.result)
                        && lists.is_none_or(|(a, b)| {
                            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_compatible(b))
                        })
            }
            (a, b) => a == b,
        };
        is_same_kind && (self.constant, self.volatile) == (other.constant, other.volatile)
    }

    /// This without its array dimensions.
    pub fn element(&self) -> &Type {
        if let Kind::Array(element, _) = &self.kind { element.element() } else { self }
    }

    /// The number of those elements, if that is a constant.
    pub fn count(&self) -> Option<u64> {
        match &self.kind {
            Kind::Array(element, Length::Fixed(length)) => element.count()?.checked_mul(*length),
            Kind::Array(..) => None,
            _ => Some(1),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    /// Empty for an anonymous struct or union, and for padding.
    pub name: String,
    pub ty: Type,
    pub is_bit_field: bool,
    /// Whether it is a last array that may go on beyond its struct, as programs also take `a[1]` to.
    pub is_flexible: bool,
}

/// A struct or a union.
#[derive(Debug, Default)]
pub struct Record {
    pub tag: String,
    pub is_union: bool,
    pub is_complete: bool,
    pub fields: Vec<Field>,
    /// None if an attribute or a pragma has changed it.
    pub layout: Option<Layout>,
    /// In bytes, for each field.
    pub offsets: Vec<u64>,
    /// The number of its fields, with theirs.
    pub parts: usize,
    /// The levels of types in it.
    pub depth: usize,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

/// What C leaves to the compiler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub int_bits: u32,
    pub long_bits: u32,
    pub pointer_bits: u32,
    pub char_signed: bool,
    /// Whether the last argument of a call is evaluated first, as by GCC on x86.
    pub arguments_backwards: bool,
    /// Whether arithmetic on a bit-field that is wider than `int` has only its bits, as in GCC.
    pub narrows_bit_fields: bool,
}

impl Machine {
    pub fn integer(self, rank: Rank, signed: bool) -> Integer {
        let bits = match rank {
            Rank::Bool => 1,
            Rank::Char | Rank::Byte => 8,
            Rank::Short => 16,
            Rank::Int => self.int_bits,
            Rank::Long => self.long_bits,
            Rank::LongLong => 64,
            Rank::Int128 => 128,
            Rank::Exact => 1024,
        };
        Integer { rank, signed, bits }
    }

    pub fn int(self) -> Integer {
        self.integer(Rank::Int, true)
    }

    pub fn char(self) -> Integer {
        self.integer(Rank::Char, self.char_signed)
    }

    /// The first of `int`, `long` and `long long` that has at least `bits`.
    pub fn at_least(self, bits: u32, signed: bool) -> Integer {
        let types = [Rank::Int, Rank::Long, Rank::LongLong].map(|rank| self.integer(rank, signed));
        types.into_iter().find(|own| own.bits >= bits).unwrap_or(self.integer(Rank::Int128, signed))
    }

    /// `ptrdiff_t` or `size_t`.
    pub fn word(self, signed: bool) -> Integer {
        self.at_least(self.pointer_bits, signed)
    }

    pub fn promote(self, integer: Integer) -> Integer {
        let declared = self.integer(integer.rank, integer.signed);
        let is_bit_field = integer.bits < declared.bits;
        let rank = match is_bit_field && integer.bits <= self.int_bits {
            true => Rank::Int,
            false => integer.rank.max(Rank::Int),
        };
        if self.int().includes(integer) {
            Integer { rank, ..self.int() }
        } else if rank > Rank::Int && !self.narrows_bit_fields {
            declared
        } else {
            Integer { rank, ..integer }
        }
    }

    /// The usual arithmetic conversions.
    pub fn common(self, a: Integer, b: Integer) -> Integer {
        let (a, b) = (self.promote(a), self.promote(b));
        let wider = if (a.bits, !a.signed) >= (b.bits, !b.signed) { a } else { b };
        Integer { rank: a.rank.max(b.rank), ..wider }
    }
}

/// The machine, and the structs and unions of all translation units.
pub struct Types {
    pub machine: Machine,
    pub records: Vec<Record>,
}

impl Types {
    pub fn record(&self, ty: &Type) -> Option<&Record> {
        if let Kind::Record(id) = ty.kind { Some(&self.records[id]) } else { None }
    }

    pub fn layout(&self, ty: &Type) -> Option<Layout> {
        let word = u64::from(self.machine.pointer_bits / 8);
        let size = match &ty.kind {
            Kind::Void | Kind::Function(_) => 1,
            Kind::Int(integer) => self.machine.integer(integer.rank, true).bits.div_ceil(8).into(),
            Kind::Float(Precision::Single) => 4,
            Kind::Float(Precision::Double) => 8,
            Kind::Float(Precision::Extended) => 8 + word,
            Kind::Pointer(_) => word,
            Kind::Array(..) => {
                let Layout { size, align } = self.layout(ty.element())?;
                return Some(Layout { size: size.checked_mul(ty.count()?)?, align });
            }
            Kind::Record(id) => return self.records[*id].layout,
            Kind::Unsupported(_) => return None,
        };
        Some(Layout { size, align: if word < 8 { size.min(word) } else { size } })
    }

    /// The levels of arrays, pointers and structs in `ty`, up to the first pointer to a struct.
    pub fn depth(&self, ty: &Type) -> usize {
        match &ty.kind {
            Kind::Pointer(inner) if self.record(inner).is_some() => 1,
            Kind::Pointer(inner) | Kind::Array(inner, _) => 1 + self.depth(inner),
            Kind::Function(signature) => 1 + self.depth(&signature.result),
            Kind::Record(id) => self.records[*id].depth,
            _ => 0,
        }
    }

    pub fn size(&self, ty: &Type) -> Option<u64> {
        Some(self.layout(ty)?.size)
    }

    /// The layout and the offsets that the System V ABI gives to `fields`.
    pub fn lay_out(&self, fields: &[Field], is_union: bool) -> Option<(Layout, Vec<u64>)> {
        let (mut end, mut align, mut offsets) = (0u64, 1, Vec::new());
        for field in fields {
            let own = match &field.ty.kind {
                Kind::Array(item, Length::Open) => Layout { size: 0, ..self.layout(item)? },
                _ => self.layout(&field.ty)?,
            };
            let (mut start, unit) = (if is_union { 0 } else { end }, own.align * 8);
            let width =
                field.ty.integer().filter(|_| field.is_bit_field).map(|own| own.bits.into());
            let bits = own.size.checked_mul(8)?;
            if width.is_none_or(|width| width == 0 || start % unit + width > bits) {
                start = start.checked_next_multiple_of(unit)?;
            }
            if !(field.is_bit_field && field.name.is_empty()) {
                align = align.max(own.align);
            }
            offsets.push(start / 8);
            end = end.max(start.checked_add(width.unwrap_or(bits))?);
        }
        Some((Layout { size: end.div_ceil(8).next_multiple_of(align), align }, offsets))
    }

    /// Whether a pointer to this says nothing of what is there, as `void *` does.
    pub fn is_untyped(&self, ty: &Type) -> bool {
        ty.kind == Kind::Void || self.record(ty).is_some_and(|record| !record.is_complete)
    }

    /// Whether an object of one type may be accessed as the other, element for element.
    /// Each translation unit has its own copy of a struct, so those are compared by shape.
    pub fn alike(&self, a: &Type, b: &Type) -> bool {
        match (&a.element().kind, &b.element().kind) {
            (Kind::Int(a), Kind::Int(b)) => a.bits == b.bits,
            (Kind::Pointer(a), Kind::Pointer(b)) => match (self.record(a), self.record(b)) {
                (Some(a), Some(b)) => a.tag == b.tag,
                _ => self.is_untyped(a) || self.is_untyped(b) || self.alike(a, b),
            },
            (Kind::Function(_), Kind::Function(_)) => true,
            (Kind::Record(a), Kind::Record(b)) if a != b => {
                let (a, b) = (&self.records[*a], &self.records[*b]);
                let same = |(a, b): (&Field, &Field)| {
                    a.name == b.name
                        && a.ty.count() == b.ty.count()
                        && a.ty.is_array() == b.ty.is_array()
                        && a.ty.element().integer() == b.ty.element().integer()
                        && self.alike(&a.ty, &b.ty)
                };
                (&a.tag, a.is_union, a.fields.len()) == (&b.tag, b.is_union, b.fields.len())
                    && a.fields.iter().zip(&b.fields).all(same)
            }
            (a, b) => a == b,
        }
    }
}
