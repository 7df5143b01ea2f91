//! One adapter's device and queue, and the errors that come from them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use wgpu::{BufferUsages, ErrorFilter, Features as Wgpu};

use super::receipts::{Commands, Receipts, Submission};
use super::spirv::FloatControls;
use crate::{Error, Reason, Result};

/// The pause between two looks at a submission.
const PAUSE: Duration = Duration::from_micros(50);

/// What a Vulkan device does for shaders beyond WGSL.
#[derive(Default)]
pub(super) struct Extras {
    pub float_controls: FloatControls,
    /// The width that a shader with subgroups is held to.
    pub subgroup_width: Option<u32>,
    pub narrow_buffers: bool,
}

fn open(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor<'_>,
) -> Result<(wgpu::Device, wgpu::Queue, Extras), Box<dyn std::error::Error>> {
    #[cfg(any(windows, target_os = "linux"))]
    if descriptor.required_features.contains(Wgpu::PASSTHROUGH_SHADERS)
        && let Some(opened) = super::vulkan::open(adapter, descriptor)
    {
        return opened;
    }
    let (device, queue) = pollster::block_on(adapter.request_device(descriptor))?;
    Ok((device, queue, Extras::default()))
}

/// The device and its queue.
pub(super) struct Link {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub extras: Extras,
    receipts: Receipts,
    /// Whether parts of a submission can fail by themselves, after which wgpu's own wait may never end.
    pub is_like_metal: bool,
    lost: Arc<OnceLock<Error>>,
}

const NOT_RUN: &str =
    "its driver has dropped queued work, as a watchdog does when a kernel takes some seconds";

fn lost(cause: impl std::fmt::Display) -> Error {
    Error::new(Reason::DeviceLost, format!("the wgpu device is lost: {cause}"))
}

impl Link {
    pub fn open(adapter: &wgpu::Adapter, is_like_metal: bool) -> Result<Self> {
        let mut wanted = Wgpu::SHADER_F64
            | Wgpu::SHADER_INT64
            | Wgpu::SHADER_INT64_ATOMIC_ALL_OPS
            | Wgpu::SHADER_INT64_ATOMIC_MIN_MAX
            | Wgpu::SUBGROUP
            | Wgpu::SUBGROUP_BARRIER
            | Wgpu::IMMEDIATES
            | Wgpu::PIPELINE_CACHE
            | Wgpu::TIMESTAMP_QUERY;
        let on_vulkan = Wgpu::PASSTHROUGH_SHADERS | Wgpu::SHADER_FLOAT32_ATOMIC;
        wanted.set(on_vulkan, adapter.get_info().backend == wgpu::Backend::Vulkan);
        // So that the tests can reach what the poorest driver gets.
        if std::env::var_os("ISOKERN_TEST_BARE_WGPU").is_some() {
            wanted = Wgpu::empty();
        }
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("isokern"),
            required_features: adapter.features() & wanted,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue, extras) = open(adapter, &descriptor).map_err(|error| {
            Error::new(Reason::DriverError, format!("{} does not open: {error}", adapter.get_info().name))
        })?;
        let loss = Arc::<OnceLock<_>>::default();
        let (on_loss, on_error) = (loss.clone(), loss.clone());
        device.set_device_lost_callback(move |_, message| drop(on_loss.set(lost(message))));
        // Nobody knows what work such an error has cost, so no later result can be trusted.
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(lost(error)))));
        let receipts = catch_unwind(AssertUnwindSafe(|| Receipts::new(&device, is_like_metal)))
            .map_err(|_| lost("it could not make its first buffers"))?;
        Ok(Self { device, queue, extras, receipts, is_like_metal, lost: loss })
    }

    pub fn check_alive(&self) -> Result<()> {
        self.lost.get().cloned().map_or(Ok(()), Err)
    }

    /// Gives up on the device, because queued work may not have run.
    pub fn lose(&self, cause: impl std::fmt::Display) -> Error {
        self.lost.get_or_init(|| lost(cause)).clone()
    }

    /// Makes calls into wgpu, and turns its errors and panics into ours. `action` completes "could not …".
    pub fn call<T>(
        &self,
        action: impl std::fmt::Display,
        refusal: Reason,
        calls: impl FnOnce() -> T,
    ) -> Result<T> {
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let result = catch_unwind(AssertUnwindSafe(calls));
        let errors = scopes.into_iter().rev().map(|scope| pollster::block_on(scope.pop()));
        let error = errors.fold(None, Option::or);
        self.check_alive()?;
        let failure = |reason, cause: &dyn std::fmt::Display| {
            Err(Error::new(reason, format!("wgpu could not {action}: {cause}")))
        };
        match (result, error) {
            (_, Some(wgpu::Error::OutOfMemory { .. })) => failure(Reason::OutOfMemory, &"out of memory"),
            (_, Some(error)) => failure(refusal, &error),
            (Err(_), None) => failure(refusal, &"it panicked"),
            (Ok(value), None) => Ok(value),
        }
    }

    pub fn buffer(&self, size: u64, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.call(format_args!("allocate {size} bytes"), Reason::DriverError, || {
            self.device.create_buffer(&descriptor)
        })
    }

    /// A buffer that kernels and copies can use.
    pub fn storage(&self, size: u64) -> Result<Storage> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let buffer =
            self.buffer(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        Ok(Storage { id: NEXT_ID.fetch_add(1, Relaxed), buffer })
    }

    pub fn commands(&self) -> Commands {
        self.receipts.commands(&self.device)
    }

    /// Submits what `finish` gives, which may call wgpu too.
    pub fn submit(&self, finish: impl FnOnce() -> Commands) -> Result<Submission> {
        let submit = || (self.receipts.submit(&self.device, &self.queue, finish()), self.receipts.check());
        match self.call("submit work", Reason::DriverError, submit) {
            Ok((submission, true)) => Ok(submission),
            Ok((_, false)) => Err(self.lose(NOT_RUN)),
            Err(error) => Err(self.lose(error.message())),
        }
    }

    /// As of the last submission or poll.
    pub fn has_run(&self, submission: &Submission) -> bool {
        self.receipts.has_run(submission)
    }

    /// Blocks until a submission has run, and runs the callbacks that are due. It sets no time limit, since a kernel
    /// may be slow: a poll fails once a Vulkan or Direct3D device is lost, and sees Metal's work end either way.
    pub fn wait(&self, submission: &Submission) -> Result<()> {
        if self.receipts.has_run_soon(submission, || self.poll(wgpu::PollType::Poll))? {
            return Ok(());
        }
        // wgpu's own wait keeps every other thread from submitting, which would leave a GPU idle.
        if self.is_like_metal || self.receipts.waits_eagerly {
            self.poll(wgpu::PollType::Poll)?;
        } else {
            self.poll(wgpu::PollType::Wait {
                submission_index: Some(submission.index.clone()),
                timeout: None,
            })?;
        }
        while !self.has_run(submission) {
            std::thread::sleep(PAUSE);
            self.poll(wgpu::PollType::Poll)?;
        }
        Ok(())
    }

    pub fn poll(&self, how: wgpu::PollType) -> Result<()> {
        match catch_unwind(AssertUnwindSafe(|| self.device.poll(how).map(|_| self.receipts.check()))) {
            Ok(Ok(true)) => self.check_alive(),
            Ok(Ok(false)) => Err(self.lose(NOT_RUN)),
            Ok(Err(error)) => Err(self.lose(error)),
            Err(_) => Err(self.lose("waiting for it failed")),
        }
    }
}

#[derive(Clone)]
pub(super) struct Storage {
    /// Never used again, so it can stand for the buffer in a cache.
    pub id: u64,
    pub buffer: wgpu::Buffer,
}
