use isokern::prelude::*;

#[device]
fn on_a_statement(n: u32) -> u32 {
    #[unroll]
    let twice = 2 * n;
    twice
}

#[device]
fn by_nothing(mut n: u32) -> u32 {
    #[unroll(0)]
    while n > 9 {
        n /= 2;
    }
    n
}

#[kernel]
fn twice(out: &mut Global<u32>) {
    #[unroll]
    #[unroll(never)]
    for i in 0..4 {
        out[i] = 0;
    }
}

fn main() {}
