//! Stands in front of the program's allocator, to learn which blocks are live and how large.
//! C++'s `new` and `delete` come here through `malloc` and `free`.

use core::sync::atomic::Ordering::Relaxed;

use crate::memory::{Block, Memory};
use crate::{IS_ACTIVE, IS_FORKING, STATE};

fn with_memory<T>(work: impl FnOnce(&mut Memory) -> T) -> Option<T> {
    IS_ACTIVE.load(Relaxed).then(|| STATE.lock())?.map(|mut state| work(&mut state.memory))
}

/// An allocator maps memory under its own lock, for which a forking thread waits under ours.
fn note_mapping(address: usize, size: usize, is_kept: bool) {
    if IS_ACTIVE.load(Relaxed)
        && let Some(mut state) = STATE.lock_unless(|| IS_FORKING.load(Relaxed))
    {
        state.memory.forget_mappings(address, size);
        state.memory.mappings.extend(is_kept.then_some((address, size)));
    }
}

fn remember(address: usize, block: Block) -> usize {
    if address != 0 {
        with_memory(|memory| memory.heap.insert(address, block));
    }
    address
}

fn forget(address: usize) -> Option<Block> {
    (address != 0).then(|| with_memory(|memory| memory.heap.remove(&address)))??
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> usize {
    remember(forward!(c"malloc"(size) or 0), Block::new(size))
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> usize {
    remember(forward!(c"calloc"(count, size) or 0), Block::new(count.wrapping_mul(size)))
}

#[unsafe(no_mangle)]
extern "C" fn aligned_alloc(alignment: usize, size: usize) -> usize {
    remember(forward!(c"aligned_alloc"(alignment, size) or 0), Block::new(size))
}

#[unsafe(no_mangle)]
extern "C" fn memalign(alignment: usize, size: usize) -> usize {
    remember(forward!(c"memalign"(alignment, size) or 0), Block::new(size))
}

#[unsafe(no_mangle)]
extern "C" fn posix_memalign(result: usize, alignment: usize, size: usize) -> i32 {
    const ENOMEM: usize = 12;
    let error = forward!(c"posix_memalign"(result, alignment, size) or ENOMEM) as i32;
    if error == 0 {
        remember(unsafe { *(result as *const usize) }, Block::new(size));
    }
    error
}

#[unsafe(no_mangle)]
extern "C" fn realloc(address: usize, size: usize) -> usize {
    let old = forget(address);
    let moved = forward!(c"realloc"(address, size) or 0);
    if let Some(old) = old.filter(|_| moved == 0 && size != 0) {
        remember(address, old);
    }
    remember(moved, Block::new(size))
}

#[unsafe(no_mangle)]
extern "C" fn free(address: usize) {
    forget(address);
    forward!(c"free"(address) or 0);
}

/// Pools and arenas are often cut from anonymous mappings. Reading any other may have effects.
#[unsafe(no_mangle)]
extern "C" fn mmap(
    at: usize,
    size: usize,
    access: usize,
    flags: usize,
    file: usize,
    offset: usize,
) -> usize {
    const ANONYMOUS: usize = 0x20;
    let address = forward!(c"mmap"(at, size, access, flags, file, offset) or usize::MAX);
    if address != usize::MAX {
        note_mapping(address, size, flags & ANONYMOUS != 0);
    }
    address
}

#[unsafe(no_mangle)]
extern "C" fn mmap64(
    at: usize,
    size: usize,
    access: usize,
    flags: usize,
    file: usize,
    offset: usize,
) -> usize {
    mmap(at, size, access, flags, file, offset)
}

#[unsafe(no_mangle)]
extern "C" fn munmap(address: usize, size: usize) -> i32 {
    note_mapping(address, size, false);
    forward!(c"munmap"(address, size) or usize::MAX) as i32
}
