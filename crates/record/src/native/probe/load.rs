//! Fetches the plans for the loaded files, and patches their functions.

use alloc::boxed::Box;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ffi::{CStr, c_void};
use core::ops::Range;
use core::slice;

use crate::protocol::{
    ASK_PLANS, JUMP_SIZE, List, PAGE, Plan, SOCKET, STUB_SIZE, TELL_FAILURE, Watch,
};
use crate::schedule::Schedule;
use crate::sys::{self, Descriptor};
use crate::{State, hooks};

/// A loaded file that has a plan.
pub struct Module {
    pub base: usize,
    pub span: Range<usize>,
    pub plan: &'static Plan,
    pub stubs: Range<usize>,
    /// One for each watch.
    pub schedules: Vec<Cell<Schedule>>,
}

impl Module {
    pub fn get<T>(&self, list: List<T>) -> &'static [T] {
        let start = &raw const *self.plan as usize + list.offset as usize;
        unsafe { slice::from_raw_parts(start as *const T, list.len as usize) }
    }

    /// Makes the stub of a watch let through the call that is `calls` from now.
    pub fn set_countdown(&self, watch: usize, calls: u64) {
        unsafe { (self.stubs.end as *mut u64).add(1 + watch).write_volatile(calls) };
    }
}

/// A part of a loaded file.
#[derive(Clone)]
pub struct Segment {
    pub span: Range<usize>,
    pub is_writable: bool,
    is_code: bool,
}

struct File {
    /// The path, with its zero.
    path: Vec<u8>,
    base: usize,
    segments: Vec<Segment>,
}

/// Sets everything up, and tells whether there is anything to watch.
pub fn watch_files(state: &mut State) -> bool {
    let mut files: Vec<File> = Vec::new();
    unsafe { sys::dl_iterate_phdr(add_file, (&raw mut files).cast()) };
    let holds_probe = |segment: &Segment| segment.span.contains(&(add_file as *const () as usize));
    let Some(probe) = files.iter().find(|file| file.segments.iter().any(holds_probe)) else {
        return false;
    };
    let folder = probe.path.iter().rposition(|&byte| byte == b'/').map_or(0, |at| at + 1);
    state.channel.socket = [&probe.path[..folder], SOCKET.as_bytes()].concat();
    if files.iter().any(|file| file.path.windows(15).any(|name| name == b"/libunwind.so.1")) {
        hooks::ignore_exceptions();
    }

    let mut request = vec![ASK_PLANS];
    request.extend(files.iter().flat_map(|file| &file.path));
    let reply = state.channel.ask(&request).unwrap_or_default();
    for (file, plan) in files.iter().zip(reply.split_inclusive(|&byte| byte == 0)) {
        state.memory.segments.extend(file.segments.iter().cloned());
        if plan != [0] {
            match patch(file, plan) {
                Some(module) => state.memory.modules.push(Box::leak(Box::new(module))),
                None => drop(state.channel.ask(&[&[TELL_FAILURE], &file.path[..]].concat())),
            }
        }
    }
    // The program may later give up its rights or its view of the file system.
    !state.memory.modules.is_empty() && state.channel.ring().is_some()
}

extern "C" fn add_file(loaded: &sys::Loaded, _: usize, files: *mut c_void) -> i32 {
    const LOAD: u32 = 1;
    let files = unsafe { &mut *files.cast::<Vec<File>>() };
    let name = if files.is_empty() { c"/proc/self/exe".as_ptr() } else { loaded.name };
    let mut buffer = [0; 4096];
    let resolved = unsafe { sys::realpath(name, buffer.as_mut_ptr()) };
    let path = if resolved.is_null() { c"" } else { unsafe { CStr::from_ptr(resolved) } };
    let headers = unsafe { slice::from_raw_parts(loaded.headers, loaded.header_count.into()) };
    let segments = headers.iter().filter(|header| header.kind == LOAD).map(|header| Segment {
        span: loaded.base + header.address..loaded.base + header.address + header.size,
        is_code: header.flags & 1 != 0,
        is_writable: header.flags & 2 != 0,
    });
    let path = path.to_bytes_with_nul().to_vec();
    files.push(File { path, base: loaded.base, segments: segments.collect() });
    0
}

fn patch(file: &File, plan: &[u8]) -> Option<Module> {
    let plan = unsafe { &*(Descriptor::map_file(plan, sys::READ)? as *const Plan) };
    let span = file.segments.first()?.span.start..file.segments.last()?.span.end;
    let count = plan.watches.len as usize;
    let code_size = (count * STUB_SIZE).next_multiple_of(PAGE);
    let stubs = map_near(&span, code_size + ((1 + count) * 8).next_multiple_of(PAGE))?;
    let schedules = vec![Cell::default(); count];
    let module = Module { base: file.base, span, plan, stubs: stubs..stubs + code_size, schedules };

    let code = || file.segments.iter().filter(|segment| segment.is_code);
    let entry = |watch: &Watch| (file.base + watch.entry) as *mut [u8; JUMP_SIZE];
    let is_as_planned = |watch: &Watch| {
        code().any(|segment| segment.span.contains(&(entry(watch) as usize)))
            && unsafe { *entry(watch) } == watch.original
    };
    module.get(plan.watches).iter().all(is_as_planned).then_some(())?;

    unsafe {
        let planned = module.get(plan.stubs);
        (stubs as *mut u8).copy_from(planned.as_ptr(), planned.len());
        for &fixup in module.get(plan.fixups) {
            let distance = (stubs + fixup as usize) as *mut u32;
            let shift = file.base.wrapping_sub(stubs) as u32;
            distance.write_unaligned(distance.read_unaligned().wrapping_add(shift));
        }
        *(module.stubs.end as *mut usize) = hooks::entry_hook();
    }
    sys::protect(stubs, module.stubs.end, sys::READ | sys::EXECUTE)?;

    let protect =
        |access| code().try_for_each(|it| sys::protect(it.span.start, it.span.end, access));
    protect(sys::READ | sys::WRITE | sys::EXECUTE)?;
    for (index, watch) in module.get(plan.watches).iter().enumerate() {
        let distance = (stubs + index * STUB_SIZE).wrapping_sub(entry(watch) as usize + JUMP_SIZE);
        let [a, b, c, d] = (distance as u32).to_le_bytes();
        unsafe { *entry(watch) = [0xe9, a, b, c, d] };
    }
    protect(sys::READ | sys::EXECUTE);
    Some(module)
}

/// Maps memory that a 32-bit distance reaches from all of `span`. The `brk` heap lies just above
/// an executable, so the search starts below.
fn map_near(span: &Range<usize>, size: usize) -> Option<usize> {
    const STEP: usize = 1 << 20;
    let start = span.start / PAGE * PAGE;
    let below = (0..1024).map_while(|step| start.checked_sub(size + step * STEP));
    let above = (1024..1536).map(|step| start + step * STEP);
    let is_near = |&at: &usize| span.end.max(at + size) - start.min(at) < 1 << 31;
    let mut places = below.chain(above).filter(|&at| at >= STEP).filter(is_near);
    places.find(|&at| sys::map(Some(at), size) == Some(at))
}
