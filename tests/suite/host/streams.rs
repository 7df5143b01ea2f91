//! Streams, events and pinned memory.

use std::time::Duration;

use isokern::{Backend, Reason};

use super::refused;
use crate::support;

#[test]
fn data_passes_along_streams_with_no_events() {
    for device in support::devices() {
        let streams = [0; 4].map(|_| device.create_stream().unwrap());
        let mut buffers = [0; 5].map(|_| device.zeros::<u32>(1 << 16).unwrap());
        for round in 1..=10 {
            // Each round also overwrites what other streams are still reading.
            streams[round % 4].fill(&mut buffers[0], round as u32).unwrap();
            for (step, stream) in streams.iter().enumerate() {
                let [from, to] = buffers.get_disjoint_mut([step, step + 1]).unwrap();
                stream.copy(from, to).unwrap();
            }
        }
        assert!(buffers[4].to_vec().unwrap() == vec![10; 1 << 16], "{device}");
    }
}

#[test]
fn the_buffers_of_a_dropped_stream_are_reused() {
    for device in support::devices() {
        for _ in 0..20 {
            device.create_stream().unwrap().zeros::<u32>(1 << 16).unwrap();
            device.upload(&[1]).unwrap().to_vec().unwrap();
        }
        assert!(device.memory().driver_allocations < 10, "{device}: {:?}", device.memory());
    }
}

#[test]
fn a_dropped_buffer_is_not_reused_under_its_reader() {
    for device in support::devices() {
        let reader = device.create_stream().unwrap();
        let copies: Vec<_> = (0..20_u32)
            .map(|value| {
                let (source, mut copy) =
                    (device.upload(&[value; 4096]).unwrap(), reader.zeros(4096).unwrap());
                reader.copy(&source, &mut copy).unwrap();
                copy
            })
            .collect();
        for (value, copy) in (0..).zip(copies) {
            assert!(copy.to_vec().unwrap() == [value; 4096], "{device}");
        }
    }
}

#[test]
fn short_lived_streams_share_their_memory() {
    for device in support::devices() {
        for _ in 0..50 {
            let stream = device.create_stream().unwrap();
            stream.zeros::<u32>(1024).unwrap();
            stream.sync().unwrap();
        }
        assert_eq!(device.memory().driver_allocations, 1, "{device}");
    }
}

#[test]
fn events_order_and_time_work() {
    for device in support::devices() {
        let (first, second) = (device.create_stream().unwrap(), device.create_stream().unwrap());
        let start = first.record().unwrap();
        let _buffer = first.zeros::<u32>(1 << 22).unwrap();
        second.wait(&first.record().unwrap()).unwrap();
        let end = second.record().unwrap();
        assert!(end.elapsed_since(&start).unwrap() > Duration::ZERO, "{device}");
        assert_eq!(start.elapsed_since(&end).unwrap(), Duration::ZERO, "{device}");

        let other = support::open("cpu").unwrap();
        refused(other.wait(&end), Reason::WrongDevice);
        refused(other.record().unwrap().elapsed_since(&start), Reason::WrongDevice);
    }
}

#[test]
fn pinned_memory_waits_for_its_copies() {
    for device in support::devices() {
        let (up, down) = (device.create_stream().unwrap(), device.create_stream().unwrap());
        let (mut input, mut output) =
            (device.pinned::<u32>(1 << 18).unwrap(), device.pinned(1 << 18).unwrap());
        let mut buffer = device.zeros(1 << 18).unwrap();
        assert!(input.as_slice().unwrap().iter().all(|&value| value == 0));
        for round in 1..5 {
            input.as_mut_slice().unwrap().fill(round);
            up.upload_async(&input, &mut buffer).unwrap();
            input.as_mut_slice().unwrap().fill(0);
            down.download_async(&buffer, &mut output).unwrap();
            assert!(output.as_slice().unwrap().iter().all(|&value| value == round), "{device}");
        }

        down.download_async(&device.upload(&[8, 9]).unwrap(), &mut output).unwrap();
        assert_eq!(output.as_slice().unwrap()[..3], [8, 9, 4], "{device}");
        refused(up.upload_async(&device.pinned(1).unwrap(), &mut buffer), Reason::LengthMismatch);
        refused(up.download_async(&buffer, &mut device.pinned(1).unwrap()), Reason::LengthMismatch);
    }
}

#[test]
fn raw_pointers_and_streams_come_back_as_they_went() {
    for device in support::devices() {
        let stream = device.create_stream().unwrap();
        if !matches!(device.info().backend, Backend::Cuda | Backend::Hip) {
            refused(stream.raw_handle(), Reason::MissingFeature);
            continue;
        }
        let mut buffer = stream.upload(&[1_u32, 2, 3]).unwrap();
        // SAFETY: `stream` and `buffer` outlive their wrappers, and all the work is on that one stream.
        unsafe {
            let wrapped = device.wrap_stream(stream.raw_handle().unwrap()).unwrap();
            let address = stream.with_raw_pointer(&mut buffer, |address| address).unwrap();
            wrapped.fill(&mut wrapped.wrap_buffer::<u32>(address + 4, 2).unwrap(), 7).unwrap();
            refused(wrapped.wrap_buffer::<u32>(address + 1, 1), Reason::InvalidArgument);
        }
        assert_eq!(buffer.to_vec().unwrap(), [1, 7, 7], "{device}");
    }
}
