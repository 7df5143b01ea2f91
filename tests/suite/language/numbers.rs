//! 128-bit integers, std's wrappers of numbers, ASCII and `transmute`.

use std::cmp::Reverse;
use std::mem::transmute;
use std::num::{NonZero, NonZeroU32, Wrapping};

use isokern::prelude::*;

#[device]
fn halves(value: u128) -> u64 {
    ((value >> 64) as u64).rotate_left(17) ^ value as u64
}

#[device]
#[derive(Clone, Copy)]
#[repr(u8)]
enum Side {
    Left = 0,
    Right = 1,
}

#[device]
#[repr(C)]
struct Packet {
    kind: u8,
    flags: u8,
    length: i16,
}

same_as_host! {
    fn narrow_differences_reach_across_their_type(x: i32) -> [u16; 8] {
        let (byte, half) = (x.wrapping_mul(77) as i8, x.wrapping_mul(9973) as i16);
        [
            byte.abs_diff(i8::MIN).into(),
            byte.abs_diff(i8::MAX).into(),
            (byte as u8).abs_diff(200).into(),
            u8::MAX.abs_diff(byte as u8).into(),
            half.abs_diff(i16::MIN),
            i16::MAX.abs_diff(half),
            (half as u16).abs_diff(40_000),
            0_u16.abs_diff(half as u16),
        ]
    }

    fn wide_integers_multiply_shift_and_divide(x: i32) -> [u64; 12] {
        let seed = (x as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let wide = seed as u128 * 0xF123_4567_89AB_CDEF;
        let (signed, count) = (-((wide >> 1) as i128) + i128::from(x), x as u32 % 128);
        let mut total = 1;
        total += wide;
        total ^= 0xFFFF_0000_FFFF_0000_FFFF_0000_FFFF_0000;
        [
            halves(wide.wrapping_mul(total)),
            halves(wide << count),
            halves(wide >> count),
            halves((signed >> count) as u128),
            halves(wide / (seed as u128 | 1)),
            halves(total % ((wide >> 3) + 7)),
            halves((signed / (x as i128 * 2 + 1)) as u128),
            halves((signed % -1_000_000_007) as u128),
            halves(total.rotate_left(count).swap_bytes() & !wide),
            (wide.leading_zeros() + 200 * total.trailing_zeros() + 40_000 * wide.count_ones()).into(),
            u64::from(signed < 5) + 2 * u64::from(total > wide) + 4 * u64::from(wide.checked_sub(total).is_some()),
            halves(u128::from_be_bytes(total.to_le_bytes()) - 3_u128.pow(x as u32 % 60)),
        ]
    }

    fn wrappers_keep_their_meaning(x: i32) -> [i32; 7] {
        let mut wrapped = Wrapping(x) * Wrapping(i32::MAX) + Wrapping(5);
        wrapped <<= 35;
        wrapped -= 7;
        let mut values = [x, 3, -x, 5];
        values.sort_by_key(|&value| Reverse(value));
        let divisor = NonZeroU32::new(x as u32 % 5);
        [
            (-wrapped ^ Wrapping(9)).0,
            (Wrapping(i32::MIN) / Wrapping(x | 1)).0,
            [wrapped, wrapped].iter().sum::<Wrapping<i32>>().0,
            values[0] * 10 + values[3],
            (Reverse(x) < Reverse(3)).into(),
            divisor.map_or(-1, |divisor| (100 / divisor + divisor.get()) as i32),
            NonZero::new(x).unwrap_or(NonZero::<i32>::MAX).get(),
        ]
    }

    fn bytes_know_ascii(x: i32) -> u64 {
        (0..=255_u8).filter(|byte| byte % 5 == x as u8 % 5).fold(0, |digest: u64, byte| {
            let classes = [
                byte.is_ascii(), byte.is_ascii_alphabetic(), byte.is_ascii_alphanumeric(), byte.is_ascii_control(),
                byte.is_ascii_digit(), byte.is_ascii_graphic(), byte.is_ascii_hexdigit(), byte.is_ascii_lowercase(),
                byte.is_ascii_punctuation(), byte.is_ascii_uppercase(), byte.is_ascii_whitespace(),
                byte.eq_ignore_ascii_case(&b'Q'),
            ];
            let digest = classes.iter().fold(digest, |digest, &holds| digest.wrapping_mul(3).wrapping_add(holds.into()));
            digest.wrapping_add(u64::from(byte.to_ascii_lowercase()) * u64::from(byte.to_ascii_uppercase()))
        })
    }

    #[allow(unnecessary_transmutes)]
    fn plain_data_transmutes(x: i32) -> [u64; 5] {
        // SAFETY: Each result is valid for any bits, but for `Side`, which is given 0 or 1.
        unsafe {
            let packet: Packet = transmute(x.wrapping_mul(0x0123_4567));
            let words = std::mem::transmute::<u128, [u32; 4]>(x as u32 as u128 * 0x1_0002_0003_0004_0005);
            let side = transmute::<u8, Side>(x as u8 & 1);
            [
                packet.kind as u64 + packet.flags as u64 * 300 + packet.length as u64 % 99_999,
                transmute::<[f32; 2], u64>([x as f32, 1.5]),
                u64::from(words[1]) << 32 | u64::from(words[2]),
                matches!(side, Side::Right) as u64 + Side::Left as u64,
                transmute::<[Packet; 2], u64>([Packet { kind: 1, flags: 2, length: x as i16 }, packet]),
            ]
        }
    }
}

#[test]
fn check_reports_a_wide_overflow_where_rust_does() {
    #[device]
    fn calculate(operation: u32, a: i128, b: i128) -> u128 {
        let (c, d) = (a as u128, b as u128);
        match operation {
            0 => (a + b) as u128,
            1 => (a - b) as u128,
            2 => (a * b) as u128,
            3 => c + d,
            4 => c - d,
            _ => c * d,
        }
    }

    #[kernel]
    fn apply(operation: u32, halves: [u64; 4], result: &mut Global<u64>) {
        let [a, b] = [0, 2].map(|i| ((halves[i] as u128) << 64 | halves[i + 1] as u128) as i128);
        result[0] = calculate(operation, a, b) as u64;
    }

    let device = Device::open("check").unwrap();
    let edges =
        [0, 1, -1, 2, 1 << 63, -1 << 63, 1 << 64, -1 << 64, (1 << 64) + 5, 3 << 125, i128::MAX, i128::MIN];
    for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
        let (c, d) = (a as u128, b as u128);
        let signed = [a.checked_add(b), a.checked_sub(b), a.checked_mul(b)].map(|it| it.map(|it| it as u128));
        for (operation, expected) in
            (0..).zip(signed.into_iter().chain([c.checked_add(d), c.checked_sub(d), c.checked_mul(d)]))
        {
            let mut result = device.zeros(1).unwrap();
            apply::launch(
                &device,
                Grid::new(1, 1),
                operation,
                [c >> 64, c, d >> 64, d].map(|it| it as u64),
                &mut result,
            )
            .unwrap();
            assert_eq!(
                result.to_vec().ok().map(|it| it[0]),
                expected.map(|it| it as u64),
                "{operation} on {a}, {b}"
            );
        }
    }
}
