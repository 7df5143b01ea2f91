//! The stream of `cpu` and `check`, which is synchronous: work runs inside the call that queues it.

use std::mem::{self, MaybeUninit};
use std::time::{Duration, Instant};

use isokern_compiler::report::Outcome;

use super::bulk;
use super::host_memory::CAPACITY;
use super::serial::Serials;
use super::{Event, Launch, MOST_LINES, Pattern, Report, Serial, Span, Stream, own};
use crate::base::Lock;
use crate::base::workers;
use crate::{Backend, DeviceInfo, Features, Limits, Result};

/// Long fills are shared out over the cores in such pieces.
const FILLED_PIECE: usize = 1 << 20;

/// The part in which `cpu` and `check` differ.
pub(super) trait Executor: Send + Sync {
    /// # Safety
    /// As for [`Stream::launch`].
    unsafe fn run(&self, launch: Launch<'_>) -> Result<Outcome>;

    fn note_written(&self, _span: Span<'_>) {}

    fn note_unwritten(&self, _span: Span<'_>) -> Result<()> {
        Ok(())
    }

    fn note_copied(&self, _from: Span<'_>, _to: Span<'_>) -> Result<()> {
        Ok(())
    }
}

pub(super) struct SynchronousStream<E> {
    executor: E,
    pending: Lock<Pending>,
}

#[derive(Default)]
struct Pending {
    reports: Vec<Report>,
    lines: usize,
    serials: Serials,
}

impl Pending {
    /// Keeps a bounded number of lines, however many launches there are.
    fn push(&mut self, kernel: &'static str, mut outcome: Outcome) -> Serial {
        let kept = outcome.lines.len().min(MOST_LINES - self.lines);
        outcome.dropped_lines += outcome.lines.drain(kept..).len() as u64;
        outcome.lines.shrink_to_fit();
        self.lines += kept;
        let serial = self.serials.take();
        self.reports.push(Report { kernel, serial, outcome });
        serial
    }
}

impl<E: Executor> SynchronousStream<E> {
    pub fn new(executor: E) -> Self {
        Self { executor, pending: Lock::default() }
    }
}

pub(super) fn pointer(span: Span<'_>) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(span.address().expect("host memory has an address") as usize)
}

fn fill_with<T: Copy + Send + Sync>(cells: &mut [MaybeUninit<T>], value: T) {
    let value = MaybeUninit::new(value);
    if size_of_val(cells) <= 2 * FILLED_PIECE {
        cells.fill(value);
    } else {
        let pieces = cells.chunks_mut(FILLED_PIECE / size_of::<T>());
        let (helpers, pieces) = (pieces.len().min(workers::cores()), Lock::new(pieces));
        let next = || pieces.lock().next();
        workers::run(helpers as u64, &|| std::iter::from_fn(next).for_each(|piece| piece.fill(value)));
    }
}

impl<E: Executor> Stream for SynchronousStream<E> {
    unsafe fn launch(&self, launch: Launch<'_>) -> Result<Option<Serial>> {
        let kernel = launch.name;
        // SAFETY: the conditions are the same.
        let outcome = unsafe { self.executor.run(launch)? };
        let has_report = outcome.fault.is_some() || !outcome.lines.is_empty() || outcome.dropped_lines > 0;
        Ok(has_report.then(|| self.pending.lock().push(kernel, outcome)))
    }

    unsafe fn write(&self, from: *const u8, to: Span<'_>) -> Result<()> {
        // SAFETY: both sides are valid for the span's length, and we alone use the span.
        unsafe { bulk::copy(from, pointer(to), to.len as usize) };
        self.executor.note_written(to);
        Ok(())
    }

    unsafe fn read(&self, from: Span<'_>, to: *mut u8) -> Result<()> {
        // SAFETY: both sides are valid for the span's length, and nothing writes the span.
        unsafe { bulk::copy(pointer(from), to, from.len as usize) };
        Ok(())
    }

    unsafe fn fill(&self, to: Span<'_>, pattern: Pattern) -> Result<()> {
        use std::slice::from_raw_parts_mut;
        let (start, len) = (pointer(to), to.len as usize);
        // SAFETY: we alone use the span. Words are filled as bytes, since wrapped memory need not be aligned to them.
        unsafe {
            match pattern {
                Pattern::Byte(byte) => fill_with(from_raw_parts_mut(start.cast(), len), byte),
                Pattern::Word(word) => {
                    fill_with(from_raw_parts_mut(start.cast(), len / 4), word.to_ne_bytes())
                }
            }
        }
        self.executor.note_written(to);
        Ok(())
    }

    unsafe fn copy(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        // SAFETY: the spans are equally long and lie in different allocations.
        unsafe { bulk::copy(pointer(from), pointer(to), to.len as usize) };
        self.executor.note_copied(from, to)
    }

    fn discard(&self, span: Span<'_>) -> Result<()> {
        self.executor.note_unwritten(span)
    }

    fn record(&self, _timed: bool) -> Result<Box<dyn Event>> {
        Ok(Box::new(Moment(Instant::now())))
    }

    fn wait(&self, _event: &dyn Event) -> Result<()> {
        Ok(())
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn is_idle(&self) -> bool {
        true
    }

    fn take_reports(&self) -> Result<Vec<Report>> {
        let mut pending = self.pending.lock();
        pending.lines = 0;
        Ok(mem::take(&mut pending.reports))
    }
}

struct Moment(Instant);

impl Event for Moment {
    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn since(&self, start: &dyn Event) -> Result<Duration> {
        Ok(self.0.saturating_duration_since(own::<Self>(start).0))
    }
}

/// Describes a device that runs on the host. Its limits are those of the largest GPUs, so that what
/// runs on one of those runs here, and what runs on none fails here first.
pub(super) fn describe(backend: Backend, name: String, compute_units: u32, warp_size: u32) -> DeviceInfo {
    DeviceInfo {
        id: backend.name().into(),
        backend,
        name,
        architecture: std::env::consts::ARCH.into(),
        driver: concat!("isokern ", env!("CARGO_PKG_VERSION")).into(),
        is_hardware_gpu: false,
        compute_units: Some(compute_units),
        warp_size,
        limits: Limits {
            memory_bytes: *CAPACITY,
            buffer_bytes: CAPACITY.unwrap_or(isize::MAX as u64),
            shared_bytes: 256 << 10,
            threads_per_block: 1024,
            block_size: [1024; 3],
            grid_size: Limits::GRID_SIZE,
            buffers_per_launch: Limits::MOST_BUFFERS,
            loop_iterations: None,
        },
        features: Features { forward_progress: false, ..Features::ALL },
    }
}
