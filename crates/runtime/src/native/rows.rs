//! The loops over the threads of a kernel without barriers.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

use crate::thread::context::{Block, Careful, Position, Proven};

/// The threads along x from a position on, through one block or several neighbours.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    first: Position,
    /// One past its last block along x.
    end: usize,
    /// Whether each `get_global_id(0)` in it is below the length of every buffer.
    is_inside: bool,
    /// Whether one loop runs through all its blocks, as if the first were that wide. Only a kernel
    /// that asks about its block could tell.
    is_fused: bool,
}

impl Row {
    /// It has at least one block, and at most `most`. `shortest` is the least length of a buffer.
    pub fn new(first: Position, most: usize, shortest: usize, is_fused: bool) -> Self {
        let end = first.num_groups[0].min(first.group_id[0] + most);
        let blocks_inside = shortest / first.local_size[0];
        let is_inside = first.group_id[0] < blocks_inside;
        Self { first, end: if is_inside { end.min(blocks_inside) } else { end }, is_inside, is_fused }
    }

    pub fn blocks(&self) -> usize {
        self.end - self.first.group_id[0]
    }

    /// Runs every row of its blocks. After a fault it goes on with the next thread.
    pub fn run_blocks(self, block: &Block<'_>, run: &dyn Fn(&Block<'_>, &Self)) {
        let [_, height, depth] = self.first.local_size;
        // It is changed in place and lent: a copy just after a change would wait for all the stores of the row before.
        let mut rest = self;
        for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
            rest.first.local_id = [0, y, z];
            rest.first.group_id[0] = self.first.group_id[0];
            while let Err(fault) = panic::catch_unwind(AssertUnwindSafe(|| run(block, &rest))) {
                block.note_fault(fault);
                rest.first = block.position();
                rest.first.local_id[0] += 1;
            }
        }
    }
}

#[inline(never)]
pub(crate) fn careful(block: &Block<'_>, row: &Row, thread: impl Fn(Careful)) {
    let (context, [mut start, y, z]) = (Careful::current(), row.first.local_id);
    for group in row.first.group_id[0]..row.end {
        let mut position = row.first;
        position.group_id[0] = group;
        block.set_position(position);
        for x in mem::take(&mut start)..row.first.local_size[0] {
            block.local_id.set([x, y, z]);
            thread(context);
        }
    }
}

/// Tells the block which thread faulted, without a store in the loop.
struct Progress<'a, 'b>(&'a Block<'b>, Position);

impl Drop for Progress<'_, '_> {
    #[inline(always)]
    fn drop(&mut self) {
        let mut position = self.1;
        position.group_id[0] += position.local_id[0] / position.local_size[0];
        position.local_id[0] %= position.local_size[0];
        self.0.set_position(position);
    }
}

/// A row whose threads need no care.
pub struct ProvenRow<'a>(pub(crate) &'a Block<'a>, pub(crate) &'a Row);

impl ProvenRow<'_> {
    /// Whether a copy of the kernel for AVX-512 is worth its compile time. Under guards that depend
    /// on the thread, it is twice as fast as one for AVX2, whose masks take many instructions.
    pub const MAY_BE_WIDE: bool = cfg!(all(target_arch = "x86_64", not(debug_assertions)));

    /// Whether the processor has all that the macro enables in that copy.
    #[inline]
    pub fn is_wide(&self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512bw");
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    #[inline(always)]
    pub fn run(self, thread: impl Fn(Proven)) {
        let Self(block, &row) = self;
        // A copy of the kernel in which the flag is constant is worth its compile time only when optimised.
        if cfg!(debug_assertions) {
            proven_loop(block, row, thread);
        } else if row.is_inside {
            proven_loop(block, Row { is_inside: true, ..row }, thread);
        } else {
            proven_loop(block, Row { is_inside: false, ..row }, thread);
        }
    }
}

#[inline(always)]
fn proven_loop(block: &Block<'_>, row: Row, thread: impl Fn(Proven)) {
    let Row { first, end, is_inside, is_fused } = row;
    let (mut progress, math, mut start) = (Progress(block, first), block.launch.math, first.local_id[0]);
    let (end, width) = if is_fused {
        (first.group_id[0] + 1, row.blocks() * first.local_size[0])
    } else {
        (end, first.local_size[0])
    };
    for group in first.group_id[0]..end {
        progress.1.group_id[0] = group;
        for x in mem::take(&mut start)..width {
            progress.1.local_id[0] = x;
            thread(Proven { position: progress.1, math, is_inside });
        }
    }
    mem::forget(progress);
}
