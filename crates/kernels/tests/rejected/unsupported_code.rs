use isokern::prelude::*;

#[device]
fn allocates() -> usize {
    let values = vec![1, 2, 3];
    values.len()
}

#[device]
fn boxes() -> u32 {
    *Box::new(1)
}

#[device]
fn dispatches(function: &dyn Fn() -> u32) -> u32 {
    function()
}

#[device]
fn has_text() -> bool {
    "text".is_empty()
}

macro_rules! square {
    ($x:expr) => {
        $x * $x
    };
}

#[device]
fn hides_code(x: u32) -> u32 {
    square!(x)
}

#[device]
trait Norm {
    fn norm(&self) -> u32;
}

#[device]
impl Norm for [u32] {
    fn norm(&self) -> u32 {
        self[0]
    }
}

#[device]
fn copies_to_the_heap(values: &[u32]) -> usize {
    values.to_vec().len()
}

fn main() {}
