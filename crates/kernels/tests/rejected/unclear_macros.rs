use isokern::prelude::*;

#[device]
fn shadows(x: u32) -> u32 {
    macro_rules! scaled {
        ($factor:expr) => {
            x * $factor
        };
    }
    let x = x + 1;
    scaled!(x)
}

#[device]
fn nests(x: u32) -> u32 {
    macro_rules! inner {
        ($value:expr) => {{
            let held = 1;
            $value + held
        }};
    }
    macro_rules! outer {
        ($value:expr) => {{
            let held = $value;
            inner!(held)
        }};
    }
    outer!(x)
}

fn main() {}
