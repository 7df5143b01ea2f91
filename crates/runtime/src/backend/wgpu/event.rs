//! Events, which are points among a stream's submissions, with a timestamp if they are timed.

use std::sync::{Arc, OnceLock};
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
    Device(Arc<Timer>),
}

pub(super) struct Timer {
    query: wgpu::QuerySet,
    ticks: OnceLock<u64>,
}

/// So many timers are fetched along with the one that is asked for.
const MOST_UNREAD: usize = 255;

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
            let timer = Arc::new(Timer { query: kept.map_or_else(create, Ok)?, ticks: OnceLock::new() });
            let mut batch = stream.batch.lock();
            batch.commands()?.write_timestamp(&timer.query);
            if batch.unread_timers.len() == MOST_UNREAD {
                batch.unread_timers.pop_front();
            }
            batch.unread_timers.push_back(Arc::downgrade(&timer));
            Clock::Device(timer)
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

    /// Fetches the stream's other timers too, since each trip to the device waits for all its work.
    fn ticks(&self, timer: &Arc<Timer>) -> Result<u64> {
        const STRIDE: u64 = wgpu::QUERY_RESOLVE_BUFFER_ALIGNMENT;
        if let Some(&ticks) = timer.ticks.get() {
            return Ok(ticks);
        }
        let (gpu, mut batch) = (self.stream.gpu, self.stream.batch.lock());
        let others =
            batch.unread_timers.drain(..).filter_map(|it| it.upgrade()).filter(|it| !Arc::ptr_eq(it, timer));
        let timers = Vec::from_iter([timer.clone()].into_iter().chain(others));
        let len = timers.len() as u64 * STRIDE;
        let resolved = gpu.link.buffer(len, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
        let encoder = batch.encoder()?;
        (0..)
            .zip(&timers)
            .for_each(|(place, it)| encoder.resolve_query_set(&it.query, 0..1, &resolved, place * STRIDE));
        let (landing, submission) = self.stream.request(&mut batch, &resolved, 0, len)?;
        drop(batch);
        gpu.staging.collect(&gpu.link, landing, len, submission, |bytes| {
            let ticks_at = |place: usize| {
                *timers[place]
                    .ticks
                    .get_or_init(|| bytemuck::pod_read_unaligned(&bytes[place * STRIDE as usize..][..8]))
            };
            (1..timers.len()).for_each(|place| _ = ticks_at(place));
            ticks_at(0)
        })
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
            (Clock::Device(first), Clock::Device(timer)) => {
                let ticks = self.ticks(timer)?.saturating_sub(start.ticks(first)?);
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
        if let Clock::Device(timer) = &self.clock
            && timer.ticks.get().is_some()
        {
            self.stream.gpu.timers.lock().push(timer.query.clone());
        }
    }
}
