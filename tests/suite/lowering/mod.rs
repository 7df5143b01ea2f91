//! What the translation to CUDA, HIP and WGSL has to get right, as kernels on every device.

mod arithmetic;
mod control;
mod fast_math;
mod functions;
mod memory;
mod source;
mod speed;
mod unrolling;

use isokern::{Kernel, Reason, Target};

use crate::support;

/// Compiles a kernel with NVRTC and hipRTC, which need no device.
fn compiles(kernel: Kernel) {
    let targets = [
        (Target::Cuda, "nvrtc", "sm_90"),
        (Target::Hip, "hiprtc", "gfx90a"),
        (Target::Hip, "hiprtc", "gfx942"),
        (Target::Hip, "hiprtc", "gfx1100"),
    ];
    for (target, compiler, architecture) in targets {
        match kernel.compile_for(target, architecture) {
            Ok(code) => assert!(code.starts_with(b"\x7fELF"), "no machine code for {architecture}"),
            Err(error) if matches!(error.reason(), Reason::CompilerMissing | Reason::BackendDisabled) => {
                support::skip(compiler, error.message());
            }
            Err(error) => panic!("{architecture}: {error}"),
        }
    }
}
