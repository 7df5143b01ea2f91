//! Fixes the width of a pipeline's subgroups, which AMD's and Intel's drivers otherwise choose for each shader.
//!
//! wgpu has no way to ask for a width. So its device gets a function of ours in the place of
//! `vkCreateComputePipelines`, which adds the request.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use ash::vk;

const CREATE_PIPELINES: &CStr = c"vkCreateComputePipelines";
/// What most kernels are written for.
const PREFERRED_WIDTH: u32 = 32;

/// The loader's, which serves every device.
static ORIGINAL: OnceLock<vk::PFN_vkCreateComputePipelines> = OnceLock::new();

thread_local! {
    static WIDTH: Cell<Option<u32>> = const { Cell::new(None) };
}

/// A width that the driver can be held to, in blocks of up to `threads`.
pub(super) fn choose(has: &vk::PhysicalDeviceSubgroupSizeControlProperties<'_>, threads: u32) -> Option<u32> {
    if !has.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE) {
        return None;
    }
    let least = threads.div_ceil(has.max_compute_workgroup_subgroups.max(1)).next_power_of_two();
    let width = PREFERRED_WIDTH.min(has.max_subgroup_size).max(has.min_subgroup_size).max(least);
    (width <= has.max_subgroup_size).then_some(width)
}

/// Gives that width, if any, to the pipeline that `create` makes on this thread.
pub(in crate::backend::wgpu) fn with_width<T>(width: Option<u32>, create: impl FnOnce() -> T) -> T {
    WIDTH.set(width);
    let made = create();
    WIDTH.set(None);
    made
}

/// # Safety
/// `device` is of `instance`, and that is of `loader`.
pub(super) unsafe fn load(loader: &ash::Entry, instance: &ash::Instance, device: vk::Device) -> ash::Device {
    // SAFETY: the caller's promise; and a function of this name has this type.
    unsafe {
        if let Some(original) = loader.get_instance_proc_addr(instance.handle(), CREATE_PIPELINES.as_ptr()) {
            ORIGINAL.get_or_init(|| {
                std::mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateComputePipelines>(original)
            });
        }
        let find = |name: &CStr| {
            if name == CREATE_PIPELINES {
                return create_pipelines as *const c_void;
            }
            instance
                .get_device_proc_addr(device, name.as_ptr())
                .map_or(std::ptr::null(), |it| it as *const c_void)
        };
        ash::Device::load_with(find, device)
    }
}

/// # Safety
/// As for `vkCreateComputePipelines`.
unsafe extern "system" fn create_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    descriptions: *const vk::ComputePipelineCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    let Some(original) = ORIGINAL.get() else { return vk::Result::ERROR_INITIALIZATION_FAILED };
    let Some(width) = WIDTH.take().filter(|_| count == 1) else {
        // SAFETY: the caller's promise.
        return unsafe { original(device, cache, count, descriptions, allocator, pipelines) };
    };
    let mut request =
        vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(width);
    // SAFETY: the caller's promise; and `choose` has found that the device grants this request.
    unsafe {
        let mut description = *descriptions;
        description.stage.flags &= !vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE;
        description.stage = description.stage.push_next(&mut request);
        original(device, cache, 1, &description, allocator, pipelines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_width_is_32_if_the_driver_and_its_largest_block_allow() {
        let width = |least, most, subgroups| {
            let has = vk::PhysicalDeviceSubgroupSizeControlProperties::default()
                .required_subgroup_size_stages(vk::ShaderStageFlags::COMPUTE)
                .min_subgroup_size(least)
                .max_subgroup_size(most)
                .max_compute_workgroup_subgroups(subgroups);
            choose(&has, 1024)
        };
        assert_eq!(
            [width(32, 64, u32::MAX), width(8, 32, 64), width(4, 16, 64)],
            [Some(32), Some(32), Some(16)]
        );
        assert_eq!([width(64, 64, 16), width(16, 64, 16), width(8, 8, 32)], [Some(64), Some(64), None]);
        assert_eq!(choose(&Default::default(), 1024), None);
    }
}
