//! More launches between two syncs than a device or a stream keeps records for.

use super::*;
use crate::host::environment::{assert_has, is_child, run_child};
use crate::host::kernels::accumulate;
use crate::support;

/// Past the 16,384 launches whose faults a GPU's records hold.
const LAUNCHES: usize = 20_000;

#[isokern::test]
fn each_of_many_buffers_has_the_fault_of_its_own_launch(device: &Device) -> Result<()> {
    let label_of = |number: usize| if number.is_multiple_of(3) { 0 } else { number };
    let mut buffers = (0..1500).map(|_| device.zeros(1)).collect::<Result<Vec<_>>>()?;
    for (number, buffer) in buffers.iter_mut().enumerate() {
        spoil(device, label_of(number), buffer)?;
    }
    for (number, buffer) in buffers.iter().enumerate().rev() {
        match label_of(number) {
            0 => assert_eq!(buffer.to_vec()?, [1]),
            label => assert_eq!(labels(buffer.to_vec()), [label]),
        }
    }
    Ok(())
}

#[isokern::test]
fn marks_stay_right_when_every_launch_faults(device: &Device) -> Result<()> {
    let [mut often, mut once, mut never] = [(); 3].map(|()| device.zeros(1).unwrap());
    (1..=LAUNCHES).try_for_each(|label| spoil(device, label, &mut often))?;
    spoil(device, 0, &mut never)?;
    spoil(device, 77_777, &mut once)?;
    assert_eq!((marks(&never), labels(once.to_vec())), (vec![], vec![77_777]));

    let error = refused(device.sync(), Reason::KernelFault);
    assert_eq!(labels_in(&error), Vec::from_iter(1..=256));
    assert_has(error.message(), &format!("and {} more launches", LAUNCHES - 1));
    often.to_vec().map(drop)
}

#[isokern::test]
fn one_fault_is_followed_through_a_long_run_on_two_streams(device: &Device) -> Result<()> {
    let streams = [device.create_stream()?, device.create_stream()?];
    let [mut spoilt, mut sound] = [(); 2].map(|()| [(); 2].map(|()| device.zeros(1).unwrap()));
    spoil(device, 9, &mut spoilt[0])?;
    for round in 0..3000 {
        for [from, to] in [&mut spoilt, &mut sound] {
            let stream = &streams[round / 7 % 2];
            stream.fill(to, 0)?;
            accumulate::launch(stream, Grid::new(1, 1), from, to)?;
            std::mem::swap(from, to);
        }
    }
    assert_eq!((marks(&sound[0]), marks(&spoilt[0])), (vec![], vec![9]));
    Ok(())
}

#[isokern::test]
fn a_long_graph_and_many_launches_of_a_short_one_lose_no_fault(device: &Device) -> Result<()> {
    let [mut often, mut once, mut never] = [(); 3].map(|()| device.zeros(1).unwrap());
    let long = device.capture(|queue| {
        (1..=LAUNCHES).try_for_each(|label| spoil(queue, label, &mut often))?;
        spoil(queue, 0, &mut never).and(spoil(queue, 77_777, &mut once))
    })?;
    let short = device.capture(|queue| spoil(queue, 5, &mut often))?;
    long.launch()?;
    (0..LAUNCHES).try_for_each(|_| short.launch())?;
    assert_eq!((marks(&never), marks(&once)), (vec![], vec![77_777]));
    assert_has(device.sync().unwrap_err().message(), &format!("and {} more launches", 2 * LAUNCHES - 1));
    Ok(())
}

#[isokern::test]
fn each_of_many_large_launches_names_its_lowest_thread(device: &Device) -> Result<()> {
    let blocks = if device.info().is_hardware_gpu { 4096 } else { 4 };
    let mut buffer = device.zeros(700)?;
    (0..200).try_for_each(|first| store_at::launch(device, Grid::new(blocks, 256), first, &mut buffer))?;
    let error = refused(device.sync(), Reason::KernelFault);
    let ranks = error.faults().iter().map(|fault| 256 * fault.block[0] + fault.thread[0]);
    assert_eq!(Vec::from_iter(ranks), Vec::from_iter((501..=700).rev()));
    assert_eq!(labels_in(&error), [700; 200]);
    Ok(())
}

#[test]
fn the_lines_of_a_long_run_wait_for_the_sync_in_order() {
    #[kernel]
    fn count(round: u32) {
        if round % 1000 == 1 {
            println!("round {round}");
        }
    }

    if is_child(|device| {
        (0..7000).try_for_each(|round| count::launch(device, Grid::new(1, 1), round))?;
        println!("queued");
        device.sync()
    }) {
        return;
    }
    for device in support::devices() {
        let rounds: String = (0..7).map(|round| format!("round {}\n", 1000 * round + 1)).collect();
        assert_has(&run_child(&[("ISOKERN_DEVICE", &device.info().id)]), &format!("queued\n{rounds}"));
    }
}
