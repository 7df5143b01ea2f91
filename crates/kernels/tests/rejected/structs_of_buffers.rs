use isokern::prelude::*;

#[device(host = PairBuffers)]
struct Pair<'a> {
    from: &'a [f32],
    to: &'a mut Global<f32>,
}

#[kernel]
fn copy(pair: Pair<'_>) {
    pair.to[0] = pair.from[0];
}

fn aliases(device: &Device, mut buffer: Buffer<f32>) -> isokern::Result<()> {
    copy::launch(device, Grid::new(1, 1), &mut PairBuffers { from: &buffer, to: &mut buffer })
}

fn shares_what_is_written(device: &Device, buffer: Buffer<f32>) -> isokern::Result<()> {
    copy::launch(device, Grid::new(1, 1), &mut PairBuffers { from: &buffer, to: &buffer })
}

#[device(host = SliceBuffers)]
struct WritesASlice<'a> {
    values: &'a mut [f32],
}

#[kernel]
fn hides_its_lifetime(_pair: &mut Pair) {}

#[derive(Clone, Copy, DeviceType, Columns)]
#[repr(C)]
struct Hit {
    x: f32,
}

#[kernel]
fn clear(hits: HitColumnsMut<'_>) {
    hits.x[0] = 0.0;
}

fn writes_a_shared_range(device: &Device, hits: &ColumnBuffer<Hit>) -> isokern::Result<()> {
    clear::launch(device, Grid::new(1, 1), &mut hits.slice(..)?)
}

#[derive(Clone, Copy, Columns)]
struct Unnamed(f32);

#[device(host = LocalBuffers)]
struct HoldsATuple<'a> {
    values: &'a [f32],
    pair: (u32, u32),
}

fn main() {}
