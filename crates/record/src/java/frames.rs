//! The stack map: the types that the verifier expects at each target of a jump.

use super::class::{Reader, put};

/// A verification type, as its tag and, for an object, a constant or an offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type(u8, u16);

impl Type {
    pub const UNFINISHED_THIS: Type = Type(6, 0);
    const OBJECT: u8 = 7;
    /// The result of the `new` at some offset, before its constructor has run.
    const UNFINISHED: u8 = 8;

    pub fn object(class: u16) -> Type {
        Type(Type::OBJECT, class)
    }

    /// The type of a value with this descriptor. An object's class is left open.
    pub fn of(descriptor: &str) -> Type {
        match descriptor {
            "B" | "C" | "I" | "S" | "Z" => Type(1, 0),
            "F" => Type(2, 0),
            "D" => Type(3, 0),
            "J" => Type(4, 0),
            _ => Type::object(0),
        }
    }

    /// The descriptor to load a value by, if it may be loaded.
    pub fn descriptor(self) -> Option<&'static str> {
        let object = "Ljava/lang/Object;";
        [None, Some("I"), Some("F"), Some("D"), Some("J"), Some(object), None, Some(object), None]
            [usize::from(self.0)]
    }

    pub fn slots(self) -> u16 {
        1 + u16::from(matches!(self.0, 3 | 4))
    }

    fn parse(reader: &mut Reader<'_>) -> Option<Type> {
        match reader.u8()? {
            tag @ ..Type::OBJECT => Some(Type(tag, 0)),
            tag @ (Type::OBJECT | Type::UNFINISHED) => Some(Type(tag, reader.u16()?)),
            _ => None,
        }
    }
}

const ONE_ON_STACK: u8 = 247;
const SAME: u8 = 251;
const FULL: u8 = 255;

pub struct Frame {
    pub offset: usize,
    /// All the locals. A long or a double is one entry.
    pub locals: Vec<Type>,
    pub stack: Vec<Type>,
    /// How it is written, relative to the one before: one of the tags that take a wide offset.
    tag: u8,
}

impl Frame {
    /// The frame of a handler that uses no locals.
    pub fn handler(offset: usize, exception: Type) -> Frame {
        Frame { offset, locals: Vec::new(), stack: vec![exception], tag: FULL }
    }
}

/// Reads a `StackMapTable`, for a method that starts with `locals`.
pub fn parse(mut reader: Reader<'_>, mut locals: Vec<Type>) -> Option<Vec<Frame>> {
    let mut next = 0;
    reader.list(|reader| {
        let (tag, delta) = match reader.u8()? {
            short @ 0..64 => (SAME, short.into()),
            short @ 64..128 => (ONE_ON_STACK, u16::from(short - 64)),
            tag @ ONE_ON_STACK.. => (tag, reader.u16()?),
            _ => return None,
        };
        let mut stack = Vec::new();
        match tag {
            ONE_ON_STACK => stack.push(Type::parse(reader)?),
            FULL => (locals, stack) = (reader.list(Type::parse)?, reader.list(Type::parse)?),
            ..=SAME => locals.truncate(locals.len().checked_sub((SAME - tag).into())?),
            _ => {
                (SAME..tag).try_for_each(|_| Type::parse(reader).map(|local| locals.push(local)))?
            }
        }
        let offset = next + usize::from(delta);
        next = offset + 1;
        Some(Frame { offset, locals: locals.clone(), stack, tag })
    })
}

/// Writes a `StackMapTable`. `new_at` gives the place to which a `new` has moved.
pub fn to_bytes(frames: &[Frame], new_at: impl Fn(u16) -> Option<u16>) -> Option<Vec<u8>> {
    let (mut out, mut next) = (Vec::new(), 0);
    put(&mut out, [frames.len() as u16]);
    for Frame { offset, locals, stack, tag } in frames {
        out.push(*tag);
        put(&mut out, [offset.checked_sub(next)? as u16]);
        next = offset + 1;
        let written = if *tag == FULL { locals.len() } else { tag.saturating_sub(SAME).into() };
        for types in [&locals[locals.len() - written..], stack] {
            put(&mut out, (*tag == FULL).then_some(types.len() as u16));
            for &Type(tag, detail) in types {
                out.push(tag);
                match tag {
                    Type::OBJECT => put(&mut out, [detail]),
                    Type::UNFINISHED => put(&mut out, [new_at(detail)?]),
                    _ => {}
                }
            }
        }
    }
    Some(out)
}
