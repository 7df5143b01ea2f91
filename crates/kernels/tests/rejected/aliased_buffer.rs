use isokern::prelude::*;

#[kernel]
fn copy(from: &[f32], to: &mut Global<f32>) {
    to[0] = from[0];
}

fn main() -> isokern::Result<()> {
    let device = Device::open("cpu")?;
    let mut values = device.zeros(1)?;
    copy::launch(&device, Grid::new(1, 1), &values, &mut values)
}
