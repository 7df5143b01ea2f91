//! Executes loads, stores and atomics, and has the sanitizer check each.

use std::ops::Range;

use super::batch::{Batch, LANES};
use super::execute::Executor;
use super::reporter::Reporter;
use crate::interpreter::Memory;
use crate::interpreter::code::{Access, AccessKind, RegionInfo, RegionSource, Storage, for_lanes};
use crate::interpreter::sanitizer::{Order, Shadow, Touch};
use crate::ir::{AtomicOp, Constant, Scalar, eval};

impl Executor<'_, '_, '_> {
    /// A lane whose address is outside the region faults.
    pub fn access(&mut self, access: &Access, mut lanes: u64) {
        let register = match access.region {
            RegionSource::Known(region) => return self.access_region(access, region.0 as usize, lanes),
            RegionSource::Chosen(register) => register,
        };
        while lanes != 0 {
            let regions = self.batch.registers.row(register);
            let (region, mut same) = (regions[lanes.trailing_zeros() as usize], 0);
            for_lanes!(lane in lanes => same |= u64::from(regions[lane] == region) << lane);
            self.access_region(access, region as usize, same);
            lanes &= !same;
        }
    }

    fn access_region(&mut self, access: &Access, number: usize, lanes: u64) {
        let Self { launch, block, batch } = self;
        let code = launch.code;
        let region = code.layout.regions.get(number);
        let read_only = |bytes| Memory::Read { bytes, written: None };
        let mut locals = Vec::new();
        let (memory, shadow) = match region.map(|region| &region.storage) {
            Some(Storage::Arguments) => (read_only(launch.arguments), None),
            Some(Storage::Table(bytes)) => (read_only(bytes), None),
            Some(&Storage::Buffer(buffer)) if buffer < launch.buffers.len() => {
                (launch.buffers[buffer].reborrow(), launch.shadows[number].as_mut())
            }
            Some(&Storage::Shared(shared)) => {
                let shared = &mut block.shared[shared];
                let memory = Memory::Write { bytes: &mut shared.bytes, written: Some(&mut shared.written) };
                (memory, Some(&mut shared.shadow))
            }
            Some(Storage::Local(_)) => {
                std::mem::swap(&mut locals, &mut batch.locals);
                (Memory::Write { bytes: &mut locals, written: None }, None)
            }
            _ => (read_only(&[]), None),
        };
        let mut visit = Visit {
            access,
            memory,
            shadow,
            batch,
            order: &mut block.order,
            reporter: Reporter {
                code,
                access,
                region,
                grid: &launch.grid,
                block: block.id,
                verdict: &mut launch.verdict,
            },
            offsets: [0; LANES],
            span: None,
        };
        let lanes = visit.locate(lanes);
        match access.ty.size() {
            1 => visit.run::<1>(lanes, &mut launch.changes),
            2 => visit.run::<2>(lanes, &mut launch.changes),
            4 => visit.run::<4>(lanes, &mut launch.changes),
            _ => visit.run::<8>(lanes, &mut launch.changes),
        }
        match region.map(|region| &region.storage) {
            Some(Storage::Buffer(_) | Storage::Shared(_)) if launch.settings.stop_at_nan => {
                visit.find_nan(lanes)
            }
            Some(Storage::Local(_)) => batch.locals = locals,
            _ => {}
        }
    }
}

/// One instruction's accesses to one region.
struct Visit<'v, 'a> {
    access: &'v Access,
    memory: Memory<'v>,
    shadow: Option<&'v mut Shadow>,
    batch: &'v mut Batch<'a>,
    order: &'v mut Order,
    reporter: Reporter<'v>,
    /// By lane, the byte offset in `memory`.
    offsets: [usize; LANES],
    /// The range that the lanes access, if they are contiguous, as they mostly are.
    span: Option<Range<usize>>,
}

#[inline(always)]
fn read<const SIZE: usize>(bytes: &[u8], offset: usize) -> u64 {
    let mut word = [0; 8];
    word[..SIZE].copy_from_slice(&bytes[offset..offset + SIZE]);
    u64::from_le_bytes(word)
}

#[inline(always)]
fn write<const SIZE: usize>(bytes: &mut [u8], offset: usize, value: u64) {
    bytes[offset..offset + SIZE].copy_from_slice(&value.to_le_bytes()[..SIZE]);
}

#[inline(always)]
fn is_written<const SIZE: usize>(written: &[bool], offset: usize) -> bool {
    written[offset..offset + SIZE] == [true; SIZE]
}

fn is_consecutive(indices: &[u64]) -> bool {
    let (mut differences, mut lane) = (0, 0);
    while lane < indices.len() {
        differences |= indices[lane].wrapping_sub(lane as u64) ^ indices[0];
        lane += 1;
    }
    differences == 0
}

impl Visit<'_, '_> {
    /// Finds the offsets, and returns the lanes whose access lies inside the region.
    fn locate(&mut self, lanes: u64) -> u64 {
        let access = self.access;
        let may_access = matches!(self.memory, Memory::Write { .. })
            || matches!(access.kind, AccessKind::Load | AccessKind::Atomic(AtomicOp::Load));
        let (length, start, lane_stride) = match self.reporter.region {
            Some(&RegionInfo { storage: Storage::Local(start), size, .. }) => {
                (size, start, self.reporter.code.layout.local_bytes)
            }
            _ => (if may_access { self.memory.bytes().len() } else { 0 }, 0, 0),
        };
        let end = (length as u64 + 1).saturating_sub(access.ty.size());
        let indices = self.batch.registers.row(access.index);
        let (count, size) = (lanes.trailing_ones() as usize, access.ty.size() as usize);
        let first = indices[0].wrapping_mul(access.stride).wrapping_add(access.offset);
        if count == lanes.count_ones() as usize
            && (access.stride, lane_stride) == (size as u64, 0)
            && first.saturating_add(((count - 1) * size) as u64) < end
            && is_consecutive(&indices[..count])
        {
            let first = first as usize;
            self.span = Some(first..first + count * size);
            return lanes;
        }
        let mut strays = 0;
        for_lanes!(lane in lanes => {
            let offset = indices[lane].wrapping_mul(access.stride).wrapping_add(access.offset);
            if offset < end {
                self.offsets[lane] = offset as usize + start + lane * lane_stride;
            } else {
                strays |= 1 << lane;
                self.reporter.stray(self.batch.threads[lane], offset, length);
            }
        });
        self.batch.faulted |= strays;
        lanes & !strays
    }

    fn run<const SIZE: usize>(&mut self, lanes: u64, changes: &mut u64) {
        if let Some(span) = &self.span {
            self.offsets = std::array::from_fn(|lane| span.start + lane * SIZE);
        }
        match self.access.kind {
            AccessKind::Load => self.load::<SIZE>(lanes),
            AccessKind::Store => self.store::<SIZE>(lanes),
            AccessKind::Atomic(op) => {
                for_lanes!(lane in lanes => *changes += u64::from(self.atomic::<SIZE>(op, lane)))
            }
        }
    }

    fn load<const SIZE: usize>(&mut self, lanes: u64) {
        let (bytes, values) = (self.memory.bytes(), self.batch.registers.row_mut(self.access.value));
        if let Some(span) = self.span.clone() {
            let words = bytes[span].as_chunks::<SIZE>().0;
            values.iter_mut().zip(words).for_each(|(value, word)| *value = read::<SIZE>(word, 0));
        } else {
            for_lanes!(lane in lanes => values[lane] = read::<SIZE>(bytes, self.offsets[lane]));
        }
        if self.access.ty == Scalar::Bool {
            for_lanes!(lane in lanes => values[lane] = u64::from(values[lane] != 0));
        }
        if let Some(written) = self.memory.written() {
            for_lanes!(lane in lanes => if !is_written::<SIZE>(written, self.offsets[lane]) {
                self.reporter.unwritten(self.batch.threads[lane], self.offsets[lane], None);
            });
        }
        self.touch(Touch::Read, lanes);
    }

    fn store<const SIZE: usize>(&mut self, lanes: u64) {
        let Memory::Write { bytes, written } = &mut self.memory else { return };
        let values = self.batch.registers.row(self.access.value);
        if let Some(span) = self.span.clone() {
            let words = bytes[span].as_chunks_mut::<SIZE>().0;
            words.iter_mut().zip(values).for_each(|(word, &value)| write::<SIZE>(word, 0, value));
        } else {
            for_lanes!(lane in lanes => write::<SIZE>(bytes, self.offsets[lane], values[lane]));
        }
        if let Some(written) = written {
            for_lanes!(lane in lanes => written[self.offsets[lane]..][..SIZE].fill(true));
        }
        self.touch(Touch::Write, lanes);
    }

    /// Returns whether it changed memory.
    fn atomic<const SIZE: usize>(&mut self, op: AtomicOp, lane: usize) -> bool {
        let (access, offset, thread) = (self.access, self.offsets[lane], self.batch.threads[lane]);
        let registers = &mut self.batch.registers;
        let old = read::<SIZE>(self.memory.bytes(), offset);
        let operands = [registers.row(access.operands[0])[lane], registers.row(access.operands[1])[lane]];
        let new = eval::atomic(op, Constant::new(access.ty, old), operands);
        registers.row_mut(access.value)[lane] = old;

        let reads = op != AtomicOp::Store;
        let was_written = self.memory.written().is_none_or(|written| is_written::<SIZE>(written, offset));
        if reads && !was_written {
            self.reporter.unwritten(thread, offset, None);
        }
        if let (Some(new), Memory::Write { bytes, written }) = (new, &mut self.memory) {
            write::<SIZE>(bytes, offset, new);
            written.iter_mut().for_each(|written| written[offset..offset + SIZE].fill(true));
        }
        if let Some(shadow) = &mut self.shadow {
            if self.order.has_fence() {
                shadow.link(offset, reads, new.is_some(), thread, self.order);
            }
            if !reads {
                shadow.initialise(offset, was_written, self.order.stamp(thread, access.line), self.order);
            } else if let Some(store) = shadow.unordered_first_store(offset, thread, self.order) {
                self.reporter.unwritten(thread, offset, Some(store));
            }
        }
        self.touch(if new.is_some() { Touch::AtomicWrite } else { Touch::AtomicRead }, 1 << lane);
        new.is_some_and(|new| new != old)
    }

    #[inline(always)]
    fn touch(&mut self, touch: Touch, lanes: u64) {
        let Some(shadow) = self.shadow.as_deref_mut().filter(|shadow| shadow.can_race()) else { return };
        let (threads, order) = (&self.batch.threads[..], &*self.order);
        for_lanes!(lane in lanes => {
            let stamp = order.stamp(threads[lane], self.access.line);
            if let Some(earlier) = shadow.touch(touch, self.offsets[lane], stamp, order) {
                self.reporter.race(self.offsets[lane], (touch, stamp), earlier);
            }
        });
    }

    fn find_nan(&mut self, lanes: u64) {
        let ty = self.access.ty;
        // A sort pads its shared tile with the greatest NaN in `total_cmp` order. No operation produces that
        // one, so ignore it.
        let is_shared = matches!(self.reporter.region, Some(RegionInfo { storage: Storage::Shared(_), .. }));
        let padding = is_shared.then_some(u64::MAX >> (65 - 8 * ty.size()));
        for_lanes!(lane in if ty.is_float() { lanes } else { 0 } => {
            let value = Constant::read(ty, &self.memory.bytes()[self.offsets[lane]..]);
            if value.float().is_nan() && Some(value.bits) != padding {
                self.reporter.nan(self.batch.threads[lane], self.offsets[lane]);
            }
        });
    }
}
