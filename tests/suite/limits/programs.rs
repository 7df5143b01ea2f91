//! The programs of `#[specialize]` values and `#[shared]` lengths are freed, but not while they are needed.

use isokern::prelude::*;
use isokern::{FaultKind, Result};

/// More than a device keeps.
const VALUES: u32 = 140;

const LINE: u32 = line!() + 4;

#[kernel]
fn add(#[specialize] n: u32, place: &[u32], y: &mut Global<u32>) {
    y[place[0] as usize] += n;
}

#[isokern::test]
fn queued_work_and_graphs_outlive_the_devices_programs(device: &Device) -> Result<()> {
    let (one, first, stray) = (Grid::new(1, 1), device.upload(&[0])?, device.upload(&[7])?);
    let (mut total, mut spoilt) = (device.zeros(1)?, [device.zeros(1)?, device.zeros(1)?]);
    let kept = device.capture(|queue| add::launch(queue, one, 1_000_000, &first, &mut total))?;

    // Nobody waits for this stream until its programs have left the device's cache.
    let unwatched = device.create_stream()?;
    add::launch(&unwatched, one, 2_000_000, &stray, &mut spoilt[0])?;
    let dropped = unwatched.capture(|queue| add::launch(queue, one, 3_000_000, &stray, &mut spoilt[1]))?;
    dropped.launch()?;
    drop(dropped);

    (0..VALUES).chain([0, 1]).try_for_each(|n| add::launch(device, one, n, &first, &mut total))?;
    kept.launch()?;
    assert_eq!(total.to_vec()?, [(0..VALUES).sum::<u32>() + 1 + 1_000_000]);
    let error = unwatched.sync().unwrap_err();
    let faults = Vec::from_iter(error.faults().iter().map(|fault| (fault.kind, fault.line)));
    assert_eq!(faults, [(FaultKind::OutOfBounds, LINE); 2]);
    Ok(())
}
