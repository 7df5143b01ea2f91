//! Warp operations. A warp is a chunk.

use super::{Routine, array, routine};
use crate::ir::WarpOp;
use crate::lanes::code::{CHUNK, Op};
use crate::lanes::frame::{Frame, for_bits};

pub fn of(op: WarpOp) -> Routine {
    match op {
        #[cfg(target_arch = "x86_64")]
        WarpOp::Shuffle if *super::VECTORS == super::Vectors::Avx512 => permute,
        WarpOp::Shuffle => routine!(shuffle),
        WarpOp::Ballot => routine!(announce, |op: &Op, frame: &Frame, chunk| frame.active.words[chunk]
            & frame.truths(op.operands[0], chunk)),
        WarpOp::HereOrFaulted => routine!(announce, |_: &Op, frame: &Frame, chunk| frame.active.words[chunk]
            | frame.faulted.words[chunk]),
    }
}

#[inline(always)]
unsafe fn shuffle(op: &Op, frame: &Frame) {
    // SAFETY: All three registers have these chunks, of words.
    for_bits!(chunk in frame.active.chunks => unsafe {
        let [values, sources] = [op.operands[0], op.operands[1]].map(|it| &*frame.chunk::<[u32; CHUNK]>(it, chunk));
        let received: [u32; CHUNK] = array!(lane in CHUNK => values[sources[lane] as usize % CHUNK]);
        *frame.chunk(op.result, chunk) = received;
    });
}

/// A shuffle in registers, where LLVM would gather from memory.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
unsafe fn permute(op: &Op, frame: &Frame) {
    use std::arch::x86_64::{__m512i, _mm512_permutex2var_epi32};
    // SAFETY: All three registers have these chunks, of words.
    for_bits!(chunk in frame.active.chunks => unsafe {
        let read = |place: usize| frame.chunk::<[__m512i; 2]>(op.operands[place], chunk).read_unaligned();
        let ([low, high], [first, second]) = (read(0), read(1));
        let received = [_mm512_permutex2var_epi32(low, first, high), _mm512_permutex2var_epi32(low, second, high)];
        frame.chunk::<[__m512i; 2]>(op.result, chunk).write_unaligned(received);
    });
}

/// Tells every lane of each warp the same lanes.
#[inline(always)]
unsafe fn announce(op: &Op, frame: &Frame, lanes: impl Fn(&Op, &Frame, usize) -> u32) {
    // SAFETY: The result has these chunks, of 64 bits.
    for_bits!(chunk in frame.active.chunks => unsafe { *frame.chunk(op.result, chunk) = [u64::from(lanes(op, frame, chunk)); CHUNK] });
}
