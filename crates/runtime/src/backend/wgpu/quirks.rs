//! Which driver has which fault.

use isokern_compiler::back::Quirks;

use super::probe::Findings;

const NVIDIA: u32 = 0x10de;

pub(super) fn of(adapter: &wgpu::AdapterInfo, found: &Findings) -> Quirks {
    let is_lavapipe = adapter.driver.starts_with("llvmpipe");
    let caps_loops = found.loop_iterations.is_some();
    let quirks = Quirks {
        caps_loops,
        // The lavapipe that has no cap has mended this too.
        loses_values_at_loop_exits: caps_loops,
        caps_nesting: is_lavapipe,
        misrounds_f64: is_lavapipe,
        flushes_in_fma: found.flushes_in_fma,
        tests_bits_as_floats: is_lavapipe && !found.keeps_subnormals,
        misrounds_u32: !found.converts_exactly,
        ..Quirks::default()
    };
    // NVK is Mesa's driver for NVIDIA's cards, and has a compiler of its own.
    let is_nvidias = adapter.vendor == NVIDIA && adapter.driver != "NVK";
    // The variable lets the tests reach those workarounds on any driver.
    if is_nvidias || std::env::var_os("ISOKERN_TEST_NVIDIA_QUIRKS").is_some() {
        quirks.with_nvidia_shaders()
    } else {
        quirks
    }
}
