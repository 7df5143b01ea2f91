//! The `wgpu` backend: WGSL on Vulkan, Metal or Direct3D 12.
//!
//! A device has one queue, which runs submissions in order. A stream gathers its commands into
//! submissions, so one stream waits for another just by having that one submit first.

mod batch;
mod event;
mod fast_math;
mod gpu;
mod link;
mod pipeline;
mod pipeline_cache;
mod probe;
mod quirks;
mod receipts;
mod spirv;
mod staging;
mod stream;
mod transfer;
#[cfg(any(windows, target_os = "linux"))]
mod vulkan;

use std::panic::catch_unwind;
use std::sync::LazyLock;

use wgpu::DeviceType;

use super::{Candidate, Context};
use crate::Result;
use crate::base::OnceMap;
use crate::base::refuse;
use gpu::Gpu;

/// Hardware first.
static ADAPTERS: LazyLock<Vec<wgpu::Adapter>> = LazyLock::new(|| {
    let find = || {
        let descriptor = wgpu::InstanceDescriptor {
            backends: wgpu::Backends::PRIMARY,
            flags: wgpu::InstanceFlags::empty(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        };
        let instance = wgpu::Instance::new(descriptor.with_env());
        pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY))
    };
    // wgpu panics on a platform for which it has no API.
    let mut adapters = catch_unwind(find).unwrap_or_default();
    adapters.sort_by_cached_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu => 2,
        DeviceType::Other | DeviceType::Cpu => 3,
    });
    adapters
});

fn is_hardware(adapter: &wgpu::Adapter) -> bool {
    !matches!(adapter.get_info().device_type, DeviceType::Other | DeviceType::Cpu)
}

pub(super) fn candidates() -> Result<Vec<Candidate>> {
    if ADAPTERS.is_empty() {
        refuse!(DriverMissing, "no Vulkan, Metal or Direct3D 12 driver offers an adapter");
    }
    Ok(ADAPTERS.iter().map(|adapter| Candidate { is_hardware_gpu: is_hardware(adapter) }).collect())
}

pub(super) fn context(index: usize) -> Result<&'static dyn Context> {
    Ok(gpu(index)?)
}

fn gpu(index: usize) -> Result<&'static Gpu> {
    static GPUS: OnceMap<usize, Gpu> = OnceMap::new();
    GPUS.get_or_make(index, || Gpu::open(&ADAPTERS[index], index))
}

#[cfg(test)]
mod tests {
    use crate::__private::on_backend;
    use crate::Reason;

    /// The loss lasts as long as the process, so any other unit test on `wgpu` opens a `Gpu` of its own.
    #[test]
    fn a_lost_device_gives_no_stale_data() {
        let Some(device) = on_backend("wgpu", Clone::clone) else { return };
        let mut buffer = device.upload(&[1_u32]).unwrap();
        device.sync().unwrap();
        device.fill(&mut buffer, 2).unwrap();

        super::gpu(0).unwrap().link.device.destroy();
        let errors = [
            buffer.to_vec().err(),
            device.sync().err(),
            device.zeros::<u32>(1).err(),
            device.fill(&mut buffer, 3).err(),
            crate::Device::open("wgpu").err(),
        ];
        assert_eq!(errors.map(|error| error.map(|error| error.reason())), [Some(Reason::DeviceLost); 5]);
    }
}
