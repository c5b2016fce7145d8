//! The code that the start of a watched function jumps to. It counts down to the next sample,
//! calls the probe, runs the instructions that the jump displaced, and jumps back.

use super::protocol::{JUMP_SIZE, PAGE, STUB_SIZE};
use super::x86::{Flow, Instruction};

/// The instructions that a jump at the start of a function displaces, if they can be moved.
/// `start` has the code from the entry up to the next function, and `body` all of this one's.
pub fn displaced<'a>(
    start: impl Iterator<Item = Instruction<'a>>,
    body: &[Instruction],
) -> Option<Vec<Instruction<'a>>> {
    let entry = body.first()?.address;
    let moved: Vec<_> = start.take_while(|it| it.address < entry + JUMP_SIZE as u64).collect();
    let span = entry..moved.last()?.end();
    let is_movable =
        |it: &Instruction| !matches!(it.flow, Flow::IndirectCall | Flow::ShortBranch(_));
    let is_entered = body.iter().filter_map(Instruction::jump_target).any(|to| span.contains(&to));
    (span.end - entry >= JUMP_SIZE as u64 && moved.iter().all(is_movable) && !is_entered)
        .then_some(moved)
}

/// The stubs of one file, as `Plan::stubs` and `Plan::fixups` describe them.
#[derive(Default)]
pub struct Stubs {
    pub code: Vec<u8>,
    pub fixups: Vec<u32>,
}

impl Stubs {
    /// One stub for each function's displaced instructions.
    pub fn new(functions: &[Vec<Instruction>]) -> Stubs {
        let mut stubs = Stubs::default();
        let hook = (functions.len() * STUB_SIZE).next_multiple_of(PAGE) as u64;
        for (index, displaced) in functions.iter().enumerate() {
            stubs.relative(&[0x48, 0xff, 0x0d], hook + 8 * (1 + index as u64)); // dec countdown
            stubs.code.extend([0x7f, 6]); // jg over the call
            stubs.relative(&[0xff, 0x15], hook); // call
            assert_eq!(stubs.code.len(), Stubs::displaced_at(index));
            displaced.iter().for_each(|instruction| stubs.relocate(instruction));
            stubs.reach(&[0xe9], displaced.last().map_or(0, Instruction::end));
            assert!(stubs.code.len() <= (index + 1) * STUB_SIZE);
            stubs.code.resize((index + 1) * STUB_SIZE, 0xcc);
        }
        stubs
    }

    /// Where in the code the displaced instructions of a function start.
    pub fn displaced_at(index: usize) -> usize {
        index * STUB_SIZE + 15
    }

    /// The code as it runs at `address`, for a file that is loaded at `base`.
    pub fn placed(&self, address: u64, base: u64) -> Vec<u8> {
        let mut code = self.code.clone();
        for &at in &self.fixups {
            let distance = code[at as usize..].first_chunk_mut().expect("a fixup has four bytes");
            let shift = base.wrapping_sub(address) as u32;
            *distance = u32::from_le_bytes(*distance).wrapping_add(shift).to_le_bytes();
        }
        code
    }

    fn relocate(&mut self, instruction: &Instruction) {
        match (instruction.flow, instruction.relative.zip(instruction.operand())) {
            (Flow::Jump(target), _) => self.reach(&[0xe9], target),
            (Flow::Branch(condition, target), _) => self.reach(&[0x0f, 0x80 | condition], target),
            // The callee is to see the return address that it would have seen.
            (Flow::Call(target), _) => {
                self.reach(&[0x50, 0x48, 0x8d, 0x05], instruction.end()); // push rax; lea rax
                self.reach(&[0x48, 0x87, 0x04, 0x24, 0xe9], target); // xchg rax, [rsp]; jmp
            }
            (_, Some((at, operand))) => {
                let (before, after) = (&instruction.bytes[..at], &instruction.bytes[at + 4..]);
                self.reach(before, operand.wrapping_sub(after.len() as u64));
                self.code.extend(after);
            }
            _ => self.code.extend(instruction.bytes),
        }
    }

    /// Adds `bytes`, then the distance to `target`.
    fn relative(&mut self, bytes: &[u8], target: u64) {
        self.code.extend(bytes);
        let distance = target.wrapping_sub(self.code.len() as u64 + 4);
        self.code.extend((distance as u32).to_le_bytes());
    }

    /// The same, for a target in the file.
    fn reach(&mut self, bytes: &[u8], target: u64) {
        self.relative(bytes, target);
        self.fixups.push(self.code.len() as u32 - 4);
    }
}
