//! Kernels that could mislead the proofs which remove checks, narrow integers and pick `cpu`'s fast loop.
//!
//! A grid of 4,096 threads is large enough for `cpu` to try that loop.

#![allow(clippy::needless_range_loop, reason = "the proofs treat a counter and an iterator differently")]

use isokern::prelude::*;
use isokern::{FaultKind, Result};

const FAR: usize = 1 << 40;

fn fault(device: &Device) -> Option<FaultKind> {
    device.sync().err().map(|error| error.fault().unwrap().kind)
}

#[isokern::test]
fn an_option_that_is_never_set_removes_no_check(device: &Device) -> Result<()> {
    #[kernel]
    fn mark(keys: &[u32], out: &mut Global<u32>) {
        let mut last = None;
        for j in 0..keys.len() {
            if keys[j] == 7 {
                last = Some(j);
            }
        }
        out[get_global_id(0) + last.is_some_and(|j| j > 2) as usize] = 1;
    }

    mark::launch(device, Grid::new(16, 256), &device.zeros(0)?, &mut device.zeros(4)?)?;
    assert_eq!(fault(device), Some(FaultKind::OutOfBounds));
    Ok(())
}

#[isokern::test]
fn an_option_that_is_never_set_narrows_no_sum(device: &Device) -> Result<()> {
    #[kernel]
    fn add(input: &[u64], out: &mut Global<u64>) {
        let (t, mut last) = (get_local_id(0), None);
        for j in 64..t {
            if input[j] == 7 {
                last = Some(j);
            }
        }
        out[t] = input[t] + last.is_some_and(|j| j > 70) as u64;
    }

    let mut out = device.zeros(64)?;
    add::launch(device, Grid::new(1, 64), &device.upload(&[1 << 40; 64])?, &mut out)?;
    assert_eq!(out.to_vec()?, [1 << 40; 64]);
    Ok(())
}

#[isokern::test]
fn an_item_that_is_passed_over_is_mapped_with_checks(device: &Device) -> Result<()> {
    macro_rules! passing_over {
        ($($name:ident: $first:literal, |$items:ident| $adapted:expr;)*) => {$({
            #[kernel]
            fn $name(far: usize, out: &mut Global<u32>) {
                let $items = (0..2_usize).map(|j| out[get_global_id(0) + (j ^ $first) * far] = 1);
                for _ in $adapted {}
            }

            let mut out = device.zeros(4096)?;
            $name::launch(device, Grid::new(16, 256), FAR, &mut out)?;
            assert_eq!(fault(device), Some(FaultKind::OutOfBounds), stringify!($name));
        })*};
    }

    passing_over! {
        skipping: 1, |items| items.skip(1);
        stepping: 0, |items| items.step_by(2);
        zipping: 0, |items| items.zip([0]);
        reversing: 0, |items| items.take(1).rev();
    }
    Ok(())
}

#[test]
fn a_step_that_wraps_is_not_made_regular() {
    #[kernel]
    fn count(out: &mut Global<u32>) {
        let (mut i, mut trips) = (-100_i8, 0);
        while i < 100 {
            trips += 1;
            i = i.wrapping_add(8.min(100_i8.wrapping_sub(i)));
        }
        out[0] = trips;
    }

    for device in crate::support::devices() {
        let mut out = device.zeros(1).unwrap();
        count::launch(&device, Grid::new(1, 1), &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), [1], "{device}");
    }
}

#[test]
fn on_cpu_a_block_of_two_rows_may_wait_for_an_earlier_one() -> Result<()> {
    #[kernel]
    fn relay(done: &[Atomic<u32>]) {
        let (block, x, y) = (get_group_id(0), get_local_id(0), get_local_id(1));
        if x == 0 && y == 0 && block > 0 {
            while done[block - 1].load() == 0 {}
        }
        if x == 0 && y == 1 {
            done[block].store(1);
        }
    }

    let device = Device::open("cpu")?;
    let mut done = device.zeros(4096)?;
    relay::launch(&device, Grid::new_3d(dim3(4096, 1, 1), dim3(16, 2, 1)), &mut done)?;
    assert_eq!(done.to_vec()?, [1; 4096]);
    Ok(())
}

#[isokern::test]
fn the_sign_of_a_computed_nan_proves_nothing(device: &Device) -> Result<()> {
    #[kernel]
    fn nans(out: &mut Global<f32>, double: &mut Global<f64>) {
        let (infinity, minus_one) = (f32::INFINITY, -1.0_f32);
        (out[0], out[1], double[0]) = (infinity * 0.0, minus_one.sqrt(), (f32::NAN + 1.0) as f64);
    }

    #[kernel]
    fn mark(far: usize, is_positive: bool, out: &mut Global<u32>) {
        let infinity = f32::INFINITY;
        out[get_global_id(0) + ((infinity * 0.0).is_sign_positive() == is_positive) as usize * far] = 1;
    }

    let faults = [false, true].map(|is_positive| {
        mark::launch(device, Grid::new(16, 256), FAR, is_positive, &mut device.zeros(4096).unwrap()).unwrap();
        fault(device)
    });
    assert!(faults.contains(&Some(FaultKind::OutOfBounds)), "{faults:?}");
    if crate::support::has_f64(device) {
        let (mut singles, mut double) = (device.zeros(2)?, device.zeros(1)?);
        nans::launch(device, Grid::new(1, 1), &mut singles, &mut double)?;
        assert!(singles.to_vec()?.iter().all(|it| it.is_nan()) && double.to_vec()?[0].is_nan());
    }
    Ok(())
}
