//! Where a call's arguments and result are (System V x86-64 psABI, 3.2.3).

use gimli::Operation;

use super::dwarf::Operations;
use super::protocol::{Origin, Piece, Slot};
use super::types::{Kind, Type};

/// Registers, by their numbers in DWARF.
const INTEGER_ARGUMENTS: [u16; 6] = [5, 4, 1, 2, 8, 9];
const FLOAT_ARGUMENTS: [u16; 8] = [17, 18, 19, 20, 21, 22, 23, 24];
const INTEGER_RESULTS: [u16; 2] = [0, 1];
const FLOAT_RESULTS: [u16; 2] = [17, 18];
const ST0: u16 = 33;

/// Where a value is.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub pieces: Vec<Piece>,
    /// Whether the pieces make up its address.
    pub is_indirect: bool,
}

impl Location {
    fn whole(from: Origin, len: usize) -> Location {
        Location { pieces: vec![Piece { from, to: 0, len: len as u32 }], is_indirect: false }
    }

    fn through(from: Origin) -> Location {
        Location { is_indirect: true, ..Location::whole(from, 8) }
    }

    /// Whether a DWARF expression names just this place, in a function with this frame base.
    pub fn is_described_by(&self, operations: &Operations, base: Slot) -> bool {
        let origin = |operation: &Operation<_>| match *operation {
            Operation::Register { register } if !self.is_indirect => {
                Some(Origin::Register(register.0))
            }
            Operation::RegisterOffset { register, offset: 0, .. } if self.is_indirect => {
                Some(Origin::Register(register.0))
            }
            Operation::FrameOffset { offset } if base == Slot::Frame(0) && !self.is_indirect => {
                Some(Origin::Stack(offset.try_into().ok()?))
            }
            _ => None,
        };
        let places = operations.iter().filter(|it| !matches!(it, Operation::Piece { .. }));
        places.map(origin).eq(self.pieces.iter().map(|piece| Some(piece.from)))
    }
}

/// The class of eight bytes. Where fields share them, the greater class wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    Padding,
    Float,
    Integer,
    X87,
    Memory,
}

enum Passing {
    Registers([Class; 2]),
    X87,
    Memory,
    Reference,
}

fn passing(ty: &Type) -> Option<Passing> {
    if ty.record().is_some_and(|record| record.is_nontrivial) {
        return Some(Passing::Reference);
    }
    let mut classes = [Class::Padding; 2];
    if ty.size > 16 {
        // A record that is one vector of 32 or 64 bytes may travel in a register.
        let is_vector =
            ty.record().is_some_and(|record| record.fields.iter().any(|it| it.ty.size == 0))
                && matches!(ty.size, 32 | 64);
        return (!is_vector).then_some(Passing::Memory);
    }
    classify(ty, 0, &mut classes)?;
    Some(match (classes[0].max(classes[1]), &ty.kind) {
        (Class::X87, Kind::Float) => Passing::X87,
        (Class::X87, _) => return None,
        (Class::Memory, _) => Passing::Memory,
        _ => Passing::Registers(classes),
    })
}

fn classify(ty: &Type, offset: usize, classes: &mut [Class; 2]) -> Option<()> {
    let class = match &ty.kind {
        Kind::Unknown => return None,
        Kind::Record(record) => {
            return record.fields.iter().try_for_each(|field| match field.bits {
                Some((skip, bits)) => mark(
                    classes,
                    offset + field.offset,
                    (skip + bits).div_ceil(8) as usize,
                    Class::Integer,
                ),
                None => classify(&field.ty, offset + field.offset, classes),
            });
        }
        Kind::Array { element, count } => {
            let mut offsets =
                (0..count.unwrap_or(0).min(16)).map(|index| offset + index * element.size);
            return offsets.try_for_each(|offset| classify(element, offset, classes));
        }
        _ if !offset.is_multiple_of(ty.alignment) => Class::Memory,
        Kind::Float if ty.size > 8 => Class::X87,
        Kind::Float | Kind::Complex => Class::Float,
        _ => Class::Integer,
    };
    mark(classes, offset, ty.size, class)
}

fn mark(classes: &mut [Class; 2], offset: usize, size: usize, class: Class) -> Option<()> {
    let covered = classes.get_mut(offset / 8..(offset + size).div_ceil(8))?;
    covered.iter_mut().for_each(|old| *old = class.max(*old));
    Some(())
}

/// The registers that are still free.
#[derive(Clone, Copy)]
struct Registers {
    integer: &'static [u16],
    float: &'static [u16],
}

impl Registers {
    /// Takes a register for each class, or none at all.
    fn take(&mut self, classes: [Class; 2]) -> Option<Location> {
        let (mut left, mut location) = (*self, Location::default());
        for (class, to) in classes.into_iter().zip([0, 8]).filter(|it| it.0 != Class::Padding) {
            let free = if class == Class::Float { &mut left.float } else { &mut left.integer };
            location.pieces.push(Piece {
                from: Origin::Register(*free.split_off_first()?),
                to,
                len: 8,
            });
        }
        *self = left;
        Some(location)
    }
}

/// Where a result of this type is on return.
pub fn result(ty: &Type) -> Option<Location> {
    match passing(ty)? {
        Passing::Registers(classes) => {
            Registers { integer: &INTEGER_RESULTS, float: &FLOAT_RESULTS }.take(classes)
        }
        Passing::X87 => Some(Location::whole(Origin::Register(ST0), 16)),
        Passing::Memory | Passing::Reference => Some(Location::through(Origin::Register(0))),
    }
}

/// Where the parameters are on entry, as far as their types are known.
pub fn parameters<'t>(result: &Type, types: impl Iterator<Item = &'t Type>) -> Vec<Location> {
    let mut free = Registers { integer: &INTEGER_ARGUMENTS, float: &FLOAT_ARGUMENTS };
    match passing(result) {
        None => return Vec::new(),
        Some(Passing::Memory | Passing::Reference) => free.integer = &free.integer[1..],
        Some(_) => {}
    }
    let mut stack: usize = 0;
    let mut push = |size: usize, alignment: usize| {
        let offset = stack.next_multiple_of(alignment.clamp(8, 4096));
        stack = offset + size as u32 as usize;
        Location::whole(Origin::Stack(offset as u32), size)
    };
    let place = |ty: &Type| {
        Some(match passing(ty)? {
            Passing::Registers(classes) => {
                free.take(classes).unwrap_or_else(|| push(ty.size, ty.alignment))
            }
            Passing::X87 | Passing::Memory => push(ty.size, ty.alignment),
            Passing::Reference => {
                let address =
                    free.take([Class::Integer, Class::Padding]).unwrap_or_else(|| push(8, 8));
                Location { is_indirect: true, ..address }
            }
        })
    };
    types.map_while(place).collect()
}
