//! Charged tracks and their Jacobians cross the map of a magnetic field, by fourth-order Runge-Kutta steps in z.

use isokern::prelude::*;

use crate::workloads::harness::*;

/// Tracks and steps.
const COUNTS: Sizes<(usize, usize)> =
    Sizes { gpu: (1 << 18, 32), host: (1 << 14, 32), check: (512, 8), quick: (70, 3) };
/// The map's nodes along an edge of the unit cube.
const NODES: usize = 32;

/// The state is x, y and their slopes by z. The rest are its derivatives by the first slopes and by the charge.
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Track {
    state: float4,
    by_tx: float4,
    by_ty: float4,
    by_charge: float4,
}

#[device]
impl Track {
    fn plus(&self, rate: Track, step: f32) -> Track {
        Track {
            state: self.state + rate.state * step,
            by_tx: self.by_tx + rate.by_tx * step,
            by_ty: self.by_ty + rate.by_ty * step,
            by_charge: self.by_charge + rate.by_charge * step,
        }
    }

    /// The derivative by z. As is usual, the Jacobian leaves out the field's gradient.
    fn rate(&self, charge: f32, b: float4) -> Track {
        let (tx, ty) = (self.state.z, self.state.w);
        let squared = 1.0 + tx * tx + ty * ty;
        let path = squared.sqrt();
        let bend_x = path * (ty * (tx * b.x + b.z) - (1.0 + tx * tx) * b.y);
        let bend_y = path * ((1.0 + ty * ty) * b.x - tx * (ty * b.y + b.z));
        let xx = bend_x * tx / squared + path * (ty * b.x - 2.0 * tx * b.y);
        let xy = bend_x * ty / squared + path * (tx * b.x + b.z);
        let yx = bend_y * tx / squared - path * (ty * b.y + b.z);
        let yy = bend_y * ty / squared + path * (2.0 * ty * b.x - tx * b.y);
        let vary =
            |d: float4| float4(d.z, d.w, charge * (xx * d.z + xy * d.w), charge * (yx * d.z + yy * d.w));
        Track {
            state: float4(tx, ty, charge * bend_x, charge * bend_y),
            by_tx: vary(self.by_tx),
            by_ty: vary(self.by_ty),
            by_charge: vary(self.by_charge) + float4(0.0, 0.0, bend_x, bend_y),
        }
    }
}

/// The node below a coordinate, and how far that is on the way to the next.
#[device]
#[inline]
fn locate(coordinate: f32, nodes: usize) -> (usize, f32) {
    let scaled = coordinate.clamp(0.0, 1.0) * (nodes - 1) as f32;
    let node = (scaled as usize).min(nodes - 2);
    (node, scaled - node as f32)
}

#[device]
#[inline]
fn field_at(map: &[float4], nodes: usize, x: f32, y: f32, z: f32) -> float4 {
    let ((i, u), (j, v), (k, w)) = (locate(x, nodes), locate(y, nodes), locate(z, nodes));
    let mix = |a: float4, b: float4, share: f32| a + (b - a) * share;
    let on_edge = |first: usize| mix(map[first], map[first + 1], u);
    let on_face = |first: usize| mix(on_edge(first), on_edge(first + nodes), v);
    let corner = (k * nodes + j) * nodes + i;
    mix(on_face(corner), on_face(corner + nodes * nodes), w)
}

#[device]
#[inline]
fn crossed(state: float4, charge: f32, steps: usize, nodes: usize, map: &[float4]) -> Track {
    let (by_tx, by_ty) = (float4(0.0, 0.0, 1.0, 0.0), float4(0.0, 0.0, 0.0, 1.0));
    let mut track = Track { state, by_tx, by_ty, by_charge: float4(0.0, 0.0, 0.0, 0.0) };
    let rate = |at: Track, z: f32| at.rate(charge, field_at(map, nodes, at.state.x, at.state.y, z));
    let h = 1.0 / steps as f32;
    for step in 0..steps {
        let z = step as f32 * h;
        let k1 = rate(track, z);
        let k2 = rate(track.plus(k1, 0.5 * h), z + 0.5 * h);
        let k3 = rate(track.plus(k2, 0.5 * h), z + 0.5 * h);
        let k4 = rate(track.plus(k3, h), z + h);
        track = track.plus(k1.plus(k2, 2.0).plus(k3, 2.0).plus(k4, 1.0), h / 6.0);
    }
    track
}

#[kernel]
fn propagate(
    steps: usize,
    nodes: usize,
    map: &[float4],
    starts: &[float4],
    charges: &[f32],
    ends: &mut Global<Track>,
) {
    let i = get_global_id(0);
    if i < ends.len() {
        ends[i] = crossed(starts[i], charges[i], steps, nodes, map);
    }
}

pub fn measure(setup: &mut Setup) -> Result<()> {
    let (count, steps) = COUNTS.choose(setup, |(count, _)| count * size_of::<Track>());
    let map = random(NODES.pow(3), 1, |rng| float4(signed(rng), 4.0 + signed(rng), signed(rng), 0.0) * 0.25);
    let starts = random(count, 2, |rng| float4(rng.f32(), rng.f32(), 0.2 * signed(rng), 0.2 * signed(rng)));
    let charges = random(count, 3, |rng| 0.3 * signed(rng));
    let numbers =
        |it: Track| [it.state, it.by_tx, it.by_ty, it.by_charge].into_iter().flat_map(<[f32; 4]>::from);
    let is_right = |i: usize, found| {
        let expected = crossed(starts[i], charges[i], steps, NODES, &map);
        numbers(found).zip(numbers(expected)).all(|(found, expected)| is_near(found, expected, 1e-4))
    };
    let nan = float4::from([f32::NAN; 4]);
    let ends = setup.output(count, Track { state: nan, by_tx: nan, by_ty: nan, by_charge: nan })?;
    Contest::new(
        (count, steps, NODES, setup.input(&map)?, setup.input(&starts)?, setup.input(&charges)?, ends),
        |device, (.., map, starts, charges, ends)| {
            propagate::launch(device, Grid::covering(count), steps, NODES, map, starts, charges, ends)
        },
        |(.., ends)| ensure_sample(&ends.written()?, 1024, is_right),
    )
    .rayon(|(_, steps, nodes, map, starts, charges, ends)| {
        par_fill!(ends, |i| crossed(starts[i], charges[i], steps, nodes, map))
    })
    .wgsl(include_str!("runge_kutta.wgsl"), [count.div_ceil(256), 1], &[])
    .size(format!("{count} tracks of {steps} steps"))
    .items(count * steps, "steps")
    .measure(setup)
}
