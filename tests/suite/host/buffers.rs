//! Buffers, their ranges, and the pool behind them.

use isokern::Reason;
use isokern::prelude::*;

use super::refused;
use crate::support;

#[test]
fn any_length_comes_back_unchanged() {
    for device in support::devices() {
        // The last is longer than any staging buffer.
        for len in [0, 1, 2, 3, 5, 255, 257, 70_001, (1 << 20) + 7, (35 << 20) + 1] {
            let period: Vec<u8> = (0..251).collect();
            let bytes = &period.repeat(len / period.len() + 1)[..len];
            assert!(device.upload(bytes).unwrap().to_vec().unwrap() == bytes, "{device}: {len}");
            assert!(device.zeros::<u8>(len).unwrap().to_vec().unwrap() == vec![0; len], "{device}: {len}");
        }
    }
}

#[test]
fn elements_may_have_no_size() {
    for device in support::devices() {
        let mut buffer = device.upload(&[[0_u32; 0]; 5]).unwrap();
        device.fill(&mut buffer.slice_mut(1..).unwrap(), []).unwrap();
        assert_eq!(buffer.to_vec().unwrap().len(), 5, "{device}");
    }
}

#[test]
fn ranges_at_any_byte_leave_their_neighbours_alone() {
    for device in support::devices() {
        let pattern: Vec<u8> = (100..124).collect();
        let (source, mut buffer, mut model) =
            (device.upload(&pattern).unwrap(), device.zeros(16).unwrap(), [0; 16]);
        for (start, len) in (0..5).flat_map(|start| [0, 1, 2, 4, 7, 11].map(|len| (start, len))) {
            let (range, from) = (start..start + len, len..2 * len);
            for step in 0..4 {
                let (part, expected) =
                    (&mut buffer.slice_mut(range.clone()).unwrap(), &mut model[range.clone()]);
                match step {
                    0 => device
                        .write(part, &pattern[..len])
                        .map(|()| expected.copy_from_slice(&pattern[..len])),
                    1 => device.fill(part, 0).map(|()| expected.fill(0)),
                    2 => device.fill(part, 9).map(|()| expected.fill(9)),
                    _ => {
                        expected.copy_from_slice(&pattern[from.clone()]);
                        device.copy(&source.slice(from.clone()).unwrap(), part)
                    }
                }
                .unwrap();
                assert_eq!(part.to_vec().unwrap(), expected, "{device}: {range:?}, step {step}");
                assert_eq!(buffer.to_vec().unwrap(), model, "{device}: {range:?}, step {step}");
            }
        }
    }
}

#[test]
fn a_long_copy_may_start_at_any_byte_of_either_buffer() {
    let pattern = Vec::from_iter((0..5010).map(|i| (i % 251) as u8));
    for device in support::devices() {
        let source = device.upload(&pattern).unwrap();
        for (from, to) in (0..4).flat_map(|from| (0..4).map(move |to| (from, to))) {
            let (mut buffer, mut model) = (device.upload(&[255; 5010]).unwrap(), vec![255; 5010]);
            let (from, to) = (from..from + 5001, to..to + 5001);
            model[to.clone()].copy_from_slice(&pattern[from.clone()]);
            device
                .copy(&source.slice(from.clone()).unwrap(), &mut buffer.slice_mut(to.clone()).unwrap())
                .unwrap();
            assert!(buffer.to_vec().unwrap() == model, "{device}: {from:?} to {to:?}");
        }
    }
}

#[test]
fn any_value_fills_a_buffer() {
    fn check<T: isokern::DeviceType + PartialEq>(device: &Device, value: T, len: usize) {
        let mut buffer = device.uninit(len).unwrap();
        device.fill(&mut buffer, value).unwrap();
        assert!(buffer.to_vec().unwrap() == vec![value; len], "{device}: {}", std::any::type_name::<T>());
    }
    for device in support::devices() {
        check(&device, 1.5_f32, 1000);
        check(&device, 0x0102_u16, 33);
        check(&device, -2.25_f64, 7);
        check(&device, [1_u8, 2, 3], 5);
        check(&device, [1_u32, 2, 3], 400_000);
    }
}

#[test]
fn bad_ranges_and_lengths_are_refused() {
    for device in support::devices() {
        let mut buffer = device.zeros::<u32>(4).unwrap();
        refused(buffer.slice(..5), Reason::OutOfRange);
        refused(buffer.slice(5..), Reason::OutOfRange);
        refused(buffer.slice(..=usize::MAX), Reason::OutOfRange);
        refused(device.write(&mut buffer, &[1]), Reason::LengthMismatch);
        refused(device.copy(&device.zeros(5).unwrap(), &mut buffer), Reason::LengthMismatch);
    }
}

#[test]
fn a_huge_buffer_is_refused_and_the_device_lives_on() {
    for device in support::devices() {
        for len in [1 << 42, usize::MAX] {
            let error = device.zeros::<u64>(len).unwrap_err();
            assert!(matches!(error.reason(), Reason::BufferTooLarge | Reason::OutOfMemory), "{error}");
        }
        assert_eq!(device.upload(&[7_u32]).unwrap().to_vec().unwrap(), [7], "{device}");
    }
}

#[test]
fn a_full_device_gives_up_its_spare_blocks_and_names_its_limit() {
    for device in support::devices() {
        // On `wgpu` the limit of one buffer comes first.
        let limits = device.info().limits;
        if limits.memory_bytes != Some(limits.buffer_bytes) {
            continue;
        }
        let kept = device.upload(&[7_u32]).unwrap();
        drop(device.zeros::<u8>(1 << 20).unwrap());
        assert!(device.memory().reserved > 1 << 20, "{device}");

        let error = refused(device.uninit::<u32>(limits.buffer_bytes as usize / 4), Reason::OutOfMemory);
        assert!(error.message().contains(&limits.buffer_bytes.to_string()), "{error}");
        assert_eq!(device.memory().reserved, device.memory().in_use, "{device}");
        assert_eq!(kept.to_vec().unwrap(), [7], "{device}");
    }
}

#[test]
fn a_buffer_stays_on_its_device() {
    for (device, other) in support::devices().iter().zip(support::devices().iter().rev()) {
        refused(other.fill(&mut device.zeros::<u32>(1).unwrap(), 1), Reason::WrongDevice);
    }
}

#[test]
fn a_steady_loop_asks_the_driver_for_nothing() {
    for device in support::devices() {
        let event = || {
            let input = device.upload(&[1_u32; 1024]).unwrap();
            device.copy(&input, &mut device.zeros(1024).unwrap()).unwrap();
        };
        event();
        let warm = device.memory();
        assert_eq!((warm.in_use, warm.peak, warm.reserved, warm.driver_allocations), (0, 8192, 8192, 2));
        (0..100).for_each(|_| event());
        assert_eq!(device.memory(), warm, "{device}");

        device.trim();
        device.reset_peak();
        assert_eq!((device.memory().reserved, device.memory().peak), (0, 0));
    }
}

#[isokern::test]
fn queued_uploads_of_any_size_keep_their_own_bytes(device: &Device) -> isokern::Result<()> {
    let values = |seed: usize, len: usize| Vec::from_iter((0..len).map(|i| ((i + seed) % 251) as u8));
    let sizes = [1, 4093, 64 << 10, 300_001, 512 << 10, (512 << 10) + 1, 1 << 20, (2 << 20) + 5];
    let streams = [device.create_stream()?, device.create_stream()?];
    let upload = |(seed, len): (usize, usize)| streams[seed / 3 % 2].upload(&values(seed, len));
    let buffers: Vec<_> = sizes.repeat(5).into_iter().enumerate().map(upload).collect::<Result<_, _>>()?;
    drop(streams);
    for (seed, buffer) in buffers.iter().enumerate() {
        assert!(buffer.to_vec()? == values(seed, buffer.len()), "upload {seed}");
    }
    Ok(())
}

#[kernel]
fn double_onto(from: &[u16], to: &mut Global<u16>) {
    let i = get_global_id(0);
    if i < from.len() {
        to[i] += 2 * from[i];
    }
}

#[test]
fn cpu_and_check_work_in_the_callers_own_memory() -> isokern::Result<()> {
    for device in ["cpu", "check"].into_iter().filter_map(support::open) {
        let stream = device.stream();
        let (from, mut to, mut bytes) = (Vec::from_iter(0..5000_u16), vec![1_u16; 5002], [0_u32; 3]);
        // SAFETY: The arrays outlive the buffers, and are not touched meanwhile.
        unsafe {
            let source = stream.wrap_buffer(from.as_ptr() as u64, 5000)?;
            let mut target = stream.wrap_buffer(to.as_mut_ptr().add(1) as u64, 5000)?;
            double_onto::launch(&device, Grid::covering(5000), &source, &mut target)?;
            double_onto::launch(&device, Grid::new(1, 1), &stream.wrap_buffer(0, 0)?, &mut target)?;
            device.fill(&mut stream.wrap_buffer(bytes.as_mut_ptr() as u64 + 1, 2)?, [1_u8, 2, 3, 4])?;
            refused(stream.wrap_buffer::<u16>(from.as_ptr() as u64 + 1, 1), Reason::InvalidArgument);
            refused(stream.wrap_buffer::<u16>(0, 1), Reason::InvalidArgument);
        }
        device.sync()?;
        assert!(to.iter().copied().eq([1].into_iter().chain(from.iter().map(|it| 2 * it + 1)).chain([1])));
        assert_eq!(bytes, [0x0302_0100, 0x0302_0104, 4], "{device}");
    }
    Ok(())
}
