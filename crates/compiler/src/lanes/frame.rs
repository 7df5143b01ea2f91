//! What routines work on: the registers, the lanes that are active, and the regions.

use super::code::{CHUNK, MAX_CHUNKS, Register, Width};
use crate::ir::{Constant, Scalar};

/// Runs `$body` for the number of each set bit, from the lowest up. An iterator would cost more than the body in a
/// debug build.
macro_rules! for_bits {
    ($number:ident in $bits:expr => $body:expr) => {{
        let mut rest: u32 = $bits;
        while rest != 0 {
            let $number = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            $body;
        }
    }};
}
pub(super) use for_bits;

/// A set of lanes.
#[derive(Clone, Copy, Default)]
pub struct Mask {
    /// By chunk, a bit for each lane.
    pub words: [u32; MAX_CHUNKS],
    /// A bit for each word that is not 0.
    pub chunks: u32,
}

impl Mask {
    /// The lanes below `count`.
    pub fn first(count: usize) -> Self {
        let mut mask = Self::default();
        for chunk in 0..count.div_ceil(CHUNK) {
            mask.words[chunk] = u32::MAX >> (CHUNK * (chunk + 1)).saturating_sub(count);
            mask.chunks |= 1 << chunk;
        }
        mask
    }

    pub fn is_empty(&self) -> bool {
        self.chunks == 0
    }

    /// Moves to `other` the lanes that `chosen` gives for each chunk.
    #[inline(always)]
    pub fn give(&mut self, other: &mut Self, chosen: impl Fn(usize) -> u32) {
        let (mut given, mut left) = (0, 0);
        for_bits!(chunk in self.chunks => {
            let word = self.words[chunk] & chosen(chunk);
            self.words[chunk] ^= word;
            other.words[chunk] |= word;
            given |= u32::from(word != 0) << chunk;
            left |= u32::from(self.words[chunk] != 0) << chunk;
        });
        (self.chunks, other.chunks) = (left, other.chunks | given);
    }

    #[inline(always)]
    pub fn give_all(&mut self, other: &mut Self) {
        for_bits!(chunk in self.chunks => other.words[chunk] |= std::mem::take(&mut self.words[chunk]));
        other.chunks |= std::mem::take(&mut self.chunks);
    }

    /// It must not be empty.
    pub fn lowest(&self) -> usize {
        let chunk = self.chunks.trailing_zeros() as usize;
        chunk * CHUNK + self.words[chunk].trailing_zeros() as usize
    }

    #[inline(always)]
    pub fn each(&self, mut visit: impl FnMut(usize)) {
        for_bits!(chunk in self.chunks => for_bits!(lane in self.words[chunk] => visit(chunk * CHUNK + lane)));
    }
}

/// The memory of a region.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: *mut u8,
    pub len: u64,
}

/// Every register that it is asked about must be of the code that it was made for.
pub struct Frame {
    pub registers: *mut u8,
    pub active: Mask,
    pub faulted: Mask,
    /// By `RegionId`.
    pub regions: Vec<Span>,
}

impl Frame {
    /// Where a chunk of a register lies. `T` is the type of the whole chunk, or of its first lane.
    #[inline(always)]
    pub fn chunk<T>(&self, register: Register, chunk: usize) -> *mut T {
        self.registers.wrapping_add(register.at as usize + chunk * register.step as usize).cast()
    }

    /// The chunks that an operation with this result must compute.
    #[inline(always)]
    pub fn chunks_for(&self, result: Register) -> u32 {
        if result.step == 0 { 1 } else { self.active.chunks }
    }

    /// The bits of a `Bool` register for a chunk of the team.
    #[inline(always)]
    pub fn truths(&self, register: Register, chunk: usize) -> u32 {
        // SAFETY: The register has that chunk.
        unsafe { *self.chunk(register, chunk) }
    }

    /// Moves to `other` the active lanes that have this truth in a register.
    #[inline(always)]
    pub fn give(&mut self, other: &mut Mask, condition: Register, truth: bool) {
        let (first, flip) = (self.chunk::<u8>(condition, 0), if truth { 0 } else { u32::MAX });
        // SAFETY: The register has each active chunk.
        let truths = |chunk| unsafe { *first.add(chunk * condition.step as usize).cast::<u32>() };
        self.active.give(other, |chunk| truths(chunk) ^ flip);
    }

    /// The value in a lane of the team.
    #[inline(always)]
    pub fn get(&self, register: Register, lane: usize, ty: Scalar) -> Constant {
        let (chunk, lane) = (lane / CHUNK, lane % CHUNK);
        // SAFETY: The register has that lane.
        let bits = unsafe {
            match register.width {
                Width::Bit => u64::from(self.truths(register, chunk) >> lane),
                Width::Word => u64::from((*self.chunk::<[u32; CHUNK]>(register, chunk))[lane]),
                Width::Long => (*self.chunk::<[u64; CHUNK]>(register, chunk))[lane],
            }
        };
        Constant::new(ty, bits)
    }

    #[inline(always)]
    pub fn set(&self, register: Register, lane: usize, value: Constant) {
        let (chunk, lane, bits) = (lane / CHUNK, lane % CHUNK, value.integer() as u64);
        // SAFETY: The register has that lane.
        unsafe {
            match register.width {
                Width::Bit => {
                    let others = self.truths(register, chunk) & !(1 << lane);
                    *self.chunk(register, chunk) = others | (bits as u32) << lane;
                }
                Width::Word => (*self.chunk::<[u32; CHUNK]>(register, chunk))[lane] = bits as u32,
                Width::Long => (*self.chunk::<[u64; CHUNK]>(register, chunk))[lane] = bits,
            }
        }
    }

    /// Sets all the lanes of a chunk.
    #[inline(always)]
    pub fn fill(&self, register: Register, chunk: usize, value: Constant) {
        let bits = value.integer() as u64;
        // SAFETY: The register has that chunk.
        unsafe {
            match register.width {
                Width::Bit => *self.chunk(register, chunk) = (bits as u32).wrapping_neg(),
                Width::Word => *self.chunk(register, chunk) = [bits as u32; CHUNK],
                Width::Long => *self.chunk(register, chunk) = [bits; CHUNK],
            }
        }
    }
}
