//! What `hip` asks of its runtime, seen by a mock that a child process finds through `ROCM_PATH`.

mod runtime;

use std::fs;
use std::path::Path;
use std::process::Command;

use isokern::prelude::*;
use isokern::{Reason, Target};
use tempfile::TempDir;

use super::environment::{assert_has, is_child, run_child};
use crate::support;

#[kernel]
fn note_row(rows: &mut Global<u32>) {
    if get_global_id(1) < rows.len() {
        rows[get_global_id(1)] = get_num_groups(2) as u32;
    }
}

/// A folder of ROCm whose `lib` holds the mock under this name.
fn rocm_with(name: &str) -> Option<TempDir> {
    if let Err(error) = note_row::kernel().compile_for(Target::Hip, "gfx90a") {
        assert_eq!(error.reason(), Reason::CompilerMissing, "{error}");
        support::skip("hiprtc", error.message());
        return None;
    }
    let root = tempfile::tempdir().unwrap();
    let (source, lib) = (root.path().join("runtime.rs"), root.path().join("lib"));
    fs::create_dir(&lib).and_then(|()| fs::write(&source, include_str!("runtime.rs"))).unwrap();
    let mut rustc = Command::new("rustc");
    let built =
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-o"]).args([lib.join(name), source]).status();
    assert!(built.map_err(|error| support::skip("rustc", error)).ok()?.success());
    Some(root)
}

fn run_under(root: &Path, variables: &[(&str, &str)]) -> String {
    let own = [("ROCM_PATH", root.to_str().unwrap()), ("ISOKERN_DEVICE", "hip"), ("ISOKERN_CACHE_MIB", "0")];
    run_child(&[&own, variables].concat())
}

fn lines_with(text: &str, start: &str) -> Vec<String> {
    text.lines().filter_map(|line| line.strip_prefix(start)).map(String::from).collect()
}

fn print_name(device: &Device) -> isokern::Result<()> {
    println!("opened {} on {}", device.info().id, device.info().driver);
    Ok(())
}

#[test]
fn libraries_are_tried_until_one_is_usable() {
    if is_child(print_name) {
        return;
    }
    let Some(root) = rocm_with("libamdhip64.so") else { return };
    let [damaged, old, usable] =
        [".so.7", ".so.6", ".so"].map(|end| root.path().join(format!("lib/libamdhip64{end}")));
    fs::write(&damaged, "no library").unwrap();
    let mut code = fs::read(&usable).unwrap();
    while let Some(at) = code.windows(5).position(|bytes| bytes == b"R0600") {
        code[at + 2] = b'5';
    }
    fs::write(&old, code).unwrap();
    assert_has(&run_under(root.path(), &[]), "opened hip:0 on HIP 7.0");

    fs::remove_file(usable).unwrap();
    let text = run_under(root.path(), &[]);
    // The machine may have a ROCm of its own that works.
    if !text.contains("opened") {
        assert_has(&text, &format!("{}: file too short", damaged.display()));
        assert_has(
            &text,
            &format!("{}: it is too old, and lacks `hipGetDevicePropertiesR0600`", old.display()),
        );
        assert_has(&text, "/opt/rocm");
    }
}

#[test]
fn each_launchers_ranks_take_the_gpus_in_turn() {
    if is_child(print_name) {
        return;
    }
    let Some(root) = rocm_with("libamdhip64.so.7") else { return };
    for name in ["OMPI_COMM_WORLD_LOCAL_RANK", "FLUX_TASK_LOCAL_ID", "PALS_LOCAL_RANKID", "PMI_LOCAL_RANK"] {
        assert_has(&run_under(root.path(), &[(name, "5"), ("SLURM_LOCALID", "0")]), "opened hip:2");
    }
}

#[test]
fn a_long_grid_is_launched_in_parts() {
    if is_child(|device| {
        let mut rows = device.zeros(1)?;
        for (blocks, width) in
            [(dim3(3, 65_535, 1), 1), (dim3(1, 65_537, 65_536), 1), (dim3(1 << 22, 1, 1), 1024)]
        {
            let grid = Grid::new_3d(blocks, dim3(width, 1, 1));
            let code = device.inspect(|queue| note_row::launch(queue, grid, &mut rows))?;
            println!("reads the driver's grid: {}", code[0].source.contains("gridDim"));
            note_row::launch(device, grid, &mut rows)?;
        }
        Ok(())
    }) {
        return;
    }
    let Some(root) = rocm_with("libamdhip64.so.7") else { return };
    let text = run_under(root.path(), &[("ISOKERN_TEST_COARSEN", "1")]);
    let parts = [
        "[3, 65535, 1] at [0, 0, 0] of [3, 65535, 1]",
        "[1, 65535, 65535] at [0, 0, 0] of [1, 65537, 65536]",
        "[1, 2, 65535] at [0, 65535, 0] of [1, 65537, 65536]",
        "[1, 65535, 1] at [0, 0, 65535] of [1, 65537, 65536]",
        "[1, 2, 1] at [0, 65535, 65535] of [1, 65537, 65536]",
        "[4194303, 1, 1] at [0, 0, 0] of [4194304, 1, 1]",
        "[1, 1, 1] at [4194303, 0, 0] of [4194304, 1, 1]",
    ];
    assert_eq!(lines_with(&text, "launch "), parts, "{text}");
    assert_eq!(lines_with(&text, "reads the driver's grid: "), ["true", "false", "false"], "{text}");
}

#[test]
fn floats_are_added_by_amds_instruction_unless_their_memory_is_wrapped() {
    #[kernel]
    fn add<T: isokern::AtomicNumber>(addend: T, total: &[Atomic<T>]) {
        if let Some(total) = total.get(get_global_id(0)) {
            total.fetch_add(addend);
        }
    }

    fn add_to_both<T: isokern::AtomicNumber>(device: &Device, addend: T) -> isokern::Result<()> {
        let (mut foreign, stream) = (addend, device.create_stream()?);
        add::launch(device, Grid::new(1, 1), addend, &mut device.zeros(1)?)?;
        // SAFETY: the mock's memory is the host's, and the buffer is dropped first.
        let mut wrapped = unsafe { stream.wrap_buffer((&raw mut foreign).addr() as u64, 1)? };
        add::launch(device, Grid::new(1, 1), addend, &mut wrapped)
    }

    if is_child(|device| add_to_both(device, 1.0_f32).and_then(|()| add_to_both(device, 1.0_f64))) {
        return;
    }
    let Some(root) = rocm_with("libamdhip64.so.7") else { return };
    let text = run_under(root.path(), &[]);
    let expected = ["[true, false]", "[false, false]", "[false, true]", "[false, false]"];
    assert_eq!(lines_with(&text, "adds floats: "), expected, "{text}");
}

#[test]
fn an_error_in_the_queue_loses_the_device() {
    if is_child(|device| {
        let mut rows = device.zeros(1)?;
        note_row::launch(device, Grid::new(1, runtime::FATAL_WIDTH as usize), &mut rows)?;
        let errors = [device.sync().err(), rows.to_vec().err(), device.zeros::<u32>(1).err()];
        println!("{:?}", errors.map(|error| error.map(|error| error.reason())));
        Ok(())
    }) {
        return;
    }
    let Some(root) = rocm_with("libamdhip64.so.7") else { return };
    assert_has(&run_under(root.path(), &[]), &format!("{:?}", [Some(Reason::DeviceLost); 3]));
}
