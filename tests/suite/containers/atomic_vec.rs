use isokern::prelude::*;
use isokern::{Reason, Result};

use super::{assert_fails, places, sorted, uneven_keys};
use crate::support;

#[derive(Debug, Default, DeviceType)]
#[repr(C)]
struct Node {
    name: u16,
    neighbours: AtomicVec<u16, 9>,
}

#[kernel]
fn link(keys: &[u32], nodes: &mut Global<Node>) {
    let i = get_global_id(0);
    if i < keys.len() {
        nodes[keys[i] as usize].neighbours.push(i as u16);
    }
}

#[kernel]
fn add_up(tolerates_loss: bool, nodes: &mut Global<Node>, sums: &mut Global<u32>) {
    let i = get_global_id(0);
    if tolerates_loss {
        nodes[i].neighbours.truncate(usize::MAX);
    }
    sums[i] = nodes[i].name as u32;
    for neighbour in &nodes[i].neighbours {
        sums[i] += *neighbour as u32;
    }
}

#[isokern::test]
fn in_each_element_of_a_buffer(device: &Device) -> Result<()> {
    let (keys, mut sums) = (uneven_keys(300, 64), device.zeros(64)?);
    let mut nodes = device.upload(&Vec::from_iter((0..64).map(|name| Node { name, ..Node::default() })))?;
    link::launch(device, Grid::new(10, 32), &device.upload(&keys)?, &mut nodes)?;
    let expected = places(&keys, 64);
    let most = expected.iter().map(Vec::len).max().unwrap();
    assert_fails(
        nodes.to_vec(),
        Reason::CapacityExceeded,
        &format!("needs room for {most} items, and has room for 9"),
    );

    add_up::launch(device, Grid::new(1, 1), false, &mut nodes, &mut sums)?;
    let message = format!("needs room for {} items, and has room for 9", expected[0].len());
    assert_fails(sums.to_vec(), Reason::KernelFault, &message);

    add_up::launch(device, Grid::new(2, 32), true, &mut nodes, &mut sums)?;
    for ((node, expected), sum) in nodes.to_vec()?.iter().zip(expected).zip(sums.to_vec()?) {
        let found = Vec::from_iter(sorted(&node.neighbours).into_iter().map(u32::from));
        assert!(found.is_sorted_by(|a, b| a < b) && found.iter().all(|it| expected.contains(it)), "{node:?}");
        assert_eq!(
            (found.len(), sum),
            (expected.len().min(9), found.iter().sum::<u32>() + u32::from(node.name))
        );
    }
    Ok(())
}

#[isokern::test]
fn the_greatest_overflow_in_an_element_is_named(device: &Device) -> Result<()> {
    #[derive(Debug, DeviceType)]
    #[repr(C)]
    struct Sides(AtomicVec<u32, 2>, [AtomicVec<u32, 2>; 2]);

    #[kernel]
    fn overfill(sides: &mut Global<Sides>) {
        if get_local_id(0) < 3 {
            sides[0].0.push(1);
            sides[0].1[0].push(1);
        }
        sides[0].1[1].push(1);
    }
    let mut sides = device.zeros(1)?;
    overfill::launch(device, Grid::new(1, 9), &mut sides)?;
    assert_fails(sides.to_vec(), Reason::CapacityExceeded, "needs room for 9 items");
    Ok(())
}

/// It takes a plain `&mut` across its barriers, which a struct with plain fields could not.
#[device]
fn gather_multiples(step: usize, chosen: &mut AtomicVec<usize, 32>) {
    if get_local_id(0) == 0 {
        chosen.clear();
    }
    barrier!();
    if get_local_id(0).is_multiple_of(step) {
        chosen.push(get_local_id(0));
    }
    barrier!();
}

#[isokern::test]
fn in_shared_memory(device: &Device) -> Result<()> {
    #[kernel]
    fn list_multiples(out: &mut Global<u32>) {
        let (mut chosen, t) = (shared!(AtomicVec<usize, 32>), get_local_id(0));
        gather_multiples(get_group_id(0) + 2, &mut chosen);
        block::sort(&mut chosen, |item| *item);
        if t < chosen.len() {
            out[get_global_id(0)] = chosen[t] as u32;
        }
    }
    let mut out = device.zeros(3 * 64)?;
    list_multiples::launch(device, Grid::new(3, 64), &mut out)?;
    let expected = (2..5).flat_map(|step| (0..64).map(move |t| if t * step < 64 { t * step } else { 0 }));
    assert_eq!(out.to_vec()?, Vec::from_iter(expected));
    Ok(())
}

/// Enough blocks for all the cores of `cpu` to push to the same vectors.
#[isokern::test]
fn loses_no_item_under_contention(device: &Device) -> Result<()> {
    #[kernel]
    fn push_all(vectors: &mut Global<AtomicVec<u32, 4096>>) {
        let i = get_global_id(0);
        assert!(vectors[i % 2].push(i as u32).is_some());
    }
    let mut vectors = device.zeros(2)?;
    push_all::launch(device, Grid::new(256, 32), &mut vectors)?;
    for (parity, vector) in (0..).zip(vectors.to_vec()?) {
        assert!(sorted(&vector).into_iter().eq((parity..8192).step_by(2)));
    }
    Ok(())
}

#[test]
fn check_finds_a_read_that_races_with_a_push() -> Result<()> {
    #[kernel]
    fn push_and_read(vectors: &mut Global<AtomicVec<u32, 4>>, out: &mut Global<u32>) {
        vectors[0].push(1);
        out[get_global_id(0)] = vectors[0][0];
    }
    let device = support::open("check").unwrap();
    push_and_read::launch(&device, Grid::new(2, 1), &mut device.zeros(1)?, &mut device.zeros(2)?)?;
    assert_fails(device.sync(), Reason::KernelFault, "`vectors[0].items[0]`");
    Ok(())
}

#[test]
fn compiles_for_cuda_and_hip() {
    [link::kernel(), add_up::kernel()].into_iter().for_each(support::compiles);
}
