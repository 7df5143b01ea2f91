//! Uploads from ordinary memory, through pinned chunks of our own.
//!
//! The driver could stage them too, but on one core; and if the source happened to be pinned, it
//! would still be reading it after the call had returned.

use std::collections::VecDeque;

use super::api::{Address, Handle};
use super::gpu::Gpu;
use super::resources::{DriverEvent, PinnedMemory};
use crate::Result;
use crate::backend::{Event, host_memory};
use crate::host::Lock;

/// For each size of chunk in bytes, how many may be in flight before an upload waits for the oldest.
const CLASSES: [(usize, usize); 3] = [(64 << 10, 64), (1 << 20, 16), (16 << 20, 4)];

struct Chunk {
    memory: PinnedMemory,
    copied: DriverEvent,
}

/// The chunks of each class, oldest first.
#[derive(Default)]
pub(super) struct Staging([Lock<VecDeque<Chunk>>; CLASSES.len()]);

impl Staging {
    /// Has finished with `from` when it returns.
    ///
    /// # Safety
    /// Both ranges are valid for `len` bytes, and `to` stays so until the stream has reached this point.
    pub unsafe fn upload(
        gpu: &'static Gpu,
        from: *const u8,
        to: Address,
        len: usize,
        stream: Handle,
    ) -> Result<()> {
        let class = CLASSES.iter().position(|&(size, _)| len <= size).unwrap_or(CLASSES.len() - 1);
        let size = CLASSES[class].0;
        for offset in (0..len).step_by(size) {
            let (chunk, len) = (Self::idle_chunk(gpu, class)?, size.min(len - offset));
            let start = chunk.memory.start();
            // SAFETY: the caller's promise; and the chunk is not used again before its event.
            let queued = unsafe {
                host_memory::copy(from.add(offset), start, len);
                let queued = gpu.call("upload", |api| (api.upload)(to + offset as u64, start, len, stream));
                queued.and(chunk.copied.record(stream))
            };
            gpu.staging.0[class].lock().push_back(chunk);
            queued?;
        }
        Ok(())
    }

    fn idle_chunk(gpu: &'static Gpu, class: usize) -> Result<Chunk> {
        let (size, most) = CLASSES[class];
        let mut chunks = gpu.staging.0[class].lock();
        let is_full = chunks.len() >= most;
        let oldest = chunks.pop_front_if(|oldest| is_full || oldest.copied.has_happened());
        drop(chunks);
        match oldest {
            Some(chunk) => chunk.copied.synchronize().map(|()| chunk),
            None => {
                Ok(Chunk { memory: PinnedMemory::new(gpu, size)?, copied: DriverEvent::new(gpu, false)? })
            }
        }
    }
}
