//! WGSL to SPIR-V, with what WGSL cannot say, through the disk cache.
//!
//! wgpu would do the same in every process, and naga's time grows with the square of a shader's length.

mod float_controls;
mod memory;
mod module;

use isokern_compiler::ir::MathMode;
use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use wgpu::Features;

pub(super) use self::float_controls::FloatControls;
use self::module::Module;
use crate::backend::generated::disk_cache::{self, Key};

/// A shader without checks of naga's own, for a Vulkan device with these features. `None` if the
/// text is invalid there.
pub(super) fn translate(
    text: &str,
    features: Features,
    controls: &FloatControls,
    math: MathMode,
) -> Option<Vec<u32>> {
    let key = Key::in_this_build(&("SPIR-V", features, controls, math, text));
    if let Some(bytes) = key.and_then(disk_cache::load) {
        return Some(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect());
    }
    let parsed = naga::front::wgsl::parse_str(text).ok()?;
    let mut module = written_by_naga(&parsed, features)?;
    memory::leave_arrays_uncleared(&mut module);
    memory::narrow_buffers(&mut module, &parsed);
    memory::declare_aliases(&mut module);
    controls.impose(&mut module, math);
    let words = module.words();
    key.inspect(|&key| disk_cache::store(key, bytemuck::cast_slice(&words)));
    Some(words)
}

fn written_by_naga(module: &naga::Module, features: Features) -> Option<Module> {
    let info = Validator::new(ValidationFlags::all(), capabilities(features)).validate(module).ok()?;
    Module::read(&spv::write_vec(module, &info, &options(features), None).ok()?)
}

fn capabilities(features: Features) -> Capabilities {
    let granted = [
        (Features::SHADER_F64, Capabilities::FLOAT64),
        (Features::SHADER_INT64, Capabilities::SHADER_INT64),
        (Features::SHADER_INT64_ATOMIC_ALL_OPS, Capabilities::SHADER_INT64_ATOMIC_ALL_OPS),
        (Features::SHADER_INT64_ATOMIC_MIN_MAX, Capabilities::SHADER_INT64_ATOMIC_MIN_MAX),
        (Features::SHADER_FLOAT32_ATOMIC, Capabilities::SHADER_FLOAT32_ATOMIC),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_array_loses_its_initialiser_and_nothing_else_does() {
        let text = "var<private> table: array<u32, 4>;
            @compute @workgroup_size(1) fn main() { var i: u32; var own: array<u32, 4>; own[i] = table[i]; }";
        let mut module =
            written_by_naga(&naga::front::wgsl::parse_str(text).unwrap(), Features::empty()).unwrap();
        let before = module.words().len();
        memory::leave_arrays_uncleared(&mut module);
        assert_eq!(module.words().len(), before - 1);
    }
}
