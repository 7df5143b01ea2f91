use std::cmp::Ordering;

use isokern::prelude::*;
use isokern::{Backend, Result};
use isokern_kernels::primitives::*;

use super::{assert_refused, devices_and_lengths, name, seeded, segment_offsets};
use crate::support::devices;

fn test_sort<K: Key>(device: &Device, mut keys: Vec<K>, compare: fn(&K, &K) -> Ordering) -> Result<()> {
    let mut buffer = device.upload(&keys)?;
    sort(device, &mut buffer)?;
    keys.sort_by(compare);
    let is_right = buffer.to_vec()?.iter().zip(&keys).all(|(a, b)| compare(a, b).is_eq());
    assert!(is_right, "{} of {} on {}", keys.len(), std::any::type_name::<K>(), name(device));
    Ok(())
}

fn test_sort_pairs<K: Key + Ord, V: DeviceType + PartialEq>(
    device: &Device,
    mut pairs: Vec<(K, V)>,
) -> Result<()> {
    let (keys, values): (Vec<K>, Vec<V>) = pairs.iter().copied().unzip();
    let (mut keys, mut values) = (device.upload(&keys)?, device.upload(&values)?);
    sort_pairs(device, &mut keys, &mut values)?;
    pairs.sort_by_key(|pair| pair.0);
    let found = keys.to_vec()?.into_iter().zip(values.to_vec()?);
    assert!(found.eq(pairs), "{} on {}", keys.len(), name(device));
    Ok(())
}

#[test]
fn pairs_sort_stably_at_any_length() -> Result<()> {
    for (device, len) in devices_and_lengths(4096) {
        let len = if device.info().backend == Backend::Check { len.min(4200) } else { len };
        // Few distinct keys, among them the one that pads a tile.
        test_sort_pairs(&device, seeded(1, len, |it| (it.next_u32() as u16 | 0xF9F3, it.next_u32())))?;
    }
    Ok(())
}

/// `check` finds a race or a missing barrier in how the threads rank their keys.
#[test]
fn pairs_sort_in_tiles_without_warps() -> Result<()> {
    let device = Device::open_with("check", &isokern::DeviceOptions::default().warp_size(1))?;
    for mask in [0, 0xF9F3] {
        test_sort_pairs(&device, seeded(1, 4200, |it| (it.next_u32() as u16 | mask, it.next_u32())))?;
    }
    Ok(())
}

fn length_for(device: &Device) -> usize {
    if device.info().is_hardware_gpu { 300_007 } else { 700 }
}

#[test]
fn integer_keys_sort() -> Result<()> {
    for device in devices() {
        let len = length_for(&device);
        test_sort(&device, seeded(2, len, Philox::next_u32), Ord::cmp)?;
        test_sort(&device, seeded(3, len, |it| it.next_u32() as i8), Ord::cmp)?;
        test_sort(&device, seeded(4, len, |it| it.next_u64() as i64), Ord::cmp)?;
    }
    Ok(())
}

#[test]
fn float_keys_sort_in_their_total_order() -> Result<()> {
    for device in devices() {
        let mut keys = seeded(5, length_for(&device), Philox::normal);
        keys.extend([0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e-42, -1e-42]);
        if device.info().features.f64 {
            test_sort(&device, keys.iter().map(|&key| f64::from(key) * 0.1).collect(), f64::total_cmp)?;
        }
        test_sort(&device, keys, f32::total_cmp)?;
    }
    Ok(())
}

#[test]
fn large_values_follow_their_keys() -> Result<()> {
    for device in devices() {
        let pair = |it: &mut Philox| (it.next_u32() as u16 % 300, [0; 9].map(|_| it.next_u32()));
        test_sort_pairs(&device, seeded(6, length_for(&device), pair))?;
    }
    Ok(())
}

#[test]
fn segments_sort_stably_and_the_rest_stays() -> Result<()> {
    for (device, len) in devices().iter().flat_map(|it| [0, 1, 3 * length_for(it)].map(|len| (it, len))) {
        let (mut pairs, offsets) =
            (seeded(7, len, |it| (it.next_u32() as u16 % 500, it.next_u32())), segment_offsets(len));
        let (keys, values): (Vec<_>, Vec<_>) = pairs.iter().copied().unzip();
        let (mut alone, mut keys, mut values) =
            (device.upload(&keys)?, device.upload(&keys)?, device.upload(&values)?);
        segmented_sort(device, &mut alone, &device.upload(&offsets)?)?;
        segmented_sort_pairs(device, &mut keys, &mut values, &device.upload(&offsets)?)?;
        for ends in offsets.windows(2) {
            pairs[ends[0] as usize..ends[1] as usize].sort_by_key(|pair| pair.0);
        }
        assert!(keys.to_vec()?.into_iter().zip(values.to_vec()?).eq(pairs), "{len} on {}", name(device));
        assert!(alone.to_vec()? == keys.to_vec()?, "{len} on {}", name(device));
    }
    Ok(())
}

#[test]
fn wrong_lengths_and_offsets_are_errors() -> Result<()> {
    for device in devices() {
        let mut keys = device.zeros::<u16>(5)?;
        assert_refused(sort_pairs(&device, &mut keys, &mut device.zeros::<u32>(4)?), "length 5, not 4");
        let queued = segmented_sort(&device, &mut keys, &device.upload(&[0, 4, 3])?);
        assert_refused(queued.and_then(|()| device.sync()), "segment 1 is 4..3");
    }
    Ok(())
}
