//! One worker's share of a launch: the arguments, and the loop over blocks and threads.

use std::cell::UnsafeCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, slice};

use isokern_compiler::ir::{Constant, ParameterKind, Scalar, Signature};

use super::context::{Block, Careful, Position, Proven};
use super::program::Launch;
use super::scheduler::Scheduler;
use crate::Global;
use crate::types::Storable;

/// How the threads of a block take turns.
#[derive(Clone, Copy)]
pub(super) enum Style {
    /// A loop that the optimiser may vectorise.
    Proven,
    Careful,
    Coroutines {
        stack_bytes: usize,
    },
}

/// Where each argument is, and how many elements it has.
pub(super) struct Arguments {
    places: Vec<(*mut u8, usize)>,
    /// A copy of the argument block, aligned for every value in it.
    _values: Vec<u8>,
}

// SAFETY: Values are only read, and `Program::run` governs the accesses to buffers.
unsafe impl Sync for Arguments {}

impl Arguments {
    pub fn new(signature: &Signature, block: &[u8], buffers: &[*mut u8]) -> Self {
        let alignments = signature.parameters.iter().map(|parameter| match parameter.kind {
            ParameterKind::Value { align, .. } => align as usize,
            ParameterKind::Buffer(_) => 1,
        });
        let align = alignments.max().unwrap_or(1);
        let mut values = vec![0; block.len() + align];
        let start = values.as_ptr().addr().wrapping_neg() % align;
        values[start..][..block.len()].copy_from_slice(block);
        let (base, mut buffers) = (values.as_mut_ptr().wrapping_add(start), buffers.iter());
        let places = signature.parameters.iter().map(|parameter| match parameter.kind {
            ParameterKind::Value { .. } => (base.wrapping_add(parameter.offset as usize), 1),
            ParameterKind::Buffer(_) => {
                let length = Constant::read(Scalar::U64, &block[parameter.offset as usize..]).bits;
                (*buffers.next().expect("each buffer parameter has a buffer"), length as usize)
            }
        });
        Self { places: places.collect(), _values: values }
    }
}

/// An argument that each thread gets a copy of.
#[derive(Clone, Copy)]
pub struct Held<T>(T);

impl<T> Held<T> {
    #[inline(always)]
    pub fn get(self) -> T {
        self.0
    }
}

pub struct HeldGlobal<T>(*mut Global<T>);

impl<T> Clone for HeldGlobal<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for HeldGlobal<T> {}

impl<T> HeldGlobal<T> {
    /// # Safety
    /// The result must not outlive the launch.
    #[inline(always)]
    pub unsafe fn get<'a>(self) -> &'a mut Global<T> {
        // SAFETY: A `&mut Global` need not be unique.
        unsafe { &mut *self.0 }
    }
}

pub struct SharedElements<T>(Box<[UnsafeCell<T>]>);

impl<T> SharedElements<T> {
    pub fn global(&self) -> HeldGlobal<T> {
        HeldGlobal(Global::from_raw(UnsafeCell::raw_get(self.0.as_ptr()), self.0.len()))
    }

    pub fn slice(&self) -> Held<&[T]> {
        // SAFETY: The macro asks for a slice or a `Global`, never for both.
        Held(unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len()) })
    }
}

/// What a kernel's native entry is given. The macro asks for each argument by its parameter's type.
pub struct Threads<'a> {
    pub(super) launch: &'a Launch<'a>,
    pub(super) arguments: &'a Arguments,
    pub(super) style: Style,
    pub(super) next_block: &'a AtomicU64,
    pub(super) blocks: u64,
    /// How many blocks a worker takes at a time.
    pub(super) batch: u64,
}

impl Threads<'_> {
    fn place<T>(&self, parameter: usize) -> (*mut T, usize) {
        match self.arguments.places[parameter] {
            (_, length) if length == 0 || size_of::<T>() == 0 => (std::ptr::dangling_mut(), length),
            (start, length) => (start.cast(), length),
        }
    }

    pub fn value<T: Copy>(&self, parameter: usize) -> Held<T> {
        Held(*self.reference(parameter).0)
    }

    pub fn reference<T>(&self, parameter: usize) -> Held<&T> {
        Held(&self.slice(parameter).0[0])
    }

    pub fn slice<T>(&self, parameter: usize) -> Held<&[T]> {
        let (start, length) = self.place(parameter);
        // SAFETY: The caller of `Program::run` vouches for the arguments.
        Held(unsafe { slice::from_raw_parts(start, length) })
    }

    pub fn global<T>(&self, parameter: usize) -> HeldGlobal<T> {
        let (start, length) = self.place(parameter);
        HeldGlobal(Global::from_raw(start, length))
    }

    /// The memory of a `#[shared]` parameter, for the blocks that this worker runs.
    pub fn shared<T: Storable>(&self, parameter: usize) -> SharedElements<T> {
        let elements = Box::new_zeroed_slice(self.value(parameter).0);
        // SAFETY: All zeros is a valid `Storable`.
        SharedElements(unsafe { elements.assume_init() })
    }

    /// Runs blocks until none is left. Both closures run one thread of the kernel.
    #[inline(always)]
    pub fn run(&self, careful: impl Fn(Careful) + Copy, proven: impl Fn(Proven) + Copy) {
        match self.style {
            #[cfg(target_arch = "x86_64")]
            Style::Proven if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") => {
                // SAFETY: This processor has both features.
                self.each_row(&|block, position| unsafe { proven_row_with_avx2(block, position, proven) });
            }
            #[cfg(not(target_arch = "x86_64"))]
            Style::Proven => self.each_row(&|block, position| proven_row(block, position, proven)),
            Style::Coroutines { stack_bytes } => self.with_coroutines(stack_bytes, &careful),
            _ => self.each_row(&|block, position| careful_row(block, position, careful)),
        }
    }

    fn each_block(&self, mut run: impl FnMut(&Block<'_>, Position)) {
        let block = Block::new(self.launch);
        block.enter(|| {
            let batches = std::iter::repeat_with(|| self.next_block.fetch_add(self.batch, Relaxed));
            for first in batches.take_while(|first| *first < self.blocks) {
                (first..self.blocks.min(first + self.batch))
                    .for_each(|rank| run(&block, self.launch.position(rank)));
            }
        });
    }

    fn with_coroutines(&self, stack_bytes: usize, thread: &dyn Fn(Careful)) {
        let mut scheduler = Scheduler::new(stack_bytes);
        self.each_block(|block, position| scheduler.run(block, position, thread));
    }

    /// `row` runs the threads along x, from a position on. After a fault it goes on with the next.
    fn each_row(&self, row: &dyn Fn(&Block<'_>, Position)) {
        self.each_block(|block, mut position| {
            let [_, height, depth] = position.local_size;
            for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
                position.local_id = [0, y, z];
                while let Err(fault) = panic::catch_unwind(AssertUnwindSafe(|| row(block, position))) {
                    block.note_fault(fault);
                    position.local_id[0] = block.position.get().local_id[0] + 1;
                }
            }
        });
    }
}

#[inline(never)]
fn careful_row(block: &Block<'_>, first: Position, thread: impl Fn(Careful)) {
    let context = Careful::current();
    block.position.set(first);
    for x in first.local_id[0]..first.local_size[0] {
        block
            .position
            .update(|position| Position { local_id: [x, first.local_id[1], first.local_id[2]], ..position });
        thread(context);
    }
}

/// Tells the block which thread faulted, without a store in the loop.
struct Progress<'a, 'b>(&'a Block<'b>, Position);

impl Drop for Progress<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.position.set(self.1);
    }
}

#[inline(always)]
fn proven_row(block: &Block<'_>, first: Position, thread: impl Fn(Proven)) {
    let (mut progress, math) = (Progress(block, first), block.launch.math);
    for x in first.local_id[0]..first.local_size[0] {
        progress.1.local_id[0] = x;
        thread(Proven { position: progress.1, math });
    }
    mem::forget(progress);
}

/// Masked loads and stores let a loop vectorise in spite of its `if i < n`. Rust never fuses
/// floats unasked, so the results are the same.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn proven_row_with_avx2(block: &Block<'_>, first: Position, thread: impl Fn(Proven)) {
    proven_row(block, first, thread);
}
