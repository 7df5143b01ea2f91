//! Faults that the fuzzer or another suite once found, each as small as it can be made.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isokern::prelude::*;
use isokern::{DeviceOptions, MathMode};

use crate::support;

#[isokern::test]
fn the_absolute_value_of_the_least_integer_wraps(device: &Device) {
    macro_rules! try_types {
        ($($signed:ident $unsigned:ident),*) => {$({
            #[device]
            fn magnitude(x: $signed, form: usize) -> $signed {
                let sign = x >> ($signed::BITS - 1);
                match form {
                    0 => x.wrapping_abs(),
                    1 => x.unsigned_abs() as $signed,
                    2 => (x ^ sign).wrapping_sub(sign),
                    3 => if x < 0 { (!x).wrapping_add(1) } else { x },
                    4 => if x < 0 { x.wrapping_mul(-1) } else { x },
                    _ => {
                        let mut distance = 0;
                        for from in (0..3).rev() {
                            distance = x.abs_diff(from);
                        }
                        distance as $signed
                    }
                }
            }

            #[device]
            fn uses(x: $signed, form: usize) -> [f32; 3] {
                let magnitude = magnitude(x, form);
                let is_large = magnitude as $unsigned > $signed::MAX as $unsigned;
                [magnitude as $unsigned as f32, f32::from(magnitude < 0), f32::from(is_large)]
            }

            #[kernel]
            fn apply(x: &[$signed], out: &mut Global<[[f32; 3]; 6]>) {
                // Each form reads a number of its own, so that the compiler cannot share their work.
                let x = &x[6 * get_global_id(0)..];
                out[get_global_id(0)] = [
                    uses(x[0], 0), uses(x[1], 1), uses(x[2], 2), uses(x[3], 3), uses(x[4], 4), uses(x[5], 5),
                ];
            }

            let numbers = [$signed::MIN, $signed::MIN + 1, -1, 0, $signed::MAX];
            let x = device.upload(numbers.map(|x| [x; 6]).as_flattened()).unwrap();
            let mut out = device.zeros(numbers.len()).unwrap();
            apply::launch(device, Grid::new(1, numbers.len()), &x, &mut out).unwrap();
            let expected = numbers.map(|x| {
                let has_wrapped = f32::from(x == $signed::MIN);
                [[x.unsigned_abs() as f32, has_wrapped, has_wrapped]; 6]
            });
            assert_eq!(out.to_vec().unwrap(), expected, stringify!($signed));
        })*};
    }
    try_types!(i8 u8, i16 u16, i32 u32, i64 u64);
}

#[test]
fn swapped_bytes_outlive_a_wide_division() -> isokern::Result<()> {
    #[device]
    fn swap(half: u16, form: usize) -> u16 {
        match form {
            0 => half.rotate_right(8),
            1 => half.swap_bytes(),
            2 => u16::from_be_bytes(half.to_le_bytes()),
            3 => half.wrapping_mul(256) + half / 256,
            _ => {
                let mut gathered = 0;
                for byte in 0..2 {
                    gathered = gathered << 8 | (half as i16 >> (8 * byte)) as u8 as u64;
                }
                gathered as u16
            }
        }
    }

    #[kernel]
    fn apply<const FORM: usize>(words: &[u64], out: &mut Global<[u64; 2]>) {
        let word = words[get_global_id(0)];
        let swapped = swap(word as u16, FORM);
        let quotient = 1.0 / f64::from_bits(word);
        out[get_global_id(0)] = [swapped as u64, quotient.to_bits()];
    }

    let words = Vec::from_iter((1..=64_u64).map(|i| i.wrapping_mul(0x9E37_79B9_7F4A_7C15)));
    let expected = Vec::from_iter(words.iter().map(|&word| u64::from((word as u16).swap_bytes())));
    for math in [MathMode::Precise, MathMode::Fast] {
        for device in support::devices_with(&DeviceOptions::default().math(math)) {
            if !support::has_f64(&device) {
                continue;
            }
            let (grid, words, mut out) = (Grid::new(2, 32), device.upload(&words)?, device.zeros(64)?);
            macro_rules! try_forms {
                ($($form:literal)*) => {$(
                    apply::launch::<$form>(&device, grid, &words, &mut out)?;
                    let swapped = Vec::from_iter(out.to_vec()?.into_iter().map(|[swapped, _]| swapped));
                    assert_eq!(swapped, expected, "form {} in {math:?} on {device}", $form);
                )*};
            }
            try_forms!(0 1 2 3 4);
        }
    }
    Ok(())
}

#[test]
fn numbers_that_only_the_driver_can_fold_do_not_cancel() -> isokern::Result<()> {
    #[kernel]
    fn subtract(words: &[u32], out: &mut Global<f64>) {
        let zero = (words[0] | 1).trailing_zeros();
        out[0] = f64::INFINITY - f64::from_bits(f64::INFINITY.to_bits() | zero as u64);
        let nan = 0.92 * (f64::NEG_INFINITY - f64::NEG_INFINITY);
        out[1] = (0.0 - nan) - nan.recip();
    }

    for math in [MathMode::Precise, MathMode::Strict] {
        for device in support::devices_with(&DeviceOptions::default().math(math)) {
            if !support::has_f64(&device) {
                continue;
            }
            let mut out = device.zeros(2)?;
            subtract::launch(&device, Grid::new(1, 1), &device.upload(&[6_f32.to_bits()])?, &mut out)?;
            let out = out.to_vec()?;
            assert!(out.iter().all(|difference| difference.is_nan()), "{out:?} in {math:?} on {device}");
        }
    }
    Ok(())
}

#[test]
fn a_number_that_is_not_finite_does_not_cancel_its_negative() -> isokern::Result<()> {
    #[kernel]
    fn cancel(x: &[f32], out: &mut Global<[f32; 2]>) {
        let x = x[get_global_id(0)];
        out[get_global_id(0)] = [x + -x, x + f32::from_bits(x.to_bits() ^ 0x8000_0000)];
    }

    for math in [MathMode::Precise, MathMode::Strict] {
        for device in support::devices_with(&DeviceOptions::default().math(math)) {
            let (x, mut out) = (device.upload(&[f32::INFINITY, f32::NAN])?, device.zeros(2)?);
            cancel::launch(&device, Grid::new(1, 2), &x, &mut out)?;
            for sums in out.to_vec()? {
                assert!(sums.iter().all(|sum| sum.is_nan()), "{sums:?} in {math:?} on {device}");
            }
        }
    }
    Ok(())
}

#[isokern::test]
fn a_huge_local_is_refused_by_name(device: &Device) {
    #[kernel]
    fn hoard(out: &mut Global<u32>) {
        let mut table = [0; 1 << 18];
        table[out.len()] = 1;
        out[0] = table[out[1] as usize];
    }

    let error = hoard::launch(device, Grid::new(1, 1), &mut device.zeros(2).unwrap()).unwrap_err();
    assert!(error.message().contains("`table` has 1048576 bytes"), "{error}");
}

#[test]
fn a_loop_that_would_not_end_on_zeros_runs_in_a_block_of_any_size() {
    #[kernel]
    fn halvings(input: &[u32], out: &mut Global<u32>) {
        let thread = get_local_id(0) + get_local_id(1) * get_local_size(0);
        let (mut value, mut count) = (input[thread], 0);
        while value != 1 {
            value /= 2;
            count += 1;
        }
        barrier!();
        out[thread] = count;
    }

    for device in support::devices() {
        for (width, height) in [(1, 1), (9, 1), (3, 5), (16, 2)] {
            let input = device.upload(&Vec::from_iter(1..=width * height)).unwrap();
            let mut out = device.zeros(input.len()).unwrap();
            let grid = Grid::new_3d(dim3(1, 1, 1), dim3(width, height, 1));
            halvings::launch(&device, grid, &input, &mut out).unwrap();
            assert_eq!(
                out.to_vec().unwrap(),
                Vec::from_iter((1..=width * height).map(u32::ilog2)),
                "{device}"
            );
        }
    }
}

#[test]
fn a_zero_that_went_through_memory_is_not_folded_away() {
    #[kernel]
    fn with_stored_zero(x: &[f32], out: &mut Global<[f32; 4]>) {
        let i = get_global_id(0);
        let mut tile = shared!([f32; 2]);
        let (mut pair, mut other) = ((0.0, 1.0), 2.0);
        let (quotient, product) = (pair.0 / x[i], pair.0 * x[i]);
        // A reference that is chosen at run time keeps `pair` in memory.
        let chosen = if i == 0 { &mut pair.1 } else { &mut other };
        *chosen = x[i];
        tile[i] = 0.0;
        out[i] = [quotient, product, tile[i] * x[i], pair.1];
    }

    for device in support::devices() {
        let (x, mut out) = (device.upload(&[-2.0, 3.0]).unwrap(), device.zeros(2).unwrap());
        with_stored_zero::launch(&device, Grid::new(1, 2), &x, &mut out).unwrap();
        let signs = out.to_vec().unwrap().into_iter().map(|values| values.map(f32::is_sign_negative));
        assert_eq!(Vec::from_iter(signs), [[true; 4], [false; 4]], "{device}");
    }
}

#[isokern::test]
fn wide_sums_and_remainders_keep_their_upper_words(device: &Device) -> isokern::Result<()> {
    #[device]
    fn mix(words: [u64; 4]) -> [u64; 2] {
        let addend = match words[3] as u32 % 11 {
            2..4 => words[0] as i16 as u64,
            _ => 16_777_214,
        };
        let doubled = (words[0] as i64).wrapping_add(words[0] as i64);
        let is_below = (words[2] as u8 as i64).wrapping_rem(5_471_456_985_295_529_354) >= doubled;
        [(words[2] as u16 as u64 % (words[1] | 1)).saturating_add(addend), is_below as u64]
    }

    #[kernel]
    fn apply(words: &[[u64; 4]], out: &mut Global<[u64; 2]>) {
        out[get_global_id(0)] = mix(words[get_global_id(0)]);
    }

    let word = |i: u64| i.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (i % 5 * 15);
    let words = Vec::from_iter((0..256).map(|i| [0, 1, 2, 3].map(|k| word(4 * i + k))));
    let mut out = device.zeros(words.len())?;
    apply::launch(device, Grid::new(4, 64), &device.upload(&words)?, &mut out)?;
    assert_eq!(out.to_vec()?, Vec::from_iter(words.into_iter().map(mix)));
    Ok(())
}

#[test]
fn a_default_that_changes_cannot_get_round_a_bounds_check_on_cpu() {
    static SHIFT: AtomicU32 = AtomicU32::new(0);

    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Shift(u32);

    impl Default for Shift {
        fn default() -> Self {
            Self(SHIFT.load(Relaxed))
        }
    }

    #[kernel]
    fn shifted(out: &mut Global<u32>) {
        let i = get_global_id(0);
        if i < out.len() {
            out[i + Shift::default().0 as usize] = 1;
        }
    }

    let device = Device::open("cpu").unwrap();
    let mut whole = device.zeros(4097).unwrap();
    for shift in [0, 1] {
        SHIFT.store(shift, Relaxed);
        shifted::launch(&device, Grid::covering(4096), &mut whole.slice_mut(..4096).unwrap()).unwrap();
        device.sync().unwrap();
    }
    assert_eq!(whole.to_vec().unwrap()[4096], 0);
}

#[test]
fn a_wide_remainder_by_a_constant_leaves_its_dividend_alone() {
    #[kernel]
    fn with_remainder(numbers: &[u64], out: &mut Global<u64>) {
        let i = get_global_id(0);
        let (first, sum) = (numbers[i], numbers[i].wrapping_add(3_104_421_226_047_772_564));
        let chosen =
            if sum < first { first.wrapping_add(sum) } else { sum.wrapping_add(first.wrapping_sub(sum)) };
        assert!(numbers.len() != numbers[0] as usize, "{}", chosen % 7);
        out[i] = chosen;
    }

    let numbers = [0x80, 7, 0x1234_5678_9abc];
    for device in support::devices() {
        let mut out = device.zeros(3).unwrap();
        with_remainder::launch(&device, Grid::new(1, 3), &device.upload(&numbers).unwrap(), &mut out)
            .unwrap();
        assert_eq!(out.to_vec().unwrap(), numbers, "{device}");
    }
}

#[test]
fn a_fused_difference_of_infinities_is_not_folded_to_zero() {
    #[kernel]
    fn less_itself(x: &[f64], out: &mut Global<[u32; 2]>) {
        let (double, single) = (x[0], x[0] as f32);
        out[0] = [
            double.mul_add(-1.0, double).is_nan() as u32,
            (-1.0_f32).mul_add(single, single).is_nan() as u32,
        ];
    }

    for device in support::devices().into_iter().filter(|device| device.info().features.f64) {
        let (x, mut out) = (device.upload(&[f64::INFINITY]).unwrap(), device.zeros(1).unwrap());
        less_itself::launch(&device, Grid::new(1, 1), &x, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [[1, 1]], "{device}");
    }
}

#[test]
fn an_index_is_checked_against_the_slice_that_is_written() {
    #[device]
    struct Rows([u32; 8]);

    #[device]
    impl std::ops::Index<usize> for Rows {
        type Output = [u32];

        fn index(&self, _: usize) -> &[u32] {
            &self.0[..]
        }
    }

    #[device]
    impl std::ops::IndexMut<usize> for Rows {
        fn index_mut(&mut self, start: usize) -> &mut [u32] {
            &mut self.0[start..]
        }
    }

    #[kernel]
    fn write_last(start: usize, out: &mut Global<u32>) {
        let mut rows = Rows([0; 8]);
        rows[start][7] = 1;
        out[0] = rows.0[7];
    }

    for device in support::devices() {
        let mut out = device.zeros(1).unwrap();
        write_last::launch(&device, Grid::new(1, 1), 0, &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [1], "{device}");
        let error = write_last::launch(&device, Grid::new(1, 1), 6, &mut out).and(device.sync()).unwrap_err();
        assert!(error.message().contains("is 2"), "{device}: {error}");
    }
}

#[isokern::test]
fn a_loop_that_waits_for_a_faulted_thread_ends(device: &Device) -> isokern::Result<()> {
    #[kernel(block = 64)]
    fn follow_links(next: &[u32], places: &mut Global<u32>) {
        let mut place = places[get_global_id(0)];
        while block::any(place != 0) {
            place = next[place as usize];
        }
        places[get_global_id(0)] = place;
    }

    #[kernel(block = 64)]
    fn wait_for_flag(next: &[u32], places: &mut Global<u32>) {
        let (mut is_done, first) = (shared!(bool), get_group_id(0) * 64);
        if get_local_id(0) == 0 {
            *is_done = false;
        }
        loop {
            if get_local_id(0) == 0 {
                *is_done = next[places[first] as usize] < 9;
            }
            barrier!();
            let leaves = *is_done;
            barrier!();
            if leaves {
                break;
            }
        }
        places[get_global_id(0)] = 0;
    }

    for launch in [follow_links::launch, wait_for_flag::launch] {
        let mut start = [3; 128];
        start[0] = 99;
        let mut places = device.upload(&start)?;
        launch(device, Grid::new(2, 64), &device.upload(&[0, 0, 1, 2])?, &mut places)?;
        let error = device.sync().unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!(
            (fault.kind, fault.block[0], fault.thread[0]),
            (isokern::FaultKind::OutOfBounds, 0, 0),
            "{error}"
        );
        assert_eq!(places.to_vec()?[64..], [0; 64]);
    }
    Ok(())
}

#[isokern::test]
fn a_payload_that_is_only_assigned_to_itself_compiles(device: &Device) -> isokern::Result<()> {
    #[device]
    fn assign(to: &mut Option<u32>, change: impl Fn(Option<u32>) -> Option<u32>) {
        *to = change(*to);
    }

    #[kernel]
    fn keep(out: &mut Global<u32>) {
        let mut nothing = None;
        assign(&mut nothing, |it| it);
        let chosen = if out[0] > 0 { Some(1) } else { nothing };
        out[1] = chosen.unwrap_or(7);
    }

    let mut out = device.zeros(2)?;
    keep::launch(device, Grid::new(1, 1), &mut out)?;
    assert_eq!(out.to_vec()?, [0, 7]);
    Ok(())
}

#[isokern::test]
fn a_generic_stored_struct_may_hold_what_is_never_stored(device: &Device) -> isokern::Result<()> {
    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Pair<T> {
        first: T,
        second: T,
    }

    #[kernel]
    fn pick(input: &[u32], out: &mut Global<u32>) {
        let (i, is_odd) = (get_global_id(0), |at: usize| input[at] % 2 == 1);
        let options =
            [0, 1].map(|at| Pair { first: Some(is_odd(at)), second: is_odd(at + 1).then_some(true) });
        let Pair { first, second } = options[i];
        out[i] =
            [first, second].map(|it| it.map_or(2, u32::from)).iter().fold(0, |sum, digit| 10 * sum + digit);
        let references = Pair { first: &input[i], second: &input[i + 1] };
        out[2 + i] = 10 * references.first + references.second;
    }

    let mut out = device.zeros(4)?;
    pick::launch(device, Grid::new(1, 2), &device.upload(&[3, 4, 5])?, &mut out)?;
    assert_eq!(out.to_vec()?, [12, 1, 34, 45]);
    Ok(())
}

/// Gives what `$function` makes of each of 64 numbers, on a device and on the host.
macro_rules! assert_as_on_the_host {
    ($device:ident, $function:ident) => {{
        #[kernel]
        fn apply(x: &[u64], out: &mut Global<u64>) {
            out[get_global_id(0)] = $function(x, get_global_id(0));
        }
        let (x, mut out) = (Vec::from_iter((0..64).map(|i| stir(stir(i, 1), 2))), $device.zeros(64)?);
        apply::launch($device, Grid::new(2, 32), &$device.upload(&x)?, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..64).map(|i| $function(&x, i))));
        Ok(())
    }};
}

#[device]
fn stir(a: u64, b: u64) -> u64 {
    (a ^ a >> 29).wrapping_mul(0x2545_F491_4F6C_DD1D) ^ b
}

#[isokern::test]
fn a_short_loop_that_is_unrolled_by_three_keeps_its_exits(device: &Device) -> isokern::Result<()> {
    #[device]
    fn few_trips(x: &[u64], i: usize) -> u64 {
        let mut hash = 0;
        #[unroll(3)]
        for (_, &word) in (x[i] as u32 % 3..7).zip(x) {
            if hash == 3 {
                break;
            }
            hash = stir(hash, word);
        }
        hash
    }
    assert_as_on_the_host!(device, few_trips)
}

#[isokern::test]
fn a_trip_that_never_runs_may_lie_past_a_local_array(device: &Device) -> isokern::Result<()> {
    #[device]
    fn first_chunks(x: &[u64], i: usize) -> u64 {
        let mut digits = [3, 1, 4, 1, 5, 9];
        digits[x[i] as usize % 6] = 2;
        let mut hash = 0;
        for trip in 0..9 {
            if trip >= x[i] as usize % 7 {
                break;
            }
            // SAFETY: The loop has ended by the seventh trip.
            hash = stir(hash, unsafe { *digits.get_unchecked(trip) });
        }
        hash
    }
    assert_as_on_the_host!(device, first_chunks)
}

#[isokern::test]
fn a_local_is_indexed_by_the_low_bit_of_a_wide_number(device: &Device) -> isokern::Result<()> {
    #[device]
    fn replace_one(x: &[u64], i: usize) -> u64 {
        let mut rows = [[1, 2, 3, 4, 5, 6_u32]; 2];
        rows[x[i] as usize % 2][3] = x[63 - i] as u32;
        // NVIDIA's Vulkan driver takes another course for a shader that widens a float.
        u64::from(rows[0][3]) ^ (f64::from((x[i] >> 40) as f32) as u64) << 32
    }
    if !support::has_f64(device) {
        return Ok(());
    }
    assert_as_on_the_host!(device, replace_one)
}

#[isokern::test]
fn a_difference_from_the_greatest_i32_is_widened_as_it_is(device: &Device) -> isokern::Result<()> {
    #[device]
    fn room_left(x: &[u64], i: usize) -> u64 {
        i32::MAX.wrapping_sub((x[i] as u16 | 1).into()).wrapping_add(1) as i64 as u64
    }
    assert_as_on_the_host!(device, room_left)
}

#[isokern::test]
fn a_difference_of_doubles_may_be_infinite_or_nan(device: &Device) -> isokern::Result<()> {
    #[device]
    fn classify(x: &[u64], i: usize) -> u64 {
        let pick = |word: u64| [1.5, f64::MAX, f64::MIN, f64::INFINITY][word as usize % 4];
        let difference = pick(x[i]) - pick(x[i] >> 8);
        u64::from(difference.is_finite()) + 2 * u64::from(difference.is_nan())
    }
    if !support::has_f64(device) {
        return Ok(());
    }
    assert_as_on_the_host!(device, classify)
}

#[isokern::test]
fn a_signed_comparison_does_not_decide_an_unsigned_one(device: &Device) -> isokern::Result<()> {
    macro_rules! try_conditions {
        ($(|$x:ident, $y:ident| $first:expr, $second:expr;)*) => {$({
            /// The divisions keep the branches from becoming selects.
            #[device]
            fn branch(words: &[u64], i: usize) -> u64 {
                let ($x, $y) = ((words[i] % 23) as i32 - 11, (words[63 - i] % 23) as i32 - 11);
                let real = i as f32 + 3.0;
                if $first && ($y + 90) as f32 / real > 2.0 {
                    return 0;
                }
                (if $second { 7.0 / real } else { real.sqrt() }).to_bits().into()
            }
            let outcome: isokern::Result<()> = assert_as_on_the_host!(device, branch);
            outcome?;
        })*};
    }
    try_conditions! {
        |x, y| x >= 4, (0..=3).contains(&x);
        |x, y| x >= 4, (x as usize) < 4;
        |x, y| x as u32 >= 4, x < 4;
        |x, y| x >= y, (x as u32) < y as u32;
    }
    Ok(())
}
