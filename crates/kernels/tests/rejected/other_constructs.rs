use isokern::prelude::*;

#[device]
fn points(x: u32) -> bool {
    (&raw const x).is_null()
}

#[device]
fn takes_a_pointer(function: fn(u32) -> u32) -> u32 {
    function(1)
}

#[device]
async fn waits() {}

#[device]
fn returns_a_closure(x: u32) -> impl Fn() -> u32 {
    move || x
}

#[device]
fn prints_a_part(x: u32) {
    print!("{x}");
}

#[device]
fn has_a_character(letter: char) -> u32 {
    letter as u32
}

fn on_the_host(x: u32) -> u32 {
    x
}

#[device]
fn passes_a_host_function() -> u32 {
    let function = on_the_host;
    function(1)
}

fn main() {}
