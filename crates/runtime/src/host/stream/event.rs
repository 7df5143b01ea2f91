//! Points in a stream, to wait for and to time.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::timeline::Milestone;
use crate::base::refuse;
use crate::{Result, Stream};

/// The point that a stream had reached when [`Stream::record`] was called.
///
/// ```
/// let device = isokern::Device::from_env()?;
/// let start = device.record()?;
/// let buffer = device.zeros::<f32>(1 << 20)?;
/// let time = device.record()?.elapsed_since(&start)?;
/// println!("cleared {} elements in {time:?}", buffer.len());
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Event {
    stream: Stream,
    milestone: Milestone,
}

impl Stream {
    /// Makes an event that happens when the work queued so far has finished.
    ///
    /// # Errors
    /// `NotCapturable` during a capture.
    pub fn record(&self) -> Result<Event> {
        self.logged(|| {
            self.forbid_capture("an event")?;
            Ok(Event { stream: self.clone(), milestone: self.timeline.record(true)? })
        })
    }

    /// Holds later work on this stream back until an event has happened. The host does not wait.
    ///
    /// # Errors
    /// `WrongDevice` for an event of another device, and `NotCapturable` during a capture.
    pub fn wait(&self, event: &Event) -> Result<()> {
        self.logged(|| {
            self.forbid_capture("a wait for an event")?;
            event.check_device(self)?;
            self.timeline.wait_for_event(&event.stream.timeline, &event.milestone)
        })
    }
}

impl Event {
    /// Waits until it has happened. Printed lines stay with the stream.
    ///
    /// # Errors
    /// `KernelFault` as for [`Stream::sync`], for the faults before the event.
    pub fn sync(&self) -> Result<()> {
        let Self { stream: Stream { timeline, .. }, milestone } = self;
        self.stream.logged(|| {
            timeline.synchronize_to(milestone)?;
            timeline.settle(milestone.number)?;
            timeline.ledger.lock().sync(timeline.point(milestone.number))
        })
    }

    /// Waits for both events, and gives the device's time between them; zero if `start` is the later.
    ///
    /// # Errors
    /// As for [`Event::sync`]; also `WrongDevice` if the events are of two devices.
    pub fn elapsed_since(&self, start: &Self) -> Result<Duration> {
        start.sync()?;
        self.sync()?;
        self.stream.logged(|| {
            start.check_device(&self.stream)?;
            self.milestone.event.since(&*start.milestone.event)
        })
    }

    fn check_device(&self, stream: &Stream) -> Result<()> {
        if !Arc::ptr_eq(&self.stream.device, &stream.device) {
            refuse!(
                WrongDevice,
                "the event was recorded on another device, `{}`",
                self.stream.device.info.id
            );
        }
        Ok(())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("stream", &self.stream).finish_non_exhaustive()
    }
}
