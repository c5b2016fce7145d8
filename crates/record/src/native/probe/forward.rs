//! The way from a function that the probe stands in front of to the real one.

use core::ffi::CStr;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::sys;

/// Calls the next definition of a function. Before glibc 2.34 the search for it allocates, and
/// copes with a failure, which is what `$otherwise` is.
macro_rules! forward {
    ($name:literal($($argument:ident),*) or $otherwise:expr) => {{
        use core::sync::atomic::AtomicUsize;
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        match $crate::forward::next(&NEXT, $name) {
            0 => $otherwise,
            address => {
                let function = unsafe {
                    core::mem::transmute::<usize, extern "C" fn($($argument: usize),*) -> usize>(address)
                };
                function($($argument),*)
            }
        }
    }};
}

pub fn next(known: &AtomicUsize, name: &CStr) -> usize {
    const RTLD_NEXT: isize = -1;
    static SEARCHER: AtomicUsize = AtomicUsize::new(0);
    if known.load(Relaxed) == 0 && SEARCHER.swap(sys::thread(), Relaxed) != sys::thread() {
        known.store(unsafe { sys::dlsym(RTLD_NEXT, name.as_ptr()) }, Relaxed);
        SEARCHER.store(0, Relaxed);
    }
    known.load(Relaxed)
}
