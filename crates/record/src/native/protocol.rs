//! What the recorder and the probe agree on. Both are compiled with this file.
//!
//! The probe connects to [`SOCKET`], writes a request and closes its half. The reply is the paths
//! of files to map, each followed by a zero byte.

use core::marker::PhantomData;
use core::sync::atomic::{AtomicBool, AtomicUsize};

/// The name of the recorder's socket, which lies beside the probe.
pub const SOCKET: &str = "socket";
/// Asks for a [`Plan`] for each of the paths that follow. An empty answer leaves the file alone.
pub const ASK_PLANS: u8 = b'P';
/// Asks for a [`Ring`].
pub const ASK_RING: u8 = b'R';
/// Says that the code of the file whose path follows could not be patched.
pub const TELL_FAILURE: u8 = b'F';

/// Values of one type in a plan's file. Offsets and addresses in a plan are those of the ELF file.
#[repr(C)]
#[derive(PartialEq, Eq, Hash)]
pub struct List<T> {
    pub offset: u32,
    pub len: u32,
    pub item: PhantomData<T>,
}

impl<T> Clone for List<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for List<T> {}

impl<T> Default for List<T> {
    fn default() -> Self {
        List { offset: 0, len: 0, item: PhantomData }
    }
}

/// All that the probe needs to know about an executable or a library. It starts the file.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Plan {
    pub watches: List<Watch>,
    /// [`STUB_SIZE`] bytes of code for each watch, written as if placed at address 0. From the
    /// next page on they expect the address of the entry hook, then a countdown for each watch.
    pub stubs: List<u8>,
    /// The places in `stubs` of 32-bit distances that lead into the file's own code and data.
    pub fixups: List<u32>,
    /// In order of address, as are the next two.
    pub statics: List<Static>,
    pub bodies: List<Body>,
    pub unwinding: List<Unwind>,
    pub max_elements: usize,
    /// The number of calls after which a function is sampled, or 0.
    pub sample_after: u64,
    /// Otherwise, what its samples may cost before it is.
    pub budget: u64,
}

pub const PAGE: usize = 4096;
pub const STUB_SIZE: usize = 64;
/// The length of the jump that replaces the start of a function.
pub const JUMP_SIZE: usize = 5;

/// A function to watch.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Watch {
    /// What its samples are marked with.
    pub id: u32,
    pub entry: usize,
    /// The code that is expected there.
    pub original: [u8; JUMP_SIZE],
    /// The size of a call's record: a copy of the arguments, then of the result.
    pub record_size: u32,
    pub arguments: List<Piece>,
    pub result: List<Piece>,
    /// For each [`Moment`], the way to each variable.
    pub paths: [List<Path>; 3],
}

/// When a sample is taken.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Entry,
    Exit,
    Throw,
}

/// Bytes to copy into a call's record.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Piece {
    pub from: Origin,
    pub to: u32,
    pub len: u32,
}

/// Where a [`Piece`] comes from.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    /// A register, by its number in DWARF.
    Register(u16),
    /// This far above the return address.
    Stack(u32),
}

/// The way to a value. The variables of one type share their steps.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Path {
    pub start: Start,
    pub steps: List<Step>,
}

/// The address that a path starts from.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Start {
    /// This far into the call's record.
    Record(u32),
    /// This address of the file.
    File(usize),
    /// Where the pointer at this address of the file leads, which the program's loader wrote.
    Redirected(usize),
    /// The thrown object's `std::type_info`.
    Thrown,
}

/// A step on the way to a value. Each takes an address, and the last yields the value.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step {
    Offset(usize),
    /// Follows a pointer, if it leads to `size` live bytes.
    Follow {
        size: usize,
        shape: List<Shape>,
    },
    /// Goes on only if the object here, of this size, is no part of an array.
    Lone(usize),
    /// Takes the remaining steps from each element.
    Each(Elements),
    /// Yields the number of elements, in eight bytes, if there are at least this many.
    Count(Elements, usize),
    /// Yields [`NULL`] for a null pointer, and goes on from any other.
    UnlessNull,
    /// Yields the address itself.
    Address,
    /// Yields this many bytes.
    Bytes(u32),
    /// Yields the elements of a run of bytes.
    Buffer(Run),
    /// Yields the bytes before the first zero in an array of at most this many, if not 0.
    String(usize),
    /// Yields the name of the run-time type of the object here.
    TypeOfObject,
    /// Yields the name in the `std::type_info` here.
    TypeName,
}

/// How to find elements that lie side by side.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Run {
    /// This many, from here.
    Fixed(usize),
    /// From here to the end of the array that this address lies in.
    Rest,
    /// The same, if an array of several starts here.
    Whole,
    /// Between the two pointers here.
    Between,
    /// As many as the word at one offset says, from the pointer at the other.
    Counted { pointer: usize, count: usize },
    /// The characters of a libc++ string.
    Packed,
}

/// How to find the elements of a collection. Sizes and offsets are in bytes.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Elements {
    Run {
        run: Run,
        stride: usize,
    },
    /// Nodes, from the pointer here up to a null pointer or a node seen before.
    Chain {
        next: usize,
    },
    /// Nodes in order, below the pointer here.
    Tree {
        left: usize,
        right: usize,
    },
    /// The nodes of a libstdc++ `list`, without the sentinel.
    List,
    /// The elements of a libstdc++ `deque`.
    Deque {
        stride: usize,
    },
    /// The bits of a libstdc++ `vector<bool>`.
    Bits,
    /// Elements of which only the number is known, from the word at this offset.
    Kept(usize),
}

/// Where the arrays lie in an object. As a list, one shape or, if it is unknown, none.
#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    /// 0 for an array whose length is not declared.
    pub size: usize,
    pub element: List<Shape>,
    pub fields: List<Field>,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Field {
    pub offset: usize,
    pub shape: List<Shape>,
}

/// A variable with a fixed address.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Static {
    pub address: usize,
    pub shape: List<Shape>,
}

/// A stretch of a function's code.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Body {
    pub start: usize,
    pub end: usize,
    pub locals: List<Local>,
}

/// A variable on the stack.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Local {
    /// The code in which it lives.
    pub start: usize,
    pub end: usize,
    pub place: Slot,
    /// For an array of variable length, where its last index is. `place` then holds its address.
    pub last_index: Slot,
    pub shape: List<Shape>,
}

/// An address in a frame.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Unknown,
    /// From the canonical frame address, which is just above the return address.
    Frame(i32),
    Rsp(i32),
    Rbp(i32),
}

/// How to get to the caller's frame, from `start` up to the next rule.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct Unwind {
    pub start: usize,
    pub frame: Slot,
    /// Where the caller's `rbp` is kept, if it is no longer in the register.
    pub rbp: Slot,
}

/// The samples of one process, in memory that outlasts its crash. The probe keeps a shared lock
/// on the file for as long as it has it mapped.
///
/// A sample is its length (4 bytes, not counted), the watch's id (4), the call's number (8), the
/// [`Moment`] (1), whether calls were skipped (1), and a value for each path. A value is
/// [`MISSING`], [`NULL`], or a count (4) and that many bytes or, after [`Step::Each`], values.
#[repr(C)]
pub struct Ring {
    pub written: AtomicUsize,
    pub is_attached: AtomicBool,
    pub data: [u8; RING_SIZE],
    pub read: AtomicUsize,
    /// Nobody reads any more.
    pub is_closed: AtomicBool,
    pub reader: i32,
}

pub const RING_SIZE: usize = 1 << 20;
pub const MISSING: u32 = u32::MAX;
pub const NULL: u32 = u32::MAX - 1;
/// The longest text that is captured.
pub const MAX_TEXT: usize = 4096;

/// The functions of a static program's allocator that the probe is put in front of.
pub const ALLOCATOR: [&str; 7] =
    ["malloc", "calloc", "realloc", "free", "memalign", "aligned_alloc", "posix_memalign"];

/// What the probe has in place of a loader, in a static program.
#[repr(C)]
pub struct Injection {
    /// For the program and then the probe: the base, and the address and number of its headers.
    pub files: [[usize; 3]; 2],
    /// The address of the path of the probe, which ends in a zero.
    pub path: usize,
    /// The way to each function of [`ALLOCATOR`] that does not lead through the probe.
    pub allocator: [usize; ALLOCATOR.len()],
}
