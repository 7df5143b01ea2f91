use isokern::prelude::*;

fn main() -> isokern::Result<()> {
    let device = Device::open("cpu")?;
    let (mut a, b) = (device.zeros::<u32>(4)?, device.zeros(2)?);
    *a.slice_mut(..2)? = b;
    Ok(())
}
