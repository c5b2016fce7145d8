//! Stands in for the C library's dynamic linking, in a static program. There the recorder puts
//! the probe in, and binds each import `NAME` to `invaria_NAME`.

use core::ffi::{CStr, c_char, c_void};
use core::mem::MaybeUninit;

use crate::protocol::{ALLOCATOR, Injection};
use crate::sys::{self, Loaded};

/// The recorder fills this in.
#[unsafe(no_mangle)]
static mut INVARIA_INJECTION: MaybeUninit<Injection> = MaybeUninit::uninit();

fn injection() -> Injection {
    unsafe { (&raw const INVARIA_INJECTION).read_volatile().assume_init() }
}

#[unsafe(no_mangle)]
extern "C" fn invaria_dl_iterate_phdr(
    visit: extern "C" fn(&Loaded, usize, *mut c_void) -> i32,
    data: *mut c_void,
) -> i32 {
    let Injection { files, path, .. } = injection();
    let loaded = |[base, headers, count]: [usize; 3]| Loaded {
        base,
        name: path as _,
        headers: headers as _,
        header_count: count as u16,
    };
    files.into_iter().any(|file| visit(&loaded(file), size_of::<Loaded>(), data) != 0).into()
}

/// `resolved` is full of zeros.
#[unsafe(no_mangle)]
extern "C" fn invaria_realpath(path: *const c_char, resolved: *mut c_char) -> *const c_char {
    if sys::read_link(path, resolved) { resolved } else { path }
}

#[unsafe(no_mangle)]
extern "C" fn invaria_dlsym(_: isize, name: *const c_char) -> usize {
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    let at = ALLOCATOR.iter().position(|own| own.as_bytes() == name);
    at.map_or(0, |at| injection().allocator[at])
}

#[unsafe(no_mangle)]
extern "C" fn invaria___errno_location() -> *mut i32 {
    static mut UNUSED: i32 = 0;
    &raw mut UNUSED
}

/// For a program that has no such function, and so does not fork.
#[unsafe(no_mangle)]
extern "C" fn invaria___register_atfork() {}
