//! Grids, arguments, limits and faults.

use isokern::prelude::*;
use isokern::{FaultKind, Reason, Target};

use super::kernels::{STORE_LINE, accumulate, store_at};
use super::refused;
use crate::support;

#[test]
fn a_covering_grid_reaches_every_element() {
    for device in support::devices() {
        for len in [0, 1, 255, 256, 257, 1000] {
            let (input, mut total) = (device.upload(&vec![3; len]).unwrap(), device.zeros(len).unwrap());
            accumulate::launch(&device, Grid::covering(len), &input, &mut total).unwrap();
            accumulate::launch(&device, Grid::new(0, 32), &input, &mut total).unwrap();
            accumulate::launch(&device, Grid::new(len + 1, 1), &input, &mut total).unwrap();
            assert_eq!(total.to_vec().unwrap(), vec![6; len], "{device}");
        }
    }
}

#[test]
fn a_grid_may_have_more_blocks_than_wgsl_allows() {
    for device in support::devices() {
        let (input, mut total) = (device.upload(&[1; 140_000]).unwrap(), device.zeros(140_000).unwrap());
        accumulate::launch(&device, Grid::new(140_000, 1), &input, &mut total).unwrap();
        assert!(total.to_vec().unwrap() == [1; 140_000], "{device}");
    }
}

#[test]
fn ranges_of_buffers_are_arguments() {
    #[kernel]
    fn reverse<T: DeviceType>(input: &[T], output: &mut Global<T>) {
        let i = get_global_id(0);
        output[i] = input[input.len() - 1 - i];
    }

    fn check<T: DeviceType + PartialEq>(device: &Device, make: fn(u8) -> T) {
        let values: Vec<T> = (0..=255).chain(0..44).map(make).collect();
        let input = device.upload(&values).unwrap();
        for (from, to, len) in [(1, 2, 5), (259, 67, 41), (0, 1, 299)] {
            let (mut output, mut expected) = (device.upload(&values).unwrap(), values.clone());
            let (source, mut target) =
                (input.slice(from..from + len).unwrap(), output.slice_mut(to..to + len).unwrap());
            reverse::launch(device, Grid::new(len, 1), &source, &mut target).unwrap();
            expected[to..to + len].copy_from_slice(&values[from..from + len]);
            expected[to..to + len].reverse();
            assert!(
                output.to_vec().unwrap() == expected,
                "{device}: {} at {from}",
                std::any::type_name::<T>()
            );
        }
    }
    for device in support::devices() {
        check(&device, |i| i);
        check(&device, u16::from);
        check(&device, u64::from);
        check(&device, |i| [u32::from(i), 1, 2, 3]);
        check(&device, |i| float4(f32::from(i), 1.0, 2.0, 3.0));
        check(&device, |i| i % 3 == 0);
    }
}

#[test]
fn large_parameters_belong_to_their_own_launch() {
    #[kernel]
    fn pick(table: &[u32; 2000], slot: usize, output: &mut Global<u32>) {
        output[slot] = table[1999 - slot];
    }

    for device in support::devices() {
        let mut output = device.zeros(300).unwrap();
        for slot in 0..300 {
            pick::launch(&device, Grid::new(1, 1), &[slot as u32; 2000], slot, &mut output).unwrap();
        }
        assert_eq!(output.to_vec().unwrap(), Vec::from_iter(0..300), "{device}");
    }
}

#[test]
fn padding_and_enums_survive_the_round_trip() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
    #[repr(u8)]
    enum Kind {
        Noise = 0,
        Signal = 7,
    }

    #[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
    #[repr(C)]
    struct Sample {
        kind: Kind,
        value: u32,
    }

    let (blank, signal) = (Sample { kind: Kind::Noise, value: 0 }, Sample { kind: Kind::Signal, value: 9 });
    for device in support::devices() {
        // The pool hands this memory out again, and its bytes are no `Sample`.
        device.upload(&[0xFF_u8; 24]).unwrap();
        let mut buffer = device.uninit::<Sample>(3).unwrap();
        buffer.to_vec().unwrap();
        device.fill(&mut buffer, signal).unwrap();
        device.write(&mut buffer.slice_mut(1..2).unwrap(), &[blank]).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), [signal, blank, signal], "{device}");
    }
}

#[test]
fn a_fault_is_reported_once_to_its_own_stream() {
    for device in support::devices() {
        let (stream, mut buffer) = (device.create_stream().unwrap(), device.zeros(70).unwrap());
        store_at::launch(&stream, Grid::new(4, 32), 0, &mut buffer).unwrap();
        store_at::launch(&stream, Grid::new(1, 1), 99, &mut buffer).unwrap();
        device.sync().unwrap();

        let error = refused(buffer.to_vec(), Reason::KernelFault);
        let fault = error.fault().unwrap();
        assert_eq!((fault.kind, fault.kernel, fault.line), (FaultKind::OutOfBounds, "store_at", STORE_LINE));
        assert_eq!((fault.block, fault.thread), ([2, 0, 0], [6, 0, 0]), "{device}");
        assert!(error.to_string().contains(&format!("kernels.rs:{STORE_LINE}")), "{error}");

        stream.sync().unwrap();
        store_at::launch(&stream, Grid::new(1, 70), 0, &mut buffer).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), [1; 70], "{device}");
    }
}

#[test]
fn a_download_to_pinned_memory_reports_a_fault() {
    for device in support::devices() {
        let (mut buffer, mut pinned) = (device.zeros(1).unwrap(), device.pinned(1).unwrap());
        store_at::launch(&device, Grid::new(1, 1), 1, &mut buffer).unwrap();
        device.download_async(&buffer, &mut pinned).unwrap();
        refused(pinned.as_slice(), Reason::KernelFault);
        assert_eq!(pinned.as_slice().unwrap(), [0], "{device}");
    }
}

#[test]
fn check_follows_unwritten_memory_through_copies() {
    let device = support::open("check").unwrap();
    let (mut input, mut copy) = (device.uninit(4).unwrap(), device.zeros(4).unwrap());
    device.fill(&mut input.slice_mut(..2).unwrap(), 1).unwrap();
    store_at::launch(&device, Grid::new(1, 1), 2, &mut input).unwrap();
    device.copy(&input, &mut copy).unwrap();

    accumulate::launch(&device, Grid::new(1, 3), &copy, &mut device.zeros(4).unwrap()).unwrap();
    device.sync().unwrap();
    accumulate::launch(&device, Grid::new(1, 4), &copy, &mut device.zeros(4).unwrap()).unwrap();
    assert_eq!(device.sync().unwrap_err().fault().unwrap().kind, FaultKind::UnwrittenRead);
}

#[test]
fn a_launch_past_a_limit_names_it() {
    #[kernel(block = 64)]
    fn fixed(output: &mut Global<u32>) {
        output[get_global_id(0)] = 1;
    }

    #[kernel]
    fn greedy(output: &mut Global<u32>) {
        let mut tile = shared!([u32; 100_000]);
        tile[get_local_id(0)] = 1;
        barrier!();
        output[0] = tile[output[0] as usize];
    }

    for device in support::devices() {
        let (limits, buffer) = (device.info().limits, &mut device.zeros(64).unwrap());
        let too_many = Grid::new(1, limits.threads_per_block as usize + 1);
        let error = refused(store_at::launch(&device, too_many, 0, buffer), Reason::TooManyThreads);
        assert!(error.message().contains(&limits.threads_per_block.to_string()), "{error}");
        let error = refused(greedy::launch(&device, Grid::new(1, 1), buffer), Reason::TooMuchSharedMemory);
        assert!(error.message().contains(&limits.shared_bytes.to_string()), "{error}");
        for grid in [Grid::new(1 << 32, 1), Grid::covering(usize::MAX)] {
            refused(store_at::launch(&device, grid, 0, buffer), Reason::TooManyBlocks);
        }
        refused(fixed::launch(&device, Grid::new(1, 32), buffer), Reason::BlockMismatch);
        refused(fixed::launch(&support::open("cpu").unwrap(), Grid::new(1, 64), buffer), Reason::WrongDevice);

        fixed::launch(&device, Grid::covering(1), buffer).unwrap();
        assert_eq!(buffer.to_vec().unwrap(), [1; 64], "{device}");
    }
}

#[isokern::test]
fn a_kernel_takes_as_many_buffers_as_the_limit_says(device: &Device) {
    /// Each `+` adds eight inputs, whose names hygiene keeps apart.
    macro_rules! launch_with {
        (+ $($rest:tt)*) => { launch_with!($($rest)* a b c d e f g h) };
        ($($input:ident)*) => {{
            #[kernel]
            #[allow(clippy::too_many_arguments)]
            fn total($($input: &[u32],)* sum: &mut Global<u32>) {
                $(sum[0] += $input[0];)*
            }

            let (one, mut sum) = (device.upload(&[1]).unwrap(), device.zeros(1).unwrap());
            $(let $input = &one;)*
            let launched = total::launch(device, Grid::new(1, 1), $($input,)* &mut sum);
            ([$(stringify!($input)),*].len() as u32, launched.and_then(|()| sum.to_vec()))
        }};
    }

    // Around the limit of lavapipe, and that of the other devices.
    let limit = device.info().limits.buffers_per_launch;
    for (inputs, sum) in [
        launch_with!(+++ a b c d e),
        launch_with!(+++ a b c d e f),
        launch_with!(+++++ +++++ +++++ a b c d e f g),
        launch_with!(+++++ +++++ +++++ +),
    ] {
        if inputs < limit {
            assert_eq!(sum.unwrap(), [inputs]);
        } else {
            assert!(refused(sum, Reason::TooManyBuffers).message().ends_with(&format!(" is {limit}")));
        }
    }
}

#[test]
fn a_kernel_compiles_with_no_device() {
    let cases = [(Target::Cuda, "nvrtc", "sm_90"), (Target::Hip, "hiprtc", "gfx942")];
    for (target, compiler, architecture) in cases {
        refused(accumulate::kernel().compile_for(target, "--help"), Reason::InvalidArgument);
        match accumulate::kernel().compile_for(target, architecture) {
            Err(error) if matches!(error.reason(), Reason::CompilerMissing | Reason::BackendDisabled) => {
                support::skip(compiler, error.message());
            }
            code => {
                assert!(code.unwrap().starts_with(b"\x7fELF"));
                refused(accumulate::kernel().compile_for(target, &architecture[..4]), Reason::CompileFailed);
            }
        }
    }
}

/// Each block notes its place and the grid's size, and one at `faulty` faults.
#[kernel]
fn sign_in(faulty: usize, register: &mut Global<[u32; 3]>) {
    let place = get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2));
    assert!(place != faulty, "block {} of {}", get_group_id(1) + get_group_id(2), place);
    if get_local_id(0) == 0 {
        let visits = register[place][0] + 1;
        register[place] = [visits, (get_global_id(1) + get_global_id(2)) as u32, get_global_size(1) as u32];
    }
}

#[test]
fn a_grid_is_as_long_along_y_and_z_as_along_x() -> isokern::Result<()> {
    // Two parts; three, whose last is one block; and so many threads that neighbouring blocks are merged.
    let grids = [(dim3(2, 65_537, 1), 1), (dim3(1, 1, 131_071), 1), (dim3(1, 600_001, 1), 4)];
    for device in support::devices() {
        let is_quick = device.info().backend != isokern::Backend::Check;
        for &(blocks, threads) in &grids[..if is_quick { 3 } else { 1 }] {
            let (grid, count) = (Grid::new_3d(blocks, dim3(threads, 1, 1)), blocks.x * blocks.y * blocks.z);
            let mut register = device.zeros(count as usize)?;
            sign_in::launch(&device, grid, usize::MAX, &mut register)?;
            let graph = device.capture(|queue| sign_in::launch(queue, grid, usize::MAX, &mut register))?;
            graph.launch()?;
            graph.launch()?;
            let expected = (0..count).map(|place| [3, place / blocks.x, blocks.y]);
            assert!(register.to_vec()?.into_iter().eq(expected), "{device}: {blocks:?}");

            let last = count as usize - 1;
            let graph = device.capture(|queue| sign_in::launch(queue, grid, last, &mut register))?;
            for _ in 0..2 {
                graph.launch()?;
                let error = refused(device.sync(), Reason::KernelFault);
                let message = format!("block {} of {last}", (count - 1) / blocks.x);
                assert!(error.message().contains(&message), "{device}: {error}");
            }
        }
    }
    Ok(())
}
