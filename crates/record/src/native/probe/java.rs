//! Gives the `java` launcher the agent as an argument, of which it says nothing.

use alloc::vec::Vec;
use core::ffi::CStr;
use core::slice;

use crate::{STATE, sys};

const OPTION: &[u8] = b"-javaagent:";
const OLDEST_VERSION: u32 = 17;

/// What `main` calls in the JDK's `libjli`. The tools, such as `javac`, bring `own_count` arguments.
#[unsafe(no_mangle)]
extern "C" fn JLI_Launch(
    count: usize,
    arguments: usize,
    own_count: usize,
    a: usize,
    b: usize,
    c: usize,
    version: usize,
    d: usize,
    e: usize,
    f: usize,
    g: usize,
    h: usize,
    i: usize,
    j: usize,
) -> i32 {
    let text = |address: usize| unsafe { CStr::from_ptr(address as *const _) }.to_bytes_with_nul();
    let digits = text(version).iter().map_while(|&byte| char::from(byte).to_digit(10));
    let major = digits.take(4).fold(0, |major, digit| 10 * major + digit);
    // The list ends in a null pointer.
    let given =
        unsafe { slice::from_raw_parts(arguments as *const usize, count as u32 as usize + 1) };
    let amended = STATE.lock().and_then(|state| {
        let option = [OPTION, &state.channel.folder, b"agent.jar\0"].concat();
        // The launcher may start itself anew, with the arguments that it was given.
        let has_it = given.get(1).is_some_and(|&first| first != 0 && text(first) == option);
        let is_wanted = own_count as u32 == 0 && major >= OLDEST_VERSION && given.len() > 1;
        (is_wanted && !has_it && sys::exists(&option[OPTION.len()..])).then(|| {
            let mut amended = Vec::from(given);
            amended.insert(1, option.leak().as_ptr() as usize);
            &*amended.leak()
        })
    });
    let given = amended.unwrap_or(given);
    let (count, arguments) = (given.len() - 1, given.as_ptr() as usize);
    forward!(c"JLI_Launch"(count, arguments, own_count, a, b, c, version, d, e, f, g, h, i, j) or 1)
        as i32
}
