//! Environment variables, the log, printed lines and the disk cache. Each test runs itself again in
//! a child process, whose environment it sets and whose output it reads.

use std::{env, fs, thread};

use isokern::prelude::*;
use isokern::{Backend, Reason, Target};

use super::kernels::{accumulate, store_at};
use crate::support;

const CHILD: &str = "ISOKERN_TEST_CHILD";

/// In the child, runs `body` on the environment's device and prints its error.
pub(super) fn is_child(body: impl FnOnce(&Device) -> isokern::Result<()>) -> bool {
    if env::var_os(CHILD).is_none() {
        return false;
    }
    if let Err(error) = Device::from_env().and_then(|device| body(&device)) {
        println!("{error}");
    }
    true
}

/// The child's standard output, then its standard error.
pub(super) fn run_child(variables: &[(&str, &str)]) -> String {
    run_child_with("--nocapture", variables)
}

/// `flag` is for the child's test harness.
fn run_child_with(flag: &str, variables: &[(&str, &str)]) -> String {
    let mut command = support::this_program();
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("ISOKERN_")) {
        command.env_remove(name);
    }
    command.args(["--exact", flag, "--quiet", thread::current().name().unwrap()]);
    let output = command.env(CHILD, "1").envs(variables.iter().copied()).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

#[track_caller]
pub(super) fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "no `{wanted}` in:\n{text}");
}

#[test]
fn the_environment_chooses_the_device_and_its_settings() {
    if is_child(|device| {
        let info = device.info();
        println!("{device} {:?} {} hardware={}", device.math(), info.warp_size, info.is_hardware_gpu);
        Ok(())
    }) {
        return;
    }
    let settings = [("ISOKERN_DEVICE", "check"), ("ISOKERN_MATH", "strict"), ("ISOKERN_CHECK", "warp=8")];
    assert_has(&run_child(&settings), "check Strict 8");
    let unnamed = run_child(&[("OMPI_COMM_WORLD_LOCAL_RANK", "5")]);
    assert!(unnamed.contains("cpu Precise") || unnamed.contains("hardware=true"), "{unnamed}");

    assert_has(&run_child(&[("ISOKERN_DEVICE", "tpu")]), "[unknown-device]");
    for name in [
        "ISOKERN_MATH",
        "ISOKERN_CHECK",
        "ISOKERN_VERBOSE",
        "ISOKERN_CACHE_MIB",
        "ISOKERN_TEST_COARSEN",
        "SLURM_LOCALID",
    ] {
        assert_has(&run_child(&[(name, "nonsense")]), &format!("[invalid-setting] {name}"));
    }
}

#[test]
fn the_application_keeps_rayons_global_pool_to_itself() {
    if is_child(|device| {
        let mut buffer = device.upload(&vec![1_u32; 1 << 20])?;
        device.fill(&mut buffer, 2)?;
        store_at::launch(device, Grid::new(4, 4), 0, &mut buffer)?;
        println!("{:?}", rayon::ThreadPoolBuilder::new().num_threads(3).build_global());
        Ok(())
    }) {
        return;
    }
    assert_has(&run_child(&[("ISOKERN_DEVICE", "cpu")]), "Ok(())");
}

/// A set of stacks for each worker would be more mappings than Linux allows.
#[test]
fn many_workers_share_the_stacks_of_large_blocks() {
    #[kernel(block = 1024)]
    fn count_blocks(blocks: &[Atomic<u32>]) {
        barrier!();
        if get_local_id(0) == 0 {
            blocks[0].fetch_add(1);
        }
    }

    if is_child(|device| {
        let count = || {
            let mut blocks = device.zeros(1)?;
            count_blocks::launch(device, Grid::new(64, 1024), &mut blocks)?;
            blocks.to_vec()
        };
        let counts = thread::scope(|scope| [0; 4].map(|_| scope.spawn(count)).map(|it| it.join().unwrap()));
        println!("{:?}", counts.into_iter().collect::<isokern::Result<Vec<_>>>()?.concat());
        Ok(())
    }) {
        return;
    }
    assert_has(&run_child(&[("ISOKERN_DEVICE", "cpu"), ("RAYON_NUM_THREADS", "64")]), "[64, 64, 64, 64]");
}

#[test]
fn a_misspelt_requirement_fails_the_test() {
    if is_child(|_| {
        let _ = std::panic::catch_unwind(|| isokern::__private::on_backend("cpu", |_| ()));
        Ok(())
    }) {
        return;
    }
    assert_has(&run_child(&[("ISOKERN_REQUIRE", "cpu,cuda:0")]), "in ISOKERN_REQUIRE, `cuda:0` is not");
}

#[test]
fn the_log_shows_what_is_selected() {
    if is_child(|device| {
        let (input, mut total) = (device.zeros(300)?, device.zeros(300)?);
        accumulate::launch(device, Grid::covering(300), &input, &mut total)?;
        accumulate::launch(device, Grid::covering(300), &input, &mut total)?;
        store_at::launch(device, Grid::new(1, 5000), 0, &mut total)
    }) {
        return;
    }
    let log = |selection| {
        let text = run_child(&[("ISOKERN_DEVICE", "cpu"), ("ISOKERN_VERBOSE", selection)]);
        text.lines().filter(|line| line.starts_with("isokern ")).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(log(""), "");
    let launch = "isokern kind=exec device=cpu kernel=accumulate grid=2x1x1 block=256x1x1 \
                  arguments=input:u32[300],total:u32[300]";
    assert_eq!(log("exec"), format!("{launch} cache=miss\n{launch} cache=hit"));
    assert_eq!(log("exec:profile").matches(" ms=").count(), 2);
    assert_has(&log("check"), "kind=error subtype=check device=cpu kernel=store_at code=too-many-threads");
    assert!(!log("all,kernel=store*").contains("accumulate"));
}

#[test]
fn the_log_tells_of_devices_and_of_faults_that_nothing_collected() {
    if is_child(|device| {
        device.capture(|queue| queue.fill(&mut queue.zeros(1)?, 1_u32))?;
        store_at::kernel().compile_for(Target::Wgsl, "sm_90").unwrap_err();
        store_at::launch(&device.create_stream()?, Grid::new(1, 1), 1, &mut device.zeros(1)?)
    }) {
        return;
    }
    for (selection, wanted) in [
        ("create", "kind=create device=cpu bytes=256"),
        ("dispatch", "subtype=dispatch device=cpu message=\"the driver has no graph"),
        ("dispatch", "kernel=store_at way=native message=\"its threads do not wait"),
        ("debuginfo", "kind=debuginfo device=cpu architecture="),
        ("error", "kernel=store_at code=invalid-argument"),
        ("warn", "kind=warn device=cpu kernel=store_at code=kernel-fault"),
    ] {
        assert_has(&run_child(&[("ISOKERN_DEVICE", "cpu"), ("ISOKERN_VERBOSE", selection)]), wanted);
    }
}

/// The loss of a `wgpu` device is a unit test of that backend.
#[test]
fn a_wild_store_loses_a_cuda_device_for_every_later_call() {
    #[kernel]
    fn stray(i: usize, output: &mut Global<u32>) {
        // SAFETY: none. The driver ends the context of the child process.
        unsafe { *output.get_unchecked_mut(i) = 1 };
    }

    if is_child(|device| {
        let mut buffer = device.zeros(1)?;
        stray::launch(device, Grid::new(1, 1), 1 << 42, &mut buffer)?;
        let errors = [
            device.sync().err(),
            buffer.to_vec().err(),
            device.zeros::<u32>(1).err(),
            store_at::launch(device, Grid::new(1, 1), 0, &mut buffer).err(),
            Device::from_env().err(),
        ];
        println!("{:?}", errors.map(|error| error.map(|error| error.reason())));
        Ok(())
    }) {
        return;
    }
    if support::open("cuda").is_some() {
        assert_has(
            &run_child(&[("ISOKERN_DEVICE", "cuda")]),
            &format!("{:?}", [Some(Reason::DeviceLost); 5]),
        );
    }
}

#[test]
fn printed_lines_come_in_order_and_the_test_harness_captures_them() {
    #[kernel]
    fn greet(round: u32) {
        println!("round {round}, thread {}", get_global_id(0));
    }

    if is_child(|device| {
        let graph = device.capture(|queue| greet::launch(queue, Grid::new(2, 1), 1))?;
        greet::launch(device, Grid::new(1, 2), 0)?;
        graph.launch()?;
        graph.launch()?;
        println!("queued");
        device.sync()
    }) {
        return;
    }
    for device in support::devices() {
        let run = |flag| run_child_with(flag, &[("ISOKERN_DEVICE", &device.info().id)]);
        let rounds = [0, 1, 1].map(|round| format!("round {round}, thread 0\nround {round}, thread 1\n"));
        assert_has(&run("--show-output"), &format!("stdout ----\nqueued\n{}", rounds.concat()));
        assert!(!run("--test-threads=1").contains("round"), "{device}");
    }
}

#[test]
fn the_disk_cache_saves_compiling_and_survives_damage() {
    if is_child(|device| {
        store_at::launch(device, Grid::new(1, 1), 3, &mut device.zeros(2)?)?;
        device.sync()
    }) {
        return;
    }
    for device in
        support::devices().iter().filter(|it| !matches!(it.info().backend, Backend::Cpu | Backend::Check))
    {
        let folder = tempfile::tempdir().unwrap();
        let expect = |verdict: &str, path: &std::path::Path| {
            let text = run_child(&[
                ("ISOKERN_DEVICE", &device.info().id),
                ("ISOKERN_CACHE_DIR", path.to_str().unwrap()),
                ("ISOKERN_VERBOSE", "compile"),
            ]);
            assert_has(&text, &format!("stage=ir math=Precise cache={verdict}"));
            assert_has(&text, &format!("stage=source cache={verdict}"));
            if device.info().backend != Backend::Wgpu {
                assert_has(&text, &format!("stage=binary cache={verdict}"));
            }
            assert_has(&text, "index 3 is out of bounds for `output`, whose length is 2");
        };
        expect("miss", folder.path());
        expect("hit", folder.path());
        for entry in fs::read_dir(&folder).unwrap() {
            fs::write(entry.unwrap().path(), "damaged, and longer than a checksum").unwrap();
        }
        expect("miss", folder.path());
        expect("hit", folder.path());
        expect("miss", tempfile::NamedTempFile::new().unwrap().path());
    }
}

#[test]
fn the_disk_cache_follows_the_hosts_constants_and_each_launchs_ranges() {
    #[kernel]
    fn traced(i: usize, output: &mut Global<u32>) {
        device_trace!(1, "traced");
        output[i] = 1;
    }

    if is_child(|device| {
        let i = std::env::var("INDEX").unwrap().parse().unwrap();
        traced::launch(device, Grid::new(1, 1), i, &mut device.zeros(2)?)?;
        device.sync()
    }) {
        return;
    }
    for device in
        support::devices().iter().filter(|it| !matches!(it.info().backend, Backend::Cpu | Backend::Check))
    {
        let folder = tempfile::tempdir().unwrap();
        for (trace, index) in [("0", "1"), ("1", "1"), ("0", "2"), ("1", "2"), ("0", "1"), ("0", "2")] {
            let text = run_child(&[
                ("ISOKERN_DEVICE", &device.info().id),
                ("ISOKERN_CACHE_DIR", folder.path().to_str().unwrap()),
                ("ISOKERN_TRACE", trace),
                ("INDEX", index),
            ]);
            let found = (text.contains("thread 0] traced"), text.contains("index 2 is out of bounds"));
            assert_eq!(found, (trace == "1", index == "2"), "{text}");
        }
    }
}

#[test]
fn nvidias_workarounds_keep_the_results_and_have_their_own_cache_entries() {
    #[kernel]
    fn mix(x: &mut Global<i64>) {
        x[0] =
            x[0] * x[1] / 7 % 1_000_000_007 + (x[1] as u16).swap_bytes() as i64 - (x[1] as i32).abs() as i64;
    }

    let (a, b) = (0x12_3456_789A_i64, -0x1234_i64);
    if is_child(|device| {
        let mut x = device.upload(&[a, b])?;
        mix::launch(device, Grid::new(1, 1), &mut x)?;
        println!("result {}", x.to_vec()?[0]);
        Ok(())
    }) {
        return;
    }
    let Some(device) = support::open("wgpu") else { return };
    let folder = tempfile::tempdir().unwrap();
    let common = [
        ("ISOKERN_DEVICE", "wgpu"),
        ("ISOKERN_CACHE_DIR", folder.path().to_str().unwrap()),
        ("ISOKERN_VERBOSE", "compile"),
    ];
    let [plain, forced] = [None, Some(("ISOKERN_TEST_NVIDIA_QUIRKS", "1"))]
        .map(|quirks| run_child(&Vec::from_iter(common.into_iter().chain(quirks))));
    let expected = a * b / 7 % 1_000_000_007 + i64::from((b as u16).swap_bytes()) - b.abs();
    [&plain, &forced].into_iter().for_each(|text| assert_has(text, &format!("result {expected}\n")));
    let has_them_anyway = device.info().driver.starts_with("NVIDIA");
    assert_has(&forced, if has_them_anyway { "stage=source cache=hit" } else { "stage=source cache=miss" });
}

#[test]
fn a_driver_whose_fast_math_gets_past_the_guards_runs_floats_only_in_fast() {
    #[kernel]
    fn halve(x: &mut Global<f32>) {
        x[0] *= 0.5;
    }

    if is_child(|device| {
        let (mut word, mut real) = (device.zeros(1)?, device.upload(&[3.0])?);
        store_at::launch(device, Grid::new(1, 1), 0, &mut word)?;
        println!("integer {:?}", word.to_vec()?);
        halve::launch(device, Grid::new(1, 1), &mut real)?;
        println!("float {:?}", real.to_vec()?);
        Ok(())
    }) || support::open("wgpu").is_none()
    {
        return;
    }
    for (math, is_allowed) in [("precise", false), ("strict", false), ("fast", true)] {
        let settings = [("ISOKERN_DEVICE", "wgpu"), ("ISOKERN_MATH", math), ("ISOKERN_TEST_FAST_MATH", "1")];
        assert_has(&run_child(&settings[..2]), "float [1.5]");
        let text = run_child(&settings);
        assert_has(&text, "integer [1]");
        assert_has(&text, if is_allowed { "float [1.5]" } else { "driver compiles with fast math" });
    }
}
