//! A stream's launches, and what comes back from them.

use std::mem;
use std::sync::Arc;
use std::time::Instant;

use isokern_compiler::back::{Binding, Dispatch, records};
use isokern_compiler::ir::MathMode;
use smallvec::SmallVec;

use super::batch::Batch;
use super::event::WgpuEvent;
use super::gpu::Gpu;
use super::link::Link;
use super::pipeline::{Pipeline, Shader};
use super::transfer::storage;
use crate::backend::generated::{self, Generated, Listing};
use crate::backend::{ALIGNMENT, Event, Launch, Pattern, Report, Serial, Span, Stream, own, set_words};
use crate::base::Lock;
use crate::base::log::{self, Topic};
use crate::base::refuse;
use crate::{Reason, Result};

/// A launch of so many threads is worth a submission of its own, which starts it sooner.
const THREADS_WORTH_SUBMITTING: u64 = 1 << 22;
/// Half of what NVIDIA's driver takes.
const SAFE_LOCAL_BYTES: u64 = 8 << 10;

#[derive(Clone)]
pub(super) struct WgpuStream {
    pub gpu: &'static Gpu,
    pub batch: Arc<Lock<Batch>>,
}

impl WgpuStream {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self { gpu, batch: Arc::new(Lock::new(Batch::new(&gpu.link))) }
    }

    fn compile(
        &self,
        name: &str,
        listing: &Listing,
        argument_bytes: usize,
        math: MathMode,
    ) -> Result<Pipeline> {
        let (start, id) = (Instant::now(), &self.gpu.info.id);
        self.gpu.check_slots(name, listing.bindings.len(), listing.arguments_inline)?;
        let shader = Shader {
            name,
            text: &listing.text,
            entry: &listing.entry,
            bindings: &listing.bindings,
            tables: &listing.tables,
            argument_bytes: argument_bytes as u32,
            has_immediates: listing.arguments_inline,
            math,
        };
        // Which arrays count is up to the driver's optimiser, so a spare device takes the risk.
        if self.gpu.quirks.caps_local_arrays && listing.local_bytes > SAFE_LOCAL_BYTES {
            // SAFETY: the pipeline never runs.
            let trial = unsafe { Pipeline::new(&Link::open(&self.gpu.adapter, false)?, shader) };
            if trial.is_err_and(|error| error.reason() == Reason::DeviceLost) {
                let bytes = listing.local_bytes;
                refuse!(
                    UnsupportedKernel,
                    "the driver of `{id}` cannot compile kernel `{name}`, whose local arrays have {bytes} bytes; it takes \
                     about 15,000: use a buffer, or `cuda`"
                );
            }
        }
        // SAFETY: generated code checks every index that the user has not vouched for.
        let pipeline = unsafe { Pipeline::new(&self.gpu.link, shader)? };
        log::event(Topic::COMPILE_PROFILE, id, Some(name), |line| {
            line.field("stage", "pipeline").time(start.elapsed());
        });
        Ok(pipeline)
    }

    /// Waits for the gathered work if it may have left records, and moves them to the host.
    pub fn drain(&self, batch: &mut Batch) -> Result<()> {
        let Some(buffer) = batch.used_records() else { return Ok(()) };
        let contents = records::Contents::fetch(|bytes| {
            let len = bytes.end - bytes.start;
            let (landing, submission) = self.request(batch, &buffer, bytes.start, len)?;
            self.gpu.staging.collect(&self.gpu.link, landing, len, submission, <[u8]>::to_vec)
        })?;
        batch.may_have_records = false;
        batch.reports.extend(generated::decode(&contents));
        for bytes in contents.to_clear() {
            batch.encoder()?.clear_buffer(&buffer, bytes.start, Some(bytes.end - bytes.start));
        }
        Ok(())
    }
}

impl Stream for WgpuStream {
    unsafe fn launch(&self, mut launch: Launch<'_>) -> Result<Option<Serial>> {
        // A buffer is bound from an aligned byte, and the kernel is told where its elements start.
        let mut buffers = SmallVec::<[_; 16]>::new();
        for (&span, (parameter, _)) in launch.buffers.iter().zip(launch.program.signature().buffers()) {
            let offset = if span.len == 0 { 0 } else { span.offset };
            // Columns share bindings, so each is bound from the start of its allocation.
            let skipped = if parameter.allocation.is_some() { offset } else { offset % ALIGNMENT as u64 };
            set_words(launch.arguments, parameter.offset + 8, &[skipped as u32, 0]);
            buffers.push((storage(span), offset - skipped));
        }
        let (name, argument_bytes) = (launch.name, launch.arguments.len());
        let program = own::<Generated<Pipeline>>(launch.program);
        let pipeline = &program
            .module(&mut launch, Dispatch::WGSL, |listing| {
                self.compile(name, listing, argument_bytes, program.math())
            })?
            .compiled;

        let mut batch = self.batch.lock();
        let serial = batch.serials.take();
        generated::stamp(launch.arguments, serial);
        generated::in_parts(&mut launch, [self.gpu.groups_per_dispatch; 3], |arguments, groups| {
            batch.dispatch(pipeline, &buffers, arguments, groups)
        })?;
        if launch.groups.into_iter().chain(launch.block).map(u64::from).product::<u64>()
            >= THREADS_WORTH_SUBMITTING
        {
            batch.submit_unless_busy()?;
        }
        Ok(pipeline.bindings.contains(&Binding::Records).then_some(serial))
    }

    unsafe fn write(&self, from: *const u8, to: Span<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.upload(from, to) }
    }

    unsafe fn read(&self, from: Span<'_>, to: *mut u8) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.download(from, to) }
    }

    unsafe fn fill(&self, to: Span<'_>, pattern: Pattern) -> Result<()> {
        self.fill_span(to, pattern)
    }

    unsafe fn copy(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        self.copy_span(from, to)
    }

    fn record(&self, timed: bool) -> Result<Box<dyn Event>> {
        Ok(Box::new(WgpuEvent::record(self, timed)?))
    }

    fn wait(&self, event: &dyn Event) -> Result<()> {
        own::<WgpuEvent>(event).submit().map(drop)
    }

    fn synchronize(&self) -> Result<()> {
        let mut batch = self.batch.lock();
        let latest = batch.latest();
        // Fetching the records now puts their copy in the same submission as the work.
        self.drain(&mut batch)?;
        let unfinished = batch.submit_through(latest)?;
        drop(batch);
        unfinished.map_or(Ok(()), |submission| self.gpu.link.wait(&submission))
    }

    fn is_idle(&self) -> bool {
        self.batch.try_lock().is_some_and(|batch| batch.is_idle())
    }

    fn take_reports(&self) -> Result<Vec<Report>> {
        let mut batch = self.batch.lock();
        self.drain(&mut batch)?;
        Ok(mem::take(&mut batch.reports))
    }
}
