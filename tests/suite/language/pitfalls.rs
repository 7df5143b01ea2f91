//! Faults that users of other layers have hit. Inputs come through buffers as well as literals,
//! so that constant folding hides nothing.

use isokern::prelude::*;
use isokern::{DeviceOptions, FaultKind, MathMode};

use super::wrapping_devices;
use crate::support::{devices, devices_with};

/// `name: (inputs) -> type { expression } == answer`
macro_rules! answers {
    ($($test:ident: ($($input:ident: $ty:ty = $value:expr),*) -> $output:ty $body:block == $answer:expr;)*) => {$(
        #[test]
        fn $test() {
            #[kernel]
            #[allow(arithmetic_overflow, unused_braces, clippy::eq_op)]
            fn both_ways($($input: &[$ty],)* answers: &mut Global<$output>) {
                answers[0] = { $(let $input = $input[0];)* $body };
                answers[1] = { $(let $input: $ty = $value;)* $body };
            }

            for device in wrapping_devices() {
                let mut answers = device.zeros(2).unwrap();
                both_ways::launch(&device, Grid::new(1, 1), $(&device.upload(&[$value]).unwrap(),)* &mut answers).unwrap();
                assert_eq!(answers.to_vec().unwrap(), [$answer; 2], "{device}");
            }
        }
    )*};
}

#[device]
struct Counter(u32);

#[device]
impl Counter {
    fn next(&mut self) -> u32 {
        let old = self.0;
        self.0 += 1;
        old
    }
}

answers! {
    a_false_left_side_skips_the_right: (left: bool = false) -> [u32; 2] { let mut counter = Counter(0); [(left && counter.next() == 0) as u32, counter.0] } == [0, 0];
    a_copy_keeps_the_earlier_value: (start: u32 = 5) -> u32 { Counter(start).next() } == 5;
    infinity_is_stored: (x: f32 = f32::NEG_INFINITY) -> u32 { x.to_bits() } == 0xFF80_0000;
    integer_remainders_follow_the_dividend: (a: i32 = -7, b: i32 = 3) -> i32 { a % b } == -1;
    float_remainders_follow_the_dividend: (a: f32 = -5.5, b: f32 = 2.0) -> f32 { a % b } == -1.5;
    the_least_integer_wraps_when_divided: (a: i32 = i32::MIN, b: i32 = -1) -> i32 { a.wrapping_div(b) } == i32::MIN;
    shifts_wrap: (a: i32 = 1, b: u32 = 33) -> [i32; 2] { [a.wrapping_shl(b), a << b] } == [2, 2];
    plain_overflow_wraps: (a: u8 = 200, b: i32 = i32::MIN) -> [i32; 4] { [(a + a) as i32, (a * 3) as i32, b - 1, -b] } == [144, 88, i32::MAX, i32::MIN];
    casts_saturate: (a: f32 = f32::NAN, b: f32 = -1.0, c: f32 = 1e20) -> [u32; 3] { [a as u32, b as u32, c as u32] } == [0, 0, u32::MAX];
    casts_truncate: (a: u32 = 300) -> u32 { a as u8 as u32 } == 44;
    halves_round_away_from_zero: (x: f32 = 2.5) -> f32 { x.round() } == 3.0;
    nan_differs_from_itself_and_loses: (x: f32 = f32::NAN) -> [f32; 2] { [(x != x) as u8 as f32, x.max(1.0)] } == [1.0, 1.0];
    negative_bases_have_integer_powers: (x: f32 = -2.0, y: f32 = 3.0) -> [f32; 2] { [x.powf(y), x.powf(y / 6.0).is_nan() as u8 as f32] } == [-8.0, 1.0];
    indices_have_64_bits: (i: u32 = 70_000) -> u64 { (i as usize * i as usize / 7) as u64 } == 700_000_000;
}

#[test]
fn vectors_of_three_are_packed() {
    #[kernel]
    fn fill(points: &mut Global<float3>) {
        let i = get_global_id(0);
        points[i] = float3(i as f32, i as f32 + 1.0, i as f32 + 2.0);
    }

    for device in devices() {
        let mut points = device.zeros(20).unwrap();
        fill::launch(&device, Grid::new(1, 20), &mut points).unwrap();
        let floats: Vec<f32> = points.to_vec().unwrap().into_iter().flat_map(<[f32; 3]>::from).collect();
        assert_eq!(floats, (0..60).map(|i| (i / 3 + i % 3) as f32).collect::<Vec<_>>(), "{device}");
    }
}

#[test]
fn strict_math_does_not_fuse() {
    #[kernel]
    fn residual(values: &mut Global<f32>) {
        values[0] = values[0] * values[0] - values[1];
    }

    for device in devices_with(&DeviceOptions::default().math(MathMode::Strict)) {
        let mut values = device.upload(&[1.0 + 2_f32.powi(-12), 1.0 + 2_f32.powi(-11)]).unwrap();
        residual::launch(&device, Grid::new(1, 1), &mut values).unwrap();
        assert_eq!(values.to_vec().unwrap()[0], 0.0, "{device}");
    }
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_returned() {
    #[kernel]
    fn half_returns(reached: &mut Global<u32>) {
        let i = get_local_id(0);
        if i >= 32 {
            return;
        }
        barrier!();
        reached[i] = 1;
    }

    for device in devices() {
        let mut reached = device.zeros(64).unwrap();
        half_returns::launch(&device, Grid::new(1, 64), &mut reached).unwrap();
        match reached.to_vec() {
            Err(error) if device.info().id == "check" => {
                assert_eq!(error.fault().unwrap().kind, FaultKind::Divergence)
            }
            other => assert_eq!(
                (other.unwrap(), device.info().id != "check"),
                ([[1; 32], [0; 32]].concat(), true),
                "{device}"
            ),
        }
    }
}

#[test]
fn each_block_has_its_own_shared_memory() {
    #[kernel]
    fn neighbours(seen: &mut Global<u32>) {
        let (mut ids, i) = (shared!([u32; 32]), get_local_id(0));
        ids[i] = get_group_id(0) as u32;
        barrier!();
        seen[get_global_id(0)] = ids[(i + 1) % 32];
    }

    for device in devices() {
        let mut seen = device.zeros(64 * 32).unwrap();
        neighbours::launch(&device, Grid::new(64, 32), &mut seen).unwrap();
        assert_eq!(seen.to_vec().unwrap(), (0..64 * 32).map(|i| i / 32).collect::<Vec<_>>(), "{device}");
    }
}

#[test]
fn a_long_loop_is_never_cut_short_silently() {
    #[kernel]
    fn count(state: &mut Global<u32>) {
        while state[1] < state[0] {
            state[1] += 1;
        }
    }

    for device in devices() {
        let mut state = device.upload(&[100_000, 0]).unwrap();
        count::launch(&device, Grid::new(1, 1), &mut state).unwrap();
        match (state.to_vec(), device.info().limits.loop_iterations) {
            (Err(error), Some(_)) => assert_eq!(error.fault().unwrap().kind, FaultKind::LoopCutShort),
            (state, _) => assert_eq!(state.unwrap()[1], 100_000, "{device}"),
        }
    }
}

#[test]
fn float_atomics_lose_nothing() {
    #[kernel]
    fn add_half(total: &[Atomic<f32>]) {
        total[0].fetch_add(0.5);
    }

    for device in devices() {
        let mut total = device.zeros(1).unwrap();
        add_half::launch(&device, Grid::new(8, 128), &mut total).unwrap();
        assert_eq!(total.to_vec().unwrap(), [512.0], "{device}");
    }
}
