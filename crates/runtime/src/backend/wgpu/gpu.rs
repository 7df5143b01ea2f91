//! One adapter's device and queue, and the errors that come from them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use isokern_compiler::back::{self, Dialect, Dispatch, Quirks};
use isokern_compiler::front::{Fixed, Hardware};
use wgpu::{BufferUsages, ErrorFilter, Features as Wgpu};

use super::pipeline::Pipeline;
use super::receipts::{Commands, Receipts, Submission};
use super::staging::Staging;
use super::stream::WgpuStream;
use super::{fast_math, is_hardware, probe, quirks};
use crate::backend::generated::Generated;
use crate::backend::host_memory::{CAPACITY, Reservation};
use crate::backend::{ALIGNMENT, Context, Launch, Memory, Program, ProgramOptions, Stream, own};
use crate::base::{Lock, OnceMap, refuse};
use crate::{
    Backend, DeviceInfo, DeviceOptions, Error, Features, Inspection, Kernel, Limits, Reason, Result,
};

/// The argument block and the records each take one of a kernel's storage bindings.
const OWN_BINDINGS: u32 = 2;
/// Generated code counts a buffer's bytes in 32 bits.
const MOST_BYTES: u64 = u32::MAX as u64;
/// The pause between two looks at a submission, where wgpu cannot wait for it.
const PAUSE: Duration = Duration::from_micros(50);

pub(super) struct Gpu {
    pub link: Link,
    pub info: DeviceInfo,
    pub staging: Staging,
    pub timers: Lock<Vec<wgpu::QuerySet>>,
    /// The shader for unaligned copies and fills, and the source that it binds for a fill.
    pub byte_mover: OnceMap<(), (Pipeline, Storage)>,
    pub groups_per_dispatch: u32,
    pub adapter: wgpu::Adapter,
    pub quirks: Quirks,
    immediate_bytes: u32,
    /// How many buffers a shader may bind.
    slots: u32,
}

/// The device and its queue.
pub(super) struct Link {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    receipts: Receipts,
    /// Whether parts of a submission can fail by themselves, after which wgpu's own wait may never end.
    is_like_metal: bool,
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
        wanted.set(Wgpu::PASSTHROUGH_SHADERS, adapter.get_info().backend == wgpu::Backend::Vulkan);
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
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
            Error::new(Reason::DriverError, format!("{} does not open: {error}", adapter.get_info().name))
        })?;
        let loss = Arc::<OnceLock<_>>::default();
        let (on_loss, on_error) = (loss.clone(), loss.clone());
        device.set_device_lost_callback(move |_, message| drop(on_loss.set(lost(message))));
        // Nobody knows what work such an error has cost, so no later result can be trusted.
        device.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(lost(error)))));
        let receipts = catch_unwind(AssertUnwindSafe(|| Receipts::new(&device, is_like_metal)))
            .map_err(|_| lost("it could not make its first buffers"))?;
        Ok(Self { device, queue, receipts, is_like_metal, lost: loss })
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
    /// may be slow: a Vulkan or Direct3D wait ends when the device is lost, and a poll sees Metal's work end either way.
    pub fn wait(&self, submission: &Submission) -> Result<()> {
        if self.receipts.has_run_soon(submission, || self.poll(wgpu::PollType::Poll))? {
            return Ok(());
        }
        let submission_index = Some(submission.index.clone());
        self.poll(if self.is_like_metal {
            wgpu::PollType::Poll
        } else {
            wgpu::PollType::Wait { submission_index, timeout: None }
        })?;
        // Elsewhere than on Metal, only another thread's poll that has yet to run its callbacks leads here.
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

pub(super) struct Allocation {
    pub storage: Storage,
    /// A software adapter's memory is the host's.
    _reservation: Option<Reservation>,
}

impl Memory for Allocation {
    fn address(&self) -> Option<u64> {
        None
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Cached bind groups would keep the memory.
        self.storage.buffer.destroy();
    }
}

impl Gpu {
    pub fn open(adapter: &wgpu::Adapter, index: usize) -> Result<Self> {
        Self::new(Link::open(adapter, adapter.get_info().backend == wgpu::Backend::Metal)?, adapter, index)
    }

    pub fn new(link: Link, adapter: &wgpu::Adapter, index: usize) -> Result<Self> {
        let (about, limits, features) = (adapter.get_info(), link.device.limits(), link.device.features());
        // For a driver that compiles and cannot compute, such as wine's Direct3D 12.
        let is_probed = std::env::var_os("ISOKERN_TEST_UNPROBED").is_none();
        let found = if is_probed { probe::run(&link)? } else { probe::Findings::FLAWLESS };
        let quirks = quirks::of(&about, &found);
        // Code is generated for one width, and some drivers choose it anew for each shader.
        let widths = (about.subgroup_min_size, about.subgroup_max_size);
        let warp_size = found.subgroup_size.filter(|&size| !is_hardware(adapter) || widths == (size, size));
        let buffer_bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(MOST_BYTES);
        // On Metal the buffers' lengths take one of their slots.
        let slots = (limits.max_storage_buffers_per_shader_stage.min(limits.max_bindings_per_bind_group))
            .saturating_sub(link.is_like_metal.into());
        let info = DeviceInfo {
            id: format!("wgpu:{index}"),
            backend: Backend::Wgpu,
            architecture: architecture(about.backend, [about.vendor, about.device], &about.name),
            name: about.name,
            driver: format!("{} {}", about.driver, about.driver_info).trim().into(),
            is_hardware_gpu: is_hardware(adapter),
            compute_units: None,
            warp_size: warp_size.unwrap_or(1),
            limits: Limits {
                memory_bytes: CAPACITY.filter(|_| !is_hardware(adapter)),
                buffer_bytes: buffer_bytes - buffer_bytes % ALIGNMENT as u64,
                shared_bytes: limits.max_compute_workgroup_storage_size.into(),
                threads_per_block: limits.max_compute_invocations_per_workgroup,
                block_size: [
                    limits.max_compute_workgroup_size_x,
                    limits.max_compute_workgroup_size_y,
                    limits.max_compute_workgroup_size_z,
                ],
                grid_size: Limits::GRID_SIZE,
                buffers_per_launch: slots.saturating_sub(OWN_BINDINGS).min(Limits::MOST_BUFFERS),
                loop_iterations: found.loop_iterations,
            },
            features: Features {
                f64: features.contains(Wgpu::SHADER_F64 | Wgpu::SHADER_INT64),
                int64: features.contains(Wgpu::SHADER_INT64),
                atomic64: features.contains(Wgpu::SHADER_INT64 | Wgpu::SHADER_INT64_ATOMIC_ALL_OPS),
                warps: warp_size.is_some(),
                fence: false,
                forward_progress: false,
                subnormals: found.keeps_subnormals,
                native_fma: found.fuses,
                native_division: found.divides_exactly && found.keeps_subnormals,
                device_timer: features.contains(Wgpu::TIMESTAMP_QUERY),
            },
        };
        let mut gpu = Self {
            link,
            adapter: adapter.clone(),
            info,
            quirks,
            staging: Staging::default(),
            timers: Lock::default(),
            byte_mover: OnceMap::new(),
            slots,
            groups_per_dispatch: limits.max_compute_workgroups_per_dimension,
            immediate_bytes: if features.contains(Wgpu::IMMEDIATES) { limits.max_immediate_size } else { 0 },
        };
        let (hardware, target) = gpu.compiles_for();
        gpu.quirks.forces_fast_math = is_probed && fast_math::is_forced(&gpu.link, hardware, target)?;
        Ok(gpu)
    }

    /// The host has counted a kernel's own buffers, and left room for its arguments and records, but not for tables.
    pub fn check_slots(&self, kernel: &str, bindings: usize, has_immediates: bool) -> Result<()> {
        // Metal passes immediates as a buffer.
        let needed = bindings + usize::from(has_immediates && self.link.is_like_metal);
        let (id, most) = (&self.info.id, self.slots);
        if needed > most as usize {
            refuse!(
                TooManyBuffers,
                "with its constant tables kernel `{kernel}` binds {needed} buffers, and the limit on `{id}` is {most}"
            );
        }
        Ok(())
    }

    fn compiles_for(&self) -> (Hardware, back::Target) {
        let Features { f64, int64, atomic64, warps, fence, native_fma, native_division, .. } =
            self.info.features;
        let hardware = Hardware {
            has_math_library: false,
            divides_exactly: native_division,
            fuses: native_fma,
            reduces_angles: false,
        };
        let features = back::Features {
            f64,
            int64,
            atomic64,
            subgroups: warps,
            fence,
            immediate_bytes: self.immediate_bytes,
        };
        let warp_size = self.info.warp_size;
        let target = back::Target {
            dialect: Dialect::Wgsl,
            block: [1; 3],
            min_blocks: None,
            warp_size,
            features,
            quirks: self.quirks,
            aligned: true,
            coarsening: None,
            dispatch: Dispatch::WGSL,
        };
        (hardware, target)
    }
}

/// Stored tuning tables hold these names, so they must not follow wgpu's.
fn architecture(backend: wgpu::Backend, [vendor, device]: [u32; 2], name: &str) -> String {
    let api = match backend {
        wgpu::Backend::Vulkan => "vulkan",
        wgpu::Backend::Dx12 => "dx12",
        // Metal gives no ids.
        wgpu::Backend::Metal => {
            let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
            return format!("metal-{}", Vec::from_iter(words).join("-").to_ascii_lowercase());
        }
        _ => "other",
    };
    format!("{api}-{vendor:04x}-{device:04x}")
}

impl Context for Gpu {
    fn info(&self, _options: &DeviceOptions) -> DeviceInfo {
        self.info.clone()
    }

    fn program(
        &'static self,
        kernel: Kernel,
        fixed: &[Fixed],
        options: ProgramOptions,
    ) -> Result<Box<dyn Program>> {
        let (hardware, target) = self.compiles_for();
        Ok(Box::new(Generated::<Pipeline>::new(kernel, fixed, options, hardware, target, &self.info)?))
    }

    fn inspect(&self, launch: &Launch<'_>) -> Result<Inspection> {
        own::<Generated<Pipeline>>(launch.program).inspect(launch, Dispatch::WGSL)
    }

    fn allocate(&'static self, bytes: u64) -> Result<Box<dyn Memory>> {
        let reservation = (!self.info.is_hardware_gpu).then(|| Reservation::new(bytes)).transpose()?;
        Ok(Box::new(Allocation { storage: self.link.storage(bytes)?, _reservation: reservation }))
    }

    fn stream(&'static self, _options: &DeviceOptions) -> Result<Box<dyn Stream>> {
        Ok(Box::new(WgpuStream::new(self)))
    }

    fn check_alive(&self) -> Result<()> {
        self.link.check_alive()
    }
}

#[cfg(test)]
mod tests {
    use super::super::ADAPTERS;
    use super::*;

    #[test]
    fn each_mac_has_its_own_tuning() {
        assert_eq!(architecture(wgpu::Backend::Metal, [0, 0], "Apple M2 Pro"), "metal-apple-m2-pro");
        assert_eq!(architecture(wgpu::Backend::Metal, [0, 0], "Intel(R) Iris(TM)"), "metal-intel-r-iris-tm");
        assert_eq!(architecture(wgpu::Backend::Vulkan, [0x10de, 0x2335], "NVIDIA H200"), "vulkan-10de-2335");
    }

    #[test]
    fn metal_keeps_slots_for_immediates_and_lengths() {
        let Some(adapter) = ADAPTERS.first() else {
            return crate::__private::on_backend("wgpu", |_| ()).unwrap_or_default();
        };
        let gpu = Gpu::new(Link::open(adapter, true).unwrap(), adapter, 0).unwrap();
        let limits = adapter.limits();
        let all = limits.max_storage_buffers_per_shader_stage.min(limits.max_bindings_per_bind_group);
        assert_eq!(gpu.info.limits.buffers_per_launch, (all - 3).min(Limits::MOST_BUFFERS));
        let fits =
            |(bindings, has_immediates)| gpu.check_slots("k", bindings as usize, has_immediates).is_ok();
        assert_eq!(
            [(all - 2, true), (all - 1, true), (all - 1, false), (all, false)].map(fits),
            [true, false, true, false]
        );
    }
}
