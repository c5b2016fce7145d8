//! The way to the recorder. No descriptor stays open, so the program cannot close or see one.

use alloc::vec::Vec;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::protocol::{ASK_RING, RING_SIZE, Ring, SOCKET};
use crate::sys::{self, Descriptor};

pub struct Channel {
    /// Where the probe lies, with a slash at the end.
    pub folder: Vec<u8>,
    ring: Option<*mut Ring>,
}

impl Channel {
    pub const fn new() -> Channel {
        Channel { folder: Vec::new(), ring: None }
    }

    pub fn ask(&self, request: &[u8]) -> Option<Vec<u8>> {
        let socket = Descriptor::connect(&[&self.folder, SOCKET.as_bytes()].concat())?;
        socket.send_all(request)?;
        let (mut reply, mut buffer) = (Vec::new(), [0; 256]);
        loop {
            match socket.read(&mut buffer)? {
                0 => return Some(reply),
                count => reply.extend_from_slice(&buffer[..count]),
            }
        }
    }

    /// The ring of this process, which is made on first use.
    pub fn ring(&mut self) -> Option<*mut Ring> {
        if self.ring.is_none() {
            let path = self.ask(&[ASK_RING]).filter(|path| path.last() == Some(&0))?;
            let address = Descriptor::map_file(&path, sys::READ | sys::WRITE)?;
            sys::keep_from_children(address, size_of::<Ring>());
            let ring = address as *mut Ring;
            unsafe { (*ring).is_attached.store(true, Release) };
            self.ring = Some(ring);
        }
        self.ring
    }

    pub fn forget_ring(&mut self) {
        self.ring = None;
    }

    /// Writes `bytes`, waiting for room. Fails once the recorder is gone.
    pub fn write(&mut self, mut bytes: &[u8]) -> Option<()> {
        let ring = self.ring()?;
        let Ring { written, read, is_closed, reader, .. } = unsafe { &*ring };
        let data = unsafe { (&raw mut (*ring).data).cast::<u8>() };
        while !bytes.is_empty() {
            let end = written.load(Relaxed);
            let room = (RING_SIZE - (end - read.load(Acquire))).min(RING_SIZE - end % RING_SIZE);
            if is_closed.load(Relaxed) || room == 0 && !sys::is_alive(*reader) {
                return None;
            }
            if room == 0 {
                sys::nap();
            }
            let part;
            (part, bytes) = bytes.split_at(room.min(bytes.len()));
            unsafe { data.add(end % RING_SIZE).copy_from(part.as_ptr(), part.len()) };
            written.store(end + part.len(), Release);
        }
        Some(())
    }
}
