//! The open calls of each thread, and what happens as they start and end.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;

use crate::capture::Capture;
use crate::hooks::{self, CALL_SIZE, Link, Registers, THUNK_COUNT};
use crate::load::Module;
use crate::memory::View;
use crate::protocol::{List, Moment, Origin, Piece, STUB_SIZE, Watch};
use crate::schedule::Schedule;
use crate::{IS_ACTIVE, PID, STATE, State, sys};

/// An open call that is watched.
pub struct Call {
    pub module: &'static Module,
    pub watch: &'static Watch,
    schedule: &'static Cell<Schedule>,
    /// The canonical frame address: rsp before the call.
    pub frame: usize,
    /// The caller's rbp.
    pub rbp: usize,
    /// What stands in for the return address.
    pub thunk: usize,
    number: u64,
    follows_gap: bool,
    record: Vec<u8>,
}

pub struct Calls {
    /// For each thread, its open calls, from the outermost.
    threads: BTreeMap<usize, Vec<Call>>,
    thunks: BTreeMap<usize, usize>,
    count: u64,
    /// Calls numbered below this were made by the parent process.
    first_own: u64,
    sample: Vec<u8>,
    spent: u64,
}

impl Calls {
    pub const fn new() -> Calls {
        Calls {
            threads: BTreeMap::new(),
            thunks: BTreeMap::new(),
            count: 0,
            first_own: 0,
            sample: Vec::new(),
            spent: 0,
        }
    }

    /// Leaves the open calls to the parent process.
    pub fn disown(&mut self) {
        self.first_own = self.count;
    }

    /// The running thread's calls, without those below `frame`, which a `longjmp` has left.
    fn down_to(&mut self, frame: usize) -> &mut Vec<Call> {
        let open = self.threads.entry(sys::thread()).or_default();
        while open.pop_if(|call| call.frame < frame).is_some() {}
        open
    }

    fn thunk_to(&mut self, address: usize) -> Option<usize> {
        let count = self.thunks.len();
        if count < THUNK_COUNT {
            return Some(
                *self.thunks.entry(address).or_insert_with(|| hooks::aim_thunk(count, address)),
            );
        }
        self.thunks.get(&address).copied()
    }
}

impl Call {
    fn copy(&mut self, pieces: List<Piece>, registers: &Registers) {
        for piece in self.module.get(pieces) {
            let from = match piece.from {
                Origin::Register(number) => registers.get(number).as_ptr(),
                Origin::Stack(offset) => (self.frame + offset as usize) as *const u8,
            };
            let to = &mut self.record[piece.to as usize..][..piece.len as usize];
            unsafe { to.as_mut_ptr().copy_from(from, to.len()) };
        }
    }
}

fn with_state(work: impl FnOnce(&mut State) -> Option<()>) {
    if sys::pid() == PID.load(Relaxed) {
        sys::without_signals(|| {
            STATE.lock().and_then(|mut state| work(&mut state));
        });
    }
}

/// A stub lets a call through.
pub extern "C" fn enter(registers: &Registers, link: *mut Link) {
    let Link { rbp, from } = unsafe { link.read() };
    let slot = unsafe { link.add(1).cast::<usize>() };
    let frame = slot as usize + 8;
    with_state(|state| {
        let module = *state.memory.modules.iter().find(|module| module.stubs.contains(&from))?;
        let index = (from - module.stubs.start) / STUB_SIZE;
        if !IS_ACTIVE.load(Relaxed) {
            module.set_countdown(index, i64::MAX as u64);
            return None;
        }
        let mut schedule = module.schedules[index].get();
        let follows_gap = schedule.has_gap;
        module.set_countdown(index, schedule.advance(module.plan));
        module.schedules[index].set(schedule);

        // After a tail call the frame has its thunk already, and its callers are still open.
        let calls = &mut state.calls;
        let address = unsafe { *slot };
        let is_tail_call = hooks::true_return(address) != address;
        let thunk = if is_tail_call { address } else { calls.thunk_to(address)? };
        unsafe { *slot = thunk };

        let watch = &module.get(module.plan.watches)[index];
        let record = alloc::vec![0; watch.record_size as usize];
        let (number, schedule) = (calls.count, &module.schedules[index]);
        let mut call =
            Call { module, watch, schedule, frame, rbp, thunk, number, follows_gap, record };
        call.copy(watch.arguments, registers);
        calls.count += 1;
        calls.down_to(frame + usize::from(!is_tail_call)).push(call);
        state.take_sample(Moment::Entry, 0)
    });
}

/// A call returns to its thunk.
pub extern "C" fn leave(registers: &Registers, link: *mut Link) {
    let thunk = unsafe { (*link).from } - CALL_SIZE;
    let frame = unsafe { link.add(1) } as usize;
    with_state(|state| {
        while let Some(call) = state.calls.down_to(frame).last_mut()
            && (call.frame, call.thunk) == (frame, thunk)
        {
            call.copy(call.watch.result, registers);
            state.take_sample(Moment::Exit, 0);
            state.calls.down_to(frame).pop();
        }
        None
    });
}

/// The thunks' personality routine (Itanium C++ ABI, exception handling, 1.6): an exception, or
/// the end of a thread, has left the innermost call.
pub extern "C" fn unwound(_version: i32, actions: i32, class: u64, exception: usize) -> i32 {
    const CLEANUP_PHASE: i32 = 2;
    const FORCE_UNWIND: i32 = 8;
    const CONTINUE_UNWIND: i32 = 8;
    if actions & CLEANUP_PHASE != 0 {
        with_state(|state| {
            let here = &raw const actions as usize;
            let frame = state.calls.down_to(here).last()?.frame;
            while state.calls.down_to(frame).last()?.frame == frame {
                if actions & FORCE_UNWIND == 0 {
                    state.take_sample(Moment::Throw, thrown_type(class, exception));
                }
                state.calls.down_to(frame).pop();
            }
            None
        });
    }
    CONTINUE_UNWIND
}

/// The address of the `std::type_info` of a C++ exception, or 0.
fn thrown_type(class: u64, exception: usize) -> usize {
    // Where `exceptionType` lies in `__cxa_exception`: before its unwind header and the object.
    const BEFORE_HEADER: usize = 80;
    const BEFORE_OBJECT: usize = 112;
    let word = |address| unsafe { *(address as *const usize) };
    match class.to_be_bytes() {
        [.., b'C', b'+', b'+', 0] => word(exception - BEFORE_HEADER),
        // `std::rethrow_exception` throws one that points to the first.
        [.., b'C', b'+', b'+', 1] => word(word(exception - BEFORE_HEADER) - BEFORE_OBJECT),
        _ => 0,
    }
}

impl State {
    /// Sends a sample of the running thread's innermost call.
    fn take_sample(&mut self, moment: Moment, thrown: usize) -> Option<()> {
        let Calls { threads, sample, first_own, spent, .. } = &mut self.calls;
        let call = threads.get(&sys::thread())?.last()?;
        (call.number >= *first_own && IS_ACTIVE.load(Relaxed)).then_some(())?;
        sample.clear();
        sample.extend([0; 4]);
        sample.extend(call.watch.id.to_le_bytes());
        sample.extend(call.number.to_le_bytes());
        sample.extend([moment as u8, call.follows_gap.into()]);

        let view = View::new(&mut self.memory, threads, call.frame);
        let record = call.record.as_ptr() as usize;
        let mut capture = Capture { view, module: call.module, record, thrown, sample };
        for &path in call.module.get(call.watch.paths[moment as usize]) {
            capture.variable(path);
        }
        let mut schedule = call.schedule.get();
        schedule.charge(sample.len(), spent, call.module.plan);
        call.schedule.set(schedule);
        let length = (sample.len() - 4) as u32;
        sample[..4].copy_from_slice(&length.to_le_bytes());
        if self.channel.write(sample).is_none() {
            IS_ACTIVE.store(false, Relaxed);
        }
        None
    }
}
