//! Stands in front of the program's allocator, to learn which blocks are live and how large.
//! C++'s `new` and `delete` come here through `malloc` and `free`.

use core::ffi::CStr;
use core::mem::transmute;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::memory::Block;
use crate::{IS_ACTIVE, STATE, sys};

/// Calls the next definition of a function. Before glibc 2.34 the search for it allocates, and
/// copes with a failure, which is what `$otherwise` is.
macro_rules! forward {
    ($name:literal($($argument:ident),*) or $otherwise:expr) => {{
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        match next(&NEXT, $name) {
            0 => $otherwise,
            address => {
                let function = unsafe {
                    transmute::<usize, extern "C" fn($($argument: usize),*) -> usize>(address)
                };
                function($($argument),*)
            }
        }
    }};
}

fn next(known: &AtomicUsize, name: &CStr) -> usize {
    const RTLD_NEXT: isize = -1;
    static SEARCHER: AtomicUsize = AtomicUsize::new(0);
    if known.load(Relaxed) == 0 && SEARCHER.swap(sys::thread(), Relaxed) != sys::thread() {
        known.store(unsafe { sys::dlsym(RTLD_NEXT, name.as_ptr()) }, Relaxed);
        SEARCHER.store(0, Relaxed);
    }
    known.load(Relaxed)
}

fn remember(address: usize, block: Block) -> usize {
    if address != 0
        && IS_ACTIVE.load(Relaxed)
        && let Some(mut state) = STATE.lock()
    {
        state.memory.heap.insert(address, block);
    }
    address
}

fn forget(address: usize) -> Option<Block> {
    if address == 0 || !IS_ACTIVE.load(Relaxed) {
        return None;
    }
    STATE.lock()?.memory.heap.remove(&address)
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
