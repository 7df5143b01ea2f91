//! The driver's objects, each released when it is dropped.
//!
//! A release fails only on a lost device, where nothing is left to release, so its error is ignored.

use std::ptr;
use std::time::Duration;

use super::api::{Address, EVENT_DISABLE_TIMING, HOST_PORTABLE_AND_MAPPED, Handle};
use super::gpu::Gpu;
use crate::Result;
use crate::backend::host_memory::Reservation;
use crate::backend::{Event, Memory, own};

const SPARE_EVENTS: usize = 256;

pub(super) struct DeviceMemory {
    pub address: Address,
    /// `None` if it is someone else's.
    owner: Option<&'static Gpu>,
}

impl DeviceMemory {
    pub fn new(gpu: &'static Gpu, bytes: u64) -> Result<Self> {
        let mut address = 0;
        let action = format!("allocate {bytes} bytes, of a limit of {}", gpu.info.limits.buffer_bytes);
        // SAFETY: the pointer is to a local.
        gpu.call(&action, |api| unsafe { (api.allocate)(&mut address, bytes as usize) })?;
        Ok(Self { address, owner: Some(gpu) })
    }

    pub fn borrowed(address: Address) -> Self {
        Self { address, owner: None }
    }

    pub fn is_borrowed(&self) -> bool {
        self.owner.is_none()
    }
}

impl Memory for DeviceMemory {
    fn address(&self) -> Option<u64> {
        Some(self.address)
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        if let Some(gpu) = self.owner {
            // SAFETY: it is ours, and its owner has waited for the work that uses it.
            let _ = gpu.call("free memory", |api| unsafe { (api.free)(self.address) });
        }
    }
}

pub(super) struct PinnedMemory {
    gpu: &'static Gpu,
    address: usize,
    _reservation: Reservation,
}

impl PinnedMemory {
    pub fn new(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        let (reservation, mut start) = (Reservation::new(bytes as u64)?, ptr::null_mut());
        // SAFETY: the pointer is to a local.
        gpu.call(&format!("pin {bytes} bytes of host memory"), |api| unsafe {
            (api.allocate_host)(&mut start, bytes, HOST_PORTABLE_AND_MAPPED)
        })?;
        Ok(Self { gpu, address: start.expose_provenance(), _reservation: reservation })
    }

    pub fn start(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.address)
    }

    /// Where kernels see it.
    pub fn device_address(&self) -> Result<Address> {
        let mut address = 0;
        // SAFETY: it was allocated as mapped.
        self.gpu.call("map host memory", |api| unsafe { (api.map_host)(&mut address, self.start(), 0) })?;
        Ok(address)
    }
}

impl Memory for PinnedMemory {
    fn address(&self) -> Option<u64> {
        Some(self.address as u64)
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        // SAFETY: it is ours, and its owner has waited for the work that uses it.
        let _ = self.gpu.call("free pinned memory", |api| unsafe { (api.free_host)(self.start()) });
    }
}

pub(super) struct DriverEvent {
    gpu: &'static Gpu,
    pub handle: Handle,
    is_timed: bool,
}

impl DriverEvent {
    pub fn new(gpu: &'static Gpu, timed: bool) -> Result<Self> {
        if !timed && let Some(handle) = gpu.spare_events.lock().pop() {
            return Ok(Self { gpu, handle, is_timed: false });
        }
        let (mut handle, flags) = (0, if timed { 0 } else { EVENT_DISABLE_TIMING });
        // SAFETY: the pointer is to a local.
        gpu.call("create an event", |api| unsafe { (api.create_event)(&mut handle, flags) })?;
        Ok(Self { gpu, handle, is_timed: timed })
    }

    /// # Safety
    /// `stream` is a stream of the same device.
    pub unsafe fn record(&self, stream: Handle) -> Result<()> {
        // SAFETY: the caller's promise.
        self.gpu.call("record an event", |api| unsafe { (api.record_event)(self.handle, stream) })
    }

    pub fn has_happened(&self) -> bool {
        // SAFETY: the event lives.
        self.gpu.is_ready(|api| unsafe { (api.query_event)(self.handle) })
    }
}

impl Event for DriverEvent {
    fn synchronize(&self) -> Result<()> {
        // SAFETY: the event lives.
        self.gpu.call("wait for an event", |api| unsafe { (api.sync_event)(self.handle) })
    }

    fn since(&self, start: &dyn Event) -> Result<Duration> {
        let (mut milliseconds, start) = (0.0, own::<Self>(start).handle);
        // SAFETY: both events live.
        self.gpu.call("time events", |api| unsafe {
            (api.elapsed_time)(&mut milliseconds, start, self.handle)
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for DriverEvent {
    fn drop(&mut self) {
        // A stream that waits for it waits for the record before that call, so recording it again is harmless.
        if !self.is_timed
            && let mut spare = self.gpu.spare_events.lock()
            && spare.len() < SPARE_EVENTS
        {
            return spare.push(self.handle);
        }
        // SAFETY: it is ours. The driver keeps an event that is still pending until it happens.
        let _ = self.gpu.call("destroy an event", |api| unsafe { (api.destroy_event)(self.handle) });
    }
}
