use isokern::prelude::*;

#[kernel]
fn writes_a_slice(_values: &mut [f32]) {}

#[kernel]
fn returns() -> u32 {
    1
}

#[kernel(threads = 64)]
fn has_an_unknown_option() {}

#[kernel]
fn fine() {}

fn calls_a_kernel() {
    fine();
}

#[kernel(block = (16, 16))]
fn has_a_shape() {}

#[kernel]
fn takes_a_pointer(_values: *mut f32, _length: usize) {}

fn launches_add_no_errors(device: &Device) -> isokern::Result<()> {
    writes_a_slice::launch(device, Grid::new(1, 1), &mut device.zeros(1)?)?;
    takes_a_pointer::launch(device, Grid::new(1, 1), &mut device.zeros(1)?, 1)?;
    has_a_shape::launch(device, Grid::new(1, 1))
}

fn main() {}
