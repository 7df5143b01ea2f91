//! The `check` backend: the interpreter, and memory that knows which of its bytes were written.

use std::ops::Range;
use std::slice;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use isokern_compiler::interpreter::{self, Settings};
use isokern_compiler::ir::{Access, Signature};
use isokern_compiler::report::Outcome;
use isokern_compiler::{front, passes};

use super::synchronous::{self, Executor, SynchronousStream};
use super::{Context, HostMemory, Launch, Memory, Program, ProgramOptions, Span, Stream, compile_stage, own};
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

    fn program(&'static self, kernel: Kernel, options: ProgramOptions) -> Result<Box<dyn Program>> {
        let ProgramOptions { math, check_overflow, check_nan } = options;
        let options = front::Options {
            math,
            hardware: front::Hardware::HOST,
            diagnose: true,
            check_overflow,
            check_nan,
        };
        let build = || Ok(interpreter::Program::new(passes::simplify(kernel.expand(&options)?)));
        Ok(Box::new(compile_stage(kernel.name(), build)?))
    }

    fn allocate(&'static self, bytes: u64) -> Result<Box<dyn Memory>> {
        Ok(Box::new(WatchedMemory { bytes: HostMemory::new(bytes)?, written: RwLock::default() }))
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

struct WatchedMemory {
    bytes: HostMemory,
    /// A flag for each byte. Those past its end count as written, so most buffers need none.
    written: RwLock<Vec<bool>>,
}

impl Memory for WatchedMemory {
    fn address(&self) -> Option<u64> {
        self.bytes.address()
    }
}

fn flags(span: Span<'_>) -> RwLockReadGuard<'_, Vec<bool>> {
    own::<WatchedMemory>(span.memory).written.read().unwrap_or_else(PoisonError::into_inner)
}

fn flags_mut(span: Span<'_>) -> RwLockWriteGuard<'_, Vec<bool>> {
    own::<WatchedMemory>(span.memory).written.write().unwrap_or_else(PoisonError::into_inner)
}

fn range(span: Span<'_>) -> Range<usize> {
    span.offset as usize..(span.offset + span.len) as usize
}

/// The span's flags; `None` if it is all written.
fn flags_of(flags: &[bool], span: Span<'_>) -> Option<Vec<bool>> {
    let known = flags.get(range(span).start..range(span).end.min(flags.len()))?;
    known.contains(&false).then(|| {
        let mut part = known.to_vec();
        part.resize(span.len as usize, true);
        part
    })
}

fn set_flags(span: Span<'_>, part: Option<&[bool]>) {
    let (flags, Range { start, end }) = (&mut *flags_mut(span), range(span));
    match part {
        Some(part) => {
            flags.resize(end.max(flags.len()), true);
            flags[start..end].copy_from_slice(part);
        }
        None if end >= flags.len() => flags.truncate(start),
        None => flags[start..end].fill(true),
    }
}

impl Executor for Settings {
    unsafe fn run(&self, launch: Launch<'_>) -> Outcome {
        let program = own::<interpreter::Program>(launch.program);
        let is_read: Vec<_> =
            program.signature().buffers().map(|(_, it)| it.access == Access::Read).collect();
        let mut maps: Vec<_> = launch.buffers.iter().map(|&span| flags_of(&flags(span), span)).collect();
        let views = launch.buffers.iter().zip(&mut maps).zip(&is_read).map(|((&span, map), &is_read)| {
            let (start, len) = (synchronous::pointer(span), span.len as usize);
            // SAFETY: the span is valid, and if the kernel may write it, it is ours alone.
            unsafe {
                if is_read {
                    interpreter::Memory::Read {
                        bytes: slice::from_raw_parts(start, len),
                        written: map.as_deref(),
                    }
                } else {
                    let bytes = slice::from_raw_parts_mut(start, len);
                    interpreter::Memory::Write { bytes, written: map.as_deref_mut() }
                }
            }
        });
        let outcome =
            program.run(self, launch.groups, launch.block, launch.arguments, &mut views.collect::<Vec<_>>());
        for ((&span, map), is_read) in launch.buffers.iter().zip(maps).zip(is_read) {
            if !is_read && map.is_some() {
                set_flags(span, map.as_deref());
            }
        }
        outcome
    }

    fn note_written(&self, span: Span<'_>, is_written: bool) {
        set_flags(span, (!is_written).then(|| vec![false; span.len as usize]).as_deref());
    }

    fn note_copied(&self, from: Span<'_>, to: Span<'_>) {
        let part = flags_of(&flags(from), from);
        set_flags(to, part.as_deref());
    }
}
