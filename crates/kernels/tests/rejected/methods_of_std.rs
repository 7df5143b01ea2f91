use isokern::prelude::*;

#[device]
fn cycles(values: &[u32]) -> usize {
    values.iter().cycle().take(5).count()
}

#[device]
fn splits(values: &[u32]) -> usize {
    values.split(|value| *value == 0).count()
}

#[device]
fn transposes(value: Option<Result<u32, u32>>) -> bool {
    value.transpose().is_ok()
}

fn main() {}
