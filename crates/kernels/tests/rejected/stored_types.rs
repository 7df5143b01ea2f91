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

#[derive(Clone, Copy, DeviceType)]
enum FieldsWithoutRepr {
    A(u32),
}

#[derive(Clone, Copy, DeviceType)]
#[repr(u8)]
enum WithLength {
    A(usize),
}

#[derive(DeviceType)]
#[repr(u8)]
enum WithAtomic {
    A(Atomic<u32>),
}

fn main() {}
