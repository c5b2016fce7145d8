//! The code of a method, and the insertion of straight-line code into it.

use std::collections::BTreeMap;

use super::class::{Attribute, Pool, Reader, put, put_attributes, put_table};
use super::frames::{self, Frame, Type};

const TABLE_SWITCH: u8 = 170;
const LOOKUP_SWITCH: u8 = 171;
pub const WIDE: u8 = 196;
/// The room on the stack that inserted code may use.
const EXTRA_STACK: u16 = 8;

pub struct Instruction<'a> {
    pub offset: usize,
    pub opcode: u8,
    /// What follows the opcode and a switch's padding.
    operands: &'a [u8],
}

impl<'a> Instruction<'a> {
    fn parse(offset: usize, reader: &mut Reader<'a>) -> Option<Instruction<'a>> {
        let opcode = reader.u8()?;
        reader.bytes(padding(opcode, offset))?;
        let word = |at: usize| Reader(reader.0.get(4 * at..)?).i32().map(i64::from);
        let size = match opcode {
            16 | 18 | 21..=25 | 54..=58 | 169 | 188 => 1,
            17 | 19 | 20 | 132 | 153..=168 | 178..=184 | 187 | 189 | 192 | 193 | 198 | 199 => 2,
            197 => 3,
            185 | 186 | 200 | 201 => 4,
            WIDE if *reader.0.first()? == 132 => 5,
            WIDE => 3,
            TABLE_SWITCH => 12 + 4 * (word(2)? - word(1)? + 1),
            LOOKUP_SWITCH => 8 + 8 * word(1)?,
            202.. => return None,
            _ => 0,
        };
        Some(Instruction { offset, opcode, operands: reader.bytes(size.try_into().ok()?)? })
    }

    /// The constant that it names, if it is of a kind that names one.
    pub fn constant(&self) -> Option<u16> {
        Reader(self.operands).u16()
    }

    pub fn is_return(&self) -> bool {
        (172..=177).contains(&self.opcode)
    }

    /// Whether it may store into local 0.
    pub fn replaces_this(&self) -> bool {
        matches!(
            (self.opcode, self.operands),
            (59 | 63 | 67 | 71 | 75, _) | (54..=58, [0]) | (WIDE, [54..=58, 0, 0])
        )
    }

    /// The local that it loads a reference from, if it does.
    pub fn loaded_reference(&self) -> Option<u16> {
        match (self.opcode, self.operands) {
            (42..=45, _) => Some(u16::from(self.opcode - 42)),
            (25, &[slot]) => Some(slot.into()),
            (WIDE, &[25, high, low]) => Some(u16::from_be_bytes([high, low])),
            _ => None,
        }
    }

    /// Each jump: the place and the size of its distance among the operands, and its target.
    pub fn jumps(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        let end = self.operands.len();
        let (size, cases) = match self.opcode {
            153..=168 | 198 | 199 => (2, (0..0).step_by(1)),
            200 | 201 => (4, (0..0).step_by(1)),
            TABLE_SWITCH => (4, (12..end).step_by(4)),
            LOOKUP_SWITCH => (4, (12..end).step_by(8)),
            _ => (0, (0..0).step_by(1)),
        };
        (size > 0).then_some(0).into_iter().chain(cases).filter_map(move |at| {
            let mut reader = Reader(&self.operands[at..]);
            let distance = if size == 2 { (reader.u16()? as i16).into() } else { reader.i32()? };
            Some((at, size, self.offset.wrapping_add_signed(distance as isize)))
        })
    }
}

fn padding(opcode: u8, offset: usize) -> usize {
    if matches!(opcode, TABLE_SWITCH | LOOKUP_SWITCH) { 3 - offset % 4 } else { 0 }
}

/// What to add to a method.
#[derive(Default)]
pub struct Insertions {
    /// Runs first, and is not the target of any jump.
    pub prologue: Vec<u8>,
    /// Runs before the instruction at each offset, however that is reached.
    pub before: BTreeMap<usize, Vec<u8>>,
    /// Handles what is thrown from this offset on, and is not otherwise caught.
    pub handler: Option<(usize, Vec<u8>)>,
}

pub struct Code<'a> {
    pub instructions: Vec<Instruction<'a>>,
    pub frames: Vec<Frame>,
    /// Rows of an offset and the line that starts there.
    lines: Vec<[u16; 2]>,
    /// Rows of an offset, a length, a name, a descriptor and a slot.
    pub locals: Vec<[u16; 5]>,
    max_stack: u16,
    max_locals: u16,
    length: usize,
    handlers: Vec<[u16; 4]>,
    attributes: Vec<Attribute<'a>>,
}

impl<'a> Code<'a> {
    /// Reads the `Code` attribute of a method that starts with `parameters`.
    pub fn parse(
        mut reader: Reader<'a>,
        pool: &Pool<'_>,
        parameters: Vec<Type>,
    ) -> Option<Code<'a>> {
        let (max_stack, max_locals) = (reader.u16()?, reader.u16()?);
        let length = usize::try_from(reader.i32()?).ok()?;
        let (mut body, mut instructions) = (Reader(reader.bytes(length)?), Vec::new());
        while !body.0.is_empty() {
            instructions.push(Instruction::parse(length - body.0.len(), &mut body)?);
        }
        let (handlers, attributes) = (reader.table()?, reader.attributes()?);
        let find = |name| pool.find(&attributes, name).unwrap_or(Reader(&[0, 0]));
        let frames = frames::parse(find("StackMapTable"), parameters)?;
        let (lines, locals) =
            (find("LineNumberTable").table()?, find("LocalVariableTable").table()?);
        Some(Code {
            instructions,
            frames,
            lines,
            locals,
            max_stack,
            max_locals,
            length,
            handlers,
            attributes,
        })
    }

    /// The line of the instruction at `offset`. Without a table of lines, the offset stands in.
    pub fn line(&self, offset: usize) -> u32 {
        let rows = self.lines.iter().filter(|[start, _]| usize::from(*start) <= offset);
        rows.max_by_key(|[start, _]| start)
            .or(self.lines.first())
            .map_or(offset as u32, |&[_, line]| line.into())
    }

    /// The `Code` attribute with `insertions`, unless that is beyond the limits of the format.
    pub fn with(
        mut self,
        insertions: &Insertions,
        pool: &mut Pool<'_>,
        has_frames: bool,
    ) -> Option<Vec<u8>> {
        // For each old offset: where a jump to it now lands, and where its instruction stands.
        let mut places = vec![None; self.length + 1];
        let mut code = insertions.prologue.clone();
        for instruction in &self.instructions {
            let landing = code.len();
            code.extend(insertions.before.get(&instruction.offset).into_iter().flatten());
            places[instruction.offset] = Some((landing, code.len()));
            let padding = padding(instruction.opcode, code.len());
            code.extend(
                [instruction.opcode].iter().chain(&[0; 3][..padding]).chain(instruction.operands),
            );
        }
        let end = code.len();
        places[self.length] = Some((end, end));
        let place = |old: usize| places.get(old).copied().flatten();
        let moved = |old: u16| Some(place(old.into())?.0 as u16);

        for instruction in &self.instructions {
            let own = place(instruction.offset)?.1;
            let operands = own + 1 + padding(instruction.opcode, own);
            for (at, size, target) in instruction.jumps() {
                let distance = place(target)?.0 as i32 - own as i32;
                if size == 2 && i16::try_from(distance).is_err() {
                    return None;
                }
                code[operands + at..][..size].copy_from_slice(&distance.to_be_bytes()[4 - size..]);
            }
        }
        for offset in self.handlers.iter_mut().flat_map(|handler| &mut handler[..3]) {
            *offset = moved(*offset)?;
        }
        for frame in &mut self.frames {
            frame.offset = place(frame.offset)?.0;
        }
        if let Some((start, handler)) = &insertions.handler {
            code.extend(handler);
            self.handlers.push([place(*start)?.0 as u16, end as u16, end as u16, 0]);
            self.frames
                .push(Frame::handler(end, Type::object(pool.add_class("java/lang/Throwable"))));
        }

        // The first line and the parameters cover the prologue too.
        let start = |old| if old == 0 { Some(0) } else { moved(old) };
        let mut attributes = Vec::new();
        for Attribute { name, data: old } in &self.attributes {
            let mut data = Vec::new();
            match &*pool.text(*name) {
                "LineNumberTable" => {
                    let rows = Reader(old).table()?.into_iter();
                    let rows = rows.filter_map(|[offset, line]| Some([start(offset)?, line]));
                    put_table(&mut data, &rows.collect::<Vec<_>>());
                }
                "LocalVariableTable" | "LocalVariableTypeTable" => {
                    let rows =
                        Reader(old).table()?.into_iter().map(|[offset, length, a, b, slot]| {
                            let (start, end) =
                                (start(offset)?, moved(offset.checked_add(length)?)?);
                            Some([start, end.checked_sub(start)?, a, b, slot])
                        });
                    put_table(&mut data, &rows.collect::<Option<Vec<_>>>()?);
                }
                // The others hold offsets that are now wrong, and no JVM reads them.
                _ => continue,
            }
            attributes.push(Attribute { name: *name, data: data.into() });
        }
        if has_frames {
            let data = frames::to_bytes(&self.frames, |old| Some(place(old.into())?.1 as u16))?;
            attributes.push(Attribute { name: pool.add_text("StackMapTable"), data: data.into() });
        }

        let mut out = Vec::new();
        let length = u16::try_from(code.len()).ok()?;
        put(&mut out, [self.max_stack.checked_add(EXTRA_STACK)?, self.max_locals, 0, length]);
        out.extend(code);
        put_table(&mut out, &self.handlers);
        put_attributes(&mut out, &attributes);
        Some(out)
    }
}
