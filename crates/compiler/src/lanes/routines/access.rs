//! Loads and stores. They take half a chunk at a time, since many blocks are 16 threads wide.
//!
//! Blocks on other workers may race with these. A routine only moves bits between memory and a register, and is called
//! through a pointer, so no optimiser can act on the race. The hardware never tears an aligned scalar.

use std::hint::black_box;

use super::{Bits, Routine, array, bits_of, blend, routine, truth};
use crate::ir::Scalar;
use crate::lanes::code::{Access, CHUNK, Op, Operation, Register, Width};
use crate::lanes::frame::{Frame, Span, for_bits};

const HALF: usize = CHUNK / 2;
const WHOLE_HALF: u32 = (1 << HALF) - 1;

// The bits of a pattern for the lower half of a chunk. Those for the upper half are `HALF` bits further up.
const COUNTS_UP: u32 = 1;
const IS_CONSTANT: u32 = 2;
const BOTH_HALVES: u32 = 1 << HALF | 1;

pub fn pattern(index: Width) -> Routine {
    /// It compares each index with the next. LLVM vectorises that only if it cannot see the two arrays overlap.
    #[inline(always)]
    unsafe fn find<I: Bits>(op: &Op, frame: &Frame) {
        const WITH_A_NEXT: u32 = WHOLE_HALF >> 1;
        let one = black_box(1);
        // SAFETY: Both registers have these chunks. A uniform register lies after the last varying one.
        for_bits!(chunk in frame.active.chunks => unsafe {
            let first = frame.chunk::<I>(op.operands[0], chunk);
            let (indices, next) = (*first.cast::<[I; CHUNK]>(), *first.add(one).cast::<[I; CHUNK]>());
            let off_row = !bits_of(array!(lane in CHUNK => truth(indices[lane].plus(I::low(1)) == next[lane])));
            let changing = !bits_of(array!(lane in CHUNK => truth(indices[lane] == next[lane])));
            let of_half = |off_row: u32, changing: u32| {
                u32::from(off_row & WITH_A_NEXT == 0) * COUNTS_UP + u32::from(changing & WITH_A_NEXT == 0) * IS_CONSTANT
            };
            *frame.chunk(op.result, chunk) = of_half(off_row, changing) | of_half(off_row >> HALF, changing >> HALF) << HALF;
        });
    }
    if index == Width::Long { routine!(find::<u64>) } else { routine!(find::<u32>) }
}

/// Picks `$function` by the types of the index, of the scalar in memory, and of its register.
macro_rules! by_types {
    ($function:ident, $ty:expr, $index:expr) => {
        match ($index.width, $ty.size()) {
            (Width::Long, 1) => routine!($function::<u64, u8, u32>),
            (Width::Long, 2) => routine!($function::<u64, u16, u32>),
            (Width::Long, 4) => routine!($function::<u64, u32, u32>),
            (Width::Long, _) => routine!($function::<u64, u64, u64>),
            (_, 1) => routine!($function::<u32, u8, u32>),
            (_, 2) => routine!($function::<u32, u16, u32>),
            (_, 4) => routine!($function::<u32, u32, u32>),
            (_, _) => routine!($function::<u32, u64, u64>),
        }
    };
}

pub fn load(ty: Scalar, index: Register) -> Routine {
    if index.is_uniform() { by_types!(load_one, ty, index) } else { by_types!(load_each, ty, index) }
}

pub fn store(ty: Scalar, index: Register) -> Routine {
    if index.is_uniform() { store_one } else { by_types!(store_each, ty, index) }
}

/// A team takes a little of many rows in turn, which hides from the processor that it is streaming through a buffer.
#[inline(always)]
fn prefetch_after(_place: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: A prefetch may have any address, and every x86-64 processor has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        const PAGE: usize = 4096;
        _mm_prefetch::<_MM_HINT_T1>(_place.wrapping_add(PAGE));
    }
}

/// Turns the varying part of an index into an address.
#[derive(Clone, Copy)]
struct Addresses<I> {
    access: Access,
    span: Span,
    uniform: I,
}

impl<I: Bits> Addresses<I> {
    #[inline(always)]
    unsafe fn of(op: &Op, frame: &Frame) -> Self {
        let (Operation::Load(access) | Operation::Store(access)) = op.operation else {
            unreachable!("an access")
        };
        // SAFETY: The first operand is a uniform index, or zero.
        let uniform = unsafe { *frame.chunk(op.operands[0], 0) };
        Self { access, span: frame.regions[access.region.0 as usize], uniform }
    }

    #[inline(always)]
    fn byte(self, index: I) -> u64 {
        index.plus(self.uniform).wide().wrapping_mul(self.access.stride).wrapping_add(self.access.offset)
    }

    #[inline(always)]
    fn at<T>(self, index: I) -> *mut T {
        self.span.start.wrapping_add(self.byte(index) as usize).cast()
    }

    /// Whether a whole half of scalars from this index on lies inside the region.
    #[inline(always)]
    fn has_row<T>(self, first: I) -> bool {
        self.byte(first).saturating_add(size_of::<[T; HALF]>() as u64) <= self.span.len
    }
}

/// Runs `$row` for both halves of a chunk whose lanes are all active and count up, and `$other` for any other half with
/// an active lane. In a pattern, `COUNTS_UP` means that the scalars lie side by side. A closure here would keep the addresses in memory.
macro_rules! each_half {
    ($op:ident, $frame:ident, $addresses:ident, |$active:ident, $indices:ident, $pattern:ident, $values:ident| $row:block else $other:block) => {
        let is_dense = $addresses.access.stride == size_of::<T>() as u64;
        let meaningful = (IS_CONSTANT | if is_dense { COUNTS_UP } else { 0 }) * BOTH_HALVES;
        let ([_, indices, patterns], values) = ($op.operands, $op.result);
        let registers = $frame.registers;
        let at = |register: Register| registers.add(register.at as usize);
        let (indices, patterns, step, values) = (at(indices).cast::<[I; CHUNK]>(), at(patterns).cast::<u32>(), values.step as usize, at(values));
        for_bits!(chunk in $frame.active.chunks => {
            let (mut active, mut pattern) = ($frame.active.words[chunk], *patterns.add(chunk) & meaningful);
            let (mut $indices, mut $values) = (indices.add(chunk).cast::<[I; HALF]>(), values.add(chunk * step).cast::<[R; HALF]>());
            if active == u32::MAX && pattern == COUNTS_UP * BOTH_HALVES {
                $row
                ($indices, $values) = ($indices.add(1), $values.add(1));
                $row
                continue;
            }
            while active != 0 {
                let ($active, $pattern) = (active & WHOLE_HALF, pattern);
                if $active != 0 $other
                (active, pattern, $indices, $values) = (active >> HALF, pattern >> HALF, $indices.add(1), $values.add(1));
            }
        })
    };
}

#[inline(always)]
unsafe fn load_one<I: Bits, T: Bits, R: Bits>(op: &Op, frame: &Frame) {
    // SAFETY: All lanes have the address of an active one.
    unsafe {
        let place = Addresses::<I>::of(op, frame).at::<T>(*frame.chunk(op.operands[1], 0));
        *frame.chunk(op.result, 0) = [R::low(place.read_unaligned().wide()); CHUNK];
    }
}

#[inline(always)]
unsafe fn load_each<I: Bits, T: Bits, R: Bits>(op: &Op, frame: &Frame) {
    // SAFETY: It reads the addresses of active lanes, or a row that is inside the region.
    unsafe {
        let addresses = Addresses::<I>::of(op, frame);
        each_half!(op, frame, addresses, |active, indices, pattern, values| {
            let row = addresses.at::<[T; HALF]>((*indices)[0]);
            if !addresses.access.is_private {
                prefetch_after(row.cast());
            }
            let row = row.read_unaligned();
            *values = array!(lane in HALF => R::low(row[lane].wide()));
        } else {
            let first = (*indices)[0];
            if pattern & COUNTS_UP != 0 && (active == WHOLE_HALF || addresses.has_row::<T>(first)) {
                let row = addresses.at::<[T; HALF]>(first).read_unaligned();
                *values = array!(lane in HALF => R::low(row[lane].wide()));
            } else if pattern & IS_CONSTANT != 0 {
                *values = [R::low(addresses.at::<T>(first).read_unaligned().wide()); HALF];
            } else if active == WHOLE_HALF {
                // Read afresh, or LLVM would put the vector together from the first index and the others.
                let indices = *black_box(indices);
                *values =
                    array!(lane in HALF => R::low(addresses.at::<T>(indices[lane]).read_unaligned().wide()));
            } else {
                for_bits!(lane in active => {
                    (*values)[lane % HALF] = R::low(addresses.at::<T>((*indices)[lane % HALF]).read_unaligned().wide());
                });
            }
        });
    }
}

/// Of several lanes that store to one place, any may win.
unsafe fn store_one(op: &Op, frame: &Frame) {
    let Operation::Store(Access { ty, .. }) = op.operation else { unreachable!("a store") };
    let (lane, index) = (frame.active.lowest(), op.operands[1]);
    let bits = frame.get(op.result, lane, ty.unsigned()).bits;
    // SAFETY: It is the address of an active lane, and the first operand is zero.
    unsafe {
        let place =
            Addresses::<u64>::of(op, frame).at::<u8>(frame.get(index, 0, index.width.unsigned()).bits);
        match ty.size() {
            1 => *place = bits as u8,
            2 => *place.cast() = bits as u16,
            4 => *place.cast() = bits as u32,
            _ => *place.cast() = bits,
        }
    }
}

#[inline(always)]
unsafe fn store_each<I: Bits, T: Bits, R: Bits>(op: &Op, frame: &Frame) {
    // SAFETY: It writes the addresses of active lanes. It rewrites others only inside a region that is this worker's.
    unsafe {
        let addresses = Addresses::<I>::of(op, frame);
        each_half!(op, frame, addresses, |active, indices, pattern, values| {
            let values = *values;
            *addresses.at::<[T; HALF]>((*indices)[0]) = array!(lane in HALF => T::low(values[lane].wide()));
        } else {
            let (first, is_row) = ((*indices)[0], pattern & COUNTS_UP != 0);
            let row = addresses.at::<[T; HALF]>(first);
            if is_row && active == WHOLE_HALF {
                let values = *values;
                *row = array!(lane in HALF => T::low(values[lane].wide()));
            } else if is_row && addresses.access.is_private && addresses.has_row::<T>(first) {
                let values = *values;
                *row = blend(array!(lane in HALF => T::low(values[lane].wide())), *row, active);
            } else {
                for_bits!(lane in active => *addresses.at((*indices)[lane % HALF]) = T::low((*values)[lane % HALF].wide()));
            }
        });
    }
}
