//! Argument reduction for an angle of any size, with bits of π that are computed here.

use std::sync::LazyLock;

use super::extended::{Extended, integer_and_scale};

/// A fixed-point number: an integer limb, then 44 limbs of 32 bits, most significant first.
type Fixed = [i64; 45];

/// Propagates carries, so that each limb but the first fits in 32 bits.
fn carried(mut number: Fixed) -> Fixed {
    for i in (1..number.len()).rev() {
        number[i - 1] += number[i] >> 32;
        number[i] &= 0xffff_ffff;
    }
    number
}

fn combined(a: Fixed, factor: i64, b: Fixed) -> Fixed {
    carried(std::array::from_fn(|i| a[i] + factor * b[i]))
}

fn divided(number: Fixed, divisor: i64) -> Fixed {
    let mut remainder = 0;
    number.map(|limb| {
        let dividend = (remainder << 32) + limb;
        remainder = dividend % divisor;
        dividend / divisor
    })
}

fn integer(value: i64) -> Fixed {
    std::array::from_fn(|i| if i == 0 { value } else { 0 })
}

/// `atan(1 / n)`.
fn arccot(n: i64) -> Fixed {
    let (mut sum, mut power, mut index) = (integer(0), divided(integer(1), n), 0);
    while power != integer(0) {
        sum = combined(sum, if index % 2 == 0 { 1 } else { -1 }, divided(power, 2 * index + 1));
        power = divided(power, n * n);
        index += 1;
    }
    sum
}

/// By Machin's formula.
static FULL_TURN: LazyLock<Fixed> =
    LazyLock::new(|| combined(combined(integer(0), 32, arccot(5)), -8, arccot(239)));

/// Entry `n` is `2^n / 2π`, rounded down, modulo `2^64`.
static TURNS_PER_RADIAN: LazyLock<Vec<u64>> = LazyLock::new(|| {
    let (mut remainder, mut quotient) = (integer(1), 0_u64);
    let mut next = || {
        let fits = remainder >= *FULL_TURN;
        remainder = combined(integer(0), 2, combined(remainder, -i64::from(fits), *FULL_TURN));
        quotient = (quotient << 1) | u64::from(fits);
        quotient
    };
    (0..1200).map(|_| next()).collect()
});

/// The count of quarter turns nearest to `|x|`, modulo 4, and the angle that is left.
pub fn quarter_turns(x: f64) -> (u32, Extended) {
    if x.abs() < 0.75 {
        return (0, x.abs().into());
    }
    // The fraction of a turn in 192 bits: `upper`, then `lowest`.
    let (integer, scale) = integer_and_scale(x);
    let part = |word: i32| u128::from(integer) * u128::from(TURNS_PER_RADIAN[(scale + 64 * word) as usize]);
    let upper = (part(1) << 64).wrapping_add(part(2)).wrapping_add(part(3) >> 64);
    let lowest = u128::from(part(3) as u64);

    let quarters = (upper.wrapping_add(1 << 125) >> 126) as u32;
    let rest = (upper << 2) as i128 >> 2;
    let turns = Extended::new(rest < 0, rest.unsigned_abs(), -128) + Extended::new(false, lowest, -192);
    let full_turn = FULL_TURN[..4].iter().fold(0, |digits, &limb| (digits << 32) | limb as u128);
    (quarters, turns * Extended::new(false, full_turn, -96))
}
