//! Measures the bandwidth of a device's memory: the best of several simple passes over large arrays.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use isokern::Backend;
use isokern::prelude::*;

use super::sampling::{self, Outcome};
use super::{Options, attempt};
use crate::{Benchmark, Implementation, Omission, Peak};

const ONES: float4 = float4(1.0, 1.0, 1.0, 1.0);

#[kernel]
fn peak_copy(x: &[float4], out: &mut Global<float4>) {
    let i = get_global_id(0);
    if i < out.len() {
        out[i] = x[i];
    }
}

#[kernel]
fn peak_triad(x: &[float4], y: &[float4], out: &mut Global<float4>) {
    let i = get_global_id(0);
    if i < out.len() {
        out[i] = x[i] + y[i] * 3.0;
    }
}

/// A read-only pass. The store, which only the last element triggers, keeps the loads from being optimised
/// away.
#[kernel]
fn peak_read(x: &[float4], y: &[float4], out: &mut Global<float4>) {
    let i = get_global_id(0);
    if i < out.len() {
        let sum = x[i] + y[i];
        if sum.x + sum.y + sum.z + sum.w > 8.0 {
            out[i] = sum;
        }
    }
}

/// `x` and `y` hold ones, except that the last element of `x` holds twos.
struct Arrays {
    x: Buffer<float4>,
    y: Buffer<float4>,
    out: Buffer<float4>,
}

struct Pass {
    name: &'static str,
    arrays: u64,
    /// What it leaves in the fields of the first and the last element of `out`.
    ends: [f32; 2],
    run: fn(&Device, Grid, &mut Arrays) -> isokern::Result<()>,
}

const PASSES: [Pass; 4] = [
    Pass {
        name: "copy",
        arrays: 2,
        ends: [1.0, 2.0],
        run: |device, grid, it| peak_copy::launch(device, grid, &it.x, &mut it.out),
    },
    Pass {
        name: "triad",
        arrays: 3,
        ends: [4.0, 5.0],
        run: |device, grid, it| peak_triad::launch(device, grid, &it.x, &it.y, &mut it.out),
    },
    Pass {
        name: "read",
        arrays: 2,
        ends: [0.0, 3.0],
        run: |device, grid, it| peak_read::launch(device, grid, &it.x, &it.y, &mut it.out),
    },
    Pass {
        name: "driver-copy",
        arrays: 2,
        ends: [1.0, 2.0],
        run: |device, _, it| device.copy(&it.x, &mut it.out),
    },
];

pub(super) fn measure(device: &Device, options: &Options, failures: &mut Vec<Omission>) -> Option<Peak> {
    options.announce(device, "peak bandwidth");
    let array_bytes = array_bytes(device, options.quick);
    let outcomes = attempt(|| time_passes(device, array_bytes, options.quick))
        .unwrap_or_else(|error| vec![(crate::OURS.to_owned(), Outcome::Failed(error))]);
    let mut passes = BTreeMap::new();
    for (pass, (name, outcome)) in PASSES.iter().zip(outcomes) {
        match outcome {
            Outcome::Timed(timing) => {
                passes.insert(name, (pass.arrays * array_bytes) as f64 / timing.median);
            }
            Outcome::Failed(error) => {
                failures.push(Omission::new("peak", device, &name, format!("{error:#}")))
            }
            Outcome::Absent(_) => {}
        }
    }
    Some(Peak { bytes_per_second: passes.values().copied().reduce(f64::max)?, array_bytes, passes })
}

/// Far larger than any cache, where the device has the room and is quick enough. A debug build would take many minutes.
fn array_bytes(device: &Device, quick: bool) -> u64 {
    let info = device.info();
    let wanted = match (info.backend, (quick || cfg!(debug_assertions)) && !info.is_hardware_gpu) {
        (Backend::Check, _) => 64 << 10,
        (_, true) => 4 << 20,
        (_, false) => 1 << 30,
    };
    let room = info.limits.memory_bytes.map_or(u64::MAX, |all| all / 8).min(info.limits.buffer_bytes);
    1 << room.clamp(1 << 10, wanted).ilog2()
}

fn time_passes(device: &Device, array_bytes: u64, quick: bool) -> Result<Vec<(String, Outcome)>> {
    let len = array_bytes as usize / size_of::<float4>();
    let mut arrays = Arrays { x: device.uninit(len)?, y: device.uninit(len)?, out: device.uninit(len)? };
    device.fill(&mut arrays.x, ONES)?;
    device.fill(&mut arrays.y, ONES)?;
    device.fill(&mut arrays.x.slice_mut(len - 1..)?, ONES * 2.0)?;

    let implementations = PASSES.iter().map(|pass| {
        let run = move |arrays: &mut Arrays| Ok((pass.run)(device, Grid::covering(len), arrays)?);
        Implementation::on_stream(pass.name, device, run, move |arrays| {
            let ends = [arrays.out.slice(..1)?.to_vec()?[0], arrays.out.slice(len - 1..)?.to_vec()?[0]];
            ensure!(ends == pass.ends.map(|end| ONES * end), "the output begins and ends with {ends:?}");
            Ok(())
        })
    });
    let clear = |arrays: &mut Arrays| Ok(device.fill(&mut arrays.out, float4::default())?);
    Ok(sampling::run(&mut arrays, Benchmark::new("peak").reset(clear).with_all(implementations), quick))
}
