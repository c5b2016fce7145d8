//! As much of x86-64's encoding as it takes to move an instruction and to see where it leads
//! (Intel's Software Developer's Manual, volume 2, chapter 2 and appendix A).

/// One instruction, at a known address.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Instruction<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
    pub flow: Flow,
    /// The place in `bytes` of a displacement from `rip`.
    pub relative: Option<usize>,
    /// A 32-bit displacement and a 32-bit operand, which may be addresses.
    pub absolute: [Option<u32>; 2],
}

/// Where control goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    /// On, or wherever a register or memory says.
    Other,
    Call(u64),
    IndirectCall,
    Jump(u64),
    /// A jump on the condition with this code.
    Branch(u8, u64),
    /// `loop` or `jrcxz`, which have no long form.
    ShortBranch(u64),
}

impl Instruction<'_> {
    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    /// The address of an operand that is relative to `rip`.
    pub fn operand(&self) -> Option<u64> {
        let at = self.relative?;
        Some(self.end().wrapping_add_signed(signed(&self.bytes[at..at + 4])))
    }

    pub fn jump_target(&self) -> Option<u64> {
        match self.flow {
            Flow::Jump(to) | Flow::Branch(_, to) | Flow::ShortBranch(to) => Some(to),
            _ => None,
        }
    }
}

/// The instructions in `code`, up to the first that is not understood.
pub fn instructions(mut code: &[u8], mut address: u64) -> impl Iterator<Item = Instruction<'_>> {
    std::iter::from_fn(move || {
        let instruction = decode(code, address)?;
        (code, address) = (&code[instruction.bytes.len()..], instruction.end());
        Some(instruction)
    })
}

fn signed(bytes: &[u8]) -> i64 {
    let top = bytes.last().map_or(0, |&byte| i64::from(byte as i8 >> 7));
    bytes.iter().rfold(top, |value, &byte| value << 8 | i64::from(byte))
}

fn decode(code: &[u8], address: u64) -> Option<Instruction<'_>> {
    let is_prefix = |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let (prefixes, rest) = code.split_at(code.iter().take_while(is_prefix).count());
    let is_wide = prefixes.last().is_some_and(|rex| rex & 0xf8 == 0x48);
    let full = if prefixes.contains(&0x66) && !is_wide { 2 } else { 4 };

    let (map, escape) = match *rest {
        [0x0f, 0x38, ..] => (2, 2),
        [0x0f, 0x3a, ..] => (3, 2),
        [0x0f, ..] => (1, 1),
        [0xc5, ..] => (1, 2),
        [0xc4, fields, ..] => (fields & 0x1f, 3),
        [0x62, fields, ..] => (fields & 7, 4),
        _ => (0, 0),
    };
    let opcode = *rest.get(escape)?;
    let mut at = prefixes.len() + escape + 1;
    let extension = code.get(at).map_or(0, |modrm| modrm >> 3 & 7);
    let (has_modrm, immediate) = match (map, opcode) {
        (0, 0x00..=0x3f) => *[(true, 0), (false, 1), (false, full)]
            .get(usize::from(opcode & 7).saturating_sub(3))?,
        (0, 0x63 | 0x84..=0x8f | 0xd0..=0xd3 | 0xd8..=0xdf | 0xfe | 0xff) => (true, 0),
        (0, 0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6) => (true, 1),
        (0, 0x69 | 0x81 | 0xc7) => (true, full),
        (0, 0xf6) => (true, usize::from(extension < 2)),
        (0, 0xf7) => (true, if extension < 2 { full } else { 0 }),
        (0, 0x6a | 0x70..=0x7f | 0xa8 | 0xb0..=0xb7 | 0xcd | 0xe0..=0xe7 | 0xeb) => (false, 1),
        (0, 0xc2 | 0xca) => (false, 2),
        (0, 0xc8) => (false, 3),
        (0, 0x68 | 0xa9) => (false, full),
        (0, 0xb8..=0xbf) => (false, if is_wide { 8 } else { full }),
        (0, 0xa0..=0xa3) => (false, if prefixes.contains(&0x67) { 4 } else { 8 }),
        (0, 0xe8 | 0xe9) | (1, 0x80..=0x8f) => (false, 4),
        (0, 0x60 | 0x61 | 0x82 | 0x9a | 0xce | 0xd4..=0xd6 | 0xea) => return None,
        (0, _) => (false, 0),
        (1, 0x05..=0x09 | 0x0b | 0x0e | 0x30..=0x37 | 0x77 | 0xa0..=0xa2 | 0xa8..=0xaa) => {
            (false, 0)
        }
        (1, 0xc8..=0xcf) => (false, 0),
        (1, 0x0f | 0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6) | (3, _) => (true, 1),
        (1 | 2 | 5 | 6, _) => (true, 0),
        _ => return None,
    };

    let word = |at: usize| Some(u32::from_le_bytes(*code.get(at..)?.first_chunk()?));
    let (mut relative, mut absolute) = (None, [None; 2]);
    if has_modrm {
        let modrm = *code.get(at)?;
        let (mode, has_sib) = (modrm >> 6, modrm < 0xc0 && modrm & 7 == 4);
        let base = if has_sib { *code.get(at + 1)? } else { modrm } & 7;
        at += 1 + usize::from(has_sib);
        match (mode, base) {
            (0, 5) if !has_sib => (relative, at) = (Some(at), at + 4),
            (0, 5) | (2, _) => (absolute[0], at) = (word(at), at + 4),
            (1, _) => at += 1,
            _ => {}
        }
    }
    let bytes = code.get(..at + immediate)?;
    let target = || (address + bytes.len() as u64).wrapping_add_signed(signed(&bytes[at..]));
    let flow = match (map, opcode) {
        (0, 0xe8) => Flow::Call(target()),
        (0, 0xff) if extension == 2 => Flow::IndirectCall,
        (0, 0xe9 | 0xeb) => Flow::Jump(target()),
        (0, 0x70..=0x7f) | (1, 0x80..=0x8f) => Flow::Branch(opcode & 0xf, target()),
        (0, 0xe0..=0xe3) => Flow::ShortBranch(target()),
        _ => Flow::Other,
    };
    if flow == Flow::Other && immediate >= 4 {
        absolute[1] = word(at);
    }
    Some(Instruction { address, bytes, flow, relative, absolute })
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// The C library has every kind of instruction, from x87 to AVX-512.
    #[test]
    fn lengths_and_targets_agree_with_objdump() {
        let output = |command: &mut Command| String::from_utf8(command.output().unwrap().stdout);
        let library = output(Command::new("cc").arg("-print-file-name=libc.so.6")).unwrap();
        let listing = output(Command::new("objdump").args(["-dw", library.trim()])).unwrap();
        let mut count = 0;
        for line in listing.lines() {
            let [address, bytes, text] = line.split('\t').collect::<Vec<_>>()[..] else { continue };
            let hex = |text: &str| u64::from_str_radix(text.trim_matches([' ', ':']), 16).unwrap();
            let bytes: Vec<_> = bytes.split_whitespace().map(|byte| hex(byte) as u8).collect();
            // objdump joins `fwait` to the instruction after it.
            if bytes[0] == 0x9b {
                continue;
            }
            let padded = [&bytes[..], &[0; 16]].concat();
            let instruction = decode(&padded, hex(address)).expect(line);
            assert_eq!(instruction.bytes, bytes, "{line}");
            assert_eq!(instruction.relative.is_some(), text.contains("(%rip)"), "{line}");
            if let Some(target) = instruction.jump_target().or(instruction.operand()) {
                assert!(text.contains(&format!(" {target:x} <")), "{line}");
            }
            count += 1;
        }
        assert!(count > 100_000, "{count}");
    }
}
