//! Runs the few kernels that `cpu` leaves to the interpreter, without its sanitizer.

use std::slice;

use isokern_compiler::interpreter::{Memory, Program, Settings};
use isokern_compiler::ir::{Access, Constant, Scalar};
use isokern_compiler::report::Outcome;

use crate::thread::WARP_SIZE;

/// # Safety
/// As for [`Program::run`](super::program::Program::run).
pub(super) unsafe fn run(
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
    program.run(&settings, groups, block, arguments, &mut memory.collect::<Vec<_>>())
}
