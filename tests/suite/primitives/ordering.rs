//! Sorts of arrays, and by a user's key or comparison.

use std::cmp::{Ordering, Reverse};
use std::fmt::Debug;

use isokern::prelude::*;
use isokern::{Backend, Result};
use isokern_kernels::primitives::*;

use super::{name, seeded, segment_offsets};
use crate::support::devices;

#[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
#[repr(C)]
struct Hit {
    layer: u8,
    phi: f32,
    id: u32,
}

fn hits(len: usize) -> Vec<Hit> {
    let hit = |it: &mut Philox| Hit {
        layer: it.next_u32() as u8 % 5,
        phi: (it.next_u32() % 40) as f32 - 20.0,
        id: it.next_u32(),
    };
    seeded(1, len, hit)
}

fn length_for(device: &Device) -> usize {
    match device.info().backend {
        _ if device.info().is_hardware_gpu => 300_007,
        Backend::Check => 300,
        _ => 5003,
    }
}

fn test_arrays<K: Key + Ord + Debug>(device: &Device, draw: fn(&mut Philox) -> K) -> Result<()> {
    let keys = seeded(2, length_for(device), draw);
    let mut pairs = Vec::from_iter(keys.iter().copied().zip(0_u32..));
    let (mut keys, mut places) =
        (device.upload(&keys)?, device.upload(&Vec::from_iter(0..keys.len() as u32))?);
    sort_pairs(device, &mut keys, &mut places)?;
    pairs.sort_by_key(|pair| pair.0);
    let found = keys.to_vec()?.into_iter().zip(places.to_vec()?);
    assert!(found.eq(pairs), "{} on {}", std::any::type_name::<K>(), name(device));
    Ok(())
}

/// One of a few numbers, which differ in every byte.
fn few(random: &mut Philox) -> i32 {
    (random.next_u32() % 7).wrapping_mul(0x9E37_79B9) as i32
}

#[test]
fn arrays_sort_stably_from_their_first_element() -> Result<()> {
    for device in devices() {
        test_arrays(&device, |it| [few(it), few(it)])?;
        test_arrays(&device, |it| [0; 3].map(|_| few(it) as u8))?;
        test_arrays(&device, |it| [[0; 2]; 3].map(|row| row.map(|_| few(it) as i16)))?;
        test_arrays(&device, |_| [0_u32; 0])?;
    }
    Ok(())
}

#[test]
fn long_arrays_of_floats_sort_alone_and_in_segments() -> Result<()> {
    let compare = |a: &[f32; 3], b: &[f32; 3]| a.partial_cmp(b).unwrap();
    for device in devices() {
        let mut keys = seeded(3, length_for(&device), |it| [0; 3].map(|_| few(it) as f32));
        let (mut buffer, offsets) = (device.upload(&keys)?, segment_offsets(keys.len()));
        segmented_sort(&device, &mut buffer, &device.upload(&offsets)?)?;
        offsets.windows(2).for_each(|ends| keys[ends[0] as usize..ends[1] as usize].sort_by(compare));
        assert!(buffer.to_vec()? == keys, "{}", name(&device));
        sort(&device, &mut buffer)?;
        keys.sort_by(compare);
        assert!(buffer.to_vec()? == keys, "{}", name(&device));
    }
    Ok(())
}

#[derive(Clone, Copy, DeviceType)]
#[repr(C)]
struct Near(f32);

#[device]
impl SortKey<Hit> for Near {
    type Key = f32;

    fn key(&self, hit: Hit) -> f32 {
        (hit.phi - self.0).abs()
    }
}

#[device]
impl Comparison<Hit> for Near {
    fn compare(&self, a: Hit, b: Hit) -> Ordering {
        b.layer.cmp(&a.layer).then(self.key(a).total_cmp(&self.key(b)))
    }
}

#[test]
fn structs_sort_stably_by_a_key_and_by_a_comparison() -> Result<()> {
    for device in devices() {
        for len in [0, 1, 2, 3, 256, length_for(&device)] {
            let (mut by_key, mut by_comparison) = (hits(len), hits(len));
            let (mut keyed, mut compared) = (device.upload(&by_key)?, device.upload(&by_comparison)?);
            sort_by_key(&device, &mut keyed, Near(3.0))?;
            sort_by(&device, &mut compared, Near(3.0))?;
            by_key.sort_by(|a, b| Near(3.0).key(*a).total_cmp(&Near(3.0).key(*b)));
            by_comparison.sort_by(|a, b| Near(3.0).compare(*a, *b));
            assert!(keyed.to_vec()? == by_key, "{len} on {}", name(&device));
            assert!(compared.to_vec()? == by_comparison, "{len} on {}", name(&device));
        }
    }
    Ok(())
}

#[derive(Clone, Copy, DeviceType)]
struct Erratic;

#[device]
impl Comparison<u32> for Erratic {
    fn compare(&self, a: u32, b: u32) -> Ordering {
        (a.wrapping_mul(b | 1) >> 31).cmp(&1)
    }
}

#[test]
fn an_erratic_comparison_loses_nothing_unless_it_is_reported() -> Result<()> {
    for device in devices() {
        let mut faults = 0;
        for len in [7, 20, 2000] {
            let mut items = seeded(4, len, Philox::next_u32);
            let mut buffer = device.upload(&items)?;
            match sort_by(&device, &mut buffer, Erratic).and_then(|()| buffer.to_vec()) {
                Ok(mut found) => {
                    found.sort();
                    items.sort();
                    assert_eq!(found, items, "{device}");
                }
                Err(error) => {
                    assert!(error.message().contains("not a total order"), "{device}: {error}");
                    faults += 1;
                    _ = device.sync();
                }
            }
        }
        assert!((1..3).contains(&faults), "{device}: {faults}");
    }
    Ok(())
}

#[kernel(block = 64)]
fn sort_in_a_block(
    pairs: &mut Global<[i32; 2]>,
    reversed: &mut Global<[i32; 2]>,
    own: &mut Global<[[i32; 2]; 9]>,
) {
    let t = get_local_id(0);
    let mut mine: [[i32; 2]; 9] = std::array::from_fn(|i| pairs[t + i]);
    match t % 3 {
        0 => mine.sort(),
        1 => mine.sort_by_key(|pair| (Reverse(pair[1]), pair[0])),
        _ => mine.sort_by(|a, b| b.cmp(a)),
    }
    own[t] = mine;
    block::sort(pairs, |pair| *pair);
    block::sort_by(reversed, |a, b| b.cmp(a));
}

#[test]
fn a_block_and_a_thread_sort_arrays_too() -> Result<()> {
    let pairs = seeded(5, 150, |it| [few(it), few(it)]);
    let own = pairs.array_windows::<9>().take(64).enumerate().map(|(t, &(mut mine))| {
        match t % 3 {
            0 => mine.sort(),
            1 => mine.sort_by_key(|pair| (Reverse(pair[1]), pair[0])),
            _ => mine.sort_by(|a, b| b.cmp(a)),
        }
        mine
    });
    let (own, mut sorted) = (Vec::from_iter(own), pairs.clone());
    sorted.sort();
    for device in devices() {
        let (mut up, mut down, mut each) =
            (device.upload(&pairs)?, device.upload(&pairs)?, device.zeros(64)?);
        sort_in_a_block::launch(&device, Grid::new(1, 64), &mut up, &mut down, &mut each)?;
        assert_eq!((up.to_vec()?, each.to_vec()?), (sorted.clone(), own.clone()), "{device}");
        assert!(down.to_vec()?.iter().eq(sorted.iter().rev()), "{device}");
    }
    Ok(())
}
