//! Literals. The methods of numbers are in the conformance suite of `isokern selftest`.

use isokern::prelude::*;

same_as_host! {
    fn literals_take_their_types_as_in_rust(x: i32) -> [u64; 6] {
        let (mut narrow, step) = (200, 1 + 2);
        narrow += step * (x & 3) as u8;
        [3_000_000_000 as u64, 1 << 40, !0 as u16 as u64, narrow.into(), (-2.7 as i32 + -2147483648 / 4) as u64, (0.1 + x as f32).to_bits().into()]
    }

    fn a_cast_reaches_the_literal_of_a_block(x: i32) -> [i64; 2] {
        [{ 16777217.0000000001 } as f32 as i64, ({ 4_000_000_000 } as i64) + x as i64]
    }

    fn integer_powers_of_floats(x: i32) -> [f32; 3] {
        [1.5_f32.powi(x % 13), (x as f32).powi(2), (x as f32).powi(3)]
    }
}
