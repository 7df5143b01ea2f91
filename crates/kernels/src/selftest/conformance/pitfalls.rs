//! Bugs that users of other GPU portability layers have hit. Inputs come through buffers as well as literals,
//! so that constant folding hides nothing.

use isokern::FaultKind;
use isokern::prelude::*;

use super::{Cases, Outcome, cases, expect};

/// `name: (inputs) -> type { expression } == answer`
macro_rules! answers {
    ($($case:ident: ($($input:ident: $ty:ty = $value:expr),*) -> $output:ty $body:block == $answer:expr;)*) => {
        pub(super) const ANSWERS: Cases = cases![$($case),*];

        $(fn $case(device: &Device) -> Outcome {
            #[kernel(math = precise)]
            #[allow(arithmetic_overflow, unused_braces, clippy::eq_op)]
            fn both_ways($($input: &[$ty],)* answers: &mut Global<$output>) {
                answers[0] = { $(let $input = $input[0];)* $body };
                answers[1] = { $(let $input: $ty = $value;)* $body };
            }

            let mut answers = device.zeros(2)?;
            both_ways::launch(device, Grid::new(1, 1), $(&device.upload(&[$value])?,)* &mut answers)?;
            expect(answers.to_vec()?, [$answer; 2])
        })*
    };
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

pub(super) const PROGRAMS: Cases = cases![
    vectors_of_three_are_packed,
    strict_math_does_not_fuse,
    a_barrier_does_not_wait_for_threads_that_returned,
    each_block_has_its_own_shared_memory,
    a_long_loop_is_never_cut_short_silently,
    each_block_of_a_large_grid_runs_once,
    a_warp_sums_to_its_width,
    a_fault_does_not_hold_up_its_warp,
    float_atomics_lose_nothing,
];

fn fault_kind<T>(result: &isokern::Result<T>) -> Option<FaultKind> {
    Some(result.as_ref().err()?.fault()?.kind)
}

fn vectors_of_three_are_packed(device: &Device) -> Outcome {
    #[kernel]
    fn fill(points: &mut Global<float3>) {
        let i = get_global_id(0);
        points[i] = float3(i as f32, i as f32 + 1.0, i as f32 + 2.0);
    }

    let mut points = device.zeros(20)?;
    fill::launch(device, Grid::new(1, 20), &mut points)?;
    let floats: Vec<f32> = points.to_vec()?.into_iter().flat_map(<[f32; 3]>::from).collect();
    expect(floats, Vec::from_iter((0..60).map(|i| (i / 3 + i % 3) as f32)))
}

fn strict_math_does_not_fuse(device: &Device) -> Outcome {
    #[kernel(math = strict)]
    fn residual(values: &mut Global<f32>) {
        values[0] = values[0] * values[0] - values[1];
    }

    let mut values = device.upload(&[1.0 + 1.0 / 4096.0, 1.0 + 1.0 / 2048.0])?;
    residual::launch(device, Grid::new(1, 1), &mut values)?;
    expect(values.to_vec()?[0], 0.0)
}

fn a_barrier_does_not_wait_for_threads_that_returned(device: &Device) -> Outcome {
    #[kernel]
    fn half_returns(reached: &mut Global<u32>) {
        let i = get_local_id(0);
        if i >= 24 {
            return;
        }
        barrier!();
        reached[i] = 1;
    }

    let mut reached = device.zeros(48)?;
    half_returns::launch(device, Grid::new(1, 48), &mut reached)?;
    expect(reached.to_vec()?, [[1; 24], [0; 24]].concat())
}

fn each_block_has_its_own_shared_memory(device: &Device) -> Outcome {
    #[kernel]
    fn neighbours(seen: &mut Global<u32>) {
        let (mut ids, i) = (shared!([u32; 32]), get_local_id(0));
        ids[i] = get_group_id(0) as u32;
        barrier!();
        seen[get_global_id(0)] = ids[(i + 1) % 32];
    }

    let mut seen = device.zeros(64 * 32)?;
    neighbours::launch(device, Grid::new(64, 32), &mut seen)?;
    expect((0..).zip(seen.to_vec()?).find(|(thread, block)| thread / 32 != *block), None)
}

fn a_long_loop_is_never_cut_short_silently(device: &Device) -> Outcome {
    #[kernel]
    fn count(state: &mut Global<u32>) {
        while state[1] < state[0] {
            state[1] += 1;
        }
    }

    let mut state = device.upload(&[100_000, 0])?;
    count::launch(device, Grid::new(1, 1), &mut state)?;
    let state = state.to_vec();
    if device.info().limits.loop_iterations.is_some() && fault_kind(&state) == Some(FaultKind::LoopCutShort) {
        return Ok(());
    }
    expect(state?[1], 100_000)
}

fn each_block_of_a_large_grid_runs_once(device: &Device) -> Outcome {
    #[kernel]
    fn tally(runs: &mut Global<u32>) {
        runs[get_group_id(0)] += 1;
    }

    let mut runs = device.zeros(70_000)?;
    tally::launch(device, Grid::new(70_000, 1), &mut runs)?;
    expect(runs.to_vec()?.iter().position(|runs| *runs != 1), None)
}

fn a_warp_sums_to_its_width(device: &Device) -> Outcome {
    #[kernel]
    fn count_lanes(counts: &mut Global<u32>) {
        counts[get_local_id(0)] = warp::sum(1);
    }

    let width = device.info().warp_size;
    let threads = (128 - 128 % width) as usize;
    let mut counts = device.zeros(threads)?;
    count_lanes::launch(device, Grid::new(1, threads), &mut counts)?;
    expect(counts.to_vec()?, vec![width; threads])
}

fn a_fault_does_not_hold_up_its_warp(device: &Device) -> Outcome {
    #[kernel]
    fn thin_out(rounds: u32, totals: &mut Global<u32>) {
        let i = get_local_id(0);
        for round in 0..rounds {
            assert!(i as u32 % 8 != round);
            totals[i] += warp::sum(round) & warp::ballot(true) as u32;
            warp_barrier!();
        }
    }

    thin_out::launch(device, Grid::new(1, 64), 6, &mut device.zeros(64)?)?;
    expect(fault_kind(&device.sync()), Some(FaultKind::Panic))
}

fn float_atomics_lose_nothing(device: &Device) -> Outcome {
    #[kernel]
    fn add_half(total: &[Atomic<f32>]) {
        total[0].fetch_add(0.5);
    }

    let mut total = device.zeros(1)?;
    add_half::launch(device, Grid::new(8, 128), &mut total)?;
    expect(total.to_vec()?, [512.0])
}
