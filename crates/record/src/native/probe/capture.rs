//! Follows the paths of a plan, and writes down what they lead to.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use crate::load::Module;
use crate::memory::View;
use crate::protocol::{Elements, MAX_TEXT, MISSING, NULL, PAGE, Path, Run, Start, Step};

/// A sample in the making.
pub struct Capture<'a> {
    pub view: View<'a>,
    pub module: &'static Module,
    pub record: usize,
    pub thrown: usize,
    pub sample: &'a mut Vec<u8>,
}

impl<'a> Capture<'a> {
    pub fn variable(&mut self, Path { start, steps }: Path) {
        let length = self.sample.len();
        let address = match start {
            Start::Record(offset) => Some(self.record + offset as usize),
            Start::File(address) => Some(self.module.base.wrapping_add(address)),
            Start::Redirected(pointer) => self.view.word(self.module.base.wrapping_add(pointer)),
            Start::Thrown => Some(self.thrown),
        };
        if address.and_then(|address| self.walk(self.module.get(steps), address)).is_none() {
            self.sample.truncate(length);
            self.sample.extend(MISSING.to_le_bytes());
        }
    }

    fn walk(&mut self, path: &[Step], mut address: usize) -> Option<()> {
        for (index, step) in path.iter().enumerate() {
            address = match *step {
                Step::Offset(offset) => address.checked_add(offset)?,
                Step::Follow { size, shape } => {
                    let target = self.pointer(address, size)?;
                    self.view.learn(target, self.module, shape);
                    target
                }
                Step::Lone(size) => self.view.extent(address, size)?.is_lone.then_some(address)?,
                Step::Each(elements) => {
                    let elements = self.elements(elements, address)?;
                    self.sample.extend((elements.len() as u32).to_le_bytes());
                    return elements.iter().try_for_each(|&at| self.walk(&path[index + 1..], at));
                }
                Step::Count(elements, least) => {
                    let count = self.count(elements, address).filter(|&count| count >= least)?;
                    return self.write(&count.to_le_bytes());
                }
                Step::UnlessNull if self.view.word(address)? == 0 => {
                    self.sample.extend(NULL.to_le_bytes());
                    return Some(());
                }
                Step::UnlessNull => address,
                Step::Address => return self.write(&address.to_le_bytes()),
                Step::Bytes(len) => return self.write(self.view.bytes(address, len as usize)?),
                Step::Buffer(run) => {
                    let (start, len) = self.run(run, 1, address).filter(|run| run.1 <= MAX_TEXT)?;
                    return self.write(self.view.bytes(start, len)?);
                }
                Step::String(capacity) => {
                    let text = self.string(address, capacity)?;
                    return self.write(text);
                }
                Step::TypeOfObject => {
                    let info = self.view.word(self.view.word(address)?.checked_sub(8)?)?;
                    return self.walk(&[Step::TypeName], info);
                }
                Step::TypeName => {
                    // A type's name is not masked, so it must come from the program's file.
                    let name = self.view.word(address.checked_add(8)?)?;
                    self.view.is_constant(name).then_some(())?;
                    return self.walk(&[Step::String(MAX_TEXT)], name);
                }
            };
        }
        None
    }

    fn write(&mut self, bytes: &[u8]) -> Option<()> {
        self.sample.extend((bytes.len() as u32).to_le_bytes());
        self.sample.extend_from_slice(bytes);
        Some(())
    }

    /// The pointer at `address`, if it leads to `size` live bytes.
    fn pointer(&mut self, address: usize, size: usize) -> Option<usize> {
        self.view.live(self.view.word(address)?, size)
    }

    /// An array without a zero counts in full, if its end is known.
    fn string(&mut self, address: usize, capacity: usize) -> Option<&'a [u8]> {
        let (room, is_bounded) = match capacity {
            0 => match self.view.extent(address, 1) {
                Some(extent) => (extent.span.end - address, true),
                None => (self.view.locate(address)?.span.end - address, false),
            },
            _ => (capacity, true),
        };
        let (mut len, limit) = (0, room.min(MAX_TEXT + 1));
        while len < limit {
            let page =
                self.view.bytes(address + len, (PAGE - (address + len) % PAGE).min(limit - len))?;
            if let Some(end) = page.iter().position(|&byte| byte == 0) {
                return self.view.bytes(address, len + end);
            }
            len += page.len();
        }
        self.view.bytes(address, (is_bounded && room <= MAX_TEXT).then_some(room)?)
    }

    /// The start and the length of a run.
    fn run(&mut self, run: Run, stride: usize, address: usize) -> Option<(usize, usize)> {
        let word = |offset| self.view.word(address + offset);
        let (start, size) = match run {
            Run::Fixed(count) => return Some((address, count)),
            Run::Rest | Run::Whole => {
                let extent = self.view.extent(address, stride).filter(|it| !it.is_lone)?;
                let size = extent.span.end - address;
                let is_whole =
                    extent.span.start == address && size > stride && size.is_multiple_of(stride);
                return (run == Run::Rest || is_whole).then_some((address, size / stride));
            }
            Run::Between => (word(0)?, word(8)?.checked_sub(word(0)?)?),
            Run::Counted { pointer, count } => (word(pointer)?, word(count)?.checked_mul(stride)?),
            Run::Packed if word(0)? & 1 == 0 => (address + 1, word(0)? % 256 / 2),
            Run::Packed => (word(16)?, word(8)?),
        };
        // A short string lies in its object.
        let is_inside = start.wrapping_sub(address) < 32 && size < 32;
        let is_live = size == 0 || is_inside || self.view.live(start, size).is_some();
        (is_live && size % stride == 0).then_some((start, size / stride))
    }

    fn count(&mut self, elements: Elements, address: usize) -> Option<usize> {
        let word = |offset| self.view.word(address + offset);
        match elements {
            Elements::Run { run, stride } => Some(self.run(run, stride, address)?.1),
            Elements::List => word(16),
            Elements::Kept(offset) => word(offset),
            Elements::Bits => {
                let bytes = word(16)?.checked_sub(word(0)?)?;
                bytes.checked_mul(8)?.checked_add(word(24)? as u32 as usize)
            }
            // Two iterators, at 16 and 48: each has its place, its chunk's bounds and its chunk.
            Elements::Deque { stride } => {
                let chunks = word(72)?.checked_sub(word(40)?)? / 8;
                let size = chunks.checked_mul(word(32)?.checked_sub(word(24)?)?)?;
                let size = size.checked_add(word(48)?.checked_sub(word(56)?)?)?;
                Some(size.checked_sub(word(16)?.checked_sub(word(24)?)?)? / stride)
            }
            Elements::Chain { .. } | Elements::Tree { .. } => None,
        }
    }

    /// The addresses of the elements, unless there are too many.
    fn elements(&mut self, elements: Elements, address: usize) -> Option<Vec<usize>> {
        let limit = self.module.plan.max_elements;
        let count = self.count(elements, address).filter(|&count| count <= limit);
        let word = |offset| self.view.word(address + offset);
        match elements {
            Elements::Run { run, stride } => {
                let (start, _) = self.run(run, stride, address)?;
                Some((0..count?).map(|index| start + index * stride).collect())
            }
            Elements::Kept(_) => None,
            Elements::Bits => {
                static TRUTH: [u8; 2] = [0, 1];
                let (start, count) = (word(0)?, count?);
                let start = if count == 0 { start } else { self.view.live(start, count / 8)? };
                let bytes = self.view.bytes(start, count.div_ceil(8))?;
                let bit = |index: usize| usize::from(bytes[index / 8] >> (index % 8) & 1);
                Some((0..count).map(|index| &raw const TRUTH[bit(index)] as usize).collect())
            }
            Elements::Deque { stride } => {
                let (chunks, first) = (word(40)?, word(16)?.checked_sub(word(24)?)?);
                let chunk_size = word(32)?.checked_sub(word(24)?).filter(|&size| size > 0)?;
                let element = |index| {
                    let offset = first + index * stride;
                    let chunk = self.pointer(chunks + offset / chunk_size * 8, chunk_size)?;
                    Some(chunk + offset % chunk_size)
                };
                (0..count?).map(element).collect()
            }
            Elements::List => {
                let mut node = address;
                (0..count?).map(|_| self.pointer(node, 16).inspect(|&next| node = next)).collect()
            }
            Elements::Chain { next } => {
                let (mut nodes, mut seen) = (Vec::new(), BTreeSet::new());
                let mut node = word(0)?;
                while node != 0 && seen.insert(node) {
                    nodes.push(self.view.live(node, next + 8).filter(|_| nodes.len() < limit)?);
                    node = self.view.word(node + next)?;
                }
                Some(nodes)
            }
            Elements::Tree { left, right } => {
                let (mut nodes, mut above) = (Vec::new(), Vec::new());
                let mut node = word(0)?;
                loop {
                    while node != 0 {
                        (nodes.len() + above.len() < limit).then_some(())?;
                        above.push(self.view.live(node, left.max(right) + 8)?);
                        node = self.view.word(node + left)?;
                    }
                    let Some(next) = above.pop() else { return Some(nodes) };
                    nodes.push(next);
                    node = self.view.word(next + right)?;
                }
            }
        }
    }
}
