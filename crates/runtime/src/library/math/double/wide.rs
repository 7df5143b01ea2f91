//! Integers of two 64-bit words.

use crate::device;
use crate::library::hardware;

/// The high and the low word.
pub type Wide = (u64, u64);

#[device(inline)]
pub fn join(high: u64, low: u64) -> Wide {
    (high, low)
}

/// The high and the low word.
#[device(inline)]
pub fn words(a: Wide) -> (u64, u64) {
    a
}

#[device(inline)]
pub fn product(a: u64, b: u64) -> Wide {
    (hardware::mul_high(a, b), a.wrapping_mul(b))
}

#[device(inline)]
pub fn wrapping_add(a: Wide, b: Wide) -> Wide {
    let low = a.1.wrapping_add(b.1);
    (a.0.wrapping_add(b.0).wrapping_add((low < a.1) as u64), low)
}

#[device(inline)]
pub fn wrapping_neg(a: Wide) -> Wide {
    ((!a.0).wrapping_add((a.1 == 0) as u64), a.1.wrapping_neg())
}

/// Shifts right by any count, and sets the lowest bit if a set bit is lost.
#[device(inline)]
pub fn shift_right_sticky(a: Wide, count: u32) -> Wide {
    let (high, low, lost) = if count < 64 { (a.0, a.1, 0) } else { (0, a.0, a.1) };
    let count = count.min(127) & 63;
    let lost = lost | (low << 1 << (63 - count));
    (high >> count, (high << 1 << (63 - count)) | (low >> count) | (lost != 0) as u64)
}

/// Shifts a number that is not zero left until its top bit is set. Also gives the count.
#[device(inline)]
pub fn normalise(a: Wide) -> (Wide, u32) {
    let (high, low, skipped) = if a.0 != 0 { (a.0, a.1, 0) } else { (a.1, 0, 64) };
    let count = (high | 1).leading_zeros();
    (((high << count) | (low >> 1 >> (63 - count)), low << count), skipped + count)
}
