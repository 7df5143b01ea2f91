//! Runs the few kernels that `cpu` leaves to the interpreter, without its sanitizer.

use std::slice;

use isokern_compiler::interpreter::{Memory, Program, Settings};
use isokern_compiler::ir::{Access, Constant, Kernel, Scalar, Shape, Space};
use isokern_compiler::report::Outcome;

use crate::thread::WARP_SIZE;

/// The written buffers that hold enums with fields, by their number.
pub(super) fn overlaid_buffers(kernel: &Kernel) -> impl Iterator<Item = (u32, &Shape)> {
    let regions = kernel.regions.iter().filter(|region| region.shape.overlay_word().is_some());
    regions.filter_map(|region| match region.space {
        Space::Buffer(number) if !kernel.is_read_only(&region.space) => Some((number, &region.shape)),
        _ => None,
    })
}

/// # Safety
/// As for [`Program::run`](super::program::Program::run).
pub(super) unsafe fn run(
    kernel: &Kernel,
    program: &Program,
    groups: [u32; 3],
    block: [u32; 3],
    arguments: &[u8],
    buffers: &[*mut u8],
) -> Outcome {
    let memory = program.kernel().signature.buffers().zip(buffers).map(|((parameter, buffer), &start)| {
        let size = (Constant::read(Scalar::U64, &arguments[parameter.offset as usize..]).bits
            * buffer.element_size) as usize;
        // SAFETY: The buffer has this size, and if the kernel may write it, nothing else has it.
        unsafe {
            match buffer.access {
                _ if size == 0 => Memory::Write { bytes: &mut [], written: None },
                Access::Read => Memory::Read { bytes: slice::from_raw_parts(start, size), written: None },
                _ => Memory::Write { bytes: slice::from_raw_parts_mut(start, size), written: None },
            }
        }
    });
    let settings =
        Settings { warp_size: WARP_SIZE, step_limit: u64::MAX, sanitize: false, ..Settings::default() };
    let mut memory = Vec::from_iter(memory);
    let outcome = program.run(&settings, groups, block, arguments, &mut memory);
    // Lanes run in lockstep, so a race may have mixed two variants. Native code must never see such a value.
    for (number, shape) in overlaid_buffers(kernel) {
        if let Memory::Write { bytes, .. } = &mut memory[number as usize] {
            shape.repair(bytes);
        }
    }
    outcome
}
