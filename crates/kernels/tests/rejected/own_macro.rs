use isokern::prelude::*;

macro_rules! matches {
    ($a:expr, $b:expr) => {
        $a.abs_diff($b) <= 1
    };
}

#[device]
fn is_near_four(x: u32) -> bool {
    matches!(x, 4)
}

macro_rules! panic {
    () => {
        return
    };
}

#[device]
fn gives_up() {
    panic!()
}

mod lenient {
    pub(crate) use std::debug_assert as assert;
}

#[device]
fn is_checked(x: u32) {
    lenient::assert!(x > 0);
}

fn main() {}
