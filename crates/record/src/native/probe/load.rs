//! Fetches the plans for the loaded files, and patches their functions.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;
use core::ffi::{CStr, c_char, c_void};
use core::ops::Range;
use core::slice;
use core::sync::atomic::Ordering::Relaxed;

use crate::protocol::{ASK_PLANS, JUMP_SIZE, List, PAGE, Plan, STUB_SIZE, TELL_FAILURE, Watch};
use crate::schedule::Schedule;
use crate::sys::{self, Descriptor};
use crate::{IS_ACTIVE, IS_WANTED, STATE, State, hooks};

/// The plans that are mapped, by their paths. A library may be loaded again and again.
pub type Plans = BTreeMap<Vec<u8>, &'static Plan>;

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
    name: *const c_char,
    base: usize,
    span: Range<usize>,
    segments: Vec<Segment>,
}

impl File {
    /// The path, with its zero.
    fn path(&self) -> Vec<u8> {
        let mut buffer = [0; 4096];
        let resolved = unsafe { sys::realpath(self.name, buffer.as_mut_ptr()) };
        let path = if resolved.is_null() { c"" } else { unsafe { CStr::from_ptr(resolved) } };
        path.to_bytes_with_nul().to_vec()
    }
}

/// Watches the files that have been loaded since the last time, and forgets those that are gone.
pub fn update() {
    // The loader's lock comes first, as a thread that holds it may allocate.
    extern "C" fn under_lock(_: &sys::Loaded, _: usize, _: *mut c_void) -> i32 {
        STATE.lock().and_then(|mut state| watch_files(&mut state));
        1
    }
    unsafe { sys::dl_iterate_phdr(under_lock, core::ptr::null_mut()) };
}

fn watch_files(State { memory, channel, plans, .. }: &mut State) -> Option<()> {
    let mut files: Vec<File> = Vec::new();
    unsafe { sys::dl_iterate_phdr(add_file, (&raw mut files).cast()) };
    let is_gone = |module: &mut &Module| !files.iter().any(|file| file.span == module.span);
    for Module { stubs, plan, .. } in memory.modules.extract_if(.., is_gone) {
        sys::unmap(stubs.start, stubs.len() + countdowns_size(plan));
    }
    let segments = files.iter().flat_map(|file| file.segments.iter().cloned()).collect();
    let known = core::mem::replace(&mut memory.segments, segments);
    files.retain(|file| !known.iter().any(|segment| segment.span.start == file.span.start));
    files.first()?;

    let paths: Vec<_> = files.iter().map(File::path).collect();
    let probe = add_file as *const () as usize;
    if let Some(path) = files.iter().position(|it| it.span.contains(&probe)).map(|at| &paths[at]) {
        channel.folder = path[..=path.iter().rposition(|&byte| byte == b'/')?].to_vec();
    }
    if paths.iter().any(|path| path.windows(15).any(|name| name == b"/libunwind.so.1")) {
        hooks::ignore_exceptions();
    }
    let reply = channel.ask(&[&[ASK_PLANS], &paths.concat()[..]].concat())?;
    IS_WANTED.store(true, Relaxed);
    let replies = files.iter().zip(&paths).zip(reply.split_inclusive(|&byte| byte == 0));
    for ((file, path), plan) in replies.filter(|(_, plan)| *plan != [0]) {
        match map_plan(plans, plan).and_then(|plan| patch(file, plan)) {
            Some(module) => {
                memory.modules.push(Box::leak(Box::new(module)));
                // The program may later give up its rights or its view of the file system.
                IS_ACTIVE.store(channel.ring().is_some(), Relaxed);
            }
            None => drop(channel.ask(&[&[TELL_FAILURE], &path[..]].concat())),
        }
    }
    Some(())
}

extern "C" fn add_file(loaded: &sys::Loaded, _: usize, files: *mut c_void) -> i32 {
    const LOAD: u32 = 1;
    let files = unsafe { &mut *files.cast::<Vec<File>>() };
    let name = if files.is_empty() { c"/proc/self/exe".as_ptr() } else { loaded.name };
    let headers = unsafe { slice::from_raw_parts(loaded.headers, loaded.header_count.into()) };
    let segments = headers.iter().filter(|header| header.kind == LOAD).map(|header| Segment {
        span: loaded.base + header.address..loaded.base + header.address + header.size,
        is_code: header.flags & 1 != 0,
        is_writable: header.flags & 2 != 0,
    });
    let segments: Vec<_> = segments.collect();
    if let (Some(first), Some(last)) = (segments.first(), segments.last()) {
        files.push(File {
            name,
            base: loaded.base,
            span: first.span.start..last.span.end,
            segments,
        });
    }
    0
}

fn map_plan(plans: &mut Plans, path: &[u8]) -> Option<&'static Plan> {
    if !plans.contains_key(path) {
        let address = Descriptor::map_file(path, sys::READ)?;
        plans.insert(path.to_vec(), unsafe { &*(address as *const Plan) });
    }
    plans.get(path).copied()
}

/// The room after the stubs, for the address of the entry hook and the countdowns.
fn countdowns_size(plan: &Plan) -> usize {
    ((1 + plan.watches.len as usize) * 8).next_multiple_of(PAGE)
}

fn patch(file: &File, plan: &'static Plan) -> Option<Module> {
    let span = file.span.clone();
    let count = plan.watches.len as usize;
    let code_size = (count * STUB_SIZE).next_multiple_of(PAGE);
    let stubs = map_near(&span, code_size + countdowns_size(plan))?;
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
