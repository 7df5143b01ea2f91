//! Scalars of every size, in every address space.

use isokern::prelude::*;

use super::compiles;
use crate::support;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Mixed {
    wide: i64,
    real: f32,
    short: i16,
    byte: u8,
    flag: bool,
}

const fn mixed(i: usize) -> Mixed {
    Mixed { wide: -(i as i64) << 33, real: i as f32, short: -(i as i16), byte: i as u8, flag: i % 3 == 1 }
}

/// Larger than what WGSL keeps in its source.
const LARGE: [Mixed; 64] = {
    let mut table = [mixed(0); 64];
    let mut i = 0;
    while i < 64 {
        table[i] = mixed(i);
        i += 1;
    }
    table
};
const SMALL: [i8; 4] = [1, -2, 3, -4];

#[test]
fn a_struct_passes_through_each_address_space() -> isokern::Result<()> {
    #[kernel(block = 64)]
    fn relay(given: &[Mixed; 4], input: &[Mixed], out: &mut Global<Mixed>) {
        let mut tile = shared!([Mixed; 64]);
        let t = get_local_id(0);
        let own = [input[t], LARGE[t], given[t % 4]];
        tile[t] = own[t % 3];
        tile[t].short *= SMALL[t % 4] as i16;
        barrier!();
        out[t] = tile[63 - t];
    }

    let given = [200, 201, 202, 203].map(mixed);
    let expected = (0..64).rev().map(|t| {
        let chosen = mixed([t + 100, t, 200 + t % 4][t % 3]);
        Mixed { short: chosen.short * i16::from(SMALL[t % 4]), ..chosen }
    });
    for device in support::devices() {
        let input = device.upload(&Vec::from_iter((99..164).map(mixed)))?;
        let mut out = device.zeros(64)?;
        let rest = input.slice(1..)?;
        relay::launch(&device, Grid::new(1, 64), &given, &rest, &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter(expected.clone()), "{}", device.info().id);
    }
    compiles(relay::kernel());
    Ok(())
}

#[test]
fn threads_write_neighbouring_bytes_and_no_others() -> isokern::Result<()> {
    #[kernel]
    fn number(out: &mut Global<u8>) {
        // Neighbours belong to different blocks.
        let i = get_local_id(0) * get_num_groups(0) + get_group_id(0);
        if i < out.len() {
            out[i] = i as u8;
        }
    }

    for device in support::devices() {
        let mut out = device.upload(&[0xAA; 1001])?;
        out.slice_mut(3..998)
            .and_then(|mut middle| number::launch(&device, Grid::new(16, 64), &mut middle))?;
        let expected = (0..1001).map(|i| if (3..998).contains(&i) { (i - 3) as u8 } else { 0xAA });
        assert_eq!(out.to_vec()?, Vec::from_iter(expected), "{}", device.info().id);
    }
    Ok(())
}

#[test]
fn parameters_may_be_larger_than_constant_memory() -> isokern::Result<()> {
    #[kernel]
    fn pick(weights: &[u16; 3000], out: &mut Global<u16>) {
        let i = get_global_id(0);
        out[i] = weights[i * 47];
    }

    for device in support::devices() {
        let mut out = device.zeros(64)?;
        pick::launch(&device, Grid::new(1, 64), &std::array::from_fn(|i| i as u16), &mut out)?;
        assert_eq!(out.to_vec()?, Vec::from_iter((0..64).map(|i| i * 47)), "{}", device.info().id);
    }
    compiles(pick::kernel());
    Ok(())
}

#[test]
fn atomics_order_signed_integers_and_floats() -> isokern::Result<()> {
    #[kernel]
    fn gather(integers: &[Atomic<i32>], floats: &[Atomic<f32>]) {
        let value = get_global_id(0) as i32 - 100;
        integers[0].fetch_sub(value);
        integers[1].fetch_min(value);
        integers[2].fetch_max(value);
        floats[0].fetch_add(value as f32);
        floats[1].fetch_min(value as f32);
        floats[2].fetch_max(value as f32);
    }

    for device in support::devices() {
        let (mut integers, mut floats) = (device.zeros(3)?, device.upload(&[0.5, f32::NAN, -1.0])?);
        gather::launch(&device, Grid::new(4, 64), &mut integers, &mut floats)?;
        assert_eq!(integers.to_vec()?, [-7040, -100, 155], "{}", device.info().id);
        assert_eq!(floats.to_vec()?, [7040.5, -100.0, 155.0], "{}", device.info().id);
    }
    compiles(gather::kernel());
    Ok(())
}

#[test]
fn names_that_a_target_reserves_or_cannot_spell_are_safe() -> isokern::Result<()> {
    #[kernel]
    fn main(float: &[u32], __größe: &[u32], l: &mut Global<u32>) {
        l[0] = float[0] + __größe[0];
    }

    #[kernel]
    fn 核(r#loop: &mut Global<u32>) {
        r#loop[0] *= 10;
    }

    for device in support::devices() {
        let mut out = device.zeros(1)?;
        main::launch(&device, Grid::new(1, 1), &device.upload(&[1])?, &device.upload(&[2])?, &mut out)?;
        核::launch(&device, Grid::new(1, 1), &mut out)?;
        assert_eq!(out.to_vec()?, [30], "{}", device.info().id);
    }
    compiles(main::kernel());
    compiles(核::kernel());
    Ok(())
}

/// CI has no GPU, so this is where the vendors' compilers meet these spellings.
#[test]
fn fences_swaps_and_large_shared_arrays_compile() {
    #[kernel]
    fn exchange(flags: &[Atomic<u32>], out: &mut Global<u32>) {
        let (i, mut tile) = (get_local_id(0), shared!([u32; 14_000]));
        tile[i * 50] = flags[i].swap(1);
        fence!();
        warp_barrier!();
        out[i] = tile[(i ^ 1) * 50];
    }

    compiles(exchange::kernel());
}

#[isokern::test]
fn an_array_crosses_lanes_whole(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn from_the_first_lane(slot: usize, out: &mut Global<[u16; 40]>) {
        let mut own = [get_local_id(0) as u16; 40];
        own[slot] = 999;
        out[get_local_id(0)] = warp::broadcast(own, 0);
    }

    let (mut out, lanes) = (device.zeros(64)?, device.info().warp_size as usize);
    from_the_first_lane::launch(device, Grid::new(1, 64), 7, &mut out)?;
    for (i, found) in out.to_vec()?.into_iter().enumerate() {
        assert_eq!(found, std::array::from_fn(|k| if k == 7 { 999 } else { (i - i % lanes) as u16 }));
    }
    Ok(())
}

#[isokern::test]
fn a_thread_reads_back_the_floats_that_it_has_added(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn add_and_read(sums: &[Atomic<f32>], seen: &mut Global<[f32; 3]>) {
        let (i, sum) = (get_global_id(0), &sums[get_global_id(0)]);
        sum.store(i as f32);
        seen[i] = [sum.fetch_add(0.5), sum.load(), sum.fetch_sub(2.0)];
    }
    let (mut sums, mut seen) = (device.zeros(64)?, device.zeros(64)?);
    add_and_read::launch(device, Grid::new(2, 32), &mut sums, &mut seen)?;
    let each = (0..64).map(|i| i as f32);
    assert_eq!(seen.to_vec()?, Vec::from_iter(each.clone().map(|x| [x, x + 0.5, x + 0.5])));
    assert_eq!(sums.to_vec()?, Vec::from_iter(each.map(|x| x - 1.5)));
    Ok(())
}

#[isokern::test]
fn narrow_elements_keep_their_signs_in_ranges_that_start_anywhere(device: &Device) -> isokern::Result<()> {
    #[kernel]
    fn widen(bytes: &[i8], halves: &mut Global<i16>, flags: &mut Global<bool>) {
        let i = get_global_id(0);
        halves[i] = halves[i] / 2 + i16::from(bytes[i]);
        flags[i] = true;
    }
    let bytes = device.upload(&Vec::from_iter((0..40).map(|i| 6 * (i - 20_i8))))?;
    let (mut halves, mut flags) = (device.upload(&[-1000_i16; 40])?, device.zeros(40)?);
    widen::launch(
        device,
        Grid::new(1, 33),
        &bytes.slice(3..)?,
        &mut halves.slice_mut(1..)?,
        &mut flags.slice_mut(5..)?,
    )?;
    let expected = (0..40).map(|i| if (1..34).contains(&i) { 6 * (i + 2 - 20) - 500 } else { -1000 });
    assert_eq!(halves.to_vec()?, Vec::from_iter(expected));
    assert_eq!(flags.to_vec()?, Vec::from_iter((0..40).map(|i| (5..38).contains(&i))));
    Ok(())
}
