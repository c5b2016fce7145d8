//! Keeps the Python recorder on `PYTHONPATH`, which makefiles and scripts often set anew.

use core::ffi::{CStr, c_char};

use crate::sys;

const VARIABLE: &[u8] = b"PYTHONPATH=";

/// Amends the `environment` of this process, if the recorder lies in the probe's `folder`.
pub fn restore_path(folder: &[u8], environment: *mut *const c_char) -> Option<()> {
    let slots = (0..).map(|at| environment.wrapping_add(at));
    let slots = slots.take_while(|&slot| !unsafe { *slot }.is_null());
    let mut entries = slots.map(|slot| (slot, unsafe { CStr::from_ptr(*slot) }.to_bytes()));
    let (slot, path) = entries.find_map(|(slot, it)| Some((slot, it.strip_prefix(VARIABLE)?)))?;
    let own = [folder, b"python"].concat();
    let is_there = path.split(|&byte| byte == b':').any(|entry| entry == own);
    (!is_there && sys::exists(&[&own[..], b"\0"].concat())).then(|| {
        // An empty entry would stand for the working directory.
        let colon = if path.is_empty() { "" } else { ":" };
        let entry = [VARIABLE, &own, colon.as_bytes(), path, b"\0"].concat();
        unsafe { *slot = entry.leak().as_ptr().cast() };
    })
}
