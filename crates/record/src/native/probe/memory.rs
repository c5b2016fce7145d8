//! Which addresses lead to live objects, and where the arrays around them end.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ops::Range;

use crate::calls::Call;
use crate::hooks::{self, CALL_SIZE};
use crate::load::{Module, Segment};
use crate::protocol::{List, Local, PAGE, Shape, Slot};
use crate::sys;

/// No stack is taken to be larger than this.
const MAX_STACK: usize = 1 << 30;
/// The most frames that are searched for a variable.
const MAX_FRAMES: usize = 1000;

/// A shape, with the plan that its parts are in.
type Typed = (&'static Module, &'static Shape);

/// A live block of the heap.
pub struct Block {
    size: usize,
    /// The largest record that was seen to start the block.
    shape: Option<Typed>,
}

impl Block {
    pub fn new(size: usize) -> Block {
        Block { size, shape: None }
    }
}

pub struct Memory {
    pub heap: BTreeMap<usize, Block>,
    /// The size of each anonymous mapping.
    pub mappings: BTreeMap<usize, usize>,
    pub modules: Vec<&'static Module>,
    pub segments: Vec<Segment>,
    main_thread: usize,
    /// `argv`, above which the first stack holds only the arguments and the environment.
    arguments: usize,
}

impl Memory {
    pub const fn new() -> Memory {
        Memory {
            heap: BTreeMap::new(),
            mappings: BTreeMap::new(),
            modules: Vec::new(),
            segments: Vec::new(),
            main_thread: 0,
            arguments: 0,
        }
    }

    /// Forgets the whole of each mapping that the given bytes are part of.
    pub fn forget_mappings(&mut self, address: usize, size: usize) {
        while let Some((&start, &len)) =
            self.mappings.range(..address.saturating_add(size)).next_back()
            && start + len > address
        {
            self.mappings.remove(&start);
        }
    }

    /// Forgets the heap and the mappings, which will not be kept track of.
    pub fn forget_blocks(&mut self) {
        self.heap.clear();
        self.mappings.clear();
    }

    pub fn note_arguments(&mut self, argc: usize, argv: usize) {
        (self.main_thread, self.arguments) = (sys::thread(), argv);
        self.heap.insert(argv, Block::new(argc * 8));
    }
}

/// Live memory.
#[derive(Clone)]
pub struct Region {
    pub span: Range<usize>,
    kind: Kind,
}

#[derive(Clone, Copy)]
enum Kind {
    /// One variable.
    Variable(Typed),
    /// A block of the heap, or an array of variable length, and what its elements are.
    Array(Option<Typed>),
    /// Part of a stack or a file, in which the bounds of objects are not known.
    Uncharted,
}

/// The elements of one size around an address.
pub struct Extent {
    pub span: Range<usize>,
    /// Whether it is one object that is declared as no array.
    pub is_lone: bool,
}

/// The state of a function that has made a call.
#[derive(Clone, Copy)]
struct Cursor {
    pc: usize,
    rsp: usize,
    rbp: usize,
    frame: usize,
}

impl Cursor {
    fn address(&self, slot: Slot) -> Option<usize> {
        let (base, offset) = match slot {
            Slot::Unknown => return None,
            Slot::Frame(offset) => (self.frame, offset),
            Slot::Rsp(offset) => (self.rsp, offset),
            Slot::Rbp(offset) => (self.rbp, offset),
        };
        (base != 0).then_some(base.wrapping_add_signed(offset as isize))
    }
}

/// The memory at the moment of one sample.
pub struct View<'a> {
    memory: &'a mut Memory,
    threads: &'a BTreeMap<usize, Vec<Call>>,
    /// Where the live part of the running thread's stack starts.
    rsp: usize,
    readable: [Cell<usize>; 16],
    /// The last address that was located, as most paths of a sample start alike.
    last: Option<(usize, Region)>,
}

impl<'a> View<'a> {
    pub fn new(
        memory: &'a mut Memory,
        threads: &'a BTreeMap<usize, Vec<Call>>,
        rsp: usize,
    ) -> Self {
        View { memory, threads, rsp, readable: [const { Cell::new(usize::MAX) }; _], last: None }
    }

    /// The bytes at `address`. Even a live block may be protected, so the kernel is asked first.
    pub fn bytes(&self, address: usize, len: usize) -> Option<&'a [u8]> {
        let Some(last) = len.checked_sub(1) else { return Some(&[]) };
        for page in address / PAGE..=address.checked_add(last)? / PAGE {
            let known = &self.readable[page % self.readable.len()];
            (known.get() == page || sys::is_readable(page * PAGE)).then(|| known.set(page))?;
        }
        Some(unsafe { core::slice::from_raw_parts(address as *const u8, len) })
    }

    pub fn word(&self, address: usize) -> Option<usize> {
        Some(usize::from_le_bytes(self.bytes(address, 8)?.try_into().ok()?))
    }

    /// Whether `address` is in a loaded file's constant data.
    pub fn is_constant(&self, address: usize) -> bool {
        self.memory.segments.iter().any(|it| !it.is_writable && it.span.contains(&address))
    }

    /// `address`, if `size` live bytes lie there.
    pub fn live(&mut self, address: usize, size: usize) -> Option<usize> {
        (self.locate(address)?.span.end - address >= size).then_some(address)
    }

    /// Notes that an object of this shape lies at `address`.
    pub fn learn(&mut self, address: usize, module: &'static Module, shape: List<Shape>) {
        if let Some(shape) = module.get(shape).first()
            && let Some(block) = self.memory.heap.get_mut(&address)
            && block.shape.is_none_or(|(_, known)| known.size < shape.size)
        {
            block.shape = Some((module, shape));
            self.last = None;
        }
    }

    pub fn locate(&mut self, address: usize) -> Option<Region> {
        if self.last.as_ref().is_none_or(|(last, _)| *last != address) {
            let found = self.on_heap(address).or_else(|| self.in_file(address));
            let found =
                found.or_else(|| self.on_stack(address)).or_else(|| self.in_mapping(address));
            self.last = Some((address, found?));
        }
        self.last.as_ref().map(|(_, region)| region.clone())
    }

    /// The innermost array at `address` whose elements have the size `stride`.
    pub fn extent(&mut self, address: usize, stride: usize) -> Option<Extent> {
        let Region { span, kind } = self.locate(address)?;
        match kind {
            Kind::Uncharted => None,
            Kind::Variable(typed) => descend(typed, span, address, stride),
            Kind::Array(Some(typed @ (_, shape))) if shape.size != stride || is_flexible(typed) => {
                if is_flexible(typed) {
                    return descend(typed, span, address, stride);
                }
                let start = address - (address - span.start) % shape.size;
                if start == span.start || span.len() % shape.size == 0 {
                    return descend(typed, start..start + shape.size, address, stride);
                }
                Some(Extent { span, is_lone: false })
            }
            Kind::Array(_) => Some(Extent { span, is_lone: false }),
        }
    }

    fn on_heap(&self, address: usize) -> Option<Region> {
        let (&start, block) = self.memory.heap.range(..=address).next_back()?;
        let span = start..start + block.size;
        // A coroutine may run on a block.
        let kind =
            if span.contains(&self.rsp) { Kind::Uncharted } else { Kind::Array(block.shape) };
        (address == start || address < span.end).then_some(Region { span, kind })
    }

    /// What lies further into a mapping may be any part of a pool.
    fn in_mapping(&self, address: usize) -> Option<Region> {
        let (&start, size) = self.memory.mappings.range(..=address).next_back()?;
        let kind = if address == start { Kind::Array(None) } else { Kind::Uncharted };
        (address < start + size).then_some(Region { span: start..start + size, kind })
    }

    fn in_file(&self, address: usize) -> Option<Region> {
        let segment = self.memory.segments.iter().find(|it| it.span.contains(&address))?;
        let variable = self.module_at(address).and_then(|module| {
            let statics = module.get(module.plan.statics);
            let below = statics.partition_point(|it| module.base + it.address <= address);
            let variable = statics[..below].last()?;
            Region::variable(module.base + variable.address, module, variable.shape)
        });
        let variable = variable.filter(|region| region.span.contains(&address));
        Some(variable.unwrap_or(Region { span: segment.span.clone(), kind: Kind::Uncharted }))
    }

    fn module_at(&self, address: usize) -> Option<&'static Module> {
        self.memory.modules.iter().copied().find(|module| module.span.contains(&address))
    }

    fn on_stack(&self, address: usize) -> Option<Region> {
        let (me, Memory { main_thread, arguments, .. }) = (sys::thread(), &*self.memory);
        let top = |thread| if thread == *main_thread { *arguments } else { thread };
        let uncharted = |span: Range<usize>| {
            span.contains(&address).then_some(Region { span, kind: Kind::Uncharted })
        };
        if address >= *arguments {
            return uncharted(*arguments..arguments + MAX_STACK);
        }
        // The stack that ends next above the address is the only one that it can be in.
        let mut above = self.threads.range(address..).map(|(&thread, _)| thread);
        let thread = above.find(|thread| thread != main_thread).unwrap_or(*main_thread);
        let calls = self.threads.get(&thread).map_or(&[][..], Vec::as_slice);
        let bottom = match thread {
            _ if thread == me => self.rsp,
            // The kernel keeps other mappings away from the first stack.
            _ if thread == *main_thread => arguments - (1 << 27),
            _ => calls.last()?.frame,
        };
        if thread == me && address < bottom {
            return None;
        }
        let live = Some(bottom..top(thread)).filter(|span| span.len() < MAX_STACK);
        self.local(calls, address).or_else(|| uncharted(live?))
    }

    /// The variable at `address` in the frames of a thread that has these calls open.
    fn local(&self, calls: &[Call], address: usize) -> Option<Region> {
        let (outer, inner) = calls.split_at(calls.partition_point(|call| call.frame > address));
        let is_open = |call: &&Call| {
            let slot = self.word(call.frame - 8);
            slot == Some(call.thunk) || slot == Some(call.thunk + CALL_SIZE)
        };
        let by_unwinding = inner.iter().find(is_open).and_then(|call| {
            let pc = hooks::true_return(call.thunk);
            self.unwind_to(Cursor { pc, rsp: call.frame, rbp: call.rbp, frame: 0 }, address)
        });
        // Behind a library's frames, and in other threads, only the function is known.
        by_unwinding.or_else(|| {
            let Call { module, watch, frame, .. } = outer.iter().rev().find(is_open)?;
            let cursor = Cursor { pc: module.base + watch.entry, rsp: 0, rbp: 0, frame: *frame };
            self.in_frame(module, cursor.pc, cursor, address)
        })
    }

    fn unwind_to(&self, mut cursor: Cursor, address: usize) -> Option<Region> {
        for _ in 0..MAX_FRAMES {
            let call = cursor.pc.wrapping_sub(1);
            let module = self.module_at(call)?;
            let rules = module.get(module.plan.unwinding);
            let rule =
                rules[..rules.partition_point(|it| module.base + it.start <= call)].last()?;
            cursor.frame = cursor.address(rule.frame).filter(|&frame| frame > cursor.rsp)?;
            let found = self.in_frame(module, call, cursor, address);
            if found.is_some() || cursor.frame > address {
                return found;
            }
            let pc = hooks::true_return(self.word(cursor.frame - 8)?);
            let rbp = cursor.address(rule.rbp).map_or(Some(cursor.rbp), |at| self.word(at))?;
            cursor = Cursor { pc, rsp: cursor.frame, rbp, frame: 0 };
        }
        None
    }

    /// The one variable at `address` that is live at `pc`.
    fn in_frame(
        &self,
        module: &'static Module,
        pc: usize,
        at: Cursor,
        address: usize,
    ) -> Option<Region> {
        let (bodies, pc) = (module.get(module.plan.bodies), pc - module.base);
        let body = bodies[..bodies.partition_point(|body| body.start <= pc)].last()?;
        let place = |local: &Local| {
            let start = at.address(local.place)?;
            if local.last_index == Slot::Unknown {
                return Region::variable(start, module, local.shape);
            }
            let element = module.get(local.shape).first()?;
            let count = self.word(at.address(local.last_index)?)?.wrapping_add(1);
            let start = self.word(start)?;
            let span = start..start.checked_add(count.checked_mul(element.size)?)?;
            // Before the array's declaration is reached, its slots hold anything.
            let kind = Kind::Array(Some((module, element)));
            (at.rsp <= start && span.end <= at.frame).then_some(Region { span, kind })
        };
        let locals = module.get(body.locals).iter().filter(|_| pc < body.end);
        let live = locals.filter(|local| (local.start..local.end).contains(&pc));
        let mut found = live.filter_map(place).filter(|region| region.span.contains(&address));
        found.next().filter(|first| found.all(|other| other.span == first.span))
    }
}

impl Region {
    fn variable(start: usize, module: &'static Module, shape: List<Shape>) -> Option<Region> {
        let shape = module.get(shape).first()?;
        let span = start..start.checked_add(shape.size)?;
        Some(Region { span, kind: Kind::Variable((module, shape)) })
    }
}

/// Whether a record ends in an array of no declared length.
fn is_flexible((module, shape): Typed) -> bool {
    let last = module.get(shape.fields).last().and_then(|field| module.get(field.shape).first());
    last.is_some_and(|last| last.size == 0 && last.element.len > 0)
}

/// [`View::extent`] within an object that has this shape and fills `span`.
fn descend(
    (module, shape): Typed,
    span: Range<usize>,
    address: usize,
    stride: usize,
) -> Option<Extent> {
    let offset = address - span.start;
    if let Some(element) = module.get(shape.element).first() {
        let start = address - offset.checked_rem(element.size)?;
        if element.size == stride && start == address {
            return Some(Extent { span, is_lone: false });
        }
        return descend((module, element), start..start + element.size, address, stride);
    }
    let field = module.get(shape.fields).iter().rfind(|field| field.offset <= offset);
    let inner = field.and_then(|field| {
        let (start, shape) = (span.start + field.offset, module.get(field.shape).first()?);
        let span = start..if shape.size == 0 { span.end } else { start + shape.size };
        (address == start || address < span.end).then_some(())?;
        descend((module, shape), span, address, stride)
    });
    let is_itself = offset == 0 && shape.size == stride;
    inner.or(is_itself.then_some(Extent { span, is_lone: true }))
}
