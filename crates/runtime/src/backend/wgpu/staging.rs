//! Buffers that the host can map, through which large uploads and all downloads go. Mapping fresh
//! memory costs more than copying it, so they are reused.

use std::collections::VecDeque;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use wgpu::{BufferUsages, MapMode};

use super::link::Link;
use super::receipts::Submission;
use crate::base::Lock;
use crate::{Reason, Result};

pub(super) const CHUNK_BYTES: u64 = 16 << 20;
/// The size of the download buffers for records and other small reads.
const SMALL_BYTES: u64 = 256 << 10;
/// So many upload chunks take turns, so that the host fills one while the device copies another.
const UPLOAD_CHUNKS: usize = 3;

#[derive(Default)]
pub(super) struct Staging {
    /// Oldest first, each with the submission that copies from it.
    uploads: Lock<VecDeque<(wgpu::Buffer, Option<Submission>)>>,
    downloads: Lock<Vec<wgpu::Buffer>>,
}

impl Staging {
    /// A chunk whose first `len` bytes `fill` has written.
    pub fn filled(&self, link: &Link, len: u64, fill: impl FnOnce(*mut u8)) -> Result<wgpu::Buffer> {
        let mut uploads = self.uploads.lock();
        let oldest = if uploads.len() >= UPLOAD_CHUNKS { uploads.pop_front() } else { None };
        drop(uploads);
        let (chunk, submission) = match oldest {
            Some(oldest) => oldest,
            None => (link.buffer(CHUNK_BYTES, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?, None),
        };
        map(link, &chunk, MapMode::Write, len, submission)?;
        let mut view =
            link.call("map a buffer", Reason::DriverError, || chunk.get_mapped_range_mut(..len))?;
        fill(view.slice(..).as_raw_element_ptr().as_ptr());
        drop(view);
        chunk.unmap();
        Ok(chunk)
    }

    pub fn retire(&self, chunk: wgpu::Buffer, submission: Option<Submission>) {
        self.uploads.lock().push_back((chunk, submission));
    }

    /// Somewhere to copy up to [`CHUNK_BYTES`] to.
    pub fn landing(&self, link: &Link, len: u64) -> Result<wgpu::Buffer> {
        let size = if len <= SMALL_BYTES { SMALL_BYTES } else { CHUNK_BYTES };
        let mut downloads = self.downloads.lock();
        let kept =
            downloads.iter().position(|buffer| buffer.size() == size).map(|at| downloads.swap_remove(at));
        drop(downloads);
        kept.map_or_else(|| link.buffer(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST), Ok)
    }

    /// Waits for the submission that copies to a landing, and reads its first `len` bytes.
    pub fn collect<T>(
        &self,
        link: &Link,
        landing: wgpu::Buffer,
        len: u64,
        submission: Option<Submission>,
        read: impl FnOnce(&[u8]) -> T,
    ) -> Result<T> {
        map(link, &landing, MapMode::Read, len, submission)?;
        let value =
            read(&link.call("map a buffer", Reason::DriverError, || landing.get_mapped_range(..len))?);
        landing.unmap();
        self.downloads.lock().push(landing);
        Ok(value)
    }
}

fn map(
    link: &Link,
    buffer: &wgpu::Buffer,
    mode: MapMode,
    len: u64,
    last_use: Option<Submission>,
) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    buffer.map_async(mode, ..len, move |result| _ = sender.send(result));
    last_use.map_or(Ok(()), |submission| link.wait(&submission))?;
    let mut patience = Duration::ZERO;
    loop {
        // The callback runs in a poll, which may be another thread's.
        match receiver.recv_timeout(patience) {
            Ok(result) => return result.map_err(|error| link.lose(error)),
            Err(RecvTimeoutError::Timeout) => link.poll(wgpu::PollType::Poll)?,
            Err(RecvTimeoutError::Disconnected) => return Err(link.lose("a buffer was never mapped")),
        }
        patience = Duration::from_micros(100);
    }
}
