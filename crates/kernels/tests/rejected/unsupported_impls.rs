use isokern::prelude::*;

#[device]
struct Layer(u32);

#[device]
impl TryFrom<u32> for Layer {
    type Error = ();

    fn try_from(number: u32) -> Result<Self, ()> {
        if number < 7 { Ok(Self(number)) } else { Err(()) }
    }
}

fn main() {}
