//! Streams, and the trait that lets a device stand in for one.

pub(super) mod capture;
pub(super) mod command;
pub(super) mod event;
pub(super) mod graph;
pub(super) mod output;
pub(super) mod timeline;

use std::fmt;
use std::sync::Arc;

use self::capture::Recorder;
use self::timeline::Timeline;
use super::device::DeviceState;
use super::memory::block::Extent;
use crate::base::log;
use crate::base::refuse;
use crate::{Device, Result};

mod sealed {
    use super::{Arc, Device, Stream};

    pub trait Sealed {}

    impl Sealed for Stream {}
    impl Sealed for Device {}
    impl<Q: Sealed + ?Sized> Sealed for &Q {}
    impl<Q: Sealed + ?Sized> Sealed for Arc<Q> {}
}

/// Where work can be queued: a [`Stream`], or a [`Device`] for its default stream. It is sealed.
pub trait Queue: sealed::Sealed {
    /// The stream that takes the work.
    fn stream(&self) -> &Stream;
}

impl Queue for Stream {
    fn stream(&self) -> &Stream {
        self
    }
}

impl Queue for Device {
    fn stream(&self) -> &Stream {
        &self.stream
    }
}

impl<Q: Queue + ?Sized> Queue for &Q {
    fn stream(&self) -> &Stream {
        (**self).stream()
    }
}

impl<Q: Queue + ?Sized> Queue for Arc<Q> {
    fn stream(&self) -> &Stream {
        (**self).stream()
    }
}

/// A sequence of work on a device. Its clones are the same stream.
///
/// Work on different streams may overlap. Where it shares a buffer and one side writes it, the side
/// that was queued later waits, with no event from the caller.
///
/// Queueing waits only when the host is thousands of launches ahead of the device.
///
/// Dropping the last clone waits for its work. A fault that no call has returned then goes to standard error.
///
/// ```
/// let device = isokern::Device::from_env()?;
/// let (first, second) = (device.create_stream()?, device.create_stream()?);
/// let input = first.upload(&[1_u32, 2])?;
/// let mut output = second.zeros(2)?;
/// second.copy(&input, &mut output)?; // waits for the upload
/// assert_eq!(output.to_vec()?, [1, 2]);
/// # Ok::<(), isokern::Error>(())
/// ```
#[derive(Clone)]
pub struct Stream {
    pub(super) device: Arc<DeviceState>,
    pub(super) timeline: Arc<Timeline>,
    /// Set on the stream that a capture hands out: work is noted here, not queued.
    pub(super) recorder: Option<Arc<Recorder>>,
    pub(super) _owner: Option<Arc<Owner>>,
}

/// Shared by the clones of a stream, or of the device whose default stream it is. Buffers keep the timeline
/// itself alive for longer, but nobody can sync it any more.
pub(super) struct Owner(pub Arc<Timeline>);

impl Drop for Owner {
    fn drop(&mut self) {
        // A lost device has been the error of every call that reached it.
        if let Err(error) = self.0.close()
            && let Some(fault) = error.fault()
        {
            let message =
                format!("a stream was dropped with a fault that no call returned: {}", error.message());
            log::alert(&self.0.device_id, Some(fault.kernel), Some(error.reason()), &message);
        }
    }
}

impl Stream {
    pub(super) fn new(device: Arc<DeviceState>, timeline: Arc<Timeline>) -> Self {
        Self { device, timeline, recorder: None, _owner: None }
    }

    pub(super) fn owning(device: Arc<DeviceState>, owner: Arc<Owner>) -> Self {
        Self { device, timeline: owner.0.clone(), recorder: None, _owner: Some(owner) }
    }

    /// The device that it runs on.
    pub fn device(&self) -> Device {
        Device::from_state(self.device.clone())
    }

    /// Waits for the work queued so far, and prints the lines that its kernels printed.
    ///
    /// The error has the faults before it that nobody has been given: those of the stream's launches, and those
    /// in the data or before the events that it has waited for. A thread also gets the faults of its own launches
    /// that another thread's sync took first. The stream stays usable.
    ///
    /// # Errors
    /// `KernelFault` for those faults, and `NotCapturable` during a capture.
    pub fn sync(&self) -> Result<()> {
        self.logged(|| {
            self.forbid_capture("`sync`")?;
            let end = self.timeline.finish()?;
            self.timeline.print_lines();
            self.timeline.ledger.lock().sync(end)
        })
    }

    /// Runs the body of a public method, and logs its error.
    pub(super) fn logged<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        log::outcome(&self.device.info.id, None, || {
            self.device.context.check_alive()?;
            body()
        })
    }

    pub(super) fn check_owns(&self, extent: &Extent, what: impl fmt::Display) -> Result<()> {
        let pool = extent.pool();
        if !Arc::ptr_eq(pool, &self.device.pool) && !Arc::ptr_eq(pool, &self.device.pinned_pool) {
            let (here, there) = (&self.device.info.id, &pool.device_id);
            let another = if here == there { "another opening of " } else { "" };
            refuse!(WrongDevice, "{what} belongs to {another}`{there}`, and cannot be used on this `{here}`");
        }
        Ok(())
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("device", &self.device.info.id).finish_non_exhaustive()
    }
}
