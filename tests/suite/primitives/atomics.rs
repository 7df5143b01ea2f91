use std::fmt::Debug;

use isokern::prelude::*;
use isokern::{AtomicInteger, AtomicNumber, Reason, Result};

use super::{bits, name, seeded};
use crate::support::devices;

const THREADS: usize = 256;

#[kernel]
fn arithmetic<T: AtomicNumber>(values: &[T], cells: &[Atomic<T>], swapped: &mut Global<T>) {
    let value = values[get_global_id(0)];
    let local = shared!(Atomic<T>);
    if block::rank() == 0 {
        local.store(value);
    }
    barrier!();
    local.fetch_max(value);
    barrier!();
    cells[0].fetch_add(value);
    cells[1].fetch_sub(value);
    cells[2].fetch_min(value);
    cells[3].fetch_max(local.load());
    swapped[get_global_id(0)] = cells[4].swap(value);
}

#[kernel]
fn logic<T: AtomicInteger>(values: &[T], cells: &[Atomic<T>], winners: &mut Global<u32>) {
    let value = values[get_global_id(0)];
    if get_global_id(0) == 0 || get_global_id(0) == 100 || get_global_id(0) == 200 {
        cells[0].fetch_and(value);
        cells[1].fetch_or(value);
    }
    cells[2].fetch_xor(value);
    winners[get_global_id(0)] = cells[3].compare_exchange(cells[4].load(), value).is_ok() as u32;
}

/// Whether a launch ran. One that the device cannot do must name the feature that it lacks.
fn ran(device: &Device, is_possible: bool, launched: Result<()>) -> bool {
    match launched {
        Err(error) if !is_possible => {
            let is_named = ["atomic64", "f64", "int64"].iter().any(|it| error.message().contains(it));
            assert!(error.reason() == Reason::MissingFeature && is_named, "{error}");
            false
        }
        other => other.map(|()| true).unwrap_or_else(|error| panic!("{}: {error}", name(device))),
    }
}

fn test_arithmetic<T: AtomicNumber + Default + PartialOrd + Debug>(
    values: &[T],
    add: fn(T, T) -> T,
    subtract: fn(T, T) -> T,
) -> Result<()> {
    let sorted = |mut values: Vec<T>| {
        values.sort_by(|a, b| a.partial_cmp(b).unwrap());
        values
    };
    let all = sorted([values, &[T::default()]].concat());
    let folded = |combine: fn(T, T) -> T| values.iter().copied().fold(T::default(), combine);
    for device in devices() {
        let (mut cells, mut swapped) = (device.zeros(5)?, device.uninit(THREADS)?);
        let grid = Grid::new(4, THREADS / 4);
        let launched = arithmetic::launch(&device, grid, &device.upload(values)?, &mut cells, &mut swapped);
        if ran(&device, size_of::<T>() == 4 || device.info().features.atomic64, launched) {
            let cells = cells.to_vec()?;
            assert_eq!(cells[..4], [folded(add), folded(subtract), all[0], all[THREADS]], "{device}");
            assert_eq!(sorted([&swapped.to_vec()?, &cells[4..]].concat()), all, "{device}");
        }
    }
    Ok(())
}

macro_rules! integer_tests {
    ($($test:ident: $ty:ty),*) => {$(
        #[test]
        fn $test() -> Result<()> {
            let values = seeded(1, THREADS, |random| random.next_u64() as $ty | 1);
            test_arithmetic(&values, <$ty>::wrapping_add, <$ty>::wrapping_sub)?;
            for device in devices() {
                let (mut cells, mut winners) = (device.upload(&[!0, 0, 0, 0, 0])?, device.uninit(THREADS)?);
                let grid = Grid::new(4, THREADS / 4);
                let launched = logic::launch(&device, grid, &device.upload(&values)?, &mut cells, &mut winners);
                if ran(&device, <$ty>::BITS == 32 || device.info().features.atomic64, launched) {
                    let ([a, b, c], winners) = ([0, 100, 200].map(|i| values[i]), winners.to_vec()?);
                    assert_eq!(winners.iter().sum::<u32>(), 1, "{device}");
                    let winner = values[winners.iter().position(|&won| won == 1).unwrap()];
                    let parity = values.iter().fold(0, |parity, value| parity ^ value);
                    assert_eq!(cells.to_vec()?, [a & b & c, a | b | c, parity, winner, 0], "{device}");
                }
            }
            Ok(())
        }
    )*};
}

integer_tests!(on_u32: u32, on_i32: i32, on_u64: u64, on_i64: i64);

#[test]
fn on_floats() -> Result<()> {
    // Sums of halves are exact in any order.
    let values = seeded(2, THREADS, |random| (random.next_u32() % 2000) as f32 - 999.5);
    test_arithmetic(&values, |a, b| a + b, |a, b| a - b)?;
    test_arithmetic(
        &values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>(),
        |a, b| a + b,
        |a, b| a - b,
    )
}

#[test]
fn float_additions_keep_subnormals() -> Result<()> {
    #[kernel]
    fn add(values: &[f32], sums: &[Atomic<f32>]) {
        sums[get_global_id(0)].fetch_add(values[get_global_id(0)]);
    }
    let least = f32::MIN_POSITIVE;
    let sums = [0.0, least / 4.0, 1.5 * least, -0.0, least / 2.0, -least / 2.0];
    let values = [least / 8.0, 0.0, -least, 0.0, 4.0 * least, least * (1 << 26) as f32];
    for device in devices() {
        let mut found = device.upload(&sums)?;
        add::launch(&device, Grid::new(1, sums.len()), &device.upload(&values)?, &mut found)?;
        let expected = Vec::from_iter(sums.iter().zip(values).map(|(sum, value)| sum + value));
        assert_eq!(bits(&found.to_vec()?), bits(&expected), "{device}");
    }
    Ok(())
}
