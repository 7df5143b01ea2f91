//! Opens a Vulkan device for wgpu, with the features that wgpu does not ask for, and finds what its shaders can be told.

pub(super) mod subgroups;

use ash::khr::shader_float_controls2;
use ash::vk;
use wgpu::hal::api::Vulkan;

use super::link::Extras;
use super::spirv::FloatControls;

type Opened = Result<(wgpu::Device, wgpu::Queue, Extras), Box<dyn std::error::Error>>;

/// `None` if the adapter is not Vulkan's, or is of a version before 1.2.
pub(super) fn open(adapter: &wgpu::Adapter, descriptor: &wgpu::DeviceDescriptor<'_>) -> Option<Opened> {
    // SAFETY: nothing of the adapter's is destroyed.
    let raw = unsafe { adapter.as_hal::<Vulkan>() }?;
    let version = raw.physical_device_capabilities().properties().api_version;
    (version.min(raw.shared_instance().instance_api_version()) >= vk::API_VERSION_1_2)
        .then(|| open_raw(adapter, &raw, descriptor))
}

fn open_raw(
    adapter: &wgpu::Adapter,
    raw: &wgpu::hal::vulkan::Adapter,
    descriptor: &wgpu::DeviceDescriptor<'_>,
) -> Opened {
    let wgpu::DeviceDescriptor { required_features: features, required_limits, memory_hints, .. } =
        descriptor;
    let (instance, card) = (raw.shared_instance().raw_instance(), raw.raw_physical_device());

    let (mut bytes, mut halves) = Default::default();
    let mut offered = vk::PhysicalDeviceFeatures2::default()
        .push_next::<vk::PhysicalDevice8BitStorageFeatures>(&mut bytes)
        .push_next::<vk::PhysicalDevice16BitStorageFeatures>(&mut halves);
    let (mut floats, mut widths) = Default::default();
    let mut properties = vk::PhysicalDeviceProperties2::default()
        .push_next::<vk::PhysicalDeviceFloatControlsProperties>(&mut floats);
    // wgpu offers subgroups only where their width can be controlled.
    let has_subgroups = features.contains(wgpu::Features::SUBGROUP);
    if has_subgroups {
        properties = properties.push_next::<vk::PhysicalDeviceSubgroupSizeControlProperties>(&mut widths);
    }
    // SAFETY: the card is of this instance, and has each of these structs.
    unsafe {
        instance.get_physical_device_features2(card, &mut offered);
        instance.get_physical_device_properties2(card, &mut properties);
    }
    // The extension implies its feature. It needs the later SPIR-V that a device with subgroups gets.
    let has_flags =
        has_subgroups && raw.physical_device_capabilities().supports_extension(shader_float_controls2::NAME);
    let extras = Extras {
        float_controls: float_controls(&floats, has_flags),
        subgroup_width: subgroups::choose(&widths, required_limits.max_compute_invocations_per_workgroup),
        narrow_buffers: bytes.storage_buffer8_bit_access & halves.storage_buffer16_bit_access == vk::TRUE,
    };

    let mut extensions = raw.required_device_extensions(*features);
    extensions.extend(has_flags.then_some(shader_float_controls2::NAME));
    let names = Vec::from_iter(extensions.iter().map(|name| name.as_ptr()));
    let mut enabled = raw.physical_device_features(&extensions, *features);
    bytes =
        vk::PhysicalDevice8BitStorageFeatures::default().storage_buffer8_bit_access(extras.narrow_buffers);
    halves =
        vk::PhysicalDevice16BitStorageFeatures::default().storage_buffer16_bit_access(extras.narrow_buffers);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let description =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
    let mut description =
        enabled.add_to_device_create(description).push_next(&mut bytes).push_next(&mut halves);
    let mut flags = vk::PhysicalDeviceShaderFloatControls2FeaturesKHR::default().shader_float_controls2(true);
    if has_flags {
        description = description.push_next(&mut flags);
    }
    // SAFETY: the device has the extensions, the features and the queue that wgpu would have given it.
    let (device, queue) = unsafe {
        let handle = instance.create_device(card, &description, None)?.handle();
        let device = subgroups::load(raw.shared_instance().entry(), instance, handle);
        let opened =
            raw.device_from_raw(device, None, &extensions, *features, required_limits, memory_hints, 0, 0)?;
        adapter.create_device_from_hal(opened, descriptor)?
    };
    Ok((device, queue, extras))
}

/// Every width that has a mode gets it, since many drivers cannot set one alone. NVIDIA's offers to keep only 16-bit
/// subnormals, and then keeps the others too.
fn float_controls(has: &vk::PhysicalDeviceFloatControlsProperties<'_>, has_flags: bool) -> FloatControls {
    let widths = |has: [vk::Bool32; 3]| (0..3).filter(|&i| has[i] == vk::TRUE).map(|i| 16 << i).collect();
    FloatControls {
        special_values: widths([
            has.shader_signed_zero_inf_nan_preserve_float16,
            has.shader_signed_zero_inf_nan_preserve_float32,
            has.shader_signed_zero_inf_nan_preserve_float64,
        ]),
        subnormals: widths([
            has.shader_denorm_preserve_float16,
            has.shader_denorm_preserve_float32,
            has.shader_denorm_preserve_float64,
        ]),
        has_flags,
    }
}
