//! What is done for speed alone changes no result and no fault.

use isokern::prelude::*;
use isokern::{Backend, Device};

use crate::support;

/// Enough threads for their blocks to be bundled, and no multiple of anything.
const MANY: usize = (1 << 21) + 777;

/// Those that bundle blocks.
fn gpus() -> impl Iterator<Item = Device> {
    support::devices()
        .into_iter()
        .filter(|device| ![Backend::Cpu, Backend::Check].contains(&device.info().backend))
}

#[test]
fn a_fault_in_a_large_launch_names_its_own_block_and_spares_the_other_threads() {
    #[kernel]
    fn gather(table: &[u32], indices: &[u32], out: &mut Global<u32>) {
        let i = get_global_id(0);
        if i < out.len() {
            out[i] = table[indices[i] as usize] + get_group_id(0) as u32 + get_num_groups(0) as u32;
        }
    }

    let (bad, blocks) = (1001 * 256 + 5, MANY.div_ceil(256));
    let indices = Vec::from_iter((0..MANY).map(|i| if i == bad { 9 } else { i as u32 % 3 }));
    for device in gpus() {
        let (table, mut out) = (device.upload(&[10, 20, 30]).unwrap(), device.zeros(MANY).unwrap());
        gather::launch(&device, Grid::new(blocks, 256), &table, &device.upload(&indices).unwrap(), &mut out)
            .unwrap();
        let error = device.sync().unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!((fault.block, fault.thread), ([1001, 0, 0], [5, 0, 0]), "{device}");
        assert!(fault.message.contains('9') && fault.message.contains('3'), "{device}: {}", fault.message);

        let wanted = |i: usize| if i == bad { 0 } else { (10 + i % 3 * 10 + i / 256 + blocks) as u32 };
        let wrong = out.to_vec().unwrap().into_iter().enumerate().find(|&(i, found)| found != wanted(i));
        assert_eq!(wrong, None, "{device}");
    }
}

#[test]
fn each_thread_of_a_large_ragged_grid_runs_once() {
    #[kernel]
    fn visit(width: usize, height: usize, cells: &mut Global<u32>) {
        let (x, y, z) = (get_global_id(0), get_global_id(1), get_global_id(2));
        if x < width && y < height {
            cells[(z * height + y) * width + x] += if z % 3 == 0 { z as u32 } else { (x ^ y) as u32 };
        }
    }

    for device in gpus() {
        for (width, height, depth) in [(250, 243, 35), (1500, 1403, 1)] {
            let mut cells = device.zeros(width * height * depth).unwrap();
            let blocks = dim3(width.div_ceil(32) as u32, height.div_ceil(4) as u32, depth as u32);
            visit::launch(&device, Grid::new_3d(blocks, dim3(32, 4, 1)), width, height, &mut cells).unwrap();
            let wanted = |i: usize| match (i % width, i / width % height, i / width / height) {
                (_, _, z) if z % 3 == 0 => z as u32,
                (x, y, _) => (x ^ y) as u32,
            };
            let wrong =
                cells.to_vec().unwrap().into_iter().enumerate().find(|&(i, found)| found != wanted(i));
            assert_eq!(wrong, None, "{device}");
        }
    }
}

#[test]
fn long_structs_are_copied_from_and_to_any_offset() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceType)]
    #[repr(C)]
    struct Record {
        id: i32,
        values: [f32; 9],
        flags: [u32; 5],
    }

    #[kernel]
    fn renumber(from: &[Record], to: &mut Global<Record>) {
        let i = get_global_id(0);
        if i < to.len() {
            to[i] = Record { id: -from[i].id, ..from[i] };
            to[i].values[2] += 0.5;
        }
    }

    super::compiles(renumber::kernel());
    let record = |i: u32| Record {
        id: i as i32,
        values: std::array::from_fn(|j| (i * 16) as f32 + j as f32),
        flags: std::array::from_fn(|j| i * 8 + j as u32),
    };
    let records = Vec::from_iter((0..48).map(record));
    for device in support::devices() {
        let from = device.upload(&records).unwrap();
        for (source, start) in [(0, 0), (4, 8), (1, 0), (0, 3), (2, 2)] {
            let (mut to, mut wanted) = (device.upload(&records).unwrap(), records.clone());
            let (from, mut part) = (from.slice(source..).unwrap(), to.slice_mut(start..start + 37).unwrap());
            renumber::launch(&device, Grid::covering(37), &from, &mut part).unwrap();
            drop(part);
            for (new, old) in wanted[start..start + 37].iter_mut().zip(&records[source..]) {
                *new = Record { id: -old.id, ..*old };
                new.values[2] += 0.5;
            }
            assert_eq!(to.to_vec().unwrap(), wanted, "{device}, from {source} to {start}");
        }
    }
}

#[test]
fn a_row_that_runs_off_its_buffer_faults_after_the_elements_that_exist() {
    #[kernel]
    fn mark_rows(starts: &[u32], marks: &mut Global<u32>) {
        let row = get_global_id(0);
        for i in starts[row]..starts[row + 1] {
            marks[i as usize] = row as u32 + 1;
        }
    }

    for device in support::devices() {
        let (starts, mut marks) = (device.upload(&[0, 2, 2, 11]).unwrap(), device.zeros(7).unwrap());
        let error =
            mark_rows::launch(&device, Grid::new(1, 3), &starts, &mut marks).and(device.sync()).unwrap_err();
        assert_eq!(error.fault().unwrap().thread, [2, 0, 0], "{device}");
        assert!(error.message().contains("is 7"), "{device}: {error}");
        assert_eq!(marks.to_vec().unwrap(), [1, 1, 3, 3, 3, 3, 3], "{device}");
    }
}

#[test]
fn every_field_of_a_sixteen_byte_struct_is_read_from_its_place() {
    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Hit {
        flag: u8,
        layer: u8,
        row: i16,
        energy: f32,
        time: u64,
    }

    #[kernel]
    fn sum_fields(hits: &[Hit], out: &mut Global<u64>) {
        let i = get_global_id(0);
        let (hit, first) = (hits[i], hits[0]);
        out[i] = hit.time
            + hit.energy as u64
            + hit.row.unsigned_abs() as u64
            + (hit.layer * hit.flag + first.layer) as u64;
    }

    let hit = |i: u8| Hit {
        flag: i % 2,
        layer: i,
        row: -300 * i as i16,
        energy: 1e5 * i as f32,
        time: (i as u64) << 40 | 7,
    };
    let sum = |i: u8| hit(i).time + 100_300 * i as u64 + (i * (i % 2) + 3) as u64;
    for device in support::devices() {
        let (hits, mut out) =
            (device.upload(&Vec::from_iter((0..9).map(hit))).unwrap(), device.zeros(6).unwrap());
        sum_fields::launch(&device, Grid::new(1, 6), &hits.slice(3..).unwrap(), &mut out).unwrap();
        assert_eq!(out.to_vec().unwrap(), Vec::from_iter((3..9).map(sum)), "{device}");
    }
}
