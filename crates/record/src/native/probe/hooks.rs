//! The machine code between the program and the probe.
//!
//! A watched call returns through a thunk, which takes the sample and jumps to the true return
//! address. Each such address has a thunk of its own for good, so no `longjmp` or switch of stacks
//! can lose one, and the thunks' unwind rules lead to it, so exceptions and backtraces pass.

use core::arch::global_asm;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::calls;

pub const THUNK_COUNT: usize = 1 << 15;
const THUNK_SIZE: usize = 11;
/// The length of a `call`.
pub const CALL_SIZE: usize = 5;

/// Where each thunk goes on.
static RETURNS: [AtomicUsize; THUNK_COUNT] = [const { AtomicUsize::new(0) }; _];

/// What the hooks save, and restore. An optimised caller may count on any register that its callee
/// leaves alone. The probe's SSE code keeps the upper halves of vector registers.
#[repr(C)]
pub struct Registers {
    fxsave: [[u8; 16]; 32],
    /// By DWARF number.
    general: [[u8; 8]; 12],
}

impl Registers {
    /// The bytes of the register with this DWARF number.
    pub fn get(&self, number: u16) -> &[u8] {
        const XMM0: usize = 17;
        const ST0: usize = 33;
        match number.into() {
            number @ ..XMM0 => &self.general[number],
            number @ ..ST0 => &self.fxsave[10 + number - XMM0],
            _ => &self.fxsave[2],
        }
    }
}

/// The top of the stack in a hook.
#[repr(C)]
pub struct Link {
    pub rbp: usize,
    /// An address in the stub or thunk that called the hook.
    pub from: usize,
}

global_asm!(
    ".macro hook name, handler",
    ".globl \\name; .hidden \\name",
    "\\name: push rbp; mov rbp, rsp; sub rsp, 608; and rsp, -16",
    "fxsave64 [rsp]",
    "mov [rsp + 512], rax; mov [rsp + 520], rdx; mov [rsp + 528], rcx; mov [rsp + 544], rsi",
    "mov [rsp + 552], rdi; mov [rsp + 576], r8; mov [rsp + 584], r9; mov [rsp + 592], r10",
    "mov [rsp + 600], r11",
    "mov rdi, rsp; mov rsi, rbp; call \\handler",
    "mov rax, [rsp + 512]; mov rdx, [rsp + 520]; mov rcx, [rsp + 528]; mov rsi, [rsp + 544]",
    "mov rdi, [rsp + 552]; mov r8, [rsp + 576]; mov r9, [rsp + 584]; mov r10, [rsp + 592]",
    "mov r11, [rsp + 600]",
    "fxrstor64 [rsp]",
    "leave; ret",
    ".endm",
    "hook invaria_enter, {enter}",
    "hook invaria_leave, {leave}",
    //
    ".cfi_startproc",
    ".cfi_personality 0x9b, invaria_personality",
    // libgcc tells frames apart by their address, so this one needs a size; rsp itself is kept.
    ".cfi_def_cfa rsp, 4",
    ".cfi_escape 0x16, 7, 2, 0x77, 0",
    // The return address lies where the thunk's `jmp` reads it: at rip + 11 + *(u32 *)(rip + 7).
    ".cfi_escape 0x10, 16, 7, 0x80, 7, 0x94, 4, 0x80, 11, 0x22",
    // Unwinders look up the byte before a return address.
    "nop",
    ".globl invaria_thunks; .hidden invaria_thunks",
    "invaria_thunks:",
    ".set index, 0",
    ".rept {count}",
    "call invaria_leave; jmp [rip + {returns} + 8 * index]",
    ".set index, index + 1",
    ".endr",
    ".cfi_endproc",
    //
    ".pushsection .data",
    ".balign 8; .globl invaria_personality; .hidden invaria_personality",
    "invaria_personality: .quad {unwound}",
    ".popsection",
    enter = sym calls::enter,
    leave = sym calls::leave,
    unwound = sym calls::unwound,
    returns = sym RETURNS,
    count = const THUNK_COUNT,
);

unsafe extern "C" {
    safe static invaria_enter: u8;
    safe static invaria_thunks: u8;
    safe static invaria_personality: AtomicUsize;
}

pub fn entry_hook() -> usize {
    &raw const invaria_enter as usize
}

/// Makes thunk number `index` lead to `address`, and gives the thunk's own address.
pub fn aim_thunk(index: usize, address: usize) -> usize {
    RETURNS[index].store(address, Relaxed);
    &raw const invaria_thunks as usize + index * THUNK_SIZE
}

/// Where a return to `address` ends up.
pub fn true_return(address: usize) -> usize {
    let index = address.wrapping_sub(&raw const invaria_thunks as usize) / THUNK_SIZE;
    RETURNS.get(index).map_or(address, |target| target.load(Relaxed))
}

/// LLVM's unwinder tells frames apart by rsp, and would take a thunk for the frame that catches.
pub fn ignore_exceptions() {
    invaria_personality.store(0, Relaxed);
}
