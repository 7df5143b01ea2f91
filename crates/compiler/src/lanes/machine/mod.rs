//! Runs compiled code. A launch is shared by its workers, and each worker runs one team after another.

mod execute;
mod paths;

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use self::paths::Paths;
use super::Program;
use super::code::{CHUNK, Code, Input, Register};
use super::frame::{Frame, Mask, Span};
use crate::ir::{Builtin, Constant, Scalar, Space};
use crate::report::{Lines, Outcome, Record, ThreadId, position};

const CACHE_LINE: usize = 64;

/// One launch of a [`Program`].
pub struct Launch<'a> {
    code: &'a Code,
    groups: [u32; 3],
    arguments: &'a [u8],
    buffers: &'a [*mut u8],
    reports: Mutex<Reports>,
}

// SAFETY: The caller of `new` vouches for the buffers, and `routines/access.rs` says what a race on them does.
unsafe impl Sync for Launch<'_> {}

#[derive(Default)]
struct Reports {
    fault: Option<Record>,
    lines: Lines,
}

/// A worker could not get so many bytes for its registers, its shared memory and its locals.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory(pub u64);

impl<'a> Launch<'a> {
    /// `arguments` is laid out by the kernel's signature, though its header need not be filled in.
    ///
    /// # Safety
    /// The program is valid for this grid and these arguments. Each buffer is aligned, holds as many elements as the
    /// arguments say, and is not accessed outside the launch if the kernel writes it.
    pub unsafe fn new(
        program: &'a Program,
        groups: [u32; 3],
        arguments: &'a [u8],
        buffers: &'a [*mut u8],
    ) -> Self {
        Self { code: &program.code, groups, arguments, buffers, reports: Mutex::default() }
    }

    /// The state of a host thread that runs some of its blocks.
    pub fn worker(&self) -> Result<Worker<'_>, OutOfMemory> {
        let Code { kernel, team, layout, register_bytes, .. } = self.code;
        let (shared_start, lanes) = (*register_bytes as u64, team.chunks() * CHUNK);
        let (local_start, local_bytes) =
            (shared_start + layout.shared_bytes, layout.local_bytes * lanes as u64);
        let memory = Memory::zeroed(local_start + local_bytes)?;
        let own = |start: u64, len| Span { start: memory.start().wrapping_add(start as usize), len };
        let borrowed = |bytes: &[u8]| Span { start: bytes.as_ptr().cast_mut(), len: bytes.len() as u64 };
        let lengths = Vec::from_iter(
            kernel.signature.buffers().map(|(it, _)| self.argument(Scalar::U64, it.offset).bits),
        );
        let regions = kernel.regions.iter().zip(&layout.starts).map(|(region, start)| match region.space {
            Space::Arguments => borrowed(self.arguments),
            Space::Table(ref bytes) => borrowed(bytes),
            Space::Buffer(it) => {
                Span { start: self.buffers[it as usize], len: lengths[it as usize] * region.size }
            }
            Space::Shared => own(shared_start + start, region.size),
            Space::Local | Space::Lent => own(local_start, local_bytes),
        });
        let (active, faulted) = (Mask::first(lanes), Mask::default());
        let frame = Frame { registers: memory.start(), active, faulted, regions: regions.collect() };
        let worker = Worker { launch: self, _memory: memory, frame, paths: Paths::default(), first_block: 0 };
        self.code.inputs.iter().for_each(|&(register, input)| worker.fill(register, input));
        // SAFETY: The frame is for this code, and the prologue accesses no memory.
        self.code.prologue.iter().for_each(|op| unsafe { (op.routine)(op, &worker.frame) });
        Ok(worker)
    }

    /// What its workers have reported.
    pub fn finish(self) -> Outcome {
        let Reports { fault, lines } = self.reports.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (lines, dropped_lines) = lines.finish(&self.code.kernel);
        Outcome { fault, lines, dropped_lines }
    }

    fn reports(&self) -> MutexGuard<'_, Reports> {
        self.reports.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn argument(&self, ty: Scalar, offset: u64) -> Constant {
        Constant::read(ty, &self.arguments[offset as usize..])
    }
}

/// Large allocations stay untouched until they are used, which would not be so if they asked for their alignment.
struct Memory(NonNull<u8>, Layout);

impl Memory {
    fn zeroed(bytes: u64) -> Result<Self, OutOfMemory> {
        let size = usize::try_from(bytes + CACHE_LINE as u64).ok();
        let layout = size.and_then(|size| Layout::array::<u8>(size).ok()).ok_or(OutOfMemory(bytes))?;
        // SAFETY: The layout is not empty.
        NonNull::new(unsafe { alloc::alloc_zeroed(layout) })
            .map(|it| Self(it, layout))
            .ok_or(OutOfMemory(bytes))
    }

    fn start(&self) -> *mut u8 {
        self.0.as_ptr().map_addr(|address| address.next_multiple_of(CACHE_LINE))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `zeroed` allocated it with this layout.
        unsafe { alloc::dealloc(self.0.as_ptr(), self.1) }
    }
}

/// Runs blocks on one host thread. A block finds in its shared memory and its locals what earlier ones left.
pub struct Worker<'a> {
    launch: &'a Launch<'a>,
    _memory: Memory,
    frame: Frame,
    paths: Paths,
    /// The rank of the first block of the team.
    first_block: u64,
}

impl Worker<'_> {
    /// Runs the blocks with these ranks to their end.
    pub fn run(&mut self, ranks: Range<u64>) {
        let Code { team, inputs, .. } = self.launch.code;
        let changing = Vec::from_iter(inputs.iter().filter(|(register, _)| !register.is_fixed));
        let whole = Mask::first(team.blocks as usize * team.threads_of_block());
        for first in ranks.clone().step_by(team.blocks as usize) {
            self.first_block = first;
            changing.iter().for_each(|&&(register, input)| self.fill(register, input));
            let blocks = (ranks.end - first).min(team.blocks.into()) as usize;
            self.frame.active = if blocks == team.blocks as usize {
                whole
            } else {
                Mask::first(blocks * team.threads_of_block())
            };
            self.execute();
        }
    }

    fn thread_id(&self, lane: usize) -> ThreadId {
        let (team, lane) = (self.launch.code.team, lane as u64);
        let threads = team.threads_of_block() as u64;
        ThreadId {
            block: position(self.first_block + lane / threads, self.launch.groups),
            thread: position(lane % threads, team.block),
        }
    }

    fn fill(&self, register: Register, input: Input) {
        let Launch { code, groups, .. } = self.launch;
        let value = |lane: usize| match input {
            Input::Constant(bits) => Constant::new(register.width.unsigned(), bits),
            Input::Argument(ty, offset) => self.launch.argument(ty, offset),
            Input::LocalStart(size) => {
                let own = lane % code.layout.interleaved;
                ((lane - own) as u64 * code.layout.local_bytes / size + own as u64).into()
            }
            Input::Builtin(builtin) => Constant::from(match builtin {
                Builtin::LocalId(axis) => self.thread_id(lane).thread[usize::from(axis)],
                Builtin::LocalSize(axis) => code.team.block[usize::from(axis)],
                Builtin::GroupId(axis) => self.thread_id(lane).block[usize::from(axis)],
                Builtin::NumGroups(axis) => groups[usize::from(axis)],
                Builtin::WarpSize => CHUNK as u32,
                Builtin::Lane => (lane % code.team.threads_of_block() % CHUNK) as u32,
            }),
        };
        if register.is_uniform() {
            return self.frame.fill(register, 0, value(0));
        }
        // The threads of a block share its id, which takes divisions to find.
        let (lanes, is_of_block) =
            (code.team.chunks() * CHUNK, matches!(input, Input::Builtin(Builtin::GroupId(_))));
        let run = if is_of_block { code.team.threads_of_block() } else { 1 };
        for first in (0..lanes).step_by(run) {
            let value = value(first);
            (first..lanes.min(first + run)).for_each(|lane| self.frame.set(register, lane, value));
        }
    }
}
