use isokern::prelude::*;
use isokern::{Reason, Result};

use super::{assert_fails, places, sorted, uneven_keys};
use crate::support;

/// A small vector with its own size, between narrow fields.
#[derive(Debug, Default, DeviceType)]
#[repr(C)]
struct Cell {
    layer: u8,
    is_open: bool,
    size: Atomic<u32>,
    members: [u16; 7],
    lowest: Atomic<i32>,
    highest: Atomic<u32>,
    weight: Atomic<f32>,
    scale: f32,
}

#[device]
impl Cell {
    fn new(layer: u8) -> Self {
        Self { layer, is_open: true, lowest: Atomic::new(i32::MAX), scale: 0.5, ..Self::default() }
    }

    fn add(&mut self, member: u16) {
        let slot = self.size.fetch_add(1) as usize;
        if self.is_open && slot < self.members.len() {
            self.members[slot] = member;
        }
        self.weigh(member);
    }

    #[device(inline = never)]
    fn weigh(&self, member: u16) {
        self.lowest.fetch_min(-(member as i32));
        self.highest.fetch_max(member as u32);
        self.weight.fetch_add(self.scale);
    }
}

const CELLS: usize = 40;

fn assert_filled(cells: &[Cell], keys: &[u32], device: &Device) {
    for (i, (cell, expected)) in cells.iter().zip(places(keys, CELLS)).enumerate() {
        let (size, last) = (expected.len(), expected.last().copied());
        let plain = (cell.layer, cell.is_open, cell.scale);
        assert_eq!(plain, (i as u8, true, 0.5), "{device}");
        let atomic = (cell.size.load(), cell.lowest.load(), cell.highest.load(), cell.weight.load());
        let lowest = last.map_or(i32::MAX, |last| -(last as i32));
        assert_eq!(atomic, (size as u32, lowest, last.unwrap_or(0), 0.5 * size as f32), "{device}");
        let mut members = sorted(&cell.members[..size.min(7)]);
        members.dedup();
        assert!(
            members.len() == size.min(7) && members.iter().all(|&it| expected.contains(&it.into())),
            "{cell:?}"
        );
    }
}

#[kernel]
fn by_method(keys: &[u32], cells: &mut Global<Cell>) {
    cells[keys[get_global_id(0)] as usize].add(get_global_id(0) as u16);
}

#[isokern::test]
fn in_a_buffer(device: &Device) -> Result<()> {
    #[kernel]
    fn by_fields(keys: &[u32], cells: &mut Global<Cell>) {
        let (i, key) = (get_global_id(0), keys[get_global_id(0)] as usize);
        let slot = cells[key].size.fetch_add(1) as usize;
        if slot < 7 {
            cells[key].members[slot] = i as u16;
        }
        cells[key].lowest.fetch_min(-(i as i32));
        cells[key].highest.fetch_max(i as u32);
        cells[key].weight.fetch_add(cells[key].scale);
    }

    #[kernel]
    fn initialise(cells: &mut Global<Cell>) {
        cells[get_global_id(0)] = Cell::new(get_global_id(0) as u8);
    }

    let (keys, grid) = (uneven_keys(256, CELLS), Grid::new(8, 32));
    let mut cells = device.upload(&Vec::from_iter((0..CELLS as u8).map(Cell::new)))?;
    by_fields::launch(device, grid, &device.upload(&keys)?, &mut cells)?;
    assert_filled(&cells.to_vec()?, &keys, device);

    let mut cells = device.uninit(CELLS)?;
    initialise::launch(device, Grid::new(CELLS / 4, 4), &mut cells)?;
    by_method::launch(device, grid, &device.upload(&keys)?, &mut cells)?;
    assert_filled(&cells.to_vec()?, &keys, device);
    Ok(())
}

#[kernel]
fn fill_shared(keys: &[u32], out: &mut Global<Cell>) {
    let (mut cells, t) = (shared!([Cell; CELLS]), get_local_id(0));
    if t < CELLS {
        cells[t] = Cell::new(t as u8);
    }
    barrier!();
    cells[keys[t] as usize].add(t as u16);
    barrier!();
    if t < CELLS {
        out[t] = std::mem::take(&mut cells[t]);
    }
}

#[isokern::test]
fn in_shared_memory(device: &Device) -> Result<()> {
    let (keys, mut cells) = (uneven_keys(128, CELLS), device.uninit(CELLS)?);
    fill_shared::launch(device, Grid::new(1, 128), &device.upload(&keys)?, &mut cells)?;
    assert_filled(&cells.to_vec()?, &keys, device);
    Ok(())
}

#[kernel]
fn fill_local(keys: &[u32], out: &mut Global<Cell>, tallies: &mut Global<u32>) {
    let (key, tally) = (get_global_id(0), Atomic::new(5_u32));
    let mut cell = Cell::new(key as u8);
    for i in (0..keys.len()).filter(|&i| keys[i] as usize == key) {
        cell.add(i as u16);
        tally.fetch_add(2);
    }
    (out[key], tallies[key]) = (cell, tally.load());
}

#[isokern::test]
fn in_a_local(device: &Device) -> Result<()> {
    let (keys, mut cells, mut tallies) =
        (uneven_keys(100, CELLS), device.uninit(CELLS)?, device.uninit(CELLS)?);
    fill_local::launch(device, Grid::new(1, CELLS), &device.upload(&keys)?, &mut cells, &mut tallies)?;
    assert_filled(&cells.to_vec()?, &keys, device);
    assert!(places(&keys, CELLS).iter().map(|list| 5 + 2 * list.len() as u32).eq(tallies.to_vec()?));
    Ok(())
}

#[isokern::test]
fn of_both_widths(device: &Device) -> Result<()> {
    #[derive(Debug, Default, DeviceType)]
    #[repr(C)]
    struct Tally {
        sum: Atomic<u64>,
        counts: [Atomic<u32>; 3],
        least: Atomic<f32>,
        winner: Atomic<i32>,
        name: u16,
    }

    #[kernel]
    fn tally(tallies: &mut Global<Tally>, wins: &[Atomic<u32>]) {
        let (i, own) = (get_global_id(0), get_global_id(0) % 2 + 1);
        tallies[own].sum.fetch_add(1 << 33);
        tallies[own].counts[i % 3].fetch_add(1);
        tallies[own].least.fetch_min(-(i as f32));
        if tallies[own].winner.compare_exchange(0, -7).is_ok() {
            tallies[own].name = 9;
            wins[0].fetch_add(1);
        }
    }
    let (mut tallies, mut wins) = (device.zeros::<Tally>(4)?, device.zeros(1)?);
    let launched = tally::launch(device, Grid::new(3, 40), &mut tallies.slice_mut(1..)?, &mut wins);
    if !device.info().features.atomic64 {
        assert_fails(launched, Reason::MissingFeature, "64");
        return Ok(());
    }
    launched?;
    let expected = |least: f32| Tally {
        sum: Atomic::new(60 << 33),
        counts: [20; 3].map(Atomic::new),
        least: Atomic::new(least),
        winner: Atomic::new(-7),
        name: 9,
    };
    let expected = [Tally::default(), Tally::default(), expected(-118.0), expected(-119.0)];
    assert_eq!(format!("{:?}", tallies.to_vec()?), format!("{expected:?}"));
    assert_eq!(wins.to_vec()?, [2]);
    Ok(())
}

#[isokern::test]
fn a_static_is_refused(device: &Device) {
    static COUNT: Atomic<u32> = Atomic::new(0);

    #[kernel]
    fn count() {
        COUNT.fetch_add(1);
    }
    assert_fails(
        count::launch(device, Grid::new(1, 1)),
        Reason::UnsupportedKernel,
        "cannot hold an `Atomic`",
    );
}

#[test]
fn check_finds_faults_in_the_fields_beside_them() -> Result<()> {
    #[kernel]
    fn take_slot_unsafely(cells: &mut Global<Cell>) {
        let slot = cells[1].size.load() as usize;
        cells[1].members[slot % 7] = 1;
    }

    #[kernel]
    fn count_without_clearing(out: &mut Global<u32>) {
        let cell = shared!(Cell);
        out[0] = cell.size.fetch_add(1);
    }
    let device = support::open("check").unwrap();
    take_slot_unsafely::launch(&device, Grid::new(2, 1), &mut device.zeros(2)?)?;
    assert_fails(device.sync(), Reason::KernelFault, "`cells[1].members[0]`");
    count_without_clearing::launch(&device, Grid::new(1, 1), &mut device.zeros(1)?)?;
    assert_fails(device.sync(), Reason::KernelFault, "`cell.size`, which nothing has written");
    Ok(())
}

#[isokern::test]
fn a_reference_may_cross_a_barrier(device: &Device) -> Result<()> {
    #[kernel]
    fn hold(cells: &mut Global<Cell>) {
        let cell = &mut cells[get_local_id(0)];
        barrier!();
        cell.layer = 1;
    }

    #[kernel]
    fn read(cells: &mut Global<Cell>, layers: &mut Global<u32>) {
        layers[get_local_id(0)] = cells[get_local_id(0)].layer as u32;
    }
    let (mut cells, mut layers) = (device.zeros(2)?, device.zeros(2)?);
    hold::launch(device, Grid::new(1, 2), &mut cells)?;
    read::launch(device, Grid::new(1, 2), &mut cells, &mut layers)?;
    assert_eq!(layers.to_vec()?, [1, 1]);
    Ok(())
}

#[test]
fn compiles_for_cuda_and_hip() {
    [by_method::kernel(), fill_shared::kernel(), fill_local::kernel()]
        .into_iter()
        .for_each(support::compiles);
}
