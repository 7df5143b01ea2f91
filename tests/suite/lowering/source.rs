//! Snapshots of what the kernels in `examples/` become. `INSTA_UPDATE=always` renews them.

use isokern::prelude::*;
use isokern::{Kernel, Reason, Target};

use super::compiles;
use crate::support;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut Global<f32>) {
    let i = get_global_id(0);
    if i < y.len() {
        y[i] += a * x[i];
    }
}

const TILE: usize = 16;

#[kernel]
fn transpose<T: DeviceType>(width: usize, height: usize, input: &[T], output: &mut Global<T>) {
    // The spare column keeps a tile's rows in different memory banks.
    let mut tile = shared!([[T; TILE + 1]; TILE]);
    let (tx, ty) = (get_local_id(0), get_local_id(1));

    let (x, y) = (get_global_id(0), get_global_id(1));
    if x < width && y < height {
        tile[ty][tx] = input[y * width + x];
    }
    barrier!();

    let (x, y) = (get_group_id(0) * TILE + ty, get_group_id(1) * TILE + tx);
    if x < width && y < height {
        output[x * height + y] = tile[tx][ty];
    }
}

const LAYER_GAIN: [f32; 4] = [1.0, 0.5, 2.0, 4.0];
const NOISY: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Hit {
    position: float3,
    charge: u16,
    layer: u8,
    flags: u8,
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Cuts {
    max_radius: f32,
    min_energy: f32,
}

#[device]
impl Hit {
    fn energy(&self) -> f32 {
        self.charge as f32 * LAYER_GAIN[self.layer as usize]
    }

    fn passes(&self, cuts: &Cuts) -> bool {
        if self.flags & NOISY != 0 {
            return false;
        }
        let p = self.position;
        (p.x * p.x + p.y * p.y).sqrt() < cuts.max_radius && self.energy() >= cuts.min_energy
    }
}

#[kernel(block = 128)]
fn select_hits(cuts: &Cuts, hits: &[Hit], count: &[Atomic<u32>], selected: &mut Global<Hit>) {
    for i in (get_global_id(0)..hits.len()).step_by(get_global_size(0)) {
        if !hits[i].passes(cuts) {
            continue;
        }
        let slot = count[0].fetch_add(1) as usize;
        selected[slot] = hits[i];
    }
}

fn snapshots(kernel: Kernel) {
    if std::env::var_os("ISOKERN_MATH").is_some() {
        return support::skip("snapshots", "ISOKERN_MATH changes the source");
    }
    let name = kernel.name();
    insta::assert_snapshot!(format!("{name}.ir"), kernel.emit_ir().unwrap());
    for &target in Target::ALL {
        match kernel.emit(target) {
            Ok(source) => insta::assert_snapshot!(format!("{name}.{target}"), source),
            Err(error) if error.reason() == Reason::BackendDisabled => {
                support::skip(target.name(), error.message())
            }
            Err(error) => panic!("{error}"),
        }
    }
    compiles(kernel);
}

#[test]
fn of_saxpy() {
    snapshots(saxpy::kernel());
}

#[test]
fn of_transpose() {
    snapshots(transpose::kernel::<uint2>());
}

#[test]
fn of_select_hits() {
    snapshots(select_hits::kernel());
}
