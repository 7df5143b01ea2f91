//! A Vulkan driver's machine code for one shader, kept in the disk cache. The driver's own cache may be off, too
//! small, or without a folder, as in a container.

use std::hash::Hash;

use crate::backend::generated::disk_cache::{self, Key};

/// A driver that saves nothing gives only its own header and wgpu's.
const HEADER_BYTES: usize = 96;

/// Lends `create` a cache, which holds what an earlier process made of this `shader`.
pub(super) fn with_cache(
    device: &wgpu::Device,
    shader: impl Hash,
    create: impl FnOnce(Option<&wgpu::PipelineCache>) -> wgpu::ComputePipeline,
) -> wgpu::ComputePipeline {
    let features = device.features();
    let key = features
        .contains(wgpu::Features::PIPELINE_CACHE)
        .then(|| Key::in_this_build(&(device.adapter_info(), features, shader)));
    let Some(key) = key.flatten() else { return create(None) };
    let stored = disk_cache::load(key);
    let descriptor = wgpu::PipelineCacheDescriptor { label: None, data: stored.as_deref(), fallback: true };
    // SAFETY: the checksum shows that the data is what `get_data` gave, for this adapter and driver.
    let cache = unsafe { device.create_pipeline_cache(&descriptor) };
    let pipeline = create(Some(&cache));
    if stored.is_none()
        && let Some(data) = cache.get_data().filter(|data| data.len() > HEADER_BYTES)
    {
        disk_cache::store(key, &data);
    }
    pipeline
}
