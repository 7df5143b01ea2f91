//! Enums with fields, in buffers, shared memory, parameters and tables.

use isokern::prelude::*;
use isokern::{Backend, Reason, Result, Target};

use crate::support::{compiles, devices, emit, open};

#[device]
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(u8)]
enum Side {
    Neither,
    Left(bool),
    Right(i16),
}

/// Declares one enum under a `repr`, and tests it. Its variants put every width of scalar on the same bytes.
macro_rules! under_reprs {
    ($($module:ident: $repr:meta $(, $last:literal)?;)*) => {$(
        #[device]
        mod $module {
            use super::*;

            #[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
            #[$repr]
            pub enum Hit {
                Noise,
                Pixel { row: u16, charge: f32, is_edge: bool },
                Strip(i8, [i32; 3]),
                Timed(u64),
                Nested(Side, float2) $(= $last)?,
            }

            pub fn hit(n: u32) -> Hit {
                match n % 7 {
                    0 => Hit::Noise,
                    1 => Hit::Pixel { row: n as u16, charge: n as f32 * 0.5, is_edge: n % 2 == 0 },
                    2 => Hit::Strip(-(n as i8 & 63), [n as i32, -1, 7]),
                    3 => Hit::Timed(u64::MAX - n as u64),
                    4 => Hit::Nested(Side::Left(n % 2 == 1), float2(1.5, n as f32)),
                    5 => Hit::Nested(Side::Right(-(n as i16)), float2(-0.25, 3.0)),
                    _ => Hit::Nested(Side::Neither, float2(0.0, 1.0)),
                }
            }

            /// Changes fields through references, and variants through `self`.
            #[inline(never)]
            pub fn advance(hit: &mut Hit, spare: Hit) {
                match hit {
                    Hit::Noise => *hit = spare,
                    Hit::Pixel { charge, is_edge: true, .. } => *charge += 1.0,
                    Hit::Pixel { row, .. } => *hit = Hit::Timed(*row as u64 | 1 << 40),
                    Hit::Strip(first, rest) => rest[first.unsigned_abs() as usize % 3] += 5,
                    Hit::Timed(time) => *hit = Hit::Strip(1, [*time as i32, (*time >> 32) as i32, 0]),
                    Hit::Nested(side @ Side::Left(_), _) => *side = Side::Right(-2),
                    Hit::Nested(_, point) => point.y *= 2.0,
                }
            }

            #[kernel]
            pub fn advance_all(hits: &mut Global<Hit>, spare: Hit) {
                let i = get_global_id(0);
                advance(&mut hits[i], spare);
                let mut own = [hits[i], hit(i as u32), hits[i]];
                advance(&mut own[i % 3], spare);
                hits[i] = own[i % 2];
            }

            #[kernel(block = 32)]
            pub fn rotate(hits: &[Hit], rotated: &mut Global<Hit>) {
                let (mut tile, t) = (shared!([Hit; 32]), get_local_id(0));
                tile[t] = hit(t as u32);
                tile[t] = hits[get_global_id(0)];
                barrier!();
                rotated[get_global_id(0)] = if t == 5 { hit(3) } else { tile[(t + 1) % 32] };
            }

            #[test]
            fn a_kernel_changes_them_as_the_host_does() -> Result<()> {
                let (hits, spare) = (Vec::from_iter((0..64).map(hit)), hit(4));
                let advanced = hits.iter().enumerate().map(|(i, &(mut first))| {
                    advance(&mut first, spare);
                    let mut own = [first, hit(i as u32), first];
                    advance(&mut own[i % 3], spare);
                    own[i % 2]
                });
                let advanced = Vec::from_iter(advanced);
                let rotated = (0..64).map(|i| if i % 32 == 5 { hit(3) } else { hits[i / 32 * 32 + (i + 1) % 32] });
                let rotated = Vec::from_iter(rotated);
                compiles(advance_all::kernel());
                compiles(rotate::kernel());
                for device in devices() {
                    let (mut buffer, mut output) = (device.upload(&hits)?, device.uninit(64)?);
                    rotate::launch(&device, Grid::new(2, 32), &buffer, &mut output)?;
                    assert_eq!(output.to_vec()?, rotated, "{device}");
                    advance_all::launch(&device, Grid::new(2, 32), &mut buffer, spare)?;
                    assert_eq!(buffer.to_vec()?, advanced, "{device}");
                    device.fill(&mut buffer, hit(5))?;
                    assert_eq!(buffer.to_vec()?, [hit(5); 64], "{device}");
                    assert_eq!(device.zeros::<Hit>(2)?.to_vec()?, [Hit::Noise; 2], "{device}");
                }
                Ok(())
            }
        }
    )*};
}

under_reprs! {
    byte_tag: repr(u8), 200;
    wide_tag: repr(i32, align(32)), -3;
    c_union: repr(C, u16);
    c_int: repr(C);
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(u32)]
enum Either<A, B> {
    First(A),
    Second(B),
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Track {
    id: u8,
    ends: [Either<f32, Side>; 2],
}

const TRACKS: [Track; 2] = [
    Track { id: 1, ends: [Either::First(2.5), Either::Second(Side::Left(true))] },
    Track { id: 2, ends: [Either::Second(Side::Right(-9)), Either::First(-1.0)] },
];

same_as_host! {
    fn generic_ones_lie_in_structs_and_tables(n: i32) -> Track {
        let mut track = TRACKS[n as usize % 2];
        if n > 3 {
            track.ends.swap(0, 1);
        }
        if let Either::Second(Side::Right(value)) = &mut track.ends[0] {
            *value += n as i16;
        }
        track
    }

    fn one_that_holds_a_reference_is_a_local(n: i32) -> i32 {
        let other = n * 3;
        match if n % 2 == 0 { Either::First(&other) } else { Either::Second((n, true)) } {
            Either::First(value) => *value,
            Either::Second((value, _)) => -value,
        }
    }

    fn long_arrays_are_fields_too(n: i32) -> Either<[u16; 300], u64> {
        if n > 4 { Either::First(std::array::from_fn(|i| i as u16 + n as u16)) } else { Either::Second(n as u64) }
    }
}

#[test]
fn a_bad_tag_or_field_is_an_error_on_the_way_back() -> Result<()> {
    // The bytes of a `Side`: its tag, the `bool` of `Left`, and the number of `Right`.
    let cases = [([1_u8, 1, 9, 9], true), ([2, 7, 9, 9], true), ([1, 2, 0, 0], false), ([3, 0, 0, 0], false)];
    let device = Device::open("check")?;
    for (bytes, is_valid) in cases {
        let mut words = [0, u32::from_le_bytes(bytes)];
        // SAFETY: `check` takes any bytes, and nothing else uses them while the buffer lives.
        let read = unsafe { device.stream().wrap_buffer::<Side>(words.as_mut_ptr() as u64, 2) }?.to_vec();
        let error = read.err().map(|error| (error.reason(), error.message().starts_with("element 1 ")));
        assert_eq!(error, (!is_valid).then_some((Reason::InvalidValue, true)), "{bytes:?}");
    }
    Ok(())
}

type Contested = Either<[bool; 64], [u8; 64]>;

#[kernel]
fn contest(cell: &mut Global<Contested>) {
    cell[0] = if get_global_id(0) & 1 == 0 { Either::First([true; 64]) } else { Either::Second([0xEE; 64]) };
}

#[test]
fn a_race_leaves_valid_values_on_cpu_and_check_reports_it() -> Result<()> {
    for device in ["cpu", "check"].into_iter().filter_map(open) {
        let mut cell = device.zeros(1)?;
        if device.info().backend == Backend::Check {
            contest::launch(&device, Grid::new(2, 2), &mut cell)?;
            assert!(device.sync().unwrap_err().message().contains("race"));
            continue;
        }
        // In lanes, the first one's tag meets the second one's bytes, which are no `bool`s. The read validates them.
        contest::launch(&device, Grid::new(4096, 8), &mut cell)?;
        assert!(cell.to_vec().is_ok());
    }
    Ok(())
}

#[kernel]
fn overwrite(cells: &mut Global<Either<[f32; 2], u64>>, other: usize) {
    cells[get_global_id(0)] = Either::First([1.0, 2.0]);
    cells[other] = Either::Second(other as u64);
}

#[test]
fn cpp_accesses_shared_bytes_as_one_type() {
    if let Some(source) = emit(overwrite::kernel(), Target::Cuda) {
        assert!(source.contains("cells_u32") && !source.contains("cells_u64"), "{source}");
    }
}
