//! Which call, and which thread, gets a fault.

use std::panic::catch_unwind;

use isokern::__private::on_backend;
use rayon::prelude::*;

use super::*;
use crate::host::environment::{assert_has, is_child, run_child};
use crate::support;

#[isokern::test]
fn each_read_gets_the_fault_of_its_own_data(device: &Device) -> Result<()> {
    let mut buffers = [(); 3].map(|()| device.zeros(1).unwrap());
    (11..).zip(&mut buffers).try_for_each(|(label, buffer)| spoil(device, label, buffer))?;
    assert_eq!(labels(buffers[1].to_vec()), [12]);
    assert_eq!(buffers[1].to_vec()?, [0]);
    assert_eq!(labels(buffers[0].to_vec()), [11]);
    assert_eq!(labels(device.sync()), [13]);
    buffers.iter().try_for_each(|buffer| buffer.to_vec().map(drop))
}

#[isokern::test]
fn a_sync_returns_every_fault_before_it_once(device: &Device) -> Result<()> {
    let (mut first, mut second) = (device.zeros(1)?, device.zeros(1)?);
    spoil(device, 11, &mut first)?;
    spoil(device, 12, &mut second)?;
    store_at::launch(device, Grid::new(3, 32), 13, &mut first)?;
    let error = refused(device.sync(), Reason::KernelFault);
    assert_eq!(labels_in(&error), [11, 12, 13]);
    assert_eq!(error.fault(), error.faults().first());
    error.faults().iter().for_each(|fault| assert_has(error.message(), &fault.to_string()));
    device.sync()?;
    assert_eq!((first.to_vec()?, second.to_vec()?), (vec![0], vec![0]));
    assert_eq!((marks(&first), marks(&second)), (vec![11, 13], vec![12]));
    Ok(())
}

#[isokern::test]
fn a_wait_for_an_event_returns_the_faults_before_it(device: &Device) -> Result<()> {
    let (waiter, mut buffer) = (device.create_stream()?, device.zeros(1)?);
    let mut events = vec![device.record()?];
    for label in 11..=14 {
        spoil(device, label, &mut buffer)?;
        events.push(device.record()?);
    }
    events[0].sync()?;
    assert_eq!(labels(events[1].sync()), [11]);
    events[1].sync()?;
    assert_eq!(labels(events[2].elapsed_since(&events[1])), [12]);
    waiter.sync()?;
    waiter.wait(&events[3])?;
    assert_eq!(labels(waiter.sync()), [13]);
    assert_eq!(labels(device.sync()), [14]);
    Ok(())
}

#[isokern::test]
fn a_stream_that_has_used_spoilt_data_returns_its_fault(device: &Device) -> Result<()> {
    let (consumer, bystander) = (device.create_stream()?, device.create_stream()?);
    let (mut spoilt, mut copy) = (device.zeros(1)?, device.zeros(1)?);
    spoil(device, 9, &mut spoilt)?;
    consumer.copy(&spoilt, &mut copy)?;
    bystander.fill(&mut spoilt, 0)?;
    bystander.sync()?;
    assert_eq!(labels(consumer.sync()), [9]);
    device.sync()
}

#[isokern::test]
fn a_fault_fails_the_next_read_of_its_own_thread_only(device: &Device) -> Result<()> {
    let (sound, mut first, mut second) = (device.upload(&[5])?, device.zeros(1)?, device.zeros(1)?);
    spoil(device, 11, &mut first)?;
    spoil(device, 12, &mut second)?;
    assert_eq!(marks(&sound), NONE);
    assert_eq!(labels(sound.to_vec()), [11]);
    assert_eq!((sound.to_vec()?, first.to_vec()?), (vec![5], vec![0]));
    assert_eq!(labels(second.to_vec()), [12]);
    Ok(())
}

#[isokern::test]
fn another_threads_sync_does_not_take_a_fault_from_its_launcher(device: &Device) -> Result<()> {
    let mut buffer = device.zeros(1)?;
    spoil(device, 9, &mut buffer)?;
    assert_eq!(on_another_thread(|| labels(device.sync())), [9]);
    on_another_thread(|| device.sync())?;
    assert_eq!(labels(device.sync()), [9]);
    device.sync()
}

#[test]
fn of_jobs_that_share_a_device_exactly_the_faulty_ones_fail() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    for device in support::devices() {
        let streams = [device.stream().clone(), device.create_stream().unwrap()];
        // A faulty job gives up at its first error, and leaves a second fault behind.
        let job = |number: usize| {
            let (mut first, mut second, mut copy) = (device.zeros(1)?, device.zeros(1)?, device.zeros(1)?);
            let label = if number % 10 == 1 { number } else { 0 };
            spoil(&device, label, &mut first)?;
            spoil(&device, label, &mut second)?;
            streams[usize::from(number % 20 > 1 && label == 0)].copy(&first, &mut copy)?;
            Ok([copy.to_vec()?, second.to_vec()?].concat())
        };
        pool.install(|| {
            (0..1000).into_par_iter().for_each(|number| match number % 10 {
                1 => assert_eq!(labels(job(number)), [number], "{device}"),
                _ => assert_eq!(job(number).unwrap(), [1, 1], "{device}"),
            })
        });
        assert_eq!(labels(device.sync()).len(), 100, "{device}");
    }
}

#[test]
fn a_test_fails_on_any_fault_that_nobody_was_given() {
    let passes =
        |test: fn(&Device) -> Result<()>| catch_unwind(|| on_backend("cpu", |it| test(it).unwrap())).is_ok();
    assert!(!passes(|device| spoil(&device.create_stream()?, 9, &mut device.zeros(1)?)));
    assert!(!passes(|device| on_another_thread(|| spoil(device, 9, &mut device.zeros(1)?))));
    assert!(!passes(|device| {
        let (mut read, mut unread) = (device.zeros(1)?, device.zeros(1)?);
        spoil(device, 11, &mut read).and(spoil(device, 12, &mut unread))?;
        read.to_vec().map(drop).or(Ok(()))
    }));
    assert!(passes(|device| {
        spoil(device, 9, &mut device.zeros(1)?)?;
        on_another_thread(|| device.sync()).or(Ok(()))
    }));
}

#[test]
fn a_fault_that_nobody_was_given_is_shown_when_its_stream_is_dropped() {
    if is_child(|device| {
        let (stream, other) = (device.create_stream()?, Device::from_env()?);
        let (mut given, mut lost, mut outliving) = (device.zeros(1)?, device.zeros(1)?, other.zeros(1)?);
        spoil(&stream, 11, &mut given)?;
        spoil(&stream, 12, &mut lost)?;
        spoil(&other, 13, &mut outliving)?;
        assert_eq!(labels(given.to_vec()), [11]);
        drop(stream);
        eprintln!("between");
        drop(other);
        eprintln!("after, with {:?} and {:?}", labels(lost.to_vec()), labels(outliving.to_vec()));
        Ok(())
    }) {
        return;
    }
    for device in support::devices() {
        let text = run_child(&[("ISOKERN_DEVICE", &device.info().id)]);
        let places =
            ["index 12 is", "between", "index 13 is", "after, with [12] and [13]"].map(|it| text.find(it));
        assert!(places[0].is_some() && places.is_sorted() && !text.contains("index 11"), "{text}");
        assert_eq!(text.matches("a fault that no call returned").count(), 2, "{text}");
    }
}
