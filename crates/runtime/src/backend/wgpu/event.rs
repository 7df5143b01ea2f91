//! Events, which are points among a stream's submissions, with a timestamp if they are timed.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use wgpu::BufferUsages;

use super::receipts::Submission;
use super::stream::WgpuStream;
use crate::backend::{Event, Stream, own};
use crate::{Reason, Result};

pub(super) struct WgpuEvent {
    stream: WgpuStream,
    submission: u64,
    clock: Clock,
}

enum Clock {
    Host(Instant),
    Device { timer: wgpu::QuerySet, ticks: OnceLock<u64> },
}

impl WgpuEvent {
    /// Submits nothing, so that a timed launch shares a submission with the events around it.
    pub fn record(stream: &WgpuStream, timed: bool) -> Result<Self> {
        let gpu = stream.gpu;
        let clock = if timed && gpu.info.features.device_timer {
            let descriptor =
                wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 1 };
            let create = || {
                gpu.link.call("create a timer", Reason::DriverError, || {
                    gpu.link.device.create_query_set(&descriptor)
                })
            };
            let kept = gpu.timers.lock().pop();
            let timer = kept.map_or_else(create, Ok)?;
            stream.batch.lock().commands()?.write_timestamp(&timer);
            Clock::Device { timer, ticks: OnceLock::new() }
        } else {
            if timed {
                stream.synchronize()?;
            }
            Clock::Host(Instant::now())
        };
        let submission = stream.batch.lock().latest();
        Ok(Self { stream: stream.clone(), submission, clock })
    }

    /// Puts the work before the event on the queue. `None` if it is known to have finished.
    pub fn submit(&self) -> Result<Option<Submission>> {
        self.stream.batch.lock().submit_through(self.submission)
    }

    fn ticks(&self, timer: &wgpu::QuerySet, ticks: &OnceLock<u64>) -> Result<u64> {
        if let Some(&ticks) = ticks.get() {
            return Ok(ticks);
        }
        let gpu = self.stream.gpu;
        let resolved = gpu.link.buffer(8, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
        let mut batch = self.stream.batch.lock();
        batch.encoder()?.resolve_query_set(timer, 0..1, &resolved, 0);
        let (landing, submission) = self.stream.request(&mut batch, &resolved, 0, 8)?;
        drop(batch);
        let value = gpu.staging.collect(&gpu.link, landing, 8, submission, bytemuck::pod_read_unaligned)?;
        Ok(*ticks.get_or_init(|| value))
    }
}

impl Event for WgpuEvent {
    fn synchronize(&self) -> Result<()> {
        self.submit()?.map_or(Ok(()), |submission| self.stream.gpu.link.wait(&submission))
    }

    fn since(&self, start: &dyn Event) -> Result<Duration> {
        let start = own::<Self>(start);
        match (&start.clock, &self.clock) {
            (Clock::Host(start), Clock::Host(end)) => Ok(end.saturating_duration_since(*start)),
            (Clock::Device { timer: first, ticks: then }, Clock::Device { timer, ticks }) => {
                let ticks = self.ticks(timer, ticks)?.saturating_sub(start.ticks(first, then)?);
                let period = f64::from(self.stream.gpu.link.queue.get_timestamp_period());
                Ok(Duration::from_nanos((ticks as f64 * period) as u64))
            }
            _ => unreachable!("the timed events of one device use one clock"),
        }
    }
}

impl Drop for WgpuEvent {
    fn drop(&mut self) {
        // A timer that was never read may still be waiting to be written.
        if let Clock::Device { timer, ticks } = &self.clock
            && ticks.get().is_some()
        {
            self.stream.gpu.timers.lock().push(timer.clone());
        }
    }
}
