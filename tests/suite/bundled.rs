//! The bundled kernels: the vendors' compilers accept them all, and those of the benchmarks are right.

use std::fmt::Debug;

use isokern::Real;
use isokern::prelude::*;
use isokern_kernels::benchmark::stream::{self, DOT_BLOCK};
use isokern_kernels::benchmark::{nbody, stencil, stencil_grid, transpose, transpose_grid};

use crate::support;

#[cfg(any(feature = "cuda", feature = "hip"))]
fn assert_all_compile(compiler: &str, target: isokern::Target, architecture: &str) {
    for (name, kernel) in isokern_kernels::bundled() {
        match kernel.compile_for(target, architecture) {
            Ok(binary) => {
                assert!(binary.starts_with(b"\x7fELF"), "{name} for {architecture} is not machine code")
            }
            Err(error) if error.reason() == isokern::Reason::CompilerMissing => {
                return support::skip(compiler, error);
            }
            Err(error) => panic!("{name} for {architecture}: {error}"),
        }
    }
}

#[test]
#[cfg(feature = "cuda")]
fn nvrtc_compiles_every_kernel() {
    assert_all_compile("nvrtc", isokern::Target::Cuda, "sm_90");
}

#[test]
#[cfg(feature = "hip")]
fn hiprtc_compiles_every_kernel() {
    for architecture in ["gfx90a", "gfx942", "gfx1100"] {
        assert_all_compile("hiprtc", isokern::Target::Hip, architecture);
    }
}

fn assert_stream_kernels<T: Real + From<u16> + PartialEq + Debug>(device: &Device) -> isokern::Result<()> {
    const LENGTH: u16 = 2001;
    let values =
        |formula: fn(u16, u16) -> u16| (0..LENGTH).map(|i| T::from(formula(i, i % 7))).collect::<Vec<_>>();
    let (x, y) = (device.upload(&values(|x, _| x))?, device.upload(&values(|_, y| y))?);
    let (mut result, grid, id) = (device.zeros(x.len())?, Grid::covering(x.len()), &device.info().id);

    stream::copy::launch(device, grid, &x, &mut result)?;
    assert_eq!(result.to_vec()?, values(|x, _| x), "{id}");
    stream::scale::launch(device, grid, T::from(3), &x, &mut result)?;
    assert_eq!(result.to_vec()?, values(|x, _| 3 * x), "{id}");
    stream::add::launch(device, grid, &x, &y, &mut result)?;
    assert_eq!(result.to_vec()?, values(|x, y| x + y), "{id}");
    stream::triad::launch(device, grid, T::from(3), &x, &y, &mut result)?;
    assert_eq!(result.to_vec()?, values(|x, y| x + 3 * y), "{id}");

    let mut shares = device.zeros(3)?;
    stream::dot::launch(device, Grid::new(3, DOT_BLOCK), &x, &y, &mut shares)?;
    let total = |terms: Vec<T>| terms.into_iter().reduce(|sum, term| sum + term);
    assert_eq!(total(shares.to_vec()?), total(values(|x, y| x * y)), "{id}");

    let short = device.upload(&[T::from(1)])?;
    let outcome = stream::add::launch(device, grid, &x, &short, &mut result).and_then(|()| device.sync());
    assert!(outcome.unwrap_err().fault().is_some(), "{id}: bounds checks are on");
    Ok(())
}

#[test]
fn stream_kernels_are_right() -> isokern::Result<()> {
    for device in support::devices() {
        assert_stream_kernels::<f32>(&device)?;
        if support::has_f64(&device) {
            assert_stream_kernels::<f64>(&device)?;
        }
    }
    Ok(())
}

#[test]
fn transpose_handles_partial_tiles() -> isokern::Result<()> {
    let (width, height) = (70, 45);
    let cells: Vec<f32> = (0..width * height).map(|i| i as f32).collect();
    let expected: Vec<f32> = (0..cells.len()).map(|i| cells[i % height * width + i / height]).collect();
    for device in support::devices() {
        let (input, mut output) = (device.upload(&cells)?, device.upload(&vec![f32::NAN; cells.len()])?);
        transpose::launch(&device, transpose_grid(width, height), width, height, &input, &mut output)?;
        assert_eq!(output.to_vec()?, expected, "{}", device.info().id);
    }
    Ok(())
}

#[test]
fn stencil_finds_the_laplacian_of_a_paraboloid() -> isokern::Result<()> {
    let (nx, ny, nz) = (37, 11, 5);
    let (mut old, mut expected) = (Vec::new(), Vec::new());
    for i in 0..nx * ny * nz {
        let (x, y, z) = (i % nx, i / nx % ny, i / (nx * ny));
        let is_inside = [(x, nx), (y, ny), (z, nz)].iter().all(|&(at, cells)| (1..cells - 1).contains(&at));
        // Its Laplacian is 2 + 4 + 10.
        let height = (x * x + 2 * y * y + 5 * z * z) as f32;
        old.push(height);
        expected.push(if is_inside { height + 2.0 } else { height });
    }
    for device in support::devices() {
        let (old, mut new) = (device.upload(&old)?, device.upload(&vec![f32::NAN; old.len()])?);
        stencil::launch(&device, stencil_grid(nx, ny, nz), nx, ny, nz, 0.125, &old, &mut new)?;
        assert_eq!(new.to_vec()?, expected, "{}", device.info().id);
    }
    Ok(())
}

#[test]
fn nbody_follows_the_softened_law() -> isokern::Result<()> {
    // Two clumps, 3 apart and 5 with the softening. They weigh 250 and 125, and 5 cubed is 125.
    let (heavy, light) = (float4(1.0, 1.0, 1.0, 1.0), float4(2.0, 3.0, -1.0, 2.5));
    let bodies = [vec![heavy; 250], vec![light; 50]].concat();
    for device in support::devices() {
        let (input, mut output) = (device.upload(&bodies)?, device.zeros(bodies.len())?);
        nbody::launch(&device, Grid::covering(bodies.len()), 16.0, &input, &mut output)?;
        for (body, found) in bodies.iter().zip(output.to_vec()?) {
            let expected = float4(1.0, 2.0, -2.0, 0.0) * if *body == heavy { 1.0 } else { -2.0 };
            let errors = <[f32; 4]>::from(found - expected);
            assert!(errors.iter().all(|error| error.abs() < 1e-4), "{}: {found:?}", device.info().id);
        }
    }
    Ok(())
}
