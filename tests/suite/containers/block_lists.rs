use isokern::prelude::*;
use isokern::{Reason, Result};

use super::{assert_fails, places, uneven_keys};
use crate::support;

const KEYS: usize = 75;

/// Gives each key's length, the sum of its items, and the length of it and the next two. It builds the lists
/// twice in the same memory, first from half of the items. Threads from `active` on return at once.
#[kernel]
fn summarise(active: usize, keys: &[u32], out: &mut Global<[u32; 3]>) {
    let (mut lists, t) = (shared!(block::Lists<u16, KEYS, 300>), block::rank());
    if t >= active {
        return;
    }
    for len in [keys.len() / 2, keys.len()] {
        lists.clear();
        for i in (t..len).step_by(active) {
            lists.count(keys[i] as usize);
        }
        lists.scan();
        for i in (t..len).step_by(active) {
            lists.fill(keys[i] as usize, i as u16);
        }
        let lists = lists.finish();
        for key in (t..KEYS).step_by(active) {
            let (own, near) = (lists.get(key), lists.span(key..KEYS.min(key + 3)));
            out[key] = [own.len() as u32, own.iter().map(|&item| item as u32).sum(), near.len() as u32];
        }
    }
}

#[isokern::test]
fn lists_the_items_of_each_key(device: &Device) -> Result<()> {
    let shapes = [(dim3(1, 1, 1), 1), (dim3(33, 1, 1), 33), (dim3(16, 8, 1), 128), (dim3(96, 1, 1), 41)];
    for ((threads, active), len) in shapes.into_iter().zip([7, 0, 300, 211]) {
        let (keys, mut out) = (uneven_keys(len, KEYS), device.uninit(KEYS)?);
        summarise::launch(
            device,
            Grid::new_3d(dim3(1, 1, 1), threads),
            active,
            &device.upload(&keys)?,
            &mut out,
        )?;
        let lists = places(&keys, KEYS);
        let near = |key| lists.iter().skip(key).take(3).flatten().count() as u32;
        let expected = (0..KEYS).map(|key| [lists[key].len() as u32, lists[key].iter().sum(), near(key)]);
        assert_eq!(out.to_vec()?, Vec::from_iter(expected), "{threads:?}");
    }
    Ok(())
}

/// No thread returns, so the first warp scans the keys by itself if they are few.
#[isokern::test]
fn a_whole_block_scans_few_keys_and_many(device: &Device) -> Result<()> {
    #[kernel]
    fn find_ends<const K: usize>(keys: &[u32], ends: &mut Global<u32>) {
        let mut lists = shared!(block::Lists<u32, K, 200>);
        let own = |len| (block::rank()..len).step_by(block::size());
        lists.clear();
        own(keys.len()).for_each(|i| lists.count(keys[i] as usize));
        lists.scan();
        for i in own(keys.len()) {
            lists.fill(keys[i] as usize, 0);
        }
        let lists = lists.finish();
        for key in own(K) {
            ends[key] = lists.span(0..key + 1).len() as u32;
        }
    }
    fn run<const K: usize>(device: &Device, threads: usize, len: usize) -> Result<()> {
        let (keys, mut ends) = (uneven_keys(len, K), device.uninit(K)?);
        find_ends::launch::<K>(device, Grid::new(1, threads), &device.upload(&keys)?, &mut ends)?;
        let expected = (0..K as u32).map(|key| keys.iter().filter(|&&other| other <= key).count() as u32);
        assert_eq!(ends.to_vec()?, Vec::from_iter(expected), "{threads} threads");
        Ok(())
    }
    for threads in [5, 100] {
        run::<60>(device, threads, 200)?;
        run::<1100>(device, threads, 200)?;
    }
    assert_fails(run::<60>(device, 100, 201), Reason::KernelFault, "need room for 201 items");
    Ok(())
}

#[isokern::test]
fn says_how_much_room_it_needs(device: &Device) -> Result<()> {
    let (keys, mut out) = (device.upload(&uneven_keys(345, KEYS))?, device.uninit(KEYS)?);
    summarise::launch(device, Grid::new(1, 64), 64, &keys, &mut out)?;
    assert_fails(out.to_vec(), Reason::KernelFault, "need room for 345 items, and have room for 300");
    Ok(())
}

#[isokern::test]
fn refuses_an_item_that_was_not_counted(device: &Device) -> Result<()> {
    #[kernel]
    fn miscount() {
        let mut lists = shared!(block::Lists<u32, 4, 64>);
        lists.clear();
        lists.count(get_local_id(0) % 4);
        lists.scan();
        lists.fill(2, 1);
    }
    miscount::launch(device, Grid::new(1, 8))?;
    assert_fails(device.sync(), Reason::KernelFault, "key 2 is given more items than were counted");
    Ok(())
}

#[isokern::test]
fn refuses_a_list_that_lacks_an_item(device: &Device) -> Result<()> {
    #[kernel]
    fn leave_one_out() {
        let (mut lists, t) = (shared!(block::Lists<u32, 100, 64>), get_local_id(0));
        lists.clear();
        lists.count(10 * t);
        lists.scan();
        if t != 7 {
            lists.fill(10 * t, 1);
        }
        lists.finish();
    }
    leave_one_out::launch(device, Grid::new(1, 8))?;
    assert_fails(device.sync(), Reason::KernelFault, "key 70 is given fewer items than were counted");
    Ok(())
}

#[isokern::test]
fn may_be_cleared_after_any_step(device: &Device) -> Result<()> {
    #[kernel]
    fn start_again(lens: &mut Global<[u32; 2]>) {
        let (mut lists, t) = (shared!(block::Lists<u32, 128, 128>), get_local_id(0));
        lists.clear();
        lists.count(127 - t);
        lists.clear();
        lists.count(127 - t);
        lists.scan();
        lists.fill(127 - t, 1);
        let filled = lists.finish().get(t).len() as u32;
        lists.clear();
        lens[t] = [filled, lists.finish().get(t).len() as u32];
    }
    let mut lens = device.zeros(128)?;
    start_again::launch(device, Grid::new(1, 128), &mut lens)?;
    assert_eq!(lens.to_vec()?, [[1, 0]; 128]);
    Ok(())
}

#[test]
fn compiles_for_cuda_and_hip() {
    support::compiles(summarise::kernel());
}
