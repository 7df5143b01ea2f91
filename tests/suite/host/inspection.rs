//! What `inspect` shows of a launch.

use isokern::prelude::*;
use isokern::{Backend, Inspection, Kernel, Reason, Result, Target};

use crate::support;

const GATHER_LINE: u32 = line!() + 6;

#[kernel]
fn gather(places: &[u32], x: &[f32], y: &mut Global<f32>) {
    let i = get_global_id(0);
    if i < y.len() {
        y[i] = x[places[i] as usize];
    }
}

fn checks_of(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| format!("{}:{GATHER_LINE}: index into `{name}`", file!())).collect()
}

fn shown(launch: &isokern::Inspection) -> Vec<String> {
    launch.checks.iter().map(ToString::to_string).collect()
}

#[isokern::test]
fn each_launch_shows_its_own_checks_and_none_runs(device: &Device) -> Result<()> {
    let (places, x, mut y) = (device.zeros(128)?, device.upload(&[1.0])?, device.zeros(128)?);
    let launches = device.inspect(|queue| {
        gather::launch(queue, Grid::new(2, 64), &places, &x, &mut y)?;
        queue.fill(&mut y, 2.0)?;
        gather::launch(queue, Grid::new(4, 32), &places.slice(..9)?, &x, &mut y)
    });
    let backend = device.info().backend;
    if matches!(backend, Backend::Cpu | Backend::Check) {
        assert_eq!(launches.unwrap_err().reason(), Reason::MissingFeature);
        return Ok(());
    }
    let [whole, short] = &launches?[..] else { panic!("there are two launches") };
    assert_eq!((whole.kernel, whole.block, shown(whole)), ("gather", [64, 1, 1], checks_of(&["x"])));
    assert_eq!((short.block, shown(short)), ([32, 1, 1], checks_of(&["places", "x"])));
    assert_eq!(whole.registers.is_some(), backend != Backend::Wgpu);
    assert!(whole.to_string().ends_with(&whole.source));
    assert_eq!(y.to_vec()?, [0.0; 128]);
    Ok(())
}

/// It has more live values than its bounds leave it registers.
#[kernel(block = 1024, min_blocks = 2)]
fn crowded(rounds: u32, y: &mut Global<[f32; 120]>) {
    let mut tile = shared!([f32; 1024]);
    let (i, mut own) = (get_local_id(0), y[get_local_id(0)]);
    tile[i] = own[0];
    barrier!();
    let mut other = own.map(|value| value * tile[1023 - i]);
    for _ in 0..rounds {
        own = std::array::from_fn(|k| own[k] * other[(k + 1) % 120]);
        other = std::array::from_fn(|k| other[k] + own[(k + 7) % 120]);
    }
    y[i] = own;
}

fn compiled(kernel: Kernel, target: Target, compiler: &str, architecture: &str) -> Option<Inspection> {
    let absent = |error: isokern::Error| match error.reason() {
        Reason::CompilerMissing | Reason::BackendDisabled => support::skip(compiler, error.message()),
        _ => panic!("{error}"),
    };
    kernel.inspect(target, Some(architecture)).map_err(absent).ok()
}

#[test]
fn the_compilers_give_registers_spills_and_shared_memory() {
    for (target, compiler, architecture) in
        [(Target::Cuda, "nvrtc", "sm_90"), (Target::Hip, "hiprtc", "gfx942")]
    {
        let Some(light) = compiled(gather::kernel(), target, compiler, architecture) else { continue };
        assert_eq!(shown(&light), checks_of(&["x"]));
        assert!(matches!(light.registers, Some(2..=64)), "{light}");
        assert_eq!((light.spilled_bytes, light.local_bytes, light.shared_bytes), (Some(0), Some(0), 0));

        let heavy = compiled(crowded::kernel(), target, compiler, architecture).unwrap();
        assert!(heavy.spilled_bytes > Some(0) && heavy.local_bytes > Some(0), "{target}");
        assert_eq!(heavy.shared_bytes, 4096);
    }
}

#[test]
fn a_short_array_of_mixed_fields_stays_in_amds_registers() {
    #[kernel]
    fn replace_one(places: &[u32], y: &mut Global<f32>) {
        let (i, mut pairs) = (get_global_id(0), [(1.0_f32, 2_u32); 8]);
        pairs[places[i] as usize % 8] = (y[i], places[i]);
        let (real, whole) = pairs[i % 8];
        y[i] = real + whole as f32;
    }

    for architecture in ["gfx90a", "gfx1100"] {
        let Some(code) = compiled(replace_one::kernel(), Target::Hip, "hiprtc", architecture) else { return };
        assert_eq!(code.local_bytes, Some(0), "{code}");
    }
}
