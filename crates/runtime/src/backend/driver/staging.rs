//! Uploads from ordinary memory, through pinned chunks of our own.
//!
//! The driver could stage them too, but on one core; and if the source happened to be pinned, it
//! would still be reading it after the call had returned.

use std::collections::VecDeque;

use super::api::{Address, Handle};
use super::gpu::Gpu;
use super::resources::{DriverEvent, PinnedMemory};
use super::uncached;
use crate::Result;
use crate::backend::{ALIGNMENT, Event, bulk};
use crate::base::Lock;

/// For each size of chunk in bytes, how many may be in flight before an upload waits for the oldest.
const CLASSES: [(usize, usize); 3] = [(SHARED_BYTES, 16), (2 << 20, 8), (16 << 20, 4)];
/// An event costs as much as a small upload, so a stream's small uploads share a chunk and its event.
const SHARED_BYTES: usize = 512 << 10;

struct Chunk {
    class: usize,
    memory: PinnedMemory,
    used: usize,
    copied: DriverEvent,
}

/// A device's chunks of each class, oldest first.
#[derive(Default)]
pub(super) struct Staging([Lock<VecDeque<Chunk>>; CLASSES.len()]);

impl Staging {
    fn idle_chunk(gpu: &'static Gpu, class: usize) -> Result<Chunk> {
        let (size, most) = CLASSES[class];
        let mut chunks = gpu.staging.0[class].lock();
        let is_full = chunks.len() >= most;
        let oldest = chunks.pop_front_if(|oldest| is_full || oldest.copied.has_happened());
        drop(chunks);
        match oldest {
            Some(chunk) => chunk.copied.synchronize().map(|()| Chunk { used: 0, ..chunk }),
            None => {
                let (memory, copied) = (PinnedMemory::new(gpu, size)?, DriverEvent::new(gpu, false)?);
                Ok(Chunk { class, memory, used: 0, copied })
            }
        }
    }
}

/// One stream's uploads. The stream closes it before it ends.
pub(super) struct Uploader {
    gpu: &'static Gpu,
    stream: Handle,
    /// The chunk that small uploads are filling.
    shared: Lock<Option<Chunk>>,
}

impl Uploader {
    pub fn new(gpu: &'static Gpu, stream: Handle) -> Self {
        Self { gpu, stream, shared: Lock::default() }
    }

    /// Has finished with `from` when it returns.
    ///
    /// # Safety
    /// Both ranges are valid for `len` bytes, those at `from` are initialised, and
    /// `to` stays so until the stream has reached this point.
    pub unsafe fn upload(&self, from: *const u8, to: Address, len: usize) -> Result<()> {
        if len <= SHARED_BYTES {
            let mut shared = self.shared.lock();
            shared
                .take_if(|chunk| chunk.used + len > SHARED_BYTES)
                .map_or(Ok(()), |full| self.retire(full))?;
            let chunk = shared.take().map_or_else(|| Staging::idle_chunk(self.gpu, 0), Ok)?;
            // SAFETY: the caller's promise; and the chunk has room.
            return unsafe { self.send(shared.insert(chunk), from, to, len) };
        }
        let class = CLASSES.iter().position(|&(size, _)| len <= size).unwrap_or(CLASSES.len() - 1);
        let size = CLASSES[class].0;
        (0..len).step_by(size).try_for_each(|offset| {
            let mut chunk = Staging::idle_chunk(self.gpu, class)?;
            // SAFETY: the caller's promise; and the chunk is empty.
            let sent = unsafe {
                self.send(&mut chunk, from.add(offset), to + offset as u64, size.min(len - offset))
            };
            sent.and(self.retire(chunk))
        })
    }

    /// # Safety
    /// As for [`Uploader::upload`], and the chunk has room for `len` more bytes.
    unsafe fn send(&self, chunk: &mut Chunk, from: *const u8, to: Address, len: usize) -> Result<()> {
        let start = chunk.memory.start().wrapping_add(chunk.used);
        chunk.used += len.next_multiple_of(ALIGNMENT);
        // SAFETY: the caller's promise; and these bytes are not used again before the chunk's event.
        unsafe {
            bulk::copy_with(uncached::mover(), from, start, len);
            self.gpu.call("upload", |api| (api.upload)(to, start, len, self.stream))
        }
    }

    fn retire(&self, chunk: Chunk) -> Result<()> {
        // SAFETY: the stream lives.
        let recorded = unsafe { chunk.copied.record(self.stream) };
        self.gpu.staging.0[chunk.class].lock().push_back(chunk);
        recorded
    }

    /// Gives its chunk back to the device.
    pub fn close(&self) -> Result<()> {
        self.shared.lock().take().map_or(Ok(()), |chunk| self.retire(chunk))
    }
}
