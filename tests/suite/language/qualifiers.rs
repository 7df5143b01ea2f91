//! Parameters, indexing helpers and the layout of types.

use isokern::prelude::*;

use crate::support::devices;

#[test]
fn vectors_have_the_size_and_alignment_of_cudas() {
    macro_rules! layouts {
        ($($ty:ty: $layout:expr),*) => { $(assert_eq!((size_of::<$ty>(), align_of::<$ty>()), $layout, stringify!($ty));)* };
    }
    layouts!(float2: (8, 8), float3: (12, 4), float4: (16, 16), uchar2: (2, 2), short2: (4, 4), ushort2: (4, 4));
    layouts!(int2: (8, 8), int3: (12, 4), int4: (16, 16), uint1: (4, 4), uint2: (8, 8), uint3: (12, 4), uint4: (16, 16));
    layouts!(dim3: (12, 4), double2: (16, 16), half2: (4, 4));
    assert_eq!(serde_json::to_string(&int2(1, -2)).unwrap(), r#"{"x":1,"y":-2}"#);
}

#[device]
fn place(dim: usize) -> [u32; 6] {
    [
        get_global_id(dim),
        get_global_size(dim),
        get_num_groups(dim),
        get_local_id(dim),
        get_local_size(dim),
        get_group_id(dim),
    ]
    .map(|it| it as u32)
}

#[test]
fn indexing_helpers_work_in_three_dimensions() {
    #[kernel]
    fn locate(places: &mut Global<[[u32; 6]; 4]>) {
        let i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0)
            + get_global_id(0);
        for dim in 0..4 {
            places[i][dim] = place(dim);
        }
    }

    assert_eq!(place(0), [0, 1, 1, 0, 1, 0], "outside a launch");
    let (blocks, threads) = ([3, 2, 4, 1], [5, 3, 2, 1]);
    for device in devices() {
        let mut places = device.zeros(15 * 6 * 8).unwrap();
        locate::launch(&device, Grid::new_3d(dim3(3, 2, 4), dim3(5, 3, 2)), &mut places).unwrap();
        for (i, found) in (0..).zip(places.to_vec().unwrap()) {
            let ids = [i % 15, i / 15 % 6, i / 90, 0];
            let expected = [0, 1, 2, 3].map(|d| {
                [
                    ids[d],
                    blocks[d] * threads[d],
                    blocks[d],
                    ids[d] % threads[d],
                    threads[d],
                    ids[d] / threads[d],
                ]
            });
            assert_eq!(found, expected, "{device}");
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Narrow {
    byte: i8,
    half: f16,
    bytes: [u8; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Mixed {
    is_set: bool,
    wide: f64,
    inner: [Narrow; 2],
    vector: float4,
    tail: u16,
}

fn mixed(i: u8) -> Mixed {
    let narrow = Narrow { byte: -(i as i8), half: f16::from(i), bytes: [i, 255 - i, 7] };
    Mixed {
        is_set: i.is_multiple_of(2),
        wide: f64::from(i) / 3.0,
        inner: [narrow; 2],
        vector: float4(1.0, 2.0, 3.0, i.into()),
        tail: 60_000,
    }
}

#[test]
fn structs_pass_through_every_address_space() {
    #[kernel(block = 8, min_blocks = 2)]
    fn relay(
        by_value: Mixed,
        by_reference: &[Mixed; 2],
        offset: isize,
        input: &[Mixed],
        output: &mut Global<Mixed>,
    ) {
        let (mut tile, i) = (shared!([Mixed; 8]), get_local_id(0));
        tile[i] = match i {
            0 => by_value,
            1 | 2 => by_reference[i - 1],
            _ => input[i.wrapping_add_signed(offset)],
        };
        barrier!();
        output[i] = tile[7 - i];
    }

    for device in devices().into_iter().filter(crate::support::has_f64) {
        let input = device.upload(&[3, 4, 5, 6, 7].map(mixed)).unwrap();
        let mut output = device.zeros(8).unwrap();
        relay::launch(&device, Grid::covering(8), mixed(0), &[1, 2].map(mixed), -3, &input, &mut output)
            .unwrap();
        assert_eq!(output.to_vec().unwrap(), [7, 6, 5, 4, 3, 2, 1, 0].map(mixed), "{device}");
    }
}

#[test]
fn a_parameter_too_large_for_constant_memory_still_works() {
    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Calibration {
        gains: [u32; 20_000],
    }

    #[kernel]
    fn look_up(calibration: &Calibration, channels: &mut Global<u32>) {
        let i = get_global_id(0);
        channels[i] = calibration.gains[channels[i] as usize];
    }

    let calibration = Calibration { gains: std::array::from_fn(|i| 3 * i as u32) };
    for device in devices() {
        let mut channels = device.upload(&[0, 1024, 19_999]).unwrap();
        look_up::launch(&device, Grid::new(1, 3), &calibration, &mut channels).unwrap();
        assert_eq!(channels.to_vec().unwrap(), [0, 3072, 59_997], "{device}");
    }
}

#[isokern::test]
fn a_launch_sizes_shared_memory_and_fixes_arguments(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn rotate(
        #[specialize] distance: usize,
        #[shared] tile: &mut View<u16>,
        #[shared] total: &[Atomic<u32>],
        output: &mut Global<u32>,
    ) {
        let i = get_local_id(0);
        tile[i] = i as u16;
        total[0].store(0);
        barrier!();
        total[0].fetch_add(1);
        barrier!();
        output[get_global_id(0)] = tile[(i + distance) % tile.len()] as u32 + 1000 * total[0].load();
    }

    for (distance, threads) in [(1, 5), (3, 5), (3, 70), (1, 5)] {
        let mut output = device.zeros(2 * threads)?;
        rotate::launch(device, Grid::new(2, threads), distance, threads, 1, &mut output)?;
        let expected = (0..2 * threads).map(|i| ((i + distance) % threads + 1000 * threads) as u32);
        assert_eq!(output.to_vec()?, expected.collect::<Vec<_>>());
    }
    for length in [1 << 20, usize::MAX] {
        let error = rotate::launch(device, Grid::new(1, 1), 0, length, 1, &mut device.zeros(1)?).unwrap_err();
        assert_eq!(error.reason(), isokern::Reason::TooMuchSharedMemory, "{error}");
    }
    rotate::launch(device, Grid::new(1, 1), 0, 0, 1, &mut device.zeros(1)?)?;
    assert_eq!(device.sync().unwrap_err().fault().unwrap().kind, isokern::FaultKind::OutOfBounds);
    Ok(())
}
