//! Integers of two 32-bit words.

use crate::device;

pub type Wide = u64;

#[device(inline)]
pub fn join(high: u32, low: u32) -> Wide {
    ((high as u64) << 32) | low as u64
}

/// The high and the low word.
#[device(inline)]
pub fn words(a: Wide) -> (u32, u32) {
    ((a >> 32) as u32, a as u32)
}

#[device(inline)]
pub fn product(a: u32, b: u32) -> Wide {
    a as u64 * b as u64
}

#[device(inline)]
pub fn wrapping_add(a: Wide, b: Wide) -> Wide {
    a.wrapping_add(b)
}

#[device(inline)]
pub fn wrapping_neg(a: Wide) -> Wide {
    a.wrapping_neg()
}

/// Shifts right by any count, and sets the lowest bit if a set bit is lost.
#[device(inline)]
pub fn shift_right_sticky(a: Wide, count: u32) -> Wide {
    let count = count.min(63);
    let kept = a >> count;
    kept | (kept << count != a) as u64
}

/// Shifts a number that is not zero left until its top bit is set. Also gives the count.
#[device(inline)]
pub fn normalise(a: Wide) -> (Wide, u32) {
    let count = (a | 1).leading_zeros();
    (a << count, count)
}
