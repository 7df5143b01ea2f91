use isokern::prelude::*;
use isokern::{Reason, Result};
use isokern_kernels::primitives::{FilledLists, ListBuffer, ListsMut};

use super::{assert_fails, places, sorted, uneven_keys};
use crate::support;

#[kernel]
fn count(keys: &[u32], lists: ListsMut<'_, u32>) {
    let i = get_global_id(0);
    if i < keys.len() {
        lists.count(keys[i] as usize);
    }
}

#[kernel]
fn fill(keys: &[u32], mut lists: ListsMut<'_, u32>) {
    let i = get_global_id(0);
    if i < keys.len() {
        lists.fill(keys[i] as usize, i as u32);
    }
}

/// For each item, the sum of its list, and the length of that and the lists before it.
#[kernel]
fn summarise(keys: &[u32], lists: FilledLists<'_, u32>, out: &mut Global<[u32; 2]>) {
    let Some(&item) = lists.items().get(get_global_id(0)) else { return };
    let key = keys[item as usize] as usize;
    assert!(lists.range(key).contains(&get_global_id(0)));
    out[item as usize] = [lists.get(key).iter().sum(), lists.span(0..key + 1).len() as u32];
}

fn in_order(lists: &ListBuffer<u32>) -> Result<Vec<Vec<u32>>> {
    Ok(lists.to_vecs()?.iter().map(sorted).collect())
}

#[isokern::test]
fn is_built_and_read_in_a_graph(device: &Device) -> Result<()> {
    const KEYS: usize = 9000;
    let (mut keys, mut out) = (device.zeros(700)?, device.zeros(700)?);
    let (mut lists, grid) = (ListBuffer::new(device, KEYS, 1000)?, Grid::covering(700));
    let graph = device.capture(|stream| {
        lists.clear(stream)?;
        count::launch(stream, grid, &keys, &mut lists)?;
        lists.scan(stream)?;
        fill::launch(stream, grid, &keys, &mut lists)?;
        lists.finish(stream)?;
        summarise::launch(stream, lists.grid(), &keys, &lists, &mut out)
    })?;
    assert!(lists.filled()?.is_empty(), "the graph has not been launched");
    for used in [KEYS, 50] {
        let of_items = uneven_keys(700, used);
        device.write(&mut keys, &of_items)?;
        graph.launch()?;
        let expected = places(&of_items, KEYS);
        assert_eq!(in_order(&lists)?, expected);
        let up_to = |key: u32| of_items.iter().filter(|&&other| other <= key).count() as u32;
        let summaries = of_items.iter().map(|&key| [expected[key as usize].iter().sum(), up_to(key)]);
        assert!(summaries.eq(out.to_vec()?));
    }
    lists.resize(device, 2000)?;
    assert_fails(graph.launch(), Reason::InvalidArgument, "capture it again");
    Ok(())
}

#[isokern::test]
fn a_graph_that_scans_must_finish(device: &Device) -> Result<()> {
    let mut lists = ListBuffer::new(device, 2, 2)?;
    device.capture(|stream| lists.clear(stream).and_then(|()| lists.scan(stream)))?.launch()?;
    assert_fails(lists.finish(device), Reason::InvalidArgument, "must also finish");
    build(device, &mut lists, &[1, 0], &[1, 0])?;
    assert_eq!(lists.to_vecs()?, [[1], [0]]);
    Ok(())
}

#[isokern::test]
fn the_steps_are_not_split_over_graphs(device: &Device) -> Result<()> {
    let (keys, grid) = (device.upload(&[1, 0])?, Grid::new(1, 2));
    let mut lists = ListBuffer::new(device, 2, 2)?;
    let count = |stream: &Stream, lists: &mut ListBuffer<u32>| {
        lists.clear(stream).and_then(|()| count::launch(stream, grid, &keys, lists))
    };
    let assert_refused = |result: Result<()>, words| assert_fails(result, Reason::InvalidArgument, words);

    device.capture(|stream| count(stream, &mut lists).and_then(|()| lists.scan(stream)))?.launch()?;
    assert_refused(device.capture(|stream| lists.finish(stream)).map(drop), "must also finish");
    assert_refused(lists.mark_finished(), "must also finish");

    device.capture(|stream| count(stream, &mut lists))?.launch()?;
    assert_refused(lists.scan(device), "must also scan");
    assert_refused(device.capture(|stream| lists.scan(stream)).map(drop), "must also scan");

    count(device.stream(), &mut lists)?;
    lists.scan(device)?;
    assert_refused(device.capture(|stream| lists.finish(stream)).map(drop), "no other may");

    lists.clear(device)?;
    let uncleared = device.capture(|stream| lists.scan(stream).and_then(|()| lists.mark_finished()));
    assert_refused(uncleared.map(drop), "must also clear");

    let whole = device.capture(|stream| {
        count(stream, &mut lists)?;
        lists.scan(stream)?;
        fill::launch(stream, grid, &keys, &mut lists)?;
        lists.mark_finished()
    })?;
    (0..2).try_for_each(|_| whole.launch())?;
    assert_eq!(lists.to_vecs()?, [[1], [0]]);
    Ok(())
}

#[isokern::test]
fn a_graph_of_one_step_runs_only_in_its_turn(device: &Device) -> Result<()> {
    let (mut keys, mut out, grid) = (device.upload(&[1, 0])?, device.zeros(2)?, Grid::new(1, 2));
    let (mut lists, other) = (ListBuffer::new(device, 2, 2)?, device.create_stream()?);
    count::launch(device, grid, &keys, &mut lists)?;
    lists.scan(&other)?;
    let filling = device.capture(|stream| fill::launch(stream, grid, &keys, &mut lists))?;
    filling.launch()?;
    lists.finish(&other)?;
    let reading = device.capture(|stream| summarise::launch(stream, grid, &keys, &lists, &mut out))?;

    device.write(&mut keys, &[1, 1])?;
    lists.clear(&other)?;
    count::launch(device, grid, &keys, &mut lists)?;
    assert_fails(filling.launch(), Reason::InvalidArgument, "still being built");
    lists.scan(&other)?;
    assert_fails(reading.launch(), Reason::InvalidArgument, "still being built");
    filling.launch()?;
    lists.finish(&other)?;
    reading.launch()?;
    assert_eq!(out.to_vec()?, [[1, 2]; 2]);
    Ok(())
}

#[isokern::test]
fn a_thread_may_write_its_own_list_in_order(device: &Device) -> Result<()> {
    #[kernel]
    fn list_divisors(mut divisors: ListsMut<'_, u16>) {
        let number = get_global_id(0);
        if number >= divisors.keys() {
            return;
        }
        let found = (1..number + 1).filter(|divisor| number.is_multiple_of(*divisor));
        if !divisors.is_scanned() {
            divisors.count_many(number, found.count() as u32);
            return;
        }
        let list = divisors.get_mut(number);
        for (place, divisor) in found.enumerate() {
            list[place] = divisor as u16;
        }
    }
    let (mut lists, grid) = (ListBuffer::new(device, 70, 0)?, Grid::covering(70));
    list_divisors::launch(device, grid, &mut lists)?;
    lists.scan(device)?;
    lists.resize(device, lists.needed()?)?;
    list_divisors::launch(device, grid, &mut lists)?;
    lists.mark_finished()?;
    let expected = (0..70).map(|number| Vec::from_iter((1..=number).filter(|divisor| number % divisor == 0)));
    assert_eq!(lists.to_vecs()?, Vec::from_iter(expected));
    Ok(())
}

#[isokern::test]
fn each_misuse_is_an_error(device: &Device) -> Result<()> {
    let (keys, grid) = (device.upload(&[2, 0, 2, 2])?, Grid::covering(4));
    let assert_faults =
        |launched: Result<()>, words| assert_fails(launched.and(device.sync()), Reason::KernelFault, words);
    let counted = |keys_in_all, capacity| {
        let mut lists = ListBuffer::new(device, keys_in_all, capacity)?;
        count::launch(device, grid, &keys, &mut lists).map(|()| lists)
    };
    assert_faults(counted(2, 4).map(drop), "key 2 is out of bounds for 2 lists");

    let mut lists = counted(3, 4)?;
    assert_fails(lists.to_vecs(), Reason::InvalidArgument, "not been scanned");
    assert_faults(summarise::launch(device, grid, &keys, &lists, &mut device.zeros(4)?), "not been finished");
    assert_fails(lists.finish(device), Reason::InvalidArgument, "not been scanned");
    assert_faults(fill::launch(device, grid, &keys, &mut lists), "none to fill before `scan`");

    let mut lists = counted(3, 4)?;
    lists.scan(device)?;
    assert_fails(lists.scan(device), Reason::InvalidArgument, "`clear` them");
    assert_fails(lists.to_vecs(), Reason::InvalidArgument, "not been finished");
    assert_faults(summarise::launch(device, grid, &keys, &lists, &mut device.zeros(4)?), "not been finished");
    assert_faults(count::launch(device, grid, &keys, &mut lists), "`clear` them");
    assert_faults(
        fill::launch(device, grid, &device.upload(&[0, 0])?, &mut lists),
        "key 0 is given more items",
    );

    let (mut lists, room) = (counted(3, 3)?, "need room for 4 items, and have room for 3");
    lists.scan(device)?;
    assert_fails(lists.to_vecs(), Reason::CapacityExceeded, room);
    assert_faults(fill::launch(device, grid, &keys, &mut lists), room);
    assert_faults(lists.finish(device), room);
    assert_faults(summarise::launch(device, grid, &keys, &lists, &mut device.zeros(4)?), room);
    Ok(())
}

#[isokern::test]
fn a_total_past_32_bits_is_not_taken_for_a_small_one(device: &Device) -> Result<()> {
    #[kernel]
    fn count_much(lists: ListsMut<'_, u8>) {
        lists.count_many(get_global_id(0), 1 << 30);
    }
    let mut lists = ListBuffer::new(device, 4, 8)?;
    count_much::launch(device, Grid::new(1, 4), &mut lists)?;
    lists.scan(device)?;
    assert_eq!(lists.needed()?, u32::MAX as usize);

    lists.clear(device)?;
    (0..4).try_for_each(|_| count_much::launch(device, Grid::new(1, 1), &mut lists))?;
    assert_fails(device.sync(), Reason::KernelFault, "key 0 is counted 2^32 items or more");
    Ok(())
}

fn build(device: &Device, lists: &mut ListBuffer<u32>, counted: &[u32], filled: &[u32]) -> Result<()> {
    lists.clear(device)?;
    count::launch(device, Grid::new(1, 4), &device.upload(counted)?, &mut *lists)?;
    lists.scan(device)?;
    fill::launch(device, Grid::new(1, 4), &device.upload(filled)?, &mut *lists)?;
    lists.finish(device)
}

#[isokern::test]
fn clearing_leaves_an_earlier_fault_behind(device: &Device) -> Result<()> {
    let mut lists = ListBuffer::new(device, 2, 2)?;
    build(device, &mut lists, &[0, 1], &[0, 7])?;
    assert_fails(device.sync(), Reason::KernelFault, "key 7");
    build(device, &mut lists, &[1, 0], &[1, 0])?;
    // This thread has not been given the fault, so it would fail on a mark.
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| lists.to_vecs()).join().unwrap())?, [[1], [0]]);
    Ok(())
}

#[isokern::test]
fn resizing_keeps_the_items_and_a_partial_list_is_refused(device: &Device) -> Result<()> {
    let mut lists = ListBuffer::new(device, 2, 3)?;
    build(device, &mut lists, &[1, 0], &[1, 0])?;
    assert_fails(lists.resize(device, 1), Reason::CapacityExceeded, "need room for 2 items");
    lists.resize(device, 2)?;
    lists.resize(device, 100)?;
    assert_eq!(lists.to_vecs()?, [[1], [0]]);
    for (counted, filled) in [(&[1, 1, 0][..], &[1, 0][..]), (&[1, 0], &[0]), (&[1], &[])] {
        build(device, &mut lists, counted, filled)?;
        // A thread that launched nothing learns of it too.
        let read = std::thread::scope(|scope| scope.spawn(|| lists.to_vecs()).join().unwrap());
        assert_fails(read, Reason::KernelFault, "key 1 is given fewer items");
        _ = device.sync();
    }
    Ok(())
}

#[test]
fn compiles_for_cuda_and_hip() {
    [count::kernel(), fill::kernel(), summarise::kernel()].into_iter().for_each(support::compiles);
}
