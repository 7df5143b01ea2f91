//! The `check` backend: the interpreter, and memory that knows which of its bytes were written.

mod memory;

use std::slice;

use isokern_compiler::front::Fixed;
use isokern_compiler::interpreter::{self, Settings};
use isokern_compiler::ir::{Access, Signature};
use isokern_compiler::report::Outcome;
use isokern_compiler::{front, passes};

use super::host_memory::{BorrowedMemory, HostMemory};
use super::synchronous::{self, Executor, SynchronousStream};
use super::{Context, Launch, Memory, Program, ProgramOptions, Span, Stream, compile_stage, own};
use crate::{Backend, DeviceInfo, DeviceOptions, Kernel, Result};

struct Check;

pub(super) fn context() -> &'static dyn Context {
    &Check
}

fn settings(options: &DeviceOptions) -> Settings {
    let default = Settings::default();
    Settings {
        warp_size: options.warp_size.unwrap_or(default.warp_size),
        seed: options.seed.unwrap_or(default.seed),
        step_limit: options.step_limit.unwrap_or(default.step_limit),
        stop_at_nan: options.stop_at_nan.unwrap_or(default.stop_at_nan),
        sanitize: true,
        needs_everyone: false,
    }
}

impl Context for Check {
    fn info(&self, options: &DeviceOptions) -> DeviceInfo {
        let name = "interpreter and sanitizer".into();
        let info = synchronous::describe(Backend::Check, name, 1, settings(options).warp_size);
        DeviceInfo { architecture: "ir".into(), ..info }
    }

    fn program(
        &'static self,
        kernel: Kernel,
        fixed: &[Fixed],
        options: ProgramOptions,
    ) -> Result<Box<dyn Program>> {
        let ProgramOptions { math, check_overflow, check_nan } = options;
        let options = front::Options {
            math,
            hardware: front::Hardware::HOST,
            diagnose: true,
            check_overflow,
            check_nan,
            ..front::Options::default()
        };
        let build = || Ok(interpreter::Program::new(passes::simplify(kernel.expand(fixed, &options)?)));
        Ok(Box::new(compile_stage(kernel.name(), build)?))
    }

    fn allocate(&'static self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(memory::WatchedMemory::new(HostMemory::new(bytes)?, bytes)))
    }

    unsafe fn wrap_memory(&'static self, address: u64, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(memory::WatchedMemory::new(BorrowedMemory(address), bytes)))
    }

    fn stream(&'static self, options: &DeviceOptions) -> Result<Box<dyn Stream>> {
        Ok(Box::new(SynchronousStream::new(settings(options))))
    }
}

impl Program for interpreter::Program {
    fn signature(&self) -> &Signature {
        &self.kernel().signature
    }

    fn shared_bytes(&self) -> u64 {
        super::shared_bytes(self.kernel())
    }
}

impl Executor for Settings {
    unsafe fn run(&self, launch: Launch<'_>) -> Result<Outcome> {
        let program = own::<interpreter::Program>(launch.program);
        let is_read: Vec<_> =
            program.signature().buffers().map(|(_, it)| it.access == Access::Read).collect();
        let mut maps: Vec<_> =
            launch.buffers.iter().map(|&span| memory::written_map(span)).collect::<Result<_>>()?;
        let views = launch.buffers.iter().zip(&mut maps).zip(&is_read).map(|((&span, map), &is_read)| {
            let (start, len) = (synchronous::pointer(span), span.len as usize);
            let written = map.as_mut().map(|map| &mut map.flags[..]);
            // SAFETY: the span is valid, and if the kernel may write it, it is ours alone.
            unsafe {
                if is_read {
                    interpreter::Memory::Read {
                        bytes: slice::from_raw_parts(start, len),
                        written: written.map(|it| &*it),
                    }
                } else {
                    let bytes = slice::from_raw_parts_mut(start, len);
                    interpreter::Memory::Write { bytes, written }
                }
            }
        });
        let mut views: Vec<_> = views.collect();
        let bytes = program.working_bytes(launch.block, &views);
        let _reservation = memory::reserve(bytes, format_args!("run kernel `{}`", launch.name))?;
        let outcome = program.run(self, launch.groups, launch.block, launch.arguments, &mut views);
        for ((&span, map), is_read) in launch.buffers.iter().zip(maps).zip(is_read) {
            if let Some(map) = map.filter(|_| !is_read) {
                memory::change_flags(span, |flags| flags.copy_from_slice(&map.flags))?;
            }
        }
        Ok(outcome)
    }

    fn note_written(&self, span: Span<'_>) {
        memory::set_written(span);
    }

    fn note_unwritten(&self, span: Span<'_>) -> Result<()> {
        memory::change_flags(span, |flags| flags.fill(false))
    }

    fn note_copied(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        match memory::written_map(from)? {
            Some(map) => memory::change_flags(to, |flags| flags.copy_from_slice(&map.flags))?,
            None => memory::set_written(to),
        }
        Ok(())
    }
}
