//! What an adapter can do, and what kernels are compiled for there.

use isokern_compiler::back::{self, Dialect, Dispatch, Quirks};
use isokern_compiler::front::{Fixed, Hardware};
use isokern_compiler::ir;
use wgpu::Features as Wgpu;

use super::link::{Link, Storage};
use super::pipeline::Pipeline;
use super::staging::Staging;
use super::stream::WgpuStream;
use super::{fast_math, is_hardware, probe, quirks};
use crate::backend::generated::Generated;
use crate::backend::host_memory::{CAPACITY, Reservation};
use crate::backend::repairs::repairs;
use crate::backend::{
    ALIGNMENT, Context, Launch, Memory, Program, ProgramOptions, Stream, compile_stage, own,
};
use crate::base::{Lock, OnceMap, refuse};
use crate::{Backend, DeviceInfo, DeviceOptions, Features, Inspection, Kernel, Limits, Result};

/// The argument block and the records each take one of a kernel's storage bindings.
const OWN_BINDINGS: u32 = 2;
/// Generated code counts a buffer's bytes in 32 bits.
const MOST_BYTES: u64 = u32::MAX as u64;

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
    exact_floats: bool,
    repairs: &'static [ir::Kernel],
    immediate_bytes: u32,
    /// How many buffers a shader may bind.
    slots: u32,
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
        let is_fixed = |&size: &u32| {
            link.extras.subgroup_width == Some(size)
                || (about.subgroup_min_size, about.subgroup_max_size) == (size, size)
                || !is_hardware(adapter)
        };
        let warp_size = found.subgroup_size.filter(is_fixed);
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
                // NVIDIA's cards have it in fact, but the primitives that rely on it are slower there through Vulkan.
                forward_progress: false,
                subnormals: found.keeps_subnormals,
                native_fma: found.fuses,
                native_division: found.divides_exactly && found.keeps_subnormals,
                device_timer: features.contains(Wgpu::TIMESTAMP_QUERY),
            },
        };
        let Features { f64, native_fma, native_division, subnormals, .. } = info.features;
        let mut gpu = Self {
            exact_floats: link.extras.float_controls.are_exact(f64),
            repairs: if native_division {
                &[]
            } else {
                compile_stage("float routines", || repairs(native_fma, subnormals))?
            },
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
        let is_disobeyed = |gpu: &Self| {
            let (hardware, target) = gpu.compiles_for();
            if is_probed { fast_math::changes_results(&gpu.link, hardware, target) } else { Ok(false) }
        };
        gpu.exact_floats = gpu.exact_floats && !is_disobeyed(&gpu)?;
        gpu.quirks.forces_fast_math = !gpu.exact_floats && is_disobeyed(&gpu)?;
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
        let Features { f64, int64, atomic64, warps, fence, native_fma, subnormals, .. } = self.info.features;
        let hardware = Hardware {
            has_math_library: false,
            fuses: native_fma,
            fma_flushes: match (subnormals, self.quirks.flushes_in_fma) {
                (false, _) => &[ir::Scalar::F32, ir::Scalar::F64],
                (true, true) => &[ir::Scalar::F32],
                (true, false) => &[],
            },
            reduces_angles: false,
        };
        let features = back::Features {
            f64,
            int64,
            atomic64,
            subgroups: warps,
            fence,
            immediate_bytes: self.immediate_bytes,
            exact_floats: self.exact_floats,
            subnormals,
            float_atomics: self.link.device.features().contains(Wgpu::SHADER_FLOAT32_ATOMIC),
            narrow_buffers: self.link.extras.narrow_buffers,
        };
        let warp_size = self.info.warp_size;
        let target = back::Target {
            dialect: Dialect::Wgsl,
            block: [1; 3],
            min_blocks: None,
            warp_size,
            features,
            quirks: self.quirks,
            repairs: self.repairs,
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

    /// Lavapipe frees a pipeline only at the next submission.
    fn free_dropped_programs(&self) {
        if !is_hardware(&self.adapter) {
            // A failure loses the device, which is the error of its next call.
            let _ = self.link.submit(|| self.link.commands()).and_then(|empty| self.link.wait(&empty));
        }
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
