use isokern::prelude::*;

#[device]
fn first(pair: (f32, u32)) -> (f32, u32) {
    block::broadcast(pair, 0)
}

fn main() {}
