//! Files mapped into memory.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// The whole of a file, shared with whoever else maps it.
pub struct Mapping {
    pub start: *mut u8,
    pub len: usize,
}

impl Mapping {
    /// Maps `file` with the given `PROT_` flags.
    pub fn new(file: &File, access: i32) -> io::Result<Mapping> {
        let len = file.metadata()?.len() as usize;
        let anywhere = std::ptr::null_mut();
        match unsafe { libc::mmap(anywhere, len, access, libc::MAP_SHARED, file.as_raw_fd(), 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Mapping { start: start.cast(), len }),
        }
    }

    /// Gives `file` room for `len` bytes, so that a full disk shows now, and maps it for writing.
    pub fn create(file: &File, len: usize) -> io::Result<Mapping> {
        match unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, len as i64) } {
            0 => Mapping::new(file, libc::PROT_READ | libc::PROT_WRITE),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}
