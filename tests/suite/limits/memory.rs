//! Memory that a kernel or its sanitizer needs beside the buffers.

use isokern::prelude::*;
use isokern::{Backend, Reason, Result};

use crate::support;

#[test]
fn check_refuses_a_launch_whose_shadow_does_not_fit() -> Result<()> {
    #[kernel]
    fn increment(bytes: &mut Global<u8>) {
        bytes[get_global_id(0)] += 1;
    }
    let device = Device::open("check")?;
    let Some(memory) = device.info().limits.memory_bytes.filter(|&bytes| bytes <= 64 << 30) else {
        support::skip("shadow", "this host has too much memory to run out of");
        return Ok(());
    };
    // Each byte takes 36 of shadow.
    let mut bytes = device.zeros(memory as usize / 32)?;
    let error = increment::launch(&device, Grid::new(1, 4), &mut bytes).unwrap_err();
    assert!(error.reason() == Reason::OutOfMemory && error.message().contains("shadow"), "{error}");

    increment::launch(&device, Grid::new(1, 4), &mut bytes.slice_mut(..4)?)?;
    assert_eq!(bytes.slice(..5)?.to_vec()?, [1, 1, 1, 1, 0]);
    Ok(())
}

#[isokern::test]
fn a_large_local_array_runs_or_is_refused_with_the_device_alive(device: &Device) -> Result<()> {
    #[kernel]
    fn scatter<const N: usize>(count: usize, y: &mut Global<u32>) {
        let (i, mut own) = (get_global_id(0), [0; N]);
        for k in 0..count {
            own[(7 * k + i) % N] += k as u32;
        }
        y[i] = own[(21 + i) % N];
    }
    let (grid, mut y) = (Grid::new(1, 4), device.zeros(4)?);
    // Lavapipe takes half a minute over it.
    if device.info().is_hardware_gpu || device.info().backend != Backend::Wgpu {
        match scatter::launch::<32_768>(device, grid, 100, &mut y) {
            Ok(()) => assert_eq!(y.to_vec()?, [3; 4]),
            Err(error) => assert_eq!(
                (device.info().backend, error.reason()),
                (Backend::Wgpu, Reason::UnsupportedKernel)
            ),
        }
    }
    device.fill(&mut y, 0)?;
    scatter::launch::<3000>(device, grid, 100, &mut y)?;
    assert_eq!(y.to_vec()?, [3; 4]);
    Ok(())
}
