//! WGSL to SPIR-V, through the disk cache.
//!
//! wgpu would do the same in every process, and naga's time grows with the square of a shader's length.

use std::collections::HashSet;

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
    let words = without_cleared_arrays(&spv::write_vec(&module, &info, &options(features), None).ok()?);
    key.inspect(|&key| disk_cache::store(key, bytemuck::cast_slice(&words)));
    Some(words)
}

/// WGSL clears each local array, though a kernel uses only what it has written. Lavapipe takes seconds to compile
/// that for a few hundred words.
fn without_cleared_arrays(module: &[u32]) -> Vec<u32> {
    const HEADER_WORDS: usize = 5;
    // An instruction's first word holds its length and its opcode.
    const TYPE_ARRAY: u32 = 4 << 16 | 28;
    const CONSTANT_NULL: u32 = 3 << 16 | 46;
    const VARIABLE: u32 = 4 << 16 | 59;
    const INITIALISED_VARIABLE: u32 = 5 << 16 | 59;
    const FUNCTION_STORAGE: u32 = 7;

    let (header, mut rest) = module.split_at(HEADER_WORDS);
    let (mut words, mut arrays) = (header.to_vec(), HashSet::new());
    while let Some(instruction) = rest.first().and_then(|first| rest.split_off(..(first >> 16) as usize)) {
        match *instruction {
            [TYPE_ARRAY, id, ..] => _ = arrays.insert(id),
            [CONSTANT_NULL, ty, id] if arrays.contains(&ty) => _ = arrays.insert(id),
            [INITIALISED_VARIABLE, ty, id, FUNCTION_STORAGE, value] if arrays.contains(&value) => {
                words.extend([VARIABLE, ty, id, FUNCTION_STORAGE]);
                continue;
            }
            _ => {}
        }
        words.extend(instruction);
    }
    words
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_array_loses_its_initialiser_and_nothing_else_does() {
        let text = "var<private> table: array<u32, 4>;
            @compute @workgroup_size(1) fn main() { var i: u32; var own: array<u32, 4>; own[i] = table[i]; }";
        let module = naga::front::wgsl::parse_str(text).unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).unwrap();
        let words = spv::write_vec(&module, &info, &options(Features::empty()), None).unwrap();
        assert_eq!(without_cleared_arrays(&words).len(), words.len() - 1);
    }
}
