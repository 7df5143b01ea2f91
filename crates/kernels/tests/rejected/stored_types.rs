use isokern::prelude::*;

#[derive(Clone, Copy, DeviceType)]
struct Unordered(u8, u32);

#[derive(Clone, Copy, DeviceType)]
enum WithoutRepr {
    A,
}

#[derive(Clone, Copy, DeviceType)]
#[repr(u8)]
enum WithoutZero {
    A = 1,
}

#[derive(Clone, Copy, DeviceType)]
#[repr(u8, align(4))]
enum Padded {
    A,
}

fn main() {}
