//! The probe's own heap. It is used only under the lock on the state.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::Cell;

use crate::sys;

/// Blocks up to this size are cut from chunks of this size. Larger ones are mapped one by one.
const CHUNK: usize = 1 << 16;

/// A list of free blocks for each power of two.
struct Arena([Cell<usize>; CHUNK.ilog2() as usize + 1]);

unsafe impl Sync for Arena {}

#[global_allocator]
static ARENA: Arena = Arena([const { Cell::new(0) }; _]);

fn block_size(layout: Layout) -> usize {
    layout.size().max(16).next_power_of_two()
}

impl Arena {
    unsafe fn release(&self, block: usize, size: usize) {
        unsafe { *(block as *mut usize) = self.0[size.ilog2() as usize].replace(block) };
    }
}

unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let size = block_size(layout);
        let Some(free) = self.0.get(size.ilog2() as usize) else {
            return sys::map(None, size).unwrap_or(0) as *mut u8;
        };
        if free.get() == 0 {
            let Some(chunk) = sys::map(None, CHUNK) else { return core::ptr::null_mut() };
            for block in (chunk..chunk + CHUNK).step_by(size) {
                unsafe { self.release(block, size) };
            }
        }
        free.replace(unsafe { *(free.get() as *const usize) }) as *mut u8
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match block_size(layout) {
            size @ ..=CHUNK => unsafe { self.release(block as usize, size) },
            size => sys::unmap(block as usize, size),
        }
    }
}
