//! Recording work once, and launching it many times.

use std::panic::{AssertUnwindSafe, catch_unwind};

use isokern::Reason;
use isokern::prelude::*;

use super::kernels::{accumulate, store_at};
use super::refused;
use crate::support;

#[test]
fn a_graph_runs_only_when_launched_and_sees_new_input() {
    for device in support::devices() {
        let (mut input, mut total) = (device.upload(&[1, 2, 3]).unwrap(), device.zeros(3).unwrap());
        let graph = device.capture(|queue| {
            let mut scratch = queue.upload(&[100, 100, 100])?;
            accumulate::launch(queue, Grid::covering(3), &input, &mut scratch)?;
            accumulate::launch(queue, Grid::covering(3), &scratch, &mut total)
        });
        let graph = graph.unwrap();
        assert_eq!(total.to_vec().unwrap(), [0; 3], "{device}");

        graph.launch().unwrap();
        device.create_stream().unwrap().fill(&mut input, 10).unwrap();
        drop(input);
        graph.launch().unwrap();
        assert_eq!(total.to_vec().unwrap(), [211, 212, 213], "{device}");
    }
}

#[test]
fn fills_and_copies_are_recorded_too() {
    for device in support::devices() {
        let mut buffer = device.zeros::<u32>(4).unwrap();
        let graph = device.capture(|queue| {
            queue.fill(&mut buffer, 5)?;
            queue.write(&mut buffer.slice_mut(..1)?, &[6])?;
            queue.copy(&queue.zeros(1)?, &mut buffer.slice_mut(3..)?)
        });
        let graph = graph.unwrap();
        for _ in 0..2 {
            device.fill(&mut buffer, 1).unwrap();
            graph.launch().unwrap();
            assert_eq!(buffer.to_vec().unwrap(), [6, 5, 5, 0], "{device}");
        }
    }
}

#[test]
fn each_launch_of_a_graph_reports_its_fault() {
    for device in support::devices() {
        let mut buffer = device.zeros(4).unwrap();
        let graph = device.capture(|queue| store_at::launch(queue, Grid::new(1, 1), 4, &mut buffer)).unwrap();
        device.sync().unwrap();
        for _ in 0..2 {
            graph.launch().unwrap();
            refused(device.sync(), Reason::KernelFault);
        }
    }
}

#[test]
fn what_waits_for_the_host_cannot_be_recorded() {
    for device in support::devices() {
        let (pinned, mut buffer) = (device.pinned::<u32>(1).unwrap(), device.zeros(1).unwrap());
        refused(device.capture(Stream::sync), Reason::NotCapturable);
        refused(device.capture(|queue| queue.record().map(drop)), Reason::NotCapturable);
        refused(device.capture(|queue| queue.upload_async(&pinned, &mut buffer)), Reason::NotCapturable);

        let mut escaped = None;
        let empty = device.capture(|queue| {
            escaped = Some(queue.clone());
            Ok(())
        });
        empty.unwrap().launch().unwrap();
        refused(escaped.unwrap().fill(&mut buffer, 1), Reason::NotCapturable);
    }
}

#[isokern::test]
fn a_capture_cannot_read_what_it_has_yet_to_write(device: &Device) -> isokern::Result<()> {
    let (input, mut total) = (device.upload(&[1, 2])?, device.zeros(2)?);
    let graph = device.capture(|queue| {
        accumulate::launch(queue, Grid::covering(2), &input, &mut total)?;
        assert_eq!(input.to_vec()?, [1, 2]);
        refused(total.to_vec(), Reason::NotCapturable);
        refused(device.create_stream()?.copy(&total, &mut device.zeros(2)?), Reason::NotCapturable);
        Ok(())
    })?;
    refused(device.capture(|queue| queue.fill(&mut total, 9).and(queue.sync())), Reason::NotCapturable);
    graph.launch()?;
    assert_eq!(total.to_vec()?, [1, 2]);
    Ok(())
}

#[isokern::test]
fn work_that_bypasses_the_closures_queue_is_refused(device: &Device) -> isokern::Result<()> {
    let (input, mut pinned) = (device.upload(&[1, 2])?, device.pinned(2)?);
    let (mut recorded, mut missed) = (device.zeros(2)?, device.zeros(2)?);
    let earlier = device.capture(|queue| queue.fill(&mut missed, 9))?;
    let graph = device.capture(|queue| {
        for bypass in [
            accumulate::launch(device, Grid::covering(2), &input, &mut missed),
            accumulate::launch(&queue.device(), Grid::covering(2), &input, &mut missed),
            device.fill(&mut missed, 9),
            device.write(&mut missed, &[9, 9]),
            device.copy(&input, &mut missed),
            device.upload_async(&pinned, &mut missed),
            device.download_async(&input, &mut pinned),
            earlier.launch(),
            isokern_kernels::primitives::sort(device, &mut missed),
        ] {
            refused(bypass, Reason::NotCapturable);
        }
        accumulate::launch(queue, Grid::covering(2), &device.upload(&[3, 4])?, &mut recorded)
    })?;
    graph.launch().and_then(|()| graph.launch())?;
    assert_eq!((recorded.to_vec()?, missed.to_vec()?), (vec![6, 8], vec![0, 0]));
    refused(device.autotune(|_| device.fill(&mut missed, 9)), Reason::NotCapturable);
    Ok(())
}

#[isokern::test]
fn a_capture_holds_up_no_other_thread_or_stream(device: &Device) -> isokern::Result<()> {
    let (stream, mut buffer) = (device.create_stream()?, device.zeros::<u32>(3)?);
    stream.capture(|_| {
        refused(stream.clone().fill(&mut buffer, 9), Reason::NotCapturable);
        device.fill(&mut buffer, 1)?;
        std::thread::scope(|scope| {
            scope.spawn(|| stream.fill(&mut buffer.slice_mut(1..)?, 2)).join().unwrap()
        })
    })?;
    let panics = AssertUnwindSafe(|| stream.capture(|_| panic!("the capture ends here too")));
    assert!(catch_unwind(panics).is_err());
    stream.fill(&mut buffer.slice_mut(2..)?, 3)?;
    assert_eq!(buffer.to_vec()?, [1, 2, 3]);
    Ok(())
}
