use isokern::prelude::*;

fn on_the_host(x: f32) -> f32 {
    x
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Hit(f32);

impl Hit {
    fn energy(&self) -> f32 {
        self.0
    }
}

#[kernel]
fn calls_a_function(values: &mut Global<f32>) {
    values[0] = on_the_host(1.0);
}

#[kernel]
fn calls_a_method(hits: &[Hit], values: &mut Global<f32>) {
    values[0] = hits[0].energy();
}

fn main() {}
