//! The loops over the lanes. They are plain Rust on arrays, which LLVM vectorises for each kind of processor.

mod access;
mod arithmetic;
mod atomics;
mod warp;

use std::hint::{black_box, select_unpredictable};
use std::sync::LazyLock;

use super::code::{CHUNK, Op, Operation, Register};
use super::frame::Frame;

/// # Safety
/// The operation is the one that [`of`] was asked about, the frame was made for its code, some lane is active, and
/// the address of each active lane lies inside its region.
pub type Routine = unsafe fn(&Op, &Frame);

pub fn of(operation: Operation, result: Register, operands: [Register; 3]) -> Routine {
    match operation {
        Operation::Pattern => access::pattern(operands[0].width),
        Operation::Load(access) => access::load(access.ty, operands[1]),
        Operation::Store(access) => access::store(access.ty, operands[1]),
        Operation::Atomic(op, access) => atomics::of(op, access, operands[0]),
        Operation::Warp(op) => warp::of(op),
        _ => arithmetic::of(operation, result),
    }
}

/// A debug build vectorises nothing, and is spared the copies for wider vectors. The tests need them all the same.
const IS_OPTIMISED: bool = cfg!(any(test, not(debug_assertions)));

/// The widest vectors that the processor has.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
enum Vectors {
    /// SSE2 on x86-64, and NEON on Arm.
    Baseline,
    Avx2,
    Avx512,
}

static VECTORS: LazyLock<Vectors> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    if IS_OPTIMISED
        && is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("bmi1")
    {
        let has_avx512 = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512bw");
        return if has_avx512 { Vectors::Avx512 } else { Vectors::Avx2 };
    }
    Vectors::Baseline
});

/// Whether std's `mul_add` and roundings become instructions in a routine. Otherwise they would call a C library, which
/// may be wrong.
fn rounds_in_hardware() -> bool {
    *VECTORS != Vectors::Baseline || IS_OPTIMISED && cfg!(target_arch = "aarch64")
}

/// The form of `body` for this processor. It must capture nothing, and be `#[inline(always)]`.
fn versioned<Body: Fn(&Op, &Frame) + Copy>(_: Body) -> Routine {
    macro_rules! version {
        ($(#[$features:meta])?) => {{
            $(#[$features])?
            unsafe fn run<Body: Fn(&Op, &Frame) + Copy>(op: &Op, frame: &Frame) {
                const { assert!(size_of::<Body>() == 0) };
                // SAFETY: A closure of no size has exactly one value.
                unsafe { std::mem::zeroed::<Body>()(op, frame) }
            }
            run::<Body> as Routine
        }};
    }
    #[cfg(all(target_arch = "x86_64", any(test, not(debug_assertions))))]
    match *VECTORS {
        Vectors::Avx512 => {
            return version!(#[target_feature(enable = "avx2,fma,bmi1,avx512f,avx512vl,avx512dq,avx512bw")]);
        }
        Vectors::Avx2 => return version!(#[target_feature(enable = "avx2,fma,bmi1")]),
        Vectors::Baseline => {}
    }
    version!()
}

/// Makes a [`Routine`] of a call of an unsafe function that takes the operation and the frame first.
macro_rules! routine {
    ($function:expr $(, $argument:expr)*) => {
        $crate::lanes::routines::versioned(
            #[inline(always)]
            // SAFETY: Whoever calls a routine vouches for all that its function needs.
            |op, frame| unsafe { $function(op, frame $(, #[inline(always)] $argument)*) },
        )
    };
}
use routine;

/// An array of `$body` for each `$lane`. In a debug build, `array::from_fn` would cost more than the operation.
macro_rules! array {
    ($lane:ident in $count:expr => $body:expr) => {{
        let (mut array, mut $lane) = ([Default::default(); $count], 0);
        while $lane < $count {
            array[$lane] = $body;
            $lane += 1;
        }
        array
    }};
}
use array;

#[inline(always)]
fn truth(holds: bool) -> u8 {
    if holds { u8::MAX } else { 0 }
}

/// A bit for each byte, which must come from [`truth`].
#[inline(always)]
fn bits_of(bytes: [u8; CHUNK]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: Any bytes are a vector, and every x86-64 processor has SSE2.
    unsafe {
        use std::arch::x86_64::{__m128i, _mm_movemask_epi8};
        let [low, high] = std::mem::transmute::<[u8; CHUNK], [__m128i; 2]>(bytes);
        (_mm_movemask_epi8(low) | _mm_movemask_epi8(high) << 16) as u32
    }
    #[cfg(not(target_arch = "x86_64"))]
    {
        // Each byte keeps its own bit, and the product adds them up in the top byte.
        let gather = |eight| {
            ((u64::from_le_bytes(eight) & 0x8040_2010_0804_0201).wrapping_mul(0x0101_0101_0101_0101) >> 56)
                as u8
        };
        let eights = bytes.as_chunks().0;
        u32::from_le_bytes(array!(quarter in 4 => gather(eights[quarter])))
    }
}

/// The lanes of `a` whose bits are set, and the others of `b`.
#[inline(always)]
fn blend<T: Bits, const N: usize>(a: [T; N], b: [T; N], truths: u32) -> [T; N] {
    // Hidden from LLVM, which would test the lowest and the highest bit in other ways, and so find no whole vector.
    let bits: &[u32; N] = black_box(
        &const {
            let (mut bits, mut lane) = ([0; N], 0);
            while lane < N {
                bits[lane] = 1 << lane;
                lane += 1;
            }
            bits
        },
    );
    array!(lane in N => select_unpredictable(truths & bits[lane] != 0, a[lane], b[lane]))
}

/// What a lane of a register holds, taken as bits.
trait Bits: Copy + Default + PartialEq {
    fn low(bits: u64) -> Self;
    fn wide(self) -> u64;
    fn plus(self, other: Self) -> Self;
}

macro_rules! bits {
    ($($ty:ty)*) => {$(
        impl Bits for $ty {
            #[inline(always)]
            fn low(bits: u64) -> Self {
                bits as Self
            }

            #[inline(always)]
            fn wide(self) -> u64 {
                self as u64
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        }
    )*};
}

bits!(u8 u16 u32 u64);
