//! A stream's buffer for faults and printed lines.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use isokern_compiler::back::records::{self, Contents};

use super::api::Address;
use super::gpu::Gpu;
use super::resources::{DeviceMemory, PinnedMemory};
use crate::Result;
use crate::backend::{Pattern, Span, Stream};

/// Kernels write their records to device memory, and raise an alarm in host memory. So a sync that
/// has nothing to report copies nothing.
pub(super) struct Records {
    pub memory: DeviceMemory,
    alarm: PinnedMemory,
    pub alarm_address: Address,
}

impl Records {
    /// Queues their first clearing on `stream`.
    pub fn new(gpu: &'static Gpu, stream: &dyn Stream) -> Result<Self> {
        let (memory, alarm) = (DeviceMemory::new(gpu, records::BYTES)?, PinnedMemory::new(gpu, 4)?);
        let records = Self { memory, alarm_address: alarm.device_address()?, alarm };
        records.alarm().store(0, SeqCst);
        records.clear(stream, 0..records::BYTES)?;
        Ok(records)
    }

    fn alarm(&self) -> &AtomicU32 {
        // SAFETY: pinned memory is aligned, and the host accesses this word only through here.
        unsafe { AtomicU32::from_ptr(self.alarm.start().cast()) }
    }

    fn span(&self, bytes: Range<u64>) -> Span<'_> {
        Span { memory: &self.memory, offset: bytes.start, len: bytes.end - bytes.start }
    }

    fn clear(&self, stream: &dyn Stream, bytes: Range<u64>) -> Result<()> {
        // SAFETY: the range lies within the records, and the stream waits for its work before it drops them.
        unsafe { stream.fill(self.span(bytes), Pattern::Byte(0)) }
    }

    /// If a kernel has raised the alarm, waits for the stream and empties the records. No kernel may be queued
    /// during the call.
    pub fn take(&self, stream: &dyn Stream) -> Result<Option<Contents>> {
        if self.alarm().load(SeqCst) == 0 {
            return Ok(None);
        }
        let contents = Contents::fetch(|range| {
            let span = self.span(range);
            let mut bytes = vec![0; span.len as usize];
            // SAFETY: the range lies within the records, and the read ends before it returns.
            unsafe { stream.read(span, bytes.as_mut_ptr()) }.map(|()| bytes)
        })?;
        contents.to_clear().try_for_each(|range| self.clear(stream, range))?;
        self.alarm().store(0, SeqCst);
        Ok(Some(contents))
    }
}
