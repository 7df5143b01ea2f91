//! WGSL to SPIR-V, through the disk cache.
//!
//! wgpu would do the same in every process, and naga's time grows with the square of a shader's length.

use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::Features;

use crate::backend::generated::disk_cache::{self, Key};

/// A shader without checks of naga's own, for a Vulkan device with these features. `None` if the
/// text is invalid there.
pub(super) fn translate(text: &str, features: Features) -> Option<Vec<u32>> {
    let key = Key::in_this_build(&("SPIR-V", features, text));
    if let Some(bytes) = key.and_then(disk_cache::load) {
        return Some(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect());
    }
    let module = naga::front::wgsl::parse_str(text).ok()?;
    let info = Validator::new(ValidationFlags::all(), capabilities(features)).validate(&module).ok()?;
    let words = spv::write_vec(&module, &info, &options(features), None).ok()?;
    key.inspect(|&key| disk_cache::store(key, bytemuck::cast_slice(&words)));
    Some(words)
}

fn capabilities(features: Features) -> Capabilities {
    let granted = [
        (Features::SHADER_F64, Capabilities::FLOAT64),
        (Features::SHADER_INT64, Capabilities::SHADER_INT64),
        (Features::SHADER_INT64_ATOMIC_ALL_OPS, Capabilities::SHADER_INT64_ATOMIC_ALL_OPS),
        (Features::SHADER_INT64_ATOMIC_MIN_MAX, Capabilities::SHADER_INT64_ATOMIC_MIN_MAX),
        (Features::SUBGROUP, Capabilities::SUBGROUP),
        (Features::SUBGROUP_BARRIER, Capabilities::SUBGROUP_BARRIER),
        (Features::IMMEDIATES, Capabilities::IMMEDIATES),
    ];
    granted
        .into_iter()
        .filter(|&(feature, _)| features.contains(feature))
        .map(|(_, capability)| capability)
        .collect()
}

fn options(features: Features) -> spv::Options<'static> {
    let unchecked = BoundsCheckPolicy::Unchecked;
    spv::Options {
        // Subgroups came with Vulkan 1.1, which takes this version.
        lang_version: if features.contains(Features::SUBGROUP) { (1, 3) } else { (1, 0) },
        flags: spv::WriterFlags::empty(),
        // Our bindings count up from 0, so wgpu gives Vulkan the same numbers.
        fake_missing_bindings: true,
        bounds_check_policies: BoundsCheckPolicies {
            index: unchecked,
            buffer: unchecked,
            image_load: unchecked,
            binding_array: unchecked,
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        ..Default::default()
    }
}
