//! The `cpu` backend, which runs a launch on every core: as the kernel's native form, or from its IR in vector lanes.

mod forms;
mod program;
mod schedule;
mod shares;
mod trial;
mod way;

use std::sync::LazyLock;

use isokern_compiler::front::Fixed;
use isokern_compiler::ir::Signature;
use isokern_compiler::lanes::WARP_SIZE;
use isokern_compiler::report::Outcome;
use smallvec::SmallVec;

use super::host_memory::BorrowedMemory;
use super::synchronous::{self, Executor, SynchronousStream};
use super::{Context, HostMemory, Launch, Memory, Program, ProgramOptions, Stream, compile_stage, own};
use crate::base::workers;
use crate::{Backend, DeviceInfo, DeviceOptions, Kernel, Result};

struct Cpu;

pub(super) fn context() -> &'static dyn Context {
    &Cpu
}

static MODEL: LazyLock<String> = LazyLock::new(|| {
    let text = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = text.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or("host processor", |(_, name)| name.trim()).into()
});

impl Context for Cpu {
    fn info(&self, _options: &DeviceOptions) -> DeviceInfo {
        let threads = workers::cores() as u32;
        synchronous::describe(Backend::Cpu, MODEL.clone(), threads, WARP_SIZE)
    }

    fn program(
        &'static self,
        kernel: Kernel,
        fixed: &[Fixed],
        options: ProgramOptions,
    ) -> Result<Box<dyn Program>> {
        Ok(Box::new(compile_stage(kernel.name(), || program::Program::new(kernel, fixed, options.math))?))
    }

    fn allocate(&'static self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(HostMemory::new(bytes)?))
    }

    unsafe fn wrap_memory(&'static self, address: u64, _bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(BorrowedMemory(address)))
    }

    fn stream(&'static self, _options: &DeviceOptions) -> Result<Box<dyn Stream>> {
        Ok(Box::new(SynchronousStream::new(Cpu)))
    }
}

impl Program for program::Program {
    fn signature(&self) -> &Signature {
        self.signature()
    }

    fn shared_bytes(&self) -> u64 {
        self.shared_bytes()
    }
}

impl Executor for Cpu {
    unsafe fn run(&self, launch: Launch<'_>) -> Result<Outcome> {
        let buffers: SmallVec<[_; 16]> = launch.buffers.iter().copied().map(synchronous::pointer).collect();
        let (grid, given) = (
            Grid { groups: launch.groups, block: launch.block },
            program::Given { bytes: launch.arguments, buffers: &buffers },
        );
        // SAFETY: the argument block holds each buffer's true length, and a written buffer is ours alone.
        unsafe { own::<program::Program>(launch.program).run(grid, given) }
    }
}

#[derive(Clone, Copy)]
struct Grid {
    groups: [u32; 3],
    block: [u32; 3],
}

impl Grid {
    fn blocks(self) -> u64 {
        self.groups.into_iter().fold(1, |volume, side| volume.saturating_mul(side.into()))
    }

    fn threads_of_block(self) -> u32 {
        self.block.into_iter().product()
    }

    fn threads(self) -> u64 {
        self.blocks().saturating_mul(self.threads_of_block().into())
    }

    /// The same threads in narrower blocks.
    fn divided(self, parts: u32) -> Self {
        let Self { groups: [x, y, z], block: [width, height, depth] } = self;
        Self { groups: [x * parts, y, z], block: [width / parts, height, depth] }
    }
}
