//! The path of a launch. Once its kernel is compiled, a launch of ordinary size allocates nothing.

pub(super) mod argument;
pub(super) mod autotune;
pub(super) mod grid;
#[doc(hidden)]
pub mod hooks;
mod inspect;
pub(super) mod parameter;
pub(super) mod programs;
pub(super) mod review;
pub(super) mod tuning;

use std::fmt::Write;
use std::time::Instant;

use isokern_compiler::front::Fixed;
use isokern_compiler::ir::{self, Need, ParameterKind, Signature};
use smallvec::SmallVec;

use self::argument::{Bound, Erased, Kind};
use self::programs::Held;
use super::memory::block::{Access, add_use};
use super::memory::pool::Pool;
use super::stream::command::Command;
use crate::backend::{self, Serial, Span, set_words};
use crate::base::log::{self, Topic};
use crate::base::refuse;
use crate::{Grid, Kernel, Queue, Result, Stream, Tuning};

pub(super) const DEFAULT_BLOCK: u32 = 256;

/// A launch that is within the device's limits, less its buffers.
#[derive(Clone)]
pub(super) struct CheckedLaunch {
    pub kernel: Kernel,
    pub grid: Grid,
    pub min_blocks: Option<u32>,
    pub program: Held,
    groups: [u32; 3],
    block: [u32; 3],
    /// The argument block, in units that give it its alignment.
    arguments: SmallVec<[u128; 32]>,
}

/// Queues a kernel. The code that `#[kernel]` generates calls this, with arguments of the right types.
#[doc(hidden)]
pub fn launch(
    queue: &impl Queue,
    kernel: Kernel,
    fixed: &[Fixed],
    grid: Grid,
    arguments: &[Erased<'_>],
) -> Result<()> {
    queue.stream().launch(kernel, fixed, grid, arguments)
}

impl Stream {
    fn launch(&self, kernel: Kernel, fixed: &[Fixed], grid: Grid, arguments: &[Erased<'_>]) -> Result<()> {
        log::outcome(&self.device.info.id, Some(kernel.name()), || {
            self.forbid_bypass("a launch")?;
            let (program, was_ready) = programs::get(&self.device, kernel, fixed)?;
            if !was_ready {
                self.timeline.make_room_for_program()?;
            }
            let mut launch = CheckedLaunch {
                kernel,
                grid,
                min_blocks: None,
                program,
                groups: [0; 3],
                block: [0; 3],
                arguments: SmallVec::new(),
            };
            // In place, since moving it copies all of its room.
            launch.arguments.resize(launch.program.signature().size() as usize / size_of::<u128>(), 0);
            let mut bound = SmallVec::new();
            self.pack(&mut launch, arguments, &mut bound)?;
            let tuning = self.device.tuning_for(kernel);
            launch.shape(kernel.block().or(tuning.map(|tuning| tuning.block)), self)?;
            let tuning = tuning.filter(|tuning| tuning.block == launch.threads_per_block());
            launch.min_blocks = kernel.min_blocks().or(tuning.and_then(|tuning| tuning.min_blocks));
            hooks::announce(&launch, fixed, self.device.program_options.math);

            if launch.groups.contains(&0) || launch.block.contains(&0) {
                self.device.context.check_alive()
            } else if self.recorder.is_some() {
                let owned = bound.iter().copied().map(Bound::to_owned).collect();
                self.run(Command::Launch(Box::new(launch), owned))
            } else if log::is_on(Topic::EXEC_PROFILE, Some(kernel.name())) {
                self.submit_timed(&mut launch, arguments, &bound, was_ready)
            } else {
                self.submit(&mut launch, &bound)?;
                log::event(Topic::EXEC, &self.device.info.id, Some(kernel.name()), |line| {
                    launch.describe(line, arguments, was_ready);
                });
                Ok(())
            }
        })
    }

    fn submit(&self, launch: &mut CheckedLaunch, bound: &[Bound<'_>]) -> Result<()> {
        let (mut uses, mut spans) = (SmallVec::<[_; 16]>::new(), SmallVec::<[_; 16]>::new());
        for &Bound { extent, access, .. } in bound {
            add_use(&mut uses, extent.block(), access);
            spans.push(extent.span());
        }
        // SAFETY: `pack` has matched the buffers with the signature and the device, and `uses` covers them.
        let queued =
            self.timeline.submit_launch(&uses, |raw| unsafe { launch.queue(raw, &self.device.pool, &spans) });
        self.timeline.keep_for_queued_work(&launch.program);
        queued
    }

    fn submit_timed(
        &self,
        launch: &mut CheckedLaunch,
        arguments: &[Erased<'_>],
        bound: &[Bound<'_>],
        was_ready: bool,
    ) -> Result<()> {
        let (start, host_start) = (self.timeline.record(true)?, Instant::now());
        self.submit(launch, bound)?;
        let host_time = host_start.elapsed();
        let end = self.timeline.record(true)?;
        self.timeline.synchronize_to(&end)?;
        let time = end.event.since(&*start.event)?;
        log::event(Topic::EXEC_PROFILE, &self.device.info.id, Some(launch.kernel.name()), |line| {
            launch.describe(line, arguments, was_ready);
            line.field("host_ms", format_args!("{:.4}", host_time.as_secs_f64() * 1e3)).time(time);
        });
        Ok(())
    }

    /// Checks the arguments, writes them into the argument block, and lists the buffers to bind.
    fn pack<'a>(
        &self,
        launch: &mut CheckedLaunch,
        arguments: &[Erased<'a>],
        bound: &mut SmallVec<[Bound<'a>; 16]>,
    ) -> Result<()> {
        let (name, signature) = (launch.kernel.name(), launch.program.signature());
        if signature.arguments.len() != arguments.len() {
            refuse!(InvalidArgument, "kernel `{name}` takes {} arguments", signature.arguments.len());
        }
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut launch.arguments);
        for ((declared, parameter), argument) in signature.passed().zip(arguments) {
            let Some(parameter) = parameter else { continue };
            let slot = &mut bytes[parameter.offset as usize..];
            match (parameter.kind, argument.0) {
                (ParameterKind::Value { size, .. }, Kind::Value(value)) => {
                    value.write_bytes(&mut slot[..size as usize]);
                }
                (_, Kind::Buffer { len, .. }) if declared.need == Need::Length => {
                    slot[..8].copy_from_slice(&len.to_ne_bytes());
                }
                (
                    ParameterKind::Buffer(wanted),
                    Kind::Buffer { extent, len, element_size, element, access },
                ) if wanted.element_size == element_size
                    && (wanted.access == ir::Access::Read || access == Access::Write) =>
                {
                    self.check_owns(extent, format_args!("`{}` of kernel `{name}`", parameter.name))?;
                    slot[..8].copy_from_slice(&len.to_ne_bytes());
                    let access = if declared.need == Need::Reading { Access::Read } else { access };
                    bound.push(Bound { extent, access, element });
                }
                _ => refuse!(InvalidArgument, "`{}` of kernel `{name}` has the wrong type", parameter.name),
            }
        }
        Ok(())
    }
}

impl CheckedLaunch {
    /// Settles the blocks and threads. `open_block` is for a grid that leaves the block size open.
    pub fn shape(&mut self, open_block: Option<u32>, stream: &Stream) -> Result<()> {
        let info = &stream.device.info;
        let open_block = open_block.unwrap_or(DEFAULT_BLOCK.min(info.limits.threads_per_block));
        (self.groups, self.block) = self.grid.resolve(open_block, info)?;
        let threads: u32 = self.block.iter().product();
        if let Some(declared) = self.kernel.block().filter(|&declared| declared != threads) {
            let name = self.kernel.name();
            refuse!(BlockMismatch, "kernel `{name}` declares blocks of {declared} threads, not {threads}");
        }
        set_words(bytemuck::cast_slice_mut(&mut self.arguments), Signature::NUM_GROUPS, &self.groups);
        Ok(())
    }

    pub fn threads(&self) -> u64 {
        self.groups.into_iter().chain(self.block).map(u64::from).product()
    }

    pub fn threads_per_block(&self) -> u32 {
        self.block.iter().product()
    }

    /// Whether a tuning table decides its block size.
    pub fn has_open_block(&self) -> bool {
        self.grid.leaves_block_open() && self.kernel.block().is_none()
    }

    /// The entry that would launch it as it is.
    pub fn tuning(&self) -> Tuning {
        Tuning::new(self.threads_per_block(), self.min_blocks)
    }

    /// # Safety
    /// As for [`backend::Stream::launch`]; the spans are as long as those that were packed.
    pub unsafe fn queue(
        &mut self,
        raw: &dyn backend::Stream,
        pool: &Pool,
        buffers: &[Span<'_>],
    ) -> Result<Option<Serial>> {
        // Loading a kernel takes memory too, and a launch that finds none has queued nothing.
        // SAFETY: the caller's promise.
        pool.making_room(|| unsafe { raw.launch(self.for_backend(buffers)) })
    }

    #[inline]
    pub fn for_backend<'a>(&'a mut self, buffers: &'a [Span<'a>]) -> backend::Launch<'a> {
        let Self { groups, block, min_blocks, .. } = *self;
        let (name, arguments) = (self.kernel.name(), bytemuck::cast_slice_mut(&mut self.arguments));
        backend::Launch { name, program: &*self.program, groups, block, min_blocks, arguments, buffers }
    }

    fn describe(&self, line: &mut log::Line, arguments: &[Erased<'_>], was_ready: bool) {
        let mut list = String::new();
        for ((_, parameter), argument) in self.program.signature().passed().zip(arguments) {
            let Some(parameter) = parameter else { continue };
            let _ = write!(list, "{}:{}", parameter.name, parameter.type_name);
            if let Kind::Buffer { len, .. } = argument.0 {
                let _ = write!(list, "[{len}]");
            }
            list.push(',');
        }
        let axes = |[x, y, z]: [u32; 3]| format!("{x}x{y}x{z}");
        line.field("grid", axes(self.groups)).field("block", axes(self.block));
        line.field("arguments", list.trim_end_matches(','))
            .field("cache", if was_ready { "hit" } else { "miss" });
    }
}
