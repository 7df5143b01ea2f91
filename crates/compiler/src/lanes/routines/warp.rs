//! Warp operations. A warp is a chunk.

use super::{Routine, array, routine};
use crate::ir::WarpOp;
use crate::lanes::code::{CHUNK, Op};
use crate::lanes::frame::{Frame, for_bits};

pub fn of(op: WarpOp) -> Routine {
    match op {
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

/// Tells every lane of each warp the same lanes.
#[inline(always)]
unsafe fn announce(op: &Op, frame: &Frame, lanes: impl Fn(&Op, &Frame, usize) -> u32) {
    // SAFETY: The result has these chunks, of 64 bits.
    for_bits!(chunk in frame.active.chunks => unsafe { *frame.chunk(op.result, chunk) = [u64::from(lanes(op, frame, chunk)); CHUNK] });
}
