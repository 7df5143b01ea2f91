//! Jumps, and threads that end while others still have barriers to reach.

use isokern::Backend;
use isokern::prelude::*;

use super::compiles;
use crate::support;

#[device]
fn wander(seed: u32) -> u32 {
    let mut path = seed;
    'outer: for i in 0..6 {
        'middle: for j in 0..4 {
            for k in 0..3 {
                path = path.wrapping_mul(31).wrapping_add(i + j + k);
                match (path >> 3) % 23 {
                    0 => break 'outer,
                    1 | 2 => continue 'outer,
                    3 => break 'middle,
                    4 | 5 => continue 'middle,
                    6 => return path,
                    7 => continue,
                    _ => path ^= 5,
                }
            }
            path ^= 0x100;
        }
        path ^= 0x1_0000;
    }
    !path
}

#[test]
fn jumps_leave_any_number_of_loops() -> isokern::Result<()> {
    #[kernel]
    fn jumps(out: &mut Global<u32>) {
        let i = get_global_id(0);
        out[i] = wander(i as u32);
    }

    for device in support::devices() {
        let mut out = device.zeros(256)?;
        jumps::launch(&device, Grid::new(4, 64), &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..256).map(wander)), "{}", device.info().id);
    }
    compiles(jumps::kernel());
    Ok(())
}

#[test]
fn threads_that_leave_a_loop_early_do_not_hold_up_its_barriers() -> isokern::Result<()> {
    /// Thread `t` takes `t + 1` steps, and in each adds what the last thread holds.
    #[kernel(block = 16)]
    fn thin_out(out: &mut Global<u32>) {
        let mut last = shared!([u32; 1]);
        let t = get_local_id(0);
        for step in 0..t + 1 {
            if t == 15 {
                last[0] = step as u32 + 1;
            }
            barrier!();
            out[t] += last[0];
            barrier!();
        }
    }

    // `check` rightly reports such a kernel.
    for device in support::devices().into_iter().filter(|device| device.info().backend != Backend::Check) {
        let mut out = device.zeros(16)?;
        thin_out::launch(&device, Grid::new(1, 16), &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((1..=16).map(|n| n * (n + 1) / 2)), "{}", device.info().id);
    }
    compiles(thin_out::kernel());
    Ok(())
}

#[isokern::test]
fn a_loop_of_barriers_takes_turns_between_buffers(device: &Device) -> isokern::Result<()> {
    #[kernel(block = 16)]
    fn pass_on(steps: usize, weights: &[u32], out: &mut Global<u32>) {
        let (mut rows, t) = (shared!([[u32; 16]; 3]), get_local_id(0));
        rows[1][t] = t as u32;
        barrier!();
        for step in 2..steps {
            let received = rows[(step - 1) % 3][(t + 1) % 16];
            rows[step % 3][t] = received + weights[received as usize] + (step & 1) as u32;
            barrier!();
        }
        out[t] = rows[(steps - 1) % 3][t];
    }

    let (weights, mut out) = (device.upload(&[2; 50])?, device.zeros(16)?);
    for steps in 2..12 {
        pass_on::launch(device, Grid::new(1, 16), steps, &weights, &mut out)?;
        let added: usize = (2..steps).map(|step| 2 + step % 2).sum();
        assert_eq!(out.to_vec()?, Vec::from_iter((0..16).map(|t| ((t + steps - 2) % 16 + added) as u32)));
    }
    pass_on::launch(device, Grid::new(1, 16), 18, &weights, &mut out)?;
    let error = device.sync().unwrap_err();
    assert!(error.message().contains("`weights`"), "{error}");
    Ok(())
}

#[test]
fn an_endless_loop_of_barriers_ends_when_every_thread_has_faulted() -> isokern::Result<()> {
    #[kernel]
    fn overrun(rows: usize, data: &mut Global<u32>) {
        for row in 0..rows {
            data[row * 32 + get_local_id(0)] = 1;
            barrier!();
        }
    }

    for device in support::devices() {
        let mut data = device.zeros(96)?;
        let launched = overrun::launch(&device, Grid::new(1, 32), 1 << 60, &mut data);
        let error = launched.and_then(|()| device.sync()).unwrap_err();
        assert!(error.message().contains("index 96 is out of bounds"), "{error}");
        assert_eq!(error.fault().map(|fault| fault.thread), Some([0; 3]));
    }
    compiles(overrun::kernel());
    Ok(())
}

#[test]
fn the_right_one_of_many_checks_in_a_row_fails() -> isokern::Result<()> {
    #[device]
    fn follow_five(next: &[u32], at: u32) -> u32 {
        next[next[next[next[next[at as usize] as usize] as usize] as usize] as usize]
    }

    #[device]
    fn five_times(step: impl Fn(u32) -> u32, at: u32) -> u32 {
        step(step(step(step(step(at)))))
    }

    #[kernel]
    fn follow(next: &[u32], out: &mut Global<u32>) {
        out[0] = five_times(|at| five_times(|at| follow_five(next, at), at), 0);
    }

    for device in support::devices() {
        let mut out = device.zeros(1)?;
        let next = device.upload(&Vec::from_iter(1..=125))?;
        follow::launch(&device, Grid::new(1, 1), &next, &mut out)?;
        assert_eq!(out.to_vec()?, [125], "{}", device.info().id);

        let short = next.slice(..120)?;
        let launched = follow::launch(&device, Grid::new(1, 1), &short, &mut out);
        let error = launched.and_then(|()| device.sync()).unwrap_err();
        assert!(error.message().contains("index 120 is out of bounds"), "{error}");
    }
    Ok(())
}

#[test]
fn a_long_loop_is_never_cut_short_in_silence() -> isokern::Result<()> {
    #[kernel]
    fn power(steps: u32, out: &mut Global<u32>) {
        let (mut value, mut step) = (1_u32, 0);
        loop {
            if step == steps {
                out[0] = value;
                return;
            }
            value = value.wrapping_mul(3);
            step += 1;
        }
    }

    for device in support::devices() {
        for steps in [60_000, 100_000] {
            let mut out = device.zeros(1)?;
            power::launch(&device, Grid::new(1, 1), steps, &mut out)?;
            match out.to_vec() {
                Ok(out) => assert_eq!(out, [3_u32.wrapping_pow(steps)], "{}", device.info().id),
                Err(error) => {
                    assert!(device.info().limits.loop_iterations.is_some_and(|most| most < steps.into()));
                    assert!(error.message().contains("fixed number of iterations"), "{error}");
                }
            }
        }
    }
    Ok(())
}

#[isokern::test]
fn a_loop_that_never_ends_is_not_left_out(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn fall_to_one(mut number: u32, out: &mut Global<u32>) {
        while number != 1 {
            number = if number.is_multiple_of(2) { number / 2 } else { 3 * number + 1 };
        }
        out[0] = number;
    }

    let mut out = device.zeros(1)?;
    fall_to_one::launch(device, Grid::new(1, 1), 27, &mut out)?;
    assert_eq!(out.to_vec()?, [1]);
    // From 0 it never gets there, and any other device would hang.
    if device.info().limits.loop_iterations.is_some() {
        fall_to_one::launch(device, Grid::new(1, 1), 0, &mut out)?;
        assert_eq!(out.to_vec().unwrap_err().reason(), isokern::Reason::KernelFault);
    }
    Ok(())
}

#[test]
#[cfg(feature = "cuda")]
fn only_a_loop_that_may_never_end_seems_to_write_to_the_records() -> isokern::Result<()> {
    macro_rules! writes_to_the_records {
        (|$x:ident| $body:expr) => {{
            #[kernel]
            fn search(mut $x: f32, out: &mut Global<f32>) {
                $body;
                if !out.is_empty() {
                    out[0] = $x;
                }
            }
            search::kernel().emit(isokern::Target::Cuda)?.contains("records")
        }};
    }
    assert!(writes_to_the_records!(|x| while x < 1.0 {
        x += 1e-9
    }));
    assert!(writes_to_the_records!(|x| for i in 0_u64.. {
        x = x.sqrt();
        if x <= i as f32 {
            break;
        }
    }));
    assert!(writes_to_the_records!(|x| for step in std::iter::repeat(0.5) {
        x += step;
        if x > 9.0 {
            break;
        }
    }));
    assert!(!writes_to_the_records!(|x| x = x.powi(x as i32)));
    assert!(!writes_to_the_records!(|x| for (_, i) in (0..x as u32).zip(0_u64..) {
        x += i as f32
    }));
    Ok(())
}

#[isokern::test]
fn deep_nesting_is_right_or_refused(device: &Device) -> isokern::Result<()> {
    /// Five levels for each `+`.
    macro_rules! launch_nested {
        ($limit:ident $counts:ident { $($inner:tt)* } + $($rest:tt)*) => {
            launch_nested!($limit $counts {
                if enter($limit, $counts) { if enter($limit, $counts) { if enter($limit, $counts) {
                    if enter($limit, $counts) { if enter($limit, $counts) { $($inner)*
                    $counts[1] += 1 } $counts[1] += 1 }
                $counts[1] += 1 } $counts[1] += 1 } $counts[1] += 1 }
            } $($rest)*)
        };
        ($limit:ident $counts:ident $body:block) => {{
            #[kernel]
            fn nested($limit: u32, $counts: &mut Global<u32>) $body

            |limit| {
                let mut counts = device.zeros(2)?;
                nested::launch(device, Grid::new(1, 1), limit, &mut counts)?;
                counts.to_vec()
            }
        }};
    }

    #[device]
    fn enter(limit: u32, counts: &mut Global<u32>) -> bool {
        counts[0] += 1;
        counts[0] < limit
    }

    assert_eq!(launch_nested!(limit counts {} +++++ +++++ +++)(62)?, [62, 61]);
    match launch_nested!(limit counts {} +++++ +++++ +++++ +++)(88) {
        Ok(counts) => assert_eq!(counts, [88, 87]),
        Err(error) => assert!(error.message().contains("deep, and this device takes 72"), "{error}"),
    }
    Ok(())
}

/// Lavapipe fills up a vector with lanes that are no threads, and that load zeros.
#[isokern::test]
fn a_loop_that_would_not_end_on_zeros_ends_in_a_small_block(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn walk(steps: &[u32], out: &mut Global<u32>) {
        let (i, mut position) = (get_global_id(0), 0);
        while position < 100 {
            position += steps[i];
        }
        out[i] = position;
    }

    let mut out = device.zeros(3)?;
    walk::launch(device, Grid::new(1, 3), &device.upload(&[7, 30, 100])?, &mut out)?;
    assert_eq!(out.to_vec()?, [105, 120, 100]);
    Ok(())
}
