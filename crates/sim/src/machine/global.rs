//! Global memory, which workgroups on different cores share.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Buffer;
use crate::bytecode::{Variable, address};

const LOCKS: usize = 61;

pub struct Segment<'a> {
    pub name: &'a str,
    pub bytes: &'a [AtomicU8],
    pub writable: bool,
}

pub struct GlobalMemory<'a> {
    segments: Vec<Segment<'a>>,
    /// An atomic operation holds the lock for its 8 bytes.
    locks: [Mutex<()>; LOCKS],
}

fn share(bytes: &mut [u8]) -> &[AtomicU8] {
    // SAFETY: `AtomicU8` has the layout of `u8`, and the bytes stay exclusively borrowed while the result lives.
    unsafe { &*(std::ptr::from_mut(bytes) as *const [AtomicU8]) }
}

impl<'a> GlobalMemory<'a> {
    pub fn new(buffers: &'a mut [Buffer], variables: &'a [Variable], contents: &'a mut [Vec<u8>]) -> Self {
        let buffers =
            buffers.iter_mut().map(|buffer| Segment { name: buffer.name, bytes: share(buffer.bytes), writable: true });
        let variables = variables.iter().zip(contents).map(|(variable, contents)| Segment {
            name: &variable.name,
            bytes: share(contents),
            writable: variable.writable,
        });
        GlobalMemory { segments: buffers.chain(variables).collect(), locks: std::array::from_fn(|_| Mutex::default()) }
    }

    pub fn segment(&self, index: usize) -> Option<&Segment<'a>> {
        self.segments.get(index.checked_sub(address::FIRST_BUFFER)?)
    }

    pub fn lock(&self, address: u64) -> MutexGuard<'_, ()> {
        self.locks[address as usize / 8 % LOCKS].lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn read(from: &[AtomicU8], to: &mut [u8]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = from.load(Relaxed));
}

pub fn write(from: &[u8], to: &[AtomicU8]) {
    to.iter().zip(from).for_each(|(to, &from)| to.store(from, Relaxed));
}
