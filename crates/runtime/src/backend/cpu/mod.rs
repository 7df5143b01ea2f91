//! The `cpu` backend: a kernel's native form, on every core.

mod coroutines;
mod interpreted;
mod program;
mod schedule;
mod shares;
mod stack;
mod stack_store;

use std::sync::LazyLock;

use isokern_compiler::front::Fixed;
use isokern_compiler::ir::Signature;
use isokern_compiler::report::Outcome;
use smallvec::SmallVec;

use super::host_memory::BorrowedMemory;
use super::synchronous::{self, Executor, SynchronousStream};
use super::{Context, HostMemory, Launch, Memory, Program, ProgramOptions, Stream, compile_stage, own};
use crate::base::workers;
use crate::native::arguments::Arguments;
use crate::thread::WARP_SIZE;
use crate::{Backend, DeviceInfo, DeviceOptions, Error, Kernel, Result};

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
        let program = own::<program::Program>(launch.program);
        let width = u64::from(launch.groups[0]) * u64::from(launch.block[0]);
        let places = Arguments::new(program.signature(), launch.arguments, &buffers, width)?;
        // SAFETY: the argument block holds each buffer's true length, and a written buffer is ours alone.
        let outcome =
            unsafe { program.run(launch.groups, launch.block, launch.arguments, &buffers, &places) };
        outcome.map_err(|error| Error::from_compiler(launch.name, error))
    }
}
