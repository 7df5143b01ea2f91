//! Tuning tables, and the autotuner.

use isokern::prelude::*;
use isokern::{DeviceOptions, Kernel, Reason, Tuning, TuningTable};

use super::environment::{assert_has, is_child, run_child};
use super::kernels::{accumulate, block_size, store_at};
use super::refused;
use crate::support;

#[test]
fn a_stored_table_opens_and_a_later_version_is_refused() {
    let version_1 = include_str!("../../formats/tuning-v1.json");
    let table: TuningTable = serde_json::from_str(version_1).unwrap();
    assert_eq!(table.get("sm_90", "saxpy"), Some(Tuning::new(128, Some(4))));
    assert_eq!(table.get("sm_90", "fit"), Some(Tuning::new(64, None)));
    assert_eq!(table.get("sm_90", "reco::vertex::fit"), Some(Tuning::new(32, None)));
    assert_eq!(table.get("sm_90", "reco::track::fit"), Some(Tuning::new(64, None)));
    assert_eq!(table.get("gfx942", "saxpy"), Some(Tuning::new(256, None)));
    assert_eq!(serde_json::from_str::<TuningTable>(&serde_json::to_string(&table).unwrap()).unwrap(), table);
    assert_eq!(toml::from_str::<TuningTable>(&toml::to_string(&table).unwrap()).unwrap(), table);

    let error = serde_json::from_str::<TuningTable>(r#"{"version": 2, "architectures": []}"#).unwrap_err();
    assert!(error.to_string().contains("has version 2, and this isokern reads version 1"), "{error}");
    let error =
        serde_json::from_str::<TuningTable>(&version_1.replace("min_blocks", "min_block")).unwrap_err();
    assert!(error.to_string().contains("unknown field `min_block`"), "{error}");
}

#[test]
fn an_empty_block_is_refused() {
    let mut table = TuningTable::default();
    table.insert(&Device::open("cpu").unwrap().info().architecture, "block_size", Tuning::new(0, None));
    let device = Device::open_with("cpu", &DeviceOptions::default().tuning(table)).unwrap();
    let error = block_size::launch(&device, Grid::covering(1), &mut device.zeros(1).unwrap()).unwrap_err();
    assert!(error.message().contains("blocks of 0 threads"), "{error}");
}

#[test]
fn the_table_sets_the_block_of_a_covering_grid() {
    let mut table = TuningTable::default();
    for device in support::devices() {
        table.insert(&device.info().architecture, "block_size", Tuning::new(96, None));
    }
    for device in support::devices_with(&DeviceOptions::default().tuning(table)) {
        let mut output = device.zeros(1).unwrap();
        for (grid, expected) in [(Grid::covering(1), 96), (Grid::new(1, 7), 7)] {
            block_size::launch(&device, grid, &mut output).unwrap();
            assert_eq!(output.to_vec().unwrap(), [expected], "{device}");
        }
    }
}

#[test]
fn the_autotuner_leaves_buffers_alone_and_its_choice_is_used() {
    for device in support::devices() {
        let (input, mut total) = (device.upload(&[1; 300]).unwrap(), device.upload(&[5; 301]).unwrap());
        let table = device.autotune(|queue| {
            queue.fill(&mut total, 0)?;
            accumulate::launch(queue, Grid::covering(300), &input, &mut total.slice_mut(1..)?)?;
            block_size::launch(queue, Grid::covering(300), &mut total)
        });
        let (table, architecture) = (table.unwrap(), &device.info().architecture);
        assert_eq!(total.to_vec().unwrap(), [5; 301], "{device}");
        assert!(table.get(architecture, accumulate::kernel().path()).is_some(), "{device}");

        block_size::launch(&device, Grid::covering(1), &mut total).unwrap();
        assert_eq!(
            total.to_vec().unwrap()[0],
            table.get(architecture, block_size::kernel().path()).unwrap().block,
            "{device}"
        );
    }
}

#[isokern::test]
fn tuning_spares_namesakes_and_is_not_misled_by_an_exact_grid(device: &Device) -> isokern::Result<()> {
    mod other {
        #[isokern::kernel]
        pub fn block_size() {}
    }

    let (mut output, architecture) = (device.zeros(1)?, &device.info().architecture);
    let tuned =
        |table: &TuningTable, kernel: Kernel| table.get(architecture, kernel.path()).map(|it| it.block);
    let table = device.autotune(|queue| block_size::launch(queue, Grid::new(1, 1), &mut output))?;
    assert_eq!(tuned(&table, block_size::kernel()), None);

    let table = device.autotune(|queue| {
        block_size::launch(queue, Grid::new(100, 33), &mut output)?;
        block_size::launch(queue, Grid::covering(300), &mut output)
    })?;
    assert!(tuned(&table, block_size::kernel()).unwrap().is_power_of_two());
    assert_eq!(tuned(&table, other::block_size::kernel()), None);
    assert_eq!(device.autotune(|queue| block_size::launch(queue, Grid::new(1, 33), &mut output))?, table);
    Ok(())
}

/// Right only with blocks of 256: smaller ones lose sums, and larger ones fault.
#[kernel]
fn tile_sums(values: &[u32], sums: &mut Global<u32>) {
    let (mut tile, thread) = (shared!([u32; 256]), get_local_id(0));
    tile[thread] = values[get_global_id(0)];
    barrier!();
    if thread == 0 && get_global_id(0) & 255 == 0 {
        for i in 0..get_local_size(0) {
            sums[get_global_id(0) / 256] += tile[i];
        }
    }
}

#[isokern::test]
fn tuning_never_changes_the_answer(device: &Device) -> isokern::Result<()> {
    let (ones, zeros, mut sums) = (device.upload(&[1; 1024])?, device.zeros(2048)?, device.zeros(8)?);
    // The largest launch is the one that is timed, and its zeros give the same sums with any block.
    for largest in [&ones, &zeros] {
        let table = device.autotune(|queue| {
            tile_sums::launch(queue, Grid::covering(largest.len()), largest, &mut sums)?;
            tile_sums::launch(queue, Grid::covering(1024), &ones, &mut sums)
        })?;
        assert_eq!(table.get(&device.info().architecture, tile_sums::kernel().path()).unwrap().block, 256);
    }
    tile_sums::launch(device, Grid::covering(1024), &ones, &mut sums)?;
    assert_eq!(sums.to_vec()?[..4], [256; 4]);
    Ok(())
}

#[isokern::test]
fn the_autotuner_neither_takes_nor_leaves_a_fault(device: &Device) -> isokern::Result<()> {
    let (mut input, mut total) = (device.zeros(300)?, device.zeros(300)?);
    store_at::launch(device, Grid::new(1, 1), 300, &mut input)?;
    device.autotune(|queue| accumulate::launch(queue, Grid::covering(300), &input, &mut total))?;
    assert_eq!(refused(device.sync(), Reason::KernelFault).faults().len(), 1);

    refused(
        device.autotune(|queue| store_at::launch(queue, Grid::covering(1), 300, &mut total)),
        Reason::KernelFault,
    );
    assert_eq!(total.to_vec()?, [0; 300]);
    Ok(())
}

#[test]
fn the_autotuner_says_why_it_rejects_a_block() {
    #[derive(Clone, Copy, DeviceType)]
    #[repr(C)]
    struct Reading {
        channel: u8,
        value: f32,
    }

    #[kernel]
    fn drift(step: f32, readings: &mut Global<Reading>) {
        if get_global_id(0) == 0 {
            readings[1] = Reading { channel: 3, value: 1.0 + step * get_local_size(0) as f32 };
        }
    }

    if is_child(|device| {
        let mut readings = device.zeros(2)?;
        device.autotune(|queue| drift::launch(queue, Grid::covering(1), 2e-9, &mut readings))?;
        eprintln!("within the tolerance");
        let device = &Device::from_env()?;
        let mut readings = device.zeros(2)?;
        device.autotune(|queue| drift::launch(queue, Grid::covering(1), 0.5, &mut readings))?;
        let mut output = device.zeros(256)?;
        device.autotune(|queue| store_at::launch(queue, Grid::covering(256), 0, &mut output)).map(drop)
    }) {
        return;
    }
    for device in support::devices() {
        let text = run_child(&[("ISOKERN_DEVICE", &device.info().id)]);
        let (before, after) = text.split_once("within the tolerance").unwrap();
        assert!(!before.contains("isokern:"), "{text}");
        let why = "keeps blocks of 256 for kernel `drift`: with blocks of 32, `readings[1].value` is 17 in place of 129";
        assert_has(after, why);
        if device.info().limits.threads_per_block >= 512 {
            assert_has(after, "rejects blocks of 512: kernel `store_at` faulted");
        }
    }
}
