//! Recursion whose depth is a constant.

use isokern::prelude::*;

#[device]
fn fibonacci(n: u32, x: i32) -> i32 {
    if n < 2 {
        return x + n as i32;
    }
    fibonacci(n - 1, x) + fibonacci(n - 2, x ^ 1)
}

#[device]
struct Halver;

#[device]
impl Halver {
    fn total(&self, depth: usize, values: &[i32]) -> i32 {
        let (low, high) = values.split_at(values.len() / 2);
        match depth {
            0 => values[0],
            _ => self.total(depth - 1, low) * 2 - self.total(depth - 1, high),
        }
    }
}

#[device]
fn factorial(n: u32) -> u32 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[device]
fn endless(depth: u32, x: u32) -> u32 {
    if x == 0 { depth } else { endless(depth + 1, x / 2) }
}

same_as_host! {
    fn a_constant_depth_unfolds(x: i32) -> [i32; 3] {
        [fibonacci(6, x), Halver.total(2, &[x, 2, 3, -x]), factorial(5) as i32]
    }
}

refusals! {
    a_depth_from_the_data_is_refused: "no constant argument bounds its depth", |values| {
        values[0] = factorial(values[1]);
    }
    a_constant_that_ends_nothing_is_refused: "must end on a constant", |values| {
        values[0] = endless(0, values[1]);
    }
}
